"""One way to see a dataset: its stored preparation, and the points and distances that this gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Distance, Options, PrepareOptions
from clusterlab.core.threads import ONE_THREAD
from clusterlab.core.types import Mask, Matrix, Points, Rows, Vector
from clusterlab.core.wording import counted, listed
from clusterlab.data import votes
from clusterlab.data.categories import CategoryEncoder, Coordinates, signed
from clusterlab.data.dataset import MIX, Column, Dataset
from clusterlab.data.encoder import SAMPLE, Encoder, factor
from clusterlab.data.guide import Guide
from clusterlab.data.numbers import HANDFUL, NumberEncoder
from clusterlab.data.privacy import by_person
from clusterlab.data.text import TextEncoder
from clusterlab.data.within import Within, groups
from clusterlab.io.casting import NO, fold

Kind = Literal["interval", "nominal", "asymmetric"]  # of a column, for Gower distance

BATCH_CELLS = 2**19  # coordinates computed at a time: few enough to stay in the processor's cache
BLOCK_CELLS = 2**16  # and Gower distances
ABSENT = (*NO, "absent", "none")
DISTANCES = {
    "cosine": "Rows were compared by the mix of their values, whatever their overall size (cosine distance).",
    "gower": (
        "Methods that need only distances compared the original values column by column, leaving out gaps "
        "(Gower distance)."
    ),
}


class Projection(Options):
    """Principal components: (coordinates - centre) @ axes.T."""

    centre: tuple[FiniteFloat, ...]
    axes: tuple[Coordinates, ...]

    @classmethod
    def fit(cls, X: Matrix, wanted: float) -> tuple[Self, float]:
        """`wanted` components or, below 1, that share of the variance; and the share that they keep."""
        centre = X.mean(axis=0)
        _, singular, axes = np.linalg.svd(X - centre, full_matrices=False)
        if not np.any(singular**2):
            raise ClusterlabError("The rows do not vary, so they have no principal components. Choose other features.")
        shares = np.cumsum(singular**2) / np.sum(singular**2)
        if wanted > len(axes):
            raise ClusterlabError(f"The data has only {len(axes)} principal components. Set pca to that or less.")
        count = int(wanted) if wanted >= 1 else int(np.searchsorted(shares, wanted)) + 1
        return cls(centre=centre.tolist(), axes=signed(axes[:count].T).T.tolist()), float(shares[count - 1])


class LogDays(Options):
    """The day that recency was counted back from, and the log's first and last days, in days since 1970."""

    as_of: int = Field(ge=-(10**6), le=10**7)
    last: int = Field(ge=-(10**6), le=10**7)
    first: int | None = Field(None, ge=-(10**6), le=10**7)


class Preparation(Options):
    """Fitted once and stored with a model. Coordinates come in the order of its encoders."""

    numbers: NumberEncoder = NumberEncoder(())
    categories: CategoryEncoder = CategoryEncoder(())
    texts: TextEncoder = TextEncoder(())
    within: tuple[Within, ...] = ()
    projection: Projection | None = None
    unit_length: bool = False  # for cosine distance
    guide: Guide | None = None  # adds the last coordinates
    # How the training table was written, for new rows that are too few to show it.
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    fractions: bool | None = None
    log_days: LogDays | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise ValueError("expected one or more columns, each named once")
        linear = {step.column for step in self.numbers if step.is_linear}
        if not {name for step in self.numbers for name in step.predictors} <= linear:
            raise ValueError("missing values are imputed from a column that is not among the numbers")
        if any(self._origins.count(name) != 1 for step in self.within for name in step.columns):
            raise ValueError("a column that is compared within its row does not give one coordinate")
        if self.projection:
            widths = {len(self.projection.centre), *map(len, self.projection.axes)}
            if not self.projection.axes or widths != {len(self._origins)}:
                raise ValueError("the principal components do not match the columns")
        splits = (own for trees in self.guide.sums for tree in trees for own in tree.splits()) if self.guide else ()
        if self.guide and max((own.coordinate for own in splits), default=0) >= self.width - len(self.guide.sums):
            raise ValueError("the guide does not match the columns")
        return self

    @property
    def encoders(self) -> dict[str, Encoder]:
        """By field. Those for which the table has no column are empty."""
        return {name: value for name, value in self if isinstance(value, Encoder)}

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that it needs."""
        return tuple(step.column for encoder in self.encoders.values() for step in encoder)

    @property
    def sources(self) -> tuple[str | None, ...]:
        """The input column behind each coordinate; None for a blend of several."""
        own = (None,) * len(self.projection.axes) if self.projection else self._origins
        return (*own, *[None] * len(self.guide.sums if self.guide else ()))

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def _origins(self) -> tuple[str, ...]:
        return tuple(step.column for encoder in self.encoders.values() for step in encoder for _ in range(step.width))

    def places(self, columns: Sequence[str]) -> list[int]:
        """The first coordinate of each of these columns, before any principal components."""
        origins = self._origins
        return [origins.index(name) for name in columns]

    def require(self, table: pd.DataFrame) -> None:
        if absent := [repr(name) for name in self.columns if name not in table.columns]:
            raise ClusterlabError(
                f"The data lacks {listed(absent)}, which the segments are built from. Add or rename the column."
            )

    def transform(self, table: pd.DataFrame) -> Matrix:
        """The coordinates of any rows, with columns matched by name: shape (rows, width)."""
        self.require(table)
        X, batch = np.empty((len(table), self.width)), max(4096, BATCH_CELLS // len(self._origins))
        parts = [encoder.transform(table, batch) for encoder in self.encoders.values() if encoder]
        compared = [(step, self.places(step.columns)) for step in self.within]
        for start, *blocks in zip(range(0, len(table), batch), *parts, strict=True):
            block = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
            for step, places in compared:
                block[:, places] = step(block[:, places])
            if self.projection:
                block = (block - self.projection.centre) @ np.array(self.projection.axes).T
            if self.unit_length:
                block = block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-300)
            X[start : start + batch] = np.hstack([block, self.guide.transform(block)]) if self.guide else block
        return X

    def narrowed(self, columns: Sequence[str]) -> Self:
        """These columns, each prepared on its own: none is imputed from another, or blended with it."""
        kept = {name: tuple(s for s in own if s.column in columns) for name, own in self.encoders.items()}
        alone = {"within": (), "projection": None, "unit_length": False, "guide": None}
        kept["numbers"] = tuple(step.model_copy(update={"predictors": {}}) for step in kept["numbers"])
        return self.model_validate(dict(self) | kept | alone)


@dataclass(frozen=True, eq=False)
class Gower:
    """Gower's (1971) distance: the weighted mean of a difference from 0 to 1, over the columns that both rows have."""

    values: Matrix  # (columns, rows), NaN where missing; interval columns have a range of 1
    kinds: tuple[Kind, ...]
    weights: Vector

    @classmethod
    def of(cls, dataset: Dataset, names: Sequence[str]) -> Self:
        by_name = {column.name: column for column in dataset.columns}
        counts = dataset.weights > 0
        values, kinds = zip(*(_comparable(dataset.table[name], by_name[name], counts) for name in names), strict=True)
        return cls(np.array(values), kinds, np.array([factor(by_name[name]) ** 2 for name in names]))

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[:, rows])

    def between(self, a: Rows, b: Rows) -> Matrix:
        """Rows with nothing to compare are as far apart as any can be, unless they are identical."""
        distances, others = np.empty((len(a), len(b))), self.values[:, b]
        step = max(1, BLOCK_CELLS // max(1, len(b)))
        for start in range(0, len(a), step):
            distances[start : start + step] = self._block(self.values[:, a[start : start + step]], others)
        return distances

    def _block(self, left: Matrix, right: Matrix) -> Matrix:
        total = np.zeros((left.shape[1], right.shape[1]))
        compared = np.full_like(total, self.weights.sum())
        for x, y, kind, weight in zip(left, right, self.kinds, self.weights, strict=True):
            difference = np.abs(x[:, None] - y)
            if kind != "interval":
                np.minimum(difference, 1, out=difference)
            if kind == "asymmetric":
                difference[np.ix_(x == 0, y == 0)] = np.nan
            if kind == "asymmetric" or np.isnan(x).any() or np.isnan(y).any():
                skipped = np.isnan(difference)
                difference[skipped] = 0
                compared -= weight * skipped
            difference *= weight
            total += difference
        i, j = np.nonzero(compared < self.weights.min() / 2)
        total[i, j], compared[i, j] = (np.isnan(left[:, i]) != np.isnan(right[:, j])).any(axis=0), 1
        return total / compared


def _comparable(values: pd.Series, column: Column, counts: Mask) -> tuple[Vector, Kind]:
    """A column as numbers whose differences are Gower's, with NaN for missing values. Only `counts` set its range."""
    numbers = column.ordered(values)
    if column.role == "category":
        if column.asymmetric:
            absent = [position for position, level in enumerate(values.cat.categories) if fold(level) in ABSENT]
            if len(values.cat.categories) - len(absent) > 1:
                raise ClusterlabError(
                    f"Column {values.name!r} is in asymmetric, so it must hold 1 and 0, or yes and no."
                )
            return np.where(np.isnan(numbers), np.nan, ~np.isin(numbers, absent)), "asymmetric"
        if not values.cat.ordered:
            return numbers, "nominal"
    present = numbers[counts & ~np.isnan(numbers)]
    span = np.ptp(present) if len(present) else 0
    return numbers / (span or 1), "interval"


@dataclass(frozen=True, eq=False)
class View:
    """All views of a dataset have its rows in its order, so that their labels compare."""

    dataset: Dataset  # with each column's use and block as this view has them
    preparation: Preparation
    points: Points
    steps: tuple[str, ...]  # the preparation, in plain sentences

    @classmethod
    def of(cls, dataset: Dataset, options: PrepareOptions, distance: Distance = "euclidean") -> Self:
        """Fit an encoder to each kind of building column, then any principal components."""
        table, steps = by_person(dataset), list[str]()
        encoders: dict[str, Encoder] = {}
        with ONE_THREAD.held():  # so that no stored number depends on the core count
            for name, empty in Preparation.model_construct().encoders.items():
                if columns := [column for column in dataset.building if column.role in empty.roles]:
                    encoders[name], columns = empty.fit(table, columns, options, list(encoders.values()))
                    steps += encoders[name].describe(dataset.table, columns, options)
                    dataset = dataset.with_columns(columns)
            preparation = Preparation.model_validate({**encoders, **dataset.habits})
            if compared := list(groups(dataset.building)):
                X = preparation.transform(table.iloc[:SAMPLE])
                own = (X[:, preparation.places([column.name for column in block])] for _, block in compared)
                within = tuple(Within.fit(method, table, block, next(own)) for method, block in compared)
                preparation = preparation.model_copy(update={"within": within})
            steps += [*(step.describe() for step in preparation.within), *_weights(dataset)]
            projection = None
            if options.pca is not None:
                projection, share = Projection.fit(preparation.transform(table.iloc[:SAMPLE]), options.pca)
                components = counted(len(projection.axes), "principal component")
                steps.append(f"The columns were condensed into {components} ({share:.0%} of the variation).")
        preparation = preparation.model_copy(update={"projection": projection, "unit_length": distance == "cosine"})
        X = _varying(preparation.transform(dataset.table))
        points = Points(X, Gower.of(dataset, preparation.columns) if distance == "gower" else None)
        return cls(dataset, preparation, points, (*steps, *filter(None, [DISTANCES.get(distance)])))

    @classmethod
    def of_levels(cls, dataset: Dataset, options: PrepareOptions) -> Self:
        """Every building column as indicators of its levels, times the square root of its weight; missing is all 0."""
        if texts := dataset.names(use="builds", role="text"):
            raise ClusterlabError(
                f"Latent classes cannot be built from free text. Leave {listed(map(repr, texts))} out of features=, "
                "or choose another algorithm."
            )
        shares = (column for column in dataset.building if column.reason == MIX)  # each is an item of its own
        dataset = dataset.with_columns(replace(column, within=None, vote=1.0, block=None) for column in shares)
        if any(column.within for column in dataset.building):
            raise ClusterlabError(
                "Latent classes take the answers as they stand. Set within to 'none', or choose another algorithm."
            )
        if options.pca is not None:
            raise ClusterlabError(
                "Latent classes are built from columns, not principal components. "
                "Leave pca out, or choose another algorithm."
            )
        if sum(column.vote for column in dataset.building) < 1.5:  # one vote in all cannot tell classes apart
            dataset = dataset.with_columns(replace(column, vote=1.0, block=None) for column in dataset.building)
        table, building = by_person(dataset), dataset.building
        numbers = NumberEncoder.of_levels(table, [c for c in building if c.role in NumberEncoder.roles])
        categories = CategoryEncoder.of_levels(table, [c for c in building if c.role in CategoryEncoder.roles])
        preparation = Preparation.model_validate({"numbers": numbers, "categories": categories, **dataset.habits})
        steps = ["Each column was read as a set of levels. Gaps were left as they are, and count for no segment."]
        if cut := sorted(step.column for step in numbers if table[step.column].nunique() > HANDFUL):
            steps.append(f"Numbers were cut into fifths, with equal values kept together: {listed(cut)}.")
        skips = {column.name: len(column.skips) for column in building}
        if rare := sorted(
            step.column for step in categories if table[step.column].nunique() > step.width + skips[step.column]
        ):
            steps.append(f"The rarest levels were treated as gaps in {listed(rare)}.")
        X = _varying(preparation.transform(dataset.table))
        points = Points(X, columns=pd.factorize(np.array(preparation.sources))[0])
        return cls(dataset, preparation, points, (*steps, *numbers.describe_codes(), *_weights(dataset)))

    def guided(self) -> Self:
        """This view with a prediction of the outcome as a further coordinate, if it can be predicted."""
        column, X = next(column for column in self.dataset.columns if column.guides), self.points.X
        outcome = column.name
        with ONE_THREAD.held():
            guide = Guide.fit(X, self.dataset, column)
        if guide is None:
            step = f"The other columns predict {outcome} no better than chance, so it could not guide the segments."
            return replace(self, steps=(*self.steps, step))
        step = f"The segments were guided by a prediction of {outcome} from the columns that build them."
        preparation = self.preparation.model_copy(update={"guide": guide})
        return type(self)(self.dataset, preparation, Points(np.hstack([X, guide.transform(X)])), (*self.steps, step))

    @cached_property
    def sources(self) -> tuple[str | None, ...]:
        """The column behind each coordinate, where a reader could make something of it: not for part of a vector."""
        opaque = {column.name for column in self.dataset.columns if column.form == "vector"}
        return tuple(None if name in opaque else name for name in self.preparation.sources)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Rows) -> Self:
        return replace(self, dataset=self.dataset.take(rows), points=self.points.take(rows))

    def sample(self, rows: Rows) -> Self:
        """These rows, to fit on. If they come from the resample, their weights lie in how often they are there."""
        view = self.take(rows)
        if self.dataset.drawn is None:
            return view
        return replace(view, dataset=replace(view.dataset, row_weight=None), points=replace(view.points, units=rows))


def _weights(dataset: Dataset) -> Iterator[str]:
    yield from votes.describe(dataset)
    if weights := [f"{c.name} by {c.weight:g}" for c in dataset.building if c.weight not in (None, 1)]:
        yield f"Weights were multiplied as asked: {listed(weights)}."


def _varying(X: Matrix) -> Matrix:
    if (X[-1] == X[0]).all() and (X[0] == X).all():
        raise ClusterlabError(
            "Every row is the same in the columns that build the segments, apart from any levels that under five "
            "people have. Choose others with features=."
        )
    return X
