"""Read a table of numbers as text: ``save -ascii``, ``csvwrite``, ``writematrix``, spreadsheets.

A row that is dropped or added changes the dictionary, so what is unclear is refused, by line.
"""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, BinaryIO, TextIO

import numpy as np

from spudref import memory
from spudref.errors import InputError
from spudref.io import tree
from spudref.io.suspects import is_axis
from spudref.io.table import Table
from spudref.io.tree import Node

# In order of precedence, since commas beside semicolons or tabs are part of the numbers.
DELIMITERS = (";", "\t", ",", "|")
# Ten million numbers to 17 digits.
MAX_LINE_CHARACTERS = 2**28

# A spreadsheet's #N/A, #DIV/0! or ##### is a bad value, not a comment.
_COMMENT = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]|#*[,;\t]))")
_MEANT_AS_NUMBER = re.compile(r"(?i)[-+−]?([.,]?\d[-+−\d.,edij%' ]*|nan|inf(inity)?|#?n/?a)")
_DATE_OR_TIME = re.compile(
    r"(\d{1,4}([-/ ])[^\W\d]{3,}\2\d|\d{1,4}([-/])\d\d?\3\d|\d{4}-(\d\d$|[QW]\d)|.*\d:\d\d"
    r"|\d\d?\.\d\d?\.(\d\d){1,2}\b|\d{8}T\d|-?[\d.]+(e-\d+)? (sec|min|hr|days?|yrs?)$).*"
)
_QUOTED = re.compile(r'"[^"]*"')
# With four digits after it, a comma cannot be separating thousands.
_DECIMAL_COMMA = re.compile(r"\d,\d{4}")
_SWAP_MARKS = str.maketrans(",.", ".,")

Line = tuple[int, str]


@dataclass(frozen=True)
class _Layout:
    """How a table is written, as its first row of data shows."""

    first_line: int
    delimiter: str | None
    first_cells: list[str]
    headings: list[str]
    text_columns: list[int]
    has_row_names: bool
    has_decimal_commas: bool

    @property
    def width(self) -> int:
        """How many cells a row has."""
        return len(self.first_cells)

    def numbers_of(self, line: str) -> str:
        """Return ``line`` as NumPy reads it."""
        return line.translate(_SWAP_MARKS) if self.has_decimal_commas else line

    def fits(self, column: int, cell: str) -> bool:
        """Tell whether a cell, as NumPy sees it, is of its column's kind."""
        if column not in self.text_columns:
            return _is_number(cell)
        cell = cell.strip().strip('"')
        is_value = _is_number(cell) and not math.isnan(float(cell))
        return not is_value or (self.has_row_names and column == 0)

    def skip(self, column: int, cell: str) -> float:
        """Pass over a cell of text. A number there shows that the column may be damaged data."""
        if not self.fits(column, cell):
            raise ValueError(cell)
        return 0.0


def read_tree(file: BinaryIO) -> Node:
    """Return the one matrix of a text file."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    try:
        table = _read_table(_content_lines(text))
    finally:
        text.detach()
    return tree.lone_matrix(table.node())


def _content_lines(text: TextIO) -> Iterator[Line]:
    """Yield the numbered lines that are neither blank nor comments, less trailing delimiters."""
    lines = iter(partial(text.readline, MAX_LINE_CHARACTERS), "")
    padding = " \n\x1a" + "".join(DELIMITERS)
    for number, line in enumerate(lines, start=1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"Line {number} is longer than 256 MiB. Save it as a MAT file.")
        line = line.rstrip(padding)
        if line.strip() and not _COMMENT.match(line):
            yield number, line


def _read_table(lines: Iterator[Line]) -> Table:
    header = ""
    for first, second in pairwise(chain(lines, [(0, "")])):
        if not _is_heading(first[1], second[1]):
            break
        header = first[1]
    else:
        raise InputError(
            "It is text with no rows of numbers. Use a MAT, HDF5, Octave or NumPy file, or a "
            "table of numbers separated by commas, semicolons, tabs or spaces."
        )
    layout, current = _layout(header, first), first
    most_rows = memory.limit() / (8 * layout.width)

    def rows() -> Iterator[str]:
        nonlocal current
        for count, current in enumerate(
            chain([first], [second] if second[1] else [], lines), start=1
        ):
            if count > most_rows:
                raise MemoryError
            yield layout.numbers_of(current[1])

    skips: dict[Any, Any] = {column: partial(layout.skip, column) for column in layout.text_columns}
    try:
        cells = np.loadtxt(
            rows(),
            delimiter=layout.delimiter,
            converters=skips or None,
            comments=None,
            quotechar='"',
            ndmin=2,
        )
    except InputError:
        raise
    except ValueError:
        raise _explain(current, layout) from None
    owners = np.delete(np.arange(cells.shape[1]), layout.text_columns)
    numbers = cells[:, owners] if skips else cells
    width = max(cells.shape[1], len(layout.headings))  # the last columns may have no values
    return Table(numbers, owners, width, layout.headings, layout.first_line)


def _layout(header: str, first: Line) -> _Layout:
    number, line = first
    delimiter = _delimiter(line)
    cells, headings = _cells(line, delimiter), _cells(header, delimiter)
    # Between spaces, a heading of two words would put the others out of step.
    in_step = len(headings) >= len(cells) if delimiter else len(headings) == len(cells)
    headings = headings if header and in_step else []
    # pandas and R leave the corner blank above a column of row names.
    has_row_names = len(headings) == len(cells) > 1 and not headings[0]
    is_text = [has_row_names or _is_text(cells[0]), *map(_is_text, cells[1:])]
    return _Layout(
        number,
        delimiter,
        cells,
        headings,
        np.flatnonzero(is_text).tolist(),
        has_row_names,
        has_decimal_commas=delimiter in (";", "\t") and bool(_DECIMAL_COMMA.search(line)),
    )


def _delimiter(line: str) -> str | None:
    """Return what separates the cells of ``line``. None stands for runs of white space."""
    line = _QUOTED.sub("x", line).strip().replace(",\t", ",")
    return next((mark for mark in DELIMITERS if mark in line), None)


def _cells(line: str, delimiter: str | None) -> list[str]:
    if '"' in line:
        cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _is_text(cell: str) -> bool:
    """Tell a label, date or time from a number, even one that is missing or has a unit."""
    if cell[:1].isalpha():
        return not _MEANT_AS_NUMBER.fullmatch(cell)
    return not _is_number(cell) and bool(_DATE_OR_TIME.fullmatch(cell))


def _is_heading(line: str, below: str) -> bool:
    """Tell a title or column names from a row of data, which may have labels or bad cells."""
    corner, *others = cells = _cells(line, _delimiter(line))
    # Wavelengths, say, beside a corner that is blank or that names a column of numbers.
    names_numbers = _is_text(corner) and below and _is_number(_cells(below, _delimiter(below))[0])
    is_corner = (not corner or names_numbers) and all(map(_is_number, others))
    if is_corner and is_axis(np.array(others, float)):
        return True
    numeric = [
        bool(_MEANT_AS_NUMBER.fullmatch(cell))
        for cell in cells
        if cell and (_is_number(cell) or not _DATE_OR_TIME.fullmatch(cell))
    ]
    if _DATE_OR_TIME.fullmatch(corner) and not _is_number(corner):
        return not any(numeric)
    if _MEANT_AS_NUMBER.fullmatch(corner):
        return False
    return sum(numeric) <= len(numeric) / 2


def _explain(line: Line, layout: _Layout) -> InputError:
    """Return the error for a line that NumPy refused."""
    number, text = line
    cells = _cells(text, layout.delimiter)
    for column, cell in enumerate(cells):
        if layout.fits(column, layout.numbers_of(cell)):
            continue
        place = f"Line {number}, column {column + 1} (counting from 1)"
        if not cell:
            return InputError(f"{place} is empty. Fill it in, or remove its row or column.")
        if column in layout.text_columns:
            return InputError(
                f"Line {layout.first_line}, column {column + 1} (counting from 1) holds "
                f"{layout.first_cells[column][:40]!r}, but line {number} has {cell[:40]!r} there. "
                "Make that column all numbers, or all text."
            )
        cure = "Keep only numbers in that column, below any header lines."
        if re.search(r"\d[,\s]\d", cell) or layout.has_decimal_commas:
            cure = "Use decimal points throughout, and no thousands separators."
        return InputError(f"{place} holds {cell[:40]!r}, which is not a real number. {cure}")
    return InputError(
        f"Line {number} has {len(cells)} value(s), but line {layout.first_line} has "
        f"{layout.width}. Look for missing values, thousands separators or a truncated file."
    )


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return cell.isascii() and "_" not in cell  # Python accepts more than NumPy does
