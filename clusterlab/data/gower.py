"""Gower's distance (1971): the weighted mean of a difference from 0 to 1, over the columns that both rows have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import Matrix, Rows, Vector
from clusterlab.data.numbers import NumberStep
from clusterlab.io.casting import NO, as_numbers, fold

Kind = Literal["interval", "nominal", "asymmetric"]

BLOCK_CELLS = 2**16
NOES = (*NO, "absent", "none")


@dataclass(frozen=True, eq=False)
class Gower:
    values: Matrix  # (columns, rows), NaN for gaps; interval columns have a range of 1
    kinds: tuple[Kind, ...]
    weights: Vector

    @classmethod
    def of(
        cls, table: pd.DataFrame, columns: Sequence[str], numbers: Sequence[NumberStep], settings: DataSettings
    ) -> Self:
        codes = {step.column: step.codes for step in numbers}
        values, kinds = zip(
            *(_column(table[name], codes.get(name, ()), name in settings.asymmetric) for name in columns), strict=True
        )
        return cls(np.array(values), kinds, np.array([settings.weights.get(name, 1.0) for name in columns]))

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
        counted = np.full_like(total, self.weights.sum())
        for x, y, kind, weight in zip(left, right, self.kinds, self.weights, strict=True):
            difference = np.abs(x[:, None] - y)
            if kind != "interval":
                np.minimum(difference, 1, out=difference)
            if kind == "asymmetric":
                difference[np.ix_(x == 0, y == 0)] = np.nan
            if kind == "asymmetric" or np.isnan(x).any() or np.isnan(y).any():
                skipped = np.isnan(difference)
                difference[skipped] = 0
                counted -= weight * skipped
            difference *= weight
            total += difference
        i, j = np.nonzero(counted < self.weights.min() / 2)
        total[i, j], counted[i, j] = (np.isnan(left[:, i]) != np.isnan(right[:, j])).any(axis=0), 1
        return total / counted


def _column(values: pd.Series, codes: tuple[float, ...], asymmetric: bool) -> tuple[Vector, Kind]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        numbers = np.where(values.isna(), np.nan, values.cat.codes)
        if asymmetric:
            noes = [position for position, level in enumerate(values.cat.categories) if fold(level) in NOES]
            if len(values.cat.categories) - len(noes) > 1:
                raise ClusterlabError(
                    f"Column {values.name!r} is in asymmetric, so it must hold 1 and 0, or yes and no."
                )
            return np.where(np.isnan(numbers), np.nan, ~np.isin(numbers, noes)), "asymmetric"
        if not values.cat.ordered:
            return numbers, "nominal"
    else:
        numbers = as_numbers(values)
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    present = numbers[~np.isnan(numbers)]
    span = np.ptp(present) if len(present) else 0
    return numbers / (span or 1), "interval"
