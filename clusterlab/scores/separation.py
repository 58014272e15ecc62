"""Scores that turn on the narrowest gap between clusters: Dunn's index and DBCV."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from clusterlab.core.geometry import (
    LARGEST_BITS,
    bits,
    kernel,
    nearest,
    plain,
    spanning_tree,
    squares_to,
    transposed,
    uint64,
)
from clusterlab.core.types import Labels, Matrix, Rows, Vector
from clusterlab.scores.record import EXACT_ROWS, Case, Undefined, Value, stratified
from clusterlab.scores.scatter import NO_SPREAD

BLOCK_PAIRS = 250_000
SAMPLE_ROWS, SAMPLES = 5_000, 4
FEWEST_ROWS = 3  # a smaller cluster has no inside


def dunn(case: Case) -> Value:
    """The least distance between rows of different clusters, over the largest diameter."""

    def measure(groups: list[Matrix]) -> float:
        diameter = max(_diameter(group) for group in groups)
        if not diameter:
            raise Undefined(NO_SPREAD)
        X, ends = np.vstack(groups), np.cumsum([len(group) for group in groups])
        return min(nearest(g, X[end:])[1].min() for g, end in zip(groups[:-1], ends, strict=False)) / diameter

    return _exact_or_sampled(case, measure)


def dbcv(case: Case, *, power: int) -> Value:
    """Density-based clustering validation (Moulavi et al. 2014), on distances raised to `power`."""

    def measure(groups: list[Matrix]) -> float:
        valid = np.flatnonzero([len(group) >= FEWEST_ROWS for group in groups])
        if len(valid) < 2:
            raise Undefined(f"It needs two clusters of at least {FEWEST_ROWS} rows.")
        insides, cores, sparseness = zip(*(_inside(groups[g], power) for g in valid), strict=True)
        separation = _separations(insides, cores) ** power
        spread = np.array(sparseness) ** power
        scale = np.maximum(separation, spread)
        validity = np.divide(separation - spread, scale, out=np.zeros(len(valid)), where=scale > 0)
        return float(case.partition.sizes[valid] @ validity / len(case.points))

    return _exact_or_sampled(case, measure)


def _exact_or_sampled(case: Case, measure: Callable[[list[Matrix]], float]) -> Value:
    X, labels = case.clustered()
    if len(X) <= EXACT_ROWS:
        return Value(float(measure([X[rows] for rows in _members(labels)])))
    rng = np.random.default_rng(case.seed)
    samples = [stratified(labels, SAMPLE_ROWS, rng) for _ in range(SAMPLES)]
    values = np.array([measure([X[rows] for rows in sample]) for sample in samples])
    rows = sum(len(rows) for rows in samples[0])
    return Value(float(values.mean()), error=float(values.std(ddof=1) / np.sqrt(SAMPLES)), sampled_rows=rows)


def _members(labels: Labels) -> list[Rows]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _diameter(X: Matrix) -> float:
    """Rows are taken from the outside in, until no pair that is left could be further apart."""
    radii = np.linalg.norm(X - X.mean(axis=0), axis=1)
    order = np.argsort(-radii)
    X, radii, longest = X[order], radii[order] * (1 + 1e-9), 0.0
    step = max(1, BLOCK_PAIRS // len(X))
    for start in range(0, len(X), step):
        partners = X[start:][radii[start:] + radii[start] > longest]
        if not len(partners):
            break
        longest = max(longest, cdist(X[start : start + step], partners).max())
    return longest


def _inside(X: Matrix, power: int) -> tuple[Matrix, Vector, float]:
    """A cluster's inner rows, their core distances, and the longest link between two of them."""
    core = _all_points_core(X, power * X.shape[1])
    edges, lengths = spanning_tree(X, core)
    inner = np.bincount(edges.ravel()) > 1
    links = inner[edges].all(axis=1)
    return X[inner], core[inner], (lengths[links] if links.any() else lengths).max()


def _all_points_core(X: Matrix, exponent: int) -> Vector:
    core = np.zeros(len(X))
    _power_means(plain(X), transposed(X), exponent, core, np.empty(len(X)), np.empty(len(X)))
    return core


@kernel
def _power_means(X: Matrix, XT: Matrix, exponent: int, core: Vector, ratios: Vector, powers: Vector) -> None:
    """Each row's power mean of distances to the others, taken relative to the nearest so that it cannot overflow."""
    n, zero = uint64(len(X)), np.int64(0)
    for row in range(len(X)):
        squares_to(XT, zero, len(X), X, row, ratios)
        least = LARGEST_BITS
        for j in range(n):
            ratios[j] = ratios[j] or np.inf  # the row itself and its twins do not count
            least = min(least, bits(ratios[j]))
        closest = np.int64(least).view(np.float64)
        if closest == np.inf:
            return
        for j in range(n):
            ratios[j], powers[j] = np.sqrt(closest / ratios[j]), 1.0
        left, total = exponent, 0.0
        while left:  # by repeated squaring, dropping what is too small to matter before it slows the arithmetic
            for j in range(n):
                ratio = ratios[j] * (ratios[j] > 1e-20)
                ratios[j], powers[j] = ratio * ratio, powers[j] * (ratio if left & 1 else 1.0)
            left >>= 1
        for j in range(n):
            total += powers[j]
        core[row] = np.sqrt(closest) * (total / (len(X) - 1)) ** (-1 / exponent)


def _separations(insides: tuple[Matrix, ...], cores: tuple[Vector, ...]) -> Vector:
    """Each cluster's shortest link to another. It is always an edge of the spanning tree over them all."""
    owner = np.repeat(np.arange(len(insides)), [len(inside) for inside in insides])
    edges, lengths = spanning_tree(np.vstack(insides), np.concatenate(cores))
    crossing = owner[edges[:, 0]] != owner[edges[:, 1]]
    least = np.full(len(insides), np.inf)
    np.minimum.at(least, owner[edges[crossing]], lengths[crossing, None])
    return least
