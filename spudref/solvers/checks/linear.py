"""Does the residual depend on X?

A sensor that clips or saturates takes from the loud entries of Y, so the residual opposes those
of A X. The atoms then drift with the loudness of the samples, and further ones stand for the loss.
"""

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.reproducible import BEYOND_CHANCE, refitted
from spudref.solvers.checks.zeros import LARGEST_ERROR
from spudref.solvers.model import FEW_ROWS
from spudref.solvers.refine.likelihood import Fitted

# An entry is loud past this many deviations. A dependence of this many standard errors is real.
LOUD, DEPENDENT = 2.0, 3.0
# The quiet columns hold this share of the energy. Their atoms are then about halfway to those of
# silence, where no distortion is left.
QUIET_SHARE = 0.5
ADVICE = "atoms change with the loudness of the samples. Undo any clipping or saturation."


def check_linear(fitted: Fitted, Y: np.ndarray, budget: Budget) -> tuple[Finding, np.ndarray]:
    """Return the finding, and each atom's bias. The statistic is the dependence."""
    posterior, (m, n), standard = (
        fitted.posterior,
        fitted.model.A.shape,
        fitted.newton.standard_errors,
    )
    signal = fitted.model.A.astype(Y.dtype) @ posterior.X.mean
    excess = posterior.noise.whiten(signal - signal.clip(-LOUD, LOUD))
    losses = -(posterior.residual * excess).sum(axis=0)
    losses = np.sign(losses) * np.abs(losses) ** 0.5  # or a few loud columns would decide
    dependence = losses.sum() / (np.linalg.norm(losses) + 1e-30)
    bias = np.zeros(n)
    if dependence > DEPENDENT or n == m <= FEW_ROWS:  # there, X takes up most of the residual
        energies = np.square(Y - fitted.model.offset).sum(axis=0) / posterior.excess
        order = np.argsort(energies)
        count = np.searchsorted(energies[order].cumsum(), QUIET_SHARE * energies.sum())
        drift, by_chance = refitted(
            fitted, Y, np.sort(order[: max(count, len(order) // 2)]), budget
        )
        bias = np.sqrt((drift**2 + standard**2 - by_chance**2).clip(0)) / (1 - QUIET_SHARE)
    failed = bias >= np.maximum(LARGEST_ERROR, BEYOND_CHANCE * standard)
    failed |= dependence > DEPENDENT and n > m
    return Finding.of_atoms("linear", failed, dependence, ADVICE), bias
