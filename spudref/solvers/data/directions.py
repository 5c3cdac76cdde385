"""Columns at unit length in whitened coordinates, where a greedy search tells atoms apart best.

An exact code is the same in any coordinates.
"""

import numpy as np

from spudref.arrays import (
    Array,
    cast,
    column_lengths,
    like,
    namespace,
    take_columns,
    to_host,
    unit_columns,
)
from spudref.solvers.data.whitening import Samples, whiten
from spudref.solvers.precision import ROUNDING_MARGIN

# What the arithmetic of pursuit and of the atoms' refinement leaves, however precise the data.
ARITHMETIC_ERROR = 1e-13
# Parallel samples whose lengths agree this well are copies.
COPY = 0.999


def enter(samples: Samples, Y: Array) -> tuple[Array, Array, Array]:
    """Whiten Y as the samples are. Return unit columns, their lengths, and their tolerances."""
    T, row_scales = to_host(samples.T), to_host(samples.row_scales)
    Z, lengths = unit_columns(cast(T, Y) @ Y)
    balanced = unit_columns(Y / cast(row_scales[:, None], Y))[1]
    rounding = samples.precision.of_columns(balanced, row_scales)
    rounding *= ROUNDING_MARGIN * float(np.linalg.norm(T * row_scales))
    shares = rounding / namespace(Y).maximum(lengths, rounding + 1e-300)
    return Z, lengths, shares.clip(ARITHMETIC_ERROR, 1)


class Directions:
    """The distinct directions of whitened samples, in random order, on the host.

    Attributes
    ----------
    Z : ndarray of shape (rank, q)
        Unit columns.
    tolerances : ndarray of shape (q,)
        The residual that rounding can leave in each.
    repeats : ndarray of shape (q,)
        The samples that each stands for.
    varied : ndarray of bool, shape (q,)
        Whether it occurs at several lengths, as the direction of an atom used alone does.
    lengths : ndarray of shape (q,)
        In Y, with its rows balanced.
    """

    def __init__(self, samples: Samples, rng: np.random.Generator) -> None:
        self.samples = samples
        distinct, classes = samples.parallel_classes
        if 2 * samples.rank < len(distinct) < len(classes) / 2:  # copies would skew the whitening
            once = like(
                np.isin(np.arange(len(samples.weights)), samples.columns[distinct]), samples.Y
            )
            self.samples = whiten(samples.Y, samples.precision, once, samples.offset)
        weights = to_host(samples.weights)[samples.columns]
        # The longest sample of each direction is the most precise.
        by_length = np.lexsort((weights, classes))
        self.repeats = np.bincount(classes)
        ends = self.repeats.cumsum()
        longest, shortest = by_length[ends - self.repeats], by_length[ends - 1]
        order = rng.permutation(len(distinct))
        self.varied = (weights[longest] < COPY * weights[shortest])[order]
        self.repeats, chosen = self.repeats[order], longest[order]
        Y = to_host(take_columns(samples.Y, samples.columns[chosen]))
        self.Z, _, self.tolerances = enter(self.samples, Y)
        self.lengths = column_lengths(Y / to_host(samples.row_scales)[:, None])

    def enter(self, A: np.ndarray) -> np.ndarray:
        """Return atoms as unit columns in these coordinates."""
        return enter(self.samples, A)[0]

    def leave(self, atoms: np.ndarray) -> np.ndarray:
        """Return columns in Y's coordinates."""
        return to_host(self.samples.basis) @ atoms
