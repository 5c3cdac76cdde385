"""Where to start fits of the likelihood from, and what they are worth as candidates."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Kind
from spudref.solvers.checks.fits import Judged
from spudref.solvers.checks.zeros import LARGEST_ERROR
from spudref.solvers.data import Data
from spudref.solvers.data.standard import Standardised
from spudref.solvers.model import FEW_ROWS, Model
from spudref.solvers.plans.repairs import History
from spudref.solvers.refine.bases import MOST_ROWS
from spudref.solvers.refine.likelihood import FINEST_SINGLE, REPAIR_NOISE
from spudref.solvers.starts.subspace import Subspace

# An offset is kept if it is this many standard errors, and this share of the noise, from zero.
OFFSET_DEVIATIONS, OFFSET_SHARE = 4.0, 0.25


class LikelihoodPlan:
    """The starts for one data set. Each method yields fits as they are judged."""

    def __init__(
        self, data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._data, self._n_atoms, self._rng, self._budget = data, n_atoms, rng, budget
        self.history = History(data, n_atoms, rng, budget)

    @property
    def standard(self) -> Standardised:
        """The samples, in the units of the fits."""
        return self._data.standard

    @cached_property
    def subspace(self) -> Subspace:
        """The principal axes of the samples."""
        return Subspace(self.standard, self._n_atoms)

    @property
    def heavy(self) -> bool:
        """Whether the likeliest fit has found that the rows of X have heavy tails."""
        return bool(self.history.fits) and min(self.history.fits, key=lambda each: each.score).heavy

    @property
    def is_open(self) -> bool:
        """Whether no fit has yet shown short codes under plain noise."""
        if not self.history.fits:
            return True
        best = self.history.best
        return best.few_samples or best.long_codes or best.fitted.noiseless or not best.structured

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the best fit lacks only a second start that leads to it."""
        return (
            bool(self.history.fits)
            and self.history.best.murky
            and self.history.best.faults == {"unique"}
        )

    def from_axes(self) -> Iterator[Judged]:
        """Fit as many atoms as stand above the noise, and then as many as there are rows."""
        m, q = self.standard.Y.shape
        yield from self._from_axes(first := min(self._n_atoms or self.subspace.count, m))
        if not self._n_atoms and first < m < q / 8:
            yield from self._from_axes(m)
        if not self.is_open:
            yield from self.history.onward()

    def second_thoughts(self) -> Iterator[Judged]:
        """Start again, with no more atoms than rows, where a fit was nearly right."""
        m = len(self.standard.Y)
        # Sums of atoms can pass for further ones, but are used less.
        sums = [
            each for each in self.history.fits if len(each.errors) > m and "mixtures" in each.faults
        ]
        if sums and m <= FEW_ROWS and not self.history.fits[0].dense:
            model = min(sums, key=lambda each: each.score).fitted.model
            assert model.prior
            most_used = model.with_atoms(np.argsort(-model.prior.rates)[:m])
            yield from self._from(most_used.with_noise_of(REPAIR_NOISE))
        for _ in range(2 * bool(self.history.fits)):
            best, n = self.history.best, len(self.history.best.errors)
            dense = best.long_codes and best.structured and "zeros" not in best.faults
            if self.is_unconfirmed and n <= m:
                yield from self._from_axes(n)
            elif dense and m - 1 <= n <= m:
                yield from self._from_axes(min(self._n_atoms or m, m))

    def with_halves(self) -> Iterator[Judged]:
        """Measure the errors of the best fit, though it failed."""
        if self.history.fits and self._merit(best := max(self.history.fits, key=self._merit))[0]:
            best.measure_errors()
            yield best

    def _from_axes(self, n: int) -> Iterator[Judged]:
        yield from self._from(self.subspace.start(n, self._rng, self._budget))
        yield from self.history.review()

    def from_atoms(self, A: np.ndarray, offset: np.ndarray) -> Iterator[Judged]:
        """Start from atoms and an offset in the user's units."""
        if len(self.standard.Y) <= MOST_ROWS and self.heavy:
            return  # `refine.bases` serves those
        offset = self.standard.enter(offset) + self.standard.origin
        yield from self._from(self.subspace.model(self.standard.enter(A), offset))

    def model(self, judged: Judged) -> Model:
        """Return a fit's model in the user's units."""
        fitted = judged.fitted
        offset = fitted.model.offset - self.standard.origin
        large = np.mean(fitted.posterior.noise.whiten(offset) ** 2) > OFFSET_SHARE**2
        sure = np.linalg.norm(offset) > OFFSET_DEVIATIONS * fitted.newton.offset_error
        return self.standard.in_users_units(fitted.model, bool(large and sure))

    def candidate(self, judged: Judged) -> Candidate:
        """Return a fit and its findings in the user's units."""
        if judged.fitted.noiseless and judged.fitted.floor == FINEST_SINGLE:
            judged = self.history.in_double(judged)
        newton, findings = judged.fitted.newton, tuple(judged.findings.values())
        errors = judged.errors / newton.standard_errors * newton.errors(self.standard.leave)
        return Candidate(self.model(judged), findings, self._merit(judged), errors.clip(max=1))

    def _merit(self, judged: Judged) -> tuple[float, ...]:
        n, faults = len(judged.errors), judged.faults
        # With so many atoms for the rows, or for the samples, any data looks sparse.
        lavish = judged.murky and faults and n > len(self.standard.Y) * (2 - judged.few_samples)
        idle = np.sum(judged.codes.sizes > 0) < np.sum(judged.fitted.posterior.excess > 2)
        held = n <= len(self.standard.Y) or judged.errors.max() < LARGEST_ERROR
        useful = judged.structured or (judged.heavy and held)
        kind = Kind.LIKELY if useful and not (lavish or idle) else Kind.POOR
        return kind, "needed" not in faults, -judged.score if faults else n

    def _from(self, model: Model) -> Iterator[Judged]:
        return self.history.start(model, self.subspace.Y)
