"""Each algorithm and measure that is written here, beside the library routine that would otherwise do its job.

python benchmarks/libraries.py

Both sides run on one thread, as each fit of a study does. One that does not clearly win should give way to the library.
"""

import warnings
from functools import partial

import fastcluster
import numpy as np
from scipy.cluster.hierarchy import cut_tree
from sklearn import cluster, metrics, mixture, neighbors, preprocessing
from speed import KS, customers, timed
from threadpoolctl import threadpool_limits

from clusterlab import algorithms, scores
from clusterlab.algorithms.hierarchy import cut
from clusterlab.core.geometry import nearest
from clusterlab.core.types import Points

K = 6
SPECTRAL_ROWS = algorithms.ALGORITHMS["spectral"].max_rows
SHAPES = [(500, 3), (4_000, 8)]


def pairs(X):
    """By name: the library's call, and ours."""

    def ours(name, k=None, **parameters):
        return lambda: algorithms.fit(algorithms.ALGORITHMS[name], Points(X), k, parameters)

    def theirs(estimator):
        return lambda: estimator.fit(X)

    def their_spectral(ks):
        return [cluster.SpectralClustering(k, affinity="nearest_neighbors").fit(X[:SPECTRAL_ROWS]) for k in ks]

    def our_spectral(ks):
        points = Points(X[:SPECTRAL_ROWS])
        return [algorithms.fit(algorithms.ALGORITHMS["spectral"], points, k) for k in ks]

    eps, bandwidth = ours("dbscan")().parameters["eps"], ours("meanshift")().parameters["bandwidth"]
    tree, labels = fastcluster.linkage_vector(X, "ward"), ours("kmeans", K)().labels
    return {
        "k-means": (theirs(cluster.KMeans(K, n_init=20)), ours("kmeans", K)),
        "Ward's tree": (lambda: fastcluster.linkage_vector(X, "ward"), ours("ward", K)),
        "single linkage": (lambda: fastcluster.linkage_vector(X, "single"), ours("single", K)),
        "Gaussian mixture": (theirs(mixture.GaussianMixture(K, n_init=7)), ours("gmm", K)),
        "spectral clustering": (partial(their_spectral, [K]), partial(our_spectral, [K])),
        "the same, k = 2 to 12": (partial(their_spectral, KS), partial(our_spectral, KS)),
        "DBSCAN": (theirs(cluster.DBSCAN(eps, min_samples=10)), ours("dbscan", eps=eps, min_samples=10)),
        "HDBSCAN": (theirs(cluster.HDBSCAN(15, 10, copy=True)), ours("hdbscan", min_cluster_size=15, min_samples=10)),
        "OPTICS": (theirs(cluster.OPTICS(min_samples=20)), ours("optics", min_samples=20)),
        "mean shift": (
            theirs(cluster.MeanShift(bandwidth=bandwidth, bin_seeding=True)),
            ours("meanshift", bandwidth=bandwidth),
        ),
        "cutting a tree": (lambda: cut_tree(tree, K), lambda: cut(tree, K)),
        "nearest neighbours": (
            lambda: neighbors.NearestNeighbors(n_neighbors=10).fit(X).kneighbors(X),
            lambda: nearest(X, X, 10),
        ),
        "silhouette": (lambda: metrics.silhouette_score(X, labels), lambda: scores.score(X, labels, "silhouette")),
        "adjusted Rand index": (
            lambda: metrics.adjusted_rand_score(labels, labels[::-1]),
            lambda: scores.adjusted_rand(labels, labels[::-1]),
        ),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ratios = {}
    for shape in SHAPES:
        X = np.ascontiguousarray(preprocessing.scale(customers(*shape)))
        for name, calls in pairs(X).items():
            with threadpool_limits(1):
                library, own = (min(timed(call)[0] for _ in range(3)) for call in calls)
            ratios.setdefault(name, []).append(f"{library / own:.1f}x")
    print("| Routine |", " | ".join(f"{rows:,} x {columns}" for rows, columns in SHAPES), "|\n|---|---|---|")
    for name, own in ratios.items():
        print(f"| {name} |", " | ".join(own), "|")
