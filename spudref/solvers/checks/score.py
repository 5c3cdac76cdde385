"""The one score of a fit: twice the nats that describe Y by it, the model itself included.

Propagation's evidence counts every code that a column might have, but can miss the best one. The
length of an actual code cannot, so each column costs the lesser of the two. Lower is better.
"""

from functools import cached_property

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.coding.guided import noisy_codes
from spudref.solvers.coding.noisy import too_long, too_many
from spudref.solvers.coding.propagation import Posterior
from spudref.solvers.model import Prior

# The prices, beside the usual one, at which a noisier column is coded, and the cost of saying so.
NOISIER, NOISIER_PRICE = (3, 20, 1e20), 9.0
# Greedy coding is the slower, so a score rests on at most this many columns.
MOST_RECODED = 2100


def atom_cost(m: int, p: int) -> float:
    """Return more than an atom can save by chance, when it is fitted to p columns of m rows."""
    return 2 * m + 4 * float(np.log(p))


def clear_margin(m: int, p: int) -> float:
    """Return more than the scores of two fits of the same atoms differ by."""
    return 2 * atom_cost(m, p) + p / 10


class WhiteCodes:
    """A fit's unit atoms `A`, samples `Z`, codes `X` and `prior`, where the noise is standard."""

    def __init__(self, posterior: Posterior, Y: np.ndarray) -> None:
        self.posterior, (self.A, lengths) = posterior, unit_columns(posterior.A)
        self.Z = posterior.noise.whiten(Y - posterior.model.offset)
        self.X, self.prior = posterior.X.sparse * lengths[:, None], posterior.prior.scaled(lengths)
        self.blurs = np.median(posterior.X.blur[:, :500], axis=1) * lengths**2
        self.sizes = np.count_nonzero(self.X, axis=0)
        self.misfits = np.square(self.Z - self.A @ self.X).sum(axis=0)

    @cached_property
    def contrast(self) -> float:
        """The power of a typical row's nonzeros, over their blur."""
        return float(np.median(self.prior.variances / self.prior.rates / self.blurs))

    @cached_property
    def score(self) -> float:
        """The cost of the model, and of all the columns."""
        some = np.arange(len(self.sizes))[:: 1 + len(self.sizes) // MOST_RECODED]
        costs = np.fmin(self.costs(some), -2 * self.posterior.evidence[some].clip(max=0))
        return self._total(costs) - self._shared_supports()

    @cached_property
    def rough_score(self) -> float:
        """The same by propagation alone, for codes so long that greedy ones would take an age."""
        return self._total(-2 * self.posterior.evidence.clip(max=0))

    def _total(self, costs: np.ndarray) -> float:
        (m, p), noise = self.Z.shape, self.posterior.noise
        correlations = 0 if noise.correlation is None else m * (m - 1) / 2
        model = self.A.shape[1] * atom_cost(m, p) + correlations
        return float(p * costs.mean() + 2 * p * noise.log_volume + model)

    def _shared_supports(self) -> float:
        """Return what is saved by naming each row's support given that of its likest partner.

        The prior takes rows to be independent. A further atom could then profit from two that are
        used together.
        """
        used = (self.X != 0).astype(np.float32)
        both, p = (used @ used.T).astype(float), used.shape[1]
        own = both.diagonal()[:, None]
        cells = np.array([both, own - both, own.T - both, p - own - own.T + both])
        usual = np.array(
            [a * b.T / p for a, b in ((own, own), (own, p - own), (p - own, own), (p - own,) * 2)]
        )
        savings = 2 * (cells * np.log((cells + 1e-9) / (usual + 1e-9))).sum(axis=0)
        return float((np.tril(savings, -1).max(axis=1) - 4 * np.log(p)).clip(0).sum())

    def costs(self, columns: np.ndarray) -> np.ndarray:
        """Return the cost of some columns, each by the cheaper of its two codes."""
        fitted = self.misfits[columns] + self._code_costs(self.A, self.X[:, columns], self.prior)
        return np.minimum(fitted, self.recoded(columns)[1])

    @cached_property
    def mended(self) -> np.ndarray:
        """X, with greedy codes in the columns that propagation took for noisier ones."""
        X, noisier = self.X.copy(), np.flatnonzero(self.posterior.excess > 2)[:MOST_RECODED]
        greedy = self.recoded(noisier)[0] if len(noisier) > len(self.sizes) / 100 else X[:, noisier]
        X[:, noisier] = greedy
        return X

    def odd(self, deviations: float) -> np.ndarray:
        """Return the columns whose first code was so many deviations too long, or too poor."""
        crowded = self.sizes > too_many(self.prior.rates, deviations)
        return np.flatnonzero(crowded | (self.misfits > too_long(len(self.Z), deviations)))

    def recoded(
        self, columns: np.ndarray, allowed: np.ndarray | None = None, new: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return some columns' greedy codes and costs, in `allowed` atoms or with `new` ones.

        A column may instead be noisier than the rest, with a shorter code, or else be noise alone.
        Its code is then given as zero, for it is no evidence about any atom.
        """
        A, Z, prior = self.A, self.Z[:, columns], self.prior
        if new is not None:
            A, prior = np.hstack([A, new]), prior.extended(new.shape[1])
        (m, n), codes = A.shape, noisy_codes(A, Z, min(A.shape), prior.price, allowed)
        X = codes.dense(n)
        costs = codes.misfits + self._code_costs(A, X, prior)
        odd = np.flatnonzero(
            (codes.sizes > too_many(prior.rates, 1)) | (codes.misfits > too_long(m, 2))
        )
        for level in NOISIER if len(odd) else ():
            banned = None if allowed is None else allowed[:, odd]
            codes = pursue(A, Z[:, odd], min(m, n), level * prior.price, banned)
            free = np.maximum(m - codes.sizes, 1)
            noisier = free * (1 + np.log(np.maximum(codes.misfits / free, 1))) + NOISIER_PRICE
            noisier += self._code_costs(A, codes.dense(n), prior)
            X[:, odd[noisier < costs[odd]]] = 0
            costs[odd] = np.minimum(costs[odd], noisier)
        # New atoms pay for their zeros where they are used, by a surcharge.
        return X, costs + 2 * np.log1p(-prior.rates[len(self.X) :]) @ (X[len(self.X) :] == 0)

    def _code_costs(self, A: np.ndarray, X: np.ndarray, prior: Prior) -> np.ndarray:
        """Return the cost of each column of X, given to the precision that its atoms need."""
        rates, powers, tails = (part[:, None] for part in (prior.rates, prior.powers, prior.tails))
        used, each = (
            X != 0,
            2 * np.log(1 / rates - 1) + (1 + 1 / tails) * np.log1p(tails * X**2 / powers),
        )
        costs = (each * used).sum(axis=0) - 2 * np.log1p(-rates).sum()
        for row, value, width, saving in self.common_values:
            costs -= saving * (np.abs(X[row] - value) < width)
        sizes, gram = used.sum(axis=0), (A * prior.scales).T @ (A * prior.scales) + np.eye(len(X))
        for size in np.unique(sizes[sizes > 0]):
            atoms = np.nonzero(used[:, sizes == size].T)[1].reshape(-1, size)
            costs[sizes == size] += np.linalg.slogdet(gram[atoms[:, :, None], atoms[:, None]])[
                1
            ].clip(0)
        return costs

    @cached_property
    def common_values(self) -> list[tuple[int, float, float, float]]:
        """The values that rows repeat, as ±1 does: the row, value, width, and what naming it saves.

        Without this, a sum of two atoms would pass for a third, since it saves naming a value.
        """
        found = []
        for row, (values, blur) in enumerate(zip(self.X[:, :2000], self.blurs, strict=True)):
            total, width = np.count_nonzero(values), 3 * blur**0.5
            for side in (np.sort(values[values > 2 * width]), np.sort(values[values < -2 * width])):
                counts = np.searchsorted(side, side + 2 * width) - np.arange(len(side))
                if counts.max(initial=0) > 4 + total / 4:
                    value, power = side[counts.argmax() + counts.max() // 2], self.prior.powers[row]
                    saving = (
                        np.log(power / blur * (counts.max() / total) ** 2) + value**2 / power - 1
                    )
                    found.append((row, value, width, saving))
        return [each for each in found if each[3] > 2]
