"""Combine the tests into a verdict on each row."""

from dataclasses import dataclass, field, replace

import numpy as np

from spudref.arrays import Array, like, namespace, to_host
from spudref.solvers.budget import Budget
from spudref.solvers.checks.exact.evidence import (
    EQUAL,
    SYMMETRIC_ROWS,
    Evidence,
    gather_evidence,
    rests_on_copies,
    with_single_atoms,
)
from spudref.solvers.checks.exact.rigidity import no_essential_zero, probes_vanish
from spudref.solvers.checks.exact.rivals import Swaps, find_rivals
from spudref.solvers.checks.exact.zeros import Zeros, sparse_codes
from spudref.solvers.data.whitening import Samples

# Evidence from some of the columns holds for all of them, and this many is usually plenty.
SAMPLE_PER_ROW, SAMPLE_BASE = 8, 100
# Among this many samples per atom, all of one atom each, a lone sample is one too.
LONE_SAMPLE_COMPANY = 10
# The share of zeros that a row of discrete values needs.
PLAIN_ZERO_SHARE = 0.45
# Below this n² q, the exact test of every row is cheap enough to run regardless.
SMALL_WORK = 1e6
# A swap that saves this many nonzeros in a sample of the columns saves some in all of them.
SURE_GAIN = 12


@dataclass(frozen=True, eq=False)
class Verdict:
    """What verification found.

    Attributes
    ----------
    codes : Zeros
        X, with exact zeros.
    verified : ndarray of bool, shape (n,)
    swaps : dict
        For a row i that can be made sparser, the best (j, c): subtract c times row j.
    discrete : bool
        Whether the nonzeros repeat their values, so that a row is only sure once all rows are.
    sparse : bool
        Whether most rows have many exact zeros, which rules out noise even if none is verified.
    rigid : ndarray of bool, shape (n,), optional
        The rows that their zeros determine, if that was tested apart.
    """

    codes: Zeros
    verified: np.ndarray
    swaps: Swaps = field(default_factory=dict)
    discrete: bool = False
    sparse: bool = False
    rigid: np.ndarray | None = None

    @property
    def exact(self) -> bool:
        """Whether every row passed."""
        return bool(self.verified.all())

    @property
    def every_row_has_zeros(self) -> bool:
        """Whether no row is nearly full, as one that held an offset would be."""
        xp, X = namespace(self.codes.X), self.codes.X
        fullest, samples = xp.max(xp.count_nonzero(X, axis=1)), self.codes.column_counts > 0
        return int(fullest) < int(samples.sum()) - 2 * len(X) and self.sparse

    @property
    def nonzeros(self) -> int:
        """The nonzeros in X."""
        return int(self.codes.column_counts.sum())

    @property
    def merit(self) -> tuple[int, int]:
        """Orders verdicts: more verified rows first, and then a sparser X."""
        return int(self.verified.sum()), -self.nonzeros


def judge(samples: Samples, W: Array, budget: Budget, given: int = 0) -> Verdict:
    """Verify the rows of W Y.

    W has shape (n, m), with n the rank of Y, and ``W @ samples.basis`` has unit rows. The first
    ``given`` rows pass untested: they are the constant row that stands for an offset.
    """
    codes = replace(sparse_codes(samples, W), given=given)
    n, columns = len(W), codes.informative
    if not len(columns):
        return Verdict(codes, np.full(n, n == 1))
    if codes.column_counts.max() == 1:
        return Verdict(codes, _one_atom_per_sample(codes), sparse=len(columns) > n)
    rng = np.random.default_rng(0)  # the verdict depends on the data and the rows alone
    size = SAMPLE_PER_ROW * n + SAMPLE_BASE
    if len(columns) > 1.5 * size:
        sample = np.sort(rng.choice(columns, size, replace=False))
        verdict = _judge_columns(samples, codes, sample, rng, budget, thorough=False)
        if verdict.exact or verdict.swaps:
            return verdict
    return _judge_columns(samples, codes, columns, rng, budget, thorough=True)


def _one_atom_per_sample(codes: Zeros) -> np.ndarray:
    """No X is sparser than one nonzero a column, but any n samples can be written that way.

    So can copies of them. The evidence is that a direction recurs with another length or sign.
    """
    X, xp = codes.X, namespace(codes.X)
    highest = xp.max(xp.where(X != 0, X, -xp.inf), axis=1)
    lowest = xp.min(xp.where(X != 0, X, xp.inf), axis=1)
    varied = to_host(highest - lowest > max(EQUAL, codes.tolerance) * xp.abs(highest))
    in_company = codes.column_counts.sum() >= LONE_SAMPLE_COMPANY * len(X) and varied.mean() > 0.5
    return np.full(len(X), len(X) == 1 or varied.all() or in_company)


def _judge_columns(
    samples: Samples,
    codes: Zeros,
    columns: np.ndarray,
    rng: np.random.Generator,
    budget: Budget,
    *,
    thorough: bool,
) -> Verdict:
    evidence, classes = gather_evidence(codes, samples.weights, columns, rng)
    verdict = _weigh(codes, evidence, rng, budget, thorough)
    if rests_on_copies(evidence):
        return replace(verdict, verified=np.arange(len(verdict.verified)) < codes.given)
    if verdict.exact or not thorough or evidence.distinct == len(columns):
        return verdict
    if verdict.swaps and len(verdict.verified) > SYMMETRIC_ROWS:
        return verdict
    credited = with_single_atoms(evidence, classes, to_host(samples.weights)[columns])
    if credited is not evidence and (second := _weigh(codes, credited, rng, budget, True)).exact:
        return second
    return verdict


def _weigh(
    codes: Zeros, evidence: Evidence, rng: np.random.Generator, budget: Budget, thorough: bool
) -> Verdict:
    rigid = probes_vanish(evidence, rng)
    n, q = evidence.X.shape
    least_gain = 1 if thorough else SURE_GAIN
    beaten, swaps = find_rivals(evidence, evidence.zero_counts >= n, least_gain, budget)
    # The exact test costs n² q a row, which is wasted on a large X that a swap will change.
    if thorough and (not swaps or n * n * q < SMALL_WORK):
        rigid |= no_essential_zero(evidence, ~rigid, budget)
    verified, plain = rigid & ~beaten & ~_has_strays(evidence), _plainly_sparse(evidence)
    if codes.given and n > SYMMETRIC_ROWS:
        verified[1:] &= ~_may_hold_a_hidden_row(evidence)
    verified[: codes.given] = plain[: codes.given] = True
    discrete = not np.all(verified & plain) and any(evidence.agreements)
    if discrete:
        verified &= plain
    return Verdict(codes, verified, swaps, discrete, np.mean(rigid & plain) > 0.5, rigid)


def _may_hold_a_hidden_row(evidence: Evidence) -> np.ndarray:
    """Mark the rows, after the constant one, that may mix two rows of 0s and 1s.

    With k ones in each column, the constant row takes the place of a true one, which no pair of
    rows shows. What the other rows lack of k is then the sum of that row and this one's.
    """
    X = np.abs(to_host(evidence.X[1:] / evidence.scales))
    X /= X.max(axis=1, keepdims=True) + 1e-300
    others = X.sum(axis=0) - X
    lacking = np.mean(others < others.max(axis=1, keepdims=True) - len(X) * evidence.window, axis=1)
    return (lacking < 0.75) & (np.mean(X > 0, axis=1) > 0.75 * lacking)


def _has_strays(evidence: Evidence) -> np.ndarray:
    """Mark the rows whose nonzeros crowd just above the tolerance: zeros that were not reached."""
    xp = namespace(evidence.X)
    sizes = xp.abs(evidence.X)

    def nonzeros_below(multiple: float) -> np.ndarray:
        below = xp.sum(sizes < multiple * evidence.tolerance, axis=1, dtype=xp.int32)
        return to_host(below) - evidence.zero_counts

    lowest = nonzeros_below(10)
    return lowest > 3 if lowest.max() <= 3 else lowest > 3 + 2 * (nonzeros_below(100) - lowest)


def _plainly_sparse(evidence: Evidence) -> np.ndarray:
    """Mark the rows with more zeros than a mixture of rows of discrete values has.

    Whole-number combinations of such rows are zero at up to 3/8 of the samples where they are
    active, besides the n - 1 that any row can choose.
    """
    n = len(evidence.X)
    chosen = max(n - 3, 0)  # with fewer rows there is hardly any choice
    # Repeats are natural when there are few rows, but may be copies, so they count in part.
    weights = np.sqrt(evidence.weights)
    zeros = to_host(evidence.zeros @ like(weights, evidence.zeros, evidence.zeros.dtype))
    absent = PLAIN_ZERO_SHARE**n  # columns that are all zero are not in the evidence
    share = (PLAIN_ZERO_SHARE - absent) / (1 - absent)
    mostly_zero = zeros - chosen >= share * (weights.sum() - chosen)
    return mostly_zero & (evidence.zero_counts >= n - 1 + chosen)
