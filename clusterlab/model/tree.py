"""A decision tree on the original columns, which stands in for a model that SQL cannot express."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, model_validator

from clusterlab.core.settings import Options
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Rows, contingency
from clusterlab.model.conditions import Binned, Condition, all_hold, binned, split

LEARN_SHARE = 0.75
LEARN_ROWS = 10_000
MOST_LEAVES = 200
MOST_COLUMNS = 40
LEAST_GAIN = 0.9  # in rows of Gini impurity: a split must at least set one row right

Path = dict[Binned, Mask]  # for each column tested on the way down, the bins that got through


class Leaf(Options):
    segment: Annotated[int, Field(ge=NO_SEGMENT)]
    conditions: tuple[Condition, ...]


class Tree(Options):
    """A row belongs to the first leaf whose conditions all hold. The last leaf takes whatever is left."""

    leaves: tuple[Leaf, ...] = Field(min_length=1)
    tested: NonNegativeInt  # rows that had no part in growing it
    correct: NonNegativeInt

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.leaves[-1].conditions or self.correct > self.tested:
            raise ValueError("its last leaf has conditions, or more rows were right than were tested")
        return self

    @property
    def accuracy(self) -> float:
        return self.correct / max(self.tested, 1)

    def assign(self, table: pd.DataFrame) -> Labels:
        segments = np.full(len(table), self.leaves[-1].segment)
        for leaf in reversed(self.leaves[:-1]):
            segments[all_hold(leaf.conditions, table)] = leaf.segment
        return segments


@dataclass(eq=False)
class _Node:
    rows: Rows
    path: Path
    children: list["_Node"] = field(default_factory=list)

    def narrowed(self, column: Binned, bins: Mask) -> "_Node":
        """A child with those of its rows that lie in `bins`."""
        return _Node(self.rows[bins[column.bins[self.rows]]], self.path | {column: bins & self.path.get(column, True)})


class _Split(NamedTuple):
    gain: float  # the fall in Gini impurity, in rows
    column: Binned
    left: Mask  # the bins that go left


def grow(table: pd.DataFrame, labels: Labels, seed: int) -> Tree:
    """A tree grown on some of the rows, and tested on the rest."""
    learn, test = split(labels, LEARN_SHARE, LEARN_ROWS, seed)
    columns = binned(table.take(learn), labels[learn])
    segments, classes = np.unique(labels[learn], return_inverse=True)
    found = _leaves(_branched(columns, classes), classes)
    commonest = np.bincount([own for own, _ in found]).argmax()  # its leaves need not be spelt out
    leaves = [
        Leaf(segment=segments[own], conditions=tuple(column.condition(bins) for column, bins in path.items()))
        for own, path in sorted(found, key=lambda leaf: leaf[0])
        if own != commonest
    ]
    tree = Tree(leaves=(*leaves, Leaf(segment=segments[commonest], conditions=())), tested=len(test), correct=0)
    return tree.model_copy(update={"correct": int((tree.assign(table.take(test)) == labels[test]).sum())})


def _branched(columns: list[Binned], classes: Labels) -> _Node:
    """The root, after splitting whichever leaf gains most for as long as that pays."""
    root = _Node(np.arange(len(classes)), {})
    columns = sorted(columns, key=lambda column: -_best_split(column, root.rows, classes).gain)[:MOST_COLUMNS]
    splits: dict[_Node, _Split] = {}  # the best for each leaf that is not pure
    fresh = [root]
    for _ in range(MOST_LEAVES - 1):
        for node in fresh:
            if columns and np.ptp(classes[node.rows]):
                options = (_best_split(column, node.rows, classes[node.rows]) for column in columns)
                splits[node] = max(options, key=lambda option: option.gain)
        best = max(splits, key=lambda node: splits[node].gain, default=None)
        if best is None or splits[best].gain < LEAST_GAIN:
            break
        _, column, left = splits.pop(best)
        best.children = fresh = [best.narrowed(column, left), best.narrowed(column, ~left)]
    return root


def _best_split(column: Binned, rows: Rows, classes: Labels) -> _Split:
    counts = contingency(column.bins[rows], classes, (column.size, 0))[:-1, :-1]
    options = _options(column.size, ordered=not column.levels)
    total, left = counts.sum(axis=0), options @ counts.astype(float)
    sides = np.array([left, total - left])
    gains = ((sides**2).sum(axis=2) / sides.sum(axis=2).clip(1)).sum(axis=0)
    if not column.levels:
        # Where no row of this node has a gap, gaps will go with the majority.
        gains += 1e-6 * (options[:, -1] == (2 * left.sum(axis=1) > len(rows)))
    best = np.flatnonzero(gains >= gains.max() - 1e-9)
    middle = best[len(best) // 2]  # of an empty stretch
    return _Split(float(gains[middle] - total @ total / len(rows)), column, options[middle])


@cache
def _options(size: int, *, ordered: bool) -> Mask:
    """The ways to split bins: one level from the rest, or all up to a threshold, with the gaps or without."""
    if not ordered:
        return np.eye(size - 1, size, dtype=bool)
    below = np.tri(size - 2, size, dtype=bool)
    return np.vstack([below, below | (np.arange(size) == size - 1)])


def _leaves(node: _Node, classes: Labels) -> list[tuple[int, Path]]:
    """Each leaf's class and path. A split whose sides agree is undone."""
    if not node.children:
        return [(int(np.bincount(classes[node.rows]).argmax()), node.path)]
    below = [leaf for child in node.children for leaf in _leaves(child, classes)]
    return below if len({own for own, _ in below}) > 1 else [(below[0][0], node.path)]
