"""The few columns that recover the segments, chosen one at a time on some rows and tested on the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from clusterlab import algorithms
from clusterlab.algorithms.rules import MixtureRule
from clusterlab.analysis.assignment import model_fields
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Matrix, Points, Rows
from clusterlab.model import Model
from clusterlab.model.conditions import split
from clusterlab.model.model import build

LEARN_SHARE = 0.7
LEARN_ROWS = 4_000
FEWEST_TESTED = 15
MOST_COLUMNS = 12
CANDIDATES = 40
ENOUGH = 0.9  # of all rows, and of the average segment's
CLOSE = 0.03  # to the best that any number of columns does
PRIOR_ROWS = 10  # how much of the pooled covariance steadies each cluster's own
RIDGE = 1e-3

Learner = Callable[[Matrix, Labels], algorithms.Rule]


@dataclass(frozen=True, eq=False)
class Stage:
    """A classifier on the first few columns, and how it did on the held-out rows."""

    columns: tuple[str, ...]
    rule: algorithms.Rule
    accuracy: float
    recall: dict[int, float]  # by segment; NaN if none of its rows was held out


@dataclass(frozen=True, eq=False)
class Ladder:
    """The typing tools of each size."""

    stages: tuple[Stage, ...]  # with one column, two, ...
    suggested: int  # how many columns; chosen without sight of the held-out rows
    offered: int
    tested: int
    guess: float  # the accuracy of always naming the largest segment


@cached
def ladder(fits: Fits, choice: Choice, among: tuple[str, ...] | None, most: int) -> Ladder:
    """Tools of up to `most` columns, from `among` or else from all the numbers and categories that build."""
    preparation = fits.view(choice.spec).preparation
    usable = [step.column for steps in (preparation.numbers, preparation.categories) for step in steps]
    require_known("building column", among or (), usable)
    offered = tuple(name for name in usable if among is None or name in among)
    if not offered:
        raise ClusterlabError("A typing tool needs numbers or categories among the columns that build the segments.")
    return _search(fits, choice, offered, most)


def typing_model(fits: Fits, choice: Choice, stage: Stage) -> Model:
    """The very classifier that was tested, as a model that needs its columns alone."""
    sample = fits.sample(choice.spec)
    preparation, table = sample.preparation.narrowed(stage.columns), sample.dataset.table
    X, fields = preparation.transform(table), model_fields(fits, choice)
    return build(preparation, stage.rule, table, X, stage.rule.assign(X), algorithm="typing tool", **fields)


def _search(fits: Fits, choice: Choice, offered: tuple[str, ...], most: int) -> Ladder:
    sample, clusters = fits.sample(choice.spec), fits.fit(choice.spec).labels
    table, clusters = sample.dataset.table[clusters != NO_SEGMENT], clusters[clusters != NO_SEGMENT]
    learn, test = split(clusters, LEARN_SHARE, LEARN_ROWS, fits.seed)
    inner, check = (learn[rows] for rows in split(clusters[learn], LEARN_SHARE, LEARN_ROWS, fits.seed))
    if len(test) < FEWEST_TESTED or not len(check):
        raise ClusterlabError(f"{len(table):,} rows are too few to make a typing tool and test it. Add rows.")
    blocks = {name: sample.preparation.narrowed([name]).transform(table.take(learn)) for name in offered}
    order, segments = _forward(blocks, clusters[learn], choice, most), choice.relabel(clusters)

    def right(rule: algorithms.Rule, X: Matrix, rows: Rows) -> pd.Series:
        """Whether the rule puts each of `rows` in its segment, which is the index."""
        return pd.Series(choice.relabel(rule.assign(X[rows])) == segments[rows], segments[rows])

    stages, merits = [], []
    for count in range(1, len(order) + 1):
        X = sample.preparation.narrowed(order[:count]).transform(table)
        tried = {learner: _merit(right(learner(X[inner], clusters[inner]), X, check)) for learner in HANDICAPS}
        learner = max(tried, key=lambda learner: tried[learner] - HANDICAPS[learner])
        rule = learner(X[learn], clusters[learn])
        tested = right(rule, X, test)
        recall = tested.groupby(level=0).mean().reindex(sorted(set(choice.numbers)))
        stages.append(Stage(tuple(order[:count]), rule, float(tested.mean()), recall.to_dict()))
        merits.append(tried[learner])
    wanted = min(ENOUGH, max(merits) - CLOSE)
    suggested = next(count for count, merit in enumerate(merits, 1) if merit >= wanted)
    guess = pd.Series(segments[test]).value_counts(normalize=True).max()
    return Ladder(tuple(stages), suggested, len(offered), len(test), float(guess))


def _merit(right: pd.Series) -> float:
    """The share put right, of all rows or of the average segment, whichever is lower."""
    return min(right.mean(), right.groupby(level=0).mean().mean())


def _forward(blocks: dict[str, Matrix], clusters: Labels, choice: Choice, most: int) -> list[str]:
    """Add the column that most raises the chance given to each row's own segment; every segment counts alike."""
    segments = choice.relabel(clusters)
    own = segments[:, None] == np.array(choice.numbers)
    _, members, sizes = np.unique(segments, return_inverse=True, return_counts=True)
    chosen: list[str] = []

    def merit(name: str) -> float:
        X = np.hstack([blocks[column] for column in (*chosen, name)])
        chances = softmax(-(_quadratic(X, clusters).distances(X) ** 2) / 2, axis=1)
        return float((chances * own).sum(axis=1) @ (1 / sizes[members]))

    left = list(blocks)
    while left and len(chosen) < most:
        best, *left = sorted(left, key=merit, reverse=True)[: max(CANDIDATES, most)]
        chosen.append(best)
    return chosen


def _discriminant(X: Matrix, clusters: Labels, prior_rows: float) -> MixtureRule:
    """A Gaussian for each cluster, whose covariance is drawn towards the pooled one as if by `prior_rows` rows."""
    sizes = np.bincount(clusters)
    groups = [X[clusters == cluster] for cluster in range(len(sizes))]
    means = np.array([group.mean(axis=0) for group in groups])
    scatters = np.array([(group - mean).T @ (group - mean) for group, mean in zip(groups, means, strict=True)])
    pooled = scatters.sum(axis=0) / len(X)
    covariances = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
    covariances += np.diag(RIDGE * np.where(np.ptp(X, axis=0), X.var(axis=0), 1))
    return MixtureRule(weights=(sizes / len(X)).tolist(), means=means.tolist(), covariances=covariances.tolist())


def _linear(X: Matrix, clusters: Labels) -> MixtureRule:
    return _discriminant(X, clusters, 1e12)


def _quadratic(X: Matrix, clusters: Labels) -> MixtureRule:
    return _discriminant(X, clusters, PRIOR_ROWS)


def _neighbours(X: Matrix, clusters: Labels) -> algorithms.Rule:
    return algorithms.rule(Points(X), Fit(clusters))


# Each with the lead it needs over the simplest. Neighbours serve shapes, but store rows and have no exact SQL.
HANDICAPS: dict[Learner, float] = {_linear: 0, _quadratic: 0.005, _neighbours: 0.05}
