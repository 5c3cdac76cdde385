"""One search: its plans, the best candidate so far, and the steps from one plan to another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Kind
from spudref.solvers.checks.fits import Judged
from spudref.solvers.data import Data
from spudref.solvers.plans.likelihood import LikelihoodPlan
from spudref.solvers.plans.overcomplete import MANY_ROWS, OvercompletePlan, exact_near, verified
from spudref.solvers.plans.square import SquarePlan
from spudref.solvers.plans.unmixing import UnmixingPlan
from spudref.solvers.refine.bases import MOST_ROWS
from spudref.solvers.starts.subspace import Subspace

# Preparing further columns and unmixing them roughly takes about this many times their whitening.
AFRESH_PASSES = 30


class Search:
    """What the driver's stages share.

    Attributes
    ----------
    within, beyond, at_rank : bool
        Whether the number of atoms may be up to the rank of Y, above it, or about equal to it.
    zeros_ruled_out : bool
        Whether some row of X is known to have no zeros.
    pass_seconds : float
        How long it took to whiten Y.
    """

    def __init__(
        self, data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self.data, self.n_atoms, self.rng, self.budget = data, n_atoms, rng, budget
        before, rank = budget.elapsed, data.rank
        self.rank, self.pass_seconds = rank, budget.elapsed - before
        self.within, self.beyond = (n_atoms or rank) <= rank, not n_atoms or n_atoms > rank
        self.at_rank = rank - 1 <= (n_atoms or rank) <= rank  # an offset can add one to the rank
        self.likelihood = LikelihoodPlan(data, n_atoms, rng, budget)
        self.best: Candidate | None = None
        self.zeros_ruled_out = False

    def keep(self, candidate: Candidate) -> None:
        """Keep the better candidate: one that passed, or else the one of more merit."""
        best = self.best
        if best is None or (candidate.passed, candidate.merit) >= (best.passed, best.merit):
            self.best = candidate

    @property
    def kind(self) -> float:
        """The `Kind` of the best candidate."""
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
        """Whether to start from the principal axes, which give at most as many atoms as rows."""
        return self.may_be_noisy and (self.within or self.rank <= MOST_ROWS)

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
        """Whether the best candidate has rows with no zeros."""
        tried = "unmixing" in vars(self)
        return bool(self.best and tried and self.best.merit == self.unmixing.first.merit)

    @cached_property
    def square(self) -> SquarePlan:
        """It whitens Y, which a tall Y of independent columns has no use for."""
        return SquarePlan(self.data, self.n_atoms is not None, self.rng, self.budget)

    @cached_property
    def unmixing(self) -> UnmixingPlan:
        """With its own random numbers, it is the same however far the other plans have got."""
        return UnmixingPlan(
            self.likelihood.subspace, self.n_atoms, self.rng.spawn(1)[0], self.budget
        )

    def checked_unmixing(self) -> Candidate:
        """Return the unmixing with its errors. If it leads, it is made again from more columns."""
        leads, merit, data = self.unmixing_leads, self.unmixing.first.merit, self.data
        seconds = AFRESH_PASSES * self.pass_seconds * data.widening
        if leads and data.wider and seconds < self.budget.left + self.budget.overtime:
            subspace = Subspace(data.wider().standard, self.n_atoms)
            self.unmixing = UnmixingPlan(subspace, self.n_atoms, self.rng.spawn(1)[0], self.budget)
            self.unmixing.first = replace(self.unmixing.first, merit=merit)
        return replace(self.unmixing.checked(leads and self.likelihood.heavy), merit=merit)

    @cached_property
    def _greedy(self) -> list[OvercompletePlan]:
        """A search about Y's zero or about its centre, or both if either may be the offset."""
        distance = self.data.standard.is_off_centre if self.may_be_noisy else 0
        samples = [self.data.linear] * (distance < 2)
        samples += [self.data.about(self.data.centre)] if distance else []
        return [OvercompletePlan(each, self.rng, self.budget) for each in samples]

    def from_greedy_search(self, price: float) -> Iterator[Candidate]:
        """Search for any number of atoms, and make them exact or else fit them."""
        for plan in (
            self._greedy[: 2 if price == 1 else 1] if 1 < self.rank < len(self.data.columns) else []
        ):
            yield from plan.repeated_directions(self.n_atoms)
            if (A := plan.search(self.n_atoms, price, self.may_be_noisy)) is not None:
                self.budget.check()
                A, exact = plan.sharpened(A)
                self.budget.check()
                if exact and A.shape[1] != self.rank:
                    yield verified(self.data, plan, A)
                yield from self.fits(self.likelihood.from_atoms(A, plan.directions.samples.offset))
        yield from self.fits(self.likelihood.history.review())

    def fits(self, source: Iterable[Judged], searched: bool = True) -> Iterator[Candidate]:
        """Yield fits of the likelihood, but before each one any exact answer that lies near it.

        Long codes may be short ones in more atoms, so they pass only once those were `searched`.
        """
        for judged in source if self.may_be_noisy else ():
            yield from self._exact_answers_near(judged)
            if self.kind == Kind.EXACT:
                return
            if judged.faults or searched or not judged.long_codes:
                yield self.likelihood.candidate(judged)

    def _exact_answers_near(self, judged: Judged) -> Iterator[Candidate]:
        model, noiseless = self.likelihood.model(judged), judged.fitted.noiseless
        needless = judged.findings["needed"].atoms
        if noiseless and 1 < len(needless) < len(judged.errors):  # each fits an outlier or two
            model = model.with_atoms(np.delete(np.arange(len(judged.errors)), needless))
        n = model.A.shape[1]
        if n <= self.rank < len(self.data.columns) and (judged.structured or noiseless):
            yield from self.square.from_atoms(model, float(np.median(judged.errors)))
            hinted = self.square.any_verified or judged.few_samples
            if self.square.mostly_sparse or (hinted and not judged.faults):
                yield from self.square.persistently(patient=self.square.any_verified)
        if noiseless and (n != self.rank or self.kind == Kind.EXACT):
            yield from exact_near(self.data, model, self.rng, self.budget)
