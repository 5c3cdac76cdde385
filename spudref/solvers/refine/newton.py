"""The Newton step on the atoms and the offset, and their standard errors, from one posterior.

The information is taken as one matrix for the rows of A times one for its columns. That assumes
rows of X that are nonzero independently. But only samples where row i is zero show how far atom j
leans towards atom i, so pairs with few such samples are corrected one by one.
"""

from collections.abc import Callable

import numpy as np

from spudref.solvers.coding.propagation import Posterior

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
    offset_error : float
        The standard error of the offset, as a length.
    constant_code : ndarray of shape (n,), or None
        A w with w X = 1, as when each sample has k ones. Any offset could then be part of the
        atoms, so the step leaves it alone.
    """

    def __init__(self, posterior: Posterior) -> None:
        X, white, axes, noise = posterior.X, posterior.A, posterior.axes, posterior.noise
        (m, n), dtype, self._A = white.shape, X.view.dtype, posterior.model.A
        weights, guess = 1 / posterior.column_noise, posterior.guess
        codes = np.concatenate([X.mean, np.ones_like(X.mean[:1])])
        gradient = ((posterior.residual * weights) @ codes.T).astype(float)
        pull = posterior.gains * (posterior.passed @ guess.spread)
        gradient[:, :n] -= (axes * pull) @ (posterior.mixing * np.sqrt(guess.doubt))

        passed = np.clip((posterior.passed @ weights).astype(float) / weights.sum(), 1e-30, 1)
        telling = (1 / (passed * m)).astype(dtype) @ posterior.passed + (1 - len(passed) / m)
        telling *= weights
        usage = ((codes * telling) @ codes.T).astype(float)
        unsure = np.maximum((X.blur * (1 - X.blur * X.bend)) @ telling, 0)
        usage += np.diag(np.append(unsure, 0) + 1e-6 * usage.diagonal() + 1e-30)
        inverse, self.constant_code = np.linalg.inv(usage), None
        code = -inverse[n, :n] / inverse[n, n]
        # The median, since the few miscoded columns would otherwise seem to set the offset.
        if np.median(np.abs(1 - code @ X.mean[:, :500])) < CONSTANT_SUM:
            self.constant_code = code
            inverse -= np.outer(inverse[n], inverse[n]) / inverse[n, n]
        stretch = axes * np.sqrt(1 / passed - 1)
        step = (gradient + stretch @ (stretch.T @ gradient)) @ inverse

        self.squares = X.mean * X.mean
        actual = (np.maximum(X.bend, 0) @ self.squares.T).astype(float) + 1e-30
        usual = np.outer(passed @ (axes.T @ white) ** 2 + 1e-30, usage.diagonal()[:n])
        lacking = np.maximum(1 / actual - 2 / usual, 0) * (1 - np.eye(n))
        leanings = white.T @ gradient[:, :n]
        whole = noise.colour(step[:, :n] + white @ (lacking * leanings))
        step[:, :n] += white @ (np.minimum(lacking, MOST_STRETCH / usual) * leanings)
        self.step = noise.colour(step)
        self.step[:, :n] = self._across(self.step[:, :n])
        self.remaining = np.linalg.norm(self._across(whole), axis=0)

        # Rows near Gaussian can turn into each other at no cost, which shows in this determinant.
        coupling = np.outer(*[(X.score * X.mean).sum(axis=1).astype(float)] * 2)
        determinant = np.maximum(1 - coupling / (actual * actual.T), 1 / len(weights))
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
        self.offset_error = float(np.sqrt(abs(inverse[n, n]) * np.sum(self._root**2))) + 1e-12

    def _across(self, moves: np.ndarray) -> np.ndarray:
        """Remove the part of each atom's move that only changes its length."""
        return moves - self._A * (self._A * moves).sum(axis=0)

    def errors(self, leave: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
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
