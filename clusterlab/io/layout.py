"""Where the data lies in a sheet: below its titles, column names and units, and above its totals and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise, takewhile
from statistics import median, mode
from string import ascii_uppercase

from clusterlab.core.errors import ClusterlabError
from clusterlab.io.answers import is_no_answer, parts
from clusterlab.io.exports import FIRST_NAME, IMPORT_ID, Row, find_header
from clusterlab.io.frames import check_shape
from clusterlab.io.literals import NO_VALUE, looks_numeric, mostly_numbers

HEAD_ROWS = 300
COMMENTS = ("#", "//", "```", "sep=")
LETTERS = re.compile("[a-df-zA-DF-Z]")  # but for an exponent's
DIGITS, SMALL = re.compile(r"\d+"), re.compile(r"-?\d(?:[.,]\d+)?")
UNIT = re.compile(r"(?i)[(\[].*[)\]]|[^\w\s]+\w?|[kmc]?[mgl]|years?|yrs|days?|units?|eur|usd|gbp|count|text|number")
EXPLANATION = re.compile(r"\{.*|(?:\S+ ){3}.*")

NUMBERED = re.compile(r"(?i)(?:[vx]|_c|col(?:umn)?|field|unnamed:)?[ _]?\(?(\d{1,4})\)?")
YEAR = re.compile(r"(?:19\d\d|20[0-3]\d)(?:[-–/]\d{2,4})?(?: ?[a-z*])?")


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
    head = _Head(rows, used)
    if export := _export(head, header):
        return export
    if header and header - 1 not in used:
        raise ClusterlabError(f"Line {header} holds no column names. Check the read option header={header}.")
    top, start = head.find_names() if header is None else (header - 1, head.below(header - 1)) if header else (None, 0)

    body = [rows[position] for position in used if position >= start]
    lengths = list(map(len, body)) or [0]
    ragged = header == 0 and lengths.count(mode(lengths)) < 0.8 * len(lengths)  # such as baskets, an item to a cell
    width = max(lengths) if ragged else mode(lengths)
    if top is None:
        names = [f"Column {place + 1}" for place in range(width)]
    else:
        names = _qualified(_names(rows[top], body, width), rows[top - 1] if top else [])
        nameless = range(len(rows[top]), len(names)) if names[-1].startswith("Unnamed: ") else ()
        if header is None and any(cell_at(row, place) for row in body for place in nameless):
            raise ClusterlabError(
                f"Line {top + 1} has fewer names than the rows have cells. Put double quotes around cells that hold "
                f"the separator or, if the last columns have no names, set the read option header={top + 1}."
            )
    skipped = sum(position < start and position != top for position in used)
    names, renamed = _distinct(names)
    return Layout(names, start, skipped, top is not None, [rows[top or 0]] if renamed else (), renamed=renamed)


def _export(head: "_Head", header: int | None) -> Layout | None:
    """The layout of a survey platform's export, whose header has a known form."""
    rows, used = head.rows, head.used
    # A title may have a cell or two, and so may a row of questions that span many columns.
    tops = {next((at for at in used if _filled(rows[at]) > title), used[0]) for title in (1, 2)}
    tops |= {at for at in used[:4] if FIRST_NAME.match(f"{rows[at][0]},")}  # below a row of groups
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
    start = head.below(heads[-1])
    skipped = sum(at < start for at in used) - found.height
    return Layout(names, start, skipped, True, [rows[at] for at in heads], found.wording, renamed)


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
        for at, following in pairwise(self.wide[:2]):
            is_data = self._is_data(following) or self._is_record(following) or self._recurs(following)
            worded = not self.numeric or any(self._numbers_and_words(following))
            if _numbers_columns(self.rows[at]) and worded and not is_data:
                raise _two_headers(at, following)
        first = self._first_with_numbers()
        if first is None:
            return self._names_above_text()
        above = [at for at in self.wide if at < first and any(self._numbers_and_words(at))]
        above = [at for at in above if not self._is_record(at)] or above
        if not above:
            _, words = self._numbers_and_words(first)
            return (first, first + 1) if words else self._no_names(self.wide[0])
        top = max(above, key=self._header_score)
        start = self.below(top)
        for at in above:
            names = {cell_at(self.rows[at], place) for place in self.numeric}.difference(NO_VALUE)
            tied = at > top and self._header_score(at) == self._header_score(top)
            if tied or (at >= start and len(names) > 1 and not self._is_record(at)):
                raise _two_headers(top, at)
        return top, start

    def below(self, top: int) -> int:
        """The first row of data, past any rows of units, captions, years or column numbers under the names."""
        return max([top, *takewhile(self._is_units, [at for at in self.used if top < at < top + 5])]) + 1

    def _first_with_numbers(self) -> int | None:
        """The first row with numbers where they belong, unless words follow there, as they do below a title."""
        for at, following in pairwise([*self.wide, self.wide[-1]]):
            _, words_below = self._numbers_and_words(following)
            if self._is_data(at) and (self._is_data(following) or not words_below):
                return at
        return None

    def _names_above_text(self) -> tuple[int | None, int]:
        """Take the first full row for the names, unless its values come again. For tables with no numbers."""
        top = next((at for at in self.wide[:20] if _filled(self.rows[at]) >= self.usual_filled), self.wide[0])
        ragged = len(set(map(len, self.body))) > 1
        if len(self.used) > 2 and self._recurs(top, 0 if ragged else 0.5):
            in_place = all({cell} < {*self._column(place)} - {""} for place, cell in enumerate(self.rows[top]))
            if ragged or not in_place:
                raise _names_or_not(self.used[0])
            return self._no_names(top)
        if top + 1 not in self.used and {top + 2, top + 3} <= set(self.used):
            raise _two_headers(top, top + 2)
        return top, top + 1

    def _recurs(self, at: int, share: float = 0.5) -> bool:
        """Whether over that share of a row's words come again in the data."""
        cells = {cell for row in self.body if row != self.rows[at] or self.body.count(row) > 1 for cell in row if cell}
        return sum(cell in cells for cell in self.rows[at]) > share * _filled(self.rows[at])

    def _no_names(self, start: int) -> tuple[None, int]:
        if start - 1 in self.used and not self._is_comment(start - 1):
            raise _names_or_not(start - 1)
        return None, start

    def _column(self, place: int) -> list[str]:
        return [cell_at(row, place) for row in self.body]

    def _numbers_and_words(self, at: int) -> tuple[int, int]:
        """How many numbers, and how many words, a row has in the numeric columns. 1st and 2nd are words."""
        cells = [cell_at(self.rows[at], place) for place in self.numeric]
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
        return numbers >= max(1, words) and not self._is_series(self.rows[at]) and not self._is_years(at)

    def _is_series(self, row: Row) -> bool:
        """Whether the row holds names that are numbers: 0, 1, 2 or 2021, 2022, 2023."""

        def counts_up(own: Row) -> bool:
            numbers = [int(cell) for place in self.numeric if re.fullmatch("[0-9]{1,4}", cell := cell_at(own, place))]
            rising = len(numbers) >= max(2, len(self.numeric) - 1) and all(b == a + 1 for a, b in pairwise(numbers))
            return rising and (numbers[0] == 0 or numbers[0] > 1900 or len(numbers) > 5)

        return counts_up(row) and not any(counts_up(other) for other in self.body if other is not row)

    def _is_years(self, at: int) -> bool:
        """Whether all the row's numbers are years, in columns that seldom hold one."""
        row = self.rows[at]
        places = [place for place in self.numeric if DIGITS.search(cell_at(row, place))]
        nameless = not row[0] and _filled(self._column(0)) > len(self.body) / 2
        if len(places) < 2 - nameless or not all(YEAR.fullmatch(row[place]) for place in places):
            return False
        years = [YEAR.fullmatch(cell_at(own, place)) for own in self.rows[at + 1 :] if own != row for place in places]
        share = _filled(years) / max(1, len(years))
        return share < 0.5 if nameless else share <= 0.02 and not self._is_record(at)

    def _is_record(self, at: int) -> bool:
        """Whether a row is data despite its words, since its other cells are like those below: C7 is like C12."""
        for place, cell in enumerate(self.rows[at]):
            if place in self.numeric and (is_no_answer(cell) or all(parts(cell))):
                if self._column(place).count(cell) > 1:
                    return True  # a scale's labelled end
            elif place not in self.numeric and re.search(r"\w", cell):
                forms = [DIGITS.sub("0", other) for other in self._column(place)]
                if forms.count(DIGITS.sub("0", cell)) > 2:
                    return True
        return False

    def _is_units(self, at: int) -> bool:
        """Whether a row gives units or captions: no amounts, and nothing that could say whose row it is."""
        if self._is_years(at) or not self.numeric or self._is_record(at):
            return self._is_years(at)
        numbers, words = self._numbers_and_words(at)
        worded = {place: cell for place, cell in enumerate(self.rows[at]) if re.search(r"\w", cell)}
        labels = [cell for place, cell in worded.items() if place not in self.numeric]
        if len(worded) > 2 and _numbers_columns(self.rows[at]):  # a record too, if every column has such numbers
            small = {place for row in self.rows[at + 1 :] for place, cell in enumerate(row) if SMALL.fullmatch(cell)}
            if labels or "(" in "".join(worded.values()) or (len(self.body) > 5 and worded.keys() - small):
                return True
        described = not labels or any(UNIT.fullmatch(cell) or EXPLANATION.fullmatch(cell) for cell in worded.values())
        return not numbers and (words > 0 or not worded) and described


def _two_headers(first: int, second: int) -> ClusterlabError:
    return ClusterlabError(
        f"The column names could be on line {first + 1} or on line {second + 1}. "
        f"Say which with the read option header={first + 1} or header={second + 1}."
    )


def _names_or_not(at: int) -> ClusterlabError:
    return ClusterlabError(
        f"Line {at + 1} could be the column names, a title or a row of data. Set the read option header={at + 1} if "
        "it is the names, header=0 if there are none, or separator= if its cells are parted differently."
    )


def _numbers_columns(row: Row) -> bool:
    """Whether a row reads 0, 1, 2 or V1, V2 or A, B, as a program numbers columns that have no names."""
    marks = [found[1] if (found := NUMBERED.fullmatch(cell)) else cell for cell in row if cell]
    runs = (map(str, count(0)), map(str, count(1)), ascii_uppercase)
    return len(marks) > 1 and any(marks == list(islice(run, len(marks))) for run in runs)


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
        group = cell_at(groups, place) or group
        qualified.append(f"{group} {name}".strip() if names.count(name) > 1 else name)
    return qualified


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: Sequence[object]) -> int:
    return sum(map(bool, row))
