"""Short codes among many atoms that lie far apart. One quick pursuit settles nearly all."""

import numpy as np

from spudref.arrays import Array, cast, column_lengths, namespace, unit_columns
from spudref.solvers.coding.choosing import ByCorrelation, short_size
from spudref.solvers.coding.greedy import scatter, select
from spudref.solvers.coding.guided import atom_price
from spudref.solvers.data.directions import ARITHMETIC_ERROR
from spudref.solvers.model import Model
from spudref.solvers.precision import ROUNDING_MARGIN

# float32 can code a column up to this many times as long as its noise.
SINGLE_RANGE = 1e4
# A pursuit that has gone astray leaves more than this share of a column's energy.
ASTRAY = 0.15


class ShortCoder:
    """Codes of up to `slots` atoms, which is 0 if the model has no use for this."""

    def __init__(self, model: Model, max_nonzeros: int | None) -> None:
        (m, n), noise, self._model = model.A.shape, model.noise, model
        self._A, self._lengths = unit_columns(noise.whiten(model.A) if noise else model.A)
        # Up to m atoms, an inverse or a prior does better.
        useful = n > m or max_nonzeros or (noise and not model.prior)
        self.slots, self._cap = short_size(self._A) if useful else 0, max_nonzeros or n
        self._gram = self._A.T @ self._A if self.slots else None
        self._price = model.prior.scaled(self._lengths).price if model.prior else atom_price(n or 1)

    def __call__(self, Y: Array, X: Array) -> Array:
        """Write the sure codes into the zeros X, and mark the other columns."""
        xp, model, (m, n) = namespace(Y), self._model, self._A.shape
        Y, precision = Y - cast(model.offset, X), model.precision
        with np.errstate(all="ignore"):  # columns out of range are left to a more careful coder
            Y = model.noise.whiten(Y) if model.noise else Y
            lengths = column_lengths(Y)
            if model.noise:
                prices = self._price * (1 + (precision.relative * lengths) ** 2 / m)
                sure, Y = lengths < SINGLE_RANGE, xp.astype(Y, xp.float32)
            else:
                rounding = m * ROUNDING_MARGIN * precision.of_columns(lengths, np.ones(m))
                prices = xp.maximum(rounding, ARITHMETIC_ERROR * lengths) ** 2
                sure = (lengths > 1e-100) & (lengths < 1e100) & (rounding < 1e-3 * lengths)
            # Spare slots let elimination undo wrong choices.
            slots, cap = min(self.slots, 2 * self._cap + 2), self._cap
            chooser = ByCorrelation(
                cast(self._A, Y), cast(self._gram, Y), Y.T, slots, cap, atom_price(n)
            )
            atoms, values, _, full = select(chooser, slots, cast(prices, Y), cap)
            if cap < n or not model.noise:
                sure &= chooser.explained(atoms, values) > (1 - ASTRAY) * lengths**2
        sure &= ~full
        scatter(atoms, xp.where(sure, values, 0) / cast(self._lengths, X)[atoms], X)
        return ~sure
