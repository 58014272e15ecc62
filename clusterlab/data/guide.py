"""What steers segments towards an outcome: its prediction from the other columns, as one more coordinate.

The prediction is by gradient boosting (Friedman 2001), so a new row is assigned without its outcome.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, NonNegativeInt

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Options
from clusterlab.core.threads import each
from clusterlab.core.types import Matrix, Vector, effective_size
from clusterlab.data.dataset import Column, Dataset
from clusterlab.data.encoder import SAMPLE, Positive

TREES, LEAVES, LEAF_ROWS, RATE = 100, 8, 20, 0.05
FOLDS = 5
MOST_LEVELS = 5  # of an outcome, the commonest that are predicted
BEYOND_CHANCE = 3.5  # the correlation of held-out predictions with the outcome, times the root of the rows
PULLS = (1.1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1)  # the guide's variance, over that of all the other coordinates
SEGMENTS, TRIAL_ROWS = 5, 4000
KEPT = 0.75  # of the variance that lies between unguided segments


class Split(Options):
    """A node of a regression tree. A number in place of a node is a leaf."""

    coordinate: NonNegativeInt
    threshold: FiniteFloat
    up_to: "Split | FiniteFloat"
    above: "Split | FiniteFloat"

    def splits(self) -> Iterator["Split"]:
        yield self
        for node in (self.up_to, self.above):
            yield from node.splits() if isinstance(node, Split) else ()


Trees = tuple[Split, ...]


class Guide(Options):
    """Each of its coordinates is `scale` times the sum of some trees over the other coordinates."""

    outcome: str
    scale: Positive
    sums: tuple[Trees, ...] = Field(min_length=1)

    @classmethod
    def fit(cls, X: Matrix, dataset: Dataset, column: Column) -> Self | None:
        """None if the dataset's coordinates `X` predict the outcome no better than chance."""
        trial = X[:TRIAL_ROWS] if dataset.drawn is None else X[dataset.drawn[:TRIAL_ROWS]]
        X, (targets, weights) = X[:SAMPLE], _weighted_targets(dataset, column)
        known = ~np.isnan(targets[:, 0])
        actual, roots = targets[known] - np.average(targets[known], 0, weights[known]), np.sqrt(weights[known, None])
        predicted, actual = roots * _cross_validated(X, targets, weights)[known], roots * actual
        agreement = np.sum(predicted * actual) / (np.linalg.norm(predicted) * np.linalg.norm(actual) or 1)
        if agreement * np.sqrt(effective_size(weights[known]) * actual.shape[1]) < BEYOND_CHANCE:
            return None
        sums = _boosted(X, targets, weights)
        return cls(outcome=column.name, scale=_scale(trial, _predict(sums, trial)), sums=sums)

    def transform(self, X: Matrix) -> Matrix:
        return self.scale * _predict(self.sums, X)

    def held_out(self, X: Matrix, dataset: Dataset, column: Column) -> Matrix:
        """`X`, which ends with this guide's coordinates, with each row's made anew by trees that never saw it."""
        X, width = X.copy(), len(self.sums)
        X[:SAMPLE, -width:] = self.scale * _cross_validated(X[:SAMPLE, :-width], *_weighted_targets(dataset, column))
        return X


def _weighted_targets(dataset: Dataset, column: Column) -> tuple[Matrix, Vector]:
    """The trees take the weights themselves, since copies of one row would fill a leaf."""
    weights = dataset.weights[:SAMPLE] / dataset.weights.max()
    return _targets(dataset.table[column.name].iloc[:SAMPLE].where(weights > 0), column), weights


def _targets(values: pd.Series, column: Column) -> Matrix:
    """Ranks, which no outlier can sway, or indicators of the levels; NaN where the outcome is not known."""
    numbers = pd.Series(column.ordered(values))
    counts = numbers.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) < 2 or counts.sum() < FOLDS * LEAF_ROWS:
        raise ClusterlabError(
            f"To guide the segments, {column.name!r} must vary, and be known for at least {FOLDS * LEAF_ROWS} rows. "
            "Leave guided out."
        )
    if column.role != "category" or values.cat.ordered or len(counts) == 2:
        return numbers.rank(pct=True).to_numpy()[:, None]
    indicators = numbers.to_numpy()[:, None] == counts.index[:MOST_LEVELS].to_numpy()
    return np.where(numbers.isna().to_numpy()[:, None], np.nan, indicators)


def _boosted(X: Matrix, targets: Matrix, weights: Vector) -> tuple[Trees, ...]:
    """For each target, the trees whose sum predicts its distance from its mean."""
    from sklearn.ensemble import GradientBoostingRegressor

    booster = GradientBoostingRegressor(
        n_estimators=TREES,
        learning_rate=RATE,
        max_depth=None,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=LEAF_ROWS,
        max_features=0.3,
        subsample=0.8,
        random_state=0,
    )
    known = ~np.isnan(targets[:, 0])
    forests = (booster.fit(X[known], target, weights[known]).estimators_[:, 0] for target in targets[known].T)
    return tuple(tuple(root for own in trees if isinstance(root := _node(own.tree_, 0), Split)) for trees in forests)


def _node(tree: Any, at: int) -> Split | float:
    if tree.children_left[at] < 0:
        return round(RATE * float(tree.value[at, 0, 0]), 9)
    up_to, above = _node(tree, tree.children_left[at]), _node(tree, tree.children_right[at])
    return Split(coordinate=int(tree.feature[at]), threshold=float(tree.threshold[at]), up_to=up_to, above=above)


def _predict(sums: tuple[Trees, ...], X: Matrix) -> Matrix:
    columns = np.ascontiguousarray(X.T)

    def value(node: Split | float) -> Vector | float:
        if not isinstance(node, Split):
            return node
        return np.where(columns[node.coordinate] <= node.threshold, value(node.up_to), value(node.above))

    return np.column_stack([sum(map(value, trees), np.zeros(len(X))) for trees in sums])


def _cross_validated(X: Matrix, targets: Matrix, weights: Vector) -> Matrix:
    """Copies of a row are held out together, unless there are so many that they are a kind of row."""
    kinds = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]
    units = np.where(np.bincount(kinds)[kinds] < LEAF_ROWS, kinds, np.arange(len(X)))
    order = np.lexsort([units, np.isnan(targets[:, 0])])  # so that every fold has some known outcomes
    folds = np.empty(len(X), int)
    folds[order] = pd.factorize(units[order])[0] % FOLDS
    predicted = np.empty(targets.shape)

    def predict(fold: int) -> None:
        out = folds == fold
        predicted[out] = _predict(_boosted(X[~out], targets[~out], weights[~out]), X[out])

    each(predict, range(FOLDS))
    return predicted


def _scale(X: Matrix, predicted: Matrix) -> float:
    """That of the strongest pull under which the segments still describe the table."""
    from sklearn.cluster import KMeans

    total = X.var(axis=0).sum()

    def explained(scale: float) -> float:
        k = min(SEGMENTS, len(np.unique(X, axis=0)))
        labels = KMeans(k, n_init=5, random_state=0).fit_predict(np.hstack([X, scale * predicted]))
        return float(pd.DataFrame(X).groupby(labels).transform("mean").var().sum())

    scales = [float(f"{np.sqrt(pull * total / predicted.var(axis=0).sum()):.6g}") for pull in PULLS]
    least = KEPT * explained(0)
    return next((scale for scale in scales if explained(scale) >= least), scales[-1])
