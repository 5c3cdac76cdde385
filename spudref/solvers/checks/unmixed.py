"""The questions for rows with no zeros, which have no level of noise to be judged by.

Each half of the columns has been unmixed from a start of its own, so what recurs is in the data.
"""

import numpy as np

from spudref.solvers.candidate import Finding
from spudref.solvers.checks.reproducible import ADVICE, sines_apart
from spudref.solvers.checks.zeros import POORLY_DETERMINED

# A row is mostly small if its peak is narrower than this share of its deviation.
PEAKED = 0.35
# A row recurs if those of the halves are within this sine of it, in white coordinates.
RECURS = 0.35
# Halves cannot show a bias that they share, so atoms that move by more are not vouched for.
LOOSE = 0.05
# Flaws in the density can give a further atom this share of the evidence that it needs.
DOUBTFUL = 0.6
# Rows of X that are more correlated than this may be of one source.
ALIKE_ROWS = 0.25


def check_peaks(widths: np.ndarray, heavy: bool) -> Finding:
    """Is each row mostly small? It does not count unless the likelihood found `heavy` tails."""
    advice = (
        "rows of X have no zeros: no dictionary was found in which Y is sparse. A makes the rows "
        "as independent as it can."
    )
    return Finding.of_atoms("zeros", (widths > PEAKED) | (not heavy), widths.max(), advice)


def check_doubt(evidence: float, rows: int, atoms: int) -> Finding:
    """Is there next to no evidence for one more atom, where it would have shown?"""
    advice = (
        "A further atom may explain the loud samples better, unless noise, delays or clipping have "
        "spread them."
    )
    if atoms > rows:
        advice = (
            f"The loud samples show {atoms} heavy-tailed sources in {rows} rows. A further one "
            "could hide among them, and a delay or clipping can add one."
        )
    return Finding.of_whole("complete", evidence > DOUBTFUL or atoms > rows, evidence, advice)


def check_rows(W: np.ndarray, others: list[np.ndarray], gaussian: np.ndarray) -> list[Finding]:
    """Are the unit rows W of white samples unlike each other, and like those of the halves?"""
    apart = sines_apart(W.T, [other.T for other in others])
    free = gaussian & (gaussian.sum() > 1)  # any rotation of those is as good
    recurs = Finding.of_atoms("reproducible", (apart > RECURS) | free, apart.max(), ADVICE)
    alike = np.abs(W @ W.T - np.eye(len(W))).max(axis=0)
    advice = "rows of X are much like others, as if one source were split between them."
    return [Finding.of_atoms("mixtures", alike > ALIKE_ROWS, alike.max(), advice), recurs]


def check_atoms(A: np.ndarray, others: list[np.ndarray]) -> Finding:
    """Is each of more atoms than rows held in place by both halves?"""
    apart = np.max([sines_apart(A, [other]) for other in others], axis=0)
    return Finding.of_atoms("reproducible", apart > LOOSE, apart.max(), ADVICE)


def check_errors(errors: np.ndarray) -> Finding:
    """Is every atom's error small?"""
    return Finding.of_atoms("determined", errors > LOOSE, errors.max(), POORLY_DETERMINED)
