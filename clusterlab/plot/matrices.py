"""Tables as colour: segment against feature, one segmentation against another, row against row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from clusterlab.analysis import crosstab as matching
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.style import STYLE, colour
from clusterlab.core.types import NO_SEGMENT
from clusterlab.core.wording import beside, decimal, percent
from clusterlab.plot.canvas import Names, canvas, fonts, groups, text

MOST_ANNOTATED = 22  # columns
PAGE_INCHES = 9.8  # a figure this tall prints at the page's width with room for its heading and caption
LINE_INCHES = 0.18  # the least that a line of lettering needs
DARK = 0.22  # the relative luminance at which white and ink stand out equally


def crosstab(
    first: Any,
    second: Any,
    *,
    names: Names | None = None,
    second_names: Names | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """The contingency table of two clusterings, rearranged so that matching clusters lie on the diagonal.

    `first` (down) and `second` (across) are labels of the same rows: shape (rows,). `second_names` and `title` name the
    second's clusters and the second as a whole.
    """
    (a, down), (b, across) = groups(first, names), groups(second, second_names)
    if len(a) != len(b):
        raise ClusterlabError(f"Expected two labellings of the same rows; got {len(a):,} and {len(b):,} labels.")
    counts = matching.crosstab(a, b).counts
    shares = counts.div(counts.sum(axis=1), axis=0).rename(index=down, columns=across | {NO_SEGMENT: "None"})
    ax = heat(shares, counts.map(lambda count: f"{count:,}" if count else ""), "Greys", (-0.05, 1.25), ax)
    swatches(ax, counts.index, side="left")
    ax.xaxis.set_label_position("top")
    ax.set_xlabel(text(title, 80))
    return ax


def overlaps(overlap: pd.DataFrame, ari: Any, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """Which methods find each segment.

    `overlap`, shape (segments, methods), is indexed by segment number and holds each segment's Jaccard overlap with a
    method's nearest cluster. `ari`, shape (methods,), holds the methods' adjusted Rand indices.
    """
    rows = [*groups(overlap.index, names)[1].values(), "Agreement overall (ARI)"]
    found = overlap.where(overlap >= matching.SAME, 0.3)
    shades = pd.DataFrame(np.vstack([found, np.full(len(ari), 0.2)]), rows, overlap.columns)
    words = np.vstack([overlap.map(lambda share: percent(beside(share, matching.SAME))), list(map(decimal, ari))])
    ax = heat(shades, pd.DataFrame(words), "Greys", (0.2, 2.2), ax)
    swatches(ax, overlap.index, side="left")
    return ax


def consensus(together: Any, labels: Any, *, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """The consensus matrix (Monti, Tamayo, Mesirov and Golub 2003), with rows sorted by segment.

    `together` holds the share of runs that put each pair of rows in one cluster: shape (rows, rows).
    """
    segments, named = groups(labels, names)
    together = np.asarray(together, float)
    order = np.lexsort((-(together * (segments[:, None] == segments)).sum(axis=1), segments))
    ax = canvas(ax, 4.8)
    image = ax.imshow(together[np.ix_(order, order)], cmap="Greys", vmin=0, vmax=1, interpolation="antialiased")
    numbers, starts, sizes = np.unique(segments[order], return_index=True, return_counts=True)
    strip = ax.inset_axes((-0.03, 0, 0.02, 1), xticks=[], frame_on=False)
    colours = ListedColormap([colour(number) for number in numbers])
    strip.imshow(np.searchsorted(numbers, segments[order])[:, None], colours, aspect="auto", interpolation="nearest")
    strip.set_yticks(starts + sizes / 2, [text(named[number], 30, 1) for number in numbers])
    strip.tick_params(length=0, labelsize=STYLE.size, labelcolor=STYLE.ink, labelfontfamily=fonts())
    ax.set(xticks=[], yticks=[])
    ax.figure.colorbar(image, ax=ax, shrink=0.6, format="{x:.0%}", label="Runs that put the pair together")
    return ax


def heat(values: pd.DataFrame, words: pd.DataFrame, colours: str, limits: tuple[Any, Any], ax: Axes | None) -> Axes:
    """`values` as colour and `words` on top, with the frame's own labels."""
    import seaborn as sns

    down, across = values.shape
    upright = across > 8 and max(len(str(name)) for name in values.columns) > 4
    heads = 2.2 if upright else 1.0
    pitch = float(np.clip((PAGE_INCHES - heads) / down, LINE_INCHES, 0.4))
    ax = canvas(ax, pitch * down + heads)
    sns.heatmap(
        values.to_numpy(float),
        annot=words.map(text).to_numpy() if across <= MOST_ANNOTATED else False,
        annot_kws={"size": STYLE.size if across <= 12 else STYLE.size - 2, "in_layout": False},
        vmin=limits[0],
        vmax=limits[1],
        fmt="",
        cmap=colours,
        cbar=False,
        linewidths=1.5 if across <= MOST_ANNOTATED else 0,
        xticklabels=False,
        yticklabels=False,
        ax=ax,
    )
    # seaborn turns to white on shades where dark figures still read better.
    shades = ax.collections[-1].to_rgba(values.to_numpy(float))
    for label in ax.texts:
        column, row = map(int, label.get_position())
        label.set_color("white" if sns.utils.relative_luminance(shades[row, column]) < DARK else STYLE.ink)
    room, longest = max(76 // across, 9), max(len(word) for name in values.columns for word in f"{name} .".split())
    width = int(np.clip(longest, room, 1.4 * room))  # smaller letters rather than a broken word
    tops = [text(name, 28, 1) if upright else text(name, width, 7) for name in values.columns]
    sides = [text(name, 30) if pitch >= 2 * LINE_INCHES else text(name, 40, 1) for name in values.index]
    ax.set_xticks(np.arange(across) + 0.5, tops, rotation=90 if upright else 0)
    ax.set_yticks(np.arange(down) + 0.5, sides)
    ax.xaxis.tick_top()
    ax.tick_params(length=0, labelcolor=STYLE.ink, labelfontfamily=fonts())
    if width > room and not upright:
        ax.tick_params(axis="x", labelsize=float(ax.get_xticklabels()[0].get_fontsize()) * room / width)
    return ax


def swatches(ax: Axes, segments: Any, *, side: str) -> None:
    """Each segment's colour along the "top" or "left" edge of a matrix."""
    for place, segment in enumerate(segments):
        span = [place + 0.04, place + 0.96]
        line = (span, [0, 0]) if side == "top" else ([0, 0], span)
        ax.plot(*line, color=colour(segment), lw=6, solid_capstyle="butt", clip_on=False, scalex=False, scaley=False)
    ax.tick_params(axis="x" if side == "top" else "y", pad=8)
