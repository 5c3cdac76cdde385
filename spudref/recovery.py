"""`recover`: check the input, run the solver, and build the result."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from spudref.arrays import Array
from spudref.devices import full_precision
from spudref.errors import InputError, UnresolvedWarning, whole_number
from spudref.result import Result
from spudref.solvers.budget import Budget
from spudref.solvers.conclusion import conclude, finished
from spudref.solvers.data.columns import Columns
from spudref.solvers.every_column import code_all
from spudref.solvers.sampling import solve_all
from spudref.validation import (
    as_host_matrix,
    as_samples,
    as_seed,
    in_memory,
    is_device_array,
)

METHODS = ("auto", "sc", "dc", "proj")
# Twice the largest problem that we aim at; the work grows as the cube of this.
MAX_ROWS = 8192
# For more atoms than rows. Several matrices have n² entries.
MAX_ATOMS = 4096


def recover(
    Y: Any,
    method: str = "auto",
    *,
    n_atoms: int | None = None,
    seed: int | np.random.Generator | None = 0,
    exhaustive: bool = False,
    time_limit: float | None = None,
    progress: bool = False,
    pairs: Any = None,
    precondition: bool = False,
    store: Callable[[tuple[int, int]], Any] | None = None,
) -> Result:
    """Find a dictionary A and the sparsest X with Y = A X + offset + noise, and verify them.

    Parameters
    ----------
    Y : array of shape (m, p)
        One sample per column: a NumPy, SciPy sparse, PyTorch or CuPy array of real numbers. It is
        never changed. A memmap, an h5py, Zarr or Dask array, or what ``load(..., lazy=True)``
        gives, may be larger than memory.
    method : {"auto", "sc", "dc", "proj"}
        "auto" finds all rows at once and also takes noise, an offset and more atoms than rows. The
        others are the slides' algorithms: single column, two columns, and projection.
    n_atoms : int, optional
        Insist on this many atoms. By default their number is found from the data. If the data
        hold another number, the result is unresolved, and its reason gives that number.
    seed : int, Generator or None
        Seeds the search, and the random pairs of "dc". The same input gives the same output. From
        a Generator or None a number is drawn, and ``options`` records it.
    exhaustive : bool
        For the slides' methods: solve every LP, instead of stopping once all rows verify.
    time_limit : float, optional
        Seconds after which the search stops, with the best answer so far.
    progress : bool
        Draw a bar on standard error if the run lasts over a second.
    pairs : "all" or array of shape (count, 2), optional
        For "dc": the columns to add, counting from 0. The default is a random split into pairs.
    precondition : bool
        For the slides' methods: whiten Y first, as the authors' code does. It changes only "proj".
    store : callable, optional
        Is given X's shape, and returns the array to write X into, such as an h5py dataset. That
        saves a pass over Y. It is called again if that pass shows further atoms.

    Returns
    -------
    Result
        Its arrays are float64, of the same kind as Y and on the same device. An X that does not
        fit in memory, or that was stored on disk, is a `LazyMatrix`.

    Raises
    ------
    InputError
        If Y or an option is unusable.

    Warns
    -----
    UnresolvedWarning
        If there is no trustworthy answer.
    """
    check_method(method)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be a positive number of seconds; got {time_limit!r}.")
    for name, given in (("exhaustive", exhaustive), ("precondition", precondition)):
        if given and method == "auto":
            raise InputError(f'{name} belongs to methods "sc", "dc" and "proj", not to "auto".')
    if not (store is None or callable(store)):
        raise InputError("store must be a function that is given X's shape, and returns an array.")
    seed = as_seed(seed)
    n_atoms = None if n_atoms is None else whole_number("n_atoms", n_atoms)
    budget = Budget(time_limit, progress)
    Y = as_samples(Y, "Y")
    Y = Y if method == "auto" else in_memory(Y, f'Method "{method}"')
    _check_samples(Y, n_atoms)
    pairs = _checked_pairs(pairs, method, Y.shape[1])
    if is_device_array(Y):
        budget.place = Y[:0, :0]

    with closing(budget), full_precision(Y):
        columns, note = Columns(Y, n_atoms, whole=method != "auto"), ""
        if method == "auto":
            answer, rank = solve_all(columns, n_atoms, np.random.default_rng(seed), budget, store)
        else:
            from spudref.solvers.plans.slides import solve_slides

            data = columns.sample(Y.shape[1])
            if n_atoms not in (None, rank := data.rank):
                raise InputError(
                    f'Method "{method}" finds as many atoms as Y has rank, which is '
                    f'{rank}. For {n_atoms} atoms, use method "auto".'
                )
            candidate, note = solve_slides(
                data.linear,
                method,
                pairs=pairs,
                precondition=precondition,
                exhaustive=exhaustive,
                seed=seed,
                budget=budget,
            )
            candidate = finished(data, candidate, n_atoms)
            coded = code_all(columns, data, candidate, budget, store)
            answer = conclude(data, candidate, coded, n_atoms, budget)
    answer = answer if columns.scale == 1 else answer.times(columns.scale)

    options = {
        "method": method,
        "n_atoms": n_atoms,
        "seed": seed,
        "exhaustive": bool(exhaustive),
        "time_limit": time_limit,
        "pairs": pairs,
        "precondition": bool(precondition),
    }
    result = Result(
        **vars(replace(answer, reason=answer.reason + note)),
        rank=rank,
        precision=columns.precision,
        options=options,
        seconds=budget.elapsed,
    )
    if result.status == "unresolved":
        warnings.warn(f"Unresolved. {result.reason}", UnresolvedWarning, stacklevel=2)
    return result


def check_method(method: str) -> None:
    """Raise InputError unless `recover` has this method."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")


def _check_samples(Y: Array, n_atoms: int | None) -> None:
    m, p = Y.shape
    if p < m and not (n_atoms and n_atoms < p):
        raise InputError(
            f"Y has {m} rows and only {p} columns, and each column must be one sample. If your "
            "samples are in rows, transpose Y (Y.T in Python, Y' in MATLAB; on the command "
            "line, add or drop --transpose). If Y is tall with a low rank, give the number of "
            "atoms."
        )
    if max(m, n_atoms or 0) > MAX_ROWS:
        raise InputError(
            f"Y has {m} rows and {n_atoms or m} atoms are wanted; the limit is {MAX_ROWS} of each. "
            "Project Y onto its leading singular vectors, or ask for fewer atoms."
        )
    if n_atoms and n_atoms > max(m, MAX_ATOMS):
        raise InputError(f"The limit is {MAX_ATOMS:,} atoms. Ask for fewer atoms.")
    if n_atoms and n_atoms > p:
        raise InputError(f"{p} samples cannot determine {n_atoms} atoms. Ask for fewer atoms.")


def _checked_pairs(pairs: Any, method: str, p: int) -> np.ndarray | str | None:
    if pairs is None:
        return None
    if method != "dc":
        raise InputError(f'pairs belongs to method "dc", not to "{method}".')
    if isinstance(pairs, str):
        if pairs != "all":
            raise InputError(f'pairs must be "all" or an array of column pairs; got {pairs!r}.')
        return pairs
    given = as_host_matrix(pairs, "pairs")
    if given.shape[1] != 2 or np.any(given % 1) or given.min() < 0 or given.max() >= p:
        raise InputError(
            f"pairs must have two columns of whole numbers from 0 to {p - 1}. "
            "If they come from MATLAB, subtract 1."
        )
    return np.asarray(given, np.intp)
