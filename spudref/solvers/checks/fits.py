"""Put a fit of the likelihood through every check, cheapest first, and collect the repairs."""

from dataclasses import replace

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.complete import FEW_SPARE, check_complete, poorly_coded
from spudref.solvers.checks.linear import check_linear
from spudref.solvers.checks.mixtures import check_mixtures, hidden_shears, rows_go_together
from spudref.solvers.checks.needed import check_needed, check_without
from spudref.solvers.checks.noise import check_noise, could_be_an_atom
from spudref.solvers.checks.reproducible import SHAKY, check_halves, errors_apart
from spudref.solvers.checks.score import WhiteCodes, atom_cost, clear_margin
from spudref.solvers.checks.zeros import LARGEST_ERROR, check_zeros
from spudref.solvers.model import FEW_ROWS, Model
from spudref.solvers.refine.likelihood import Fitted

# With more than this share of its atoms unsound, a fit is no nearer to true atoms than any other.
MOST_UNSOUND = 0.3
# Codes are long above this share of the rows. Wrong atoms can give such codes too.
LONG_CODES = 0.3
# Nonzeros whose power is under this many times their blur could hide wrong atoms.
LOW_CONTRAST = 60
# A further atom that seemed to save fewer costs than this may have been lucky.
LUCKY_SAVING = 5
# With so few samples for each atom, exact data that the tuned path missed can pass for noisy.
FEW_SAMPLES = 13
# Two fits have the same atoms if they are within this many standard errors, and not if beyond this.
RECURS, DIFFERS = 2, 6


class Judged:
    """A fit, and what the checks say of it.

    Attributes
    ----------
    start : int
        The number of the start that led to it.
    findings, repairs : dict
        By the name of the check. A repair is a model that may be better.
    errors : ndarray of shape (n,)
    grown : bool
        Whether the atoms that it called for have been tried.
    structured : bool
        Whether most atoms are sound.
    long_codes, murky : bool
        Whether wrong atoms could have fitted as sparsely, and even have passed every other check.
    """

    def __init__(
        self, fitted: Fitted, Y: np.ndarray, start: int, n_atoms: int | None, budget: Budget
    ) -> None:
        self.fitted, self.start, self._Y, self._budget = fitted, start, Y, budget
        self.codes, self.errors = WhiteCodes(fitted.posterior, Y), fitted.newton.errors()
        self.findings: dict[str, Finding] = {}
        self.repairs: dict[str, Model | None] = {}
        (m, n), prior = fitted.model.A.shape, fitted.posterior.prior
        zeros, determined = check_zeros(fitted)
        self.note(zeros)
        needed, fewer, self._weakest = check_needed(fitted, self.codes)
        self.grown = False
        self._insisted, self._too_few = n == n_atoms, n < (n_atoms or 0)
        self.note(needed, fewer)
        self.note(*check_mixtures(fitted, self.codes))
        self.note(determined)
        self.unsound = sum(len(finding.atoms) for finding in self.findings.values())
        if fitted.noiseless:
            advice = "Y has no noise, yet its zeros could not be verified. More samples may help."
            self.note(Finding.of_whole("zeros", True, 0, advice))

        wrong = self.errors > LARGEST_ERROR
        wrong[np.append(zeros.atoms, self.findings["mixtures"].atoms)] = True
        wrong = np.delete(wrong, self.findings["needed"].atoms)
        self.structured = bool(len(wrong) and wrong.sum() <= MOST_UNSOUND * len(wrong) + 1)
        self.long_codes = bool(prior.rates.sum() > LONG_CODES * m)
        self.long_codes |= m <= FEW_ROWS and rows_go_together(self.codes.X)
        self.few_samples = Y.shape[1] < FEW_SAMPLES * n
        contrast = np.median(self.codes.prior.variances / prior.rates / self.codes.blurs)
        # A few directions of noise can also be atoms that were not found.
        self._nearly_square = 0 < m - n <= FEW_SPARE and n != n_atoms
        may_hide = self.long_codes or self._nearly_square
        self.murky = bool(may_hide and contrast < LOW_CONTRAST) or (
            self.long_codes and m <= FEW_ROWS
        )

    @property
    def score(self) -> float:
        """Lower is better. It is computed only when fits are compared."""
        return self.codes.score

    @property
    def faults(self) -> set[str]:
        """The names of the checks that failed."""
        return {name for name, finding in self.findings.items() if not finding.passed}

    def note(self, finding: Finding, repair: Model | None = None) -> None:
        """Record one check."""
        self.findings[finding.name], self.repairs[finding.name] = finding, repair

    def is_far_worse_than(self, other: "Judged") -> bool:
        """Return whether the other's score is better by more than a nat for each column."""
        return self.score > other.score + 2 * self._Y.shape[1]

    def is_outscored(self, others: list["Judged"]) -> bool:
        """Return whether one of the other fits is clearly better."""
        # Many spare atoms describe outliers more cheaply than a level of noise does.
        lean = [
            each for each in others if 2 * len(each.findings["needed"].atoms) <= len(each.errors)
        ]
        return any(other.score < self.score - clear_margin(*self._Y.shape) for other in lean)

    def finish(self, others: list["Judged"], rng: np.random.Generator) -> None:
        """Run the costly checks, unless a cheap one has a repair to offer. Other fits bear on them.

        It may be called again, when there are more of those.
        """
        self.findings.pop("unique", None)
        futile = (self.murky and self.faults) or self.repairs["needed"] or self.fitted.noiseless
        if self.structured and self._weakest is not None and not futile:
            trial = self._weakest, self.fitted, self.codes, self._Y
            self.note(*check_without(*trial, self._insisted, self._budget))
            self._weakest = None
        waiting = any(self.repairs[name] for name in self.faults & {"needed", "mixtures"})
        if self.structured and not (waiting or self.fitted.noiseless or self._budget.expired):
            if "complete" not in self.findings:
                self.seek_atoms(rng)
            if "noise" not in self.findings:
                self.note(*check_noise(self.fitted))
            self._dismiss_false_alarms(others)
        if not self.faults:
            self.note(self._check_other_fits(others))
        if not self.faults:
            murky = self.murky
            self.refit_halves()
            if self.murky and not murky:
                self.note(self._check_other_fits(others))
        if self._budget.expired:
            self.note(Finding.of_whole("unique", True, np.nan, "The checks were cut short."))

    def seek_atoms(self, rng: np.random.Generator) -> None:
        """Ask whether an atom is missing."""
        self.note(*check_complete(self.codes, self._too_few, rng, self._budget))

    def refit_halves(self) -> None:
        """Measure the errors on parts of the columns, once."""
        if "reproducible" not in self.findings and not self._budget.expired:
            halves, errors = check_halves(self.fitted, self._Y, self._budget)
            linear, bias = check_linear(self.fitted, self._Y, self._budget)
            self.errors = np.hypot(errors, bias)
            # Long codes whose halves differ by more than the model allows may be a chance fit.
            shaky = np.median(self.errors / self.fitted.newton.errors()) > SHAKY
            self.murky |= bool(self.long_codes and shaky)
            self.errors = np.maximum(self.errors, hidden_shears(self.fitted))
            self.note(halves)
            self.note(linear)

    def _check_other_fits(self, others: list["Judged"]) -> Finding:
        """No other fit may be better, or as good with other atoms. A murky one must recur."""
        limit = self.score + atom_cost(*self._Y.shape) if others else 0
        peers = [each for each in others if len(each.errors) == len(self.errors)]
        rivals = [each for each in peers if "needed" not in each.faults and each.score < limit]
        apart = max((errors_apart(self.fitted, each.fitted) for each in rivals), default=0.0)
        elsewhere = (
            errors_apart(self.fitted, each.fitted)
            for each in peers
            if each.start != self.start and each.faults <= {"unique", "complete"}
        )
        lone = self.murky and min(elsewhere, default=np.inf) > RECURS
        failed = lone or apart > DIFFERS or self.is_outscored(others)
        advice = "Other starts lead to other atoms. More samples or less noise would help."
        return Finding.of_whole("unique", failed, apart, advice)

    def _dismiss_false_alarms(self, others: list["Judged"]) -> None:
        """A call for more atoms, or correlated noise, is void if trying that did no better."""
        (m, n), complete = self.codes.A.shape, self.findings["complete"]
        needed_tries = 1 + (self.long_codes and m <= FEW_ROWS)
        tried = sum(each.grown for each in (self, *others) if len(each.errors) == n)
        larger = [other for other in others if len(other.errors) > n]
        better = self.is_outscored(larger) or any(
            other.score < self.score and (m <= FEW_ROWS or "needed" not in other.faults)
            for other in larger
        )
        limit = np.inf if self.long_codes else LUCKY_SAVING
        if self._nearly_square and (self.murky or len(poorly_coded(self.codes)) > 2):
            advice = (
                f"{n} atoms are so near the number of rows that noise or outliers could hide "
                "more. Give the number of atoms, if you know it."
            )
            self.findings["complete"] = replace(complete, advice=advice)
        elif complete.statistic < limit and tried >= needed_tries and not better:
            self.note(Finding("complete", True, statistic=complete.statistic))
        coloured = [
            other for other in others if other.fitted.posterior.noise.correlation is not None
        ]
        if coloured and not self.is_outscored(coloured) and not could_be_an_atom(m, n):
            self.note(Finding("noise", True, statistic=self.findings["noise"].statistic))
