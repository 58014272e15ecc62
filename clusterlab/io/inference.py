"""Give columns of text their types: numbers, dates, or tidied text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import ReadOptions
from clusterlab.core.types import Labels, Mask
from clusterlab.core.wording import listed
from clusterlab.io import choices, literals, names
from clusterlab.io.answers import MOST_STEPS, by_number, is_no_answer, without_words
from clusterlab.io.casting import as_text
from clusterlab.io.exports import DISPLAY_ORDER
from clusterlab.io.frames import note, recall, remember
from clusterlab.io.literals import DATE, MISSING, NO_VALUE, Amounts, Mark

# A label stays text unless every cell is a plain number, and an ID unless every one would be written back the same.
Kind = Literal["number", "date", "text", "label", "id"]

PROBE = 200
READABLE = 0.8  # of a column's filled cells; the rest become missing values, and are counted
SURE_COMMA = r",(?:\d\d?|\d{4,})$|^-?(?:0|\d{4,}),"  # that cannot be a thousands separator
WHOLE = rf"(?i)^ *(?:-?[1-9]\d{{0,14}}|0|{'|'.join(map(re.escape, NO_VALUE))}) *$"  # as a number is written back
PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"


@dataclass(frozen=True)
class Hints:
    """What is known of a table before its cells are read."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)  # columns whose type is already known
    flags: tuple[str, ...] = ()  # those of them that are True or False, as tick boxes are
    needed: Callable[[str], bool] = lambda name: True  # doubt about any other column is no reason to refuse
    dates_matter: Callable[[str], bool] = lambda name: False  # elsewhere an ambiguous date stays text, with a note
    guess_dates: bool = True  # among plain numbers
    decimal: Mark | None = None  # the conventions of an earlier table, for when this one shows none
    dayfirst: bool | None = None
    fractions: bool | None = None


@dataclass(frozen=True, eq=False)
class _Cells:
    """A column as its distinct cells, so that each is parsed once."""

    distinct: pd.Series
    codes: Labels  # -1 for a missing value

    @classmethod
    def of(cls, text: pd.Series, missing: tuple[str, ...]) -> "_Cells":
        codes, distinct = pd.factorize(text)
        tidy = pd.Series(distinct, dtype=TEXT).str.strip(PADDING)
        return cls(tidy, codes).without(tidy.str.lower().isin(MISSING) | tidy.isin(missing))

    def without(self, missing: pd.Series) -> "_Cells":
        if not missing.any():
            return self
        renumbered = np.append(np.where(missing, -1, np.cumsum(~missing) - 1), -1)
        return _Cells(self.distinct[~missing].reset_index(drop=True), renumbered[self.codes])

    def count(self, chosen: Mask | pd.Series) -> int:
        return int(np.append(chosen, False)[self.codes].sum())

    def mostly(self, chosen: Mask | pd.Series) -> bool:
        return bool(self.count(chosen) >= READABLE * np.count_nonzero(self.codes >= 0))

    def spread(self, values: Any) -> Any:
        return pd.Series(values).array.take(self.codes, allow_fill=True)


def infer(table: pd.DataFrame, options: ReadOptions, hints: Hints, separator: str | None = None) -> pd.DataFrame:
    """Type the text columns of `table`, which is used up. `separator` is that of the file they came from, if any."""
    table = _with_choices(table, options, hints)
    if options.fractions:
        remember(table, fractions=True)
    amounts: dict[str, tuple[_Cells, Amounts]] = {}
    days: dict[str, _Cells] = {}
    texts: dict[str, _Cells] = {}
    marks: set[Mark | None] = set()
    na_is_missing = False  # as it is where the file writes words for its missing numbers
    for name in table.columns:
        kind, values = hints.kinds.get(name), table[name]
        if isinstance(values.dtype, pd.CategoricalDtype) and kind in ("number", "date"):
            values = as_text(values)
        if not isinstance(values.dtype, pd.StringDtype):
            continue
        if _is_id(name, values, kind, hints):
            kind = None if all(_all_match(pa.array(own), WHOLE) for own in (values[:PROBE], values)) else "text"
        if kind != "text" and not options.missing and (plain := _plain_numbers(values, kind)):
            table[name], mark, spelt_missing = plain
            marks.add(mark)
            na_is_missing |= spelt_missing
            continue
        cells = _Cells.of(values, options.missing)
        filled = cells.without(cells.distinct.str.lower().isin(NO_VALUE))
        if kind is None and not re.search(r"\d", "".join(filled.distinct[:PROBE])):
            texts[name] = cells
        elif kind in (None, "date") and _are_dates(filled):
            days[name] = filled
        elif kind in (None, "number") and (lengths := literals.durations(name, filled.distinct, kind)) is not None:
            table[name] = filled.spread(lengths)
        elif kind not in ("text", "label") and (found := _amounts(name, filled, certain=kind is not None)):
            amounts[name] = filled, found
            na_is_missing |= filled is not cells
            marks.add(found.mark)
        else:
            texts[name] = cells
    unread = _set_amounts(table, amounts, options.decimal or _only(marks) or hints.decimal, separator, hints)
    unread |= _set_dates(table, days, options, hints)
    for name, cells in texts.items():
        if na_is_missing and separator and not _are_abbreviations(cells.distinct):
            cells = cells.without(cells.distinct == "NA")
        table[name] = cells.spread(cells.distinct)
    _set_numeric_dates(table, hints)
    unread = {name: count for name, count in unread.items() if count}
    # New rows that all say "Don't know" are no sign that a column has changed.
    declined = {name: _declined(amounts[name][0]) for name in unread if name in amounts}
    remember(table, unreadable={name: count - declined.get(name, 0) for name, count in unread.items()})
    if cases := listed(f"{count:,} in {name}" for name, count in unread.items()):
        note(table, "unreadable_cells", f"Cells that are not a number or date like the rest count as gaps: {cases}.")
    return table


def _with_choices(table: pd.DataFrame, options: ReadOptions, hints: Hints) -> pd.DataFrame:
    """Make flags of tick boxes and select-all answers. A model's options are there even if nobody ticked them."""
    choices.tick_boxes(table, hints.kinds, hints.flags)
    absent = [name for name in hints.flags if name not in table]
    questions, captions = {}, recall(table, "captions", {})
    for name, dtype in table.dtypes.items():
        if known := choices.options_named(absent, name):
            questions[name] = known
        elif dtype == TEXT and name not in hints.kinds and hints.needed(name) and not DISPLAY_ORDER.search(name):
            wording = captions.get(name, name)
            questions[name] = choices.options_in(table[name], wording, decimal_comma=options.decimal == ",")
    if questions := {name: own for name, own in questions.items() if own}:
        table = choices.split(table, questions)
    for name in absent:
        if name not in table and choices.options_named(table.columns, name.rpartition("[")[0]):
            table[name] = False
    return table


def _is_id(name: str, values: pd.Series, kind: Kind | None, hints: Hints) -> bool:
    """Whether the column is known as an ID, or named as one and too varied to be a category."""
    if kind or not hints.needed(name):
        return kind == "id"
    serial = names.is_serial(name) or names.is_contact(name)
    if not (serial or names.is_key(name)):
        return False
    head = values[:PROBE].dropna()
    # An "account" may be a balance, and a "contract" a date.
    measured = head.str.contains(r"[.,]\d\d?$|\.\d{4}").any() or head.str.match(DATE).any()
    return head.nunique() > min(MOST_STEPS, len(head) / 2) and (names.is_key(name) or not measured)


def _declined(cells: _Cells) -> int:
    """How many cells say "Don't know" or the like."""
    return cells.count(cells.distinct.map(is_no_answer).astype(bool)) if len(cells.distinct) <= MOST_STEPS else 0


def _only(choices: set[Any]) -> Any:
    """The one choice other than None, if there is exactly one."""
    choices = choices - {None}
    return choices.pop() if len(choices) == 1 else None


def _are_abbreviations(distinct: pd.Series) -> bool:
    """Whether a column holds short codes. Beside ZA and DE, NA is a country."""
    return bool(distinct[distinct != "NA"].str.fullmatch("[A-Z]{2,4}").any())


def _plain_numbers(text: pd.Series, kind: Kind | None) -> tuple[np.ndarray, Mark | None, bool] | None:
    """Parse bare digits the quick way. Gives their decimal mark too, and whether words stood for missing values."""
    cells = written = pa.array(text)
    mark: Mark | None = None
    floats = _floats(cells)
    if floats is None and kind != "label":
        if not _any_match(cells[:PROBE], r"^ *-?[\d.,]+ *$"):
            return None
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(NO_VALUE)), None, cells)
        floats = _floats(cells)
        if floats is None and _any_match(cells[:PROBE], SURE_COMMA) and not _any_match(cells, r"\."):
            floats, mark = _floats(pc.replace_substring(cells, ",", ".")), ","
    if floats is None or (kind != "label" and _may_be_grouped(cells)):
        return None
    numbers = np.where(np.isinf(floats), np.nan, floats)
    if (np.trunc(numbers) < numbers).any():
        mark = mark or "."
    elif kind in (None, "label") and _are_codes(cells):
        return None
    return _narrowed(numbers), mark, cells.null_count > written.null_count


def _floats(cells: pa.Array) -> np.ndarray | None:
    try:
        pc.cast(cells[:PROBE], pa.float64())  # a cast that fails is slow to give up
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    exact = (np.trunc(numbers) == numbers).all() and (np.abs(numbers) < 2**53).all()
    return numbers.astype(np.int64) if exact else numbers


def _are_codes(cells: pa.Array) -> bool:
    """Whether a number would alter them: a leading zero, more digits than a float holds, +4477..., or 12E45."""
    suspects = cells.filter(pc.or_(pc.less(cells, "1"), pc.greater(pc.binary_length(cells), 15)))
    return _any_match(suspects, r"^(?:0\d+|\d{16,}|\+\d[\d ]{8,})$") or _any_match(cells[:PROBE], r"^\d\d+[eE]\d+$")


def _may_be_grouped(cells: pa.Array) -> bool:
    """Whether every point could be a thousands separator, as in 1.234."""
    form = r"^-?(?:\d{1,3}|[1-9]\d{0,2}\.\d{3})$"
    return _all_match(cells[:PROBE], form) and _any_match(cells, r"\.") and _all_match(cells, form)


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())


def _any_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _amounts(name: str, cells: _Cells, *, certain: bool) -> Amounts | None:
    """Take the cells for amounts, unless they are codes or mostly words."""
    few = len(cells.distinct) <= MOST_STEPS
    if certain:  # an end of the scale, such as "5 - Always", may be new in these rows
        return Amounts.of(cells.distinct.map(without_words).astype(TEXT) if few else cells.distinct)
    if not Amounts.of(cells.distinct[:PROBE]).readable.any() or _are_codes(pa.array(cells.distinct)):
        return None
    found = Amounts.of(cells.distinct)
    if few and not found.readable.all() and len(by_number(cells.distinct)) > 2:
        return None
    labelled = names.is_key(name) or names.is_serial(name) or names.is_contact(name)
    if labelled and not cells.distinct.str.fullmatch(r"[\d.,]+").all():
        return None
    if not found.money and _may_be_months(name, cells.distinct):
        return None
    lettered = cells.distinct[~found.readable].str.fullmatch(r"\S*\d\S*").sum()  # C536379 among invoice numbers
    refusals = found.readable.sum() > 20 and (~found.readable).sum() <= 8  # "prefer not to say", however often
    if lettered >= 10 and not names.is_measure(name):
        return None
    rated = few and found.readable.sum() > 2 and all(map(is_no_answer, cells.distinct[~found.readable]))
    return found if refusals or rated or cells.mostly(found.readable) else None


def _may_be_months(name: str, cells: pd.Series) -> bool:
    """Whether the M of 12M could be months or metres. Beside 850k or 1.2M, or in a column of sales, it is millions."""
    if not cells.str.contains(r"\d ?[Mk]$").any() or not cells.str.contains(r"\d ?[Mm]$").any():
        return False
    large = names.is_measure(name) or cells.str.contains(r"[.,]\d|\d{4}|[kKB]$|bn$").any()
    return names.mentions(name, names.LENGTHS) or not large


def _set_amounts(
    table: pd.DataFrame,
    columns: Mapping[str, tuple[_Cells, Amounts]],
    usual: Mark | None,
    separator: str | None,
    hints: Hints,
) -> dict[str, int]:
    """Write the amounts into `table`, and count each column's unreadable cells. `usual` is the table's mark."""
    usual = usual or _only({_implied_mark(found, separator) for _, found in columns.values()})
    used = set()
    for name, (cells, found) in columns.items():
        if len(found.units) > 1:
            fault = f"Column {name!r} mixes amounts in {listed(found.units)}"
            if name in hints.kinds:
                raise ClusterlabError(f"{fault}. Convert them to one currency or unit.")
            note(table, "mixed_units", f"{fault}, so it was kept as text. Convert them to one currency or unit.")
            table[name] = cells.spread(cells.distinct)
            continue
        mark = found.mark
        if not mark and (cell := found.doubtful):
            if not (usual or hints.needed(name)):
                continue
            mark = usual or _implied_mark(found, separator) or _likely_mark(name, cell, found, separator)
        used.add(mark)
        table[name] = _narrowed(np.append(found.values(mark or "."), np.nan)[cells.codes])
    remember(table, decimal=usual or _only(used) or recall(table, "decimal"))
    return {name: cells.count(~found.readable) for name, (cells, found) in columns.items()}


def _implied_mark(found: Amounts, separator: str | None) -> Mark | None:
    """The decimal mark of a column whose only marks must be thousands separators."""
    if found.mark or separator == "," or not (cell := found.doubtful) or not found.grouped:
        return None
    if "," in cell:
        return "."
    return "," if separator == ";" or found.money else None


def _likely_mark(name: str, cell: str, found: Amounts, separator: str | None) -> Mark:
    """Choose the decimal mark, or ask. Programs write points, except where they part cells with semicolons."""
    if separator == "," or ("." in cell and separator != ";" and not found.grouped):
        return "."
    raise ClusterlabError(
        f"In column {name!r}, {cell} could be a whole number or have three decimals. "
        "Name the decimal mark with the read option decimal='.' or decimal=','."
    )


def _are_dates(cells: _Cells) -> bool:
    return cells.distinct[:PROBE].str.match(DATE).any() and cells.mostly(cells.distinct.str.match(DATE))


def _set_dates(
    table: pd.DataFrame, columns: Mapping[str, _Cells], options: ReadOptions, hints: Hints
) -> dict[str, int]:
    """Write the dates into `table`, and count each column's unreadable cells. One column may decide another's order."""
    orders = {name: literals.day_orders(cells.distinct) for name, cells in columns.items()}
    shown = _only({_only(allowed) for allowed in orders.values()})
    usual = next((order for order in (options.dayfirst, shown, hints.dayfirst) if order is not None), None)
    unread = {}
    for name, cells in columns.items():
        if len(orders[name]) == 2 and usual is None:
            doubt = f"The dates in column {name!r} could be day first or month first"
            if hints.dates_matter(name) or name in hints.kinds:
                raise ClusterlabError(f"{doubt}. Say which with the read option dayfirst=True or dayfirst=False.")
            note(table, "ambiguous_dates", f"{doubt}, so they were kept as text.", 'read={"dayfirst": True}')
            continue
        dayfirst = _only(orders[name]) if len(orders[name]) == 1 else bool(usual)
        parsed = literals.parse_dates(cells.distinct, dayfirst, name)
        if cells.mostly(parsed.notna()) or name in hints.kinds:
            table[name], unread[name] = cells.spread(parsed), cells.count(parsed.isna())
    if usual is not None:
        remember(table, dayfirst=usual)
    return unread


def _set_numeric_dates(table: pd.DataFrame, hints: Hints) -> None:
    for name in table.columns:
        kind = hints.kinds.get(name)
        if table[name].dtype.kind in "iuf" and (kind == "date" or (kind is None and hints.guess_dates)):
            found = literals.from_numbers(table[name], certain=kind == "date")
            if found is not None:
                table[name] = found.array
