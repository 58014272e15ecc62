"""A table made ready for clustering. Numbers, categories, text and transactions all end here."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import pandas as pd

from clusterlab.core.settings import Role
from clusterlab.core.types import Finding, Points, Rows

Use = Literal["builds", "describes", "unused"]


@dataclass(frozen=True)
class Column:
    """What an input column is, and what the study does with it."""

    name: str
    role: Role
    use: Use
    reason: str  # a short plain phrase: "a different whole number on every row"


@dataclass(frozen=True, eq=False)
class Features:
    """Every input row once, in a canonical order that depends on the values alone."""

    table: pd.DataFrame  # typed but otherwise untouched values; a RangeIndex; text column names
    points: Points  # the same rows, prepared
    sources: tuple[str | None, ...]  # the input column behind each coordinate; None for a blend of several
    order: Rows  # the input position of each row
    index: pd.Index  # the input's index, in input order
    columns: tuple[Column, ...]  # every input column, in input order
    id_column: str | None = None  # the identifier that goes into segments.csv
    steps: tuple[str, ...] = ()  # the preparation, in plain sentences
    notes: tuple[Finding, ...] = ()  # what was set aside or assumed, from reading onwards
    purchases: pd.DataFrame | None = None  # from a transaction log: each `row` (input position) and `product` it bought
    codes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by column, values such as 999 for "never"

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def position(self) -> Rows:
        """Where each input row lies in the canonical order."""
        return self.order.argsort()

    def names(self, *, use: Use | None = None, role: Role | None = None) -> list[str]:
        return [c.name for c in self.columns if use in (None, c.use) and role in (None, c.role)]

    def take(self, rows: Rows) -> "Features":
        table = self.table.take(rows).reset_index(drop=True)
        return replace(self, table=table, points=self.points.take(rows), order=self.order[rows])
