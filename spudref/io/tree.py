"""A file's contents as a tree whose data is read only on request, within limits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spudref import memory
from spudref.errors import InputError
from spudref.io.values import DTYPES, StructArray, Unreadable, class_of, dtype_of
from spudref.lazy import LazyMatrix
from spudref.memory import check_memory

if TYPE_CHECKING:
    from spudref.io.table import Table

# Far deeper than real data, and well inside Python's recursion limit.
MAX_DEPTH = 100
# A longer listing helps nobody, and a small compressed file can declare billions of values.
MAX_VALUES = 10**6
# About what Python spends on each small array or dict in a container.
MEMBER_BYTES = 200


@dataclass(frozen=True)
class Node:
    """One value in a file. The file itself is a 1-by-1 struct of its variables.

    Arrays have ``read``, cells and structs have ``child``, and objects that cannot be read have
    neither. Children count from 0 in column-major order, with an element's fields side by side.
    """

    matlab_class: str
    shape: tuple[int, ...] = ()
    read: Callable[[], Any] | None = None
    child: "Callable[[int], Node] | None" = None
    fields: Sequence[str] = ()
    is_complex: bool = False
    nonzeros: int | None = None  # how many entries a sparse matrix stores; None if dense
    resolve: "Callable[[], Node] | None" = None  # what it stands for when named, at some cost
    table: "Table | None" = None  # the table whose numbers these are
    # The numbers of a dense array, left in their file. Further dimensions run on as more columns.
    lazy: Callable[[], LazyMatrix] | None = None
    is_metadata: bool = False  # the format says that it is not the data
    notes: tuple[str, ...] = ()  # what the user should be told on reading it

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 0:
            raise ValueError("an array has a negative size")

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def is_numeric(self) -> bool:
        """Whether this is an array of numbers or logicals."""
        return self.read is not None and self.matlab_class in DTYPES

    @property
    def is_grid(self) -> bool:
        """Whether these are numbers that extend in two or more dimensions."""
        return self.is_numeric and self.size > max(self.shape)

    @property
    def is_vector(self) -> bool:
        """Whether these are several numbers in a line."""
        return self.is_numeric and self.size == max(self.shape) > 1

    @property
    def nbytes(self) -> int:
        """The memory that this value takes once loaded, not counting its children's data."""
        if self.child:
            return self.size * (len(self.fields) + 1) * MEMBER_BYTES
        if not self.is_numeric:
            return self.size * np.dtype("U1").itemsize if self.read else 0
        itemsize = dtype_of(self.matlab_class, self.is_complex).itemsize
        if self.nonzeros is None:
            return self.size * itemsize
        return self.nonzeros * (itemsize + 8) + (self.shape[1] + 1) * 8

    def describe(self) -> str:
        """Return, for example, ``10x115 double``."""
        return f"{'x'.join(map(str, self.shape))} {self.matlab_class}".strip()


def struct(fields: Sequence[str], member: Callable[[str], Node]) -> Node:
    """Return a 1-by-1 struct whose fields ``member`` looks up by name."""
    return Node("struct", (1, 1), child=lambda index: member(fields[index]), fields=fields)


def struct_of_cells(cells: dict[str, Node]) -> Node:
    """Return a struct array that is stored as one cell per field."""
    shapes = {cell.shape for cell in cells.values()} or {(0, 0)}
    getters = [cell.child for cell in cells.values() if cell.child]
    if len(shapes) > 1 or len(getters) < len(cells):
        raise ValueError("the fields of a struct array differ in size")

    def child(index: int) -> Node:
        element, field = divmod(index, len(getters))
        return getters[field](element)

    return Node("struct", shapes.pop(), child=child, fields=list(cells))


def text(value: str) -> Node:
    """Return a char row that has already been read."""
    return Node("char", (1, len(value)) if value else (0, 0), lambda: value)


def array(values: np.ndarray) -> Node:
    """Return an array of numbers that has already been read."""
    return Node(class_of(values), values.shape, lambda: values, is_complex=values.dtype.kind == "c")


def lone_matrix(matrix: Node) -> Node:
    """Return the tree of a format that holds one matrix with no name. It is called Y."""
    return struct(["Y"], lambda _: matrix)


def check_count(values: int) -> None:
    """Refuse to go through more values than anyone could use."""
    if values > MAX_VALUES:
        raise InputError(
            f"It holds more than {MAX_VALUES:,} values, too many to go through. "
            "Name the one that you want (--var NAME)."
        )


def check_depth(depth: int) -> None:
    """Refuse to go on if containers nest endlessly."""
    if depth > MAX_DEPTH:
        raise InputError(
            f"Its cells or structs nest more than {MAX_DEPTH} deep, or contain themselves. "
            "Save the matrix as a variable of its own."
        )


def read_value(top: Node) -> Any:
    """Read ``top`` and everything inside it."""
    spent, limit = 0, memory.limit()

    def read(node: Node, depth: int) -> Any:
        nonlocal spent
        spent += node.nbytes
        if spent > limit:
            check_memory(spent)
        if node.read:
            return node.read()
        if not node.child:
            return Unreadable(node.matlab_class)
        check_depth(depth)
        elements = np.empty(node.size, object)
        for element in range(node.size):
            if node.matlab_class == "cell":
                elements[element] = read(node.child(element), depth + 1)
            else:
                members = enumerate(node.fields, start=element * len(node.fields))
                elements[element] = {key: read(node.child(i), depth + 1) for i, key in members}
        elements = elements.reshape(node.shape, order="F")
        if node.matlab_class == "cell":
            return elements
        return elements.item() if node.size == 1 else elements.view(StructArray)

    return read(top, 1)
