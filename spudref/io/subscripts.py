"""Turn the text between a name's brackets, such as ``2:end,[1 3]``, into positions.

The text is parsed here, and never evaluated. `matlab_compat.indexing` gives it MATLAB's meaning.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from matlab_compat.indexing import Matrix, colon
from spudref.errors import InputError
from spudref.memory import check_memory

ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "fix": np.trunc,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),  # MATLAB rounds halves away from zero
}
QUOTED_FIELD = r"\('(?P<quoted>(?:[^']|'')*)'\)"

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"\s*(?:{_NUMBER}|\w+|\S)")
_SYNTAX = (
    "A subscript is a colon, or is made of numbers, end, + - * /, ranges such as 1:2:end, "
    f"lists such as [1 3 5], and {', '.join(ROUNDINGS)}."
)


@dataclass(frozen=True)
class Selection:
    """The part of an array that subscripts name.

    Attributes
    ----------
    extents : tuple of int
        The array's size with one dimension for each subscript: the last takes all that remain.
    positions : tuple of ndarray or None
        For each subscript, the positions counting from 0. None stands for a colon.
    shape : tuple of int
        The size of the part.
    """

    extents: tuple[int, ...]
    positions: tuple[np.ndarray | None, ...]
    shape: tuple[int, ...]

    def along(self, axis: int) -> np.ndarray:
        """Return one subscript's positions, with a colon written out."""
        positions = self.positions[axis]
        return np.arange(self.extents[axis]) if positions is None else positions


def select(subscripts: str, shape: tuple[int, ...]) -> Selection:
    """Return what ``subscripts`` name in an array of ``shape``, or raise InputError."""
    texts = split(subscripts, ",")
    padded = shape + (1,) * len(texts)
    extents = (*padded[: len(texts) - 1], math.prod(padded[len(texts) - 1 :]))
    grids = [(extent, 1) for extent in extents] if len(texts) > 1 else [_as_matrix(shape)]
    found = [_positions(text, grid) for text, grid in zip(texts, grids, strict=True)]
    sizes = [n if part is None else part.size for part, n in zip(found, extents, strict=True)]
    if len(texts) == 1:
        sizes = [sizes[0], 1] if found[0] is None else list(found[0].shape)
    while len(sizes) > 2 and sizes[-1] == 1:
        sizes.pop()
    positions = tuple(None if part is None else part.ravel("F") for part in found)
    return Selection(extents, positions, tuple(sizes))


def spell(positions: np.ndarray, extent: int) -> str:
    """Return the subscript that names rising ``positions``, which count from 0."""
    if len(positions) == extent:
        return ":"
    texts = []
    for run in np.split(positions + 1, np.flatnonzero(np.diff(positions) > 1) + 1):
        last = "end" if run[-1] == extent else str(run[-1])
        texts.append(last if len(run) == 1 else f"{run[0]}:{last}")
    return texts[0] if len(texts) == 1 else f"[{' '.join(texts)}]"


def split(text: str, separators: str) -> list[str]:
    """Split ``text`` at each of ``separators`` that no bracket encloses."""
    pieces, start, depth = [], 0, 0
    for token in re.finditer(f"{QUOTED_FIELD}|.", text, re.DOTALL):
        if depth == 0 and token[0] in separators:
            pieces.append(text[start : token.start()])
            start = token.end()
        depth += (token[0] in tuple("([{")) - (token[0] in tuple(")]}"))
    return [*pieces, text[start:]]


def _as_matrix(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return a matrix size that one subscript treats as it does ``shape``."""
    sides = shape if len(shape) == 2 else [side for side in shape if side != 1] or [1]
    return sides[0], math.prod(sides[1:])


def _positions(text: str, grid: tuple[int, int]) -> np.ndarray | None:
    if text.strip() == ":":
        return None
    size = math.prod(grid)
    try:
        indices = _Parser(text, size).subscript()
    except RecursionError:
        raise InputError(_SYNTAX) from None
    check_memory(3 * 8 * size)  # the grid, and the copies that Matrix makes
    places = Matrix(np.arange(size, dtype=float).reshape(grid, order="F"))
    try:
        return np.array(places[indices]).astype(np.intp)
    except IndexError:
        raise _out_of_range(size) from None


def _out_of_range(size: int) -> InputError:
    if not size:
        return InputError("It is empty.")
    return InputError(f"Indices are whole numbers, counting from 1, and here end is {size}.")


class _Parser:
    """Recursive descent through one subscript, with MATLAB's precedence. Values are matrices."""

    def __init__(self, text: str, end: int) -> None:
        self._tokens = ["", "", *reversed(_TOKEN.findall(text))]  # with their leading spaces
        self._end = end

    def subscript(self) -> np.ndarray:
        return self._closed_by("", self._range())

    def _accept(self, *tokens: str) -> str:
        return self._tokens.pop().strip() if self._tokens[-1].strip() in tokens else ""

    def _closed_by(self, token: str, value: np.ndarray) -> np.ndarray:
        if self._tokens.pop().strip() != token:
            raise InputError(_SYNTAX)
        return value

    def _range(self, in_list: bool = False) -> np.ndarray:
        parts = [self._sum(in_list)]
        while self._accept(":"):
            parts.append(self._sum(in_list))
        if len(parts) == 1:
            return parts[0]
        if len(parts) > 3 or any(part.size != 1 for part in parts):
            raise InputError(_SYNTAX)
        first, *steps, last = (part.item() for part in parts)
        step = steps[0] if steps else 1.0
        if not (first.is_integer() and step.is_integer() and math.isfinite(last)):
            raise _out_of_range(self._end)
        if step and (last - first) // step >= self._end:  # refused before it is written out
            raise _out_of_range(self._end)
        run = colon(int(first), int(step), math.floor(last) if step > 0 else math.ceil(last))
        return first + step * np.arange(len(run))[np.newaxis]

    def _sum(self, in_list: bool) -> np.ndarray:
        value = self._product()
        # In a list, as in MATLAB, [3 -1] is two elements and [3 - 1] is one.
        while not (in_list and self._tokens[-1][:1].isspace() and self._tokens[-2][:1].strip()):
            if not (sign := self._accept("+", "-")):
                break
            value = _combine(np.add if sign == "+" else np.subtract, value, self._product())
        return value

    def _product(self) -> np.ndarray:
        value = self._factor()
        while operator := self._accept("*", "/"):
            other = self._factor()
            if operator == "/" and other.size != 1:
                raise InputError(_SYNTAX)
            value = _combine(np.multiply if operator == "*" else np.divide, value, other)
        return value

    def _factor(self) -> np.ndarray:
        token = self._tokens.pop().strip()
        if token in ("+", "-"):
            return self._factor() * (1 if token == "+" else -1)
        if token == "end" or re.fullmatch(_NUMBER, token):
            return np.array([[float(self._end if token == "end" else token)]])
        if token == "(":
            return self._closed_by(")", self._range())
        if token in ROUNDINGS and self._accept("("):
            return ROUNDINGS[token](self._closed_by(")", self._range()))
        if token == "[":
            return self._list()
        raise InputError(_SYNTAX)

    def _list(self) -> np.ndarray:
        rows: list[list[np.ndarray]] = [[]]
        while not self._accept("]"):
            if self._accept(";"):
                rows.append([])
            elif (element := self._range(in_list=True)).size:
                rows[-1].append(element)
            self._accept(",")
        try:
            return np.block([row for row in rows if row]) if any(rows) else np.zeros((0, 0))
        except ValueError:
            raise InputError("The rows of a list must be equally long.") from None


def _combine(operation: np.ufunc, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if 1 not in (left.size, right.size):
        raise InputError(_SYNTAX)
    return operation(left, right)
