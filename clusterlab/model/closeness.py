"""For each row, its cluster, and how far it lies from its own segment and from the next."""

import numpy as np

from clusterlab.algorithms import Rule
from clusterlab.core.geometry import kernel, plain, squares_to
from clusterlab.core.types import NO_SEGMENT, Labels, Matrix, Vector

BLOCK = 136  # rows; a power of two would make a transposed block collide with itself in the cache
TIE = 1 - 1e-9


def closeness(rule: Rule, numbers: Labels, X: Matrix, clusters: Labels | None) -> tuple[Labels, Vector, Vector]:
    """`numbers` holds each cluster's segment. `clusters` are the rows' own, where a fit has settled them."""
    if rule.kind == "centres":  # whose fits always give a row its nearest centre
        found, own, other = np.zeros(len(X), np.int64), np.full(len(X), np.inf), np.full(len(X), np.inf)
        scratch = np.empty((X.shape[1], BLOCK)), np.empty(BLOCK), np.empty(BLOCK, np.int64)
        _two_nearest(plain(X), np.array(rule.centres), numbers, found, own, other, *scratch)
        # The kernel may round otherwise than the fit did, which matters on a border.
        if len(tied := np.flatnonzero(own >= TIE * other)):
            found[tied] = rule.assign(X[tied])
        return found, own, other
    distances = rule.distances(X)
    if clusters is None:
        clusters = distances.argmin(axis=1) if rule.kind == "mixture" else rule.assign(X)
    inside = numbers[:, None] == np.append(numbers, NO_SEGMENT)[clusters]
    distances = np.ascontiguousarray(distances.T)
    return clusters, np.where(inside, distances, np.inf).min(axis=0), np.where(inside, np.inf, distances).min(axis=0)


@kernel
def _two_nearest(
    X: Matrix,
    centres: Matrix,
    numbers: Labels,
    clusters: Labels,
    own: Vector,
    other: Vector,
    block: Matrix,
    squares: Vector,
    segments: Labels,
) -> None:
    """Fill in `clusters`, `own` and `other`. The last three are scratch: rows go a block at a time, to vectorise."""
    for start in range(0, len(X), BLOCK):
        count = min(BLOCK, len(X) - start)
        rows, found, best, second = X[start:], clusters[start:], own[start:], other[start:]
        for j in range(count):
            for c in range(X.shape[1]):
                block[c, j] = rows[j, c]
        for cluster in range(len(centres)):
            squares_to(block, 0, count, centres, cluster, squares)
            number = numbers[cluster]
            for j in range(count):
                square, least, runner_up, segment = squares[j], best[j], second[j], segments[j]
                closer, loser = square < least, max(square, least)
                second[j] = loser if (segment != number) & (loser < runner_up) else runner_up
                best[j] = square if closer else least
                found[j] = cluster if closer else found[j]
                segments[j] = number if closer else segment
        for j in range(count):
            best[j], second[j] = np.sqrt(best[j]), np.sqrt(second[j])
