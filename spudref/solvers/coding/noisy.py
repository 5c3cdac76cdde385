"""Codes of noisy samples: by propagation if there is a prior, and greedily as a second try."""

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.coding.guided import atom_price, noisy_codes
from spudref.solvers.coding.propagation import Guess, Posterior
from spudref.solvers.model import Model, Noise

# The supports are still after about this many passes.
PASSES = 8


def too_long(m: int, deviations: float) -> float:
    """Return the squared length that m standard normals exceed as rarely as one exceeds this."""
    return m * (1 - 2 / (9 * m) + deviations * (2 / (9 * m)) ** 0.5) ** 3


def too_many(rates: np.ndarray, deviations: float) -> float:
    """Return the number of nonzeros that is so many deviations more than a column's usual one."""
    return float(rates.sum() + deviations * np.sqrt(rates @ (1 - rates)))


def encode_noisy(model: Model, Y: np.ndarray, max_nonzeros: int | None) -> np.ndarray:
    """Use an atom only where it explains more than noise would. Y has no offset."""
    assert model.noise
    (m, n), prior = model.A.shape, model.prior
    A, atom_lengths = unit_columns(model.noise.whiten(model.A))
    if prior and prior.is_dense and n <= m and not max_nonzeros:
        return np.linalg.pinv(A) @ model.noise.whiten(Y) / atom_lengths[:, None]
    Y, lengths = unit_columns(model.noise.whiten(Y))
    # The error of A acts as noise in proportion to a column's length.
    allowance = np.hypot(1, max(model.precision.relative, 1e-14) * lengths / m**0.5)
    Y *= lengths / allowance
    X, price = np.zeros((n, Y.shape[1])), atom_price(n)
    doubtful, costs = np.ones(Y.shape[1], bool), np.full(Y.shape[1], np.inf)
    if prior and not max_nonzeros:
        prior = prior.scaled(atom_lengths)
        X = _likeliest(Model(A, np.zeros((m, 1)), Noise(np.ones(m)), prior), Y)
        misfits, sizes = np.square(Y - A @ X).sum(axis=0), np.count_nonzero(X, axis=0)
        price, costs = prior.price, misfits + prior.price * sizes
        doubtful = (misfits > too_long(m, 3)) | (sizes > too_many(prior.rates, 3)) | (n > m)
    codes = noisy_codes(A, Y[:, doubtful], min(m, n, max_nonzeros or n), price)
    better = codes.costs(price) < costs[doubtful]
    X[:, np.flatnonzero(doubtful)[better]] = codes[better].dense(n)
    return X * allowance / atom_lengths[:, None]


def _likeliest(model: Model, Y: np.ndarray) -> np.ndarray:
    assert model.prior
    Y = Y.astype(np.float32 if model.prior.powers.max() < 1e9 else float).clip(-1e15, 1e15)
    guess = Guess.blank(model, Y)
    for count in range(PASSES):
        posterior = Posterior(model, Y, guess)
        # The rows' doubt follows from the prior, so that it cannot depend on these columns.
        guess = posterior.next_guess(1.0 if count < 2 else 0.8, _usual_doubt(model, guess.doubt))
    return posterior.X.sparse.astype(float)


def _usual_doubt(model: Model, doubt: np.ndarray) -> np.ndarray:
    assert model.prior
    _, gains, mixing = np.linalg.svd(model.A * np.sqrt(doubt), full_matrices=False)
    shares, passed = mixing.T**2, 1 / (1 + gains**2)
    left = shares @ passed + np.maximum(1 - shares.sum(axis=1), 0) * (len(doubt) > len(gains))
    blur = doubt * left / (shares @ (gains**2 * passed) + 1e-300)
    return np.minimum(blur * model.prior.rates / (1 - model.prior.rates), model.prior.variances)
