"""Find the columns of Y that do not follow the sparse model."""

import numpy as np

from spudref.arrays import Array, namespace, to_host
from spudref.solvers.coding.noisy import too_long
from spudref.solvers.data import Data
from spudref.solvers.model import Model, Noise

# A code this full, beside the longest possible, is dense. It is an outlier if chance explains
# under this share of such codes.
DENSE_SHARE, OUTLIER_CHANCE = 0.7, 1e-3


def crowded_columns(counts: np.ndarray, longest: int) -> np.ndarray:
    """Return the columns with too many nonzeros to come from the same model as the others."""
    least = max(int(np.ceil(DENSE_SHARE * longest)), 2)
    usual = counts[(counts > 0) & (counts < least)]
    if counts.max() < least or 2 * len(usual) <= np.count_nonzero(counts):  # dense is the rule
        return np.zeros(0, int)
    theta, sizes = usual.mean() / longest, np.arange(least, longest + 1)
    # Chernoff's bound on the chance that a sparse column has each of those sizes, or more.
    share = np.minimum(sizes / longest, 1 - 1e-12)
    surprise = share * np.log(share / theta) + (1 - share) * np.log((1 - share) / (1 - theta))
    expected = np.count_nonzero(counts) * np.exp(-longest * surprise)
    found = np.bincount(counts, minlength=longest + 1)[::-1].cumsum()[::-1][sizes]
    beyond = sizes[expected < OUTLIER_CHANCE * found]
    return np.flatnonzero(counts >= beyond[0]) if len(beyond) else np.zeros(0, int)


def find_outliers(model: Model, data: Data, X: Array, counts: np.ndarray | None) -> np.ndarray:
    """Return the columns whose codes are crowded, or miss them by more than noise ever would."""
    if counts is None:
        counts = to_host(namespace(X).count_nonzero(X, axis=0))
    outliers = crowded_columns(counts, min(len(X), data.linear.rank))
    if model.noise is None and len(X) >= data.linear.rank - model.offset.any():
        return outliers  # every column is reproduced
    noise = model.noise or Noise(
        1e-100 + to_host(data.linear.row_scales) * model.precision.relative
    )
    white = noise.whiten(to_host(data.Y) - model.offset)
    misfits = np.hypot.reduce(white - noise.whiten(model.A) @ to_host(X))
    error = max(model.precision.relative, 0 if model.noise else 1e-4)
    allowed = too_long(len(white), 6) ** 0.5 + 3 * error * np.hypot.reduce(white)
    return np.union1d(outliers, np.flatnonzero(misfits > 1.5 * allowed))
