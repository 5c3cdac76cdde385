"""Read arrays from binary streams, plain or compressed."""

import io
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spudref.io.values import BLOCK_BYTES
from spudref.lazy import LazyMatrix

# A first read this small keeps the listing of many compressed variables cheap.
FIRST_READ_BYTES = 2**10


def read_exactly(stream: BinaryIO, count: int) -> bytes:
    """Return the next ``count`` bytes, which must exist."""
    data = stream.read(count)
    if len(data) != count:
        raise EOFError("it ends in the middle of a variable")
    return data


def read_array(stream: BinaryIO, dtype: np.dtype, count: int) -> np.ndarray:
    """Return the next ``count`` numbers, read straight into place, in native byte order."""
    array = np.empty(count, dtype)
    if stream.readinto(array.view(np.uint8)) != array.nbytes:  # type: ignore[attr-defined]
        raise EOFError("it ends in the middle of a variable")
    return array if dtype.isnative else array.byteswap(inplace=True).view(dtype.newbyteorder())


class Inflated(io.RawIOBase):
    """The bytes of a zlib stream inside a file. Seeking skips data without keeping it."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._end = file, start, end
        self._rewind()

    def _rewind(self) -> None:
        self._zlib = zlib.decompressobj()
        self._consumed, self._position = self._start, 0

    def _inflate(self, limit: int) -> bytes:
        """Return up to ``limit`` more bytes, and none only at the end."""
        while not self._zlib.eof:
            packed = self._zlib.unconsumed_tail
            if not packed:
                wanted = BLOCK_BYTES // 4 if self._position else FIRST_READ_BYTES
                self._file.seek(self._consumed)
                packed = self._file.read(min(wanted, self._end - self._consumed))
                self._consumed += len(packed)
            data = self._zlib.decompress(packed, min(limit, BLOCK_BYTES))
            if data or not packed:
                self._position += len(data)
                return data
        return b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._inflate(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            raise io.UnsupportedOperation("only absolute positions can be reached")
        if offset < self._position:
            self._rewind()
        while self._position < offset and self._inflate(offset - self._position):
            pass
        return self._position

    def verify(self, length: int) -> None:
        """Run on to the checksum, which is all that shows a flipped bit among the numbers."""
        self.seek(max(self._position, length + BLOCK_BYTES))
        # Some MATLAB files stop short of the checksum, but they do have the declared length.
        if not self._zlib.eof and self._position != length:
            raise ValueError("a compressed variable has the wrong length")


def stored_rows(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> LazyMatrix:
    """Return the matrix whose rows follow each other in a file, from byte ``offset`` on.

    A memory map would count against a job's limit on address space.
    """
    path, (height, width) = path.resolve(), shape
    if path.stat().st_size < offset + height * width * dtype.itemsize:
        raise EOFError("the file ends before its last number")

    def read(some_rows: slice, some_columns: slice) -> np.ndarray:
        rows, columns = range(height)[some_rows], range(width)[some_columns]
        part = np.empty((len(rows), len(columns)), dtype)
        with path.open("rb") as file:
            for row, run in zip(rows, [part] if len(columns) == width else part, strict=False):
                file.seek(offset + (row * width + columns.start) * dtype.itemsize)
                if file.readinto(run.reshape(-1).view(np.uint8).data) < run.nbytes:
                    raise EOFError("the file ends before its last number")
        return part

    return LazyMatrix((height, width), dtype, read)
