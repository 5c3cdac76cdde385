"""Read and write plain HDF5, with the axes as h5py shows them and groups as structs.

HDF5 has no cells, struct arrays or sparse matrices, so each is a group with the attributes
``spudref_class`` and ``shape``.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from spudref.io import hdf5_access as access
from spudref.io import tree
from spudref.io.hdf5_access import Item, Source
from spudref.io.tree import Node
from spudref.io.values import as_text, char_codes, class_of, dtype_of, is_sparse, matlab_shape
from spudref.lazy import LazyMatrix
from spudref.memory import check_memory

CLASS_ATTRIBUTE = "spudref_class"
SPARSE_PARTS = ("data", "indices", "indptr")
# Half of what HDF5 caches of a dataset by default.
CHUNK_ENTRIES = 2**16


def read_tree(source: Source) -> Node:
    """Return the groups and datasets of an HDF5 file."""
    return _struct(source, source.file, ())


def _node(source: Source, item: Item, ancestors: tuple[h5py.Group, ...]) -> Node:
    if item is None:
        return access.OUTSIDE
    if isinstance(item, h5py.Dataset):
        return _dataset(item)
    if not isinstance(item, h5py.Group):
        return Node("datatype")
    if item in ancestors:
        return Node("link to an enclosing group")
    kind = access.text_attribute(item, CLASS_ATTRIBUTE)
    if kind not in ("sparse", "cell", "struct"):
        return _struct(source, item, ancestors)
    shape = matlab_shape(tuple(int(length) for length in access.attribute(item, "shape")))
    if kind == "cell":
        source.count_container()
        inside = (*ancestors, item)
        return Node(
            "cell", shape, child=lambda i: _node(source, source.part(item, str(i + 1)), inside)
        )
    if kind == "struct":
        source.count_container()
        cells = {
            field: _node(source, source.member(item, field), (*ancestors, item))
            for field in access.names(item)
        }
        return tree.struct_of_cells(cells) if cells else access.empty("struct", shape)
    is_logical = source.part(item, "data").dtype == bool
    return source.sparse(item, SPARSE_PARTS, shape, is_logical)


def _struct(source: Source, group: h5py.Group, ancestors: tuple[h5py.Group, ...]) -> Node:
    source.count_container()
    return tree.struct(
        access.names(group),
        lambda name: _node(source, source.member(group, name), (*ancestors, group)),
    )


def _dataset(dataset: h5py.Dataset) -> Node:
    if dataset.shape is None:
        return access.empty("double", (0, 0))
    shape = matlab_shape(dataset.shape)
    if h5py.check_string_dtype(dataset.dtype):
        return Node("string") if dataset.dtype.hasobject else _strings(dataset, shape)
    matlab_class, is_complex = access.numeric_class(dataset)
    if matlab_class is None:
        return Node("compound" if dataset.dtype.names else "opaque")

    def read(dtype: np.dtype) -> np.ndarray:
        return access.read_numbers(dataset, dtype).reshape(shape)

    if matlab_class == "uint16" and access.text_attribute(dataset, CLASS_ATTRIBUTE) == "char":
        return Node("char", shape, lambda: as_text(read(np.dtype("<u2")), "utf-16-le"))
    dtype = dtype_of(matlab_class, is_complex)
    lazy = partial(access.lazy_numbers, dataset) if dataset.ndim == 2 and not is_complex else None
    return Node(matlab_class, shape, lambda: read(dtype), is_complex=is_complex, lazy=lazy)


def _strings(dataset: h5py.Dataset, shape: tuple[int, ...]) -> Node:
    check_memory(dataset.dtype.itemsize)

    def element(index: int) -> Node:
        place = np.unravel_index(index, dataset.shape, order="F") if dataset.shape else ()
        return tree.text(dataset[place].decode(errors="replace"))

    return Node("cell", shape, child=element) if dataset.shape else element(0)


class Writer:
    """Writes values in the form that `storable.storable` returns."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file

    @classmethod
    @contextmanager
    def of(cls, path: Path) -> Iterator[Self]:
        """Start the file, and finish it after the block."""
        with access.create(path, track_order=True) as file:
            yield cls(file)

    def store(self, parent: h5py.Group, name: str, value: Any) -> None:
        """Write one value."""
        _store(parent, name, value)

    def matrix(self, name: str, shape: tuple[int, int], dtype: np.dtype) -> LazyMatrix:
        """Start a variable whose columns come in blocks. Chunks keep each block together."""
        chunks = shape[0], min(max(CHUNK_ENTRIES // shape[0], 1), shape[1])
        return access.blank(self.file.create_dataset(name, shape, dtype, chunks=chunks))


def _store(parent: h5py.Group, name: str, value: Any) -> None:
    matlab_class = class_of(value)
    if is_sparse(value):
        group = _new_group(parent, name, "sparse", value.shape)
        for part in SPARSE_PARTS:
            group[part] = getattr(value, part)
    elif matlab_class == "struct" and value.size == 1:
        group = parent.create_group(name, track_order=True)
        for field, member in value.item().items():
            _store(group, field, member)
    elif matlab_class == "struct":
        group = _new_group(parent, name, "struct", value.shape)
        for field in value.field_names:
            _store(group, field, value.field_as_cell(field))
    elif matlab_class == "cell":
        group = _new_group(parent, name, "cell", value.shape)
        for number, element in enumerate(value.ravel(order="F"), start=1):
            _store(group, str(number), element)
    elif matlab_class == "char":
        codes = char_codes(value)
        text = as_text(codes, "utf-16-le")
        if isinstance(text, str) and "\0" not in text:
            encoded = text.encode()
            parent[name] = np.array(encoded, h5py.string_dtype("utf-8", len(encoded) + 1))
        else:
            parent.create_dataset(name, data=codes).attrs[CLASS_ATTRIBUTE] = np.bytes_("char")
    else:
        parent[name] = value[0, 0] if value.shape == (1, 1) else value


def _new_group(parent: h5py.Group, name: str, kind: str, shape: tuple[int, ...]) -> h5py.Group:
    group = parent.create_group(name, track_order=True)
    group.attrs[CLASS_ATTRIBUTE], group.attrs["shape"] = np.bytes_(kind), shape
    return group
