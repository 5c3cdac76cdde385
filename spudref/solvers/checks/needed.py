"""Does each atom save more than it costs? With `complete`, this sets the number of atoms.

An atom saves nothing if its row of X could be noise, or if the other atoms code its samples as
cheaply. If that is a near thing, the others are refitted without it, and the scores decide.
"""

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.score import WhiteCodes, atom_cost, clear_margin
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.model import TWIN_COSINE, Model
from spudref.solvers.refine.likelihood import REPAIR_NOISE, Fitted, fit
from spudref.solvers.starts.growing import lone_of_twins

# A Gaussian row is noise up to this many times its blur, or this share of a typical row. A louder
# one is an atom with no zeros.
LOUDEST_NOISE, FAINT_ROW = 10.0, 0.15
# This many of an atom's samples are coded without it.
USES_TRIED = 24
# No sample vouches for an atom by more than this many prices, so that outliers cannot. With many
# rows an atom costs far more, and each of those samples may pay its share.
MOST_PER_USE = 5
# A saving under this many costs is a near thing, and so is one of under a price for each use.
NEAR_THING = 4
ADVICE = "atoms explain no more than noise or the other atoms do. Fewer atoms may do."


def check_needed(fitted: Fitted, codes: WhiteCodes) -> tuple[Finding, Model | None, int | None]:
    """Return the finding, the model without its needless atoms, and the nearest thing, if any."""
    X, (m, p), variances = fitted.posterior.X, codes.Z.shape, codes.prior.variances
    cost, deviations = atom_cost(m, p), X.view**2 / X.blur
    loudest = np.where(variances < FAINT_ROW * np.median(variances), np.inf, LOUDEST_NOISE)
    swell = deviations.mean(axis=1).clip(1, loudest)[:, None]
    over_noise = (2 * X.log_density + np.log(X.blur * swell) + deviations / swell).sum(axis=1)
    over_others, uses = _savings_over_others(codes, cost), np.count_nonzero(codes.X, axis=1)
    savings = np.minimum(over_noise, over_others)
    failed = ~(savings > cost)
    if failed.sum() == 1:  # greedy codes undersell an atom that is often in doubt, so refit first
        failed = ~(over_noise > cost)
    if not failed.any():
        failed = _combinations(codes, uses, fitted.newton.errors(fitted.posterior.noise.whiten))
    dropped = failed & ~lone_of_twins(codes.A, failed, savings)
    dropped[variances.argmax()] &= not dropped.all()
    repaired = fitted.model.with_atoms(np.flatnonzero(~dropped)) if dropped.any() else None
    margins = over_others / (NEAR_THING * cost + codes.prior.price * uses)
    finding = Finding.of_atoms("needed", failed, savings.min() / cost, ADVICE)
    # A twin, or an atom or two beyond the number of rows, may share out another's samples.
    twins = np.abs(codes.A.T @ codes.A - np.eye(len(uses))).max(axis=0) > TWIN_COSINE
    suspects = np.flatnonzero(twins | (0 < len(uses) - m <= 2 and not twins.any()))
    if margins.min() < 1 and len(uses) > 1:
        return finding, repaired, int(margins.argmin())
    return finding, repaired, min(suspects.tolist(), key=uses.__getitem__, default=None)


def check_without(
    atom: int, fitted: Fitted, codes: WhiteCodes, Y: np.ndarray, insisted: bool, budget: Budget
) -> tuple[Finding, Model | None]:
    """Settle a near thing: refit the others without the atom, and compare the scores."""
    (m, p), n = Y.shape, len(codes.X)
    others = np.arange(n) != atom
    twin = np.abs(codes.A[:, others].T @ codes.A[:, atom]).max() > TWIN_COSINE
    rest, cost, refits = fitted.model.with_atoms(np.flatnonzero(others)), atom_cost(m, p), []
    # Noise lets the others move, but it can also merge two that are close.
    for level in (REPAIR_NOISE, 0)[: 1 + bool(twin)]:
        refit = fit(rest.with_noise_of(level), Y, fitted.floor, budget)
        budget.check()
        refits.append((cost + WhiteCodes(refit.posterior, Y).score - codes.score, refit))
    saving, without = min(refits, key=lambda each: each[0])
    # Past the number of rows, an atom has no direction of its own to show for itself.
    # A twin has hardly any, and the score errs in its favour.
    failed = saving < (0 if insisted else clear_margin(m, p) if n > m else 1.5 * (1 + twin) * cost)
    return Finding.of_atoms(
        "needed", ~others & failed, saving / cost, ADVICE
    ), without.model if failed else None


def _combinations(codes: WhiteCodes, uses: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Mark the atoms that are, within their errors, made of up to three that are used more."""
    (m, n), rank = codes.A.shape, np.argsort(np.argsort(uses, kind="stable"))
    reach = (3 * (errors + np.median(errors))).clip(1e-12, 1)
    made = pursue(codes.A, codes.A, max(min(3, m - 2), 1), reach**2 / 4, rank[:, None] > rank)
    unlikely = made.sizes * np.log(n) + (m - made.sizes) * np.log(reach) < np.log(0.1)
    return (made.misfits < reach**2) & (made.sizes > 0) & unlikely


def _savings_over_others(codes: WhiteCodes, cost: float) -> np.ndarray:
    A, price, used = codes.A, codes.prior.price, (codes.X != 0) & (codes.posterior.excess < 2)
    (m, n), counts, share = A.shape, used.sum(axis=1), cost / USES_TRIED
    # Most atoms are so far from any three others that their uses plainly save enough.
    apart = pursue(A, A, min(3, m), 0.0, ~np.eye(n, dtype=bool)).misfits / 2
    savings = ((apart[:, None] * codes.X**2 - price).clip(0, max(2 * price, share)) * used).sum(
        axis=1
    )
    open_cases = np.flatnonzero(savings < NEAR_THING * cost + price * counts)
    if len(open_cases):
        tried = [
            np.flatnonzero(used[atom])[:: 1 + counts[atom] // USES_TRIED] for atom in open_cases
        ]
        atoms, columns = np.repeat(open_cases, [len(part) for part in tried]), np.concatenate(tried)
        without = codes.recoded(columns, np.arange(n)[:, None] != atoms)[1]
        gains = (without - codes.costs(columns)).clip(-price, max(MOST_PER_USE * price, share))
        scale = counts / np.bincount(atoms, minlength=n).clip(1)
        savings[open_cases] = (np.bincount(atoms, gains, n) * scale)[open_cases]
    return savings
