"""What each column is, reasoned from its values and, where they could be read two ways, its name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.core.settings import Role
from clusterlab.core.types import Vector
from clusterlab.core.wording import counted
from clusterlab.data.distribution import calendar_years
from clusterlab.data.text import UNSPACED
from clusterlab.io import names
from clusterlab.io.casting import as_numbers, fold

FEW_LEVELS = 60  # a code with more values than this names things; it does not sort them into kinds
HANDFUL = 15
CODE_LIKE = 7
EXPECTED_TIES = 12  # a measure would go without any once in 160,000 times
PROBE = 2_000
EMAIL_OR_LINK = r"[^@\s]+@[^@\s]+\.\w+|https?://\S+"

SCALES = (
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("strongly disagree", "disagree", "neither agree nor disagree", "agree", "strongly agree"),
    ("very dissatisfied", "dissatisfied", "neutral", "satisfied", "very satisfied"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("very poor", "poor", "fair", "good", "very good", "excellent"),
    ("very low", "low", "medium", "high", "very high"),
    ("very low", "low", "average", "high", "very high"),
)


@dataclass(frozen=True)
class Guess:
    role: Role
    reason: str
    may_build: bool = True  # is a feature by default
    doubtful: bool = False  # whole numbers that could be codes


def guess(name: str, values: pd.Series) -> Guess:
    """Infer a column's role. The answer does not depend on the order of the rows."""
    if values.dtype.kind in "iufm":
        numbers = as_numbers(values)
        distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    else:
        seen = values.value_counts(sort=False)
        distinct, counts = seen.index[seen > 0], seen.to_numpy()[seen > 0]
    if len(distinct) < 2 or _only_seem_to_differ(distinct):
        return Guess("constant", "only one value" if len(distinct) else "no values")
    if values.dtype.kind in "iuf":
        found = _of_numbers(name, distinct, counts)
    elif values.dtype.kind == "M":
        found = Guess("date", "dates")
    elif values.dtype.kind == "m":
        found = Guess("number", "lengths of time, in days")
    else:
        found = _of_text(name, pd.Series(distinct, dtype="str"), counts)
    blank = 1 - counts.sum() / len(values)
    if blank > 0.5 and found.role in ("number", "category"):
        return Guess(found.role, f"{found.reason}, but {blank:.0%} of rows are blank", may_build=False)
    return found


def known_scale(levels: pd.Index) -> tuple[str, ...] | None:
    """The order of answers to a survey question, if they are the usual ones."""
    if 3 <= len(levels) <= max(map(len, SCALES)):
        spelt = set(map(fold, levels))
        for scale in SCALES:
            if spelt <= set(scale):
                return tuple(step for step in scale if step in spelt)
    return None


def _only_seem_to_differ(distinct: np.ndarray | pd.Index) -> bool:
    """By rounding error, or by spelling."""
    if distinct.dtype.kind == "f":
        return bool(distinct[-1] % 1 and distinct[0] >= distinct[-1] - 1e-14 * abs(distinct[-1]))
    return len(distinct) < 10 and len({fold(str(value)) for value in distinct}) == 1


def _of_numbers(name: str, distinct: Vector, counts: np.ndarray) -> Guess:
    measure, levels = names.is_measure(name), len(distinct)
    if levels == 2 and distinct.tolist() == [0, 1]:
        return Guess("category", "a yes or no flag, written 1 or 0")
    if (np.trunc(distinct) != distinct).any():
        return Guess("number", "measurements")
    if found := _as_id_column(name, distinct, counts):
        return found
    if len(calendar_years(name, distinct)):
        if names.mentions(name, names.LIFE_EVENTS):
            return Guess("number", "years")
        return Guess("category" if levels <= HANDFUL else "number", "the year of the record", may_build=False)
    if measure and not (names.is_category(name) and levels <= HANDFUL):
        return Guess("number", "whole numbers")
    calendar = names.ends_with(name, names.CALENDAR) and len(names.words(name)) <= 2 and distinct[-1] <= 12
    outlet = names.ends_with(name, names.OUTLETS) and _is_flat(distinct, counts) and distinct[0] > 0
    named = calendar or outlet or (names.is_category(name) and (levels <= HANDFUL or distinct[0] <= 1))
    if levels <= min(FEW_LEVELS, counts.sum() / 2) and (named or levels == 2):
        return Guess("category", f"{levels} whole numbers used as codes")
    if levels <= min(CODE_LIKE, counts.sum() / 2):
        return Guess("number", f"{levels} whole numbers, taken as ratings or counts", doubtful=True)
    return Guess("number", "whole numbers")


def _as_id_column(name: str, distinct: Vector, counts: np.ndarray) -> Guess | None:
    levels, rows = len(distinct), counts.sum()
    varied = levels > rows / 2
    if names.is_contact(name, names.POSTAL) and distinct[-1] >= 1000:
        return Guess("identifier", "postcodes")
    if names.is_contact(name) and distinct[0] >= 1e6:
        return Guess("identifier", "contact details")
    unique, flat = levels > 0.9 * rows, levels > FEW_LEVELS / 2 and _is_flat(distinct, counts)
    serial = names.is_serial(name) and (unique or flat or distinct[0] >= 1000 or names.words(name)[-1] == "code")
    if names.is_key(name) or (serial and not names.is_measure(name)):
        if levels <= FEW_LEVELS and not varied:
            return Guess("category", f"{levels} whole numbers used as codes", not names.mentions(name, names.ENTITIES))
        return Guess("identifier", "named as an identifier")
    if names.is_row_number(name) and (unique or (flat and name.startswith("Unnamed"))):  # stacked tables repeat them
        return Guess("identifier", "row numbers")
    return None if names.is_measure(name) else _as_serial_numbers(distinct, rows)


def _as_serial_numbers(distinct: Vector, rows: int) -> Guess | None:
    """Recognise an ID column by its values alone."""
    levels = len(distinct)
    if levels < 0.98 * rows or distinct[0] < 0 or distinct[-1] > 2**62:
        return None
    steps = np.diff(distinct)
    if (steps == steps[0]).all() and (steps[0] == 1 or levels >= 20):
        return Guess("identifier", "numbers the rows")
    # Measurements packed this closely would often coincide; serial numbers never do.
    packed = 0.8 * levels / (distinct[9 * levels // 10] - distinct[levels // 10])
    if levels * packed / 2 > EXPECTED_TIES + 5 * (rows - levels):
        return Guess("identifier", "a different whole number on every row")
    even = np.abs(np.linspace(0, 1, levels) - (distinct - distinct[0]) / np.ptp(distinct)).max() < 2 / np.sqrt(levels)
    if even and levels >= 50 and distinct[-1] >= 1e8 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}"):
        return Guess("identifier", "long numbers, all different and of one length")
    return None


def _is_flat(distinct: Vector, counts: np.ndarray) -> bool:
    """Nearly every number in a range, each about as often: counts of things thin out towards the top."""
    return bool(len(distinct) > 0.8 * (np.ptp(distinct) + 1) and counts.max() <= 3 * np.median(counts))


def _of_text(name: str, distinct: pd.Series, counts: np.ndarray) -> Guess:
    levels, rows = len(distinct), counts.sum()
    varied = levels > rows / 2 and (levels > 20 or levels == rows)
    few = Guess("category", counted(levels, "different value"))
    if names.is_key(name):
        return Guess("identifier", "named as an identifier") if varied or levels > FEW_LEVELS else few
    probe = distinct.sort_values().iloc[:: levels // PROBE + 1]
    if probe.str.fullmatch(EMAIL_OR_LINK).mean() > 0.5 or (names.is_contact(name) and (varied or levels > CODE_LIKE)):
        return Guess("identifier", "contact details")
    if names.is_measure(name) and probe.str.fullmatch(r"\d+").all():
        return Guess("number", "whole numbers, padded with zeros")
    personal = names.mentions(name, names.CUSTOMERS | {"first", "last", "full", "given", "family"})
    bare = names.words(name) == ["name"] and levels > CODE_LIKE
    if names.ends_with(name, frozenset({"name"})) and (varied or personal or bare):
        return Guess("identifier", "names")
    length = (probe.str.count(r"\S+") + probe.str.count(f"[{UNSPACED}]") / 2).mean()
    prose = names.mentions(name, names.PROSE) and length >= 2.5 and (varied or levels > CODE_LIKE)
    if prose or (length >= 4 and (varied or levels > FEW_LEVELS)):
        return Guess("text", "sentences or phrases")
    if varied:
        return Guess("identifier", f"a different value on {'every row' if levels == rows else 'most rows'}")
    if levels > FEW_LEVELS and names.is_serial(name):
        return Guess("identifier", "named as an identifier")
    return few
