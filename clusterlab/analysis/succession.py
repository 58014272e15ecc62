"""Which of a new fit's clusters carry on an earlier model's segments, and who moved between them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import data
from clusterlab.analysis.fits import Choice
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, contingency, jaccard
from clusterlab.data.dataset import Features
from clusterlab.io.casting import as_numbers, as_text
from clusterlab.io.writing import restored
from clusterlab.model import Model
from clusterlab.model.model import MOST_NUMBERS

HEIR = 0.5  # the Jaccard overlap above which a group inherits a name: most of either lies in the other
STRANGE = 0.8  # a group with this share of unusual rows is new, whichever segment lies nearest


@dataclass(frozen=True, eq=False)
class Succession:
    choice: Choice  # the new fit under the old numbers, and under fresh ones where it has none
    overlap: dict[int, float]  # for each segment that carries on
    old: Labels  # the model's segments, but none for the rows of a group that is wholly new


def succession(model: Model, old: Labels, unusual: Mask, choice: Choice, new: Labels) -> Succession:
    """`old` and `new` are the same rows' segments by the model and by `choice`."""
    strange = pd.Series(unusual).groupby(new).transform("mean").to_numpy() >= STRANGE
    old = np.where(strange & (new != NO_SEGMENT), NO_SEGMENT, old)
    leaders = _merged_again(model, old, choice, new)
    overlaps = jaccard(contingency(old, leaders[new]))
    # An overlap above a half is the only such one in its row and in its column.
    heirs = {group: number for number, group in np.argwhere(overlaps > HEIR).tolist()}
    groups = leaders[list(choice.numbers)].tolist()
    newcomers = sorted(set(groups) - heirs.keys())
    issued = model.next_number + len(newcomers)
    if issued > MOST_NUMBERS:
        raise ClusterlabError(f"Refreshes have used up all {MOST_NUMBERS:,} segment numbers. Start from a new study.")
    given = heirs | {group: number for number, group in enumerate(newcomers, model.next_number)}
    return Succession(
        Choice(choice.spec, tuple(given[group] for group in groups), issued),
        {number: float(overlaps[number, group]) for group, number in heirs.items()},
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


def earlier_segments(previous: Any, model: Model, features: Features) -> tuple[pd.Series, pd.Series]:
    """Today's identifiers in input order; and, by identifier, the segments in an earlier segments.csv."""
    name = model.id_column if model.id_column in features.table else features.id_column
    if name is None:
        raise ClusterlabError(
            "The data has no identifier to find rows by. Name one with roles=, or leave previous out."
        )
    candidates = [f"input_{name}", name, *filter(None, [model.id_column])]
    table = data.to_table(previous, DataSettings(roles=dict.fromkeys(set(candidates) - {"segment"}, "identifier")))
    column = next((candidate for candidate in candidates if candidate in table), None)
    if column is None or "segment" not in table:
        raise ClusterlabError(f"Expected the earlier segments.csv, with the columns {name!r} and 'segment'.")
    segments = as_numbers(table["segment"])
    if not np.isin(segments, [*model.names, NO_SEGMENT]).all():
        raise ClusterlabError("The earlier list has segments that the model lacks. Give the one that was made with it.")

    ids = as_text(features.table[name].take(features.position)).reset_index(drop=True)
    earlier = pd.Series(segments.astype(int), restored(as_text(table[column])))
    earlier = earlier[earlier.index.notna()]
    if earlier.index.has_duplicates or ids.dropna().duplicated().any():
        raise ClusterlabError(f"Some values of {name!r} occur twice, so rows cannot be followed. Leave previous out.")
    if not ids.isin(earlier.index).any():
        raise ClusterlabError(f"No value of {name!r} is in both the data and the earlier list. Leave previous out.")
    return ids, earlier
