"""An algorithm's record, and what every fit goes through: checks, sampling, duplicate rows and numbering."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from clusterlab.algorithms.rules import renumbered
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.geometry import EXTREME, nearest
from clusterlab.core.types import Fit, Labels, Points, Rows, Scalar, Tree
from clusterlab.core.wording import capital

USUAL_ROWS = 20_000  # the most rows that an algorithm is fitted on, unless it is especially fast or slow
MATRIX_ROWS = 4_000  # the most rows between which every distance is held

FEW_DISTINCT = 1_000

_thread = threading.local()


@dataclass(frozen=True)
class Parameter:
    """One of `choices`, or a number from `low` to `high`. With neither, the algorithm judges the value itself."""

    default: Scalar  # None: worked out from the data
    help: str
    choices: tuple[Scalar, ...] = ()
    low: float | None = None
    high: float = math.inf
    whole: bool = False
    usual: tuple[float, float] | None = None  # the range worth exploring on standardised columns

    def accept(self, value: Scalar, subject: str) -> Scalar:
        """`value` in its proper type."""
        if value is None and self.default is None:
            return None
        if self.choices and value not in self.choices:
            raise unknown(subject, value, self.choices)
        if self.low is None:
            return value
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
        if math.isfinite(number) and self.low <= number <= self.high and (number.is_integer() or not self.whole):
            return int(number) if self.whole else number
        kind = "a whole number" if self.whole else "a number"
        span = f"from {self.low:g} to {self.high:g}" if self.high < math.inf else f"of {self.low:g} or more"
        raise ClusterlabError(f"The {subject} must be {kind} {span} (got {value!r}).")


@dataclass(frozen=True)
class Algorithm:
    """One algorithm. `run(points, k, seed, **parameters)` numbers its clusters in any order; `fit` does the rest."""

    name: str
    title: str
    suits: str
    run: Callable[..., Fit] = field(repr=False)
    max_rows: int = USUAL_ROWS  # beyond this it is fitted on a sample
    max_columns: float = math.inf  # beyond this it is refused
    takes_k: bool = True
    centre_based: bool = False  # a cluster is the rows nearest to a centroid, medoid or mode
    hierarchical: bool = False
    by_neighbours: bool = False  # like those that find their own k, it would take a row's copies for a group
    slow: bool = False  # resampling and simulation give it fewer rows and repeats
    uses_dissimilarity: bool = False  # follows `Points.dissimilarity`, on at most MATRIX_ROWS rows
    view: str | None = None  # the only view of a table that it can be fitted to
    parameters: Mapping[str, Parameter] = field(default_factory=dict, repr=False, hash=False)

    def validate(self, given: Mapping[str, Scalar]) -> dict[str, Scalar]:
        """Every parameter: those given, checked, and defaults for the rest."""
        require_known(f"{self.name} parameter", given, self.parameters)
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        for name, value in given.items():
            values[name] = self.parameters[name].accept(value, f"{self.name} {name}")
        return values


def fit(
    algorithm: Algorithm,
    points: Points,
    k: int | None = None,
    parameters: Mapping[str, Scalar] | None = None,
    seed: int = 0,
) -> Fit:
    """Run `algorithm` on `points.X`, shape (rows, columns), or say why it cannot be run. Safe on several threads.

    The labels have shape (rows,), largest cluster first, with -1 for noise; duplicate rows share one. `k` is None for
    an algorithm that finds its own. Past `algorithm.max_rows` it is run on a sample, and the rest are assigned.
    """
    values = algorithm.validate(parameters or {})
    _check(algorithm, points, k)
    by_matrix = algorithm.uses_dissimilarity and points.dissimilarity is not None
    limit = min(algorithm.max_rows, MATRIX_ROWS) if by_matrix else algorithm.max_rows
    if points.units is not None and (algorithm.by_neighbours or not algorithm.takes_k):
        limit = min(limit, len(points.independent))
    try:
        with silenced():
            if len(points) <= limit:
                found = algorithm.run(points, k, seed, **values)
            else:
                sample = _sample(points, limit, seed)[1]
                found = _extended(algorithm.run(sample, k, seed, **values), points, limit, seed, by_matrix)
            labels = found.labels[first_duplicates(points)]
            found = _numbered(replace(found, labels=labels, parameters=values | found.parameters), points)
    except ClusterlabError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise ClusterlabError(
            f"Fitting {algorithm.title} failed: {reason}. Change its parameters or try another algorithm."
        ) from error
    if algorithm.takes_k and found.k != k:
        raise ClusterlabError(
            f"Asked for {k} clusters, {algorithm.title} found {found.k}. Try another k or another algorithm."
        )
    return found


def _check(algorithm: Algorithm, points: Points, k: int | None) -> None:
    if not points.X.size:
        raise ClusterlabError("There is nothing to cluster: the table needs at least one row and one column.")
    largest = max(float(points.X.max()), -float(points.X.min()))
    if not largest < EXTREME or 0 < largest < 1 / EXTREME:
        raise ClusterlabError(f"Values of size {largest:g} cannot be clustered. Rescale the columns.")
    if (width := points.X.shape[1]) > algorithm.max_columns:
        raise ClusterlabError(
            f"{capital(algorithm.title)} takes at most {algorithm.max_columns} columns, not {width:,}. "
            "Reduce them with prepare={'pca': 50}."
        )
    if not algorithm.takes_k:
        return
    if not isinstance(k, int | np.integer) or k < 1:
        raise ClusterlabError(f"Give {algorithm.title} a whole number of clusters, k, of 1 or more (got {k!r}).")
    if k > (most := len(distinct(points)[0])):
        raise ClusterlabError(f"{most:,} distinct rows cannot make {k} clusters. Use k={most} or fewer.")


@cached
def _sample(points: Points, size: int, seed: int) -> tuple[Rows, Points]:
    """A random sample's rows and their points, whose own cache then serves every fit on it."""
    priority = np.random.default_rng(seed).random(len(points))
    if points.units is not None and size <= len(independent := points.independent):
        priority[independent] -= 1
    firsts = distinct(points)[0]
    if len(firsts) <= min(FEW_DISTINCT, size):
        priority[firsts] = -2  # or the sample might not support a k that the data does
    rows = np.sort(np.argpartition(priority, size)[:size])
    return rows, points.take(rows)


@cached
def _nearest_in_sample(points: Points, size: int, seed: int, by_matrix: bool) -> Rows:
    rows, sample = _sample(points, size, seed)
    if by_matrix and points.dissimilarity:
        blocks = np.array_split(np.arange(len(points)), len(points) // 500 + 1)
        source = np.concatenate([points.dissimilarity.between(block, rows).argmin(axis=1) for block in blocks])
    else:
        source = nearest(points.X, sample.X)[0][:, 0]
    source[rows] = np.arange(size)
    return source


def _extended(found: Fit, points: Points, size: int, seed: int, by_matrix: bool) -> Fit:
    """Carry a fit on the sample over to every row, by its rule or else from each row's nearest neighbour."""
    if found.rule:
        return replace(found, labels=found.rule.assign(points.X), fitted_rows=size)
    rows, source = _sample(points, size, seed)[0], _nearest_in_sample(points, size, seed, by_matrix)
    return replace(
        found,
        labels=found.labels[source],
        fitted_rows=size,
        tree=found.tree and Tree(found.tree.linkage, rows[found.tree.leaves]),
        core=None if found.core is None else found.core[source],
        agreement=None if found.agreement is None else found.agreement[source],
        consensus_rows=None if found.consensus_rows is None else rows[found.consensus_rows],
    )


def _numbered(found: Fit, points: Points) -> Fit:
    """Renumber by size. A rule gives a tied row to the lower number, so sizes may shift and need another round."""
    while True:
        order = _by_size(found.labels)
        if not found.rule:
            return replace(found, labels=renumbered(found.labels, order))
        rule = found.rule.take(order)
        found = replace(found, labels=rule.assign(points.X), rule=rule)
        sizes = np.bincount(found.labels, minlength=rule.k)
        if sizes.all() and (np.diff(sizes) <= 0).all():
            return found


def _by_size(labels: Labels) -> Rows:
    """The clusters that hold rows, largest first; among equals, the one whose first row comes first."""
    rows = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[rows])
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels[rows], rows)
    return np.lexsort((first, -sizes))[: np.count_nonzero(sizes)]


@cached
def first_duplicates(points: Points) -> Rows:
    """For each row, the first of its duplicate rows, which may be itself."""
    X = np.ascontiguousarray(points.X + 0.0)  # -0.0 becomes 0.0
    records = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    _, first, inverse = np.unique(records, return_index=True, return_inverse=True)
    return first[inverse]


def distinct(points: Points) -> tuple[Rows, Rows]:
    """The first of each set of duplicate rows, and for every row the position of its set among those."""
    duplicates = first_duplicates(points)
    first = duplicates == np.arange(len(duplicates))
    return np.flatnonzero(first), (np.cumsum(first) - 1)[duplicates]


@contextmanager
def silenced() -> Iterator[None]:
    """Ignore warnings, on this thread only."""
    if not warnings.filters or warnings.filters[0][2] is not _FittingWarning:
        warnings.simplefilter("ignore", _FittingWarning)
    outer, _thread.fitting = getattr(_thread, "fitting", False), True
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _thread.fitting = outer


class _WhileFitting(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return getattr(_thread, "fitting", False) or super().__subclasscheck__(subclass)


class _FittingWarning(Warning, metaclass=_WhileFitting):
    """Matches every warning on a thread that is fitting. `catch_warnings` would change the filters of all threads."""
