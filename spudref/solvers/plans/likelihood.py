"""Fit the likelihood from each start, and follow the checks' repairs while they improve it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Kind
from spudref.solvers.checks.fits import Judged
from spudref.solvers.checks.unique import judge_beside
from spudref.solvers.data import Data
from spudref.solvers.data.standard import Standardised
from spudref.solvers.model import FEW_ROWS, Model
from spudref.solvers.precision import SOLVER_ERROR
from spudref.solvers.refine.bases import MOST_ROWS
from spudref.solvers.refine.likelihood import FINEST_SINGLE, REPAIR_NOISE, fit
from spudref.solvers.starts.subspace import Subspace

# A fit is repaired up to this many times, or this many if another start is likelier to help.
MOST_REPAIRS, FEW_REPAIRS = 8, 2
# An offset is kept if it is this many standard errors, and this share of the noise, from zero.
OFFSET_DEVIATIONS, OFFSET_SHARE = 4.0, 0.25


class LikelihoodPlan:
    """The fits of one data set. Each method yields them as they are judged."""

    def __init__(
        self, data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._data, self._n_atoms, self._rng, self._budget = data, n_atoms, rng, budget
        self.history: list[Judged] = []
        self._starts = 0

    @property
    def standard(self) -> Standardised:
        """The samples, in the units of the fits."""
        return self._data.standard

    @cached_property
    def subspace(self) -> Subspace:
        """The principal axes of the samples."""
        return Subspace(self.standard)

    @property
    def heavy(self) -> bool:
        """Whether the likeliest fit has found that the rows of X have heavy tails."""
        return bool(self.history) and min(self.history, key=lambda each: each.score).heavy

    @property
    def is_open(self) -> bool:
        """Whether no fit has yet shown short codes under plain noise."""
        if not self.history:
            return True
        best = self.best
        return best.few_samples or best.long_codes or best.fitted.noiseless or not best.structured

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the best fit lacks only a second start that leads to it."""
        return bool(self.history) and self.best.murky and self.best.faults == {"unique"}

    @property
    def best(self) -> Judged:
        """The fit with the best score, among those without needless atoms if there are any."""
        return min(self.history, key=lambda judged: ("needed" in judged.faults, judged.score))

    def from_axes(self) -> Iterator[Judged]:
        """Fit as many atoms as stand above the noise, and then as many as there are rows."""
        m, q = self.standard.Y.shape
        yield from self._from_axes(first := min(self._n_atoms or self.subspace.count, m))
        if not self._n_atoms and first < m < q / 8:
            yield from self._from_axes(m)
        if not self.is_open:
            yield from self.onward()

    def second_thoughts(self) -> Iterator[Judged]:
        """Start again, with no more atoms than rows, where a fit was nearly right."""
        m = len(self.standard.Y)
        # Sums of atoms can pass for further ones, but are used less.
        sums = [each for each in self.history if len(each.errors) > m and "mixtures" in each.faults]
        if sums and m <= FEW_ROWS and not self.history[0].dense:
            model = min(sums, key=lambda each: each.score).fitted.model
            assert model.prior
            most_used = model.with_atoms(np.argsort(-model.prior.rates)[:m])
            yield from self._from(most_used.with_noise_of(REPAIR_NOISE))
        for _ in range(2 * bool(self.history)):
            best, n = self.best, len(self.best.errors)
            dense = best.long_codes and best.structured and "zeros" not in best.faults
            if self.is_unconfirmed and n <= m:
                yield from self._from_axes(n)
            elif dense and m - 1 <= n <= m:
                yield from self._from_axes(min(self._n_atoms or m, m))

    def with_halves(self) -> Iterator[Judged]:
        """Measure the errors of the best fit, though it failed."""
        if self.history and self._merit(best := max(self.history, key=self._merit))[0]:
            best.measure_errors()
            yield best

    def _from_axes(self, n: int) -> Iterator[Judged]:
        yield from self._from(self.subspace.start(n, self._rng, self._budget))
        yield from self.review()

    def from_atoms(self, A: np.ndarray, offset: np.ndarray) -> Iterator[Judged]:
        """Start from atoms and an offset in the user's units."""
        if len(self.standard.Y) <= MOST_ROWS and self.heavy:
            return  # `refine.bases` serves those
        offset = self.standard.enter(offset) + self.standard.origin
        yield from self._from(self.subspace.model(self.standard.enter(A), offset))

    def onward(self) -> Iterator[Judged]:
        """Go on repairing the best fits, and now let their noise be correlated between rows.

        That comes late, since such noise could hide atoms that another start would find.
        """
        if coloured := [judged for judged in self.history if "noise" in judged.faults]:
            soundest = min(coloured, key=lambda judged: (judged.unsound, judged.score))
            yield from self._repair(
                soundest, FEW_REPAIRS if soundest.murky else MOST_REPAIRS, "noise"
            )
        if self.history:
            yield from self._repair(
                self.best, FEW_REPAIRS if self.best.murky else MOST_REPAIRS, "noise"
            )
            yield from self.review()

    def review(self) -> Iterator[Judged]:
        """Judge the best sound fit again, in the light of those made since."""
        sound = [
            judged for judged in self.history if judged.faults <= {"complete", "noise", "unique"}
        ]
        if sound:
            best = min(sound, key=lambda judged: judged.score)
            judge_beside(
                best, [each for each in self.history if each is not best], self._rng, self._budget
            )
            yield best

    def _in_double(self, judged: Judged) -> Judged:
        """Go on with a fit whose noise fell as far as float32 can follow."""
        self.history.remove(judged)
        # Coarse rounding, as beside a large offset, is noise like any other.
        floor = float(np.clip(self.standard.rounding / 4, SOLVER_ERROR / 10, FINEST_SINGLE / 20))
        # The atoms lag behind the noise, and X would take up their error if it stayed so low.
        return self._fit(
            judged.fitted.model.with_noise_of(100 * FINEST_SINGLE), judged.start, floor
        )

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
            judged = self._in_double(judged)
        newton, findings = judged.fitted.newton, tuple(judged.findings.values())
        errors = judged.errors / newton.errors() * newton.errors(self.standard.leave)
        return Candidate(self.model(judged), findings, self._merit(judged), errors.clip(max=1))

    def _merit(self, judged: Judged) -> tuple[float, ...]:
        n, faults = len(judged.errors), judged.faults
        lavish = judged.murky and faults and n > 2 * len(self.standard.Y)  # any data looks sparse
        idle = np.sum(judged.codes.sizes > 0) < np.sum(judged.fitted.posterior.excess > 2)
        useful = judged.structured or (judged.heavy and n <= len(self.standard.Y))
        kind = Kind.LIKELY if useful and not (lavish or idle) else Kind.POOR
        return kind, "needed" not in faults, -judged.score if faults else n

    def _from(self, model: Model) -> Iterator[Judged]:
        self._starts += 1
        if (share := self.subspace.Y.shape[1] / self.standard.Y.shape[1]) < 0.5:
            # Some of the columns show as well as all of them whether the start is hopeless.
            fitted = fit(model, self.subspace.Y, FINEST_SINGLE, self._budget)
            trial = Judged(
                fitted, self.subspace.Y, self._starts, self._n_atoms, self._budget, share
            )
            if trial.hopeless and not fitted.noiseless:
                self.history.append(trial)
                yield trial
                return
            model = fitted.model
        yield (first := self._fit(model, self._starts))
        crowded = first.murky or (first.long_codes and "complete" in first.faults)
        yield from self._repair(
            first,
            FEW_REPAIRS * (self._starts > 1 or "complete" not in first.faults)
            if crowded
            else MOST_REPAIRS,
        )

    def _repair(self, current: Judged, count: int, *also: str) -> Iterator[Judged]:
        """Try up to `count` repairs, and go on from each that is an improvement."""
        while count and not self._budget.expired and (name := self._next_repair(current, also)):
            model, current.repairs[name] = current.repairs[name], None
            assert model
            current.grown |= name == "complete"
            trial = self._fit(model.with_noise_of(REPAIR_NOISE * (name != "noise")), current.start)
            yield trial
            count -= 1
            # New atoms that only spoil a fit with correlated residuals were fitting its noise.
            spoilt = (
                "noise" in current.faults and not also and trial.unsound > len(current.errors) / 2
            )
            if name == "complete" and current.findings[name].statistic == 1:
                yield from self._repair(trial, FEW_REPAIRS) if trial.score < current.score else ()
                return
            if spoilt or self._is_repeat(trial):
                return
            pruning = name == "needed" or (name == "complete" and "needed" in trial.faults)
            if pruning or trial.score < current.score or trial.unsound < current.unsound:
                current = trial

    def _next_repair(self, judged: Judged, also: tuple[str, ...]) -> str | None:
        if (
            judged.hopeless
            or judged.fitted.noiseless
            or not judged.faults - {"unique", "reproducible"}
        ):
            return None
        # One needless atom may be a mixture's doing, but several are in the way.
        first = ("needed",) * (len(judged.findings["needed"].atoms) > 1)
        for name in (*first, "mixtures", "needed", *also, "complete"):
            if name == "complete":
                judged.seek_atoms(self._rng)
            if judged.repairs.get(name):
                return name
        return None

    def _is_repeat(self, latest: Judged) -> bool:
        """Whether the same start has led to the same place before."""

        def place(judged: Judged) -> tuple[object, ...]:
            return judged.start, len(judged.errors), judged.faults, judged.unsound

        near = self.standard.Y.shape[1] / 20
        return any(
            place(other) == place(latest) and abs(other.score - latest.score) < near
            for other in self.history[:-1]
        )

    def _fit(self, model: Model, start: int, floor: float = FINEST_SINGLE) -> Judged:
        Y, origin = self.standard.Y, self.standard.origin
        fitted = fit(model, Y, floor, self._budget)
        if (code := fitted.newton.constant_code) is not None:  # then no offset is simplest
            model = fitted.model.moved_to(fitted.model.A + (fitted.model.offset - origin) * code)
            fitted = fit(replace(model, offset=origin), Y, floor, self._budget)
        judged = Judged(fitted, Y, start, self._n_atoms, self._budget)
        judge_beside(judged, self.history, self._rng, self._budget)
        self.history.append(judged)
        return judged
