"""Search in as many columns as the answer needs, and then hold it to all the others.

A long Y is first searched in a sample. That grows while more columns would help. The columns that
the answer codes poorly join the sample too, for they may hold a rare atom.
"""

from dataclasses import replace

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.conclusion import Answer, conclude, finished
from spudref.solvers.data import Data
from spudref.solvers.data.columns import Columns
from spudref.solvers.driver import solve
from spudref.solvers.every_column import Store, code_all
from spudref.solvers.refine.streaming import refined

GROWTH = 4
# The checks cannot see a bias below the sample's own error, so that must fall to this.
SMALL_ERROR = 0.007
# So many outliers show whether they share an atom.
ENOUGH_OUTLIERS = 500
UNEXAMINED = "Some columns fit poorly, and may hold a further atom."


def solve_all(
    columns: Columns,
    n_atoms: int | None,
    rng: np.random.Generator,
    budget: Budget,
    store: Store | None,
) -> tuple[Answer, int]:
    """Return the answer for all of Y, and the rank of the columns that it was found in."""
    count, also = columns.first, np.zeros(0, int)
    data, found, count = _searched(columns, count, also, n_atoms, rng, budget)
    while True:
        if (
            found.passed
            and data.chosen is not None
            and _is_sparse_fit(found)
            and not columns.is_quiet
        ):
            found = refined(found, data, columns, budget)
        candidate = finished(data, found, n_atoms)
        coded = code_all(columns, data, candidate, budget, store)
        if data.chosen is None or n_atoms:
            break
        unseen = np.setdiff1d(coded.suspects, data.chosen, assume_unique=True)
        if not len(unseen) or len(coded.suspects) - len(unseen) >= ENOUGH_OUTLIERS:
            break
        also = np.union1d(also, rng.permutation(unseen)[: min(ENOUGH_OUTLIERS, count // 10)])
        wider, other, count = _searched(columns, count, also, n_atoms, rng, budget)
        if other.passed and len(other.sound) > len(found.sound):
            data, found = wider, other
            del coded  # or two X would be in memory
            continue
        if not (other.passed and len(other.sound) == len(found.sound)):
            doubt = Finding.of_whole("complete", True, len(coded.suspects), UNEXAMINED)
            others = (each for each in candidate.findings if each.name != doubt.name)
            candidate = replace(candidate, findings=(doubt, *others))
        break
    return conclude(data, candidate, coded, n_atoms, budget), data.rank


def _searched(
    columns: Columns,
    count: int,
    also: np.ndarray,
    n_atoms: int | None,
    rng: np.random.Generator,
    budget: Budget,
) -> tuple[Data, Candidate, int]:
    """Search ever larger samples, from `count` columns on. Return the last that had time.

    With suspects `also` in it, the sample grows only once, to thin them.
    """

    def attempt() -> tuple[Data, Candidate]:
        data = columns.sample(count, also)
        return data, solve(data, n_atoms, rng, budget)

    start, most = budget.elapsed, min(GROWTH * count, columns.most) if len(also) else columns.most
    (data, found), seconds = attempt(), budget.elapsed - start
    failed = data.chosen is not None and not (found.passed or budget.expired or len(also))
    if failed and columns.narrow_to_active():
        if (other := attempt())[1].passed:
            data, found = other
        else:
            columns.widen()
    while data.chosen is not None and count <= len(data.chosen) and count < most:
        if not _wants_more(found) or (seconds := GROWTH * seconds) > budget.left:
            break
        count = min(GROWTH * count, most)
        if (other := attempt())[1].passed or not budget.expired:
            data, found = other
    return data, found, count


def _is_sparse_fit(candidate: Candidate) -> bool:
    prior = candidate.model.prior
    return bool(candidate.model.noise and prior and not (prior.is_dense or prior.is_heavy))


def _wants_more(candidate: Candidate) -> bool:
    if candidate.merit[0] != Kind.LIKELY:
        return candidate.merit[0] == Kind.EXACT and not candidate.passed
    assert candidate.atom_errors is not None
    rough = np.median(candidate.atom_errors) > SMALL_ERROR
    distorted = any(each.name == "linear" and not each.passed for each in candidate.findings)
    return _is_sparse_fit(candidate) and (rough or not candidate.passed) and not distorted
