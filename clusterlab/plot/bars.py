"""Bar and strip charts: stability, agreement, the null baseline, accuracy and change."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from clusterlab.analysis.stability import GRADES
from clusterlab.core.style import STYLE, colour
from clusterlab.core.wording import beside, capital, decimal, percent
from clusterlab.plot.canvas import Names, bare, bars, canvas, groups, text


def stability(jaccard: Mapping[int, float], *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """Each segment's mean bootstrap Jaccard overlap, against the usual thresholds."""
    named = groups(list(jaccard), names)[1]
    values = pd.Series([jaccard[number] for number in named], list(named.values()))
    ax = bars(values, [decimal(beside(value, *GRADES)) for value in values], [colour(number) for number in named], ax)
    ax.set_xticks(list(GRADES), map(decimal, GRADES))
    ax.grid(axis="x", color=STYLE.faint, ls="--", lw=0.8)
    ax.set(xlim=(0, 1.08), xlabel="Overlap with the same segment in a resample (1 = identical)")
    return ax


def agreement(ari: pd.Series, *, ax: Axes | None = None) -> Axes:
    """Adjusted Rand indices with the chosen segments, one for each named alternative."""
    ax = bars(ari.clip(lower=0), list(map(decimal, ari)), STYLE.muted, ax)
    ax.set(xlim=(0, 1.08), xlabel="Agreement with the segments (0 = chance, 1 = identical)")
    return ax


def null(observed: float, baseline: Any, *, measure: str = "", ax: Axes | None = None) -> Axes:
    """The data's structure beside that of look-alike populations that have no groups."""
    ax = canvas(ax, 1.9)
    baseline = np.asarray(baseline, float)
    heights = np.random.default_rng(0).uniform(-0.25, 0.25, len(baseline))
    ax.plot(baseline, heights, "o", color=STYLE.faint, ms=6, mew=0, alpha=0.8)
    ax.plot([observed], [0], "D", color=STYLE.ink, ms=10)
    ax.text(observed, 0.42, "This data", ha="center", color=STYLE.ink, weight="bold", size=STYLE.size + 1)
    ax.text(
        float(np.median(baseline)),
        -0.72,
        "Look-alikes with no groups",
        ha="center",
        color=STYLE.muted,
        size=STYLE.size + 1,
    )
    ax.set(yticks=[], ylim=(-0.9, 0.8), xlabel=text(capital(measure), 95))
    ax.margins(x=0.17)
    ax.spines["left"].set_visible(False)
    return ax


def accuracies(accuracy: pd.Series, *, chosen: int | None = None, ax: Axes | None = None) -> Axes:
    """Accuracy as the columns in the index are added one by one. The first `chosen` are dark."""
    names = [f"{count}. + {name}" if count > 1 else f"1. {name}" for count, name in enumerate(accuracy.index, 1)]
    colours = [STYLE.muted if place < (chosen or len(names)) else STYLE.faint for place in range(len(names))]
    ax = bars(accuracy.set_axis(names), [percent(share) for share in accuracy], colours, ax)
    ax.set_xlim(0, 1.08)
    return ax


def shifts(before: pd.Series, after: pd.Series, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """Each segment's share `before`, pale, above its share `after`. Both are indexed by segment number."""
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
