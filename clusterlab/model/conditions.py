"""Conditions on one column, at round thresholds that a person can apply by eye; and decision trees."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, NonNegativeInt, model_validator

from clusterlab.algorithms.fitting import silenced
from clusterlab.core.settings import Options
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Matrix, Rows, Vector
from clusterlab.data.privacy import common_levels
from clusterlab.io.casting import as_levels, as_numbers, fold

BINS = 48

MOST_LEAVES = 200
MOST_TRIED = 100  # coordinates, at each split
LEAST_GAIN = 0.9  # in rows of Gini impurity: a split must at least set one row right


class Range(Options):
    """above < value <= up_to, in the column's own units. A date counts whole days since 1970."""

    column: str
    above: FiniteFloat | None = None
    up_to: FiniteFloat | None = None
    blank: bool = False  # whether a missing value passes
    date: bool = False

    def holds(self, table: pd.DataFrame) -> Mask:
        values = _measured(table[self.column])
        low, high = (-np.inf if self.above is None else self.above), (np.inf if self.up_to is None else self.up_to)
        return np.where(np.isnan(values), self.blank, (values > low) & (values <= high))


class Among(Options):
    """The value is one of `levels`; or, if `negated`, anything else, a missing value included."""

    column: str
    levels: tuple[str, ...]
    negated: bool = False

    def holds(self, table: pd.DataFrame) -> Mask:
        wanted, category = {fold(level) for level in self.levels}, as_levels(table[self.column]).cat
        listed = np.array([*(fold(level) in wanted for level in category.categories), False])
        return listed[category.codes] != self.negated


Condition = Range | Among


def all_hold(conditions: tuple[Condition, ...], table: pd.DataFrame) -> Mask:
    return np.logical_and.reduce([np.ones(len(table), bool), *(condition.holds(table) for condition in conditions)])


@dataclass(frozen=True, eq=False)
class Binned:
    """A column cut at round thresholds, or into its commonest `levels`. The last bin is missing or other values."""

    column: str
    bins: Rows
    edges: Vector  # from -inf to inf: bin i holds edges[i] < value <= edges[i + 1]
    extra_digits: Vector  # for each edge, how many digits finer it is than the column's spread
    levels: tuple[str, ...] = ()
    date: bool = False

    @classmethod
    def of(cls, values: pd.Series, labels: Labels) -> "Binned":
        name = str(values.name)
        if isinstance(values.dtype, pd.CategoricalDtype):
            counts = values.value_counts(sort=False)[common_levels(values, values.index.to_numpy())]
            levels = counts.sort_values(ascending=False, kind="stable").index[:BINS].tolist()
            bins = values.cat.set_categories(levels).cat.codes.to_numpy(np.intp) % (len(levels) + 1)
            return cls(name, bins, np.array([-np.inf, np.inf]), np.zeros(2), tuple(levels))
        numbers, date = _measured(values), values.dtype.kind == "M"
        cuts, extra_digits = _thresholds(numbers, labels, date)
        bins = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
        return cls(name, bins, np.r_[-np.inf, cuts, np.inf], np.r_[0, extra_digits, 0], date=date)

    @property
    def size(self) -> int:
        return len(self.levels) + 1 if self.levels else len(self.edges)

    def condition(self, passing: Mask) -> Condition:
        """The condition that lets just these bins through."""
        inside, rest = np.flatnonzero(passing[:-1]), bool(passing[-1])
        if self.levels:
            named = tuple(level for level, passes in zip(self.levels, passing, strict=False) if passes != rest)
            return Among(column=self.column, levels=named, negated=rest)
        ends = [0, 0]  # an empty range, which lets only missing values through
        if len(inside):
            ends = self.edges[[inside[0], inside[-1] + 1]].tolist()
        low, high = (None if np.isinf(edge) else edge for edge in ends)
        return Range(column=self.column, above=low, up_to=high, blank=rest, date=self.date)


def binned(table: pd.DataFrame, labels: Labels) -> list[Binned]:
    """Those of the table's columns that can tell any rows apart. Its index numbers the people."""
    columns = (Binned.of(table[name], labels) for name in table)
    return [column for column in columns if column.levels or column.size > 2]


def split(labels: Labels, share: float, most: int, seed: int) -> tuple[Rows, Rows]:
    """A stratified train-test split: `share` of each segment to train on, but about `most` rows at most."""
    order = np.random.default_rng(seed).permutation(len(labels))
    by_segment = pd.Series(order).groupby(labels[order])
    learn = (by_segment.cumcount() < by_segment.transform("size") * min(share, most / len(labels))).to_numpy()
    return order[learn], order[~learn]


def _measured(values: pd.Series) -> Vector:
    """Numbers, or whole days."""
    return np.floor(as_numbers(values)) if values.dtype.kind == "M" else as_numbers(values)


def _thresholds(values: Vector, labels: Labels, date: bool) -> tuple[Vector, Vector]:
    """The roundest number between each pair of neighbouring quantiles. Small segments count for extra."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return np.empty(0), np.empty(0)
    sizes = np.bincount(labels + 1)
    weight = np.cumsum(1 / len(values) + 1 / (np.count_nonzero(sizes) * sizes[labels[order] + 1]))
    marks = np.unique(values[order[np.searchsorted(weight, np.linspace(0, weight[-1], BINS + 1))]]).tolist()
    spread = marks[3 * len(marks) // 4] - marks[len(marks) // 4]
    found = [(_month_end if date else _roundest)(low, high) for low, high in pairwise(marks)]
    cuts, steps = np.array(found).reshape(-1, 2).T
    return cuts, np.log10(spread / steps).clip(0)


def _roundest(low: float, high: float) -> tuple[float, float]:
    """The roundest number from `low` up to but not including `high`, and the step that it is a multiple of."""
    top = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(top, top - 15, -1):
        for step in (float(f"1e{power}"), float(f"5e{power - 1}")):
            middle = round((low / 2 + high / 2) / step)
            for multiple in (middle, middle - 1):
                if low <= (cut := round(multiple * step, 1 - power)) < high:
                    return cut, step
    return low, high - low


def _month_end(low: float, high: float) -> tuple[float, float]:
    """`_roundest` for days: the last of a year, or failing that of a month."""
    for unit, days in (("Y", 365), ("M", 30)):
        cut = float(np.datetime64(int(high), "D").astype(f"M8[{unit}]").astype("M8[D]").astype(int)) - 1
        if cut >= low:
            return cut, days
    return low, 1


class Leaf(Options):
    segment: Annotated[int, Field(ge=NO_SEGMENT)]
    conditions: tuple[Condition, ...]


class Tree(Options):
    """A row belongs to the first leaf whose conditions all hold. The last leaf takes whatever is left."""

    leaves: tuple[Leaf, ...] = Field(min_length=1)
    tested: NonNegativeInt  # rows that had no part in growing it
    correct: NonNegativeInt  # as they were, or with some cells blanked: whichever is fewer
    prepared: bool = False  # it tests coordinates, by their place. In format 1 it tests the columns as they come

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.leaves[-1].conditions or self.correct > self.tested:
            raise ValueError("its last leaf has conditions, or more rows were right than were tested")
        return self

    @property
    def accuracy(self) -> float:
        return self.correct / max(self.tested, 1)

    def assign(self, table: pd.DataFrame) -> Labels:
        segments = np.full(len(table), self.leaves[-1].segment)
        for leaf in reversed(self.leaves[:-1]):
            segments[all_hold(leaf.conditions, table)] = leaf.segment
        return segments


def grow(X: Matrix, labels: Labels) -> tuple[Leaf, ...]:
    """The leaves of a decision tree on prepared coordinates."""
    from sklearn.tree import DecisionTreeClassifier

    limits = {"max_leaf_nodes": MOST_LEAVES, "max_features": min(X.shape[1], MOST_TRIED)}
    with silenced():  # scikit-learn warns that many tiny segments look like a regression
        model = DecisionTreeClassifier(**limits, min_impurity_decrease=LEAST_GAIN / len(X), random_state=0).fit(
            X, labels
        )
    tree = model.tree_

    def below(node: int, path: dict[str, Range]) -> list[Leaf]:
        if tree.children_left[node] < 0:
            return [Leaf(segment=model.classes_[tree.value[node].argmax()], conditions=tuple(path.values()))]
        name, leaves = str(tree.feature[node]), list[Leaf]()
        for child, side in ((tree.children_left[node], "up_to"), (tree.children_right[node], "above")):
            narrowed = path.get(name, Range(column=name)).model_copy(update={side: float(tree.threshold[node])})
            leaves += below(child, path | {name: narrowed})
        needed = len({leaf.segment for leaf in leaves}) > 1
        return leaves if needed else [Leaf(segment=leaves[0].segment, conditions=tuple(path.values()))]

    leaves = below(0, {})
    commonest = mode(leaf.segment for leaf in leaves)  # its leaves need not be spelt out
    return (*(leaf for leaf in leaves if leaf.segment != commonest), Leaf(segment=commonest, conditions=()))
