"""Which of an earlier model's segments carry on in today's rows, and under which numbers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterlab.algorithms.rules import ExamplesRule
from clusterlab.analysis import carrying
from clusterlab.analysis.assignment import by_size, clusters
from clusterlab.analysis.drift import CHANCE, Comparison, Moments, Period, paired
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.units import in_earlier_units, rescaled, unit_factor
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Rows, contingency, jaccard
from clusterlab.data.privacy import FEWEST
from clusterlab.model import Model
from clusterlab.model.record import MOST_NUMBERS, amounts

MATCH = 0.5  # the Jaccard overlap above which a group inherits a name: most of either lies in the other
GONE = 20  # rows: a cluster that should have as many, and has under five, has vanished


@dataclass(frozen=True, eq=False)
class Matching:
    choice: Choice  # today's segments under the old numbers, and under fresh ones where they have none
    overlap: dict[int, float]  # for each segment that carries on
    like: Labels  # by row, the segment within the earlier borders, unless its whole group is new


def sorted_by(
    model: Model, then: Period | None, now: Period, given: Mapping[str, float]
) -> tuple[Comparison, Mask, dict[str, float]]:
    """Today's rows in the earlier units and segments; which of them are unusual; and the factors that were undone."""
    comparison = Comparison(model, then, now, paired(then, now))
    found = {
        step.column: unit_factor(comparison, step) for step in model.preparation.numbers if step.column not in given
    }
    factors = {name: factor for name, factor in {**found, **given}.items() if factor != 1}
    table = in_earlier_units(now.table, model.preparation.numbers, factors)
    assigned = model.assign_table(table)
    now = replace(now, table=table, segments=assigned["segment"].to_numpy(copy=True))
    if then and comparison.has_rows and isinstance(model.rule, ExamplesRule):
        # A rule that only approximates its fit misses a few rows. They have not moved unless its own verdict has.
        columns = list(model.preparation.columns)
        i, j = comparison.pairs or _identical(then.table[columns], table[columns])
        same = model.assign_table(then.table.take(i))["segment"].to_numpy() == now.segments[j]
        now.segments[j[same]] = then.segments[i[same]]
    comparison = replace(comparison, now=now)
    return comparison, assigned["unusual"].to_numpy() | _out_of_range(comparison), factors


def unusual_change(comparison: Comparison, unusual: Mask) -> tuple[float, float] | None:
    """The shares of rows unlike any segment, then and now, if there are clearly more."""
    baseline = comparison.model.baseline
    stored = Moments.share(baseline.unusual, comparison.earlier_size(baseline.sizes.values()))
    change = replace(comparison, then=None).change(lambda _: unusual * 1.0, None, stored)
    return change[:2] if change.p < CHANCE and change.after - change.before >= carrying.SMALLEST else None


def carried(fits: Fits, comparison: Comparison, unusual: Mask, factors: dict[str, float]) -> Matching | None:
    """The model's segments, less those that are empty and with any new groups. None if most of them are gone."""
    model, segments, weights = comparison.model, comparison.now.segments, fits.views.dataset.weights
    view = carrying.stored_view(fits.views, rescaled(model.preparation, factors))
    numbers, old = np.array([*model.numbers, NO_SEGMENT]), model.rule.assign(view.points.X)
    old = np.where(numbers[old] == segments, old, (numbers[:, None] == segments).argmax(axis=0))
    old[segments == NO_SEGMENT] = NO_SEGMENT
    new = carrying.new_groups(fits, model, unusual) if unusual_change(comparison, unusual) else np.full_like(old, -1)

    rows = np.arange(len(old)) if fits.rows is None else np.unique(fits.rows)
    counts = np.bincount(old[rows][new[rows] < 0] + 1, minlength=len(numbers))[1:]
    expected = model.baseline.shares.reindex(model.numbers, fill_value=0).to_numpy() * len(rows)
    alone = np.bincount(model.numbers)[numbers[:-1]] == 1  # a merged segment's parts have no shares of their own
    kept = np.flatnonzero(counts >= np.where(alone & (expected >= GONE), FEWEST, 1))
    staying = set(numbers[kept].tolist())
    if len(staying) <= len(model.names) / 2 and (weights @ unusual > weights.sum() / 2 or len(staying) + new.max() < 1):
        return None
    spec = carrying.carry(fits, model, view, old, kept, new)
    added = _fresh_numbers(model, new.max() + 1)
    choice = Choice(spec, (*numbers[kept].tolist(), *added), added.stop)
    labels = choice.relabel(clusters(fits, spec))
    like = np.where(labels >= added.start, labels, segments)
    overlaps = jaccard(contingency(like, labels, (added.stop, added.stop), weights))
    return Matching(choice, {number: float(overlaps[number, number]) for number in staying}, like)


def match(fits: Fits, model: Model, old: Labels, unusual: Mask, choice: Choice) -> Matching:
    """Give the model's numbers to another `choice`. `old` are the same rows' segments by the model."""
    new, drawn = choice.relabel(clusters(fits, choice.spec)), fits.views.dataset.drawn
    rows = slice(None) if drawn is None else drawn
    strange = pd.Series(new).map(pd.Series(unusual[rows]).groupby(new[rows]).mean()).to_numpy() >= carrying.STRANGE
    strange &= (new != NO_SEGMENT) & (strange[rows].mean() < 0.5)  # if most are, the whole table has shifted
    old = np.where(strange, NO_SEGMENT, old)
    leaders = _merged_again(model, old[rows], choice, new[rows])
    overlaps = jaccard(contingency(old[rows], leaders[new[rows]]))
    # An overlap above a half is the only such one in its row and in its column.
    matched = {group: number for number, group in np.argwhere(overlaps > MATCH).tolist()}
    groups = leaders[list(choice.numbers)].tolist()
    newcomers = sorted(set(groups) - matched.keys())
    added = _fresh_numbers(model, len(newcomers))
    given = matched | dict(zip(newcomers, added, strict=True))
    choice = Choice(choice.spec, tuple(given[group] for group in groups), added.stop)
    overlap = {number: float(overlaps[number, group]) for group, number in matched.items()}
    return Matching(choice, overlap, np.where(strange, choice.relabel(clusters(fits, choice.spec)), old))


def refit(fits: Fits, model: Model, view: str) -> Choice:
    """Like for like: the same algorithm, parameters and number of clusters."""
    k = len(model.numbers) if fits.algorithm(model.algorithm).takes_k else None
    return by_size(fits, Spec.of(model.algorithm, k, model.parameters, view))


def _out_of_range(comparison: Comparison) -> Mask:
    """Rows with an amount well beyond any of the earlier rows'. Logs and ranks can hide that from the model."""
    then, now = comparison.then, comparison.now
    beyond = np.zeros(len(now.segments), bool)
    for step in comparison.model.preparation.numbers:
        if then and step.column in then.table and not step.date:
            before, after = (amounts(step, own.table[step.column]) for own in (then, now))
            beyond |= np.abs(after - after.clip(np.nanmin(before), np.nanmax(before))) > np.nanstd(before) / 2
    return beyond


def _fresh_numbers(model: Model, count: int) -> range:
    if model.next_number + count > MOST_NUMBERS:
        raise ClusterlabError(f"Refreshes have used up all {MOST_NUMBERS:,} segment numbers. Start from a new study.")
    return range(model.next_number, model.next_number + count)


def _identical(then: pd.DataFrame, now: pd.DataFrame) -> tuple[Rows, Rows]:
    """The positions of rows that have the same values in both."""
    first, second = (pd.util.hash_pandas_object(own, index=False).reset_index(drop=True) for own in (then, now))
    places = pd.Index(first := first.drop_duplicates()).get_indexer(second)
    return first.index.to_numpy()[places[places >= 0]], np.flatnonzero(places >= 0)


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
