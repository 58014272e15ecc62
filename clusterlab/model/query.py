"""A query in steps, in one database's dialect. Users' names and values enter it only through SQLGlot's quoting."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from sqlglot import exp

from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.types import Vector

Case = Literal["exact", "upper", "lower"]

AT_ONCE = 64  # SQLite limits both a function's arguments and an expression's depth
PLAIN_NAME = r"[A-Za-z_][A-Za-z0-9_$]*"  # one that a table may have been given without quotes
MILLISECONDS_A_DAY = 86_400_000


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Templates take their operand at `{0}`. They are spelt out because SQLGlot's translations differ in meaning."""

    double: str = "DOUBLE"
    text: str = "VARCHAR"
    number: str = "{0}"  # a column, ready to be cast to `double`
    milliseconds: str  # since 1970
    single_spaced: str  # with each run of white space, no-break spaces too, as one space
    without_last_zeros: str = "RTRIM({0}, '0')"
    least: str = "LEAST"
    fence: str = ""  # stops the planner from copying each step into every place that uses it
    case: Case = "exact"  # of the plain names in a typical table
    tells_case: bool = False  # whether quoted names that differ only in case are two names
    hides_percent: bool = False  # its drivers take every % for a parameter, even in a string or a comment
    unquotable: str = r"\x00"  # what no name may hold
    advice: str | None = None  # for the comments that head a query
    most_columns: int | None = None  # in one SELECT
    most_bytes: int | None = None  # in one query


def _sqlite_single_spaced() -> str:
    """Without regular expressions: mark each space, then drop the spaces that follow a mark, then the marks."""
    spaced = "{0}"
    for code in (9, 10, 13, 160):
        spaced = f"REPLACE({spaced}, CHAR({code}), ' ')"
    return f"REPLACE(REPLACE(REPLACE({spaced}, ' ', ' ' || CHAR(1)), CHAR(1) || ' ', ''), CHAR(1), '')"


DIALECTS = {
    "duckdb": Dialect(
        milliseconds="EPOCH_MS(CAST({0} AS TIMESTAMP))",
        single_spaced=r"REGEXP_REPLACE({0}, '[\s\xA0]+', ' ', 'g')",
    ),
    "sqlite": Dialect(
        double="REAL",
        text="TEXT",
        number="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN {0} END",  # a cast alone makes 0 of 'n/a'
        milliseconds="ROUND((JULIANDAY({0}) - 2440587.5) * 86400000)",
        single_spaced=_sqlite_single_spaced(),
        least="MIN",
        fence="LIMIT -1 OFFSET 0",
        most_columns=2_000,
    ),
    "postgres": Dialect(
        double="DOUBLE PRECISION",
        text="TEXT",
        # Money casts only to NUMERIC, which would round any other type.
        number="CASE WHEN PG_TYPEOF({0}) = CAST('money' AS REGTYPE) THEN CAST(CAST({0} AS NUMERIC) AS TEXT) "
        "ELSE CAST({0} AS TEXT) END",
        tells_case=True,
        hides_percent=True,
        milliseconds="EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP)) * 1000",
        single_spaced=r"REGEXP_REPLACE({0}, '[\s\xA0]+', ' ', 'g')",
        fence="OFFSET 0",
        advice="On a large table, SET jit = off first: compiling a long query can take longer than running it.",
        most_columns=1_664,
    ),
    "spark": Dialect(
        text="STRING",
        milliseconds="TIMESTAMPDIFF(MILLISECOND, TIMESTAMP_NTZ '1970-01-01', CAST({0} AS TIMESTAMP_NTZ))",
        single_spaced=r"REGEXP_REPLACE({0}, '[\\s\\xA0]+', ' ')",
        without_last_zeros="TRIM(TRAILING '0' FROM {0})",  # its RTRIM takes the two the other way round
        unquotable=r"\x00|\$\{",
    ),
    "snowflake": Dialect(
        milliseconds="DATE_PART(EPOCH_MILLISECOND, CAST({0} AS TIMESTAMP_NTZ))",
        single_spaced=r"REGEXP_REPLACE({0}, '(\\s|' || CHR(160) || ')+', ' ')",
        case="upper",
        tells_case=True,
    ),
    "bigquery": Dialect(
        double="FLOAT64",
        text="STRING",
        milliseconds="UNIX_MILLIS(CAST({0} AS TIMESTAMP))",
        single_spaced=r"REGEXP_REPLACE({0}, '[\\s\\xA0]+', ' ')",
        unquotable=r"[\x00-\x1f`\\]",
        most_columns=10_000,
        most_bytes=1_000_000,
    ),
}


class Query:
    """Each step selects from the one before, and carries the kept columns along."""

    def __init__(self, table: str, dialect: str, keep: Sequence[str], case: Case | None) -> None:
        require_known("SQL dialect", [dialect], DIALECTS)
        if case is not None and case not in get_args(Case):
            raise unknown("case", case, get_args(Case))
        parts = str(table).split(".")
        if len(parts) > 3 or not all(parts):
            raise ClusterlabError(f"Expected a table's name, such as 'customers' or 'sales.customers'; got {table!r}.")
        self._name, self._dialect, self._keep = dialect, DIALECTS[dialect], keep
        self._case = case or self._dialect.case
        self._source = ".".join(map(self._quoted, parts))
        self._steps: list[str] = []

    def require_distinct(self, used: Sequence[str], beside: Sequence[str]) -> None:
        """Where two names are one to the database, it silently reads the first column for both."""
        stored = {name: self._cased(name) if self._dialect.tells_case else name.casefold() for name in (*used, *beside)}
        for name in used:
            if other := next((other for other, own in stored.items() if own == stored[name] and other != name), None):
                raise ClusterlabError(
                    f"The columns {name!r} and {other!r} differ only in case, so this {self._name} query could read "
                    "one for the other. Rename one and make the segments again, or score the rows with assign."
                )

    def step(self, name: str, made: Mapping[str, str], carried: Iterable[str] = ()) -> None:
        """No name that is `made` may be one that the step reads: databases disagree on which would be meant."""
        if self._steps:
            kept = [f"k{place}" for place in range(len(self._keep))]
        else:
            kept = [f"{self._column(column)} AS k{place}" for place, column in enumerate(self._keep)]
        select = f"{self._select([*kept, *carried], made)} {self._dialect.fence}".rstrip()
        self._source = f"cl_{name}"
        self._steps.append(f"{self._source} AS (\n{select}\n)")

    def finish(self, results: Sequence[str], remarks: Sequence[str]) -> str:
        """The kept columns, then the last step's `results`. `remarks` become comments, so hold nothing of a user's."""
        heads = [f"input_{name}" if name.casefold() in results else name for name in self._keep]
        columns = [f"t.k{place} AS {self._quoted(head)}" for place, head in enumerate(heads)]
        select = self._select([*columns, *(f"t.{name}" for name in results)], {})
        comments = [f"-- {remark}" for remark in (*remarks, self._dialect.advice) if remark]
        comments = [own.replace("%", " per cent") if self._dialect.hides_percent else own for own in comments]
        query = "\n".join([*comments, f"WITH {', '.join(self._steps)}", select])
        self._check_limit(len(query.encode()), self._dialect.most_bytes, "bytes")
        return query

    def number_column(self, name: str) -> str:
        return self.double(self._dialect.number.format(self._column(name)))

    def flag_column(self, name: str) -> str:
        """0 or 1, from numbers or from booleans, which several databases will not cast to floating point."""
        text = self._as_text(name)
        number = self.double(self._dialect.number.format(text))
        return f"CASE LOWER({text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {number} END"

    def date_column(self, name: str) -> str:
        """Days since 1970. The cast comes first, since Snowflake rounds a quotient of fixed-point numbers."""
        return f"{self.double(self._dialect.milliseconds.format(self._column(name)))} / {MILLISECONDS_A_DAY}"

    def text_column(self, name: str) -> str:
        """In lower case, with single spaces between words and none around them."""
        return f"LOWER(TRIM({self._dialect.single_spaced.format(self._as_text(name))}))"

    def text(self, value: str) -> str:
        written = self._escaped(exp.Literal.string(value.replace("\0", "")).sql(self._name))
        # Spark expands ${name} even between quotes.
        return written.replace("${", "$\\{") if self._name == "spark" else written

    def real(self, value: float) -> str:
        """A literal to use beside a `double`: alone, it is fixed-point in PostgreSQL and Snowflake."""
        digits = repr(float(value) + 0.0).removesuffix(".0")
        if value and not 1e-15 < abs(value) < 1e15:  # its digits would not fit a fixed-point type
            return self.double(f"'{digits}'")
        return digits if "e" in digits else f"{digits}e0"

    def double(self, formula: str) -> str:
        return f"CAST({formula} AS {self._dialect.double})"

    def unpadded(self, text: str) -> str:
        """A column of decimals writes 1.5 as '1.500' and 2 as '2.000'. This makes them '1.5' and '2.'."""
        trimmed = self._dialect.without_last_zeros.format(text)
        return f"CASE WHEN {text} <> REPLACE({text}, '.', '') THEN {trimmed} ELSE {text} END"

    def total(self, terms: Sequence[str], operator: str = "+") -> str:
        if len(terms) > AT_ONCE:
            return self.total([f"({self.total(batch, operator)})" for batch in _batches(terms)], operator)
        return f" {operator} ".join(terms)

    def affine(self, x: Sequence[str], slopes: Sequence[float] | Vector, origin: Sequence[float] | Vector) -> str:
        """slopes @ (x - origin)."""
        terms = [f"{self.real(slope)} * {name}" for slope, name in zip(slopes, x, strict=True) if slope]
        return self.total([*terms, self.real(-np.dot(slopes, origin))])

    def least(self, terms: Sequence[str]) -> str:
        """No term may be NULL or NaN: databases disagree on what that gives."""
        if len(terms) > AT_ONCE:
            return self.least([self.least(batch) for batch in _batches(terms)])
        return f"{self._dialect.least}({', '.join(terms)})" if len(terms) > 1 else terms[0]

    def _select(self, carried: list[str], made: Mapping[str, str]) -> str:
        self._check_limit(len(carried) + len(made), self._dialect.most_columns, "columns")
        lines = [", ".join(carried), *(f"{formula} AS {name}" for name, formula in made.items())]
        return "SELECT\n  " + ",\n  ".join(filter(None, lines)) + f"\nFROM {self._source} AS t"

    def _check_limit(self, size: int, most: int | None, unit: str) -> None:
        if most is not None and size > most:
            raise ClusterlabError(
                f"The query needs {size:,} {unit}, and {self._name} allows {most:,}. "
                "Use fewer columns, as a typing tool does, or score the rows with assign."
            )

    def _as_text(self, name: str) -> str:
        return f"CAST({self._column(name)} AS {self._dialect.text})"

    def _column(self, name: str) -> str:
        """Qualified, or SQLite would take the name of a missing column for a piece of text."""
        return f"t.{self._quoted(name)}"

    def _quoted(self, name: str) -> str:
        if not name or re.search(self._dialect.unquotable, name):
            raise ClusterlabError(f"{name!r} cannot be a name in {self._name}. Rename it.")
        return self._escaped(exp.to_identifier(self._cased(name), quoted=True).sql(self._name))

    def _cased(self, name: str) -> str:
        if self._case == "exact" or not re.fullmatch(PLAIN_NAME, name):
            return name
        return name.upper() if self._case == "upper" else name.lower()

    def _escaped(self, quoted: str) -> str:
        """A name or string with its % signs as Unicode escapes, so that one query suits psql and every driver."""
        if not (self._dialect.hides_percent and "%" in quoted):
            return quoted
        return "U&" + quoted.replace("\\", "\\\\").replace("%", "\\0025")


def lookup(key: str, values: Iterable[tuple[object, object]], otherwise: str = "NULL") -> str:
    """The value paired with the first thing that `key` equals."""
    return f"CASE {key} {' '.join(f'WHEN {match} THEN {value}' for match, value in values)} ELSE {otherwise} END"


def _batches(terms: Sequence[str]) -> list[Sequence[str]]:
    return [terms[start : start + AT_ONCE] for start in range(0, len(terms), AT_ONCE)]
