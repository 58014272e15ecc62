"""DBSCAN and OPTICS, and what the density-based algorithms share. Memory stays linear however wide eps is."""

import numpy as np
from scipy.spatial.distance import cdist

from clusterlab.algorithms.hierarchy import cut, find, from_edges, shortest_links
from clusterlab.core.arrays import NO_SEGMENT, Labels, Matrix, Rows, Vector
from clusterlab.core.geometry import kernel, nearest, spanning_tree
from clusterlab.core.partition import Partition
from clusterlab.core.points import Points

MOST_SAMPLES = 1_000


def dbscan(points: Points, k: None, seed: int, *, eps: float | None, min_samples: int | None, noise: str) -> Partition:
    """Core rows are grouped by cutting the density tree at eps; a border row joins its nearest core row."""
    count = min_samples or _usual_samples(points)
    distances = core_distances(points, count)
    reach = np.sort(distances)
    eps = knee(reach) if eps is None else eps
    core, labels = (distances <= eps) & (count <= len(points)), np.full(len(points), NO_SEGMENT)
    if core.any():
        merges = density_tree(points, count)
        labels[core] = cut(merges, 1 + int((merges[:, 2] > eps).sum()))[core]
        source, apart = nearest(points.X[~core], points.X[core])
        labels[~core] = np.where(apart[:, 0] <= eps, labels[core][source[:, 0]], NO_SEGMENT)
    return Partition(with_noise(points, labels, noise), {"eps": eps, "min_samples": count}, core=core, reach=reach)


def knee(reach: Vector) -> float:
    """Where sorted distances turn upward: furthest below the chord across their last quarter, less the top 1%."""
    upper = reach[3 * len(reach) // 4 : len(reach) - len(reach) // 100]
    return float(upper[np.argmax(np.linspace(upper[0], upper[-1], len(upper)) - upper)])


def optics(
    points: Points, k: None, seed: int, *, min_samples: int | None, min_cluster_size: int | None, xi: float, noise: str
) -> Partition:
    from sklearn.cluster import cluster_optics_xi

    n = len(points)
    count = min(min_samples or max(_usual_samples(points), min(n // 10, 20)), n)
    smallest = min_cluster_size or max(count, n // 20)
    labels = np.full(n, NO_SEGMENT)
    if 2 <= smallest <= n:
        order, reach, before = points.memo.once(("ordering", count), lambda: _ordering(points, count))
        labels = cluster_optics_xi(
            reachability=reach, predecessor=before, ordering=order, min_samples=count, min_cluster_size=smallest, xi=xi
        )[0]
    return Partition(with_noise(points, labels, noise), {"min_samples": count, "min_cluster_size": smallest})


def _ordering(points: Points, count: int) -> tuple[Rows, Vector, Rows]:
    """OPTICS's walk, always on to the row easiest to reach; each row's reachability; the row it was reached from."""
    X, core, n = points.X, core_distances(points, count), len(points)
    order, before, reach = np.empty(n, int), np.full(n, -1), np.full(n, np.inf)
    waiting, unseen = np.full(n, np.inf), np.ones(n, bool)
    for step in range(n):
        order[step] = row = waiting.argmin()
        reach[row], waiting[row], unseen[row] = waiting[row], np.inf, False
        offer = np.maximum(cdist(X[row, None], X)[0], core[row])
        better = np.flatnonzero((offer < waiting) & unseen)
        waiting[better], before[better] = offer[better], row
    return order, reach, before


def _usual_samples(points: Points) -> int:
    """Twice the columns and at least 3, but never so many that a wide, short table has no dense rows."""
    return max(3, min(2 * points.X.shape[1], len(points) // 4, MOST_SAMPLES))


def core_distances(points: Points, count: int) -> Vector:
    """How far each row must reach to hold `count` rows, itself included."""

    def compute() -> Vector:
        blocks = np.array_split(points.X, len(points) * min(count, len(points)) // 1_000_000 + 1)
        return np.concatenate([nearest(block, points.X, count)[1][:, -1].copy() for block in blocks])

    return points.memo.once(("core distances", count), compute)


def density_tree(points: Points, count: int) -> Matrix:
    """Single linkage in which no link is shorter than the core distance of either end."""
    return points.memo.once(
        ("density tree", count), lambda: from_edges(*spanning_tree(points.X, core_distances(points, count)))
    )


def with_noise(points: Points, labels: Labels, noise: str) -> Labels:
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
