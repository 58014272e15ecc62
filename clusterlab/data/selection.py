"""Which columns build the segments, which describe them, and which are left out."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.settings import DataSettings, PrepareOptions
from clusterlab.core.types import Finding, Vector
from clusterlab.core.wording import agreeing, listed
from clusterlab.data.dataset import Column, Use
from clusterlab.data.distribution import find_codes
from clusterlab.data.roles import Guess, guess, known_scale
from clusterlab.io import names
from clusterlab.io.casting import as_levels, as_numbers, as_text, fold
from clusterlab.io.frames import MAX_CATEGORIES

UNUSED = ("identifier", "constant")  # roles that neither build nor describe


def select(
    table: pd.DataFrame, settings: DataSettings, index: str | None = None
) -> tuple[pd.DataFrame, tuple[Column, ...], list[Finding]]:
    """The table with each column in its role's type, the resolved columns, and any doubts about their roles.

    `index` names the column that was the frame's index.
    """
    features = None if settings.features is None else _expanded(settings.features, table)
    describe, outcome, ignore = (
        _expanded(own, table) for own in (settings.describe, settings.outcome, settings.ignore)
    )
    _check_options(table, settings, features, describe, outcome, ignore)
    describing, blocks = {*describe, *outcome}, _blocks(table, settings)
    left_out = {*describing, *ignore, *({index} - settings.roles.keys())}
    asked = {*(features or ()), *(name for name in (*settings.weights, *blocks) if name not in left_out)}
    if features is None and settings.prepare is False:
        unusable = {name for name, role in settings.roles.items() if role in UNUSED}
        features = [name for name in table.columns if name not in left_out and name not in unusable]
    named = asked.union(features or ())
    guesses = {name: _role(name, table[name], settings, name in named, name in describing) for name in table}
    if index is not None and index not in settings.roles:
        guesses[index] = Guess("identifier", "the table's index")
    typed = pd.DataFrame({name: _cast(table[name], found, settings) for name, found in guesses.items()}, copy=False)
    if features is None:
        features = _default({name: found for name, found in guesses.items() if name not in left_out}, settings)
    chosen = asked.union(features)
    building = {name: found for name, found in guesses.items() if name in chosen and found.role != "constant"}
    if not building:
        raise _nothing_to_build_on(guesses, left_out)
    for name in building:
        _check_feature(typed[name], guesses[name], settings)
    if idle := [name for name in settings.weights if name not in building]:
        raise ClusterlabError(f"Column {idle[0]!r} has a weight but does not build the segments. Remove the weight.")

    def resolved(name: str, found: Guess) -> Column:
        unused = name in ignore or found.role in UNUSED
        use: Use = "builds" if name in building else "unused" if unused else "describes"
        codes: tuple[float, ...] = ()
        if (found.role == "number" and use != "unused") or (found.role, use) == ("date", "builds"):
            codes = _codes(name, as_numbers(typed[name]), settings.preparation)
        return Column(
            name,
            found.role,
            use,
            found.reason,
            weight=settings.weights.get(name),
            block=blocks.get(name) if use == "builds" else None,
            codes=codes,
            asymmetric=name in settings.asymmetric,
            outcome=name in describing,
            asked=name in asked,
        )

    columns = tuple(resolved(name, found) for name, found in guesses.items())
    doubts = [name for name in building if guesses[name].doubtful and settings.features is None]
    return typed, columns, [_could_be_codes(doubts)] if doubts else []


def id_column(table: pd.DataFrame, columns: Iterable[Column]) -> str | None:
    """The ID column that best tells one row from another."""
    shares = {c.name: table[c.name].nunique() / len(table) for c in columns if c.role == "identifier"}
    fit = [name for name, share in shares.items() if share > 0.9 or names.is_key(name)]
    return max(
        fit, key=lambda name: (shares[name] > 0.9, names.is_key(name), not names.is_row_number(name)), default=None
    )


def _expanded(wanted: Iterable[str], table: pd.DataFrame) -> list[str]:
    """A column of vectors stands for all its parts. Unless a column is called so, "a,b" is two and "a:c" a range."""
    found: list[str] = []
    for name in wanted:
        parts = [name] if name in table.columns else [part for part in table.columns if part.startswith(f"{name}[")]
        if not parts and "," in name:
            parts = _expanded((part.strip() for part in name.split(",") if part.strip()), table)
        if not parts and ":" not in name:
            raise unknown("column", name, table.columns)
        found += parts or _range(name, table.columns)
    return found


def _range(text: str, columns: pd.Index) -> list[str]:
    """The columns from one to another, in the table's order. Their own names may hold colons."""
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, mark in enumerate(text) if mark == ":"]
    first, last = max(splits, key=lambda ends: sum(end in columns for end in ends))
    require_known("column", (first, last) if first in columns or last in columns else (text,), columns)
    order = list(columns)
    if order.index(first) > order.index(last):
        raise ClusterlabError(f"Column {first!r} comes after {last!r} in the table. Write the range as {last}:{first}.")
    return order[order.index(first) : order.index(last) + 1]


def _blocks(table: pd.DataFrame, settings: DataSettings) -> dict[str, str]:
    """The block of each column that the user has put in one."""
    blocks: dict[str, str] = {}
    for block, members in settings.blocks.items():
        for name in _expanded(members, table):
            if blocks.setdefault(name, block) != block:
                raise ClusterlabError(
                    f"Column {name!r} is in both the blocks {blocks[name]!r} and {block!r}. Keep it in one of them."
                )
    return blocks


def _check_options(
    table: pd.DataFrame,
    settings: DataSettings,
    features: list[str] | None,
    describe: list[str],
    outcome: list[str],
    ignore: list[str],
) -> None:
    if features == []:
        raise ClusterlabError("The list of features is empty. Name some columns, or leave the option out.")
    options = settings.preparation
    skewed = () if isinstance(options.skew, bool) else options.skew
    named = (*settings.roles, *settings.weights, *settings.ordinal, *settings.asymmetric, *options.codes, *skewed)
    require_known("column", named, table.columns)
    lists = {"features": features or [], "describe": describe, "outcome": outcome, "ignore": ignore}
    for first, second in combinations(lists, 2):
        if (both := set(lists[first]) & set(lists[second])) and (first, second) != ("describe", "outcome"):
            raise ClusterlabError(f"Column {min(both)!r} is in both {first} and {second}. Keep it in one of them.")


def _role(name: str, values: pd.Series, settings: DataSettings, builds: bool, describes: bool) -> Guess:
    """The user's word, or else a guess that fits the use they have named."""
    if name in settings.roles:
        return Guess(settings.roles[name], "as set in roles")
    if name in settings.ordinal or name in settings.asymmetric:
        return Guess("category", "ordered levels" if name in settings.ordinal else "a yes or no flag")
    numeric = values.dtype.kind in "iuf"
    if settings.prepare is False and builds and (numeric or values.dtype == bool):
        return Guess("number", "taken as it is")
    found = guess(name, values)
    if found.role == "identifier" and numeric and (builds or describes):
        return Guess("number", "numbers, named for use")
    if found.role == "identifier" and builds and as_text(values).str.contains(" ").mean() > 0.5:
        return Guess("text", "phrases, named for use")
    return found


def _cast(values: pd.Series, found: Guess, settings: DataSettings) -> pd.Series:
    name = str(values.name)
    if found.role == "number":
        numbers = as_numbers(values)
        if np.isnan(numbers).all():
            raise ClusterlabError(f"Column {name!r} holds no numbers. Give it another role, or ignore it.")
        return pd.Series(numbers, index=values.index, copy=False)
    if found.role == "category":
        levels = as_levels(values)
        order = settings.ordinal.get(name) or (None if levels.cat.ordered else known_scale(levels.cat.categories))
        return _ordered(levels, order) if order else levels
    if found.role == "date" and values.dtype.kind != "M":
        raise ClusterlabError(
            f"Column {name!r} cannot be read as dates. Write them like 2024-01-31, or change its role."
        )
    return as_text(values) if found.role in ("identifier", "text") else values


def _ordered(values: pd.Series, levels: tuple[str, ...]) -> pd.Series:
    spelt = {fold(level): level for level in values.cat.categories}
    if absent := [repr(spelt[key]) for key in spelt.keys() - set(map(fold, levels))]:
        raise ClusterlabError(
            f"The levels given in ordinal for {values.name!r} lack {listed(sorted(absent))}. Add them."
        )
    return values.cat.set_categories(
        list(dict.fromkeys(spelt.get(fold(level), level) for level in levels)), ordered=True
    )


def _default(guesses: dict[str, Guess], settings: DataSettings) -> list[str]:
    """Numbers; categories too when there are hardly any; and text when there is nothing else to go on."""
    usable = {name: found.role for name, found in guesses.items() if found.may_build or name in settings.weights}
    if not any(role in ("number", "category", "text") for role in usable.values()):
        usable = {name: found.role for name, found in guesses.items()}
    numbers = [name for name in usable if usable[name] == "number"]
    categories = [name for name in usable if usable[name] == "category"]
    texts = [name for name in usable if usable[name] == "text"]
    if texts and not numbers and len(categories) < 2:
        return texts
    if len(numbers) < 2 or settings.distance == "gower":
        return numbers + categories
    return numbers + [name for name in categories + texts if name in settings.weights]


def _nothing_to_build_on(guesses: dict[str, Guess], left_out: set[str | None]) -> ClusterlabError:
    reasons = [f"{name!r} ({'left out' if name in left_out else found.reason})" for name, found in guesses.items()]
    return ClusterlabError(
        f"No column can build segments: {listed(reasons) or 'the table has none'}. "
        "Name the columns with features=, or say what they are with roles=."
    )


def _check_feature(values: pd.Series, found: Guess, settings: DataSettings) -> None:
    name = values.name
    if found.role == "identifier":
        raise ClusterlabError(
            f"Column {name!r} is an identifier ({found.reason}), so it cannot build segments. "
            f"Leave it out with ignore=[{name!r}], or say what it is with roles={{{name!r}: 'category'}}."
        )
    if not values.notna().any():
        raise ClusterlabError(f"Column {name!r} has no values. Leave it out with ignore=[{name!r}].")
    if settings.prepare is False and settings.distance != "gower" and (found.role != "number" or values.hasnans):
        fault = "has missing values" if found.role == "number" else "does not hold numbers"
        raise ClusterlabError(
            f"Column {name!r} {fault}, and prepare=False takes columns as they are. "
            f"Leave it out with ignore=[{name!r}], or use prepare=True."
        )
    if found.role == "category" and len(values.cat.categories) > MAX_CATEGORIES:
        raise ClusterlabError(
            f"Column {name!r} has {len(values.cat.categories):,} categories and the limit is {MAX_CATEGORIES:,}. "
            f"Group them, or use describe=[{name!r}]."
        )
    if found.role == "text" and settings.distance == "gower":
        raise ClusterlabError(f"Gower distance cannot compare the free text in {name!r}. Use distance='euclidean'.")


def _codes(name: str, values: Vector, options: PrepareOptions) -> tuple[float, ...]:
    """The missing-value codes that the user has named for a column of numbers, or else those found in it."""
    ordered = np.sort(values[~np.isnan(values)])
    largest = max(ordered[-1], -ordered[0])  # its square must neither overflow nor vanish
    if largest > 1e100:
        raise ClusterlabError(f"Column {name!r} holds numbers beyond 1e100. Blank those cells, or rescale it.")
    if 0 < largest < 1e-100:
        raise ClusterlabError(f"Column {name!r} holds only numbers below 1e-100. Rescale it, or take its log.")
    if name in options.codes:
        return options.codes[name]
    return find_codes(name, ordered) if options.cap else ()


def _could_be_codes(doubts: list[str]) -> Finding:
    return Finding(
        "could_be_codes",
        f"{listed(doubts)} {agreeing(len(doubts), 'holds', 'hold')} a few whole numbers, taken as ratings or counts. "
        "If they are codes for kinds of thing, they should be categories.",
        remedy=f'roles={{{doubts[0]!r}: "category"}}',
    )
