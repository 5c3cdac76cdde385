"""Read EEGLAB's datasets: a MAT file, whose field ``data`` may name a file of raw floats."""

import math
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from spudref.errors import InputError
from spudref.io import tree
from spudref.io.names import printable
from spudref.io.streams import read_array, stored_rows
from spudref.io.tree import Node
from spudref.lazy import LazyMatrix

SIZE_FIELDS = ("nbchan", "pnts", "trials")
# The channels, and the sources computed from them. The other fields only describe these.
SAMPLE_FIELDS = ("data", "icaact")
# An .fdt file holds one sample after another, and a .dat file one channel after another.
SUFFIXES = (".fdt", ".dat")
FLOATS = np.dtype("<f4")


def attach(node: Node, path: Path, is_root: bool = True) -> Node:
    """Return ``node``, with the samples of each dataset in it in place of their file's name."""
    child, fields = node.child, node.fields
    if not child:
        return node
    if not {"data", *SIZE_FIELDS} <= set(fields):
        return replace(node, child=lambda index: attach(child(index), path, is_root=False))
    # Newer releases save the fields as variables. In a workspace, any other may be the data.
    is_dataset_only = not is_root or "setname" in fields

    def member(index: int) -> Node:
        found, field = child(index), fields[index % len(fields)]
        if field not in SAMPLE_FIELDS:
            return _as_metadata(found) if is_dataset_only else found
        if field != "data" or found.matlab_class != "char":
            return found
        name = tree.read_value(found)
        if not (isinstance(name, str) and name.lower().endswith(SUFFIXES)):
            return found
        first = index - index % len(fields)
        sizes = [tree.read_value(child(first + fields.index(size))) for size in SIZE_FIELDS]
        shape = tuple(int(size.item()) for size in sizes)
        try:
            return _samples(_locate(name, path), shape if shape[2] > 1 else shape[:2])
        except InputError as error:
            return _unavailable(found, str(error))

    return replace(node, child=member)


def _as_metadata(node: Node) -> Node:
    child = node.child
    if not child:
        return replace(node, is_metadata=True)
    return replace(node, child=lambda index: _as_metadata(child(index)))


def _unavailable(name: Node, cause: str) -> Node:
    """Return the file's name, so that the rest of the dataset can still be listed and loaded."""

    def refuse() -> Node:
        raise InputError(cause)

    return replace(name, resolve=refuse)


def _locate(name: str, dataset: Path) -> Path:
    """Return the file of samples. A dataset cannot lead the reader out of its own folder."""
    named = dataset.with_name(PureWindowsPath(name).name)  # which splits at both kinds of slash
    # A pair of files that were renamed together still holds the old name.
    for file in (named, dataset.with_suffix(named.suffix)):
        # Where the dataset is a link too, as in git-annex, links are how the folder is kept.
        if file.is_file() and (
            dataset.is_symlink() or file.resolve().parent == dataset.resolve().parent
        ):
            return file
    raise InputError(
        f"Its samples are in {printable(named.name)}, which is not a file in the same folder. "
        "Copy it there, and give the dataset by its path."
    )


def _samples(file: Path, shape: tuple[int, ...]) -> Node:
    count, name = math.prod(shape), printable(file.name)
    if (size := file.stat().st_size) != count * FLOATS.itemsize:
        raise InputError(
            f"{name} has {size:,} bytes, but {'x'.join(map(str, shape))} samples take "
            f"{count * FLOATS.itemsize:,}. It is truncated, or belongs to another dataset."
        )

    def read() -> np.ndarray:
        with file.open("rb") as stream:
            values = read_array(stream, FLOATS, count)
        if file.suffix.lower() == ".dat":
            values = values.reshape(shape[0], -1)
        return values.reshape(shape, order="F")

    def lazy() -> LazyMatrix:
        sides = shape[0], math.prod(shape[1:])
        if file.suffix.lower() == ".dat":
            return stored_rows(file, 0, FLOATS, sides)
        return stored_rows(file, 0, FLOATS, sides[::-1]).T

    return Node("single", shape, read, lazy=lazy, notes=(f"The samples were read from {name}.",))
