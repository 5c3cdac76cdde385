"""Does half of the data give the same atoms?

The likelihood's standard errors trust the model, and this does not. Half of the columns, in blocks
so that neighbours in time stay together, err by as much again as the whole.
"""

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.zeros import too_loose
from spudref.solvers.refine.likelihood import Fitted, fit

BLOCKS, REFIT_SWEEPS = 20, 8
# A refit that moves an atom by fewer standard errors than this may do so by chance.
BEYOND_CHANCE = 2.5
ADVICE = "atoms differ between halves of the data. More samples would help."


def halves(p: int) -> list[np.ndarray]:
    """Split p columns in two."""
    return [np.flatnonzero(np.arange(p) * BLOCKS // p % 2 == side) for side in (0, 1)]


def sines_apart(A: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """Return the geometric mean of the sines from each atom to the nearest in each of the others.

    If those are fits to halves of its data, that estimates its error, even if one half is poorer.
    """
    A, *others = (unit_columns(each.astype(float))[0] for each in (A, *others))
    squares = [np.abs(1 - np.square(A.T @ B).max(axis=1)) for B in others]
    return np.prod(squares, axis=0) ** (0.5 / len(others))


def check_halves(fitted: Fitted, Y: np.ndarray, budget: Budget) -> tuple[Finding, np.ndarray]:
    """Return the finding, and each atom's error."""
    standard = fitted.newton.standard_errors
    apart, by_chance = refitted(fitted, Y, halves(Y.shape[1])[1], budget)
    # The half may lack an atom's uses.
    apart *= standard / np.maximum(by_chance / (2 * np.median(by_chance / standard)), standard)
    moved = apart > BEYOND_CHANCE * standard
    errors = np.maximum(standard * max(1, float(np.median(apart / standard))), apart * moved)
    loose = too_loose(fitted, errors) & moved
    return Finding.of_atoms("reproducible", loose, apart.max(), ADVICE), errors


def refitted(
    fitted: Fitted, Y: np.ndarray, columns: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray]:
    """Go on with a fit on some columns. Return how far each atom moves, and its standard error."""
    guess = fitted.posterior.guess.of_columns(columns), fitted.sweep.filter.doubt
    part = fit(fitted.model, Y.take(columns, axis=1), fitted.floor, budget, guess, REFIT_SWEEPS)
    return sines_apart(fitted.model.A, [part.model.A]), part.newton.standard_errors
