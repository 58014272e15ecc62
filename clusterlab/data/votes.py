"""How much say each building column has. One thing gets one vote, however many columns state it.

Votes change smoothly with the data, since a threshold would let a few rows change the whole answer.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from clusterlab.core.types import Matrix, effective_size
from clusterlab.core.wording import counted, listed, quoted
from clusterlab.data.dataset import ALIKE, Column, Dataset

ROWS, FEWEST_ROWS = 5_000, 20  # a handful of rows correlate by chance
LEVELS = 40  # of a category, the commonest that are compared
DISTINCT, SAME = 0.87, 0.97  # between these associations, two columns go from a vote each to one between them
HALF_VOTE = 0.07  # a category whose variation the other columns explain this much of, added up, gets half a vote
LEAST_SHARED = 0.01
MOST_STRETCH = 10  # or a flag that one row in fifty has would make a segment of them
EXACT = 0.99  # the share of a total's variance that its parts explain
MOST_PARTS = 200


def with_votes(dataset: Dataset, balance: bool = True) -> Dataset:
    """The dataset with each building column's say set. A column that adds nothing now only describes.

    Without `balance`, only the user's own blocks share a vote.
    """
    sizes = Counter(column.block for column in dataset.building)
    dataset = dataset.with_columns(replace(c, vote=c.vote / sizes[c.block]) for c in dataset.building if c.block)
    table = dataset.resample(ROWS).table.iloc[:ROWS]
    rows = len(table) if dataset.drawn is None else effective_size(np.bincount(dataset.drawn[:ROWS]) * 1.0)
    columns = [column for column in dataset.building if column.role != "text"]
    if len(columns) < 2 or rows < FEWEST_ROWS:
        return dataset
    if balance:
        totals = {total.name: total for total in _totals(table, [c for c in columns if c.role == "number"])}
        dataset = dataset.with_columns(totals.values())
        columns = _with_skips(table, [column for column in columns if column.name not in totals])
    overlap, widths = _overlaps([_basis(table[column.name], column) for column in columns], rows)
    if balance:
        columns = _with_blocks(columns, np.sqrt(overlap / np.minimum.outer(widths, widths)))
    shared = overlap.sum(axis=1) / widths
    idle = (shared < LEAST_SHARED) & [column.role == "category" and not column.asked for column in columns]
    if idle.all():  # there is nothing better to build on
        return dataset.with_columns(columns)
    for at, column in enumerate(columns):
        if idle[at]:
            columns[at] = replace(column, use="describes", reason="shares no pattern with the other columns")
        elif balance and column.role == "category":
            shares = column.counted(table[column.name]).value_counts(normalize=True).to_numpy()
            stretch = shared[at] / (shared[at] + HALF_VOTE) / max(1 - shares @ shares, 1 / MOST_STRETCH)
            columns[at] = replace(column, stretch=round(float(max(stretch, column.asked)), 9))
    return dataset.with_columns(columns)


def describe(dataset: Dataset) -> Iterator[str]:
    """What `with_votes` did, in sentences."""
    blocks: dict[str, list[str]] = {}
    for column in dataset.building:
        blocks.setdefault(column.block or "", []).append(column.name)
    if sets := [listed(sorted(names)) for block, names in blocks.items() if block and len(names) > 1]:
        more = f"; and {counted(len(sets) - 3, 'more such set')}" if len(sets) > 3 else ""
        yield f"Columns that belong together, or say nearly the same, share one vote: {'; '.join(sets[:3])}{more}."
    if skipped := sorted({level for column in dataset.building for level in column.skips}):
        yield f"An answer that only repeats another column's was counted once: {listed(map(quoted, skipped))}."


def _with_blocks(columns: list[Column], likeness: Matrix) -> list[Column]:
    """Near-duplicates share a vote, unless the user has put them in a block or they are all that there is."""
    free = np.array([not column.block and len(columns) > 2 for column in columns])
    same = ((likeness - DISTINCT) / (SAME - DISTINCT)).clip(0, 1) * np.outer(free, free)
    np.fill_diagonal(same, 1)
    groups = connected_components(same)[1]
    first = np.unique(groups, return_index=True)[1]
    return [
        replace(column, vote=round(float(1 / copies), 9), block=ALIKE + columns[first[group]].name)
        if copies > 1
        else column
        for column, copies, group in zip(columns, same.sum(axis=1), groups, strict=True)
    ]


def _indicators(values: pd.Series, column: Column) -> tuple[pd.Index, Matrix]:
    counts = values.value_counts(sort=False).drop(list(column.skips)).sort_values(ascending=False, kind="stable")
    levels = counts.index[counts > 0][:LEVELS]
    return levels, (values.cat.codes.to_numpy()[:, None] == values.cat.categories.get_indexer(levels)).astype(float)


def _basis(values: pd.Series, column: Column) -> Matrix:
    """Orthonormal directions in which a column varies: one for ranks, and for a category one fewer than its levels."""
    if column.role == "category" and not values.cat.ordered:
        X = _indicators(values, column)[1]
        known = X.any(axis=1)
        X[known] -= X[known].mean(axis=0) if known.any() else 0
    else:
        ranks = pd.Series(column.ordered(values)).rank()
        X = (ranks - ranks.mean()).fillna(0).to_numpy()[:, None]
    squares, axes = np.linalg.eigh(X.T @ X)
    kept = squares > 1e-6
    return X @ (axes[:, kept] / np.sqrt(squares[kept])) if kept.any() else np.zeros((len(X), 1))


def _overlaps(bases: Sequence[Matrix], rows: float) -> tuple[Matrix, np.ndarray]:
    """For each two columns, the sum of their squared canonical correlations beyond chance; and each one's width."""
    Q, widths = np.hstack(bases), np.array([basis.shape[1] for basis in bases])
    starts = np.cumsum(widths) - widths
    overlap = np.add.reduceat(np.add.reduceat((Q.T @ Q) ** 2, starts, axis=0), starts, axis=1)
    freedom = np.outer(widths, widths)
    chance, most = (freedom + 3 * np.sqrt(2 * freedom)) / rows, np.minimum.outer(widths, widths)
    overlap = (overlap - chance).clip(0) / (1 - chance / most).clip(1e-9)
    np.fill_diagonal(overlap, 0)
    return overlap, widths


def _with_skips(table: pd.DataFrame, columns: list[Column]) -> list[Column]:
    """Where levels of several categories mark the very same rows, as "No internet service" does, one of them counts."""
    marks: dict[bytes, list[tuple[int, str]]] = {}
    left = {}
    for at, column in enumerate(columns):
        if column.role == "category":
            levels, X = _indicators(table[column.name], column)
            left[at] = len(levels)
            for level, rows in zip(levels, X.T, strict=True):
                if rows.sum() >= FEWEST_ROWS:
                    marks.setdefault(np.packbits(rows > 0).tobytes(), []).append((at, level))
    repeats = Counter((a, b) for same in marks.values() for a, _ in same for b, _ in same if a != b)
    for same in marks.values():
        spelt = Counter(level for _, level in same)
        (keeper, _), *others = sorted(same, key=lambda own: (left[own[0]], spelt[own[1]]))
        for at, level in others:
            if left[at] > 2 and repeats[keeper, at] == 1:
                columns[at] = replace(columns[at], skips=(*columns[at].skips, level))
                left[at] -= 1
    return columns


def _totals(table: pd.DataFrame, numbers: list[Column]) -> Iterator[Column]:
    """The columns that are the sum or the product of others."""
    if not 3 <= len(numbers) <= MOST_PARTS:
        return
    frame, found = pd.DataFrame({c.name: c.ordered(table[c.name]) for c in numbers}), set[str]()
    frame = frame.loc[:, frame.notna().mean() > 0.9].dropna()
    positive = frame.loc[:, (frame > 0).mean() > 0.9]
    for word, own in (("sum", frame), ("product", np.log(positive.where(positive > 0).dropna()))):
        own = own.loc[:, own.std() > 0]
        if own.shape[1] < 3 or len(own) < FEWEST_ROWS + own.shape[1]:
            continue
        spread = own.std().to_numpy()
        precision = np.linalg.inv(np.corrcoef(own.to_numpy().T) + 1e-9 * np.eye(own.shape[1]))
        slopes = -precision / precision.diagonal()[:, None] * spread[:, None] / spread
        for column in numbers:
            if column.name in own and not column.asked and column.name not in found:
                total, parts = own[column.name], own.columns[np.abs(slopes[own.columns.get_loc(column.name)] - 1) < 0.1]
                left = total - own[parts].sum(axis=1)
                # A column of small numbers can have a slope of 1 by chance, and then explains next to nothing.
                parts = [part for part in parts if (left + own[part]).var() > (1 + LEAST_SHARED) * left.var()]
                if len(parts) > 1 and found.isdisjoint(parts) and left.var() / total.var() < 1 - EXACT:
                    found.add(column.name)
                    yield replace(column, use="describes", reason=f"the {word} of {listed(sorted(parts))}")
