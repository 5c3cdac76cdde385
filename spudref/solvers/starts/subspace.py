"""A first model for noisy data: the directions that stand above the noise, and atoms in them."""

import numpy as np

from spudref.arrays import column_lengths, unit_columns, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.checks.shapes import DISTINCT
from spudref.solvers.data.standard import Standardised, loud_columns
from spudref.solvers.data.subset import search_column_count
from spudref.solvers.data.whitening import FEW_AXES, SET_ASIDE, covariance_root, leading_axes
from spudref.solvers.model import Model, Noise, Prior
from spudref.solvers.refine.likelihood import FINEST_SINGLE, fit
from spudref.solvers.refine.unmixing import narrowest_quarters
from spudref.solvers.starts.fixed_point import THRESHOLD, nearest_orthogonal, search
from spudref.solvers.starts.log_penalty import WIDTHS, anneal

# A step in the variances that suggests the end of the atoms, and the least share left after it.
CLEAR_GAP, BROAD_FLOOR = 3.0, 0.25
# The least and the most noise to start with. Less would lock in rough atoms, and more hide rows.
FIRST_NOISE = (0.03, 0.6)
# The error of rebalanced atoms acts like noise of this share of the data.
ROUGH_NOISE = 0.2
# Unit rows look dense if three in four have a peak wider than this.
DENSE_WIDTH = 0.45
# With this many rows for each atom, the first fit is within the atoms' span.
VERY_TALL = 16
# Columns with less than about this share of the mean energy are mostly noise, and stay short.
SHORT_COLUMN = 0.2


class Subspace:
    """The principal `axes` of standardised samples, and the `count` that stand above the noise."""

    def __init__(self, standard: Standardised, n_atoms: int | None) -> None:
        Y = standard.Y[:, :: 1 + standard.Y.shape[1] // (2000 + 100 * len(standard.Y))]
        energies = np.einsum("ij,ij->j", Y, Y)
        self.standard, self.Y, self._weights = standard, Y, _evening(energies, len(Y))
        self._energies = energies
        self.axes, self.count = _principal_axes(Y * self._weights, n_atoms)
        short = energies < np.quantile(energies, 1 - SET_ASIDE)
        if self.count == len(Y) < short.sum() / 4 and np.quantile(energies, 0.9) > 4 * np.median(
            energies
        ):
            axes, count = _principal_axes(Y[:, short] * _evening(energies[short], len(Y)), n_atoms)
            if count < len(Y):  # outliers hid the step
                self.axes, self.count = axes, count

    def count_with_structure(self) -> int:
        """Return `count` if the other axes are Gaussian, by Mardia's kurtosis, or else all."""
        d, q = self.axes.shape[1] - self.count, self.Y.shape[1]
        if not 0 < d < q / 8 or len(self.Y) > q:
            return self.count
        rest = self.axes[:, self.count :].T @ self.Y
        energies = np.square(covariance_root(rest)[1] @ rest).sum(axis=0)
        excess = np.mean(energies**2) / np.mean(energies) ** 2 * d / (d + 2) - 1
        return self.count if excess**2 * q * d * (d + 2) / 8 < DISTINCT**2 else len(self.Y)

    def start(self, n: int, rng: np.random.Generator, budget: Budget) -> Model:
        """Return a model with n atoms in the first n axes.

        Rows that look dense are annealed, and others rebalanced.
        """
        axes = self.axes[:, :n]
        loud = loud_columns(np.square(axes.T @ self.Y).sum(axis=0), n)
        Y, weights, kept = axes.T @ self.Y[:, loud], self._weights[loud], np.ones(loud.sum(), bool)
        W, lengths, annealed = _sparse_rows(Y, weights, rng, budget)
        # Outliers crowd the weak directions. If the long columns may be such, try without them.
        short = lengths < np.quantile(lengths, 1 - SET_ASIDE)
        if np.quantile(lengths, 0.9) > 2 * np.median(lengths) and short.sum() > 4 * n:
            other, _, also_annealed = _sparse_rows(Y[:, short], weights[short], rng, budget)
            if _log_penalty(other, Y) < _log_penalty(W, Y):
                W, kept, annealed = other, short, also_annealed
        A, (centres, widths) = (
            np.linalg.pinv(W),
            narrowest_quarters(W @ Y[:, kept] if loud.all() else W @ axes.T @ self.Y),
        )
        offset, level = A @ centres, 1.3 * float(np.median(widths / np.linalg.norm(W, axis=1)))
        if n > 1 and not annealed:
            A = _rebalance(((Y - offset) * weights)[:, kept], unit_columns(A)[0], level**2)
            level = max(
                level, ROUGH_NOISE * float(np.sqrt(self._energies[loud][kept].mean() / len(self.Y)))
            )
        if len(axes) < VERY_TALL * n:
            return self.model(axes @ A, axes @ offset, level)
        # So many spare rows would bring the noise down while the atoms still lean on each other.
        inside, size = axes.T @ self.Y, (len(axes) / n) ** 0.5
        first = _first_model(inside / size, A, offset / size, max(level / size, ROUGH_NOISE))
        model = fit(first, inside / size, FINEST_SINGLE, budget).model
        assert model.prior
        outside = axes @ inside
        outside -= self.Y
        levels = column_lengths(outside.T) / inside.shape[1] ** 0.5
        noise, prior = Noise(levels + FINEST_SINGLE), model.prior.scaled(np.array(size))
        return Model(axes @ model.A, size * axes @ model.offset, noise, prior)

    def model(self, A: np.ndarray, offset: np.ndarray, level: float | None = None) -> Model:
        """Return a model with these atoms, and about this level of noise."""
        return _first_model(self.Y, A, offset, level)


def _first_model(Y: np.ndarray, A: np.ndarray, offset: np.ndarray, level: float | None) -> Model:
    A, n = unit_columns(A)[0], A.shape[1]
    # The more rows, the more noise an atom can stand out from.
    level = float(np.clip(level or ROUGH_NOISE * np.clip(len(A) ** 0.5 / 2, 1, 2), *FIRST_NOISE))
    if n > len(A):
        variances = np.full(n, len(A) / n)
    else:
        S = np.linalg.solve(A.T @ A + (level**2 + 1e-3) * np.eye(n), A.T) @ (Y - offset)
        variances = np.mean(np.minimum(S**2, 25 * len(A)), axis=1) + level**2
    prior = Prior(np.full(n, 0.2), np.sqrt(variances / 0.2), np.full(n, 0.1))
    return Model(A, offset, Noise(np.full(len(A), level)), prior)


def _evening(energies: np.ndarray, m: int) -> np.ndarray:
    return 1 / np.sqrt(energies + SHORT_COLUMN * min(_typical(energies), m))


def _principal_axes(Y: np.ndarray, n_atoms: int | None) -> tuple[np.ndarray, int]:
    """Return the axes, and how many come before the last clear step in their variances, if any."""
    if len(Y) < Y.shape[1]:
        variances, axes = np.linalg.eigh(Y @ Y.T)
        axes, variances = axes[:, ::-1], variances[::-1].clip(1e-14 * variances[-1])
    else:
        wanted = FEW_AXES + 2 * (n_atoms or len(Y))
        axes, values = (
            leading_axes(Y, wanted)
            if 4 * wanted < Y.shape[1]
            else np.linalg.svd(Y, full_matrices=False)[:2]
        )
        variances = values**2 + 1e-300
    m = len(variances)
    ends = np.arange(1, min(int((1 - BROAD_FLOOR) * m), m - 2) + 1)
    last, first, later = (variances[at] for at in (ends - 1, ends, np.minimum(ends + 10, m - 1)))
    clear = last > CLEAR_GAP * first * np.sqrt(first / later)  # an uneven floor needs more
    return axes, int(ends[clear][-1]) if clear.any() else m


def _sparse_rows(
    Y: np.ndarray, weights: np.ndarray, rng: np.random.Generator, budget: Budget
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return W that makes Y sparse about some centre, Y's whitened lengths, and if it annealed."""
    Z, T, energies = _evenly_white(Y, weights)
    W = search(Z, rng, budget)
    annealed = bool(np.quantile(narrowest_quarters(W @ Z[:, :1000])[1], 0.25) > DENSE_WIDTH)
    # Narrower penalties would fit the noise, and the likelihood does that better.
    return (anneal(Z, W, budget, WIDTHS[:4]) if annealed else W) @ T, np.sqrt(energies), annealed


def rough_rows(Y: np.ndarray, rng: np.random.Generator, budget: Budget) -> np.ndarray:
    """Return W that makes the rows of white samples roughly independent, in their dtype."""
    some = Y[:, :: 1 + Y.shape[1] // search_column_count(len(Y))].astype(float)
    Z, T, _ = _evenly_white(some, np.ones(some.shape[1]))
    W = unit_rows(search(Z, rng, budget) @ T).astype(Y.dtype)
    # The spikiest mixture of sub-Gaussian rows is the worst start for them, so seek the flattest.
    S = W @ some
    flat = np.mean((S * S) ** 2, axis=1) < 3 * np.mean(S * S, axis=1) ** 2
    if flat.sum() > 1:
        inverse_root = covariance_root(S[flat])[1]
        W[flat] = _flattest(inverse_root @ S[flat], rng) @ inverse_root @ W[flat]
    return W


def _flattest(Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the rotation of white samples that a fixed point of their kurtosis leads to."""
    W = nearest_orthogonal(rng.standard_normal((len(Z),) * 2))
    for _ in range(12):
        S = W @ Z
        W = nearest_orthogonal(3 * W - (S * S * S) @ Z.T / Z.shape[1])
    return W


def _evenly_white(Y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre and whiten Y, with long columns scaled down. Return that, T, and Y's energies."""
    for last in (False, True):
        centred = Y - Y @ weights[:, None] ** 2 / (weights @ weights)
        Z = centred * weights
        gram = Z @ Z.T / Z.shape[1]
        T = np.linalg.inv(np.linalg.cholesky(gram + 1e-13 * gram.trace() * np.eye(len(Y))))
        if not last:
            energies = np.square(T @ centred).sum(axis=0)
            weights = 1 / np.sqrt(energies + _typical(energies))
    return (T @ Z).astype(np.float32), T, energies


def _typical(energies: np.ndarray) -> float:
    return float(np.mean(np.minimum(energies, 10 * np.quantile(energies, 0.9)))) + 1e-300


def _log_penalty(W: np.ndarray, Y: np.ndarray) -> float:
    S = W @ Y
    sizes = np.abs(S - narrowest_quarters(S)[0])
    logs = np.log(sizes + 0.3 * np.median(sizes, axis=1, keepdims=True) + 1e-300)
    return float(logs.mean(axis=1).sum() - np.linalg.slogdet(W)[1])


def _rebalance(Y: np.ndarray, A: np.ndarray, noise: float) -> np.ndarray:
    """Recover the atoms that a search in whitened coordinates loses to the noise.

    Whitening blows a weak direction of A up into pure noise, and the search spends an atom on it.
    Here a ridge silences directions under 10 dB, and every atom must take an equal share of the
    data, which pulls the idle atoms to the signal that the others explain badly.
    """
    (n, p), Z = Y.shape, Y.astype(np.float32)
    covariance, ridge = (Z @ Z.T).astype(float) / p, np.clip(10 * noise, 1e-5, 0.1) * np.eye(n)
    for _ in range(40):
        W = np.linalg.solve(A @ A.T + ridge, A).T
        W /= np.sqrt(np.abs(((W @ covariance) * W).sum(axis=1)))[:, None]
        X = W.astype(np.float32) @ Z
        X -= np.clip(X, -THRESHOLD, THRESHOLD)
        # The pull towards the old atom keeps one that nothing uses, and splits exact twins.
        previous, A = A, np.linalg.solve(X @ X.T + 1e-3 * np.eye(n), X @ Z.T + 1e-3 * A.T).T
        A /= np.linalg.norm(A, axis=0)
        if np.abs((A * previous).sum(axis=0)).min() > 0.999:
            break
    return A
