"""The model's limit without noise for heavy tails, with any number of atoms in a few rows.

A sample is then nearly made of its m loudest atoms. So its direction comes from a mixture over the
bases that the atoms form, in each of which an entry x has a density like 1 / |x|. A basis weighs as
its squared volume, and so an atom's length sets how often it is used.
"""

import math
from itertools import combinations

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget

# The density levels off at these shares of a code's length: first to search, and then to fit.
WIDTHS = (0.06, 0.01)
# The loudest share of the samples counts. This many serve a search, and this many a fit.
LOUD_SHARE, SEARCHED, FITTED = 0.2, 3000, 20000
# This many samples are screened as a further atom, and the best few are fitted.
SCREENED, TRIED = 60, 2
# A further atom must save this many nats a sample, or else have a crowd this high, within one of
# these angles beside the one before.
ATOM_GAIN, CROWD, CROWD_ANGLES = 0.04, 5.0, (0.16, 0.08, 0.04, 0.02, 0.01)
# Directions with a larger cosine may be of one source.
ONE_SOURCE = 0.96
# A sample is mostly noise unless it is this many times as long as the quietest fifth.
OVER_NOISE = 8
# With more rows than this, the likelihood with noise finds further atoms better. More bases than
# this take too long.
MOST_ROWS, MOST_BASES = 4, 35


class Bases:
    """The directions of the loudest of some white samples Z."""

    def __init__(self, Z: np.ndarray, rng: np.random.Generator, budget: Budget) -> None:
        (U, lengths), self._budget = unit_columns(Z), budget
        quiet, *limits = np.quantile(lengths, [0.2, 1 - LOUD_SHARE, 1 - LOUD_SHARE / 10])
        loud = np.flatnonzero(lengths >= np.clip(OVER_NOISE * quiet, *limits))
        self._U = U.take(rng.permutation(loud)[:FITTED], axis=1).astype(np.float32)

    def fitted(self, A: np.ndarray) -> np.ndarray:
        """Return the atoms at the nearest maximum of the likelihood."""
        return _fit(A, self._U)[0]

    def grown(self, A: np.ndarray) -> tuple[np.ndarray, float]:
        """Add atoms while each has enough evidence. Also return the share that the next has."""
        U, doubt = self._U[:, :SEARCHED].copy(), math.inf
        A, cost = _fit(unit_columns(A)[0], U)
        least_gain = ATOM_GAIN * max(len(A) - 2, 1) ** 1.3  # the density's flaws grow with the rows
        while math.comb(A.shape[1] + 1, len(A)) <= MOST_BASES and self._budget.step(0):
            crowded, crowd = self._highest_crowd(unit_columns(A)[0])
            doubt, believed = crowd / CROWD, []
            for new in (crowded, *_proposals(A, U)):
                larger, new_cost = _fit(np.column_stack([A, new]), U)
                gain, atoms = (cost - new_cost) / least_gain, unit_columns(larger)[0]
                # A twin gains wherever noise or a delay spreads an atom's samples.
                twin = np.abs(np.triu(atoms.T @ atoms, 1)).max() > ONE_SOURCE
                if (gain > 1 and not twin) or (new is crowded and crowd > CROWD):
                    believed.append((new_cost, larger))
                doubt = max(doubt, gain)
            if not believed:
                return A, doubt
            (cost, A), doubt = min(believed, key=lambda each: each[0]), math.inf
        return A, doubt

    def _highest_crowd(self, A: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the sample, away from the unit atoms, that most others lie along, and its height.

        That is by how many standard errors they outnumber those in the ring around them.
        """
        tried, limits = self._U[:, : 4 * SCREENED], np.cos(CROWD_ANGLES, dtype=np.float32)[:, None]
        cosines, nearest = (
            np.abs(tried.T @ self._U[:, : FITTED // 2]),
            np.abs(A.T @ tried).max(axis=0),
        )
        counts = np.array([np.count_nonzero(cosines > limit, axis=1) for limit in limits])
        heights = (2 * counts[1:] - counts[:-1]) / np.sqrt(counts[:-1] + 10)
        heights = (heights * (limits[:-1] > np.sqrt((1 + nearest) / 2))).max(axis=0)
        return tried[:, heights.argmax()], float(heights.max())


def _proposals(A: np.ndarray, U: np.ndarray) -> np.ndarray:
    """Return, as rows, the samples that do best as a further atom, and differ from each other."""
    samples, few, known = U.T[-SCREENED:], U[:, : SEARCHED // 5].copy(), unit_columns(A)[0].T
    costs = [_cost(np.column_stack([A, new]).ravel(), few, WIDTHS[0])[0] for new in samples]
    for new in samples[np.argsort(costs)]:
        if np.abs(known @ new).max() < ONE_SOURCE:
            known = np.vstack([known, new])
    return known[A.shape[1] :][:TRIED]


def _fit(A: np.ndarray, U: np.ndarray) -> tuple[np.ndarray, float]:
    from scipy.optimize import minimize

    for width in WIDTHS:
        options = {"maxiter": 30, "ftol": 1e-6}
        found = minimize(_cost, A.ravel(), (U, width), "L-BFGS-B", jac=True, options=options)
        A = found.x.reshape(A.shape) * A.shape[1] ** 0.5 / np.linalg.norm(found.x)
    return A, float(found.fun)


def _cost(entries: np.ndarray, U: np.ndarray, width: float) -> tuple[float, np.ndarray]:
    """Return minus the mean log density of the directions U, up to a constant, and its gradient."""
    (m, q), A = U.shape, entries.reshape(len(U), -1)
    chosen = np.array(list(combinations(range(A.shape[1]), m)))
    bases = A.T[chosen].mT + 1e-7 * np.eye(m)  # a basis with no volume has no weight
    W = np.linalg.inv(bases)
    X = (W / np.abs(W).max(axis=(1, 2), keepdims=True)).astype(U.dtype) @ U
    squares = X * X
    soft = 1 / (squares + width**2 * squares.sum(axis=1, keepdims=True))
    volumes = np.abs(np.linalg.det(bases)) / np.abs(W).max(axis=(1, 2)) ** m
    densities = volumes[:, None] * np.sqrt(soft).prod(axis=1, dtype=float)
    total = densities.sum(axis=0)
    shares = (densities / total).astype(U.dtype)[:, None]
    pulls = (X * shares * (soft + width**2 * soft.sum(axis=1, keepdims=True))) @ X.mT
    gradient = 2 * np.linalg.solve(A @ A.T, A).T
    np.add.at(gradient, chosen, (pulls + shares.sum(axis=2)[:, None] * np.eye(m)).mT @ W / -q)
    return float(np.linalg.slogdet(A @ A.T)[1] - np.log(total).mean()), gradient.T.ravel()
