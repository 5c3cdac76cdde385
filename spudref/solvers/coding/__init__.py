"""X for a given model, on Y's device. A column's code never depends on the other columns."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spudref.arrays import BLOCK_ENTRIES, Array, column_blocks, indices, namespace, zeros
from spudref.solvers.coding.exact import ExactCoder
from spudref.solvers.coding.noisy import NoisyCoder
from spudref.solvers.coding.short import ShortCoder
from spudref.solvers.model import Model
from spudref.threads import each


class Coder:
    """Gives the sparsest X that can be found with Y = A X + offset, up to the model's noise."""

    def __init__(self, model: Model, max_nonzeros: int | None = None) -> None:
        self.n, self._used = model.A.shape[1], np.flatnonzero(model.A.any(axis=0)).tolist()
        self._model, self._most = model.with_atoms(np.array(self._used, int)), max_nonzeros
        self._short = ShortCoder(self._model, max_nonzeros)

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

        if self._short.slots:
            blocks = column_blocks(Y, width)
            left = indices(xp.concat(each(lambda at: self._short(Y[:, at], X[:, at]), blocks)))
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
        return (NoisyCoder if self._model.noise else ExactCoder)(self._model, self._most)
