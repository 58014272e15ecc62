"""Who is in each segment, in the original units, against the whole population.

Differences are effect sizes on ranks, so that one wild value or a long tail neither makes nor hides one. There are no
p-values: they would be invalid for the columns that built the segments.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.assignment import GroupTotals, clusters, group_totals
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.shapes import Curves, curves
from clusterlab.analysis.topics import Topic, topics
from clusterlab.core.cache import cached
from clusterlab.core.dtypes import TEXT
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Labels, Mask, Rows, Vector, effective_size
from clusterlab.data.dataset import Column, Dataset
from clusterlab.data.privacy import FEWEST, common_levels, disclosable, people
from clusterlab.data.varclus import correlations
from clusterlab.io.casting import as_numbers, without_codes

NOTABLE = 0.45  # in standard deviations: about the smallest difference that one sees in a chart
LEANING = 0.55  # the effect from which the median alone is worth a mention
NOTABLE_SHARE = 0.1  # a category must differ by ten points, or
NOTABLE_LIFT = 2.0  # be twice as common
CHANCE = 3.0  # standard errors that a difference must exceed, so that small segments get no invented traits
MANY_LEVELS = 50  # of more levels than this some would stand out by chance, so the bar rises
CORRELATION_ROWS = 5_000
NET = 0.8  # where losses leave less than this of a total, shares of it run past 100% and say nothing

FIELDS = [
    *("segment", "column", "level", "builds", "rows", "mean", "median", "low", "high", "share"),
    *("overall_mean", "overall_median", "overall_low", "overall_high", "overall_share"),
    *("rank", "rank_low", "rank_high", "effect", "direction"),
]

PRODUCT_LIFT = 1.25
SURPRISE = 4.0  # standard errors; high, because thousands of products are each given a chance to stand out
MOST_PRODUCTS = 4


@dataclass(frozen=True)
class Trait:
    """How one segment stands on one number, or on one level of a category. `ProfileStats` explains the figures."""

    place: int  # in the profile's table, which follows the input's columns
    column: str
    is_level: bool
    level: str  # empty for a number
    builds: bool
    mean: float
    median: float
    low: float
    high: float
    share: float
    overall_mean: float
    overall_median: float
    overall_low: float
    overall_high: float
    overall_share: float
    rank_low: float
    rank_high: float
    effect: float
    direction: int
    extreme: bool  # no segment goes further this way
    leaning: bool  # a long tail puts it above everyone's median yet below their mean, or the reverse


@dataclass(frozen=True, eq=False)
class ProfileStats:
    """`table` has a row per segment and number, or per segment and level of a category.

    At least 80% of a segment's known values lie from `low` to `high`. `rank` is its members' mean percentile in the
    population, and `rank_low` and `rank_high` those of `low` and `high`. `effect` is the difference from the
    population in standard deviations; `direction` is +1 or -1 where that is large and beyond chance, and otherwise 0.
    There is no row for what under five people have.
    """

    rows: int
    sizes: pd.Series  # by segment number: a count of rows, as `rows` is here and in `table`
    all_shares: pd.Series  # as `all_sizes`, but of the row weights, which every other figure follows too
    effective: float  # the sample size
    table: pd.DataFrame
    drivers: pd.Series  # by column, strongest first: the share of its variation that lies between segments
    correlation: pd.DataFrame  # between the numbers' ranks
    withheld: frozenset[int]  # the segments, and perhaps -1, that hold too few people to have any figure but a size
    value_shares: pd.Series | None  # NaN for the withheld; the others then share the rest
    topics: dict[int, Topic]
    curves: list[Curves]
    coded: dict[str, Vector]  # by column, the rows of each segment, then of none, that hold a code; `table` omits them

    @cached_property
    def traits(self) -> dict[int, list[Trait]]:
        return _traits(self.table, self.coded, self.sizes.index.tolist())

    @cached_property
    def peers(self) -> dict[tuple[str, str], dict[int, Trait]]:
        """The same traits by column and level, and then by segment."""
        peers: dict[tuple[str, str], dict[int, Trait]] = {}
        for segment, traits in self.traits.items():
            for trait in traits:
                peers.setdefault((trait.column, trait.level), {})[segment] = trait
        return peers

    @cached_property
    def links(self) -> dict[str, dict[str, float]]:
        """`correlation`, for the thousands of look-ups that naming makes."""
        return self.correlation.to_dict()

    @property
    def shares(self) -> pd.Series:
        return self.all_shares[self.sizes.index]

    @property
    def unassigned(self) -> int:
        return self.rows - int(self.sizes.sum())

    @property
    def all_sizes(self) -> pd.Series:
        """`sizes`, and then the rows in no segment if there are any."""
        return pd.concat([self.sizes, pd.Series({NO_SEGMENT: self.unassigned})]) if self.unassigned else self.sizes

    def of(self, segment: int) -> pd.DataFrame:
        """A segment's rows of the table, the largest difference first."""
        own = self.table[self.table["segment"] == segment]
        return own.sort_values("effect", key=np.abs, ascending=False, kind="stable")

    def columns(self, *, builds: bool | None = None, numbers: bool = False) -> list[str]:
        """Column names, those that most set the segments apart first."""
        table = self.table[self.table["level"].isna()] if numbers else self.table
        wanted = set(table["column"] if builds is None else table["column"][table["builds"] == builds])
        return [name for name in self.drivers.index if name in wanted]

    def varied(self, columns: list[str], count: int) -> list[str]:
        """`count` of `columns` that set the segments apart, passing over near-copies of those already taken."""
        taken: list[str] = []
        links = self.correlation.abs().reindex(index=columns, columns=columns, fill_value=0)
        while len(taken) < min(count, len(columns)):
            echo = links[taken].max(axis=1).fillna(0)
            taken.append((self.drivers[columns] * (1 - echo**3)).drop(taken).idxmax())
        return taken


@cached
def profile(fits: Fits, choice: Choice, value: str | None, fewest: int) -> ProfileStats:
    """Sizes, means and shares cover every row. Medians, ranges and ranks are those of the rows in memory.

    A segment's figure needs the `fewest` people.
    """
    grouped = group_totals(fits, choice.spec).regrouped(choice.numbers)
    totals = grouped.weights[:, 0]
    segments = np.flatnonzero(totals[:-1])
    dataset, labels = fits.view(choice.spec).dataset, choice.relabel(clusters(fits, choice.spec))
    who = people(dataset)

    def allowed(known: Any = True) -> tuple[Mask, Mask]:
        rows = known & (dataset.weights > 0)
        return disclosable(labels[rows], who[rows], len(totals) - 1, fewest)

    if value is not None:
        sums, (shown, _) = grouped.columns[value][:, 1::2].sum(axis=1), allowed(dataset.table[value].notna().to_numpy())
        shares = _value_shares(np.where(shown | (sums == 0), sums, np.nan), segments)
        return replace(profile(fits, choice, None, fewest), value_shares=shares)
    shown, covered = allowed()
    # The rows that shaped a guide flatter its outcome, which `outcomes` cross-validates instead.
    guided = fits.view(choice.spec).preparation.guide is not None
    columns = [own for own in dataset.columns if own.name in grouped.columns and not (guided and own.guides)]

    def amounts(rows: Dataset, name: str, step: int = 1) -> Vector:
        return without_codes(as_numbers(rows.table[name].iloc[::step]), dataset.codes.get(name, ()))

    def summarise(column: Column) -> tuple[list[dict[str, Any]], float]:
        if column.role != "category":
            weights = None if dataset.drawn is None else dataset.weights
            values = amounts(dataset, column.name)
            own = allowed(~np.isnan(values)) if np.isnan(values).any() else (shown, covered)
            records, explained = _number(column.name, values, weights, labels, who, grouped, *own)
        else:
            records, explained = _category(dataset.table[column.name], who, grouped, shown, covered)
        return [{**record, "column": column.name, "builds": column.use == "builds"} for record in records], explained

    summaries = each(summarise, columns)
    table = pd.DataFrame([record for records, _ in summaries for record in records], columns=FIELDS)
    drivers = pd.Series([explained for _, explained in summaries], [c.name for c in columns], dtype=float)
    resample = dataset.resample()
    step, listed = 1 + len(resample) // CORRELATION_ROWS, [*segments, *[NO_SEGMENT] * bool(grouped.sizes[-1])]
    numbers = pd.DataFrame({c.name: amounts(resample, c.name, step) for c in columns if c.role != "category"})
    to_rows = covered * grouped.sizes / np.where(totals > 0, totals, 1)
    return ProfileStats(
        rows=int(grouped.sizes.sum()),
        sizes=pd.Series(grouped.sizes[segments], segments),
        all_shares=pd.Series(totals[listed] / totals.sum(), listed),
        effective=grouped.effective(),
        table=table.astype({"level": TEXT, "builds": bool, "effect": float}),
        drivers=drivers.sort_index().sort_values(ascending=False, kind="stable"),
        correlation=_rank_correlation(numbers),
        withheld=frozenset(int(own) for own in listed if not shown[own]),
        value_shares=None,
        topics=topics(fits, choice),
        curves=curves(fits, choice, fewest),
        coded={name: grouped.columns[name][:, 2] * to_rows for name in dataset.codes},
    )


def _traits(table: pd.DataFrame, coded: dict[str, Vector], segments: list[int]) -> dict[int, list[Trait]]:
    """A leaning row has no direction in `table`, since "higher" would mislead. It is given one here."""
    sign, effects = np.sign(table["effect"]), table.groupby(["column", "level"], dropna=False)["effect"]
    by_median = sign * (table["median"] - table["overall_median"]) > 0
    leaning = (table["direction"] == 0) & (table["effect"].abs() >= LEANING) & by_median
    table = table.assign(
        place=table.index,
        is_level=table["level"].notna(),
        level=table["level"].fillna(""),
        leaning=leaning,
        direction=table["direction"].mask(leaning, sign).astype(int),
        extreme=table.index.isin([*effects.idxmax(), *effects.idxmin()]),
    )
    traits: dict[int, list[Trait]] = {segment: [] for segment in segments}
    for row in table.to_dict("records"):
        mostly_coded = row["column"] in coded and row["rows"] < coded[row["column"]][row["segment"]]
        if not mostly_coded:  # what a few members have says nothing of the segment
            traits[row["segment"]].append(Trait(**{field.name: row[field.name] for field in fields(Trait)}))
    return traits


def _number(
    name: str,
    values: Vector,
    weights: Vector | None,
    labels: Labels,
    who: Rows,
    grouped: GroupTotals,
    shown: Mask,
    covered: Mask,
) -> tuple[list[dict[str, Any]], float]:
    known, sums = grouped.columns[name].T[:2] * covered
    order = np.argsort(values)
    order = order[(np.isfinite(values) & covered[labels] & (True if weights is None else weights > 0))[order]]
    values, labels, who, weights = values[order], labels[order], who[order], None if weights is None else weights[order]
    if not len(values):
        return [], 0.0
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    ties = np.diff(np.r_[starts, len(values)])
    tied = ties if weights is None else np.add.reduceat(weights, starts)
    ranks = np.repeat(tied.cumsum() - tied / 2, ties) * (100 / tied.sum())
    spread = (ranks.std() if weights is None else np.sqrt(tied @ (ranks[starts] - 50) ** 2 / tied.sum())) or np.inf
    overall = _typical(values, weights, who) | {"mean": sums.sum() / known.sum()}
    records, between = [], 0.0
    for segment in np.flatnonzero(shown[:-1]):
        members = np.flatnonzero(labels == segment)
        theirs, size, rest = None, float(len(members)), float(len(values) - len(members))
        if weights is not None:
            theirs = weights[members]
            size, rest = effective_size(theirs), effective_size(weights[labels != segment])
        own = _typical(values[members], theirs, who[members]) | {"mean": sums[segment] / known[segment]}
        own_ranks = _typical(ranks[members], theirs)
        effect = (own_ranks["mean"] - 50) / spread
        sign = np.sign(effect)
        # "Higher" must hold however a sceptic checks it: by rank, by mean and by median.
        agreed = sign * (own["mean"] - overall["mean"]) > 0 and sign * (own["median"] - overall["median"]) >= 0
        notable = agreed and abs(effect) >= NOTABLE and beyond_chance(effect, size, size + rest)
        between += (size if theirs is None else theirs.sum()) * effect**2
        records.append(
            {"segment": segment, "rows": int(grouped.counts[name][segment, 0]), **own}
            | {f"overall_{figure}": number for figure, number in overall.items()}
            | {"rank": own_ranks["mean"], "rank_low": own_ranks["low"], "rank_high": own_ranks["high"]}
            | {"effect": effect, "direction": int(sign) if notable else 0}
        )
    return records, between / tied.sum()


def _typical(ordered: Vector, weights: Vector | None, who: Rows | None = None) -> dict[str, float]:
    """With weights, the figures that repeating each row so often would give."""
    n = len(ordered)
    low, lower, upper, high = n // 10, (n - 1) // 2, n // 2, n - 1 - n // 10
    if weights is not None:
        reached = (weights.cumsum() / weights.sum()).round(11)
        (low, upper), (lower, high) = reached.searchsorted([0.1, 0.5], "right"), reached.searchsorted([0.5, 0.9])
    ends = float(ordered[low]), float(ordered[high])
    if who is not None:
        ends = _range_end(ordered, who, low, ends[1]), 0 - _range_end(-ordered[::-1], who[::-1], n - 1 - high, -ends[0])
    mean, median = float(np.average(ordered, weights=weights)), float(ordered[lower] + ordered[upper]) / 2
    return {"mean": mean, "median": median, "low": ends[0], "high": ends[1]}


def _range_end(ordered: Vector, who: Rows, at: int, far_end: float) -> float:
    """The value `at` a range's lower end; or a round one below, if it is the lowest person's or that of a few apart."""
    end, span = float(ordered[at]), float(far_end - ordered[at])
    if not span or len(pd.unique(who[: ordered.searchsorted(end, "right")])) >= FEWEST:
        return end
    if (who[: at + 1] != who[0]).any() and np.diff(ordered[at : len(ordered) // 2 + 1]).max(initial=0) < span / 2:
        return end
    step = max(own for times in (1, 2, 5) if (own := times * 10.0 ** np.floor(np.log10(span / 3))) <= span / 2.9)
    return float(f"{np.floor(round(end / step, 9)) * step:.12g}")


def _category(
    values: pd.Series, who: Rows, grouped: GroupTotals, shown: Mask, covered: Mask
) -> tuple[list[dict[str, Any]], float]:
    """Shares are of all the segment's rows, so that "30% of them" needs no footnote about blanks."""
    name, levels = str(values.name), values.cat.categories
    by_level, sizes, held = grouped.columns[name], grouped.weights[:, 0], grouped.counts[name].astype(int)
    totals, rows = covered @ by_level, covered @ sizes
    common = common_levels(values, who) & (covered @ held >= FEWEST)
    named = [at for at in np.argsort(-totals, kind="stable") if common[at] and totals[at] / rows < 1 - 1e-12]
    caution = np.sqrt(1 + 2 * np.log(max(len(named) / MANY_LEVELS, 1)) / CHANCE**2)
    overall = totals[named] / rows
    records, between = [], np.zeros(len(named))
    for segment in np.flatnonzero(shown[:-1]):
        counts, shares = held[segment, named], by_level[segment, named] / sizes[segment]
        size, rest = grouped.effective(segment), grouped.effective(np.arange(len(sizes)) != segment)
        effects = (shares - overall) / np.sqrt(overall * (1 - overall))
        large = (abs(shares - overall) >= NOTABLE_SHARE) | (shares >= NOTABLE_LIFT * overall)
        notable = large & beyond_chance(effects / caution, size, size + rest) & ((effects < 0) | (counts >= FEWEST))
        between += sizes[segment] * effects**2 / rows
        records += [
            {"segment": segment, "level": str(levels[level]), "rows": counts[i], "share": shares[i]}
            | {"overall_share": overall[i], "effect": effects[i], "direction": int(np.sign(effects[i]) * notable[i])}
            for i, level in enumerate(named)
        ]
    return records, float(np.average(between, weights=overall)) if named else 0.0


def beyond_chance(effect: Any, members: Any, rows: float) -> Any:
    """Against drawing `members` of `rows` at random. Tiny tables, where nothing could pass, get a lower bar."""
    return abs(effect) * np.sqrt(members * rows / np.maximum(rows - members, 1)) >= min(CHANCE, np.sqrt(rows) / 3)


def _rank_correlation(numbers: pd.DataFrame) -> pd.DataFrame:
    """One matrix product, with missing values in the middle; pandas would take each pair of columns in turn."""
    ranks = numbers.rank()
    matrix = correlations(ranks.fillna(ranks.mean()).fillna(0).to_numpy().T) if len(numbers.columns) else None
    return pd.DataFrame(matrix, numbers.columns, numbers.columns, dtype=float)


def _value_shares(sums: Vector, segments: Labels) -> pd.Series | None:
    """If the rows in no segment have a share that is withheld, it is listed too."""
    listed, total = [*segments, *[NO_SEGMENT] * bool(np.isnan(sums[-1]))], np.nansum(sums)
    return pd.Series(sums[listed] / total, listed) if total > NET * np.nansum(abs(sums)) else None


def favourites(purchases: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Per segment, the best few: `product`, the `share` of the segment that bought it and the `overall_share`.

    `purchases` has a line per `row` (a position in `labels`) and `product`. Heavy buyers buy more of everything, so a
    product must also take a larger part of the segment's range of purchases than of everyone's.
    """
    bought = purchases.assign(segment=labels[purchases["row"]])
    table = bought.groupby(["segment", "product"], observed=True).size().rename("buyers").reset_index()
    everyone, breadth = (table.groupby(by, observed=True)["buyers"].transform("sum") for by in ("product", "segment"))
    part = breadth / len(bought)
    table["share"] = table["buyers"] / table["segment"].map(pd.Series(labels).value_counts())
    table["overall_share"] = everyone / len(labels)
    table["surprise"] = (table["buyers"] - everyone * part) / np.sqrt(everyone * part * (1 - part))
    unusual = (table["surprise"] >= SURPRISE) & (table["share"] >= PRODUCT_LIFT * table["overall_share"])
    table = table[unusual & (table["buyers"] >= FEWEST) & (table["segment"] != NO_SEGMENT)]
    best = (
        table.sort_values(["segment", "surprise", "product"], ascending=[True, False, True])
        .groupby("segment")
        .head(MOST_PRODUCTS)
    )
    return best[["segment", "product", "share", "overall_share"]].reset_index(drop=True)
