"""Counts and sums by group. They add up over partitions, so they can cover more rows than memory holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clusterlab.core.types import NO_SEGMENT, Labels, Rows, contingency
from clusterlab.data.dataset import Features
from clusterlab.io.casting import as_numbers, fold, positions_in

Levels = Mapping[str, pd.Index | tuple[float, ...]]  # by column, a category's levels or a number's codes


@dataclass(frozen=True, eq=False)
class Tally:
    """Each array has a row per group, and a last one for the rows in none."""

    sizes: Rows
    columns: dict[str, np.ndarray]  # for a number, the count and sum of amounts, then of codes; else counts by level

    @classmethod
    def of(cls, table: pd.DataFrame, labels: Labels, groups: int, levels: Levels) -> Self:
        slots, columns = np.where(labels == NO_SEGMENT, groups, labels), {}
        for name, own in levels.items():
            if isinstance(own, tuple):
                values = as_numbers(table[name])
                coded = np.isin(values, own)
                totals = [
                    np.bincount(slots, weights, groups + 1)
                    for rows in (~np.isnan(values) & ~coded, coded)
                    for weights in (rows, np.where(rows, values, 0))
                ]
                columns[name] = np.column_stack(totals)
            else:
                columns[name] = contingency(labels, _codes(table[name], own), (groups, len(own)))[:, :-1]
        return cls(np.bincount(slots, minlength=groups + 1), columns)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.sizes + other.sizes, {name: own + other.columns[name] for name, own in self.columns.items()})

    def regrouped(self, numbers: Sequence[int]) -> "Tally":
        """With each group moved to, or merged into, the one that `numbers` gives."""
        moves = np.eye(max(numbers) + 2, dtype=int)[:, [*numbers, NO_SEGMENT]]
        return Tally(moves @ self.sizes, {name: moves @ own for name, own in self.columns.items()})


def profiled(features: Features) -> Levels:
    """The columns that a profile covers. A date that builds the segments counts as a number of days."""
    return {
        c.name: features.table[c.name].cat.categories if c.role == "category" else features.codes.get(c.name, ())
        for c in features.columns
        if (c.use != "unused" and c.role in ("number", "category")) or (c.use, c.role) == ("builds", "date")
    }


def _codes(values: pd.Series, levels: pd.Index) -> Rows:
    """Each value's position among `levels`, however it is spelt; -1 for a gap or another value."""
    same = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.categories.equals(levels)
    if same:
        return values.cat.codes.to_numpy()
    return positions_in({fold(level): place for place, level in enumerate(levels)}, values)
