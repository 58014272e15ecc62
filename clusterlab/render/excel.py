"""Exhibits as an Excel workbook, a sheet each."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from clusterlab.core.files import PathLike
from clusterlab.io.writing import HEAD, Book, workbook
from clusterlab.render.blocks import Cell, Grid, Table
from clusterlab.render.exhibit import Exhibit

TOP = 3  # the row of the heads, under the heading and its text
LINE_POINTS, PADDING_POINTS = 15, 6
MOST_HEAD_LINES, TEXT_COLUMNS = 6, 7
BODY = {"valign": "vcenter", "text_wrap": True, "bottom": 1, "bottom_color": "#e3e6ea"}
SOFT = {"font_color": "#5c6672"}
LOOKS: dict[str, dict[str, Any]] = {
    "text": {"align": "left", "indent": 1},
    "name": {"align": "left", "indent": 1, "bold": True},
    "figure": {"align": "right"},
    "centred": {"align": "center"},
    "above": {"align": "center", "bold": True, "bg_color": "#fddfb5"},  # as in the heat map
    "below": {"align": "center", "bold": True, "bg_color": "#dcd9ec"},
    "note": {"align": "right", "italic": True, **SOFT},
    "section": {"bold": True, "bg_color": "#eef0f3"},
    "overall": {"align": "center", "italic": True},
}


def write(sheets: Mapping[str, Exhibit], path: PathLike) -> None:
    """Each exhibit holds one block: a `Grid`, set under its heading, or a `Table`, left bare to sort and filter."""
    with workbook(path) as book:
        for name, exhibit in sheets.items():
            match exhibit.blocks:
                case [Table() as table]:
                    book.data(name, table.frame, **table.formats)
                case [Grid() as grid]:
                    _lay_out(book, book.sheet(name, grid.widths), exhibit, grid)
                case _:
                    raise TypeError(f"The sheet {name!r} needs one Grid or Table.")


def title(book: Book, sheet: Any, exhibit: Exhibit, widths: Sequence[int]) -> None:
    """The heading, and the text wrapped across columns of these `widths`."""
    text, look = " ".join(exhibit.paragraphs), book.style(**SOFT, text_wrap=True, valign="top")
    sheet.hide_gridlines(2)
    sheet.repeat_rows(TOP)
    sheet.set_row(0, 26)
    book.put(sheet, 0, 0, exhibit.heading, book.style(bold=True, font_size=16))
    sheet.set_row(1, LINE_POINTS * lines(Cell(text), sum(widths)) + PADDING_POINTS)
    sheet.merge_range(1, 0, 1, len(widths) - 1, "", look)
    book.put(sheet, 1, 0, text, look)


def _lay_out(book: Book, sheet: Any, exhibit: Exhibit, grid: Grid) -> None:
    title(book, sheet, exhibit, grid.widths[:TEXT_COLUMNS])
    sheet.freeze_panes(TOP + 1, 1)
    for row, cells in enumerate(grid.rows, TOP):
        most = max(map(lines, cells, grid.widths))  # a row whose height is set does not grow by itself
        sheet.set_row(row, LINE_POINTS * (min(most, MOST_HEAD_LINES) if row == TOP else most) + PADDING_POINTS)
        filler = Cell(None, "section" if cells[0].look == "section" else "text")
        for column, cell in enumerate([*cells, *[filler] * (len(grid.widths) - len(cells))]):
            look = (HEAD if row == TOP else BODY) | {"num_format": cell.format}
            if cell.look == "segment":
                book.put(sheet, row, column, cell.value, book.swatch(cell.segment, **look | {"bold": True}))
            else:
                book.put(sheet, row, column, cell.value, book.style(**look | LOOKS[cell.look]))


def lines(cell: Cell, width: int) -> int:
    return len(textwrap.wrap(cell.value, width - 2)) if isinstance(cell.value, str) else 1
