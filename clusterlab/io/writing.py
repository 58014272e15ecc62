"""Tables written for other systems: CSV, Parquet and Excel. Users' text stays text."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, replacing
from clusterlab.core.style import colour
from clusterlab.io.casting import as_text, spelt
from clusterlab.io.frames import as_frame

FORMULA = r"[=+\-@\t\r]"
SIGNED_NUMBER = r"[+-]\d[\d .()-]*([eE]\d+)?"  # a telephone number too, which can run nothing
UNWRITTEN = (".xls", ".xlsm", ".ods", ".json", ".gz", ".zip", ".feather", ".pq", ".tsv")  # names that CSV would belie

SHEET_ROWS = 1_048_575  # Excel's limit, less the header
CELL_CHARACTERS = 32_767
FIRST_DAY = date(1900, 3, 1)  # spreadsheets disagree on earlier ones, or cannot hold them
DAY = "yyyy-mm-dd"
HEAD = {"bold": True, "bottom": 1, "valign": "vcenter", "text_wrap": True}
MEASURED_ROWS, NARROWEST, WIDEST = 1_000, 13, 50
FILTER_BUTTON = 6  # characters


def by_row(assigned: pd.DataFrame, ids: pd.Series | None, start: int = 0) -> pd.DataFrame:
    """A line per input row, in order: its position from `start`, its ID if it has one, then `assigned`."""
    table = assigned.reset_index(drop=True)
    if ids is None and assigned.index.name is not None:
        ids = pd.Series(assigned.index, dtype=assigned.index.dtype, name=str(assigned.index.name))
    if ids is not None:
        name = f"input_{ids.name}" if ids.name in ("row", *table.columns) else ids.name
        table.insert(0, name, as_text(ids).array)
    table.insert(0, "row", range(start, start + len(table)))
    return table


def write(tables: Iterable[pd.DataFrame], path: PathLike) -> None:
    """One or more tables from `by_row`, end to end: as a workbook or Parquet if the name says so, or else as CSV."""
    suffix = Path(path).suffix.lower()
    if suffix in UNWRITTEN:
        raise ClusterlabError(f"Cannot write a {suffix} file. End the name in .csv, .xlsx or .parquet.")
    rest = iter(tables)
    first = next(rest)  # most faults in the data show here, before any folder is made
    if suffix == ".xlsx":
        with workbook(path) as book:
            book.data("Assignments", pd.concat([first, *rest]))
    elif suffix == ".parquet":
        from pyarrow import parquet

        schema = _arrow(first).schema
        with replacing(path) as draft, draft.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
            for table in chain([first], rest):
                writer.write_table(_arrow(table))
    else:
        with replacing(path) as draft, draft.open("wb") as file:
            file.write(csv_bytes(first, heads=True))
            file.writelines(csv_bytes(table, heads=False) for table in rest)


def parquet_bytes(frame: Any) -> bytes:
    """Any frame as a Parquet file that loads as the frame does."""
    table = as_frame(frame)
    if isinstance(table.index, pd.MultiIndex) or table.index.dtype == object:
        table.index = pd.Index(table.index.to_flat_index().map(spelt), dtype=TEXT, name=table.index.name)
    name = table.index.name
    return table.rename_axis(None if name is None or str(name) in table.columns else str(name)).to_parquet()


def csv_bytes(table: pd.DataFrame, *, heads: bool) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe, lines = table.copy(deep=False), io.BytesIO()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _defused(table[name].astype(TEXT))
    if heads:  # Arrow would quote every one
        names = _defused(table.columns.to_series().astype(TEXT))
        names = names.mask(names.str.contains(r'[,;"\r\n\t]'), '"' + names.str.replace('"', '""') + '"')
        lines.write(",".join(names).encode() + b"\n")
    csv.write_csv(_arrow(safe), lines, csv.WriteOptions(include_header=False))
    return lines.getvalue()


def restored(text: pd.Series) -> pd.Series:
    """Text as it was before `csv_bytes`."""
    return text.mask(text.str.match(f"'{FORMULA}"), text.str[1:])


def _defused(text: pd.Series) -> pd.Series:
    risky = text.str.match(FORMULA)
    return text.mask(risky & ~text.str.fullmatch(SIGNED_NUMBER), "'" + text) if risky.any() else text


def _arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False)


class Book:
    """Written a row at a time, from the top of each sheet."""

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

    def put(self, sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
        """Never `write`, which makes formulas and links of text."""
        if isinstance(value, str) and value.startswith("<r>"):  # XlsxWriter's own markup, unless it comes in pieces
            pieces = value[0], value[1], value[2:CELL_CHARACTERS]
            sheet.write_rich_string(row, column, *pieces, *([style] if style else []))
        elif isinstance(value, str):
            sheet.write_string(row, column, value[:CELL_CHARACTERS], style)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, style)
        elif isinstance(value, date) and value < FIRST_DAY:
            sheet.write_string(row, column, value.isoformat(), style)
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value, style or self.style(num_format=DAY, align="right"))
        elif value is not None and math.isfinite(value):
            sheet.write_number(row, column, value, style)
        else:
            sheet.write_blank(row, column, None, style)

    def data(self, name: str, table: pd.DataFrame, **formats: str) -> None:
        """A table with a `segment` column, to sort and filter. Past Excel's last row it continues on further sheets.

        `formats` are Excel's number formats, by column.
        """
        swatches = {number: self.swatch(number) for number in table["segment"].unique().tolist()}
        coloured = table.columns.get_loc("segment")
        for page, start in enumerate(range(0, max(len(table), 1), SHEET_ROWS), 1):
            part = table.iloc[start : start + SHEET_ROWS]
            sheet = self._headed(name if page == 1 else f"{name} {page}", part, formats)
            for row, values in enumerate(zip(*(part[head].tolist() for head in part), strict=True), 1):
                for column, value in enumerate(values):
                    self.put(sheet, row, column, value, swatches[value] if column == coloured else None)

    def _headed(self, name: str, table: pd.DataFrame, formats: dict[str, str]) -> Any:
        sheet = self.sheet(name, [])
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
        for column, (head, values) in enumerate(table.head(MEASURED_ROWS).items()):
            side, longest = "center" if values.dtype.kind in "biu" else "right", 0
            if values.dtype == TEXT:
                side, longest = "left", max(map(len, values.dropna()), default=0)
            width = min(max(len(head) + FILTER_BUTTON, longest + 2, NARROWEST), WIDEST)
            sheet.set_column(column, column, width, self.style(align=side, num_format=formats.get(head, "General")))
            self.put(sheet, 0, column, head, self.style(**HEAD, align=side, indent=2 if side == "right" else 0))
        return sheet


@contextmanager
def workbook(path: PathLike) -> Iterator[Book]:
    import xlsxwriter

    if Path(path).suffix.lower() != ".xlsx":
        raise ClusterlabError(f"Excel would not open {str(path)!r}. End the name in .xlsx.")
    # XlsxWriter keeps each sheet's rows in a temporary file, which it would leave behind after a failure.
    with replacing(path) as draft, draft.open("wb") as file, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        yield Book(book)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the file system's own complaint
