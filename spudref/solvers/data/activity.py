"""Find the few columns that hold anything, in a long recording that is mostly silent.

Each function is work for `Columns.visit`: it takes a block, and the number of its first column.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from spudref.arrays import Array, to_host

# A burst of this many columns is active where they are this many times the usual size.
BURST, ACTIVE = 16, 4.0


def nonzero_columns(block: Array, start: int) -> tuple[Array, np.ndarray]:
    """Find the columns that are not zero."""
    return block, start + np.flatnonzero(to_host((block != 0).any(axis=0)))


def louder_than(sample: np.ndarray) -> Callable[[Array, int], tuple[Array, np.ndarray]]:
    """Return what finds the bursts that stand out from a sample's usual column."""
    centre = np.median(sample, axis=1, keepdims=True)
    units = np.abs(sample - centre).mean(axis=1, keepdims=True) + 1e-300
    level = ACTIVE * float(np.median(np.abs((sample - centre) / units).sum(axis=0)))
    return partial(_bursts, centre, units, level)


def _bursts(
    centre: np.ndarray, units: np.ndarray, level: float, block: Array, start: int
) -> tuple[Array, np.ndarray]:
    with np.errstate(over="ignore"):
        loud = np.abs((to_host(block) - centre) / units).sum(axis=0) > level
    burst = np.arange(len(loud)) // BURST
    # A quarter of its columns must be loud, since lone ones may be outliers.
    return block, start + np.flatnonzero((np.bincount(burst, loud) >= BURST / 4)[burst])
