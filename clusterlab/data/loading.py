"""From whatever the user has to `Features`."""

from pathlib import Path
from typing import Any

import pandas as pd

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.features import Column, Features
from clusterlab.core.options import DataSettings
from clusterlab.core.points import Points
from clusterlab.data.fitting import fit
from clusterlab.data.ordering import order_columns, order_rows
from clusterlab.data.preparation import Preparation
from clusterlab.data.reading import read


def to_table(source: Any, settings: DataSettings, like: Preparation | None = None) -> pd.DataFrame:
    table = read(source) if isinstance(source, str | Path) else pd.DataFrame(source)
    return table.rename(columns=str)


def load(source: Any, settings: DataSettings) -> tuple[Features, Preparation]:
    table = to_table(source, settings)
    for name in (*(settings.features or ()), *settings.describe, *settings.ignore):
        if name not in table:
            raise unknown("column", name, table.columns)
    if len(table) < 5:
        raise ClusterlabError(f"The table has {len(table)} rows; segmenting needs at least 5.")
    columns = []
    for name, values in table.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        if settings.prepare and values.is_unique and (name.lower().endswith("id") or not numeric):
            columns.append(Column(name, "identifier", "unused", "a different value on every row"))
            table[name] = values.astype(str)
            continue
        builds = numeric and name in (settings.features or [name]) and name not in settings.describe
        use = "unused" if name in settings.ignore else "builds" if builds else "describes"
        columns.append(Column(name, "number" if numeric else "category", use, "by its type"))
        table[name] = values.astype(float) if numeric else values.astype(str).astype("category")
    by_name = {column.name: column for column in columns}
    names = order_columns(table, [column.name for column in columns if column.use == "builds"])
    order = order_rows(table, names)
    ordered = table.take(order).reset_index(drop=True)
    preparation, steps = fit(ordered, [by_name[name] for name in names], settings)
    identifier = next((column.name for column in columns if column.role == "identifier"), None)
    points = Points(preparation.transform(ordered))
    return Features(
        ordered, points, preparation.sources, order, table.index, tuple(columns), identifier, tuple(steps)
    ), preparation
