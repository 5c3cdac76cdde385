"""Verify the rows that each attempt finds, and remember the best."""

import math

import numpy as np

from spudref.arrays import Array, identity, like, namespace, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.checks.exact import Verdict, judge, settled_level
from spudref.solvers.data.subset import Subset, search_column_count
from spudref.solvers.data.whitening import Samples
from spudref.solvers.refine.polish import NEARLY_EXACT, polish
from spudref.solvers.rows import completed, independent_rows


class BestRows:
    """The best rows so far.

    Attributes
    ----------
    W : array of shape (n, n)
        Until `verdict` is set, only a rough guess.
    given : array of shape (0, n) or (1, n)
        For samples whose last row is constant, the row that picks it. It is always first.
    verdict : Verdict or None
        The verdict on `W`, once some rows were exactly sparse.
    attempts, fruitless : int
        Of `persevere`: in all, and since a row was last verified.
    has_shown_zeros : bool
        Whether any row so far has had more zeros than chance gives.
    """

    def __init__(self, samples: Samples, budget: Budget, affine: bool = False) -> None:
        self.samples, self.budget = samples, budget
        self.W = identity(samples.rank, samples.T)
        self.given = unit_rows(samples.basis[-1:]) if affine else self.W[:0]
        self.verdict: Verdict | None = None
        self.attempts = self.fruitless = 0
        self.has_shown_zeros = False

    @property
    def exact(self) -> bool:
        """Whether every row has been verified."""
        return self.verdict is not None and self.verdict.exact

    @property
    def mostly_sparse(self) -> bool:
        """Whether most rows have exact zeros, which rules out noise."""
        return self.verdict is not None and (
            self.verdict.sparse or self.verdict.verified[len(self.given) :].mean() > 0.5
        )

    @property
    def verified(self) -> Array:
        """The rows of `W` that have been verified."""
        return self.W[like(self.verdict.verified, self.W)] if self.verdict else self.given

    def consider(self, rows: Array) -> None:
        """Verify ``rows``, swapping any for a sparser rival, and keep them if they are the best.

        There may be any number of rows. Where they are dependent, the earlier ones stay.
        """
        nonzeros = math.inf
        while len(rows) and not self.budget.expired:
            given = len(self.given)
            W = completed(independent_rows(namespace(rows).concat([self.given, rows])))
            verdict = judge(self.samples, W @ self.samples.T, self.budget, given)
            promising = verdict.sparse or verdict.verified[given:].any()
            if promising and (self.verdict is None or verdict.merit > self.verdict.merit):
                self.W, self.verdict, self.has_shown_zeros = W, verdict, True
            if not verdict.swaps or verdict.nonzeros >= nonzeros:
                return
            nonzeros, mixing = verdict.nonzeros, np.eye(len(W))
            for row, (other, multiple) in verdict.swaps.items():
                if np.count_nonzero(mixing[other]) == 1:  # two rows must not swap into each other
                    mixing[row, other] = -multiple
            rows = self._tidied(unit_rows(like(mixing, W) @ W), list(verdict.swaps))

    def _tidied(self, W: Array, swapped: list[int]) -> Array:
        """Polish the swapped rows, since one ratio of entries is not precise enough."""
        n, q = self.samples.Z.shape
        subset = Subset(self.samples, np.arange(0, q, max(1, q // search_column_count(n))))
        rows = like(swapped, W)
        polished, levels = polish(subset, W[rows], self.budget, NEARLY_EXACT)
        settled = levels < settled_level(self.samples, W)
        W[rows[settled]] = polished[settled]
        return W
