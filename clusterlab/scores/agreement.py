"""How far two partitions of the same rows agree."""

import numpy as np

from clusterlab.core.arrays import Labels, Rows


def contingency(a: Labels, b: Labels) -> Rows:
    """Rows in each pair of clusters: shape (max(a) + 1, max(b) + 1). Rows that either calls noise are left out."""
    return _with_noise(a, b)[1:, 1:]


def adjusted_rand(a: Labels, b: Labels) -> float:
    """1 for the same partition, about 0 for unrelated ones. Noise counts as one more label."""
    counts = _with_noise(a, b)
    both, first, second = _pairs(counts), _pairs(counts.sum(axis=1)), _pairs(counts.sum(axis=0))
    if both == first == second:
        return 1.0
    expected = first * second / (len(a) * (len(a) - 1) // 2)
    return (both - expected) / ((first + second) / 2 - expected)


def _with_noise(a: Labels, b: Labels) -> Rows:
    a, b = np.asarray(a, np.int64) + 1, np.asarray(b, np.int64) + 1
    height, width = a.max(initial=0) + 1, b.max(initial=0) + 1
    return np.bincount(a * width + b, minlength=height * width).reshape(height, width)


def _pairs(counts: Rows) -> int:
    return int((counts * (counts - 1)).sum()) // 2
