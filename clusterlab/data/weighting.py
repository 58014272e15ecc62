"""Row weights: reading them, and the resample that stands for them in preparation and fits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Rows, Vector, rounded
from clusterlab.core.wording import counted
from clusterlab.data.dataset import Dataset, order_columns, order_rows
from clusterlab.io.casting import as_numbers
from clusterlab.io.frames import FEWEST_ROWS

LARGEST = 1e100  # so that a square neither overflows nor, for its inverse, vanishes
HEAVY = 4  # times the usual weight
COPIES = 3  # of the average row, so that rounding adds under 2% to the variance of a mean
MOST_COPIES = 10  # of the average row, where whole weights are repeated exactly
RESAMPLED_ROWS, REPEATED_ROWS = 20_000, 1_000_000  # the most that either makes of a smaller table


def read_weights(values: pd.Series) -> Vector:
    """A column of row weights as numbers, or the error that says what is wrong with it."""
    weights = as_numbers(values) if values.dtype.kind != "M" else np.full(len(values), np.nan)
    faults = {"missing, infinite or not a number": ~(np.abs(weights) < LARGEST), "negative": weights < 0}
    for fault, rows in faults.items():
        if rows.any():
            raise ClusterlabError(
                f"The row weight {values.name!r} is {fault} in {counted(int(rows.sum()), 'row')}. "
                "Give every row a weight of 0 or more; one of 0 counts for nothing, but is still given a segment."
            )
    return weights


def with_resample(dataset: Dataset) -> Dataset:
    """The dataset with its `drawn` rows, and its columns, in the order that a table of those very rows would have."""
    if not dataset.row_weight or not np.ptp(dataset.weights):
        return dataset
    drawn = np.repeat(np.arange(len(dataset)), _copies(dataset.weights))
    if (count := len(np.unique(drawn))) < FEWEST_ROWS:
        raise ClusterlabError(
            f"Nearly all of the row weight {dataset.row_weight!r} lies in {counted(count, 'row')}. Trim the weights."
        )
    table = dataset.table.take(drawn)
    building = order_columns(table, dataset.canonical)
    if blank := [c.name for c in dataset.building if table[c.name].isna().all()]:
        raise ClusterlabError(f"Column {blank[0]!r} has values only in rows of next to no weight. Ignore it.")
    order = order_rows(table, building + sorted(dataset.names(use="describes")))
    return replace(dataset, canonical=tuple(building), drawn=drawn[order])


def _copies(weights: Vector) -> Rows:
    """How often each row is drawn: in exact proportion if small whole numbers allow that, and otherwise nearly."""
    rows, whole = int(np.count_nonzero(weights)), weights.max() < 2**53 and not (weights % 1).any()
    units = weights / (np.gcd.reduce(weights.astype(np.int64)) if whole else weights[weights > 0].min())
    if units.sum() <= min(MOST_COPIES * rows, max(rows, REPEATED_ROWS)) and np.allclose(units, units.round()):
        return units.round().astype(int)
    return rounded(weights / weights.sum() * min(COPIES * rows, max(rows, RESAMPLED_ROWS)))
