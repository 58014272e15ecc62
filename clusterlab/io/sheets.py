"""The sheet that holds a workbook's table, as text cells. calamine parses; openpyxl tells how numbers are shown."""

import re
import warnings
from datetime import date, timedelta
from itertools import zip_longest
from pathlib import Path
from statistics import mode

import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.settings import ReadOptions
from clusterlab.core.wording import counted, listed
from clusterlab.io.frames import FEWEST_ROWS, check_shape, note
from clusterlab.io.layout import HEAD_ROWS, find_layout
from clusterlab.io.trimming import trim

LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format; a quoted % multiplies nothing


def read_sheet(path: Path, options: ReadOptions, fractions: bool | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        wanted = [options.sheet] if options.sheet else shown
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise ClusterlabError(
                f"A sheet of {path.name!r} spans more than 100,000,000 cells, which is the limit. Delete any stray "
                "cell far below or beside the table, or save the table as CSV."
            ) from None
        raise ClusterlabError(
            f"{path.name!r} is not a readable workbook: it is damaged, locked or another kind of document. "
            "Save the table again as .xlsx or CSV."
        ) from None
    name = _data_sheet({name: (sheet.height, sheet.width) for name, sheet in sheets.items()})
    check_shape(sheets[name].height, sheets[name].width)
    rows = sheets[name].to_python(skip_empty_area=False)
    layout = find_layout([list(map(_text, row)) for row in rows[: HEAD_ROWS + (options.header or 0)]], options.header)
    forms = [] if fractions else _number_formats(path, name, layout.start)
    forms += [""] * len(layout.names)
    cells = ([text or None for text in map(_text, row, forms)] for row in rows[layout.start :])
    table = trim(pd.DataFrame(cells, columns=layout.names, dtype=TEXT), layout)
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


def _number_formats(path: Path, sheet: str, start: int) -> list[str]:
    """The usual format of each column's first numbers. Only .xlsx and .xlsm files tell."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            cells = load_workbook(file, read_only=True, data_only=True, keep_links=False)[sheet]
            cells.reset_dimensions()  # some programs state them wrongly
            columns = zip_longest(*cells.iter_rows(start + 1, start + HEAD_ROWS))
            forms = [[c.number_format for c in own if c and not isinstance(c.value, str | None)] for own in columns]
    except Exception:  # of many types, for other workbooks and for styles that it dislikes
        return []
    return [LITERAL.sub("", mode(own or [""])) for own in forms]


def _text(cell: object, form: str = "") -> str:
    """Spell a cell as a CSV file would, but unrounded."""
    if (
        isinstance(cell, date) and cell.year == 1900 and "h" in form and "y" not in form
    ):  # over a day, in a clock's format
        cell = pd.Timestamp(cell) - pd.Timestamp("1899-12-31")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if not isinstance(cell, float):
        return str(cell).strip()
    text = f"{100 * cell:.15g}" if "%" in form else repr(cell).removesuffix(".0")
    if form.startswith("000") and not form.strip("0"):
        return text.zfill(len(form))  # a postcode or an ID
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text  # 1.234 could be taken for thousands
