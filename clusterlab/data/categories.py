"""How categories become coordinates: one-hot encoding, with one vote for each column.

As in factor analysis of mixed data, levels become centred indicators, and a long list of them is reduced to the
directions in which it varies with the other columns. The scaling differs: there a column's weight grows with its
number of levels. Here two different levels are as far apart as two random rows are on one standardised number, so a
two-level column has a variance of at most 0.5 and no column has more than 1.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field, FiniteFloat

from clusterlab.core.settings import PrepareOptions
from clusterlab.core.types import Matrix, Rows
from clusterlab.core.wording import listed
from clusterlab.data.dataset import Column
from clusterlab.data.encoder import SAMPLE, Encoder, Step, factor
from clusterlab.data.privacy import common_levels
from clusterlab.io.casting import NO, YES, fold, positions_in

STORED_LEVELS = 300
AXES = 10
MOST_INDICATORS = 50
NO_LEVEL = "(none)"  # stands in where every level is rare


def _one_width(places: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
    if len({len(place) for place in places.values()}) != 1:
        raise ValueError("expected one or more entries, each with the same number of coordinates")
    return places


Coordinates = Annotated[tuple[FiniteFloat, ...], Field(min_length=1)]
Places = Annotated[dict[str, Coordinates], AfterValidator(_one_width)]


class CategoryStep(Step):
    """Each level's coordinates. A missing value, or a level not listed, sits at the centroid: all zeros."""

    levels: Places

    @property
    def width(self) -> int:
        return len(next(iter(self.levels.values())))

    @property
    def places(self) -> Matrix:
        """One row for each level, then one for the centroid."""
        return np.array([*self.levels.values(), [0.0] * self.width])

    @property
    def is_yes_no(self) -> bool:
        """Such a flag is Yes in one export, and True or 1 in the next."""
        folded = {fold(level) for level in self.levels}
        return len(folded) == 2 and not folded.isdisjoint(YES) and not folded.isdisjoint(NO)

    def positions(self, values: pd.Series) -> Rows:
        """Each value's row in `places`."""
        known = {fold(level): position for position, level in enumerate(self.levels)}
        if self.is_yes_no:
            known = {word: position for level, position in known.items() for word in (YES if level in YES else NO)}
        return positions_in(known, values)


class CategoryEncoder(Encoder[CategoryStep]):
    roles = ("category",)

    @classmethod
    def fit(
        cls, table: pd.DataFrame, columns: list[Column], options: PrepareOptions, earlier: Sequence[Encoder]
    ) -> tuple[Self, list[Column]]:
        steps, sample = [_fit_levels(column.counted(table[column.name])) for column in columns], table.iloc[:SAMPLE]
        if any(step.width > AXES for step in steps):
            rows = [(step, step.positions(sample[step.column])) for step in steps]
            others = [next(encoder.transform(sample, SAMPLE)) for encoder in earlier]
            context = np.hstack([*others, *(step.places[:, : 3 * AXES][at] for step, at in rows)])
            steps = [_reduced(step, at, context) if step.width > AXES else step for step, at in rows]
        return cls(tuple(_weighted(s, c, table[c.name]) for s, c in zip(steps, columns, strict=True))), columns

    @classmethod
    def of_levels(cls, table: pd.DataFrame, columns: list[Column]) -> Self:
        """Each column as plain indicators. A rare level counts as missing."""
        steps = []
        for column in columns:
            levels = list(_commonest(table[column.name].mask(table[column.name].isin(column.skips))).index)
            levels = levels[:MOST_INDICATORS]
            steps.append(_step(column.name, levels, np.eye(len(levels)) * factor(column)))
        return cls(tuple(steps))

    def transform(self, table: pd.DataFrame, batch: int) -> Iterator[Matrix]:
        levels = [(step.places, step.positions(table[step.column])) for step in self]
        for start in range(0, len(table), batch):
            yield np.hstack([places[positions[start : start + batch]] for places, positions in levels])

    def describe(self, table: pd.DataFrame, columns: list[Column], options: PrepareOptions) -> Iterator[str]:
        names = listed(sorted(step.column for step in self))
        yield f"Categories were turned into numbers so that none takes over, however many levels it has: {names}."
        if rare := sorted(step.column for step in self if table[step.column].nunique() > len(step.levels)):
            yield f"Levels that under five people have were treated as gaps, so that none is stored: {listed(rare)}."


def _commonest(values: pd.Series) -> pd.Series:
    """The rows of each level that may be stored, most first. A rare one could name someone, unless it is yes or no."""
    counts = values.value_counts(sort=False)
    flag = np.array([len(counts) == 2 and fold(level) in YES + NO for level in counts.index])
    counts = counts[(common_levels(values, values.index.to_numpy()) | flag) & (counts > 0)]
    return counts.sort_values(ascending=False, kind="stable") if len(counts) else pd.Series({NO_LEVEL: 1})


def _fit_levels(values: pd.Series) -> CategoryStep:
    from scipy.linalg import helmert

    if values.cat.ordered:  # the points of a scale are the questionnaire's words, however few chose one
        counts = values.value_counts(sort=False)
        counts = counts[counts > 0]
        places = values.cat.categories.get_indexer(counts.index)[:, None].astype(float)
    else:
        counts = _commonest(values).iloc[:STORED_LEVELS]
        # Helmert contrasts lie as far apart as indicators do, in one dimension fewer, so no covariance is singular.
        places = helmert(max(len(counts), 2)).T[: len(counts)].copy()
    shares = counts.to_numpy() / counts.sum()
    places = places - shares @ places
    if values.cat.ordered and len(counts) > 1:
        places *= np.sqrt((1 - shares @ shares) / (shares @ places[:, 0] ** 2))  # the variance it would have unordered
    return _step(str(values.name), list(counts.index), places)


def _weighted(step: CategoryStep, column: Column, values: pd.Series) -> CategoryStep:
    """The step at its column's weight, and with a place for each level that counts as another."""
    if column.within:  # which needs the points of the scale, and weights them afterwards
        places = np.arange(len(values.cat.categories)) - np.nanmean(column.ordered(values))
        return _step(step.column, list(values.cat.categories), places[:, None])
    levels, stand_in = list(step.levels), column.stand_in(values)
    rows = [*range(len(levels)), *[levels.index(stand_in) if stand_in in levels else -1] * len(column.skips)]
    return _step(step.column, [*levels, *column.skips], step.places[rows] * factor(column) * column.stretch**0.5)


def _reduced(step: CategoryStep, positions: Rows, context: Matrix) -> CategoryStep:
    own = step.places[positions]
    axes = np.linalg.svd(own.T @ context, full_matrices=False)[0][:, :AXES]
    places = step.places[:-1] @ signed(axes)
    return _step(step.column, list(step.levels), places * np.linalg.norm(own) / np.linalg.norm(own @ axes))


def signed(axes: Matrix) -> Matrix:
    """Columns turned so that their largest entry is positive: a decomposition leaves the sign to chance."""
    return axes * np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(axes.shape[1])])


def _step(column: str, levels: list[str], places: Matrix) -> CategoryStep:
    return CategoryStep(column=column, levels=dict(zip(levels, places.round(9).tolist(), strict=True)))
