"""Exact zeros with as many atoms as Y has rank, with or without an offset."""

from collections.abc import Iterator

import numpy as np

from spudref.arrays import like, namespace, take_columns, to_host, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate
from spudref.solvers.checks.exact import judge
from spudref.solvers.checks.exact.findings import exact_candidate
from spudref.solvers.data import Data
from spudref.solvers.data.whitening import Samples
from spudref.solvers.model import Model
from spudref.solvers.plans.best_rows import BestRows
from spudref.solvers.plans.persistent import persevere
from spudref.solvers.plans.quick import polish_dictionary, try_quickly
from spudref.solvers.rows import completed, independent_rows


class SquarePlan:
    """The best rows of Y as it is, and of Y with a constant row. No offset is tried first."""

    def __init__(
        self, data: Data, insisted: bool, rng: np.random.Generator, budget: Budget
    ) -> None:
        self._data, self._insisted, self._rng, self._budget = data, insisted, rng, budget
        self._linear = BestRows(data.linear, budget)
        self._affine: BestRows | None = None

    @property
    def mostly_sparse(self) -> bool:
        """Whether most rows have exact zeros, which rules out noise."""
        return self._leader.mostly_sparse

    @property
    def any_verified(self) -> bool:
        """Whether some row has exact zeros that determine it."""
        return len(self._leader.verified) > len(self._leader.given)

    def quickly(self) -> Iterator[Candidate]:
        """Yield what the tuned path verifies, or more if it shows that Y has no noise."""
        self._linear = self._try(self._data.linear, affine=False)
        yield from self._if_exact()
        if self._offset_may_help and self._data.affine.rank > 1:
            self._affine = self._try(self._data.affine, affine=True)
            yield from self._if_exact()
        if self.mostly_sparse and not self._leader.exact:
            yield from self.persistently(patient=True)

    def among_inliers(self) -> Iterator[Candidate]:
        """Yield the exact answer for the shorter columns, if outliers have raised the rank."""
        data, rank = self._data, self._data.rank
        for samples in (data.linear, data.affine):
            if samples.shorter and samples.shorter.rank < min(rank, samples.rank):
                inliers = Data(take_columns(data.Y, samples.shorter.columns), data.precision)
                yield from SquarePlan(inliers, True, self._rng, self._budget).quickly()
                return

    def from_atoms(self, model: Model, error: float) -> Iterator[Candidate]:
        """Yield the exact answer near a model, whose atoms have this relative error, if any."""
        best, A = self._linear, model.A
        if model.offset.any():
            best = self._affine = self._affine or BestRows(self._data.affine, self._budget, True)
            A = self._data.with_offset_atom(A, model.offset)
        polish_dictionary(best, like(A, best.W), error, self._rng)
        yield from self._if_exact()

    def persistently(self, patient: bool) -> Iterator[Candidate]:
        """Yield the best rows after annealing from one start after another, whatever they are."""
        leader = self._leader
        if leader is not self._linear:
            persevere(leader, self._rng, patient=False)
        # An offset that leads may yet be zero.
        if not leader.exact:
            persevere(self._linear, self._rng, patient)
        if patient and self._affine and self._offset_may_help and not self.any_verified:
            persevere(self._affine, self._rng, patient=False)
        yield self.candidate()

    def rough_atoms(self) -> np.ndarray:
        """Return the atoms that the search for no offset had reached."""
        best = self._linear
        return to_host(best.samples.basis @ namespace(best.W).linalg.inv(best.W))

    def candidate(self) -> Candidate:
        """Return the best rows so far. An offset is taken away, and the rows verified again."""
        if self._offset_may_be_an_atom:
            assert self._leader.verdict
            X, Z = self._leader.verdict.codes.X[1:], self._data.linear.T @ self._data.Y
            self._linear.consider(unit_rows(namespace(Z).linalg.solve(Z @ Z.T, Z @ X.T).T))
            persevere(self._linear, self._rng)
        best = self._leader
        samples, W, verdict = best.samples, best.W, best.verdict
        if len(best.given):
            atoms = to_host(samples.basis @ namespace(W).linalg.inv(W))
            rows = (W @ samples.T)[1:, :-1]
            shifted = self._data.about(self._data.offset_of(atoms[:, :1]))
            samples = (
                len(best.samples.columns) < len(shifted.columns) and shifted.without_long_columns()
            ) or shifted
            W = completed(independent_rows(unit_rows(rows @ samples.basis)))
            verdict = judge(samples, W @ samples.T, self._budget)
            if best.verdict and len(W) == len(rows):
                verdict.verified[:] &= best.verdict.verified[1:]
        verdict = verdict or judge(samples, W @ samples.T, self._budget)
        return exact_candidate(samples, W, verdict, self._budget, self._insisted)

    @property
    def _leader(self) -> BestRows:
        linear, affine = self._linear, self._affine
        if affine is None or affine.verdict is None or linear.exact:
            return linear
        ahead = len(affine.verified) - 1 > len(linear.verified)
        return (
            affine
            if affine.exact or ahead or affine.mostly_sparse > linear.mostly_sparse
            else linear
        )

    @property
    def _offset_may_be_an_atom(self) -> bool:
        """If X's columns share one sum, as with k ones in each, any atom can pose as the offset."""
        best = self._leader
        if not (best.exact and len(best.given) and best.samples.rank == self._data.linear.rank):
            return False
        assert best.verdict
        xp, X = namespace(best.W), best.verdict.codes.X
        return bool(xp.all(xp.abs(xp.sum(X, axis=1)) > 0.9 * xp.sum(xp.abs(X), axis=1)))

    @property
    def _offset_may_help(self) -> bool:
        verdict = self._linear.verdict
        return not (
            self._budget.expired or (verdict and (verdict.exact or verdict.every_row_has_zeros))
        )

    def _if_exact(self) -> Iterator[Candidate]:
        if self._leader.exact:
            yield self.candidate()

    def _try(self, samples: Samples, affine: bool) -> BestRows:
        """Run the tuned path. First without suspected outliers, which make it imprecise."""
        without = None
        if shorter := samples.without_long_columns():
            try_quickly(without := BestRows(shorter, self._budget, affine), self._rng)
            if without.exact or self._budget.expired:
                return without
        try_quickly(best := BestRows(samples, self._budget, affine), self._rng)
        if without and without.mostly_sparse and len(without.verified) > len(best.verified):
            return without
        return best
