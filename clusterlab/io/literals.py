"""Numbers and dates as people write them: 1.234,50 €, (35), 45k, 31/01/2024."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.core.dtypes import TEXT
from clusterlab.core.types import Mask, Vector
from clusterlab.io import names

Mark = Literal[".", ","]

MISSING = ("", "n/a", "#n/a", "nan", "null", "<na>", "\\n", "nat")  # in any column
SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv")
DASHES = ("-", "--", "–", "—", "?", ".", "..", "$-", "$ -")
INFINITIES = ("inf", "-inf", "infinity", "-infinity")
NO_DATE = ("0000-00-00", "0000-00-00 00:00:00")
# Among numbers and dates only: elsewhere NA is Namibia and None is an answer.
NO_VALUE = (*MISSING, *SHEET_ERRORS, *DASHES, *INFINITIES, *NO_DATE, "na", "n.a.", "none", "nil", "missing", "unknown")

CURRENCY = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿₫₦]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|"
    r"SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BRL|MXN|NZD|ZAR|SGD|HKD|KRW|AED|Rs\.?|kr\.?)"
)
AMOUNT = (
    rf"^(?P<before>[-+(<>~≤≥ ]*(?:{CURRENCY} ?[-(]?)?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]+)?)\.?"
    rf" ?(?P<unit>%|{CURRENCY}|°?[A-Za-z]{{1,8}}[23]?|zł|Kč)?(?P<after>[-+)]?)$"
)
VALID = {
    ".": r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{2,3})*[,' ][0-9]{3})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?",
    ",": r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?",
}
MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
# In either case, but only in a column of money or of other multiples: elsewhere m is metres.
SIZES = {1e3: "k thousand", 1e6: "m mm mn mil mln mio million", 1e9: "b bn billion", 1e12: "t tn trillion"}
OF_MONEY = {word: size for size, words in SIZES.items() for word in words.split()}
SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs": "₹"}

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
MONTH = rf"(?:{MONTHS})[a-z]*\.?"
DAY = r"\d\d?(?:st|nd|rd|th)?"
YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-[01]\d"
YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"  # 5.6.16 is a version
IN_WORDS = rf"(?:[a-z]+,? )?(?:{DAY}[- ]?{MONTH}[-, ]*\d{{2,4}}|{MONTH}[- ](?:{DAY},? )?\d{{4}})"
TIME = r"\d\d?:\d\d[\d:.,]*(?:\W*[ap](?:\.?m\.?|\b))?"
ZONE = r"(?: ?(?:Z|UTC|[A-Z]{2,3}T|[-+]\d\d?(?::?\d\d)?(?: \(.*\))?))*"
DATE = rf"(?i)^(?P<day>{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS})(?:,?[ T]+(?P<time>{TIME}){ZONE})?$"
FIRST_YEAR = 1950  # of the hundred that a two-digit year can mean, unless it is that of a birth
DURATION = r"-?[0-9]+(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?"
# The unit, the range of plausible counts, and the day they count from.
EPOCHS = (("D", 15_000, 60_000, "1899-12-30"), ("s", 3e8, 4e9, "unix"), ("ms", 3e11, 4e12, "unix"))


def looks_numeric(cell: str) -> bool:
    return re.match(AMOUNT, cell) is not None


def mostly_numbers(cells: list[str]) -> bool:
    """Whether over half of the first few filled cells look like numbers."""
    cells = [cell for cell in cells[:40] if cell.lower() not in NO_VALUE]
    return sum(map(looks_numeric, cells)) > len(cells) / 2


@dataclass(frozen=True, eq=False)
class Amounts:
    """The distinct cells of a column of numbers, split into digits and a factor."""

    digits: pd.Series
    factors: Vector  # sign and multiple; NaN where the cell is not a number
    valid: dict[str, Mask]  # by decimal mark
    money: bool
    units: list[str]  # its currencies, and %

    @classmethod
    def of(cls, cells: pd.Series) -> "Amounts":
        plain = pc.utf8_normalize(pa.array(cells), "NFKC")
        plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), "’", "'")
        before, digits, unit, after = _groups(plain, AMOUNT)
        negative = before.str.contains("[-(]") | (after == "-")
        money = bool((before + unit).str.contains(CURRENCY).any())
        long = (unit == "") & (digits.str.len() > 5) & ~digits.str.contains(r"^\d{0,4}\.")
        large = money or long.any() or unit.str.fullmatch("[kK]|bn|[MmBb]illion").any()
        multiple = (unit.str.lower().map(OF_MONEY) if large else unit.map(MULTIPLES)).to_numpy(float, na_value=np.nan)
        factors = np.where(negative, -1.0, 1.0) * np.nan_to_num(multiple, nan=1)
        signed = unit.str.fullmatch(f"(?:%|{CURRENCY}|zł|Kč{'|[A-Z]{3}' * money})")
        signs = unit.where(signed, before.str.strip("-+(<>~≤≥ .")).unique()
        units = sorted({SIGNS.get(sign, sign) for sign in signs if sign})
        if "%" in units and digits[~signed].str.match(r"0[.,]\d*[1-9]").any():
            units.append("fractions")
        # One unit throughout is a measurement. Assorted letters are codes, or units that do not compare.
        named = unit[(unit != "") & np.isnan(multiple) & ~signed].str.lower().str.replace(r"(..)s$", r"\1", regex=True)
        usual = len(named) == (digits != "").sum() if money else len(named) >= len(cells) / 2  # $2 Cr is not $2
        if named.nunique() > 1 or not usual or np.isfinite(multiple).any():
            factors[named.index] = np.nan
        factors[(digits == "").to_numpy()] = np.nan
        valid = {mark: digits.str.fullmatch(form).to_numpy(bool) & ~np.isnan(factors) for mark, form in VALID.items()}
        return cls(digits, factors, valid, money, units)

    @property
    def readable(self) -> Mask:
        return self.valid["."] | self.valid[","]

    @property
    def mark(self) -> Mark | None:
        """The decimal mark, if some cell shows it."""
        points, commas = self.valid["."].sum(), self.valid[","].sum()
        if points == commas:
            return None
        return "." if points > commas else ","

    @property
    def doubtful(self) -> str | None:
        """A cell such as 1,234 that reads differently under the two marks."""
        cells = self.digits[self.readable & self.digits.str.contains("[.,]")]
        return cells.iloc[0] if len(cells) else None

    @property
    def grouped(self) -> bool:
        """Whether its marks must be thousands: money has no third decimal, and 950 would be written 950,000."""
        return self.money or bool(self.digits.str.fullmatch("[1-9][0-9]{1,2}").sum() >= max(1, len(self.digits) // 50))

    def values(self, mark: Mark) -> Vector:
        """Parse to floats. A cell that only the other mark can read, as after a hand edit, is read with that."""
        digits = self.digits.where(self.readable)
        by_point = digits.str.replace("[,' ]", "", regex=True)
        by_comma = digits.str.replace("[.' ]", "", regex=True).str.replace(",", ".")
        has_comma = self.valid[","] if mark == "," else ~self.valid["."]
        plain = by_comma.where(has_comma, by_point)
        return plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan) * self.factors


def durations(name: str, cells: pd.Series, kind: str | None) -> pd.Series | None:
    """Parse durations such as 1:30:00 or 12:45 in their leading unit; None for anything else, times of day too."""
    if not len(cells) or ":" not in cells.iloc[0] or not cells.str.fullmatch(DURATION).all():
        return None
    elapsed = kind == "number" or names.is_measure(name) or names.mentions(name, names.ELAPSED)
    if names.mentions(name, names.DATES) and not elapsed and cells.str.match(r"(([01]?\d|2[0-3]):|24:00)").all():
        return None
    parts = cells.str.lstrip("-").str.split(":", expand=True).astype(float)
    if parts.shape[1] == 3:  # beside 1:02:30, 59:10 is minutes and seconds
        parts = parts.where(parts[2].notna(), parts.shift(1, axis=1))
    return parts.fillna(0) @ 60.0 ** -np.arange(parts.shape[1]) * np.where(cells.str.startswith("-"), -1, 1)


def day_orders(cells: pd.Series) -> set[bool]:
    """The values of `dayfirst` that these distinct cells allow; empty when the question does not arise."""
    cells = cells[cells.str.match(rf"(?:{YEAR_LAST})(?:$|[, T])")]
    first, mark, second = _groups(pa.array(cells), r"^(?P<first>\d+)(?P<mark>\D)(?P<second>\d+)")
    first, second = first.astype(int), second.astype(int)
    if (first == second).all():
        return set()
    if (first > 12).any() or (second > 12).any():
        return {bool((first > 12).sum() >= (second > 12).sum())}
    return {True} if (mark == ".").all() else {True, False}  # nobody writes month.day.year


def parse_dates(cells: pd.Series, dayfirst: bool, name: str = "") -> pd.Series:
    """Parse dates to local times as written, without their zones; NaT for what is not a date."""
    day, time = _groups(pa.array(cells), DATE)
    first_year = datetime.now().year - 99 if names.mentions(name, names.BIRTH) else FIRST_YEAR
    codes, days = pd.factorize(day)  # timestamps are many, and their days few
    dates = np.array([_day(text, dayfirst, first_year) for text in days.tolist()], "datetime64[us]")[codes]
    codes, times = pd.factorize(time)
    clock = pd.to_datetime("1970-01-01 " + pd.Series(times), format="mixed", errors="coerce").dt.as_unit("us")
    return pd.Series(dates + (clock - np.datetime64(0, "s")).to_numpy()[codes], index=cells.index)


def _day(text: str, dayfirst: bool, first_year: int) -> datetime | None:
    """pandas swaps day and month where a cell does not fit `dayfirst`, and version 2 stops at the year 2262."""
    parts = re.findall(r"\d+", text)
    if months := re.findall(rf"(?<![a-z])({MONTHS})", text.lower()):
        parts = [parts[-1], MONTHS.split("|").index(months[-1]) + 1, *parts[:-1]]
    elif len(parts) == 3 and len(parts[0]) < 4:
        parts = parts[::-1] if dayfirst else [parts[2], *parts[:2]]
    with suppress(ValueError):
        year, month, day, *_ = map(int, [*parts, 1])
        return datetime(year if len(parts[0]) > 2 else first_year + (year - first_year) % 100, month, day)
    return None


def from_numbers(values: pd.Series, *, certain: bool = False) -> pd.Series | None:
    """Parse dates written as 20240131 or, if the name says date, as spreadsheet days or Unix time. 0 is missing."""
    name, high = str(values.name), values.max()
    if not high >= EPOCHS[0][1] or (not certain and names.is_key(name)):
        return None
    values = values.where(values != 0)
    low = values.min()
    if low >= 1900_01_01 and high <= 2100_12_31 and not (values % 1).any():
        codes, distinct = pd.factorize(values)
        dates = pd.to_datetime(np.asarray(distinct, np.int64).astype(str), format="%Y%m%d", errors="coerce")
        if not dates.hasnans:
            return pd.Series(dates.as_unit("us").take(codes, fill_value=pd.NaT), index=values.index)
    for unit, earliest, latest, origin in EPOCHS:
        if earliest <= low and high <= latest and (certain or _named_as_date(name, unit)):
            return pd.to_datetime(values.astype(float), unit=unit, origin=origin).dt.round("s").dt.as_unit("us")
    return None


def _named_as_date(name: str, unit: str) -> bool:
    """Whether the name says date. Spreadsheet days need a clearer one, as counts of that size are common."""
    vocabulary = names.DATES - {"day", "time", "at", "on"} if unit == "D" else names.DATES
    return names.mentions(name, vocabulary) and not names.is_measure(name) and "to" not in names.words(name)


def _groups(cells: pa.Array, pattern: str) -> list[pd.Series]:
    """Extract each named group, empty where there is no match. `Series.str.extract` would loop in Python."""
    return [pd.Series(group, dtype=TEXT).fillna("") for group in pc.extract_regex(cells, pattern).flatten()]
