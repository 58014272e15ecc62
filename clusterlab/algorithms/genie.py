"""Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage that keeps the clusters' sizes from growing unequal."""

import numpy as np

from clusterlab.algorithms.hierarchy import cut_shared, find, from_edges, shortest_links
from clusterlab.core.arrays import Mask, Matrix, Rows
from clusterlab.core.geometry import kernel
from clusterlab.core.partition import Partition
from clusterlab.core.points import Points


def genie(points: Points, k: int, seed: int, *, gini: float) -> Partition:
    def build() -> Matrix:
        edges, lengths = shortest_links(points)
        n = len(points)
        order, census = np.empty(n - 1, np.int64), np.zeros(n + 1, np.int64)
        state = np.arange(n), np.ones(n, np.int64), census, np.zeros(n - 1, bool)
        _merge_order(edges, int((lengths == 0).sum()), gini, *state, order)
        return from_edges(edges[order], np.maximum.accumulate(lengths[order]))

    return cut_shared(points, ("genie", gini), build, k)


@kernel
def _merge_order(
    edges: Rows, twins: int, gini: float, parent: Rows, sizes: Rows, census: Rows, used: Mask, order: Rows
) -> None:
    """Take the shortest edge; but while the sizes' Gini index exceeds `gini`, the shortest from a smallest cluster.

    `census` counts clusters by size. The first `twins` edges join identical rows and always go first.
    """
    n = len(parent)
    census[1] = n
    smallest, largest, differences, shortest, scan = 1, 1, 0, 0, 0
    for step in range(n - 1):
        while used[shortest]:
            shortest += 1
        edge = shortest
        if step >= twins and differences > gini * (n - step - 1) * n:
            while used[scan] or smallest < min(
                sizes[find(parent, edges[scan, 0])], sizes[find(parent, edges[scan, 1])]
            ):
                scan += 1
            edge = scan
        used[edge], order[step] = True, edge
        a, b = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        p, q = sizes[a], sizes[b]
        census[p] -= 1
        census[q] -= 1
        differences -= abs(p - q)
        for size in range(smallest, largest + 1):
            differences += census[size] * (abs(size - p - q) - abs(size - p) - abs(size - q))
        census[p + q] += 1
        parent[a], sizes[b], largest = b, p + q, max(largest, p + q)
        while census[smallest] == 0:
            smallest, scan = smallest + 1, shortest
