"""What all figures share: colours, axes, and users' text shown as text. No global style is touched."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.style import STYLE, colour
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME, Labels

Names = Mapping[Any, str]

WIDTH = 8.4  # inches; a report shows this at about 800 pixels
MOST_KEYED = 20  # a longer legend runs off the figure, and its colours repeat
MARKERS = "o^sDv"
# Fonts with the Chinese, Japanese and Korean that matplotlib's own lacks: on Linux, Windows and macOS.
WIDE_COVERAGE = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Malgun Gothic"),
    *("Hiragino Sans", "Arial Unicode MS"),
)


def canvas(ax: Axes | None, height: float = 3.2, width: float = WIDTH) -> Axes:
    return dress(plt.subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax)


def panels(count: int, across: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows of `across`, each row `height` inches tall."""
    down = -(-count // across)
    figure, grid = plt.subplots(
        down, across, figsize=(WIDTH, height * down), layout="constrained", squeeze=False, **shared
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, [dress(ax) for ax in grid.flat[:count]]


def dress(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(STYLE.faint)
    ax.tick_params(color=STYLE.faint, labelcolor=STYLE.muted, labelsize=STYLE.size, length=3, labelfontfamily=fonts())
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(color=STYLE.muted, size=STYLE.size + 0.5, family=fonts())
    return ax


def bare(ax: Axes) -> None:
    """Names down the side need neither ticks nor a line."""
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0, labelcolor=STYLE.ink)


def heading(ax: Axes, title: str, width: int = 34) -> None:
    wrapped = "\n".join(text(line, width) for line in title.split("\n"))
    # A fixed height spares matplotlib measuring every tick label to place it.
    ax.set_title(wrapped, loc="left", y=1, size=STYLE.size + 0.5, weight="bold", color=STYLE.ink, family=fonts())


def remark(ax: Axes, x: float, y: float, words: str, **look: Any) -> None:
    """A few words of our own inside a plot. `look` overrides the usual one."""
    usual: dict[str, Any] = {"ha": "center", "size": STYLE.size, "color": STYLE.ink}
    ax.text(x, y, words, **usual | look)


def fonts() -> list[str]:
    wanted = [STYLE.font, "DejaVu Sans", *WIDE_COVERAGE]
    return [name for name in wanted if name and name in _installed()]


@cache
def _installed() -> set[str]:
    return set(font_manager.get_font_names())


def text(words: object, width: int = 40, lines: int = 2) -> str:
    """Wrap a label, and keep dollar signs from starting mathematics. A long one loses its middle: ends differ most."""
    label = " ".join("".join(character if character.isprintable() else " " for character in str(words)).split())
    places = len(label) + sum(east_asian_width(character) in "WF" for character in label)
    width = max(width * len(label) // max(places, 1), 3)
    wrapped, kept = textwrap.wrap(label, width), min(width * lines, len(label) - 1)
    if lines > 2:  # there is room to drop whole words
        parts = label.split()
        while len(wrapped) > lines and len(parts) > 2:
            del parts[len(parts) // 2]
            wrapped = textwrap.wrap(" ".join([*parts[: len(parts) // 2], "…", *parts[len(parts) // 2 :]]), width)
    while len(wrapped) > lines:
        kept -= 1
        wrapped = textwrap.wrap(
            f"{label[: (kept + 1) // 2].rstrip()}…{label[len(label) - kept // 2 :].lstrip()}", width
        )
    return "\n".join(wrapped).replace("$", r"\$")


def groups(labels: Any, names: Names | None) -> tuple[Labels, dict[int, str]]:
    """Any tool's labels as segment numbers, and a name for each that occurs, with "no segment" last."""
    values = np.asarray(labels)
    if values.ndim != 1 or not len(values):
        raise ClusterlabError(f"Expected one label per row, such as segments.labels; got a {type(labels).__name__}.")
    if values.dtype.kind == "f" and not (np.nan_to_num(values) % 1).any():  # as after a join that left missing values
        values = np.nan_to_num(values, nan=NO_SEGMENT).astype(int)
    if values.dtype.kind in "iu":
        given = {int(number): number for number in np.unique(values)}
        fallback = {number: f"Segment {number}" for number in given}
    else:
        values, levels = pd.factorize(values, sort=True)
        given = {int(number): levels[number] for number in np.unique(values)}
        fallback = {number: str(level) for number, level in given.items()}
    named = {number: (names or {}).get(key, fallback[number]) for number, key in given.items() if number >= 0}
    return values, named | ({NO_SEGMENT: NO_SEGMENT_NAME} if NO_SEGMENT in given else {})


def marker(segment: int, segments: int) -> str:
    """Past six segments colour alone is not enough to tell them apart."""
    return MARKERS[segment % len(MARKERS)] if segments > 6 and segment >= 0 else "o"


def legend(on: FigureBase | Axes, names: Mapping[int, str], width: int = 34, **placement: Any) -> None:
    if len(names) > MOST_KEYED:
        return
    handles = [Line2D([], [], ls="", marker=marker(number, len(names)), color=colour(number)) for number in names]
    lines = 2 if len(names) <= 8 else 1
    labels = [text(name, width, lines) for name in names.values()]
    font = {"family": fonts(), "size": STYLE.size}
    on.legend(handles, labels, frameon=False, prop=font, labelcolor=STYLE.ink, handletextpad=0.2, **placement)


def bars(lengths: pd.Series, words: Sequence[str], colours: Any, ax: Axes | None) -> Axes:
    """Named horizontal bars, each with its figure at its end."""
    ax = canvas(ax, 0.75 + 0.34 * len(lengths))
    drawn = ax.barh(range(len(lengths)), lengths, 0.66, color=colours, zorder=2)
    ax.bar_label(drawn, words, padding=4, size=STYLE.size, color=STYLE.ink, bbox={"fc": "white", "lw": 0, "pad": 1})
    ax.set_yticks(range(len(lengths)), [text(name, 44, 1) for name in lengths.index])
    ax.set(xticks=[], ylim=(len(lengths) - 0.5, -0.5), xlim=(0, 1.2 * lengths.max() or 1))
    ax.spines["bottom"].set_visible(False)
    bare(ax)
    return ax
