"""Faults that only a batch of rows can show: a column that has gone blank, or is now in other units."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.types import Mask, Vector
from clusterlab.core.wording import agreeing, counted, numeral, percent
from clusterlab.data.numbers import NumberStep
from clusterlab.model.record import ModelRecord, Spread, amounts, bin_counts

FEWEST_RESCALED, FEWEST_BLANK = 10, 20  # rows
SAMPLE = 4_000  # rows, by which a larger batch is judged
LEAST_FACTOR = 1.5
SLACK = 0.1  # in the share of values up to zero


def flagged(model: ModelRecord, table: pd.DataFrame, assigned: pd.DataFrame) -> pd.DataFrame:
    """`assigned`, with the rows that rest on such a column made unusual, and a warning that names each cause."""
    doubtful, causes = np.zeros(len(table), bool), []
    for rows, cause in _doubts(model, table):
        doubtful |= rows
        causes.append(cause)
    unsure = np.flatnonzero((assigned["confidence"] == 0).to_numpy() & ~doubtful)
    blank = int(model.baseline.faults(model.preparation, table.take(unsure))[1].sum()) if len(unsure) else 0
    if blank and blank / len(table) - model.baseline.unusual > min(len(table) ** -0.5, 0.5):  # a few are no news
        causes.append(f"{counted(blank, 'row')} {agreeing(blank, 'lacks', 'lack')} most of what builds the segments.")
    if not causes:
        return assigned
    count = f"{doubtful.sum() + blank:,} of {counted(len(table), 'row')}"
    warnings.warn(f"{' '.join(causes)} Flagged as unusual, with a confidence of 0: {count}.", stacklevel=3)
    return assigned.assign(confidence=assigned["confidence"].mask(doubtful, 0), unusual=assigned["unusual"] | doubtful)


def _doubts(model: ModelRecord, table: pd.DataFrame) -> Iterator[tuple[Mask, str]]:
    if len(table) < FEWEST_RESCALED:
        return
    steps: list[Any] = [*model.preparation.numbers, *model.preparation.categories]
    sample = table.take(np.random.default_rng(0).integers(len(table), size=SAMPLE)) if len(table) > SAMPLE else table
    for step in model.preparation.numbers:
        values = amounts(step, sample[step.column])
        if not step.date and (factor := _factor(model.baseline.numbers[step.column], values[~np.isnan(values)])):
            size = f"{numeral(factor, 2)} times" if factor > 1 else f"1/{numeral(1 / factor, 2)} of"
            yield ~_lacking(step, table), f"Column {step.column!r} is about {size} what it was. Check its unit."
    known = model.baseline.completeness(model.preparation)
    for step in steps if len(table) >= FEWEST_BLANK else ():
        if _lacking(step, sample).mean() - (1 - known[step.column] / 100) > 0.5:
            rows = _lacking(step, table)
            share = percent(rows.mean())
            yield rows, f"Column {step.column!r} is blank or unknown in {share} of the rows. Fill it in."


def _lacking(step: Any, table: pd.DataFrame) -> Mask:
    values = table[step.column]
    return np.isnan(amounts(step, values)) if isinstance(step, NumberStep) else step.positions(values) < 0


def _factor(spread: Spread, values: Vector) -> float | None:
    """What the deciles were multiplied by, if they agree on it. In a subset, such as the top tenth, they do not."""
    if len(values) < FEWEST_RESCALED or not np.ptp(values):
        return None
    cuts, below = np.array(spread.cuts), np.cumsum(spread.counts[:-2]) / max(sum(spread.counts[:-1]), 1)
    usable, chance = (cuts != 0) & (below < 1), len(values) ** -0.5
    if (abs(bin_counts(values, spread.cuts)[:-2].cumsum() / len(values) - below) < chance / 4).all():
        return None
    # No change of unit moves a value across zero.
    least, most = below[cuts <= 0].max(initial=0), below[cuts >= 0].min(initial=1)
    if not least - SLACK - chance / 2 <= np.mean(values <= 0) <= most + SLACK + chance / 2:
        return None
    ratios = np.quantile(values, below[usable]) / cuts[usable]
    if not len(logs := np.log(ratios[ratios > 0])):
        return None
    middle, margin = float(np.median(logs)), 2 * np.ptp(logs) + 2 / len(logs) + 3 * chance
    return math.exp(middle) if abs(middle) > math.log(LEAST_FACTOR) + margin else None
