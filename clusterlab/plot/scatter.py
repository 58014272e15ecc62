"""The rows themselves, on axes in their own units: pair plot, PCA projection, three-dimensional view, histograms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.style import STYLE, colour
from clusterlab.core.types import NO_SEGMENT, Labels, Matrix, Rows, Vector
from clusterlab.core.wording import numeral
from clusterlab.io.casting import as_numbers
from clusterlab.io.frames import to_pandas
from clusterlab.plot.canvas import WIDTH, Names, canvas, dress, fonts, groups, heading, legend, marker, text
from clusterlab.scores.scoring import as_matrix

LONG_TAIL = 6.0  # the top stretches this many times farther from the median than the bottom
STRAY = 0.03  # so few negatives, such as refunds, do not rule out a compressed axis
FEW_VALUES = 15
BINS = 20
TICK_CHARACTERS = 20  # what fits along a panel of the pair plot
FAR_OUT = 0.6  # values this many times the central range beyond it are drawn on the edge

MOST_POINTS = 2_000
FEWEST_PER_SEGMENT = 25
MOST_COLUMNS = 5

MOST_ACROSS = 5
BLOCK_INCHES = 2.6


@dataclass(frozen=True, eq=False)
class Scale:
    """How one column lies along an axis."""

    positions: Vector  # of the rows; NaN where missing
    limits: tuple[float, float]
    ticks: Vector
    labels: list[str]
    bins: Vector


def pairs(data: Any, labels: Any = None, *, columns: Sequence[Any] | None = None, names: Names | None = None) -> Figure:
    """A scatter plot of each pair of `columns`, by default the first five numbers, with histograms on the diagonal.

    `data` is a frame or an array: shape (rows, columns). Of a long table, about 2,000 random rows are drawn.
    """
    frame, segments, named = _rows(data, labels, columns, names, MOST_COLUMNS)
    scales = [scale(column) for _, column in frame.items()]
    count = len(scales)
    # Margins are fixed because automatic layout would draw every panel twice.
    height = min(1.0 + 1.75 * count, 7.4) if count > 1 else 3.4
    figure = plt.figure(figsize=(WIDTH, height))
    beside = labels is not None and (count == 1 or len(named) > 8)
    margins = {"left": 0.105, "right": 0.68 if beside else 0.985, "bottom": 0.68 / height, "top": 0.99}
    grid = figure.add_gridspec(count, count, wspace=0.08, hspace=0.1, **margins)
    for down, across in np.transpose(np.tril_indices(count)).tolist():
        ax = dress(figure.add_subplot(grid[down, across]))
        x, y = scales[across], scales[down]
        if down == across:
            _histogram(ax, x, segments, named, labels is not None)
        else:
            _dots(ax, [x.positions, y.positions], segments, named, labels is not None)
            ax.set_ylim(y.limits)
        ax.set_xlim(x.limits)
        ax.set_xticks(*((x.ticks, x.labels) if down == count - 1 else ([],)))
        ax.set_yticks(*((y.ticks, y.labels) if across == 0 < down else ([],)))
        if down == count - 1:
            ax.set_xlabel(text(frame.columns[across], (62 if beside else 88) // count))
        if across == 0:
            ax.set_ylabel(text(frame.columns[down], 22 if count < 5 else 17) if count > 1 else "")
    if labels is not None:
        legend(figure, named, loc="upper right")
    return figure


def projection(X: Any, labels: Any = None, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """The rows on their first two principal components. Of a long table, about 2,000 random rows are drawn.

    `X` holds finite numbers, shape (rows, columns), which are not scaled: pass them as they were clustered.
    """
    frame, segments, named = _rows(principal_plane(as_matrix(X))[0], labels, None, names, 2)
    own, ax = ax is None, canvas(ax, 4.4)
    _dots(ax, list(frame.to_numpy().T), segments, named, labels is not None, size=1.25)
    ax.set_aspect("equal", adjustable="box", anchor="NW")
    ax.set(xticks=[], yticks=[], xlabel="Main direction of difference", ylabel="Second direction")
    if labels is not None and own:
        legend(ax.figure, named, loc="outside right upper")
    elif labels is not None:
        legend(ax, named, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def cube(
    data: Any, labels: Any = None, *, columns: Sequence[Any] | None = None, names: Names | None = None, ax: Any = None
) -> Axes:
    """Three `columns` in perspective, by default the first three numbers, as for recency, frequency and spend.

    `data` is a frame or an array: shape (rows, columns). `ax` must be three-dimensional.
    """
    frame, segments, named = _rows(data, labels, columns, names, 3)
    if frame.shape[1] != 3:
        raise ClusterlabError(f"A three-dimensional view needs three columns, not {frame.shape[1]}.")
    if ax is None:
        ax = plt.figure(figsize=(WIDTH, 5.4)).add_axes((0, 0.04, 0.66, 0.98), projection="3d")
    scales = [scale(column) for _, column in frame.items()]
    _dots(ax, [own.positions for own in scales], segments, named, labels is not None)
    for axis, own, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), scales, frame.columns, strict=True):
        axis.set_ticks(own.ticks, own.labels, color=STYLE.muted, size=STYLE.size)
        axis.set_label_text(text(name, 30, 1), color=STYLE.muted, family=fonts())
        axis.set_pane_color("#f4f5f7")
        axis.line.set_color(STYLE.faint)
    ax.grid(False)
    ax.view_init(elev=20, azim=-50)
    if labels is not None:
        legend(ax, named, 30, loc="upper left", bbox_to_anchor=(1.12, 0.92))
    return ax


def distributions(before: pd.DataFrame, after: pd.DataFrame) -> Figure:
    """A histogram of each column of `after`, beneath one of the column of that name in `before`.

    Both are frames of numbers, shape (rows, columns), such as a table and its prepared form. Axes are plain and cover
    every value, so that a long tail or an outlier shows as an algorithm would see it.
    """
    if after.empty or not set(after.columns) <= set(before.columns):
        raise ClusterlabError("Expected two frames of numbers, with every column of the second also in the first.")
    down = -(-after.shape[1] // MOST_ACROSS)
    across = -(-after.shape[1] // down)
    # Margins are fixed because automatic layout would draw every panel twice.
    figure, edge = plt.figure(figsize=(WIDTH, BLOCK_INCHES * down)), 1 / (BLOCK_INCHES * down)
    blocks = figure.add_gridspec(
        down, across, left=0.04, right=0.975, top=1 - 0.42 * edge, bottom=0.3 * edge, wspace=0.22, hspace=0.42
    )
    prepared = after.to_numpy(float)
    limits = _padded(*np.quantile(prepared[np.isfinite(prepared)], [0, 1]))
    for place, name in enumerate(after.columns):
        block = blocks[place].subgridspec(2, 1, hspace=0.45)
        upper, lower = dress(figure.add_subplot(block[0])), dress(figure.add_subplot(block[1]))
        _column_histogram(upper, before[name].to_numpy(float), STYLE.faint)
        _column_histogram(lower, prepared[:, place], STYLE.muted)
        lower.set_xlim(limits)
        heading(upper, str(name), 84 // across)
        if place % across == 0:
            upper.set_ylabel("Before")
            lower.set_ylabel("After")
    return figure


def principal_plane(X: Matrix) -> tuple[Matrix, float]:
    """The rows on their first two principal components, and the share of the variance that those keep."""
    centred = X - X.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    top = directions[:, ::-1][:, :2]
    plane = centred @ (top * np.sign(top[abs(top).argmax(axis=0), range(top.shape[1])]))
    if plane.shape[1] == 1:
        plane = np.c_[plane, np.random.default_rng(0).random(len(X))]
    return plane, float(variances[-2:].sum() / (variances.sum() or 1))


def _rows(
    data: Any, labels: Any, columns: Sequence[Any] | None, names: Names | None, most: int
) -> tuple[pd.DataFrame, Labels, dict[int, str]]:
    frame = to_pandas(data)
    columns = [] if columns is None else list(columns)
    require_known("column", columns, frame.columns)
    frame = frame[columns] if columns else frame.select_dtypes("number").iloc[:, :most]
    segments, named = groups(np.zeros(len(frame), int) if labels is None else labels, names)
    if frame.empty or len(segments) != len(frame):
        raise ClusterlabError(f"Expected numbers and one label per row; got {frame.shape} and {len(segments)} labels.")
    shown = _sample(segments)
    return frame.iloc[shown], segments[shown], named


def _sample(segments: Labels) -> Rows:
    """A random few thousand rows, among which even the smallest segment can be seen."""
    order = np.random.default_rng(0).permutation(len(segments))
    rest = order[MOST_POINTS:]
    scarce = [s for s in np.unique(segments[rest]) if (segments[order[:MOST_POINTS]] == s).sum() < FEWEST_PER_SEGMENT]
    return np.concatenate([order[:MOST_POINTS], *(rest[segments[rest] == s][:FEWEST_PER_SEGMENT] for s in scarce)])


def _dots(ax: Axes, coordinates: list[Any], segments: Labels, named: Names, coloured: bool, size: float = 1) -> None:
    size *= float(np.clip(90 / np.sqrt(len(segments)), 2.9, 4.4))
    for segment in sorted(named, key=lambda number: number != NO_SEGMENT):
        own = [values[segments == segment] for values in coordinates]
        shade, alpha = (colour(segment), 0.8) if coloured else (STYLE.muted, 0.55)
        ax.plot(*own, ls="", marker=marker(segment, len(named)), ms=size, mew=0, color=shade, alpha=alpha)


def _histogram(ax: Axes, x: Scale, segments: Labels, named: Names, coloured: bool) -> None:
    base: Any = np.zeros(len(x.bins) - 1)
    for segment in named:
        top = base + np.histogram(x.positions[segments == segment], x.bins)[0]
        shade = colour(segment if coloured else NO_SEGMENT)
        ax.add_artist(StepPatch(top, x.bins, baseline=base, color=shade, lw=0))  # ax.stairs is slow to autoscale
        base = top
    ax.set_ylim(0, 1.08 * base.max() or 1)
    ax.spines["left"].set_visible(False)


def _column_histogram(ax: Axes, values: Vector, shade: str) -> None:
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    low, high = (distinct[0], distinct[-1]) if len(distinct) else (0.0, 0.0)
    counts, edges = np.histogram(values, _whole_bins(low, high, _least_step(distinct)))
    # A lone extreme must not vanish beside a tall bar.
    ax.stairs(np.maximum(counts, 0.03 * counts.max() * (counts > 0)), edges, fill=True, color=shade, lw=0)
    ax.set(yticks=[], xlim=_padded(edges[0], edges[-1]))
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    plain = FuncFormatter(lambda value, _: numeral(round(value, 12), 6, grouped=False))
    ax.xaxis.set_major_formatter(EngFormatter(sep="") if high - low > 1e4 else plain)


def scale(column: pd.Series) -> Scale:
    """An axis for dates, categories or numbers, which neither a long tail nor an outlier can squash."""
    if column.dtype.kind == "M" and column.notna().any():
        return _dates(column)
    if not pd.api.types.is_numeric_dtype(column):
        return _levels(column)
    values = column.to_numpy(float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
    distinct = np.unique(known)
    bottom, median, top = np.quantile(known, [0.01, 0.5, 0.99])
    amounts = len(distinct) > FEW_VALUES and top > 0 and np.mean(known < 0) < STRAY
    if amounts and top - median > LONG_TAIL * (median - max(bottom, 0)):
        return _compressed(values, known)
    reach = FAR_OUT * (top - bottom) or np.inf
    low, high = known[known >= bottom - reach].min(), known[known <= top + reach].max()
    positions, bins = values.clip(low, high), np.linspace(low, high, BINS + 1)
    step = _least_step(distinct)
    if high - low <= 3 * FEW_VALUES * step:
        bins = _whole_bins(low, high, step)
        if len(distinct) <= FEW_VALUES:
            positions = positions + step * _jitter(values)
    limits = _padded(bins[0], bins[-1])
    ticks = np.array(MaxNLocator(4, steps=[1, 2, 5, 10], integer=bool((known % 1 == 0).all())).tick_values(*limits))
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    ticks = ticks[:: 1 + (sum(map(len, _short(ticks))) > TICK_CHARACTERS)]
    return Scale(positions, limits, ticks, _short(ticks), bins)


def _compressed(values: Vector, known: Vector) -> Scale:
    """Logarithmic for large values and straight near zero, so that zeros stay on the chart."""
    unit = np.quantile(known[known > 0], 0.05)
    spread = _jitter(values) if (known % 1 == 0).all() else 0  # or counts would print on top of one another
    positions = np.arcsinh((values.clip(np.quantile(known, 0.01).clip(0)) + spread) / unit)
    low, high = np.nanmin(positions), np.nanmax(positions)
    limits = _padded(low, high)
    powers = 10.0 ** np.arange(np.floor(np.log10(unit)), np.log10(known.max()) + 1)
    ticks: list[float] = []
    for tick in [0.0, *(powers if len(powers) > 3 else np.outer(powers, [1, 3]).flat)]:
        place = np.arcsinh(tick / unit)
        if limits[0] <= place <= limits[1] and (not ticks or place - np.arcsinh(ticks[-1] / unit) > (high - low) / 5):
            ticks.append(tick)
    marks = np.array(ticks)
    return Scale(positions, limits, np.arcsinh(marks / unit), _short(marks), np.linspace(low, high, BINS + 1))


def _dates(column: pd.Series) -> Scale:
    days = np.floor(as_numbers(column))
    low, high = _padded(*np.nanquantile(days, [0, 1]))
    ticks, unit = np.array([0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high]), "M" if high - low > 365 else "D"
    labels = [str(np.datetime64(int(day), "D").astype(f"M8[{unit}]")) for day in ticks]
    return Scale(days, (low, high), ticks, labels, np.linspace(low, high, BINS + 1))


def _levels(column: pd.Series) -> Scale:
    codes, levels = pd.factorize(column, sort=True)
    positions = np.where(codes < 0, np.nan, codes + _jitter(codes))
    ticks = np.arange(len(levels), dtype=float)[:: 1 + len(levels) // 5]
    labels = [text(levels[int(tick)], 24 // len(ticks), 1) for tick in ticks]
    return Scale(positions, (-0.6, len(levels) - 0.4), ticks, labels, np.arange(len(levels) + 1) - 0.5)


def _jitter(values: Vector) -> Vector:
    """Seeded by the values: two columns jittered alike would turn each dot into a diagonal streak."""
    return np.random.default_rng(crc32(values.tobytes())).uniform(-0.25, 0.25, len(values))


def _short(ticks: Vector) -> list[str]:
    def one(tick: float) -> str:
        for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
            if abs(tick) >= size and (tick % (size / 10) == 0) and abs(ticks).max() >= 10_000:
                return numeral(tick / size, 6) + suffix
        return numeral(tick, 8, grouped=False)

    return [one(tick) for tick in ticks]


def _least_step(distinct: Vector) -> float:
    return np.diff(distinct).min() if len(distinct) > 1 else 1.0


def _whole_bins(low: float, high: float, step: float) -> Vector:
    """Edges of bins that each hold a whole number of steps, or counts and ratings would look like a comb."""
    width = step * np.ceil((high - low + step) / step / BINS)
    return np.arange(low - step / 2, high + width, width)


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = 0.04 * (high - low) or 1.0
    return low - margin, high + margin
