"""Weigh a blurred view of each entry of X by its row's prior: is it zero, and if not, what?"""

import math
from functools import cached_property

import numpy as np

from spudref.solvers.model import HIGHEST_RATE, Prior

# Odds beyond these are certainties, and far smaller ones are slow subnormals in float32.
MOST_LOG_ODDS = 40.0
# Student's density at zero over the normal one's, from nearly normal tails to those of speech.
TAILS = np.geomspace(0.02, 3, 100)
LOG_HEIGHTS = np.array(
    [math.lgamma(0.5 / t + 0.5) - math.lgamma(0.5 / t) + 0.5 * math.log(2 * t) for t in TAILS]
)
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
    score, bend : ndarray of shape (n, p)
        The first and second derivatives of minus the log density of the view.
    """

    def __init__(self, view: np.ndarray, blur: np.ndarray, prior: Prior) -> None:
        def column(values: np.ndarray) -> np.ndarray:
            return values.astype(view.dtype)[:, None]

        self.view, self.blur, self._prior, tails = view, blur, prior, prior.tails
        self._squares, self._width, sharp = view * view, blur + column(prior.powers), 1 / blur
        tailed = self._squares * column(tails)
        tailed += self._width
        self._log_tail = np.log(tailed / self._width)
        self._log_nonzero = self._log_tail * column(-0.5 - 0.5 / tails)
        self._log_nonzero += column(np.interp(tails, TAILS, LOG_HEIGHTS) + np.log(prior.rates))
        self._log_nonzero -= 0.5 * np.log(self._width * sharp)
        surprise = self._squares * sharp
        odds = column(np.log1p(-prior.rates)) - self._log_nonzero
        odds -= 0.5 * surprise
        np.exp(np.clip(odds, -MOST_LOG_ODDS, MOST_LOG_ODDS, out=odds), out=odds)
        self.chance = 1 / (1 + odds)
        odds *= self.chance  # now the chance of a zero

        self._soft = column(1 + tails) / tailed
        soft = self.chance * self._soft
        stiffness = odds * sharp + soft
        self.score = view * stiffness
        # Doubt between zero and nonzero flattens the density, and so do heavy tails.
        sharp -= self._soft
        odds *= self.chance
        odds *= sharp
        odds *= sharp
        soft *= self._soft * column(2 * tails / (1 + tails))
        odds += soft
        odds *= self._squares
        self.bend = stiffness - odds

    @cached_property
    def mean(self) -> np.ndarray:
        """The expected X."""
        return self.view - self.blur * self.score

    @cached_property
    def sparse(self) -> np.ndarray:
        """X with exact zeros wherever zero is the likelier value."""
        return np.where(self.chance > 0.5, self.view * (1 - self.blur * self._soft), 0)

    @cached_property
    def log_density(self) -> np.ndarray:
        """Of each view under the prior, up to a constant."""
        return self._log_nonzero - np.log(self.chance * np.sqrt(self.blur))

    def fitted_prior(self, weights: np.ndarray, noise: np.ndarray) -> Prior:
        """Return the prior after one step of Fisher's scoring, with these weights on columns.

        `noise` is the blur that the noise alone gives each row.
        """
        prior, t = self._prior, self._prior.tails
        counts = self.chance @ weights + 1e-3
        pulls = self._soft * self._squares - 1
        showing = self.chance / self._width
        growth = (showing * pulls) @ weights / (showing @ weights + 1e-30)
        logs, pull = (self.chance * self._log_tail) @ weights, (self.chance * pulls) @ weights
        slope = np.interp(t, TAILS, np.gradient(LOG_HEIGHTS, TAILS))
        slope += (logs / t - pull - counts) / (2 * t * counts) - growth / (1 + t)
        # The information about the tails is close to 1.5 / (1 + 1.2 t)², and the step is short.
        change = np.clip(slope * (1 + 1.2 * t) ** 2 / 2, -t / 2, 0.1 + t / 2)
        tails = np.clip(t + change, TAILS[0], TAILS[-1])
        growth = np.log1p(np.maximum(growth, -0.9)) * (1 + 3 * t) - 2 * (tails - t) / (1 + t)
        blur = self.blur @ weights / len(weights)
        powers = (prior.powers + blur) * np.exp(growth.clip(-1.5, 1.5)) - blur
        rates = np.clip(counts / weights.sum(), 1e-4, HIGHEST_RATE).astype(float)
        return Prior(rates, np.sqrt(np.maximum(powers, LEAST_CONTRAST * noise)), tails)
