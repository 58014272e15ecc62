"""k-means: greedy k-means++ starts, Lloyd's iterations, Hartigan's moves, and a search around the best start."""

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
OVERSHOOT = 0.7  # once centres only drift, moving them past their means gets them there sooner


def kmeans(points: Points, k: int, seed: int, *, starts: int) -> Fit:
    rng = np.random.default_rng(seed)
    components = COMPONENTS * math.ceil(2 * k / COMPONENTS)
    if k > 1 and min(points.X.shape) > WIDE * components:
        centres, labels = _from_components(points, components, k, rng, starts)
    else:
        centres, labels = best_centres(points.X, k, rng, starts)
    return Fit(labels, rule=CentroidRule(centres=centres))


def best_centres(X: Matrix, k: int, rng: np.random.Generator, starts: int) -> tuple[Matrix, Labels]:
    """On many rows, the starts are first worked through on a weighted sample, so that few passes need every row."""
    origin = X.mean(axis=0, dtype=np.float64)
    if k == 1:
        return origin[None], np.zeros(len(X), int)
    XT, ones = transposed(X - origin), np.ones(len(X))
    size = max(SCREENING_ROWS, SCREENING_ROWS_PER_CLUSTER * k)
    screened = len(X) > 1.5 * size
    sampleT, weights = _coreset(XT, size, rng) if screened else (XT, ones)
    candidates = [started(sampleT, weights, np.empty((0, len(XT))), k, rng) for _ in range(starts)]
    if screened:
        candidates.append(_search(sampleT, weights, candidates, 3 * starts // 2, rng).copy())
    best = _search(XT, ones, candidates, 3 * starts // 4, rng)
    labels = converge(XT, ones, best, FINE)[1]
    return best + origin, labels


def _from_components(
    points: Points, count: int, k: int, rng: np.random.Generator, starts: int
) -> tuple[Matrix, Labels]:
    """k centres span few directions, so the search is made in the leading principal components and finished in all."""
    origin = points.X.mean(axis=0, dtype=np.float64)
    projected, axes = _principal_components(points, count)
    centres = best_centres(projected, k, rng, starts)[0] @ axes
    labels = converge(transposed(points.X - origin), np.ones(len(points)), centres, FINE)[1]
    return centres + origin, labels


@cached
def _principal_components(points: Points, count: int) -> tuple[Matrix, Matrix]:
    """The rows' scores, shape (rows, count), and the axes, shape (count, columns)."""
    from sklearn.utils.extmath import randomized_svd

    X = points.X - points.X.mean(axis=0, dtype=np.float64)
    left, scales, axes = randomized_svd(X, count, n_iter=2, random_state=0)
    return left * scales, axes


def _search(XT: Matrix, weights: Vector, candidates: list[Matrix], moves: int, rng: np.random.Generator) -> Matrix:
    """Converge each candidate in place, then try `moves` times to improve the best by putting one centre elsewhere."""
    least, best, k = np.inf, candidates[0], len(candidates[0])

    def consider(centres: Matrix, inertia: float) -> None:
        nonlocal least, best
        # One that is level with the best already is, in all likelihood, the same optimum.
        if inertia < least * (1 + PROMISING) and abs(inertia - least) > CLOSE * inertia:
            inertia = converge(XT, weights, centres, CLOSE)[0]
        if inertia < least:
            least, best = inertia, centres

    rough = [converge(XT, weights, centres, ROUGH)[0] for centres in candidates]
    for position in np.argsort(rough, kind="stable"):
        consider(candidates[position], rough[position])
    for move in range(moves):
        centres = started(XT, weights, best, k + 1, rng)
        if move % 2:
            centres[rng.integers(k)] = centres[k]
        else:
            _join_cheapest(centres, converge(XT, weights, centres, 10 * ROUGH)[2])
        consider(centres[:k], converge(XT, weights, centres[:k], ROUGH)[0])
    return best


def started(XT: Matrix, weights: Vector, centres: Matrix, k: int, rng: np.random.Generator) -> Matrix:
    """`centres`, brought up to `k` by greedy k-means++."""
    grown = np.empty((k, len(XT)))
    grown[: len(centres)] = centres
    _seed(XT, weights, grown, len(centres), rng.random((k, 2 + int(np.log(k)))), np.empty((4, len(weights))))
    return grown


def converge(XT: Matrix, weights: Vector, centres: Matrix, tolerance: float) -> tuple[float, Labels, Vector]:
    """Move `centres`, in place, to a local optimum. Returns its inertia, labels and cluster weights."""
    labels, sums, sizes = np.full(len(weights), -1), np.zeros(centres.shape), np.zeros(len(centres))
    inertia = _lloyd(XT, weights, centres, tolerance, labels, sums, sizes, np.empty((2, BLOCK)), np.empty(BLOCK, int))
    if len(weights) < SMALL_CLUSTER * len(centres):
        inertia -= _hartigan(XT, weights, centres, labels, sizes)
    return inertia, labels, sizes


def _coreset(XT: Matrix, size: int, rng: np.random.Generator) -> tuple[Matrix, Vector]:
    """Rows far from the mean are drawn more often and weigh less, so that small remote groups are not missed."""
    squares = np.einsum("ij,ij->j", XT, XT)
    chance = np.minimum(1, size / 2 * (1 / len(squares) + squares / squares.sum()))
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return np.ascontiguousarray(XT[:, rows]), 1 / chance[rows]


@kernel
def _join_cheapest(centres: Matrix, sizes: Vector) -> None:
    """Join the two clusters whose union adds least inertia, leaving the last centre spare."""
    least, a, b = np.inf, 0, 1
    for i in range(len(centres)):
        for j in range(i + 1, len(centres)):
            square = 0.0
            for c in range(centres.shape[1]):
                square += (centres[i, c] - centres[j, c]) ** 2
            cost = square * sizes[i] * sizes[j] / (sizes[i] + sizes[j] + 1e-9)
            if cost < least:
                least, a, b = cost, i, j
    for c in range(centres.shape[1]):
        centres[a, c] += (centres[b, c] - centres[a, c]) * sizes[b] / (sizes[a] + sizes[b] + 1e-9)
        centres[b, c] = centres[-1, c]


@kernel
def _seed(XT: Matrix, weights: Vector, centres: Matrix, given: int, draws: Matrix, work: Matrix) -> None:
    n, zero = len(weights), np.int64(0)
    closest, out, running = work[0], work[1], work[2]
    for j in range(n):
        closest[j] = np.inf
    for centre in range(len(centres)):
        if centre >= given:
            total = 0.0
            for j in range(n):
                total += weights[j] * (closest[j] if centre else 1.0)
                running[j] = total
            least, chosen = np.inf, 0
            for trial in range(draws.shape[1] if centre else 1):
                row, high = 0, n - 1
                while row < high:
                    middle = (row + high) // 2
                    row, high = (row, middle) if running[middle] > draws[centre, trial] * total else (middle + 1, high)
                for c in range(len(XT)):
                    centres[centre, c] = XT[c, row]
                squares_to(XT, zero, n, centres, centre, out)
                cost = 0.0
                for j in range(uint64(n)):
                    cost += weights[j] * min(out[j], closest[j])
                if cost < least:
                    least, chosen = cost, row
            for c in range(len(XT)):
                centres[centre, c] = XT[c, chosen]
        squares_to(XT, zero, n, centres, centre, out)
        for j in range(uint64(n)):
            closest[j] = min(closest[j], out[j])


@kernel
def _lloyd(
    XT: Matrix,
    weights: Vector,
    centres: Matrix,
    tolerance: float,
    labels: Labels,
    sums: Matrix,
    sizes: Vector,
    work: Matrix,
    winner: Labels,
) -> float:
    out, closest, inertia, previous = work[0], work[1], 0.0, np.inf
    refills = len(centres)  # there may be fewer distinct rows than centres
    for iteration in range(MAX_ITERATIONS):
        inertia, moved = 0.0, 0
        for start in range(0, len(weights), BLOCK):
            stop = min(start + BLOCK, len(weights))
            first, count = uint64(start), uint64(stop - start)
            for j in range(count):
                closest[j], winner[j] = np.inf, 0
            for centre in range(len(centres)):
                squares_to(XT, start, stop, centres, centre, out)
                for j in range(count):
                    if out[j] < closest[j]:
                        closest[j], winner[j] = out[j], centre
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
        for centre in range(len(centres)):
            if sizes[centre] < 0.5:  # no row weighs less than 1
                empty = centre if refills else -1
                continue
            for c in range(len(XT)):
                gain += sizes[centre] * (sums[centre, c] / sizes[centre] - centres[centre, c]) ** 2
        inertia -= gain
        done = iteration == MAX_ITERATIONS - 1 or (
            empty < 0 and (previous - inertia <= tolerance * inertia or not moved)
        )
        overshoot = OVERSHOOT if gain < 0.01 * inertia and moved > 10 and not done else 0.0
        if empty >= 0:
            _refill(XT, centres, labels, empty)
            refills -= 1
        for centre in range(len(centres)):
            for c in range(len(XT) if sizes[centre] > 0.5 else 0):
                mean = sums[centre, c] / sizes[centre]
                centres[centre, c] = mean + overshoot * (mean - centres[centre, c])
        if done:
            break
        previous = inertia
    return inertia


@kernel
def _refill(XT: Matrix, centres: Matrix, labels: Labels, empty: int) -> None:
    """Put an empty cluster's centre on the row that is worst served."""
    worst, row = -1.0, 0
    for j in range(len(labels)):
        square = 0.0
        for c in range(len(XT)):
            square += (XT[c, j] - centres[labels[j], c]) ** 2
        if square > worst:
            worst, row = square, j
    for c in range(len(XT)):
        centres[empty, c] = XT[c, row]


@kernel
def _hartigan(XT: Matrix, weights: Vector, centres: Matrix, labels: Labels, sizes: Vector) -> float:
    """Move single rows while that lowers the inertia, allowing for the shift of both centres. Returns the gain."""
    gain = 0.0
    for _ in range(MAX_ITERATIONS):
        before = gain
        for j in range(len(labels)):
            old, weight = labels[j], weights[j]
            if sizes[old] - weight < 0.5:
                continue
            saved, least, new = 0.0, np.inf, old
            for centre in range(len(centres)):
                square = 0.0
                for c in range(len(XT)):
                    square += (XT[c, j] - centres[centre, c]) ** 2
                if centre == old:
                    saved = square * sizes[old] / (sizes[old] - weight)
                elif square * sizes[centre] < least * (sizes[centre] + weight):
                    least, new = square * sizes[centre] / (sizes[centre] + weight), centre
            if least < saved * (1 - 1e-9):
                gain += weight * (saved - least)
                labels[j] = new
                sizes[old] -= weight
                sizes[new] += weight
                for c in range(len(XT)):
                    centres[old, c] -= (XT[c, j] - centres[old, c]) * weight / sizes[old]
                    centres[new, c] += (XT[c, j] - centres[new, c]) * weight / sizes[new]
        if gain == before:
            break
    return gain
