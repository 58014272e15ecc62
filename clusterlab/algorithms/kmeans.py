"""k-means: greedy k-means++ starts, Lloyd's iterations, Hartigan's moves, and a local search around the best start."""

import math

import numpy as np

from clusterlab.algorithms.rules import CentroidRule
from clusterlab.core.cache import cached
from clusterlab.core.geometry import BLOCK, kernel, squares_to, transposed, uint64
from clusterlab.core.types import Fit, Labels, Matrix, Points, Vector

SCREENING_ROWS = 2_000
SCREENING_ROWS_PER_CLUSTER = 40
COMPONENTS = 24  # principal components are taken this many at a time, and at least two for each cluster
WIDE = 5  # they save time where the table has this many times as many columns
PROMISING = 0.004  # a rough optimum this near the best is worth finishing
SMALL_CLUSTER = 60  # below this many rows a cluster, Lloyd's iterations stall where single moves still help
ROUGH, CLOSE, FINE = 3e-4, 1e-5, 0.0  # an iteration that gains less than this share of the inertia is the last
MAX_ITERATIONS = 300
OVERSHOOT = 0.7  # once centroids only drift, moving them past their means gets them there sooner


def kmeans(points: Points, k: int, seed: int, *, starts: int) -> Fit:
    """Minimise the inertia (Lloyd 1982) from `starts` k-means++ starts (Arthur and Vassilvitskii 2007).

    The rule holds the centroids: shape (k, columns).
    """
    rng = np.random.default_rng(seed)
    components = COMPONENTS * math.ceil(2 * k / COMPONENTS)
    if k > 1 and min(points.X.shape) > WIDE * components:
        centroids, labels = _from_components(points, components, k, rng, starts)
    else:
        centroids, labels = best_centroids(points.X, k, rng, starts)
    return Fit(labels, rule=CentroidRule(centres=centroids))


def best_centroids(X: Matrix, k: int, rng: np.random.Generator, starts: int) -> tuple[Matrix, Labels]:
    """The best centroids found, and their labels. On many rows the starts are first screened on a coreset."""
    origin = X.mean(axis=0, dtype=np.float64)
    if k == 1:
        return origin[None], np.zeros(len(X), int)
    XT, ones = transposed(X - origin), np.ones(len(X))
    size = max(SCREENING_ROWS, SCREENING_ROWS_PER_CLUSTER * k)
    screened = len(X) > 1.5 * size
    sampleT, weights = _coreset(XT, size, rng) if screened else (XT, ones)
    candidates = [plus_plus(sampleT, weights, np.empty((0, len(XT))), k, rng) for _ in range(starts)]
    if screened:
        candidates.append(_search(sampleT, weights, candidates, 3 * starts // 2, rng).copy())
    best = _search(XT, ones, candidates, 3 * starts // 4, rng)
    labels = converge(XT, ones, best, FINE)[1]
    return best + origin, labels


def _from_components(
    points: Points, count: int, k: int, rng: np.random.Generator, starts: int
) -> tuple[Matrix, Labels]:
    """Search in the leading principal components, then converge in all columns: k centroids span few directions."""
    origin = points.X.mean(axis=0, dtype=np.float64)
    projected, axes = _principal_components(points, count)
    centroids = best_centroids(projected, k, rng, starts)[0] @ axes
    labels = converge(transposed(points.X - origin), np.ones(len(points)), centroids, FINE)[1]
    return centroids + origin, labels


@cached
def _principal_components(points: Points, count: int) -> tuple[Matrix, Matrix]:
    """The rows' scores, shape (rows, count), and the axes, shape (count, columns)."""
    from sklearn.utils.extmath import randomized_svd

    X = points.X - points.X.mean(axis=0, dtype=np.float64)
    left, scales, axes = randomized_svd(X, count, n_iter=2, random_state=0)
    return left * scales, axes


def _search(XT: Matrix, weights: Vector, candidates: list[Matrix], moves: int, rng: np.random.Generator) -> Matrix:
    """Converge each candidate in place, then try `moves` times to improve the best by relocating one centroid."""
    least, best, k = np.inf, candidates[0], len(candidates[0])

    def consider(centroids: Matrix, inertia: float) -> None:
        nonlocal least, best
        # One that is level with the best already is, in all likelihood, the same optimum.
        if inertia < least * (1 + PROMISING) and abs(inertia - least) > CLOSE * inertia:
            inertia = converge(XT, weights, centroids, CLOSE)[0]
        if inertia < least:
            least, best = inertia, centroids

    rough = [converge(XT, weights, centroids, ROUGH)[0] for centroids in candidates]
    for position in np.argsort(rough, kind="stable"):
        consider(candidates[position], rough[position])
    for move in range(moves):
        centroids = plus_plus(XT, weights, best, k + 1, rng)
        if move % 2:
            centroids[rng.integers(k)] = centroids[k]
        else:
            _join_cheapest(centroids, converge(XT, weights, centroids, 10 * ROUGH)[2])
        consider(centroids[:k], converge(XT, weights, centroids[:k], ROUGH)[0])
    return best


def plus_plus(XT: Matrix, weights: Vector, centroids: Matrix, k: int, rng: np.random.Generator) -> Matrix:
    """`centroids`, brought up to `k` by greedy k-means++."""
    grown = np.empty((k, len(XT)))
    grown[: len(centroids)] = centroids
    _seed(XT, weights, grown, len(centroids), rng.random((k, 2 + int(np.log(k)))), np.empty((4, len(weights))))
    return grown


def converge(XT: Matrix, weights: Vector, centroids: Matrix, tolerance: float) -> tuple[float, Labels, Vector]:
    """Move `centroids`, in place, to a local optimum. Returns its inertia, labels and cluster weights."""
    labels, sums, sizes = np.full(len(weights), -1), np.zeros(centroids.shape), np.zeros(len(centroids))
    inertia = _lloyd(XT, weights, centroids, tolerance, labels, sums, sizes, np.empty((2, BLOCK)), np.empty(BLOCK, int))
    if len(weights) < SMALL_CLUSTER * len(centroids):
        centroidsT = transposed(centroids)
        inertia -= _hartigan(transposed(XT), weights, centroidsT, labels, sizes, np.empty(len(centroids)))
        centroids[:] = centroidsT.T
    return inertia, labels, sizes


def _coreset(XT: Matrix, size: int, rng: np.random.Generator) -> tuple[Matrix, Vector]:
    """A weighted sample that favours rows far from the mean, so that small remote groups are not missed."""
    squares = np.einsum("ij,ij->j", XT, XT)
    chance = np.minimum(1, size / 2 * (1 / len(squares) + squares / squares.sum()))
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return np.ascontiguousarray(XT[:, rows]), 1 / chance[rows]


@kernel
def _join_cheapest(centroids: Matrix, sizes: Vector) -> None:
    """Join the two clusters whose union adds least inertia, leaving the last centroid spare."""
    least, a, b = np.inf, 0, 1
    for i in range(len(centroids)):
        for j in range(i + 1, len(centroids)):
            square = 0.0
            for c in range(centroids.shape[1]):
                square += (centroids[i, c] - centroids[j, c]) ** 2
            cost = square * sizes[i] * sizes[j] / (sizes[i] + sizes[j] + 1e-9)
            if cost < least:
                least, a, b = cost, i, j
    for c in range(centroids.shape[1]):
        centroids[a, c] += (centroids[b, c] - centroids[a, c]) * sizes[b] / (sizes[a] + sizes[b] + 1e-9)
        centroids[b, c] = centroids[-1, c]


@kernel
def _seed(XT: Matrix, weights: Vector, centroids: Matrix, given: int, draws: Matrix, work: Matrix) -> None:
    n, zero = len(weights), np.int64(0)
    closest, out, running = work[0], work[1], work[2]
    for j in range(n):
        closest[j] = np.inf
    for centroid in range(len(centroids)):
        if centroid >= given:
            total = 0.0
            for j in range(n):
                total += weights[j] * (closest[j] if centroid else 1.0)
                running[j] = total
            least, chosen = np.inf, 0
            for trial in range(draws.shape[1] if centroid else 1):
                row, high, target = 0, n - 1, draws[centroid, trial] * total
                while row < high:  # bisect the running totals
                    middle = (row + high) // 2
                    row, high = (row, middle) if running[middle] > target else (middle + 1, high)
                for c in range(len(XT)):
                    centroids[centroid, c] = XT[c, row]
                squares_to(XT, zero, n, centroids, centroid, out)
                cost = 0.0
                for j in range(uint64(n)):
                    cost += weights[j] * min(out[j], closest[j])
                if cost < least:
                    least, chosen = cost, row
            for c in range(len(XT)):
                centroids[centroid, c] = XT[c, chosen]
        squares_to(XT, zero, n, centroids, centroid, out)
        for j in range(uint64(n)):
            closest[j] = min(closest[j], out[j])


@kernel
def _lloyd(
    XT: Matrix,
    weights: Vector,
    centroids: Matrix,
    tolerance: float,
    labels: Labels,
    sums: Matrix,
    sizes: Vector,
    work: Matrix,
    winner: Labels,
) -> float:
    out, closest, inertia, previous = work[0], work[1], 0.0, np.inf
    refills = len(centroids)  # there may be fewer distinct rows than centroids
    for iteration in range(MAX_ITERATIONS):
        inertia, moved = 0.0, 0
        for start in range(0, len(weights), BLOCK):
            stop = min(start + BLOCK, len(weights))
            first, count = uint64(start), uint64(stop - start)
            for j in range(count):
                closest[j], winner[j] = np.inf, 0
            for centroid in range(len(centroids)):
                squares_to(XT, start, stop, centroids, centroid, out)
                for j in range(count):
                    if out[j] < closest[j]:
                        closest[j], winner[j] = out[j], centroid
            for j in range(count):
                inertia += weights[first + j] * closest[j]
            for j in range(count):
                old, new, weight = labels[first + j], winner[j], weights[first + j]
                if old != new:
                    moved += 1
                    labels[first + j] = new
                    sizes[new] += weight
                    for c in range(len(XT)):
                        sums[new, c] += weight * XT[c, first + j]
                    if old >= 0:
                        sizes[old] -= weight
                        for c in range(len(XT)):
                            sums[old, c] -= weight * XT[c, first + j]
        gain, empty = 0.0, -1
        for centroid in range(len(centroids)):
            if sizes[centroid] < 0.5:  # no row weighs less than 1
                empty = centroid if refills else -1
                continue
            for c in range(len(XT)):
                gain += sizes[centroid] * (sums[centroid, c] / sizes[centroid] - centroids[centroid, c]) ** 2
        inertia -= gain
        done = iteration == MAX_ITERATIONS - 1 or (
            empty < 0 and (previous - inertia <= tolerance * inertia or not moved)
        )
        overshoot = OVERSHOOT if gain < 0.01 * inertia and moved > 10 and not done else 0.0
        if empty >= 0:
            _refill(XT, centroids, labels, empty)
            refills -= 1
        for centroid in range(len(centroids)):
            for c in range(len(XT) if sizes[centroid] > 0.5 else 0):
                mean = sums[centroid, c] / sizes[centroid]
                centroids[centroid, c] = mean + overshoot * (mean - centroids[centroid, c])
        if done:
            break
        previous = inertia
    return inertia


@kernel
def _refill(XT: Matrix, centroids: Matrix, labels: Labels, empty: int) -> None:
    """Put an empty cluster's centroid on the row that is worst served."""
    worst, row = -1.0, 0
    for j in range(len(labels)):
        square = 0.0
        for c in range(len(XT)):
            square += (XT[c, j] - centroids[labels[j], c]) ** 2
        if square > worst:
            worst, row = square, j
    for c in range(len(XT)):
        centroids[empty, c] = XT[c, row]


@kernel
def _hartigan(X: Matrix, weights: Vector, centroidsT: Matrix, labels: Labels, sizes: Vector, out: Vector) -> float:
    """Move single rows while that lowers the inertia, allowing for the shift of both centroids. Returns the gain."""
    gain = 0.0
    for _ in range(MAX_ITERATIONS):
        before = gain
        for j in range(len(labels)):
            old, weight = labels[j], weights[j]
            if sizes[old] - weight < 0.5:
                continue
            saved, least, new = 0.0, np.inf, old
            squares_to(centroidsT, np.int64(0), len(out), X, j, out)
            for centroid in range(len(out)):
                square = out[centroid]
                if centroid == old:
                    saved = square * sizes[old] / (sizes[old] - weight)
                elif square * sizes[centroid] < least * (sizes[centroid] + weight):
                    least, new = square * sizes[centroid] / (sizes[centroid] + weight), centroid
            if least < saved * (1 - 1e-9):
                gain += weight * (saved - least)
                labels[j] = new
                sizes[old] -= weight
                sizes[new] += weight
                for c in range(len(centroidsT)):
                    centroidsT[c, old] -= (X[j, c] - centroidsT[c, old]) * weight / sizes[old]
                    centroidsT[c, new] += (X[j, c] - centroidsT[c, new]) * weight / sizes[new]
        if gain == before:
            break
    return gain
