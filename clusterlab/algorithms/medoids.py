"""k-medoids by FasterPAM's eager swaps (Schubert and Rousseeuw 2021), from several starts."""

import numpy as np
from scipy.spatial.distance import squareform

from clusterlab.algorithms.hierarchy import pair_distances
from clusterlab.algorithms.rules import CentroidRule
from clusterlab.core.geometry import kernel
from clusterlab.core.types import Fit, Matrix, Points, Rows, Vector


def kmedoids(points: Points, k: int, seed: int, *, starts: int) -> Fit:
    D, rng = squareform(pair_distances(points)), np.random.default_rng(seed)
    tried = [_build(D, k)] + [_spread_out(D, k, rng) for _ in range(starts - 1 if k > 1 else 0)]
    for medoids in tried if k > 1 else []:
        _swap(D, medoids, np.empty(len(D), np.int64), np.empty((2, len(D))), np.empty((2, k)))
    best = min(tried, key=lambda medoids: D[medoids].min(axis=0).sum())
    return Fit(D[best].argmin(axis=0), rule=None if points.dissimilarity else CentroidRule(centres=points.X[best]))


def _build(D: Matrix, k: int) -> Rows:
    """PAM's own start: each medoid is the row that lowers the total most."""
    medoids, gap = np.empty(k, np.int64), np.full(len(D), np.inf)
    for position in range(k):
        medoids[position] = _best_addition(D, gap)
        gap = np.minimum(gap, D[medoids[position]])
    return medoids


@kernel
def _best_addition(D: Matrix, gap: Vector) -> int:
    least, best = np.inf, 0
    for row in range(len(D)):
        total = 0.0
        for j in range(len(D)):
            total += min(D[row, j], gap[j])
        if total < least:
            least, best = total, row
    return best


def _spread_out(D: Matrix, k: int, rng: np.random.Generator) -> Rows:
    """Each medoid is drawn in proportion to its distance from those before it."""
    medoids = [int(rng.integers(len(D)))]
    gap = D[medoids[0]]
    while len(medoids) < k:
        medoids.append(min(int(np.searchsorted(np.cumsum(gap), rng.random() * gap.sum(), "right")), len(D) - 1))
        gap = np.minimum(gap, D[medoids[-1]])
    return np.array(medoids, np.int64)


@kernel
def _swap(D: Matrix, medoids: Rows, owner: Rows, gaps: Matrix, losses: Matrix) -> None:
    """Offer each row in turn the place of its best medoid to replace, until a whole round changes nothing."""
    first, second, removal, change = gaps[0], gaps[1], losses[0], losses[1]
    total, row, idle = _survey(D, medoids, owner, first, second, removal), 0, 0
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
            after = _survey(D, medoids, owner, first, second, removal)
            if after < total:
                total, idle = after, 0
            else:  # the gain was rounding
                medoids[out] = old
                _survey(D, medoids, owner, first, second, removal)
        row = (row + 1) % len(D)


@kernel
def _survey(D: Matrix, medoids: Rows, owner: Rows, first: Vector, second: Vector, removal: Vector) -> float:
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
