"""The default method: take ever costlier candidates, keep the best, and stop at the first pass.

`checks/` says what passing means, and `conclusion` turns the findings into a status.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Kind
from spudref.solvers.checks.fits import Judged
from spudref.solvers.data import Data
from spudref.solvers.plans.likelihood import LikelihoodPlan
from spudref.solvers.plans.overcomplete import (
    MANY_ROWS,
    OvercompletePlan,
    exact_near,
    representation,
)
from spudref.solvers.plans.square import SquarePlan
from spudref.solvers.plans.unmixing import UnmixingPlan
from spudref.solvers.refine.bases import MOST_ROWS

# With fewer samples than this for each row, more atoms are less likely than a dense X.
SCANT_SAMPLES = 30
# About the error of an unmixing.
ROUGH_ERROR = 0.02
# The share of the usual price of an atom in each further search for more atoms than rows.
FURTHER_PRICES = (0.5, 1.0, 0.15)


def solve(data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget) -> Candidate:
    """Return the first candidate that passes every check, or else the best."""
    run = _Run(data, n_atoms, rng, budget)
    for candidate in run.candidates():
        run.keep(candidate)
        # With noise, atoms that were insisted on may yet be found.
        too_few = not candidate.is_exact and len(candidate.sound) < (n_atoms or 0)
        if (candidate.passed and not too_few) or budget.expired:
            break
    if budget.expired and not run.square.any_verified and run.may_unmix:
        run.keep(run.unmixing.first)
    return run.best or run.square.candidate()


class _Run:
    def __init__(
        self, data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self.data, self.n_atoms, self.rng, self.budget = data, n_atoms, rng, budget
        self.rank = data.linear.rank
        self.square = SquarePlan(data, n_atoms is not None, rng, budget)
        self.likelihood = LikelihoodPlan(data, n_atoms, rng, budget)
        self.best: Candidate | None = None

    def keep(self, candidate: Candidate) -> None:
        best = self.best
        if best is None or (candidate.passed, candidate.merit) >= (best.passed, best.merit):
            self.best = candidate

    def candidates(self) -> Iterator[Candidate]:
        """Yield the candidates, cheapest first."""
        n, rank = self.n_atoms, self.rank
        within, beyond = n is None or n <= rank, n is None or n > rank
        square = n is None or rank - 1 <= n <= rank  # an offset can add one to the rank

        # Exact zeros.
        if square:
            yield from self.square.quickly()
        if beyond and self.best:
            yield from exact_near(self.data, self.best.model, self.rng, self.budget)
        # Zeros under noise.
        if self.may_unmix:
            yield from self.fits(self.likelihood.from_axes(), searched=n is not None)
        if square and self.is_open and len(self.data.linear.columns) < SCANT_SAMPLES * rank:
            yield from self.square.persistently(patient=False)
        # No zeros.
        if self.may_unmix:
            yield self.unmixing.first
            if square and self.is_open:  # a few zeros make no peak that it could see
                yield from self.square.from_atoms(self.unmixing.first.model, ROUGH_ERROR)
        # More atoms than rows.
        if beyond or self.may_be_noisy:
            yield from self.from_greedy_search(1.0)
        if within:
            yield from self.fits(self.likelihood.second_thoughts())
        yield from self.fits(self.likelihood.onward())
        # Halves give the unmixing its errors. A row that they are sure of, but that has no exact
        # zeros, leaves none to be found.
        ruled_out = False
        if self.may_unmix and self.is_open:
            yield self.unmixing.checked(self.unmixing_leads and self.likelihood.heavy)
            ruled_out = self.unmixing.has_a_sure_row and within and not self.square.any_verified

        # Other starts.
        for price in FURTHER_PRICES if n else FURTHER_PRICES[:1]:
            if self.likelihood.is_unconfirmed or self.may_gain_by_searching:
                yield from self.from_greedy_search(price)
        if square and self.is_open and not ruled_out:
            yield from self.square.persistently(patient=True)
        if not self.unmixing_leads:
            yield from self.fits(self.likelihood.with_halves())
        if n and not (ruled_out or (self.best and self.best.passed)):
            yield from self.other_counts(n)

    def other_counts(self, n: int) -> Iterator[Candidate]:
        """Look for another number of atoms than was insisted on, or else for useful ones."""
        if n > self.rank:
            if self.rank > 1:  # any data of rank 1 has one exact atom
                yield from self.square.quickly()
            near_miss = self.best and self.best.sound.sum() > n / 2
            near_miss = near_miss and (self.unmixing_leads or not self.is_open)
            if not (near_miss or (self.best and self.best.passed)):
                self.best = None
                yield representation(self.data, n, self.rng, self.budget)
        elif len(self.data.linear.columns) > 4 * self.rank:
            other = solve(self.data, None, self.rng, self.budget)
            yield from [other] * other.passed

    @property
    def kind(self) -> float:
        return self.best.merit[0] if self.best else -1

    @property
    def may_be_noisy(self) -> bool:
        """Whether exact zeros have not ruled out noise, and there are enough samples to fit it."""
        if self.kind == Kind.EXACT or not self.data.varying_rank:
            return False
        m, q = self.data.standard.Y.shape
        return q > 4 * min(m, self.n_atoms or (m if q > 4 * m else self.likelihood.subspace.count))

    @property
    def may_unmix(self) -> bool:
        return self.may_be_noisy and ((self.n_atoms or 0) <= self.rank or self.rank <= MOST_ROWS)

    @property
    def is_open(self) -> bool:
        """Whether no candidate has yet shown true atoms, with exact zeros or with plain noise."""
        return self.kind != Kind.EXACT and (self.likelihood.is_open or self.unmixing_leads)

    @property
    def may_gain_by_searching(self) -> bool:
        """Whether more atoms than rows are wanted, or have nearly been found."""
        found = len(self.best.sound) if self.best and self.kind >= Kind.LIKELY else 0
        if self.n_atoms:
            return self.n_atoms > self.rank and (found > 0 or self.rank < MANY_ROWS)
        return found > self.rank and not self.unmixing_leads

    @property
    def unmixing_leads(self) -> bool:
        return bool(self.best and self.may_unmix and self.best.merit == self.unmixing.first.merit)

    @cached_property
    def unmixing(self) -> UnmixingPlan:
        # With its own random numbers, it is the same however far the other plans have got.
        return UnmixingPlan(
            self.likelihood.subspace, self.n_atoms, self.rng.spawn(1)[0], self.budget
        )

    @cached_property
    def greedy(self) -> list[OvercompletePlan]:
        """A search about Y's zero or about its centre, or both if either may be the offset."""
        distance = self.data.standard.is_off_centre if self.may_be_noisy else 0
        samples = [self.data.linear] * (distance < 2)
        samples += [self.data.about(self.data.centre)] if distance else []
        return [OvercompletePlan(each, self.rng, self.budget) for each in samples]

    def from_greedy_search(self, price: float) -> Iterator[Candidate]:
        """Search for any number of atoms, and make them exact or else fit them."""
        for plan in self.greedy[: 2 if price == 1 else 1] if self.rank > 1 else []:
            yield from plan.repeated_directions(self.n_atoms)
            if (A := plan.search(self.n_atoms, price, self.may_be_noisy)) is not None:
                A, exact = plan.sharpened(A)
                if exact and A.shape[1] != self.rank:
                    yield plan.completed(A)
                yield from self.fits(self.likelihood.from_atoms(A, plan.directions.samples.offset))
        yield from self.fits(self.likelihood.review())

    def fits(self, source: Iterable[Judged], searched: bool = True) -> Iterator[Candidate]:
        """Yield fits of the likelihood, but before each one any exact answer that lies near it.

        Long codes may be short ones in more atoms, so they pass only once those were `searched`.
        """
        for judged in source if self.may_be_noisy else ():
            yield from self.exact_answers_near(judged)
            if self.kind == Kind.EXACT:
                return
            if judged.faults or searched or not judged.long_codes:
                yield self.likelihood.candidate(judged)

    def exact_answers_near(self, judged: Judged) -> Iterator[Candidate]:
        model, noiseless = self.likelihood.model(judged), judged.fitted.noiseless
        needless = judged.findings["needed"].atoms
        if noiseless and 1 < len(needless) < len(judged.errors):  # each fits an outlier or two
            model = model.with_atoms(np.delete(np.arange(len(judged.errors)), needless))
        n = model.A.shape[1]
        if n <= self.rank and (judged.structured or noiseless):
            yield from self.square.from_atoms(model, float(np.median(judged.errors)))
            hinted = self.square.any_verified or judged.few_samples
            if self.square.mostly_sparse or (hinted and not judged.faults):
                yield from self.square.persistently(patient=self.square.any_verified)
        if noiseless and (n != self.rank or self.kind == Kind.EXACT):
            yield from exact_near(self.data, model, self.rng, self.budget)
