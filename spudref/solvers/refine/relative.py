"""Minimise  mean(penalty(W Z)) - log|det W|  over all of W, with no orthogonality.

Steps are relative (W ← W + E W), where the Hessian is nearly 2-by-2 blocks. Those blocks
precondition L-BFGS.
"""

from collections import deque
from collections.abc import Callable, Sequence

from spudref.arrays import Array, identity, namespace
from spudref.solvers.budget import Budget
from spudref.threads import own_threads

Derivatives = Callable[[], tuple[Array, Array]]
"""Computes a penalty's first and second derivatives in each entry of E, if they are wanted."""

MEMORY = 7
# The least curvature that the block Hessian may claim.
CURVATURE_FLOOR = 0.05
MOST_STEPS, SHORTENINGS = 100, 6


@own_threads()
def minimise(
    penalty: Callable[[Array], tuple[float, Derivatives]],
    W: Array,
    tolerance: float,
    budget: Budget,
    fixed: int = 0,
    least_gain: float = 0.0,
) -> Array:
    """Return W once no slope exceeds the tolerance, or no step promises the least gain.

    The first ``fixed`` rows stay as they are.
    """
    xp = namespace(W)

    def evaluate(W: Array) -> tuple[float, Derivatives]:
        value, derivatives = penalty(W)
        return value - float(xp.linalg.slogdet(W)[1]), derivatives

    value, derivatives = evaluate(W)
    history: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    step = previous_gradient = None
    for _ in range(MOST_STEPS):
        gradient, hessian = derivatives()
        gradient -= identity(len(W), W)[fixed:]
        if float(xp.max(xp.abs(gradient))) < tolerance or budget.expired:
            break
        if step is not None:
            change = gradient - previous_gradient
            if (curvature := _dot(step, change)) > 0:
                history.append((step, change, curvature))
        step, previous_gradient = -_direction(gradient, history, hessian, fixed), gradient
        step /= max(1.0, float(xp.max(xp.abs(step))))  # a flat stretch asks for any length
        for _ in range(SHORTENINGS):
            if -_dot(step, gradient) < least_gain:
                return W
            trial = xp.concat([W[:fixed], W[fixed:] + step @ W])
            if (outcome := evaluate(trial))[0] < value:
                W, (value, derivatives) = trial, outcome
                break
            step = step / 3
        else:
            if not history:
                break
            history.clear()
            step = None
    return W


def _direction(
    gradient: Array, history: Sequence[tuple[Array, Array, float]], hessian: Array, fixed: int
) -> Array:
    """Apply the L-BFGS inverse Hessian to the gradient, by the two-loop recursion."""
    direction, amounts = gradient, []
    for step, change, curvature in reversed(history):
        amounts.append(_dot(step, direction) / curvature)
        direction = direction - amounts[-1] * change
    direction = _solve_blocks(hessian, direction, fixed)
    for (step, change, curvature), amount in zip(history, reversed(amounts), strict=True):
        direction = direction + (amount - _dot(change, direction) / curvature) * step
    return direction


def _solve_blocks(hessian: Array, gradient: Array, fixed: int) -> Array:
    """Entries (i, j) and (j, i) of free rows are coupled by the determinant; the rest are not."""
    xp = namespace(gradient)
    h, g = hessian[:, fixed:], gradient[:, fixed:]
    least = 0.5 * (h + h.T - xp.sqrt((h - h.T) ** 2 + 4))
    h = h + xp.clip(CURVATURE_FLOOR - least, min=0)
    eye = identity(len(h), h)
    free = (h.T * g - g.T) / (h * h.T - 1) * (1 - eye) + eye * g / 2
    if not fixed:
        return free
    return xp.concat([gradient[:, :fixed] / xp.clip(hessian[:, :fixed], min=0.5), free], axis=1)


def _dot(left: Array, right: Array) -> float:
    xp = namespace(left)
    return float(xp.reshape(left, (-1,)) @ xp.reshape(right, (-1,)))
