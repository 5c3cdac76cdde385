"""All of Y, wherever it lies, and the samples of it that searches work on."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from spudref import memory
from spudref.arrays import BLOCK_ENTRIES, Array, column_blocks, like, namespace, to_host
from spudref.errors import InputError
from spudref.lazy import LazyMatrix, Outcome
from spudref.solvers.data import Data
from spudref.solvers.data.activity import louder_than, nonzero_columns
from spudref.solvers.precision import Precision, infer_precision
from spudref.threads import each
from spudref.validation import check_finite, is_device_array

# The first sample has this many entries, or this many columns for each row or atom. It is all of Y
# unless that is this many times larger.
FIRST_ENTRIES, FIRST_PER_ROW, FIRST_PER_ATOM, WORTH_SAMPLING = 2**17, 200, 50, 6
# Rows with no zeros need more: this many times the first sample.
WIDER = 32
# A sample is this many runs of neighbours, evenly spread, so that it shows what is smooth in time.
RUNS = 64
# A search holds up to about this many arrays of the size of its sample.
WORKING_COPIES = 25
# The squares of entries up to this size, and down to its inverse, are far from overflowing.
SAFE_RANGE = 1e50


class Columns:
    """Y, a real array or a `LazyMatrix`. Everything that it hands out is divided by its `scale`.

    Attributes
    ----------
    first, most : int
        The columns in the first sample, and in the largest that memory allows.
    precision : Precision
        As Y's values show it, before they are scaled.
    scale : float
        A power of two, so that no digit changes.
    is_quiet : bool
        Whether samples are drawn from its few loud stretches alone.
    """

    def __init__(self, Y: Array, n_atoms: int | None, whole: bool = False) -> None:
        self.Y, (m, p), self._lazy = Y, Y.shape, isinstance(Y, LazyMatrix)
        first = max(FIRST_ENTRIES // m, FIRST_PER_ROW * m, FIRST_PER_ATOM * (n_atoms or 0))
        room = int(min(memory.limit(), 2**35) / (8 * WORKING_COPIES * max(m, n_atoms or 0)))
        self.first = p if whole or p <= WORTH_SAMPLING * first else first
        self.first = min(self.first, max(room, 8 * m)) if self._lazy else self.first
        self.most = max(min(p, room), self.first)
        self.scale, self.is_quiet = 1.0, False
        self._among: np.ndarray | None = None
        self._first = self._take(self._chosen(self.first))
        if self.first < p and int((self._first != 0).any(axis=0).sum()) < self.first / 8:
            self._narrow(np.union1d(np.concatenate(self.visit(nonzero_columns)), [0]))
        known = self._first if self._lazy else Y
        self.precision, xp = infer_precision(known), namespace(known)
        ends = float(xp.max(known)), float(xp.min(known))
        if not (peak := max(map(abs, ends))):
            raise InputError("Y is all zero, so any dictionary fits it. Check how it was made.")
        safe = 1 / SAFE_RANGE < peak < SAFE_RANGE
        self.scale = 1.0 if safe else math.ldexp(0.5, math.frexp(peak)[1])

    def narrow_to_active(self) -> bool:
        """Sample only the loud stretches from now on, if Y `is_quiet` but for those."""
        Y = to_host(_doubles(self._first, self.scale))
        active = louder_than(Y)
        if self._among is None and len(active(Y, 0)[1]) < Y.shape[1] / 8:
            found = np.concatenate(self.visit(active))
            if len(found) > 8 * len(Y):
                self._narrow(found)
                self.is_quiet = True
        return self.is_quiet

    def widen(self) -> None:
        """Undo `narrow_to_active`."""
        self._narrow(None)
        self.is_quiet = False

    def _narrow(self, among: np.ndarray | None) -> None:
        self._among = among
        self._first = self._take(self._chosen(self.first))

    def sample(self, count: int, also: Any = ()) -> Data:
        """Return about so many of the columns, and ``also`` these."""
        chosen, p = self._chosen(count), self.Y.shape[1]
        chosen = np.union1d(chosen, also) if len(also) else chosen
        Y = self._first if count == self.first and not len(also) else self._take(chosen)
        precision = self.precision if self.scale == 1 else Precision(self.precision.relative)
        data = Data(_doubles(Y, self.scale), precision)
        if len(chosen) < p:
            data.chosen = chosen
            if (wider := min(WIDER * self.first, self.most)) > count:
                data.wider, data.widening = partial(self.sample, wider), wider / count
        return data

    def runs(self, width: int, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield runs of columns on the host, and their numbers: up to `most`, evenly spread."""
        p = self.Y.shape[1]
        count = -(-p // width)
        for run in np.unique(np.linspace(0, count - 1, max(most // width, 1)).astype(int)).tolist():
            start, stop = run * p // count, (run + 1) * p // count
            block = check_finite(self.Y[:, start:stop], "Y", start)
            yield to_host(_doubles(block, self.scale)), np.arange(start, stop)

    def visit(
        self,
        work: Callable[[Array, int], tuple[Array, Outcome]],
        target: Any = None,
        step: Callable[[int], object] = int,
    ) -> list[Outcome]:
        """Do as `LazyMatrix.visit` does. What `work` makes is multiplied by the scale again."""
        Y, scaled = self.Y, partial(_scaled, work, self.scale, self._lazy)
        if self._lazy:
            return Y.visit(scaled, target, step)

        def run(block: slice) -> Outcome:
            made, outcome = scaled(Y[:, block], block.start)
            if target is not None:
                target[:, block] = made if is_device_array(target) else to_host(made)
            step(block.stop - block.start)
            return outcome

        return each(run, column_blocks(Y, max(2 * BLOCK_ENTRIES // len(Y), 256)))

    def mapped(self, work: Callable[[Array, int], tuple[Array, object]], rows: int) -> LazyMatrix:
        """Return what `visit` would write, to be computed on request."""
        Y, scaled = self.Y, partial(_scaled, work, self.scale, True)
        return (Y if self._lazy else LazyMatrix.of(Y)).mapped(lambda *at: scaled(*at)[0], rows)

    def _chosen(self, count: int) -> np.ndarray:
        """Return the numbers of so many columns. If most are silent, only the others count."""
        if self._among is None:
            return sample_columns(self.Y.shape[1], count)
        return self._among[sample_columns(len(self._among), count)]

    def _take(self, chosen: np.ndarray) -> Array:
        if self._lazy:
            return check_finite(self.Y[:, chosen], "Y", chosen)
        if len(chosen) == self.Y.shape[1]:
            return self.Y
        return self.Y[:, like(chosen, self.Y)]  # `take` would first copy a transposed Y


def sample_columns(total: int, count: int) -> np.ndarray:
    """Return the numbers of `count` columns in runs, from the first to the last."""
    chosen = np.arange(min(count, total))
    return chosen + chosen * RUNS // count * (total - len(chosen)) // (RUNS - 1)


def fits_beside(Y: Array, n: int) -> bool:
    """Tell whether to hold the X of n atoms in memory."""
    m, p = Y.shape
    if isinstance(Y, LazyMatrix):
        return memory.fits(n * p)
    return n <= m or not isinstance(Y, np.ndarray) or 8 * n * p + Y.nbytes < memory.limit()


def _doubles(Y: Array, scale: float) -> Array:
    Y = namespace(Y).astype(Y, namespace(Y).float64, copy=False)
    return Y if scale == 1 else Y / scale


def _scaled(
    work: Callable[[Array, int], tuple[Array, Outcome]],
    scale: float,
    unchecked: bool,
    block: Array,
    start: int,
) -> tuple[Array, Outcome]:
    made, outcome = work(
        _doubles(check_finite(block, "Y", start) if unchecked else block, scale), start
    )
    return made if scale == 1 else made * scale, outcome
