"""Algorithms that work on a matrix of distances or similarities: k-medoids, affinity propagation and spectral."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, squareform

from clusterlab.algorithms.fitting import distinct
from clusterlab.algorithms.hierarchy import pair_distances
from clusterlab.algorithms.kmeans import best_centroids
from clusterlab.algorithms.rules import CentroidRule
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import kernel, nearest, spanning_tree
from clusterlab.core.types import Fit, Matrix, Points, Rows, Vector

AFFINITY_ITERATIONS = 1_000

VECTORS = 24  # eigenvectors are computed this many at a time
BRIDGE = 1e-3  # the weight of the links that keep the graph in one piece
ONE_WAY = 0.05  # the weight of a link that only one of its rows chose
EMBEDDING_STARTS = 5


def kmedoids(points: Points, k: int, seed: int, *, starts: int) -> Fit:
    """k-medoids by FasterPAM (Schubert and Rousseeuw 2021), from PAM's start and `starts` - 1 random ones.

    The rule holds the medoids, shape (k, columns), unless the distance is not Euclidean.
    """
    D, rng = squareform(pair_distances(points)), np.random.default_rng(seed)
    tried = [_build(D, k)] + [_spread_out(D, k, rng) for _ in range(starts - 1 if k > 1 else 0)]
    for medoids in tried if k > 1 else []:
        _swap(D, medoids, np.empty(len(D), np.int64), np.empty((2, len(D))), np.empty((2, k)))
    best = min(tried, key=lambda medoids: D[medoids].min(axis=0).sum())
    return Fit(D[best].argmin(axis=0), rule=None if points.dissimilarity else CentroidRule(centres=points.X[best]))


def _build(D: Matrix, k: int) -> Rows:
    """PAM's own start: each medoid is the row that lowers the total most."""
    medoids, closest = np.empty(k, np.int64), np.full(len(D), np.inf)
    for position in range(k):
        medoids[position] = _best_addition(D, closest)
        closest = np.minimum(closest, D[medoids[position]])
    return medoids


@kernel
def _best_addition(D: Matrix, closest: Vector) -> int:
    least, best = np.inf, 0
    for row in range(len(D)):
        total = 0.0
        for j in range(len(D)):
            total += min(D[row, j], closest[j])
        if total < least:
            least, best = total, row
    return best


def _spread_out(D: Matrix, k: int, rng: np.random.Generator) -> Rows:
    """Each medoid is drawn in proportion to its distance from those before it."""
    medoids = [int(rng.integers(len(D)))]
    closest = D[medoids[0]]
    while len(medoids) < k:
        medoids.append(min(int(np.searchsorted(np.cumsum(closest), rng.random() * closest.sum(), "right")), len(D) - 1))
        closest = np.minimum(closest, D[medoids[-1]])
    return np.array(medoids, np.int64)


@kernel
def _swap(D: Matrix, medoids: Rows, owner: Rows, distances: Matrix, losses: Matrix) -> None:
    """Offer each row in turn the place of its best medoid to replace, until a whole round changes nothing."""
    first, second, removal, change = distances[0], distances[1], losses[0], losses[1]
    total, row, idle = _two_nearest(D, medoids, owner, first, second, removal), 0, 0
    while idle < len(D):
        for m in range(len(medoids)):
            change[m] = removal[m]
        shared = 0.0
        for j in range(len(D)):
            if D[row, j] < second[j]:
                shared += min(D[row, j] - first[j], 0.0)
                change[owner[j]] += max(D[row, j], first[j]) - second[j]
        out = 0
        for m in range(len(medoids)):
            out = m if change[m] < change[out] else out
        idle += 1
        if change[out] + shared < -1e-10 * total:
            old, medoids[out] = medoids[out], row
            after = _two_nearest(D, medoids, owner, first, second, removal)
            if after < total:
                total, idle = after, 0
            else:  # the gain was rounding
                medoids[out] = old
                _two_nearest(D, medoids, owner, first, second, removal)
        row = (row + 1) % len(D)


@kernel
def _two_nearest(D: Matrix, medoids: Rows, owner: Rows, first: Vector, second: Vector, removal: Vector) -> float:
    """Each row's two nearest medoids, and what losing each medoid would cost. Returns the total distance."""
    for j in range(len(D)):
        first[j] = second[j] = np.inf
    for m in range(len(medoids)):
        removal[m], medoid = 0.0, medoids[m]
        for j in range(len(D)):
            second[j] = min(second[j], max(first[j], D[medoid, j]))
            if D[medoid, j] < first[j]:
                first[j], owner[j] = D[medoid, j], m
    total = 0.0
    for j in range(len(D)):
        removal[owner[j]] += second[j] - first[j]
        total += first[j]
    return total


def affinity(points: Points, k: None, seed: int, *, penalty: float | None, damping: float) -> Fit:
    """Affinity propagation (Frey and Dueck 2007) with a preference of -`penalty`, and messages slowed by `damping`.

    Duplicate rows would pass messages back and forth for ever, so they go in once, with their combined weight.
    """
    from sklearn.cluster import AffinityPropagation

    rows, position = distinct(points)
    X = points.X[rows]
    if len(X) == 1:
        return Fit(position, rule=CentroidRule(centres=X))
    squares = cdist(X, X, "sqeuclidean")
    squares /= np.median(squares[squares > 0])
    penalty = max(1.0, len(points) / 50) if penalty is None else penalty
    model = AffinityPropagation(
        affinity="precomputed", preference=-penalty, damping=damping, max_iter=AFFINITY_ITERATIONS, random_state=seed
    )
    model.set_params(convergence_iter=int(3 / (1 - damping))).fit(-squares * np.bincount(position)[:, None])
    if getattr(model, "n_iter_", 0) >= AFFINITY_ITERATIONS:
        raise ClusterlabError("Affinity propagation did not settle. Change its damping, or lower its penalty.")
    rule = CentroidRule(centres=X[model.cluster_centers_indices_])
    return Fit(rule.assign(points.X), {"penalty": penalty}, rule=rule)


def spectral(points: Points, k: int, seed: int, *, neighbours: int) -> Fit:
    """Spectral clustering (Ng, Jordan and Weiss 2001) on the graph of each row's nearest `neighbours`."""
    rows, position = distinct(points)
    if k in (1, len(rows)):
        return Fit(position % k)
    count = min(VECTORS * -(-k // VECTORS), len(rows))
    vectors = _embedding(points, neighbours, count)
    directions = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True)
    return Fit(best_centroids(directions[position], k, np.random.default_rng(seed), EMBEDDING_STARTS)[1])


@cached
def _embedding(points: Points, neighbours: int, count: int) -> Matrix:
    """The normalised Laplacian's `count` smoothest eigenvectors, for the distinct rows. They serve every k."""
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    X = points.X[distinct(points)[0]]
    n = len(X)
    others, apart = nearest(X, X, neighbours + 1)
    others, apart = others[:, 1:], apart[:, 1:]
    reach = apart[:, apart.shape[1] // 2] + np.finfo(float).tiny  # a scale for each row (Zelnik-Manor and Perona 2004)
    weights = np.exp(-(apart / reach[:, None]) * (apart / reach[others]))
    links = sparse.csr_array((weights.ravel(), (np.arange(n).repeat(others.shape[1]), others.ravel())), (n, n))
    edges, lengths = spanning_tree(X)
    bridges = BRIDGE * np.minimum(1, reach[edges].max(axis=1) / lengths)
    links = links + sparse.csr_array((bridges, tuple(edges.T)), (n, n))
    links = links.minimum(links.T) + ONE_WAY * (links + links.T)
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    laplacian = sparse.eye_array(n) - scale @ links @ scale
    if n <= 10 * count:
        return np.linalg.eigh(laplacian.toarray())[1][:, :count].copy()
    shifted = (laplacian + 1e-6 * sparse.eye_array(n)).tocsc()
    factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    start = np.random.default_rng(0).random(n)
    values, vectors = eigsh(LinearOperator((n, n), factors.solve, dtype=float), count, v0=start, tol=1e-6)
    return vectors[:, np.argsort(-values)]
