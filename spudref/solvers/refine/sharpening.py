"""Sharpen rough atoms, of any number, until short codes leave only the rounding or the noise."""

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.coding.guided import atom_price, is_small, noisy_codes
from spudref.solvers.refine.gauss_newton import Linearisation
from spudref.solvers.starts.growing import slot_count

# Exact data takes about 7 steps, or 20 with long codes, and noisy data about 4.
MOST_STEPS = 25
# A step that leaves this share of the variance has met the noise.
STALLED_VARIANCE = 0.8
# Steps converge quadratically. A price that fell by a higher power would lose the atoms that lag.
HIGHEST_POWER = 1.7
# A rarely used atom may still be moving when most samples already fit.
STEPS_FOR_LAGGARDS = 3


def sharpen(
    A: np.ndarray, Z: np.ndarray, price: float, tolerances: np.ndarray, budget: Budget
) -> tuple[np.ndarray, float]:
    """Alternate codes and Gauss-Newton steps, lowering the price of an atom with the residuals.

    Parameters
    ----------
    A : ndarray of shape (m, n)
    Z : ndarray of shape (m, p)
        Unit columns.
    price : float
        The first, and highest, price of an atom.
    tolerances : ndarray of shape (p,)
        The residual that rounding can leave in each column.
    budget : Budget

    Returns
    -------
    A : ndarray of shape (m, n)
    variance : float
        Of an entry of the residuals, or 0 if most columns fit to rounding.
    """
    (m, n), steps_at_floor = A.shape, 0
    # A quarter of the tolerance, so that the noisier samples still fit within it.
    floor = float(np.median(tolerances) / 4) ** 2 / m
    variance = highest = price / atom_price(n)
    code = noisy_codes if is_small(A) else pursue
    for step in range(MOST_STEPS):
        previous, assumed = variance, min(variance, highest)
        codes = code(A, Z, slot_count(m), atom_price(n) * assumed)
        freedom = np.maximum(m - codes.sizes, 1)
        variances = codes.misfits / (freedom * (1 - 2 / (9 * freedom)) ** 3)  # the median of χ²
        variance = max(float(np.median(variances)), assumed**HIGHEST_POWER, floor)
        budget.check()
        # These weights silence miscoded samples and outliers.
        change = Linearisation(A, codes, 1 / np.maximum(variances / 2, variance)).step()
        A = unit_columns(A + change)[0]
        if variance == floor:
            steps_at_floor += 1
            done = steps_at_floor > STEPS_FOR_LAGGARDS or np.abs(change).max() < 10 * floor**0.5
        else:
            done = step > 0 and variance > STALLED_VARIANCE * previous
        if not budget.step() or done:
            break
    return A, variance * (variance > floor)
