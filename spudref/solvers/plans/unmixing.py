"""Fit rows that have no zeros, to all the columns and then to each half from a start of its own."""

from functools import cached_property

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.checks import unmixed as checks
from spudref.solvers.checks.reproducible import halves, sines_apart
from spudref.solvers.checks.score import atom_cost
from spudref.solvers.checks.shapes import row_kinds
from spudref.solvers.data.whitening import covariance_root
from spudref.solvers.model import HIGHEST_RATE, Model, Noise, Prior
from spudref.solvers.refine.bases import Bases
from spudref.solvers.refine.unmixing import FINEST_PEAKS, Unmixed, unmix
from spudref.solvers.starts.subspace import Subspace, rough_rows

# Halves need this many columns, and a few more for each row. Heavy tails show in this many a row.
FEWEST_HALVED, FEWEST_HEAVY = 40, 100
# A rough unmixing takes about as long as whitening Y this many times.
UNMIXING_PASSES = 5


class UnmixingPlan:
    """The model without noise, in the principal axes that hold more than Gaussian noise.

    It `has_a_sure_row` once the halves agree closely on one that has no sharp peak.
    """

    def __init__(
        self, subspace: Subspace, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._standard, self._rng, self._budget = subspace.standard, rng, budget
        Y, self.has_a_sure_row = self._standard.Y, False
        count = subspace.count_with_structure()
        axes, self._too_few = subspace.axes[:, : n_atoms or count], (n_atoms or count) < count
        inside = axes.T @ Y
        scales = inside.std(axis=1, keepdims=True)
        root, inverse_root = covariance_root(inside / scales)
        self._basis = axes @ (scales * root)
        self._Z = (inverse_root / scales.T @ inside).astype(np.float32)
        self._left_out = (Y - axes @ inside).std(axis=1) if len(inside) < len(Y) else 0 * Y[:, 0]

    @cached_property
    def first(self) -> Candidate:
        """The fit to all the columns, unchecked. It is made even if time has run out."""
        zeros = checks.check_peaks(self._whole.widths, heavy=False)
        return self._candidate(_atoms(self._whole.W), [zeros], np.ones(len(self._Z)))

    def checked(self, heavy: bool) -> Candidate:
        """Return it with its errors. `heavy` says that the likelihood found heavy tails."""
        whole, (n, q) = self._whole, self._Z.shape
        if q < FEWEST_HALVED + 4 * n:
            return self.first
        heavy &= q > FEWEST_HEAVY * n and not self._too_few
        parts = [self._Z[:, half] for half in halves(q)]
        rows = [self._unmixed(Z, self._budget).W for Z in parts]
        atoms, *others = (_atoms(W) for W in (whole.W, *rows))
        findings = [checks.check_peaks(whole.widths, heavy)]
        S = whole.W @ self._Z
        findings += checks.check_rows(whole.W, rows, row_kinds(S) == "Gaussian")
        sure = sines_apart(whole.W.T, [W.T for W in rows]) < checks.RECURS / 3
        sure &= np.abs(np.mean((S * S) ** 2, axis=1) - 3) > 1  # a few zeros leave a row near normal
        self.has_a_sure_row = any(sure & (whole.widths > FINEST_PEAKS[-1]))

        if heavy and n > 1:
            bases, *halved = (
                Bases(Z - whole.centre, self._rng, self._budget) for Z in (self._Z, *parts)
            )
            found, doubt = bases.grown(atoms)
            if found.shape[1] > n:
                atoms, *others = (unit_columns(each.fitted(found))[0] for each in (bases, *halved))
                findings = [Finding("zeros", True), checks.check_atoms(atoms, others)]
            findings.insert(1, checks.check_doubt(doubt, *found.shape))

        A, *others = (self._basis @ each for each in (atoms, *others))
        if findings[0].passed:
            findings.append(checks.check_errors(sines_apart(A, others)))
        leave = self._standard.leave
        # The halves share the axes, and so cannot show their error.
        tilt = np.linalg.norm(leave(self._left_out[:, None])) / unit_columns(leave(A))[1] / q**0.5
        apart = [sines_apart(leave(A), [leave(each)]) for each in others]
        errors = np.hypot(
            np.mean(apart, axis=0) if findings[0].passed else np.sqrt(apart[0] * apart[1]), tilt
        )
        return self.first if self._budget.expired else self._candidate(atoms, findings, errors)

    @cached_property
    def _whole(self) -> Unmixed:
        return self._unmixed(self._Z, self._budget.with_overtime())

    def _unmixed(self, Z: np.ndarray, budget: Budget) -> Unmixed:
        return unmix(Z, rough_rows(Z, self._rng, budget), budget)

    def _candidate(
        self, atoms: np.ndarray, findings: list[Finding], errors: np.ndarray
    ) -> Candidate:
        standard, whole, (m, q), n = self._standard, self._whole, self._standard.Y.shape, len(atoms)
        # A row without a peak has no zero of its own, so its mean serves.
        peaks = whole.W @ whole.centre * (whole.widths[:, None] < checks.PEAKED)
        offset = self._basis @ np.linalg.solve(whole.W, peaks)
        shifts = whole.W @ np.linalg.lstsq(self._basis, offset - standard.origin)[0][:, 0]
        shifted = any(np.abs(shifts) > np.maximum(whole.widths / 2, 4 / q**0.5))

        score = whole.score + np.linalg.slogdet(self._basis.T @ self._basis)[1]
        levels, rate, count = self._left_out, HIGHEST_RATE, atoms.shape[1]
        if n < m:
            score += (m - n) * (1 + np.log(levels @ levels / (m - n)))
            levels = levels * (m / (m - n)) ** 0.5 + 1e-9
        if count > n:  # Y does not determine X, so the smallest entries count as noise
            levels, rate = np.maximum(levels, np.median(whole.widths) / count), 0.5
        prior = Prior(*(np.full(count, part) for part in (rate, 0.5, 1.0)))
        model = Model(self._basis @ atoms, offset, Noise(levels) if levels.any() else None, prior)
        merit = Kind.LIKELY, True, -q * score - n * atom_cost(m, q)
        model = standard.in_users_units(model, shifted)
        return Candidate(model, tuple(findings), merit, errors.clip(max=1))


def _atoms(W: np.ndarray) -> np.ndarray:
    return unit_columns(np.linalg.inv(W.astype(float)))[0]
