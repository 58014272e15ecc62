"""Algorithms made of others: two-stage clustering within size limits, and the ensemble."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from clusterlab.algorithms.fitting import Algorithm, distinct, first_duplicates, fit
from clusterlab.algorithms.hierarchy import cut
from clusterlab.algorithms.kmeans import best_centroids
from clusterlab.core.cache import Cache
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Labels, Mask, Matrix, Points, Rows, Vector, contingency

MIN_SHARE, MAX_SHARE = 0.05, 0.35
PIECE_STARTS = 3

RUN_SHARE, RUN_ROWS = 0.8, 2_000
TREE_ROWS, SHOWN_ROWS = 1_000, 200
ROUNDS = 10


@dataclass(frozen=True)
class Limits:
    """The fewest and most rows in a segment."""

    low: int
    high: int

    def breach(self, sizes: Vector) -> Vector:
        return np.maximum(sizes - self.high, 0) + np.maximum(self.low - sizes, 0)


def two_stage(
    points: Points, k: int, seed: int, *, min_share: float | None, max_share: float | None, pieces: int
) -> Fit:
    """Merge `pieces` * k k-means clusters by Ward's criterion, into shares from `min_share` to `max_share`."""
    n, rng = len(points), np.random.default_rng(seed)
    limits = _limits(n, k, min_share, max_share)
    rows, position = distinct(points)
    commonest = np.bincount(position).max()
    if commonest > limits.high:
        raise ClusterlabError(
            f"{commonest / n:.1%} of the rows are identical, so no segment can be kept to {limits.high / n:.1%}. "
            f"Raise max_share to {math.ceil(100 * commonest / n) / 100:g} or more."
        )
    X = points.X - points.X.mean(axis=0)
    piece = best_centroids(X, min(pieces * k, len(rows)), rng, PIECE_STARTS)[1]
    while len(_halve(X, piece, np.bincount(piece) > limits.high / 2, rng)):
        pass
    segment = _merge(*_centroids(X, piece), k, limits)
    while True:
        centroids, sizes = _centroids(X, piece)
        _exchange(centroids, sizes, segment, limits)
        breach = limits.breach(_centroids(centroids, segment, sizes)[1])
        if not breach.any():
            return Fit(segment[piece], {"min_share": limits.low / n, "max_share": limits.high / n})
        # No whole piece can mend it, so the pieces are made finer.
        parents = _halve(X, piece, sizes > breach.max() / 2, rng)
        if not len(parents):
            raise ClusterlabError(
                f"Identical rows must stay together, and no {k} segments of {limits.low:,} to {limits.high:,} rows "
                "were found that keep them so. Lower min_share or raise max_share."
            )
        segment = np.concatenate([segment, segment[parents]])


def _limits(n: int, k: int, min_share: float | None, max_share: float | None) -> Limits:
    """Defaults give way where k rules them out: two segments may reach 65%, and twenty or more half an even share."""
    usual_low = MIN_SHARE if k * MIN_SHARE < 1 else 0.5 / k
    usual_high = max(MAX_SHARE, 1 - (k - 1) * MAX_SHARE)
    low = max(1, math.ceil((usual_low if min_share is None else min_share) * n - 1e-9))
    high = math.floor((usual_high if max_share is None else max_share) * n + 1e-9)
    low = min(low, n // k) if min_share is None else low
    high = max(high, -(-n // k)) if max_share is None else high
    if k * low > n:
        raise ClusterlabError(
            f"{k} segments cannot each hold {min_share:.1%} of {n:,} rows. "
            f"Lower min_share to {math.floor(1000 * (n // k) / n) / 1000:g} or less, or ask for fewer segments."
        )
    if k * high < n:
        raise ClusterlabError(
            f"{k} segments of at most {max_share:.1%} each cannot hold all {n:,} rows. "
            f"Raise max_share to {math.ceil(1000 * -(-n // k) / n) / 1000:g} or more, or ask for more segments."
        )
    return Limits(low, high)


def _centroids(X: Matrix, labels: Labels, weights: Vector | None = None) -> tuple[Matrix, Vector]:
    weights = np.ones(len(X)) if weights is None else weights
    sizes = np.bincount(labels, weights).astype(float)
    return np.column_stack([np.bincount(labels, column * weights) for column in X.T]) / sizes[:, None], sizes


def _halve(X: Matrix, piece: Labels, wanted: Mask, rng: np.random.Generator) -> Labels:
    """Split the `wanted` pieces in two, in place, where they hold differing rows. Returns the parents of the new."""
    parents: list[int] = []
    for parent in np.flatnonzero(wanted):
        rows = np.flatnonzero(piece == parent)
        if np.ptp(X[rows], axis=0).any():
            piece[rows[best_centroids(X[rows], 2, rng, 1)[1] == 1]] = len(wanted) + len(parents)
            parents.append(int(parent))
    return np.array(parents, int)


def _merge(centroids: Matrix, sizes: Vector, k: int, limits: Limits) -> Labels:
    """Ward's merges, cheapest first, passing over those too large and leaving enough merges for the too small."""
    segment, alive = np.arange(len(sizes)), np.ones(len(sizes), bool)
    costs = cdist(centroids, centroids, "sqeuclidean") / (1 / sizes + 1 / sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    for left in range(len(sizes) - k, 0, -1):
        small = np.flatnonzero(alive & (sizes < limits.low))
        firsts = small if len(small) >= left else np.flatnonzero(alive)
        options = costs[firsts]
        fitting = np.where(sizes[firsts, None] + sizes <= limits.high, options, np.inf)
        first, b = divmod((fitting if fitting.min() < np.inf else options).argmin(), len(sizes))
        a = firsts[first]
        centroids[a] += (centroids[b] - centroids[a]) * sizes[b] / (sizes[a] + sizes[b])
        sizes[a] += sizes[b]
        alive[b], segment[segment == b] = False, a
        costs[a] = costs[:, a] = np.where(
            alive, ((centroids - centroids[a]) ** 2).sum(1) / (1 / sizes + 1 / sizes[a]), np.inf
        )
        costs[b] = costs[:, b] = costs[a, a] = np.inf
    return np.unique(segment, return_inverse=True)[1]


def _exchange(centroids: Matrix, sizes: Vector, segment: Labels, limits: Limits) -> None:
    """Move pieces between segments, in place: first to mend breaches at least cost, then to tighten the segments."""
    pieces, weight = np.arange(len(sizes)), sizes[:, None]
    while True:
        means, totals = _centroids(centroids, segment, sizes)
        squares, home = cdist(centroids, means, "sqeuclidean"), totals[segment, None]
        saved = squares[pieces, segment, None] * weight * home / (home - weight)
        cost = squares * weight * totals / (totals + weight) - saved
        mended = (
            limits.breach(home) - limits.breach(home - weight) + limits.breach(totals) - limits.breach(totals + weight)
        )
        allowed = (home > weight) & (segment[:, None] != np.arange(len(totals)))
        mending, tightening = allowed & (mended > 0), allowed & (mended == 0) & (cost < -1e-6 * saved)
        if not (mending | tightening).any():
            return
        price = np.where(mending, cost / mended, np.inf) if mending.any() else np.where(tightening, cost, np.inf)
        moved, target = divmod(price.argmin(), len(totals))
        segment[moved] = target


def ensemble(points: Points, k: int, seed: int, *, members: Sequence[Algorithm], runs: int) -> Fit:
    """Consensus clustering by evidence accumulation (Fred and Jain 2005) over `runs` runs of the `members` in turn.

    Each run has its own sample. The co-association matrix is only ever held for a sample of the rows.
    """
    import fastcluster

    n, rng = len(points), np.random.default_rng(seed)
    size = max(min(int(RUN_SHARE * n), RUN_ROWS), 2 * k)
    opinions, shared = [], Points(points.X)
    first_duplicates(shared)  # the runs share this, but their samples are not worth keeping
    for run in range(runs):
        fresh = Points(points.X, cache=Cache(shared.cache.done.copy()))
        with suppress(ClusterlabError):
            member = replace(members[run % len(members)], max_rows=size)
            opinions.append(fit(member, fresh, k, None, int(rng.integers(2**31))).labels)
    if not opinions:
        raise ClusterlabError(f"No run of the ensemble could make {k} clusters. Ask for fewer.")
    votes = np.array(opinions)
    rows = np.union1d(rng.permutation(n)[:TREE_ROWS], np.unique(votes[0], return_index=True)[1])
    apart = np.sqrt(1 - _together(votes, rows))[np.triu_indices(len(rows), 1)]
    first = cut(fastcluster.linkage(apart, "ward"), k) if k > 1 else np.zeros(len(rows), int)
    labels = _support(votes, rows, first, k).argmax(axis=1)
    labels[rows] = first
    for _ in range(ROUNDS):
        moved = _support(votes, np.arange(n), labels, k).argmax(axis=1)
        if np.array_equal(moved, labels) or len(np.unique(moved)) < k:
            break
        labels = moved
    shown = np.sort(rng.permutation(n)[:SHOWN_ROWS])
    return Fit(
        labels,
        {"runs": len(votes)},
        agreement=_support(votes, np.arange(n), labels, k)[np.arange(n), labels],
        consensus=_together(votes, shown),
        consensus_rows=shown,
    )


def _together(votes: Labels, rows: Rows) -> Matrix:
    """The share of runs that put each pair of `rows` in one cluster."""
    return sum((run[:, None] == run for run in votes[:, rows]), np.zeros((len(rows), len(rows)), np.int16)) / len(votes)


def _support(votes: Labels, rows: Rows, labels: Labels, k: int) -> Matrix:
    """How often every row was put with the `rows` of each label, on average: shape (all rows, k)."""
    support = np.zeros((votes.shape[1], k))
    for run in votes:
        support += contingency(run[rows], labels, (k, k))[run, :-1]
    return support / (len(votes) * np.bincount(labels, minlength=k))
