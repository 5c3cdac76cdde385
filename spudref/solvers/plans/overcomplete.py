"""Search for more atoms than rows, and make them exact where Y has no noise."""

from collections.abc import Iterator

import numpy as np

from spudref.arrays import to_host, unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate, Finding, Kind
from spudref.solvers.checks.exact.atoms import AtomVerdict, judge_atoms
from spudref.solvers.coding import Coder
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.data import Data
from spudref.solvers.data.directions import Directions
from spudref.solvers.data.standard import loud_columns
from spudref.solvers.data.whitening import Samples
from spudref.solvers.model import FEW_ROWS, Model, Noise
from spudref.solvers.refine.compromise import compromise
from spudref.solvers.refine.sharpening import sharpen
from spudref.solvers.starts.growing import draw_atoms, further_atoms, grow_and_prune, slot_count

# An atom must explain twice a dimension's share of a sample, but with few rows no more than this.
HIGHEST_PRICE = 0.15
# A search uses this many columns for each atom, needs this many, and finds at most this many
# atoms for each row. Any more are found among the columns that they leave unexplained.
COLUMNS_PER_ATOM, FEWEST_PER_ATOM, ATOMS_PER_ROW = 50, 8, 4
ROUNDS = 12
# Atoms are worth fitting if Y costs less than this share of what random directions cost in them,
# after two rounds and at the end.
SPARSE_COSTS = (0.8, 0.7)
# With this many rows, one search shows reliably whether Y is sparse.
MANY_ROWS = 32
# With more columns unexplained than this, they are part of the data and not outliers.
MOST_OUTLIERS = 0.3


class OvercompletePlan:
    """Atoms of any number, in the directions of some whitened samples."""

    def __init__(self, samples: Samples, rng: np.random.Generator, budget: Budget) -> None:
        self.directions, self.rng, self.budget = Directions(samples, rng), rng, budget
        self._price = min(2 / samples.rank, HIGHEST_PRICE)

    def search(self, n_atoms: int | None, cheapness: float, loud: bool) -> np.ndarray | None:
        """Return rough atoms in Y's coordinates, or None if Y is no sparser in them than noise.

        A low price serves long codes and close atoms. With `loud`, short columns are left out.
        """
        Z, lengths, rng, budget = (
            self.directions.Z,
            self.directions.lengths,
            self.rng,
            self.budget,
        )
        Z = Z[:, loud_columns(lengths**2, 2 * (n_atoms or len(Z))) | (not loud)]
        (m, q), price = Z.shape, self._price * cheapness
        most = n_atoms or min(ATOMS_PER_ROW * m, q // FEWEST_PER_ATOM)
        if most <= m and not n_atoms:
            return None
        Z = Z[:, : max(500, int(COLUMNS_PER_ATOM / cheapness**0.5 * (n_atoms or 2 * m)))]
        budget.begin("searching", 2 + ROUNDS)
        atoms = draw_atoms(Z, n_atoms or m + 1, rng)
        random = draw_atoms(rng.standard_normal((m, 300)), 300, rng)
        for rounds, limit in zip((2, int(ROUNDS / cheapness**0.5)), SPARSE_COSTS, strict=True):
            atoms = grow_and_prune(
                atoms, Z, price, rounds, rng, budget, most=0 if n_atoms else most
            )
            budget.check()
            ours, theirs = (
                pursue(atoms, part, slot_count(m), price, rough=True).costs(price).mean()
                for part in (Z[:, -500:], random)
            )
            if ours > limit * theirs and m >= (MANY_ROWS if n_atoms else FEW_ROWS + 1):
                return None
        return self.directions.leave(atoms)

    def sharpened(self, A: np.ndarray, error: float = 1.0) -> tuple[np.ndarray, bool]:
        """Return better atoms, and whether most columns are exactly sparse in them."""
        some = slice(2 * COLUMNS_PER_ATOM * A.shape[1])
        atoms, variance = self._sharpen(self.directions.enter(A), some, error)
        return self.directions.leave(atoms), not variance

    def repeated_directions(self, n_atoms: int | None) -> Iterator[Candidate]:
        """Yield the directions that occur at several lengths, if they are the atoms.

        With few atoms in each column, those repeats are the best evidence.
        """
        directions = self.directions
        atoms = directions.Z[:, directions.varied]
        # Coarse whole numbers repeat countless directions by chance.
        most = min(
            directions.repeats.sum() / FEWEST_PER_ATOM, 4 * (n_atoms or ATOMS_PER_ROW * len(atoms))
        )
        if len(atoms) < atoms.shape[1] < most:
            alone = directions.repeats[directions.varied].sum() / directions.repeats.sum()
            verdict = judge_atoms(atoms, directions, self.rng, alone=True)
            if 0.5 < verdict.verified.mean() < 1:  # rounding can part an atom's shortest samples
                atoms = atoms[:, verdict.verified]
                verdict = judge_atoms(atoms, directions, self.rng, alone=True)
            if verdict.verified.all() and (
                (len(atoms) == 2 and alone > 0.5) or verdict.explained.all()
            ):
                yield self._candidate(verdict, missing=False)

    def completed(self, A: np.ndarray) -> Candidate:
        """Verify exact atoms, drop those that fail, and hunt for others in what is left."""
        best = current = judge_atoms(self.directions.enter(A), self.directions, self.rng)
        # Each pass must verify more atoms or drop some, and few problems need over three.
        for _ in range(8):
            if self.budget.expired or not len(current.evidence):
                break
            if current.verified.all():
                trial = self._hunt(current)
                if trial is None or trial.verified.sum() <= len(current.verified):
                    return self._candidate(current, _rescues_many(current, trial))
                current = trial
            elif current.verified.mean() < 0.4:
                break  # too little to build on
            else:
                current = self._judged(current.atoms[:, current.verified], current.evidence)
            best = max(best, current, key=lambda verdict: verdict.verified.sum())
        return self._candidate(best, missing=bool(best.verified.all()))

    def _sharpen(
        self, atoms: np.ndarray, columns: np.ndarray | slice, error: float = 1.0
    ) -> tuple[np.ndarray, float]:
        Z, tolerances = self.directions.Z[:, columns], self.directions.tolerances[columns]
        return sharpen(atoms, Z, min(self._price / 2, error), tolerances, self.budget)

    def _judged(self, atoms: np.ndarray, columns: np.ndarray) -> AtomVerdict:
        return judge_atoms(self._sharpen(atoms, columns)[0], self.directions, self.rng)

    def _hunt(self, known: AtomVerdict) -> AtomVerdict | None:
        """Judge the known atoms with new ones beside them, learned from the unexplained columns."""
        n, left = len(known.verified), np.flatnonzero(~known.explained)[: len(known.evidence)]
        count = min(max(n // 8, 2), len(left) // 3)
        if not count:
            return None
        Z, rng, budget = self.directions.Z[:, left], self.rng, self.budget
        # Explained samples must stay the majority, for they set the level of the residuals.
        columns = np.union1d(known.evidence, left[: len(known.evidence) // 2])
        new = further_atoms(known.atoms, Z[:, :0], Z, 1e-4, count, rng, budget)
        several = self._judged(np.hstack([known.atoms, new]), columns)
        if several.verified.sum() > n:
            return several
        # Spare atoms can share out a rare atom's few samples, so that none of them verifies.
        atoms = np.hstack([known.atoms, draw_atoms(Z, 1, rng)])
        for price in (self._price, self._price / 5):
            atoms = grow_and_prune(atoms, Z, price, 3, rng, budget, fixed=n)
        one = self._judged(np.hstack([known.atoms, atoms[:, n:]]), columns)
        return one if one.verified.sum() > n else several

    def _candidate(self, verdict: AtomVerdict, missing: bool) -> Candidate:
        directions, explained = self.directions, verdict.explained
        unexplained = 1 - max(
            explained.mean(), directions.repeats @ explained / directions.repeats.sum()
        )
        # Values such as ±1 make some columns sparse in wrong atoms. The rest recur; outliers don't.
        missing |= np.mean(~explained & (directions.repeats > 1)) > 0.01 and len(verdict.atoms) > 2
        hidden = _leave_together(verdict.atoms, directions.Z[:, ~explained][:, :500])
        mixed = verdict.pinned & ~verdict.verified
        findings = (
            Finding.of_atoms(
                "determined",
                ~verdict.pinned,
                verdict.pinned.mean(),
                "atoms are not determined by the codes. More varied samples would help.",
            ),
            Finding.of_atoms(
                "mixtures",
                mixed,
                mixed.mean(),
                "atoms could be mixtures of others. More samples may help.",
            ),
            Finding.of_whole(
                "complete",
                missing or hidden or (unexplained > MOST_OUTLIERS and len(verdict.atoms) > 2),
                unexplained,
                f"{unexplained:.0%} of the columns have no sparse code, and may hold further "
                "atoms. More samples would help.",
            ),
        )
        samples = directions.samples
        model = Model(directions.leave(verdict.atoms), samples.offset, precision=samples.precision)
        kind = (
            Kind.EXACT if verdict.verified.mean() > 0.5 > unexplained and not hidden else Kind.POOR
        )
        return Candidate(model, findings, (kind, verdict.verified.sum(), -unexplained))


def _leave_together(atoms: np.ndarray, Z: np.ndarray) -> bool:
    """Whether two columns leave the atoms' span in one direction, as outliers have no cause to."""
    span = np.linalg.qr(atoms)[0]
    outside, lengths = unit_columns(Z - span @ (span.T @ Z))
    outside = outside[:, lengths > 1e-4]
    return bool(np.any(np.abs(np.triu(outside.T @ outside, 1)) > 1 - 1e-9))


def _rescues_many(known: AtomVerdict, trial: AtomVerdict | None) -> bool:
    """Whether new atoms, though unverified, explain more outliers than they could fit."""
    if trial is None:
        return False
    new = len(trial.verified) - len(known.verified)
    return bool(np.count_nonzero(trial.explained & ~known.explained) > 2 * new)


def verified(data: Data, plan: OvercompletePlan, A: np.ndarray) -> Candidate:
    """Complete and verify exact atoms. If they can take up their offset, they do.

    They can if some sum of X's rows is constant, as with k ones in each column.
    """
    candidate = plan.completed(A)
    if (model := candidate.model).offset.any():
        X = Coder(model)(to_host(data.Y)[:, data.columns[: COLUMNS_PER_ATOM * A.shape[1]]])
        X = X[:, np.count_nonzero(X, axis=0) < data.rank - 1]  # outliers have no say
        weights = np.linalg.lstsq(X.T, np.ones(X.shape[1]))[0]
        if X.shape[1] > 2 * len(X) and np.allclose(weights @ X, 1, atol=1e-4):
            plan = OvercompletePlan(data.linear, plan.rng, plan.budget)
            return plan.completed(plan.sharpened(model.A + model.offset * weights, 1e-4)[0])
    return candidate


def exact_near(
    data: Data, model: Model, rng: np.random.Generator, budget: Budget
) -> Iterator[Candidate]:
    """Yield the exact answer near a model that is right to about five digits, if there is one."""
    samples, A = data.linear, model.A
    if model.offset.any():
        plan = OvercompletePlan(data.affine, rng, budget)
        A, exact = plan.sharpened(data.with_offset_atom(A, model.offset), 1e-6)
        if not (exact and A[-1, 0]):
            return
        samples = data.about(data.offset_of(A[:, :1]))
        A = (A[:, 1:] - A[:, :1] * A[-1, 1:] / A[-1, 0])[:-1]
    plan = OvercompletePlan(samples, rng, budget)
    A, exact = plan.sharpened(A, 1e-4)
    if exact and (candidate := verified(data, plan, A)).model.A.shape[1] != samples.rank:
        yield candidate


def representation(data: Data, n: int, rng: np.random.Generator, budget: Budget) -> Candidate:
    """Return n atoms that represent Y well, for when no true ones were found."""
    samples = data.linear
    Y = to_host(samples.Y)[:, samples.columns[samples.parallel_classes[0]]]
    A, level = compromise(Y, n, samples.rank, rng, budget)
    advice = (
        f"No {n} atoms were found in which Y is sparse up to noise, as is usual for natural "
        "signals. A is trained to represent Y well, but other dictionaries may do as well."
    )
    model = Model(A, samples.offset, Noise(np.full(len(A), level)), precision=samples.precision)
    return Candidate(
        model, (Finding.of_whole("zeros", True, np.nan, advice),), (Kind.REPRESENTATION,)
    )
