"""Reach denser X than the search does, by sharpening a log penalty step by step.

The penalty on an entry s of W Z is a multiple of log(1 + (s / width)²), plus s² / 2. As the width
falls it tends to a count of nonzeros.
"""

import math
from collections.abc import Sequence
from functools import partial

from spudref.arrays import BLOCK_ENTRIES, Array, column_blocks, namespace
from spudref.solvers.budget import Budget
from spudref.solvers.refine.relative import Derivatives, minimise
from spudref.threads import each

WIDTHS = (0.8, 0.5, 0.3, 0.15, 0.07, 0.03)
GRADIENT_TOLERANCE = 3e-3


def anneal(
    Z: Array, W: Array, budget: Budget, widths: Sequence[float] = WIDTHS, fixed: int = 0
) -> Array:
    """Return W after minimising the penalty at each of the ``widths`` in turn.

    Z has shape (n, q), with Z Z' = q I, and W has shape (n, n), with rows of about unit length.
    The first ``fixed`` rows stay as they are.
    """
    budget.begin("annealing", len(widths))
    for width in widths:
        W = minimise(partial(_penalty, Z, width, fixed), W, GRADIENT_TOLERANCE, budget, fixed)
        if not budget.step():
            break
    return W


def _penalty(Z: Array, width: float, fixed: int, W: Array) -> tuple[float, Derivatives]:
    xp, blocks = namespace(Z), column_blocks(Z, max(BLOCK_ENTRIES // (2 * len(Z)), 4 * len(Z)))
    # A narrow penalty at full weight would pull rows onto any n - 1 samples.
    weight = min(1.0, 1.6 * math.sqrt(width)) / Z.shape[1]

    def terms(block: slice) -> tuple[float, Array, Array]:
        S = W[fixed:] @ Z[:, block]
        spread = S * S
        spread += width**2
        inverse = 1 / spread
        S *= inverse
        bend = 2 * width**2 * xp.vecdot(inverse, inverse) - xp.sum(inverse, axis=1)
        return float(xp.sum(xp.log(spread))), S @ Z[:, block].T, bend

    value, slope, bend = (sum(parts) * weight for parts in zip(*each(terms, blocks), strict=True))

    def derivatives() -> tuple[Array, Array]:
        return (slope + 0.5 * W[fixed:]) @ W.T, (bend[:, None] + 0.5) * xp.vecdot(W, W)

    return 0.5 * value + 0.25 * float(xp.sum(W * W)), derivatives
