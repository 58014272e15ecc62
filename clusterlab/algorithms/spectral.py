"""Spectral clustering (Ng, Jordan and Weiss 2001) on a graph of nearest neighbours, embedded once for every k."""

import numpy as np
from scipy import sparse

from clusterlab.algorithms.kmeans import best_centres
from clusterlab.algorithms.record import distinct
from clusterlab.core.cache import cached
from clusterlab.core.geometry import nearest, spanning_tree
from clusterlab.core.types import Fit, Matrix, Points

VECTORS = 24  # eigenvectors are computed this many at a time
BRIDGE = 1e-3  # the weight of the links that keep the graph in one piece
ONE_WAY = 0.05  # the weight of a link that only one of its rows chose
STARTS = 5


def spectral(points: Points, k: int, seed: int, *, neighbours: int) -> Fit:
    rows, position = distinct(points)
    if k in (1, len(rows)):
        return Fit(position % k)
    count = min(VECTORS * -(-k // VECTORS), len(rows))
    vectors = _embedding(points, neighbours, count)
    directions = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True)
    return Fit(best_centres(directions[position], k, np.random.default_rng(seed), STARTS)[1])


@cached
def _embedding(points: Points, neighbours: int, count: int) -> Matrix:
    """The normalised Laplacian's `count` smoothest eigenvectors."""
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
