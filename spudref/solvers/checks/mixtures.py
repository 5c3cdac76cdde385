"""Would mixing two rows of X make them as sparse, or sparser?

If atom j is off by a multiple of atom i, row i repeats row j to make up for it. The fit is then
perfect, so no small step helps, but the two rows are nonzero together far too often. Sparsity is
measured here in ways that assume nothing about the values.
"""

from dataclasses import replace

import numpy as np

from spudref.solvers.candidate import Finding
from spudref.solvers.checks.exact.ties import at_common_ratios
from spudref.solvers.checks.score import WhiteCodes
from spudref.solvers.model import FEW_ROWS, Model
from spudref.solvers.refine.likelihood import Fitted

# In standard errors: how far beyond chance two rows' overlap, or a change in sparsity, must be.
SIGNIFICANT = 3.0
# The sine between close atoms, and the correlation of two supports that are seldom apart.
CLOSE, SELDOM_APART = 0.4, 0.6


def check_mixtures(fitted: Fitted, codes: WhiteCodes) -> tuple[Finding, Model | None]:
    """Return the finding and, if a multiple of one row makes another sparser, the better model."""
    posterior, model = fitted.posterior, fitted.model
    (n, p), rates, noisier = codes.X.shape, codes.prior.rates, posterior.excess > 2
    lengths = np.linalg.norm(posterior.A, axis=0)
    view = np.where(noisier, codes.mended, posterior.X.view * lengths[:, None]).astype(
        posterior.X.view.dtype
    )
    together = _together(np.where(noisier, codes.mended != 0, posterior.X.chance))
    by_chance, closest = SIGNIFICANT / p**0.5, together.max(axis=1)

    C, failed = _shears(view, codes.blurs, together - by_chance)
    repaired = model.moved_to(model.A + (model.A / lengths) @ C * lengths) if C.any() else None
    costs = (
        _turning_costs(view, codes.blurs, together.argmax(axis=1)) if n > 1 else np.full(1, np.inf)
    )
    # Dense rows that are loud together can each be made quiet in n - 1 of the loud columns.
    failed |= costs < 2 + (1 + n**0.5) * ((rates > 0.4) & (closest > 2 * by_chance))
    # Sums of rows of discrete values have many zeros too: but under half, or in the same columns.
    discrete = np.isin(np.arange(n), [row for row, *_ in codes.common_values])
    failed |= discrete & ((rates > 0.5) | (closest > 0.15 + by_chance))
    few, over = len(model.A) <= FEW_ROWS, n > len(model.A)
    if over or (few and not discrete.any()):  # a missing atom is spelled out at a fixed ratio
        deviations = posterior.X.view**2 / posterior.X.blur
        failed |= at_common_ratios(codes.X * (deviations > 100), deviations / 8)
        failed |= discrete & few  # the samples have too few directions

    # The offset is a row that is always 1.
    for row in np.flatnonzero(rates > 0.5):
        gain, shift = _best_multiple(view[row], np.ones(p, view.dtype), codes.blurs[row], 0)
        if gain > SIGNIFICANT:
            model = replace(model, offset=model.offset + model.A[:, [row]] * shift / lengths[row])
            failed[row], repaired = True, model
    advice = "rows of X could be mixtures of others. More samples or another seed may help."
    return Finding.of_atoms("mixtures", failed, costs.min(), advice), repaired


def rows_go_together(X: np.ndarray) -> bool:
    """Return whether two rows are plainly correlated, as those that spell a missing atom are."""
    X = X - X.mean(axis=1, keepdims=True)
    return bool(np.any(np.triu(X @ X.T, 1) ** 2 > (SIGNIFICANT + 1) ** 2 * (X * X) @ (X * X).T))


def hidden_shears(fitted: Fitted) -> np.ndarray:
    """Return by how much each atom may lean towards another, unseen by the tests above.

    Close atoms blur each other's rows, whose likeness is then all that shows. And if two rows are
    seldom apart, entries that are small by chance outnumber the zeros, which then set the atoms no
    more finely than the blur.
    """
    A, X = fitted.model.A, fitted.posterior.X
    products, sines = X.mean @ X.mean.T, np.sqrt(np.abs(1 - (A.T @ A) ** 2))
    shears = np.abs(products) / (products.diagonal()[:, None] + np.abs(products) + 1e-30)
    blurs = np.sqrt(X.blur.mean(axis=1) / fitted.posterior.prior.powers[:, None])
    seldom_apart = _together(X.chance) > SELDOM_APART
    return (np.maximum(shears * (sines < CLOSE), blurs * seldom_apart) * sines).max(axis=1)


def _together(active: np.ndarray) -> np.ndarray:
    """Return the correlation of each two rows' activity, with -1 on the diagonal."""
    active = active - active.mean(axis=1, keepdims=True)
    together = (active @ active.T).astype(float) + 1e-9 * np.eye(len(active))
    together /= np.sqrt(np.outer(together.diagonal(), together.diagonal()))
    np.fill_diagonal(together, -1)
    return together


def _shears(
    view: np.ndarray, blurs: np.ndarray, suspicion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return C such that X - C X looks nearly as sparse or sparser, and the rows concerned.

    A + A C is its dictionary. No row both gives and takes, so C C = 0.
    """
    n = len(view)
    C, beaten = np.zeros((n, n)), np.zeros(n, bool)
    ranked = np.argsort(-suspicion, axis=None)[: min(4 * n, np.count_nonzero(suspicion > 0))]
    pairs = zip(*np.unravel_index(ranked, (n, n)), strict=True)
    found = [(*_best_multiple(view[i], view[j], blurs[i], blurs[j]), i, j) for i, j in pairs]
    for gain, multiple, taker, giver in sorted(found, reverse=True):
        if gain > -1 and not (C[giver].any() or C[:, taker].any() or C[taker].any()):
            C[taker, giver] = multiple
            beaten[[taker, giver]] = True
    return C, beaten


def _best_multiple(
    taker: np.ndarray, giver: np.ndarray, taker_blur: float, giver_blur: float
) -> tuple[float, float]:
    """Return by how many standard errors taker - c giver has more zeros, and that c."""
    strong = giver * giver > 16 * giver_blur  # only these show a ratio
    if not strong.any():
        return -np.inf, 0.0
    taker, giver = taker[strong], giver[strong]
    # The multiple that matters is the ratio at many entries, so it is among those of a few.
    loudest = np.argsort(-np.abs(giver))[: len(giver) // 2 + 1 : 1 + len(giver) // 100]
    multiples = taker[loudest] / giver[loudest]
    distinct = multiples**2 * np.median(giver**2) > 9 * taker_blur
    multiples = np.append(0, multiples[distinct])[:, None]
    blur = 2 * taker_blur + multiples**2 * giver_blur
    zeros = (blur / (blur + (taker - multiples * giver) ** 2)).sum(axis=1) / np.sqrt(
        blur[:, 0] / blur[0, 0]
    )
    if len(zeros) == 1:
        return -np.inf, 0.0
    best = 1 + zeros[1:].argmax()
    return float((zeros[best] - zeros[0] - 1) / np.sqrt(zeros[best] + zeros[0] + 1)), float(
        multiples[best, 0]
    )


def _turning_costs(view: np.ndarray, blur: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Return by how many standard errors a row and its partner beat their sum and difference."""
    # The commonest size of a nonzero, if there is one, is near the median.
    ordered, strong = np.sort(np.abs(view), axis=1), (view**2 > 9 * blur[:, None]).sum(axis=1)
    sizes = ordered[np.arange(len(view)), -1 - strong // 2] + 1e-12
    rows, blur = view / sizes[:, None], blur / sizes**2
    blur = (2 * np.maximum(blur, blur[partners])).astype(view.dtype)[:, None]

    def zeros(S: np.ndarray) -> np.ndarray:
        return blur / (blur + S * S)

    others = rows[partners]
    costs = (
        zeros(rows)
        + zeros(others)
        - zeros((rows + others) * 0.5**0.5)
        - zeros((rows - others) * 0.5**0.5)
    )
    costs *= rows**2 + others**2 > 8 * blur  # silence shows no direction
    return costs.sum(axis=1) / np.sqrt(np.vecdot(costs, costs) + 1e-6)
