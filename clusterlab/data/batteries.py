"""Batteries: the questions of a survey that share one scale of answers."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from clusterlab.core.types import Matrix
from clusterlab.data.dataset import Column
from clusterlab.data.distribution import find_codes
from clusterlab.data.roles import PROBE, Guess
from clusterlab.io import names
from clusterlab.io.casting import NO, YES, fold

Scale = tuple[str, ...]  # its answers, lowest first
BACKGROUND = "background to the questions that share a scale"
RATINGS = "ratings"  # the name under which `within` knows the batteries
FEWEST_ITEMS, FEWEST_FLAGS = 4, 10
MOST_POINTS = 11
MOSTLY_ZERO = 0.8  # such columns count things that few have
RELATED = 0.25  # the rank correlation with an item that outweighs a name such as Country, or a narrower range
TOGETHER = 10  # rows expected to have a flag with those that it never meets, which makes it a level of a category


def numbered(table: pd.DataFrame, guesses: Mapping[str, Guess]) -> dict[str, Scale]:
    """The scale of each column that is an item in a battery of numbers."""
    whole = [name for name, found in guesses.items() if found.role in ("number", "category")]
    whole = [name for name in whole if guesses[name].topic in (None, "personal", "calendar")]
    points = {name: own for name in whole if table[name].dtype.kind in "iuf" and (own := _points(table[name]))}
    ends = {name: (own[0], own[-1]) for name, own in points.items()}
    counts = Counter(own for own in ends.values() if own[0] in (0, 1, 2, -own[1]))
    items: dict[str, Scale] = {}
    for usual in sorted((own for own in counts if counts[own] > 2), key=lambda own: (-counts[own], own)):
        low, high = (1, usual[1] + 1) if usual[0] == 2 else usual  # nobody may have used the ends
        members = [
            name
            for name, own in ends.items()
            if name not in items and low <= own[0] and own[1] <= high and len(points[name]) > (high - low + 1) / 2
            if own == usual or counts[own] < FEWEST_ITEMS
        ]
        plain = (name for name in members if guesses[name].role == "number" and guesses[name].may_build)
        found = sure = [name for name in plain if ends[name] == usual]
        if sure and (doubted := [name for name in members if name not in sure]):
            ranks = table[members].where(table[members].isin(range(low, high + 1))).rank()
            found = [*sure, *(name for name in doubted if ranks[sure].corrwith(ranks[name]).abs().max() >= RELATED)]
        if len(found) >= FEWEST_ITEMS and (table[found] == 0).mean().median() < MOSTLY_ZERO:
            items |= dict.fromkeys(found, tuple(map(str, range(low, max(ends[name][1] for name in found) + 1))))
    return items


def worded(typed: pd.DataFrame, candidates: Iterable[str]) -> dict[str, Scale]:
    """The same for ordered categories. An item need not have had every answer."""
    levels = {name: typed[name].cat.categories for name in candidates if _is_scale(typed[name])}
    folded = {name: tuple(map(fold, own)) for name, own in levels.items()}
    items: dict[str, Scale] = {}
    for widest in sorted(folded, key=lambda name: (-len(folded[name]), folded[name])):
        members = [
            name
            for name, own in folded.items()
            if name not in items and own == tuple(level for level in folded[widest] if level in own)
        ]
        if len(members) >= FEWEST_ITEMS:
            items |= dict.fromkeys(members, tuple(levels[widest]))
    return items


def flags(typed: pd.DataFrame, candidates: list[str]) -> list[str]:
    """A long list of yes/no questions. Flags of 1 and 0, one-hot levels and flags among measurements are features."""
    spelt = {name: typed[name].cat.categories for name in candidates if typed[name].dtype == "category"}
    found = [name for name, own in spelt.items() if len(own) == 2 and set(map(fold, own)) <= {*YES, *NO} - {"1"}]
    numbers = (name for name in candidates if name not in spelt and typed[name].head(PROBE).nunique() > MOST_POINTS)
    if len(found) < FEWEST_FLAGS or sum(1 for _ in numbers) > len(found) / 4:
        return []
    X = np.column_stack([typed[name].isin([own for own in spelt[name] if fold(own) in YES]) for name in found])
    both = X.T.astype(np.float32) @ X
    exclusive = ((both == 0) * np.outer(both.diagonal(), both.diagonal())).sum(axis=0) >= TOGETHER * len(X)
    return found if (~exclusive).sum() >= FEWEST_FLAGS else []


def background(guesses: Mapping[str, Guess], features: list[str], items: set[str]) -> list[str]:
    """Where batteries are most of the `features`, the others. What a customer spends or does is no background."""
    others = [name for name in features if name not in items]
    count = len(features) - len(others)
    if count <= len(others) or count < min(2 * len(others), FEWEST_FLAGS):
        return []
    behaviour = names.ACTIVITY | {"tenure", "recency"}
    return [name for name in others if guesses[name].role != "number" or not names.mentions(name, behaviour)]


def batteries(columns: Iterable[Column]) -> list[list[Column]]:
    """The items that build, by scale, the longest battery first."""
    found: dict[Scale, list[Column]] = {}
    for column in columns:
        if column.scale and column.use == "builds":
            found.setdefault(column.scale, []).append(column)
    return sorted((items for items in found.values() if len(items) >= FEWEST_ITEMS), key=len, reverse=True)


def items_of(columns: Iterable[Column]) -> list[Column]:
    return [item for battery in batteries(columns) for item in battery]


def could_centre(columns: Iterable[Column]) -> bool:
    """Whether there are batteries, and nothing has yet settled how their items are compared."""
    items = items_of(columns)
    return bool(items) and not any(item.within or item.raw for item in items)


def answers(table: pd.DataFrame, items: Iterable[Column]) -> Matrix:
    """Shape (rows, items), with NaN for no answer."""
    return np.column_stack([item.ordered(table[item.name]) for item in items])


def _points(values: pd.Series) -> list[int]:
    """The whole numbers in a column, without codes such as 99; none if they could not be a rating scale."""
    if values.head(PROBE).nunique() > 2 * MOST_POINTS:
        return []
    ordered = np.sort(values.dropna().to_numpy(float))
    points = np.setdiff1d(ordered, find_codes(str(values.name), ordered))
    suits = len(points) > 2 and np.ptp(points) < MOST_POINTS and not (points % 1).any()
    return points.astype(int).tolist() if suits else []


def _is_scale(values: pd.Series) -> bool:
    return values.dtype == "category" and values.cat.ordered and 2 < len(values.cat.categories) <= MOST_POINTS
