"""How many digits the data really holds, which decides what counts as a zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spudref.arrays import Array, like, namespace, to_host

DOUBLE = 2.0**-53
SINGLE = 2.0**-24
# Rounding errors stay below this many times their nominal size, even after a long sum.
ROUNDING_MARGIN = 16.0
# Relative to its column, an entry below this is the solver's own error.
SOLVER_ERROR = 1e-10
# Enough values that they cannot all end in zeros by chance.
SAMPLE_SIZE = 128
# Shorter numbers are taken as exact: they are counts and typed constants, not rounded results.
FEWEST_DIGITS = 6
MOST_DIGITS = 13


@dataclass(frozen=True)
class Precision:
    """The rounding error of a stored value y is about ``max(relative * |y|, absolute)``.

    Once an offset has been taken away, ``absolute`` has an entry for each row.
    """

    relative: float = DOUBLE
    absolute: Any = 0.0

    def of_columns(self, lengths: Array, row_scales: Array) -> Array:
        """Return the error in an entry of columns with these lengths, in balanced rows."""
        floor = float(np.max(self.absolute / to_host(row_scales)))
        return namespace(lengths).clip(
            lengths * (self.relative / len(row_scales) ** 0.5), min=floor
        )

    def coarser(self, other: "Precision") -> "Precision":
        """Return the precision of a value that was rounded in both ways."""
        return Precision(
            max(self.relative, other.relative), np.maximum(self.absolute, other.absolute)
        )


def infer_precision(Y: Array) -> Precision:
    """Read the precision off the values, since a double may once have been a single or text."""
    xp = namespace(Y)
    if not xp.isdtype(Y.dtype, "real floating"):
        return Precision()
    values = _sample_magnitudes(Y)
    if not len(values) or (_fit_bits(values, 16) or np.all(values == np.rint(values))):
        # Whole numbers and short fractions are exact, unless the type rounded them to be so.
        # The rounding of a 16-bit type is too coarse to show zeros, and counts as noise.
        rounded = xp.finfo(Y.dtype).bits == 32 and len(values) and values.max() >= 1 / SINGLE
        return Precision(SINGLE if rounded else DOUBLE)
    if _fit_bits(values, 24):
        return Precision(SINGLE)
    return _decimal_precision(values)


def _sample_magnitudes(Y: Array) -> np.ndarray:
    xp = namespace(Y)
    columns = xp.nonzero(xp.any(Y[:: max(1, len(Y) // 4)] != 0, axis=0))[0]
    columns = columns[:: max(1, len(columns) // SAMPLE_SIZE)]
    rows = like(np.arange(len(columns)) % len(Y), Y)
    values = np.abs(to_host(xp.astype(Y[rows, columns], xp.float64)))
    return values[values > 1e-300]


def _fit_bits(values: np.ndarray, bits: int) -> bool:
    mantissas = np.frexp(values)[0] * 2.0**bits
    return bool(np.all(mantissas == np.rint(mantissas)))


def _decimal_precision(values: np.ndarray) -> Precision:
    exponents = np.floor(np.log10(values))
    shifted = values / 10**exponents * 10.0 ** np.arange(MOST_DIGITS)[:, None]
    whole = np.abs(shifted - np.rint(shifted)) <= 8 * DOUBLE * shifted
    if not whole[-1].all():
        return Precision()
    digits = whole.argmax(axis=0) + 1
    if digits.max() < FEWEST_DIGITS:
        return Precision()
    # Text holds either so many significant digits (%g) or so many decimals (%f).
    last_places = exponents - digits + 1
    if np.mean(last_places == last_places.min()) > np.mean(digits == digits.max()):
        return Precision(absolute=0.5 * 10.0 ** float(last_places.min()))
    return Precision(2 * 10.0 ** -int(digits.max()))
