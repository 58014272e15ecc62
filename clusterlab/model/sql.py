"""A model as one SELECT. The arithmetic follows `assign` step for step, so that the two round alike."""

import math
import re
import string
from collections.abc import Sequence

import numpy as np

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import NO_SEGMENT_NAME
from clusterlab.core.wording import percent
from clusterlab.data.categories import CategoryStep
from clusterlab.data.guide import Split
from clusterlab.data.numbers import NumberStep, Ranks
from clusterlab.data.within import Within
from clusterlab.io.casting import NO, YES, fold
from clusterlab.model.conditions import Among, Condition, Tree
from clusterlab.model.query import Case, Query, lookup
from clusterlab.model.record import DECIMALS, ModelRecord

FAR = 1e308
FEWEST_TESTED = 10

# Values are held between these. In PostgreSQL and BigQuery one row whose square overflows stops the whole query, and
# in PostgreSQL so does one whose square underflows.
SMALLEST, LARGEST = 1e-100, 1e100

FAULTS = ("absurd", "blank")
NUMERAL = r"-?\d+(\.\d+)?"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@np.errstate(all="ignore")  # an edited model may hold absurd numbers
def to_sql(model: ModelRecord, table: str, dialect: str, keep: Sequence[str] | str | None, case: Case | None) -> str:
    preparation = model.preparation
    if preparation.texts:
        raise ClusterlabError(
            f"These segments are built from the text in {preparation.texts[0].column!r}, which SQL cannot read. "
            "Score the rows with assign."
        )
    if keep is None:
        keep = [model.id_column] if model.id_column else preparation.columns
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    sql = Query(table, dialect, keep, case)
    sql.require_distinct([*preparation.columns, *keep], model.namesakes)
    _read_columns(sql, model)
    results = _by_rules(sql, model, model.tree) if model.tree else _exactly(sql, model)
    names = [(number, sql.text(name)) for number, name in model.names.items()]
    named = {"segment": "placed", "segment_name": lookup("placed", names, sql.text(NO_SEGMENT_NAME))}
    sql.step("results", named | results)
    return sql.finish([*named, *results], _remarks(model))


def _remarks(model: ModelRecord) -> list[str]:
    tree = model.tree
    if tree is None:
        remarks = ["Made by clusterlab. Exact: each row gets the segment that the model's assign gives it."]
    else:
        blanks = ", or more, with or without a tenth of the cells blank."
        blanks = blanks if tree.prepared else ". For rows with more blanks than those had, use assign."
        remarks = [
            "Made by clusterlab. Approximate: SQL cannot express this model, so these are rules that imitate it.",
            f"Of {tree.tested:,} held-out rows they put {percent(tree.accuracy)} in the model's own segment{blanks}"
            if tree.tested >= FEWEST_TESTED
            else "There were too few rows to test them.",
        ]
    if model.rfm:
        remarks.append("The table must hold one row for each customer, as cl.rfm makes it.")
    return remarks


def _read_columns(sql: Query, model: ModelRecord) -> None:
    """The first step: `n0`, `n1`... for the numbers, and `t0`, `t1`... for the text of the categories."""
    made = {}
    for at, step in enumerate(model.preparation.numbers):
        if step.date:
            made[f"n{at}"] = sql.date_column(step.column)
        elif model.baseline.numbers[step.column].is_flag:
            made[f"n{at}"] = sql.flag_column(step.column)
        else:
            made[f"n{at}"] = sql.number_column(step.column)
    for at, category in enumerate(model.preparation.categories):
        text = sql.text_column(category.column)
        made[f"t{at}"] = sql.unpadded(text) if _is_numeric(category) else text
    sql.step("input", made)


def _coordinates(sql: Query, model: ModelRecord) -> list[str]:
    """Add the steps that follow `_read_columns`, and give the names of the coordinates. `FAULTS` travel with them."""
    preparation = model.preparation
    numbers, categories = dict(enumerate(preparation.numbers)), dict(enumerate(preparation.categories))
    amounts = {f"v{at}": _amount(sql, f"n{at}", step.codes) for at, step in numbers.items()}
    positions = {f"c{at}": _position(sql, f"t{at}", category) for at, category in categories.items()}
    sql.step("cleaned", amounts | positions)

    spreads = {at: model.baseline.numbers[step.column] for at, step in numbers.items()}
    beyond = [f"v{at} < {sql.real(own.low)} OR v{at} > {sql.real(own.high)}" for at, own in spreads.items()]
    worth = zip(amounts | positions, model.baseline.completeness(preparation).values(), strict=True)
    known = [f"CASE WHEN {name} IS NULL THEN 0 ELSE {own} END" for name, own in worth]
    faults = {
        "absurd": f"COALESCE({sql.total(beyond, 'OR')}, FALSE)" if beyond else "FALSE",
        "blank": f"({sql.total(known)} < {model.baseline.enough(preparation)})",
    }
    scaled = {f"z{at}": _standardised(sql, f"v{at}", step) for at, step in numbers.items()}
    sql.step("scaled", scaled | faults, positions)

    z = {step.column: f"z{at}" for at, step in numbers.items()}
    formulas = [formula for step in preparation.numbers for formula in _weighted(sql, z, step)]
    for name, category in zip(positions, preparation.categories, strict=True):
        for axis in category.places[:-1].T:
            places = [(at, sql.real(place)) for at, place in enumerate(axis) if place]
            formulas.append(sql.double(lookup(name, places, "0e0") if places else "0e0"))
    x = _numbered_step(sql, "prepared", "x", formulas)

    for at, within in enumerate(preparation.within):
        x = _within(sql, f"within{at}", x, preparation.places(within.columns), within)
    if projection := preparation.projection:
        x = _numbered_step(sql, "components", "p", [sql.affine(x, axis, projection.centre) for axis in projection.axes])
    if preparation.unit_length:
        length = f"SQRT({sql.total([f'POWER({name}, 2)' for name in x])}) + {sql.real(1e-300)}"
        sql.step("length", {"norm": length}, [*FAULTS, *x])
        x = _numbered_step(sql, "direction", "u", [f"{name} / norm" for name in x])
    if guide := preparation.guide:
        sums = [sql.total([_leaf(sql, x, tree) for tree in trees] or ["0e0"]) for trees in guide.sums]
        x = _numbered_step(sql, "guided", "g", [*x, *(f"{sql.real(guide.scale)} * ({own})" for own in sums)])
    return x


def _within(sql: Query, name: str, x: list[str], places: list[int], step: Within) -> list[str]:
    count, flat = sql.real(len(places)), sql.real(step.flat)
    values = [f"({x[place]} + {sql.real(origin)})" for place, origin in zip(places, step.origins, strict=True)]
    sql.step(f"{name}_sum", {"row_sum": sql.total(values)}, [*FAULTS, *x])
    if step.method == "share":
        relative = [f"CASE WHEN row_sum > {flat} THEN {own} / row_sum ELSE 1e0 / {count} END" for own in values]
    else:
        relative = [f"({own} - row_sum / {count})" for own in values]
    if step.method == "zscore":
        spread = f"SQRT(({sql.total([f'POWER({own}, 2)' for own in relative])}) / {count})"
        sql.step(f"{name}_spread", {"row_spread": spread}, [*FAULTS, *x, "row_sum"])
        relative = [f"CASE WHEN row_spread > {flat} THEN {own} / row_spread ELSE 0e0 END" for own in relative]
    formulas = list(x)
    for place, own, centre, weight in zip(places, relative, step.centres, step.weights, strict=True):
        formulas[place] = f"({own} - {sql.real(centre)}) * {sql.real(weight)}"
    return _numbered_step(sql, name, f"{name}_", formulas)


def _leaf(sql: Query, x: Sequence[str], node: Split | float) -> str:
    if not isinstance(node, Split):
        return sql.real(node)
    test = f"{x[node.coordinate]} <= {sql.real(node.threshold)}"
    return f"CASE WHEN {test} THEN {_leaf(sql, x, node.up_to)} ELSE {_leaf(sql, x, node.above)} END"


def _amount(sql: Query, name: str, codes: Sequence[float] = ()) -> str:
    """NULL for a code, an infinity or NaN, which fails every `<` in every database."""
    cases = [f"WHEN {name} = {sql.real(code)} THEN NULL" for code in codes]
    cases += [
        f"WHEN ABS({name}) < {sql.real(SMALLEST)} THEN 0",
        f"WHEN ABS({name}) < {sql.real(LARGEST)} THEN {name}",
        f"WHEN ABS({name}) - {sql.real(1e308)} < {sql.real(1e308)} THEN SIGN({name}) * {sql.real(LARGEST)}",
    ]
    return f"CASE {' '.join(cases)} END"


def _is_among(sql: Query, name: str, levels: Sequence[str], category: CategoryStep) -> str:
    """Whether the text in `name` spells one of `levels`, which belong to `category`."""
    if _is_numeric(category):
        levels = [level.rstrip("0") if "." in level else level for level in levels]
    spellings = [spelling for level in levels for spelling in _spellings(level, category)]
    return f"{name} IN ({', '.join(map(sql.text, dict.fromkeys(spellings)))})" if spellings else "FALSE"


def _is_numeric(category: CategoryStep) -> bool:
    return all(re.fullmatch(NUMERAL, level) for level in category.levels)


def _spellings(level: str, category: CategoryStep) -> list[str]:
    """What a level may look like in a `text_column`. SQLite lowers A to Z only, and so may PostgreSQL."""
    plain = " ".join(level.split()).removesuffix(".")
    found = [fold(level), plain.lower(), *(own.translate(ASCII_LOWER) for own in (plain, plain.upper(), plain.title()))]
    dotted = [f"{spelling}." for spelling in found]  # `fold` drops one full stop
    found = dotted if plain.endswith(".") else found + dotted
    if category.is_yes_no:  # a database may well load Yes and No as booleans
        found += YES if fold(level) in YES else NO
    return found


def _position(sql: Query, name: str, category: CategoryStep) -> str:
    """The level's place in the category; NULL for a missing or unseen one."""
    cases = [f"WHEN {_is_among(sql, name, [level], category)} THEN {at}" for at, level in enumerate(category.levels)]
    return f"CASE {' '.join(cases)} END"


def _standardised(sql: Query, name: str, step: NumberStep) -> str:
    """Winsorise, log or rank, and scale. A CASE keeps a missing value NULL in every database; LEAST does not."""
    if step.circle:  # its z is the angle
        turns = f"{name} / {sql.real(step.circle.period)}"
        return f"({turns} - FLOOR({turns})) * {sql.real(math.tau)}"
    if step.cuts is not None:  # its z is the number of its range
        ranges = [f"WHEN {name} <= {sql.real(cut)} THEN {at}" for at, cut in enumerate(step.cuts)]
        return f"CASE {' '.join([*ranges, f'WHEN {name} IS NOT NULL THEN {len(ranges)}'])} END"
    limits = {sign: sql.real(limit) for sign, limit in (("<", step.floor), (">", step.cap)) if limit is not None}
    cases = [f"WHEN {name} {sign} {limit} THEN {limit}" for sign, limit in limits.items()]
    value = f"CASE {' '.join(cases)} ELSE {name} END" if cases else name
    if step.log:
        value = f"ASINH(({value} - {sql.real(step.log.origin)}) / {sql.real(step.log.unit)})"
    if step.ranks:
        value = _ranked(sql, value, step.ranks)
    return f"({value} - {sql.real(step.centre)}) / {sql.real(step.scale)}"


def _ranked(sql: Query, value: str, ranks: Ranks) -> str:
    knots, shares = [*map(sql.real, ranks.knots)], [*map(sql.real, ranks.shares)]
    lines = [
        f"WHEN {value} < {knots[at + 1]} THEN {sql.real(slope)} * ({value} - {knots[at]}) + {shares[at]}"
        for at, slope in enumerate(np.diff(ranks.shares) / np.diff(ranks.knots))
    ]
    below, above = f"WHEN {value} < {knots[0]} THEN {shares[0]}", f"WHEN {value} >= {knots[-1]} THEN {shares[-1]}"
    return f"CASE {' '.join([below, *lines, above])} END"


def _weighted(sql: Query, z: dict[str, str], step: NumberStep) -> list[str]:
    """A number's coordinates, with missing values filled in."""
    own = z[step.column]
    if step.circle:
        waves = zip(("COS", "SIN"), map(sql.real, step.circle.centre), strict=True)
        filled = [f"COALESCE({wave}({own}) - {centre}, 0e0) / {sql.real(step.scale)}" for wave, centre in waves]
    elif step.cuts is not None:
        filled = [sql.double(lookup(own, [(at, 1)], "0")) for at in range(step.width)]
    else:
        terms = [f"{sql.real(slope)} * COALESCE({z[column]}, 0e0)" for column, slope in step.predictors.items()]
        filled = [f"COALESCE({own}, {sql.total([*terms, sql.real(step.fill)])})"]
    return [formula if step.weight == 1 else f"{formula} * {sql.real(step.weight)}" for formula in filled]


def _numbered_step(sql: Query, name: str, letter: str, formulas: list[str]) -> list[str]:
    made = {f"{letter}{at}": formula for at, formula in enumerate(formulas)}
    sql.step(name, made, FAULTS)
    return list(made)


def _exactly(sql: Query, model: ModelRecord) -> dict[str, str]:
    """Add steps that end with each row's segment as `placed`, and give formulas for the other results."""
    squares = {f"d{at}": formula for at, formula in enumerate(model.rule.to_sql(sql, _coordinates(sql, model)))}
    sql.step("distances", squares, FAULTS)
    sql.step("least", {"own": sql.least(list(squares))}, [*FAULTS, *squares])
    placed = {
        "placed": lookup("own", zip(squares, model.numbers, strict=True)),
        "reach": lookup("own", zip(squares, map(sql.real, model.reach), strict=True)),
    }
    sql.step("placed", placed, [*FAULTS, *squares, "own"])
    others = [
        f"CASE WHEN placed = {number} THEN {sql.real(FAR)} ELSE {name} END"
        for number, name in zip(model.numbers, squares, strict=True)
    ]
    sql.step("runner_up", {"runner_up": sql.least(others)}, [*FAULTS, *placed, "own"])
    scale = sql.real(10**DECIMALS)
    rounded = f"FLOOR((1 - SQRT(own) / SQRT(runner_up)) * {scale} + 0.5e0) / {scale}"
    return {
        "confidence": sql.double(f"CASE WHEN blank OR runner_up <= own THEN 0e0 ELSE {rounded} END"),
        "unusual": "(absurd OR blank OR SQRT(own) > reach)",
    }


def _by_rules(sql: Query, model: ModelRecord, tree: Tree) -> dict[str, str]:
    """Like `_exactly`, but a tree has no other results."""
    preparation = model.preparation
    if tree.prepared:
        names = {str(at): name for at, name in enumerate(_coordinates(sql, model))}
    else:
        amounts = {
            f"v{at}": f"FLOOR({_amount(sql, f'n{at}')})" if step.date else _amount(sql, f"n{at}")
            for at, step in enumerate(preparation.numbers)
        }
        texts = [f"t{at}" for at in range(len(preparation.categories))]
        sql.step("cleaned", amounts, texts)
        names = dict(zip(preparation.columns, [*amounts, *texts], strict=True))
    cases = []
    for leaf in tree.leaves:
        tests = [_test(sql, model, condition, names[condition.column]) for condition in leaf.conditions]
        cases.append(f"WHEN {' AND '.join(tests) or 'TRUE'} THEN {leaf.segment}")
    sql.step("placed", {"placed": "CASE\n    " + "\n    ".join(cases) + "\n  END"})
    return {}


def _test(sql: Query, model: ModelRecord, condition: Condition, name: str) -> str:
    if isinstance(condition, Among):
        category = next(step for step in model.preparation.categories if step.column == condition.column)
        test = _is_among(sql, name, condition.levels, category)
        return f"({name} IS NULL OR NOT ({test}))" if condition.negated else test
    limits = ((">", condition.above), ("<=", condition.up_to))
    test = " AND ".join(f"{name} {sign} {sql.real(limit)}" for sign, limit in limits if limit is not None)
    test = test or f"{name} IS NOT NULL"
    return f"({name} IS NULL OR {test})" if condition.blank else test
