"""Is the noise of different rows as unrelated as the model says?"""

from dataclasses import replace

import numpy as np

from spudref.solvers.candidate import Finding
from spudref.solvers.checks.complete import FEW_SPARE
from spudref.solvers.model import FEW_ROWS, Model, Noise
from spudref.solvers.refine.likelihood import Fitted, residual_covariance
from spudref.solvers.refine.sweeping import scatter

# A full covariance needs this many samples for each row.
SAMPLES_PER_ROW = 10


def check_noise(fitted: Fitted) -> tuple[Finding, Model | None]:
    """Return the finding and, if it fails, the model with noise that may be correlated."""
    (m, p), noise = fitted.posterior.residual.shape, fitted.posterior.noise
    unevenness = 0.0
    if noise.correlation is None and SAMPLES_PER_ROW * m < p:
        sums, weight = fitted.sweep.sums, fitted.sweep.sums.weight
        covariance = residual_covariance(fitted.posterior.axes, sums, scatter(fitted.posterior))
        # Marchenko and Pastur's upper edge, for half the samples since X hides part of the noise.
        edge = (1 + np.sqrt(2 * m / weight)) ** 2
        unevenness = np.linalg.eigvalsh(covariance)[-1] / np.mean(covariance.diagonal()) / edge
    advice = "The residual is correlated between rows, as if atoms were missing or wrong."
    finding = Finding.of_whole("noise", unevenness > 1.15, unevenness, advice)
    correlated = replace(fitted.model, noise=Noise(noise.levels, np.eye(m)))
    return finding, None if finding.passed or could_be_an_atom(
        *fitted.model.A.shape
    ) else correlated


def could_be_an_atom(m: int, n: int) -> bool:
    """Return whether too few directions are free to tell correlated noise from a missing atom."""
    return 0 < m - n <= FEW_SPARE or m < min(n, FEW_ROWS + 1)
