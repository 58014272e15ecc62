"""Scores that compare every pair of rows: the silhouette, Dunn's index and DBCV. Large tables are sampled."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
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
from clusterlab.core.threads import each
from clusterlab.core.types import Labels, Matrix, Points, Rows, Vector
from clusterlab.scores.record import Case, Undefined, Value
from clusterlab.scores.scatter import NO_SPREAD

EXACT_ROWS = 20_000
LEAST_PER_CLUSTER = 50

TILE = 256
FAMILY_CLASSES = 160
SAMPLED_PAIRS = 2e9
LEAST_SAMPLE = 2_000

BLOCK_PAIRS = 250_000
SAMPLE_ROWS, SAMPLES = 5_000, 4
FEWEST_ROWS = 3  # a smaller cluster has no inside


def silhouettes(cases: Sequence[Case]) -> list[Value]:
    """The mean silhouette (Rousseeuw 1987) of each clustering, all in one pass over the distances."""
    X = cases[0].points.X
    if len(X) > EXACT_ROWS:
        return [_estimate(case) for case in cases]
    widths = _widths(X, [case.fit.labels for case in cases], np.arange(len(X)))
    return [Value(float(np.nanmean(row))) for row in widths]


def row_silhouettes(points: Points, labels: Labels) -> Vector:
    """Each row's silhouette: 0 for a row alone in its cluster; NaN for noise, and if there is only one cluster."""
    return stacked_silhouettes(points, [labels])[0]


def stacked_silhouettes(points: Points, labellings: Sequence[Labels]) -> Matrix:
    """`row_silhouettes` for each labelling, for little more than the cost of one: shape (labellings, rows)."""
    return _widths(points.X, labellings, np.arange(len(points)))


def _estimate(case: Case) -> Value:
    """The exact silhouettes of a stratified sample of rows, weighted by the sizes of their clusters."""
    labels, sizes = case.fit.labels, case.fit.sizes
    size = int(np.clip(SAMPLED_PAIRS / len(labels), LEAST_SAMPLE, EXACT_ROWS / 2))
    strata = _stratified(labels, size, np.random.default_rng(case.seed))
    taken = np.array([len(rows) for rows in strata])
    widths = np.split(_widths(case.points.X, [labels], np.concatenate(strata))[0], np.cumsum(taken)[:-1])
    shares = sizes / sizes.sum()
    variances = np.array([part.var(ddof=1) if len(part) > 1 else 0.0 for part in widths])
    error = np.sqrt(np.sum(shares**2 * variances / taken * (1 - taken / sizes)))
    return Value(float(shares @ [part.mean() for part in widths]), error=float(error), sampled_rows=int(taken.sum()))


def _widths(X: Matrix, labellings: Sequence[Labels], rows: Rows) -> Matrix:
    """The silhouettes of `rows` under each labelling: shape (labellings, rows).

    Rows that every labelling puts together form a cell. Distances are summed by cell. Each cell's sum is added to its
    class in each family, a family being labellings that together draw few classes, such as the cuts of one tree.
    The sums of classes then give those of clusters.
    """
    # Each labelling gets a run of slots: one for its noise, then one for each cluster.
    bounds = np.cumsum([0] + [int(labels.max()) + 2 for labels in labellings])
    slots = np.column_stack(labellings).astype(np.int64) + bounds[:-1] + 1
    sizes = np.bincount(slots.ravel(), minlength=bounds[-1])
    classes, to_clusters = _families(slots, bounds[-1])
    order = np.lexsort(classes.T)
    ordered = classes[order]
    ends = np.append(np.flatnonzero((ordered[1:] != ordered[:-1]).any(axis=1)) + 1, len(X))
    cells, others = ordered[ends - 1], plain(X[order])

    def tile(rows: Rows) -> Matrix:
        sums, widths = np.zeros((to_clusters.shape[1], len(rows))), np.empty((len(labellings), len(rows)))
        _sum_distances(transposed(X[rows]), others, ends, cells, sums, np.empty(len(rows)), np.zeros(len(rows)))
        _compare(to_clusters @ sums, sizes, bounds, slots[rows], widths)
        return widths

    tiles = [rows[start : start + TILE] for start in range(0, len(rows), TILE)]
    return np.hstack(each(tile, tiles) if len(rows) * len(X) > 1e7 else [tile(rows) for rows in tiles])


def _families(slots: Rows, count: int) -> tuple[Rows, sparse.csr_array]:
    """Each row's class in each family of consecutive labellings, and the matrix that adds classes up into slots."""
    members: list[list[int]] = [[]]
    classes, joint = [], np.zeros(len(slots), np.int64)
    for labelling, column in enumerate(slots.T):
        own = column - column.min()
        finer = np.unique(joint * (own.max() + 1) + own, return_inverse=True)[1]
        if members[-1] and finer.max() >= FAMILY_CLASSES:
            classes.append(joint)
            members.append([])
            finer = np.unique(own, return_inverse=True)[1]
        members[-1].append(labelling)
        joint = finer
    classes.append(joint)
    offsets = np.cumsum([0] + [joint.max() + 1 for joint in classes])
    targets: list[Rows] = []
    for joint, family in zip(classes, members, strict=True):
        example = np.empty(joint.max() + 1, np.int64)
        example[joint] = np.arange(len(joint))
        targets.extend(slots[example][:, family])
    sources = np.repeat(np.arange(len(targets)), [len(target) for target in targets])
    adder = sparse.csr_array((np.ones(len(sources)), (np.concatenate(targets), sources)), (count, offsets[-1]))
    return np.column_stack(classes) + offsets[:-1], adder


@kernel
def _sum_distances(tileT: Matrix, X: Matrix, ends: Rows, cells: Rows, sums: Matrix, out: Vector, total: Vector) -> None:
    count, zero, start = uint64(len(out)), np.int64(0), 0
    for cell in range(len(ends)):
        for row in range(start, ends[cell]):
            squares_to(tileT, zero, len(out), X, row, out)
            for j in range(count):
                total[j] += np.sqrt(out[j])
        for family in range(cells.shape[1]):
            slot = cells[cell, family]
            for j in range(count):
                sums[slot, j] += total[j]
        for j in range(count):
            total[j] = 0.0
        start = ends[cell]


@kernel
def _compare(sums: Matrix, sizes: Rows, bounds: Rows, slots: Rows, widths: Matrix) -> None:
    for labelling in range(len(widths)):
        for j in range(widths.shape[1]):
            own, other = slots[j, labelling], np.inf
            for slot in range(bounds[labelling] + 1, bounds[labelling + 1]):
                if slot != own and sizes[slot]:
                    other = min(other, sums[slot, j] / sizes[slot])
            inside = sums[own, j] / (sizes[own] - 1)
            if own == bounds[labelling] or other == np.inf:
                widths[labelling, j] = np.nan
            elif sizes[own] == 1 or inside == other:
                widths[labelling, j] = 0.0
            else:
                widths[labelling, j] = (other - inside) / max(inside, other)


def dunn(case: Case) -> Value:
    """The least distance between rows of different clusters, over the largest diameter (Dunn 1974)."""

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
        return float(case.fit.sizes[valid] @ validity / len(case.points))

    return _exact_or_sampled(case, measure)


def _exact_or_sampled(case: Case, measure: Callable[[list[Matrix]], float]) -> Value:
    X, labels = case.clustered()
    if len(X) <= EXACT_ROWS:
        return Value(float(measure([X[rows] for rows in _members(labels)])))
    rng = np.random.default_rng(case.seed)
    samples = [_stratified(labels, SAMPLE_ROWS, rng) for _ in range(SAMPLES)]
    values = np.array([measure([X[rows] for rows in sample]) for sample in samples])
    rows = sum(len(rows) for rows in samples[0])
    return Value(float(values.mean()), error=float(values.std(ddof=1) / np.sqrt(SAMPLES)), sampled_rows=rows)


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
    core = np.zeros(len(X))
    _all_points_core(plain(X), transposed(X), power * X.shape[1], core, np.empty(len(X)), np.empty(len(X)))
    edges, lengths = spanning_tree(X, core)
    inner = np.bincount(edges.ravel()) > 1
    links = inner[edges].all(axis=1)
    return X[inner], core[inner], (lengths[links] if links.any() else lengths).max()


@kernel
def _all_points_core(X: Matrix, XT: Matrix, exponent: int, core: Vector, ratios: Vector, powers: Vector) -> None:
    """Each row's power mean of distances to the others, taken relative to the nearest so that it cannot overflow."""
    n, zero = uint64(len(X)), np.int64(0)
    for row in range(len(X)):
        squares_to(XT, zero, len(X), X, row, ratios)
        least = LARGEST_BITS
        for j in range(n):
            ratios[j] = ratios[j] or np.inf  # the row itself and its duplicates do not count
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


def _members(labels: Labels) -> list[Rows]:
    """The rows of each cluster."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels + 1))[:-1])[1:]


def _stratified(labels: Labels, size: int, rng: np.random.Generator) -> list[Rows]:
    """About `size` rows, by cluster, in proportion to its size; but never too few to speak for a small cluster."""
    sizes = np.bincount(labels[labels >= 0])
    least = max(2, min(LEAST_PER_CLUSTER, size // len(sizes)))
    wanted = np.minimum(sizes, np.maximum(least, sizes * size // sizes.sum()))
    return [np.sort(rng.choice(rows, n, replace=False)) for rows, n in zip(_members(labels), wanted, strict=True)]
