"""The posterior of X under the model, by expectation propagation.

Two steps alternate. A linear filter gives a *view* of each entry of X: the entry plus a Gaussian
*blur*, from the noise and from the errors of a *guess* at the other entries. The prior then weighs
each view, which gives the next guess. The guess's variance, or *doubt*, is a row factor times a
column factor, so that one SVD of A serves every column's filter.
"""

from dataclasses import dataclass

import numpy as np

from spudref.arrays import Array, cast, namespace, take_columns, to_host, unit_columns, zeros
from spudref.solvers.coding.guided import noisy_codes
from spudref.solvers.coding.weighing import Weighing
from spudref.solvers.model import Model
from spudref.threads import once

# Undamped, columns with far more nonzeros than average oscillate.
DAMPING = 0.8
# A column whose misfit is this many standard deviations too large counts as noisier.
EXCESS_DEVIATIONS = 3.0
# A guess is never this many times less certain than the prior, or a column could run away.
MOST_DOUBT = 10.0
# A pass is fastest on about this many entries at once.
PASS_ENTRIES = 2**18


@dataclass(eq=False)
class Guess:
    """What one pass hands to the next.

    Attributes
    ----------
    values : array of shape (n, p)
    spread : array of shape (p,)
        Times a row's doubt and the column's noise, it is the variance of an entry.
    loudness : array of shape (p,)
        A column's energy over the usual one, or 1 if it is less.
    """

    values: Array
    spread: Array
    loudness: Array

    @classmethod
    def blank(cls, model: Model, Y: Array) -> "Guess":
        """Return the guess that X is zero. Its doubt is the prior's variance."""
        assert model.prior
        usual = float(model.prior.variances @ (model.A**2).sum(axis=0))
        loudness = (((Y - cast(model.offset, Y)) ** 2).sum(axis=0) / usual).clip(1, None)
        return cls(zeros((model.A.shape[1], Y.shape[1]), Y), loudness, loudness)

    @classmethod
    def greedy(cls, model: Model, Y: Array) -> tuple["Guess", np.ndarray]:
        """Return greedy codes, and their doubt. With more atoms than rows, zeros can go astray."""
        assert model.noise and model.prior  # noqa: PT018
        A, lengths = unit_columns(model.noise.whiten(model.A))
        Z = model.noise.whiten(Y - cast(model.offset, Y))
        codes = noisy_codes(cast(A, Y), Z, len(A), model.prior.scaled(lengths).price)
        values, sizes = codes.dense(len(lengths)) / cast(lengths[:, None], Y), cast(codes.sizes, Y)
        guess = cls(values, (sizes + 0.5) / (len(A) + 0.5 - sizes), cls.blank(model, Y).loudness)
        return guess, len(A) / len(lengths) / lengths**2

    def of_columns(self, columns: Array) -> "Guess":
        """Return a copy for some of the columns."""
        kept = take_columns(self.values, columns)
        return Guess(kept, self.spread[columns], self.loudness[columns])


class Filter:
    """The linear step, for one model and one `doubt` in each row.

    Attributes
    ----------
    A : ndarray of shape (m, n)
        The atoms, in the coordinates where the noise is white.
    axes, gains, mixing : ndarray of shape (m, r), (r,) and (r, n)
        The SVD of A √doubt.
    """

    def __init__(self, model: Model, doubt: np.ndarray) -> None:
        assert model.noise and model.prior  # noqa: PT018
        self.model, self.prior, self.noise, self.doubt = model, model.prior, model.noise, doubt
        self.A, root = model.noise.whiten(model.A), np.sqrt(doubt)
        self.axes, self.gains, self.mixing = np.linalg.svd(self.A * root, full_matrices=False)
        reach, shares = self.mixing.T * self.gains, doubt[:, None] * self.mixing.T**2
        unseen = np.maximum(doubt - shares.sum(axis=1), 0)[:, None]
        gains, to_view = self.gains[:, None], root[:, None] * reach
        self._parts = model.A, self.axes, gains**2, reach**2 + 1e-30, to_view, shares, unseen
        self._copies: dict[object, list[Array]] = {}

    def parts_like(self, Y: Array) -> list[Array]:
        """Return the matrices that a pass over Y multiplies by."""
        if (key := (type(Y), Y.dtype, str(Y.device))) not in self._copies:
            self._copies[key] = [cast(part, Y) for part in self._parts]
        return self._copies[key]

    def usual_doubt(self) -> np.ndarray:
        """Return the next pass's doubt by the prior alone, so that it depends on no column."""
        shares, passed, rates = self.mixing.T**2, 1 / (1 + self.gains**2), self.prior.rates
        unseen = np.maximum(1 - shares.sum(axis=1), 0) * (len(rates) > len(passed))
        blur = (
            self.doubt * (shares @ passed + unseen) / (shares @ (self.gains**2 * passed) + 1e-300)
        )
        return np.minimum(blur * rates / (1 - rates), self.prior.variances)


class Posterior:
    """One pass of both steps, in Y's dtype. Columns count as at least ``least`` times as noisy.

    Attributes
    ----------
    passed : ndarray of shape (r, p)
        The share of the noise along each axis that is left in the residual.
    misfit : ndarray of shape (p,)
        Of each column, given the guess. By the model it is χ² with m degrees of freedom.
    excess, column_noise : ndarray of shape (p,)
        How many times noisier than the model each column looks, and is taken to be. At least 1.
    X : Weighing
        The view of X and its blur, weighed by the prior.
    """

    def __init__(self, filter: Filter, Y: Array, guess: Guess, least: Array = None) -> None:
        self.filter, self.guess, self._xp, m = filter, guess, (xp := namespace(Y)), len(Y)
        self.model, self.prior, self.noise = filter.model, filter.prior, filter.noise
        self.A, self.axes = filter.A, filter.axes
        A, self._axes, powers, reach, to_view, shares, unseen = filter.parts_like(Y)

        residual = Y - A @ guess.values
        residual -= cast(self.model.offset, Y)
        residual = self.noise.whiten(residual)
        along = self._axes.T @ residual
        self.passed = 1 / (1 + powers * guess.spread)
        self._kept, self._outside = along * self.passed, None
        self.misfit = xp.einsum("ij,ij->j", self._kept, along)
        if m > len(along):
            residual -= self._axes @ along
            self.misfit += xp.einsum("ij,ij->j", residual, residual)
            self._outside = residual
        # Past the limit, the excess soon rises to the whole misfit, or X would absorb the rest.
        limit = m + EXCESS_DEVIATIONS * (2 * m) ** 0.5
        self.excess = (xp.minimum(2 * (self.misfit - limit) + m, self.misfit) / m).clip(1, None)
        self.column_noise = self.excess if least is None else xp.maximum(self.excess, least)

        inverse_gain = 1 / (reach @ self.passed)
        view = to_view @ self._kept
        view *= inverse_gain
        view += guess.values
        # A sum of positive terms, where the usual 1 / gain - doubt would cancel to nothing.
        blur = shares @ self.passed
        if len(blur) > m:
            blur += unseen
        blur *= self.column_noise
        blur *= inverse_gain
        self.X = Weighing(view, blur, self.prior)

    @once
    def residual(self) -> Array:
        """Of the expected X, with shape (m, p), where the noise is white."""
        residual, outside, self._outside = self._axes @ self._kept, self._outside, None
        if outside is not None:
            residual += outside
        return residual

    @property
    def _doubts(self) -> Array:
        rows = cast(self.filter.doubt[:, None], self.passed)
        return rows * (self.guess.spread * self.column_noise)

    @once
    def evidence(self) -> np.ndarray:
        """The logarithm of each white column's density under the model, up to a constant."""
        total = self.X.blur + self._doubts
        counted_twice = np.log(total) + (self.X.view - self.guess.values) ** 2 / total
        entries = (self.X.log_density + 0.5 * counted_twice).sum(axis=0)
        # Two more degrees than the noise has pay for each column's own noise level.
        volume = (len(self.A) + 2) * np.log(self.column_noise) - np.log(self.passed).sum(axis=0)
        return entries - 0.5 * (volume + self.misfit / self.column_noise)

    def next_guess(
        self, damping: float = DAMPING, rows: np.ndarray | None = None
    ) -> tuple[Guess, np.ndarray]:
        """Return the mean, without the part that only echoes the view's own error, and its doubt.

        If the ``rows``' doubt is given, no column's guess depends on another column.
        """
        X, xp = self.X, self._xp
        # The share of a change in the view that the mean ignores, and a second estimate of it.
        parts = X.blur * X.bend, X.blur * X.score * X.score

        def odds(share: Array, fisher: Array) -> Array:
            return (1 - share).clip(1e-3, None) / (xp.maximum(share, 0.7 * fisher) + 1e-20)

        if rows is None:
            means = [part.mean(axis=1)[:, None] for part in parts]
            shape = odds(*means) / odds(*(part.mean() for part in means))
        else:
            shape = cast(self.prior.relative_odds[:, None], X.view)
        wanted = X.blur * shape
        wanted *= odds(*(part.mean(axis=0) for part in parts))
        largest = cast(MOST_DOUBT * self.prior.variances[:, None], wanted)
        wanted = xp.minimum(wanted, largest * self.guess.loudness)
        values = X.view - (X.blur + wanted) * X.score
        if damping < 1:
            values += (1 - damping) * (self.guess.values - values)
            wanted += (1 - damping) * (self._doubts - wanted)
        wanted /= self.column_noise
        doubt = to_host(wanted.mean(axis=1)).astype(float) if rows is None else rows
        spread = cast(1 / (len(doubt) * doubt), wanted) @ wanted
        return Guess(values, spread, self.guess.loudness), doubt
