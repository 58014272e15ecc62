"""A column that has changed its unit since a model was made: noticing that, and allowing for it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.drift import CHANCE, Comparison, number_drift
from clusterlab.core.types import Vector
from clusterlab.data import Preparation
from clusterlab.data.numbers import NumberStep
from clusterlab.model.record import amounts

# Each factor that links two units, and how far from it an estimate may lie, in logs.
UNITS = dict.fromkeys([2, 7, 10, 12, 24, 52, 60, 100, 365, 1e3, 1e6], 0.2)
UNITS |= dict.fromkeys([1.609344, 2.20462, 2.54, 3.28084], 0.002)  # miles, pounds, inches and feet
UNLIKELY, IMPOSSIBLE = 5, 50  # as factors by which a real average changes


def unit_factor(comparison: Comparison, step: NumberStep) -> float:
    """What a change of unit has multiplied a column by, or 1.

    That takes a factor which links two units, or one too large to be real, and no change left once it is undone.
    """
    now, spread = comparison.now, comparison.model.baseline.numbers[step.column]
    values, cuts = amounts(step, now.table[step.column]), np.array(spread.cuts)
    before, after = comparison.mean((step.column, None), step.codes)[:2]
    if step.date or step.circle or np.isnan(after):
        return 1
    if cuts[0] < 0 < cuts[-1]:  # the average may then be near 0 in any unit
        before, after = float(np.ptp(cuts)), float(np.ptp(np.nanquantile(values, [0.1, 0.9])))
    elif np.isnan(before):  # format 1 has no means
        before, after = spread.median, float(np.nanmedian(values))
    if not before * after > 0:
        return 1
    size = float(max(after / before, before / after))
    near = [unit for unit in sorted(UNITS, key=lambda own: abs(own - size)) if abs(np.log(unit / size)) < UNITS[unit]]
    known = values[~np.isnan(values)]
    counts = size < UNLIKELY and cuts[-1] < 100 and _whole(cuts) and _whole(known)
    for unit in near[:1] + [size] * (size >= UNLIKELY):
        factor = unit if after / before > 1 else 1 / unit
        if size >= IMPOSSIBLE:
            return factor
        if len(cuts) < 3 or (counts and not (_whole(cuts * factor) and _whole(known / factor))):
            continue  # real counts can double, but are not then all even
        undone = replace(now, table=in_earlier_units(now.table, [step], {step.column: factor}))
        pairs = comparison.pairs if size < UNLIKELY else None  # what could well be real gets the keener test
        if not number_drift(replace(comparison, now=undone, pairs=pairs), step, CHANCE)["effect"]:
            return factor
    return 1


def in_earlier_units(table: pd.DataFrame, steps: Any, factors: Mapping[str, float]) -> pd.DataFrame:
    """Rounded to twelve figures, or a value that lay on a cut might fall off it."""
    table = table.copy(deep=False)
    for step in (step for step in steps if step.column in factors):
        values = amounts(step, table[step.column]) / factors[step.column]
        table[step.column] = values.round(11 - int(np.log10(np.nanmax(np.abs(values), initial=0) or 1)))
    return table


def rescaled(preparation: Preparation, factors: Mapping[str, float]) -> Preparation:
    """The preparation that gives the same coordinates to columns in their new units."""
    numbers = tuple(
        _rescaled(own, factors[own.column]) if own.column in factors else own for own in preparation.numbers
    )
    return preparation.model_validate(dict(preparation) | {"numbers": numbers})


def _rescaled(step: NumberStep, factor: float) -> NumberStep:
    def scaled(part: Any, *fields: str) -> Any:
        values = {
            name: np.multiply(own, factor).tolist() for name in fields if (own := getattr(part, name)) is not None
        }
        return part.model_validate(dict(part) | values)

    codes = tuple(dict.fromkeys([*step.codes, *(code * factor for code in step.codes)]))
    step = scaled(step.model_copy(update={"codes": codes}), "floor", "cap", "cuts")
    for name, fields in (("circle", ["period"]), ("log", ["origin", "unit"]), ("ranks", ["knots"])):
        if part := getattr(step, name):  # only the first to see the values knows their unit
            return step.model_copy(update={name: scaled(part, *fields)})
    return scaled(step, "centre", "scale")


def _whole(values: Vector) -> bool:
    return np.allclose(values, values.round())
