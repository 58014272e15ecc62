"""A model as one SELECT. The arithmetic follows `assign` step for step, so that the two round alike."""

import re
from collections.abc import Sequence

import numpy as np

from clusterlab.core.arrays import NO_SEGMENT_NAME
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.numerals import percent
from clusterlab.data.numbers import NumberStep
from clusterlab.model.conditions import Among, Condition
from clusterlab.model.dialects import Query, least, lookup, real, total
from clusterlab.model.model import DECIMALS, Model
from clusterlab.model.tree import Tree

LARGEST = 1e100  # beyond it, and for NaN, a value is a gap: an overflow in one row would stop the whole query
FAR = real(1e308)
FEWEST_TESTED = 10
FAULTS = ("absurd", "blank")
TRUTHS = {"true": "1", "false": "0"}  # as SQLite holds them


@np.errstate(all="ignore")
def query(model: Model, table: str, dialect: str, keep: Sequence[str] | str | None) -> str:
    preparation = model.preparation
    if preparation.texts:
        raise ClusterlabError(
            f"These segments are built from the text in {preparation.texts[0].column!r}, which SQL cannot read. "
            "Score the rows with assign."
        )
    if model.rule.kind == "examples" and not model.tree:
        raise ClusterlabError("This model holds no rules for SQL. Save it again from its study.")
    if keep is None:
        keep = [model.id_column] if model.id_column else preparation.columns
    sql = Query(table, dialect, [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep))))
    values = {f"v{at}": sql.number(step.column, date=step.date) for at, step in enumerate(preparation.numbers)}
    for at, step in enumerate(preparation.categories):
        spelling = f"LOWER(TRIM(REPLACE(CAST({sql.column(step.column)} AS TEXT), '  ', ' ')))"
        values[f"t{at}"] = f"TRIM(TRAILING '.' FROM {spelling})"
    sql.step("input", values)
    remarks = ["The table must hold one row for each customer, with recency, frequency and monetary."] * bool(model.rfm)
    return _by_rules(sql, model, model.tree, remarks) if model.tree else _exactly(sql, model, remarks)


def _exactly(sql: Query, model: Model, remarks: list[str]) -> str:
    distances = _distances(model, _coordinates(sql, model))
    sql.step("distances", distances, FAULTS)
    sql.step("least", {"own": least(list(distances))}, [*FAULTS, *distances])
    nearest = " ".join(f"WHEN {name} <= own THEN {cluster}" for cluster, name in enumerate(distances))
    sql.step("nearest", {"nearest": f"CASE {nearest} END"}, [*FAULTS, *distances, "own"])
    others = [
        f"CASE WHEN nearest IN ({', '.join(map(str, np.flatnonzero(np.equal(model.numbers, number))))}) "
        f"THEN {FAR} ELSE {name} END"
        for number, name in zip(model.numbers, distances, strict=True)
    ]
    reach = lookup("nearest", dict(enumerate(map(real, model.reach))))
    scored = {"segment": lookup("nearest", dict(enumerate(model.numbers))), "runner_up": least(others), "reach": reach}
    sql.step("scored", scored, [*FAULTS, "own"])
    scale = real(10**DECIMALS)
    rounded = f"FLOOR((1 - SQRT(own) / SQRT(runner_up)) * {scale} + 0.5e0) / {scale}"
    results = {
        "confidence": f"CAST(CASE WHEN blank OR runner_up <= own THEN 0e0 ELSE {rounded} END AS DOUBLE)",
        "unusual": "(absurd OR blank OR SQRT(own) > reach)",
    }
    remark = "Made by clusterlab. Exact: each row gets the segment that the model's assign gives it."
    return sql.finish(_named(sql, model) | results, [remark, *remarks])


def _coordinates(sql: Query, model: Model) -> list[str]:
    """Adds the preparation's steps, and gives the names of the coordinates."""
    preparation = model.preparation
    numbers, categories = dict(enumerate(preparation.numbers)), dict(enumerate(preparation.categories))
    cleaned = {f"v{at}": _finite(f"v{at}", step.codes) for at, step in numbers.items()}
    for at, category in categories.items():
        levels = sorted(enumerate(category.levels), key=lambda pair: pair[1].lower() in TRUTHS)  # a real "1" goes first
        cases = (f"WHEN t{at} IN ({_spellings(sql, [level])}) THEN {n}" for n, level in levels)
        cleaned[f"c{at}"] = f"CASE {' '.join(cases)} END"
    sql.step("cleaned", cleaned)

    spreads = {at: model.baseline.numbers[step.column] for at, step in numbers.items()}
    beyond = [f"v{at} < {real(own.low)} OR v{at} > {real(own.high)}" for at, own in spreads.items()]
    faults = {
        "absurd": f"COALESCE({total(beyond, 'OR')}, FALSE)" if beyond else "FALSE",
        "blank": f"({total([f'{name} IS NULL' for name in cleaned], 'AND')})",
    }
    scaled = {f"z{at}": _standardised(f"v{at}", step) for at, step in numbers.items()}
    sql.step("scaled", scaled | faults, [f"c{at}" for at in categories])

    place, formulas = {step.column: at for at, step in numbers.items()}, []
    for at, step in numbers.items():
        terms = [f"{real(slope)} * COALESCE(z{place[name]}, 0e0)" for name, slope in step.predictors.items()]
        filled = f"COALESCE(z{at}, {total([*terms, real(step.fill)])})"
        formulas.append(filled if step.weight == 1 else f"{filled} * {real(step.weight)}")
    for at, category in categories.items():
        axes = category.places[:-1].T
        formulas += [f"CAST({lookup(f'c{at}', dict(enumerate(map(real, axis))), '0e0')} AS DOUBLE)" for axis in axes]

    def step_of(name: str, formulas: list[str]) -> list[str]:
        made = {f"x{at}": formula for at, formula in enumerate(formulas)}
        sql.step(name, made, FAULTS)
        return list(made)

    x = step_of("prepared", formulas)
    if projection := preparation.projection:
        x = step_of("components", [_affine(x, axis, projection.centre) for axis in projection.axes])
    if preparation.unit_length:
        length = f"SQRT({total([f'POWER({name}, 2)' for name in x])}) + {real(1e-300)}"
        sql.step("length", {"norm": length}, [*FAULTS, *x])
        x = step_of("direction", [f"{name} / norm" for name in x])
    return x


def _distances(model: Model, x: list[str]) -> dict[str, str]:
    """Squared, from each cluster."""
    rule, sums = model.rule, []
    if rule.kind == "centres":
        for centre in rule.centres:
            sums.append([f"POWER({name} - {real(value)}, 2)" for name, value in zip(x, centre, strict=True)])
    elif rule.kind == "mixture":
        factors = np.linalg.cholesky(np.array(rule.covariances))
        offsets = np.linalg.slogdet(np.array(rule.covariances))[1] - 2 * np.log(rule.weights)
        for mean, whitener, offset in zip(rule.means, np.linalg.inv(factors), offsets - offsets.min(), strict=True):
            sums.append([*(f"POWER({_affine(x, row, mean)}, 2)" for row in np.tril(whitener)), real(offset)])
    return {f"d{cluster}": total(terms) for cluster, terms in enumerate(sums)}


def _by_rules(sql: Query, model: Model, tree: Tree, remarks: list[str]) -> str:
    names = {step.column: f"v{at}" for at, step in enumerate(model.preparation.numbers)}
    cleaned = {
        name: f"FLOOR({name})" if step.date else _finite(name, ())
        for name, step in zip(names.values(), model.preparation.numbers, strict=True)
    }
    texts = {step.column: f"t{at}" for at, step in enumerate(model.preparation.categories)}
    sql.step("cleaned", cleaned, texts.values())
    cases = [
        f"WHEN {' AND '.join(_test(sql, own, (names | texts)[own.column]) for own in leaf.conditions) or 'TRUE'} "
        f"THEN {leaf.segment}"
        for leaf in tree.leaves[:-1]
    ]
    rest = tree.leaves[-1].segment
    sql.step("scored", {"segment": f"CASE {' '.join(cases)} ELSE {rest} END" if cases else str(rest)})
    remark = (
        "Made by clusterlab. Approximate: SQL cannot express this model, so these are rules that imitate it.",
        f"Of {tree.tested:,} held-out rows they put {percent(tree.accuracy)} in the model's own segment."
        if tree.tested >= FEWEST_TESTED
        else "There were too few rows to test them.",
    )
    return sql.finish(_named(sql, model), [*remark, *remarks])


def _test(sql: Query, condition: Condition, name: str) -> str:
    if isinstance(condition, Among):
        test = f"{name} IN ({_spellings(sql, condition.levels)})" if condition.levels else "FALSE"
        return f"({name} IS NULL OR NOT {test})" if condition.negated else test
    limits = ((">", condition.above), ("<=", condition.up_to))
    test = " AND ".join(f"{name} {sign} {real(limit)}" for sign, limit in limits if limit is not None)
    test = test or f"{name} IS NOT NULL"
    return f"({name} IS NULL OR {test})" if condition.blank else test


def _named(sql: Query, model: Model) -> dict[str, str]:
    names = {number: sql.text(name) for number, name in model.names.items()}
    return {"segment": "segment", "segment_name": lookup("segment", names, sql.text(NO_SEGMENT_NAME))}


def _finite(name: str, codes: Sequence[float]) -> str:
    tests = [f"ABS({name}) < {real(LARGEST)}", *(f"{name} <> {real(code)}" for code in codes)]
    return f"CASE WHEN {' AND '.join(tests)} THEN {name} END"


def _standardised(name: str, step: NumberStep) -> str:
    """A cap is a CASE, which leaves a gap a gap in every database; LEAST does not."""
    limits = (("<", step.floor), (">", step.cap))
    cases = [f"WHEN {name} {sign} {real(limit)} THEN {real(limit)}" for sign, limit in limits if limit is not None]
    value = f"CASE {' '.join(cases)} ELSE {name} END" if cases else name
    if step.log:
        value = f"ASINH(({value} - {real(step.log.origin)}) / {real(step.log.unit)})"
    return f"({value} - {real(step.centre)}) / {real(step.scale)}"


def _affine(x: list[str], slopes: Sequence[float], origin: Sequence[float]) -> str:
    terms = [f"{real(slope)} * {name}" for slope, name in zip(slopes, x, strict=True) if slope]
    return total([*terms, real(-np.dot(slopes, origin))])


def _spellings(sql: Query, levels: Sequence[str]) -> str:
    """What a level may look like once the database has made it lower-case text."""
    found = []
    for level in (level.strip().replace("  ", " ").rstrip(".") for level in levels):
        found.append(level.lower())
        # SQLite lowers A to Z only.
        found += [re.sub("[A-Z]+", lambda run: run[0].lower(), own) for own in (level, level.upper(), level.title())]
        found += [f"{level}.0"] * level.lstrip("-").isdigit() + [TRUTHS.get(level.lower(), found[-1])]
    return ", ".join(map(sql.text, dict.fromkeys(found)))
