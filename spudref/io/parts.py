"""Nodes that are cut from other nodes or joined from them. They too are read only on request."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from spudref import memory
from spudref.errors import InputError
from spudref.io import tree
from spudref.io.subscripts import Selection
from spudref.io.tree import Node
from spudref.io.values import dtype_of

# In a join, as in MATLAB, the first of these that is present wins.
MIXABLE_CLASSES = ("single", "double", "logical")


def numbers(node: Node, selection: Selection) -> Node:
    """Return the selected part of an array of numbers."""
    if node.nonzeros is not None and len(selection.positions) != 2:
        raise InputError("A sparse matrix takes two subscripts, as in (:,1:10).")

    def read() -> Any:
        array = tree.read_value(node)
        if node.nonzeros is not None:
            return array[:, selection.along(1)][selection.along(0), :].tocsc()
        array = array.reshape(selection.extents, order="F")
        for axis, positions in enumerate(selection.positions):
            if positions is not None:
                array = array[(slice(None),) * axis + (positions,)]
        return array.reshape(selection.shape, order="F")

    whole = node.lazy if len(selection.positions) == 2 else None
    lazy = whole and (lambda: whole().part(*selection.positions))
    # A part of a large array is read without the rest.
    is_large = lazy and not memory.fits(node.size) and 0 not in selection.shape
    return replace(
        node,
        shape=selection.shape,
        read=(lambda: np.asarray(lazy())) if is_large and lazy else read,
        lazy=lazy,
    )


def chosen(selection: Selection) -> list[int]:
    """Return the selected elements of a container, counting down its columns from 0."""
    tree.check_count(math.prod(selection.shape))
    if 0 in selection.shape:
        return []
    grid = np.ix_(*map(selection.along, range(len(selection.extents))))
    return np.ravel(np.ravel_multi_index(grid, selection.extents, order="F"), "F").tolist()


def elements(node: Node, selection: Selection) -> Node:
    """Return the selected part of a cell or struct array."""
    child, width, places = node.child, max(1, len(node.fields)), chosen(selection)
    assert child
    return replace(
        node, shape=selection.shape, child=lambda i: child(places[i // width] * width + i % width)
    )


def squeezed(node: Node) -> Node:
    """Return MATLAB's ``squeeze``, which drops the dimensions of length 1 past a matrix's two."""
    if len(node.shape) <= 2:
        return node
    sides = [side for side in node.shape if side != 1]
    shape, read = (*sides, *[1] * (2 - len(sides))), node.read
    if not read:
        return replace(node, shape=shape)
    return replace(node, shape=shape, read=lambda: read().reshape(shape, order="F"), lazy=None)


def joined(members: list[tuple[str, Node]], axis: int) -> Node:
    """Return named arrays of numbers one above another (axis 0) or side by side (axis 1)."""
    for name, node in members:
        if not node.is_numeric:
            raise InputError(f"Only numbers can be joined, and {name} is a {node.describe()}.")
    members = [member for member in members if member[1].size] or members[:1]
    if len(members) < 2:
        return members[0][1] if members else tree.array(np.zeros((0, 0)))
    for member in members[1:]:
        _check_joinable(members[0], member, axis)
    nodes = [node for _, node in members]
    classes = {node.matlab_class for node in nodes}
    matlab_class = next((name for name in MIXABLE_CLASSES if name in classes), min(classes))
    is_complex = any(node.is_complex for node in nodes)
    nonzeros = None
    if any(node.nonzeros is not None for node in nodes):
        nonzeros = sum(node.size if node.nonzeros is None else node.nonzeros for node in nodes)
        matlab_class = matlab_class.replace("single", "double")
    ends = np.cumsum([node.shape[axis] for node in nodes]).tolist()
    shape = (*nodes[0].shape[:axis], ends[-1], *nodes[0].shape[axis + 1 :])
    dtype = dtype_of(matlab_class, is_complex)

    def read() -> Any:
        if nonzeros is not None:
            from scipy.sparse import csc_array, hstack, vstack

            blocks = [csc_array(tree.read_value(node)) for node in nodes]
            return (hstack if axis else vstack)(blocks, "csc", dtype)
        whole = np.empty(shape, dtype, order="F")
        for node, place in zip(nodes, np.split(whole, ends[:-1], axis), strict=True):
            place[...] = tree.read_value(node)
        return whole

    notes = tuple(dict.fromkeys(note for node in nodes for note in node.notes))
    return Node(matlab_class, shape, read, is_complex=is_complex, nonzeros=nonzeros, notes=notes)


def _check_joinable(first: tuple[str, Node], other: tuple[str, Node], axis: int) -> None:
    (_, a), (_, b) = first, other
    pair = " and ".join(f"{name} ({node.describe()})" for name, node in (first, other))
    if a.shape[:axis] + a.shape[axis + 1 :] != b.shape[:axis] + b.shape[axis + 1 :]:
        place, cure = ("side by side", "vertcat") if axis else ("one above the other", "horzcat")
        fits = a.shape[axis] == b.shape[axis] and a.shape[2:] == b.shape[2:]
        raise InputError(f"{pair} do not fit {place}." + f" Join them with {cure}(...)." * fits)
    classes = {a.matlab_class, b.matlab_class}
    if len(classes) > 1 and not classes <= set(MIXABLE_CLASSES):
        raise InputError(f"Joining {pair} would round one of them. Save them in one class.")
