"""Change coordinates so that the dictionary's scale and conditioning no longer matter.

Multiplying Y by an invertible matrix keeps its row space, and scaling a column keeps its zeros.
Doing both in turn gives samples of equal length, spread evenly over all directions.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spudref.arrays import (
    Array,
    cast,
    column_blocks,
    column_lengths,
    identity,
    like,
    namespace,
    row_lengths,
    take_columns,
    to_host,
)
from spudref.solvers.data.repeats import distinct_columns
from spudref.solvers.precision import DOUBLE, Precision

# A Gram matrix squares the condition number; past this one, the slower QR decides the rank.
GRAM_CONDITION = 1e6
# Singular values within this factor of the rounding error's own are not part of the rank.
RANK_MARGIN = 8.0
# Above float32's rounding, so that a Cholesky factor exists even if the columns miss a direction.
RIDGE = 1e-5
# A column this far below the typical one may be what a subtraction left of zero, and adds no rank.
RESIDUE = 1e-13
# A very tall Y is first looked at in this many axes.
FEW_AXES = 64
# Enough columns to judge the size of a row.
SCALE_COLUMNS = 64
# The share of the columns, longest first, that is set aside when outliers are suspected.
SET_ASIDE = 0.35
# Outliers are suspected if one column in twenty, or any one, is this many times the usual length.
OUTLIER_LENGTH, WILD_LENGTH = 3.0, 15.0


@dataclass(frozen=True, eq=False)
class Samples:
    """Y, and its whitened form Z = T Y diag(weights).

    Attributes
    ----------
    Y : float64 array of shape (m, p)
    Z : float32 array of shape (n, q)
        The q usable columns, whitened: Z Z' = q I. n is the rank of Y.
    T : array of shape (n, m)
    basis : array of shape (m, n)
        Undoes T, so rows W of the whitened problem give the dictionary ``basis @ inv(W)``.
    weights : array of shape (p,)
        Zero for a column that holds nothing but rounding error.
    columns : ndarray of shape (q,)
        The columns of Y that Z holds.
    row_scales : array of shape (m,)
    rounding : array of shape (p,)
        Entry (i, j) of Y is uncertain by about ``row_scales[i] * rounding[j]``.
    precision : Precision
    offset : ndarray of shape (m, 1)
        What was taken from the user's Y to leave this one.
    """

    Y: Array
    Z: Array
    T: Array
    basis: Array
    weights: Array
    columns: np.ndarray
    row_scales: Array
    rounding: Array
    precision: Precision
    offset: np.ndarray

    @property
    def rank(self) -> int:
        """The number of independent rows of Y."""
        return len(self.T)

    @cached_property
    def parallel_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """One column of Z from each class of parallel ones, and the class of every column."""
        Y = take_columns(self.Y, self.columns) / self.row_scales[:, None]
        rounding = to_host(self.rounding)[self.columns] / to_host(column_lengths(Y))
        tolerance = max(1e-12, 8 * self.precision.relative, 8 * float(np.median(rounding)))
        return distinct_columns(Y, tolerance, np.random.default_rng(0))

    def _short_columns(self) -> Array | None:
        """Mark the columns of Y that cannot be large outliers. None if no column could be one.

        Outliers crowd the directions in which A is weak, and whitening then flattens the rest.
        """
        weights = np.sort(to_host(self.weights)[self.columns])
        q = len(weights)
        longest = min(WILD_LENGTH * weights[0], OUTLIER_LENGTH * weights[q // 20])
        if weights[q // 2] < longest or q < 4 * self.rank:
            return None
        return self.weights >= float(weights[int(SET_ASIDE * q)])

    def without_long_columns(self) -> "Samples | None":
        """Whiten again on the shorter columns alone. None if that is needless, or loses rank."""
        return self.shorter if self.shorter and self.shorter.rank == self.rank else None

    @cached_property
    def shorter(self) -> "Samples | None":
        """The shorter columns alone, if the others may be outliers."""
        short = self._short_columns()
        return None if short is None else whiten(self.Y, self.precision, short, self.offset)

    def in_double(self, chosen: np.ndarray) -> Array:
        """Return the ``chosen`` columns of Z, computed from Y in float64."""
        columns = self.columns[chosen]
        Y = take_columns(self.Y, columns)
        Y *= self.weights[like(columns, Y)]
        return self.T @ Y


def whiten(
    Y: Array,
    precision: Precision,
    trusted: Array | None = None,
    offset: np.ndarray | None = None,
) -> Samples:
    """Whiten a float64 Y of shape (m, p) that is not all zero, and find its rank.

    If the mask ``trusted`` is given, only those columns shape the whitening and appear in Z.
    """
    xp = namespace(Y)
    m, p = Y.shape
    blocks = column_blocks(Y)
    row_scales = _row_scales(Y)

    gram, lengths = 0.0, []
    for block in blocks:
        balanced, length = _unit_columns(Y[:, block] / row_scales[:, None])
        balanced = balanced if trusted is None else balanced[:, trusted[block]]
        gram = gram + (balanced @ balanced.T if m <= p else 0)
        lengths.append(length)
    length = xp.concat(lengths)
    rounding = precision.of_columns(length, row_scales)
    inverse_length = _reciprocal(length)
    noise = _rounding_reach(rounding * inverse_length, m)

    counted = inverse_length if trusted is None else inverse_length * trusted
    if xp.any(inverse_length * xp.max(length) > 1 / RESIDUE):
        typical = float(np.median(to_host(length[length > 0])))
        factors, counted = None, counted * (length > RESIDUE * typical)
    else:
        factors = _factor_gram(gram, noise) if m <= p else None
    T, basis = factors or _factor_samples(Y, row_scales, counted, noise)
    T, basis = T / row_scales, basis * row_scales[:, None]

    Z = xp.empty((len(T), p), dtype=xp.float32, device=Y.device)
    weights = xp.empty(p, dtype=Y.dtype, device=Y.device)
    for block in blocks:
        white = T @ Y[:, block]
        white *= inverse_length[block]
        Z[:, block], white_length = _unit_columns(white)
        weights[block] = inverse_length[block] * _reciprocal(white_length)
    columns = np.flatnonzero(to_host(weights > 0 if trusted is None else (weights > 0) & trusted))
    if len(columns) < p:
        Z = take_columns(Z, columns)
    root, inverse_root = covariance_root(Z)
    single = xp.astype(inverse_root, xp.float32)
    for block in column_blocks(Z):
        Z[:, block] = single @ Z[:, block]
    T, basis = inverse_root @ T, basis @ root
    offset = np.zeros((m, 1)) if offset is None else offset
    return Samples(Y, Z, T, basis, weights, columns, row_scales, rounding, precision, offset)


def are_independent(Y: Array, columns: np.ndarray, precision: Precision) -> bool:
    """Return whether these columns of a tall Y are plainly independent."""
    row_scales = _row_scales(Y)
    balanced = take_columns(Y, columns)
    balanced /= row_scales[:, None]
    lengths = _unit_columns(balanced)[1]
    rounding = precision.of_columns(lengths, row_scales) * _reciprocal(lengths)
    return _factor_gram(balanced.T @ balanced, _rounding_reach(rounding, len(Y))) is not None


def _rounding_reach(rounding: Array, m: int) -> float:
    """Return the singular value that unit columns of m rows get from these errors in an entry."""
    norm = float(namespace(rounding).linalg.vector_norm(rounding))
    return norm * (1 + math.sqrt(m / len(rounding)))


def covariance_root(Z: Array) -> tuple[Array, Array]:
    """Return L and its inverse in float64, where L L' = Z Z' / q and Z has shape (n, q)."""
    xp = namespace(Z)
    covariance = xp.astype(Z @ Z.T, xp.float64) / Z.shape[1]
    covariance += identity(len(Z), covariance) * (
        RIDGE * xp.max(xp.sum(xp.abs(covariance), axis=1))
    )
    root = xp.linalg.cholesky(covariance)
    return root, xp.linalg.inv(root)


def leading_axes(Y: Array, count: int) -> tuple[Array, Array]:
    """Return about the first singular vectors and values, by subspace iteration.

    Those that stand far above the last are exact.
    """
    xp = namespace(Y)
    across = cast(np.random.default_rng(0).standard_normal((Y.shape[1], count)), Y)
    for _ in range(2):
        across = xp.linalg.qr((xp.linalg.qr(Y @ across)[0].T @ Y).T)[0]
    return xp.linalg.svd(Y @ across, full_matrices=False)[:2]


def _row_scales(Y: Array) -> Array:
    """Return the size of each row's large entries, which a few wild ones do not change."""
    xp = namespace(Y)
    peaks = xp.maximum(xp.max(Y, axis=1), -xp.min(Y, axis=1))
    sample = xp.sort(xp.abs(Y[:, :: max(1, Y.shape[1] // SCALE_COLUMNS)]), axis=1)
    large = sample[:, 7 * sample.shape[1] // 8]
    # A sparse row may show only zeros, or rounding errors, in the sample.
    usable = large > 1e-3 * sample[:, -1 - sample.shape[1] // 32] + 1e-100 * peaks
    return xp.where(usable, large, xp.where(peaks > 0, peaks, xp.max(peaks)))


def _reciprocal(values: Array) -> Array:
    """Return 1 / values, and 0 where a value is too small to have one."""
    return (values > 1e-300) / namespace(values).clip(values, min=1e-300)


def _unit_columns(block: Array) -> tuple[Array, Array]:
    lengths = column_lengths(block)
    block *= _reciprocal(lengths)
    return block, lengths


def _factor_gram(gram: Array, noise: float) -> tuple[Array, Array] | None:
    """Return the whitening and its inverse, or None unless the rank is plainly full."""
    xp = namespace(gram)
    trace = float(xp.linalg.trace(gram))
    root = xp.linalg.cholesky(gram + identity(len(gram), gram) * (trace / GRAM_CONDITION**2 / 16))
    T = xp.linalg.inv(root)
    least_singular_value = 1 / float(xp.linalg.vector_norm(T))  # a lower bound
    if least_singular_value < max(math.sqrt(trace) / GRAM_CONDITION, RANK_MARGIN * noise):
        return None
    return T, root


def _factor_samples(
    Y: Array, row_scales: Array, inverse_length: Array, noise: float
) -> tuple[Array, Array]:
    """Return the whitening onto Y's column space, and its inverse, by a blocked QR."""
    xp, rank = namespace(Y), FEW_AXES

    def rank_of(values: Array) -> int:
        arithmetic = max(8, Y.shape[1] ** 0.5) * DOUBLE * float(row_lengths(values)[0])
        return max(1, int(xp.sum(values > RANK_MARGIN * max(noise, arithmetic))))

    if len(Y) > Y.shape[1] > 4 * FEW_AXES:  # so tall a Y has a low rank, or else is noisy
        balanced = Y / row_scales[:, None]
        balanced *= inverse_length
        directions, values = leading_axes(balanced, FEW_AXES)
        rank = rank_of(values)
    if rank > FEW_AXES // 2:
        triangle = Y[:, :0].T
        for block in column_blocks(Y):
            balanced = Y[:, block] / row_scales[:, None] * inverse_length[block]
            triangle = xp.linalg.qr(xp.concat([triangle, balanced.T]))[1]
        directions, values, _ = xp.linalg.svd(triangle.T, full_matrices=False)
        rank = rank_of(values)
    directions, values = directions[:, :rank], values[:rank]
    return (directions / values).T, directions * values
