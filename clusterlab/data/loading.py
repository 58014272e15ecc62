"""From whatever the user has to `Features`."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings, PrepareOptions, Role
from clusterlab.core.types import Points
from clusterlab.core.wording import counted, listed
from clusterlab.data import rfm
from clusterlab.data.categories import AXES
from clusterlab.data.dataset import Column, Features
from clusterlab.data.fitting import fit, options_for
from clusterlab.data.gower import Gower
from clusterlab.data.numbers import codes_of
from clusterlab.data.ordering import order_columns, order_rows
from clusterlab.data.preparation import Preparation
from clusterlab.data.selection import id_column, select
from clusterlab.io.casting import are_numerals, as_text, fold
from clusterlab.io.frames import FEWEST_ROWS, findings, recall
from clusterlab.io.inference import Hints, Kind
from clusterlab.io.reading import typed_table

RECODED_ROWS = 20
UNSPLIT = re.compile(r"([\t;|,]).*\1")
KINDS: dict[Role, Kind] = {
    "number": "number",
    "date": "date",
    "identifier": "label",
    "category": "label",
    "text": "text",
}


def load(source: Any, settings: DataSettings) -> tuple[Features, Preparation]:
    """Read a path, frame or array, settle what each column is, and fit the preparation."""
    source_table, purchases = _table(source, settings, None)
    if len(source_table) < FEWEST_ROWS:
        raise ClusterlabError(
            f"The table has {counted(len(source_table), 'row')}. Segmenting needs at least {FEWEST_ROWS}: add more."
        )
    _check_is_split(source_table)
    index = str(source_table.index.name) if _index_identifies(source_table) else None
    table = _with_index(source_table).reset_index(drop=True)
    table.attrs = {}  # pandas copies them at every step
    table, columns, doubts = select(table, settings, index)

    by_name = {column.name: column for column in columns}
    building = order_columns(table, (column.name for column in columns if column.use == "builds"))
    describing = sorted(column.name for column in columns if column.use == "describes")
    order = order_rows(table, building + describing)
    table = table.take(order).reset_index(drop=True)

    preparation, steps = fit(table, [by_name[name] for name in building], settings)
    habits = {habit: recall(source_table, habit) for habit in ("decimal", "dayfirst", "log_days")}
    preparation = Preparation.model_validate(dict(preparation) | habits)
    for name in set(building) - set(preparation.columns):
        by_name[name] = replace(by_name[name], use="describes", reason="a related column stands for it")
    columns = tuple(by_name.values())

    codes = {step.column: step.codes for step in preparation.numbers if step.codes and not step.date}
    advice = rfm.looks_like_log(table, columns)
    features = Features(
        table=table,
        points=_points(table, preparation, settings),
        sources=preparation.sources,
        order=order,
        index=source_table.index,
        columns=columns,
        id_column=id_column(table, columns),
        steps=tuple(steps),
        notes=(*advice, *findings(source_table), *doubts),
        purchases=purchases,
        codes=codes | _describing_codes(table, columns, options_for(settings)),
    )
    return features, preparation


def to_table(source: Any, settings: DataSettings, like: Preparation | None = None) -> pd.DataFrame:
    """The rows to assign, in input order, read as the table that `like` was fitted on was."""
    table = _with_index(_table(source, settings, like)[0])
    if like is None:
        return table
    spelt = {fold(name): name for name in table.columns.difference(like.columns, sort=False)}
    absent = [name for name in (*like.columns, *settings.roles) if name not in table]
    table = table.rename(columns={spelt[fold(name)]: name for name in absent if fold(name) in spelt})
    like.require(table)
    _check_alike(table, like)
    return table


def _points(table: pd.DataFrame, preparation: Preparation, settings: DataSettings) -> Points:
    X = preparation.transform(table)
    if (X[-1] == X[0]).all() and (X[0] == X).all():
        raise ClusterlabError(
            "Every row is the same in the columns that build the segments. Choose others with features=."
        )
    if settings.distance == "gower":
        return Points(X, Gower.of(table, preparation.columns, preparation.numbers, settings))
    return Points(X)


def _check_is_split(table: pd.DataFrame) -> None:
    """A frame that was read with the wrong separator has one column, which would pass for text."""
    if table.shape[1] == 1 and (found := UNSPLIT.search(table.columns[0])):
        cells = as_text(table.iloc[:, 0].head(100)).dropna()
        if cells.str.contains(found[1], regex=False).all():
            raise ClusterlabError(
                f"The table's only column seems to be several, parted by {found[1]!r}. "
                "Give Study the file's path, or read it with that separator."
            )


def _check_alike(table: pd.DataFrame, like: Preparation) -> None:
    """A column that is now written another way would pass as gaps, and its rows would be assigned without it."""
    for step in like.numbers:
        if recall(table, "unreadable", {}).get(step.column, 0) > len(table) / 2:
            kind = "dates" if step.date else "numbers"
            raise ClusterlabError(
                f"Column {step.column!r} held {kind} when the segments were built, and now does not. Check it."
            )
    for category in like.categories:
        values = table[category.column].dropna()
        if len(category.levels) >= AXES or len(values) < RECODED_ROWS:  # rare levels of a long list are not stored
            continue
        distinct = values.drop_duplicates()
        # Rows from one new shop are no fault; a whole new set of levels is.
        if len(distinct) >= max(2, len(category.levels) / 2) and (category.positions(distinct) < 0).all():
            raise ClusterlabError(
                f"Column {category.column!r} held {listed(map(repr, category.levels))} when the segments were built, "
                f"and now holds only others, such as {as_text(distinct).iloc[0]!r}. Write its values as before."
            )


def _table(source: Any, settings: DataSettings, like: Preparation | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The typed rows and, if they summarise a transaction log, who bought what."""
    table = typed_table(source, settings.read, _hints(settings, like))
    summarised = like is not None and set(like.columns) <= set(table.columns)
    if settings.rfm is None or summarised:
        return table, None
    return rfm.summarise(table, settings.rfm, like.log_days if like else None)


def _hints(settings: DataSettings, like: Preparation | None) -> Hints:
    """What the settings, and the table that `like` was fitted on, say about how to read the cells."""
    kinds = {name: KINDS[role] for name, role in settings.roles.items() if role in KINDS}
    kinds |= dict.fromkeys([*settings.ordinal, *settings.asymmetric], "label")
    if like:
        kinds |= {step.column: "date" if step.date else "number" for step in like.numbers}
        kinds |= {step.column: "text" for step in like.texts}
        kinds |= {step.column: "text" for step in like.categories if not are_numerals(step.levels)}
    if settings.rfm:
        kinds |= rfm.kinds(settings.rfm)
    return Hints(
        kinds,
        needed=lambda name: name in kinds if like or settings.rfm else name not in settings.ignore,
        dates_matter=lambda name: name in (settings.features or ()),
        guess_dates=settings.prepare is not False,
        decimal=like.decimal if like else None,
        dayfirst=like.dayfirst if like else None,
    )


def _describing_codes(
    table: pd.DataFrame, columns: tuple[Column, ...], options: PrepareOptions
) -> dict[str, tuple[float, ...]]:
    names = [column.name for column in columns if (column.role, column.use) == ("number", "describes")]
    return {name: codes for name in names if (codes := codes_of(name, np.sort(table[name].dropna()), options))}


def _index_identifies(table: pd.DataFrame) -> bool:
    index = table.index
    plain = not isinstance(index, pd.MultiIndex) and index.dtype.kind in "iuO"
    return plain and index.name is not None and str(index.name) not in table.columns and index.is_unique


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    """A named index, such as the customers of `rfm`, is the table's identifier."""
    if _index_identifies(table):
        table = table.copy(deep=False)
        table.insert(0, str(table.index.name), table.index.to_numpy())
    return table
