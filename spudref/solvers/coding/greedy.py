"""Greedy sparse coding of many samples at once.

Forward selection adds atoms, in one of the ways in `choosing`. Backward elimination then drops
those that later ones made needless, which undoes most wrong early choices.
"""

from dataclasses import dataclass

import numpy as np

from spudref.arrays import Array, cast, column_blocks, indices, like, namespace, zeros
from spudref.solvers.coding.choosing import ByCorrelation, ByResidual, short_size
from spudref.threads import each

# Entries in the working arrays of one block of samples, and in those of one step by correlation.
WORKING_ENTRIES, STEP_ENTRIES = 2**20, 2**18


@dataclass(eq=False)
class Codes:
    """Sparse codes, each in a column of slots. A slot is empty where its value is zero.

    Attributes
    ----------
    atoms : ndarray of int, shape (slots, p)
    values : ndarray of shape (slots, p)
    gains : ndarray of shape (slots, p)
        The rise in squared residual if that atom were dropped and the others refitted.
    residuals : ndarray of shape (m, p)
    """

    atoms: Array
    values: Array
    gains: Array
    residuals: Array

    @property
    def sizes(self) -> Array:
        """The number of atoms in each code."""
        return (self.values != 0).sum(axis=0)

    @property
    def misfits(self) -> Array:
        """The squared length of each residual."""
        return namespace(self.values).einsum("mp,mp->p", self.residuals, self.residuals)

    def costs(self, price: float | Array) -> Array:
        """Return each code's misfit plus the price of its atoms."""
        return self.misfits + price * self.sizes

    def usage(self, n: int) -> np.ndarray:
        """Return the number of codes that hold each of the n atoms."""
        return np.bincount(self.atoms[self.values != 0], minlength=n)

    def dense(self, n: int) -> Array:
        """Return X, of shape (n, p)."""
        return scatter(self.atoms, self.values, zeros((n, self.values.shape[1]), self.values))

    def __getitem__(self, columns: Array | slice) -> "Codes":
        return Codes(*(part[:, columns] for part in vars(self).values()))

    def __setitem__(self, columns: Array | slice, other: "Codes") -> None:
        for part, new in zip(vars(self).values(), vars(other).values(), strict=True):
            part[:, columns] = new


def scatter(atoms: Array, values: Array, X: Array) -> Array:
    """Write codes into the zeros X, and return it."""
    held = values != 0
    X[atoms[held], namespace(X).nonzero(held)[1]] = values[held]
    return X


def pursue(
    A: Array,
    Y: Array,
    slots: int,
    min_gain: float | Array,
    preference: Array | None = None,
    start: int | None = None,
    rough: bool = False,
) -> Codes:
    """Code each sample with atoms that each lower its squared residual by over `min_gain`.

    Parameters
    ----------
    A : ndarray of shape (m, n)
        Atoms of unit length. Its dtype is that of the work and of the result.
    Y : ndarray of shape (m, p)
    slots : int
        The most atoms that a code may hold.
    min_gain : float or ndarray of shape (p,)
        The price of an atom, in squared residual.
    preference : ndarray of shape (n, p), optional
        Weights on the atoms' scores during selection. Zero bans an atom.
    start : int, optional
        The atom that every sample tries first.
    rough : bool
        Whether to save time by codes that may confuse close atoms, or be cut short. A preference
        then only bans atoms.
    """
    xp, (m, p), n = namespace(A), Y.shape, A.shape[1]
    Y, min_gain = cast(Y, A), xp.broadcast_to(cast(min_gain, A), (p,))
    values, gains = zeros((2, slots, p), A)
    codes = Codes(zeros((slots, p), A, xp.int64), values, gains, xp.empty_like(Y))
    span, inside = xp.linalg.qr(A) if m > 2 * n else (None, A)
    plain = preference is None and start is None
    short = min(short_size(A, rough), slots) if rough or plain else 0
    gram = A.T @ A if short else None

    def code(columns: Array | slice, quickly: bool) -> None:
        chooser: ByCorrelation | ByResidual
        block, prices = Y[:, columns], min_gain[columns]
        weights = None if preference is None else cast(preference[:, columns].T, A)
        if quickly:
            chooser = ByCorrelation(A, gram, block.T, short, short, allowed=weights)
        else:
            samples = block.T if span is None else block.T @ span
            chooser = ByResidual(inside, samples, slots, weights, start)
        atoms, values, gains, unfinished[columns] = select(
            chooser, short if quickly else slots, prices
        )
        for whole, part in ((codes.atoms, atoms), (codes.values, values), (codes.gains, gains)):
            whole[: len(part), columns], whole[len(part) : short, columns] = part, 0
        codes.residuals[:, columns] = block - A @ scatter(atoms, values, zeros((n, len(prices)), A))

    unfinished = zeros(p, A, xp.bool)
    width = max(WORKING_ENTRIES // (3 * n + slots * len(inside)), 64)
    if not short:
        each(lambda block: code(block, False), column_blocks(Y, width))
        return codes
    each(lambda block: code(block, True), column_blocks(Y, max(STEP_ENTRIES // n, 64)))
    if short < slots and not rough:
        long = indices(unfinished)
        each(lambda block: code(long[block], False), column_blocks(long[None], width))
    return codes


def select(
    chooser: ByCorrelation | ByResidual, slots: int, min_gain: Array, cap: int | None = None
) -> tuple[Array, Array, Array, Array]:
    """Choose up to ``slots`` atoms for each sample, and keep at most ``cap`` of them.

    Returns the atoms, values and gains, of shape (used, p), and a mask of the samples that filled
    their slots. The work keeps R⁻ᵀ and Qᵀy, where Q R factorises each sample's choice.
    """
    xp, p = namespace(min_gain), len(min_gain)
    atoms, coordinates = zeros((slots, p), min_gain, xp.int64), zeros((slots, p), min_gain)
    inverse, prices = zeros((slots, slots, p), min_gain), min_gain
    live, going, used = like(np.arange(p), min_gain), ~zeros(p, min_gain, xp.bool), 0
    for slot in range(slots):
        where = live if len(live) < p else slice(None)
        earlier = inverse[:slot, :slot, where]
        best, overlaps, squares, along = chooser.propose(atoms[:slot, where], earlier)
        going &= (along * along > prices * squares) & (squares > chooser.dependent)
        if not (count := int(xp.count_nonzero(going))):
            break
        scale = going / xp.sqrt(squares.clip(chooser.dependent, 2))
        along *= scale
        row = xp.concat([xp.einsum("sp,stp->tp", overlaps * -scale, earlier), scale[None]])
        atoms[slot, where], coordinates[slot, where], used = best, along, slot + 1
        inverse[slot][:used, where] = row
        if used < slots:
            chooser.accept(best, along, row)
            if 3 * count < 2 * len(live):
                chooser.keep(kept := indices(going), used)
                live, going, prices = live[kept], going[kept], prices[kept]
    values, gains = _eliminate(coordinates[:used], inverse[:used, :used], min_gain, cap or slots)
    return atoms[:used], values, gains, coordinates[-1] != 0


def _eliminate(
    coordinates: Array, inverse: Array, min_gain: Array, cap: int
) -> tuple[Array, Array]:
    """Drop each sample's weakest atom until all pay their price; return values and gains."""
    xp, live = namespace(inverse), like(np.arange(len(min_gain)), inverse)
    values = xp.einsum("sp,stp->tp", coordinates, inverse)
    gains, held, where = xp.empty_like(values), coordinates != 0, slice(None)
    while True:
        gains[:, where] = now = values[:, where] ** 2 / (
            xp.einsum("stp,stp->tp", inverse, inverse) + ~held
        )
        weak = indices((held & (now <= min_gain[where])).any(axis=0) | (held.sum(axis=0) > cap))
        if not len(weak):
            return values, gains
        where = live = live[weak]
        inverse, held, samples = (
            inverse[:, :, weak],
            held[:, weak],
            like(np.arange(len(weak)), weak),
        )
        weakest = xp.where(held, now[:, weak], xp.inf).argmin(axis=0)
        # Least squares without an atom is least squares with its column of R⁻ᵀ projected out.
        column = inverse[:, weakest, samples]
        shares = xp.einsum("sp,stp->tp", column, inverse) / xp.einsum("sp,sp->p", column, column)
        inverse -= column[:, None] * shares
        held[weakest, samples] = False
        values[:, live] = (values[:, live] - shares * values[weakest, live]) * held
