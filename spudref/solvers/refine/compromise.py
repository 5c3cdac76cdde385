"""The dictionary that represents Y best, for data with no true set of atoms behind it.

Nobody has said how many nonzeros a code may have. So the atoms serve several sizes at once: they
minimise the sum of the logarithms of the squared errors, which is to maximise the mean PSNR. No
code takes an atom that explains only noise.
"""

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.coding.guided import atom_price
from spudref.solvers.coding.noisy import too_long
from spudref.solvers.starts.growing import OVERSHOOT, draw_atoms, fitted_change

# The code sizes served, for each row of Y: 2, 4, 8 and 16 for 8×8 patches.
DENSITIES = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
# Many steps on fresh batches, each about a third of the samples, beat a few on all of them. The
# last steps are short, to average.
STEPS, BATCH_PER_ATOM = 100, (20, 48)
# A push towards a tight frame. Greedy coders go astray among atoms that crowd together.
REPULSION = 0.015
# Lengths are raised to this power, so that a few long samples cannot claim most atoms.
LENGTH_POWER = 0.75
# Gains below this share of a long sample's energy are beyond single precision.
SMALLEST_GAIN = 1e-8


def compromise(
    Y: np.ndarray, n: int, rank: int, rng: np.random.Generator, budget: Budget
) -> tuple[np.ndarray, float]:
    """Train n atoms for the least squared error, in Y's own units.

    Also return Y's level of noise or, if it is higher, the one at which a code has about one atom
    for each ten rows.
    """
    m, noise, (Y, lengths) = len(Y), _noise_floor(Y, rank), unit_columns(Y)
    loud = lengths >= min(noise * too_long(m, 3) ** 0.5, np.quantile(lengths, 0.75))
    Y, scale = Y[:, loud], np.quantile(lengths[loud], 0.9)
    lengths = np.minimum(lengths[loud] / scale, 10)
    tamed = (Y * lengths**LENGTH_POWER).astype(np.float32, order="F")
    prices = SMALLEST_GAIN + atom_price(n) * (noise / scale / lengths ** (1 - LENGTH_POWER)) ** 2
    A = draw_atoms(Y, n, rng).astype(np.float32)
    sizes = sorted({max(round(density * m), 1) for density in DENSITIES})

    budget.begin("training", STEPS)
    for step in range(STEPS):
        if not budget.step():
            break
        batch = rng.permutation(len(lengths))[
            : int(n * np.clip(len(lengths) / (3 * n), *BATCH_PER_ATOM))
        ]
        values, residuals = [], []
        for size, columns in zip(sizes, np.array_split(batch, len(sizes)), strict=True):
            codes = pursue(A, tamed[:, columns], size, prices[columns])
            weight = 1 / np.sqrt(codes.misfits.sum() + SMALLEST_GAIN)
            values.append(weight * codes.dense(n))
            residuals.append(weight * codes.residuals)
        change = fitted_change(np.hstack(values), np.hstack(residuals))
        change *= OVERSHOOT * min(1, 0.2 + 4 * (1 - step / STEPS))
        change -= REPULSION * m / n * (A @ A.T @ A)
        A = unit_columns(A + change)[0].astype(np.float32)

    A, usual = unit_columns(A.astype(float))[0], max(m / 10, 1)
    some = rng.permutation(len(lengths))[:1000]
    gains = pursue(A, Y[:, some] * lengths[some], min(round(3 * usual), m), SMALLEST_GAIN).gains
    price = max(float(np.sort(gains, axis=None)[-int(usual * len(some))]), SMALLEST_GAIN)
    return A, max(noise, float(scale * np.sqrt(price / atom_price(n))))


def _noise_floor(Y: np.ndarray, rank: int) -> float:
    """Return the deviation of white noise, if the least quarter of Y's variances is flat, or 0."""
    variances = np.linalg.eigvalsh(Y @ Y.T / Y.shape[1])[-rank:]
    least, spread = variances[: rank // 4 + 1], (rank / Y.shape[1]) ** 0.5
    # Marchenko and Pastur's law puts the quarter about 1.25 spreads low, and as many wide.
    flat = least[-1] < min((1 + 3 * spread) * least[0], variances[-1] / 4) and rank > 3
    return float(np.sqrt(least.mean() / (1 - 1.25 * spread))) if flat and spread < 0.4 else 0.0
