"""Mean shift with a flat kernel (Comaniciu and Meer 2002), climbing from the centres of a fine k-means partition."""

import numpy as np
from scipy.spatial.distance import cdist

from clusterlab.algorithms.kmeans import best_centres
from clusterlab.algorithms.rules import nearest_centre
from clusterlab.algorithms.twins import distinct
from clusterlab.core.arrays import Matrix
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.partition import Partition
from clusterlab.core.points import Points

SEEDS = 200
PROBES, SHARE = 300, 0.15
SETTLED = 1e-3  # of the bandwidth
MAX_STEPS = 300


def meanshift(points: Points, k: None, seed: int, *, bandwidth: float | None) -> Partition:
    rng, origin = np.random.default_rng(seed), points.X.mean(axis=0, dtype=np.float64)
    X = points.X - origin
    radius = bandwidth or _usual_bandwidth(X, rng)
    peaks = best_centres(X, min(SEEDS, len(distinct(points)[0])), rng, 1)[0]
    heights, moving = np.zeros(len(peaks)), np.arange(len(peaks))
    for _ in range(MAX_STEPS):
        near = cdist(peaks[moving], X) <= radius
        heights[moving] = near.sum(axis=1)
        shifted = near @ X / heights[moving, None]
        steps = np.linalg.norm(shifted - peaks[moving], axis=1)
        peaks[moving], moving = shifted, moving[steps > SETTLED * radius]
        if not len(moving):
            break
    kept: list[int] = []
    for peak in np.argsort(-heights, kind="stable")[: np.count_nonzero(heights)]:
        if (cdist(peaks[[peak]], peaks[kept]) > radius).all():
            kept.append(peak)
    if not kept:
        raise ClusterlabError(f"A bandwidth of {radius:g} is too small to hold any rows. Raise it.")
    centres = peaks[kept] + origin
    return Partition(nearest_centre(points.X, centres), {"bandwidth": radius}, centres=centres)


def _usual_bandwidth(X: Matrix, rng: np.random.Generator) -> float:
    """The mean radius that holds a set share of the rows; if identical rows fill that share, half the least gap."""
    apart = cdist(X[rng.permutation(len(X))[:PROBES]], X)
    if not apart.any():
        return 1.0
    return float(np.quantile(apart, SHARE, axis=1).mean() or apart[apart > 0].min() / 2)
