"""What kind of row is one that has no zeros?"""

import numpy as np

# In standard errors: the skewness or excess kurtosis that sets a row apart from a Gaussian one.
DISTINCT = 5.0
KIND_COLUMNS = 2**14
KINDS = ("a hum", "Gaussian", "sub-Gaussian", "heavy-tailed")


def row_kinds(X: np.ndarray) -> np.ndarray:
    """Return an entry of `KINDS` for each row. A hum has most of its power at one frequency."""
    X = X[:, :KIND_COLUMNS] - X[:, :KIND_COLUMNS].mean(axis=1, keepdims=True)
    X = (X / (np.abs(X).max(axis=1, keepdims=True) + 1e-300)).astype(np.float32)
    p, squares = X.shape[1], X * X
    variances = squares.mean(axis=1) + 1e-12
    skew = np.vecdot(squares, X) / variances**1.5 / (6 * p) ** 0.5
    excess = (np.vecdot(squares, squares) / variances**2 - 3 * p) / (24 * p) ** 0.5
    powers = np.abs(np.fft.rfft(X))[:, 8:] ** 2 * (2 / p**2)  # fewer cycles are only a drift
    hum = (powers[:, 1:] + powers[:, :-1]).max(axis=1, initial=0) > variances / 2
    return np.select([hum, np.hypot(skew, excess) < DISTINCT, excess < 0], KINDS[:3], KINDS[3])
