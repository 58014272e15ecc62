"""HDBSCAN (Campello, Moulavi and Sander 2013): the clusters that last longest as the density level rises."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clusterlab.algorithms.density import density_tree, with_noise
from clusterlab.core.arrays import NO_SEGMENT, Mask, Matrix, Rows
from clusterlab.core.partition import Partition
from clusterlab.core.points import Points


@dataclass(frozen=True)
class Condensed:
    """The splits that leave enough rows on both sides. Cluster 0 is everything; the sides of a split are adjacent."""

    parent: list[int]
    size: list[int]
    mass: list[float]  # the density levels that its rows stay through, summed
    contrast: list[float]  # the same on a log scale, where sparse and dense clusters count alike
    last: Rows  # for each row, the last cluster that it belongs to


def hdbscan(
    points: Points,
    k: None,
    seed: int,
    *,
    min_cluster_size: int | None,
    min_samples: int | None,
    selection: str,
    clusters: int | None,
    noise: str,
) -> Partition:
    smallest = min_cluster_size or max(5, math.isqrt(len(points) // 2))
    neighbours = min(min_samples or min(smallest, 5 if clusters else 10), len(points))
    merges = density_tree(points, neighbours)
    tree = points.memo.once(("condensed tree", neighbours, smallest), lambda: _condense(merges, smallest))
    chosen = _strongest_peaks(tree, clusters) if clusters else SELECTIONS[selection](tree, smallest)
    label = np.where(chosen, np.arange(len(chosen)), NO_SEGMENT)
    for cluster, parent in enumerate(tree.parent):
        if label[parent] != NO_SEGMENT:
            label[cluster] = label[parent]
    return Partition(
        with_noise(points, label[tree.last], noise), {"min_cluster_size": smallest, "min_samples": neighbours}
    )


def _condense(merges: Matrix, smallest: int) -> Condensed:
    n, heights = len(merges) + 1, merges[:, 2]
    # Identical rows would be infinitely dense; the data cannot resolve less than its shortest distance.
    levels = (1 / np.maximum(heights, heights[heights > 0].min(initial=heights.max(initial=0) or 1))).tolist()
    children, rows = merges[:, :2].astype(int).tolist(), [1] * n + merges[:, 3].astype(int).tolist()
    parent, size, mass, contrast, born = [0], [n], [0.0], [0.0], [min(levels, default=1.0)]
    owner = [0] * (2 * n - 1)
    for node in range(2 * n - 2, n - 1, -1):
        (a, b), level, cluster = children[node - n], levels[node - n], owner[node]
        owner[a] = owner[b] = cluster
        if rows[node] < smallest:
            continue
        split = rows[a] >= smallest and rows[b] >= smallest
        for child in (a, b):
            if split or rows[child] < smallest:
                mass[cluster] += rows[child] * (level - born[cluster])
                contrast[cluster] += rows[child] * math.log(level / born[cluster])
            if split:
                owner[child] = len(parent)
                parent.append(cluster)
                size.append(rows[child])
                mass.append(0.0)
                contrast.append(0.0)
                born.append(level)
    return Condensed(parent, size, mass, contrast, np.array(owner[:n]))


def _excess_of_mass(tree: Condensed, smallest: int) -> Mask:
    below, chosen = np.zeros(len(tree.parent)), np.zeros(len(tree.parent), bool)
    for cluster in range(len(chosen) - 1, 0, -1):
        chosen[cluster] = tree.mass[cluster] >= below[cluster]
        below[tree.parent[cluster]] += max(tree.mass[cluster], below[cluster])
    return chosen


def _leaves(tree: Condensed, smallest: int) -> Mask:
    return np.bincount(tree.parent, minlength=len(tree.parent)) == 0


def _most_persistent(tree: Condensed, smallest: int) -> Mask:
    """The leaves at the minimum size where leaves last longest as that size grows: the idea behind PLSCAN."""
    lasts = np.concatenate([[0], np.reshape(tree.size[1:], (-1, 2)).min(axis=1).repeat(2)])
    begins = np.full(len(lasts), smallest - 1)
    for cluster in range(len(lasts) - 1, 0, -1):
        parent = tree.parent[cluster]
        begins[parent] = max(begins[parent], begins[cluster], lasts[cluster])
    layers = ((begins <= size) & (size < lasts) for size in np.unique(begins))
    return max(layers, key=lambda leaves: (lasts - begins)[leaves].sum())


def _strongest_peaks(tree: Condensed, count: int) -> Mask:
    """The ends of the `count` - 1 strongest splits. A split is as strong as all the contrast on its weaker side."""
    strength = np.array(tree.contrast)
    for cluster in range(len(strength) - 1, 0, -1):
        strength[tree.parent[cluster]] += strength[cluster]
    splits = np.argsort(-strength[1:].reshape(-1, 2).min(axis=1), kind="stable")[: count - 1]
    sides, divided = np.zeros(len(strength), bool), np.zeros(len(strength), bool)
    sides[0] = sides[1 + 2 * splits] = sides[2 + 2 * splits] = True
    for cluster in range(len(strength) - 1, 0, -1):
        divided[tree.parent[cluster]] |= sides[cluster] | divided[cluster]
    return sides & ~divided


SELECTIONS: dict[str, Callable[[Condensed, int], Mask]] = {
    "eom": _excess_of_mass,
    "leaf": _leaves,
    "persistence": _most_persistent,
}
