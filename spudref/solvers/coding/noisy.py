"""Codes of noisy samples: by propagation if there is a prior, and greedily as a second try."""

from itertools import pairwise

import numpy as np

from spudref.arrays import (
    Array,
    cast,
    column_blocks,
    indices,
    like,
    namespace,
    take_columns,
    unit_columns,
    zeros,
)
from spudref.solvers.coding.guided import atom_price, noisy_codes
from spudref.solvers.coding.propagation import PASS_ENTRIES, Filter, Guess, Posterior
from spudref.solvers.model import Model, Noise

# Every code is still after about this many passes. Most are sooner: no entry's view then moves by
# this many blurs.
PASSES, STILL = 8, 1.0


def too_long(m: int, deviations: float) -> float:
    """Return the squared length that m standard normals exceed as rarely as one exceeds this."""
    return m * (1 - 2 / (9 * m) + deviations * (2 / (9 * m)) ** 0.5) ** 3


def too_many(rates: np.ndarray, deviations: float) -> float:
    """Return the number of nonzeros that is so many deviations more than a column's usual one."""
    return float(rates.sum() + deviations * np.sqrt(rates @ (1 - rates)))


class NoisyCoder:
    """Uses an atom only where it explains more than noise would."""

    def __init__(self, model: Model, max_nonzeros: int | None) -> None:
        assert model.noise
        (m, n), self._model, self._noise = model.A.shape, model, model.noise
        self._A, self._lengths = unit_columns(model.noise.whiten(model.A))
        self._slots = min(m, n, max_nonzeros or n)
        self._prior = None if max_nonzeros else model.prior and model.prior.scaled(self._lengths)
        if self._prior:
            white = Model(self._A, np.zeros((m, 1)), Noise(np.ones(m)), self._prior)
            self._filters = [Filter(white, self._prior.variances)]
            while len(self._filters) < PASSES:
                self._filters.append(Filter(white, self._filters[-1].usual_doubt()))

    def __call__(self, Y: Array) -> Array:
        xp, (m, n), prior, A = namespace(Y), self._A.shape, self._prior, cast(self._A, Y)
        Y = self._noise.whiten(Y - cast(self._model.offset, Y))
        # The error of A acts as noise in proportion to a column's length.
        error = max(self._model.precision.relative, 1e-14) / m**0.5 * unit_columns(Y)[1]
        allowance = xp.hypot(xp.ones_like(error), error)
        Y /= allowance
        if prior:
            blocks = column_blocks(Y, max(PASS_ENTRIES // max(m, n), 256))
            X = xp.concat([self._likeliest(Y[:, block]) for block in blocks], axis=1)
            misfits, sizes = ((Y - A @ X) ** 2).sum(axis=0), (X != 0).sum(axis=0)
            doubtful = (misfits > too_long(m, 3)) | (sizes > too_many(prior.rates, 3)) | (n > m)
            # Greedy codes as long as these would take an age, and be no better.
            doubtful &= bool(prior.rates.sum() < max(m / 3, 16))
            if len(doubtful := indices(doubtful)):
                codes = noisy_codes(A, Y[:, doubtful], self._slots, prior.price)
                better = codes.costs(prior.price) < (misfits + prior.price * sizes)[doubtful]
                X[:, doubtful[better]] = codes[better].dense(n)
        else:
            X = noisy_codes(A, Y, self._slots, atom_price(n)).dense(n)
        X *= allowance
        X /= cast(self._lengths[:, None], Y)
        return X

    def _likeliest(self, Y: Array) -> Array:
        xp, filters = namespace(Y), self._filters
        X, live = zeros((self._A.shape[1], Y.shape[1]), Y), like(np.arange(Y.shape[1]), Y)
        single = filters[0].prior.powers.max() < 1e9
        Y = xp.astype(Y.clip(-1e15, 1e15), xp.float32 if single else Y.dtype)
        guess, before = Guess.blank(filters[0].model, Y), 0.0
        for count, (filter, following) in enumerate(pairwise(filters)):
            posterior = Posterior(filter, Y, guess)
            guess = posterior.next_guess(1.0 if count < 2 else 0.8, following.doubt)[0]
            view, moves, before = posterior.X.view, posterior.X.view - before, posterior.X.view
            if count > 2:
                moving = xp.max(moves * moves / posterior.X.blur, axis=0) > STILL**2
                done, kept = indices(~moving), indices(moving)
                X[:, live[done]] = cast(take_columns(posterior.X.sparse, done), X)
                Y, before = take_columns(Y, kept), take_columns(view, kept)
                guess, live = guess.of_columns(kept), live[kept]
        X[:, live] = cast(Posterior(filters[-1], Y, guess).X.sparse, X)
        return X
