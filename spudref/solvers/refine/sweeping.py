"""One pass of propagation over the columns, and the sums over them that a step on the model needs.

The columns are dealt into blocks like cards, so that each is a fair sample, and stays in cache.
"""

from dataclasses import dataclass, replace

import numpy as np

from spudref.arrays import Array, cast, column_blocks, like, namespace, to_host
from spudref.solvers.budget import Budget
from spudref.solvers.coding.propagation import DAMPING, PASS_ENTRIES, Filter, Guess, Posterior
from spudref.solvers.coding.weighing import next_prior
from spudref.solvers.model import Model, Prior
from spudref.threads import each

# The least width of a block for each atom, so that a rare one is used in it.
WIDTH_PER_ATOM = 5


class Sums:
    """Sums over the columns of a posterior, on the host. Noisier columns weigh less.

    Attributes
    ----------
    count, weight : float
        Of the columns.
    prior : ndarray
        For `next_prior`. It is all that there is, unless the sums are `full`.
    gradient, usage : ndarray of shape (m, n + 1) and (n + 1, n + 1)
        The products of X, above a row of ones, with the residual and with itself.
    passed, passed_spread : ndarray of shape (r,)
    unsure, coupling, actual : ndarray of shape (n,), (n,) and (n, n)
        X's variance, its product with the score, and that of its square with the bend.
    scatter : ndarray
        Of the residual. Only the diagonal, unless the noise is correlated.
    some_codes : ndarray
        The first columns of X, which are not summed.
    """

    def __init__(self, posterior: Posterior, full: bool) -> None:
        X, weights, m = posterior.X, 1 / posterior.column_noise, len(posterior.A)
        self.count, self.weight = len(weights), float(weights.sum())
        self.prior = _on_host(X.sums(weights))
        if not full:
            return
        xp, residual = namespace(weights), posterior.residual
        codes = xp.concat([X.mean, xp.ones_like(X.mean[:1])])
        self.gradient = _on_host(residual @ (codes * weights).T)
        self.passed = _on_host(posterior.passed @ weights)
        self.passed_spread = _on_host(posterior.passed @ posterior.guess.spread)
        passed = np.clip(self.passed / self.weight, 1e-30, 1)
        telling = cast(1 / (passed * m), weights) @ posterior.passed + (1 - len(passed) / m)
        telling *= weights
        codes *= xp.sqrt(telling)
        self.usage = _on_host(codes @ codes.T)
        self.unsure = _on_host((X.blur * (1 - X.blur * X.bend)) @ telling)
        self.actual = _on_host(X.bend.clip(0, np.inf) @ (X.mean * X.mean).T)
        self.coupling = _on_host(xp.vecdot(X.score, X.mean))
        if posterior.noise.correlation is None:
            self.scatter = _on_host((residual * residual) @ (weights / posterior.excess))
        else:
            self.scatter = scatter(posterior)
        self.some_codes = to_host(X.mean[:, :500])

    def add(self, other: "Sums") -> None:
        """Take in the sums of further columns."""
        for name in vars(self).keys() - {"some_codes"}:
            setattr(self, name, getattr(self, name) + getattr(other, name))


def scatter(posterior: Posterior) -> np.ndarray:
    """Return the weighted product of the residual with itself, of shape (m, m)."""
    scaled = posterior.residual / (posterior.column_noise * posterior.excess) ** 0.5
    return _on_host(scaled @ scaled.T)


def _on_host(values: Array) -> np.ndarray:
    return to_host(values).astype(float)


@dataclass(frozen=True, eq=False)
class Block:
    """Some columns of Y, the guess at their X, and the `least` noise that each counts as having."""

    Y: Array
    guess: Guess
    least: Array = None


class Sweep:
    """A pass by a `filter`: its `sums`, and the posterior of the `first` block.

    While `warming`, only the prior and the guess can follow from it.
    """

    def __init__(self, filter: Filter, blocks: list[Block], warming: bool = False) -> None:
        self.filter, self._blocks = filter, blocks

        def visit(block: Block) -> tuple[Sums, Guess, np.ndarray, Array]:
            posterior = Posterior(filter, block.Y, block.guess, block.least)
            if block is blocks[0]:
                self.first = posterior
            guess, doubt = posterior.next_guess(1.0 if warming else DAMPING)
            return Sums(posterior, not warming), guess, doubt, posterior.X.mean

        with np.errstate(all="ignore"):  # the caller tests for divergence
            (self.sums, *others), self._guesses, doubts, self._means = zip(
                *each(visit, blocks), strict=True
            )
            for sums in others:
                self.sums.add(sums)
        self._doubt = np.mean(doubts, axis=0)

    @classmethod
    def begin(
        cls,
        model: Model,
        Y: np.ndarray,
        budget: Budget,
        guess: tuple[Guess, np.ndarray] | None,
        warming: int,
    ) -> "Sweep":
        """Deal Y out, on the budget's device. Make the first pass, after some for `warming`."""
        assert model.prior
        (m, n), Y = model.A.shape, like(Y, budget.place)
        if guess is None:
            guess = (
                Guess.greedy(model, Y) if n > m else (Guess.blank(model, Y), model.prior.variances)
            )
        count = len(column_blocks(Y, max(PASS_ENTRIES // max(m, n), WIDTH_PER_ATOM * n, 256)))

        def dealt(array: Array, turn: int) -> Array:
            return namespace(Y).asarray(like(array, Y)[..., turn::count], copy=count > 1 or None)

        blocks = [
            Block(dealt(Y, turn), Guess(*(dealt(part, turn) for part in vars(guess[0]).values())))
            for turn in range(count)
        ]
        sweep = cls(Filter(model, guess[1]), blocks, warming > 0)
        while warming:
            warming = 0 if budget.expired else warming - 1
            model = replace(model, prior=sweep.next_prior())
            sweep = sweep.then(model, np.ones(n), warming=warming > 0)
        return sweep

    def next_prior(self) -> Prior:
        """Return the prior that this pass suggests."""
        sums, blurs = self.sums, 1 / (self.filter.A**2).sum(axis=0)
        return next_prior(self.filter.prior, sums.prior, sums.weight, sums.count, blurs)

    def then(
        self,
        model: Model,
        lengths: np.ndarray,
        slack: np.ndarray | None = None,
        warming: bool = False,
    ) -> "Sweep":
        """Make the next pass, with atoms that were divided by these `lengths`.

        `slack` is the noise, beside the model's, that each atom's error adds for each unit of X².
        """
        blocks = []
        for block, guess, mean in zip(self._blocks, self._guesses, self._means, strict=True):
            guess.values *= cast(lengths[:, None], mean)
            least = None if slack is None else cast(slack, mean) @ (mean * mean)
            if least is not None:
                least /= max(1.0, float(np.median(to_host(least))))
            blocks.append(Block(block.Y, guess, least))
        return Sweep(Filter(model, self._doubt * lengths**2), blocks, warming)

    def whole(self) -> Posterior:
        """Return this pass's posterior for all the columns, in their order, on the host."""
        blocks = self._blocks
        if len(blocks) == 1 and isinstance(blocks[0].Y, np.ndarray):
            return self.first

        def gathered(parts: list[Array]) -> np.ndarray:
            parts = [to_host(part) for part in parts]
            whole = np.empty((*parts[0].shape[:-1], self.sums.count), parts[0].dtype)
            for turn, part in enumerate(parts):
                whole[..., turn :: len(parts)] = part
            return whole

        guess = Guess(
            *(gathered([vars(b.guess)[name] for b in blocks]) for name in vars(blocks[0].guess))
        )
        least = None if blocks[0].least is None else gathered([block.least for block in blocks])
        return Posterior(self.filter, gathered([block.Y for block in blocks]), guess, least)
