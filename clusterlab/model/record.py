"""What model.json holds, with the baseline: how the rows looked, to notice an absurd value and drift."""

import math
from collections.abc import Container, Sequence
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, NonNegativeInt, model_validator

from clusterlab.algorithms import StoredRule
from clusterlab.core.dtypes import TEXT
from clusterlab.core.files import Migrations
from clusterlab.core.settings import MAX_K, Options, RfmOptions
from clusterlab.core.types import NO_SEGMENT, Mask, Rows, Scalar, Vector
from clusterlab.data import Preparation
from clusterlab.data.categories import CategoryStep
from clusterlab.data.numbers import NumberStep
from clusterlab.data.privacy import blurred
from clusterlab.data.views import MAIN_VIEW
from clusterlab.io.casting import as_numbers, without_codes
from clusterlab.model.conditions import Range, Tree

DECILES = np.arange(1, 10) / 10
LINEAR_MARGIN = 0.5  # of the range seen
LOG_MARGIN = float(np.log(4))

DECIMALS = 4
MOST_NUMBERS = 5 * MAX_K  # each refresh may use new segment numbers

Number = Annotated[int, Field(ge=0, lt=MOST_NUMBERS)]
Issued = Annotated[int, Field(ge=0, le=MOST_NUMBERS)]
Count = Annotated[NonNegativeInt, Field(lt=2**53)]


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It had no other view, and read a sheet's 12% as 0.12."""
    stored = content.get("preparation")
    preparation = stored | {"fractions": True} if isinstance(stored, dict) else stored
    return content | {"view": MAIN_VIEW, "preparation": preparation}


MIGRATIONS: Migrations = {1: _from_format_1}


class Spread(Options):
    """A histogram of one column. `counts` has the rows up to each cut, those above the last, then missing values."""

    low: FiniteFloat  # outside low to high a value is absurd
    high: FiniteFloat
    median: FiniteFloat
    cuts: tuple[FiniteFloat, ...]
    counts: tuple[Count, ...]

    @model_validator(mode="after")
    def _counts_match(self) -> Self:
        if len(self.counts) != len(self.cuts) + 2 or not sum(self.counts) or list(self.cuts) != sorted(self.cuts):
            raise ValueError("a column's counts do not match its cuts")
        return self

    @property
    def is_flag(self) -> bool:
        """Whether the values seem to have been just 0 and 1."""
        return (self.low, self.high) == (-LINEAR_MARGIN, 1 + LINEAR_MARGIN) and set(self.cuts) <= {0, 1}

    @classmethod
    def seen(cls, step: NumberStep, column: pd.Series) -> Self:
        """The column's index numbers the people. Its ends, median and deciles are each a mean of five of them."""
        values = amounts(step, column)
        known, who = values[~np.isnan(values)], column.index.to_numpy()[~np.isnan(values)]
        known, who = (known, who) if len(known) else (np.zeros(1), np.zeros(1, int))
        blur = float if np.isin(known, [0, 1]).all() else partial(blurred, values=known, who=who)
        ends = np.array([blur(known.min()), blur(known.max())])
        ends = ends.clip(-np.inf if step.floor is None else step.floor, np.inf if step.cap is None else step.cap)
        if step.log:
            low, high = step.log.origin + step.log.unit * np.sinh(step.log(ends) + np.array([-1, 1]) * LOG_MARGIN)
        else:
            low, high = ends + np.array([-1, 1]) * LINEAR_MARGIN * np.ptp(ends)
        deciles = np.array([*map(blur, np.quantile(known, DECILES, method="inverted_cdf"))])
        cuts = sorted({_as_printed(cut, step.date) for cut in (deciles if (known % 1).any() else deciles.round())})
        median = blur(float(np.median(known)))
        return cls(low=low, high=high, median=median, cuts=cuts, counts=bin_counts(values, cuts).tolist())


class Weighting(Options):
    """The row weights of the table that a model was built on. New rows are assigned without them."""

    column: str
    effective: Annotated[FiniteFloat, Field(gt=0)]  # the sample size
    shares: dict[int, Annotated[float, Field(ge=0, le=1)]]  # by segment


class Mean(Options):
    """The weighted mean of a number, or the rate of a `level`, in one segment or (with None) in all rows."""

    column: str
    level: str | None = None
    segment: int | None = None
    mean: FiniteFloat
    variance: Annotated[FiniteFloat, Field(ge=0)]
    effective: Annotated[FiniteFloat, Field(gt=0)]  # the sample size


class Baseline(Options):
    """With `weighting`, all but the `sizes` describe the weighted resample."""

    sizes: dict[int, Count]  # by segment; -1 is "no segment"
    weighting: Weighting | None = None
    unusual: Annotated[float, Field(ge=0, le=1)] = 0  # the share of rows
    missed: Annotated[float, Field(ge=0, le=1)] = 0  # the share that the rule puts in another cluster than the fit did
    numbers: dict[str, Spread]
    categories: dict[str, tuple[Count, ...]]  # rows by the preparation's levels, then those missing or unseen
    means: tuple[Mean, ...] = ()  # of the building numbers, the outcomes and the value, for a refresh

    @classmethod
    def seen(cls, preparation: Preparation, table: pd.DataFrame, sizes: dict[int, int]) -> Self:
        return cls(
            sizes=sizes,
            numbers={step.column: Spread.seen(step, table[step.column]) for step in preparation.numbers},
            categories={
                step.column: level_counts(step, table[step.column]).tolist() for step in preparation.categories
            },
        )

    @property
    def shares(self) -> pd.Series:
        """By segment."""
        sizes = pd.Series(self.weighting.shares if self.weighting else self.sizes)
        return sizes / sizes.sum()

    def fits(self, preparation: Preparation) -> bool:
        """Whether it describes the same columns and levels."""
        levels = {name: len(counts) - 1 for name, counts in self.categories.items() if sum(counts)}
        return (
            sum(self.sizes.values()) > 0
            and self.numbers.keys() == {step.column for step in preparation.numbers}
            and levels == {step.column: len(step.levels) for step in preparation.categories}
        )

    def completeness(self, preparation: Preparation) -> dict[str, int]:
        """By column, the percentage of the rows in which it was known, but at least 1."""
        counts = {name: own.counts for name, own in self.numbers.items()} | self.categories
        known = {name: max(round(100 - 100 * own[-1] / sum(own)), 1) for name, own in counts.items()}
        return dict.fromkeys(preparation.columns, 100) | known

    def enough(self, preparation: Preparation) -> int:
        """The least that a row's known columns must add up to in `completeness`: half of what was usual."""
        return math.ceil(sum(own**2 for own in self.completeness(preparation).values()) / 200)

    def faults(self, preparation: Preparation, table: pd.DataFrame) -> tuple[Mask, Mask]:
        """The rows with an absurd value, which winsorising might hide; and those that are mostly blank."""
        absurd, lack = np.zeros(len(table), bool), np.full(len(table), self.enough(preparation))
        worth = self.completeness(preparation)
        for step in preparation.numbers:
            values, spread = amounts(step, table[step.column]), self.numbers[step.column]
            absurd |= (values < spread.low) | (values > spread.high)
            if (lack > 0).any():
                lack -= worth[step.column] * ~np.isnan(values)
        for category in preparation.categories:
            rows = np.flatnonzero(lack > 0)
            lack[rows] -= worth[category.column] * (category.positions(table[category.column].take(rows)) >= 0)
        for text in preparation.texts:
            rows = np.flatnonzero(lack > 0)
            nothing = text.embed(pd.Series([""], dtype=TEXT))
            lack[rows] -= worth[text.column] * (text.embed(table[text.column].take(rows)) != nothing).any(axis=1)
        return absurd, lack > 0


class ModelRecord(Options):
    """The fields of a `Model`, which must agree with one another. A change to them raises `format`."""

    format: int = 2
    algorithm: str
    parameters: dict[str, Scalar] = {}  # those that were asked for, to fit it again
    view: str = MAIN_VIEW  # of the table, to fit it again
    fingerprint: str | None = None  # of the clusters of its own rows, by which a study.yaml knows its model
    names: dict[Number, Annotated[str, Field(min_length=1)]]
    numbers: tuple[Number, ...]  # the segment of each of the rule's clusters
    issued: Issued = 0  # after a refresh, how many numbers have been given out, to vanished segments too
    reach: tuple[Annotated[FiniteFloat, Field(ge=0)], ...]  # how far from each cluster a row may lie and resemble it
    id_column: str | None = None
    namesakes: tuple[str, ...] = ()  # the table's columns whose names differ only in case
    rfm: RfmOptions | None = None
    preparation: Preparation
    rule: StoredRule
    baseline: Baseline
    tree: Tree | None = None  # for SQL, where that cannot express the rule

    @property
    def is_as_fitted(self) -> bool:
        """Whether no merge or refresh has renumbered its clusters."""
        return len(self.names) == len(self.numbers) and not self.issued

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not len(self.numbers) == len(self.reach) == self.rule.k or set(self.numbers) != set(self.names):
            raise ValueError("its rule, numbers, reach and names describe different segments")
        if len(self.names) < 2:
            raise ValueError("it has fewer than two segments")
        if self.rule.width != self.preparation.width or not self.baseline.fits(self.preparation):
            raise ValueError("its rule, its preparation and its baseline describe different columns")
        if self.rfm and "" in dict(self.rfm).values():
            raise ValueError("a column of its transactions has no name")
        leaves = self.tree.leaves if self.tree else ()
        if not {*self.baseline.sizes, *(leaf.segment for leaf in leaves)} <= {*self.names, NO_SEGMENT}:
            raise ValueError("it speaks of a segment that has no name")
        for condition in (condition for leaf in leaves for condition in leaf.conditions):
            known: Container[str] = self.baseline.numbers if isinstance(condition, Range) else self.baseline.categories
            if self.tree and self.tree.prepared:
                known = {str(at) for at in range(self.rule.width) if isinstance(condition, Range)}
            if condition.column not in known:
                raise ValueError("its tree tests a column that its preparation lacks")
        return self


def amounts(step: NumberStep, column: pd.Series) -> Vector:
    """The column as numbers, with NaN for missing values and for codes such as 999."""
    return without_codes(as_numbers(column), step.codes)


def bin_counts(values: Vector, cuts: Sequence[float]) -> Rows:
    """Count the values in each bin, in the order of `Spread.counts`."""
    bins = np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))
    return np.bincount(bins, minlength=len(cuts) + 2)


def level_counts(step: CategoryStep, column: pd.Series) -> Rows:
    """Count the rows of each level, in the order of `Baseline.categories`."""
    size = len(step.levels) + 1
    return np.bincount(step.positions(column) % size, minlength=size)


def _as_printed(value: float, date: bool) -> float:
    """To three figures, or four for what may be a year, so that a change can be stated in the very terms counted."""
    return math.floor(value) if date else float(f"{value:.{4 if 1e3 <= abs(value) < 1e4 else 3}g}")
