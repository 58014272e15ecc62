"""How a fit assigns rows that it has not seen. Rules are plain data, checked when loaded."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy.spatial.distance import cdist

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import nearest
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Matrix, Mixture, Points

CHUNK_ROWS = 32_768
MAX_EXAMPLES = 20_000
FIRST_EXAMPLES = 100  # from each cluster, so that its inside is covered as well as its border
MISSED_SHARE = 0.002
NEAREST_EXAMPLES = 5

Numbers = Annotated[tuple[float, ...], Field(min_length=1)]
Grid = Annotated[tuple[Numbers, ...], Field(min_length=1)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CentresRule(_Stored):
    """The nearest centre; on a tie, the lowest number."""

    kind: Literal["centres"] = "centres"
    centres: Grid

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_width(self.centres, self.width, "centres")
        return self

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def width(self) -> int:
        return len(self.centres[0])

    def distances(self, X: Matrix) -> Matrix:
        """Straight-line distance to each centre."""
        centres = np.array(self.centres)
        return _in_chunks(lambda chunk: cdist(chunk, centres), X)

    def assign(self, X: Matrix) -> Labels:
        return nearest_centre(X, np.array(self.centres))


class MixtureRule(_Stored):
    """The likeliest Gaussian component."""

    kind: Literal["mixture"] = "mixture"
    weights: tuple[Annotated[float, Field(gt=0)], ...]
    means: Grid
    covariances: tuple[Grid, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_width(self.means, self.width, "means")
        _require_width((self.weights, self.covariances), self.k, "weights and covariances")
        for covariance in self.covariances:
            _require_width((covariance, *covariance), self.width, "covariances")
        try:
            np.linalg.cholesky(np.array(self.covariances))
        except np.linalg.LinAlgError:
            raise ValueError("the covariances are not positive definite") from None
        return self

    @property
    def k(self) -> int:
        return len(self.means)

    @property
    def width(self) -> int:
        return len(self.means[0])

    @property
    def mixture(self) -> Mixture:
        return Mixture(np.array(self.weights), np.array(self.means), np.array(self.covariances))

    def distances(self, X: Matrix) -> Matrix:
        """Mahalanobis distance, lengthened for light or diffuse components so that the nearest is the likeliest."""
        surprise = _surprise(self.mixture)
        return _in_chunks(lambda chunk: np.sqrt(surprise(chunk)), X)

    def assign(self, X: Matrix) -> Labels:
        return likeliest(X, self.mixture)


class ExamplesRule(_Stored):
    """The label of the nearest kept row, which may be noise."""

    kind: Literal["examples"] = "examples"
    examples: Annotated[Grid, Field(max_length=MAX_EXAMPLES)]
    labels: tuple[Annotated[int, Field(ge=NO_SEGMENT, lt=MAX_EXAMPLES)], ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_width(self.examples, self.width, "examples")
        _require_width((self.labels,), len(self.examples), "labels")
        if not self.k or set(range(self.k)) - set(self.labels):
            raise ValueError("every cluster needs an example")
        return self

    @property
    def k(self) -> int:
        return max(self.labels) + 1

    @property
    def width(self) -> int:
        return len(self.examples[0])

    def distances(self, X: Matrix) -> Matrix:
        """Mean distance to each cluster's few nearest examples."""
        examples, labels = np.array(self.examples), np.array(self.labels)
        groups = [examples[labels == cluster] for cluster in range(self.k)]
        return _in_chunks(
            lambda chunk: np.column_stack([nearest(chunk, group, NEAREST_EXAMPLES)[1].mean(1) for group in groups]), X
        )

    def assign(self, X: Matrix) -> Labels:
        examples, labels = np.array(self.examples), np.array(self.labels)
        return _in_chunks(lambda chunk: labels[nearest(chunk, examples)[0][:, 0]], X)


Rule = Annotated[CentresRule | MixtureRule | ExamplesRule, Field(discriminator="kind")]


def rule(points: Points, partition: Fit) -> Rule:
    """The rule that gives `points` the labels of `partition`."""
    if not partition.k:
        raise ClusterlabError("This fit left every row as noise. Change its parameters or try another algorithm.")
    if partition.centres is not None:
        return CentresRule(centres=partition.centres.tolist())
    if mixture := partition.mixture:
        return MixtureRule(
            weights=mixture.weights.tolist(), means=mixture.means.tolist(), covariances=mixture.covariances.tolist()
        )
    return _condensed(points.X, partition.labels)


def modelled_labels(X: Matrix, partition: Fit) -> Labels | None:
    """The labels that a partition's centres or mixture give, if it has either."""
    if partition.centres is not None:
        return nearest_centre(X, partition.centres)
    return likeliest(X, partition.mixture) if partition.mixture else None


def nearest_centre(X: Matrix, centres: Matrix) -> Labels:
    return _in_chunks(lambda chunk: cdist(chunk, centres, "sqeuclidean").argmin(axis=1), X)


def likeliest(X: Matrix, mixture: Mixture) -> Labels:
    surprise = _surprise(mixture)
    return _in_chunks(lambda chunk: surprise(chunk).argmin(axis=1), X)


def _surprise(mixture: Mixture) -> Callable[[Matrix], Matrix]:
    """Minus twice the log of each weighted density, measured from the highest peak."""
    factors = np.linalg.cholesky(mixture.covariances)
    offsets = 2 * (np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1) - np.log(mixture.weights))
    whiteners = np.linalg.inv(factors)

    def surprise(X: Matrix) -> Matrix:
        whitened = ((X - mean) @ whitener.T for mean, whitener in zip(mixture.means, whiteners, strict=True))
        return np.column_stack([np.einsum("ij,ij->i", Z, Z) for Z in whitened]) + (offsets - offsets.min())

    return surprise


def _condensed(X: Matrix, labels: Labels) -> ExamplesRule:
    """Hart's condensed nearest neighbours: keep adding rows that the kept rows would mislabel."""
    shuffled = np.random.default_rng(0).permutation(len(X))
    X, labels = X[shuffled], labels[shuffled]
    clusters = np.unique(labels)
    share = max(1, min(FIRST_EXAMPLES, MAX_EXAMPLES // (4 * len(clusters))))
    added = np.concatenate([np.flatnonzero(labels == cluster)[:share] for cluster in clusters])
    kept, given, gap = added[:0], np.empty_like(labels), np.full(len(X), np.inf)
    while len(added):
        kept = np.concatenate([kept, added])
        source, distance = nearest(X, X[added])
        closer = distance[:, 0] < gap
        given[closer], gap[closer] = labels[added[source[closer, 0]]], distance[closer, 0]
        missed = np.flatnonzero((given != labels) & (gap > 0))
        wanted = len(missed) // 4 + 1 if len(missed) > MISSED_SHARE * len(X) else 0
        added = missed[: min(wanted, MAX_EXAMPLES - len(kept))]
    return ExamplesRule(examples=X[kept].tolist(), labels=labels[kept].tolist())


def _in_chunks(function: Callable[[Matrix], Any], X: Matrix) -> Any:
    if len(X) <= CHUNK_ROWS:
        return function(X)
    return np.concatenate(each(function, (X[start : start + CHUNK_ROWS] for start in range(0, len(X), CHUNK_ROWS))))


def _require_width(rows: tuple[tuple[Any, ...], ...], width: int, subject: str) -> None:
    if any(len(row) != width for row in rows):
        raise ValueError(f"the {subject} do not all have {width} entries")
