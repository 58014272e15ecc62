"""Line, bar and strip charts: scores, stability, agreement, the null distribution, accuracy, change and gains."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from clusterlab.analysis.stability import GRADES
from clusterlab.core.style import STYLE, colour
from clusterlab.core.wording import beside, capital, decimal, numeral, percent
from clusterlab.plot.canvas import Names, bare, bars, canvas, fonts, groups, heading, panels, remark, text
from clusterlab.plot.matrices import heat

MOST_PEAKS = 3
MOST_MARKED = 10


def curve(
    values: pd.Series,
    *,
    chosen: Any = None,
    peaks: Sequence[Any] = (),
    trivial: Sequence[Any] = (),
    errors: pd.Series | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A score by k, or by any other parameter: `values` is indexed by the parameter, and named for the score.

    Of that index, `chosen` is a solid dot, up to three other `peaks` are rings, and `trivial` splits are crosses.
    `errors`, on the same index, shades a band of that width on either side.
    """
    ax = canvas(ax, 2.9)
    sound = values.mask(values.index.isin(trivial))
    few = len(values) < 40
    ax.plot(values.index, values, color=STYLE.faint, lw=1, ls=":")
    ax.plot(values.index, sound, color=STYLE.muted, lw=1.6, marker="o", ms=3 if few else 0)
    if trivial:
        ax.plot(list(trivial), values[list(trivial)], "x", ms=4 if few else 1.5, color=STYLE.faint)
    if errors is not None and errors.notna().any():
        ax.fill_between(values.index, values - errors, values + errors, color=STYLE.grid, lw=0)
    for peak in [peak for peak in peaks if peak != chosen][:MOST_PEAKS]:
        _mark(ax, values, peak, ms=7, fill="white", size=STYLE.size, weight="normal")
    if chosen in values.dropna().index:
        _mark(ax, values, chosen, ms=9, fill=STYLE.ink, size=STYLE.size + 1, weight="bold")
    if pd.api.types.is_integer_dtype(values.index):
        most = 12 if ax.get_position().width > 0.6 else 6
        ax.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]))
    elif not pd.api.types.is_numeric_dtype(values.index):
        ax.set_xticks(list(values.index), [text(name, 20) for name in values.index])
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: numeral(round(value, 12), 6)))
    ax.set(xlabel=text(values.index.name or "Number of segments"), ylabel=text(values.name or "", 24))
    ax.margins(x=0.05, y=0.24)
    ax.grid(axis="y", color=STYLE.grid, lw=0.7)
    return ax


def curves(panel_options: Mapping[str, Mapping[str, Any]], *, across: int = 3, same_scale: bool = False) -> Figure:
    """A grid of score curves, `across` to a row. `panel_options` maps each title to the arguments of `curve`."""
    across = min(across, len(panel_options))
    figure, axes = panels(len(panel_options), across, 2.3, sharey=same_scale)
    for position, (ax, (title, options)) in enumerate(zip(axes, panel_options.items(), strict=True)):
        curve(**options, ax=ax)
        heading(ax, title, 76 // across)
        if same_scale and position % across:
            ax.set_ylabel("")
        if same_scale and len(options.get("trivial", ())) == len(options["values"]):
            remark(ax, 0.5, 0.5, "No usable split", transform=ax.transAxes, color=STYLE.muted)
    sound = pd.concat([own["values"].drop(list(own.get("trivial", ()))) for own in panel_options.values()]).dropna()
    if same_scale and sound.nunique() > 1:
        margin = 0.22 * (sound.max() - sound.min())
        axes[0].set_ylim(sound.min() - margin, sound.max() + margin)
    return figure


def elbow(remaining: pd.Series, *, kink: int | None = None, ax: Axes | None = None) -> Axes:
    """The elbow plot (Thorndike 1953), with a dot on the k at its `kink`.

    `remaining` is indexed by k, and holds the share of the total sum of squares that is left within the clusters.
    """
    ax = curve(remaining.rename("Variation left within segments"), chosen=kink, ax=ax)
    ax.set_ylim(0, 1.08 * remaining.max())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if kink is None:
        ax.text(0.98, 0.92, "No clear kink", transform=ax.transAxes, ha="right", color=STYLE.ink, weight="bold")
    return ax


def surface(table: pd.DataFrame, x: str, y: str, score: str, *, better: str = "higher", ax: Axes | None = None) -> Axes:
    """A score over two parameters, darkest where best. An empty cell was not tried or has no score.

    `table` has a row per fit, and `x`, `y` and `score` name three of its columns. `better` is "higher" or "lower".
    """
    grid = table.pivot_table(score, y, x, "max" if better == "higher" else "min", dropna=False).iloc[::-1]
    grid = grid.rename(index=_setting, columns=_setting)
    words = grid.map(lambda value: "" if pd.isna(value) else numeral(value, 2))
    ax = heat(grid if better == "higher" else -grid, words, "Blues", (None, None), ax)
    ax.xaxis.tick_bottom()
    ax.set(xlabel=text(x), ylabel=text(y))
    return ax


def k_distances(distances: Any, *, eps: float | None = None, ax: Axes | None = None) -> Axes:
    """The sorted k-distance graph (Ester, Kriegel, Sander and Xu 1996). DBSCAN's `eps` belongs at its knee.

    `distances` holds each row's distance to its k-th nearest neighbour, in any order: shape (rows,).
    """
    ax = canvas(ax, 2.9)
    ordered = np.sort(np.asarray(distances, float))
    ax.plot(np.linspace(0, 1, len(ordered)), ordered, color=STYLE.muted, lw=1.8)
    if eps is not None:
        ax.axhline(eps, color=STYLE.ink, lw=1, ls="--")
        ax.annotate(
            f"eps = {numeral(eps)}", (0.01, eps), (0, 5), textcoords="offset points", color=STYLE.ink, weight="bold"
        )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Rows, from the most crowded to the most isolated", ylabel="Distance to neighbours", xlim=(0, 1.01))
    return ax


def stability(jaccard: Mapping[int, float], *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """Each segment's mean bootstrap Jaccard overlap (Hennig 2007), against the usual thresholds.

    `jaccard` maps a segment's number to its overlap, as `segments.stability` does.
    """
    named = groups(list(jaccard), names)[1]
    values = pd.Series([jaccard[number] for number in named], list(named.values()))
    ax = bars(values, [decimal(beside(value, *GRADES)) for value in values], [colour(number) for number in named], ax)
    ax.set_xticks(list(GRADES), map(decimal, GRADES))
    ax.grid(axis="x", color=STYLE.faint, ls="--", lw=0.8)
    ax.set(xlim=(0, 1.08), xlabel="Overlap with the same segment in a resample (1 = identical)")
    return ax


def agreement(ari: pd.Series, *, ax: Axes | None = None) -> Axes:
    """Adjusted Rand indices (Hubert and Arabie 1985) with the segments. `ari` is indexed by the alternatives' names."""
    ax = bars(ari.clip(lower=0), list(map(decimal, ari)), STYLE.muted, ax)
    ax.set(xlim=(0, 1.08), xlabel="Agreement with the segments (0 = chance, 1 = identical)")
    return ax


def null(observed: float, baseline: Any, *, measure: str = "", ax: Axes | None = None) -> Axes:
    """A statistic of the data, `observed`, beside its null distribution.

    `baseline` holds its value in each simulated table that has no groups: shape (simulations,). `measure` names it.
    """
    ax = canvas(ax, 1.9)
    baseline = np.asarray(baseline, float)
    heights = np.random.default_rng(0).uniform(-0.25, 0.25, len(baseline))
    ax.plot(baseline, heights, "o", color=STYLE.faint, ms=6, mew=0, alpha=0.8)
    ax.plot([observed], [0], "D", color=STYLE.ink, ms=10)
    remark(ax, observed, 0.42, "This data", weight="bold", size=STYLE.size + 1)
    remark(ax, float(np.median(baseline)), -0.72, "Look-alikes with no groups", color=STYLE.muted, size=STYLE.size + 1)
    ax.set(yticks=[], ylim=(-0.9, 0.8), xlabel=text(capital(measure), 95))
    ax.margins(x=0.17)
    ax.spines["left"].set_visible(False)
    return ax


def accuracies(accuracy: pd.Series, *, chosen: int | None = None, ax: Axes | None = None) -> Axes:
    """A classifier's accuracy as columns are added one by one. The first `chosen` bars are dark.

    `accuracy` holds shares from 0 to 1, indexed by the columns' names in the order in which they were added.
    """
    names = [f"{count}. + {name}" if count > 1 else f"1. {name}" for count, name in enumerate(accuracy.index, 1)]
    colours = [STYLE.muted if place < (chosen or len(names)) else STYLE.faint for place in range(len(names))]
    ax = bars(accuracy.set_axis(names), [percent(share) for share in accuracy], colours, ax)
    ax.set_xlim(0, 1.08)
    return ax


def shifts(before: pd.Series, after: pd.Series, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """Each segment's share of the rows `before`, pale, above its share `after`. Both are indexed by segment number."""
    named = groups(before.index.union(after.index), names)[1]
    ax = canvas(ax, 0.5 + 0.52 * len(named))
    for shares, offset, alpha, when in ((before, -0.19, 0.3, "then"), (after, 0.19, 1, "now")):
        shown, colours = shares.reindex(list(named), fill_value=0), [colour(number) for number in named]
        drawn = ax.barh(np.arange(len(named)) + offset, shown, 0.34, color=colours, alpha=alpha)
        words = [f"{percent(share)} {when}" for share in shown]
        ax.bar_label(drawn, words, padding=4, size=STYLE.size, color=STYLE.ink if alpha == 1 else STYLE.muted)
    ax.set_yticks(range(len(named)), [text(name, 34) for name in named.values()])
    ax.set(xticks=[], ylim=(len(named) - 0.5, -0.5), xlim=(0, 1.18 * max(before.max(), after.max())))
    ax.spines["bottom"].set_visible(False)
    bare(ax)
    return ax


def gains(
    reach: pd.Series, captured: pd.DataFrame, *, names: Names | None = None, noun: str = "rows", ax: Axes | None = None
) -> Axes:
    """A cumulative gains chart. Both arguments are indexed by segment number, in the order in which they are added.

    `reach` is the running share of the rows, and each column of `captured` a running share of what it is named for.
    """
    ax, named = canvas(ax, 3.3), groups(reach.index, names)[1]
    ax.plot([0, 1], [0, 1], color=STYLE.faint, lw=1, ls=":")
    for (title, shares), dashes in zip(captured.items(), ("-", "--", "-."), strict=False):
        ax.plot([0, *reach], [0, *shares], color=STYLE.muted, lw=1.4, ls=dashes, label=text(f"Share of {title}", 44))
    for number, share in captured.iloc[:MOST_MARKED, 0].items():
        label = text(f"{number}. {named[number]}", 44, 1)
        ax.plot([reach[number]], [share], "o", ms=8, color=colour(number), label=label, clip_on=False)
        ax.annotate(str(number), (reach[number], share), (4, -14), textcoords="offset points", size=STYLE.size)
    font = {"family": fonts(), "size": STYLE.size}
    ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), frameon=False, prop=font, labelcolor=STYLE.ink)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel=text(f"Share of {noun}"), xlim=(0, 1), ylim=(0, 1.03))
    ax.grid(color=STYLE.grid, lw=0.7)
    return ax


def _mark(ax: Axes, values: pd.Series, at: Any, *, ms: float, fill: str, **font: Any) -> None:
    """A labelled dot on a curve. In a dip the label goes below, clear of the line."""
    ax.plot([at], [values[at]], "o", ms=ms, color=STYLE.ink, mfc=fill)
    below = values[at] < values.iloc[max(values.index.get_loc(at) - 1, 0) :].head(3).mean()
    font |= {"ha": "center", "color": STYLE.ink, "family": fonts()}
    ax.annotate(text(_setting(at)), (at, values[at]), (0, -17 if below else 8), textcoords="offset points", **font)


def _setting(value: Any) -> str:
    return numeral(value) if isinstance(value, float) else str(value)
