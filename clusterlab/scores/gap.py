"""The gap statistic (Tibshirani, Walther and Hastie 2001)."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.points import Points
from clusterlab.core.work import each
from clusterlab.scores.record import Case, Undefined, Value
from clusterlab.scores.scatter import NO_SPREAD, scatter

REFERENCE_ROWS = 30_000  # in all the reference sets together: a large set varies little, so few are needed
FEWEST_REFERENCES, MOST_REFERENCES = 5, 100


def gaps(cases: Sequence[Case], *, rotate: bool) -> list[Value]:
    """Reference sets are uniform in the box around the rows: along their principal axes, or along the columns."""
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
    """The smallest k whose gap is within one standard error of the next one's, or above it; else the largest k."""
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
    comparable = found.k == case.partition.k and found.labels.min() >= 0
    within = scatter(points.X, found.labels).within if comparable else 0
    return math.log(within) if within else math.nan


def _gap(case: Case, logs: np.ndarray, count: int) -> Value:
    within = scatter(case.points.X, case.partition.labels).within
    if not within:
        return Undefined(NO_SPREAD).value
    if len(logs) <= count / 2 or case.partition.labels.min() < 0:
        return Undefined("It needs an algorithm that splits any data into k clusters, without noise.").value
    return Value(float(logs.mean() - math.log(within)), error=float(logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs))))
