"""Find the atoms roughly, by growing and pruning.

Alternating between codes and atoms gets stuck with two atoms on one true atom and one atom on
two. So each round adds spare atoms where the fit is poor, alternates a little, and drops the
atoms that matter least. A fixed price per atom stands in for the unknown sparsity: codes hold
only their large entries, which keeps wrong atoms from hiding behind one another.
"""

import numpy as np

from spudref.arrays import column_blocks, unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.coding.greedy import Codes, pursue
from spudref.solvers.model import TWIN_COSINE
from spudref.threads import each, own_threads

# More spare atoms, or more steps before pruning, found the atoms no sooner.
SPARE_SHARE, STEPS_PER_ROUND = 0.25, 3
# Codes lag behind the atoms, so a step overshoots on purpose. From 2 on, it diverges.
OVERSHOOT = 1.6
# An atom that ends a round within this cosine of an earlier one has settled.
SAME_COSINE = 0.98
# A split atom's twin starts about 30 degrees away.
SPLIT_OFFSET = 0.6
# Where the number is open, an atom must do this share of a typical atom's work to stay.
LEAST_WORK = 0.2


def slot_count(m: int) -> int:
    """Return the most atoms in a code while learning. Longer codes fit almost anything."""
    return (m + 1) // 2


def draw_atoms(Z: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` unit atoms, each near a column of Z."""
    atoms = unit_columns(Z[:, np.resize(rng.permutation(Z.shape[1]), count)])[0]
    return unit_columns(atoms + 1e-2 * rng.standard_normal(atoms.shape))[0]


@own_threads()
def grow_and_prune(
    A: np.ndarray,
    Z: np.ndarray,
    price: float | np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    budget: Budget,
    *,
    fixed: int = 0,
    most: int = 0,
) -> np.ndarray:
    """Improve A, but for its first `fixed` atoms, until a round changes nothing.

    If the `most` atoms are given, their number is left open. The columns of Z are of about unit
    length, for the work is in single precision.
    """
    A, Z = A.astype(np.float32), np.asarray(Z, np.float32, order="F")
    count, slots = most or A.shape[1], slot_count(len(A))
    for _ in range(rounds):
        if not budget.step():
            break
        earlier, n = A, A.shape[1]
        codes = pursue(A, Z, slots, price, rough=True)
        A = _step(A, codes, fixed)
        if budget.expired:
            break
        spare = max(round(SPARE_SHARE * (n - fixed) * (2 if most > n else 1)), 3)
        A = np.hstack([A, _propose(A, Z, codes, price, spare, rng)])
        for _ in range(STEPS_PER_ROUND):
            if budget.expired:
                return A[:, :n].astype(float)
            codes = pursue(A, Z, slots, price, rough=True)
            A = _step(A, codes, fixed)
        A = _prune(A, codes, min(count, A.shape[1]), fixed)
        if most:
            A = _without_idlers(A, Z, price, rng)
        if np.abs(earlier.T @ A).max(axis=0).min() > SAME_COSINE:
            break
    return A.astype(float)


def further_atoms(
    A: np.ndarray,
    hints: np.ndarray,
    Y: np.ndarray,
    price: float,
    count: int,
    rng: np.random.Generator,
    budget: Budget,
) -> np.ndarray:
    """Learn `count` unit atoms, and improve the `hints`, to code Y more cheaply beside A's.

    At the `price` that Y's noise sets, A's atoms would spell out any missing one and leave no
    residual to learn from. So the price starts high, and falls to that.
    """
    (m, n), (Z, lengths) = A.shape, unit_columns(Y)
    fine, coarse = price / np.maximum(lengths, 1e-15) ** 2, min(1 / m, 0.1)
    start = np.hstack([A, Z[:, : min(count, len(lengths) // 2)]])
    new = grow_and_prune(start, Z, np.maximum(fine, coarse), 2, rng, budget, fixed=n)[:, n:]
    new = np.hstack([new, hints, Z[:, :2]])
    steps = max(int(np.log2(4 * coarse / np.median(fine))), 0) + 2
    for step in range(steps):
        prices = np.maximum(fine, coarse / 2**step)
        codes = pursue(np.hstack([A, new]), Z, min(m, n + 1), prices)
        weights = (codes.sizes < m) / np.sqrt(prices + codes.misfits / m)  # against miscoding
        X = codes.dense(n + new.shape[1])[n:] * weights
        new = unit_columns(new + OVERSHOOT * fitted_change(X, codes.residuals * weights))[0]
        if not budget.step(0):
            break
        if step % 2 == 0 and step < steps - 2:
            idlest = np.argsort(np.count_nonzero(X, axis=1))[:2]
            new[:, idlest] = _behind_residuals(Z, codes.residuals, rng)
    return new


def _behind_residuals(Z: np.ndarray, residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return two guesses at the atom whose samples leave the residuals' spikiest direction.

    The residuals show only its part outside the other atoms, but they show where it is used.
    """
    along = residuals[:, _draw(np.square(residuals).sum(axis=0), 2, rng)]
    for _ in range(4):
        loads = residuals.T @ unit_columns(along)[0]
        along = residuals @ loads**3
    loads = np.sign(loads) * np.minimum(loads**2, np.quantile(loads**2, 0.95, axis=0))
    # The second guess takes one side only, which parts two atoms that one stands between.
    first = unit_columns(Z @ loads)[0]
    loads[:, 1] *= (
        loads[:, 1] * (Z.T @ np.linalg.svd(Z * np.abs(loads[:, 1]), full_matrices=False)[0][:, 0])
        > 0
    )
    return np.column_stack([first[:, 0], unit_columns(Z @ loads)[0][:, 1]])


def _without_idlers(
    A: np.ndarray, Z: np.ndarray, price: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Drop the atoms that save little, judged by coding each sample without one of its atoms."""
    (m, n), columns = A.shape, np.arange(Z.shape[1])
    codes = pursue(A, Z, slot_count(m), price, rough=True)
    banned = codes.atoms[(rng.random(codes.values.shape) * (codes.values != 0)).argmax(0), columns]
    without = pursue(A, Z, slot_count(m), price, np.arange(n)[:, None] != banned, rough=True)
    saved = np.bincount(banned, (without.costs(price) - codes.costs(price)) * codes.sizes, n).clip(
        0
    )
    idle = saved < LEAST_WORK * (saved @ saved) / (saved.sum() + 1e-30)
    return A[:, ~idle | lone_of_twins(A, idle, saved)]


def lone_of_twins(A: np.ndarray, idle: np.ndarray, saved: np.ndarray) -> np.ndarray:
    """Mark the idle unit atoms that may only seem so because another idle one does their work."""
    spared = np.zeros_like(idle)
    close = np.abs(A.T @ A) > TWIN_COSINE
    for atom in np.flatnonzero(idle)[np.argsort(-saved[idle])]:
        if not np.any(close[atom] & (spared | ~idle)):
            spared[atom] = np.count_nonzero(close[atom] & idle) > 1
    return spared


def fitted_change(X: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return the least-squares change to A, for codes X and their residuals."""

    def products(block: slice) -> np.ndarray:
        return np.hstack([X[:, block] @ X[:, block].T, X[:, block] @ residuals[:, block].T])

    both = np.sum(each(products, column_blocks(X)), axis=0, dtype=float)
    gram, pulls = both[:, : len(X)], both[:, len(X) :]
    energies = np.diag(gram)
    damping = 1e-3 * energies + 1e-6 * energies.mean() + 1e-30  # for twins and unused atoms
    return np.linalg.solve(gram + np.diag(damping), pulls).T


def _step(A: np.ndarray, codes: Codes, fixed: int) -> np.ndarray:
    """Move the free atoms past their least-squares fit to the codes."""
    change = fitted_change(codes.dense(A.shape[1])[fixed:], codes.residuals)
    A = A.copy()
    A[:, fixed:] = unit_columns(A[:, fixed:] + OVERSHOOT * change)[0]
    return A


def _propose(
    A: np.ndarray,
    Z: np.ndarray,
    codes: Codes,
    price: float | np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return costly samples, twins for the atoms that fit worst, and shared residual directions."""
    residuals, misfits = codes.residuals, codes.misfits
    energies = codes.dense(A.shape[1]) ** 2
    strain = energies @ misfits / np.sqrt(energies.sum(axis=1) + 1e-30)
    strained = np.argsort(-strain)[: count // 3]
    weights = energies[strained].T
    offsets = residuals[:, (weights * misfits[:, None]).argmax(axis=0)]

    costly = unit_columns(Z[:, _draw(codes.costs(price) ** 2, (count + 1) // 3, rng)])[0]
    shared = unit_columns(residuals[:, _draw(misfits, (count + 2) // 3, rng)])[0]
    for _ in range(4):  # power iterations: on the atom's own residuals, and on fourth moments
        offsets = unit_columns(residuals @ (residuals.T @ offsets * weights))[0]
        loads = residuals.T @ shared
        shared = unit_columns(residuals @ (loads * loads * loads))[0]
    return np.hstack([unit_columns(A[:, strained] + SPLIT_OFFSET * offsets)[0], shared, costly])


def _draw(scores: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return random columns, favouring high scores."""
    odds = scores.astype(float) ** 2 + 1e-300
    return rng.choice(len(odds), count, p=odds / odds.sum())


def _prune(A: np.ndarray, codes: Codes, count: int, fixed: int) -> np.ndarray:
    """Drop, one by one, the atom whose work its nearest neighbour can best take over."""
    worth = np.bincount(codes.atoms.ravel(), codes.gains.ravel(), A.shape[1])
    worth[~A.any(axis=0)] = -1  # proposed from residuals that were all zero
    likeness = (A.T @ A) ** 2
    np.fill_diagonal(likeness, 0)
    nearest, kept = likeness.argmax(axis=1), np.ones(A.shape[1], bool)
    for _ in range(A.shape[1] - count):
        overlap = likeness[np.arange(len(kept)), nearest]
        losses = np.where(kept, worth * (1 - overlap), np.inf)
        weakest = fixed + losses[fixed:].argmin()
        worth[nearest[weakest]] += worth[weakest] * overlap[weakest]
        kept[weakest], likeness[:, weakest] = False, 0
        orphans = nearest == weakest
        nearest[orphans] = likeness[orphans].argmax(axis=1)
    return A[:, kept]
