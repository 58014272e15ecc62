"""Identical rows, which must share a label."""

import numpy as np

from clusterlab.core.arrays import Rows
from clusterlab.core.points import Points


def first_twins(points: Points) -> Rows:
    """For each row, the first row that is identical to it."""

    def compute() -> Rows:
        X = np.ascontiguousarray(points.X + 0.0)  # -0.0 becomes 0.0
        records = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
        _, first, inverse = np.unique(records, return_index=True, return_inverse=True)
        return first[inverse]

    return points.memo.once("twins", compute)


def distinct(points: Points) -> tuple[Rows, Rows]:
    """The first of each set of identical rows, and for every row the position of its set among those."""
    twins = first_twins(points)
    first = twins == np.arange(len(twins))
    return np.flatnonzero(first), (np.cumsum(first) - 1)[twins]
