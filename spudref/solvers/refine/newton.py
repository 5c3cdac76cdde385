"""The Newton step on the atoms and the offset, and their standard errors, from one sweep.

The information is taken as one matrix for the rows of A times one for its columns. That assumes
rows of X that are nonzero independently. But only samples where row i is zero show how far atom j
leans towards atom i, so pairs with few such samples are corrected one by one.
"""

from collections.abc import Callable

import numpy as np

from spudref.solvers.coding.propagation import Filter
from spudref.solvers.refine.sweeping import Sums

# A pair's correction at most multiplies its step by one more than this: X lags behind A.
MOST_STRETCH = 3.0
# A sum of rows of X is constant if it typically misses 1 by less than this.
CONSTANT_SUM = 0.08


class Newton:
    """The likelihood's slope and curvature around a model with unit atoms.

    Attributes
    ----------
    step : ndarray of shape (m, n + 1)
        For the atoms, and then the offset.
    remaining : ndarray of shape (n,)
        How far each atom seems to be from the maximum.
    standard_errors, offset_error : ndarray of shape (n,), and float
        Of the atoms, as sines, and of the offset, as a length.
    constant_code : ndarray of shape (n,), or None
        A w with w X = 1, as when each sample has k ones. Any offset could then be part of the
        atoms, so the step leaves it alone.
    """

    def __init__(self, filter: Filter, sums: Sums) -> None:
        white, axes, noise, self._A = filter.A, filter.axes, filter.noise, filter.model.A
        (m, n), gradient = white.shape, sums.gradient.copy()
        pull = filter.gains * sums.passed_spread
        gradient[:, :n] -= (axes * pull) @ (filter.mixing * np.sqrt(filter.doubt))

        passed = np.clip(sums.passed / sums.weight, 1e-30, 1)
        unsure = np.append(np.maximum(sums.unsure, 0), 0)
        usage = sums.usage + np.diag(unsure + 1e-6 * sums.usage.diagonal() + 1e-30)
        inverse, self.constant_code = np.linalg.inv(usage), None
        code = -inverse[n, :n] / inverse[n, n]
        # The median, since the few miscoded columns would otherwise seem to set the offset.
        if np.median(np.abs(1 - code @ sums.some_codes)) < CONSTANT_SUM:
            self.constant_code = code
            inverse -= np.outer(inverse[n], inverse[n]) / inverse[n, n]
        stretch = axes * np.sqrt(1 / passed - 1)
        step = (gradient + stretch @ (stretch.T @ gradient)) @ inverse

        actual = sums.actual + 1e-30
        usual = np.outer(passed @ (axes.T @ white) ** 2 + 1e-30, usage.diagonal()[:n])
        lacking = np.maximum(1 / actual - 2 / usual, 0) * (1 - np.eye(n))
        leanings = white.T @ gradient[:, :n]
        whole = noise.colour(step[:, :n] + white @ (lacking * leanings))
        step[:, :n] += white @ (np.minimum(lacking, MOST_STRETCH / usual) * leanings)
        self.step = noise.colour(step)
        self.step[:, :n] = self._across(self.step[:, :n])
        self.remaining = np.linalg.norm(self._across(whole), axis=0)

        # Rows near Gaussian can turn into each other at no cost, which shows in this determinant.
        coupling = np.outer(sums.coupling, sums.coupling)
        determinant = np.maximum(1 - coupling / (actual * actual.T), 1 / sums.count)
        self._lacking = MOST_STRETCH * lacking + (1 / determinant - 1) / actual * (1 - np.eye(n))
        self._root = np.hstack(
            [
                _root_of_diagonal(noise.levels)
                if noise.correlation is None
                else noise.colour(np.eye(m)),
                noise.colour(stretch),
            ]
        )
        self._inverse = inverse.diagonal()[:n]
        self.standard_errors = self.errors(np.asarray)
        self.offset_error = float(np.sqrt(abs(inverse[n, n]) * np.sum(self._root**2))) + 1e-12

    def _across(self, moves: np.ndarray) -> np.ndarray:
        """Remove the part of each atom's move that only changes its length."""
        return moves - self._A * (self._A * moves).sum(axis=0)

    def errors(self, leave: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return each atom's standard error as a sine, in the coordinates that `leave` maps to."""
        A, root = leave(self._A), leave(self._root)
        squares = (A * A).sum(axis=0)
        across = np.sum(root**2) - ((root.T @ A) ** 2).sum(axis=0) / squares
        apart = np.maximum(squares[:, None] - (A.T @ A) ** 2 / squares, 0)
        variances = np.maximum(across, 0) * self._inverse + (apart * self._lacking).sum(axis=0)
        return np.sqrt(np.abs(variances) / squares) + 1e-30


def _root_of_diagonal(levels: np.ndarray) -> np.ndarray:
    """Return diag(levels), folded to at most 64 columns. Long atoms barely meet any one."""
    rows = np.arange(len(levels))
    return (
        levels[:, None]
        * (rows[:, None] % 64 == rows[:64])
        * np.where(np.sin(rows**2) < 0, -1, 1)[:, None]
    )
