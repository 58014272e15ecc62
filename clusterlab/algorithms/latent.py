"""Latent class analysis: a mixture in which the columns are independent within each class.

A model is held as its expected counts: by class, the rows at each level, and last the rows in all. An EM step is two
matrix products with the table of indicators, so a stack of models, shape (models, k, levels + 1), takes it together.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clusterlab.algorithms.fitting import distinct
from clusterlab.algorithms.rules import LinearRule
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Matrix, Points, Rows, Vector

# Rows' worth of the whole table's answers that each class is given.
SEARCH_PRIOR = 0.3  # a probability that reaches 0 never leaves it, which traps EM
FINAL_PRIOR = 1e-6
STORED_PRIOR = 0.02  # so that one answer that a class never gave does not rule it out

START_ROWS, SCREENING_ROWS = 1_000, 4_000
POOLED_STEPS, SHORT_STEPS, LONG_STEPS, FINAL_STEPS = 3, 8, 50, 500
TOLERANCE, FINAL_TOLERANCE = 1e-5, 1e-8  # of log likelihood per row
MOST_ROUNDS, IDLE_ROUNDS = 20, 3
FINALISTS = 4
CLOSE = 2.0  # in log likelihood: without the prior, a model this far behind may yet be the best
BLOCK_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Answers:
    """The distinct rows of a table."""

    indicators: Matrix  # (rows, levels + 1), the last always 1
    repeats: Vector  # of each row
    weights: Vector  # of each level's column, then 1
    columns: Matrix  # (levels + 1, columns + 1): which column each level belongs to
    shares: Vector  # of each level within its column, then 1

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        if len(self.repeats) <= size:
            return self
        drawn = rng.multivariate_hypergeometric(self.repeats.astype(int), size, method="count")
        return replace(self, indicators=self.indicators[drawn > 0], repeats=drawn[drawn > 0].astype(np.float32))

    def logs(self, counts: Matrix, prior: float = SEARCH_PRIOR) -> Matrix:
        """The M step: each level's log probability, weighted, and last the log of the class's share."""
        counts = counts + prior * self.shares
        totals = counts @ self.columns @ self.columns.T
        totals[..., -1] = counts[..., -1].sum(axis=-1, keepdims=True)
        return np.log(counts / totals) * self.weights

    def step(self, counts: Matrix, prior: float = SEARCH_PRIOR) -> tuple[Vector, Matrix]:
        """Each model's log posterior, and its counts after one EM step."""
        logs = self.logs(counts, prior)
        slopes = logs.reshape(-1, logs.shape[-1]).astype(self.indicators.dtype)
        merits, following = prior * (logs @ self.shares).sum(axis=1), np.zeros(slopes.shape)
        size = max(256, BLOCK_CELLS // len(slopes))
        for start in range(0, len(self.repeats), size):
            rows, repeats = self.indicators[start : start + size], self.repeats[start : start + size]
            chances = (slopes @ rows.T).reshape(len(counts), -1, len(rows))
            top = chances.max(axis=1, keepdims=True)
            chances -= top
            np.exp(np.maximum(chances, -50, out=chances), out=chances)  # subnormal numbers are very slow
            total = chances.sum(axis=1, keepdims=True)
            merits += (top + np.log(total))[:, 0].astype(float) @ repeats
            chances *= repeats / total
            following += chances.reshape(len(slopes), -1) @ rows
        return merits, following.reshape(counts.shape)


def lca(points: Points, k: int, seed: int, *, starts: int | None) -> Fit:
    """Fit k latent classes by EM, and give the BIC. A missing value adds nothing to its row's likelihood.

    Each row has at most one coordinate above 0 in each of `points.columns`: the square root of that column's weight.
    """
    answers = _answers(points)
    starts = starts or int(np.clip(24 * START_ROWS // len(answers.repeats), 8, 24))
    exact = replace(answers, indicators=answers.indicators.astype(float))
    found = _search(answers, k, np.random.default_rng(seed), starts)
    likelihoods, models = _em(exact, found, FINAL_STEPS, FINAL_TOLERANCE, FINAL_PRIOR)
    logs = answers.logs(models, STORED_PRIOR)
    best = np.argmax([len(np.unique((own @ exact.indicators.T).argmax(axis=0))) for own in logs])  # none left empty
    rule = LinearRule(intercepts=logs[best, :, -1], slopes=logs[best, :, :-1] / np.sqrt(answers.weights[:-1]))
    # A column that counts twice is charged twice, as its copy would be. Each column's probabilities add up to 1.
    seen = answers.indicators.any(axis=0)
    free = k * float(answers.weights @ (seen * (1 - answers.shares))) + k - 1
    likelihood = float(likelihoods[best]) * (points.effective / len(points))
    bic = float(free * np.log(points.effective) - 2 * likelihood)
    return Fit(rule.assign(points.X), {"starts": starts}, rule=rule, bic=bic, log_likelihood=likelihood)


@cached
def _answers(points: Points) -> Answers:
    if points.columns is None:
        raise ClusterlabError("Latent class analysis needs columns as levels. Use Study(data, algorithms=['lca']).")
    first, inverse = distinct(points)
    indicators = np.c_[(points.X > 0)[first], np.ones(len(first), bool)].astype(np.float32)
    repeats, tops = np.bincount(inverse).astype(np.float32), np.append(points.X.max(axis=0), 1)
    columns = np.eye(points.columns.max() + 2)[np.append(points.columns, -1)]
    counts = (repeats @ indicators).astype(float) + 1e-9  # a resample may lack a level
    weights = np.where(tops > 0, tops**2, 1)
    return Answers(indicators, repeats, weights, columns, counts / (counts @ columns @ columns.T))


def _search(answers: Answers, k: int, rng: np.random.Generator, starts: int) -> Matrix:
    """The best few models. Each round pools the best so far with new short starts, and merges back down to k classes.

    A start seldom gets every class right, but often one that the best has missed. So this reaches the same maximum far
    more often than as many independent starts do.
    """
    merits, models, idle = np.empty(0), np.empty((0, k, len(answers.shares))), 0
    for _ in range(MOST_ROUNDS if k > 1 else 1):
        sample = answers.sample(SCREENING_ROWS, rng)
        fresh = answers.shares * rng.gamma(2, 50, (starts, k + 1, len(answers.shares)))
        fresh[..., -1] = 100
        pooled = sample.step(_em(answers.sample(START_ROWS, rng), fresh, SHORT_STEPS)[1])[1]
        if len(models):
            pooled = np.concatenate([sample.step(models[:1])[1].repeat(starts, axis=0), pooled], axis=1)
        for _ in range(POOLED_STEPS):
            pooled = sample.step(pooled)[1]
        screened = _em(sample, _merged(answers, pooled, k), SHORT_STEPS)[1]
        reached, finished = _em(answers, screened[:FINALISTS], LONG_STEPS, TOLERANCE)
        gained = reached[0] > merits.max(initial=-np.inf) + 10 * TOLERANCE * answers.repeats.sum()
        order = np.argsort(-np.r_[merits, reached], kind="stable")
        merits, models = np.r_[merits, reached][order], np.r_[models, finished][order]
        if (idle := 0 if gained else idle + 1) == min(IDLE_ROUNDS, 1 + starts // 4):
            break
    different = np.r_[True, -np.diff(merits) > TOLERANCE * answers.repeats.sum()]
    return models[different & (merits > merits[0] - CLOSE)][:FINALISTS]


def _merged(answers: Answers, counts: Matrix, k: int) -> Matrix:
    """Join the two classes of each model that lose least by it, until k are left."""

    def fitness(classes: Matrix) -> Matrix:
        return (classes * answers.logs(classes))[..., :-1].sum(axis=-1)

    each, size = np.arange(len(counts)), counts.shape[1]
    own, loss = fitness(counts), np.empty((len(counts), size, size))

    def compare(a: Rows) -> None:
        row = own + own[each, a, None] - fitness(counts + counts[each, a, None])
        row[each, a] = np.inf
        loss[each, a] = loss[each, :, a] = row

    for a in range(size):
        compare(np.full(len(counts), a))
    for _ in range(size - k):
        a, b = np.divmod(loss.reshape(len(counts), -1).argmin(axis=1), size)
        counts[each, a] += counts[each, b]
        own[each, a] = fitness(counts[each, a])
        own[each, b] = loss[each, b] = loss[each, :, b] = np.inf
        compare(a)
    return counts[np.isfinite(own)].reshape(len(counts), k, -1)


def _em(
    answers: Answers, counts: Matrix, steps: int, tolerance: float = 0, prior: float = SEARCH_PRIOR
) -> tuple[Vector, Matrix]:
    """Log posteriors and models, best first, by EM with Nesterov's momentum, which restarts when a step overshoots."""
    counts = answers.step(counts, prior)[1]
    best, trial, run = np.full(len(counts), -np.inf), counts.copy(), np.zeros(len(counts))
    live, enough = np.arange(len(counts)), tolerance * answers.repeats.sum()
    for _ in range(steps):
        merits, following = answers.step(trial[live], prior)
        gains, pushed = merits - best[live], run[live] > 1
        up = gains > 0
        risen, following = live[up], following[up]
        run[live] = np.where(up, run[live] + 1, 0)
        momentum = ((run[risen] - 1) / (run[risen] + 2))[:, None, None]
        trial[live] = counts[live]
        trial[risen] = np.maximum(following + momentum * (following - counts[risen]), following / 4)
        counts[risen], best[risen] = following, merits[up]
        if not len(live := live[(gains > enough) | (pushed & ~up)]):
            break
    order = np.argsort(-best, kind="stable")
    return best[order], counts[order]
