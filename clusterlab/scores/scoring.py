"""What every score goes through: when it is undefined, and what noise costs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.geometry import EXTREME
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Matrix, Points
from clusterlab.scores.catalogue import SCORES
from clusterlab.scores.record import Case, Score, Value

LEAST_CLUSTERED = 0.5


def evaluate(
    name: str,
    points: Points,
    partitions: Sequence[Fit],
    *,
    seed: int = 0,
    refit: Callable[[int, Points], Fit] | None = None,
) -> list[Value]:
    """One score of each partition. `refit(position, other_points)` repeats that partition's fit on other rows."""
    record = _named(name)
    values = {i: Value(math.nan, why) for i, found in enumerate(partitions) if (why := _objection(record, found))}
    todo = [i for i in range(len(partitions)) if i not in values]
    cases = [Case(points, partitions[i], seed, partial(refit, i) if refit else None) for i in todo]
    for i, value in zip(todo, record.compute(cases) if cases else [], strict=True):
        values[i] = _charged_for_noise(record, value, float(np.mean(partitions[i].labels >= 0)))
    return [values[i] for i in range(len(partitions))]


class Result(float):
    """A float that also says why it is NaN, or that it is an estimate from a sample."""

    reason: str | None = None
    error: float | None = None
    sampled_rows: int | None = None

    def __repr__(self) -> str:
        error = f", standard error {self.error:.2g}" if self.error is not None else ""
        note = f"from {self.sampled_rows:,} sampled rows{error}" if self.sampled_rows else self.reason
        return float.__repr__(self) + (f" ({note})" if note else "")

    def __str__(self) -> str:
        return float.__repr__(self)


def score(X: Any, labels: Any, name: str, *, random_state: int = 0, **options: str) -> float:
    """Score any labelling of the rows of `X`, taken as they are. The label -1, or a missing one, marks noise.

    An undefined score is NaN, and its `.reason` says why. Beyond 20,000 rows, scores that compare every pair of rows
    are estimated; `.sampled_rows` and `.error` then say how well.
    """
    record = _named(name)
    variants = record.variants
    for option, choice in options.items():
        if option not in variants:
            raise unknown(f"{name} option", option, variants)
        if not isinstance(choice, str) or choice not in variants[option]:
            raise unknown(f"{name} {option}", choice, variants[option])
        record = SCORES[variants[option][choice]]
    if record.needs_fit:
        raise ClusterlabError(f"{name!r} needs the fitted model. Use Study(data, scores=[{name!r}]).tuning().")
    matrix = as_matrix(X)
    [value] = evaluate(record.name, Points(matrix), [Fit(_as_labels(labels, len(matrix)))], seed=random_state)
    result = Result(value.value)
    result.reason, result.error, result.sampled_rows = value.reason, value.error, value.sampled_rows
    return result


def _named(name: str) -> Score:
    if not isinstance(name, str) or name not in SCORES:
        raise unknown("score", name, SCORES)
    return SCORES[name]


def _objection(record: Score, partition: Fit) -> str | None:
    clustered = int(partition.sizes.sum())
    if not clustered:
        return "Every row is noise."
    if clustered < LEAST_CLUSTERED * len(partition.labels):
        return f"Most rows ({1 - clustered / len(partition.labels):.0%}) are noise."
    if partition.k < record.min_k:
        return "There is only one cluster."
    if record.min_k > 1 and partition.k == clustered:
        return "Every cluster is a single row."
    return None


def _charged_for_noise(record: Score, value: Value, share: float) -> Value:
    """A score covers the clustered rows, and is worsened in proportion to the rows left out. It is never improved."""
    if share == 1 or record.counts_noise or not value.value > 0:
        return value
    factor = share if record.better == "higher" else 1 / share
    return replace(value, value=value.value * factor, error=value.error and value.error * factor)


def as_matrix(X: Any) -> Matrix:
    try:
        matrix = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise ClusterlabError("X must be a table of numbers. Drop or encode its other columns.") from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not matrix.size:
        raise ClusterlabError(f"X must have rows and columns (got shape {matrix.shape}).")
    if not -EXTREME < matrix.min() <= matrix.max() < EXTREME:
        raise ClusterlabError("X has missing, infinite or enormous values. Fill them, or drop those rows.")
    return matrix


def _as_labels(labels: Any, rows: int) -> Labels:
    given = np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    if given.shape not in ((rows,), (rows, 1)):
        raise ClusterlabError(f"Give one label for each of the {rows:,} rows of X (got shape {given.shape}).")
    column = pd.Series(given.ravel())
    return pd.factorize(column.mask(column.isin([NO_SEGMENT])))[0]
