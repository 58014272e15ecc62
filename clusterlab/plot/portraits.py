"""Who is in the segments: sizes, profiles against the whole, and what drives the split."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clusterlab.analysis.profile import ProfileStats
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.style import STYLE, colour
from clusterlab.core.wording import percent
from clusterlab.plot.canvas import Names, bare, bars, groups, heading, panels, text
from clusterlab.plot.matrices import heat, swatches
from clusterlab.text.vocabulary import Vocabulary

MOST_ACROSS = 8
MOST_LINES = 20


@runtime_checkable
class Described(Protocol):
    """What `segments.profile()` gives. Its names and labels are used unless others are passed."""

    numbers: ProfileStats
    names: dict[int, str]
    vocabulary: Vocabulary


def sizes(labels: Any, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """A bar for the number of rows in each segment. `segments.profile()` may stand in for the rows' `labels`."""
    if isinstance(labels, Described):
        totals, shares = labels.numbers.all_sizes, labels.numbers.all_shares
        named = groups(totals.index, labels.names if names is None else names)[1]
    else:
        segments, named = groups(labels, names)
        totals = pd.Series(segments).value_counts()
        shares = totals / totals.sum()
    counts = (shares[list(named)] * totals.sum()).round(6).set_axis(list(named.values()))
    words = [f"{totals[number]:,} ({percent(shares[number])})" for number in named]
    return bars(counts, words, [colour(number) for number in named], ax)


def drivers(
    profile: Described, *, columns: Sequence[str] | None = None, labels: Names | None = None, ax: Axes | None = None
) -> Axes:
    """The share of each column's variation that lies between segments. Columns that only describe are pale.

    `profile` is `segments.profile()`, and `columns` names those of its columns to show.
    """
    numbers = _numbers(profile)
    shown = numbers.drivers[list(columns or numbers.columns())]
    building = numbers.columns(builds=True)
    colours = [STYLE.muted if name in building else STYLE.faint for name in shown.index]
    words = [percent(round(share, 2)) for share in shown]
    return bars(shown.rename(profile.vocabulary.bare if labels is None else labels), words, colours, ax)


def heatmap(
    profile: Described,
    *,
    columns: Sequence[str] | None = None,
    names: Names | None = None,
    labels: Names | None = None,
    amount: Callable[[str, float], str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each segment's median (or share of a category), coloured by how far it lies from the whole population's.

    `profile` is `segments.profile()`, and `columns` names those to show. `amount(column, value)` formats a number.
    """
    numbers, amount = _numbers(profile), amount or profile.vocabulary.amount
    words = profile.vocabulary
    table, lines = _lines(numbers, columns, words.labels if labels is None else labels, words.answer)
    figures = [_figure(line, amount) for line in table.itertuples()]
    table = table.assign(figure=figures, shade=table["effect"] * np.where(table["direction"] == 0, 0.3, 1))
    cells = {"index": list(lines), "columns": numbers.sizes.index}
    shades = table.pivot(index="line", columns="segment", values="shade").reindex(**cells)
    words = table.pivot(index="line", columns="segment", values="figure").reindex(**cells)
    firsts = table.drop_duplicates("line").itertuples()
    words["Everyone"] = pd.Series({row.line: _figure(row, amount, "overall_") for row in firsts})
    shades["Everyone"] = 0.0
    named = groups(numbers.sizes.index, profile.names if names is None else names)[1]
    shades, words = shades.rename(index=lines, columns=named), words.astype(object).where(words.notna(), "")
    down = len(lines) <= max(MOST_ACROSS, len(named) / 1.5)  # segments' names are long, and read best down the side
    ax = heat(shades.T if down else shades, words.T if down else words, "PuOr_r", (-2.8, 2.8), ax)
    swatches(ax, numbers.sizes.index, side="left" if down else "top")
    return ax


def profiles(
    profile: Described, *, columns: Sequence[str] | None = None, names: Names | None = None, labels: Names | None = None
) -> Figure:
    """A panel per segment, with its numbers as percentiles of the whole. Only real differences are in colour.

    `profile` is `segments.profile()`, and `columns` names those of its numeric columns to show.
    """
    numbers, labels = _numbers(profile), profile.vocabulary.bare if labels is None else labels
    columns = list(columns or numbers.columns(numbers=True))
    named = groups(numbers.sizes.index, profile.names if names is None else names)[1]
    across = len(named) if len(named) < 4 else 2 if len(named) == 4 else 3
    figure, axes = panels(len(named), across, 0.95 + 0.26 * len(columns), sharey=True)
    for ax, (segment, name) in zip(axes, named.items(), strict=True):
        own = numbers.of(segment).drop_duplicates("column").set_index("column").reindex(columns)
        colours = np.where(own["direction"].fillna(0) != 0, colour(segment), STYLE.faint).tolist()
        places = range(len(columns))
        ax.axvline(50, color=STYLE.muted, lw=0.8)
        ax.hlines(places, 0, 100, color=STYLE.grid, lw=0.7)
        ax.hlines(places, own["rank_low"], own["rank_high"], colors=colours, lw=5, alpha=0.45)
        ax.scatter(own["rank"], places, 42, colours, zorder=3, lw=0)
        ax.set_xticks([8, 50, 92], ["lowest", "middle", "highest"])
        ax.set_yticks(places, [text(labels.get(column, column), 26, 1) for column in columns])
        ax.set(xlim=(-3, 103), ylim=(len(columns) - 0.4, -0.6))
        ax.tick_params(axis="x", length=0, labelsize=STYLE.size - 1)
        ax.spines["bottom"].set_visible(False)
        bare(ax)
        heading(ax, name, 72 // across)
    return figure


def series(profile: Described, *, block: str | None = None, names: Names | None = None) -> Figure:
    """A panel per segment, with its mean and quartiles along a series, and everyone's mean in grey.

    `profile` is `segments.profile()`, and `block` names one of its series; by default the first.
    """
    found = {own.series.name: own for own in _numbers(profile).curves if own.shapes}
    if not found:
        raise ClusterlabError("No series builds these segments. Name its columns, as in blocks={'weeks': 'W0:W51'}.")
    require_known("series", [block := block or next(iter(found))], found)
    curves, labels = found[block], found[block].series.labels
    named = groups(curves.mean.columns, profile.names if names is None else names)[1]
    across, places = len(named) if len(named) < 4 else 2 if len(named) == 4 else 3, np.arange(len(labels))
    figure, axes = panels(len(named), across, 2.3, sharey=True)
    ticks = places[:: -(-len(labels) * across * (max(map(len, labels)) + 2) // 90)]
    for ax, (segment, name) in zip(axes, named.items(), strict=True):
        ax.fill_between(places, curves.low[segment], curves.high[segment], color=colour(segment), alpha=0.2, lw=0)
        ax.plot(places, curves.overall, color=STYLE.muted, lw=1)
        ax.plot(places, curves.mean[segment], color=colour(segment), lw=2)
        ax.set_xticks(ticks, [text(labels[at]) for at in ticks])
        heading(ax, name, 84 // across)
    if len(found) > 1:
        figure.suptitle(text(block), size=STYLE.size + 1, color=STYLE.ink)
    return figure


def _numbers(profile: Described) -> ProfileStats:
    if not isinstance(profile, Described):
        raise ClusterlabError(f"Expected segments.profile(); got a {type(profile).__name__}.")
    return profile.numbers


def _lines(
    profile: ProfileStats, columns: Sequence[str] | None, labels: Names, answer: Callable[[str, str], str]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """A line per number, and per category its most telling levels."""
    parts = []
    lines: dict[int, str] = {}
    columns = columns or profile.columns()
    categories = len(set(columns) - set(profile.columns(numbers=True)))
    room = max(3, (MOST_LINES - len(columns)) // max(categories, 1) + 1)
    for column in columns:
        own = profile.table[profile.table["column"] == column]
        label = labels.get(column, column)
        telling = own["effect"].abs().groupby(own["level"]).max().round(9)
        levels = telling.iloc[::-1].nlargest(1 if len(telling) == 2 else room).index
        homes = own.loc[own.groupby("level")["effect"].idxmax()].set_index("level")["segment"]
        for level in sorted(levels, key=homes.get) or [None]:
            parts.append((own if level is None else own[own["level"] == level]).assign(line=len(lines)))
            if level is None:
                lines[len(lines)] = f"{label}, average" if _piled(own.iloc[0]) else label
            else:
                lines[len(lines)] = f"{label}: {answer(column, level)}"
    return pd.concat(parts), lines


def _figure(line: Any, amount: Callable[[str, float], str], prefix: str = "") -> str:
    if pd.notna(line.level):
        return percent(getattr(line, f"{prefix}share"))
    return amount(line.column, getattr(line, prefix + ("mean" if _piled(line) else "median")))


def _piled(line: Any) -> bool:
    """Where half the rows share one extreme value, medians would hide every difference."""
    return line.overall_median in (line.overall_low, line.overall_high)
