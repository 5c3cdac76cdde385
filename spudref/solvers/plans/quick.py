"""The tuned path: search, polish, and search again among the rows that failed."""

import math
from typing import NamedTuple

import numpy as np

from spudref.arrays import Array, namespace, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.checks.exact import settled_level
from spudref.solvers.data.subset import Subset, search_column_count, some_columns
from spudref.solvers.plans.best_rows import BestRows
from spudref.solvers.refine.polish import CUT_RATIO, FIRST_CUT, NEARLY_EXACT, polish
from spudref.solvers.rows import complement, independent_rows, overlapping
from spudref.solvers.starts.fixed_point import has_one_sign, is_skewed, search, search_one_signed


class Plan(NamedTuple):
    """How to polish unit rows whose entries have a mean size below ``mean_size``."""

    mean_size: float
    columns_per_row: int
    first_cut: float
    first_ratio: float


# Exact data needs only enough columns to solve for a row's zeros at a good rate. Sparser rows have
# larger nonzeros and larger errors, so they take a wider cut, and the sparsest (under about 3%)
# need more columns for every atom to appear.
VERY_SPARSE = Plan(0.22, 14, 1.5, 8.0)
PLANS = (VERY_SPARSE, Plan(0.38, 4, 0.9, 4.0), Plan(math.inf, 4, FIRST_CUT, CUT_RATIO))
POLISH_BASE = 150
# Zeros that settle above this level carry rounding errors, and more columns average those out.
ROUNDED = 1e-10
REPAIRS = 3
# Rows with this share of their supports in common are mixtures.
MIXTURE_OVERLAP = 0.85
# Enough columns to see how sparse the rows are, and how they overlap.
GLANCE_COLUMNS = 600


def try_quickly(best: BestRows, rng: np.random.Generator) -> None:
    """Solve an easy problem, or leave a rough guess in ``best``."""
    if best.samples.rank == 1:
        return best.consider(best.W)
    subset = Subset(best.samples, _search_columns(best, rng))
    rough = _search_beside(best.given, subset, rng, best.budget)
    xp = namespace(rough)
    sizes = xp.abs(rough[:32] @ subset.Z[:, :GLANCE_COLUMNS])
    best.W = rough = subset.outward(rough)
    if best.budget.expired:
        return None
    mean_size = float(xp.sum(sizes)) / math.prod(sizes.shape)
    plan = next(plan for plan in PLANS if mean_size < plan.mean_size)
    if plan is VERY_SPARSE and not len(best.given):
        _try_repeated_samples(best, least=len(rough))
    if not best.exact:
        _polish_and_repair(best, rough, subset, plan, rng)
    if best.budget.expired:
        return None
    if not best.exact and (
        is_skewed(complement(subset.inward(best.given)) @ subset.Z)
        if len(best.given)
        else has_one_sign(subset.Z)
    ):
        rough = search_one_signed(subset.Z, rng, best.budget)
        _polish_and_repair(best, subset.outward(rough), subset, plan, rng)
    if not best.exact and plan is not VERY_SPARSE and not len(best.given):
        _try_repeated_samples(best, least=len(rough) / 2)


def polish_dictionary(best: BestRows, A: Array, error: float, rng: np.random.Generator) -> None:
    """Try to make exact an estimate A of the dictionary, which has this relative error."""
    samples = best.samples
    if A.shape[1] == samples.rank:
        W = unit_rows(namespace(A).linalg.pinv(samples.T @ A))[len(best.given) :]
        subset = Subset(samples, _search_columns(best, rng))
        W, levels = polish(
            subset, W, best.budget, first_cut=min(FIRST_CUT, NEARLY_EXACT + 10 * error)
        )
        best.consider(W[levels < settled_level(samples, W)])


def _search_beside(found: Array, subset: Subset, rng: np.random.Generator, budget: Budget) -> Array:
    """Search in the directions that the rows found so far leave. Returns rows of the subset."""
    if not len(found):
        return search(subset.Z, rng, budget)
    rest = complement(subset.inward(found))
    return search(rest @ subset.Z, rng, budget) @ rest


def _try_repeated_samples(best: BestRows, least: float) -> None:
    """In very sparse data, the directions that samples repeat most are the atoms.

    They are tried if at least ``least`` directions repeat.
    """
    n, (distinct, classes) = best.samples.rank, best.samples.parallel_classes
    repeats = np.bincount(classes)
    # Coarse whole numbers repeat far more directions than pairs of atoms would.
    if least <= np.count_nonzero(repeats > 1) <= 10 * n * n:
        commonest = distinct[np.argsort(-repeats, kind="stable")[: 2 * n]]
        atoms = independent_rows(unit_rows(best.samples.in_double(commonest).T))
        if len(atoms) == n:
            best.consider(unit_rows(namespace(atoms).linalg.inv(atoms).T))


def _without_mixtures(W: Array, subset: Subset, level: float) -> Array:
    """Drop rows that share a support. They mix the same sources, and are slow to verify as such."""
    xp = namespace(W)
    S = subset.inward(W) @ subset.Z[:, :GLANCE_COLUMNS]
    supports = xp.astype(xp.abs(S) > 1e-3 + 10 * level, S.dtype)
    return W[~overlapping(supports, MIXTURE_OVERLAP)]


def _search_columns(best: BestRows, rng: np.random.Generator) -> np.ndarray:
    n, q = best.samples.Z.shape
    return some_columns(np.arange(q), search_column_count(n), rng)


def _polish_and_repair(
    best: BestRows, rough: Array, subset: Subset, plan: Plan, rng: np.random.Generator
) -> None:
    samples, n = best.samples, best.samples.rank
    level, found, few = settled_level(samples, rough), best.given, subset
    if level < ROUNDED:
        count = plan.columns_per_row * n + POLISH_BASE
        few = Subset(samples, some_columns(subset.columns, count, rng))
    cuts = plan.first_cut, plan.first_ratio
    for repairs in range(REPAIRS + 1):
        polished, levels = polish(subset if repairs else few, rough, best.budget, *cuts)
        if best.budget.expired:
            return
        before = len(found)
        found = namespace(rough).concat([found, polished[levels < level]])
        if not repairs:
            found = namespace(rough).concat(
                [best.given, _without_mixtures(found[before:], few, level)]
            )
        found = independent_rows(found)
        if len(found) in (before, n) or repairs == REPAIRS:
            break
        rough = subset.outward(_search_beside(found, subset, rng, best.budget))
    best.consider(found[len(best.given) :])
    # A few rows of very many can mix three sources or more, which no swap of two undoes.
    for _ in range(REPAIRS):
        if not 1 < n - len(found := best.verified) < n / 20 or best.budget.expired:
            break
        rough = subset.outward(_search_beside(found, subset, rng, best.budget))
        polished, levels = polish(subset, rough, best.budget, *cuts)
        best.consider(namespace(rough).concat([found[len(best.given) :], polished[levels < level]]))
