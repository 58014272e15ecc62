"""Typed rows, and what each column is. Files, frames, folders and transaction logs all end here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Method, ReadOptions, RfmOptions, Role
from clusterlab.core.types import Finding, Rows, Vector, effective_size
from clusterlab.io.casting import NO, as_numbers, fold, without_codes

R = TypeVar("R")
Use = Literal["builds", "describes", "unused"]
Levels = Mapping[str, pd.Index | tuple[float, ...]]  # by column, a category's levels or a number's codes
MIX = "a share in a mix"  # the reason of such a column of a summarised log
ALIKE = "like "  # before a column's name: the block of its near-duplicates


@dataclass(frozen=True)
class Column:
    """What an input column is and what the study does with it, with every setting about it resolved."""

    name: str
    role: Role
    use: Use
    reason: str  # a short plain phrase: "a different whole number on every row"
    weight: float | None = None  # as the user gave it
    block: str | None = None  # its name. The columns of one block share the weight of one
    scale: tuple[str, ...] = ()  # of an item in a rating battery: the answers, lowest first
    within: Method | None = None  # how it is compared with the rest of its block or battery, in each row
    raw: bool = False  # the user has ruled that out
    codes: tuple[float, ...] = ()  # numbers that stand for a missing value, such as 999 for "never"
    period: float | None = None  # of a number that wraps round: 24 for the hour of the day
    asymmetric: bool = False  # for Gower distance: a shared "no" does not count as a match
    outcome: bool = False  # named in `outcome` or `describe`, or recognised as an outcome
    guides: bool = False  # the outcome that the segments are steered towards
    asked: bool = False  # the user named it to build: in `features`, `weights` or `blocks`
    calendar: bool = False  # it says when the row was recorded
    embed: str | None = None  # of a text: the pretrained sentence model that places it
    form: Literal["vector", "series"] | None = None  # of its block, where that is one thing in many parts
    # Set by `votes.with_votes`:
    vote: float = 1.0  # less for columns that restate one another
    stretch: float = 1.0  # what a category's variance is multiplied by, to give it the say that it has earned
    skips: tuple[str, ...] = ()  # levels that only repeat another column's, such as "No internet service"

    @property
    def in_named_block(self) -> bool:
        """Whether its block is the user's."""
        return self.block is not None and not self.block.startswith(ALIKE)

    @property
    def is_part(self) -> bool:
        """Whether it means nothing on its own: a coordinate of a vector, or a period of a series taken by shape."""
        return self.form == "vector" or bool(self.form and self.within)

    def ordered(self, values: pd.Series) -> Vector:
        """The amounts, or a category's positions among its levels; NaN for missing values and codes."""
        if self.role == "category":
            return np.where(values.isna(), np.nan, values.cat.codes)
        return without_codes(as_numbers(values), self.codes)

    def stand_in(self, values: pd.Series) -> str | None:
        """The level that the `skips` count as: "no" if there is one, and otherwise missing."""
        return next((level for level in values.cat.categories if fold(level) in NO and level not in self.skips), None)

    def counted(self, values: pd.Series) -> pd.Series:
        """A category's values, with the `skips` replaced."""
        return values.mask(values.isin(self.skips), self.stand_in(values)) if self.skips else values


class Halves(dict[str, int]):
    """The customers who bought both up to a log's middle `day` and after it, as each part alone would measure them.

    It travels in a frame's `attrs`, which Parquet stores as JSON. As a dictionary it is empty, so none of it is stored.
    """

    def __init__(self, day: int, early: pd.DataFrame, late: pd.DataFrame) -> None:
        self.day, self.tables = day, (early, late)


class Chunks(Protocol):
    """A table that is read a chunk at a time, by a Dask `client`'s workers if one is given. See `large`."""

    rows: int
    small: bool  # the sample is all of it
    sample: pd.DataFrame

    def whole(self, client: Any) -> pd.DataFrame:
        """Every row, in memory."""

    def map(self, function: Callable[[pd.DataFrame, int], R], label: str, client: Any) -> Iterator[R]:
        """`function(chunk, position of its first row)` for each chunk in turn."""

    def lazily(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> Any:
        """A frame of `function(chunk)` that is yet to be computed."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows in memory, in a canonical order that depends on their values alone.

    They are all of the input, unless there are `chunks`, of which they are then a uniform sample.
    """

    table: pd.DataFrame  # typed but otherwise untouched values; a RangeIndex; text column names
    columns: tuple[Column, ...]  # every input column, in input order
    canonical: tuple[str, ...]  # the building columns, in an order that depends on their values alone
    order: Rows  # the input position of each row
    index: pd.Index  # the input's index, in input order
    id_column: str | None = None  # the ID column that goes into segments.csv
    notes: tuple[Finding, ...] = ()  # what was set aside or assumed, from reading onwards
    habits: Mapping[str, Any] = field(default_factory=dict)  # how it was written, for new rows too few to show that
    purchases: pd.DataFrame | None = None  # from a transaction log: each `row` (input position) and `product` it bought
    read: ReadOptions = field(default_factory=ReadOptions)  # how cells are read, in any further chunks too
    rfm: RfmOptions | None = None  # how a transaction log was summarised
    halves: Halves | None = None
    chunks: Chunks | None = None
    captions: Mapping[str, str] = field(default_factory=dict)  # by column, the file's own wording of its question
    row_weight: str | None = None  # the column that says how much each row counts
    drawn: Rows | None = None  # unless all weights are equal: the rows of a resample in proportion to them

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rows(self) -> int:
        """How many the whole table has, in memory or not."""
        return self.chunks.rows if self.chunks else len(self)

    @cached_property
    def weights(self) -> Vector:
        """How much each row counts, as given; ones if there is no `row_weight`."""
        return as_numbers(self.table[self.row_weight]) if self.row_weight else np.ones(len(self))

    @property
    def effective(self) -> float:
        """The effective sample size of the whole table; of one in chunks, as its sample suggests."""
        return effective_size(self.weights) * self.rows / len(self)

    @cached_property
    def position(self) -> Rows:
        """Where each input row lies in the canonical order."""
        return self.order.argsort()

    @property
    def building(self) -> list[Column]:
        """The columns that build the segments, in canonical order."""
        by_name = {column.name: column for column in self.columns if column.use == "builds"}
        return [by_name[name] for name in self.canonical if name in by_name]

    @cached_property
    def codes(self) -> dict[str, tuple[float, ...]]:
        """The missing-value codes of each number that has any."""
        return {c.name: c.codes for c in (*self.building, *self.columns) if c.codes and c.role == "number"}

    @property
    def profiled(self) -> Levels:
        """The columns that a profile covers. A date that builds the segments counts as a number of days."""
        return {
            c.name: self.table[c.name].cat.categories if c.role == "category" else self.codes.get(c.name, ())
            for c in self.columns
            if (c.use != "unused" and c.role in ("number", "category")) or (c.use, c.role) == ("builds", "date")
            if not c.is_part
        }

    @property
    def ids(self) -> pd.Series | None:
        """The ID column, in input order."""
        return self.table[self.id_column].take(self.position) if self.id_column else None

    def names(self, *, use: Use | None = None, role: Role | None = None) -> list[str]:
        return [c.name for c in self.columns if use in (None, c.use) and role in (None, c.role)]

    def take(self, rows: Rows) -> Self:
        table = self.table.take(rows).reset_index(drop=True)
        return replace(self, table=table, order=self.order[rows], chunks=None, drawn=None)

    def resample(self, most: int | None = None) -> Self:
        """The leading rows of the resample, in which every row counts alike; or all of an unweighted dataset."""
        return self if self.drawn is None else replace(self.take(self.drawn[:most]), row_weight=None)

    def with_columns(self, changed: Iterable[Column]) -> Self:
        by_name = {column.name: column for column in (*self.columns, *changed)}
        return replace(self, columns=tuple(by_name.values()))

    def in_input_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table that has these rows in canonical order, put back on the input's index."""
        return table.take(self.position).set_axis(self.index)

    def require_in_memory(self, purpose: str) -> None:
        if self.chunks:
            raise ClusterlabError(
                f"{purpose} needs every row in memory, and these {self.rows:,} are read a chunk at a time. "
                "Use segments.table, which is a Dask frame, or study the table as a pandas frame."
            )


def order_columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Sort columns by the shape of their values, whatever their names or units. Names only break ties."""
    return sorted(names, key=lambda name: (_signature(table[name]), name))


def order_rows(table: pd.DataFrame, names: Sequence[str]) -> Rows:
    """The input position of each row, sorted by value and then shuffled: any leading part is a uniform sample."""
    order = np.arange(len(table))
    tied, runs = order.copy(), np.zeros(len(table), np.int64)  # places in `order` still tied, and their runs
    for name in names:  # a lexicographic sort that stops as soon as it can, which is often after one column
        ranks, distinct = _ranks(table[name].take(order[tied]))
        keys = runs * (distinct + 1) + ranks
        by_key = np.argsort(keys)
        order[tied], keys = order[tied[by_key]], keys[by_key]
        same = keys[1:] == keys[:-1]
        still = np.r_[same, False] | np.r_[False, same]
        tied, runs = tied[still], np.r_[0, np.cumsum(~same)][still]
        if not len(tied):
            break
    return order[np.random.RandomState(0).permutation(len(order))]  # RandomState's stream is frozen across releases


def _ranks(values: pd.Series) -> tuple[Rows, int]:
    if values.dtype.kind == "f":
        distinct, ranks = np.unique(values.to_numpy(), return_inverse=True)
    else:
        ranks, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    return ranks, len(distinct)


def _signature(values: pd.Series) -> tuple[float, ...]:
    """A sort key: numbers first, by their moments on a range of 1; then categories, by their counts; then text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return (1, *np.sort(values.value_counts().to_numpy())[::-1][:10])
    if values.dtype.kind not in "fM":
        return (2,)
    numbers = as_numbers(values)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or not (span := np.ptp(numbers)):
        return (0,)
    shares = (numbers - numbers.min()) / span
    return 0, round(shares.mean(), 7), round(shares @ shares / len(shares), 7)
