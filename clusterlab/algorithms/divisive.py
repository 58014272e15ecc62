"""DIANA (Kaufman and Rousseeuw 1990): keep splitting the widest cluster around its most remote row."""

import numpy as np
from scipy.spatial.distance import squareform

from clusterlab.algorithms.hierarchy import cut_shared, from_edges, pair_distances
from clusterlab.core.arrays import Mask, Matrix
from clusterlab.core.partition import Partition
from clusterlab.core.points import Points


def divisive(points: Points, k: int, seed: int) -> Partition:
    return cut_shared(points, "divisive", lambda: _tree(squareform(pair_distances(points))), k)


def _tree(distances: Matrix) -> Matrix:
    splits: list[tuple[int, int, float]] = []
    waiting = [(np.arange(len(distances)), distances)]
    while waiting:
        rows, D = waiting.pop()
        diameter = D.max()
        if diameter == 0 or len(rows) == 2:
            splits += [(rows[0], row, diameter) for row in rows[1:]]
            continue
        leaving = _splinter(D)
        splits.append((rows[leaving][0], rows[~leaving][0], diameter))
        waiting += [(rows[side], D[side][:, side]) for side in (leaving, ~leaving)]
    # Read backwards, the splits are merges; where diameters tie, a part must be merged before its whole.
    merges = np.array(splits[::-1]).reshape(-1, 3)
    merges = merges[np.argsort(merges[:, 2], kind="stable")]
    return from_edges(merges[:, :2].astype(np.int64), merges[:, 2])


def _splinter(D: Matrix) -> Mask:
    """Rows leave one by one while some row is closer, on average, to the leavers than to the rest."""
    leaving = np.zeros(len(D), bool)
    to_rest, to_leavers = D.sum(axis=1), np.zeros(len(D))
    row = to_rest.argmax()
    for gone in range(1, len(D)):
        leaving[row] = True
        to_rest -= D[row]
        to_leavers += D[row]
        to_rest[row] = -np.inf
        pull = to_rest * gone - to_leavers * (len(D) - gone - 1)
        row = pull.argmax()
        if pull[row] <= 0:
            break
    return leaving
