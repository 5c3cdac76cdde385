"""Read and write MAT v7.3: HDF5 with reversed axes, behind a 512-byte MAT header."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from spudref.io import hdf5_access as access
from spudref.io import mat5, tree
from spudref.io.hdf5_access import Item, Source
from spudref.io.tree import Node
from spudref.io.values import (
    DTYPES,
    as_text,
    char_codes,
    class_of,
    column_blocks,
    dtype_of,
    is_sparse,
    matlab_shape,
)
from spudref.lazy import LazyMatrix
from spudref.memory import check_memory

USER_BLOCK_BYTES = 512
HEADER_TEXT = b"MATLAB 7.3 MAT-file, written by spudref, HDF5 schema 1.00 ."
# More names overflow the 64 KiB that an attribute may take, so MATLAB moves them to a dataset.
MAX_FIELDS_IN_ATTRIBUTE = 4000
INT_DECODE = {"logical": 1, "char": 2}


def read_tree(source: Source) -> Node:
    """Return the variables of a v7.3 file."""
    names = [name for name in access.names(source.file) if not name.startswith("#")]
    return tree.struct(names, lambda name: _node(source, source.member(source.file, name)))


def _node(source: Source, item: Item) -> Node:
    if item is None:
        return access.OUTSIDE
    matlab_class = access.text_attribute(item, "MATLAB_class")
    if matlab_class == "canonical empty":
        matlab_class = "double"
    if not matlab_class:  # added by h5write, say
        is_group = isinstance(item, h5py.Group)
        matlab_class = "struct" if is_group else access.numeric_class(item)[0] or ""
    if matlab_class not in (*DTYPES, "char", "cell", "struct"):
        return Node(matlab_class or "unknown")
    if isinstance(item, h5py.Group):
        if "MATLAB_sparse" not in item.attrs:
            return _struct(source, item)
        size = (int(access.attribute(item, "MATLAB_sparse")), source.part(item, "jc").size - 1)
        return source.sparse(item, ("data", "ir", "jc"), size, matlab_class == "logical")
    if access.attribute(item, "MATLAB_empty"):
        return access.empty(matlab_class, access.read_shape(item))  # these are not reversed
    if matlab_class in ("cell", "struct"):
        return _cell(source, item)
    shape = matlab_shape(item.shape)[::-1]

    def read(dtype: np.dtype) -> np.ndarray:
        return access.read_numbers(item, dtype).T.reshape(shape)

    if matlab_class == "char":
        return Node("char", shape, lambda: as_text(read(np.dtype("<u2")), "utf-16-le"))
    is_complex = access.numeric_class(item)[1]
    dtype = dtype_of(matlab_class, is_complex)
    is_plain = item.ndim in (2, 3) and not is_complex and item.dtype == dtype and item.name
    lazy = (lambda: access.lazy_numbers(item).T) if is_plain else None
    return Node(matlab_class, shape, lambda: read(dtype), is_complex=is_complex, lazy=lazy)


def _cell(source: Source, dataset: h5py.Dataset) -> Node:
    if h5py.check_ref_dtype(dataset.dtype) is not h5py.Reference:
        raise ValueError(f"the cell {dataset.name} does not hold references")
    source.count_container()

    @cache
    def references() -> np.ndarray:
        check_memory(dataset.size * tree.MEMBER_BYTES)
        return access.read_all(dataset).ravel()

    shape = matlab_shape(dataset.shape)[::-1]
    return Node("cell", shape, child=lambda i: _node(source, source.follow(references()[i])))


def _struct(source: Source, group: h5py.Group) -> Node:
    source.count_container()
    fields = access.names(group)  # sorted, since MATLAB_fields has a variable length
    first = source.member(group, fields[0]) if fields else None
    # A struct array keeps each field as references with no class of their own.
    if (
        isinstance(first, h5py.Dataset)
        and first.dtype.hasobject
        and "MATLAB_class" not in first.attrs
    ):
        return tree.struct_of_cells({f: _cell(source, source.part(group, f)) for f in fields})
    return tree.struct(fields, lambda field: _node(source, source.member(group, field)))


class Writer:
    """Writes values in the form that `storable.storable` returns."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self._referenced = 0

    @classmethod
    @contextmanager
    def of(cls, path: Path) -> Iterator[Self]:
        """Start the file, and finish it after the block."""
        with access.create(path, userblock_size=USER_BLOCK_BYTES) as file:
            yield cls(file)
        with path.open("rb+") as raw:
            raw.write(HEADER_TEXT.ljust(116) + struct.pack("=8x2H", mat5.VERSION_73, 0x4D49))

    def matrix(self, name: str, shape: tuple[int, int], dtype: np.dtype) -> LazyMatrix:
        """Start a variable whose columns come in blocks."""
        dataset = self.file.create_dataset(name, shape[::-1], dtype)
        _set_class(dataset, class_of(dataset))
        return access.blank(dataset).T

    def store(self, parent: h5py.Group, name: str, value: Any) -> Item:
        """Write one value."""
        matlab_class = class_of(value)
        if is_sparse(value):
            item = _store_sparse(parent.create_group(name), value)
        elif value.size == 0 or (matlab_class == "struct" and not value.field_names):
            item = parent.create_dataset(name, data=np.array(value.shape, np.uint64))
            item.attrs["MATLAB_empty"] = np.uint8(1)
        elif matlab_class == "struct":
            item = self._store_struct(parent.create_group(name), value)
        elif matlab_class == "cell":
            item = self._store_references(parent, name, value)
        else:
            item = _store_array(
                parent, name, char_codes(value) if matlab_class == "char" else value
            )
        _set_class(item, matlab_class)
        if matlab_class in INT_DECODE and "MATLAB_empty" not in item.attrs:
            item.attrs["MATLAB_int_decode"] = np.int32(INT_DECODE[matlab_class])
        return item

    def _store_struct(self, group: h5py.Group, value: Any) -> h5py.Group:
        fields = value.field_names
        for field in fields:
            if value.size == 1:
                self.store(group, field, value.item()[field])
            else:
                self._store_references(group, field, value.field_as_cell(field))
        letters = (np.frombuffer(field.encode(), "S1") for field in fields)
        names = np.fromiter(letters, h5py.vlen_dtype(np.dtype("S1")))
        if len(fields) > MAX_FIELDS_IN_ATTRIBUTE:
            place, name = self._new_place()
            group.attrs["MATLAB_fields"] = place.create_dataset(name, data=names).ref
        else:
            group.attrs["MATLAB_fields"] = names
        return group

    def _store_references(self, parent: h5py.Group, name: str, elements: np.ndarray) -> Item:
        references = np.empty(elements.shape[::-1], h5py.ref_dtype)
        for index, element in np.ndenumerate(elements.T):
            references[index] = self.store(*self._new_place(), element).ref
        return parent.create_dataset(name, data=references)

    def _new_place(self) -> tuple[h5py.Group, str]:
        """Return the group and name for one more referenced item."""
        if not self._referenced:
            # MATLAB always starts the group with the [] that unset elements point to.
            blank = self.file.create_dataset("#refs#/a", data=np.zeros(2, np.uint64))
            blank.attrs["MATLAB_empty"] = np.uint8(1)
            _set_class(blank, "canonical empty")
        self._referenced += 1
        return self.file["#refs#"], f"b{self._referenced}"


def _store_sparse(group: h5py.Group, matrix: Any) -> h5py.Group:
    group.attrs["MATLAB_sparse"] = np.uint64(matrix.shape[0])
    group["jc"] = matrix.indptr.astype(np.uint64)
    if matrix.nnz:
        group["ir"] = matrix.indices.astype(np.uint64)
        _store_array(group, "data", matrix.data)
    return group


def _store_array(parent: h5py.Group, name: str, array: np.ndarray) -> h5py.Dataset:
    if array.dtype.kind in "bc":
        array = array.view(np.uint8 if array.dtype == bool else access.complex_pair(array.dtype))
    dataset = parent.create_dataset(name, array.shape[::-1], array.dtype)
    for where, block in column_blocks(array):
        dataset[where] = block
    return dataset


def _set_class(item: Item, matlab_class: str) -> None:
    # h5py would mark the string as null-padded, which libmatio rejects.
    text = h5py.h5t.C_S1.copy()
    text.set_size(len(matlab_class))
    scalar = h5py.h5s.create(h5py.h5s.SCALAR)
    attribute = h5py.h5a.create(item.id, b"MATLAB_class", text, scalar)
    attribute.write(np.array(matlab_class.encode()), mtype=text)
