"""What has changed between the rows that a model was built on and today's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from clusterlab.core.types import NO_SEGMENT, Labels, Rows
from clusterlab.model import Model
from clusterlab.model.baseline import amounts, level_tally, tally

CHANCE = 0.01  # of any false alarm among all the segments, or among all the columns
MODERATE, LARGE = 0.1, 0.25  # the customary marks for the population stability index
NOTABLE_CHANGE = 0.1  # of a segment's own share

FIELDS = ["column", "psi", "drift", "median_before", "median_after", "level", "above", "before", "after"]


def size_drift(model: Model, segments: Labels) -> pd.DataFrame:
    """By segment: its share `before`, its share `after` by the same model, and whether that `changed` beyond chance."""
    counts = pd.DataFrame({"before": model.baseline.sizes, "after": pd.Series(segments).value_counts()})
    counts = counts.reindex([*sorted(model.names), NO_SEGMENT]).fillna(0)
    counts = counts[counts.any(axis=1) | (counts.index != NO_SEGMENT)]
    shares, totals = counts / counts.sum(), counts.sum().to_numpy()
    chances = [_chance(np.array([own, totals - own]).T) for own in counts.to_numpy()]
    large = (shares["after"] - shares["before"]).abs() >= NOTABLE_CHANGE * shares["before"]
    return shares.assign(changed=large & (np.array(chances) < CHANCE / len(counts))).rename_axis("segment")


def column_drift(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """A row per number and category, the most changed first.

    `before` and `after` are the shares that moved most: of rows in a `level`, or `above` a value, or, with neither,
    of gaps, codes and levels that the model does not know. `drift` is "none" unless the change is beyond chance.
    """
    preparation, baseline = model.preparation, model.baseline
    rows, chance = [], CHANCE / len(preparation.columns)
    for step in preparation.numbers:
        spread, values = baseline.numbers[step.column], amounts(step, table[step.column])
        counts = np.array([spread.counts, tally(values, spread.cuts)])
        known = counts[:, :-1]
        above = known.sum(axis=1, keepdims=True) - known.cumsum(axis=1)[:, :-1]  # each cut
        medians = {"median_before": spread.median, "median_after": pd.Series(values).median()}
        rows.append({"column": step.column} | medians | _change(counts, above, "above", spread.cuts, chance))
    for category in preparation.categories:
        counts = np.array([baseline.categories[category.column], level_tally(category, table[category.column])])
        rows.append({"column": category.column} | _change(counts, counts[:, :-1], "level", [*category.levels], chance))
    return pd.DataFrame(rows, columns=FIELDS).sort_values("psi", ascending=False, kind="stable", ignore_index=True)


def _change(counts: Rows, parts: Rows, kind: str, names: Sequence[Any], chance: float) -> dict[str, Any]:
    """`parts` counts the rows that each of `names` stands for. The blanks come first, to win a tie."""
    index = _stability_index(counts)
    grade = "large" if index >= LARGE else "moderate"
    if index < MODERATE or _chance(counts) >= chance:
        grade = "none"
    before, after = np.column_stack([counts[:, -1], parts]) / counts.sum(axis=1, keepdims=True)
    most = int((np.abs(after - before) - 1e-9 * np.arange(len(before))).argmax())
    return {"psi": index, "drift": grade, kind: [None, *names][most], "before": before[most], "after": after[most]}


def _stability_index(counts: Rows) -> float:
    """Half a row in each bin keeps an empty one finite."""
    smoothed = counts[:, counts.any(axis=0)] + 0.5
    before, after = smoothed / smoothed.sum(axis=1, keepdims=True)
    return float((after - before) @ np.log(after / before))


def _chance(counts: Rows) -> float:
    """Pearson's test that two rows of counts come from one population."""
    seen = counts[:, counts.any(axis=0)].astype(float)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    return float(chdtrc(seen.shape[1] - 1, ((seen - expected) ** 2 / expected).sum())) if seen.shape[1] > 1 else 1.0
