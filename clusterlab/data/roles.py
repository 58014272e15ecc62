"""What each column is, reasoned from its values and, where they could be read two ways, its name. See `RULES`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.settings import Role
from clusterlab.core.types import Vector
from clusterlab.core.wording import counted
from clusterlab.data.distribution import calendar_years, is_flat, tapers
from clusterlab.data.privacy import FEWEST, PERSONS, THINGS, numbered
from clusterlab.data.text import UNSPACED
from clusterlab.io import names
from clusterlab.io.casting import as_numbers, fold
from clusterlab.io.exports import is_metadata

Kind = Literal["whole", "fraction", "text", "date", "duration"]
Topic = Literal["outcome", "calendar", "personal", "weight", "metadata"]

FEW_LEVELS = 60  # a code with more values than this names things; it does not sort them into kinds
HANDFUL = 15
CODE_LIKE = 7
MANY = 20  # distinct values, which no longer differ or fall into step by chance
EXPECTED_TIES = 12  # a measure would go without any once in 160,000 times
PROBE = 2_000
POSTCODE, LONG_SERIAL, PHONE_NUMBER = 1e3, 1e8, 1e6  # the least of each
PHRASE, SENTENCE = 2.5, 4  # words
EMAIL_OR_LINK = r"[^@\s]+@[^@\s]+\.\w+|https?://\S+"
ISSUED = re.compile(r"[^\W\d]{1,12}[-_ #]?(?!(19|20)\d\d$)\d{4,}|[\da-f-]{16,}")  # P01000 or a hash, but not FY2024
FULL_NAME = r"(?:[A-ZÀ-Þ][^\s\d]*,? ){1,3}[A-ZÀ-Þ][^\s\d]+"
CALENDAR = {"month": 12, "weekday": 7, "quarter": 4, "season": 4, "week": 53, "day": 31, "weekend": 1, "year": 0}
PERIODS = {"hour": 24, "month": 12, "weekday": 7, "quarter": 4, "bearing": 360}
# The reasons of columns that say how the rows were collected, so that they neither build nor describe.
WEIGHT, METADATA = "a survey weight", "recorded by the survey platform"


@dataclass(frozen=True)
class Guess:
    role: Role
    reason: str
    may_build: bool = True  # is a feature by default
    doubtful: bool = False  # whole numbers that could be codes
    by_name: bool = False  # under another name, these values would be a measure that builds
    topic: Topic | None = None  # what keeps it from building


@dataclass(frozen=True, eq=False)
class Facts:
    """What a rule may look at. None of it depends on the order of the rows or columns."""

    name: str
    kind: Kind
    distinct: Vector  # sorted, if numbers
    counts: np.ndarray
    beside: frozenset[str]  # the folded names of the table's columns

    @property
    def levels(self) -> int:
        return len(self.distinct)

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    def repeats(self, most: int) -> bool:
        """Whether it has at most so many values, on two rows each on average."""
        return self.levels <= min(most, self.rows / 2)

    @property
    def unique(self) -> bool:
        return self.levels > 0.9 * self.rows

    @property
    def varied(self) -> bool:
        return self.levels > self.rows / 2 and (self.kind != "text" or self.levels > MANY or self.levels == self.rows)

    @property
    def numbered(self) -> bool:
        """Many consecutive numbers, each about as common."""
        return self.levels > FEW_LEVELS / 2 and is_flat(self.distinct, self.counts)

    @cached_property
    def probe(self) -> pd.Series:
        return pd.Series(self.distinct, dtype=TEXT).sort_values().iloc[:: self.levels // PROBE + 1]

    @cached_property
    def spelt(self) -> set[str]:
        """The folded values of a short list of words."""
        return {fold(str(value)) for value in self.distinct} if self.kind == "text" and self.levels <= MANY else set()


def guess(name: str, values: pd.Series, beside: frozenset[str] = frozenset(), but: Topic | None = None) -> Guess:
    """Infer a column's role, by the first of the `RULES` that does not decline it. `but` rules a topic out."""
    kind: Kind
    if values.dtype.kind in "iufm":
        numbers = as_numbers(values)
        distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        kind = (
            "duration"
            if values.dtype.kind == "m"
            else "fraction"
            if (np.trunc(distinct) != distinct).any()
            else "whole"
        )
    else:
        seen = values.value_counts(sort=False)
        distinct, counts = seen.index[seen > 0], seen.to_numpy()[seen > 0]
        kind = "date" if values.dtype.kind == "M" else "text"
    facts = Facts(name, kind, distinct, counts, beside)
    offers = filter(None, (rule(facts) for kinds, rule in RULES if kind in kinds))
    found = next((offer for offer in offers if not but or offer.topic != but), None) or _plain(facts)
    blank = 1 - facts.rows / len(values)
    if blank > 0.5 and found.role in ("number", "category"):
        return replace(found, reason=f"{found.reason}, but {blank:.0%} of rows are blank", may_build=False)
    return found


def period(name: str, values: Vector) -> float | None:
    """The length of the cycle, if the name says that these numbers wrap round and their range agrees."""
    if not (length := PERIODS.get(unit := names.cycle(name) or "")):
        return None
    low, high = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
    # "Sleep hour" is a length of time, and a heading of 3 is no compass point: such columns stop short of a full turn.
    turns = unit in CALENDAR or names.mentions(name, frozenset({"day"})) or high >= 0.75 * length
    return float(length) if turns and 0 <= low < high <= length else None


def _constant(c: Facts) -> Guess | None:
    """One value, or values that differ only by rounding error or spelling."""
    if c.levels >= 2 and c.distinct.dtype.kind == "f":
        alike = bool(c.distinct[-1] % 1 and c.distinct[0] >= c.distinct[-1] - 1e-14 * abs(c.distinct[-1]))
    else:
        alike = c.levels < 2 or len(c.spelt) == 1
    return Guess("constant", "only one value" if c.levels else "no values") if alike else None


def _metadata(c: Facts) -> Guess | None:
    if not is_metadata(c.name, c.beside):
        return None
    labels = c.varied and (c.kind == "text" or names.is_id(c.name))
    return Guess("identifier" if labels else _plain(c).role, METADATA, may_build=False, topic="metadata")


def _survey_weight(c: Facts) -> Guess | None:
    """By a name that says so, or by a weight's name on values that no body or parcel would have."""
    if not (named := names.weight(c.name)):
        return None
    mean = np.average(c.distinct, weights=c.counts)
    spread = np.sqrt(np.average((c.distinct - mean) ** 2, weights=c.counts))
    scaled = c.kind == "fraction" and abs(mean - 1) < 0.05
    physical = any(names.mentions(other, names.PHYSICAL) for other in c.beside)
    bodily = c.levels > HANDFUL and spread < 0.35 * mean
    # No scales show six decimals, and rows of one weighting cell share a value.
    computed = c.levels < 0.9 * c.rows and np.mean(np.abs(c.distinct - c.distinct.round(5)) > 1e-7 * c.distinct) > 0.5
    accompanied = any(names.weight(other) == "survey" for other in c.beside) and c.kind == "fraction"
    suggestive = computed or "weight" not in fold(c.name) or (c.kind == "fraction" and mean > 1000)
    if named == "survey" or scaled or (not bodily and (accompanied or (not physical and suggestive))):
        return Guess("number", WEIGHT, may_build=False, topic="weight")
    return None


def _outcome(c: Facts) -> Guess | None:
    """Building on an outcome spoils every claim about it, while a column wrongly set aside loses only its vote."""
    word = names.outcome(c.name)
    if word is None or not c.repeats(FEW_LEVELS if c.kind == "text" or _enumerates(c) else HANDFUL):
        return None
    if c.levels > 2 and (word in names.YES_NO_OUTCOMES or (word == "y" and c.kind == "whole" and "x" in c.beside)):
        return None
    return Guess("category", "named as an outcome", may_build=False, by_name=True, topic="outcome")


def _enumerates(c: Facts) -> bool:
    """Whether the numbers count up from 0 or 1, each about as common."""
    return bool(c.distinct[0] in (0, 1) and is_flat(c.distinct, c.counts))


def _personal(c: Facts) -> Guess | None:
    listed = any(c.spelt >= telling for telling in names.PERSONAL_VALUES) or c.spelt == {"m", "f"}
    few = not c.varied if c.kind == "text" else c.repeats(FEW_LEVELS) and not _measure_by_shape(c)
    if listed or (names.is_personal(c.name, flag=c.levels == 2) and few):
        return Guess("category", "a sensitive personal trait", may_build=False, by_name=True, topic="personal")
    return None


def _calendar_words(c: Facts) -> Guess | None:
    """Months, weekdays or seasons spelt out, or any few words under such a name."""
    spelt = next((unit for unit, own in names.CALENDAR_VALUES.items() if c.spelt and c.spelt <= own), None)
    named = names.cycle(c.name) if c.repeats(FEW_LEVELS) else None
    return _of_calendar(c, unit) if (unit := spelt or named) in CALENDAR else None


def _calendar_flag(c: Facts) -> Guess | None:
    """One column of a one-hot month or weekday."""
    unit = names.calendar_indicator(c.name, c.beside) if c.levels == 2 else None
    return _of_calendar(c, unit) if unit else None


def _calendar_numbers(c: Facts) -> Guess | None:
    unit = names.cycle(c.name)
    if unit not in CALENDAR or c.distinct[0] < 0 or c.distinct[-1] > CALENDAR[unit]:
        return None
    # The 38th week of a pregnancy, or cups a day, are measures.
    counts_time = unit in ("week", "day") and not _enumerates(c)
    return None if counts_time else _of_calendar(c, unit)


def _years(c: Facts) -> Guess | None:
    if not len(calendar_years(c.name, c.distinct)):
        return None
    return Guess("number", "years") if names.mentions(c.name, names.LIFE_EVENTS) else _of_calendar(c, "year")


def _of_calendar(c: Facts, unit: str | None) -> Guess:
    role: Role = "category" if c.kind == "text" or c.levels <= HANDFUL else "number"
    reason = "marks the weekend" if unit == "weekend" else f"the {unit} of the record"
    return Guess(role, reason, may_build=False, by_name=True, topic="calendar")


def _flag(c: Facts) -> Guess | None:
    is_flag = c.levels == 2 and c.distinct.tolist() == [0, 1]
    return Guess("category", "a yes or no flag, written 1 or 0") if is_flag else None


def _id_by_name(c: Facts) -> Guess | None:
    """Among numbers, only "ID" itself is beyond doubt: `key` and `sku` wait for `_serial_by_name`."""
    if not names.is_key(c.name) or (c.kind == "whole" and not names.is_id(c.name)):
        return None
    return _of_key(c)


def _of_key(c: Facts) -> Guess:
    """A few codes are a category if they number things, such as stores. Of anyone or anything else they are IDs."""
    private = said in PERSONS | names.ENTITIES if (said := numbered(c.name)) else names.is_key(c.name)
    if c.levels > FEW_LEVELS or c.varied or private:
        return Guess("identifier", "named as an identifier")
    return _plain(c) if c.kind == "text" else Guess("category", f"{c.levels} whole numbers used as codes")


def _postcodes(c: Facts) -> Guess | None:
    postal = names.is_contact(c.name, names.POSTAL) and c.distinct[-1] >= POSTCODE
    return Guess("identifier", "postcodes", by_name=True) if postal else None


def _serial_by_values(c: Facts) -> Guess | None:
    distinct, levels = c.distinct, c.levels
    if levels < 0.98 * c.rows or distinct[0] < 0 or distinct[-1] > 2**62 or names.is_measure(c.name):
        return None
    steps = np.diff(distinct)
    if (steps == steps[0]).all() and (steps[0] == 1 or levels >= MANY):
        return Guess("identifier", "numbers the rows")
    # Measurements packed this closely would often coincide; serial numbers never do.
    packed = 0.8 * levels / (distinct[9 * levels // 10] - distinct[levels // 10])
    if levels * packed / 2 > EXPECTED_TIES + 5 * (c.rows - levels):
        return Guess("identifier", "a different whole number on every row")
    even = np.abs(np.linspace(0, 1, levels) - (distinct - distinct[0]) / np.ptp(distinct)).max() < 2 / np.sqrt(levels)
    one_length = len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    if even and one_length and levels >= 50 and distinct[-1] >= LONG_SERIAL:
        return Guess("identifier", "long numbers, all different and of one length")
    return None


def _measure_by_shape(c: Facts) -> Guess | None:
    """Many values with one peak and a tail are a measure, whatever the rules below would make of the name."""
    if c.levels <= HANDFUL or not tapers(c.distinct, c.counts):
        return None
    return Guess("number", "whole numbers", doubtful=names.is_serial(c.name) or names.is_category(c.name))


def _phone_numbers(c: Facts) -> Guess | None:
    contact = names.is_contact(c.name) and c.distinct[0] >= PHONE_NUMBER
    return Guess("identifier", "contact details", by_name=True) if contact else None


def _serial_by_name(c: Facts) -> Guess | None:
    suits = c.unique or c.numbered or c.distinct[0] >= POSTCODE or names.words(c.name)[-1:] == ["code"]
    # Patients 1 to 12, each with as many visits; a count of patients would thin out.
    even = c.levels > CODE_LIKE and is_flat(c.distinct, c.counts)
    issued = c.distinct[0] >= POSTCODE and len(names.words(c.name)) == 1
    stated = names.is_serial(c.name) and names.ends_with(c.name, names.SERIALS)
    person = _is_person(c.name) and (even or issued or stated)
    serial = (person or (names.is_serial(c.name) and suits)) and not names.is_measure(c.name)
    return replace(_of_key(c), by_name=True) if serial or names.is_key(c.name) else None


def _row_numbers(c: Facts) -> Guess | None:
    stacked = c.name.startswith("Unnamed") and c.numbered  # stacked tables repeat them
    numbers = names.is_row_number(c.name) and (c.unique or stacked)
    return Guess("identifier", "row numbers", by_name=not c.numbered) if numbers else None


def _measure_by_name(c: Facts) -> Guess | None:
    measure = names.is_measure(c.name) and not (names.is_category(c.name) and c.levels <= HANDFUL)
    return Guess("number", "whole numbers") if measure else None


def _codes(c: Facts) -> Guess | None:
    """Any two values; or few, under the name of a category. Long lists of codes count up from 1, or from 101."""
    from_one = c.distinct[0] <= 1 or c.distinct[0] % 100 == 1
    outlet = names.ends_with(c.name, names.OUTLETS) and is_flat(c.distinct, c.counts) and c.distinct[0] % 100 == 1
    named = outlet or (names.is_category(c.name) and (c.levels <= HANDFUL or from_one))
    if c.repeats(FEW_LEVELS) and (named or c.levels == 2):
        return Guess("category", f"{c.levels} whole numbers used as codes", by_name=True)
    return None


def _ratings(c: Facts) -> Guess | None:
    reason = f"{c.levels} whole numbers, taken as ratings or counts"
    return Guess("number", reason, doubtful=True) if c.repeats(CODE_LIKE) else None


def _contact_details(c: Facts) -> Guess | None:
    named = names.is_contact(c.name) and (c.varied or c.levels > CODE_LIKE)
    return (
        Guess("identifier", "contact details") if named or c.probe.str.fullmatch(EMAIL_OR_LINK).mean() > 0.5 else None
    )


def _padded_numbers(c: Facts) -> Guess | None:
    padded = names.is_measure(c.name) and c.probe.str.fullmatch(r"\d+").all()
    return Guess("number", "whole numbers, padded with zeros") if padded else None


def _proper_names(c: Facts) -> Guess | None:
    personal = names.mentions(c.name, PERSONS | {"first", "last", "full", "given", "family"})
    bare = names.words(c.name) in (["name"], ["nom"], ["nombre"], ["surname"], ["username"], ["fullname"])
    named = names.ends_with(c.name, frozenset({"name"})) and (c.varied or personal)
    return Guess("identifier", "names") if named or bare else None


def _is_person(name: str) -> bool:
    """As "Sales Rep" and "Patient No" are, and "customer type" is not."""
    return not PERSONS.isdisjoint([word for word in names.words(name) if word not in names.SERIALS | {"#"}][-1:])


def _is_numbered_person(value: str) -> bool:
    """As "user_12" is."""
    return value[-1:].isdigit() and _is_person(value.rstrip("0123456789"))


def _people(c: Facts) -> Guess | None:
    """Names or codes, however often they repeat. `customer` may hold New and Returning, and `subject` Maths."""
    if _is_person(c.name):
        word = names.words(c.name)[-1]
        named = c.probe.str.fullmatch(FULL_NAME) & ~c.probe.str.contains(word, case=False, regex=False)
        many = c.levels > CODE_LIKE and word != "subject"
        found = many or named.mean() > 0.75 or c.probe.str.fullmatch(r"\D*\d+").all()
    else:
        coded = all(ISSUED.fullmatch(value) or _is_numbered_person(value) for value in c.probe)
        # Of so many towns or trades, some would be one word.
        listed = c.levels > CODE_LIKE and c.probe.str.fullmatch(FULL_NAME).all()
        found = c.levels >= FEWEST and not names.mentions(c.name, THINGS) and (coded or listed)
    return Guess("identifier", "names or codes of individuals") if found else None


def _prose(c: Facts) -> Guess | None:
    shortest, most = (PHRASE, CODE_LIKE) if names.mentions(c.name, names.PROSE) else (SENTENCE, FEW_LEVELS)
    if not c.varied and c.levels <= most:
        return None
    length = (c.probe.str.count(r"\S+") + c.probe.str.count(f"[{UNSPACED}]") / 2).mean()
    return Guess("text", "sentences or phrases") if length >= shortest else None


def _labels(c: Facts) -> Guess | None:
    if c.varied:
        return Guess("identifier", f"a different value on {'every row' if c.levels == c.rows else 'most rows'}")
    return _of_key(c) if c.levels > FEW_LEVELS and names.is_serial(c.name) else None


def _plain(c: Facts) -> Guess:
    """What the type alone says."""
    if c.kind == "text":
        return Guess("category", counted(c.levels, "different value"))
    reasons = {"whole": "whole numbers", "fraction": "measurements", "duration": "lengths of time, in days"}
    return Guess("date", "dates") if c.kind == "date" else Guess("number", reasons[c.kind])


# The first rule that does not decline a column of its kinds decides. If all do, the column is `_plain`.
RULES: tuple[tuple[set[Kind], Callable[[Facts], Guess | None]], ...] = (
    ({"whole", "fraction", "text", "date", "duration"}, _constant),
    # Columns that say how the rows were collected.
    ({"whole", "fraction", "text", "date", "duration"}, _metadata),
    ({"whole", "fraction"}, _survey_weight),
    # Columns that only describe.
    ({"whole", "text"}, _outcome),
    ({"whole", "text"}, _personal),
    ({"whole", "text"}, _calendar_flag),
    ({"text"}, _calendar_words),
    ({"whole"}, _calendar_numbers),
    # What the values show, or the name puts beyond doubt.
    ({"whole"}, _flag),
    ({"whole", "text"}, _id_by_name),
    ({"whole"}, _postcodes),
    ({"whole"}, _years),
    ({"whole"}, _serial_by_values),
    ({"whole"}, _measure_by_shape),
    # Whole numbers that could be read two ways.
    ({"whole"}, _phone_numbers),
    ({"whole"}, _serial_by_name),
    ({"whole"}, _row_numbers),
    ({"whole"}, _measure_by_name),
    ({"whole"}, _codes),
    ({"whole"}, _ratings),
    # Text.
    ({"text"}, _contact_details),
    ({"text"}, _padded_numbers),
    ({"text"}, _proper_names),
    ({"text"}, _prose),
    ({"text"}, _people),
    ({"text"}, _labels),
)
