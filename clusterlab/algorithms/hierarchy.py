"""Hierarchical clustering, agglomerative and divisive: each tree is built once and cut at every k."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from clusterlab.core.cache import cached
from clusterlab.core.geometry import BLOCK, LARGEST_BITS, bits, kernel, spanning_tree, squares_to, transposed, uint64
from clusterlab.core.types import Fit, Labels, Mask, Matrix, Points, Rows, Tree, Vector


def pair_distances(points: Points) -> Vector:
    """Every distance, in SciPy's condensed order."""
    if not points.dissimilarity:
        return pdist(points.X)
    rows = np.arange(len(points))
    blocks = np.array_split(rows, len(rows) // 250 + 1)
    parts = [points.dissimilarity.between(b, rows[b[0] :])[b[:, None] < rows[b[0] :]] for b in blocks]
    return np.concatenate(parts, dtype=np.float64)


@cached
def shortest_links(points: Points) -> tuple[Rows, Vector]:
    """The minimum spanning tree's edges and their lengths."""
    return spanning_tree(points.X)


def _cut_fit(merges: Matrix, k: int) -> Fit:
    return Fit(cut(merges, k), tree=Tree(merges, np.arange(len(merges) + 1)))


def cut(merges: Matrix, k: int) -> Labels:
    """Cut a linkage matrix into the k clusters that stand before its last k - 1 merges."""
    n = len(merges) + 1
    top = np.arange(2 * n - k)
    top[merges[: n - k, :2].astype(int)] = np.arange(n, 2 * n - k)[:, None]
    roots = top == np.arange(len(top))
    while not roots[top[:n]].all():
        top = top[top]
    return (np.cumsum(roots) - 1)[top[:n]]


def from_edges(edges: Rows, heights: Vector) -> Matrix:
    """SciPy's linkage matrix for joining, in turn, the clusters that hold the two rows of each edge."""
    n = len(edges) + 1
    merges = np.empty((n - 1, 4))
    _join(np.ascontiguousarray(edges), np.arange(2 * n - 1), merges)
    merges[:, 2] = heights
    return merges


@kernel
def find(parent: Rows, node: int) -> int:
    """The root of `node` in a union-find forest."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _join(edges: Rows, parent: Rows, merges: Matrix) -> None:
    n = len(edges) + 1
    for step in range(n - 1):
        a, b = find(parent, edges[step, 0]), find(parent, edges[step, 1])
        parent[a] = parent[b] = n + step
        merges[step, 0], merges[step, 1] = min(a, b), max(a, b)
        merges[step, 3] = (merges[a - n, 3] if a >= n else 1.0) + (merges[b - n, 3] if b >= n else 1.0)


def agglomerative(points: Points, k: int, seed: int, *, method: str) -> Fit:
    """Merge the closest clusters by the linkage `method`: "ward" (Ward 1963), "complete", "average" or "single".

    The fit's tree holds the linkage matrix: shape (rows - 1, 4).
    """
    return _cut_fit(_linkage_tree(points, method), k)


@cached
def _linkage_tree(points: Points, method: str) -> Matrix:
    if len(points) == 1:
        return np.empty((0, 4))
    if method == "ward" and not points.dissimilarity:
        return _ward_merges(points.X)
    if method == "single" and not points.dissimilarity:
        return from_edges(*shortest_links(points))
    import fastcluster

    return fastcluster.linkage(pair_distances(points), method, preserve_input=False)


def _ward_merges(X: Matrix) -> Matrix:
    """Ward's exact linkage matrix in linear memory, by the nearest-neighbour chain among the centroids."""
    n = len(X)
    edges, costs = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    centroids = transposed(X - np.median(X[:: n // 100 + 1], axis=0))
    work = np.arange(n), np.zeros(n), np.empty(n, np.int64), np.empty(n), np.empty((1, X.shape[1])), np.empty(BLOCK)
    _ward_chain(centroids, np.ones(n), *work, edges, costs)
    order = np.argsort(costs, kind="stable")
    return from_edges(edges[order], np.sqrt(2 * costs[order]))


@kernel
def _ward_chain(
    XT: Matrix,
    lightness: Vector,
    row_at: Rows,
    formed: Vector,
    chain: Rows,
    links: Vector,
    tip: Matrix,
    out: Vector,
    edges: Rows,
    costs: Vector,
) -> None:
    """Live clusters stay packed in the first slots. `lightness` is 1 / size; `formed` is the cost of the last merge."""
    live, length, zero = len(row_at), 0, np.int64(0)
    while live > 1:
        if length == 0:
            chain[0], length = 0, 1
        a = chain[length - 1]
        for c in range(len(XT)):
            tip[0, c] = XT[c, a]
        own, least, cost, b = lightness[a], LARGEST_BITS, np.inf, a
        for start in range(0, live, BLOCK):
            stop = min(start + BLOCK, live)
            squares_to(XT, start, stop, tip, zero, out)
            if start <= a < stop:
                out[a - start] = np.inf
            first, low = uint64(start), LARGEST_BITS
            for j in range(uint64(stop - start)):
                out[j] /= own + lightness[first + j]
                low = min(low, bits(out[j]))
            if low < least:
                least, b = low, start
                while bits(out[b - start]) != low:
                    b += 1
                cost = out[b - start]
        # The chain grows only by a shorter link to a new cluster, so that ties and rounding cannot make it loop.
        grows = length == 1 or cost < links[length - 1]
        for link in range(length - 1):
            grows &= chain[link] != b
        if grows:
            chain[length], links[length] = b, cost
            length += 1
            continue
        b, cost = chain[length - 2], links[length - 1]
        length -= 2
        a, b, step = min(a, b), max(a, b), len(row_at) - live
        formed[a] = max(cost, max(formed[a], formed[b]))
        edges[step, 0], edges[step, 1], costs[step] = row_at[a], row_at[b], formed[a]
        share = lightness[a] / (lightness[a] + lightness[b])
        live -= 1
        for c in range(len(XT)):
            XT[c, a] += share * (XT[c, b] - XT[c, a])
            XT[c, b] = XT[c, live]
        lightness[a] = share * lightness[b]
        lightness[b], row_at[b], formed[b] = lightness[live], row_at[live], formed[live]
        for link in range(length):
            if chain[link] == live:
                chain[link] = b


def genie(points: Points, k: int, seed: int, *, gini: float) -> Fit:
    """Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage that holds the Gini index of sizes to `gini`."""
    return _cut_fit(_genie_tree(points, gini), k)


@cached
def _genie_tree(points: Points, gini: float) -> Matrix:
    edges, lengths = shortest_links(points)
    n = len(points)
    order, census = np.empty(n - 1, np.int64), np.zeros(n + 1, np.int64)
    state = np.arange(n), np.ones(n, np.int64), census, np.zeros(n - 1, bool)
    _merge_order(edges, int((lengths == 0).sum()), gini, *state, order)
    return from_edges(edges[order], np.maximum.accumulate(lengths[order]))


@kernel
def _merge_order(
    edges: Rows, duplicates: int, gini: float, parent: Rows, sizes: Rows, census: Rows, used: Mask, order: Rows
) -> None:
    """Take the shortest edge; but while the sizes' Gini index exceeds `gini`, the shortest from a smallest cluster.

    `census` counts clusters by size. The first `duplicates` edges join duplicate rows and always go first.
    """
    n = len(parent)
    census[1] = n
    smallest, largest, differences, shortest, scan = 1, 1, 0, 0, 0
    for step in range(n - 1):
        while used[shortest]:
            shortest += 1
        edge = shortest
        if step >= duplicates and differences > gini * (n - step - 1) * n:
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


def divisive(points: Points, k: int, seed: int) -> Fit:
    """DIANA (Kaufman and Rousseeuw 1990): keep splitting the widest cluster around its most remote row."""
    return _cut_fit(_divisive_tree(points), k)


@cached
def _divisive_tree(points: Points) -> Matrix:
    splits: list[tuple[int, int, float]] = []
    waiting = [(np.arange(len(points)), squareform(pair_distances(points)))]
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
    """The splinter group: rows leave one by one while some row is closer, on average, to it than to the rest."""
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
