"""Pictures of dictionaries, coefficients, results and sweeps.

Each function returns a new pyplot figure. Atoms and samples are numbered from 1, as in MATLAB.
"""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from spudref.errors import InputError, whole_number
from spudref.figures import check_plot_path, new_figure, save_figure
from spudref.lazy import LazyMatrix
from spudref.matching import compare
from spudref.phase.figure import plot_phase
from spudref.validation import as_host_matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from spudref.result import Result

__all__ = [
    "check_plot_path",
    "plot_atoms",
    "plot_comparison",
    "plot_pattern",
    "plot_phase",
    "plot_result",
    "plot_tiles",
    "save_figure",
]

BLUE, ORANGE = "#0072b2", "#e66100"
# Any grey between the tiles would merge with some atom.
GUTTER = "#c6dbef"
# A panel has about this many pixels. Drawing more cells would drop some at random.
MAX_ROWS, MAX_COLUMNS = 256, 600
# X is drawn as traces if this share of it is nonzero. More rows or samples would run together.
DENSE, MAX_TRACES, TRACE_SAMPLES = 0.95, 64, 2500
LAZY_ENTRIES = 2**22
# Errors below a double's rounding mean nothing, and a log scale cannot show zero.
SMALLEST_ERROR = 1e-17


def plot_atoms(A: Any) -> "Figure":
    """Draw a dictionary as a matrix, with each atom scaled to a largest entry of size 1.

    Parameters
    ----------
    A : array of shape (m, n)
        One atom per column.

    Returns
    -------
    matplotlib.figure.Figure
    """
    A = as_host_matrix(A, "A")
    figure = new_figure(6, 4.8)
    _draw_atoms(figure.subplots(), _by_peak(A), "Atoms")
    return figure


def plot_tiles(A: Any, shape: tuple[int, int] | None = None, *, order: str = "F") -> "Figure":
    """Draw each atom as a small grey image.

    Parameters
    ----------
    A : array of shape (m, n)
        One atom per column.
    shape : (int, int), optional
        The height and width of a tile. The default is a square.
    order : {"F", "C"}
        How the patches were flattened: "F" down the columns, as by MATLAB's ``patch(:)``, or "C"
        along the rows, as by NumPy's ``ravel``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    A = as_host_matrix(A, "A")
    pixels, count = A.shape
    if shape is None and math.isqrt(pixels) ** 2 != pixels:
        raise InputError(
            f"Atoms of {pixels} entries do not make square tiles. Give shape=(height, width) with "
            f"a product of {pixels}, or use plot_atoms if they are not images."
        )
    sides = (math.isqrt(pixels),) * 2 if shape is None else np.ravel(shape).tolist()
    if len(sides) != 2 or math.prod(whole_number("shape", side) for side in sides) != pixels:
        raise InputError(
            f"Atoms of {pixels} entries do not make tiles of shape {tuple(sides)}. "
            f"Give a shape (height, width) whose product is {pixels}."
        )
    if order not in ("F", "C"):
        raise InputError(f'order must be "F" (as in MATLAB) or "C" (as in NumPy); got {order!r}.')
    height, width = map(int, sides)
    across = min(count, math.ceil(math.sqrt(count * height / width)))
    down = math.ceil(count / across)
    sheet = np.full((down, height + 1, across, width + 1), np.nan)
    for index, atom in enumerate(_by_peak(A).T):
        tile = atom.reshape(height, width) if order == "C" else atom.reshape(width, height).T
        sheet[index // across, 1:, index % across, 1:] = tile
    mosaic = sheet.reshape(down * (height + 1), -1)
    mosaic = np.pad(mosaic, (0, 1), constant_values=np.nan)

    figure = new_figure(6, float(np.clip(6 * mosaic.shape[0] / mosaic.shape[1], 1, 8)) + 0.3)
    panel = figure.subplots()
    panel.imshow(mosaic, cmap="gray", vmin=-1, vmax=1)
    panel.set(
        xticks=[], yticks=[], facecolor=GUTTER, title=f"{count} atoms as {height} × {width} tiles"
    )
    panel.spines[:].set_visible(False)
    return figure


def plot_pattern(X: Any) -> "Figure":
    """Draw where X is nonzero, like MATLAB's ``spy``, beside the density of each row.

    Parameters
    ----------
    X : array of shape (n, p)
        Past 256 rows or 600 columns, neighbours are merged and grey shows their share of nonzeros.

    Returns
    -------
    matplotlib.figure.Figure
    """
    X = as_host_matrix(X, "X")
    figure = new_figure(10, 3.6)
    pattern, density = figure.subplots(1, 2, width_ratios=[6, 1], sharey=True)
    _draw_pattern(pattern, density, X, [BLUE])
    return figure


def plot_comparison(A_hat: Any, A: Any) -> "Figure":
    """Draw a reference, an estimate in its order and scale, their difference and each atom's error.

    Parameters
    ----------
    A_hat : array of shape (m, n)
        The estimate.
    A : array of shape (m, n)
        The reference.

    Returns
    -------
    matplotlib.figure.Figure
    """
    A_hat, A = as_host_matrix(A_hat, "A_hat"), as_host_matrix(A, "A")
    match = compare(A_hat, A)
    reference, estimate = _by_peak(A), A_hat[:, match.permutation] * match.scales / _peaks(A)
    difference = estimate - reference

    figure = new_figure(10, 7.2)
    (first, second), (third, fourth) = figure.subplots(2, 2)
    _draw_atoms(first, reference, "Reference")
    _draw_atoms(second, estimate, "Estimate, reordered and rescaled")
    _draw_atoms(third, difference, "Difference", limit=np.abs(difference).max() or 1)
    errors = np.maximum(match.atom_errors, SMALLEST_ERROR)
    fourth.semilogy(np.arange(len(errors)) + 1, errors, "o", color=BLUE, markersize=4)
    fourth.set(title="Error of each atom", xlabel="Atom", ylabel="Sine of the angle to its match")
    fourth.set(xlim=(0.5, len(errors) + 0.5), ylim=(errors.min() / 10, errors.max() * 10))
    fourth.grid(axis="y", color="0.9")
    _count_ticks(fourth.xaxis)
    figure.suptitle(f"Relative error {match.error:.2g}")
    return figure


def plot_result(result: "Result") -> "Figure":
    """Draw a recovery: its atoms, X, each atom's error unless it is exact, and the status.

    X is drawn as the pattern of its nonzeros or, if it has next to no zeros, as traces.

    Parameters
    ----------
    result : Result
        From `spudref.recover`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    # An X that is too large for memory shows its start.
    X = (
        result.X[:, : LAZY_ENTRIES // len(result.X)]
        if isinstance(result.X, LazyMatrix)
        else result.X
    )
    A, X = as_host_matrix(result.A, "A"), as_host_matrix(X, "X")
    dense, exact = np.mean(X != 0) > DENSE and len(X) <= MAX_TRACES, result.status == "exact"
    figure = new_figure(12, max(4.6, 0.25 * len(X) * dense))
    widths = [3, 6] + [1.2] * (not dense) + [1.8] * (not exact)
    atoms, rows, *bars = figure.subplots(1, len(widths), width_ratios=widths)
    for panel in bars:
        panel.sharey(rows)
        panel.tick_params(labelleft=False)
        panel.locator_params(axis="x", nbins=3)
    _draw_atoms(atoms, _by_peak(A), "Atoms")
    colors = np.where(result.reproducible, BLUE, ORANGE).tolist()
    if dense:
        _draw_traces(rows, X, colors)
    else:
        _draw_pattern(rows, bars[0], X, np.where(result.verified, BLUE, ORANGE).tolist())
        if not result.verified.all():
            bars[0].set_title("Not verified", color=ORANGE, fontsize="medium")
    if not exact:
        bars[-1].barh(np.arange(len(X)) + 1, result.atom_errors, color=colors)
        bars[-1].set(xlabel="Error of the atom (sine)", ylim=(len(X) + 0.5, 0.5))
        if not result.reproducible.all():
            bars[-1].set_title("Orange: not\nreproducible", color=ORANGE, fontsize="medium")
    if X.shape[1] < result.X.shape[1]:
        rows.set_xlabel(f"Sample (the first {X.shape[1]:,} of {result.X.shape[1]:,})")
    verdict = textwrap.fill(f"{result.status.capitalize()}. {result.reason}", 130)
    figure.suptitle(verdict, fontsize="medium", parse_math=False)
    return figure


def _peaks(A: np.ndarray) -> np.ndarray:
    peaks = np.abs(A).max(axis=0)
    return np.where(peaks > 0, peaks, 1)


def _by_peak(A: np.ndarray) -> np.ndarray:
    return A / _peaks(A)


def _draw_matrix(panel: "Axes", cells: np.ndarray, shape: tuple[int, ...], **style: Any) -> Any:
    """Draw ``cells`` over axes that count the rows and columns of a matrix of ``shape``."""
    _count_ticks(panel.xaxis)
    _count_ticks(panel.yaxis)
    extent = (0.5, shape[1] + 0.5, shape[0] + 0.5, 0.5)
    return panel.imshow(cells, extent=extent, aspect="auto", **style)


def _draw_atoms(panel: "Axes", A: np.ndarray, title: str, limit: float = 1) -> None:
    image = _draw_matrix(panel, A, A.shape, cmap="RdBu_r", vmin=-limit, vmax=limit)
    panel.set(title=title, xlabel="Atom", ylabel="Entry")
    panel.figure.colorbar(image, ax=panel)


def _draw_pattern(pattern: "Axes", density: "Axes", X: np.ndarray, colors: list[str]) -> None:
    nonzero = X != 0
    shares, columns = _merge(nonzero, MAX_COLUMNS)
    shares, rows = _merge(shares.T, MAX_ROWS)
    shares = shares.T
    style = {"cmap": "gray_r", "vmin": 0, "vmax": shares.max() or 1, "interpolation": "nearest"}
    _draw_matrix(pattern, shares, (rows, columns), **style)
    pattern.set_xlim(0.5, X.shape[1] + 0.5)
    merged = "" if shares.shape == X.shape else f"; merged cells, black at {shares.max():.0%}"
    pattern.set(
        title=f"Nonzeros of X ({nonzero.mean():.1%}{merged})", xlabel="Sample", ylabel="Atom"
    )
    density.barh(np.arange(len(X)) + 1, nonzero.mean(axis=1), color=colors)
    density.set(xlabel="Share nonzero", ylim=(len(X) + 0.5, 0.5))
    density.tick_params(labelleft=False)


def _draw_traces(panel: "Axes", X: np.ndarray, colors: list[str]) -> None:
    shown = X[:, :TRACE_SAMPLES]
    heights = _by_peak((shown - np.median(shown, axis=1, keepdims=True)).T).T
    for row, (trace, color) in enumerate(zip(heights, colors, strict=True), start=1):
        panel.plot(np.arange(len(trace)) + 1, row - 0.48 * trace, color=color, linewidth=0.6)
    title = "Rows of X" + f", first {TRACE_SAMPLES:,} samples" * (shown.shape != X.shape)
    panel.set(title=title, xlabel="Sample", ylabel="Atom", xmargin=0, ylim=(len(X) + 0.5, 0.5))
    _count_ticks(panel.yaxis)


def _merge(matrix: np.ndarray, most: int) -> tuple[np.ndarray, int]:
    """Average neighbouring columns into at most ``most``. Also return how many those stand for."""
    count = matrix.shape[1]
    width = math.ceil(count / most)
    # Narrower bins would vary more and look like other data, so the last overlaps its neighbour.
    starts = np.minimum(range(0, count, width), count - width)
    means = [matrix[:, start : start + width].mean(axis=1) for start in starts]
    return np.column_stack(means), width * len(starts)


def _count_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
