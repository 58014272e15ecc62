"""The arrays and records that pass between layers, and the measures that compare two sets of labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from clusterlab.core.cache import Cache

Matrix = NDArray[np.floating[Any]]  # (rows, columns)
Vector = NDArray[np.floating[Any]]  # (rows,)
Labels = NDArray[np.signedinteger[Any]]  # (rows,), clusters from 0
Rows = NDArray[np.signedinteger[Any]]  # positions of rows
Mask = NDArray[np.bool_]

Scalar = bool | int | float | str | None
Status = Literal["passed", "failed", "advice", "not applicable", "note"]

NO_SEGMENT, NO_SEGMENT_NAME = -1, "No segment"


@dataclass(frozen=True)
class Finding:
    """The outcome of a check, or a note.

    Findings reach pages that get mailed around, so `message` holds no ID, raw row or path.
    """

    code: str  # stable, for programs: "segment_too_small"
    message: str  # plain sentences, never markup
    status: Status = "note"
    remedy: str = ""  # Python that the user can paste
    title: str = ""  # what a check asks: "Every segment is large enough"
    segments: tuple[int, ...] = ()  # those that a failed check would join


class Dissimilarity(Protocol):
    """A distance between rows that is not Euclidean, such as Gower's."""

    def take(self, rows: Rows) -> Self: ...

    def between(self, a: Rows, b: Rows) -> Matrix:
        """Distances from each row of `a` to each row of `b`: shape (len(a), len(b))."""
        ...


@dataclass(frozen=True, eq=False)
class Points:
    """Finite, C-ordered coordinates, and the work that fits on them share (a tree, a neighbour graph)."""

    X: Matrix
    dissimilarity: Dissimilarity | None = None  # for the algorithms that need distances only
    columns: Rows | None = None  # if the coordinates are indicators of levels: the number of the column behind each
    units: Rows | None = None  # in a resample by row weights: the respondent that each row is a copy of
    cache: Cache = field(default_factory=Cache, repr=False)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Rows) -> "Points":
        units = None if self.units is None else self.units[rows]
        return Points(self.X[rows], self.dissimilarity.take(rows) if self.dissimilarity else None, self.columns, units)

    @property
    def effective(self) -> float:
        """How many rows' worth of evidence these are."""
        return len(self) if self.units is None else effective_size(np.bincount(self.units) * 1.0)

    @property
    def once(self) -> Mask:
        """One copy of each respondent."""
        rows = np.arange(len(self))
        return rows >= 0 if self.units is None else np.isin(rows, np.unique(self.units, return_index=True)[1])

    @property
    def independent(self) -> Rows:
        """Rows that follow the weights with no respondent twice, for whatever copies would mislead."""
        if self.units is None:
            return np.arange(len(self))
        first, copies = np.unique(self.units, return_index=True, return_counts=True)[1:]
        # From this many copies a row is sure to be kept. A few heavy rows must not thin out all the rest.
        certain = np.minimum(copies @ copies / len(self), np.quantile(copies, 0.95))
        return np.sort(first[rounded(np.minimum(copies / certain, 1)) > 0])


class Sql(Protocol):
    """Arithmetic in one database's dialect, for a rule to write its formulas with."""

    def real(self, value: float) -> str:
        """A floating-point literal."""

    def total(self, terms: Sequence[str]) -> str:
        """The sum of any number of formulas."""

    def affine(self, x: Sequence[str], slopes: Vector, origin: Vector) -> str:
        """slopes @ (x - origin)."""

    def least(self, terms: Sequence[str]) -> str:
        """The smallest of any number of formulas."""


class Rule(Protocol):
    """How a fit assigns rows that it has not seen. `X` is always prepared coordinates: shape (rows, width)."""

    centred: ClassVar[bool]  # whether a row goes to its nearest centroid
    probabilistic: ClassVar[bool]  # whether a row's chance of each cluster is in proportion to exp(-distances² / 2)

    @property
    def k(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def fits_in_sql(self) -> bool:
        """Whether `to_sql` gives a query of a usable size. If not, a decision tree stands in for the rule."""

    def assign(self, X: Matrix) -> Labels:
        """Each row's cluster, or -1 for noise."""

    def distances(self, X: Matrix) -> Matrix:
        """How far each row lies from each cluster, by the rule's own measure: shape (rows, k)."""

    def place(self, X: Matrix, segments: Labels, clusters: Labels | None = None) -> tuple[Labels, Vector, Vector]:
        """Each row's cluster, its distance to its own segment, and its distance to the nearest other segment.

        `segments` has the segment of each cluster. `clusters` has the rows' labels, if a fit has given them.
        """

    def take(self, clusters: Rows) -> Self:
        """The rule for just these clusters, renumbered from 0 in this order."""

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        """For each cluster, a formula for the square of `distances`, from the columns `x` that hold the coordinates."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A hierarchy in SciPy's linkage format."""

    linkage: Matrix
    leaves: Rows  # the row that each leaf stands for


@dataclass(frozen=True, eq=False)
class Fit:
    """A label for every row, from 0, largest cluster first; the rule that gives them; and any diagnostics."""

    labels: Labels
    parameters: dict[str, Scalar] = field(default_factory=dict)  # as used, automatic values included
    fitted_rows: int | None = None  # set when the fit used a sample and the rest were assigned
    rule: Rule | None = None  # set when it gives every label exactly
    sparse_peak: bool = False  # mean shift: one of the rule's centres is the mean of under five rows
    bic: float | None = None
    log_likelihood: float | None = None  # the total over the rows that were fitted, without priors
    tree: Tree | None = None
    core: Mask | None = None  # density methods: core rows, as against border rows and noise
    reach: Vector | None = None  # DBSCAN: sorted k-distances, whose knee gave eps
    agreement: Vector | None = None  # ensemble: how often each row was grouped with its cluster
    consensus: Matrix | None = None  # ensemble: co-assignment among `consensus_rows`
    consensus_rows: Rows | None = None

    @property
    def k(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def sizes(self) -> Rows:
        return np.bincount(self.labels[self.labels >= 0], minlength=self.k)

    @property
    def centred(self) -> bool:
        """Whether every label is exactly that of the nearest centroid."""
        return self.rule is not None and self.rule.centred


def effective_size(weights: Vector) -> float:
    """Kish's (1965) effective sample size: how many equally weighted rows would give as precise a mean."""
    scaled = weights / (weights.max(initial=0) or 1)  # so that no square overflows
    return float(scaled.sum() ** 2 / (scaled @ scaled or 1))


def rounded(expected: Vector) -> Rows:
    """Systematic sampling: each rounded up or down, so that every running total stays within a half."""
    return np.diff(np.floor(np.cumsum(expected).round(6) + 0.5), prepend=0).astype(int)


def contingency(a: Labels, b: Labels, shape: tuple[int, int] = (0, 0), weights: Vector | None = None) -> Rows:
    """Count the rows with each pair of labels, for at least `shape` labels. A last row and column count label -1."""
    a, b = np.asarray(a, np.int64) + 1, np.asarray(b, np.int64) + 1
    height, width = a.max(initial=shape[0]) + 1, b.max(initial=shape[1]) + 1
    counts = np.bincount(a * width + b, weights, height * width).reshape(height, width)
    return np.roll(counts, -1, axis=(0, 1))


def jaccard(counts: Rows) -> Matrix:
    """The Jaccard index of each two clusters, from their contingency table. Noise matches nothing."""
    either = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    return (counts / np.maximum(either, 1))[:-1, :-1]


def adjusted_rand(a: Labels, b: Labels) -> float:
    """The adjusted Rand index (Hubert and Arabie 1985): 1 for the same clustering, about 0 for unrelated ones.

    Noise counts as one more label.
    """
    counts = contingency(a, b)
    both, first, second = _pairs(counts), _pairs(counts.sum(axis=1)), _pairs(counts.sum(axis=0))
    if both == first == second:
        return 1.0
    expected = first * second / (len(a) * (len(a) - 1) // 2)
    return (both - expected) / ((first + second) / 2 - expected)


def _pairs(counts: Rows) -> int:
    return int((counts * (counts - 1)).sum()) // 2
