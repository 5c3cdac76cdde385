"""Matrices that are read, or computed, a block of columns at a time."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from spudref.arrays import BLOCK_ENTRIES
from spudref.devices import library_of
from spudref.errors import InputError
from spudref.memory import check_memory, limit
from spudref.threads import each

Outcome = TypeVar("Outcome")

# A block grows to hold whole chunks of a file, but to no more entries than this.
LARGEST_BLOCK = 2**22
ALL = slice(None)


@dataclass(frozen=True, eq=False, repr=False)
class LazyMatrix:
    """A matrix that stays where it lies. Subscripts give NumPy arrays, as ``np.asarray`` does.

    Attributes
    ----------
    shape : (int, int)
    dtype : numpy.dtype
    read : callable
        Takes a slice of the rows and one of the columns, and returns that part.
    chunks : (int, int)
        The size of the parts that are stored together.
    dask : dask.array.Array or None
        The same matrix, if Dask computes it.
    write : callable or None
        Takes the two slices and their new values, if a file is being written.
    """

    shape: tuple[int, int]
    dtype: np.dtype
    read: Callable[[slice, slice], np.ndarray]
    chunks: tuple[int, int] = (1, 1)
    dask: Any = None
    write: Callable[[slice, slice, np.ndarray], None] | None = None

    ndim = 2

    @classmethod
    def of(cls, array: Any) -> "LazyMatrix":
        """Wrap a matrix that takes slices: NumPy's, h5py's, Zarr's or Dask's."""
        dask = array if library_of(array) == "dask" else None
        chunks = array.chunksize if dask is not None else getattr(array, "chunks", None)
        return cls(
            array.shape, array.dtype, lambda *at: np.asarray(array[at]), chunks or (1, 1), dask
        )

    @property
    def T(self) -> "LazyMatrix":
        """The transpose, which is lazy too."""
        read, write, dask = self.read, self.write, None if self.dask is None else self.dask.T
        turned = write and (lambda rows, columns, values: write(columns, rows, values.T))
        shape, chunks = self.shape[::-1], self.chunks[::-1]
        return LazyMatrix(shape, self.dtype, lambda *at: read(*at[::-1]).T, chunks, dask, turned)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<LazyMatrix: {self.shape[0]}x{self.shape[1]} {self.dtype}>"

    def __eq__(self, _: object) -> bool:
        raise TypeError("a LazyMatrix is not compared whole; take a part, as in X[:, :1000] != 0")

    __hash__ = object.__hash__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        check_memory(math.prod(self.shape) * np.dtype(dtype or self.dtype).itemsize)
        whole = np.empty(self.shape, dtype or self.dtype)
        if whole.size:
            self.copy_to(whole)
        return whole

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key, ALL)
        if len(keys) != 2 or all(not isinstance(part, slice) and np.ndim(part) for part in keys):
            raise IndexError("a LazyMatrix takes two subscripts, of which one may be a vector")
        rows, columns = (
            _positions(part, size) for part, size in zip(keys, self.shape, strict=True)
        )
        ends = tuple(ALL if isinstance(part, slice) or np.ndim(part) else 0 for part in keys)
        return np.asarray(self.part(rows, columns))[ends]

    def __setitem__(self, key: tuple[slice, slice], values: np.ndarray) -> None:
        if not self.write:
            raise TypeError("this LazyMatrix can only be read")
        self.write(*key, values)

    def part(self, rows: Any, columns: Any) -> "LazyMatrix":
        """Return, unread, the rows and columns at these positions. None stands for all."""
        return self._columns(columns).T._columns(rows).T

    def _columns(self, positions: Any) -> "LazyMatrix":
        if positions is None or (
            isinstance(positions, range) and positions == range(self.shape[1])
        ):
            return self

        def read(rows: slice, columns: slice) -> np.ndarray:
            wanted, height = positions[columns], len(range(len(self))[rows])
            if isinstance(wanted, range) and wanted.step == 1:
                return self.read(rows, slice(wanted.start, wanted.stop))
            wanted = np.asarray(wanted)
            width = _block_width(height, self.chunks[1])
            breaks = np.flatnonzero(np.diff(wanted // width)) + 1
            return np.hstack(
                [
                    self.read(rows, slice(int(run.min()), int(run.max()) + 1))[:, run - run.min()]
                    for run in np.split(wanted, breaks)
                ]
            )

        dask = None if self.dask is None else self.dask[:, np.asarray(positions)]
        return replace(self, shape=(len(self), len(positions)), read=read, dask=dask, write=None)

    def mapped(self, work: Callable[[np.ndarray, int], np.ndarray], rows: int) -> "LazyMatrix":
        """Return the doubles that ``work`` makes of any block, given its first column's number."""

        def read(some: slice, columns: slice) -> np.ndarray:
            return work(self.read(ALL, columns), columns.start or 0)[some]

        def located(block: np.ndarray, block_info: Any) -> np.ndarray:
            return work(block, block_info[0]["array-location"][1][0])

        shape, dask, dtype = (rows, self.shape[1]), self.dask, np.dtype(float)
        if dask is not None:
            dask = dask.rechunk({0: -1})
            dask = dask.map_blocks(located, chunks=(rows, dask.chunks[1]), meta=np.empty((0, 0)))
        return LazyMatrix(shape, dtype, read, (rows, self.chunks[1]), dask)

    def copy_to(self, target: Any) -> int:
        """Write every block to ``target[:, block]``, unless it is None. Return the nonzeros."""
        return sum(self.visit(_with_nonzeros, target))

    def visit(
        self,
        work: Callable[[np.ndarray, int], tuple[np.ndarray, Outcome]],
        target: Any = None,
        step: Callable[[int], object] = int,
    ) -> list[Outcome]:
        """Call ``work`` with each block and its first column's number, on threads or by Dask.

        It returns a block for ``target[:, block]``, and something small, which is collected.
        ``step`` hears how many more columns are done.
        """
        (m, p), wanted = self.shape, target is not None

        def kept(start: int, made: np.ndarray, outcome: Outcome, width: int) -> Outcome:
            if wanted:
                target[:, start : start + width] = made
            step(width)
            return outcome

        def run(block: np.ndarray, start: int) -> tuple[int, Any, Outcome, int]:
            made, outcome = work(block, start)
            return start, made if wanted else None, outcome, block.shape[1]

        if self.dask is None:
            width = _block_width(m, self.chunks[1])
            return each(
                lambda at: kept(*run(self.read(ALL, slice(at, min(at + width, p))), at)),
                range(0, p, width),
            )
        dask, whole = sys.modules["dask"], self.dask.rechunk({0: -1})
        starts = np.cumsum((0, *whole.chunks[1][:-1])).tolist()
        calls = list(map(dask.delayed(run), whole.to_delayed()[0], starts))
        # Blocks that come back are held until their batch is done.
        rows = target.shape[0] if wanted else 0
        size = max(int(min(limit(), 2**32) / (64 * rows * whole.chunksize[1] + 1)), 1)
        batches = (dask.compute(*calls[at : at + size]) for at in range(0, len(calls), size))
        return [kept(*done) for batch in batches for done in batch]


def _with_nonzeros(block: np.ndarray, _: int) -> tuple[np.ndarray, int]:
    return block, int(np.count_nonzero(block != 0))


def _block_width(rows: int, chunk: int) -> int:
    width = max(2 * BLOCK_ENTRIES // max(rows, 1), 256)
    return max(width, min(-(-width // chunk) * chunk, LARGEST_BLOCK // max(rows, 1)))


def _positions(key: Any, size: int) -> Any:
    """Return the positions that a subscript names."""
    if isinstance(key, slice):
        return range(size)[key]
    key = np.atleast_1d(key)
    if key.dtype == bool and key.shape == (size,):
        return np.flatnonzero(key)
    if key.ndim > 1 or (
        key.size and (key.dtype.kind not in "iu" or not -size <= key.min() <= key.max() < size)
    ):
        raise IndexError(f"a subscript must be whole numbers within a length of {size}")
    return key.astype(np.int64) % size


def as_lazy(value: Any, name: str) -> LazyMatrix | None:
    """Return a matrix that lies on disk or with Dask as a `LazyMatrix`, and None for others."""
    if isinstance(value, LazyMatrix):
        return value
    stored = isinstance(value, np.memmap) or library_of(value) in ("h5py", "zarr", "dask")
    if not (stored and len(getattr(value, "shape", None) or ()) == 2 and hasattr(value, "dtype")):
        return None
    if isinstance(getattr(value, "_meta", None), np.ma.MaskedArray):
        raise InputError(f"{name} is a masked array. Remove the masked columns or fill them in.")
    if math.isnan(math.prod(value.shape)):
        raise InputError(f"Dask does not know {name}'s size. Call its compute_chunk_sizes() first.")
    return LazyMatrix.of(value)
