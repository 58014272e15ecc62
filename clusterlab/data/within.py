"""Comparing a block's columns within each row, so that the pattern counts and the overall level does not."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Method, Options
from clusterlab.core.types import Matrix
from clusterlab.core.wording import listed
from clusterlab.data.dataset import Column
from clusterlab.data.encoder import Positive, factor

FLAT = 1e-6  # of the block's usual size: a spread or a total under this is rounding error
SPARSE = 0.05  # of the values: with more zeros, the shares of a small total are mostly chance
MEANINGS = {
    "center": "its distance from the row's own average",
    "zscore": "its distance from the row's own average, over the row's own spread",
    "share": "its share of the row's total",
}


class Within(Options):
    """Each column's coordinate x becomes weight * (r - centre), where r is v = x + origin, relative to its row.

    That is v - mean(v) for "center", (v - mean(v)) / std(v) for "zscore" and v / sum(v) for "share". Where the
    divisor is at most `flat`, a z-score is 0 and a share is an even one.
    """

    method: Method
    columns: tuple[str, ...] = Field(min_length=2)
    origins: tuple[FiniteFloat, ...]
    centres: tuple[FiniteFloat, ...]
    weights: tuple[Positive, ...]
    flat: FiniteFloat

    @model_validator(mode="after")
    def _one_each(self) -> Self:
        if len({len(own) for own in (self.columns, self.origins, self.centres, self.weights)}) > 1:
            raise ValueError("expected an origin, a centre and a weight for each column")
        return self

    @classmethod
    def fit(cls, method: Method, table: pd.DataFrame, columns: Sequence[Column], X: Matrix) -> Self:
        """`X` holds the `columns` of the table's leading rows in their own units, less their means."""
        values = np.column_stack([column.ordered(table[column.name]) for column in columns])
        names, origins = [column.name for column in columns], np.nanmean(values, axis=0)
        if method == "share" and (negative := (values < 0).any(axis=0)).any():
            raise ClusterlabError(
                f"Column {names[negative.argmax()]!r} has values below zero, which make no shares. "
                "Use 'center' or 'zscore' in within."
            )
        if method == "share" and columns[0].form == "series" and (values == 0).mean() > SPARSE:
            origins += values[values > 0].min()  # Laplace's smoothing, or a row with one sale would be an outlier
        flat = FLAT * float(np.abs(X + origins).mean())
        compared = relative(method, X + origins, flat)
        # One scale for the whole block keeps the shape of a row.
        spread = float(np.sqrt(compared.var(axis=0).mean()))
        spread = spread if spread > FLAT * np.abs(compared).mean() else 1.0
        weights, centres = [factor(column) / spread for column in columns], compared.mean(axis=0).tolist()
        return cls(method=method, columns=names, origins=origins.tolist(), centres=centres, weights=weights, flat=flat)

    def __call__(self, X: Matrix) -> Matrix:
        return (relative(self.method, X + self.origins, self.flat) - self.centres) * self.weights

    def describe(self) -> str:
        return f"Each of {listed(sorted(self.columns))} was taken as {MEANINGS[self.method]}."


def groups(columns: Sequence[Column]) -> Iterator[tuple[Method, list[Column]]]:
    """The columns that are compared with one another: a block of the user's, or else the items of one scale."""
    found: dict[tuple[Method, object], list[Column]] = {}
    for column in columns:
        if column.within:
            block = column.block if column.in_named_block else column.scale
            found.setdefault((column.within, block), []).append(column)
    for (method, _), members in found.items():
        if len(members) < 2:
            raise ClusterlabError(f"Column {members[0].name!r} has no other in its block to be compared with.")
        yield method, members


def values_of(series: pd.DataFrame) -> tuple[Matrix, float]:
    """Each row's values, with its own mean for any that is missing; and the spread that counts as none."""
    values = series.astype(float).T.fillna(series.mean(axis=1)).fillna(0).to_numpy().T
    return values, FLAT * float(np.abs(values).mean())


def relative(method: Method, values: Matrix, flat: float) -> Matrix:
    if method == "share":
        total = values.sum(axis=1, keepdims=True)
        return np.divide(values, total, out=np.full(values.shape, 1 / values.shape[1]), where=total > flat)
    centred = values - values.mean(axis=1, keepdims=True)
    if method == "center":
        return centred
    spread = values.std(axis=1, keepdims=True)
    return np.divide(centred, spread, out=np.zeros(values.shape), where=spread > flat)
