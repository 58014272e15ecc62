"""Each algorithm and measure that is written here, beside the library routine that would otherwise do its job.

python benchmarks/libraries.py

Both sides run on one thread, as each fit of a study does. One that does not clearly win should give way to the library.
fast_hdbscan is compared too if it is installed. Its ratio is for warm calls; import and compilation are timed apart.
So is StepMix, in processor time, on a sweep of latent classes. That takes about ten minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from importlib.util import find_spec

import fastcluster
import numba
import numpy as np
from scipy.cluster.hierarchy import fcluster
from sklearn import cluster, metrics, mixture, neighbors, preprocessing
from speed import KS, customers, timed
from threadpoolctl import threadpool_limits

from clusterlab import algorithms, scores
from clusterlab.algorithms.hierarchy import cut
from clusterlab.core.geometry import nearest
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import Points
from clusterlab.data import View, load

K = 6
SPECTRAL_ROWS = algorithms.ALGORITHMS["spectral"].max_rows
SHAPES = [(500, 3), (4_000, 8)]
SURVEYS = [(500, 8), (2_000, 16)]
FIRST_FITS = {
    "fast_hdbscan": "from fast_hdbscan import HDBSCAN; HDBSCAN(min_cluster_size=15, min_samples=9).fit(X)",
    "clusterlab": "from clusterlab.algorithms import ALGORITHMS, fit; from clusterlab.core.types import Points; "
    "fit(ALGORITHMS['hdbscan'], Points(X))",
}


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
    our_hdbscan, optional = ours("hdbscan", min_cluster_size=15, min_samples=10), {}
    if find_spec("fast_hdbscan"):
        from fast_hdbscan import HDBSCAN

        # Its min_samples does not count the row itself.
        optional["HDBSCAN, against fast_hdbscan"] = theirs(HDBSCAN(min_cluster_size=15, min_samples=9)), our_hdbscan
    return {
        "k-means": (theirs(cluster.KMeans(K, n_init=20)), ours("kmeans", K)),
        "Ward's tree": (lambda: fastcluster.linkage_vector(X, "ward"), ours("ward", K)),
        "single linkage": (lambda: fastcluster.linkage_vector(X, "single"), ours("single", K)),
        "Gaussian mixture": (theirs(mixture.GaussianMixture(K, n_init=7)), ours("gmm", K)),
        "spectral clustering": (partial(their_spectral, [K]), partial(our_spectral, [K])),
        "the same, k = 2 to 12": (partial(their_spectral, KS), partial(our_spectral, KS)),
        "DBSCAN": (theirs(cluster.DBSCAN(eps, min_samples=10)), ours("dbscan", eps=eps, min_samples=10)),
        "HDBSCAN": (theirs(cluster.HDBSCAN(15, 10, copy=True)), our_hdbscan),
        **optional,
        "OPTICS": (theirs(cluster.OPTICS(min_samples=20)), ours("optics", min_samples=20)),
        "mean shift": (
            theirs(cluster.MeanShift(bandwidth=bandwidth, bin_seeding=True)),
            ours("meanshift", bandwidth=bandwidth),
        ),
        "cutting a tree": (lambda: fcluster(tree, K, "maxclust"), lambda: cut(tree, K)),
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


def first_fits(code):
    """Seconds for a fresh process to import a library and fit 500 rows: with numba's cache empty, and then filled."""
    program = f"import numpy; X = numpy.random.default_rng(0).normal(size=(500, 3)); {code}"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        start = partial(subprocess.run, [sys.executable, "-c", program], check=True, env=environment)
        return timed(start)[0], timed(start)[0]


def latent_classes(rows, columns):
    """Processor seconds for StepMix with 10 starts and for us, over every k; and our lead in log-likelihood at each."""
    from stepmix import StepMix

    table = customers(rows, columns, categories=columns // 2)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    settings = DataSettings(features=list(table))
    points = View.of_levels(load(table, settings), settings.preparation).points
    blocks = [points.X[:, points.columns == column] for column in np.unique(points.columns)]
    codes = np.column_stack([np.where(block.any(axis=1), block.argmax(axis=1), np.nan) for block in blocks])
    options = {"measurement": "categorical_nan", "n_init": 10, "random_state": 0, "progress_bar": 0}
    start = time.process_time()
    theirs = [StepMix(k, **options).fit(codes).score(codes) * rows for k in KS]
    middle = time.process_time()
    ours = [algorithms.fit(algorithms.ALGORITHMS["lca"], points, k).log_likelihood for k in KS]
    return middle - start, time.process_time() - middle, np.subtract(ours, theirs)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    numba.set_num_threads(1)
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
    if find_spec("fast_hdbscan"):
        print("\n| Import and first HDBSCAN fit, in seconds | Compiling | Compiled before |\n|---|---|---|")
        for name, code in FIRST_FITS.items():
            print(f"| {name} |", " | ".join(f"{seconds:.1f}" for seconds in first_fits(code)), "|")
    if find_spec("stepmix"):
        print("\n| Latent classes, k = 2 to 12 | StepMix, s | Ours, s | Ratio | Lead in log-likelihood: least, most |")
        print("|---|---|---|---|---|")
        for rows, columns in SURVEYS:
            with threadpool_limits(1):
                library, own, lead = latent_classes(rows, columns)
            times = f"{library:.1f} | {own:.2f} | {library / own:.0f}x"
            print(f"| {rows:,} x {columns} | {times} | {lead.min():.2f}, {lead.max():.2f} |")
