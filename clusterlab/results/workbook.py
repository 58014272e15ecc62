"""The segments as an Excel workbook: who they are, how they compare, and who is in which."""

import math
import textwrap
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clusterlab.analysis import stability
from clusterlab.analysis.identifiers import identify
from clusterlab.core.files import PathLike
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import capital
from clusterlab.display.identifiers import describe
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.io.writing import DAY, HEAD, Book, by_row, workbook
from clusterlab.results.segments import Segments

TOP = 3  # the row of the heads, under the title and its note
LINE_POINTS, PADDING_POINTS = 15, 6
CELL = {"valign": "vcenter", "text_wrap": True, "bottom": 1, "bottom_color": "#e3e6ea"}
TEXT = {"align": "left", "indent": 1}
SHADES = {1: {"bg_color": "#fddfb5", "bold": True}, -1: {"bg_color": "#dcd9ec", "bold": True}}  # as in the heat map
AMOUNTS = ["mean", "median", "low", "high"]
MEAN_FIGURES = 6
DETAILS = ["segment", "segment_name", "column", "level", "rows", *AMOUNTS, "share", "effect"]


class Column(NamedTuple):
    """Of the first sheet."""

    head: str
    width: int  # in characters
    look: dict[str, Any]
    values: Mapping[int, Any]  # by segment


def write(segments: Segments, path: PathLike) -> None:
    answer = segments._answer
    with workbook(path) as book:
        _overview(book, segments)
        if len(answer.profile.table):
            table = _with_dates(answer.profile.table, answer.vocabulary)
            _comparison(book, segments, table)
            _details(book, segments, table)
        book.data("Assignments", by_row(segments.table, answer.ids))


def _with_dates(profile: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """A profile's table, with dates where it counts days since 1970."""
    names, dated = [*AMOUNTS, "overall_median"], profile["column"].isin(vocabulary.dates)
    table = profile.astype(dict.fromkeys(names, object))
    for name in names:
        days = profile.loc[dated, name].dropna()
        table.loc[days.index, name] = [date(1970, 1, 1) + timedelta(days=day) for day in days]
    return table


def _overview(book: Book, segments: Segments) -> None:
    answer = segments._answer
    profile, settings = answer.profile, answer.workspace.settings
    sizes = profile.all_sizes
    columns = _overview_columns(segments, sizes)
    title = settings.title or f"{segments.k} segments of {answer.vocabulary.count(profile.rows)}"
    note = segments.verdict().reasons[0]
    sheet = _titled(book, "Segments", [9, *(column.width for column in columns)], title, note)

    sheet.set_row(TOP, _height(2))
    book.put(sheet, TOP, 0, "Segment", book.style(**HEAD))
    for place, column in enumerate(columns, 1):
        side = {"align": "right"} if "num_format" in column.look else TEXT
        book.put(sheet, TOP, place, column.head, book.style(**HEAD, **side))
    for row, number in enumerate(sizes.index.tolist(), TOP + 1):
        sheet.set_row(row, _height(max(_lines(column.values.get(number), column.width) for column in columns)))
        book.put(sheet, row, 0, number, book.swatch(number, bold=True, valign="vcenter"))
        for place, column in enumerate(columns, 1):
            book.put(sheet, row, place, column.values.get(number), book.style(**CELL, **column.look))


def _overview_columns(segments: Segments, sizes: pd.Series) -> list[Column]:
    answer = segments._answer
    profile, vocabulary, workspace = answer.profile, answer.vocabulary, answer.workspace
    columns = [
        Column("Name", 30, TEXT | {"bold": True}, {**segments.names, NO_SEGMENT: NO_SEGMENT_NAME}),
        Column(capital(vocabulary.noun), 12, {"num_format": "#,##0"}, sizes),
        Column("Share", 9, {"num_format": "0.0%"}, sizes / profile.rows),
    ]
    if workspace.value and profile.value_shares is not None:
        worth = {**profile.value_shares, NO_SEGMENT: 1 - profile.value_shares.sum()}
        columns.append(Column(f"Share of {vocabulary.phrase(workspace.value)}", 14, {"num_format": "0.0%"}, worth))
    columns.append(Column("Who they are", 46, TEXT, segments.profile().sentences))
    if identifiers := identify(workspace, answer.choice):
        sentences = {number: describe(own, vocabulary) for number, own in identifiers.items()}
        columns.append(Column("How to spot them", 46, TEXT, sentences))
    grades = {number: capital(stability.grade(jaccard)) for number, jaccard in segments.stability.items()}
    return [*columns, Column("Stability", 16, TEXT, grades)]


def _comparison(book: Book, segments: Segments, table: pd.DataFrame) -> None:
    answer = segments._answer
    vocabulary, names = answer.vocabulary, segments.names
    note = "The middle (median) member's value, or the share in a category. Orange is above everyone, purple below."
    sheet = _titled(book, "Profiles", [38, *[17] * (len(names) + 1)], "How the segments compare", note)
    sheet.freeze_panes(TOP + 1, 1)
    sheet.repeat_rows(TOP)
    sheet.set_row(TOP, _height(min(max(_lines(name, 17) for name in names.values()), 6)))
    book.put(sheet, TOP, 0, "Measure", book.style(**HEAD))
    for place, (number, name) in enumerate(names.items(), 1):
        book.put(sheet, TOP, place, name, book.swatch(number, **HEAD))
    book.put(sheet, TOP, len(names) + 1, "Everyone", book.style(**HEAD, align="center"))

    table = table.set_index("column").loc[answer.profile.columns()].reset_index()
    measures = table[~vocabulary.noes(table)].groupby(["column", "level"], dropna=False, sort=False)
    for row, ((column, level), lines) in enumerate(measures, TOP + 1):
        if pd.isna(level):
            measure, label, figures = "median", vocabulary.labels[column], _format(column, lines["median"], vocabulary)
        else:
            measure, label, figures = "share", vocabulary.level(column, level), "0%"
        look = CELL | {"align": "center", "num_format": figures}
        book.put(sheet, row, 0, label, book.style(**CELL))
        own = lines.set_index("segment").reindex(list(names))
        for place, (value, direction) in enumerate(zip(own[measure], own["direction"], strict=True), 1):
            book.put(sheet, row, place, value, book.style(**look, **SHADES.get(direction, {})))
        book.put(sheet, row, len(names) + 1, lines[f"overall_{measure}"].iloc[0], book.style(**look, italic=True))


def _details(book: Book, segments: Segments, table: pd.DataFrame) -> None:
    table = table.assign(segment_name=table["segment"].map(segments.names)).sort_values("segment", kind="stable")
    table["mean"] = table["mean"].map(
        lambda mean: float(f"{mean:.{MEAN_FIGURES}g}") if isinstance(mean, float) else mean
    )
    book.data("Details", table[DETAILS], share="0.0%", effect="0.00")


def _format(column: str, medians: pd.Series, vocabulary: Vocabulary) -> str:
    """About three figures; the cell keeps them all."""
    if column in vocabulary.dates:
        return DAY
    values = medians.astype(float).dropna().to_numpy()
    largest = np.abs(values).max(initial=0)
    if largest >= 100 or not (values % 1).any():
        return "#,##0" if "," in vocabulary.amount(column, largest) else "0"  # a year has no comma
    figures = 3 if largest >= 1 else 2
    return "0." + "0" * min(figures - 1 - math.floor(math.log10(largest)), 10)


def _titled(book: Book, name: str, widths: list[int], title: str, note: str) -> Any:
    sheet = book.sheet(name, widths)
    sheet.hide_gridlines(2)
    sheet.set_row(0, 26)
    book.put(sheet, 0, 0, title, book.style(bold=True, font_size=16))
    book.put(sheet, 1, 0, note, book.style(font_color="#5c6672"))
    return sheet


def _lines(value: Any, width: int) -> int:
    """How many a cell wraps to: a row whose height is set does not grow by itself."""
    return len(textwrap.wrap(value, width - 2)) if isinstance(value, str) else 1


def _height(lines: int) -> int:
    return LINE_POINTS * lines + PADDING_POINTS
