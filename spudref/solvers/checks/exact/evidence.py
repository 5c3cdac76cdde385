"""The columns that count as evidence. A repeat multiplies accidental zeros as well as true ones."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spudref.arrays import Array, like, namespace, take_columns, to_host
from spudref.solvers.checks.exact import ties
from spudref.solvers.checks.exact.zeros import Zeros, spare_zeros_needed
from spudref.solvers.data.repeats import distinct_columns

# Values this close are equal, even in data that could tell them apart.
EQUAL = 1e-8
# With up to this many rows, and fewer directions per row than this, symmetry is a risk.
SYMMETRIC_ROWS, FEW_DIRECTIONS = 5, 5
FEWEST_MIXED = 0.12
# A column counts for at most this many times the median repeats.
USUAL_REPEATS = 5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Columns of X, scaled to about equal length, with parallel ones counted once.

    Attributes
    ----------
    X : array of shape (n, q)
        The first `distinct` columns are not parallel. Any others are single-atom samples that
        have earned a second mention.
    scales : array of shape (q,)
        What each column was multiplied by.
    repeats : ndarray of shape (q,)
        The samples that each column stands for.
    distinct : int
    tolerance : float
        What counted as zero.
    given : int
        1 if the first row is the constant one, whose values say nothing.
    """

    X: Array
    scales: Array
    repeats: np.ndarray
    distinct: int
    tolerance: float
    given: int

    @property
    def window(self) -> float:
        """The relative distance within which two values are equal."""
        return max(EQUAL, self.tolerance)

    @cached_property
    def weights(self) -> np.ndarray:
        """The repeats, cut to what is usual, so that a few much-copied columns decide nothing.

        With few rows, nothing is cut if the much-repeated columns are all the single atoms.
        """
        n, repeats = len(self.X), self.repeats
        if n <= SYMMETRIC_ROWS and _stands_out(self, repeats)[: self.distinct].sum() == n:
            return repeats
        return np.minimum(repeats, USUAL_REPEATS * np.sort(repeats)[len(repeats) // 2])

    @cached_property
    def zeros(self) -> Array:
        """A float32 matrix that is 1 where X is zero."""
        xp = namespace(self.X)
        return xp.astype(self.X == 0, xp.float32)

    @cached_property
    def zero_counts(self) -> np.ndarray:
        """The zeros in each row."""
        return to_host(namespace(self.X).sum(self.zeros, axis=1)).astype(np.float64)

    @cached_property
    def column_counts(self) -> np.ndarray:
        """The nonzeros in each column."""
        return len(self.X) - to_host(namespace(self.X).sum(self.zeros, axis=0))

    @cached_property
    def agreements(self) -> tuple[float, float]:
        """The chances that two values of a row, and two ratios of a pair of rows, are equal."""
        return ties.agreements(
            to_host((self.X / self.scales)[self.given :, : self.distinct]), self.window
        )


def gather_evidence(
    codes: Zeros, weights: Array, columns: np.ndarray, rng: np.random.Generator
) -> tuple[Evidence, np.ndarray]:
    """Return the distinct ones among the given columns of X, and the class of each given column.

    ``weights`` scales each of X's columns to about equal length.
    """
    X, scales = take_columns(codes.X, columns), weights[like(columns, weights)]
    X *= scales
    kept, classes = distinct_columns(X, max(EQUAL, codes.tolerance), rng)
    if len(kept) < len(columns):
        X, scales = take_columns(X, kept), scales[like(kept, X)]
    return Evidence(
        X, scales, np.bincount(classes), len(kept), codes.tolerance, codes.given
    ), classes


def rests_on_copies(evidence: Evidence) -> bool:
    """Return whether a few rows' few directions may look sparse only by how often each recurs.

    Discrete values give a small, symmetric set of directions, with many bases as sparse as each
    other. Only samples of one atom that stand out from the rest can single one out.
    """
    n, repeats = len(evidence.X), evidence.repeats
    if n > SYMMETRIC_ROWS or evidence.distinct >= FEW_DIRECTIONS * n:
        return False
    mixed = repeats[evidence.column_counts > 1]
    if n > 2 and mixed.sum() < FEWEST_MIXED * repeats.sum() and any(evidence.agreements):
        return True  # n much-copied columns and a handful of others look the same
    return bool(mixed.max(initial=1) > 2 and np.count_nonzero(_stands_out(evidence, repeats)) < n)


def _stands_out(evidence: Evidence, mentions: np.ndarray) -> np.ndarray:
    """Mark the columns of one atom that recur far more often than any mixed column.

    None does if they are too many for the mixed ones. When atoms are chosen independently, many
    samples of one atom for each of two mean few samples of three.
    """
    counts = np.minimum(evidence.column_counts, 3).astype(int)
    _, ones, twos, more = np.bincount(counts, evidence.repeats, minlength=4)
    rate = min(2 * (twos + 1) / (ones + 1), 20)  # of a Poisson count of atoms
    expected = ones * (math.expm1(rate) - rate - rate**2 / 2) / rate
    single = (counts == 1) & (more <= 2 * expected + 3)
    commonest = evidence.repeats[counts > 1].max(initial=1)
    return single & (mentions > (2 * commonest if commonest > 1 else 1))


def with_single_atoms(evidence: Evidence, classes: np.ndarray, scales: np.ndarray) -> Evidence:
    """Mention again the samples that use one atom alone, where their repeats are no accident.

    Such samples are parallel by nature, and with n = 2 or very sparse X they are most of the
    evidence. They count if repetition sets them apart from the mixed samples, and those are sparse
    too. ``classes`` and ``scales`` describe the columns that the evidence was gathered from.
    """
    n, repeats, counts = len(evidence.X), evidence.repeats, evidence.column_counts
    single, full = counts == 1, repeats[counts == n].sum()
    if (full > 0.75 * repeats.sum()) if n == 2 else (full > 0.5 * repeats[~single].sum()):
        return evidence
    mentions = repeats
    if not evidence.agreements[0] and n > 2:
        if evidence.agreements[1]:
            return evidence  # equal ratios of continuous values are the mark of a wrong basis
        # With continuous values, a sample of the very same length is a copy.
        lengths = np.round(np.log(scales) / evidence.window / 10)
        mentions = np.bincount(np.unique([classes, lengths], axis=1)[0].astype(int))
    spare = spare_zeros_needed(evidence.distinct, evidence.tolerance)
    extra = np.minimum(mentions - 1, spare) * _stands_out(evidence, mentions)
    if np.count_nonzero(extra) < (n if n <= SYMMETRIC_ROWS else 1):
        return evidence
    order = np.concatenate([np.arange(len(extra)), np.repeat(np.arange(len(extra)), extra)])
    return replace(
        evidence,
        X=take_columns(evidence.X, order),
        scales=evidence.scales[like(order, evidence.X)],
        repeats=(repeats / (1 + extra))[order],
    )
