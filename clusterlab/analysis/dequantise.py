"""Dequantise the rows before searching them for valleys.

Ratings, counts, flags, categories and piles of zeros leave empty space between rows of one and the same population.
Each repeated value is jittered over the interval it stands for, so that only the valleys between groups remain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from clusterlab.core.types import Labels, Mask, Matrix, Rows, Vector
from clusterlab.data import View

MOST_DIMENSIONS = 20  # wider tables are read in their leading principal components
CODE_LEVELS = 3  # a number with no more values than this is a flag or a code
PILE_SHARE, PILE_HEIGHT = 0.05, 3  # a pile holds this share of the rows, and this many times its neighbouring values
LONGEST_STEP = 2.5  # in deviations: that of a flag which one row in five has
SCALE_STEPS = 12  # with no more values than this, a tall one is a step of a scale and not a pile


@dataclass(frozen=True, eq=False)
class DiscreteColumn:
    """A column that sorts rows by itself: a category, a flag, a code, or being on a pile or off it."""

    name: str
    levels: Labels
    places: Mask  # the coordinates that it gave


@dataclass(frozen=True, eq=False)
class Dequantised:
    """Jittered coordinates, and the discrete columns among them."""

    X: Matrix
    discrete: list[DiscreteColumn] = field(default_factory=list)
    axes: Matrix | None = None  # the principal components of a wide table

    def coordinates(self, without: Sequence[DiscreteColumn] = ()) -> Matrix:
        X = self.X * ~np.any([own.places for own in without], axis=0) if without else self.X
        return X if self.axes is None else X @ self.axes


def complete_rows(view: View) -> Rows:
    """The rows with no missing number, if they are the majority: imputed values land between groups."""
    numbers = [name for name in view.dataset.names(role="number") if name in view.preparation.sources]
    complete = view.dataset.table[numbers].notna().all(axis=1).to_numpy()
    return np.flatnonzero(complete | (complete.mean() < 0.5))


def dequantise(view: View) -> Dequantised:
    rng = np.random.default_rng(0)  # how values were rounded is a fact of the table, so the study's seed has no say
    X = np.array(view.points.X, dtype=float)
    discrete, sources = [], view.preparation.sources
    for name in view.dataset.names(use="builds"):
        places = np.array([source == name for source in sources])
        column = view.dataset.table[name]
        if isinstance(column.dtype, pd.CategoricalDtype) or column.nunique() <= CODE_LEVELS:
            discrete.append(DiscreteColumn(name, pd.factorize(column, use_na_sentinel=False)[0], places))
        elif places.sum() == 1 and (piles := _piles(X[:, places.argmax()])).size:
            discrete.append(DiscreteColumn(name, (X[:, places] == piles) @ np.arange(1, len(piles) + 1), places))
    X = np.column_stack([_jitter(column, rng) for column in X.T])
    X -= X.mean(axis=0)
    axes = np.linalg.eigh(X.T @ X)[1][:, -MOST_DIMENSIONS:] if X.shape[1] > MOST_DIMENSIONS else None
    return Dequantised(X, [own for own in discrete if own.levels.any()], axes)


def _piles(column: Vector) -> Vector:
    values, counts = np.unique(column, return_counts=True)
    padded = np.pad(counts, 1, constant_values=1)
    tall = (counts >= PILE_SHARE * len(column)) & (counts > PILE_HEIGHT * np.maximum(padded[:-2], padded[2:]))
    return values[tall & (len(values) > SCALE_STEPS)]


def _jitter(column: Vector, rng: np.random.Generator) -> Vector:
    values, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) in (1, len(column)):
        return column
    # Filling the long step to a rare value would drown the other columns in noise.
    steps = np.pad(np.diff(values), 1, mode="edge").clip(max=LONGEST_STEP * column.std())
    jittered = np.where(counts[level] > 1, column + rng.uniform(-steps[level], steps[level + 1]) / 2, column)
    piles = _piles(column)
    rest = column[~np.isin(column, piles)]
    for pile in piles:
        # A pile at one end stands for everything beyond that end: it becomes a tail as tall as the rest's bell.
        rows = column == pile
        offsets = rng.normal(size=rows.sum()) * min(rest.std() * rows.sum() / len(rest), column.std() / 2)
        if pile <= rest.min():
            jittered[rows] = np.quantile(rest, 0.25) - 2 * np.abs(offsets)
        elif pile >= rest.max():
            jittered[rows] = np.quantile(rest, 0.75) + 2 * np.abs(offsets)
        else:
            jittered[rows] = pile + offsets
    return jittered
