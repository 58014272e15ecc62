"""DBSCAN, OPTICS, HDBSCAN and mean shift. Memory stays linear however wide the radius is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from clusterlab.algorithms.fitting import distinct
from clusterlab.algorithms.hierarchy import cut, find, from_edges, shortest_links
from clusterlab.algorithms.kmeans import best_centroids
from clusterlab.algorithms.rules import CentroidRule
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import kernel, nearest, spanning_tree
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Mask, Matrix, Points, Rows, Vector
from clusterlab.data.privacy import FEWEST

MOST_SAMPLES = 1_000

SEEDS = 200
PROBES, SHARE = 300, 0.15
TOLERANCE = 1e-3  # of the bandwidth
MAX_STEPS = 300


def _usual_samples(points: Points) -> int:
    """Twice the columns and at least 3, but never so many that a wide, short table has no dense rows."""
    return max(3, min(2 * points.X.shape[1], len(points) // 4, MOST_SAMPLES))


@cached
def _core_distances(points: Points, count: int) -> Vector:
    """How far each row must reach to hold `count` rows, itself included."""
    blocks = np.array_split(points.X, len(points) * min(count, len(points)) // 1_000_000 + 1)
    return np.concatenate([nearest(block, points.X, count)[1][:, -1].copy() for block in blocks])


@cached
def _density_tree(points: Points, count: int) -> Matrix:
    """Single linkage on mutual reachability: no link is shorter than the core distance of either end."""
    return from_edges(*spanning_tree(points.X, _core_distances(points, count)))


def _with_noise(points: Points, labels: Labels, noise: str) -> Labels:
    """Leave noise as it is ("keep"), or join it to the cluster that it can reach in the shortest steps ("nearest")."""
    if noise == "keep":
        return labels
    filled = np.array(labels, np.int64)
    _flood(shortest_links(points)[0], np.arange(len(points)), filled)
    return filled


@kernel
def _flood(edges: Rows, parent: Rows, labels: Labels) -> None:
    """Follow the edges, shortest first, but never join two clusters."""
    for edge in range(len(edges)):
        a, b = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        if labels[a] == NO_SEGMENT:
            parent[a] = b
        elif labels[b] == NO_SEGMENT:
            parent[b] = a
    for row in range(len(labels)):
        labels[row] = labels[find(parent, row)]


def dbscan(points: Points, k: None, seed: int, *, eps: float | None, min_samples: int | None, noise: str) -> Fit:
    """DBSCAN (Ester, Kriegel, Sander and Xu 1996): a core row has `min_samples` rows within `eps`.

    Core rows are grouped by cutting the density tree at `eps`; a border row joins its nearest core row.
    """
    count = min_samples or _usual_samples(points)
    distances = _core_distances(points, count)
    reach = np.sort(distances)
    if eps is None:  # the knee: furthest below the chord across the last quarter of the k-distances, less the top 1%
        upper = reach[3 * len(reach) // 4 : len(reach) - len(reach) // 100]
        eps = float(upper[np.argmax(np.linspace(upper[0], upper[-1], len(upper)) - upper)])
    core, labels = (distances <= eps) & (count <= len(points)), np.full(len(points), NO_SEGMENT)
    if core.any():
        merges = _density_tree(points, count)
        labels[core] = cut(merges, 1 + int((merges[:, 2] > eps).sum()))[core]
        source, apart = nearest(points.X[~core], points.X[core])
        labels[~core] = np.where(apart[:, 0] <= eps, labels[core][source[:, 0]], NO_SEGMENT)
    return Fit(_with_noise(points, labels, noise), {"eps": eps, "min_samples": count}, core=core, reach=reach)


def optics(
    points: Points, k: None, seed: int, *, min_samples: int | None, min_cluster_size: int | None, xi: float, noise: str
) -> Fit:
    """OPTICS (Ankerst, Breunig, Kriegel and Sander 1999): clusters end where reachability jumps by a share `xi`."""
    from sklearn.cluster import cluster_optics_xi

    n = len(points)
    count = min(min_samples or max(_usual_samples(points), min(n // 10, 20)), n)
    smallest = min_cluster_size or max(count, n // 20)
    labels = np.full(n, NO_SEGMENT)
    if 2 <= smallest <= n:
        order, reach, before = _ordering(points, count)
        labels = cluster_optics_xi(
            reachability=reach, predecessor=before, ordering=order, min_samples=count, min_cluster_size=smallest, xi=xi
        )[0]
    return Fit(_with_noise(points, labels, noise), {"min_samples": count, "min_cluster_size": smallest})


@cached
def _ordering(points: Points, count: int) -> tuple[Rows, Vector, Rows]:
    """OPTICS's walk, always on to the row easiest to reach; each row's reachability; the row it was reached from."""
    X, core, n = points.X, _core_distances(points, count), len(points)
    order, before, reach = np.empty(n, int), np.full(n, -1), np.full(n, np.inf)
    waiting, unseen = np.full(n, np.inf), np.ones(n, bool)
    for step in range(n):
        order[step] = row = waiting.argmin()
        reach[row], waiting[row], unseen[row] = waiting[row], np.inf, False
        offer = np.maximum(cdist(X[row, None], X)[0], core[row])
        better = np.flatnonzero((offer < waiting) & unseen)
        waiting[better], before[better] = offer[better], row
    return order, reach, before


@dataclass(frozen=True)
class Condensed:
    """HDBSCAN's condensed tree. Cluster 0 is everything; the two sides of a split are adjacent."""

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
) -> Fit:
    """HDBSCAN (Campello, Moulavi and Sander 2013): the clusters that last longest as the density level rises.

    The density tree for `min_samples` is condensed by `min_cluster_size`. Clusters are picked by `selection`, or as the
    `clusters` strongest peaks.
    """
    smallest = min_cluster_size or max(5, math.isqrt(len(points) // 2))
    neighbours = min(min_samples or min(smallest, 5 if clusters else 10), len(points))
    tree = _condensed_tree(points, neighbours, smallest)
    chosen = _strongest_peaks(tree, clusters) if clusters else SELECTIONS[selection](tree, smallest)
    label = np.where(chosen, np.arange(len(chosen)), NO_SEGMENT)
    for cluster, parent in enumerate(tree.parent):
        if label[parent] != NO_SEGMENT:
            label[cluster] = label[parent]
    return Fit(_with_noise(points, label[tree.last], noise), {"min_cluster_size": smallest, "min_samples": neighbours})


@cached
def _condensed_tree(points: Points, neighbours: int, smallest: int) -> Condensed:
    merges = _density_tree(points, neighbours)
    n, heights = len(merges) + 1, merges[:, 2]
    # Duplicate rows would be infinitely dense; the data cannot resolve less than its shortest distance.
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


def meanshift(points: Points, k: None, seed: int, *, bandwidth: float | None) -> Fit:
    """Mean shift (Comaniciu and Meer 2002) with a flat kernel of radius `bandwidth`, from many k-means centroids."""
    rng, origin = np.random.default_rng(seed), points.X.mean(axis=0, dtype=np.float64)
    X = points.X - origin
    radius = bandwidth or _usual_bandwidth(X, rng)
    peaks = best_centroids(X, min(SEEDS, len(distinct(points)[0])), rng, 1)[0]
    heights, moving = np.zeros(len(peaks)), np.arange(len(peaks))
    for _ in range(MAX_STEPS):
        near = cdist(peaks[moving], X) <= radius
        heights[moving] = near.sum(axis=1)
        shifted = near @ X / heights[moving, None]
        steps = np.linalg.norm(shifted - peaks[moving], axis=1)
        peaks[moving], moving = shifted, moving[steps > TOLERANCE * radius]
        if not len(moving):
            break
    kept: list[int] = []
    for peak in np.argsort(-heights, kind="stable")[: np.count_nonzero(heights)]:
        if (cdist(peaks[[peak]], peaks[kept]) > radius).all():
            kept.append(peak)
    if not kept:
        raise ClusterlabError(f"A bandwidth of {radius:g} is too small to hold any rows. Raise it.")
    rule = CentroidRule(centres=peaks[kept] + origin)
    return Fit(rule.assign(points.X), {"bandwidth": radius}, rule=rule, sparse_peak=bool(heights[kept].min() < FEWEST))


def _usual_bandwidth(X: Matrix, rng: np.random.Generator) -> float:
    """The mean radius that holds a set share of the rows; if duplicates fill that share, half the least distance."""
    apart = cdist(X[rng.permutation(len(X))[:PROBES]], X)
    if not apart.any():
        return 1.0
    return float(np.quantile(apart, SHARE, axis=1).mean() or apart[apart > 0].min() / 2)
