"""Small operations on NumPy, PyTorch and CuPy arrays alike."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

Array = Any
"""A NumPy, PyTorch or CuPy array."""

# Two megabytes of doubles: a few such temporaries stay in cache.
BLOCK_ENTRIES = 2**18
# A device needs this many of those to hide the cost of each call.
DEVICE_BLOCKS = 64

# NumPy 2 follows the standard itself. On small problems its Python wrappers of these few calls
# take a tenth of the time, so they are bypassed.
_NUMPY = SimpleNamespace(**vars(np))
_NUMPY.astype, _NUMPY.take = np.ndarray.astype, np.ndarray.take
_NUMPY.nonzero, _NUMPY.permute_dims = np.ndarray.nonzero, np.ndarray.transpose
_NUMPY.sum = partial(np.add.reduce, axis=None)
_NUMPY.max = partial(np.maximum.reduce, axis=None)
_NUMPY.any = partial(np.logical_or.reduce, axis=None)


def namespace(array: Array) -> Any:
    """Return the array API namespace of ``array``."""
    if isinstance(array, np.ndarray):
        return _NUMPY
    from array_api_compat import array_namespace

    return array_namespace(array)


def to_host(array: Array) -> np.ndarray:
    """Return ``array`` as a NumPy array, copied from its device if need be."""
    if isinstance(array, np.ndarray):
        return array
    from array_api_compat import is_torch_array

    return array.numpy(force=True) if is_torch_array(array) else array.get()


def like(values: Any, model: Array, dtype: Any = None) -> Array:
    """Return ``values`` as an array of ``model``'s kind, on its device."""
    return namespace(model).asarray(values, dtype=dtype, device=model.device)


def cast(values: Any, model: Array) -> Array:
    """Return ``values`` as an array of ``model``'s kind and dtype, on its device."""
    return like(values, model, model.dtype)


def zeros(shape: Any, model: Array, dtype: Any = None) -> Array:
    """Return zeros on ``model``'s device, by default with its dtype."""
    return namespace(model).zeros(shape, dtype=dtype or model.dtype, device=model.device)


def indices(mask: Array) -> Array:
    """Return the places where a vector is true."""
    return namespace(mask).nonzero(mask)[0]


def column_blocks(matrix: Array, width: int = 0) -> list[slice]:
    """Split the columns into equal blocks, at most ``width`` wide on the host.

    By default their temporaries stay in cache, and they multiply at full speed. Several are even in
    number, for the sake of threads. A device takes far more at once.
    """
    rows, columns = matrix.shape
    width = width or max(4 * rows, BLOCK_ENTRIES // rows)
    count = -(-columns // (width if isinstance(matrix, np.ndarray) else DEVICE_BLOCKS * width))
    count += count % 2 * (count > 1)
    return [slice(i * columns // count, (i + 1) * columns // count) for i in range(count)]


def row_lengths(matrix: Array) -> Array:
    """Return the length of each row, as a column."""
    xp = namespace(matrix)
    return xp.sqrt(xp.vecdot(matrix, matrix))[..., None]


def unit_rows(matrix: Array) -> Array:
    """Return ``matrix`` with its rows scaled to length one."""
    return matrix / row_lengths(matrix)


def column_lengths(matrix: Array) -> Array:
    """Return the length of each column."""
    xp = namespace(matrix)
    return xp.sqrt(xp.einsum("ij,ij->j", matrix, matrix))  # not in the standard, but in all three


def identity(size: int, model: Array) -> Array:
    """Return the identity matrix with ``model``'s dtype and device."""
    return namespace(model).eye(size, dtype=model.dtype, device=model.device)


def take_columns(matrix: Array, columns: np.ndarray) -> Array:
    """Return a copy of the given columns."""
    return namespace(matrix).take(matrix, like(columns, matrix), axis=1)


def unit_columns(matrix: Array) -> tuple[Array, Array]:
    """Return the columns at unit length, with zero ones left as they are, and their lengths."""
    with np.errstate(over="ignore"):
        lengths = column_lengths(matrix)
    if (
        bool(((lengths < 1e15) & ((lengths > 1e-15) | (lengths == 0))).all())
        and not matrix[:, lengths == 0].any()
    ):
        return matrix / (lengths + (lengths == 0)), lengths
    peaks = namespace(matrix).max(abs(matrix), axis=0)  # squares of the entries might overflow
    matrix = matrix / (peaks + (peaks == 0))
    lengths = column_lengths(matrix)
    matrix /= lengths + (peaks == 0)
    return matrix, peaks * lengths
