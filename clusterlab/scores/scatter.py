"""Scores that need only each row's distance to its cluster's mean. They are exact at any size."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist, pdist

from clusterlab.core.arrays import Labels, Matrix, Rows, Vector
from clusterlab.core.geometry import kernel, plain
from clusterlab.scores.record import Case, Undefined

NO_SPREAD = "The rows within each cluster are identical."
ROWS_PER_CLUSTER = 5


@dataclass(frozen=True, eq=False)
class Scatter:
    sizes: Rows
    centres: Matrix
    radii: Vector  # each cluster's mean distance to its centre
    within: float
    between: float


def scatter(X: Matrix, labels: Labels) -> Scatter:
    """Noise is left out."""
    sizes = np.bincount(labels[labels >= 0])
    anchors, centres, sums = (
        np.empty((len(sizes), X.shape[1])),
        np.zeros((len(sizes), X.shape[1])),
        np.zeros(len(sizes)),
    )
    within = _scatter(plain(X), np.array(labels, np.int64), sizes, anchors, centres, sums)
    centres += anchors - anchors[0]
    between = sizes @ ((centres - sizes @ centres / sizes.sum()) ** 2).sum(axis=1)
    return Scatter(sizes, centres, sums / sizes, within, float(between))


@kernel
def _scatter(X: Matrix, labels: Labels, sizes: Rows, anchors: Matrix, centres: Matrix, sums: Vector) -> float:
    """Each cluster is measured from one of its own rows, so that identical rows have exactly no spread."""
    within = 0.0
    for stage in range(3):
        for i in range(len(X)):
            g, square = labels[i], 0.0
            if g < 0:
                continue
            for c in range(X.shape[1]):
                if stage == 0:
                    anchors[g, c] = X[i, c]
                elif stage == 1:
                    centres[g, c] += (X[i, c] - anchors[g, c]) / sizes[g]
                else:
                    square += (X[i, c] - anchors[g, c] - centres[g, c]) ** 2
            sums[g] += np.sqrt(square)
            within += square
    return within


def _of(case: Case) -> Scatter:
    return scatter(case.points.X, case.partition.labels)


def inertia(case: Case) -> float:
    return _of(case).within


def r2(case: Case) -> float:
    s = _of(case)
    if not s.within + s.between:
        raise Undefined("All rows are identical.")
    return s.between / (s.within + s.between)


def calinski_harabasz(case: Case) -> float:
    s = _of(case)
    if not s.within:
        raise Undefined(NO_SPREAD)
    k = len(s.sizes)
    return s.between / (k - 1) / (s.within / (s.sizes.sum() - k))


def davies_bouldin(case: Case) -> float:
    s = _of(case)
    worst = []
    for block in np.array_split(np.arange(len(s.sizes)), len(s.sizes) // 500 + 1):
        apart = cdist(s.centres[block], s.centres)
        apart[np.arange(len(block)), block] = np.inf
        if not apart.all():
            raise Undefined("Two clusters have the same centre.")
        worst.append(((s.radii[block, None] + s.radii) / apart).max(axis=1))
    return float(np.concatenate(worst).mean())


def centroid_dunn(case: Case) -> float:
    """The least distance between two centres, over twice the largest mean radius (Bezdek and Pal 1998)."""
    s = _of(case)
    if not s.within:
        raise Undefined(NO_SPREAD)
    return pdist(s.centres).min() / (2 * s.radii.max())


def ccc(case: Case, *, rotate: bool) -> float:
    """On the principal axes, as PROC CLUSTER, or on the columns as they are, as PROC FASTCLUS."""
    X, _ = case.clustered()
    covariance = np.atleast_2d(np.cov(X - X[0], rowvar=False))
    variances = np.linalg.eigvalsh(covariance) if rotate else covariance.diagonal()
    return cubic_criterion(variances, len(X), case.partition.k, r2(case))[0]


def cubic_criterion(variances: Vector, n: int, k: int, explained: float) -> tuple[float, float]:
    """Sarle's criterion (SAS Technical Report A-108), and the R² that he expects of a uniform box."""
    if k > n / ROWS_PER_CLUSTER:
        raise Undefined(f"It needs at least {ROWS_PER_CLUSTER} rows per cluster.")
    if explained >= 1:
        raise Undefined(NO_SPREAD)
    sides = np.sqrt(np.sort(variances[variances > 0])[::-1])
    counts = np.arange(1, min(len(sides), k - 1) + 1)
    edges = np.exp((np.cumsum(np.log(sides[counts - 1])) - np.log(k)) / counts)
    split = counts[sides[counts - 1] >= edges].max()
    u = sides / edges[split - 1]
    unexplained = np.sum(1 / (n + u[:split])) + np.sum(u[split:] ** 2 / (n + u[split:]))
    expected = 1 - unexplained / np.sum(u**2) * (n - k) ** 2 / n * (1 + 4 / n)
    return np.log((1 - expected) / (1 - explained)) * np.sqrt(n * split / 2) / (0.001 + expected) ** 1.2, expected
