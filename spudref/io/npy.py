"""Read NumPy's .npy and .npz. Arrays of Python objects are pickles, so they are never loaded."""

import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy_format

from spudref.errors import InputError
from spudref.io import tree
from spudref.io.streams import stored_rows
from spudref.io.tree import Node
from spudref.io.values import class_of_dtype, compressed_columns, dtype_of, matlab_shape

# The arrays that scipy.sparse.save_npz writes for a CSC or CSR matrix.
SPARSE_PARTS = {"format", "shape", "data", "indices", "indptr"}


def read_npy(file: BinaryIO, path: Path) -> Node:
    """Return the one array of an .npy file."""

    def rewound() -> AbstractContextManager[IO[bytes]]:
        file.seek(0)
        return nullcontext(file)

    return tree.lone_matrix(_array(rewound, path))


def read_npz(file: BinaryIO) -> Node:
    """Return the arrays of an .npz file."""
    archive = zipfile.ZipFile(file)
    names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if archive.namelist() and not names:
        raise InputError(
            "It is a zip archive or a spreadsheet, with no NumPy arrays. "
            "Unpack it, or export the sheet as CSV."
        )

    def member(name: str) -> Node:
        return _array(lambda: archive.open(f"{name}.npy"))

    if set(names) - {"_is_array"} == SPARSE_PARTS:
        return tree.lone_matrix(_sparse(member))
    return tree.struct(names, member)


def _array(
    opened: Callable[[], AbstractContextManager[IO[bytes]]], path: Path | None = None
) -> Node:
    with opened() as stream:
        is_first_version = npy_format.read_magic(stream) == (1, 0)
        read_header = (
            npy_format.read_array_header_1_0
            if is_first_version
            else npy_format.read_array_header_2_0
        )
        (stored_shape, by_columns, stored), offset = read_header(stream), stream.tell()
    shape = matlab_shape(stored_shape)

    def read() -> np.ndarray:
        with opened() as stream:
            return npy_format.read_array(stream, allow_pickle=False).reshape(shape)

    if stored.kind in "US" and not stored_shape:
        length = stored.itemsize // (4 if stored.kind == "U" else 1)
        return Node("char", (1, length), lambda: str(read().astype(str).item()))
    matlab_class = class_of_dtype(stored)
    if matlab_class is None:
        return Node("pickle" if stored.hasobject else stored.name)
    is_complex = stored.kind == "c"
    dtype = dtype_of(matlab_class, is_complex)
    node = Node(
        matlab_class, shape, lambda: read().astype(dtype, copy=False), is_complex=is_complex
    )
    if not path or len(stored_shape) != 2:
        return node
    rows = partial(stored_rows, path, offset, stored, stored_shape[:: -1 if by_columns else 1])
    return replace(node, lazy=lambda: rows().T if by_columns else rows())


def _sparse(member: Callable[[str], Node]) -> Node:
    def part(name: str) -> np.ndarray:
        return np.ravel(tree.read_value(member(name)))

    layout, shape, data = part("format").item(), tuple(part("shape").tolist()), member("data")
    if layout not in ("csc", "csr") or not data.is_numeric or len(shape) != 2:
        raise InputError("Its sparse matrix is neither CSC nor CSR. Save matrix.tocsc() instead.")

    def read() -> Any:
        parts = part("data"), part("indices"), part("indptr")
        if layout == "csc":
            return compressed_columns(shape, *parts)
        return compressed_columns(shape[::-1], *parts).T.tocsc()

    return Node(data.matlab_class, shape, read, is_complex=data.is_complex, nonzeros=data.size)
