"""Read MAT v5 to v7, a sequence of tagged elements that v7 compresses variable by variable.

``scipy.io.loadmat`` cannot list or pick a nested value without loading its whole variable, and
some damaged files crash it, so the elements are walked here.
"""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from spudref.io import tree
from spudref.io.streams import Inflated, read_array, read_exactly
from spudref.io.tree import Node
from spudref.io.values import MAX_DIMENSIONS, as_text, compressed_columns, dtype_of
from spudref.memory import check_memory

HEADER_BYTES, TAG_BYTES = 128, 8
VERSION, VERSION_73 = 0x0100, 0x0200
# The type codes of elements.
STORAGE = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
MATRIX, COMPRESSED, UTF8, UTF16, UTF32 = 14, 15, 16, 17, 18
# An array's first word: its class in the low byte, counting from 1, and these flags.
CLASSES = (
    *("cell", "struct", "object", "char", "sparse", "double", "single"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("function_handle", "opaque"),
)
LOGICAL, COMPLEX = 0x200, 0x800
# Room for the names of a struct with 250,000 fields, the longest thing in a header.
MAX_LABEL_BYTES = 2**24

_DTYPES = {**STORAGE, UTF8: "u1", UTF16: "u2", UTF32: "u4"}


def version(head: bytes) -> int | None:
    """Return VERSION or VERSION_73 if ``head`` starts such a MAT file, and None if not."""
    known = {b"\0\1IM": VERSION, b"\1\0MI": VERSION, b"\0\2IM": VERSION_73, b"\2\0MI": VERSION_73}
    return known.get(head[HEADER_BYTES - 4 : HEADER_BYTES])


@contextmanager
def open_tree(file: BinaryIO) -> Iterator[Node]:
    """Yield the variables of a file. The checksums of those that were read are then verified."""
    order = "<" if read_exactly(file, HEADER_BYTES).endswith(b"IM") else ">"
    size = file.seek(0, io.SEEK_END)
    used: set[_Variable] = set()
    starts = {}
    position = HEADER_BYTES
    while position < size:
        variable = _Variable(file, order, position, size, used)
        name, _ = variable.array()
        if name:  # the nameless one holds the insides of objects
            starts[name] = position
        position = variable.next_position
    yield tree.struct(
        list(starts), lambda name: _Variable(file, order, starts[name], size, used).array()[1]
    )
    for variable in used:
        variable.verify()


def enter_array(file: BinaryIO, start: int) -> "_Cursor":
    """Return a cursor in the uncompressed array at ``start``, in this machine's byte order."""
    variable = _Variable(file, "=", start, file.seek(0, io.SEEK_END), set())
    return _Cursor(variable, start, variable.end).enter()


class _Variable:
    """One top-level element, and the stream that its contents are read from."""

    def __init__(
        self, file: BinaryIO, order: str, start: int, file_size: int, used: "set[_Variable]"
    ) -> None:
        self.stream, self.order, self.used = file, order, used
        self.inflated = None
        kind, length = self.tag(start)
        self.start, self.end = start, start + TAG_BYTES + length
        self.next_position = self.end
        if self.end > file_size:
            raise EOFError("it ends in the middle of a variable")
        if kind == COMPRESSED:
            self.inflated = Inflated(file, start + TAG_BYTES, self.end)
            self.stream = io.BufferedReader(self.inflated, buffer_size=2**11)
            self.start, self.end = 0, TAG_BYTES + self.tag(0)[1]

    def tag(self, position: int) -> tuple[int, int]:
        self.stream.seek(position)
        return struct.unpack(f"{self.order}2I", read_exactly(self.stream, TAG_BYTES))

    def array(self) -> tuple[str, Node]:
        return _array(_Cursor(self, self.start, self.end).enter())

    def verify(self) -> None:
        if self.inflated:
            self.inflated.verify(self.end)


@dataclass(slots=True)
class _Cursor:
    """A position among the elements that make up an array."""

    variable: _Variable
    position: int
    end: int

    def copy(self) -> "_Cursor":
        return _Cursor(self.variable, self.position, self.end)

    def advance(self) -> tuple[int, int, int]:
        """Pass one element, and return its type code and the start and length of its data."""
        kind, length = self.variable.tag(self.position)
        if kind >> 16:  # up to four bytes are packed into the tag itself
            kind, length, start = kind & 0xFFFF, kind >> 16, self.position + 4
            self.position += TAG_BYTES
        else:
            start = self.position + TAG_BYTES
            self.position = start + length + -length % 8
        if start + length > min(self.end, self.position):
            raise ValueError("an element is longer than the array that holds it")
        return kind, start, length

    def enter(self) -> "_Cursor":
        """Pass one array, and return a cursor at its first element."""
        kind, start, length = self.advance()
        if kind != MATRIX:
            raise ValueError(f"an element of type {kind} stands where an array should")
        return _Cursor(self.variable, start, start + length)

    def label(self) -> bytes:
        """Read one short element of an array's header."""
        _, start, length = self.advance()
        if length > MAX_LABEL_BYTES:
            raise ValueError("an array has an impossible header")
        self.variable.stream.seek(start)
        return read_exactly(self.variable.stream, length)

    def integers(self) -> tuple[int, ...]:
        data = self.label()
        return struct.unpack(f"{self.variable.order}{len(data) // 4}i", data)

    def text(self) -> str:
        return self.label().decode(errors="replace")

    def numbers(self, count: int | None = None) -> np.ndarray:
        """Read one element of data, which must hold ``count`` numbers if that is given."""
        kind, start, length = self.advance()
        if kind not in _DTYPES:
            raise ValueError(f"an element of type {kind} stands where numbers should")
        dtype = np.dtype(self.variable.order + _DTYPES[kind])
        if count is not None and count * dtype.itemsize != length:
            raise ValueError("an array's size does not match its data")
        check_memory(length)
        self.variable.used.add(self.variable)
        self.variable.stream.seek(start)
        return read_array(self.variable.stream, dtype, length // dtype.itemsize)


def _array(cursor: _Cursor) -> tuple[str, Node]:
    """Read an array's header, and return its name and node."""
    if cursor.position == cursor.end:  # how MATLAB stores a cell or field that was never set
        return "", Node("double", (0, 0), partial(np.zeros, (0, 0)))
    flags, capacity = cursor.integers()
    if not 1 <= flags & 0xFF <= len(CLASSES):
        raise ValueError("an array has an unknown class")
    kind = CLASSES[(flags & 0xFF) - 1]
    if kind == "opaque":  # a string, table or classdef object: its name, type system and class
        name, _, matlab_class = cursor.text(), cursor.text(), cursor.text()
        return name, Node(matlab_class)
    shape, name = cursor.integers(), cursor.text()
    if not 2 <= len(shape) <= MAX_DIMENSIONS:
        raise ValueError("an array has an impossible number of dimensions")
    is_complex = bool(flags & COMPLEX)
    if kind in ("object", "function_handle"):
        node = Node(cursor.text() if kind == "object" else kind)
    elif kind in ("cell", "struct"):
        node = _container(cursor, kind, shape)
    elif kind == "char":
        node = Node(kind, shape, partial(_text, cursor, shape))
    elif kind == "sparse" or (flags & LOGICAL and _has_several_elements(cursor.copy())):
        kind = "logical" if flags & LOGICAL else "double"
        read = partial(_sparse, cursor, shape, dtype_of(kind, is_complex))
        # The capacity is that of the matrix in MATLAB's memory, which the file need not fill.
        nonzeros = max(0, min(capacity, (cursor.end - cursor.position) // 4))
        node = Node(kind, shape, read, is_complex=is_complex, nonzeros=nonzeros)
    else:
        kind = "logical" if flags & LOGICAL else kind
        read = partial(_dense, cursor, shape, dtype_of(kind, is_complex))
        node = Node(kind, shape, read, is_complex=is_complex)
    return name, node


def _has_several_elements(cursor: _Cursor) -> bool:
    """Tell Octave's sparse logical, whose class says that it is dense, by its indices."""
    if cursor.position < cursor.end:
        cursor.advance()
    return cursor.position < cursor.end


def _container(cursor: _Cursor, kind: str, shape: tuple[int, ...]) -> Node:
    fields = []
    if kind == "struct":
        (width,), packed = cursor.integers(), cursor.label()
        padded = (packed[start : start + width] for start in range(0, len(packed), max(width, 1)))
        fields = [field.partition(b"\0")[0].decode(errors="replace") for field in padded]
    count = math.prod(shape) * (len(fields) if kind == "struct" else 1)
    if count * TAG_BYTES > max(0, cursor.end - cursor.position):
        raise ValueError(f"a {kind} has fewer elements than it declares")
    # Each member's length says where the next starts, so members are found in order.
    first, passed = cursor.position, 0

    def child(index: int) -> Node:
        nonlocal passed
        if index < passed:
            cursor.position, passed = first, 0
        for _ in range(index - passed):
            cursor.advance()
        passed = index + 1
        return _array(cursor.enter())[1]

    return Node(kind, shape, child=child, fields=fields)


def _values(cursor: _Cursor, dtype: np.dtype, count: int | None) -> np.ndarray:
    # MATLAB stores whole numbers in the smallest type that holds them, whatever their class.
    values = cursor.numbers(count).astype(dtype, copy=False)
    if dtype.kind == "c":
        values.imag = cursor.numbers(len(values))
    return values


def _dense(start: _Cursor, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return _values(start.copy(), dtype, math.prod(shape)).reshape(shape, order="F")


def _sparse(start: _Cursor, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    cursor = start.copy()
    rows, starts = cursor.numbers(), cursor.numbers(shape[1] + 1)
    # MATLAB labels a logical's bytes as doubles, but they can only be true.
    data = np.ones(len(rows), bool) if dtype.kind == "b" else _values(cursor, dtype, None)
    return compressed_columns(shape, data, rows, starts)


def _text(start: _Cursor, shape: tuple[int, ...]) -> str | np.ndarray:
    if 0 in shape:
        return ""
    kind = start.copy().advance()[0]
    codes = start.copy().numbers()
    if codes.size == 0:  # old MATLAB leaves out the data of a blank
        codes = np.full(shape, ord(" "), np.uint8).ravel()
    if kind == UTF8 and codes.size == math.prod(shape):  # Octave counts bytes
        return as_text(codes.reshape(shape, order="F"), "utf-8")
    if kind in (UTF8, UTF32):
        text = as_text(codes[np.newaxis], "utf-8" if kind == UTF8 else "utf-32")
        if shape == (1, math.prod(shape)):
            return text
        if codes.size != math.prod(shape):  # MATLAB counts UTF-16 units
            codes = np.frombuffer(str(text).encode("utf-16-le"), "<u2")
    return as_text(codes.astype("<u2").reshape(shape, order="F"), "utf-16-le")
