"""Tables written for other systems, in which users' text stays text."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.palette import colour
from clusterlab.core.stored import PathLike, replacing
from clusterlab.data.casting import as_text

FORMULA = r"[=+\-@\t\r]"
SIGNED_NUMBER = r"[+-]?\d+(\.\d+)?"
SHEET_ROWS = 1_048_575  # Excel's limit, less the heads
CELL_CHARACTERS = 32_767
HEAD = {"bold": True, "bottom": 1, "valign": "vcenter", "text_wrap": True}


def listed(assigned: pd.DataFrame, ids: pd.Series | None, start: int = 0) -> pd.DataFrame:
    """A line per input row, in order: its position from `start`, its identifier if it has one, then `assigned`."""
    table = assigned.reset_index(drop=True)
    if ids is None and assigned.index.name is not None:
        ids = assigned.index.to_series().rename(str(assigned.index.name))
    if ids is not None:
        name = f"input_{ids.name}" if ids.name in ("row", *table.columns) else ids.name
        table.insert(0, name, as_text(ids).array)
    table.insert(0, "row", range(start, start + len(table)))
    return table


def write_assignments(assigned: pd.DataFrame, ids: pd.Series | None, path: PathLike) -> None:
    """As a workbook or Parquet if the name of the file says so, and otherwise as CSV."""
    table, suffix = listed(assigned, ids), Path(path).suffix.lower()
    if suffix == ".xlsx":
        with workbook(path) as book:
            book.data("Assignments", table)
    elif suffix == ".parquet":
        with replacing(path) as draft:
            table.to_parquet(draft, index=False)
    else:
        write_csv(table, path)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with replacing(path) as draft:
        draft.write_bytes(csv_bytes(table, heads=True))


def csv_bytes(table: pd.DataFrame, *, heads: bool) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe, lines = table.copy(deep=False), io.BytesIO()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _defused(table[name].astype("str"))
    if heads:
        names = _defused(table.columns.to_series().astype("str"))
        names = names.mask(names.str.contains(r'[,;"\r\n\t]'), '"' + names.str.replace('"', '""') + '"')
        lines.write(",".join(names).encode() + b"\n")
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), lines, csv.WriteOptions(include_header=False))
    return lines.getvalue()


def restored(text: pd.Series) -> pd.Series:
    """Text as it was before `write_csv`."""
    return text.mask(text.str.match(f"'{FORMULA}"), text.str[1:])


def _defused(text: pd.Series) -> pd.Series:
    risky = text.str.match(FORMULA)
    return text.mask(risky & ~text.str.fullmatch(SIGNED_NUMBER), "'" + text) if risky.any() else text


class Book:
    """An Excel workbook, written a row at a time from the top of each sheet."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._styles: dict[tuple[Any, ...], Any] = {}

    def sheet(self, name: str, widths: Sequence[float]) -> Any:
        sheet = self._book.add_worksheet(name)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def style(self, **look: Any) -> Any:
        if (key := tuple(sorted(look.items()))) not in self._styles:
            self._styles[key] = self._book.add_format(look)
        return self._styles[key]

    def swatch(self, segment: int, **look: Any) -> Any:
        """The segment's colour, under whichever of black and white reads better."""
        red, green, blue = bytes.fromhex(colour(segment)[1:])
        ink = "#000000" if 0.3 * red + 0.59 * green + 0.11 * blue > 125 else "#ffffff"
        return self.style(**{"bg_color": colour(segment), "font_color": ink, "align": "center"} | look)

    @staticmethod
    def put(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
        """Never `write`, which makes formulas and links of text."""
        if isinstance(value, str):
            if value.startswith("<r>"):  # XlsxWriter would take it for markup of its own
                sheet.write_rich_string(
                    row, column, value[0], value[1], value[2:CELL_CHARACTERS], *filter(None, [style])
                )
            else:
                sheet.write_string(row, column, value[:CELL_CHARACTERS], style)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, style)
        elif value is not None and math.isfinite(value):
            sheet.write_number(row, column, value, style)
        else:
            sheet.write_blank(row, column, None, style)

    def data(self, name: str, table: pd.DataFrame) -> None:
        """A table to sort and filter, continued on further sheets past Excel's last row."""
        texts = table.head(1000).select_dtypes("str")
        longest = {column: texts[column].str.len().fillna(0).to_numpy().max(initial=0) for column in texts}
        widths = [min(max(len(column) + 6, longest.get(column, 0) + 2, 13), 50) for column in table]
        swatches = {number: self.swatch(number) for number in table["segment"].unique().tolist()}
        coloured = table.columns.get_loc("segment")
        for page, start in enumerate(range(0, max(len(table), 1), SHEET_ROWS), 1):
            part, sheet = table.iloc[start : start + SHEET_ROWS], self.sheet(name + f" {page}" * (page > 1), widths)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(part), part.shape[1] - 1)
            for column, head in enumerate(part):
                side = "left" if head in texts else "right" if part[head].dtype.kind == "f" else "center"
                sheet.set_column(column, column, widths[column], self.style(align=side))
                self.put(sheet, 0, column, head, self.style(**HEAD, align=side, indent=2 * (side == "right")))
            for row, values in enumerate(zip(*(part[head].tolist() for head in part), strict=True), 1):
                for column, value in enumerate(values):
                    self.put(sheet, row, column, value, swatches[value] if column == coloured else None)


@contextmanager
def workbook(path: PathLike) -> Iterator[Book]:
    import xlsxwriter

    if Path(path).suffix.lower() != ".xlsx":
        raise ClusterlabError(f"Excel would not open {str(path)!r}. End the name in .xlsx.")
    with replacing(path) as draft, draft.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True})
        yield Book(book)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the file system's own complaint
