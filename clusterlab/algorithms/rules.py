"""The kinds of `Rule`. To add one, subclass `ArrayRule` and list it in `StoredRule`.

A rule is a dataclass of arrays, which costs a fit nothing to make. It is validated when it enters a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, GetPydanticSchema, PlainSerializer, PositiveFloat
from scipy.spatial.distance import cdist

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import nearest, nearest_two
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Matrix, Points, Rows, Rule, Sql, Vector

CHUNK_ROWS = 32_768
TIE = 1 - 1e-9
MOST_SQL_TERMS = 12_000  # products in one query, which then stays well under the megabyte that BigQuery takes
MAX_EXAMPLES = 20_000
FIRST_EXAMPLES = 100  # from each cluster, so that its inside is covered as well as its border
MISSED_SHARE = 0.002
NEAREST_EXAMPLES = 5

Grid = Annotated[list[Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]


def stored_as(lists: Any) -> GetPydanticSchema:
    """Mark an array that JSON holds as nested `lists`."""
    return GetPydanticSchema(lambda _, schema: schema(Annotated[lists, PlainSerializer(np.ndarray.tolist)]))


class ArrayRule(ABC):
    """What the kinds of rule share. Their fields are a `kind`, which names them in JSON, and arrays."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)
    centred: ClassVar[bool] = False
    probabilistic: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name in vars(self).keys() - {"kind"}:
            try:
                object.__setattr__(self, name, np.asarray(getattr(self, name)))
            except ValueError:
                raise ValueError(f"the {name} do not all have the same number of entries") from None

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(np.array_equal(own, vars(other)[n]) for n, own in vars(self).items())

    def validated(self) -> Self:
        """The rule itself, or a ValueError if its arrays do not agree."""
        return self

    @abstractmethod
    def distances(self, X: Matrix) -> Matrix: ...

    def place(self, X: Matrix, segments: Labels, clusters: Labels | None = None) -> tuple[Labels, Vector, Vector]:
        distances = self.distances(X)
        clusters = distances.argmin(axis=1) if clusters is None else clusters
        own = segments[:, None] == np.append(segments, NO_SEGMENT)[clusters]
        distances = np.ascontiguousarray(distances.T)
        return clusters, np.where(own, distances, np.inf).min(axis=0), np.where(own, np.inf, distances).min(axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class CentroidRule(ArrayRule):
    """The nearest centroid, medoid or mode, by Euclidean distance; on a tie, the lowest number."""

    kind: Literal["centres"] = "centres"
    centres: Annotated[Matrix, stored_as(Grid)]  # (k, width)

    centred = True
    fits_in_sql = True

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    def assign(self, X: Matrix) -> Labels:
        return _in_chunks(lambda chunk: cdist(chunk, self.centres, "sqeuclidean").argmin(axis=1), X)

    def distances(self, X: Matrix) -> Matrix:
        return _in_chunks(lambda chunk: cdist(chunk, self.centres), X)

    def place(self, X: Matrix, segments: Labels, clusters: Labels | None = None) -> tuple[Labels, Vector, Vector]:
        """`clusters` is not needed: a fit's own labels are those of the nearest centroid too."""
        found, own, other = nearest_two(X, self.centres, segments)
        # The kernel may round otherwise than the fit did, which matters on a border.
        if len(tied := np.flatnonzero(own >= TIE * other)):
            found[tied] = self.assign(X[tied])
        return found, own, other

    def take(self, clusters: Rows) -> Self:
        return replace(self, centres=self.centres[clusters])

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        return [
            sql.total([f"POWER({name} - {sql.real(value)}, 2)" for name, value in zip(x, centroid, strict=True)])
            for centroid in self.centres
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class MixtureRule(ArrayRule):
    """The Gaussian component with the highest posterior probability."""

    kind: Literal["mixture"] = "mixture"
    weights: Annotated[Vector, stored_as(list[PositiveFloat])]  # (k,)
    means: Annotated[Matrix, stored_as(Grid)]  # (k, width)
    covariances: Annotated[Matrix, stored_as(list[Grid])]  # (k, width, width)

    probabilistic = True

    def validated(self) -> Self:
        if self.weights.shape != (self.k,) or self.covariances.shape != (self.k, self.width, self.width):
            raise ValueError("the weights and covariances do not match the means")
        try:
            np.linalg.cholesky(self.covariances)
        except np.linalg.LinAlgError:
            raise ValueError("the covariances are not positive definite") from None
        return self

    @property
    def k(self) -> int:
        return len(self.means)

    @property
    def width(self) -> int:
        return self.means.shape[1]

    @property
    def fits_in_sql(self) -> bool:
        return self.k * self.width * (self.width + 3) // 2 <= MOST_SQL_TERMS

    def assign(self, X: Matrix) -> Labels:
        return self._from_squares(partial(np.argmin, axis=1), X)

    def distances(self, X: Matrix) -> Matrix:
        """Mahalanobis distance, lengthened for light or diffuse components so that the nearest is the likeliest."""
        return self._from_squares(np.sqrt, X)

    def log_likelihood(self, X: Matrix) -> float:
        peak = (np.log(self.weights) - np.linalg.slogdet(2 * np.pi * self.covariances)[1] / 2).max()
        return float(self._from_squares(lambda squares: np.logaddexp.reduce(peak - squares / 2, axis=1), X).sum())

    def take(self, clusters: Rows) -> Self:
        weights, means, covariances = self.weights[clusters], self.means[clusters], self.covariances[clusters]
        return replace(self, weights=weights, means=means, covariances=covariances)

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(self.covariances)))
        offsets = np.linalg.slogdet(self.covariances)[1] - 2 * np.log(self.weights)
        return [
            sql.total([*(f"POWER({sql.affine(x, row, mean)}, 2)" for row in whitener), sql.real(offset)])
            for mean, whitener, offset in zip(self.means, whiteners, offsets - offsets.min(), strict=True)
        ]

    def _from_squares(self, finish: Callable[[Matrix], Any], X: Matrix) -> Any:
        """`finish` of minus twice the log of each weighted density, measured from the highest peak."""
        factors = np.linalg.cholesky(self.covariances)
        offsets = 2 * (np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1) - np.log(self.weights))
        whiteners = np.linalg.inv(factors)

        def measure(chunk: Matrix) -> Any:
            whitened = ((chunk - mean) @ whitener.T for mean, whitener in zip(self.means, whiteners, strict=True))
            return finish(np.column_stack([np.einsum("ij,ij->i", Z, Z) for Z in whitened]) + (offsets - offsets.min()))

        return _in_chunks(measure, X)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearRule(ArrayRule):
    """The latent class with the highest log posterior, intercepts + slopes @ x, where x holds indicators of levels."""

    kind: Literal["linear"] = "linear"
    intercepts: Annotated[Vector, stored_as(list[float])]  # (k,): the log of each class's share
    slopes: Annotated[Matrix, stored_as(Grid)]  # (k, width): the log of each level's probability, weighted as x is

    probabilistic = True

    def validated(self) -> Self:
        if self.intercepts.shape != (self.k,):
            raise ValueError("the intercepts do not match the slopes")
        return self

    @property
    def k(self) -> int:
        return len(self.slopes)

    @property
    def width(self) -> int:
        return self.slopes.shape[1]

    @property
    def fits_in_sql(self) -> bool:
        return self.slopes.size <= MOST_SQL_TERMS

    def assign(self, X: Matrix) -> Labels:
        return self.distances(X).argmin(axis=1)

    def distances(self, X: Matrix) -> Matrix:
        """0 for a row of the largest class whose every level is likelier there than in any other."""
        costs, offsets = self._costs
        return _in_chunks(lambda chunk: np.sqrt(chunk @ costs.T + offsets), X)

    def take(self, clusters: Rows) -> Self:
        return replace(self, intercepts=self.intercepts[clusters], slopes=self.slopes[clusters])

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        origin = np.zeros(self.width)
        return [f"{sql.affine(x, row, origin)} + {sql.real(offset)}" for row, offset in zip(*self._costs, strict=True)]

    @property
    def _costs(self) -> tuple[Matrix, Vector]:
        """Rounded to binary fractions, which add up exactly in any order, so that a database breaks ties as we do."""
        logs = np.column_stack([self.slopes, self.intercepts])
        costs = np.round(2 * (logs.max(axis=0) - logs) * 2**30) / 2**30
        return costs[:, :-1], costs[:, -1]


@dataclass(frozen=True, eq=False, kw_only=True)
class ExamplesRule(ArrayRule):
    """The label of the nearest kept row, which may be noise."""

    kind: Literal["examples"] = "examples"
    examples: Annotated[Matrix, stored_as(Annotated[Grid, Field(max_length=MAX_EXAMPLES)])]  # (examples, width)
    labels: Annotated[Labels, stored_as(list[Annotated[int, Field(ge=NO_SEGMENT, lt=MAX_EXAMPLES)]])]

    fits_in_sql = False

    def validated(self) -> Self:
        if len(self.labels) != len(self.examples) or not self.k or set(range(self.k)) - set(self.labels.tolist()):
            raise ValueError("every example needs a label, and every cluster an example")
        return self

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def width(self) -> int:
        return self.examples.shape[1]

    def assign(self, X: Matrix) -> Labels:
        return _in_chunks(lambda chunk: self.labels[nearest(chunk, self.examples)[0][:, 0]], X)

    def distances(self, X: Matrix) -> Matrix:
        """Mean distance to each cluster's few nearest examples."""
        groups = [self.examples[self.labels == cluster] for cluster in range(self.k)]
        return _in_chunks(
            lambda chunk: np.column_stack([nearest(chunk, group, NEAREST_EXAMPLES)[1].mean(1) for group in groups]), X
        )

    def place(self, X: Matrix, segments: Labels, clusters: Labels | None = None) -> tuple[Labels, Vector, Vector]:
        return super().place(X, segments, self.assign(X) if clusters is None else clusters)

    def take(self, clusters: Rows) -> Self:
        return replace(self, labels=renumbered(self.labels, clusters))

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        raise ClusterlabError("This model holds no rules for SQL. Save it again from its study.")


StoredRule = Annotated[
    CentroidRule | MixtureRule | LinearRule | ExamplesRule,
    Field(discriminator="kind"),
    AfterValidator(lambda rule: rule.validated()),
]


def rule(points: Points, fit: Fit) -> Rule:
    """The rule that gives `points` the labels of `fit`: its own exact one, or else one of nearest examples."""
    if not fit.k:
        raise ClusterlabError("This fit left every row as noise. Change its parameters or try another algorithm.")
    return fit.rule or _condensed(points.X, fit.labels)


def renumbered(labels: Labels, clusters: Rows) -> Labels:
    """Each label's position in `clusters`. Any other becomes noise."""
    numbers = np.full(labels.max(initial=NO_SEGMENT) + 2, NO_SEGMENT)
    numbers[clusters] = np.arange(len(clusters))
    return numbers[labels]


def _condensed(X: Matrix, labels: Labels) -> ExamplesRule:
    """Condensed nearest neighbours (Hart 1968): keep adding rows that the kept rows would mislabel."""
    shuffled = np.random.default_rng(0).permutation(len(X))
    X, labels = X[shuffled], labels[shuffled]
    clusters = np.unique(labels)
    share = max(1, min(FIRST_EXAMPLES, MAX_EXAMPLES // (4 * len(clusters))))
    added = np.concatenate([np.flatnonzero(labels == cluster)[:share] for cluster in clusters])
    kept, given, closest = added[:0], np.empty_like(labels), np.full(len(X), np.inf)
    while len(added):
        kept = np.concatenate([kept, added])
        source, distance = nearest(X, X[added])
        closer = distance[:, 0] < closest
        given[closer], closest[closer] = labels[added[source[closer, 0]]], distance[closer, 0]
        missed = np.flatnonzero((given != labels) & (closest > 0))
        wanted = len(missed) // 4 + 1 if len(missed) > MISSED_SHARE * len(X) else 0
        added = missed[: min(wanted, MAX_EXAMPLES - len(kept))]
    return ExamplesRule(examples=X[kept], labels=labels[kept])


def _in_chunks(function: Callable[[Matrix], Any], X: Matrix) -> Any:
    if len(X) <= CHUNK_ROWS:
        return function(X)
    return np.concatenate(each(function, (X[start : start + CHUNK_ROWS] for start in range(0, len(X), CHUNK_ROWS))))
