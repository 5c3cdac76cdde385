"""Weigh a blurred view of each entry of X by its row's prior: is it zero, and if not, what?"""

import math

import numpy as np

from spudref.arrays import Array, cast, namespace
from spudref.solvers.model import HIGHEST_RATE, Prior
from spudref.threads import once

# Odds beyond these are certainties, and far smaller ones are slow subnormals in float32.
MOST_LOG_ODDS = 40.0
# Student's density at zero over the normal one's, from nearly normal tails to those of speech.
TAILS = np.geomspace(0.02, 3, 100)
LOG_HEIGHTS = np.array(
    [math.lgamma(0.5 / t + 0.5) - math.lgamma(0.5 / t) + 0.5 * math.log(2 * t) for t in TAILS]
)
SLOPES = np.gradient(LOG_HEIGHTS, TAILS)
# Nonzeros that stood out less than this from the noise could not be told from zeros.
LEAST_CONTRAST = 6.0


class Weighing:
    """The posterior of each entry, from a `view` of it with Gaussian error of variance `blur`.

    A blurred nonzero is taken to be Student's too, with the blur added to its power.

    Attributes
    ----------
    view, blur : ndarray of shape (n, p)
    chance : ndarray of shape (n, p)
        That the entry is nonzero.
    score : ndarray of shape (n, p)
        The derivative of minus the log density of the view.
    """

    def __init__(self, view: Array, blur: Array, prior: Prior) -> None:
        def column(values: np.ndarray) -> Array:
            return cast(values[:, None], view)

        self._xp = xp = namespace(view)
        self.view, self.blur, tails = view, blur, prior.tails
        self._squares, self._width, sharp = view * view, blur + column(prior.powers), 1 / blur
        tailed = self._squares * column(tails)
        tailed += self._width
        self._log_tail = xp.log(tailed / self._width)
        self._log_nonzero = self._log_tail * column(-0.5 - 0.5 / tails)
        self._log_nonzero += column(np.interp(tails, TAILS, LOG_HEIGHTS) + np.log(prior.rates))
        self._log_nonzero -= 0.5 * xp.log(self._width * sharp)
        surprise = self._squares * sharp
        odds = column(np.log1p(-prior.rates)) - self._log_nonzero
        odds -= 0.5 * surprise
        xp.exp(odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS), out=odds)
        self.chance = 1 / (1 + odds)
        odds *= self.chance  # now the chance of a zero

        self._soft = column(1 + tails) / tailed
        soft = self.chance * self._soft
        stiffness = odds * sharp + soft
        self.score = view * stiffness
        self._parts, self._curve = (odds, sharp, soft, stiffness), column(2 * tails / (1 + tails))

    @once
    def bend(self) -> Array:
        """The second derivative. Doubt between zero and nonzero lowers it, and so do tails."""
        odds, sharp, soft, stiffness = self._parts
        del self._parts
        sharp -= self._soft
        odds *= self.chance
        odds *= sharp
        odds *= sharp
        soft *= self._soft * self._curve
        odds += soft
        odds *= self._squares
        stiffness -= odds
        return stiffness

    @once
    def mean(self) -> Array:
        """The expected X."""
        return self.view - self.blur * self.score

    @once
    def sparse(self) -> Array:
        """X with exact zeros wherever zero is the likelier value."""
        return (self.chance > 0.5) * self.view * (1 - self.blur * self._soft) + 0.0  # not -0

    @once
    def log_density(self) -> np.ndarray:
        """Of each view under the prior, up to a constant."""
        return self._log_nonzero - np.log(self.chance * np.sqrt(self.blur))

    def sums(self, weights: Array) -> Array:
        """Return what `next_prior` needs, with these weights on the columns."""
        pulls, showing = self._soft * self._squares - 1, self.chance / self._width
        parts = self.chance, showing, showing * pulls, self.chance * self._log_tail, self.blur
        return self._xp.stack([part @ weights for part in (*parts, self.chance * pulls)])


def next_prior(prior: Prior, sums: np.ndarray, weight: float, p: int, noise: np.ndarray) -> Prior:
    """Return the prior after one step of Fisher's scoring, on p columns of this total weight.

    `noise` is the blur that the noise alone gives each row.
    """
    (counts, showing, growth, logs, blur, pull), t = sums, prior.tails
    counts, growth, blur = counts + 1e-3, growth / (showing + 1e-30), blur / p
    slope = np.interp(t, TAILS, SLOPES)
    slope += (logs / t - pull - counts) / (2 * t * counts) - growth / (1 + t)
    # The information about the tails is close to 1.5 / (1 + 1.2 t)², and the step is short.
    change = np.clip(slope * (1 + 1.2 * t) ** 2 / 2, -t / 2, 0.1 + t / 2)
    tails = np.clip(t + change, TAILS[0], TAILS[-1])
    growth = np.log1p(np.maximum(growth, -0.9)) * (1 + 3 * t) - 2 * (tails - t) / (1 + t)
    powers = (prior.powers + blur) * np.exp(growth.clip(-1.5, 1.5)) - blur
    rates = np.clip(counts / weight, 1e-4, HIGHEST_RATE)
    return Prior(rates, np.sqrt(np.maximum(powers, LEAST_CONTRAST * noise)), tails)
