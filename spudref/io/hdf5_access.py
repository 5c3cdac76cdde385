"""What the three HDF5 formats share: reading arrays safely, and never leaving the file.

Variable-length data is never read: one damaged byte in it can crash or hang the HDF5 library.
"""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from spudref.errors import InputError
from spudref.io.names import printable
from spudref.io.tree import Node
from spudref.io.values import MAX_DIMENSIONS, class_of_dtype, compressed_columns, dtype_of
from spudref.lazy import LazyMatrix
from spudref.memory import check_memory

# HDF5's own limit on a chain of soft links.
MAX_LINKS = 16
# No container is stored in fewer bytes, so meeting more than that allows means going in circles.
MIN_CONTAINER_BYTES = 16
# What HDF5 itself spends on each chunk of a read, however small the chunk.
BYTES_PER_CHUNK = 2**12
SIZE_KEEPING_FILTERS = (h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32)
CHECKSUM_BYTES = 4
# Without chunk_iter, finding a chunk takes time in proportion to its number.
MAX_CHUNKS_BY_NUMBER = 256

OUTSIDE = Node("link out of the file")

Item = Any
"""An h5py Group or Dataset, or None for something that lies outside the file."""


class Source:
    """An open HDF5 file.

    Links, virtual datasets and external storage can name any other file on the machine, so every
    item is reached through `member` or `follow`.
    """

    def __init__(self, path: Path) -> None:
        try:
            self.file = h5py.File(path, "r")
        except OSError as error:
            if not re.search("unable to lock|already open for", str(error)):
                raise
            raise InputError(
                "It is locked by a program that has it open for writing. Close it there first. "
                "On a file system without locks, set HDF5_USE_FILE_LOCKING=FALSE."
            ) from None
        self._containers_left = path.stat().st_size // MIN_CONTAINER_BYTES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def member(self, group: h5py.Group, name: str) -> Item:
        """Return the item called ``name`` in ``group``. Soft links are followed step by step."""
        item, steps, links = group, [name], 0
        while steps:
            step = steps.pop()
            link = item.get(step, getlink=True) if isinstance(item, h5py.Group) else None
            if isinstance(link, h5py.HardLink):
                item = _if_inside(item[step])
            elif isinstance(link, h5py.SoftLink) and links < MAX_LINKS:
                item, links = self.file if link.path.startswith("/") else item, links + 1
                steps += [part for part in link.path.split("/")[::-1] if part not in ("", ".")]
            else:
                return None
        return item

    def part(self, group: h5py.Group, name: str) -> Item:
        """Return a `member` that the format requires."""
        item = self.member(group, name)
        if item is None:
            raise ValueError(f"{name} is missing from {group.name}")
        return item

    def follow(self, reference: h5py.Reference) -> Item:
        """Return the item that an object reference points to."""
        return _if_inside(self.file[reference])

    def count_container(self) -> None:
        """Stop a walk through containers that share their members, which can double each step."""
        self._containers_left -= 1
        if self._containers_left < 0:
            raise InputError(
                "Its cells, structs or groups repeat endlessly, or contain themselves. "
                "Save the matrix as a variable of its own."
            )

    def sparse(
        self, group: h5py.Group, parts: Sequence[str], shape: tuple[int, ...], is_logical: bool
    ) -> Node:
        """Return the sparse matrix whose data, row indices and column offsets are ``parts``."""
        data, rows = self.member(group, parts[0]), self.member(group, parts[1])
        starts = self.part(group, parts[2])
        matlab_class = "logical" if is_logical else "double"
        is_complex = data is not None and numeric_class(data)[1]

        def read() -> Any:
            dtype = dtype_of(matlab_class, is_complex)
            # An all-zero matrix from MATLAB has neither data nor rows.
            values = np.empty(0, dtype) if data is None else read_numbers(data, dtype)
            indices = np.empty(0, int) if rows is None else read_all(rows)
            offsets = read_all(starts)
            return compressed_columns(shape, values.ravel(), indices.ravel(), offsets.ravel())

        nonzeros = 0 if data is None else data.size
        return Node(matlab_class, shape, read, is_complex=is_complex, nonzeros=nonzeros)


def _if_inside(item: Item) -> Item:
    if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external):
        return None
    return item


def names(group: h5py.Group) -> list[str]:
    """Return the names in ``group``. h5py gives bytes for one that is not UTF-8."""
    return [name for name in group if isinstance(name, str)]


def attribute(item: Item, name: str) -> Any:
    """Return an attribute, or None if there is none of a fixed length."""
    attributes = item.attrs
    if name not in attributes or attributes.get_id(name).dtype.hasobject:
        return None
    return attributes[name]


def text_attribute(item: Item, name: str) -> str:
    """Return a string attribute, or "" if there is none."""
    value = attribute(item, name) or ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def numeric_class(dataset: h5py.Dataset) -> tuple[str | None, bool]:
    """Return the MATLAB class of a dataset's numbers (None if not numbers), and if complex."""
    dtype = dataset.dtype
    if dtype.names == ("real", "imag"):
        return class_of_dtype(dtype["real"]), True
    return class_of_dtype(dtype), dtype.kind == "c"


def read_all(dataset: h5py.Dataset) -> np.ndarray:
    """Read a whole dataset, if it fits in memory."""
    if dataset.dtype.hasobject and h5py.check_ref_dtype(dataset.dtype) is not h5py.Reference:
        raise ValueError(f"{dataset.name} holds data of variable length")
    chunks = dataset.size // math.prod(dataset.chunks) if dataset.chunks else 0
    check_memory(dataset.size * dataset.dtype.itemsize + chunks * BYTES_PER_CHUNK)
    if dataset.chunks:
        _check_chunks(dataset, _filters(dataset))
    return np.asarray(dataset[()])


def _filters(dataset: h5py.Dataset) -> list[int]:
    """Return the codes of a dataset's filters, once HDF5 has them all."""
    properties = dataset.id.get_create_plist()
    filters = [properties.get_filter(index) for index in range(properties.get_nfilters())]
    for code, _, _, name in filters:
        if not h5py.h5z.filter_avail(code):
            with suppress(ModuleNotFoundError):
                import hdf5plugin  # noqa: F401 (importing it registers its filters)
        if not h5py.h5z.filter_avail(code):
            label = name.decode(errors="replace")[:40] or "unnamed"
            raise InputError(
                printable(f"{dataset.name} is compressed with the HDF5 filter {code} ({label}), ")
                + "which is not installed. For Blosc, LZ4, Zstandard and others, run python -m "
                "pip install hdf5plugin. Or save the file again with gzip."
            )
    return [code for code, *_ in filters]


def _stored_chunks(storage: h5py.h5d.DatasetID) -> list[Any]:
    if not hasattr(storage, "chunk_iter"):  # which came with HDF5 1.10.10 and 1.12.3
        count = min(storage.get_num_chunks(), MAX_CHUNKS_BY_NUMBER)
        return [storage.get_chunk_info(index) for index in range(count)]
    stored: list[Any] = []
    storage.chunk_iter(stored.append)
    return stored


def _check_chunks(dataset: h5py.Dataset, filters: list[int]) -> None:
    """Refuse the damage that makes HDF5 hang, or read past the end of a chunk."""
    damaged = ValueError(f"the chunks of {dataset.name} do not fit its shape")
    if len(dataset.chunks) != dataset.ndim:
        raise damaged
    full = math.prod(dataset.chunks) * dataset.id.get_type().get_size()
    packing = [bit for bit, code in enumerate(filters) if code not in SIZE_KEEPING_FILTERS]
    stored = _stored_chunks(dataset.id)
    for chunk in stored:
        is_packed = any(not chunk.filter_mask >> bit & 1 for bit in packing)
        if chunk.size < (CHECKSUM_BYTES if is_packed else full):
            raise damaged
    # Deflate has its own checksum, so one chunk shows whether the declared size is right.
    if stored and h5py.h5z.FILTER_DEFLATE in filters and len(packing) == 1:
        skipped, packed = dataset.id.read_direct_chunk(stored[0].chunk_offset)
        if not skipped and len(zlib.decompressobj().decompress(packed, full)) < full:
            raise damaged


def read_numbers(dataset: h5py.Dataset, dtype: np.dtype) -> np.ndarray:
    """Read a dataset as ``dtype``, with HDF5's own order of axes."""
    if numeric_class(dataset)[0] is None:
        raise ValueError(f"{dataset.name} does not hold numbers")
    stored = read_all(dataset)
    if stored.dtype.names:
        return stored.astype(complex_pair(dtype), copy=False).view(dtype)
    return stored.astype(dtype, copy=False)


def lazy_numbers(dataset: h5py.Dataset) -> LazyMatrix:
    """Return a real dataset of two or three dimensions, with the first two of those joined.

    It keeps the file open for itself.
    """
    if dataset.chunks:
        _check_chunks(dataset, _filters(dataset))
    own = h5py.File(dataset.file.filename, "r")[dataset.name]
    if own.ndim == 2:
        return LazyMatrix.of(own)
    pages, height, width = own.shape

    def read(some: slice, columns: slice) -> np.ndarray:
        rows = range(pages * height)[some]
        return np.vstack(
            [
                own[page, max(rows.start - page * height, 0) : rows.stop - page * height, columns]
                for page in range(rows.start // height, -(-rows.stop // height))
            ]
        )

    return LazyMatrix((pages * height, width), own.dtype, read)


def blank(dataset: h5py.Dataset) -> LazyMatrix:
    """Return a new dataset as a matrix to be written in blocks."""

    def write(rows: slice, columns: slice, values: np.ndarray) -> None:
        dataset[rows, columns] = np.ascontiguousarray(values)  # h5py would copy under its lock

    return replace(LazyMatrix.of(dataset), write=write)


def read_shape(dataset: h5py.Dataset) -> tuple[int, ...]:
    """Read a dataset that holds the dimensions of an array."""
    if not 2 <= dataset.size <= MAX_DIMENSIONS:
        raise ValueError(f"{dataset.name} does not hold dimensions")
    return tuple(read_numbers(dataset, np.dtype(np.int64)).ravel().tolist())


def complex_pair(dtype: np.dtype) -> np.dtype:
    """Return the compound type in which MATLAB and Octave store the complex ``dtype``."""
    part = np.finfo(dtype).dtype
    return np.dtype([("real", part), ("imag", part)])


def empty(matlab_class: str, shape: tuple[int, ...], is_complex: bool = False) -> Node:
    """Return an array that is stored as its dimensions alone."""
    if matlab_class != "struct" and 0 not in shape:  # a struct with no fields has no data either
        raise ValueError("an empty array has no zero among its dimensions")
    if matlab_class in ("cell", "struct"):
        members: list[Node] = []
        return Node(matlab_class, shape, child=members.__getitem__)
    if matlab_class == "char":
        return Node(matlab_class, shape, lambda: "")
    read = partial(np.zeros, shape, dtype_of(matlab_class, is_complex))
    return Node(matlab_class, shape, read, is_complex=is_complex)


@contextmanager
def create(path: Path, **options: Any) -> Iterator[h5py.File]:
    """Yield a new HDF5 file in the oldest layout, which is the one that MATLAB writes."""
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("rb+") as raw, h5py.File(raw, "w", libver="earliest", **options) as file:
        yield file
