"""Tables written for other systems, in which users' text stays text."""

import pandas as pd

from clusterlab.core.stored import PathLike, replacing

FORMULA = r"[=+\-@\t\r]"
SIGNED_NUMBER = r"[+-]?\d+(\.\d+)?"


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = _defused(table[name].astype("str"))
    safe.columns = _defused(table.columns.to_series().astype("str"))
    with replacing(path) as draft:
        safe.to_csv(draft, index=False, lineterminator="\n")


def _defused(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER), "'" + text)


def write_assignments(assigned: pd.DataFrame, ids: pd.Series | None, path: PathLike) -> None:
    """A line per input row, in order: its position from 0, its identifier if it has one, then `assigned`."""
    table = assigned.reset_index(drop=True)
    if ids is None and assigned.index.name is not None:
        ids = assigned.index.to_series().rename(str(assigned.index.name))
    if ids is not None:
        table.insert(0, f"input_{ids.name}" if ids.name in ("row", *table.columns) else ids.name, ids.array)
    table.insert(0, "row", range(len(table)))
    write_csv(table, path)
