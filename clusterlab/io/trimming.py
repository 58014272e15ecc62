"""A sheet's cells without the rows that are no records: empty rows, repeated headers, headings, totals and notes."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.types import Matrix, Rows, Vector
from clusterlab.core.wording import counted, listed
from clusterlab.io.captions import caption
from clusterlab.io.exports import Row
from clusterlab.io.frames import note
from clusterlab.io.layout import Layout, cell_at
from clusterlab.io.literals import NO_VALUE, Amounts, looks_numeric, mostly_numbers

NOTE_ROWS, COMPARED_ROWS, COMPARED_COLUMNS, MOST_NESTED = 100, 40, 4, 500
LABEL_COLUMNS, LONGEST_LABEL = 3, 80
NOTE = re.compile(r"[#*(†¹²³]|```|.*: |[a-z\d]\W? \w|(?i:(?:foot)?notes?|sources?):?$")
TOTAL = (
    r"(?i)(?:\b|_)(?:sub)?tota(?:ls?|al|le)\b|\bsum\b|^(?:all|overall)\b|summe\b|gesamt|ergebnis|[合小总][计計]|итог"
)
MEAN = r"(?i)^ *(?:(?:grand|overall) )?average\b|\b(?:average|mean)\W*$"
LABEL = f"{TOTAL}|{MEAN.removeprefix('(?i)')}"


def trim(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Drop the rows and columns that hold no data, and count each kind in a note."""
    empty = _rows_equal_to(table, [])
    heads = layout.heads or [["" if name.startswith("Unnamed: ") else name for name in layout.names]]
    repeated = np.unique(np.concatenate([_rows_equal_to(table, row) for row in heads]))
    kept = np.delete(np.arange(len(table)), np.r_[empty, repeated])
    table = table if len(kept) == len(table) else table.take(kept).reset_index(drop=True)
    table = table.iloc[: len(table) - _footnotes(table)]
    if sums := [*_totals(table), *_headings(table)]:
        table = table.drop(index=sums).reset_index(drop=True)

    unnamed = [name for name in table.columns if name.startswith("Unnamed: ") or not layout.named]
    blank = [name for name in unnamed if len(table) and (_stripped(table[name]) == "").all()]
    table = table.drop(columns=blank)
    counts = (
        (layout.skipped, "line", "of titles or units above the data"),
        (int(np.sum(empty < kept[: len(table) + len(sums)].max(initial=0))), "empty row", ""),
        (len(repeated), "repeat", "of the column names"),
        (len(kept) - len(table), "line", "of totals, headings or notes"),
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
    rows = np.flatnonzero(_stripped(table.iloc[:, 0]) == cell_at(cells, 0))
    for place in range(1, table.shape[1]):
        if not len(rows):
            break
        rows = rows[_stripped(table.iloc[rows, place]) == cell_at(cells, place)]
    return rows


def _last_rows(table: pd.DataFrame, count: int) -> list[Row]:
    return [[cell.strip() for cell in row] for row in table.tail(count).to_numpy(object, na_value="")]


def _footnotes(table: pd.DataFrame) -> int:
    """How many of the last rows are notes: a cell of words unlike those above it, and all such rows below that."""
    rows = _last_rows(table, NOTE_ROWS + COMPARED_ROWS)
    end = next((at + 1 for at in reversed(range(len(rows))) if not _only_cell(rows[at])), 0)
    full = [row for row in rows[:end] if not _only_cell(row)]
    for at in range(end, len(rows)) if len(full) >= max(3, end / 2) else ():
        cell = _only_cell(rows[at])
        column = [row[rows[at].index(cell)] for row in full]
        wordier = cell.count(" ") > 1 + max(other.count(" ") for other in column)
        unlike = cell.lower() not in NO_VALUE and (mostly_numbers(column) or wordier or NOTE.match(cell))
        if unlike and not looks_numeric(cell):
            return len(rows) - at
    return 0


def _headings(table: pd.DataFrame) -> list[int]:
    """The rows that head sections: from the first row on, words alone at the left, each with records below."""
    if min(table.shape) < 3 or table.iloc[0, 1:].notna().any():
        return []
    rows = np.flatnonzero(table.iloc[:, 1:].isna().all(axis=1))
    first = _stripped(table.iloc[:, 0]).str.replace(r"\d+", "0", regex=True)
    unlike = not first[rows].isin(first.drop(rows)).any()  # S7 is a record among S1 and S12, however blank
    return rows.tolist() if len(rows) > 1 and unlike and np.diff(rows, append=len(table)).min() > 1 else []


def _only_cell(row: Row) -> str:
    """A row's one cell, if it is at the left. A sentence may have a footnote's mark before it."""
    if any(row[2:]) or len(row) < 2:
        return ""
    marked = len(row) > 2 and (NOTE.fullmatch(row[0]) or (len(row[0]) < 3 and row[1].count(" ") > 2))
    return max(row, key=lambda cell: (bool(NOTE.match(cell)), len(cell))) if marked or not all(row[:2]) else ""


def _totals(table: pd.DataFrame) -> list[int]:
    """The rows that hold sums or means of others. A label is not enough: there is an oil company called Total."""
    rows, size = _last_rows(table, COMPARED_ROWS), len(table)
    numeric = [place for place, column in enumerate(zip(*rows, strict=True)) if mostly_numbers(list(column))]
    if size < 4 or not numeric:
        return []
    labels: dict[int, str] = {}
    gapped = table.iloc[:, :LABEL_COLUMNS].isna().any(axis=1).to_numpy()  # a label further right has a blank before it
    for place in set(range(table.shape[1])).difference(numeric) | {0}:
        cells = table.iloc[:, place] if place < LABEL_COLUMNS else table.iloc[gapped, place]
        cells = cells[cells.str.len() <= LONGEST_LABEL]
        distinct = pd.Series(cells.unique())
        worded = distinct[distinct.str.contains(LABEL, na=False)]
        inner = worded[:MOST_NESTED].str.replace(r"^\S+|\S+$", "", regex=True).str.contains(LABEL)
        if inner.sum() > MOST_NESTED / 4:  # prose: labels have the word at one end, or blanks beside them
            cells = cells[gapped[cells.index] | (cells.index >= size - COMPARED_ROWS)]
        labels |= cells[cells.isin(worded)].to_dict()
    found, foot = set(), size  # at the foot, a label in the place of a number is proof
    for row in rows[:2:-1]:
        if misplaced := [row[place] for place in numeric if re.search(LABEL, row[place])]:
            labels[foot - 1] = misplaced[0]
            found |= {foot - 1} if sum(misplaced[0] in other for other in rows) == 1 else set()
        if foot - 1 not in labels:
            break
        foot -= 1
    if foot == size and _tops_all(rows, numeric):
        labels[foot := size - 1] = ""
    if not labels:
        return []

    counts, filled = Counter(labels.values()), table.iloc[list(labels)].notna()
    compared = sorted(numeric, key=filled.sum().to_numpy().__getitem__)[-COMPARED_COLUMNS:]
    values = np.column_stack([_numbers(table.iloc[:, place]) for place in compared])
    means = {at for at, label in labels.items() if re.search(MEAN, label) and not re.search(TOTAL, label)}
    # "Average" is a rating too, and a year is always close to the mean of years.
    ratings = {at for at in means if counts[labels[at]] > 1 or (at < foot and filled.loc[at].all())}
    shares = {at: 1 if not labels[at] or (at in means and at < foot) else 1 / 3 for at in labels.keys() - ratings}
    found |= _agreeing(values, shares, means, found)
    values[list(found)] = np.nan
    above = {size - 1 - at: shares[at] for at in labels.keys() - found - means if labels[at]}  # as in a pivot table
    found |= {size - 1 - at for at in _agreeing(values[::-1], above, set(), set())}
    agreed = Counter(labels[at] for at in found)
    regular = len(found) > 1 and len(agreed) > len(counts) / 2  # a lone match among the records is chance
    return [at for at in found if agreed[labels[at]] > counts[labels[at]] / 2 and (regular or not 0 < at < foot)]


def _tops_all(rows: list[Row], numeric: list[int]) -> bool:
    """Whether the last row could be an unlabelled total: a cheap test that spares most files the summing."""
    figures = [place for place, cell in enumerate(rows[-1]) if cell]
    columns = (_numbers(pd.Series([row[place] for row in rows], dtype=TEXT)) for place in figures[-COMPARED_COLUMNS:])
    return set(figures) <= set(numeric) and all(own[-1] > np.nan_to_num(own[:-1]).max() for own in columns)


def _agreeing(values: Matrix, shares: dict[int, float], means: set[int], sure: set[int]) -> set[int]:
    """The rows in which that share of the figures sum up the records since the top, or since an earlier label."""
    cells = np.stack([np.nan_to_num(values), np.isfinite(values)], axis=1)  # shape (rows, sum and count, columns)
    running, aside, found = np.cumsum(cells, axis=0), np.zeros(cells.shape[1:]), set()
    starts = np.zeros((1, *aside.shape))
    for at, share in sorted(shares.items()):
        here, stated = running[at] - cells[at] - aside, np.where(values[at] == 0, np.nan, values[at])
        total, count = (here - starts).swapaxes(0, 1)
        close = np.isclose(total, stated * count, 0.01) if at in means else np.isclose(total, stated, 0.002)
        close &= (abs(stated) >= 10) | (count > 4)  # a few small counts add up by chance
        close &= count > 0
        needed = np.isfinite(stated).sum() * np.where(count.max(axis=1) > 1, share, 1)
        if at in sure or (close.sum(axis=1) >= np.maximum(needed, 1)).any():
            found.add(at)
            aside += cells[at]
        starts = np.concatenate([starts[:1], starts[1:][-MOST_NESTED:], [running[at] - aside]])
    return found


def _numbers(cells: pd.Series) -> Vector:
    codes, distinct = pd.factorize(cells)
    found = Amounts.of(pd.Series(distinct, dtype=TEXT).str.strip())
    return np.append(found.values(found.mark or "."), np.nan)[codes]
