"""Which columns build the segments, which describe them, and which are left out."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.settings import DataSettings, Method, PrepareOptions
from clusterlab.core.types import Finding, Vector
from clusterlab.core.wording import counted, listed
from clusterlab.data import batteries, notes, parts
from clusterlab.data.dataset import Column, Use
from clusterlab.data.distribution import find_codes
from clusterlab.data.relations import leaks, period_markers, unrecorded
from clusterlab.data.roles import Guess, guess, period
from clusterlab.data.scales import answers, known_scale
from clusterlab.data.weighting import LARGEST, read_weights
from clusterlab.io import names
from clusterlab.io.casting import as_levels, as_numbers, as_text, fold, without_codes
from clusterlab.io.frames import FEWEST_ROWS, MAX_CATEGORIES

FIELDWORK = ("weight", "metadata")  # topics that say how a survey was run
UNUSED = ("identifier", "constant")  # roles that neither build nor describe


def select(
    table: pd.DataFrame, settings: DataSettings, index: str | None = None
) -> tuple[pd.DataFrame, tuple[Column, ...], list[Finding]]:
    """The table with each column in its role's type, the resolved columns, and notes on what was assumed.

    `index` names the column that was the frame's index.
    """
    features = None if settings.features is None else expanded(settings.features, table)
    describe, outcome, ignore = (expanded(own, table) for own in (settings.describe, settings.outcome, settings.ignore))
    _check_options(table, settings, features, describe, outcome, ignore)
    describing, blocks = {*describe, *outcome}, _blocks(table, settings)
    if weight := settings.row_weight:
        _check_row_weight(table, weight, {*describing, *(features or ()), *settings.weights, *blocks})
        ignore.append(weight)
    left_out = {*describing, *ignore, *({index} - settings.roles.keys())}
    asked = {*(features or ()), *(name for name in (*settings.weights, *blocks) if name not in left_out)}
    if features is None and settings.prepare is False:
        unusable = {name for name, role in settings.roles.items() if role in UNUSED}
        features = [name for name in table.columns if name not in left_out and name not in unusable]
    named, beside = asked.union(features or ()), frozenset(map(fold, table.columns))
    guesses = {name: _role(table[name], beside, settings, name in named, name in describing) for name in table}
    guesses |= _lesser_outcomes(table, guesses, outcome)
    guesses |= {weight: Guess("number", "weights the rows", may_build=False, topic="weight")} if weight else {}
    unsaid = {name: found for name, found in guesses.items() if name not in (*settings.roles, *settings.ordinal)}
    scales = {} if settings.prepare is False else batteries.numbered(table, unsaid)
    guesses |= {name: Guess("number", f"a rating from {own[0]} to {own[-1]}") for name, own in scales.items()}
    open_to = [name for name in table if name not in left_out and (features is None or name in named)]
    texts = [name for name, found in guesses.items() if found.role == "text" and name not in ignore]
    wholes = parts.find(table, {n: guesses[n] for n in open_to if n not in scales}, blocks, settings, bool(texts))
    guesses, blocks = guesses | wholes.guesses, wholes.blocks | blocks
    ignore += [name for name, found in guesses.items() if found.reason == parts.COPY]
    if index is not None and index not in settings.roles:
        guesses[index] = Guess("identifier", "the table's index")
    typed = pd.DataFrame({name: _cast(table[name], found, settings) for name, found in guesses.items()}, copy=False)
    used = {name: found for name, found in guesses.items() if name not in ignore and found.role not in UNUSED}
    blanks = _unrecorded(table, {name: own for name, own in used.items() if name not in wholes.forms}, settings)
    zeroed = {name for block, _ in blanks for name in block}
    for name in zeroed.intersection(typed.select_dtypes("category")):
        typed[name] = typed[name].cat.set_categories([level for level in typed[name].cat.categories if level != "0"])
    for name in typed.select_dtypes("category").columns.difference(list(named)):
        if len(typed[name].cat.categories) > MAX_CATEGORIES:
            guesses[name] = replace(guesses[name], reason="too many levels to build on", may_build=False)
    for name, scale in batteries.worded(typed, used).items():
        typed[name], scales[name] = _ordered(typed[name], scale), tuple(map(fold, scale))
    restating: dict[str, Guess] = {}
    if features is None:
        free = [name for name in used if name not in left_out and name not in asked and name not in settings.roles]
        guesses |= (restating := _restating(typed, guesses, outcome, [n for n in free if n not in wholes.forms]))
        features = _default({name: found for name, found in guesses.items() if name not in left_out}, settings)
        for name in batteries.background(guesses, features, {*scales, *batteries.flags(typed, features)}):
            if name not in asked:
                features.remove(name)
                guesses[name] = Guess(guesses[name].role, batteries.BACKGROUND, False)
    chosen = asked.union(features)
    building = {name: found for name, found in guesses.items() if name in chosen and found.role != "constant"}
    if not building:
        raise _nothing_to_build_on(guesses, left_out)
    for name in building:
        _check_feature(typed[name], guesses[name], settings)
    if idle := [name for name in settings.weights if name not in building]:
        raise ClusterlabError(f"Column {idle[0]!r} has a weight but does not build the segments. Remove the weight.")
    if settings.embed and building.keys().isdisjoint(texts):
        raise ClusterlabError("embed is for free text, and none builds the segments. Name its column in features=.")
    settings = settings.model_copy(update={"within": wholes.within | settings.within})
    within = _within(typed, settings, blocks, scales, building)
    guide = _guide(outcome, {n: g for n, g in used.items() if n not in building}) if settings.guided else None

    def resolved(name: str, found: Guess) -> Column:
        unused = name in ignore or found.role in UNUSED or (found.topic in FIELDWORK and name not in describing)
        use: Use = "builds" if name in building else "unused" if unused else "describes"
        codes: tuple[float, ...] = ()
        if (found.role == "number" and use != "unused") or (found.role, use) == ("date", "builds"):
            codes = _codes(name, as_numbers(typed[name]), settings.preparation, name in zeroed)
        alone = (found.role, use) == ("number", "builds") and not (name in scales or name in within)
        wraps = alone and name not in wholes.forms and settings.prepare is not False and names.cycle(name)
        return Column(
            name,
            found.role,
            use,
            found.reason,
            weight=settings.weights.get(name),
            block=blocks.get(name) if use == "builds" else None,
            scale=scales.get(name, ()),
            within=None if (method := within.get(name, "none")) == "none" else method,
            raw=within.get(name) == "none",
            codes=codes,
            period=period(name, without_codes(as_numbers(typed[name]), codes)) if wraps else None,
            asymmetric=name in settings.asymmetric,
            outcome=name in describing or (found.topic, use) == ("outcome", "describes"),
            guides=name == guide,
            asked=name in asked
            and not (settings.weights.get(name) == 1 and settings.features is None and found.may_build),
            calendar=found.topic == "calendar",
            embed=settings.embed if found.role == "text" else None,
            form=wholes.forms.get(name),
        )

    columns = tuple(resolved(name, found) for name, found in guesses.items())
    guessed = {name: found for name, found in guesses.items() if settings.features is None and name not in left_out}
    said = [
        *(() if weight else notes.on_unused_weights(guesses, {*building, *describing, *ignore})),
        *notes.on_roles(table, guessed, asked, [name for name in restating if name not in building]),
        *notes.on_missing_values(
            table, typed, [c for c in columns if c.name in used and c.name not in zeroed], settings
        ),
        *(notes.on_unrecorded(block, rows) for block, rows in blanks),
        *notes.on_straight_liners(typed, columns),
        *map(notes.on_shape, wholes.within),
    ]
    return typed, columns, said


def id_column(table: pd.DataFrame, columns: Iterable[Column]) -> str | None:
    """The ID column that best tells one row from another."""
    shares = {c.name: table[c.name].nunique() / len(table) for c in columns if c.role == "identifier"}
    fit = [name for name, share in shares.items() if share > 0.9 or names.is_key(name)]
    return max(
        fit, key=lambda name: (shares[name] > 0.9, names.is_key(name), not names.is_row_number(name)), default=None
    )


def _guide(outcomes: list[str], aside: dict[str, Guess]) -> str:
    """The first outcome that was named, or else the only one that was recognised."""
    found = outcomes[:1] or [name for name, own in aside.items() if own.topic == "outcome"]
    if len(found) != 1:
        raise ClusterlabError("Guided segments need an outcome to steer towards. Name it with outcome=.")
    if found[0] not in aside or aside[found[0]].role not in ("number", "category"):
        raise ClusterlabError(f"To guide the segments, {found[0]!r} must hold numbers or categories that vary.")
    return found[0]


def expanded(wanted: Iterable[str], table: pd.DataFrame) -> list[str]:
    """A column of vectors stands for all its parts. Unless a column is called so, "a,b" is two and "a:c" a range."""
    found: list[str] = []
    for name in wanted:
        parts = [name] if name in table.columns else [part for part in table.columns if part.startswith(f"{name}[")]
        if not parts and "," in name:
            parts = expanded((part.strip() for part in name.split(",") if part.strip()), table)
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
        for name in expanded(members, table):
            if blocks.setdefault(name, block) != block:
                raise ClusterlabError(
                    f"Column {name!r} is in both the blocks {blocks[name]!r} and {block!r}. Keep it in one of them."
                )
    return blocks


def _within(
    typed: pd.DataFrame,
    settings: DataSettings,
    blocks: dict[str, str],
    scales: dict[str, batteries.Scale],
    building: dict[str, Guess],
) -> dict[str, Method | Literal["none"]]:
    """How each building column is to be compared within its row, where the user has said."""
    members = dict.fromkeys(scales, batteries.RATINGS) | blocks
    require_known("block", settings.within, dict.fromkeys(members.values()))
    found = {name: settings.within[members[name]] for name in building if members.get(name) in settings.within}
    for name in (name for name, method in found.items() if method != "none"):
        if settings.distance == "gower":
            raise ClusterlabError("Gower distance compares the original values. Leave distance or within out.")
        if building[name].role != "number" and not (building[name].role == "category" and typed[name].cat.ordered):
            raise ClusterlabError(
                f"Column {name!r} holds neither numbers nor ordered levels, so within cannot compare it with the rest "
                f"of {members[name]!r}. Take it out of that block, or give its order in ordinal."
            )
    return found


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


def _check_row_weight(table: pd.DataFrame, name: str, used: set[str]) -> None:
    require_known("column", [name], table.columns)
    if name in used:
        raise ClusterlabError(f"Column {name!r} weights the rows, so it neither builds nor describes. Name it once.")
    if (count := int(np.sum(read_weights(table[name]) > 1 / LARGEST))) < FEWEST_ROWS:
        raise ClusterlabError(
            f"The row weight {name!r} is above 0 in {counted(count, 'row')}, and segmenting needs at least "
            f"{FEWEST_ROWS}. Check that it is the right column."
        )


def _role(values: pd.Series, beside: frozenset[str], settings: DataSettings, builds: bool, describes: bool) -> Guess:
    """The user's word, or else a guess that fits the use they have named."""
    name = str(values.name)
    if role := settings.roles.get(name):
        # To call sex a category is not to ask that it build.
        same = role == "category" and (found := guess(name, values, beside)).role == role and found.topic
        return replace(found, by_name=False) if same else Guess(role, "as set in roles")
    if name in settings.ordinal or name in settings.asymmetric:
        return Guess("category", "ordered levels" if name in settings.ordinal else "a yes or no flag")
    numeric = values.dtype.kind in "iuf"
    if settings.prepare is False and builds and (numeric or values.dtype == bool):
        return Guess("number", "taken as it is")
    found = guess(name, values, beside)
    if found.topic == "calendar" and numeric and builds and values.nunique() > 2 and period(name, as_numbers(values)):
        return Guess("number", f"{found.reason}, which wraps round")
    if found.role == "identifier" and numeric and (builds or describes):
        return Guess("number", "numbers, named for use")
    if found.role == "identifier" and builds and as_text(values).str.contains(" ").mean() > 0.5:
        return Guess("text", "phrases, named for use")
    return found


def _lesser_outcomes(table: pd.DataFrame, guesses: dict[str, Guess], outcome: list[str]) -> dict[str, Guess]:
    """`class` beside `survived`, and `default` beside `y`, are ordinary columns."""
    recognised = {name for name, found in guesses.items() if found.topic == "outcome"}
    weak = {name for name in recognised if names.outcome(name) in names.WEAK_OUTCOMES}.difference(outcome)
    return {name: guess(name, table[name], but="outcome") for name in weak if outcome or recognised - weak}


def _restating(typed: pd.DataFrame, guesses: dict[str, Guess], outcome: list[str], free: list[str]) -> dict[str, Guess]:
    """New guesses for those of the `free` columns that only restate an outcome or the period."""
    compared = {name: found for name, found in guesses.items() if found.role in ("number", "category")}
    free = [name for name in free if name in compared and compared[name].may_build]
    reasons: dict[str, str] = {}
    if calendar := [name for name, found in compared.items() if found.topic == "calendar"]:
        numbers = [name for name in free if compared[name].role == "number"]
        reasons |= dict.fromkeys(period_markers(typed, calendar, numbers), "only restates the period of the record")
    for name in sorted(name for name, found in compared.items() if name in outcome or found.topic == "outcome"):
        reasons |= dict.fromkeys(leaks(typed, name, free), f"all but restates the outcome {name}")
    return {name: Guess(guesses[name].role, reason, may_build=False) for name, reason in reasons.items()}


def _unrecorded(table: pd.DataFrame, used: dict[str, Guess], settings: DataSettings) -> list[tuple[list[str], int]]:
    options = settings.preparation
    free = [name for name in used if name not in options.codes and name not in settings.ordinal]
    return unrecorded(table, [name for name in free if table[name].dtype.kind in "iuf"]) if options.cap else []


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
    """An answer such as "Don't know" becomes a missing value, unless it is among the `levels`."""
    spelt = {fold(level): level for level in values.cat.categories}
    if absent := [repr(spelt[key]) for key in answers(values.cat.categories) - set(map(fold, levels))]:
        raise ClusterlabError(
            f"The levels given in ordinal for {values.name!r} lack {listed(sorted(absent))}. Add them."
        )
    return values.cat.set_categories(
        list(dict.fromkeys(spelt.get(fold(level), level) for level in levels)), ordered=True
    )


def _default(guesses: dict[str, Guess], settings: DataSettings) -> list[str]:
    """Numbers and categories, or text when there is nothing else to go on. Cosine distance compares amounts."""
    usable = {name: found.role for name, found in guesses.items() if found.may_build or name in settings.weights}
    if not any(role in ("number", "category", "text") for role in usable.values()):
        usable = {name: found.role for name, found in guesses.items() if found.topic not in FIELDWORK}
    numbers = [name for name in usable if usable[name] == "number"]
    categories = [name for name in usable if usable[name] == "category"]
    texts = [name for name in usable if usable[name] == "text"]
    if texts and (settings.embed or (not numbers and len(categories) < 2)):
        return texts
    return numbers if len(numbers) > 1 and settings.distance == "cosine" else numbers + categories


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


def _codes(name: str, values: Vector, options: PrepareOptions, zeroed: bool) -> tuple[float, ...]:
    """The missing-value codes that the user has named for a column of numbers, or else those found in it."""
    ordered = np.sort(values[~np.isnan(values)])
    largest = max(ordered[-1], -ordered[0])  # its square must neither overflow nor vanish
    if largest > 1e100:
        raise ClusterlabError(f"Column {name!r} holds numbers beyond 1e100. Blank those cells, or rescale it.")
    if 0 < largest < 1e-100:
        raise ClusterlabError(f"Column {name!r} holds only numbers below 1e-100. Rescale it, or take its log.")
    if name in options.codes:
        return options.codes[name]
    if zeroed:
        return (0.0, *find_codes(name, ordered[ordered != 0]))
    return find_codes(name, ordered) if options.cap else ()
