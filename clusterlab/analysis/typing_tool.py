"""The few columns that recover the segments, chosen one at a time on some rows and tested on the rest."""

from collections.abc import Callable, Sequence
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
from clusterlab.data import Preparation
from clusterlab.data.privacy import FEWEST, by_person, headcount, people
from clusterlab.data.within import Within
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

Learner = Callable[[Matrix, Labels, Rows], algorithms.Rule]


@dataclass(frozen=True, eq=False)
class Stage:
    """A classifier on the first few columns, and how it did on the held-out rows."""

    columns: tuple[str, ...]
    added: tuple[str, ...]  # to those of the stage before
    rule: algorithms.Rule
    accuracy: float
    recall: dict[int, float]  # by segment; NaN if none of its rows was held out


@dataclass(frozen=True, eq=False)
class Ladder:
    """The typing tools of each size."""

    stages: tuple[Stage, ...]  # with one column, two, ...; but none with a lone item of a block
    suggested: int  # how many columns; chosen without sight of the held-out rows
    offered: int
    tested: int
    guess: float  # the accuracy of always naming the largest segment


@cached
def ladder(fits: Fits, choice: Choice, among: tuple[str, ...] | None, most: int, formula: bool) -> Ladder:
    """Tools of up to `most` columns, from `among` or else from all the numbers and categories that build."""
    preparation = fits.view(choice.spec).preparation
    usable = [step.column for steps in (preparation.numbers, preparation.categories) for step in steps]
    # No tool can ask for one part of a vector.
    usable = [name for name in usable if name in fits.view(choice.spec).sources or name not in preparation.sources]
    require_known("building column", among or (), usable)
    offered = tuple(name for name in usable if among is None or name in among)
    if not offered:
        raise ClusterlabError("A typing tool needs numbers or categories among the columns that build the segments.")
    for name in (name for name in offered if _partners(preparation, name, offered) == []):
        raise ClusterlabError(f"Column {name!r} is compared with the others of its block. Add one of them to among.")
    # Rows that differ only in their overall level coincide, and rounding would decide which of them is nearest.
    learners = [_linear, _quadratic] if formula or preparation.within else list(HANDICAPS)
    return _search(fits, choice, offered, most, learners)


def typing_model(fits: Fits, choice: Choice, stage: Stage) -> Model:
    """The very classifier that was tested, as a model that needs its columns alone."""
    sample = fits.sample(choice.spec)
    preparation, table = _short(sample.preparation, stage.columns), by_person(sample.dataset)
    X, fields = preparation.transform(table), model_fields(fits, choice)
    return build(preparation, stage.rule, table, X, stage.rule.assign(X), algorithm="typing tool", **fields)


def _short(preparation: Preparation, columns: Sequence[str]) -> Preparation:
    """The items of a block are still compared, or rating everything higher would change the segment."""
    return preparation.narrowed(columns).model_copy(update={"within": _compared(preparation, columns)})


def _compared(preparation: Preparation, columns: Sequence[str]) -> tuple[Within, ...]:
    steps = []
    for step in preparation.within:
        if len(kept := [at for at, name in enumerate(step.columns) if name in columns]) > 1:
            parts = {part: tuple(own[at] for at in kept) for part, own in step if isinstance(own, tuple)}
            steps.append(step.model_copy(update=parts))
    return tuple(steps)


def _partners(preparation: Preparation, name: str, among: Sequence[str]) -> list[str] | None:
    """Those of `among` that a column is compared with; None if it stands alone."""
    blocks = (step.columns for step in preparation.within if name in step.columns)
    return next(([other for other in among if other in block and other != name] for block in blocks), None)


def _search(fits: Fits, choice: Choice, offered: tuple[str, ...], most: int, learners: Sequence[Learner]) -> Ladder:
    sample, clusters = fits.sample(choice.spec), fits.fit(choice.spec).labels
    table, clusters = sample.dataset.table[clusters != NO_SEGMENT], clusters[clusters != NO_SEGMENT]
    # Row weights repeat rows, and all the copies of one must fall on the same side of a split.
    _, first, units = np.unique(sample.dataset.order[table.index], return_index=True, return_inverse=True)
    first, who = np.sort(first), people(sample.dataset)[table.index]
    learn, held = (first[rows] for rows in split(clusters[first], LEARN_SHARE, LEARN_ROWS, fits.seed))
    inner, check = (learn[rows] for rows in split(clusters[learn], LEARN_SHARE, LEARN_ROWS, fits.seed))
    learn, test, inner, check = (np.flatnonzero(np.isin(units, units[rows])) for rows in (learn, held, inner, check))
    if len(held) < FEWEST_TESTED or not len(check):
        raise ClusterlabError(f"{len(first):,} rows are too few to make a typing tool and test it. Add rows.")
    blocks = {name: sample.preparation.narrowed([name]).transform(table.take(learn)) for name in offered}
    order, segments = _forward(sample.preparation, blocks, clusters[learn], choice, most), choice.relabel(clusters)

    def right(rule: algorithms.Rule, X: Matrix, rows: Rows) -> pd.Series:
        """Whether the rule puts each of `rows` in its segment, which is the index."""
        return pd.Series(choice.relabel(rule.assign(X[rows])) == segments[rows], segments[rows])

    stages, merits = list[Stage](), []
    for count in range(1, len(order) + 1):
        if _partners(sample.preparation, order[count - 1], order[:count]) == []:
            continue
        X = _short(sample.preparation, order[:count]).transform(table)
        tried = {own: _merit(right(own(X[inner], clusters[inner], who[inner]), X, check)) for own in learners}
        learner = max(tried, key=lambda learner: tried[learner] - HANDICAPS[learner])
        rule = learner(X[learn], clusters[learn], who[learn])
        tested = right(rule, X, test)
        recall = tested.groupby(level=0).mean().reindex(sorted(set(choice.numbers)))
        added = order[len(stages[-1].columns) if stages else 0 : count]
        stages.append(Stage(tuple(order[:count]), tuple(added), rule, float(tested.mean()), recall.to_dict()))
        merits.append(tried[learner])
    wanted = min(ENOUGH, max(merits) - CLOSE)
    suggested = next(len(stage.columns) for stage, merit in zip(stages, merits, strict=True) if merit >= wanted)
    guess = pd.Series(segments[test]).value_counts(normalize=True).max()
    return Ladder(tuple(stages), suggested, len(offered), len(held), float(guess))


def _merit(right: pd.Series) -> float:
    """The share put right, of all rows or of the average segment, whichever is lower."""
    return min(right.mean(), right.groupby(level=0).mean().mean())


def _forward(
    preparation: Preparation, blocks: dict[str, Matrix], clusters: Labels, choice: Choice, most: int
) -> list[str]:
    """Add the column that most raises the chance given to each row's own segment; every segment counts alike."""
    segments = choice.relabel(clusters)
    own = segments[:, None] == np.array(choice.numbers)
    _, members, sizes = np.unique(segments, return_inverse=True, return_counts=True)
    chosen: list[str] = []

    def merit(name: str) -> float:
        parts = {column: blocks[column] for column in (*chosen, name)}
        compared = [step(np.hstack([*map(parts.pop, step.columns)])) for step in _compared(preparation, [*parts])]
        X = np.hstack([*parts.values(), *compared])
        chances = softmax(-(_quadratic(X, clusters, np.arange(len(X))).distances(X) ** 2) / 2, axis=1)
        return float((chances * own).sum(axis=1) @ (1 / sizes[members]))

    left = list(blocks)
    while left and len(chosen) < most:
        best, *left = sorted(left, key=merit, reverse=True)[: max(CANDIDATES, most)]
        chosen.append(best)
        if _partners(preparation, best, chosen) == []:  # the first item of a block says nothing without a second
            chosen.append(max(_partners(preparation, best, [*blocks]) or (), key=merit))
            left = [name for name in left if name not in chosen]
    return chosen


def _discriminant(X: Matrix, clusters: Labels, who: Rows, prior_rows: float) -> MixtureRule:
    """A Gaussian for each cluster, whose covariance is drawn towards the pooled one as if by `prior_rows` rows.

    One of too few people takes everyone's mean and spread, since its own would give them away.
    """
    sizes = np.bincount(clusters)
    groups = [X[clusters == at] if heads >= FEWEST else X for at, heads in enumerate(headcount(clusters, who)[:-1])]
    means = np.array([group.mean(axis=0) for group in groups])
    scatters = np.array([(group - mean).T @ (group - mean) for group, mean in zip(groups, means, strict=True)])
    scatters *= (sizes / [*map(len, groups)])[:, None, None]
    pooled = scatters.sum(axis=0) / len(X)
    covariances = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
    covariances += np.diag(RIDGE * np.where(np.ptp(X, axis=0), X.var(axis=0), 1))
    return MixtureRule(weights=(sizes / len(X)).tolist(), means=means.tolist(), covariances=covariances.tolist())


def _linear(X: Matrix, clusters: Labels, who: Rows) -> MixtureRule:
    return _discriminant(X, clusters, who, 1e12)


def _quadratic(X: Matrix, clusters: Labels, who: Rows) -> MixtureRule:
    return _discriminant(X, clusters, who, PRIOR_ROWS)


def _neighbours(X: Matrix, clusters: Labels, who: Rows) -> algorithms.Rule:
    return algorithms.rule(Points(X), Fit(clusters), who)


# Each with the lead it needs over the simplest. Neighbours serve shapes, but make no formula and no exact SQL.
HANDICAPS: dict[Learner, float] = {_linear: 0, _quadratic: 0.005, _neighbours: 0.05}
