"""The reader's words for the rows, the columns and their values."""

import math
import re
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import require_known
from clusterlab.core.settings import Presentation
from clusterlab.core.wording import capital, exactly, numeral, spanning
from clusterlab.data.dataset import Dataset
from clusterlab.io.casting import NO, YES

NOUNS = {
    "cust": "customers", "client": "clients", "user": "users", "member": "members", "account": "accounts",
    "patient": "patients", "student": "students", "employee": "employees", "store": "stores", "product": "products",
    "respondent": "respondents", "subscriber": "subscribers", "shopper": "shoppers", "donor": "donors",
}  # fmt: skip
RFM_LABELS = {"recency": "Days since last purchase", "frequency": "Purchases", "monetary": "Net spend"}
FILLERS = {"annual", "yearly", "monthly", "total", "score", "amount", "number", "of"}

VAGUE = {"high", "medium", "low", "none", "other", "unknown", "true", "false", "good", "poor", "never", "often"}
CURRENCIES = set("$€£¥₹")
YEAR_LABEL = re.compile(r"(year|yr)\b|.*\b(birth|fiscal|start|model) year$", re.IGNORECASE)
SPREAD_ROWS = 2_000

ABBREVIATIONS = {
    "acct": "account", "amt": "amount", "avg": "average", "cnt": "count", "cust": "customer", "freq": "frequency",
    "mnt": "amount", "pct": "percent", "prods": "products", "qty": "quantity", "trx": "transactions",
    "txn": "transactions", "txns": "transactions", "yr": "year", "yrs": "years", "id": "ID",
}  # fmt: skip
# Programmers put these first, and readers last: MntWines, Dt_Customer. On its own, dt may be a step in time.
PREFIXES = {"amt": "amount", "mnt": "amount", "qty": "quantity", "cnt": "count", "dt": "date"}
UNITS = {"mm", "cm", "km", "mg", "g", "kg", "ml", "kWh"}
NAME = re.compile(r"(?P<label>[^\W\d_][\w .]{2,}?)\s*(?:\((?P<unit>[^()]+)\))?")
WORD_BREAK = re.compile(
    r"""[\s_]+
    | (?<=[a-z])(?=[A-Z][a-z])        # annual|Income
    | (?<=[a-z]{3})(?=[A-Z]{2})       # Customer|ID
    | (?<=[A-Z]{2})(?=[A-Z][a-z]{2})  # NPS|Score
    | (?<=[A-Z][a-z]{2})(?=\d)        # Cmp|3
    | (?<=[a-z]{3})(?=\d)             # last|30d
    | (?<=[a-z])\.(?=[A-Za-z])        # Sepal|Length""",
    re.VERBOSE,
)


def require_wording(dataset: Dataset, settings: Presentation) -> None:
    """Refuse a label or a unit for something that the table does not have."""
    require_known("column", [*settings.labels, *settings.units], dataset.names())


class Vocabulary:
    """Labels come from the settings, or else from the column's name.

    For `annual_income (k$)`, `labels` has "Annual income (k$)", `bare` "Annual income" and `brief` "income".
    """

    def __init__(self, dataset: Dataset, presentation: Presentation) -> None:
        self.rfm = RFM_LABELS.keys() <= set(dataset.names(use="builds"))
        self.noun = presentation.noun or _noun(dataset, self.rfm)
        labels, units = _labels_and_units(dataset.names())
        self.bare = labels | (RFM_LABELS if self.rfm else {}) | presentation.labels
        self._units = units = units | presentation.units
        self.labels = {name: f"{label} ({units[name]})" if units[name] else label for name, label in self.bare.items()}
        phrases = {name: self.phrase(name) for name in labels}
        self.brief = _shortened(phrases) | {name: phrases[name] for name in presentation.labels}
        self.flags = {name for name in dataset.names(role="category") if _is_flag(dataset.table[name])}
        self.dates = set(dataset.names(role="date"))
        self.codes, self._table = dataset.codes, dataset.table
        self._categories = [dataset.table[name] for name in dataset.names(use="builds", role="category")]
        self._middles: dict[str, tuple[float, int]] = {}

    def phrase(self, column: str) -> str:
        """The label as it stands inside a sentence."""
        label = self.bare[column]
        return label[0].lower() + label[1:] if re.match(r"[A-Z][a-z]", label) else label

    def kind(self, column: str) -> str | None:
        """Measures that have words of their own: nobody says "lower age"."""
        words = set(re.findall(r"[a-z]+", self.bare[column].casefold()))
        if words - {"years", "in", "customer"} == {"age"}:
            return "age"
        if words - {"of"} == {"year", "birth"}:
            return "birth year"
        if column in self.dates or self._years(column, self._middle(column)[0]):
            return "time"
        known = column.casefold()
        return known if known == "recency" or (self.rfm and known in RFM_LABELS) else None

    def amount(self, column: str, value: float) -> str:
        if column in self.dates:
            return str(np.datetime64(math.floor(value), "D"))
        return numeral(value, self._middle(column)[1], grouped=not self._years(column, value))

    def least(self, column: str) -> float:
        return self._table[column].min()

    def coded(self, column: str) -> str:
        return "coded " + " or ".join(numeral(code, 12, grouped=False) for code in self.codes[column])

    def speaks_for_itself(self, column: str, level: str) -> bool:
        """ "Online" can stand without its column's name; "Agree", "Other" and "B" cannot."""
        shared = sum(level in values.cat.categories for values in self._categories) > 1
        vague = shared or self._table[column].cat.ordered or level.casefold() in VAGUE
        return len(level) > 3 and level[0].isalpha() and not vague

    def span(self, column: str, low: float, high: float) -> str:
        """Rounded outwards, so that whatever lay inside still does, and no finer than its width warrants."""
        if column in self.dates:
            return " to ".join(dict.fromkeys(self.amount(column, end) for end in (low, high)))
        grouped = not self._years(column, high)

        def figure(end: float, rounding: str) -> str:
            place = min(exactly(high - low).adjusted(), exactly(end).adjusted()) - 1
            return numeral(exactly(end).quantize(Decimal(1).scaleb(place), rounding) + 0, grouped=grouped)

        if low == high:
            return numeral(exactly(low), grouped=grouped)
        return spanning(figure(low, ROUND_FLOOR), figure(high, ROUND_CEILING))

    def with_unit(self, column: str, figures: str) -> str:
        """A scale such as "1-100" is no unit, and a currency sign goes in front."""
        unit = self._units[column]
        if not unit or unit[0].isdigit():
            return figures
        if unit in CURRENCIES:
            return unit + figures
        return figures + unit if unit == "%" else f"{figures}\N{NO-BREAK SPACE}{unit}"

    def level(self, column: str, level: str) -> str:
        return f"{self.bare[column]}: {self.answer(column, level)}"

    def answer(self, column: str, level: str) -> str:
        return level if column not in self.flags else "yes" if level.casefold() in YES else "no"

    def noes(self, table: pd.DataFrame) -> pd.Series:
        """The rows of a profile's table that are a flag's "no", which only repeats its "yes"."""
        return table["column"].isin(self.flags) & table["level"].astype("str").str.casefold().isin(NO)

    def count(self, rows: int) -> str:
        return f"{rows:,} {self.noun}" if rows != 1 else f"1 of the {self.noun}"

    def _middle(self, column: str) -> tuple[float, int]:
        """The median, and the digits that tell values apart: three would call every air pressure 101,000."""
        if column not in self._middles:
            values = self._table[column].iloc[:: 1 + len(self._table) // SPREAD_ROWS].dropna()
            values = values[~values.isin(self.codes.get(column, ()))]
            known = values.dtype.kind == "f" and len(values)
            low, middle, high = np.quantile(values, [0.1, 0.5, 0.9]) if known else (0, 0, 0)
            digits = int(np.log10(abs(middle) / (high - low)) + 2.5) if middle and high > low else 3
            self._middles[column] = middle, min(max(digits, 3), 12)
        return self._middles[column]

    def _years(self, column: str, value: float) -> bool:
        return 1700 < value < 2200 and bool(YEAR_LABEL.match(self.bare[column]))


def _labels_and_units(names: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Columns that would share a label keep their own names."""
    parts = {name: label_and_unit(name) for name in names}
    uses = Counter(label.casefold() for label, _ in parts.values())
    parts |= {name: (name, "") for name, (label, _) in parts.items() if uses[label.casefold()] > 1}
    return {name: label for name, (label, _) in parts.items()}, {name: unit for name, (_, unit) in parts.items()}


def _shortened(phrases: dict[str, str]) -> dict[str, str]:
    """Without filler words, where what is left is still clear."""
    short = {name: " ".join(word for word in phrase.split() if word not in FILLERS) for name, phrase in phrases.items()}
    uses = Counter(short.values())
    return phrases | {name: words for name, words in short.items() if uses[words] == 1 and len(words) > 3}


def _is_flag(values: pd.Series) -> bool:
    return {str(level).casefold() for level in values.cat.categories[:3]} <= {*YES, *NO}


def _noun(dataset: Dataset, rfm: bool) -> str:
    name = (dataset.id_column or str(dataset.index.name)).casefold()
    texts = dataset.names(use="builds") == dataset.names(use="builds", role="text")
    fallback = "customers" if rfm else "texts" if texts else "records"
    return next((noun for stem, noun in NOUNS.items() if name.startswith(stem)), fallback)


def written(value: Any) -> str:
    """Any value as a table shows it: a float rounded, a missing value as a dash."""
    if pd.isna(value):
        return "–"
    return numeral(value) if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)


def label_and_unit(name: str) -> tuple[str, str]:
    """`annual_income (k$)` is ("Annual income", "k$"). Only what can be read one way is changed."""
    if name.isdigit():
        return f"Column {name}", ""
    parts = NAME.fullmatch(name)
    if not parts:
        return name or "Unnamed", ""
    words, unit = _words(parts["label"]), parts["unit"] or ""
    if not unit and len(words) > 1 and words[-1] in UNITS:
        unit = words.pop()
    return capital(" ".join(_reworded(words))), unit


def _words(label: str) -> list[str]:
    """In lower case, but for acronyms and codes such as BRCA1."""
    words = [word for word in WORD_BREAK.split(label) if word]
    if label.isupper() and len(label) > 4 and not re.fullmatch(r"[A-Z]+\d[A-Z\d]*", label):
        return [word.lower() for word in words]
    return [word.lower() if word.istitle() and word[1:].isalpha() else word for word in words]


def _reworded(words: list[str]) -> list[str]:
    match words:
        case ["num", "of", _, *_]:
            words = words[2:]
        case ["num", _, *_]:
            words = words[1:]
        case [prefix, following, *_] if prefix in PREFIXES and following not in ("of", "per"):
            words = [*words[1:], PREFIXES[prefix]]
        case ["year" | "date", "birth"]:
            words = [words[0], "of", "birth"]
    return [ABBREVIATIONS.get(word, word) for word in words]
