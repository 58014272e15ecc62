"""A path as a typed frame: tell the format, read the cells, then infer their types."""

import gzip
import zipfile
import zlib
from io import BufferedIOBase
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.files import as_path, explained
from clusterlab.core.settings import ReadOptions
from clusterlab.core.wording import counted, listed
from clusterlab.io.delimited import read_cells
from clusterlab.io.frames import FEWEST_ROWS, as_frame, check_bytes, check_shape, note
from clusterlab.io.inference import Hints, infer
from clusterlab.io.layout import HEAD_ROWS, find_layout, trim
from clusterlab.io.parquet import PARQUET, Folder, read_parquet

GZIP, WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
CHUNK_BYTES = 2**22


def read(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a table from a file, with numbers, dates and missing values recognised.

    Titles, units, totals and empty rows are set aside. The options are needed only where a file is ambiguous, and
    the error then names the one to give.

    Parameters
    ----------
    path : str or path
        A CSV, TSV or space-aligned file (gzipped or not), a workbook, or a Parquet file or folder of them.
    encoding : str, optional
        The text encoding, if not UTF-8, UTF-16 or cp1252.
    sheet : str, optional
        The name of the workbook's sheet that holds the table.
    separator : str, optional
        The character between cells; " " for any run of spaces and tabs.
    header : int, optional
        The line that holds the column names, counting from 1; 0 if there is none.
    decimal : {".", ","}, optional
        The decimal mark, which settles what 1,234 means.
    dayfirst : bool, optional
        Whether 01/02/2024 is the first of February.
    missing : list of str, optional
        Further cell values that mean a missing value.

    Returns
    -------
    pandas.DataFrame
        What was set aside is noted in its `attrs`, and a study reports it.
    """
    return typed_table(path, ReadOptions.of(**options), Hints(dates_matter=lambda name: True))


def typed_table(source: Any, options: ReadOptions, hints: Hints) -> pd.DataFrame:
    """Load a path or a table in memory, and parse the numbers and dates that were written as text."""
    if not isinstance(source, str | PathLike):
        return infer(as_frame(source), options, hints)
    path = as_path(source)
    with explained("read", path):
        try:
            table, separator = _cells(path, options)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise ClusterlabError(f"{path.name!r} is damaged or cut short. Copy or export it again.") from None
    table = infer(table, options, hints, separator)
    pa.default_memory_pool().release_unused()  # the text cells, which are several times the size of the numbers
    return table


def _cells(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, str | None]:
    """Read the cells and their separator. The first bytes tell the format, as extensions are often wrong."""
    if path.is_dir():
        return Folder(path).read(), None
    with path.open("rb") as file:
        start = file.read(4)
        if start == PARQUET:
            return read_parquet(file, path.name), None
    if start in WORKBOOKS:
        return _read_sheet(path, options), ";"  # as in such a file, numbers typed as text may have either mark
    check_bytes(path.stat().st_size)
    with gzip.open(path) if start.startswith(GZIP) else path.open("rb") as text:
        _check_size(text)
        text.seek(0)
        return read_cells(text.read(), options)


def _check_size(file: BufferedIOBase) -> None:
    """Measure a text file before any of it is kept, since a small one can unpack to any size."""
    rows = -1  # the names are no row
    while chunk := file.read(CHUNK_BYTES):
        rows += chunk.count(b"\n") or chunk.count(b"\r")
        check_bytes(file.tell())
        check_shape(rows, 1)


def _read_sheet(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read the sheet that holds a workbook's table, as text cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_bytes(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([options.sheet] if options.sheet else shown)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        if "Cell limit" in str(error):
            raise ClusterlabError(
                f"A sheet of {path.name!r} spans more than 100,000,000 cells, which is the limit. Delete any stray "
                "cell far below or beside the table, or save the table as CSV."
            ) from None
        raise ClusterlabError(
            f"{path.name!r} is not a readable workbook: it is damaged, locked or another kind of archive. "
            "Save the table again as .xlsx or CSV."
        ) from None
    name = _data_sheet({name: (sheet.height, sheet.width) for name, sheet in sheets.items()})
    check_shape(sheets[name].height, sheets[name].width)
    rows = [[_text(cell) for cell in row] for row in sheets[name].to_python(skip_empty_area=False)]
    layout = find_layout(rows[: HEAD_ROWS + (options.header or 0)], options.header)
    cells = pd.DataFrame(rows[layout.start :], columns=layout.names, dtype="str")
    table = trim(cells.where(cells != ""), layout)
    if others := sum(sheet.height > 0 for sheet in sheets.values()) - 1:
        message = f"The table is the sheet {name!r}; the workbook's {counted(others, 'other sheet')} went unread."
        note(table, "other_sheets", message, f'read={{"sheet": {name!r}}}')
    return table


def _data_sheet(shapes: dict[str, tuple[int, int]]) -> str:
    """Choose the sheet that dwarfs the others, or ask."""
    sizes = {name: rows * columns for name, (rows, columns) in shapes.items()}
    if not any(sizes.values()):
        raise ClusterlabError("The workbook is empty. Export the table again.")
    tables = [name for name, (rows, columns) in shapes.items() if rows > FEWEST_ROWS and columns > 1] or list(shapes)
    largest = max(tables, key=sizes.__getitem__)
    rivals = [repr(name) for name in tables if sizes[name] > sizes[largest] / 3]
    if len(rivals) > 1:
        raise ClusterlabError(
            f"The workbook has tables on the sheets {listed(rivals)}. Choose one with the read option sheet=."
        )
    return largest


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text  # 1.234 could be taken for thousands
