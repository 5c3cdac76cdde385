"""The default method: take ever costlier candidates, keep the best, and stop at the first pass.

`checks/` says what passing means, and `conclusion` turns the findings into a status.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from spudref.solvers.budget import Budget, OutOfTime
from spudref.solvers.candidate import Candidate, Kind
from spudref.solvers.data import Data
from spudref.solvers.plans.hurried import best_in_time
from spudref.solvers.plans.overcomplete import exact_near, representation
from spudref.solvers.plans.search import Search

# With fewer samples than this for each row, more atoms are less likely than a dense X.
SCANT_SAMPLES = 30
# About the error of an unmixing.
ROUGH_ERROR = 0.02
# The share of the usual price of an atom in each further search for more atoms than rows.
FURTHER_PRICES = (0.5, 1.0, 0.15)


def solve(data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget) -> Candidate:
    """Return the first candidate that passes every check, or else the best."""
    search = Search(data, n_atoms, rng, budget)
    stages = (exact_zeros, noisy_zeros, no_zeros, more_atoms, halves, other_starts, other_counts)
    with suppress(OutOfTime):
        for stage in stages:
            budget.check()
            for candidate in stage(search):
                search.keep(candidate)
                # With noise, atoms that were insisted on may yet be found.
                too_few = not candidate.is_exact and len(candidate.sound) < (n_atoms or 0)
                if candidate.passed and not too_few:
                    return search.best or candidate
                budget.check()
    if budget.expired:
        return best_in_time(search)
    return search.best or search.square.candidate()


def exact_zeros(search: Search) -> Iterator[Candidate]:
    """Run the tuned path. If its answer lacks atoms, or leaves columns out, hunt for more."""
    if search.at_rank:
        yield from search.square.quickly()
    if search.beyond and search.best:
        yield from exact_near(search.data, search.best.model, search.rng, search.budget)
    if search.within and search.rank < len(search.data.columns) and search.kind != Kind.EXACT:
        for inliers in search.square.among_inliers():
            yield from exact_near(search.data, inliers.model, search.rng, search.budget)


def noisy_zeros(search: Search) -> Iterator[Candidate]:
    """Fit the likelihood. With scant samples, what looks like noise may be a dense exact X."""
    if search.may_unmix:
        yield from search.fits(search.likelihood.from_axes(), searched=bool(search.n_atoms))
    scant = len(search.data.columns) < SCANT_SAMPLES * search.rank
    if search.at_rank and search.is_open and scant:
        yield from search.square.persistently(patient=False)


def no_zeros(search: Search) -> Iterator[Candidate]:
    """Unmix by each row's own density. That can miss a few zeros, so look for them too."""
    if search.may_unmix:
        yield search.unmixing.first
        if search.at_rank and search.is_open:
            yield from search.square.from_atoms(search.unmixing.first.model, ROUGH_ERROR)


def more_atoms(search: Search) -> Iterator[Candidate]:
    """Search for any number of atoms, and then go back to the fits that were nearly right."""
    if search.beyond or search.may_be_noisy:
        yield from search.from_greedy_search(1.0)
    if search.within:
        yield from search.fits(search.likelihood.second_thoughts())
    yield from search.fits(search.likelihood.history.onward())


def halves(search: Search) -> Iterator[Candidate]:
    """Check the unmixing. A row that its halves are sure of, with no zeros, ends the search."""
    if search.may_unmix and search.is_open:
        yield search.checked_unmixing()
        no_zeros_seen = search.within and not search.square.any_verified
        search.zeros_ruled_out = search.unmixing.has_a_sure_row and no_zeros_seen


def other_starts(search: Search) -> Iterator[Candidate]:
    """Try again while there is hope, and then measure the errors of the best fit."""
    for price in FURTHER_PRICES if search.n_atoms else FURTHER_PRICES[:1]:
        if search.likelihood.is_unconfirmed or search.may_gain_by_searching:
            yield from search.from_greedy_search(price)
    if search.at_rank and search.is_open and not search.zeros_ruled_out:
        yield from search.square.persistently(patient=True)
    if not search.unmixing_leads:
        yield from search.fits(search.likelihood.with_halves())


def other_counts(search: Search) -> Iterator[Candidate]:
    """Look for another number of atoms than was insisted on, or else for useful ones."""
    data, n = search.data, search.n_atoms
    if not n or search.zeros_ruled_out or (search.best and search.best.passed):
        return
    if search.within:
        if len(data.columns) > 4 * search.rank:
            other = solve(data, None, search.rng, search.budget)
            yield from [other] * other.passed
        return
    if search.rank > 1:  # any data of rank 1 has one exact atom
        yield from search.square.quickly()
    best = search.best
    true_atoms = search.unmixing_leads or search.likelihood.is_unconfirmed or not search.is_open
    if not (best and (best.passed or (true_atoms and best.sound.sum() > n / 2))):
        search.best = None
        yield representation(data, n, search.rng, search.budget)
