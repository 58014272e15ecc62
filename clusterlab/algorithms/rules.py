"""The kinds of `Rule`. To add one, subclass `ArrayRule` and list it in `StoredRule`.

A rule is a dataclass of arrays, which costs a fit nothing to make. It is validated when it enters a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    NonNegativeFloat,
    PlainSerializer,
    PositiveFloat,
)
from scipy.spatial.distance import cdist

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import nearest, nearest_two
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Labels, Matrix, Rows, Sql, Vector

CHUNK_ROWS = 32_768
TIE = 1 - 1e-9
MOST_SQL_TERMS = 12_000  # products in one query, which then stays well under the megabyte that BigQuery takes
MAX_EXAMPLES = 20_000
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
    """The label of the nearest of some rows, which may be noise. Only models of format 1 hold one."""

    kind: Literal["examples"] = "examples"
    examples: Annotated[Matrix, stored_as(Annotated[Grid, Field(max_length=MAX_EXAMPLES)])]  # (examples, width)
    labels: Annotated[Labels, stored_as(list[Annotated[int, Field(ge=NO_SEGMENT, lt=MAX_EXAMPLES)]])]

    @property
    def fits_in_sql(self) -> bool:
        return False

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


@dataclass(frozen=True, eq=False, kw_only=True)
class PrototypeRule(ExamplesRule):
    """The label of the mean whose squared distance plus handicap is least; or noise, if that exceeds the `limit`."""

    kind: Literal["prototypes"] = "prototypes"  # type: ignore[assignment]
    handicaps: Annotated[Vector, stored_as(list[NonNegativeFloat])]  # (examples,)
    limit: Annotated[Vector, stored_as(Annotated[list[NonNegativeFloat], Field(max_length=1)])]  # empty without noise
    in_sql: Annotated[Any, stored_as(bool)]  # it stands in for a rule whose SQL is exact, so its own should be

    def validated(self) -> Self:
        if self.handicaps.shape != self.labels.shape or (self.in_sql and (self.limit.size or self.labels.min() < 0)):
            raise ValueError("every prototype needs a handicap, and SQL has no place for noise")
        return super().validated()

    @property
    def fits_in_sql(self) -> bool:
        return bool(self.in_sql) and self.examples.size <= MOST_SQL_TERMS

    def assign(self, X: Matrix) -> Labels:
        def label(chunk: Matrix) -> Labels:
            found, distances = self._nearest(chunk, slice(None))
            return np.where((distances**2 > self.limit).any(axis=1), NO_SEGMENT, self.labels[found[:, 0]])

        return _in_chunks(label, X)

    def distances(self, X: Matrix) -> Matrix:
        return _in_chunks(
            lambda chunk: np.hstack([self._nearest(chunk, self.labels == c)[1] for c in range(self.k)]), X
        )

    def take(self, clusters: Rows) -> Self:
        return replace(super().take(clusters), in_sql=self.in_sql and len(clusters) == self.k)

    def to_sql(self, sql: Sql, x: Sequence[str]) -> list[str]:
        if not self.fits_in_sql:
            return super().to_sql(sql, x)
        squares = zip(CentroidRule(centres=self.examples).to_sql(sql, x), self.handicaps, strict=True)
        terms = np.array([f"{square} + {sql.real(handicap)}" for square, handicap in squares], object)
        return [sql.least(terms[self.labels == cluster].tolist()) for cluster in range(self.k)]

    def _nearest(self, X: Matrix, among: Any) -> tuple[Rows, Matrix]:
        """A handicap is a height above the rows' own space."""
        return nearest(np.c_[X, np.zeros(len(X))], np.c_[self.examples, np.sqrt(self.handicaps)][among])


StoredRule = Annotated[
    CentroidRule | MixtureRule | LinearRule | ExamplesRule | PrototypeRule,
    Field(discriminator="kind"),
    AfterValidator(lambda rule: rule.validated()),
]


def renumbered(labels: Labels, clusters: Rows) -> Labels:
    """Each label's position in `clusters`. Any other becomes noise."""
    numbers = np.full(labels.max(initial=NO_SEGMENT) + 2, NO_SEGMENT)
    numbers[clusters] = np.arange(len(clusters))
    return numbers[labels]


def _in_chunks(function: Callable[[Matrix], Any], X: Matrix) -> Any:
    if len(X) <= CHUNK_ROWS:
        return function(X)
    return np.concatenate(each(function, (X[start : start + CHUNK_ROWS] for start in range(0, len(X), CHUNK_ROWS))))
