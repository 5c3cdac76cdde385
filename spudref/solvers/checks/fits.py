"""Put a fit of the likelihood through every check, cheapest first, and collect the repairs."""

import numpy as np

from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.complete import FEW_SPARE, check_complete
from spudref.solvers.checks.linear import check_linear
from spudref.solvers.checks.mixtures import check_mixtures, hidden_shears, rows_go_together
from spudref.solvers.checks.needed import check_needed, check_without
from spudref.solvers.checks.noise import check_noise
from spudref.solvers.checks.reproducible import check_halves
from spudref.solvers.checks.score import WhiteCodes
from spudref.solvers.checks.zeros import LARGEST_ERROR, check_zeros
from spudref.solvers.model import FEW_ROWS, HEAVY_TAILS, Model
from spudref.solvers.refine.likelihood import Fitted

# With more than this share of its atoms unsound, a fit is no nearer to true atoms than any other.
MOST_UNSOUND = 0.3
# Codes are long above this share of the rows. Wrong atoms can give such codes too.
LONG_CODES = 0.3
# Nonzeros whose power is under this many times their blur could hide wrong atoms.
LOW_CONTRAST = 60
# So could long codes whose halves differ by this many times what the model allows.
SHAKY = 1.4
# With so few samples for each atom, exact data that the tuned path missed can pass for noisy.
FEW_SAMPLES = 13
# An atom with this many uses has chosen which of them count, and so errs twice as much.
FEW_USES = 6
# With more entries in A than this, each repair takes seconds, and a start is seldom so unlucky.
LARGE_DICTIONARY = 2500
NO_NOISE = "Y has no noise, yet its zeros could not be verified. More samples may help."


class Judged:
    """A fit, and what the checks say of it. The cheap ones run at once.

    If Y is only a `share` of the columns, the score is scaled to stand for them all.

    Attributes
    ----------
    start : int
        The number of the start that led to it.
    findings, dismissed, repairs : dict
        By the name of the check. A repair is a model that may be better.
    errors : ndarray of shape (n,)
    unsound : int
        The faults that the cheap checks found, counted by atom.
    dense, structured : bool
        Whether most rows lack zeros, which ends the matter, and whether most atoms are sound.
    grown : bool
        Whether the atoms that it called for have been tried.
    long_codes, nearly_square : bool
        Two ways in which wrong or missing atoms can hide.
    murky : bool
        Whether they could have passed every check, so that another start must confirm the fit.
    """

    def __init__(
        self,
        fitted: Fitted,
        Y: np.ndarray,
        start: int,
        n_atoms: int | None,
        budget: Budget,
        share: float = 1.0,
    ) -> None:
        self.fitted, self.start, self.grown = fitted, start, False
        self._Y, self._n_atoms, self._budget, self._share = Y, n_atoms, budget, share
        self.codes, self.errors = WhiteCodes(fitted.posterior, Y), fitted.newton.standard_errors
        self.findings: dict[str, Finding] = {}
        self.dismissed: dict[str, Finding] = {}
        self.repairs: dict[str, Model | None] = {}

        faint = self.codes.contrast < LOW_CONTRAST
        zeros, determined = check_zeros(fitted, faint)
        (m, n), prior, dense = fitted.model.A.shape, self.codes.prior, len(zeros.atoms)
        self.dense = 2 * dense > n + 1 or dense == n
        self.long_codes = bool(prior.rates.sum() > LONG_CODES * m)
        adrift = dense > MOST_UNSOUND * n + 1 or (faint and len(determined.atoms) > n / 2)
        self._costly = self.long_codes or m * n > LARGE_DICTIONARY
        # The other checks would take longer than such a fit, and could not save it.
        self._futile = self.dense or (adrift and self._costly)
        needed, mixtures = Finding("needed", True), Finding("mixtures", True)
        fewer, unmixed, self._weakest = None, None, None
        if not self._futile:
            budget.check()
            needed, fewer, self._weakest = check_needed(fitted, self.codes)
            budget.check()
            mixtures, unmixed = check_mixtures(fitted, self.codes)
        self.note(zeros)
        self.note(needed, fewer)
        self.note(mixtures, unmixed)
        self.note(determined)
        self.unsound = sum(len(finding.atoms) for finding in self.findings.values())
        if fitted.noiseless:
            self.note(Finding.of_whole("zeros", True, 0, NO_NOISE))

        wrong = self.errors > LARGEST_ERROR
        wrong[np.append(zeros.atoms, mixtures.atoms)] = True
        wrong = np.delete(wrong, needed.atoms)
        self.structured = bool(wrong.sum() <= MOST_UNSOUND * len(wrong) + 1 and not self.dense)
        self.structured &= not (adrift and self.long_codes)

        self.few_samples = Y.shape[1] < FEW_SAMPLES * n
        self.long_codes |= m <= FEW_ROWS and rows_go_together(self.codes.X)
        self.nearly_square = 0 < m - n <= FEW_SPARE and n != n_atoms
        self.murky = self.long_codes and (faint or m <= FEW_ROWS or n > m)
        self.murky |= self.nearly_square and faint

    @property
    def score(self) -> float:
        """Lower is better. It is computed only when fits are compared."""
        return (self.codes.rough_score if self._futile else self.codes.score) / self._share

    @property
    def faults(self) -> set[str]:
        """The names of the checks that failed."""
        return {name for name, finding in self.findings.items() if not finding.passed}

    @property
    def heavy(self) -> bool:
        """Whether most rows have heavy tails."""
        return bool(np.median(self.codes.prior.tails) > HEAVY_TAILS)

    @property
    def hopeless(self) -> bool:
        """Whether the fit is so far from any true atoms that no repair would help."""
        lavish = 3 * len(self.findings["needed"].atoms) > len(self.errors)
        return self._futile or (not self.structured and (self._costly or self.long_codes or lavish))

    def note(self, finding: Finding, repair: Model | None = None) -> None:
        """Record one check."""
        self.findings[finding.name], self.repairs[finding.name] = finding, repair

    def dismiss(self, name: str) -> None:
        """Take an alarm for a false one, until the fit is judged again."""
        self.dismissed[name] = alarm = self.findings[name]
        self.note(Finding(name, True, statistic=alarm.statistic))
        self.murky |= self.long_codes  # wrong atoms can give those, and so raise the alarm

    def check_count(self, rng: np.random.Generator) -> None:
        """Ask whether the weakest atom pays, and then whether anything is missing from the model.

        These are costly, and wait while a cheap check has a repair to offer.
        """
        if self._futile or not self.structured or self.fitted.noiseless:
            return
        self._budget.check()
        futile = (self.murky and self.faults) or self.repairs["needed"]
        if self._weakest is not None and not futile:
            trial = self._weakest, self.fitted, self.codes, self._Y
            self.note(*check_without(*trial, len(self.errors) == self._n_atoms, self._budget))
            self._weakest = None
        if not any(self.repairs[name] for name in self.faults & {"needed", "mixtures"}):
            self.seek_atoms(rng)
            if "noise" not in self.findings:
                self.note(*check_noise(self.fitted))

    def seek_atoms(self, rng: np.random.Generator) -> None:
        """Ask, once, whether an atom is missing."""
        if "complete" not in self.findings:
            wanted = len(self.errors) < (self._n_atoms or 0)
            self.note(*check_complete(self.codes, wanted, rng, self._budget))

    def measure_errors(self) -> None:
        """Refit, once, on parts of the columns, and widen the errors by what that shows."""
        if "reproducible" not in self.findings:
            self._budget.check()
            halves, errors = check_halves(self.fitted, self._Y, self._budget)
            linear, bias = check_linear(self.fitted, self._Y, self._budget)
            self._budget.check()
            errors = np.hypot(errors, bias)
            self.murky |= self.long_codes and bool(np.median(errors / self.errors) > SHAKY)
            errors /= self.codes.prior.pace**0.5  # a slow refit stays too near its start
            errors *= 1 + FEW_USES / np.count_nonzero(self.codes.X, axis=1).clip(1)
            self.errors = np.maximum(errors, hidden_shears(self.fitted))
            self.note(halves)
            self.note(linear)
