"""The reader's words for the rows, the columns and their values."""

import math
import re
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.banner import levels_of
from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.settings import Presentation
from clusterlab.core.wording import capital, exactly, numeral, quoted, spanning
from clusterlab.data.batteries import BACKGROUND, FEWEST_FLAGS
from clusterlab.data.dataset import Dataset
from clusterlab.io.answers import is_no_answer
from clusterlab.io.casting import NO, YES, fold
from clusterlab.io.names import LIFE_EVENTS, YEARS, is_personal, mentions

NOUNS = {
    "cust": "customers", "client": "clients", "user": "users", "member": "members", "account": "accounts",
    "patient": "patients", "student": "students", "employee": "employees", "store": "stores", "product": "products",
    "respondent": "respondents", "subscriber": "subscribers", "shopper": "shoppers", "donor": "donors",
}  # fmt: skip
RFM = {"recency", "frequency", "monetary"}
LOG_LABELS = {  # in full and in brief
    "recency": ("Days since last purchase", "days away"), "frequency": ("Purchases", "purchases"),
    "monetary": ("Net spend", "spend"), "basket": ("Spend per purchase", "basket size"),
    "tenure": ("Days since first purchase", "tenure"),
}  # fmt: skip
FILLERS = re.compile(r"^(annual|yearly|monthly|total|average|(number|amount) of) | (score|amount)$")

VAGUE = re.compile(  # levels that leave one asking "of what?"
    r"(very )?(high|medium|low|good|bad|poor|small|large|long|short)|never|often|none|success|failure"
    r"|(ab)?normal|average|present|absent|positive|negative|(one|two|three|four|five|six)\b.*"
)
UNKNOWN = {"", "?", "-", "other", "missing", "unspecified", "nonexistent"}
NEGATION = re.compile(r"\b(no|not|non|never|without|least)\b|n['’]t\b", re.IGNORECASE)
# How to deny a label, where its form shows a verb, an adjective or a noun.
DENIALS = (
    ("has ", "no "),
    ("is ", "not "),
    (
        r"(\w+(ed|ive|ous|ful|able|ient|ing (for|to|in|on|out))\b|\w+(?<![aeiou])(?<!it|[aeot]r|nc|og|ph|om)y$)",
        r"not \1",
    ),
    (r"(?!\w+[^s]s |I )(\w+( \w+){1,2}|\w+(er|ion|ment|age|[ae]nce|ity|[^s]s))$", r"no \1"),
)
SHARES = frozenset({"share", "proportion", "fraction", "percent", "percentage", "pct", "prc", "rate", "utilization"})
STEM_END = re.compile(r"(?<=[?:.…])\s+(?:[-–—] )?\[?| [-–—] | \[|(?<=you with |you rate )(?:the |our )?")
QUESTION = re.compile(r"(?=(\S+ ){3}).*(\?|\b(how|which|what|please|rate)\b)", re.IGNORECASE)
ASKED = {
    "satisf": "satisfaction", "importan": "importance", "often": "frequency", "likely": "likelihood",
    "interest": "interest", "rat[ei]": "rating",
}  # fmt: skip
CURRENCIES = set("$€£¥₹")
YEAR_LABEL = re.compile(r"(year|yr)\b|.*\b(birth|fiscal|start|model) year$", re.IGNORECASE)
SPREAD_ROWS = 2_000

ABBREVIATIONS = {
    "acct": "account", "amt": "amount", "avg": "average", "cnt": "count", "cust": "customer", "freq": "frequency",
    "mnt": "amount", "pct": "percent", "prc": "percent", "prods": "products", "qty": "quantity",
    "trx": "transactions", "txn": "transactions", "txns": "transactions", "yr": "year", "yrs": "years",
    "id": "ID",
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
    require_known("column", settings.units, dataset.names())
    _level_labels(dataset, settings.labels)


def _level_labels(dataset: Dataset, labels: dict[str, str]) -> dict[tuple[str, str], str]:
    """Those whose key is "column: level". Either part may hold a colon itself."""
    found, names = {}, dataset.names()
    for key in (key for key in labels if key not in names):
        column = max((name for name in names if key.startswith(f"{name}:")), key=len, default=key.partition(":")[0])
        require_known("column", [column], names)
        if column not in dataset.names(role="category") or column not in dataset.table:
            raise ClusterlabError(f"The label {key!r} is for a level, but {column!r} is not read as a category.")
        levels, wanted = dataset.table[column].cat.categories, key[len(column) + 1 :].strip()
        spelt = {fold(level): level for level in levels}
        if _is_flag(dataset.table[column]):
            spelt |= {word: spelt[own] for words in (YES, NO) for own in words if own in spelt for word in words}
        if fold(wanted) not in spelt:
            raise unknown(f"level of {column}", wanted, levels)
        found[column, spelt[fold(wanted)]] = labels[key]
    return found


class Vocabulary:
    """Labels come from the settings, or else from the column's caption or name.

    For `annual_income (k$)`, `labels` has "Annual income (k$)", `bare` "Annual income" and `brief` "income".
    `questions` are the labels with any stem that they share, as the respondent read them.
    What is said is decided on `plain`, which has none of the user's labels, so that those only change the words.
    """

    def __init__(self, dataset: Dataset, presentation: Presentation) -> None:
        self.plain: Vocabulary = (
            Vocabulary(dataset, Presentation()) if presentation.labels or presentation.units else self
        )
        self.rfm, summarised = set(dataset.names(use="builds")) >= RFM, any(n.code == "rfm" for n in dataset.notes)
        self._of_log = LOG_LABELS if summarised else {name: LOG_LABELS[name] for name in RFM if self.rfm}
        self._of_log = {name: own for name, own in self._of_log.items() if name in dataset.names()}
        self.noun = presentation.noun or _noun(dataset, bool(self._of_log))
        self.columns = {column.name: column for column in dataset.columns}
        self.level_labels = _level_labels(dataset, presentation.labels)
        given = {name: label for name, label in presentation.labels.items() if name in self.columns}
        texts = {name: dataset.captions.get(name, name) for name in self.columns}
        labels, units = _labels_and_units(texts)
        self.bare = labels | {name: own[0] for name, own in self._of_log.items()} | given
        self._units = units = units | presentation.units
        self.labels = {name: f"{label} ({units[name]})" if units[name] else label for name, label in self.bare.items()}
        stemmed = _without_stems(list(texts.values()))
        self.questions = self.labels | {n: text for n, text in texts.items() if text in stemmed and n not in given}
        brief = _shortened({name: uncapitalised(label) for name, label in labels.items()})
        brief |= {name: own[1] for name, own in self._of_log.items()}
        self.brief = brief | {name: self.phrase(name) for name in given}
        self.flags = {name for name in dataset.names(role="category") if _is_flag(dataset.table[name])}
        listing = self.flags.intersection(dataset.names(use="builds"))
        self.checklist = listing if len(listing) >= FEWEST_FLAGS else set()
        self.has_vector = any(column.form == "vector" for column in dataset.building)
        self.dates = set(dataset.names(role="date"))
        self._shares = {name for name in dataset.names(role="number") if not units[name] and _is_share(dataset, name)}
        self.codes, self._table = dataset.codes, dataset.table
        building = dataset.names(use="builds", role="category")
        self._uses = Counter(level for name in building for level in dataset.table[name].cat.categories)
        self._middles: dict[str, tuple[float, int]] = {}

    def phrase(self, column: str) -> str:
        """The label as it stands inside a sentence."""
        return uncapitalised(self.bare[column])

    def kind(self, column: str) -> str | None:
        """Measures that have words of their own: nobody says "lower age"."""
        label = self.plain.bare[column].casefold()
        words = set(re.findall(r"[a-z]+", label))
        if words - {"years", "in", "customer"} == {"age"}:
            return "age"
        if words - {"of"} == {"year", "birth"}:
            return "birth year"
        if column in self.dates or label == "year" or self._years(column, self._middle(column)[0]):
            return "time"
        if self.columns[column].scale:
            return "rating"
        known = column.casefold()
        if known == "recency" or (column in self._of_log and known == "frequency"):
            return known
        if re.match(r"(num(ber)?|n|no|nb)[ _.]\w|[Nn]um[A-Z]|Num(ber)?[ _]", column) and label.endswith("s"):
            return "count"
        return "length" if label.endswith(("tenure", "duration", "length")) else None

    def amount(self, column: str, value: float) -> str:
        if column in self.dates:
            return str(np.datetime64(math.floor(value), "D"))
        if column in self._shares:
            return numeral(100 * value, self._middle(column)[1]) + "%"
        return numeral(value, self._middle(column)[1], grouped=not self._years(column, value))

    def figure(self, column: str, value: float) -> str:
        """An amount with its unit, for a sentence."""
        return self.with_unit(column, self.amount(column, value))

    def exact(self, column: str, value: float) -> str:
        """An amount with every digit, and its unit."""
        number, grouped = Decimal(repr(value + 0.0)), "," in self.amount(column, value)
        return (
            numeral(100 * number) + "%"
            if column in self._shares
            else self.with_unit(column, numeral(number, grouped=grouped))
        )

    def mean(self, column: str, value: float) -> str:
        return f"{value:z.1f}".replace("-", "−") if self.columns[column].scale else self.amount(column, value)

    def least(self, column: str) -> float:
        return self._table[column].min()

    def coded(self, column: str) -> str:
        return "coded " + " or ".join(numeral(code, 12, grouped=False) for code in self.codes[column])

    def scale(self, column: str) -> list[str]:
        """An ordered category's levels, lowest first. Any other has none."""
        levels = self._table[column].cat
        return [level for level in levels.categories if levels.ordered and not is_unknown(level)]

    def span(self, column: str, low: float, high: float) -> str:
        """Rounded outwards, so that whatever lay inside still does, and no finer than its width warrants."""
        if column in self.dates:
            return " to ".join(dict.fromkeys(self.amount(column, end) for end in (low, high)))
        scale, sign = (100, "%") if column in self._shares else (1, "")
        ends = [numeral(scale * end + 0, grouped=not self._years(column, high)) for end in outwards(low, high)]
        return (spanning(*ends) if low < high else ends[0]) + sign

    def with_unit(self, column: str, figures: str) -> str:
        """A scale such as "1-100" is no unit, and a currency sign goes in front."""
        unit = self._units[column]
        if not unit or unit[0].isdigit():
            return figures
        if unit in CURRENCIES:
            return (unit + figures).replace(f"{unit}−", f"−{unit}")
        return figures + unit if unit == "%" else f"{figures}\N{NO-BREAK SPACE}{unit}"

    def level(self, column: str, level: str) -> str:
        return f"{self.bare[column]}: {self.answer(column, level)}"

    def answer(self, column: str, level: str) -> str:
        own = level if column not in self.flags else "yes" if level.casefold() in YES else "no"
        return self.level_labels.get((column, level), own)

    def levels(self, column: str) -> list[str]:
        return levels_of(self.columns[column], self._table[column])

    def top_two(self, column: str) -> str:
        return " or ".join(self.answer(column, level) for level in self.levels(column)[-2:])

    def item(self, column: str, label: str) -> str:
        """A label as it stands in a sentence. The wording of a survey's item may be any part of speech."""
        unclear = column in self.checklist or (self.columns[column].scale and re.search(r",|^I |( \S+){3}", label))
        return f"‘{label}’" if unclear else label  # single, since a name is itself quoted

    def option(self, column: str, level: str) -> str:
        """An answer as it stands in a list."""
        return capital(self.answer(column, level)) if column in self.flags else self.answer(column, level)

    def having(self, column: str, level: str, hedge: str = "", *, brief: bool = True) -> str:
        """Those at a level, in as few words as are clear: "Online" can stand alone; "Agree" and "B" cannot."""
        label, answer = (self.brief[column] if brief else self.phrase(column)), self.answer(column, level)
        if (column, level) in self.level_labels:
            return hedge + answer
        if self.says(column, level, YES):
            return hedge + re.sub("^(is|has) ", "", label)
        if self.says(column, level, NO):
            if column in self.checklist and not re.match(r"(is|has) |\w+[^su]s$", label):
                return hedge + (f"no to {self.item(column, label)}" if " " in label else f"not {label}")
            forms = DENIALS if column in self.flags or len(label.split()) > 3 else [("(has )?", "no ")]
            denials = (hedge + re.sub(form, words, label, count=1) for form, words in forms if re.match(form, label))
            return next(denials, f"{label}: {hedge}no")
        vague = self._uses[level] > 1 or self.scale(column) or VAGUE.fullmatch(fold(level)) or is_unknown(level)
        answer = quoted(level) if "," in level or not level else level
        if vague or not brief or not re.match(r"(?![a-z]{,5}$)[^\W\d]{3}", level):  # nor can "flat" or "12+"
            return f"{label}: {hedge}{answer}"
        return hedge + (uncapitalised(answer) if re.search("[ -][a-z]+$", answer) else answer)  # so no proper name

    def says(self, column: str, level: str, words: tuple[str, ...]) -> bool:
        """Whether a level is a yes or a no, as `words` has it. Outside a flag, "1" and "F" are neither."""
        return fold(level) in words and (column in self.flags or len(level) > 1)

    def noes(self, table: pd.DataFrame) -> pd.Series:
        """The rows of a profile's table that are a flag's "no", which only repeats its "yes"."""
        return table["column"].isin(self.flags) & table["level"].astype(TEXT).str.casefold().isin(NO)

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
        if not 1700 < value < 2200:
            return False
        dated = mentions(column, YEARS | LIFE_EVENTS) and self._table[column].dropna().isin(range(1700, 2200)).all()
        return dated or bool(YEAR_LABEL.match(self.plain.bare[column]))


def outwards(low: float, high: float) -> list[Decimal]:
    """The ends of a range as they are written."""
    if low == high:
        return [exactly(low)] * 2
    places = (min(exactly(high - low).adjusted(), exactly(end).adjusted()) - 1 for end in (low, high))
    ends = zip((low, high), places, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    return [exactly(end).quantize(Decimal(1).scaleb(place), rounding) for end, place, rounding in ends]


def uncapitalised(label: str) -> str:
    return label[0].lower() + label[1:] if re.match(r"[A-Z][a-z]", label) else label


def is_unknown(level: str) -> bool:
    return is_no_answer(level) or fold(level) in UNKNOWN


def _without_stems(names: list[str]) -> dict[str, str]:
    """Of a question asked about several things, the thing: "How would you rate these? Price" is "Price rating"."""
    splits = {name: [(name[: cut.start()], name[cut.end() :]) for cut in STEM_END.finditer(name)] for name in names}
    splits = {name: [*own, *(pair[::-1] for pair in own)] for name, own in splits.items()}
    uses, items = Counter(stem for own in splits.values() for stem, _ in own), {}
    for name, own in splits.items():
        for stem, item in sorted(own, key=lambda pair: len(pair[0])):
            if uses[stem] > 1 and QUESTION.search(stem) and not NEGATION.search(stem) and (item := item.strip(" ?]")):
                asked = next((noun for start, noun in ASKED.items() if re.search(rf"\b{start}", fold(stem))), "")
                items[name] = f"{item} {asked}".strip()
    return items


def _labels_and_units(texts: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Columns that would share a label keep their own names."""
    items = _without_stems(list(texts.values()))
    parts = {name: label_and_unit(items.get(text, text)) for name, text in texts.items()}
    uses = Counter(label.casefold() for label, _ in parts.values())
    parts |= {name: (name, "") for name, (label, _) in parts.items() if uses[label.casefold()] > 1}
    return {name: label for name, (label, _) in parts.items()}, {name: unit for name, (_, unit) in parts.items()}


def _shortened(phrases: dict[str, str]) -> dict[str, str]:
    """Without filler words, where what is left is still clear."""
    phrases = {name: phrase.replace(", ", "/") for name, phrase in phrases.items()}  # in a name, commas part the traits
    short = {name: FILLERS.sub("", phrase) for name, phrase in phrases.items()}
    uses = Counter(short.values())
    return phrases | {name: words for name, words in short.items() if uses[words] == 1 and len(words) > 3}


def _is_flag(values: pd.Series) -> bool:
    return {str(level).casefold() for level in values.cat.categories[:3]} <= {*YES, *NO}


def _is_share(dataset: Dataset, name: str) -> bool:
    known = name in dataset.table and mentions(f"{name} {dataset.captions.get(name, '')}", SHARES | {"discount"})
    return known and dataset.table[name].dropna().between(0, 1).all()


def _noun(dataset: Dataset, rfm: bool) -> str:
    name = (dataset.id_column or str(dataset.index.name)).casefold()
    texts = dataset.names(use="builds") == dataset.names(use="builds", role="text")
    rated = [column.scale for column in dataset.building if column.scale]  # digits alone could be a doctor's grades
    surveyed = rated and (dataset.row_weight or dataset.captions or not rated[0][-1].isdigit())
    surveyed = surveyed or (
        any(column.reason == BACKGROUND for column in dataset.columns)
        and any(is_personal(column.name, flag=False) for column in dataset.columns)
    )
    fallback = "customers" if rfm else "texts" if texts else "respondents" if surveyed else "records"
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
        return re.sub(r"^q(?=\d)", "Q", name) or "Unnamed", ""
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
