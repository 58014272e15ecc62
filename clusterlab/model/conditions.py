"""Tests on one column that a person can apply by eye, and the round thresholds to choose them from."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from pydantic import FiniteFloat

from clusterlab.core.settings import Options
from clusterlab.core.types import Labels, Mask, Rows, Vector
from clusterlab.io.casting import as_levels, as_numbers, fold

BINS = 48
FEWEST = 5  # rows of a level below which no rule names it: it might single someone out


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
    fussiness: Vector  # for each edge, how many digits finer it is than the column's spread
    levels: tuple[str, ...] = ()
    date: bool = False

    @classmethod
    def of(cls, values: pd.Series, labels: Labels) -> "Binned":
        name = str(values.name)
        if isinstance(values.dtype, pd.CategoricalDtype):
            counts = values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
            levels = counts.index[counts >= FEWEST][:BINS].tolist()
            bins = values.cat.set_categories(levels).cat.codes.to_numpy(np.intp) % (len(levels) + 1)
            return cls(name, bins, np.array([-np.inf, np.inf]), np.zeros(2), tuple(levels))
        numbers, date = _measured(values), values.dtype.kind == "M"
        cuts, fussiness = _thresholds(numbers, labels, date)
        bins = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
        return cls(name, bins, np.r_[-np.inf, cuts, np.inf], np.r_[0, fussiness, 0], date=date)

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
    """Those of the table's columns that can tell any rows apart."""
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
