"""Two ways to choose each sample's next atom. Samples are rows here, so that each is contiguous.

`propose` returns the atoms, their coordinates in the orthonormal basis of those chosen so far, the
squared length of the rest of each, and the product of that rest with the sample.
"""

import numpy as np

from spudref.arrays import Array, like, namespace, zeros

Proposal = tuple[Array, Array, Array, Array]

# Correlations choose well among atoms with no larger cosine than this, in at least this many rows,
# for codes of up to this share of the rows.
INCOHERENT, LEAST_ROWS, SHORT_CODES = 0.7, 32, 0.25


def short_size(A: Array, rough: bool = False) -> int:
    """Return how long a code in these unit atoms `ByCorrelation` can be trusted with, or 0.

    For `rough` codes it does not matter which of two close atoms is chosen.
    """
    m, n = A.shape
    if min(m, n) < LEAST_ROWS or not (rough or int((abs(A.T @ A) > INCOHERENT).sum()) <= n):
        return 0
    return int(SHORT_CODES * min(m, n))


class ByResidual:
    """The atom that shrinks the residual most, once all are refitted: orthogonal least squares.

    ``preference``, of shape (p, n), weighs the atoms' scores, and ``start`` is the first choice.
    """

    def __init__(
        self, A: Array, samples: Array, slots: int, preference: Array | None, start: int | None
    ) -> None:
        self._xp = xp = namespace(A)
        self._A, self._preference, self._start = A, preference, start
        self._atoms, self._residuals = zeros(A.shape[::-1], A), zeros(samples.shape, A)
        self._atoms[:], self._residuals[:] = A.T, samples
        self._basis = xp.empty((slots, *samples.shape), dtype=A.dtype, device=A.device)
        self._outside = zeros((len(samples), A.shape[1]), A) + 1  # squared distances from its span
        # An atom this close to the span of those chosen adds only rounding error.
        self.dependent = 256 * float(xp.finfo(A.dtype).eps)

    def propose(self, chosen: Array, inverse: Array) -> Proposal:
        xp, slot = self._xp, len(chosen)
        scores, basis = self._residuals @ self._A, self._basis[:slot]
        scores *= scores
        if slot:
            shadows = basis[-1] @ self._A
            shadows *= shadows
            self._outside -= shadows
            scores /= self._outside.clip(self.dependent, 1)
        if self._preference is not None:
            scores *= self._preference
        best = scores.argmax(axis=1)
        if not slot and self._start is not None:
            best[:] = self._start
        self._rest = rest = xp.take(self._atoms, best, axis=0)
        overlaps = xp.einsum("spm,pm->sp", basis, rest)
        rest -= xp.einsum("sp,spm->pm", overlaps, basis)
        along = xp.einsum("pm,pm->p", rest, self._residuals)
        if self._preference is not None:
            along *= self._preference[like(np.arange(len(best)), best), best] > 0
        return best, overlaps, xp.einsum("pm,pm->p", rest, rest), along

    def accept(self, best: Array, along: Array, inverse_row: Array) -> None:
        self._rest *= inverse_row[-1, :, None]
        self._basis[len(inverse_row) - 1] = self._rest
        self._residuals -= along[:, None] * self._rest

    def keep(self, kept: Array, used: int) -> None:
        self._residuals, self._outside = self._residuals[kept], self._outside[kept]
        self._basis = _compacted(self._basis, kept, used)
        if self._preference is not None:
            self._preference = self._preference[kept]


class ByCorrelation:
    """The atom most correlated with the residual: orthogonal matching pursuit, by the Gram matrix.

    That takes one product with A in all, and not two for each atom. Past ``cap`` atoms, a further
    one must stand out from the rest by ``contrast``, in squared correlation. ``allowed``, of shape
    (p, n), is 0 for banned atoms and 1 for others.
    """

    dependent = 0.01  # the Gram matrix squares the condition number

    def __init__(
        self,
        A: Array,
        gram: Array,
        samples: Array,
        slots: int,
        cap: int,
        contrast: float = 0,
        allowed: Array | None = None,
    ) -> None:
        self._xp = xp = namespace(A)
        self._gram, self._cap, self._contrast, self._allowed = gram, cap, contrast, allowed
        # Each sample's correlations are these rows times these weights.
        self._rows = xp.empty((slots + 1, len(samples), len(gram)), dtype=A.dtype, device=A.device)
        self._weights = zeros((len(samples), 1, slots + 1), A)
        self._first = samples @ A
        self._rows[0], self._weights[:, 0, 0] = self._first, 1

    def propose(self, chosen: Array, inverse: Array) -> Proposal:
        xp, slot, n = self._xp, len(chosen), len(self._gram)
        rows = xp.permute_dims(self._rows[: slot + 1], (1, 0, 2))
        correlations = (self._weights[:, :, : slot + 1] @ rows)[:, 0] if slot else self._rows[0]
        correlations = correlations if self._allowed is None else correlations * self._allowed
        best = abs(correlations).argmax(axis=1)
        along = correlations[like(np.arange(len(best)), best), best]
        if slot >= self._cap:
            along *= along * along * n > self._contrast * xp.vecdot(correlations, correlations)
        overlaps = xp.einsum("stp,tp->sp", inverse, self._gram.reshape(-1)[chosen * n + best])
        return best, overlaps, 1 - xp.einsum("sp,sp->p", overlaps, overlaps), along

    def accept(self, best: Array, along: Array, inverse_row: Array) -> None:
        used = len(inverse_row)
        self._weights[:, 0, 1 : used + 1] -= (along * inverse_row).T
        self._rows[used] = self._xp.take(self._gram, best, axis=0)

    def keep(self, kept: Array, used: int) -> None:
        self._rows, self._weights = _compacted(self._rows, kept, used + 1), self._weights[kept]
        if self._allowed is not None:
            self._allowed = self._allowed[kept]

    def explained(self, atoms: Array, values: Array) -> Array:
        """Return the energy of each sample that its least-squares code accounts for."""
        return (self._first[like(np.arange(len(self._first)), atoms), atoms] * values).sum(axis=0)


def _compacted(layers: Array, kept: Array, used: int) -> Array:
    """Move the kept samples to the front of the layers in use."""
    layers[:used, : len(kept)] = namespace(layers).take(layers[:used], kept, axis=1)
    return layers[:, : len(kept)]
