"""Is each row of X zero often enough, also where any other row is not?

Only samples where row i is zero and row j is not show how far atom j leans towards atom i. Any
row has small entries, so the evidence is a peak: more entries within the blur of zero than in a
band of the same width beside it, or else most of them.
"""

import numpy as np

from spudref.solvers.candidate import Finding
from spudref.solvers.model import HEAVY_TAILS
from spudref.solvers.refine.likelihood import Fitted

# A peak must stand this many standard errors high. Leaning an atom can build a lower one.
LEAST_PEAK = 2.7
# Any row can be made zero in n - 1 columns, so it needs several times n zeros.
ZEROS_PER_ATOM = 4
# A residual is smooth in time if neighbouring columns are more correlated than this.
SMOOTH_NOISE = 0.3
# Past this angle the error estimate, which is a linearisation, no longer holds.
LARGEST_ERROR = 0.15
POORLY_DETERMINED = "atoms are poorly determined. More samples or less noise would help."


def too_loose(fitted: Fitted, errors: np.ndarray) -> np.ndarray:
    """Mark the atoms whose errors are beyond estimating. Dense rows reach that point sooner."""
    limit = LARGEST_ERROR * max(1 - float(fitted.posterior.prior.rates.mean()), 0.3) ** 1.5
    return ~(errors < limit * (1.5 if np.mean(errors**2) < (0.8 * limit) ** 2 else 0.8))


def check_zeros(fitted: Fitted, faint: bool) -> tuple[Finding, Finding]:
    """Return the findings "zeros", on each row alone, and "determined", on its atom.

    If the nonzeros are `faint`, and the rest is smooth in time, that is a signal and not noise.
    """
    X, prior = fitted.posterior.X, fitted.posterior.prior
    heavy = prior.tails > HEAVY_TAILS
    n, deviations = len(heavy), X.view**2 / X.blur
    # Each row where another is nonzero, and lastly in all columns.
    where = np.concatenate([X.chance > 0.5, np.ones_like(X.chance[:1])], dtype=np.float32)
    where /= fitted.posterior.excess
    within, near, far = (
        (deviations < limit**2).astype(np.float32) @ where.T for limit in (2, 4, 8)
    )
    beside = np.maximum(near - within, (far - within) / 3)
    peaks = (within - beside - 1) / np.sqrt(2 * beside + 1)
    # The louder a row's nonzeros, the less likely is each zero to be an accident. One is free.
    surprise = (
        np.log(np.maximum(prior.powers / X.blur[:, :500].mean(axis=1), 20) / 2.5)[:, None] / 2
    )
    surprise = np.maximum(surprise / (1 + (n > len(fitted.model.A))), 1)  # supports are choices
    mostly = np.sqrt(surprise * np.maximum(within - 1, 0))
    peaks = np.where(within > where.sum(axis=1) / 2, np.maximum(peaks, mostly), peaks)

    few = within[:, n] < ZEROS_PER_ATOM * n
    dense = ~heavy & (few | (peaks[:, n] < LEAST_PEAK)) | (where.shape[1] < ZEROS_PER_ATOM * n)
    R = fitted.posterior.residual
    dense |= fitted.smooth or (
        faint and np.vdot(R[:, 1:], R[:, :-1]) > SMOOTH_NOISE * np.vdot(R, R)
    )
    advice = (
        "rows of X have too few zeros. More samples would help, or a basis in which Y is sparse."
    )
    zeros = Finding.of_atoms("zeros", dense, peaks[:, n].min(), advice)

    peaks = np.where((heavy | dense)[:, None] | np.eye(n, dtype=bool), np.inf, peaks[:, :n])
    # A smooth pulse is one event, however many samples it lasts.
    likeness = np.vecdot(X.mean[:, 1:], X.mean[:, :-1]) / (np.vecdot(X.mean, X.mean) + 1e-30)
    events = where[:n].sum(axis=1) * np.maximum(1 - likeness**2, 0) ** 0.75
    least = np.minimum(peaks.min(axis=0), np.sqrt(np.median(surprise) * np.maximum(events - 1, 0)))
    errors = fitted.newton.standard_errors
    loose = (least < LEAST_PEAK) | too_loose(fitted, errors) | (not fitted.settled)
    return zeros, Finding.of_atoms("determined", loose, errors.max(), POORLY_DETERMINED)
