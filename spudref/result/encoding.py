"""`encode`: check the input, and code samples in a dictionary that is already known."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from spudref import memory
from spudref.arrays import Array, to_host
from spudref.devices import full_precision
from spudref.errors import InputError, whole_number
from spudref.lazy import LazyMatrix
from spudref.solvers import coding
from spudref.solvers.data.columns import fits_beside, sample_columns
from spudref.solvers.model import Model, Noise
from spudref.solvers.precision import infer_precision
from spudref.threads import own_threads
from spudref.validation import as_matrix, as_samples, check_finite


def encode(
    A: Any, Y: Any, max_nonzeros: int | None = None, noise_level: float | None = None
) -> Array:
    """Return the sparsest X that can be found with Y = A X, up to rounding or to the noise.

    Parameters
    ----------
    A : array of shape (m, n)
        Any dictionary, with one atom per column, of any length.
    Y : array of shape (m, p)
        One sample per column. A vector of length m is one sample, and gives a vector. As in
        `recover`, it may be larger than memory.
    max_nonzeros : int, optional
        The most atoms in a code.
    noise_level : float, optional
        The standard deviation of the noise in an entry of Y. An atom is then used only where it
        explains more than noise would.

    Returns
    -------
    array of shape (n, p)
        A `LazyMatrix` if it would not fit in memory.
    """
    A = as_matrix(A, "A")
    model = Model(to_host(A).astype(float), np.zeros((len(A), 1)), precision=infer_precision(A))
    return encode_with(model, Y, max_nonzeros, noise_level)


def encode_with(model: Model, Y: Any, max_nonzeros: int | None, noise_level: float | None) -> Array:
    """Check the arguments of `encode`, and code Y with a model."""
    if getattr(Y, "ndim", None) != 2 and np.ndim(Y) == 1:
        column = Y[:, None] if hasattr(Y, "shape") else np.array(Y)[:, None]
        return encode_with(model, column, max_nonzeros, noise_level)[:, 0]
    Y = as_samples(Y, "Y")
    if len(Y) != len(model.A):
        raise InputError(
            f"Y has {len(Y)} rows, but the atoms have {len(model.A)}. "
            "Pass one sample per column, transposing Y if need be."
        )
    most = None if max_nonzeros is None else whole_number("max_nonzeros", max_nonzeros)
    if noise_level is not None:
        if not (isinstance(noise_level, Real) and 0 <= noise_level < math.inf):
            raise InputError(f"noise_level must be a number, at least 0; got {noise_level!r}.")
        model = replace(
            model, noise=Noise(np.full(len(Y), float(noise_level))) if noise_level else None
        )
    lazy, n = isinstance(Y, LazyMatrix), model.A.shape[1]
    some = check_finite(Y[:, (at := sample_columns(Y.shape[1], 4096))], "Y", at) if lazy else Y
    model = replace(model, precision=model.precision.coarser(infer_precision(some)))
    with full_precision(Y), own_threads():
        coder = coding.Coder(model, most)
        if not lazy and fits_beside(Y, n):
            return coder(Y)
    Y = Y if lazy else LazyMatrix.of(Y)
    X = Y.mapped(lambda block, start: coder(check_finite(block, "Y", start)), n)
    return np.asarray(X) if memory.fits(math.prod(X.shape)) else X
