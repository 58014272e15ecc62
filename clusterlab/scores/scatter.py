"""Scores built on the within-cluster sum of squares, the gap statistic among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist, pdist

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import kernel, plain
from clusterlab.core.threads import each
from clusterlab.core.types import Fit, Labels, Matrix, Points, Rows, Vector
from clusterlab.scores.record import Case, Undefined, Value

NO_SPREAD = "The rows within each cluster are identical."
ROWS_PER_CLUSTER = 5

REFERENCE_ROWS = 30_000  # in all the reference sets together: a large set varies little, so few are needed
FEWEST_REFERENCES, MOST_REFERENCES = 5, 100


@dataclass(frozen=True, eq=False)
class Scatter:
    sizes: Rows
    centroids: Matrix
    radii: Vector  # each cluster's mean distance to its centroid
    within: float
    between: float


def _scatter(points: Points, fit: Fit) -> Scatter:
    """The sums of squares within and between clusters. Noise is left out."""
    sizes, shape = fit.sizes, (fit.k, points.X.shape[1])
    anchors, centroids, sums = np.empty(shape), np.zeros(shape), np.zeros(fit.k)
    within = _sum_squares(plain(points.X), np.array(fit.labels, np.int64), sizes, anchors, centroids, sums)
    centroids += anchors - anchors[0]
    between = sizes @ ((centroids - sizes @ centroids / sizes.sum()) ** 2).sum(axis=1)
    return Scatter(sizes, centroids, sums / sizes, within, float(between))


@kernel
def _sum_squares(X: Matrix, labels: Labels, sizes: Rows, anchors: Matrix, centroids: Matrix, sums: Vector) -> float:
    """Each cluster is measured from one of its own rows, so that duplicate rows have exactly no spread."""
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
                    centroids[g, c] += (X[i, c] - anchors[g, c]) / sizes[g]
                else:
                    square += (X[i, c] - anchors[g, c] - centroids[g, c]) ** 2
            sums[g] += np.sqrt(square)
            within += square
    return within


def inertia(case: Case) -> float:
    """W: the sum of squared distances from rows to their centroids."""
    return _scatter(case.points, case.fit).within


def r2(case: Case) -> float:
    """B / (B + W), for the sums of squares between and within clusters."""
    s = _scatter(case.points, case.fit)
    if not s.within + s.between:
        raise Undefined("All rows are identical.")
    return s.between / (s.within + s.between)


def calinski_harabasz(case: Case) -> float:
    """(B / (k - 1)) / (W / (n - k)): the variance ratio criterion (Calinski and Harabasz 1974)."""
    s = _scatter(case.points, case.fit)
    if not s.within:
        raise Undefined(NO_SPREAD)
    k = len(s.sizes)
    return s.between / (k - 1) / (s.within / (s.sizes.sum() - k))


def davies_bouldin(case: Case) -> float:
    """The mean of each cluster's worst ratio of two radii to their centroids' distance (Davies and Bouldin 1979)."""
    s = _scatter(case.points, case.fit)
    worst = []
    for block in np.array_split(np.arange(len(s.sizes)), len(s.sizes) // 500 + 1):
        apart = cdist(s.centroids[block], s.centroids)
        apart[np.arange(len(block)), block] = np.inf
        if not apart.all():
            raise Undefined("Two clusters have the same centre.")
        worst.append(((s.radii[block, None] + s.radii) / apart).max(axis=1))
    return float(np.concatenate(worst).mean())


def centroid_dunn(case: Case) -> float:
    """The least distance between two centroids, over twice the largest mean radius (Bezdek and Pal 1998)."""
    s = _scatter(case.points, case.fit)
    if not s.within:
        raise Undefined(NO_SPREAD)
    return pdist(s.centroids).min() / (2 * s.radii.max())


def ccc(case: Case, *, rotate: bool) -> float:
    """The cubic clustering criterion (Sarle 1983). With `rotate` as SAS's PROC CLUSTER; without, as FASTCLUS."""
    X, _ = case.clustered()
    covariance = np.atleast_2d(np.cov(X - X[0], rowvar=False))
    variances = np.linalg.eigvalsh(covariance) if rotate else covariance.diagonal()
    return cubic_criterion(variances, len(X), case.fit.k, r2(case))[0]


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


def gap_statistic(cases: Sequence[Case], *, rotate: bool) -> list[Value]:
    """The reference sets' mean log inertia, less the data's (Tibshirani, Walther and Hastie 2001).

    Reference sets are uniform in the box around the rows: along their principal axes if `rotate`, else the columns.
    """
    X = cases[0].points.X - cases[0].points.X.mean(axis=0)
    axes = np.linalg.eigh(X.T @ X)[1] if rotate else np.eye(X.shape[1])
    low, high = (X @ axes).min(axis=0), (X @ axes).max(axis=0)

    def reference(draw: int) -> list[float]:
        points = Points(np.random.default_rng([cases[0].seed, draw]).uniform(low, high, X.shape) @ axes.T)
        return [_log_inertia(case, points) for case in cases]

    count = int(np.clip(REFERENCE_ROWS // len(X), FEWEST_REFERENCES, MOST_REFERENCES))
    logs = np.array(each(reference, range(count), "Gap statistic")).T
    return [_gap(case, row[np.isfinite(row)], count) for case, row in zip(cases, logs, strict=True)]


def one_error_rule(ks: Sequence[int], values: Sequence[Value]) -> int:
    """The smallest k whose gap statistic is at least the next one's less its standard error; else the largest k."""
    known = sorted((k, v.value, v.error or 0.0) for k, v in zip(ks, values, strict=True) if math.isfinite(v.value))
    if not known:
        raise ClusterlabError("The gap statistic is undefined for every k tried. Use another score.")
    for (k, gap, _), (_, following, error) in pairwise(known):
        if gap >= following - error:
            return k
    return known[-1][0]


def _log_inertia(case: Case, points: Points) -> float:
    if case.refit is None:
        return math.nan
    try:
        found = case.refit(points)
    except ClusterlabError:
        return math.nan
    comparable = found.k == case.fit.k and found.labels.min() >= 0
    within = _scatter(points, found).within if comparable else 0
    return math.log(within) if within else math.nan


def _gap(case: Case, logs: np.ndarray, count: int) -> Value:
    within = inertia(case)
    if not within:
        return Value(math.nan, NO_SPREAD)
    if len(logs) <= count / 2 or case.fit.labels.min() < 0:
        return Value(math.nan, "It needs an algorithm that splits any data into k clusters, without noise.")
    return Value(float(logs.mean() - math.log(within)), error=float(logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs))))
