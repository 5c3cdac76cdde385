"""The model's limit without noise: X is W (Y - offset), and each row has a density of its own.

That serves rows with no zeros, whatever their shape. Maximising the likelihood over W and the
densities together is minimising the rows' entropies, less log|det W|.
"""

from dataclasses import dataclass

import numpy as np

from spudref.arrays import column_blocks, row_lengths, unit_rows
from spudref.solvers.budget import Budget
from spudref.solvers.refine.relative import Derivatives, minimise
from spudref.threads import each

# The finest peak that each stage resolves, in deviations. Fine detail too early traps the rows.
FINEST_PEAKS = (0.5, 0.15, 0.04, 0.01)
# The first stage is rough anyway, and takes at most about this many columns for each row.
ROUGH_COLUMNS = 200
BINS = 256
# The kernel widths to choose from, times q^(1/5). A density's slope needs more smoothing than the
# density itself, by about this factor.
KERNELS, FOR_SLOPES = np.geomspace(0.3, 2.5, 8), 1.4
# A stage ends when no slope exceeds this many of its standard errors, or a step would gain fewer
# nats than this on all the columns.
SETTLED_SLOPE, LEAST_GAIN = 0.3, 0.1


@dataclass(frozen=True, eq=False)
class Unmixed:
    """Unit rows W of white samples Z, and the `centre` that puts each row's peak at zero.

    `widths` are those of the peaks, and `score` is twice the nats that describe a column, less the
    log 2π for each row that every score leaves out.
    """

    W: np.ndarray
    centre: np.ndarray
    widths: np.ndarray
    score: float


def unmix(Z: np.ndarray, W: np.ndarray, budget: Budget) -> Unmixed:
    """Climb from rough rows W. Z is float32, and white."""
    (n, q), centre, resolved = Z.shape, np.zeros_like(Z[:, :1]), np.inf
    budget.begin("unmixing", len(FINEST_PEAKS))
    for stage, finest in enumerate((*FINEST_PEAKS, FINEST_PEAKS[-1])):
        W = unit_rows(W)
        peaks, widths = narrowest_quarters(W @ Z[:, :: 1 + q // 4000])
        centre, scales = np.linalg.solve(W, peaks), np.maximum(widths, finest)[:, None]
        some = slice(None, None, 1 if stage else 1 + q // (ROUGH_COLUMNS * n + 2000))
        entropy = Entropy(Z[:, some] - centre, W, scales, rough=not stage)
        sharper = stage < 2 or np.any(scales < 0.7 * resolved)
        if stage == len(FINEST_PEAKS) or not sharper or (stage and budget.expired):
            break
        W = minimise(entropy, W, SETTLED_SLOPE / entropy.q**0.5, budget, 0, LEAST_GAIN / entropy.q)
        resolved = scales
        budget.step()
    score = 2 * (entropy.held_out - np.linalg.slogdet(W)[1]) - n * np.log(2 * np.pi)
    return Unmixed(W, centre, widths, float(score))


def narrowest_quarters(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle of the narrowest quarter of each row, and the deviation that it implies."""
    ordered, quarter = np.sort(S, axis=1), max(S.shape[1] // 4, 1)
    widths = ordered[:, quarter:] - ordered[:, :-quarter]
    rows, starts = np.arange(len(S)), widths.argmin(axis=1)
    return ordered[rows, starts + quarter // 2, None], widths[rows, starts] / 0.637


class Entropy:
    """The sum of the entropies of the rows of W Z, from smoothed histograms.

    A row is binned by asinh(s / scale), so that one kernel suits both its peak and its tails. The
    kernel is the one by which the other entries predict each entry best, at the given W, and
    `held_out` is the entropy by that measure.
    """

    def __init__(self, Z: np.ndarray, W: np.ndarray, scales: np.ndarray, rough: bool) -> None:
        self._blocks = [Z[:, block] for block in column_blocks(Z)]
        self._scales, self.q = scales, Z.shape[1]
        self._bin = np.arcsinh(self.q**0.5 / scales) / (BINS / 2)  # no unit row reaches further
        self._middles = (np.arange(BINS) - (BINS - 1) / 2) * self._bin
        self._stretch = scales * np.cosh(self._middles)
        self._frequencies = 2 * np.pi * np.fft.rfftfreq(2 * BINS) / self._bin
        kernels = (np.array([1 / FOR_SLOPES]) if rough else KERNELS)[:, None, None] * self.q**-0.2
        shares = self._binned(W)[1]
        own = 1 / (self.q * kernels * (2 * np.pi) ** 0.5)
        others = self._smoothed(shares, np.exp(-0.5 * (self._frequencies * kernels) ** 2))
        densities = (np.maximum(others / self._bin - own, 0) + 0.1 / self.q) / self._stretch
        entropies = -np.vecdot(np.log(densities), shares)
        self.held_out = float(entropies.min(axis=0).sum())
        chosen = FOR_SLOPES * kernels[entropies.argmin(axis=0), 0]
        self._kernel = np.exp(-0.5 * (self._frequencies * chosen) ** 2)

    def __call__(self, W: np.ndarray) -> tuple[float, Derivatives]:
        lengths = row_lengths(W)
        bins, shares = self._binned(unit := W / lengths)
        smooth = np.maximum(self._smoothed(shares, self._kernel), 0) + 0.1 * self._bin / self.q
        logs = np.log(smooth / self._bin)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            slopes = self._smoothed(logs - logs[:, :1], self._kernel * 1j * self._frequencies)
            scores = (np.tanh(self._middles) - slopes) / self._stretch
            table = scores.astype(W.dtype)
            pulls = each(
                lambda part: table.take(part[0]) @ part[1].T,
                list(zip(bins, self._blocks, strict=True)),
            )
            gradient = np.sum(pulls, axis=0) @ unit.T / self.q
            gradient -= (gradient.diagonal() - 1)[:, None] * (unit @ unit.T)  # length is free
            bends = np.vecdot(np.gradient(scores, axis=1) / (self._bin * self._stretch), shares)
            ratios = lengths.T / lengths
            return gradient * ratios, bends.astype(W.dtype)[:, None] * ratios**2

        value = np.vdot(shares, np.log(self._stretch * lengths)) - np.vdot(smooth, logs)
        return float(value), derivatives

    def _binned(self, W: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """Return each block's bins, numbered on through the rows, and the share in each bin."""

        def binned(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            places = (W / self._scales) @ Z
            np.arcsinh(places, out=places)
            places /= self._bin
            np.clip(places, 1 - BINS / 2, BINS / 2 - 1, out=places)
            places += BINS * (np.arange(len(W), dtype=W.dtype)[:, None] + 0.5)
            bins = places.astype(np.intp)
            return bins, np.bincount(bins.ravel(), minlength=len(W) * BINS)

        bins, counts = zip(*each(binned, self._blocks), strict=True)
        return bins, np.sum(counts, axis=0).reshape(-1, BINS) / self.q

    @staticmethod
    def _smoothed(table: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(table, 2 * BINS) * spectrum)[..., :BINS]
