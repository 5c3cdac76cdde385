"""Codes of samples that have no noise beyond their rounding."""

import numpy as np

from spudref.arrays import Array, cast, indices, namespace, unit_columns
from spudref.solvers.coding.guided import atom_price, exact_codes, is_exact, noisy_codes
from spudref.solvers.data.directions import enter
from spudref.solvers.data.whitening import whiten
from spudref.solvers.model import Model
from spudref.solvers.precision import SOLVER_ERROR


class ExactCoder:
    """Solves A X = Y - offset. A column with no sparse code gets the best that the cap allows."""

    def __init__(self, model: Model, max_nonzeros: int | None) -> None:
        self._model, self._frame = model, whiten(model.A, model.precision)
        self._slots = min(self._frame.rank, max_nonzeros or self._frame.rank)
        self._atoms, self._lengths, _ = enter(self._frame, model.A)
        self._W = np.linalg.inv(self._atoms) if self._frame.rank == len(self._lengths) else None

    def __call__(self, Y: Array) -> Array:
        xp, n, slots = namespace(Y), len(self._lengths), self._slots
        A, Y = cast(self._model.A, Y), Y - cast(self._model.offset, Y)
        Z, lengths, tolerances = enter(self._frame, Y)
        if self._W is not None:
            X, gains = cast(self._W, Y) @ Z, cast(np.linalg.norm(self._W, axis=1)[:, None], Y)
            X *= abs(X) > gains * (tolerances / n**0.5 + SOLVER_ERROR / n)
            rest = lengths < 0
        else:
            # Spare slots let elimination undo wrong choices, so the search may exceed the cap.
            codes = exact_codes(cast(self._atoms, Y), Z, tolerances, 2 * slots + 2)
            X, rest = codes.dense(n), ~is_exact(codes, tolerances, n) & (slots < len(Y))
        X *= lengths
        X /= cast(self._lengths[:, None], Y)
        X += 0.0  # turns -0 into 0

        # Whitening would distort the least squares of what cannot be exact.
        if self._W is None or slots < len(Y):
            rest |= xp.max(abs(Y - A @ X), axis=0) > 1e-3 * xp.max(abs(Y), axis=0)
            rest |= (X != 0).sum(axis=0) > slots
        if len(rest := indices(rest & (tolerances < 1))):
            (A, atom_lengths), (Z, lengths) = unit_columns(A), unit_columns(Y[:, rest])
            codes = noisy_codes(A, Z, slots, atom_price(n) * tolerances[rest].clip(0, 1e-6) ** 2)
            X[:, rest] = codes.dense(n) * lengths / atom_lengths[:, None]
        return X
