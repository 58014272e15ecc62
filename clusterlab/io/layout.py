"""Where the data lies in a sheet: below its titles, column names and units, and above its totals and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, mode

import numpy as np
import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Rows, Vector
from clusterlab.core.wording import counted, listed
from clusterlab.io.answers import is_no_answer, parts
from clusterlab.io.captions import caption
from clusterlab.io.exports import IMPORT_ID, Row, find_header
from clusterlab.io.frames import check_shape, note
from clusterlab.io.literals import NO_VALUE, Amounts, looks_numeric, mostly_numbers

HEAD_ROWS = 300
COMMENTS = ("#", "//", "```", "sep=")
LETTERS = re.compile("[a-df-zA-DF-Z]")  # but for an exponent's
DIGITS = re.compile(r"\d+")
UNIT = re.compile(r"(?i)[(\[].*[)\]]|[^\w\s]+\w?|[kmc]?[mgl]|years?|yrs|days?|units?|eur|usd|gbp|count|text|number")
EXPLANATION = re.compile(r"\{.*|(?:\S+ ){3}.*")

FOOT_ROWS = 12
COMPARED_ROWS = 40  # above the foot
SUMMARY = re.compile(
    r"(?i)(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totaal|totale|sum|summe|gesamt\w*"
    r"|average|mean|合计|合計|итого)\b.{0,20}"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the first row of data
    skipped: int  # rows above that which hold something other than the names
    named: bool
    heads: Sequence[Row] = ()  # the header as it is written, if the names differ from it
    wording: Sequence[str] = ()  # of each column's question, in a survey's export
    renamed: Sequence[str] = ()  # names that were given a suffix


def find_layout(rows: Sequence[Row], header: int | None) -> Layout:
    """Find the column names and the first row of data.

    `rows` are the first few hundred, stripped. `header` is the read option, counted from 1.
    """
    check_shape(0, max(map(len, rows), default=0))
    used = [position for position, row in enumerate(rows) if any(row)]
    if not used:
        raise ClusterlabError("The file is empty. Export the table again.")
    if export := _export(rows, used, header):
        return export
    if header is None:
        top, start = _Head(rows, used).find_names()
    elif header == 0:
        top, start = None, 0
    elif header - 1 in used:
        top, start = header - 1, header
    else:
        raise ClusterlabError(f"Line {header} holds no column names. Check the read option header={header}.")

    body = [rows[position] for position in used if position >= start]
    width = mode(map(len, body)) if body else 0
    if top is None:
        names = [f"Column {place + 1}" for place in range(width)]
    else:
        names = _qualified(_names(rows[top], body, width), rows[top - 1] if top else [])
    skipped = sum(position < start and position != top for position in used)
    names, renamed = _distinct(names)
    return Layout(names, start, skipped, top is not None, [rows[top or 0]] if renamed else (), renamed=renamed)


def _export(rows: Sequence[Row], used: list[int], header: int | None) -> Layout | None:
    """The layout of a survey platform's export, whose header has a known form."""
    # A title may have a cell or two, and so may a row of questions that span many columns.
    tops = {next((at for at in used if _filled(rows[at]) > title), used[0]) for title in (1, 2)}
    for top in sorted(tops if header is None else {header - 1}.intersection(used)):
        below = used[used.index(top) :]
        if found := find_header([rows[at] for at in below]):
            break
    else:
        if header is None and any(IMPORT_ID.match(rows[at][0]) for at in used[:20]):
            raise ClusterlabError(
                "This Qualtrics export has other lines above or among its header rows. "
                "Give the line of the column names with the read option header=."
            )
        return None
    names, renamed = _distinct([" ".join(name.split()) or f"Unnamed: {at}" for at, name in enumerate(found.names)])
    heads = below[: found.height]
    return Layout(names, heads[-1] + 1, used.index(top), True, [rows[at] for at in heads], found.wording, renamed)


def _distinct(names: list[str]) -> tuple[list[str], list[str]]:
    """Number the repeats of a name from 2, and list them too."""
    taken, distinct = set(names), []
    counts: Counter[str] = Counter()
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} ({counts[name]})" in taken:
            counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct, [name for name in distinct if name not in taken]


class _Head:
    """The first rows of a sheet. Their later half is surely data, and shows what a row of data is like."""

    def __init__(self, rows: Sequence[Row], used: list[int]) -> None:
        self.rows, self.used = rows, used
        self.body = [rows[position] for position in used[len(used) // 2 :]]
        self.usual_filled = median(map(_filled, self.body))
        places = range(max(map(len, self.body)))
        self.numeric = [place for place in places if mostly_numbers(self._column(place))]
        self.lettered = any(LETTERS.search(cell) and looks_numeric(cell) for row in self.body[:40] for cell in row)
        # Titles and comments have few cells.
        wide = [at for at in used if _filled(rows[at]) > self.usual_filled / 2 and not self._is_comment(at)]
        self.wide = wide or used

    def find_names(self) -> tuple[int | None, int]:
        """The row of names, if any, and the first row of data."""
        first = self._first_with_numbers()
        if first is None:
            return self._names_above_text()
        above = [at for at in self.wide if at < first and any(self._numbers_and_words(at))]
        above = [at for at in above if not self._is_record(at)] or above
        if not above:
            _, words = self._numbers_and_words(first)
            return (first, first + 1) if words else self._no_names(self.wide[0])
        scores = {at: self._header_score(at) for at in above}
        top, *rivals = (at for at in above if scores[at] == max(scores.values()))
        if rivals:
            raise _two_headers(top, rivals[0])
        units = [at for at in self.used if top < at < min(first, top + 3) and self._is_units(at)]
        return top, max([top, *units]) + 1

    def _first_with_numbers(self) -> int | None:
        """The first row with numbers where they belong, unless words follow there, as they do below a title."""
        for at, following in pairwise([*self.wide, self.wide[-1]]):
            _, words_below = self._numbers_and_words(following)
            if self._is_data(at) and (self._is_data(following) or not words_below):
                return at
        return None

    def _names_above_text(self) -> tuple[int | None, int]:
        """Take the first full row for the names, unless all its values come again. For tables with no numbers."""
        top = next((at for at in self.wide[:20] if _filled(self.rows[at]) >= self.usual_filled), self.wide[0])
        if len(self.used) > 2 and all(cell in self._column(place) for place, cell in enumerate(self.rows[top])):
            return self._no_names(top)
        if top + 1 not in self.used and {top + 2, top + 3} <= set(self.used):
            raise _two_headers(top, top + 2)
        return top, top + 1

    def _no_names(self, start: int) -> tuple[None, int]:
        if start - 1 in self.used and not self._is_comment(start - 1):
            raise ClusterlabError(
                f"Line {start} has fewer cells than the rows below it, so it could be a title, a row or the column "
                "names. Remove it, or set the read option separator=, or header=0 if there are no names."
            )
        return None, start

    def _column(self, place: int) -> list[str]:
        return [_cell(row, place) for row in self.body]

    def _numbers_and_words(self, at: int) -> tuple[int, int]:
        """How many numbers, and how many words, a row has in the numeric columns. 1st and 2nd are words."""
        cells = [_cell(self.rows[at], place) for place in self.numeric]
        cells = [cell for cell in cells if cell.lower() not in NO_VALUE]
        numbers = sum(looks_numeric(cell) and (self.lettered or not LETTERS.search(cell)) for cell in cells)
        return numbers, len(cells) - numbers

    def _header_score(self, at: int) -> float:
        """Score a row as the header. Names are many and distinct, not units or sentences, and touch the data."""
        cells = set(self.rows[at]) - {""}
        units = sum(1 for cell in cells if UNIT.fullmatch(cell))
        explanations = sum(1 for cell in cells if EXPLANATION.fullmatch(cell))
        apart = 0 if at + 1 in self.used else 0.75
        return len(cells) - 0.5 * units - 0.1 * explanations - apart

    def _is_comment(self, at: int) -> bool:
        return self.rows[at][0].startswith(COMMENTS) and len(self.rows[at]) != len(self.body[0])

    def _is_data(self, at: int) -> bool:
        numbers, words = self._numbers_and_words(at)
        return numbers >= max(1, words) and not self._is_series(self.rows[at])

    def _is_series(self, row: Row) -> bool:
        """Whether the row holds names that are numbers: 0, 1, 2 or 2021, 2022, 2023."""
        return self._counts_up(row) and not any(self._counts_up(other) for other in self.body if other is not row)

    def _counts_up(self, row: Row) -> bool:
        cells = [_cell(row, place) for place in self.numeric]
        numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
        if len(numbers) < max(2, len(cells) - 1):
            return False
        consecutive = all(later == earlier + 1 for earlier, later in pairwise(numbers))
        return consecutive and (numbers[0] == 0 or numbers[0] > 1900 or len(numbers) > 5)

    def _is_record(self, at: int) -> bool:
        """Whether a row is data despite its words, since its other cells are like those below: C7 is like C12."""
        for place, cell in enumerate(self.rows[at]):
            if (
                place in self.numeric
                and (is_no_answer(cell) or all(parts(cell)))
                and self._column(place).count(cell) > 1
            ):
                return True  # a scale's labelled end
            if place not in self.numeric and re.search(r"\w", cell):
                forms = [DIGITS.sub("0", other) for other in self._column(place)]
                if forms.count(DIGITS.sub("0", cell)) > 2:
                    return True
        return False

    def _is_units(self, at: int) -> bool:
        """Whether a row gives units or captions: no numbers, and nothing that could say whose row it is."""
        numbers, words = self._numbers_and_words(at)
        worded = {place: cell for place, cell in enumerate(self.rows[at]) if re.search(r"\w", cell)}
        labels = [cell for place, cell in worded.items() if place not in self.numeric]
        described = not labels or any(UNIT.fullmatch(cell) or EXPLANATION.fullmatch(cell) for cell in worded.values())
        return not numbers and (words > 0 or not worded) and described and not self._is_record(at)


def _two_headers(first: int, second: int) -> ClusterlabError:
    return ClusterlabError(
        f"The column names could be on line {first + 1} or on line {second + 1}. "
        f"Say which with the read option header={first + 1} or header={second + 1}."
    )


def _names(header: Row, body: list[Row], width: int) -> list[str]:
    """A name for each of the `width` cells that most rows have."""
    labels = [" ".join(label.split()) for label in header]
    while len(labels) > max(1, width) and not labels[-1]:
        labels.pop()
    if len(labels) == width - 1 > 1 and all(row[-1] for row in body) and len({row[0] for row in body}) == len(body):
        labels.insert(0, "")  # R leaves out the cell above its row names
    labels += [""] * (width - len(labels))
    if len(labels) > 1 and not labels[0].startswith("# of"):
        labels[0] = labels[0].removeprefix("# ")  # a header written as a comment
    return [label or f"Unnamed: {place}" for place, label in enumerate(labels)]  # as pandas spells it


def _qualified(names: list[str], groups: Row) -> list[str]:
    """Prefix repeated names with the name of the group above them, as in a header of two rows."""
    if len(set(names)) == len(names) or _filled(groups) < 2:
        return names
    qualified, group = [], ""
    for place, name in enumerate(names):
        group = _cell(groups, place) or group
        qualified.append(f"{group} {name}".strip() if names.count(name) > 1 else name)
    return qualified


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def trim(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Drop the rows and columns that hold no data, and count each kind in a note."""
    empty = _rows_equal_to(table, [""] * table.shape[1])
    header = ["" if name.startswith("Unnamed: ") else name for name in layout.names]
    heads = [[_cell(row, place) for place in range(len(header))] for row in layout.heads] or [header]
    repeated = np.unique(np.concatenate([_rows_equal_to(table, row) for row in heads]))
    kept = np.delete(np.arange(len(table)), np.r_[empty, repeated])
    foot = _foot(table, kept)
    kept = kept[: len(kept) - foot]
    end = kept[-1] + 1 if len(kept) else 0
    table = table.iloc[:end] if end == len(kept) else table.take(kept).reset_index(drop=True)

    unnamed = [name for name in table.columns if name.startswith("Unnamed: ") or not layout.named]
    blank = [name for name in unnamed if len(table) and (_stripped(table[name]) == "").all()]
    table = table.drop(columns=blank)
    counts = (
        (layout.skipped, "line", "of titles or units above the data"),
        (int(np.sum(empty < end)), "empty row", ""),
        (len(repeated), "repeat", "of the column names"),
        (foot, "line", "of totals or notes below the data"),
        (len(blank), "empty column", "with no name"),
    )
    if cases := [f"{counted(count, noun)} {rest}".strip() for count, noun, rest in counts if count]:
        note(table, "lines_set_aside", f"Set aside on reading the file: {listed(cases)}.")
    if layout.wording:
        caption(table, dict(zip(layout.names, layout.wording, strict=True)))
    if layout.renamed:
        message = f"Columns that repeat an earlier one's name were numbered: {listed(map(repr, layout.renamed))}."
        note(table, "repeated_names", message)
    if not layout.named:
        note(table, "no_header", "The file has no column names, so its columns are numbered.", 'read={"header": 1}')
    return table


def _stripped(cells: pd.Series) -> pd.Series:
    return cells.fillna("").str.strip()


def _rows_equal_to(table: pd.DataFrame, cells: Row) -> Rows:
    rows = np.flatnonzero(_stripped(table.iloc[:, 0]) == cells[0])
    for place in range(1, len(cells)):
        if not len(rows):
            break
        rows = rows[_stripped(table.iloc[rows, place]) == cells[place]]
    return rows


def _foot(table: pd.DataFrame, rows: Rows) -> int:
    """How many of the last of `rows` are totals or notes."""
    last = table.take(rows[-FOOT_ROWS - COMPARED_ROWS :]).to_numpy(object, na_value="")
    earlier: list[Row] = [[cell.strip() for cell in row] for row in last]
    count = 0
    while count < min(FOOT_ROWS, len(rows) - 3):
        row = earlier.pop()
        if not (_is_note(row, earlier) or _is_summary(row, earlier, table, rows[: -1 - count])):
            break
        count += 1
    return count


def _is_note(row: Row, earlier: list[Row]) -> bool:
    """Whether a row is a footnote: one cell of words, unlike those above it, where rows have several cells."""
    filled = [place for place, cell in enumerate(row) if cell]
    if filled not in ([0], [1]):
        return False
    cell = row[filled[0]]
    column = [other[filled[0]] for other in earlier if _filled(other) > 1]
    if not column:
        return False
    if mostly_numbers(column):
        return not looks_numeric(cell) and cell.lower() not in NO_VALUE
    wordier = cell.count(" ") > 1 + max(other.count(" ") for other in column)
    return wordier or cell.startswith(("#", "```", "*", "(")) or ": " in cell


def _is_summary(row: Row, earlier: list[Row], table: pd.DataFrame, above: Rows) -> bool:
    """Whether a row holds sums or means. The label alone is not enough: there is an oil company called Total."""
    numeric = {place for place in range(len(row)) if mostly_numbers([other[place] for other in earlier])}
    labels = {place for place, cell in enumerate(row) if SUMMARY.fullmatch(cell)}
    labels -= {place for place in labels if sum(other[place].lower() == "average" for other in earlier) > 1}  # a rating
    if labels & numeric:
        return True
    figures = [place for place in sorted(numeric) if looks_numeric(row[place])][-3:]
    summaries_above = sum(any(map(SUMMARY.fullmatch, other)) for other in earlier[-3:])
    data = above[: len(above) - summaries_above]

    def agrees(place: int) -> bool:
        values = _numbers(pd.concat([_stripped(table.iloc[data, place]), pd.Series([row[place]], dtype=TEXT)]))
        stated, total, count = values[-1], np.nansum(values[:-1]), np.isfinite(values[:-1]).sum()
        is_mean = abs(stated * max(1, count) - total) <= 0.01 * abs(total)
        return abs(stated - total) <= 1e-3 * abs(total) or (bool(labels) and is_mean)

    def is_largest(place: int) -> bool:
        """Whether the figure tops those just above it: a cheap test that spares most files the summing."""
        values = np.nan_to_num(_numbers(pd.Series([other[place] for other in [*earlier, row]], dtype=TEXT)))
        return values[-1] > values[:-1].max()

    if labels:
        return any(map(agrees, figures))
    worded = any(cell for place, cell in enumerate(row) if place not in numeric)
    return bool(figures) and not worded and all(map(is_largest, figures)) and all(map(agrees, figures))


def _numbers(cells: pd.Series) -> Vector:
    found = Amounts.of(cells)
    return found.values(found.mark or ".")
