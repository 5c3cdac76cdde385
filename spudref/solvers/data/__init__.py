"""Y, its precision, and the coordinates that the solvers work in."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spudref.arrays import Array, like, namespace, take_columns, to_host
from spudref.solvers.data.standard import Standardised, middle
from spudref.solvers.data.whitening import Samples, are_independent, whiten
from spudref.solvers.precision import ROUNDING_MARGIN, Precision

# The error that the solvers leave in an exact offset, beside the spread of Y.
SOLVED_OFFSET = 1e-12


class Data:
    """The columns that a search works on, a float64 array Y. Each view is made when first used.

    Attributes
    ----------
    chosen : ndarray of int, or None
        Which of the user's columns these are, unless they are all.
    wider, widening : callable or None, and float
        What gives a larger sample of those, if there is one, and how many times larger it is.
    """

    def __init__(self, Y: Array, precision: Precision) -> None:
        self.Y, self.precision = Y, precision
        self.chosen: np.ndarray | None = None
        self.wider: Callable[[], Data] | None = None
        self.widening = 1.0

    @cached_property
    def linear(self) -> Samples:
        """Y whitened as it is, for exact zeros without an offset."""
        return whiten(self.Y, self.precision)

    @property
    def rank(self) -> int:
        """The number of independent rows."""
        return len(self.columns) if self._is_independent else self.linear.rank

    @property
    def columns(self) -> np.ndarray:
        """Those that hold more than rounding error."""
        return self._nonzero if self._is_independent else self.linear.columns

    @cached_property
    def _nonzero(self) -> np.ndarray:
        return np.flatnonzero(to_host((self.Y != 0).any(axis=0)))

    @cached_property
    def _is_independent(self) -> bool:
        """Whether the columns plainly are. Whitening them would be slow, and show nothing."""
        m, p = self.Y.shape
        return p < m and are_independent(self.Y, self._nonzero, self.precision)

    @cached_property
    def centre(self) -> np.ndarray:
        """A point of shape (m, 1) in the midst of the samples, and in their affine span."""
        return middle(to_host(self.Y[:, :: 1 + self.Y.shape[1] // (64 * len(self.Y))]))

    @cached_property
    def affine(self) -> Samples:
        """Y less its centre, above a constant row. An offset is then an atom, always used."""
        xp, centred = namespace(self.Y), self.Y - like(self.centre, self.Y)
        constant = xp.full_like(centred[:1], float(xp.max(xp.abs(centred))) or 1.0)
        absolute = np.maximum(
            np.abs(self.centre[:, 0]) * self.precision.relative, self.precision.absolute
        )
        precision = Precision(self.precision.relative, np.append(absolute, 0))
        # A zero column may be a gap in the recording, and is then no sample.
        return whiten(xp.concat([centred, constant]) * xp.any(self.Y != 0, axis=0), precision)

    @property
    def varying_rank(self) -> int:
        """The rank of Y less its centre."""
        return (self if self.rank == len(self.columns) else self.affine).rank - 1

    @property
    def _constant(self) -> float:
        return float(self.affine.Y[-1, int(self.affine.columns[0])])

    def with_offset_atom(self, A: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Return the atoms of `affine`: first the offset, and then those of A."""
        constant = np.append(self._constant, np.zeros(A.shape[1]))
        return np.vstack([np.hstack([offset - self.centre, A]), constant])

    def offset_of(self, atom: np.ndarray) -> np.ndarray:
        """Return the offset that an atom of `affine`, of shape (m + 1, 1), stands for."""
        return self.centre + atom[:-1] * (self._constant / atom[-1])

    def about(self, offset: np.ndarray) -> Samples:
        """Return Y less an offset, whitened. An offset within its own error of zero is dropped."""
        scales, precision = to_host(self.affine.row_scales[:-1]), self.precision
        stored = precision.relative * (np.abs(offset[:, 0]) + scales)
        precision = precision.coarser(Precision(absolute=stored + SOLVED_OFFSET * scales))
        limits = ROUNDING_MARGIN * precision.absolute[:, None]
        if np.all(np.abs(offset) <= limits):
            return self.linear
        xp, shifted = namespace(self.Y), self.Y - like(offset, self.Y)
        shifted *= xp.any(xp.abs(shifted) > like(limits, shifted), axis=0)
        return whiten(shifted, precision, offset=offset)

    @cached_property
    def standard(self) -> Standardised:
        """The distinct columns in units of their own, for the likelihood."""
        columns = self.columns
        if self.rank < len(columns):
            columns = columns[np.sort(self.linear.parallel_classes[0])]
        return Standardised(
            to_host(take_columns(self.Y, columns)), self.varying_rank, self.precision
        )
