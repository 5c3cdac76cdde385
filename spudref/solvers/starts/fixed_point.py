"""Find all the sparse directions of whitened samples roughly, in float32.

In whitened coordinates the rows w of the answer are nearly orthogonal, and each makes w'Z spiky.
A fixed point over orthogonal W maximises the energy of W Z beyond a threshold.
"""

import math

import numpy as np

from spudref.arrays import Array, column_blocks, identity, like, namespace, take_columns, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.rows import complement, completed, independent_rows, overlapping

# In standard deviations: of those tried, this one needs the fewest steps at every density.
THRESHOLD = 1.6
SKEW_THRESHOLD = 0.5
# The share of the energy along the mean, above which the nonzeros have mostly one sign.
ONE_SIGNED = 0.5
# Removing all of the Gaussian part makes rows that have found nothing yet jump about.
SHIFT = 0.9
# A row has settled when a step turns it by less than this (1 - cosine).
SETTLED = 0.01
# Two rows that share two sources are large at the same samples, and move slowly at first.
ENTANGLED = 0.3
ENTANGLEMENT_SAMPLES = 600
# Settled rows leave the problem once that shrinks it to this fraction.
SHRINK_AT = 0.6
# The last rows are left to the polish after this many steps in which no more settle.
IDLE_STEPS = 10
# Rows that have found nothing yet pull this much less than those that have.
WEAKEST_PULL = 0.007
# Keeps starting rows apart when two samples are parallel.
JITTER = 0.3
SKEW_SAMPLES = 300


def search(Z: Array, rng: np.random.Generator, budget: Budget) -> Array:
    """Return W, of shape (n, n), whose unit rows make W Z roughly sparse.

    Z has shape (n, q), with Z Z' = q I.
    """
    return (
        _fixed_point(Z, (-THRESHOLD, THRESHOLD), rng, budget) if len(Z) > 1 else identity(len(Z), Z)
    )


def has_one_sign(Z: Array) -> bool:
    """Return whether whitened samples lean to one side, as they do when X has one sign."""
    xp = namespace(Z)
    n, q = Z.shape
    return n >= 4 and float(xp.sum(xp.mean(Z, axis=1) ** 2)) > ONE_SIGNED + n / q


def is_skewed(Z: Array) -> bool:
    """Return whether whitened samples lean to one side of their mean, which has been removed."""
    xp, half = namespace(Z), min(Z.shape[1] // 2, SKEW_SAMPLES)
    products = Z[:, :half].T @ Z[:, half : 2 * half]
    cubes = products * products * products  # their mean is the squared norm of the third moments
    return float(xp.sum(cubes)) > 4 * float(xp.linalg.vector_norm(cubes))


def search_one_signed(Z: Array, rng: np.random.Generator, budget: Budget) -> Array:
    """Do as `search` does, for X of one sign.

    Such rows share a mean, so they are far from orthogonal, and 0/1 rows are not even spiky. Away
    from the mean they are skewed; the median then puts their zeros back at zero.
    """
    xp, q = namespace(Z), Z.shape[1]
    mean = xp.mean(Z, axis=1)[None, :]
    across = complement(mean)
    W = _fixed_point(across @ Z, (-xp.inf, SKEW_THRESHOLD), rng, budget) @ across
    medians = xp.sort(W @ Z / xp.clip(mean @ Z, min=1e-3), axis=1)[:, q // 2, None]
    return unit_rows(xp.concat([W - medians * mean, mean]))


def _fixed_point(
    Z: Array, inside: tuple[float, float], rng: np.random.Generator, budget: Budget
) -> Array:
    """Return the orthogonal W that puts most of W Z's energy beyond the range ``inside``."""
    xp = namespace(Z)
    n, q = Z.shape
    # A sample is made of few atoms, so it starts far closer to one than a random direction does.
    starts = rng.choice(q, n, replace=False)
    jitter = like(rng.standard_normal((n, n), np.float32), Z)
    W = unit_rows(take_columns(Z, starts).T + JITTER * jitter)
    # Left in, a starting sample would attract its own row more than any atom does.
    gradient = _gradient(Z, W, inside)[0] - _gradient(take_columns(Z, starts), W, inside)[0]
    W = nearest_orthogonal(gradient + W)

    settled: list[Array] = []
    subspace, idle = identity(n, Z), 0
    steps = 30 + n // 4
    budget.begin("searching", steps)
    for _ in range(steps):
        gradient, beyond = _gradient(Z, W, inside)
        previous, W = W, nearest_orthogonal(gradient + W)
        idle += bool(settled)
        if idle > IDLE_STEPS or not budget.step():
            break
        active = xp.abs(xp.vecdot(W, previous)) < 1 - SETTLED
        if int(xp.count_nonzero(active)) > SHRINK_AT * len(W):
            continue
        active |= overlapping(beyond[:, :ENTANGLEMENT_SAMPLES], ENTANGLED)
        count = int(xp.count_nonzero(active))
        if count < 2:
            break
        if count <= SHRINK_AT * len(W):
            W = nearest_orthogonal(
                W, weakest=0.1, target=0.999
            )  # the smaller problem must be white too
            settled.append(W[~active] @ subspace)
            W = W[active]
            subspace, Z, W, idle = W @ subspace, W @ Z, identity(count, Z), 0
    W = xp.astype(xp.concat([*settled, W @ subspace]), xp.float64)
    return xp.astype(completed(independent_rows(unit_rows(W))), Z.dtype)


def nearest_orthogonal(G: Array, weakest: float = WEAKEST_PULL, target: float = 0.9) -> Array:
    """Return nearly the orthogonal factor of a square G, by scaled Newton-Schulz steps.

    Singular values that are at least ``weakest`` times the largest end between ``target`` and 1.
    """
    xp = namespace(G)
    gram = G @ G.T
    bound = math.sqrt(float(xp.max(xp.sum(xp.abs(gram), axis=1))))
    G, gram = G / bound, gram / bound**2
    while True:
        gain = math.sqrt(3 / (1 + weakest + weakest**2))
        G = 1.5 * gain * G - (0.5 * gain**3 * gram) @ G
        weakest = 1.5 * gain * weakest - 0.5 * (gain * weakest) ** 3
        if weakest > target:
            return unit_rows(G)
        gram = G @ G.T


def _gradient(Z: Array, W: Array, inside: tuple[float, float]) -> tuple[Array, Array]:
    """Return the contrast's gradient, less most of what Gaussian data would give too.

    Also return, for the first block of columns, a matrix that is 1 where W Z is not ``inside``.
    """
    xp = namespace(Z)
    gradient, counts = xp.zeros_like(W), xp.zeros_like(W[:, 0])
    for block in reversed(column_blocks(Z)):
        S = W @ Z[:, block]
        S -= xp.clip(S, *inside)
        beyond = xp.astype(S != 0, S.dtype)
        gradient += S @ Z[:, block].T
        counts += xp.vecdot(beyond, beyond)
    return gradient - SHIFT * counts[:, None] * W, beyond
