"""The questions for rows with no zeros, which have no level of noise to be judged by.

Each half of the columns has been fitted from a start of its own, so what recurs is in the data.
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
# In nats a sample: what a further atom must save. Flaws in the density can give it half of that.
ATOM_GAIN = 0.04
# The cosines past which two rows of X, or two of more atoms than rows, may be of one source.
ALIKE_ROWS, ALIKE_ATOMS = 0.25, 0.95


def check_peaks(widths: np.ndarray, heavy: bool) -> Finding:
    """Is each row mostly small? It does not count unless the likelihood found `heavy` tails."""
    advice = (
        "rows of X have no zeros: no dictionary was found in which Y is sparse. A makes the rows "
        "as independent as it can."
    )
    return Finding.of_atoms("zeros", (widths > PEAKED) | (not heavy), widths.max(), advice)


def check_gain(gain: float) -> Finding:
    """Does one more atom save next to nothing?"""
    advice = "A further atom may explain the loud samples better. More samples may help."
    return Finding.of_whole("complete", gain > ATOM_GAIN / 2, gain, advice)


def check_rows(W: np.ndarray, others: list[np.ndarray], gaussian: np.ndarray) -> list[Finding]:
    """Are the unit rows W of white samples unlike each other, and like those of the halves?"""
    apart = sines_apart(W.T, [other.T for other in others])
    free = gaussian & (gaussian.sum() > 1)  # any rotation of those is as good
    recurs = Finding.of_atoms("reproducible", (apart > RECURS) | free, apart.max(), ADVICE)
    return [_check_unlike(W.T, ALIKE_ROWS), recurs]


def check_atoms(A: np.ndarray, others: list[np.ndarray]) -> list[Finding]:
    """Are more unit atoms than rows unlike each other, and each found by both halves?"""
    apart = np.max([sines_apart(A, [other]) for other in others], axis=0)
    recurs = Finding.of_atoms("reproducible", apart > LOOSE, apart.max(), ADVICE)
    return [_check_unlike(A, ALIKE_ATOMS), recurs]


def check_errors(errors: np.ndarray) -> Finding:
    """Is every atom's error small?"""
    return Finding.of_atoms("determined", errors > LOOSE, errors.max(), POORLY_DETERMINED)


def _check_unlike(directions: np.ndarray, limit: float) -> Finding:
    cosines = np.abs(directions.T @ directions - np.eye(directions.shape[1])).max(axis=0)
    advice = "atoms are much like others, as if a source moved, or reached some rows late."
    return Finding.of_atoms("mixtures", cosines > limit, cosines.max(), advice)
