"""X for a given model, on Y's device. A column's code never depends on the other columns."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from spudref.arrays import (
    BLOCK_ENTRIES,
    Array,
    cast,
    column_blocks,
    indices,
    namespace,
    unit_columns,
    zeros,
)
from spudref.solvers.coding.exact import ExactCoder
from spudref.solvers.coding.noisy import NoisyCoder
from spudref.solvers.coding.short import ShortCoder
from spudref.solvers.model import Model, Noise
from spudref.threads import each


class Coder:
    """Gives the sparsest X that can be found with Y = A X + offset, up to the model's noise."""

    def __init__(self, model: Model, max_nonzeros: int | None = None) -> None:
        self.n, self._used = model.A.shape[1], np.flatnonzero(model.A.any(axis=0)).tolist()
        self._model, self._most = model.with_atoms(np.array(self._used, int)), max_nonzeros
        self._dense = bool(model.prior and model.prior.is_dense and not max_nonzeros)
        self._short = None if self._dense else ShortCoder(self._model, max_nonzeros)

    def __call__(self, Y: Array) -> Array:
        """Return the codes of real samples of shape (m, p), in float64."""
        xp, (m, p), n = namespace(Y), Y.shape, len(self._used)
        X = zeros((n, p), Y, xp.float64)
        # Each thread's share is large enough to pay for the few columns that need a second try.
        width = max(
            min(p // 2 + 1, 2 * BLOCK_ENTRIES // max(m, n)), BLOCK_ENTRIES // (4 * max(m, n)), 256
        )

        def code(columns: Array | slice) -> None:
            X[:, columns] = thorough(xp.astype(Y[:, columns], xp.float64, copy=False))

        if (short := self._short) and short.slots:
            blocks = column_blocks(Y, width)
            left = indices(xp.concat(each(lambda at: short(Y[:, at], X[:, at]), blocks)))
            blocks = [left[block] for block in column_blocks(left[None], width)]
        else:
            blocks = column_blocks(Y, width) if n else []
        if blocks:
            thorough = self._thorough
            each(code, blocks)
        if n == self.n:
            return X
        whole = zeros((self.n, p), X)
        whole[self._used] = X
        return whole

    @cached_property
    def _thorough(self) -> Callable[[Array], Array]:
        model = self._model
        if self._dense:
            return partial(_least_squares, model, _inverse(model))
        return (NoisyCoder if self._model.noise else ExactCoder)(self._model, self._most)


def _inverse(model: Model) -> np.ndarray:
    """Return what gives the shortest X of least squares, whatever the atoms' and rows' scales."""
    peaks = np.abs(model.A).max(axis=1)
    noise = model.noise or Noise(peaks + (peaks == 0))
    A, lengths = unit_columns(noise.whiten(model.A))
    W = np.linalg.pinv(A) / lengths[:, None]
    return W / noise.levels if noise.correlation is None else W @ noise.whiten(np.eye(len(A)))


def _least_squares(model: Model, W: np.ndarray, Y: Array) -> Array:
    return cast(W, Y) @ (Y - cast(model.offset, Y))
