"""Fit the likelihood, and follow the checks' repairs while they improve it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.checks.fits import Judged
from spudref.solvers.checks.unique import judge_beside
from spudref.solvers.data import Data
from spudref.solvers.model import Model
from spudref.solvers.precision import SOLVER_ERROR
from spudref.solvers.refine.likelihood import FINEST_SINGLE, REPAIR_NOISE, Fitted, fit

# A fit is repaired up to this many times, or this many if another start is likelier to help.
MOST_REPAIRS, FEW_REPAIRS = 8, 2


class History:
    """All the `fits` of one data set. Each method yields new ones as they are judged."""

    def __init__(
        self, data: Data, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._data, self._n_atoms, self._rng, self._budget = data, n_atoms, rng, budget
        self.fits: list[Judged] = []
        self._starts = 0
        self.unjudged: Model | None = None  # the fit that time ran out on

    @property
    def best(self) -> Judged:
        """The fit with the best score, among those without needless atoms if there are any."""
        return min(self.fits, key=lambda judged: ("needed" in judged.faults, judged.score))

    def start(self, model: Model, some: np.ndarray) -> Iterator[Judged]:
        """Fit from a new start, and repair that. `some` of the columns show if it is hopeless."""
        self._starts += 1
        if (share := some.shape[1] / self._data.standard.Y.shape[1]) < 0.5:
            fitted = self._fitted(model, some, FINEST_SINGLE)
            trial = Judged(fitted, some, self._starts, self._n_atoms, self._budget, share)
            if trial.hopeless and not fitted.noiseless:
                self.fits.append(trial)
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
        while count and (name := self._next_repair(current, also)):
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

        near = self._data.standard.Y.shape[1] / 20
        return any(
            place(other) == place(latest) and abs(other.score - latest.score) < near
            for other in self.fits[:-1]
        )

    def _fit(self, model: Model, start: int, floor: float = FINEST_SINGLE) -> Judged:
        Y, origin = self._data.standard.Y, self._data.standard.origin
        fitted = self._fitted(model, Y, floor)
        if (code := fitted.newton.constant_code) is not None:  # then no offset is simplest
            model = fitted.model.moved_to(fitted.model.A + (fitted.model.offset - origin) * code)
            fitted = self._fitted(replace(model, offset=origin), Y, floor)
        judged = Judged(fitted, Y, start, self._n_atoms, self._budget)
        judge_beside(judged, self.fits, self._rng, self._budget)
        self.fits.append(judged)
        return judged

    def _fitted(self, model: Model, Y: np.ndarray, floor: float) -> Fitted:
        self._budget.check()
        fitted = fit(model, Y, floor, self._budget)
        self.unjudged = fitted.model
        self._budget.check()
        return fitted

    def onward(self) -> Iterator[Judged]:
        """Go on repairing the best fits, and now let their noise be correlated between rows.

        That comes late, since such noise could hide atoms that another start would find.
        """
        if coloured := [judged for judged in self.fits if "noise" in judged.faults]:
            soundest = min(coloured, key=lambda judged: (judged.unsound, judged.score))
            yield from self._repair(
                soundest, FEW_REPAIRS if soundest.murky else MOST_REPAIRS, "noise"
            )
        if self.fits:
            yield from self._repair(
                self.best, FEW_REPAIRS if self.best.murky else MOST_REPAIRS, "noise"
            )
            yield from self.review()

    def review(self) -> Iterator[Judged]:
        """Judge the best sound fit again, in the light of those made since."""
        sound = [judged for judged in self.fits if judged.faults <= {"complete", "noise", "unique"}]
        if sound:
            best = min(sound, key=lambda judged: judged.score)
            judge_beside(
                best, [each for each in self.fits if each is not best], self._rng, self._budget
            )
            yield best

    def in_double(self, judged: Judged) -> Judged:
        """Go on with a fit whose noise fell as far as float32 can follow."""
        self.fits.remove(judged)
        # Coarse rounding, as beside a large offset, is noise like any other.
        floor = float(
            np.clip(self._data.standard.rounding / 4, SOLVER_ERROR / 10, FINEST_SINGLE / 20)
        )
        # The atoms lag behind the noise, and X would take up their error if it stayed so low.
        return self._fit(
            judged.fitted.model.with_noise_of(100 * FINEST_SINGLE), judged.start, floor
        )
