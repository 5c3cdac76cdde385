"""Does one more atom explain columns that it was not fitted to?

A missing atom that is faint leaves a heavy-tailed direction in the residual. A louder one leaves
columns that need too many atoms or fit badly, or one atom whose samples' residuals line up because
it stands for two. New atoms are learned from half of those columns, and count only by what they
save on the other half.
"""

import numpy as np

from spudref.arrays import unit_columns
from spudref.solvers.budget import Budget
from spudref.solvers.candidate import Finding
from spudref.solvers.checks.needed import MOST_PER_USE
from spudref.solvers.checks.score import WhiteCodes, atom_cost
from spudref.solvers.coding.greedy import pursue
from spudref.solvers.coding.noisy import too_long, too_many
from spudref.solvers.model import FEW_ROWS, Model
from spudref.solvers.starts.growing import further_atoms

# With at most this many more rows than atoms, the directions left over prove little.
FEW_SPARE = 3
# The most suspects that are examined, and the loudest uses that are examined for each atom.
MOST_SUSPECTS, LOUDEST_USES = 800, 64
# In standard errors: how much more one atom's values must raise the misfit than the others' do.
STRAINED = 4.5
# A new atom is rough, so one that saves this share of its cost may pay once it is fitted.
WORTH_A_FIT = 0.4
ADVICE = "A further atom would explain some samples better. More samples may help to find it."


def check_complete(
    codes: WhiteCodes, wanted: bool, rng: np.random.Generator, budget: Budget
) -> tuple[Finding, Model | None]:
    """Return the finding and, if atoms may be missing, the model with them.

    The statistic is what the best new atom saves, in costs of an atom. It is 1 if only a fit can
    tell, as when more atoms are `wanted` by the user.
    """
    (m, n), model, noise = codes.A.shape, codes.posterior.model, codes.posterior.noise
    new, saved = _loud_atoms(codes, wanted and n >= m, rng, budget)
    repaired = model.moved_to(np.hstack([model.A, noise.colour(new)])) if new.size else None
    if n < m and not repaired:
        faint, saved = _faint_atom(codes)
        # So few spare directions can hide an atom that the others lean towards. Only a fit tells.
        if saved > WORTH_A_FIT or m - n <= FEW_SPARE:
            repaired, saved = (
                model.moved_to(np.hstack([model.A, noise.colour(faint)])),
                max(saved, 1.0),
            )
            assert repaired.prior
            repaired.prior.scales[-1] = 3 * np.linalg.norm(noise.colour(faint))
    if (n < m and _strays_line_up(codes)) or _two_kinds_of_code(codes) or _one_atom_strains(codes):
        saved = np.inf
    return Finding.of_whole("complete", saved >= 1, saved, ADVICE), repaired


def _loud_atoms(
    codes: WhiteCodes, wanted: bool, rng: np.random.Generator, budget: Budget
) -> tuple[np.ndarray, float]:
    """Return the new atoms that pay for themselves, and what the best saves."""
    twins, hints = _twins(codes)
    costs = codes.misfits + codes.prior.price * codes.sizes
    # Where the atoms span the rows, faint ones raise the noise, and no one column stands out. With
    # just as many atoms as rows, they still make residuals line up.
    spare = len(codes.X) - len(codes.Z)
    hidden = wanted or spare > 0 or (spare == 0 and len(twins) > 0)
    dearest = np.argsort(-costs)[: hidden * len(costs) // 4]
    crowded = rng.permutation(np.union1d(poorly_coded(codes), dearest))
    suspects = np.append(crowded, rng.permutation(np.setdiff1d(twins, crowded)))[:MOST_SUSPECTS]
    if len(suspects) < 4:
        return hints[:, :0], 0.0
    count = max(3, len(codes.X) // (1 if len(codes.Z) <= FEW_ROWS else 4))
    new = further_atoms(
        codes.A, hints, codes.Z[:, suspects[::2]], codes.prior.price, count, rng, budget
    )
    new = np.column_stack([new, _used_alone(codes, suspects[::2])])
    new = new[:, new.any(axis=0)]  # a residual of zero proposes none
    saved = 2 * _savings(codes, new, suspects[1::2]) / atom_cost(*codes.Z.shape)
    if saved.max() <= 1 and (wanted or saved.max() > WORTH_A_FIT):
        return new[:, [saved.argmax()]], 1.0
    return new[:, saved > max(1, saved.max() / 10)], float(saved.max())


def _used_alone(codes: WhiteCodes, columns: np.ndarray) -> np.ndarray:
    """Return the direction that saves most as the only atom of other columns, or else zeros."""
    U, lengths = unit_columns(codes.Z[:, columns])
    cosines, energies = U.T @ U, lengths**2 + 1e-9
    swell = 1 + energies / energies[:, None]  # the column that serves as the atom has noise too
    misfits = energies * (1 - cosines**2) / swell + (len(U) - 1) * np.log(swell)
    price, longest = codes.prior.price, min(codes.A.shape)
    costs = pursue(codes.A, codes.Z[:, columns], longest, price).costs(price)
    gains = (costs.clip(max=len(U) + longest * price) - price - misfits).clip(0)
    np.fill_diagonal(gains, 0)
    best = gains.sum(axis=1).argmax()
    return unit_columns(U @ (energies * cosines[best] * gains[best])[:, None])[0]


def _strays_line_up(codes: WhiteCodes) -> bool:
    """Return whether a few columns leave the atoms' span in one direction, as a rare atom's do."""
    axes, free = codes.posterior.axes, len(codes.Z) - len(codes.X)
    Z = codes.Z[:, codes.misfits > too_long(len(codes.Z), 5)][:, :500]
    outside, lengths = unit_columns(Z - axes @ (axes.T @ Z))
    outside = outside[:, lengths**2 > too_long(max(free, 1), 6)]
    count = outside.shape[1]
    if free < 1 or count < 2:
        return False
    together = np.count_nonzero((outside.T @ outside) ** 2 > 0.8, axis=1).max()
    by_chance = count * 0.2 ** ((free - 1) / 2)
    # With so few directions, nothing tells a rare atom from outliers.
    return bool(together > 1 + 3 * by_chance or free <= 2)


def _two_kinds_of_code(codes: WhiteCodes) -> bool:
    """Return whether most codes are full and the rest far shorter, as with many atoms missing."""
    sizes, longest = codes.sizes[codes.sizes > 0], min(codes.A.shape)
    share = sizes.mean() / longest if len(sizes) else 0
    return share > 0.5 and sizes.var() > 3 * longest * share * (1 - share) + 1


def _one_atom_strains(codes: WhiteCodes) -> bool:
    """Return whether the misfit grows with one atom's values alone, as if it stood for two."""
    misfits, trends = np.minimum(codes.posterior.misfit, 3 * len(codes.Z)), []
    for row in codes.X:
        uses = np.flatnonzero(row)
        if len(uses) > 1:
            ranks = np.arange(len(uses)) ** 2.0
            ranks, seen = ranks - ranks.mean(), misfits[uses[np.argsort(np.abs(row[uses]))]]
            trends.append(ranks @ seen / (np.linalg.norm(ranks) * seen.std() + 1e-30))
    return len(trends) > 1 and max(trends) - max(np.median(trends), 0) > STRAINED


def poorly_coded(codes: WhiteCodes) -> np.ndarray:
    """Return the columns whose codes are poor, or as long as a missing atom would make them."""
    m, sizes, longest = len(codes.Z), codes.sizes, min(codes.A.shape)
    if m <= FEW_ROWS:
        long = sizes > min(np.quantile(sizes, 0.75) - 1, m - 2)
    else:
        long = (sizes >= 0.8 * longest) & (too_many(codes.prior.rates, 4) > longest - 2)
    odd = codes.odd(4)
    if len(odd) >= 4:  # propagation alone miscodes a few
        again = pursue(codes.A, codes.Z[:, odd], longest, codes.prior.price)
        odd = odd[(again.sizes > too_many(codes.prior.rates, 3)) | (again.misfits > too_long(m, 4))]
    return np.union1d(odd, np.flatnonzero(long & (sizes > 0)))


def _twins(codes: WhiteCodes) -> tuple[np.ndarray, np.ndarray]:
    """Find the atoms whose loudest samples' residuals line up. Return those, and split atoms."""
    posterior, (m, p) = codes.posterior, codes.Z.shape
    residual = posterior.residual / np.sqrt(np.maximum(posterior.excess / 4, 1))
    count = min(LOUDEST_USES, p // 4)
    uses = np.argsort(-np.abs(codes.X), axis=1)[:, : 2 * count]
    R = residual.T[uses[:, :count]]
    along = R[np.arange(len(R)), np.square(R).sum(axis=2).argmax(axis=1), :, None]
    for _ in range(8):
        along = R.transpose(0, 2, 1) @ (R @ along)
        along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-30
    loads = np.square(R @ along).sum(axis=(1, 2))
    # Noise alone reaches Marchenko and Pastur's edge. Four at a time are plenty.
    split = np.argsort(-loads)[: min(4, np.count_nonzero(loads > (count**0.5 + m**0.5 + 0.5) ** 2))]
    energies = np.square(np.take_along_axis(codes.X, uses[:, :count], axis=1)[split]).sum(axis=1)
    aside = along[split, :, 0].T * np.sqrt(loads[split] / (energies + 1e-30))
    return uses[split].ravel(), unit_columns(
        np.hstack([codes.A[:, split] + aside, codes.A[:, split] - aside])
    )[0]


def _faint_atom(codes: WhiteCodes) -> tuple[np.ndarray, float]:
    """Return a unit atom along which the residual is spikiest, and what it saves over noise."""
    posterior = codes.posterior
    axes, passed = (
        posterior.axes.astype(np.float32),
        np.maximum(posterior.passed.mean(axis=1), 1e-6),
    )

    def evened(R: np.ndarray) -> np.ndarray:
        """Make up for the share of the noise along each axis that X absorbs."""
        return R + (axes * (passed**-0.5 - 1)) @ (axes.T @ R)

    R = evened(posterior.residual / np.sqrt(posterior.excess))
    halves, saved = (R[:, ::2], R[:, 1::2]), 0.0
    found: list[np.ndarray] = []
    for fitting, held in (halves, halves[::-1], (R, R[:, :0])):
        along = fitting[:, np.argsort(-np.square(fitting).sum(axis=0))[:6]]
        along = np.hstack([along, *found])
        for _ in range(8):
            loads = fitting.T @ unit_columns(along)[0]
            pulled = fitting @ (loads - loads.clip(-2, 2))
            along = np.where(pulled.any(axis=0), pulled, along)  # no load may be so loud
        found.append(unit_columns(along[:, [np.square(along).sum(axis=0).argmax()]])[0])
        saved += _spikiness((found[-1].T @ held)[0])
    return unit_columns(evened(found[-1]).astype(float))[0], 2 * saved / atom_cost(*codes.Z.shape)


def _spikiness(values: np.ndarray) -> float:
    """Return what the best of a few sparse priors, beside noise, saves over a Gaussian."""
    squares = values.astype(float) ** 2
    if not squares.any():
        return 0.0
    rates, swells = np.array([[0.02, 0.02, 0.1, 0.1, 0.25], [8, 25, 4, 10, 5]])[:, :, None]
    squares, calm = squares / squares.mean(), 1 / (1 + rates * (swells - 1))
    zero = np.log1p(-rates) - 0.5 * (np.log(calm) + squares / calm)
    nonzero = np.log(rates) - 0.5 * (np.log(calm * swells) + squares / (calm * swells))
    return float(2 * (np.logaddexp(zero, nonzero) + 0.5 * squares).sum(axis=1).max())


def _savings(codes: WhiteCodes, new: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Return what each new atom saves on the held columns."""
    before = codes.costs(held)
    X, after = codes.recoded(held, new=new)
    used = X[len(codes.X) :] != 0
    # A rare atom is dearer to name than a typical one.
    rates = 2 * used.sum(axis=1, keepdims=True).clip(1) / len(codes.sizes)
    surcharges = 2 + 2 * np.log(np.median(codes.prior.rates) / rates).clip(0)
    gains = (before - after).clip(max=MOST_PER_USE * codes.prior.price) / used.sum(axis=0).clip(1)
    # Where a dense code is ordinary, any atom shortens a few by luck.
    luck = 0.01 * codes.prior.price * len(held)
    return ((gains - surcharges).clip(0) * used).sum(axis=1) - luck
