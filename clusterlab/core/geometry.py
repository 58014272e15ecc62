"""Euclidean kernels that the algorithms and the scores share. None holds a row-by-row matrix.

Kernels take coordinates transposed, one column a row, and index them with unsigned integers: that is what lets
the compiler work on several rows at once. Distances come from differences, so they stay exact far from the origin.
"""

import shutil
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numba.extending import is_jitted

from clusterlab.core.types import Labels, Matrix, Rows, Vector

BLOCK = 512  # rows whose distances stay in the fastest cache
TRANSPOSED_BLOCK = 136  # rows; a power of two would make the block collide with itself in the cache
EXTREME = 1e100  # sums of squares are safe for coordinates below this and spreads above its inverse
CACHE_BYTES = 20_000_000  # ample for all the compiled kernels
uint64: Any = np.uint64
LARGEST_BITS = np.iinfo(np.int64).max


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, once per machine if any cache folder is writable."""
    options: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}
    try:
        cached = njit(cache=True, **options)(function)
    except RuntimeError:
        return njit(**options)(function)
    if is_jitted(cached) and shutil.disk_usage(str(cached.stats.cache_path)).free < CACHE_BYTES:
        return njit(**options)(function)  # a failure to save the code would fail the call
    return cached


def plain(X: Matrix) -> Matrix:
    """The one array type that kernels are compiled for."""
    return np.require(X, np.float64, ["C", "W"])


def transposed(X: Matrix) -> Matrix:
    """A copy that a kernel may overwrite: shape (columns, rows)."""
    return np.array(X.T, dtype=np.float64, order="C")


@kernel
def bits(value: float) -> int:
    """Non-negative floats sort as their bits do, and a minimum of integers can be vectorised."""
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@kernel
def squares_to(XT: Matrix, start: int, stop: int, Y: Matrix, row: int, out: Vector) -> None:
    """Squared distances from rows start to stop of the transposed `XT` to `Y[row]`, at the front of `out`."""
    first, count, width = uint64(start), uint64(stop - start), XT.shape[0]
    for j in range(count):
        out[j] = 0.0
    for c in range(0, width - 3, 4):
        p, q, r, s = Y[row, c], Y[row, c + 1], Y[row, c + 2], Y[row, c + 3]
        for j in range(count):
            a, b = XT[c, first + j] - p, XT[c + 1, first + j] - q
            e, f = XT[c + 2, first + j] - r, XT[c + 3, first + j] - s
            out[j] += a * a + b * b + e * e + f * f
    for c in range(width - width % 4, width):
        p = Y[row, c]
        for j in range(count):
            a = XT[c, first + j] - p
            out[j] += a * a


def nearest(X: Matrix, among: Matrix, count: int = 1) -> tuple[Rows, Matrix]:
    """For each row of `X`, its `count` nearest rows of `among` and their distances, nearest first."""
    order = np.random.default_rng(0).permutation(len(among))  # sorted rows would displace the best at every step
    rows = np.zeros((len(X), min(count, len(among))), np.int64)
    squares = np.full(rows.shape, np.inf)
    _nearest(plain(X), transposed(among[order]), rows, squares, np.empty(BLOCK))
    return order[rows], np.sqrt(squares)


@kernel
def _nearest(X: Matrix, amongT: Matrix, rows: Rows, squares: Matrix, out: Vector) -> None:
    last = rows.shape[1] - 1
    for start in range(0, amongT.shape[1], BLOCK):
        stop = min(start + BLOCK, amongT.shape[1])
        for i in range(len(X)):
            squares_to(amongT, start, stop, X, i, out)
            for part in range(0, stop - start, 64):
                end, worst, closer = min(part + 64, stop - start), squares[i, last], 0
                for j in range(uint64(part), uint64(end)):
                    closer += out[j] < worst
                for j in range(part, end if closer else part):
                    if out[j] < squares[i, last]:
                        place = last
                        while place > 0 and squares[i, place - 1] > out[j]:
                            squares[i, place], rows[i, place] = squares[i, place - 1], rows[i, place - 1]
                            place -= 1
                        squares[i, place], rows[i, place] = out[j], start + j


def nearest_two(X: Matrix, centroids: Matrix, segments: Labels) -> tuple[Labels, Vector, Vector]:
    """Each row's nearest centroid, the distance to it, and that to the nearest centroid of another segment."""
    found, own, other = np.zeros(len(X), np.int64), np.full(len(X), np.inf), np.full(len(X), np.inf)
    size = TRANSPOSED_BLOCK
    scratch = np.empty((X.shape[1], size)), np.empty(size), np.empty(size, np.int64)
    _nearest_two(plain(X), plain(centroids), segments, found, own, other, *scratch)
    return found, own, other


@kernel
def _nearest_two(
    X: Matrix,
    centroids: Matrix,
    numbers: Labels,
    clusters: Labels,
    own: Vector,
    other: Vector,
    block: Matrix,
    squares: Vector,
    segments: Labels,
) -> None:
    """Fill in `clusters`, `own` and `other`. The last three are scratch: rows go a block at a time, to vectorise."""
    for start in range(0, len(X), TRANSPOSED_BLOCK):
        count = min(TRANSPOSED_BLOCK, len(X) - start)
        rows, found, best, second = X[start:], clusters[start:], own[start:], other[start:]
        for j in range(count):
            for c in range(X.shape[1]):
                block[c, j] = rows[j, c]
        for cluster in range(len(centroids)):
            squares_to(block, 0, count, centroids, cluster, squares)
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


def spanning_tree(X: Matrix, core: Vector | None = None) -> tuple[Rows, Vector]:
    """The minimum spanning tree's edges, shape (rows - 1, 2), and their lengths, shortest first.

    With `core`, no edge is shorter than the core distance of either end (mutual reachability).
    Prim's algorithm from the first row, taking the lowest row on ties.
    """
    n = len(X)
    floor = np.zeros(n) if core is None else np.square(core, dtype=np.float64)
    edges, squares = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    state = np.arange(n), np.arange(n), np.zeros(n, np.int64), np.full(n, np.inf)
    _prim(plain(X), transposed(X), floor, *state, edges, squares, np.empty(BLOCK))
    order = np.argsort(squares, kind="stable")
    return edges[order], np.sqrt(squares[order])


@kernel
def _prim(
    X: Matrix,
    XT: Matrix,
    floor: Vector,
    row_at: Rows,
    slot_of: Rows,
    parent: Rows,
    best: Vector,
    edges: Rows,
    squares: Vector,
    out: Vector,
) -> None:
    row = np.int64(0)
    for left in range(len(X) - 1, 0, -1):
        # Rows outside the tree stay packed in the first `left` slots.
        slot = slot_of[row]
        own = floor[slot]
        for c in range(len(XT)):
            XT[c, slot] = XT[c, left]
        floor[slot], best[slot], parent[slot], row_at[slot] = floor[left], best[left], parent[left], row_at[left]
        slot_of[row_at[slot]] = slot
        least, chosen = LARGEST_BITS, LARGEST_BITS
        for start in range(0, left, BLOCK):
            stop = min(start + BLOCK, left)
            squares_to(XT, start, stop, X, row, out)
            first, low = uint64(start), LARGEST_BITS
            for j in range(uint64(stop - start)):
                reach, known = max(out[j], max(floor[first + j], own)), best[first + j]
                if reach < known:
                    best[first + j], parent[first + j] = reach, row
                low = min(low, bits(min(reach, known)))
            if low <= least:
                least, chosen = low, chosen if low == least else LARGEST_BITS
                for j in range(first, uint64(stop)):
                    candidate = row_at[j]
                    chosen = min(chosen, candidate if bits(best[j]) == low else LARGEST_BITS)
        row, edge = np.int64(chosen), len(X) - 1 - left
        edges[edge, 0], edges[edge, 1], squares[edge] = parent[slot_of[row]], row, best[slot_of[row]]
