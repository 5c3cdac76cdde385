"""Find the directions that the loud samples crowd along.

Where one row of X dwarfs the rest, the sample lies along its atom. With heavy tails and few rows
that happens often, and it shows atoms of any number.
"""

import numpy as np

from spudref.arrays import unit_columns

# The angles within which a sample counts as one atom's alone, widest first.
ANGLES = (0.06, 0.03, 0.015, 0.007)
# The loudest share of the samples counts, up to this many. This many of those are tried as atoms.
LOUD_SHARE, MOST_LOUD, TRIED = 0.3, 12000, 300


class Crowds:
    """The directions of the loudest of some white samples Z."""

    def __init__(self, Z: np.ndarray) -> None:
        U, lengths = unit_columns(Z)
        loud = np.flatnonzero(lengths >= np.quantile(lengths, 1 - LOUD_SHARE))
        self._U = U[:, loud[:: 1 + len(loud) // MOST_LOUD]].astype(np.float32)

    def heights(self, A: np.ndarray) -> np.ndarray:
        """Return how far each unit atom stands out. Past 1, that is beyond chance.

        The samples within an angle must outnumber those in the ring around it, though along a line
        between two atoms the numbers are equal.
        """
        cosines = np.abs(A.T.astype(np.float32) @ self._U)
        within = [np.sum(cosines > np.cos(angle), axis=1) for angle in (2 * ANGLES[0], *ANGLES)]
        near, inner = np.array(within[:-1]), np.array(within[1:])
        return ((2 * inner - near - 10) / np.sqrt(near + 1) / 2).max(axis=0)

    def centred(self, A: np.ndarray) -> np.ndarray:
        """Move each unit atom to the middle of its crowd, by the mean shift."""
        for angle in np.repeat(ANGLES[1:], 6):
            cosines = A.T.astype(np.float32) @ self._U
            weights = 1 / (1 + (1 - cosines**2) / np.float32(angle**2))
            A = unit_columns((self._U @ (cosines * weights**3).T).astype(float))[0]
        return A

    def further(self, A: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the directions, apart from the unit atoms A, that stand out."""
        tried = self._U[:, rng.permutation(self._U.shape[1])[:TRIED]]
        tried = _apart(A, tried, self.heights(tried), 0.3)
        tried = self.centred(tried)
        return _apart(A, tried, self.heights(tried), 1)


def _apart(A: np.ndarray, tried: np.ndarray, heights: np.ndarray, least: float) -> np.ndarray:
    """Return the highest of the tried directions that are near neither A's nor each other."""
    kept = A
    for index in np.argsort(-heights)[: np.count_nonzero(heights > least)]:
        if np.abs(tried[:, index] @ kept).max(initial=0) < np.cos(ANGLES[0]):
            kept = np.column_stack([kept, tried[:, index]])
    return kept[:, A.shape[1] :]
