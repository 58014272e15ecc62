"""What the names of a series' columns say about their order in time."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from clusterlab.io.names import MONTHS, WEEKDAYS, words

FEWEST_PERIODS, FEWEST_LETTERED = 6, 12  # a few columns such as T1 to T6 may as well be tests as times
NAMED = {word: name[:3] for name in (*MONTHS, *WEEKDAYS) for word in (name, name[:3])}
UNITS = {word: unit for unit in ("hour", "day", "week", "month", "quarter", "year") for word in (unit, f"{unit}s")}
UNITS |= {"hr": "hour", "wk": "week", "yr": "year", "period": "period", "periods": "period"}
CYCLES = {"hour": 24, "weekday": 7, "month": 12}
WHOLE = {"hours": 24, "days": 7, "months": 12, "quarters": 4}
BACKWARDS = {"ago", "lag", "before", "prior", "back"}  # their numbers run against time
LETTERS = {"h": "hour", "w": "week", "t": "period"}
DATES = {  # how the parts of a name read, and the unit that this implies
    "%H %M": "hour", "%Y": "year", "%Y %m": "month", "%Y%m": "month", "%m %Y": "month", "%b": "month",
    "%b %Y": "month", "%b %y": "month", "%Y %b": "month", "%Y %m %d": "day", "%Y %m %d %H %M %S": "day",
    "%m %d %y": "day", "%d %m %y": "day", "%m %d %Y": "day", "%d %m %Y": "day",
    "%y %b": "month", "%b %d": "day", "%d %b": "day", "%H %M %S": "hour", "%a": "weekday",
}  # fmt: skip
FORMS = {"hour": "%H:%M", "weekday": "%A", "day": "%d %b", "month": "%b", "year": "%Y"}


@dataclass(frozen=True)
class Series:
    """Columns in order of time."""

    name: str  # the words that they share, or else "weeks" and the like
    unit: str
    columns: tuple[str, ...]
    labels: tuple[str, ...]  # "Jun", "week 12"
    places: tuple[int, ...] = ()  # each one's hour of the day, day of the week or month of the year, if known

    @property
    def wraps(self) -> bool:
        """Whether it is one whole day, week or year, so that its last period adjoins its first."""
        return len(set(self.places)) == len(self.places) == CYCLES.get(self.unit)

    @classmethod
    def of(cls, columns: Sequence[str], block: str = "") -> "Series | None":
        """None unless their names, or that of their `block`, say that they are periods."""
        stems, parts = zip(*map(_split, columns), strict=True)
        if BACKWARDS.intersection(stems[0]):
            return None
        alike = len(set(stems)) == 1 and len(set(parts)) >= max(len(columns), FEWEST_PERIODS)
        units = UNITS | (LETTERS if len(columns) >= FEWEST_LETTERED else {})
        units |= {"q": "quarter"} if len(parts[0]) > 1 else {}  # "2024 Q1", but "Q1" is a question
        unit = next((units[word] for word in (*words(block), *stems[0]) if word in units), None)
        found = alike and ((unit and _numbered(columns, parts, unit)) or _dated(parts, columns[0]))
        if not found:  # twelve "months" in any language
            whole = WHOLE.get(block.lower()) == len(columns)
            return cls(block, UNITS[block.lower()], tuple(columns), tuple(columns)) if whole else None
        unit, periods = found
        _, labels, places, ordered = zip(
            *sorted((*own, name) for own, name in zip(periods, columns, strict=True)), strict=True
        )
        name = block or " ".join(word for word in stems[0] if word not in units) or f"{unit}s"
        return cls(name, unit, ordered, labels, () if None in places else places)


Periods = tuple[str, list[tuple[object, str, int | None]]] | None  # the unit; each one's sort key, label and place


def _split(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A name's words apart from its period, and those of its period."""
    pieces = ([piece] if piece.isdecimal() else words(piece) for piece in re.findall(r"\d{1,9}|\D+", name))
    tokens = [NAMED.get(token, token) for piece in pieces for token in piece]
    period = tuple(token for token in tokens if token.isdecimal() or token in NAMED)
    return tuple(token for token in tokens if token not in period), period


def runs(names: Iterable[str]) -> list[list[str]]:
    """Names that differ only in a number, a month or a day."""
    found: dict[object, list[str]] = {}
    for name in names:
        stem, period = _split(name)
        found.setdefault((stem, len(period)) if period else name, []).append(name)
    return list(found.values())


def _numbered(columns: Sequence[str], parts: Sequence[tuple[str, ...]], unit: str) -> Periods:
    """Such as week 1, or 2024-W01. Uneven steps, as in 30, 60 and 180 days, are windows and not periods."""
    if not all(part.isdecimal() for own in parts for part in own):
        return None
    keys = [sorted(map(int, own), key=lambda number: number < 1000) for own in parts]
    if all(len(key) == 2 and key[0] >= 1000 for key in keys) and unit in ("week", "quarter"):
        return unit, [(key, name, None) for key, name in zip(keys, columns, strict=True)]
    if any(len(key) > 1 for key in keys) or (np.diff(np.sort(np.ravel(keys))) != 1).any():
        return None
    if unit == "hour" and max(keys)[0] <= 24:
        return unit, [(number, f"{number:02}:00", number % 24) for (number,) in keys]
    return unit, [(key, f"{unit} {number}", None) for key, (number,) in zip(_rotated(keys), keys, strict=True)]


def _dated(parts: Sequence[tuple[str, ...]], name: str) -> Periods:
    """Small numbers are a time or a date only if the `name` is punctuated as one: q1_10 is a question."""
    readings = []
    for pattern, unit in DATES.items():
        if re.search("%[Yba]", pattern) or re.search(r"\d:\d" if unit == "hour" else r"\d[-/]\d", name):
            year = "" if "%y" in pattern.lower() else " 2000 1"  # a leap year, and a week in it
            with suppress(ValueError):
                dates = [datetime.strptime(" ".join(own) + year, pattern + " %Y %W" * bool(year)) for own in parts]
                readings += [(dates, unit, year)] * (min(dates).year >= 1900 and max(dates).year <= 2100)
    if not readings:
        return None
    dates, unit, year = min(readings, key=lambda reading: _oddness(reading[0]))
    form = FORMS[unit] + " %Y" * (unit != "year" and min(dates).year < max(dates).year)
    places = [{"year": None, "hour": date.hour, "weekday": date.weekday()}.get(unit, date.month) for date in dates]
    keys = _rotated(dates) if year else dates
    return unit, list(zip(keys, (format(date, form) for date in dates), places, strict=True))


def _oddness(dates: list[datetime]) -> tuple[float, ...]:
    """01/02/2024 and Jan 10 each read two ways. The right one has even steps, more months and fewer years."""
    steps = np.diff(sorted(date.toordinal() for date in dates))
    uneven = np.sum(~np.isclose(steps, np.median(steps), 0.15))  # one may be the turn of the year
    return max(uneven, 1), -len({date.month for date in dates}), steps.sum() // 365


def _rotated(keys: Sequence[Any]) -> Sequence[Any]:
    """Keep the table's order if it only starts elsewhere: a year may start in April or week 27, a week on Sunday."""
    return range(len(keys)) if sum(a > b for a, b in pairwise([*keys, keys[0]])) == 1 else keys
