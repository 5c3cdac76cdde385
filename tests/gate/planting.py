"""Draw a problem, with changes to its atoms, its codes, its noise or its samples."""

import numpy as np

from spudref import simulate
from tests.gate.problem import Problem, unit


def plant(
    rng, n, p, *, rows=None, snr_db=None, atoms=None, codes=None, noise=None, then=None, **options
):
    """Return a Problem with n atoms. `ask`, if given, is how many more than n to insist on.

    `atoms`, `codes` and `noise` each change a draw, and `then` the whole Problem, given an rng.
    """
    ask = options.pop("ask", None)
    if "k" not in options:
        options.setdefault("theta", 0.15)
    _, A, X = simulate(rows or n, p, n_atoms=n, seed=int(rng.integers(2**31)), **options)
    X = codes(X, rng) if codes else X
    A = atoms(A, rng) if atoms else A
    Y = A @ X
    if snr_db is not None:
        E = rng.standard_normal(Y.shape) * np.sqrt(np.mean(Y**2)) * 10 ** (-snr_db / 20)
        Y = Y + (noise(E, rng) if noise else E)
    problem = Problem(Y, A, X, n_atoms=None if ask is None else n + ask)
    if then:
        then(problem, rng)
    return problem


# Changes to the atoms.


def with_condition(condition):
    def atoms(A, rng):
        U, values, Vt = np.linalg.svd(A, full_matrices=False)
        return unit(U * np.geomspace(1, 1 / condition, len(values)) @ Vt)

    return atoms


def around_one_vector(A, rng):
    return unit(unit(rng.standard_normal((len(A), 1))) + rng.uniform(0.2, 0.3) * A)


def two_close_atoms(A, rng):
    angle = np.radians(rng.uniform(2, 18))
    across = unit(A[:, 1] - A[:, 0] * (A[:, 0] @ A[:, 1]))
    A[:, 1] = np.cos(angle) * A[:, 0] + np.sin(angle) * across
    return A


def uniform_atoms(A, rng):
    return unit(rng.random(A.shape))


# Changes to the codes.


def one_dense_row(X, rng):
    return np.vstack([rng.standard_normal(X.shape[1]), X[1:]])


def uneven_columns(X, rng):
    return X * rng.lognormal(size=X.shape[1])


def silent_columns(X, rng):
    return X * (rng.random(X.shape[1]) < 0.2)


def uneven_rows(X, rng):
    return X * np.geomspace(1, 30, len(X))[:, None]


def uneven_gains(X, rng):
    return X * 10 ** rng.uniform(-0.5, 0.5, (len(X), 1))


def uneven_rates(X, rng):
    return X * (rng.random(X.shape) < np.linspace(0.01, 0.5, len(X))[:, None])


def in_bursts(X, rng):
    return X * np.repeat(rng.random((len(X), X.shape[1] // 20)) < 0.2, 20, axis=1)


def in_bumps(X, rng):
    """Each row is a few Gaussian bumps in time, which overlap those of the others."""
    n, p = X.shape
    centres, widths = rng.uniform(0, p, (n, p // 150, 1)), rng.uniform(3, 10, (n, p // 150, 1))
    bumps = np.exp(-0.5 * ((np.arange(p) - centres) / widths) ** 2)
    return np.sum(bumps * rng.standard_normal(centres.shape), axis=1)


def heavy_tails(X, rng):
    return X * rng.lognormal(sigma=2, size=X.shape).clip(max=100)


def laplace_rows(X, rng):
    return rng.laplace(size=X.shape)


def one_weak_atom(X, rng):
    X[0] /= np.exp(rng.uniform(np.log(3), np.log(100)))
    return X


def rare_atom(fewest, most):
    def codes(X, rng):
        X[0, np.flatnonzero(X[0])[rng.integers(fewest, most + 1) :]] = 0
        return X

    return codes


def brief_atom(X, rng):
    """Row 0 is used only in one stretch of 100 to 400 columns."""
    since = np.arange(X.shape[1]) - rng.integers(X.shape[1] - 400)
    X[0] *= (since >= 0) & (since < rng.integers(100, 400))
    return X


def overlapping_rows(share):
    """Row 1 is nonzero at this share of row 0's nonzeros, and is about as dense."""

    def codes(X, rng):
        follows = rng.random(X.shape[1]) < share
        X[1] = np.where(follows, (X[0] != 0) * rng.standard_normal(X.shape[1]), X[1])
        return X

    return codes


def correlated_values(X, rng):
    X = overlapping_rows(0.6)(X, rng)
    X[1] = np.where((X[0] != 0) & (X[1] != 0), 0.8 * X[0] + 0.6 * X[1], X[1])
    return X


def in_groups(X, rng):
    """Rows are three times as likely to be nonzero when their group is awake."""
    awake = np.repeat(rng.random((-(-len(X) // 4), X.shape[1])) < 0.25, 4, axis=0)[: len(X)]
    return rng.standard_normal(X.shape) * (rng.random(X.shape) < np.where(awake, 0.45, 0.06))


def repeated_columns(X, rng):
    """Few samples, dressed up as many."""
    X = np.tile(X[:, : 3 * len(X)], 8)
    return X * rng.uniform(0.5, 2, X.shape[1])


# Changes to the noise.


def coloured(E, rng):
    return rng.standard_normal((len(E), len(E))) @ E / np.sqrt(len(E))


def shared_by_neighbours(E, rng):
    rows = np.arange(len(E))
    return np.linalg.cholesky(0.9 ** np.abs(rows - rows[:, None])) @ E


def smooth_in_time(E, rng):
    return sum(np.roll(E, lag, axis=1) for lag in range(8)) / np.sqrt(8)


def unequal_sensors(ratio):
    return lambda E, rng: E * np.geomspace(ratio**-0.5, ratio**0.5, len(E))[:, None]


def quieter(E, rng):
    return E * 10 ** -rng.uniform(2, 6)


def impulsive(E, rng):
    return rng.standard_t(3, E.shape) * E.std() / np.sqrt(3)


# Changes to the whole problem.


def add_offset(problem, rng):
    size = problem.Y.std() * 10 ** rng.uniform(-1, 2)
    problem.offset = size * rng.standard_normal((len(problem.Y), 1))
    problem.Y = problem.Y + problem.offset


def remove_mean(problem, rng):
    problem.offset = -problem.Y.mean(1, keepdims=True)
    problem.Y = problem.Y + problem.offset


def change_units(problem, rng):
    units = rng.permutation(np.geomspace(1, 1e6, len(problem.Y)))[:, None]
    problem.Y, problem.A = problem.Y * units, problem.A * units


def digitise(bits):
    def then(problem, rng):
        problem.offset = 2.0 ** (bits - 1)
        gain = (problem.offset - 1) / np.abs(problem.Y).max()
        problem.Y = np.round(gain * problem.Y + problem.offset).astype(np.uint16)
        problem.X = gain * problem.X

    return then


def scale_columns(problem, rng):
    lengths = np.linalg.norm(problem.Y, axis=0)
    problem.Y, problem.X = problem.Y / lengths, problem.X / lengths


def saturate(problem, rng):
    limit = rng.choice([3, 10]) * problem.Y.std()
    problem.Y = limit * np.tanh(problem.Y / limit)


def clip(problem, rng):
    limit = np.quantile(np.abs(problem.Y), 0.98)
    problem.Y = problem.Y.clip(-limit, limit)


def copy_columns(problem, rng):
    p = problem.Y.shape[1]
    columns = np.concatenate([np.arange(p), rng.choice(rng.choice(p, 10), p)])
    problem.Y, problem.X = problem.Y[:, columns], problem.X[:, columns]


def with_outliers(every, size):
    """Every so many columns become Gaussian, with `size` times Y's deviation."""

    def then(problem, rng):
        problem.outliers = np.arange(0, problem.Y.shape[1], every)
        shape = len(problem.Y), len(problem.outliers)
        problem.Y[:, problem.outliers] = size * problem.Y.std() * rng.standard_normal(shape)

    return then


def move_an_atom_halfway(problem, rng):
    A, X, half = problem.A, problem.X, problem.X.shape[1] // 2
    moved = unit(A[:, :1] + rng.uniform(0.1, 1) * unit(rng.standard_normal((len(A), 1))))
    late = X[:1] * (np.arange(X.shape[1]) >= half)
    problem.Y = problem.Y + (moved - A[:, :1]) @ late
    problem.A, problem.X = np.hstack([A, moved]), np.vstack([X[:1] - late, X[1:], late])
