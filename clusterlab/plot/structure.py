"""How the clusters sit: silhouettes, the tree, and how rows move as k grows."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch
from scipy.cluster import hierarchy

from clusterlab import scores
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.style import STYLE, colour
from clusterlab.core.types import NO_SEGMENT, Points
from clusterlab.core.wording import decimal
from clusterlab.plot.canvas import Names, bare, canvas, groups, legend, remark, text
from clusterlab.scores.scoring import as_matrix

MOST_BARS = 120
MOST_LEAVES = 60
MAINLY = 0.75  # the share of a branch that must be one segment for it to take that colour


def silhouettes(X: Any, labels: Any, *, values: Any = None, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """The silhouette plot (Rousseeuw 1987): every row's silhouette, sorted within its segment.

    `X` holds the numbers that were clustered: shape (rows, columns). It is not read if `values`, shape (rows,), holds
    the silhouettes already.
    """
    segments, named = groups(labels, names)
    named.pop(NO_SEGMENT, None)
    if len(named) < 2:
        raise ClusterlabError(f"Silhouettes need at least two clusters; the labels hold {len(named)}.")
    if values is None:
        X = as_matrix(X)
        if len(X) != len(segments):
            raise ClusterlabError(f"Expected one label per row; got {len(X):,} rows and {len(segments):,} labels.")
        values = scores.row_silhouettes(Points(X), segments)
    values = np.asarray(values)
    ax = canvas(ax, max(3.2, 0.8 + 0.4 * len(named)))
    top, middles = 0.0, []
    for segment in named:
        own = -np.sort(-values[segments == segment])
        height = max(len(own) / len(values), 0.45 / len(named))
        own = own[np.linspace(0, len(own) - 1, min(len(own), MOST_BARS)).round().astype(int)]
        edges = np.linspace(top, top + height, len(own) + 1)
        # `ax.stairs` would take most of the figure's time to find limits, which are set below.
        ax.add_artist(StepPatch(own, edges, orientation="horizontal", color=colour(segment), lw=0))
        middles.append(top + height / 2)
        top += height + 0.1 / len(named)
    mean = values[segments != NO_SEGMENT].mean()
    ax.axvline(0, color=STYLE.faint, lw=0.8)
    ax.axvline(mean, color=STYLE.ink, lw=1, ls="--")
    remark(ax, mean, 1.01, f"average {decimal(mean)}", transform=ax.get_xaxis_transform())
    ax.set_yticks(middles, [text(name, 34) for name in named.values()])
    ax.set(xlabel="Silhouette: below 0, closer to another segment; near 1, well inside its own", ylim=(top, -0.01))
    ax.set_xlim(min(-0.1, np.nanmin(values) - 0.02), 1)
    bare(ax)
    return ax


def dendrogram(linkage: Any, k: int, *, labels: Any = None, names: Names | None = None, ax: Axes | None = None) -> Axes:
    """The top of a dendrogram, cut into `k`. A bar beneath shows which of the `labels` each branch holds.

    `linkage` is SciPy's linkage matrix: shape (rows - 1, 4). The labels are by default those of the cut.
    """
    linkage = as_matrix(linkage)
    if not hierarchy.is_valid_linkage(linkage):
        raise ClusterlabError("Expected a tree, such as scipy.cluster.hierarchy.linkage(X, 'ward') gives.")
    rows = len(linkage) + 1
    k = min(k, rows)
    twigs = min(rows, max(MOST_LEAVES, k))
    segments, named = groups(hierarchy.fcluster(linkage, k, "maxclust") - 1 if labels is None else labels, names)
    numbers = np.array(list(named))
    counts = np.zeros((2 * rows - 1, len(numbers)))
    counts[:rows] = segments[:, None] == numbers
    for node, (left, right) in enumerate(linkage[:, :2].astype(int).tolist(), rows):
        counts[node] = counts[left] + counts[right]

    def shade(node: int) -> str:
        pure = node <= 2 * rows - 1 - k and counts[node].max() >= MAINLY * counts[node].sum()
        return colour(numbers[counts[node].argmax()]) if pure else STYLE.faint

    ax = canvas(ax, 3.9)
    tree = hierarchy.dendrogram(linkage, twigs, "lastp", no_plot=True, link_color_func=shade)
    xs, ys = (np.pad(tree[axis], ((0, 0), (0, 1)), constant_values=np.nan) for axis in ("icoord", "dcoord"))
    for shaded in dict.fromkeys(tree["color_list"]):  # one broken line for each colour
        links = np.array(tree["color_list"]) == shaded
        ax.plot(xs[links].ravel(), ys[links].ravel(), color=shaded, lw=1.4)
    heights = np.r_[0, linkage[:, 2]]
    cut, strip = heights[rows - k : rows - k + 2].mean(), 0.07 * heights.max()
    ax.axhline(cut, color=STYLE.ink, lw=1, ls="--")
    remark(ax, 1, cut, f"cut into {k}", transform=ax.get_yaxis_transform(), ha="right", va="bottom")
    shares = counts[tree["leaves"]] / counts[tree["leaves"]].sum(axis=1, keepdims=True)
    edges = np.arange(twigs + 1) * 10
    for column, number in enumerate(numbers):
        upper, lower = (-strip * (0.1 + shares[:, :end].sum(axis=1)) for end in (column, column + 1))
        ax.add_artist(StepPatch(upper, edges, baseline=lower, color=colour(number), lw=0))
    ax.set_ylim(-1.1 * strip, 1.05 * heights.max() or 1)
    ax.set(xticks=[], yticks=[], ylabel="How different the joined groups are", xlim=(-5, 10 * twigs + 5))
    ax.spines["bottom"].set_visible(False)
    if labels is not None:
        legend(ax, named, 30, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def flow(
    levels: Mapping[int, Any],
    labels: Any = None,
    *,
    chosen: int | None = None,
    names: Names | None = None,
    ax: Axes | None = None,
) -> Axes:
    """An alluvial diagram of how rows move between clusters as k grows. The bars of the `chosen` k are dark.

    `levels` maps each k to the rows' clusters: shape (rows,). `labels`, by default the largest k's, colours the bands.
    """
    ks = sorted(levels)
    segments, named = groups(levels[ks[-1]] if labels is None else labels, names)
    table = pd.DataFrame({k: groups(levels[k], None)[0] for k in ks}).assign(segment=segments)
    paths = table.value_counts(normalize=True).rename("share").reset_index()
    place = _stacking(paths, ks)
    ax = canvas(ax, 4.2)
    ease = (1 - np.cos(np.linspace(0, np.pi, 14))) / 2
    for x, k in enumerate(ks):
        sizes = paths.groupby(k)["share"].sum()
        ax.bar(x, sizes, 0.07, place[k][sizes.index], color=STYLE.ink if k == chosen else STYLE.faint, zorder=3)
    for x, (k, finer) in enumerate(pairwise(ks)):
        bands = paths.groupby([k, finer, "segment"])["share"].sum().reset_index()
        bands["from"], bands["to"] = bands[k].map(place[k]), bands[finer].map(place[finer])
        for edge, other in (("from", "to"), ("to", "from")):
            ordered = bands.sort_values([edge, other, "segment"])
            bands[f"{edge} top"] = ordered[edge] + ordered.groupby(edge)["share"].cumsum() - ordered["share"]
        visible = bands.loc[bands["share"] >= 0.002, ["from top", "to top", "share", "segment"]]
        xs = np.linspace(x + 0.035, x + 0.965, len(ease))
        for start, end, share, segment in visible.itertuples(index=False):
            ys = start + (end - start) * ease
            ax.fill(np.r_[xs, xs[::-1]], np.r_[ys, ys[::-1] + share], color=colour(segment), lw=0, alpha=0.8)
    ax.set_xticks(range(len(ks)), [str(k) for k in ks])
    ax.set(yticks=[], xlabel="Number of segments")
    ax.invert_yaxis()
    ax.spines[["left", "bottom"]].set_visible(False)
    if labels is not None:
        legend(ax, named, 30, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _stacking(paths: pd.DataFrame, ks: list[int]) -> dict[int, pd.Series]:
    """The top of each cluster's bar. A cluster sits where its rows were at the k before, so that few bands cross."""
    place: dict[int, pd.Series] = {}
    height = paths["segment"].astype(float)
    for k in ks:
        sizes = paths.groupby(k)["share"].sum()
        middle = (height * paths["share"]).groupby(paths[k]).sum() / sizes
        sizes = sizes[middle.sort_values(kind="stable").index]
        space = 0.25 / max(len(sizes) - 1, 4)
        place[k] = (sizes + space).cumsum() - sizes - space * (len(sizes) + 1) / 2
        height = paths[k].map(place[k] + sizes / 2)
    return place
