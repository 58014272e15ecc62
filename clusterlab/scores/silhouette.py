"""Silhouettes (Rousseeuw 1987) of many partitions in one pass over the distances.

Rows that every partition puts together form a cell. Distances are summed by cell. Each cell's sum is added to its
class in each family, a family being partitions that together draw few classes, such as the cuts of one tree.
The sums of classes then give those of clusters.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from clusterlab.core.geometry import kernel, plain, squares_to, transposed, uint64
from clusterlab.core.threads import each
from clusterlab.core.types import Labels, Matrix, Points, Rows, Vector
from clusterlab.scores.record import EXACT_ROWS, Case, Value, stratified

TILE = 256
FAMILY_CLASSES = 160
SAMPLED_PAIRS = 2e9
LEAST_SAMPLE = 2_000


def silhouettes(cases: Sequence[Case]) -> list[Value]:
    X = cases[0].points.X
    if len(X) > EXACT_ROWS:
        return [_estimate(case) for case in cases]
    widths = _widths(X, [case.partition.labels for case in cases], np.arange(len(X)))
    return [Value(float(np.nanmean(row))) for row in widths]


def row_silhouettes(points: Points, labels: Labels) -> Vector:
    """Each row's silhouette: 0 for a row alone in its cluster; NaN for noise, and if there is only one cluster."""
    return _widths(points.X, [labels], np.arange(len(points)))[0]


def _estimate(case: Case) -> Value:
    """The exact silhouettes of a stratified sample of rows, weighted by the sizes of their clusters."""
    labels, sizes = case.partition.labels, case.partition.sizes
    size = int(np.clip(SAMPLED_PAIRS / len(labels), LEAST_SAMPLE, EXACT_ROWS / 2))
    strata = stratified(labels, size, np.random.default_rng(case.seed))
    taken = np.array([len(rows) for rows in strata])
    widths = np.split(_widths(case.points.X, [labels], np.concatenate(strata))[0], np.cumsum(taken)[:-1])
    shares = sizes / sizes.sum()
    variances = np.array([part.var(ddof=1) if len(part) > 1 else 0.0 for part in widths])
    error = np.sqrt(np.sum(shares**2 * variances / taken * (1 - taken / sizes)))
    return Value(float(shares @ [part.mean() for part in widths]), error=float(error), sampled_rows=int(taken.sum()))


def _widths(X: Matrix, labellings: Sequence[Labels], rows: Rows) -> Matrix:
    """The silhouettes of `rows` under each labelling: shape (labellings, rows)."""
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
        finer = _packed(joint * (own.max() + 1) + own)
        if members[-1] and finer.max() >= FAMILY_CLASSES:
            classes.append(joint)
            members.append([])
            finer = _packed(own)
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


def _packed(codes: Rows) -> Rows:
    return np.unique(codes, return_inverse=True)[1]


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
