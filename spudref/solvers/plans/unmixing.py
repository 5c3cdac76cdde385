"""Fit rows that have no zeros, and ask whether independent halves of Y give the same atoms."""

from functools import cached_property

import numpy as np

from spudref.arrays import unit_columns, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.checks.reproducible import ADVICE, halves, sines_apart
from spudref.solvers.checks.score import atom_cost
from spudref.solvers.checks.shapes import row_kinds
from spudref.solvers.checks.zeros import POORLY_DETERMINED
from spudref.solvers.data.whitening import covariance_root
from spudref.solvers.model import Model, Noise, Prior
from spudref.solvers.refine.bases import MOST_ROWS, Bases
from spudref.solvers.refine.unmixing import FINEST_PEAKS, Unmixed, unmix
from spudref.solvers.starts.subspace import Subspace, rough_rows

# A row is mostly small if its peak is narrower than this share of its deviation.
PEAKED = 0.35
# A row recurs if those of the halves are within this sine of it, in white coordinates.
RECURS = 0.35
# The cosines past which two rows of X, or two of more atoms than rows, may be of one source.
ALIKE_ROWS, ALIKE_ATOMS = 0.25, 0.95
# Halves cannot show a bias that they share, so heavy tails are vouched for only below this error.
LOOSE = 0.05
# In nats a sample: what a further atom must save. Flaws in the density can give it half of that.
ATOM_GAIN = 0.04
NOT_SPARSE = (
    "rows of X have no zeros: no dictionary was found in which Y is sparse. A makes the rows as "
    "independent as it can."
)
INCOMPLETE = "A further atom may explain the loud samples better. More samples may help."
SPLIT = "atoms are much like others, as if a source moved, or reached some rows late or distorted."


class UnmixingPlan:
    """The model without noise, in the principal axes that hold more than Gaussian noise.

    It `rules_out_zeros` once a row that the halves agree on is seen to have none.
    """

    def __init__(
        self, subspace: Subspace, n_atoms: int | None, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._standard, self._rng, self._budget = subspace.standard, rng, budget
        Y, self.rules_out_zeros = self._standard.Y, False
        axes = subspace.axes[:, : min(n_atoms or subspace.count_with_structure(), len(Y))]
        root, inverse_root = covariance_root(unit_rows(axes.T @ Y) * Y.shape[1] ** 0.5)
        scales = (axes.T @ Y).std(axis=1)
        self._basis = axes * scales @ root
        self._Z = (inverse_root / scales @ axes.T @ Y).astype(np.float32)
        self._noise = (Y - axes @ (axes.T @ Y)).std(axis=1) if axes.shape[1] < len(Y) else None

    @cached_property
    def _whole(self) -> Unmixed:
        return self._unmixed(self._Z, self._budget.with_overtime())

    def _unmixed(self, Z: np.ndarray, budget: Budget) -> Unmixed:
        return unmix(Z, rough_rows(Z, self._rng, budget), budget)

    @cached_property
    def first(self) -> Candidate:
        """The fit to all the columns, unchecked. It is made even if time has run out."""
        atoms = np.linalg.inv(self._whole.W).astype(float)
        return self._candidate(atoms, [self._zeros(False)], np.ones(len(atoms)))

    def checked(self, heavy: bool) -> Candidate:
        """Return it with its errors. `heavy` says that the rows are not sparse with noise."""
        whole, parts = self._whole, [self._Z[:, half] for half in halves(self._Z.shape[1])]
        rows = [self._unmixed(Z, self._budget).W for Z in parts]
        atoms, *others = (np.linalg.inv(W).astype(float) for W in (whole.W, *rows))
        apart = sines_apart(whole.W.T, [W.T for W in rows])
        gaussian = row_kinds(whole.W @ self._Z) == "Gaussian"
        apart[gaussian & (gaussian.sum() > 1)] = 1  # any rotation of those is as good
        self.rules_out_zeros = bool(np.any((apart < RECURS) & (whole.widths > FINEST_PEAKS[-1])))

        findings, found, alike = [self._zeros(heavy)], atoms, ALIKE_ROWS
        if heavy and 1 < len(atoms) <= MOST_ROWS:
            bases, *halved = (
                Bases(Z - whole.centre, self._rng, self._budget) for Z in (self._Z, *parts)
            )
            found, gain = bases.grown(atoms, ATOM_GAIN)
            findings.append(Finding.of_whole("complete", gain > ATOM_GAIN / 2, gain, INCOMPLETE))
        if found.shape != atoms.shape:
            # Each half must find the further atoms for itself, if they are to be vouched for.
            vouching, findings[0] = findings[1].passed, Finding("zeros", True)
            starts = [each.grown(atoms, ATOM_GAIN / 2)[0] if vouching else found for each in halved]
            others = [each.fitted(start) for each, start in zip(halved, starts, strict=True)]
            atoms, alike = unit_columns(bases.fitted(found))[0], ALIKE_ATOMS
            apart = np.maximum(*(sines_apart(atoms, [other]) for other in others)) * RECURS / LOOSE
        directions = whole.W.T if len(apart) == len(rows[0]) else atoms
        likeness = np.abs(np.triu(directions.T @ directions, 1)).max(axis=0)
        findings.append(Finding.of_atoms("mixtures", likeness > alike, likeness.max(), SPLIT))
        findings.append(Finding.of_atoms("reproducible", apart > RECURS, apart.max(), ADVICE))

        A, *others = (self._basis @ each for each in (atoms, *others))
        if findings[0].passed:
            loose = sines_apart(A, others)
            findings.append(
                Finding.of_atoms("determined", loose > LOOSE, loose.max(), POORLY_DETERMINED)
            )
        errors = sines_apart(self._standard.leave(A), [self._standard.leave(B) for B in others])
        candidate = self._candidate(atoms, findings, np.where(apart == 1, 1, errors))
        return self.first if self._budget.expired else candidate

    def _zeros(self, heavy: bool) -> Finding:
        widths = self._whole.widths
        return Finding.of_atoms("zeros", (widths > PEAKED) | (not heavy), widths.max(), NOT_SPARSE)

    def _candidate(
        self, atoms: np.ndarray, findings: list[Finding], errors: np.ndarray
    ) -> Candidate:
        standard, whole, (m, q) = self._standard, self._whole, self._standard.Y.shape
        (n, count), A = atoms.shape, self._basis @ unit_columns(atoms)[0]
        # A row without a peak has no zero of its own, so its mean serves.
        peaks = whole.W @ whole.centre * (whole.widths[:, None] < PEAKED)
        offset = self._basis @ np.linalg.solve(whole.W, peaks)
        shift = np.linalg.lstsq(self._basis, offset - standard.origin)[0]
        shifted = self._noise is not None or np.any(
            np.abs(whole.W @ shift)[:, 0] > np.maximum(whole.widths / 2, 4 / q**0.5)
        )
        score = whole.score + np.linalg.slogdet(self._basis.T @ self._basis)[1]
        levels, rate = np.zeros(m), 0.999
        if self._noise is not None:
            score += (m - n) * (1 + np.log(np.sum(self._noise**2) / (m - n)))
            levels = self._noise * (m / (m - n)) ** 0.5
        if count > n:
            levels, rate = np.maximum(levels, np.median(whole.widths) / count), 0.5
        prior = Prior(*(np.full(count, part) for part in (rate, 0.5, 1.0)))
        model = Model(A, offset, Noise(levels) if levels.any() else None, prior)
        merit = Kind.LIKELY, True, -q * score - n * atom_cost(m, q)
        return Candidate(
            standard.in_users_units(model, bool(shifted)), tuple(findings), merit, errors
        )
