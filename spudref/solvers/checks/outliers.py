"""Find the columns of Y that do not follow the sparse model."""

from dataclasses import dataclass

import numpy as np

from spudref.arrays import Array, cast, namespace, to_host, unit_columns
from spudref.solvers.coding.noisy import too_long
from spudref.solvers.data import Data
from spudref.solvers.model import Model, Noise
from spudref.solvers.precision import SOLVER_ERROR

# A code this full, beside the longest possible, is dense. It is an outlier if chance explains
# under this share of such codes.
DENSE_SHARE, OUTLIER_CHANCE = 0.7, 1e-3
# It is worth a second look if chance explains under this share. So is any exact code with no zeros,
# and this many of those from each block are plenty.
SUSPECT_CHANCE, FULL_CODES = 0.3, 100
# So is a stretch of this many columns whose misfit is this many deviations above the sample's.
STRETCH, STRAINED_STRETCH = 32, 6.0


def crowded_size(tally: np.ndarray, chance: float = OUTLIER_CHANCE, foreseen: bool = False) -> int:
    """Return the least size of a code that is too full to come from the same model as the others.

    `tally` counts the codes of each size, up to the longest possible. If the size is to be
    `foreseen` for other columns, any number of those may be outliers.
    """
    longest, total = len(tally) - 1, tally[1:].sum()
    least = max(int(np.ceil(DENSE_SHARE * longest)), 2)
    if not (foreseen or tally[least:].any()):
        return longest + 1
    if least > longest or 2 * tally[1:least].sum() <= total:  # dense is the rule
        return longest + 1
    theta = tally[:least] @ np.arange(least) / tally[1:least].sum() / longest
    sizes = np.arange(least, longest + 1)
    # Chernoff's bound on the chance that a sparse column has each of those sizes, or more.
    share = np.minimum(sizes / longest, 1 - 1e-12)
    surprise = share * np.log(share / theta) + (1 - share) * np.log((1 - share) / (1 - theta))
    found = total if foreseen else tally[::-1].cumsum()[::-1][sizes]
    return int(sizes[total * np.exp(-longest * surprise) < chance * found].min(initial=longest + 1))


@dataclass(frozen=True, eq=False)
class Sighting:
    """A `tally` of some codes by size, and the `suspects` among them, with their `sizes`.

    Those that miss their columns by more than noise ever would are `misfits`. The `strained`
    columns lie in stretches that fit poorly as a whole.
    """

    tally: np.ndarray
    suspects: np.ndarray
    sizes: np.ndarray
    misfits: np.ndarray
    strained: np.ndarray


class Lookout:
    """Looks at one block of columns after another, in a model that has passed or not."""

    def __init__(self, model: Model, data: Data, passed: bool) -> None:
        (m, n), rank, self._model = model.A.shape, data.rank, model
        self._longest, self._least, self._noise = min(n, rank), 0, model.noise
        self._error, self._most_strain = model.precision.relative, np.inf
        self._full = self._longest if passed and not model.noise and rank > 1 else n + 1
        if not passed or (model.prior and model.prior.is_heavy):
            self._least, self._noise = n + 1, None
        elif not model.noise and (
            n < rank - model.offset.any() or (data.chosen is not None and rank < m)
        ):
            rounding = to_host(data.linear.row_scales) * self._error + model.precision.absolute
            self._noise = Noise(1e-100 + rounding)
            # A faint atom in columns that no search has seen would have raised the rank.
            self._error = (
                max(self._error, 1e-4)
                if data.chosen is None
                else 1e2 * (self._error + SOLVER_ERROR)
            )

    def expect(self, Y: Array, X: Array) -> None:
        """Note from now on only what would be unusual beside this sample and its codes."""
        self._least = self._least or crowded_size(self._capped(self(Y, X).tally), foreseen=True)
        if self._noise and self._model.noise and len(usual := _stretches(self._misses(Y, X))):
            self._most_strain = usual.mean() + STRAINED_STRETCH * usual.std()

    def _misses(self, Y: Array, X: Array) -> np.ndarray:
        """Return each column's squared residual, over the most that noise would leave."""
        if not (noise := self._noise):
            return np.zeros(X.shape[1])
        white = noise.whiten(Y - cast(self._model.offset, Y))
        lengths = unit_columns(white)[1]
        white -= cast(noise.whiten(self._model.A), Y) @ X
        white /= 1.5 * (too_long(len(white), 6) ** 0.5 + 3 * self._error * lengths)
        return to_host(namespace(Y).einsum("ij,ij->j", white, white))

    def __call__(
        self, Y: Array, X: Array, start: int = 0, sizes: np.ndarray | None = None
    ) -> Sighting:
        """Look at the columns from `start` on. The `sizes` of their codes may be known."""
        sizes = to_host((X != 0).sum(axis=0)) if sizes is None else sizes
        misfits = (misses := self._misses(Y, X)) > 1
        stretches = np.flatnonzero(_stretches(misses) > self._most_strain)[: FULL_CODES // 8]
        strained = start + (STRETCH * stretches[:, None] + np.arange(STRETCH)).ravel()
        noted = misfits | (sizes >= max(self._least, DENSE_SHARE * self._longest))
        noted[np.flatnonzero(sizes >= self._full)[:FULL_CODES]] = True
        suspects = np.flatnonzero(noted)
        tally = np.bincount(sizes, minlength=len(X) + 1)
        return Sighting(tally, start + suspects, sizes[suspects], misfits[suspects], strained)

    def outliers(self, sightings: list[Sighting]) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the outliers, the columns that may hold a further atom, and X's other nonzeros."""
        tally = np.sum([each.tally for each in sightings], axis=0)
        suspects, sizes, misfits, strained = (
            np.concatenate([getattr(each, name) for each in sightings])
            for name in ("suspects", "sizes", "misfits", "strained")
        )
        capped, sized = self._capped(tally), sizes.clip(max=self._longest)
        odd = misfits | (sized >= crowded_size(capped))
        doubtful = misfits | (sized >= min(crowded_size(capped, SUSPECT_CHANCE), self._full))
        nonzeros = int(tally @ np.arange(len(tally)) - sizes[odd].sum())
        return suspects[odd], np.union1d(suspects[doubtful], strained), nonzeros

    def _capped(self, tally: np.ndarray) -> np.ndarray:
        return np.append(tally[: self._longest], tally[self._longest :].sum())


def _stretches(misses: np.ndarray) -> np.ndarray:
    """Return the mean over each stretch. An outlier counts for no more than a poor fit."""
    return (
        misses[: len(misses) // STRETCH * STRETCH].clip(max=0.5).reshape(-1, STRETCH).mean(axis=1)
    )
