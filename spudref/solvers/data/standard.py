"""Put Y's rows in units of their own, so that the user's units decide nothing."""

import numpy as np

from spudref.arrays import column_lengths, unit_columns
from spudref.solvers.model import Model, Noise
from spudref.solvers.precision import Precision

# The scales ignore by how much a column outgrows the longest few, this many for each row.
LONG_PER_ROW = 5
# Columns this many times longer still are left out, since their squares could overflow float32.
WILD = 1e3
# If each fifth of the columns is this many times longer than the last, so is its noise.
SPREAD = 4.0
# A column with less than this share of the mean energy is silence.
QUIET_COLUMN = 0.04


def middle(Y: np.ndarray) -> np.ndarray:
    """Return a mean of Y's columns, of shape (m, 1), that a few far ones cannot move."""
    some = Y[:, :: 1 + Y.shape[1] // 256]
    median = np.median(some, axis=1, keepdims=True)  # so that a constant row's mean is exact
    weights = _taming(Y := Y - median) ** 2
    return median + Y @ weights[:, None] / weights.sum()


def loud_columns(energies: np.ndarray, n: int) -> np.ndarray:
    """Mark the columns to search for n atoms in. Silence would count, and mislead it."""
    loud = energies > QUIET_COLUMN * np.mean(np.minimum(energies, 30 * np.quantile(energies, 0.9)))
    return loud | (loud.mean() > 0.75 or loud.sum() < 4 * n)


def _taming(Y: np.ndarray) -> np.ndarray:
    """Return the factors, at most 1, that cut the longest few columns down to the next."""
    (m, p), sizes = Y.shape, np.abs(Y)
    place = p - 1 - min(LONG_PER_ROW * m, p // 4)
    large = np.partition(sizes, place, axis=1)[:, place, None]
    lengths = (sizes / np.where(large > 0, large, np.inf)).sum(axis=0) + 1e-300
    return np.minimum(np.partition(lengths, place)[place] / lengths, 1)


class Standardised:
    """Columns of Y, centred, with rows of one size, and within the span that they vary in.

    Attributes
    ----------
    Y : ndarray of shape (r, q)
        r is the number of rows, unless they depend on each other.
    taming : ndarray of shape (q,)
        Factors that make the longest columns no longer than the rest.
    origin : ndarray of shape (r, 1)
        Where Y's own zero lies.
    rounding : float
        The deviation of the rounding error in an entry.
    """

    def __init__(self, Y: np.ndarray, rank: int, precision: Precision) -> None:
        lengths = unit_columns(Y / (np.abs(Y).max(axis=1, keepdims=True) + 1e-300))[1]
        self._shortest = None
        if np.diff(np.log(np.quantile(lengths, [0.1, 0.3, 0.5, 0.7, 0.9]))).min() > np.log(SPREAD):
            Y, self._shortest = Y / lengths, float(lengths.min())
        self._centre, self._precision = middle(Y), precision
        Y = Y - self._centre
        taming = _taming(Y)
        tame = taming * WILD > 1
        Y, self.taming = Y if tame.all() else Y.compress(tame, axis=1), taming[tame]
        scales = column_lengths((Y * self.taming).T)[:, None] / Y.shape[1] ** 0.5
        constant = scales <= 16 * precision.relative * np.abs(self._centre)
        self._scales = np.where(constant, 1e-3 * scales[~constant].min(initial=1), scales)
        self.Y, self._span = Y / self._scales, None
        if 0 < rank < len(Y) and rank < Y.shape[1] // 2:
            self._span = np.linalg.svd(self.Y * self.taming, full_matrices=False)[0][:, :rank]
            self._span *= ~constant  # exactly, or balancing the rows would blow the rounding up
            self._scales, self.Y = self._scales * (len(Y) / rank) ** 0.5, self._span.T @ self.Y
            self.Y /= (len(Y) / rank) ** 0.5
        self.origin = self.enter(-self._centre)
        stored = np.maximum(
            precision.relative * (np.abs(self._centre) + scales), precision.absolute
        )
        self.rounding = float(np.max(stored / self._scales * ~constant))

    @property
    def is_rescaled(self) -> bool:
        """Whether the columns were brought to one length, since their noise grows with it."""
        return self._shortest is not None

    @property
    def is_off_centre(self) -> int:
        """Return 0 if Y's zero is near the centre, 1 if it is among the samples, and 2 if not."""
        distance = (
            float(np.sum(np.linalg.lstsq(self.Y * self.taming, self.origin, rcond=1e-6)[0] ** 2))
            * self.Y.shape[1]
        )
        return int(distance > 0.1 + 3 * len(self.Y) / self.Y.shape[1]) + int(distance > len(self.Y))

    def enter(self, directions: np.ndarray) -> np.ndarray:
        """Return columns of shape (m,), such as atoms, in these units."""
        directions = directions / self._scales
        return directions if self._span is None else self._span.T @ directions

    def leave(self, directions: np.ndarray) -> np.ndarray:
        """Undo `enter`."""
        return self._scales * (directions if self._span is None else self._span @ directions)

    def in_users_units(self, model: Model, has_offset: bool) -> Model:
        """Return a model of these columns as one of Y."""
        assert model.prior
        noise = model.noise
        level = float(noise.levels.mean()) if noise else self.rounding
        if noise and self._span is not None:
            inside = self._span @ noise.colour(np.eye(len(self.Y)))
            outside = np.eye(len(inside)) - self._span @ self._span.T
            noise = Noise.of(inside @ inside.T + np.mean(noise.levels**2) * outside)
        units = self._scales[:, 0] * (self._shortest or 1)
        noise = noise and Noise(noise.levels * units, noise.correlation)
        if self._shortest:
            prior = model.prior.scaled(np.array(self._shortest))
            return Model(self.leave(model.A), 0 * self._centre, noise, prior, Precision(level))
        # Y's zero may lie outside the span, as it does if a row is constant.
        beside = self._centre + self.leave(self.origin)
        has_offset |= bool(np.abs(beside / self._scales).max() > max(level, 1e-9))
        offset = has_offset * (self._centre + self.leave(model.offset)) + 0.0
        return Model(self.leave(model.A), offset, noise, model.prior, self._precision)
