"""How the segments differ in an outcome, such as churn, that had no part in building them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from clusterlab.analysis.assignment import BATCH_ROWS, clusters, rule
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.profile import NET
from clusterlab.core.cache import cached
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Matrix, Vector
from clusterlab.data.encoder import SAMPLE
from clusterlab.data.loading import chunk_reader
from clusterlab.data.privacy import common_levels, headcount, people
from clusterlab.data.weighting import read_weights
from clusterlab.io import names
from clusterlab.io.casting import NO, YES, as_numbers, fold, positions_in, without_codes

CONFIDENCE = 0.95
SIGNIFICANT = 0.01
SLIGHT, SLIGHT_RATIO = 0.01, 1.3  # a share of the outcome's variance, and the highest mean over the lowest
AMOUNT = 0.5  # counts and money vary by more than this share of their mean; scores and ages, which do not add up, less
GIVES_AWAY = 0.8  # of the outcome's variance
BINS, BIN_ROWS, LEAK_ROWS = 20, 10, 20_000

# The words that say that someone has left, each with its noun.
LEAVING = {"attrition": "attrition", "attrited": "attrition", "exited": "exit", "lapsed": "lapse"}
LEAVING |= dict.fromkeys(["churn", "churned", "churner"], "churn")
AFFIRMING = frozenset({*YES, "ja", "oui", "si", "sí", "sim", "tak"})
EVENTS = names.OUTCOMES.union(LEAVING, {"bad", "default", "cancelled", "canceled", "positive", "success", "won"})
DENIALS = frozenset({"no", "not", "non", "never", "nein", "nee", "nie", "não"})
RATINGS = frozenset({"score", "rating", "nps", "satisfaction", "stars", "grade", "rate", "ratio", "percent", "index"})
FORECASTS = frozenset({"risk", "predicted", "prediction", "likely", "propensity", "will", "may", "score"})


@dataclass(frozen=True, eq=False)
class Measure:
    """The mean of a number, or the rate of one `level` of a category.

    `table` has a row per segment, and one for any rows in none: the `rows` whose outcome is known, their `mean`, its
    interval from `low` to `high`, its `index`, and the `value` at stake: that of the rows at this level, or for a
    number of all those rows. `part` and `stake` are the segment's shares of the outcome's total and of that value, and
    are missing where shares would mislead. `weight` is the total weight of the `rows`, and `cases` counts those of them
    that are at this level; these two counts alone are not weighted.
    """

    column: str
    level: str | None
    several: bool  # it is one of more than two levels
    table: pd.DataFrame
    overall: float
    explained: float  # the share of its variance that lies between segments
    contrast: Literal["clear", "slight", "chance"]

    @property
    def ranked(self) -> pd.DataFrame:
        """The segments in which it is known, highest first."""
        known = self.table[(self.table["weight"] > 0) & (self.table.index != NO_SEGMENT)]
        return known.sort_values("mean", ascending=False, kind="stable")

    @property
    def leaving(self) -> str | None:
        """The noun for it, such as "churn", if the names say that the rows at this level have left."""
        said = self.column if fold(self.level or "") in AFFIRMING else self.level or ""
        if names.mentions(said, DENIALS) or names.mentions(f"{self.column} {said}", FORECASTS):
            return None
        return next((LEAVING[word] for word in names.words(said) if word in LEAVING), None)

    @property
    def singled_out(self) -> bool:
        """Whether it is plain that this is what matters: not merely one level among several, nor what most rows do."""
        if self.level is None:
            return bool(self.table["part"].notna().all())
        return _names_an_event(self.level) if self.several else self.overall <= 0.5 or self.leaving is not None


def labeller(fits: Fits, spec: Spec) -> Callable[[pd.DataFrame], Labels]:
    """Gives the cluster under which each row's outcome is counted: for the dataset's table, or for part of a chunk.

    A row that shaped a guide is counted where it falls under a guide that never saw it.
    """
    view, assign = fits.view(spec), rule(fits, spec).assign
    preparation, held_out = view.preparation, _held_out(fits, spec)
    if not view.dataset.chunks:
        return lambda _: clusters(fits, spec) if held_out is None else held_out
    shaping = pd.Series([] if held_out is None else held_out[:SAMPLE], dtype=int)
    shaping = shaping.groupby(_keys(view.points.X[: len(shaping)])).first()

    def label(rows: pd.DataFrame) -> Labels:
        labels = assign(X := preparation.transform(rows))
        if len(shaping):
            places = shaping.index.get_indexer(_keys(X))
            labels[places >= 0] = shaping.to_numpy()[places[places >= 0]]
        return labels

    return label


@cached
def _held_out(fits: Fits, spec: Spec) -> Labels | None:
    view = fits.view(spec)
    column = next((column for column in view.dataset.columns if column.guides), None)
    if not (column and (guide := view.preparation.guide)):
        return None
    return rule(fits, spec).assign(guide.held_out(view.points.X, view.dataset, column))


def _keys(X: Matrix) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(X.round(9)), index=False).to_numpy()


@cached
def measures(fits: Fits, choice: Choice, column: str, value: str | None, fewest: int) -> list[Measure]:
    """One for a number or a yes/no outcome, and otherwise one for each common level, the most telling first.

    Where under the `fewest` people lie behind a segment's figure it is missing, and they are left out of the total.
    """
    dataset = fits.view(choice.spec).dataset
    numbers = np.array([*choice.numbers, NO_SEGMENT])
    by_cluster = _totals(fits, choice.spec, column, value)
    segments = [*np.unique(choice.numbers), *([NO_SEGMENT] if by_cluster[-1, 4].any() else [])]
    totals = np.stack([by_cluster[numbers == segment].sum(axis=0) for segment in segments])
    values, who, labels = dataset.table[column], people(dataset), choice.relabel(clusters(fits, choice.spec))
    own = next(own for own in dataset.columns if own.name == column).ordered(values)
    valued = dataset.table[value].notna().to_numpy() if value else False

    def too_few(rows: Any) -> Mask:
        rows = rows & ~np.isnan(own) & (dataset.weights > 0)
        return headcount(labels[rows], who[rows], max(segments) + 1)[segments] < fewest

    def at_stake(worth: Vector, rows: Any) -> Vector:
        return np.where(too_few(rows & valued) & (worth != 0), np.nan, worth)

    totals[np.flatnonzero(too_few(True))[:, None], [0, 1, 2, 5, 6]] = 0  # all but the value and the count of rows
    if not totals[:, 0].any():
        return []
    levels = dataset.profiled[column]
    weight, centred, squares, worth, rows, cases, squared = totals.sum(axis=2).T
    divisor = np.where(weight > 0, weight, 1)
    effective = (weight * (weight / np.where(squared > 0, squared, 1))).round(9)
    known = pd.DataFrame({"rows": rows, "weight": weight, "effective": effective}, segments)
    if isinstance(levels, tuple):
        sums, scatter = centred + weight * _origin(own), squares - centred**2 / divisor
        adds_up = column == value or _is_amount(column, own)
        table = known.assign(sums=sums, scatter=scatter, value=at_stake(worth, True), cases=cases)
        return [_measure(column, None, table, value, adds_up=adds_up, tests=1)]
    counts, several = totals[:, 0], len(levels) > 2
    found, common = [], common_levels(values, who)
    for place in range(len(levels)) if several else [_event(list(levels), counts.sum(axis=0))]:
        if not common[place] and (several or not (fold(levels[place]) in YES or _names_an_event(levels[place]))):
            continue  # it could name a person
        sums, worth, cases = totals[:, [0, 3, 5], place].T
        worth = at_stake(worth, own == place)
        table = known.assign(sums=sums, scatter=sums - sums**2 / divisor, value=worth, cases=cases)
        found.append(_measure(column, levels[place], table, value, adds_up=True, tests=len(levels) if several else 1))
    return sorted(found, key=lambda own: (not _names_an_event(own.level or ""), -own.explained))


@cached
def _totals(fits: Fits, spec: Spec, column: str, value: str | None) -> Matrix:
    """By cluster, with noise last, and by level: the count, sum and sum of squares of the outcome, and the value.

    Those are weighted. Then come the rows, those of any weight, and the squares of the weights. Shape
    (clusters + 1, 7, levels), where a number has one level. Chunks are read in one pass.
    """
    view, label, k = fits.view(spec), labeller(fits, spec), fits.fit(spec).k
    dataset, levels = view.dataset, view.dataset.profiled[column]
    width, row_weight = 1 if isinstance(levels, tuple) else len(levels), dataset.row_weight
    origin = _origin(without_codes(as_numbers(dataset.table[column]), levels)) if isinstance(levels, tuple) else 0

    def count(rows: pd.DataFrame) -> Matrix:
        if isinstance(levels, tuple):
            amounts = without_codes(as_numbers(rows[column]), levels) - origin
            places = np.where(np.isnan(amounts), -1, 0)
        else:
            places = positions_in({fold(level): place for place, level in enumerate(levels)}, rows[column])
            amounts = np.zeros(len(rows))
        worth = np.nan_to_num(as_numbers(rows[value])) if value else np.zeros(len(rows))
        known = places >= 0
        cells = (label(rows).astype(int) % (k + 1) * width + places)[known]
        parts = [known, amounts, amounts**2, worth]
        if row_weight:
            weights = read_weights(rows[row_weight])
            parts = [*(own * weights for own in parts), known, weights > 0, weights**2]
        sums = [np.bincount(cells, own[known], (k + 1) * width) for own in parts]
        return np.array(sums + sums[:1] * (7 - len(sums)), float).reshape(7, k + 1, width).swapaxes(0, 1)

    if not dataset.chunks:
        return count(dataset.table)
    read = chunk_reader(dataset, view.preparation)

    def in_batches(chunk: pd.DataFrame, _: int) -> Matrix:
        table = read(chunk)
        return reduce(add, (count(table.iloc[at : at + BATCH_ROWS]) for at in range(0, len(table), BATCH_ROWS)))

    return reduce(add, dataset.chunks.map(in_batches, "Counting outcomes", fits.client))


def _origin(values: Vector) -> float:
    """Squares are summed about a typical value, or a large mean would swamp the variance."""
    return float(pd.Series(values).median())


def _is_amount(column: str, values: Vector) -> bool:
    """Whether its total means anything, as that of visits or money does, and that of ratings does not."""
    least, most = np.nanmin(values), np.nanmax(values)
    rating = names.mentions(column, RATINGS) or (least == 1 and most <= 10)
    return bool(least >= 0 and not rating and np.nanstd(values) > AMOUNT * np.nanmean(values))


def _event(levels: list[str], counts: Vector) -> int:
    """Which of two levels is the thing that happens: the yes, one whose words say so, or else the rarer."""
    if {fold(level) for level in levels} <= {*YES, *NO}:
        return int(np.argmax([fold(level) in YES for level in levels]))
    marks = [_names_an_event(level) - names.mentions(level, DENIALS) for level in levels]
    return max(range(len(levels)), key=lambda place: (marks[place], -counts[place]))


def _names_an_event(level: str) -> bool:
    return (fold(level) in AFFIRMING - {"1", "t", "y"} or names.mentions(level, EVENTS)) and not names.mentions(
        level, DENIALS
    )


def _measure(
    column: str, level: str | None, totals: pd.DataFrame, value: str | None, *, adds_up: bool, tests: int
) -> Measure:
    """Wilson's (1927) interval for a rate and Student's for a mean. An F test, Bonferroni-corrected for `tests`."""
    weight, tail = totals["weight"].where(totals["weight"] > 0), (1 + CONFIDENCE) / 2
    mean, overall = totals["sums"] / weight, totals["sums"].sum() / weight.sum()
    rows = totals["effective"].where(weight > 0)  # each segment is taken as a simple random sample of this size
    sums, scatter = totals["sums"] * (rows / weight), totals["scatter"].clip(lower=0) * (rows / weight)
    if level is None:
        half = special.stdtrit(rows - 1, tail) * np.sqrt(scatter / (rows - 1) / rows)
        low, high = mean - half, mean + half
    else:
        added = special.ndtri(tail) ** 2
        middle, half = sums + added / 2, np.sqrt(added * (scatter + added / 4))
        low, high = (
            ((middle - half) / (rows + added)).mask(mean == 0, 0),
            ((middle + half) / (rows + added)).mask(mean == 1, 1),
        )
    table = pd.DataFrame({"rows": totals["rows"].astype(int), "mean": mean, "low": low, "high": high})
    table["index"] = 100 * mean / overall if overall > 0 and mean.min() >= 0 else np.nan
    table["value"] = totals["value"] if value else np.nan
    table["part"], table["stake"] = _shares(totals["sums"]) if adds_up else np.nan, _shares(table["value"])
    table["weight"], table["cases"] = totals["weight"], totals["cases"].astype(int)

    def between(sizes: pd.Series) -> float:
        apart = (sizes * (mean - (sizes * mean).sum() / sizes.sum()) ** 2).sum() if mean.nunique() > 1 else 0
        return apart / (apart + (scatter * (sizes / rows)).sum()) if apart > 0 else 0.0

    explained, groups = between(weight), rows.count()
    p = special.betaincc((groups - 1) / 2, (rows.sum() - groups) / 2, between(rows)) if rows.sum() > groups > 1 else 1
    slight = explained < SLIGHT and not 0 <= SLIGHT_RATIO * mean.min() < mean.max()
    contrast: Literal["clear", "slight", "chance"] = (
        "chance" if p * tests >= SIGNIFICANT else "slight" if slight else "clear"
    )
    return Measure(column, level, tests > 1, table, float(overall), float(explained), contrast)


def _shares(sums: pd.Series) -> pd.Series:
    return sums / sums.sum() if sums.sum() > NET * sums.abs().sum() else sums * np.nan


@cached
def predictors(fits: Fits, spec: Spec, column: str, levels: tuple[str | None, ...]) -> pd.Series:
    """By column, highest first, the share of an outcome's variance that its values and its blanks explain alone.

    That is the mean over the `levels`; a number has the one level None, and is ranked.
    """
    dataset = fits.view(spec).dataset
    if dataset.drawn is not None:
        dataset = fits.sample(spec).dataset.take(fits.sample(spec).points.independent)
    table, shares = dataset.table.head(LEAK_ROWS).dropna(subset=column), {}
    targets = [(table[column].rank() if own is None else table[column] == own).to_numpy(float) for own in levels]
    cuts = [*np.linspace(0, 1, min(BINS, len(table) // BIN_ROWS) + 1)]
    # A rare event fills less than a bin, so there are cuts where it would begin, from either end.
    cuts += [cut for own in targets if None not in levels for cut in (own.mean(), 1 - own.mean())]
    profiled = dataset.profiled.keys() - {column} if len(table) >= 3 * BIN_ROWS else set()
    for own in (own for own in dataset.columns if own.name in profiled):
        values = own.ordered(table[own.name])
        if own.role != "category" and not np.isnan(values).all():
            edges = np.unique(np.nanquantile(values, cuts))
            values = np.where(np.isnan(values), np.nan, edges.searchsorted(values) + np.isin(values, edges) / 2)
        groups = pd.factorize(values, use_na_sentinel=False)[0]
        shares[own.name] = np.mean([_adjusted_r2(groups, target) for target in targets])
    return pd.Series(shares, dtype=float).sort_values(ascending=False, kind="stable")


def _adjusted_r2(groups: Labels, values: Vector) -> float:
    sizes = np.bincount(groups)
    if not values.var() or len(sizes) > len(values) / 3:
        return 0.0
    residuals = values - (np.bincount(groups, values) / sizes)[groups]
    return float(1 - residuals @ residuals / (len(values) - len(sizes)) / values.var(ddof=1))
