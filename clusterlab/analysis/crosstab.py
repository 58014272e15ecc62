"""Two segmentations of the same rows, side by side."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import bmat, csr_array
from scipy.sparse.csgraph import connected_components

from clusterlab import scores
from clusterlab.core.types import NO_SEGMENT, Mask, Rows, contingency, jaccard

MAINLY = 2 / 3  # a group belongs with another when this much of it lies there
SOURCE = 0.2  # the share of a group from which its origin is worth naming
SAME = 0.6  # the Jaccard overlap from which two groups count as the same one

Kind = Literal["match", "split", "merge", "reshuffle"]
# By whether several of the first's groups take part, and several of the second's.
KINDS: dict[tuple[bool, bool], Kind] = {
    (False, False): "match",
    (False, True): "split",
    (True, False): "merge",
    (True, True): "reshuffle",
}


@dataclass(frozen=True)
class Relation:
    """What becomes of some of the first segmentation's groups in the second."""

    kind: Kind
    rows: tuple[int, ...]
    columns: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Crosstab:
    counts: pd.DataFrame  # the first's groups down, the second's across, matched groups on the diagonal
    ari: float
    matched: float  # the share of rows in optimally matched pairs
    relations: tuple[Relation, ...]
    new: dict[int, tuple[int, ...]]  # groups of the second that belong with none of the first, and their main sources
    overlap: pd.Series  # by the first's group: its best Jaccard overlap with one of the second's

    @property
    def one_to_one(self) -> bool:
        return not self.new and all(relation.kind == "match" for relation in self.relations)


def crosstab(first: Any, second: Any) -> Crosstab:
    """Rows in no segment get a last row or column of their own, and match nothing."""
    (row_names, a), (column_names, b) = (np.unique(labels, return_inverse=True) for labels in (first, second))
    table = contingency(a, b)
    counts = pd.DataFrame(table[:-1, :-1], row_names, column_names)
    overlaps = pd.DataFrame(jaccard(table), row_names, column_names)
    groups = counts.drop(index=NO_SEGMENT, columns=NO_SEGMENT, errors="ignore")
    shared = groups.to_numpy()
    heights = counts.sum(axis=1)[groups.index].to_numpy()[:, None]
    widths = counts.sum(axis=0)[groups.columns].to_numpy()

    matched_rows, matched_columns = linear_sum_assignment(shared, maximize=True)
    # A column without a partner goes just after the partner of the row that it mostly comes from.
    place = shared.argmax(axis=0) + 0.5
    place[matched_columns] = matched_rows
    columns = list(groups.columns[np.argsort(place, kind="stable")])
    arranged = counts.loc[
        [*groups.index, *counts.index.difference(groups.index)], [*columns, *counts.columns.difference(columns)]
    ]
    linked = (shared >= MAINLY * heights) | (shared >= MAINLY * widths)
    return Crosstab(
        counts=arranged,
        ari=scores.adjusted_rand(a, b),
        matched=float(shared[matched_rows, matched_columns].sum() / len(a)),
        relations=_relations(groups, linked, heights[:, 0], widths),
        new={
            int(column): tuple(own.index[own >= SOURCE * own.sum()].tolist())
            for column, own in groups.loc[:, ~linked.any(axis=0)].items()
            if own.max() >= SOURCE * own.sum() > 0
        },
        overlap=overlaps.loc[groups.index, groups.columns].max(axis=1).fillna(0),
    )


def _relations(groups: pd.DataFrame, linked: Mask, heights: Rows, widths: Rows) -> tuple[Relation, ...]:
    links = csr_array(linked)
    _, family = connected_components(bmat([[None, links], [links.T, None]]), directed=False)
    row_family, column_family = family[: len(groups)], family[len(groups) :]
    relations = []
    for member in dict.fromkeys(row_family):
        rows, columns = row_family == member, column_family == member
        shared = groups.loc[rows, columns].to_numpy().sum()
        kind: Kind = "reshuffle"
        if shared >= SAME * (heights[rows].sum() + widths[columns].sum() - shared):
            kind = KINDS[rows.sum() > 1, columns.sum() > 1]
        relations.append(Relation(kind, tuple(groups.index[rows].tolist()), tuple(groups.columns[columns].tolist())))
    return tuple(relations)
