"""Which of a new fit's clusters carry on an earlier model's segments, and who moved between them."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from clusterlab import data
from clusterlab.analysis.fits import Choice
from clusterlab.core.arrays import NO_SEGMENT, Labels, Mask
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.features import Features
from clusterlab.core.options import DataSettings
from clusterlab.data.casting import as_numbers, as_text
from clusterlab.model import Model
from clusterlab.model.spreadsheet import restored

HEIR = 0.5  # the Jaccard overlap above which a group inherits a name: most of either lies in the other
STRANGE = 0.8  # a group with this share of unusual rows is new, whichever segment lies nearest


@dataclass(frozen=True, eq=False)
class Succession:
    choice: Choice  # the new fit under the old numbers, and under fresh ones where it has none
    overlap: dict[int, float]  # for each segment that carries on
    old: Labels  # the model's segments, but none for the rows of a group that is wholly new


def succession(model: Model, old: Labels, unusual: Mask, choice: Choice, new: Labels) -> Succession:
    """`old` and `new` are the same rows' segments by the model and by `choice`."""
    numbers, groups = sorted(model.names), sorted(set(choice.numbers))
    strange = pd.Series(unusual).groupby(new).mean().reindex(groups) >= STRANGE
    old = np.where(np.isin(new, strange.index[strange]), NO_SEGMENT, old)
    counts = pd.crosstab(old, new).reindex(index=[*numbers, NO_SEGMENT], columns=[*groups, NO_SEGMENT], fill_value=0)

    # A segment that the analyst had merged gathers its parts again.
    leader = dict(zip(groups, groups, strict=True))
    for number, parts in Counter(model.numbers).items():
        inside = counts.loc[number, groups][counts.loc[number, groups] > counts[groups].sum() / 2]
        members = inside.nlargest(parts).index.tolist()
        if len(members) < len(set(leader.values())):
            leader |= dict.fromkeys(members, min(members, default=0))
    joined = counts[groups].T.groupby(leader).sum().T
    shared = joined.loc[numbers].to_numpy()
    jaccard = shared / (counts.sum(axis=1)[numbers].to_numpy()[:, None] + joined.sum().to_numpy() - shared).clip(1)

    pairs = [pair for pair in zip(*linear_sum_assignment(jaccard, maximize=True), strict=True) if jaccard[pair] > HEIR]
    heirs, fresh = {joined.columns[column]: numbers[row] for row, column in pairs}, count(max(numbers) + 1)
    given = {group: heirs[group] if group in heirs else next(fresh) for group in joined.columns}
    return Succession(
        replace(choice, numbers=tuple(given[leader[number]] for number in choice.numbers)),
        {numbers[row]: float(jaccard[row, column]) for row, column in pairs},
        old,
    )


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
