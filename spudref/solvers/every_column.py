"""One pass over all of Y, to code each column and to look for outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spudref.arrays import Array, namespace
from spudref.errors import InputError
from spudref.lazy import as_lazy
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Candidate
from spudref.solvers.checks.outliers import Lookout, Sighting
from spudref.solvers.coding import Coder
from spudref.solvers.data import Data
from spudref.solvers.data.columns import Columns, fits_beside
from spudref.threads import own_threads

Store = Callable[[tuple[int, int]], Any]
"""Is given X's shape, and returns the array to write it into."""


@dataclass(frozen=True, eq=False)
class Coded:
    """`X` in the user's units, the `sampled` columns' codes, and what `Lookout.outliers` says."""

    X: Array
    sampled: Array
    outliers: np.ndarray
    suspects: np.ndarray
    nonzeros: int


def code_all(
    columns: Columns, data: Data, candidate: Candidate, budget: Budget, store: Store | None
) -> Coded:
    """Code every column by a finished candidate for the sample `data`."""
    model, sampled, sizes = candidate.model, candidate.X, candidate.counts
    lookout, shape = Lookout(model, data, candidate.passed), (model.A.shape[1], columns.Y.shape[1])
    if data.chosen is None and not store and fits_beside(columns.Y, shape[0]):
        if sampled is None:
            with own_threads():
                sampled = Coder(model)(data.Y)
        X = sampled if columns.scale == 1 else sampled * columns.scale
        return Coded(X, sampled, *lookout.outliers([lookout(data.Y, sampled, 0, sizes)]))

    target = _checked(store(shape), shape) if store else None
    if not store and fits_beside(columns.Y, shape[0]):
        target = namespace(budget.place).empty(
            shape, dtype=data.Y.dtype, device=budget.place.device
        )
    budget.begin("coding", shape[1])
    with own_threads():
        coder = Coder(model)
        sampled = coder(data.Y) if sampled is None else sampled
        lookout.expect(data.Y, sampled)
        sightings = columns.visit(partial(_coded, coder, lookout), target, budget.step)
    if target is None:
        X = columns.mapped(partial(_coded, coder, None), shape[0])
    else:
        X = as_lazy(target, "X") or target
    return Coded(X, sampled, *lookout.outliers(sightings))


def _checked(target: Any, shape: tuple[int, int]) -> Any:
    if tuple(getattr(target, "shape", ())) != shape or "float" not in str(target.dtype):
        raise InputError(
            f"store must return an array of floats with the shape it is given, {shape}."
        )
    return target


def _coded(coder: Coder, lookout: Lookout | None, Y: Array, start: int) -> tuple[Array, Sighting]:
    X = coder(Y)
    return X, lookout and lookout(Y, X, start)  # type: ignore[return-value]
