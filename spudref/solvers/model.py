"""Y = A X + offset + noise: the one model, for tall, square and over-complete A."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spudref.arrays import Array, cast, unit_columns
from spudref.solvers.precision import Precision

# Rows with tails this heavy peak at every scale, and not only at that of the noise.
HEAVY_TAILS = 0.6
# With up to this many rows, one atom is often alone in a sample, and wrong atoms give short codes.
FEW_ROWS = 7
# Atoms with a larger cosine may each do the work of the other.
TWIN_COSINE = 0.9
# The rate of a row with no zeros. At 1, the odds of a zero would have no logarithm.
HIGHEST_RATE = 0.999


@dataclass(frozen=True, eq=False)
class Prior:
    """Each entry of a row of X is zero, or else has Student's distribution.

    Attributes
    ----------
    rates : ndarray of shape (n,)
        Each row's share of nonzeros.
    scales : ndarray of shape (n,)
        Of the nonzeros.
    tails : ndarray of shape (n,)
        One over their degrees of freedom: near 0 for Gaussian values, and 1 for Cauchy's.
    """

    rates: np.ndarray
    scales: np.ndarray
    tails: np.ndarray

    @property
    def parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The three arrays, in order."""
        return self.rates, self.scales, self.tails

    @cached_property
    def is_heavy(self) -> bool:
        """Whether most rows are mostly small rather than mostly zero, as those of speech are."""
        return bool(np.median(self.tails) > HEAVY_TAILS and np.median(self.rates) > 0.25)

    @property
    def is_dense(self) -> bool:
        """Whether no row has zeros."""
        return bool(self.rates.min() >= HIGHEST_RATE)

    @property
    def pace(self) -> float:
        """How fast a fit moves, at most 1. With few zeros, X lags far behind the atoms."""
        return min(1.0, 1.5 * (1 - float(self.rates.mean())))

    def scaled(self, factors: np.ndarray) -> "Prior":
        """Return the prior of rows that have been multiplied by these factors."""
        return replace(self, scales=self.scales * np.abs(factors))

    def extended(self, count: int) -> "Prior":
        """Return the prior with `count` more rows, each a typical one."""
        return Prior(*(np.append(part, [np.median(part)] * count) for part in self.parts))

    @cached_property
    def powers(self) -> np.ndarray:
        """The squares of the scales."""
        return self.scales**2

    @cached_property
    def relative_odds(self) -> np.ndarray:
        """Each row's odds of a nonzero, over the typical row's."""
        odds = self.rates / (1 - self.rates)
        return odds / np.median(odds)

    @cached_property
    def price(self) -> float:
        """What a typical nonzero adds to minus twice the log density, if the noise is 1."""
        odds = np.maximum(1 / self.rates - 1, 1)
        return float(np.median(2 * np.log(odds) + np.log1p(self.powers)))

    @cached_property
    def variances(self) -> np.ndarray:
        """Roughly each row's mean square, which heavy tails would make infinite."""
        return self.rates * self.powers * (1 + 2 * self.tails) ** 2


@dataclass(frozen=True, eq=False)
class Noise:
    """Gaussian noise with a level for each row of Y.

    Attributes
    ----------
    levels : ndarray of shape (m,)
        Standard deviations.
    correlation : ndarray of shape (m, m), or None
        None unless the rows' noise is plainly correlated.
    """

    levels: np.ndarray
    correlation: np.ndarray | None = None

    @classmethod
    def of(cls, covariance: np.ndarray) -> "Noise":
        """Return the noise with this covariance."""
        levels = np.sqrt(covariance.diagonal())
        return cls(levels, covariance / np.outer(levels, levels))

    @cached_property
    def _roots(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.correlation is not None
        root = np.linalg.cholesky(self.correlation)
        return root, np.linalg.inv(root)

    @property
    def log_volume(self) -> float:
        """Half the logarithm of the covariance's determinant."""
        shape = 0 if self.correlation is None else np.log(self._roots[0].diagonal()).sum()
        return float(np.log(self.levels).sum() + shape)

    def whiten(self, M: Array) -> Array:
        """Return the columns of M in coordinates where the noise is standard normal."""
        M = M / cast(self.levels[:, None], M)
        return M if self.correlation is None else cast(self._roots[1], M) @ M

    def colour(self, M: np.ndarray) -> np.ndarray:
        """Undo `whiten`."""
        return self.levels[:, None] * (M if self.correlation is None else self._roots[0] @ M)


@dataclass(frozen=True, eq=False)
class Model:
    """All that is needed to code a sample.

    Attributes
    ----------
    A : ndarray of shape (m, n)
    offset : ndarray of shape (m, 1)
    noise : Noise or None
        None if Y has no noise beyond its rounding.
    prior : Prior or None
        None if nothing is known of X but that it is sparse.
    precision : Precision
        The rounding error of Y, or of A if that is larger.
    """

    A: np.ndarray
    offset: np.ndarray
    noise: Noise | None = None
    prior: Prior | None = None
    precision: Precision = field(default_factory=Precision)

    def with_atoms(self, order: np.ndarray) -> "Model":
        """Return the model with only the atoms in ``order``."""
        prior = self.prior and Prior(*(part[order] for part in self.prior.parts))
        return replace(self, A=self.A[:, order], prior=prior)

    def divided(self, lengths: np.ndarray) -> "Model":
        """Return the same model, with each atom divided by its entry of ``lengths``."""
        return replace(self, A=self.A / lengths, prior=self.prior and self.prior.scaled(lengths))

    def with_noise_of(self, least: float) -> "Model":
        """Return the model with at least this level of noise in each row."""
        assert self.noise
        return replace(
            self, noise=Noise(np.maximum(self.noise.levels, least), self.noise.correlation)
        )

    def moved_to(self, A: np.ndarray) -> "Model":
        """Return the model with these atoms, at unit length. Further atoms get a typical prior."""
        assert self.prior
        prior = self.prior.extended(A.shape[1] - self.A.shape[1])
        return replace(self, A=unit_columns(A)[0], prior=prior)
