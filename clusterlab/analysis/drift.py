"""What has changed between two periods. Every figure is a weighted mean, and one test serves them all."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Rows, Vector, contingency, effective_size
from clusterlab.data.dataset import Dataset
from clusterlab.data.numbers import NumberStep
from clusterlab.data.privacy import FEWEST, common_levels, disclosable, people
from clusterlab.io.casting import YES, as_keys, as_numbers, fold, positions_in, without_codes
from clusterlab.model import Model
from clusterlab.model.record import Mean, amounts

CHANCE = 0.01  # of any false alarm in one family of tests. A page has four: sizes, measures, outcomes and new groups
SIZEABLE, LARGE = 0.1, 0.5  # in standard deviations
OF_A_SHARE, OF_A_MEAN = 0.1, 0.05  # a change is sizeable too from this part of the earlier figure
LARGE_INDEX = 0.25  # the customary mark for the population stability index
MOST_LEVELS, MOST_ROWS = 5, 200_000

FIELDS = ["column", "psi", "drift", "median_before", "median_after", "mean_before", "mean_after", "mean_changed"]
FIELDS += ["level", "above", "before", "after"]
Key = tuple[str, str | None]  # a column, and for a rate its level


class Moments(NamedTuple):
    mean: float
    variance: float
    effective: float

    @classmethod
    def of(cls, values: Vector, weights: Vector) -> Self | None:
        """None for too few rows to show a figure from."""
        if not (known := ~np.isnan(values) & (weights > 0)).all():
            values, weights = values[known], weights[known]
        if len(values) < FEWEST:
            return None
        mean = np.average(values, weights=weights)
        return cls(float(mean), float(np.average((values - mean) ** 2, weights=weights)), effective_size(weights))

    @classmethod
    def share(cls, share: float, effective: float) -> Self:
        return cls(share, share * (1 - share), effective)


class Change(NamedTuple):
    before: float = np.nan
    after: float = np.nan
    effect: float = 0.0  # in standard deviations
    p: float = 1.0  # 1 if it is not sizeable


@dataclass(frozen=True, eq=False)
class Period:
    """A period's rows, with whichever columns are known."""

    table: pd.DataFrame
    segments: Labels
    weights: Vector | None  # None if they were weighted, but it is not known how
    ids: pd.Series | None
    people: Rows
    _shown: dict[Key, tuple[Vector, Vector]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, dataset: Dataset, segments: Labels, id_column: str | None) -> Self:
        return cls(dataset.table, segments, dataset.weights, dataset.table.get(id_column), people(dataset))

    @property
    def numbered(self) -> bool:
        """Whether the IDs may only count the rows, as those of two surveys each do from 1."""
        numbers = pd.to_numeric(self.keys.str.replace(r"^\D+", "", regex=True), errors="coerce")  # type: ignore[union-attr]
        return bool(numbers.notna().all() and np.ptp(numbers.astype(float)) < 2 * len(numbers))

    def values(self, key: Key, codes: tuple[float, ...], segment: int | None) -> Vector:
        """A number, or 1 for a level and 0 for another. NaN outside `segment`, and where too few people have one."""
        if key not in self._shown:
            column, level = self.table[key[0]], key[1]
            if level is None:
                values = without_codes(as_numbers(column), codes)
            else:
                words = dict.fromkeys(YES if fold(level) in YES else [fold(level)], 0)
                values = np.where(column.isna(), np.nan, positions_in(words, column) == 0)
            known = ~np.isnan(values) & (self.weights > 0)  # type: ignore[operator]
            masks = disclosable(self.segments[known], self.people[known], self.segments.max() + 1)
            self._shown[key] = (
                np.where(masks[0][self.segments], values, np.nan),
                np.where(masks[1][self.segments], values, np.nan),
            )
        own, overall = self._shown[key]
        return overall if segment is None else np.where(self.segments == segment, own, np.nan)

    @cached_property
    def keys(self) -> pd.Series | None:
        """The IDs as text, if there are any and none repeats."""
        keys = None if self.ids is None else as_keys(self.ids).reset_index(drop=True)
        return None if keys is None or keys.dropna().duplicated().any() else keys


@dataclass(frozen=True, eq=False)
class Comparison:
    """Today's rows against a model's baseline or, as far as they are known, against the earlier rows themselves."""

    model: Model
    then: Period | None
    now: Period
    pairs: tuple[Rows, Rows] | None = None  # the positions, then and now, of those who were there both times

    @property
    def has_rows(self) -> bool:
        """Whether the earlier rows are known in every column that builds."""
        return self.then is not None and set(self.model.preparation.columns) <= set(self.then.table)

    @property
    def unsure(self) -> float:
        """The share of rows that may seem to move only because the model approximates its segments."""
        return 0 if self.has_rows else self.model.baseline.missed

    def change(
        self, measure: Callable[[Period], Vector], column: str | None, stored: Moments | None, part: float | None = None
    ) -> Change:
        """The score test of two means whose samples may overlap: McNemar's if they are the same, Pearson's if apart.

        A change that is under SIZEABLE, and under this `part` of the earlier figure, is not tested.
        """
        then, weights, x = self.then, self.now.weights, None
        assert weights is not None
        if then and then.weights is not None and (column is None or column in then.table):
            stored = Moments.of(x := measure(then), then.weights)
        if not (now := Moments.of(y := measure(self.now), weights)) or not stored:
            return Change(stored.mean if stored else np.nan, now.mean if now else np.nan)
        shift, sizes = now.mean - stored.mean, np.array([stored.effective, now.effective])
        variance = (sizes @ [stored.variance, now.variance] + shift**2 / np.sum(1 / sizes)) / sizes.sum()
        change = Change(stored.mean, now.mean, shift / (np.sqrt(variance) or 1))
        if abs(change.effect) < SIZEABLE and not (part and abs(shift) > part * abs(stored.mean)):
            return change
        error = variance * np.sum(1 / sizes)
        if then and x is not None and self.pairs:
            (i, j), a, b = self.pairs, _shares(x, then.weights), _shares(y, weights)
            overlap = a[i] * b[j]
            error = max(error - 2 * variance * overlap.sum(), 0) + overlap @ np.nan_to_num(y[j] - x[i]) ** 2
            # The sandwich estimate is the larger if the few who came or went include an outlier.
            u, v = a * np.nan_to_num(x - stored.mean), b * np.nan_to_num(y - now.mean)
            error = max(error, u @ u + v @ v - 2 * u[i] @ v[j])
        return change._replace(p=2 * stdtr(sizes.sum() - 2, -abs(shift) / (np.sqrt(error) or np.inf)))

    def size(self, segment: int) -> Change:
        baseline = self.model.baseline
        stored = Moments.share(baseline.shares.get(segment, 0.0), self.earlier_size(baseline.sizes.values()))
        return self.change(lambda period: (period.segments == segment) * 1.0, None, stored, OF_A_SHARE)

    def mean(self, key: Key, codes: tuple[float, ...], segment: int | None = None) -> Change:
        own = (own for own in self.model.baseline.means if (own.column, own.level, own.segment) == (*key, segment))
        stored = next((Moments(mean.mean, mean.variance, mean.effective) for mean in own), None)
        part = OF_A_MEAN if key[1] is None else OF_A_SHARE
        return self.change(lambda period: period.values(key, codes, segment), key[0], stored, part)

    def earlier_size(self, counts: Iterable[int]) -> float:
        weighting = self.model.baseline.weighting
        return min(sum(counts), weighting.effective if weighting else np.inf)


def paired(then: Period | None, now: Period) -> tuple[Rows, Rows] | None:
    if not then or then.keys is None or now.keys is None:
        return None
    known = then.keys.dropna()
    places = pd.Index(known).get_indexer(now.keys)
    return (known.index.to_numpy()[places[found]], found) if len(found := np.flatnonzero(places >= 0)) else None


def lasting(comparison: Comparison) -> bool:
    """Whether those who share an ID share a segment beyond chance, as far as that can be told."""
    if not (comparison.then and comparison.pairs):
        return False
    counts = contingency(comparison.then.segments[comparison.pairs[0]], comparison.now.segments[comparison.pairs[1]])
    counts, size = counts[counts.any(axis=1)][:, counts.any(axis=0)], counts.sum()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / size
    freedom = (len(counts) - 1) * (counts.shape[1] - 1)
    return not freedom or bool(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) < CHANCE**2)


def tracked(dataset: Dataset, columns: Iterable[str]) -> Iterator[Key]:
    """A number; the yes, or else the rarer, of two levels; or the commonest of more."""
    for name in filter(dataset.profiled.__contains__, dict.fromkeys(columns)):
        if name not in dataset.names(role="category"):
            yield name, None
            continue
        counts = dataset.table[name].value_counts()
        common = dataset.table[name].cat.categories[common_levels(dataset.table[name], people(dataset))]
        levels = [level for level in counts.index if level in common][:MOST_LEVELS]
        if len(counts) == 2:
            levels = [level for level in levels if fold(level) in YES] or levels[-1:]
        yield from ((name, level) for level in levels)


def means(dataset: Dataset, segments: Labels, keys: Iterable[Key]) -> Iterator[Mean]:
    """What a model keeps for a later comparison: the building numbers overall, and `keys` by segment too."""
    numbers: list[Key] = [
        (c.name, None) for c in dataset.building if c.role in ("number", "date") and c.form != "vector"
    ]
    by_segment: dict[Key, list[int]] = dict.fromkeys(keys, np.unique(segments).tolist())
    rows = np.arange(min(len(dataset), MOST_ROWS))  # any leading part is a random sample
    period = Period.of(dataset.take(rows), segments[rows], None)
    for key in dict.fromkeys([*by_segment, *numbers]):
        for segment in (None, *by_segment.get(key, ())):
            if found := Moments.of(period.values(key, dataset.codes.get(key[0], ()), segment), dataset.weights[rows]):
                yield Mean(column=key[0], level=key[1], segment=segment, **found._asdict())


def size_drift(comparison: Comparison, numbers: Iterable[int]) -> pd.DataFrame:
    """By segment: its share `before` and `after`, and whether that `changed` beyond chance."""
    found = {number: comparison.size(number) for number in (*sorted(numbers), NO_SEGMENT)}
    table = pd.DataFrame(found.values(), list(found)).rename_axis("segment")
    table = table[(table["before"] + table["after"] > 0) | (table.index != NO_SEGMENT)]
    # A rule that misplaced some of its own rows would misplace as many now.
    beyond = (table["after"] - table["before"]).abs() > comparison.unsure
    return table[["before", "after"]].assign(changed=beyond & (table["p"] < CHANCE / len(table)))


def outcome_drift(comparison: Comparison, dataset: Dataset, keys: list[Key], numbers: list[int]) -> pd.DataFrame:
    """A row per outcome or value: overall, where `segment` is missing, and in each segment."""
    guide = comparison.model.preparation.guide  # it flatters the segments of the rows that it learned from
    rows = [
        (*key, segment, *comparison.mean(key, dataset.codes.get(key[0], ()), segment))
        for key in keys
        for segment in (None, *([] if guide and guide.outcome == key[0] else numbers))
    ]
    table = pd.DataFrame(rows, columns=["column", "level", "segment", *Change._fields]).astype({"segment": "Int64"})
    overall = table["segment"].isna()  # half of the chance goes to these
    changed = table["p"] * np.where(overall, overall.sum(), (~overall).sum()) < CHANCE / 2
    return table.drop(columns=["effect", "p"]).assign(changed=changed)


def column_drift(comparison: Comparison, skipped: Container[str]) -> pd.DataFrame:
    """A row per building number and category, the most changed first.

    `before` and `after` are the shares that moved most: of rows in a `level`, or `above` a value, or, with neither,
    of missing values, codes and unknown levels. `drift` is "none" unless a share or the mean is beyond chance.
    """
    preparation, baseline = comparison.model.preparation, comparison.model.baseline
    chance = CHANCE / len(preparation.columns)
    rows = [number_drift(comparison, step, chance) for step in preparation.numbers if step.column not in skipped]
    for step in preparation.categories:
        parts = np.eye(len(step.levels) + 1, dtype=bool)
        counts = np.array(baseline.categories[step.column])
        found = _parts(comparison, step.column, step.positions, counts, parts, chance)
        # Of a long list, the model has the levels that happened to be common then. New rows have more of the others.
        shares = counts[:-1] / counts.sum()
        lucky = shares[shares * comparison.earlier_size(counts) < 4 * FEWEST].sum() if counts[-1] else 0
        if found["part"] == len(step.levels) and 0 < found["after"] - found["before"] <= lucky:
            found["effect"] = 0
        rows.append(found | {"level": [*step.levels, None][found["part"]], "mean_changed": False})
    table = pd.DataFrame(rows, columns=[*FIELDS, "effect"])
    table["drift"] = np.select(
        [table["effect"] == 0, (table["effect"] >= LARGE) | (table["psi"] >= LARGE_INDEX)],
        ["none", "large"],
        "moderate",
    )
    return table.sort_values(["effect", "psi"], ascending=False, kind="stable", ignore_index=True)[FIELDS]


def number_drift(comparison: Comparison, step: NumberStep, chance: float) -> dict[str, Any]:
    spread, now = comparison.model.baseline.numbers[step.column], comparison.now
    cuts = len(spread.cuts)

    def bins(column: pd.Series) -> Rows:
        return np.where(np.isnan(values := amounts(step, column)), -1, np.searchsorted(spread.cuts, values))

    parts = np.triu(np.ones((cuts + 1, cuts + 2), bool), 1)
    parts[:-1, -1] = False  # above each cut, and then blank
    found = _parts(comparison, step.column, bins, spread.counts, parts, chance / 2)
    mean = Change() if step.circle else comparison.mean((step.column, None), step.codes)
    values, weights = amounts(step, now.table[step.column]), np.asarray(now.weights)
    known = ~np.isnan(values) & (weights > 0)
    enough = known.sum() >= FEWEST
    median = np.quantile(values[known], 0.5, weights=weights[known], method="inverted_cdf") if enough else np.nan
    found |= {"above": [*spread.cuts, None][found["part"]], "median_before": spread.median, "median_after": median}
    found |= {"mean_before": mean.before, "mean_after": mean.after, "mean_changed": mean.p < chance / 2}
    return found | {"effect": max(found["effect"], abs(mean.effect) * found["mean_changed"])}


def _parts(
    comparison: Comparison, column: str, place: Callable[[pd.Series], Rows], counts: Any, parts: Any, chance: float
) -> dict[str, Any]:
    """Test the share of the rows in each of `parts`, which are masks of the bins. Blanks come last, and win a tie."""
    periods = [own for own in (comparison.then, comparison.now) if own and column in own.table]
    bins = {period: place(period.table[column]) % len(counts) for period in periods}
    then, now = np.array(counts), np.bincount(bins[comparison.now], comparison.now.weights, len(counts))
    then, now, size = then / then.sum(), now / now.sum(), comparison.earlier_size(counts)

    def change(part: Mask) -> Change:
        stored = Moments.share(then[part].sum(), size)
        return comparison.change(lambda period: part[bins[period]] * 1.0, column, stored)

    # Only what might be sizeable is tested. So a level that under five rows have is not named.
    gaps, larger = (
        np.abs(parts @ (now - then)),
        np.maximum(parts @ then * size, parts @ now * len(bins[comparison.now])),
    )
    tried = [at for at in range(len(parts) - 1) if larger[at] >= FEWEST and gaps[at] >= SIZEABLE**2 / 4]
    changes = {at: change(parts[at]) for at in (len(parts) - 1, *tried)}
    clear = {at: own for at, own in changes.items() if own.p < chance / len(parts)}
    most, largest = max((clear or changes).items(), key=lambda own: round(abs(own[1].after - own[1].before), 9))
    a, b = (own + 0.5 / size for own in (then, now))  # half a row in each bin keeps an empty one finite
    found = {"column": column, "psi": (b - a) @ np.log(b / a), "effect": abs(largest.effect) * bool(clear)}
    return found | {"part": most, "before": largest.before, "after": largest.after}


def _shares(values: Vector, weights: Any) -> Vector:
    return (own := weights * ~np.isnan(values)) / own.sum()
