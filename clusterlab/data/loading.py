"""From whatever the user has to `Features`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.features import Column, Features
from clusterlab.core.options import DataSettings
from clusterlab.core.points import Points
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
    names = [column.name for column in columns if column.use == "builds"]
    values = table[names].to_numpy(float)
    order = np.lexsort(values.T[::-1])
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    if not settings.prepare:
        centres, scales = np.zeros(len(names)), np.ones(len(names))
    preparation = Preparation(columns=tuple(names), centres=tuple(centres), scales=tuple(np.where(scales, scales, 1)))
    ordered = table.take(order).reset_index(drop=True)
    identifier = next((column.name for column in columns if column.role == "identifier"), None)
    points = Points(preparation.transform(ordered))
    steps = ("Numbers were put on the same scale.",)
    return Features(ordered, points, tuple(names), order, table.index, tuple(columns), identifier, steps), preparation
