"""DBSCAN and OPTICS, and what the density-based algorithms share."""

import numpy as np

from clusterlab.core.arrays import NO_SEGMENT, Labels, Vector
from clusterlab.core.geometry import nearest
from clusterlab.core.points import Points


def core_distances(points: Points, count: int) -> Vector:
    """How far each row must reach to hold `count` rows, itself included."""
    return points.memo.once(("core distances", count), lambda: nearest(points.X, points.X, count)[1][:, -1].copy())


def with_noise(points: Points, labels: Labels, noise: str) -> Labels:
    """Leave noise as it is ("keep"), or give each such row the label of the nearest clustered row ("nearest")."""
    loose = labels == NO_SEGMENT
    if noise == "keep" or loose.all() or not loose.any():
        return labels
    filled = np.array(labels)
    filled[loose] = labels[~loose][nearest(points.X[loose], points.X[~loose])[0][:, 0]]
    return filled
