"""The sparsest codes that we can find: a greedy pass, then second tries guided by ℓ1."""

import math

import numpy as np

from spudref.arrays import Array, cast, column_blocks, identity, indices, namespace, unit_columns
from spudref.solvers.coding.choosing import short_size
from spudref.solvers.coding.greedy import Codes, pursue
from spudref.threads import each

# Each further try rescues about a quarter of the samples that are left.
EXACT_RETRIES = 5
# Entries of a dictionary so small that trying every atom first costs little: 8 by 20.
SMALL_DICTIONARY = 160
# A code is believed if the odds that some support of its size fits by chance are below this.
CHANCE_FIT = 1e-6
# The ℓ1 guide only has to rank atoms, so it stops early. Both scales are for unit samples.
GUIDE_STEPS, GUIDE_THRESHOLD, GUIDE_LARGE_VALUE = 40, 0.15, 0.2


def atom_price(n: int) -> float:
    """Return the gain, in noise variances, that the best of n atoms seldom gets by luck."""
    return 2 * math.log(n) + 2


def exact_codes(
    A: Array,
    Z: Array,
    tolerances: Array,
    slots: int | None = None,
    allowed: Array | None = None,
) -> Codes:
    """Code the unit columns of Z to within their `tolerances`.

    `allowed`, of shape (n, p), marks the atoms that each sample may use.
    """
    m, n = A.shape
    slots, prices = min(m, n, slots or m), tolerances**2
    codes = pursue(A, Z, slots, prices, allowed)
    for attempt in range(_retry_count(A, EXACT_RETRIES) if n > m else 0):
        failed = indices(~is_exact(codes, tolerances, n))
        if not len(failed):
            break
        retried = _retry(A, Z, failed, slots, prices, allowed, attempt)
        better = is_exact(retried, tolerances[failed], n)
        codes[failed[better]] = retried[better]
    return codes


def is_exact(codes: Codes, tolerances: Array, n: int) -> Array:
    """Mark the codes of unit samples that fit, with too few of the n atoms to fit by chance."""
    m, sizes = len(codes.residuals), codes.sizes
    reach = 2 * tolerances  # an atom left out for gaining too little can leave this much
    supports = [math.log(math.comb(n, size)) for size in range(min(len(codes.values), n) + 1)]
    chance = cast(supports, reach)[sizes] + (m - sizes) * namespace(reach).log(reach)
    return (codes.misfits <= reach**2) & (chance < math.log(CHANCE_FIT))


def noisy_codes(
    A: Array,
    Y: Array,
    slots: int,
    price: float | Array,
    allowed: Array | None = None,
) -> Codes:
    """Minimise each sample's misfit plus `price` for each atom, from several starts."""
    prices = namespace(A).broadcast_to(cast(price, A), (Y.shape[1],))
    codes = pursue(A, Y, slots, prices, allowed)
    long = indices(codes.sizes > max(short_size(A) - 1, 1))  # shorter ones cannot be bettered
    for attempt in range(_retry_count(A, 1) if len(long) else 0):
        retried = _retry(A, Y, long, slots, prices, allowed, attempt)
        better = retried.costs(prices[long]) < codes[long].costs(prices[long])
        codes[long[better]] = retried[better]
    return codes


def is_small(A: Array) -> bool:
    """Whether every atom gets a turn as first choice. Greedy choices err most in few rows."""
    return math.prod(A.shape) <= SMALL_DICTIONARY and A.shape[1] > len(A)


def _retry_count(A: Array, guided: int) -> int:
    return A.shape[1] if is_small(A) else guided


def _retry(
    A: Array,
    Y: Array,
    columns: Array,
    slots: int,
    prices: Array,
    allowed: Array | None,
    attempt: int,
) -> Codes:
    """Code the given columns again, in a way that differs for each attempt."""
    Y, allowed = Y[:, columns], None if allowed is None else allowed[:, columns]
    if is_small(A):
        return pursue(A, Y, slots, prices[columns], allowed, start=attempt)
    return pursue(A, Y, slots, prices[columns], _guide(A, unit_columns(Y)[0], attempt, allowed))


def _guide(A: Array, Z: Array, attempt: int, allowed: Array | None) -> Array:
    """Weigh the atoms by a rough solution of min ‖x‖₁ with A x = z (Douglas-Rachford).

    Each later attempt weighs the atoms in the norm differently, and so ends somewhere else.
    """
    xp, n = namespace(A), A.shape[1]
    A, Z = xp.astype(A, xp.float64), xp.astype(Z, xp.float64)  # or close atoms would diverge
    spread = np.random.default_rng(attempt).lognormal(0, 0.4 * bool(attempt), (n, 1))
    inverse = xp.linalg.solve(A.T @ A + 1e-6 * identity(n, A), A.T)
    shortest, onto_null_space = (
        xp.astype(part, xp.float32) for part in (inverse @ Z, identity(n, A) - inverse @ A)
    )

    def guide(columns: slice) -> Array:
        start, base = shortest[:, columns], cast(GUIDE_THRESHOLD * spread, shortest)
        if allowed is not None:
            base = xp.where(allowed[:, columns], base, xp.inf)
        point, thresholds = start, base
        for step in range(GUIDE_STEPS):
            small = xp.minimum(xp.maximum(point, -thresholds), thresholds)
            x = point - small
            point = onto_null_space @ (x - small) + start + small
            if 2 * step >= GUIDE_STEPS and step % 5 == 0:  # reweighting moves ℓ1 towards ℓ0
                thresholds = base * 2 * GUIDE_LARGE_VALUE / (abs(x) + GUIDE_LARGE_VALUE)
        return x * x + 1e-4

    preference = xp.concat(each(guide, column_blocks(shortest, max(2**16 // n, 128))), axis=1)
    return preference if allowed is None else preference * allowed
