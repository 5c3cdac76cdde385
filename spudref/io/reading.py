"""`load` and `inspect`: the way in for every format."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spudref.errors import InputError, MissingExtraError, whole_number
from spudref.io import choice, lookup, names
from spudref.io.atomic import PathLike
from spudref.io.detect import open_tree
from spudref.io.tree import Node, read_value
from spudref.io.values import dtype_of


@dataclass(frozen=True)
class Entry:
    """One value in a file, as `inspect` lists it.

    Attributes
    ----------
    name : str
        What to pass to `load`, such as ``runs{2}.Y``.
    shape : tuple of int
        The size that MATLAB shows. It is ``()`` for a table or another object.
    matlab_class : str
        ``double``, ``logical``, ``int16``, ``char``, ``cell``, ``struct``, ``table`` and so on.
    is_sparse, is_complex : bool
        The attributes that ``whos`` shows.
    is_readable : bool
        Whether `load` can return it.
    """

    name: str
    shape: tuple[int, ...]
    matlab_class: str
    is_sparse: bool = False
    is_complex: bool = False
    is_readable: bool = True


@dataclass(frozen=True)
class Loaded:
    """A value, and what a command should say about where it came from.

    Attributes
    ----------
    value : object
        What `load` returns.
    name : str
        The name that was given or chosen. Passing it to `load` gives the same value.
    notes : tuple of str
        Sentences on what was left out or fetched, such as a column of dates.
    """

    value: Any
    name: str
    notes: tuple[str, ...] = ()


def load(path: PathLike | BinaryIO, name: str | None = None, *, lazy: bool = False) -> Any:
    """Read one value from a file, with the shape and class that MATLAB shows.

    The format is told from the content: MAT v4 to v7.3, HDF5, Octave's text, gzipped text and
    HDF5, delimited text, ``.npy`` or ``.npz``.

    Parameters
    ----------
    path : str, path or binary file object
        The file.
    name : str, optional
        A variable, or a part of one as MATLAB writes it, counting from 1: ``exp.Y``, ``runs{2}``,
        ``T(2:end,:)``, ``[data.trial{:}]``. What subscripts select is squeezed. By default ``Y``,
        or else the only value in the file that could be the data.
    lazy : bool
        Leave a real matrix in its file, as a `LazyMatrix`, if that is a v7.3, HDF5, ``.npy`` or
        EEGLAB file. `recover` and `encode` then read it in blocks. Anything else loads as usual.

    Returns
    -------
    value
        An ndarray of at least two dimensions for numbers, a ``scipy.sparse.csc_array`` for a
        sparse matrix, a str for text, a dict for a struct, an object array for a cell, and an
        object array of dicts for a struct array. A table gives its columns of numbers.

    Raises
    ------
    InputError
        If the file is missing, damaged, foreign or too large, or the name is missing or ambiguous.
    """
    with _opened(path) as root:
        return _read(*_find(root, name, "Y"), path if lazy else None).value


def load_named(path: PathLike | BinaryIO, name: str | None = None) -> Loaded:
    """Return what `load` returns, with the name that it read and any notes.

    Parameters
    ----------
    path, name
        As in `load`.

    Returns
    -------
    Loaded
    """
    with _opened(path) as root:
        return _read(*_find(root, name, "Y"))


def load_matrix(
    path: PathLike | BinaryIO, name: str | None = None, usual: str = "Y", *, lazy: bool = False
) -> Loaded:
    """Return `load_named` of a matrix of numbers, or raise InputError with a name that gives one.

    Parameters
    ----------
    path, name, lazy
        As in `load`.
    usual : str
        The variable to prefer if no name is given.

    Returns
    -------
    Loaded
    """
    with _opened(path) as root:
        name, node = _find(root, name, usual)
        if not node.is_numeric or len(node.shape) != 2:
            raise choice.not_a_matrix(root, name, node)
        return _read(name, node, path if lazy else None)


def _find(root: Node, name: str | None, usual: str) -> names.Member:
    name, node = choice.default(root, usual) if name is None else (name, _named(root, name))
    node = lookup.opened(name, node)
    if not (node.read or node.child):
        raise InputError(
            names.printable(f"{name} is of a kind that is not read ({node.matlab_class}). ")
            + "Save its numbers in the file as a plain matrix."
        )
    return name, node


def _named(root: Node, name: object) -> Node:
    if not isinstance(name, str):
        raise InputError(f"name must be one variable's name, such as 'Y'; got {name!r}.")
    return lookup.find(root, name)


def _read(name: str, node: Node, left_in: PathLike | BinaryIO | None = None) -> Loaded:
    """Read a value, unless it can be `left_in` a file that has a path."""
    is_matrix = len(node.shape) == 2 and node.size
    if not (node.lazy and is_matrix and isinstance(left_in, str | os.PathLike)):
        return Loaded(read_value(node), name, node.notes)
    matrix, dtype = node.lazy(), dtype_of(node.matlab_class, node.is_complex)

    def read(rows: slice, columns: slice) -> np.ndarray:
        with _explaining(left_in):
            return matrix.read(rows, columns).astype(dtype, copy=False)

    return Loaded(replace(matrix, dtype=dtype, read=read), name, node.notes)


def inspect(
    path: PathLike | BinaryIO, name: str | None = None, *, elements: int | None = None
) -> list[Entry]:
    """List a file's values like ``whos``, nested ones too, without loading their data.

    Parameters
    ----------
    path : str, path or binary file object
        The file, in any format that `load` reads.
    name : str, optional
        List only this value and what it contains.
    elements : int, optional
        List only this many elements of each cell and struct array. By default, all.

    Returns
    -------
    list of Entry
        In the order of storage, each container before its contents.
    """
    if elements is not None:
        elements = whole_number("elements", elements)
    with _opened(path) as root:
        if name is None:
            return [_entry(*item) for item in names.walk(root, "", elements)]
        top = _named(root, name)
        return [_entry(name, top), *(_entry(*item) for item in names.walk(top, name, elements))]


def _entry(name: str, node: Node) -> Entry:
    sparse, readable = node.nonzeros is not None, bool(node.read or node.child or node.resolve)
    return Entry(name, node.shape, node.matlab_class, sparse, node.is_complex, readable)


@contextmanager
def _on_disk(source: PathLike | BinaryIO) -> Iterator[Path]:
    """Yield the path of a file, or of a temporary copy of what is left in a file object."""
    if isinstance(source, str | os.PathLike):
        yield Path(source).expanduser()
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        with tempfile.TemporaryDirectory(prefix="spudref-") as folder:
            with Path(folder, "copy").open("wb") as copy:
                shutil.copyfileobj(source, copy)
            yield Path(copy.name)
    else:
        raise InputError('Pass a path, or a file object that was opened with "rb".')


@contextmanager
def _opened(source: PathLike | BinaryIO) -> Iterator[Node]:
    """Yield the file's tree, and turn every failure to read it into InputError."""
    path = source if isinstance(source, str | os.PathLike) else f"the {type(source).__name__}"
    with _explaining(path), _on_disk(source) as file, open_tree(file) as root:
        yield root


@contextmanager
def _explaining(path: PathLike) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # damaged numbers may not fit their class
            yield
    except MissingExtraError:
        raise
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}. {error.strerror}: check the path.") from None
    except MemoryError:
        raise InputError(f"Cannot read {path}. Memory ran out: load a smaller part.") from None
    except Exception as error:  # h5py, zlib, zipfile and NumPy raise a dozen kinds on bad bytes
        cause = names.printable(str(error)[:200]) or type(error).__name__
        raise InputError(
            f"Cannot read {path}. It is truncated or damaged ({cause}). Copy or save it again."
        ) from error
