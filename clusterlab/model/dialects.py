"""A query in steps, written for one database. SQLGlot quotes users' names and values, which are never parsed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from clusterlab.core.errors import ClusterlabError, unknown

AT_ONCE = 64  # SQLite limits both a function's arguments and an expression's depth


@dataclass(frozen=True)
class Dialect:
    """The first three are in the database's own words: SQLGlot's translations differ in meaning or balloon."""

    days: str  # since 1970, with the time of day as a fraction
    number: str = "{}"
    least: str = "LEAST"
    fence: str = ""  # stops the planner from copying each step into every place that uses it
    unquotable: str = r"\x00"  # what no name may hold


DIALECTS = {
    "duckdb": Dialect("EPOCH(CAST({} AS TIMESTAMP)) / 86400e0"),
    "sqlite": Dialect("JULIANDAY({}) - 2440587.5", "NULLIF({}, '')", "MIN", "LIMIT -1 OFFSET 0"),
    "postgres": Dialect("EXTRACT(EPOCH FROM CAST({} AS TIMESTAMP)) / 86400e0", fence="OFFSET 0"),
    "spark": Dialect(
        "TIMESTAMPDIFF(SECOND, TIMESTAMP_NTZ '1970-01-01', CAST({} AS TIMESTAMP_NTZ)) / 86400e0",
        unquotable=r"\x00|\$\{",
    ),
    "snowflake": Dialect("DATE_PART(EPOCH_SECOND, CAST({} AS TIMESTAMP_NTZ)) / 86400e0"),
    "bigquery": Dialect("UNIX_SECONDS(CAST({} AS TIMESTAMP)) / 86400e0", unquotable=r"[\x00-\x1f`\\]"),
}


class Query:
    """Each step selects from the one before, and carries the kept columns along."""

    def __init__(self, table: str, dialect: str, keep: Sequence[str]) -> None:
        if dialect not in DIALECTS:
            raise unknown("SQL dialect", dialect, DIALECTS)
        parts = str(table).split(".")
        if len(parts) > 3 or not all(parts):
            raise ClusterlabError(f"Expected a table's name, such as 'customers' or 'sales.customers'; got {table!r}.")
        self._name, self._dialect, self._keep = dialect, DIALECTS[dialect], keep
        self._source = f"{'.'.join(map(self._quoted, parts))} AS t"
        self._written: list[str] = []
        self._steps: list[str] = []

    def text(self, value: str) -> str:
        written = exp.Literal.string(value.replace("\0", "")).sql(self._name)
        # Spark expands ${name} even between quotes.
        return self._held(written.replace("${", "$\\{") if self._name == "spark" else written)

    def column(self, name: str, form: str = "{}") -> str:
        """Qualified, or SQLite would take the name of a missing column for a piece of text."""
        return self._held(form.format(f"t.{self._quoted(name)}"))

    def number(self, name: str, *, date: bool) -> str:
        """Floating point, so that no later division is of whole numbers."""
        return f"CAST({self.column(name, self._dialect.days if date else self._dialect.number)} AS DOUBLE)"

    def step(self, name: str, made: Mapping[str, str], carried: Iterable[str] = ()) -> None:
        kept = [
            f"k{place}" if self._steps else f"t.{self._quoted(column)} AS k{place}"
            for place, column in enumerate(self._keep)
        ]
        select = self._select([*kept, *carried], made)
        self._source = f"cl_{name}"
        self._steps.append(f"{self._source} AS (\n{select} {self._dialect.fence}".rstrip() + "\n)")

    def finish(self, made: Mapping[str, str], remarks: Sequence[str]) -> str:
        """`remarks` head the query as comments, so they hold nothing of the user's."""
        kept = [
            f"k{place} AS {self._quoted(f'input_{name}' if name.casefold() in made else name)}"
            for place, name in enumerate(self._keep)
        ]
        lines = [*(f"-- {remark}" for remark in remarks), f"WITH {', '.join(self._steps)}", self._select(kept, made)]
        return "\n".join(lines)

    def _select(self, carried: list[str], made: Mapping[str, str]) -> str:
        lines = [", ".join(carried)] * bool(carried)
        lines += [f"{self._translated(formula)} AS {name}" for name, formula in made.items()]
        return "SELECT\n  " + ",\n  ".join(lines) + f"\nFROM {self._source}"

    def _translated(self, formula: str) -> str:
        tree = exp.Select(expressions=[sqlglot.parse_one(formula)])
        for place in list(tree.find_all(exp.Placeholder)):
            place.replace(exp.Var(this=self._written[int(place.name[1:])]))
        for node in reversed(list(tree.find_all(exp.Least))):
            node.replace(exp.Anonymous(this=self._dialect.least, expressions=[node.this, *node.expressions]))
        return tree.expressions[0].sql(self._name, copy=False)

    def _quoted(self, name: str) -> str:
        if not name or re.search(self._dialect.unquotable, name):
            raise ClusterlabError(f"{name!r} cannot be a name in {self._name}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self._name)

    def _held(self, written: str) -> str:
        self._written.append(written)
        return f":p{len(self._written) - 1}"


def real(value: float) -> str:
    """With an exponent, which makes a literal floating point. An extreme one might not fit a decimal type."""
    digits = repr(float(value) + 0.0).removesuffix(".0")
    if value and not 1e-15 < abs(value) < 1e15:
        return f"CAST('{digits}' AS DOUBLE)"
    return digits if "e" in digits else f"{digits}e0"


def total(terms: Sequence[str], operator: str = "+") -> str:
    if len(terms) <= AT_ONCE:
        return f" {operator} ".join(terms)
    return total([f"({total(terms[at : at + AT_ONCE], operator)})" for at in range(0, len(terms), AT_ONCE)], operator)


def least(terms: Sequence[str]) -> str:
    """No term may be NULL: databases disagree on what that gives."""
    if len(terms) <= AT_ONCE:
        return f"LEAST({', '.join(terms)})" if len(terms) > 1 else terms[0]
    return least([least(terms[at : at + AT_ONCE]) for at in range(0, len(terms), AT_ONCE)])


def lookup(key: str, values: Mapping[int, object], otherwise: object = "NULL") -> str:
    return f"CASE {key} {' '.join(f'WHEN {at} THEN {value}' for at, value in values.items())} ELSE {otherwise} END"
