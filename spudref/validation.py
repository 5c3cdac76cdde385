"""Check the matrices that callers pass in."""

import math
import sys
from os import PathLike
from typing import Any

import numpy as np

from spudref import memory
from spudref.arrays import Array, namespace, to_host
from spudref.devices import library_of
from spudref.errors import InputError, whole_number
from spudref.lazy import ALL, LazyMatrix, as_lazy

# 16 GiB as doubles: three times n = 4096 at the slides' p.
MAX_ENTRIES = 2**31
# For a matrix that is read in blocks: 8 TiB, which takes hours.
MAX_LAZY_ENTRIES = 2**40


def as_matrix(value: Any, name: str) -> Array:
    """Return ``value`` as a dense, real, finite, non-empty matrix, or raise InputError.

    The dtype and the device are kept, and the result may share memory with ``value``.
    """
    matrix = _as_array(value, name)
    _check_form(matrix, name)
    _check_size(matrix.shape, name)
    return check_finite(matrix, name)


def as_samples(value: Any, name: str) -> Array:
    """Return `as_matrix`, but leave a matrix that is too large, or that Dask holds, where it lies.

    That is a `LazyMatrix`, whose values are checked as they are read.
    """
    lazy = as_lazy(value, name)
    if lazy is None or lazy.dtype.kind not in "biufc":
        return as_matrix(value, name)
    if lazy.dask is None and memory.fits(math.prod(lazy.shape)):
        return as_matrix(value if isinstance(value, np.memmap) else lazy.read(ALL, ALL), name)
    _check_form(lazy, name)
    _check_size(lazy.shape, name, MAX_LAZY_ENTRIES)
    return lazy


def in_memory(Y: Array, user: str) -> Array:
    """Return what `as_samples` gave as an array, for a `user` that needs all of it."""
    if not isinstance(Y, LazyMatrix):
        return Y
    if not memory.fits(math.prod(Y.shape)):
        raise InputError(
            f"{user} needs all of Y in memory, and {Y.shape[0]} by {Y.shape[1]:,} does not fit. "
            "Use fewer columns, or leave that option out."
        )
    return as_matrix(Y, "Y")


def _check_form(matrix: Array, name: str) -> None:
    if "complex" in str(matrix.dtype):
        raise InputError(
            f"{name} is complex, and only real data is supported. If the dictionary is real, "
            f"pass the real and imaginary parts side by side: [real({name}), imag({name})]."
        )
    shape = tuple(matrix.shape)
    if matrix.ndim != 2:
        raise InputError(
            f"{name} has shape {shape}, but it must be a matrix. Reshape it to two dimensions."
        )
    if 0 in shape:
        raise InputError(f"{name} is empty ({shape[0]} by {shape[1]}). Check how it was made.")


def check_finite(matrix: Array, name: str, place: int | np.ndarray | None = None) -> Array:
    """Return the matrix if it is finite. It may be the columns of `name` at, or from, a `place`."""
    xp = namespace(matrix)
    finite = xp.isfinite(matrix)
    if not xp.all(finite):
        columns, rows = np.nonzero(~to_host(finite).T)
        column = place[columns[0]] if isinstance(place, np.ndarray) else columns[0] + (place or 0)
        count = (
            f"{len(rows)} NaN or Inf value(s); the first" if place is None else "NaN or Inf; one"
        )
        raise InputError(
            f"{name} has {count} is {float(matrix[rows[0], columns[0]])} at row {rows[0] + 1}, "
            f"column {column + 1} (counting from 1). Remove those columns or fill them in."
        )
    return matrix


def as_host_matrix(value: Any, name: str) -> np.ndarray:
    """Return `as_matrix` of ``value`` as a float64 NumPy array."""
    return to_host(as_matrix(value, name)).astype(np.float64, copy=False)


def is_device_array(value: Any) -> bool:
    """Tell whether ``value`` is a PyTorch or CuPy array, without importing either."""
    return library_of(value) in ("torch", "cupy")


def off_device(value: Any) -> Any:
    """Return a PyTorch or CuPy array as NumPy's, and anything else as it is."""
    return to_host(_as_array(value, "")) if is_device_array(value) else value


def as_seed(seed: int | np.random.Generator | None) -> int:
    """Return a number that reproduces the run: ``seed`` itself, or one drawn from it."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**53))  # a double holds it in a MAT file
    return whole_number("seed", seed, least=0)


def _check_size(shape: tuple[int, ...], name: str, most: int = MAX_ENTRIES) -> None:
    if shape[0] * shape[-1] > most:
        raise InputError(
            f"{name} is {shape[0]} by {shape[-1]}, past the limit of {most:,} entries. "
            "Use fewer columns."
        )


def _as_array(value: Any, name: str) -> Array:
    if is_device_array(value):
        return value.detach().to_dense() if hasattr(value, "detach") else value
    # A sparse matrix can only exist once scipy.sparse is loaded, and loading it is slow.
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value):
        _check_size(value.shape, name)
        return value.toarray()
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InputError(f"{name} has masked entries. Remove those columns or fill them in.")
    try:
        array = np.asarray(value)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths. Pass a matrix.") from error
    if array.dtype.kind not in "biufc":
        hint = " To read a file, use spudref.load." if isinstance(value, str | PathLike) else ""
        hint = " Pass its A or X." if hasattr(value, "A") else hint
        found = f"holds {array.dtype.name}" if array.ndim else f"is of type {type(value).__name__}"
        raise InputError(f"{name} must be a matrix of numbers, but it {found}.{hint}")
    return array
