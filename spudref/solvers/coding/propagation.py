"""The posterior of X under the model, by expectation propagation.

Two steps alternate. A linear filter gives a *view* of each entry of X: the entry plus a Gaussian
*blur*, from the noise and from the errors of a *guess* at the other entries. The prior then weighs
each view, which gives the next guess. The guess's variance, or *doubt*, is a row factor times a
column factor, so that one SVD of A serves every column's filter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.coding.guided import noisy_codes
from spudref.solvers.coding.weighing import Weighing
from spudref.solvers.model import Model, Prior

# Undamped, columns with far more nonzeros than average oscillate.
DAMPING = 0.8
# A column whose misfit is this many standard deviations too large counts as noisier.
EXCESS_DEVIATIONS = 3.0
# A guess is never this many times less certain than the prior, or a column could run away.
MOST_DOUBT = 10.0


@dataclass(eq=False)
class Guess:
    """What one pass hands to the next.

    Attributes
    ----------
    values : ndarray of shape (n, p)
    doubt, spread : ndarray of shape (n,) and (p,)
        Their product, times the column's noise, is the variance of an entry.
    loudness : ndarray of shape (p,)
        A column's energy over the usual one, or 1 if it is less.
    """

    values: np.ndarray
    doubt: np.ndarray
    spread: np.ndarray
    loudness: np.ndarray

    @classmethod
    def blank(cls, model: Model, Y: np.ndarray) -> "Guess":
        """Return the guess that X is zero."""
        assert model.prior
        doubt = model.prior.variances
        energies = np.square(Y - model.offset.astype(Y.dtype)).sum(axis=0)
        loudness = np.maximum(energies / float(doubt @ (model.A**2).sum(axis=0)), 1)
        return cls(np.zeros((len(doubt), len(loudness)), Y.dtype), doubt, loudness, loudness)

    @classmethod
    def greedy(cls, model: Model, Y: np.ndarray) -> "Guess":
        """Guess greedy codes. With more atoms than rows, a blank guess can go astray."""
        assert model.noise and model.prior  # noqa: PT018
        A, lengths = unit_columns(model.noise.whiten(model.A))
        Z = model.noise.whiten(Y - model.offset.astype(Y.dtype))
        codes = noisy_codes(A.astype(Y.dtype), Z, len(A), model.prior.scaled(lengths).price)
        values = codes.dense(len(lengths)) / lengths.astype(Y.dtype)[:, None]
        spread = ((codes.sizes + 0.5) / (len(A) + 0.5 - codes.sizes)).astype(Y.dtype)
        return cls(values, len(A) / len(lengths) / lengths**2, spread, cls.blank(model, Y).loudness)

    def of_columns(self, columns: np.ndarray) -> "Guess":
        """Return a copy for some of the columns."""
        kept = self.values[:, columns], self.doubt.copy(), self.spread[columns]
        return Guess(*kept, self.loudness[columns])


class Posterior:
    """One pass of both steps, in Y's dtype. Columns count as at least ``least`` times as noisy.

    Attributes
    ----------
    A : ndarray of shape (m, n)
        The atoms, in the coordinates where the noise is white.
    axes, gains, mixing : ndarray of shape (m, r), (r,) and (r, n)
        The SVD of A √doubt.
    passed : ndarray of shape (r, p)
        The share of the noise along each axis that is left in the residual.
    residual : ndarray of shape (m, p)
        Of the expected X, in those coordinates.
    misfit : ndarray of shape (p,)
        Of each column, given the guess. By the model it is χ² with m degrees of freedom.
    excess, column_noise : ndarray of shape (p,)
        How many times noisier than the model each column looks, and is taken to be. At least 1.
    X : Weighing
        The view of X and its blur, weighed by the prior.
    """

    def __init__(
        self, model: Model, Y: np.ndarray, guess: Guess, least: np.ndarray | float = 0.0
    ) -> None:
        assert model.noise and model.prior  # noqa: PT018
        self.model, self.prior, self.noise, self.guess = model, model.prior, model.noise, guess
        m, dtype = len(Y), Y.dtype
        self.A, root = model.noise.whiten(model.A), np.sqrt(guess.doubt)
        self.axes, self.gains, self.mixing = np.linalg.svd(self.A * root, full_matrices=False)
        axes, reach = self.axes.astype(dtype), self.mixing.T * self.gains

        residual = Y - model.A.astype(dtype) @ guess.values
        residual -= model.offset.astype(dtype)
        residual = model.noise.whiten(residual)
        along = axes.T @ residual
        self.passed = 1 / (1 + np.outer((self.gains**2).astype(dtype), guess.spread))
        kept = along * self.passed
        self.residual = axes @ kept
        self.misfit = np.einsum("ij,ij->j", kept, along)
        if m > len(along):
            residual -= axes @ along
            self.residual += residual
            self.misfit += np.einsum("ij,ij->j", residual, residual)
        # Past the limit, the excess soon rises to the whole misfit, or X would absorb the rest.
        limit = m + EXCESS_DEVIATIONS * (2 * m) ** 0.5
        self.excess = np.clip(2 * (self.misfit - limit) + m, m, np.maximum(self.misfit, m)) / m
        self.column_noise = np.maximum(self.excess, least)

        inverse_gain = 1 / ((reach**2 + 1e-30).astype(dtype) @ self.passed)
        view = (root[:, None] * reach).astype(dtype) @ kept
        view *= inverse_gain
        view += guess.values
        # A sum of positive terms, where the usual 1 / gain - doubt would cancel to nothing.
        shares = guess.doubt[:, None] * self.mixing.T**2
        blur = shares.astype(dtype) @ (self.passed * self.column_noise)
        if len(root) > m:
            unseen = np.maximum(guess.doubt - shares.sum(axis=1), 0)
            blur += np.outer(unseen.astype(dtype), self.column_noise)
        blur *= inverse_gain
        self.X = Weighing(view, blur, model.prior)

    @cached_property
    def _doubts(self) -> np.ndarray:
        rows = self.guess.doubt.astype(self.passed.dtype)
        return np.outer(rows, self.guess.spread * self.column_noise)

    @cached_property
    def evidence(self) -> np.ndarray:
        """The logarithm of each white column's density under the model, up to a constant."""
        total = self.X.blur + self._doubts
        counted_twice = np.log(total) + (self.X.view - self.guess.values) ** 2 / total
        entries = (self.X.log_density + 0.5 * counted_twice).sum(axis=0)
        # Two more degrees than the noise has pay for each column's own noise level.
        volume = (len(self.A) + 2) * np.log(self.column_noise) - np.log(self.passed).sum(axis=0)
        return entries - 0.5 * (volume + self.misfit / self.column_noise)

    def fitted_prior(self) -> Prior:
        """Return the prior that these views suggest."""
        return self.X.fitted_prior(1 / self.column_noise, 1 / (self.A**2).sum(axis=0))

    def next_guess(self, damping: float = DAMPING, rows: np.ndarray | None = None) -> Guess:
        """Return the mean, without the part that only echoes the view's own error.

        If the ``rows``' doubt is given, no column's guess depends on another column.
        """
        X, dtype = self.X, self.passed.dtype
        # The share of a change in the view that the mean ignores, and a second estimate of it.
        ignored, fisher = X.blur * X.bend, X.blur * X.score**2

        def odds(axis: int | None) -> np.ndarray:
            share = ignored.mean(axis, keepdims=True)
            rest = np.maximum(share, 0.7 * fisher.mean(axis, keepdims=True))
            return np.maximum(1 - share, 1e-3) / (rest + 1e-20)

        if rows is None:
            wanted = X.blur * (odds(1) / odds(None)) * odds(0)
        else:
            shape = self.prior.rates / (1 - self.prior.rates)
            wanted = X.blur * (shape / np.median(shape)).astype(dtype)[:, None] * odds(0)
        largest = (MOST_DOUBT * self.prior.variances).astype(dtype)
        np.minimum(wanted, np.outer(largest, self.guess.loudness), out=wanted)
        values = X.view - (X.blur + wanted) * X.score
        values += (1 - damping) * (self.guess.values - values)
        wanted += (1 - damping) * (self._doubts - wanted)
        wanted /= self.column_noise
        doubt = wanted.mean(axis=1).astype(float) if rows is None else rows
        spread = (1 / (len(doubt) * doubt)).astype(dtype) @ wanted
        return Guess(values, doubt, spread, self.guess.loudness)
