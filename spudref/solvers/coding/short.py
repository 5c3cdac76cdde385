"""Short codes among atoms that lie far apart. One quick pursuit settles nearly all of those."""

import numpy as np

from spudref.arrays import Array, cast, column_lengths, namespace, unit_columns
from spudref.solvers.coding.choosing import SHORT_CODES, ByCorrelation, short_size
from spudref.solvers.coding.greedy import scatter, select
from spudref.solvers.coding.guided import atom_price
from spudref.solvers.coding.noisy import too_long, too_many
from spudref.solvers.data.directions import ARITHMETIC_ERROR
from spudref.solvers.model import FEW_ROWS, TWIN_COSINE, Model
from spudref.solvers.precision import ROUNDING_MARGIN

# float32 can code a column up to this many times as long as its noise.
LOUDEST_SINGLE = 1e4
# A pursuit that has gone astray leaves more than this share of a column's energy.
ASTRAY = 0.15


class ShortCoder:
    """Codes of fewer atoms than its `slots`, which is 0 if the model has no use for this."""

    def __init__(self, model: Model, max_nonzeros: int | None) -> None:
        (m, n), noise, prior, self._model = model.A.shape, model.noise, model.prior, model
        self._A, self._lengths = unit_columns(noise.whiten(model.A) if noise else model.A)
        self._cap, self._gram = max_nonzeros or n, self._A.T @ self._A
        self._price = prior.scaled(self._lengths).price if prior and n else atom_price(n or 1)
        self.slots = short_size(self._A) if noise or n > m or max_nonzeros else 0  # or invert A
        if noise and prior and n <= m and not max_nonzeros:
            # With no more atoms than rows, a short code that fits can hardly be a wrong one.
            self.slots = int(SHORT_CODES * n) + 2
            suits = (
                n > 2 * FEW_ROWS
                and too_many(prior.rates, 1) < self.slots
                and prior.rates.max() < 0.5
            )
            self.slots *= bool(suits and np.count_nonzero(abs(self._gram) > TWIN_COSINE) == n)

    def __call__(self, Y: Array, X: Array) -> Array:
        """Write the sure codes into the zeros X, and mark the other columns."""
        xp, model, (m, n) = namespace(Y), self._model, self._A.shape
        Y, precision, cap = Y - cast(model.offset, X), model.precision, self._cap
        with np.errstate(all="ignore"):  # columns out of range are left to a more careful coder
            Y = xp.astype(model.noise.whiten(Y), xp.float32) if model.noise else Y
            lengths = column_lengths(Y)
            if model.noise:
                variances = 1 + (precision.relative * lengths) ** 2 / m
                prices, allowed = self._price * variances, too_long(m, 3) * variances
                sure = lengths < LOUDEST_SINGLE
            else:
                rounding = m * ROUNDING_MARGIN * precision.of_columns(lengths, np.ones(m))
                prices = xp.maximum(rounding, ARITHMETIC_ERROR * lengths) ** 2
                sure = (lengths > 1e-100) & (lengths < 1e100) & (rounding < 1e-3 * lengths)
                allowed = m * prices + (1e-7 * lengths) ** 2
            # Spare slots let elimination undo wrong choices.
            slots, A, gram = min(self.slots, 2 * cap + 2), cast(self._A, Y), cast(self._gram, Y)
            chooser = ByCorrelation(A, gram, Y.T, slots, cap, atom_price(n))
            atoms, values, _, full = select(chooser, slots, prices, cap)
            if cap < n:
                allowed = allowed + ASTRAY * lengths**2 * ((values != 0).sum(axis=0) == cap)
            sure &= ~full & (lengths**2 - chooser.explained(atoms, values) <= allowed)
        scatter(atoms, xp.where(sure, values, 0) / cast(self._lengths, X)[atoms], X)
        return ~sure
