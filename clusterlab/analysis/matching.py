"""An earlier model against today's rows: which segments carry on, who moved, and what has drifted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from clusterlab import data
from clusterlab.analysis.fits import Choice
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Matrix, Rows, Vector, contingency, effective_size, jaccard
from clusterlab.data.dataset import Dataset
from clusterlab.io.casting import as_numbers, as_text
from clusterlab.io.writing import restored
from clusterlab.model import Model
from clusterlab.model.record import MOST_NUMBERS, amounts, bin_counts, level_counts

MATCH = 0.5  # the Jaccard overlap above which a group inherits a name: most of either lies in the other
STRANGE = 0.8  # a group with this share of unusual rows is new, whichever segment lies nearest

CHANCE = 0.01  # of any false alarm among all the segments, or among all the columns
MODERATE, LARGE = 0.1, 0.25  # the customary marks for the population stability index
NOTABLE_CHANGE = 0.1  # of a segment's own share

FIELDS = ["column", "psi", "drift", "median_before", "median_after", "level", "above", "before", "after"]


@dataclass(frozen=True, eq=False)
class Matching:
    choice: Choice  # the new fit under the old numbers, and under fresh ones where it has none
    overlap: dict[int, float]  # for each segment that carries on
    old: Labels  # the model's segments, but none for the rows of a group that is wholly new


def match(model: Model, old: Labels, unusual: Mask, choice: Choice, new: Labels, drawn: Rows | None = None) -> Matching:
    """`old` and `new` are the same rows' segments by the model and by `choice`. Only any `drawn` rows are compared."""
    rows = slice(None) if drawn is None else drawn
    strange = pd.Series(new).map(pd.Series(unusual[rows]).groupby(new[rows]).mean()).to_numpy() >= STRANGE
    old = np.where(strange & (new != NO_SEGMENT), NO_SEGMENT, old)
    leaders = _merged_again(model, old[rows], choice, new[rows])
    overlaps = jaccard(contingency(old[rows], leaders[new[rows]]))
    # An overlap above a half is the only such one in its row and in its column.
    matched = {group: number for number, group in np.argwhere(overlaps > MATCH).tolist()}
    groups = leaders[list(choice.numbers)].tolist()
    newcomers = sorted(set(groups) - matched.keys())
    issued = model.next_number + len(newcomers)
    if issued > MOST_NUMBERS:
        raise ClusterlabError(f"Refreshes have used up all {MOST_NUMBERS:,} segment numbers. Start from a new study.")
    given = matched | {group: number for number, group in enumerate(newcomers, model.next_number)}
    return Matching(
        Choice(choice.spec, tuple(given[group] for group in groups), issued),
        {number: float(overlaps[number, group]) for group, number in matched.items()},
        old,
    )


def _merged_again(model: Model, old: Labels, choice: Choice, new: Labels) -> Labels:
    """For each new group, the one that it joins; then -1. A segment that was merged gathers its parts again."""
    counts = contingency(old, new, (max(model.numbers) + 1, max(choice.numbers) + 1))[:, :-1]
    leaders = np.append(np.arange(counts.shape[1]), NO_SEGMENT)
    for number, parts in Counter(model.numbers).items():
        mostly_inside = np.flatnonzero(counts[number] > counts.sum(axis=0) / 2)
        members = sorted(mostly_inside, key=lambda group: -counts[number, group])[:parts]
        if 1 < len(members) < len(set(leaders[list(choice.numbers)])):  # two segments must be left
            leaders[members] = min(members)
    return leaders


def earlier_segments(previous: Any, model: Model, dataset: Dataset) -> tuple[pd.Series, pd.Series]:
    """Today's IDs in input order; and, by ID, the segments in an earlier segments.csv."""
    name = model.id_column if model.id_column in dataset.table else dataset.id_column
    if name is None:
        raise ClusterlabError("The data has no ID column to find rows by. Name one with roles=, or leave previous out.")
    candidates = [f"input_{name}", name, *filter(None, [model.id_column])]
    table = data.to_table(previous, DataSettings(roles=dict.fromkeys(set(candidates) - {"segment"}, "identifier")))
    column = next((candidate for candidate in candidates if candidate in table), None)
    if column is None or "segment" not in table:
        raise ClusterlabError(f"Expected the earlier segments.csv, with the columns {name!r} and 'segment'.")
    segments = as_numbers(table["segment"])
    if not np.isin(segments, [*model.names, NO_SEGMENT]).all():
        raise ClusterlabError("The earlier list has segments that the model lacks. Give the one that was made with it.")

    ids = as_text(dataset.table[name].take(dataset.position)).reset_index(drop=True)
    earlier = pd.Series(segments.astype(int), restored(as_text(table[column])))
    earlier = earlier[earlier.index.notna()]
    if earlier.index.has_duplicates or ids.dropna().duplicated().any():
        raise ClusterlabError(f"Some values of {name!r} occur twice, so rows cannot be followed. Leave previous out.")
    if not ids.isin(earlier.index).any():
        raise ClusterlabError(f"No value of {name!r} is in both the data and the earlier list. Leave previous out.")
    return ids, earlier


def size_drift(model: Model, segments: Labels, weights: Vector | None = None) -> pd.DataFrame:
    """By segment: its share `before`, its share `after` by the same model, and whether that `changed` beyond chance."""
    weights, baseline = np.ones(len(segments)) if weights is None else weights, model.baseline
    before = baseline.shares * baseline.weighting.effective if baseline.weighting else baseline.sizes
    after = pd.Series(weights).groupby(segments).sum() * (effective_size(weights) / weights.sum())
    counts = pd.DataFrame({"before": before, "after": after})
    counts = counts.reindex([*sorted(model.names), NO_SEGMENT]).fillna(0)
    counts = counts[counts.any(axis=1) | (counts.index != NO_SEGMENT)]
    shares, totals = counts / counts.sum(), counts.sum().to_numpy()
    chances = [_chance(np.array([own, totals - own]).T) for own in counts.to_numpy()]
    large = (shares["after"] - shares["before"]).abs() >= NOTABLE_CHANGE * shares["before"]
    return shares.assign(changed=large & (np.array(chances) < CHANCE / len(counts))).rename_axis("segment")


def column_drift(model: Model, table: pd.DataFrame, effective: float = np.inf) -> pd.DataFrame:
    """A row per number and category, the most changed first.

    `before` and `after` are the shares that moved most: of rows in a `level`, or `above` a value, or, with neither,
    of missing values, codes and unknown levels. `drift` is "none" unless the change is beyond chance. A weighted
    table comes as its resample, with its `effective` size.
    """
    preparation, baseline = model.preparation, model.baseline
    rows, chance = [], CHANCE / len(preparation.columns)
    sizes = np.array([[baseline.weighting.effective if baseline.weighting else np.inf], [effective]])

    def worth(counts: list[Any]) -> Matrix:
        return np.array(counts) * np.minimum(sizes / np.sum(counts, axis=1, keepdims=True), 1)

    for step in preparation.numbers:
        spread, values = baseline.numbers[step.column], amounts(step, table[step.column])
        counts = worth([spread.counts, bin_counts(values, spread.cuts)])
        known = counts[:, :-1]
        above = known.sum(axis=1, keepdims=True) - known.cumsum(axis=1)[:, :-1]  # each cut
        medians = {"median_before": spread.median, "median_after": pd.Series(values).median()}
        rows.append({"column": step.column} | medians | _change(counts, above, "above", spread.cuts, chance))
    for category in preparation.categories:
        counts = worth([baseline.categories[category.column], level_counts(category, table[category.column])])
        rows.append({"column": category.column} | _change(counts, counts[:, :-1], "level", [*category.levels], chance))
    return pd.DataFrame(rows, columns=FIELDS).sort_values("psi", ascending=False, kind="stable", ignore_index=True)


def _change(counts: Matrix, parts: Matrix, kind: str, names: Sequence[Any], chance: float) -> dict[str, Any]:
    """`parts` counts the rows that each of `names` stands for. The blanks come first, to win a tie."""
    index = _stability_index(counts)
    grade = "large" if index >= LARGE else "moderate"
    if index < MODERATE or _chance(counts) >= chance:
        grade = "none"
    before, after = np.column_stack([counts[:, -1], parts]) / counts.sum(axis=1, keepdims=True)
    most = int((np.abs(after - before) - 1e-9 * np.arange(len(before))).argmax())
    return {"psi": index, "drift": grade, kind: [None, *names][most], "before": before[most], "after": after[most]}


def _stability_index(counts: Matrix) -> float:
    """Half a row in each bin keeps an empty one finite."""
    smoothed = counts[:, counts.any(axis=0)] + 0.5
    before, after = smoothed / smoothed.sum(axis=1, keepdims=True)
    return float((after - before) @ np.log(after / before))


def _chance(counts: Matrix) -> float:
    """Pearson's test that two rows of counts come from one population."""
    seen = counts[:, counts.any(axis=0)].astype(float)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    return float(chdtrc(seen.shape[1] - 1, ((seen - expected) ** 2 / expected).sum())) if seen.shape[1] > 1 else 1.0
