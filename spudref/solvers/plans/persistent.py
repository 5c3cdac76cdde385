"""The route for hard data: anneal the unverified rows from one start after another."""

import numpy as np

from spudref.arrays import Array, like, namespace, to_host, unit_rows
from spudref.solvers.checks.exact import settled_level
from spudref.solvers.data.subset import Subset, search_column_count, some_columns
from spudref.solvers.plans.best_rows import BestRows
from spudref.solvers.refine.polish import polish
from spudref.solvers.refine.reweighting import reweight
from spudref.solvers.rows import complement
from spudref.solvers.starts.fixed_point import has_one_sign, is_skewed, search, search_one_signed
from spudref.solvers.starts.log_penalty import WIDTHS, anneal

# Each attempt that finds nothing new is followed by one with this many times the columns.
GROWTH = 4
# Work is counted as n² q, the cost of one product W Z.
# Attempts in a row that may find nothing new: as many as fit in this work, within limits.
PATIENCE_WORK, PATIENCE_LIMITS = 4e7, (2, 12)
# Until some row has shown zeros, each way to start gets one turn at most.
WAYS = 4
# Beyond this work, reweighting would outlast the annealing many times over.
REWEIGHTING_WORK = 2e10
# Starts for the missing rows: as many as fit in this work, at up to this distance from them.
MOST_STARTS, STARTS_WORK, SPREAD = 64, 2e7, 1.5


def persevere(best: BestRows, rng: np.random.Generator, patient: bool = True) -> None:
    """Keep trying while that verifies new rows, and for a bounded time after.

    That time is short, unless the data is known to have no noise or the caller is ``patient``.
    A later call goes on where this one stopped.
    """
    samples, n = best.samples, best.samples.rank
    distinct, classes = samples.parallel_classes
    # Repeats would draw a row to any n - 1 samples.
    columns = np.sort(distinct) if len(distinct) > 2 * n else np.arange(len(classes))
    while True:
        attempt, fruitless = best.attempts, best.fruitless
        chosen = some_columns(columns, search_column_count(n) * GROWTH**fruitless, rng)
        work = n * n * len(chosen)
        patience = np.clip(PATIENCE_WORK / work * (patient or best.mostly_sparse), *PATIENCE_LIMITS)
        patience = patience if best.has_shown_zeros else min(patience, WAYS)
        if best.exact or best.budget.expired or fruitless >= patience:
            return
        kept, before = best.verified, len(best.verified)
        if best.verdict and best.verdict.discrete and fruitless % 2:
            kept = best.given  # some may be mixtures, which only the missing rows would expose
        subset = Subset(samples, chosen)
        rough = _anneal_rest(best, kept, subset, attempt, rng)
        starts = min(MOST_STARTS, int(STARTS_WORK / work)) if before or fruitless else 0
        best.has_shown_zeros |= _shows_zeros(subset.inward(rough) @ subset.Z, n)
        if best.has_shown_zeros and not best.budget.expired:
            _finish(best, kept, rough, subset, starts, rng)
        best.attempts += 1
        best.fruitless = 0 if len(best.verified) > before else fruitless + 1


def _shows_zeros(S: Array, n: int) -> bool:
    """Return whether some annealed row has a higher peak than n free numbers can give any row."""
    within, near = (to_host((abs(S) < width * WIDTHS[-1]).sum(axis=1)) for width in (1, 5))
    return bool(np.any(within - (near - within) / 4 > 2 * n + 0.3 * (n * S.shape[1]) ** 0.5))


def _anneal_rest(
    best: BestRows, kept: Array, subset: Subset, attempt: int, rng: np.random.Generator
) -> Array:
    """Return rough rows that complete the kept ones. Each attempt starts in another way."""
    fixed = subset.inward(kept)
    rest = complement(fixed)
    if attempt % 2:
        turn = like(np.linalg.qr(rng.standard_normal((len(rest),) * 2))[0], rest, rest.dtype)
    elif len(best.given) and attempt % 4 == 0 and is_skewed(rest @ subset.Z):
        rest = namespace(rest).concat([fixed[:1], rest])  # the constant row stands for their mean
        turn = search_one_signed(rest @ subset.Z, rng, best.budget)[:-1]
    else:
        inside = rest @ subset.Z
        searcher = search_one_signed if has_one_sign(inside) and attempt % 4 == 0 else search
        turn = searcher(inside, rng, best.budget)
    # The wide stages can undo a good search, so some attempts skip them.
    widths = WIDTHS[2:] if attempt % 4 == 0 else WIDTHS
    start = namespace(rest).concat([fixed, turn @ rest])
    return subset.outward(anneal(subset.Z, start, best.budget, widths, len(kept))[len(kept) :])


def _finish(
    best: BestRows,
    kept: Array,
    rough: Array,
    subset: Subset,
    starts: int,
    rng: np.random.Generator,
) -> None:
    """Take annealed rows to exact zeros, the cheap way where that works."""
    xp, n = namespace(rough), best.samples.rank
    Z, level = best.samples.in_double(subset.columns), settled_level(best.samples, rough)
    polished, levels = polish(subset, rough, best.budget, first_cut=3 * WIDTHS[-1])

    def zeros(W: Array) -> Array:
        return xp.count_nonzero(xp.abs(W @ Z) < 10 * level, axis=1)

    done = (levels < level) & (zeros(polished) >= n)
    found, rest = xp.concat([kept, polished[done]]), rough[~done]
    if 0 < len(rest) * n * n * len(subset.columns) < REWEIGHTING_WORK and not best.budget.expired:
        atoms = unit_rows(xp.linalg.pinv(xp.concat([kept, rough])).T[len(kept) :][~done])
        # A dense row has many local minima close together, so start from all around it, and let
        # some starts skip the wide penalties that would merge those minima.
        copies = like(np.arange(max(starts, len(rest))) % len(rest), Z)
        spread, narrowing = rng.uniform(size=(2, len(copies), 1))
        spread[: len(rest)], narrowing[: len(rest)] = 0, 1
        shifts = SPREAD * spread**2 / n**0.5 * rng.standard_normal((len(copies), n))
        W = unit_rows(rest[copies] + like(shifts, Z))
        narrowing = like(np.minimum(1, 0.05 + 1.5 * narrowing), Z)
        found = xp.concat([found, reweight(Z, W, atoms[copies], narrowing, level, best.budget)])
    # The slides' Greedy step: the sparsest rows first.
    counts = to_host(zeros(found))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= n)]
    if len(order) > len(kept) - len(best.given):
        best.consider(found[like(order, Z)])
