"""The rule that a model stores. It gives a fit's labels back, yet holds nothing but means of five or more people."""

import numpy as np

from clusterlab.algorithms.rules import CentroidRule, PrototypeRule
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.geometry import nearest
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Mask, Matrix, Points, Rows, Rule, Vector
from clusterlab.data.privacy import FEWEST, first_rows, groups, headcount

FIRST_GROUPS = 20  # at least, in a cluster of any shape, so that its inside is covered as well as its border
MISSED_SHARE, TOO_MANY_MISSED = 0.002, 0.01
RIVALS = 16  # the nearest prototypes, among which a row's is sought while the handicaps are fitted
ROUNDS, STEP, MARGIN = 200, 0.6, 0.02

Parts = list[tuple[int, Rows]]  # groups of rows, each with the label that its mean stands for


def rule(points: Points, fit: Fit, who: Rows | None = None) -> Rule:
    """The fit's own exact rule, unless it has none or that would show someone's values. `who` numbers the people."""
    if not fit.k:
        raise ClusterlabError("This fit left every row as noise. Change its parameters or try another algorithm.")
    X, labels, who = points.X, fit.labels, np.arange(len(points)) if who is None else who
    if fit.rule and not _discloses(fit, X, who):
        return fit.rule
    parts = _partition(X, labels, who, 1 if fit.rule else FIRST_GROUPS)
    best = found = _handicapped(X, labels, parts, in_sql=bool(fit.rule))
    # Scattered rows, such as noise, need groups that overlap: of their own kind if that will do, or else of any.
    for kinds in (labels, labels * 0, labels):
        if best[1].mean() > TOO_MANY_MISSED:
            missed = np.flatnonzero(found[1])
            parts += [(labels[row], _nearest_five(X, X[row], kinds == kinds[row], who)) for row in missed]
            found = _handicapped(X, labels, parts, in_sql=bool(fit.rule))
            best = min(best, found, key=lambda own: own[1].sum())
    return best[0]


def _discloses(fit: Fit, X: Matrix, who: Rows) -> bool:
    """Whether a cluster is tiny, or its centre is one person's row, as a medoid is."""
    if fit.sparse_peak or headcount(fit.labels, who)[:-1].min() < FEWEST:
        return True
    if not isinstance(fit.rule, CentroidRule):
        return False
    heads = headcount(np.where((fit.rule.centres[fit.labels] == X).all(axis=1), fit.labels, NO_SEGMENT), who)[:-1]
    return bool(((heads > 0) & (heads < FEWEST)).any())


def _nearest_five(X: Matrix, point: Vector, preferred: Mask, who: Rows) -> Rows:
    order = np.lexsort((((X - point) ** 2).sum(axis=1), ~preferred))
    return order[first_rows(who[order])[:FEWEST]]


def _partition(X: Matrix, labels: Labels, who: Rows, first: int) -> Parts:
    """Groups within each cluster, halved again where their means mislabel rows. A tiny cluster borrows neighbours."""
    parts, free, heads = Parts(), np.ones(len(X), bool), headcount(labels, who)
    for label in [*np.argsort(heads[:-1], kind="stable"), NO_SEGMENT]:
        rows = np.flatnonzero((labels == label) & free)
        if len(np.unique(who[rows])) < FEWEST:
            if label == NO_SEGMENT:
                break
            rows = _nearest_five(X, X[labels == label].mean(axis=0), free | (labels == label), who)
        parts += [(label, own) for own in groups(X, rows, who, len(rows) / first)]
        free[rows] = False
    while True:
        picked = nearest(X, _means(X, parts))[0][:, 0]
        missed = np.array([label for label, _ in parts])[picked] != labels
        blamed = set(picked[missed])
        largest = (len(rows) / (1 + (at in blamed or missed[rows].any())) for at, (_, rows) in enumerate(parts))
        finer = [(label, own) for label, rows in parts for own in groups(X, rows, who, next(largest))]
        if len(finer) == len(parts) or missed.mean() <= MISSED_SHARE:
            return parts
        parts = finer


def _means(X: Matrix, parts: Parts) -> Matrix:
    return np.array([X[rows].mean(axis=0, dtype=np.float64) for _, rows in parts])


def _handicapped(X: Matrix, labels: Labels, parts: Parts, *, in_sql: bool) -> tuple[PrototypeRule, Mask]:
    """The rule, and the rows that it misses. The handicaps are fitted by the pocket perceptron (Gallant 1990).

    Any noise competes as one more prototype, at no distance from any row, whose handicap is thus the limit.
    """
    means, owners = _means(X, parts), np.array([label for label, _ in parts])
    rivals, distances = nearest(X, means, RIVALS)
    squares, handicaps, noisy = distances**2, np.zeros(len(means) + 1), bool((labels == NO_SEGMENT).any())
    if noisy:
        order = np.argsort(squares[:, 0], kind="stable")
        handicaps[-1] = squares[order[np.where(labels[order] < 0, -1, 1).cumsum().argmax()], 0] * (1 + MARGIN)
        rivals, squares = np.c_[rivals, np.full(len(X), len(means))], np.c_[squares, np.zeros(len(X))]
    right = np.append(owners, NO_SEGMENT)[rivals] == labels[:, None]
    contested = right.any(axis=1) & ~right.all(axis=1)
    rivals, squares, right = rivals[contested], squares[contested], right[contested]
    best, fewest = handicaps, len(X) + 1
    for _ in range(ROUNDS):
        scores = squares + handicaps[rivals]
        sides = np.where([right, ~right], scores, np.inf)
        own, other = sides.min(axis=2)
        if len(wrong := np.flatnonzero(own >= other)) < fewest:
            best, fewest = handicaps, len(wrong)
        if not len(wrong):
            break
        moved = rivals[wrong, sides[:, wrong].argmin(axis=2)].ravel()
        push = (STEP * (own - other) + MARGIN * own)[wrong]
        pushes, counts = (np.bincount(moved, each, len(handicaps)) for each in (np.r_[-push, push], None))
        handicaps = (handicaps + pushes / counts.clip(1)).clip(0)
    found = PrototypeRule(examples=means, labels=owners, handicaps=best[:-1], limit=best[-1:][:noisy], in_sql=in_sql)
    return found, found.assign(X) != labels
