"""A survey's cross-tabs: every question by segment, weighted, among those who answered it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from clusterlab.core.types import Labels, Rows, Vector, effective_size
from clusterlab.core.wording import capital
from clusterlab.data.dataset import Column, Dataset
from clusterlab.data.privacy import FEWEST, disclosable, headcount
from clusterlab.io.answers import parts
from clusterlab.io.casting import fold, positions_in

MOST_LEVELS = 30
TESTED_FROM = 30  # an effective base
ALPHA = 0.05  # shared among a line's pairs of segments (Bonferroni)


class Line(NamedTuple):
    """One figure across the banner. Each array has everyone first, and then the segments."""

    measure: str
    level: str | None
    value: Vector
    rows: Vector
    effective: Vector
    indices: Vector
    above: np.ndarray  # (segments, segments): whether the first significantly exceeds the second


def lines(dataset: Dataset, column: Column, labels: Labels, who: Rows, segments: Collection[int]) -> Iterator[Line]:
    """`who` numbers the people."""
    values, weights = dataset.table[column.name], dataset.weights
    answered = ~np.isnan(column.ordered(values)) & (weights > 0)
    shown, covered = disclosable(labels[answered], who[answered], max(segments) + 1)
    groups = [np.flatnonzero(answered & own) for own in (covered[labels], *(labels == number for number in segments))]
    withheld = ~np.array([True, *shown[list(segments)]])
    rows, effective = np.array([*map(len, groups)]), np.array([effective_size(weights[own]) for own in groups])
    for measure, level, x in _measures(column, values, groups[0], who) if rows[0] else ():
        means, variances = np.where(withheld, np.nan, np.array([_moments(x[own], weights[own]) for own in groups]).T)
        above = _above(means[1:], variances[1:], effective[1:], is_share=measure != "mean") & (not built(column))
        base = means[0] if x[answered].min() >= 0 < means[0] else np.nan  # an index needs a true zero
        yield Line(measure, level, means, rows, effective, 100 * means / base, above)


def built(column: Column) -> bool:
    """Whether the segments were made to differ on it, so that a test would prove nothing."""
    return column.use == "builds" or column.guides


def levels_of(column: Column, values: pd.Series) -> list[str]:
    """The answers to a rating, lowest first, or those of a category; spelt as in the table."""
    seen = values.cat.categories if column.role == "category" else ()
    return list({fold(level): level for level in (*map(capital, column.scale), *seen)}.values())


def _measures(
    column: Column, values: pd.Series, answered: Rows, who: Rows
) -> Iterator[tuple[str, str | None, np.ndarray]]:
    """Each line's measure and level, and the values whose mean it shows."""
    if not column.scale and column.role == "number":
        yield "mean", None, column.ordered(values)
        return
    levels = levels_of(column, values)
    places = positions_in({fold(level): at for at, level in enumerate(levels)}, values)
    if column.scale:
        numbers = [parts(level)[0] for level in levels]
        yield "mean", None, np.array(range(1, len(levels) + 1) if None in numbers else numbers, float)[places]
        if len(levels) > 3:
            yield "top two", None, places >= len(levels) - 2
    counts = np.bincount(places[answered], minlength=len(levels))
    heads = headcount(places[answered], who[answered], len(levels))
    named = [at for at in np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS]) if heads[at] >= FEWEST]
    yield from (("share", levels[at], places == at) for at in named)
    if len(answered) - counts[named].sum() >= FEWEST:
        yield "other", None, ~np.isin(places, named)


def _moments(values: Vector, weights: Vector) -> tuple[float, ...]:
    if not len(values):
        return np.nan, np.nan
    mean = float(np.average(values, weights=weights))
    return mean, np.average((values - mean) ** 2, weights=weights)


@np.errstate(all="ignore")
def _above(means: Vector, variances: Vector, sizes: Vector, *, is_share: bool) -> np.ndarray:
    """Whether each segment exceeds each other, two-sided: by a pooled test of two shares, or Welch's of two means."""
    sizes = np.where(sizes.round(6) >= TESTED_FROM, sizes, np.nan)
    both, gaps = np.add.outer(sizes, sizes), np.subtract.outer(means, means)
    if is_share:
        pooled = np.add.outer(means * sizes, means * sizes) / both
        errors, freedom = pooled * (1 - pooled) * both / np.outer(sizes, sizes), both - 2
    else:
        own = variances / (sizes - 1)
        errors = np.add.outer(own, own)
        freedom = np.fmin(errors**2 / np.add.outer(*[own**2 / (sizes - 1)] * 2), both - 2)
    tested = np.isfinite(sizes).sum()
    beyond = stdtr(freedom, -gaps / np.sqrt(errors)) < ALPHA / max(tested * (tested - 1), 1)
    return beyond & ~np.isclose(means[:, None], means, 1e-12, 0)  # equal constants differ by rounding alone
