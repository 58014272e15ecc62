"""From whatever the user has to a `Dataset`, and new rows read the way that it was."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import checksum
from clusterlab.core.settings import DataSettings, Role
from clusterlab.core.types import Finding
from clusterlab.core.wording import counted, listed, percent
from clusterlab.data.categories import AXES
from clusterlab.data.dataset import MIX, Chunks, Column, Dataset, Halves, order_columns, order_rows
from clusterlab.data.log_advice import looks_like_log
from clusterlab.data.relations import repeated_rows
from clusterlab.data.rfm import Customers, kinds_of, summarise, summarise_like, with_shares
from clusterlab.data.selection import expanded, id_column, select
from clusterlab.data.view import Preparation
from clusterlab.data.weighting import with_resample
from clusterlab.io.casting import are_numerals, as_text, fold
from clusterlab.io.choices import options_named
from clusterlab.io.exports import IMPORT_ID
from clusterlab.io.frames import FEWEST_ROWS, as_frame, findings, recall
from clusterlab.io.inference import Hints, Kind
from clusterlab.io.reading import typed_table

RECODED_ROWS = 20
UNSPLIT = re.compile(r"([\t;|,]).*\1")
KINDS: dict[Role, Kind] = {
    "number": "number",
    "date": "date",
    "identifier": "id",
    "category": "label",
    "text": "text",
}


@dataclass(frozen=True, eq=False)
class Source:
    """Where a study's rows come from: a file, a folder or a frame; or None for a frame too large to keep a copy of."""

    rows: Path | pd.DataFrame | None
    sha256: str = ""  # when it was read
    kept: bool = False  # an earlier report wrote this file
    chunks: Chunks | None = None

    @property
    def paths(self) -> list[Path]:
        """What no output may overwrite."""
        return [self.rows] if isinstance(self.rows, Path) else []

    def read(self, settings: DataSettings, client: Any = None) -> tuple[Self, Dataset]:
        """The source with the checksum that it has now, and its dataset."""
        if not (chunks := self.chunks):
            dataset = load(self.rows, settings)
            now = checksum(self.rows) if isinstance(self.rows, Path) else self.sha256
            return replace(self, sha256=now, kept=self.kept and now == self.sha256), dataset
        if chunks.small:
            return self, load(chunks.sample, settings)
        if settings.rfm:  # a sample of transactions would misstate every customer
            return self, load(chunks.whole(client), settings)
        return self, replace(load(chunks.sample, settings), chunks=chunks)


def load(source: Any, settings: DataSettings) -> Dataset:
    """Read a path, frame or array, resolve what each column is, and put the rows in canonical order."""
    if settings.rfm and settings.row_weight:
        raise ClusterlabError("row_weight cannot weight transactions. Make the table with cl.rfm, and add the weights.")
    given, purchases, rfm = _table(source, settings, None)
    if len(given) < FEWEST_ROWS:
        raise ClusterlabError(
            f"The table has {counted(len(given), 'row')}. Segmenting needs at least {FEWEST_ROWS}: add more."
        )
    _check_is_split(given)
    _check_has_no_header_rows(given)
    table, index = _with_index(given)
    table = table.reset_index(drop=True)
    table.attrs = {}  # pandas copies them at every step
    advice = [] if settings.rfm else looks_like_log(table, settings)
    settings = _with_mixes(settings, table, recall(given, "mixes", {}))
    try:
        table, columns, doubts = select(table, settings, index)
    except ClusterlabError as error:
        raise ClusterlabError(" ".join([str(error), *(f"{own.message} {own.remedy}" for own in advice)])) from None
    columns = _as_summarised(columns, settings, given)
    ignored = set(expanded(settings.ignore, table))
    building = order_columns(table, (column.name for column in columns if column.use == "builds"))
    describing = sorted(column.name for column in columns if column.use == "describes")
    order = order_rows(table, [*building, *describing, *filter(None, [settings.row_weight])])
    table = table.take(order).reset_index(drop=True)
    dataset = Dataset(
        table,
        columns,
        tuple(building),
        order,
        given.index,
        id_column=id_column(table, (column for column in columns if column.name not in ignored)),
        notes=(*advice, *findings(given), *doubts, *_repeats(table, columns)),
        habits={habit: recall(given, habit) for habit in ("decimal", "dayfirst", "fractions", "log_days")},
        captions=recall(given, "captions", {}),
        purchases=purchases,
        read=settings.read,
        rfm=rfm,
        halves=halves if isinstance(halves := recall(given, "halves"), Halves) else None,
        row_weight=settings.row_weight,
    )
    return with_resample(dataset)


def to_table(
    source: Any, settings: DataSettings, like: Preparation | None = None, flags: tuple[str, ...] = ()
) -> pd.DataFrame:
    """The rows to assign, in input order, read as the table that `like` was fitted on was.

    `flags` are columns of True and False that are wanted besides those of `like`.
    """
    table, _ = _with_index(_table(source, settings, like, flags)[0])
    if like is None:
        return table
    spelt = {fold(name): name for name in table.columns.difference(like.columns, sort=False)}
    absent = [name for name in (*like.columns, *settings.roles) if name not in table]
    table = table.rename(columns={spelt[fold(name)]: name for name in absent if fold(name) in spelt})
    like.require(table)
    _check_alike(table, like)
    return table


def chunk_reader(dataset: Dataset, like: Preparation) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """A function that types a chunk as the dataset's sample was typed. It holds no rows, so it is cheap to send."""
    roles: dict[str, Role] = {
        name: "number" if isinstance(levels, tuple) else "category" if are_numerals(levels) else "text"
        for name, levels in dataset.profiled.items()
    }
    roles |= {dataset.id_column: "text"} if dataset.id_column else {}
    roles |= {dataset.row_weight: "number"} if dataset.row_weight else {}
    needed, settings = {*roles, *like.columns}, DataSettings(read=dataset.read, roles=roles)
    flags = tuple(name for name, levels in dataset.profiled.items() if _is_flag(levels))

    def typed(chunk: pd.DataFrame) -> pd.DataFrame:
        table = as_frame(chunk)
        kept = [name for name in table.columns if name in needed or options_named(flags, name)]
        return to_table(table[kept], settings, like, flags)

    return typed


def _is_flag(levels: Iterable[object]) -> bool:
    return set(levels) in ({"True", "False"}, {"False"}, {"True"})


def _repeats(table: pd.DataFrame, columns: tuple[Column, ...]) -> Iterator[Finding]:
    """An ID that never repeats is left out of the comparison, since a copy may have been given a new one."""
    compared = [c.name for c in columns if c.role != "identifier" or not table[c.name].is_unique]
    if count := repeated_rows(table[compared]):
        yield Finding(
            "repeated_rows",
            f"{count:,} of the {len(table):,} rows ({percent(count / len(table))}) are exact repeats of another, IDs "
            "aside, which is far more than chance would give. They were kept; if they are copies, drop them.",
        )


def _check_is_split(table: pd.DataFrame) -> None:
    """A frame that was read with the wrong separator has one column, which would pass for text."""
    if table.shape[1] == 1 and (found := UNSPLIT.search(table.columns[0])):
        cells = as_text(table.iloc[:, 0].head(100)).dropna()
        if cells.str.contains(found[1], regex=False).all():
            raise ClusterlabError(
                f"The table's only column seems to be several, parted by {found[1]!r}. "
                "Give Study the file's path, or read it with that separator."
            )


def _check_has_no_header_rows(table: pd.DataFrame) -> None:
    """pandas takes an export's further header rows for two respondents."""
    if any(IMPORT_ID.match(str(cell)) for cell in table.iloc[:2].to_numpy().flat):
        raise ClusterlabError(
            "The table's first rows are the header of a Qualtrics export. Give Study the file's path, or use cl.read."
        )


def _check_alike(table: pd.DataFrame, like: Preparation) -> None:
    """A column that is now written another way would pass as missing, and its rows would be assigned without it."""
    for step in like.numbers:
        if recall(table, "unreadable", {}).get(step.column, 0) > len(table) / 2:
            kind = "dates" if step.date else "numbers"
            raise ClusterlabError(
                f"Column {step.column!r} held {kind} when the segments were built, and now does not. Check it."
            )
    for category in like.categories:
        values = table[category.column].dropna()
        if not 1 < len(category.levels) < AXES or len(values) < RECODED_ROWS:  # rare levels are not stored
            continue
        distinct = values.drop_duplicates()
        # Rows from one new shop are no fault; a whole new set of levels is.
        if len(distinct) >= max(2, len(category.levels) / 2) and (category.positions(distinct) < 0).all():
            raise ClusterlabError(
                f"Column {category.column!r} held {listed(map(repr, category.levels))} when the segments were built, "
                f"and now holds only others, such as {as_text(distinct).iloc[0]!r}. Write its values as before."
            )


def _table(source: Any, settings: DataSettings, like: Preparation | None, flags: tuple[str, ...] = ()) -> Customers:
    """The typed rows, or the customers in them if they are a transaction log."""
    table, rfm = typed_table(source, settings.read, _hints(settings, like, flags)), settings.rfm
    if like is None:
        return summarise(table, rfm) if rfm else Customers(table)
    table = with_shares(table, like.columns, rfm)
    if rfm is None or rfm.is_summary(table.columns, like.columns):
        return Customers(table)
    return Customers(with_shares(summarise_like(table, rfm, like), like.columns, rfm))


def _with_mixes(settings: DataSettings, table: pd.DataFrame, mixes: dict[str, list[str]]) -> DataSettings:
    """The settings with each mix of a summarised log as a block, whose name stands for all its shares."""
    mixes = {
        name: [own for own in shares if own in table and table[own].nunique() > 1] for name, shares in mixes.items()
    }
    for option in ("features", "describe", "ignore"):
        if names := getattr(settings, option):
            spelt = tuple(own for name in names for own in mixes.get(name, [name]))
            settings = settings.model_copy(update={option: spelt})
    weights = {own: weight for name, weight in settings.weights.items() for own in mixes.get(name, [name])}
    aside = expanded((*settings.describe, *settings.ignore, *chain(*settings.blocks.values())), table) if mixes else ()
    free = set(expanded(settings.features, table) if mixes and settings.features else table.columns).difference(aside)
    blocks = {name: own for name, shares in mixes.items() if (own := tuple(filter(free.__contains__, shares)))}
    # On one scale, a rare level has no more say than the spending on it.
    whole = [name for name, own in blocks.items() if len(own) == len(mixes[name]) > 1 and settings.distance != "gower"]
    roles = {own: "number" for shares in mixes.values() for own in shares}
    ours = {"blocks": blocks, "within": dict.fromkeys(whole, "share"), "roles": roles}
    return settings.model_copy(update={n: own | getattr(settings, n) for n, own in ours.items()} | {"weights": weights})


def _as_summarised(columns: tuple[Column, ...], settings: DataSettings, given: pd.DataFrame) -> tuple[Column, ...]:
    """Some of a summarised log's columns build only if they are asked to, or if nothing else can.

    A mix has one vote; and as far as it lasts, as many as recency, frequency and monetary value together.
    """
    mixes, building = recall(given, "mixes", {}), {c.name for c in columns if c.use == "builds"}
    idle = building.intersection(recall(given, "asides", ())).difference(settings.weights, settings.features or ())
    idle = set() if idle == building else idle

    def resolved(column: Column) -> Column:
        if column.block in mixes:
            vote = 1 + 2 * recall(given, "reliability", {}).get(column.block, 1)
            return replace(column, vote=vote, form=None, reason=MIX)
        return replace(column, use="describes") if column.name in idle and not column.asked else column

    return tuple(map(resolved, columns))


def _hints(settings: DataSettings, like: Preparation | None, flags: tuple[str, ...]) -> Hints:
    """What the settings, and the table that `like` was fitted on, say about how to read the cells."""
    kinds = {name: KINDS[role] for name, role in settings.roles.items() if role in KINDS}
    kinds |= dict.fromkeys([*settings.ordinal, *settings.asymmetric], "label")
    kinds |= {settings.row_weight: "number"} if settings.row_weight else {}
    if like:
        kinds |= {step.column: "date" if step.date else "number" for step in like.numbers}
        kinds |= {step.column: "text" for step in like.texts}
        kinds |= {step.column: "text" for step in like.categories if not are_numerals(step.levels)}
        flags = tuple(dict.fromkeys([*flags, *(step.column for step in like.categories if _is_flag(step.levels))]))
    if settings.rfm:
        kinds |= kinds_of(settings.rfm)
    asked = {*(settings.features or ()), *settings.weights, *chain(*settings.blocks.values())}
    return Hints(
        kinds,
        flags,
        needed=lambda name: name in kinds if like or settings.rfm else name not in settings.ignore,
        dates_matter=lambda name: name in asked,
        guess_dates=settings.prepare is not False,
        decimal=like.decimal if like else None,
        dayfirst=like.dayfirst if like else None,
        fractions=like.fractions if like else None,
    )


def _with_index(table: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    """Copy a named index, such as the customers of `rfm`, into an ID column; and give its name, if there is one."""
    index, name = table.index, str(table.index.name)
    plain = not isinstance(index, pd.MultiIndex) and index.dtype.kind in "iuO"
    if not plain or index.name is None or name in table.columns or not index.is_unique:
        return table, None
    table = table.copy(deep=False)
    table.insert(0, name, as_text(pd.Series(index, dtype=object)).array if index.dtype == object else index.to_numpy())
    return table, name
