"""Who is in each segment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.members import central_first
from clusterlab.analysis.profile import ProfileStats, favourites
from clusterlab.analysis.segment_rules import segment_rules
from clusterlab.analysis.stability import GRADES
from clusterlab.analysis.topics import texts_of
from clusterlab.core.errors import require_known
from clusterlab.core.wording import beside, capital, listed, percent, quoted, spanning
from clusterlab.data.privacy import look_alikes, people
from clusterlab.data.text import PRIVATE
from clusterlab.plot.scatter import principal_plane
from clusterlab.render.blocks import MOST_CARDS, Card, Figure, Span
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps import overview, themes
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Solution, Step
from clusterlab.text import personas, subjects
from clusterlab.text.naming import telling
from clusterlab.text.reasons import grade
from clusterlab.text.vocabulary import Vocabulary

MOST_PAIRED = 4
MOST_LINES = 18
MOST_PROFILED = 10
RELATED = 0.3  # the rank correlation from which two measures are said to move together

FEWEST_BUYERS = 0.05  # of a segment; what fewer buy is no offer for all of it, however unusual
MOST_RANGES = 7
MOST_LEVELS = 4
MOST_EXAMPLES, LONGEST_EXAMPLE = 3, 200
ON_RANGES = (
    "“Most of them” is the range that holds at least eight in ten of a segment, and “Everyone” the same for the "
    "whole population. The bar ranks that range among everyone, in colour only where the segment really differs. "
)
ON_DOTS = "The dots are drawn at random about groups of five or more alike, so that none shows anyone's own values. "
ON_RULES = "Each rule was made on some of the rows and tested on the rest."


class Profile(Step):
    """Each segment against the whole population. Its methods each give one exhibit."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.numbers, self.vocabulary, self.names = solution.profile, solution.vocabulary, solution.names

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment and number (`mean`, `median`, `low` to `high`) or category level (`share`).

        `effect` is the difference from everyone in standard deviations of rank. `direction` is its sign where it is
        large and beyond chance, and otherwise 0. Codes such as 999 are left out, and dates are days since 1970.
        """
        table = self.numbers.table.sort_values("segment", kind="stable", ignore_index=True)
        table.insert(1, "segment_name", table["segment"].map(self.names))
        return table

    @property
    def sentences(self) -> dict[int, str]:
        """A plain description of each segment."""
        return {segment: personas.sentence(self.numbers, self.vocabulary, segment) for segment in self.names}

    @property
    def products(self) -> pd.DataFrame:
        """For transactions with a product column, what each segment buys unusually often."""
        purchases = self.solution.dataset.purchases
        if purchases is None:
            return pd.DataFrame(columns=["segment", "product", "share", "overall_share"])
        table = favourites(purchases, self.solution.input_labels.to_numpy())
        return table[table["share"] >= FEWEST_BUYERS].reset_index(drop=True)

    def exhibits(self) -> Sequence[Exhibit]:
        return [overview.segments(self.solution), self.curves(), self.heatmap()]

    def cards(self) -> Exhibit:
        """A card per segment: size, outcomes, your annotations, typical ranges, members, a simple rule and questions.

        A page shows more than twelve as the rows of a table.
        """
        return _cards(self.solution, self.products)

    def outcomes(self) -> Exhibit:
        """Every outcome by segment in one table, if there is more than the one that the summary gives."""
        outcomes = Outcomes(self.solution)
        return outcomes.rates() if len(outcomes.shown) > 1 else Exhibit()

    def sizes(self) -> Exhibit:
        """The number and share of rows in each segment."""
        sizes, shares, noun = self.numbers.sizes, self.numbers.shares, self.vocabulary.noun
        largest, smallest = percent(shares.max()), percent(shares.min())
        heading = f"The largest segment holds {largest} of {noun}, the smallest {smallest}"
        if largest == smallest:
            heading = f"Every segment holds {largest} of {noun}"
        each = [f"{quoted(self.names[segment])} {size:,}" for segment, size in sizes.items()]
        return self._exhibit(
            heading, Figure(partial(plot.sizes, self)), caption=f"Number of {noun}: {listed(each, 3)}."
        )

    def curves(self) -> Exhibit:
        """Each segment's average along any series that builds, period by period."""
        if not (found := [own for own in self.numbers.curves if own.shapes]):
            return Exhibit()
        gaps, series = found[0].mean.max(axis=1) - found[0].mean.min(axis=1), found[0].series
        table = pd.concat(
            pd.DataFrame({name: getattr(own, name).stack() for name in ("mean", "low", "high")}) for own in found
        )
        return self._exhibit(
            f"The segments' curves lie furthest apart {subjects.span(series, [int(gaps.argmax())])}",
            *(Figure(partial(plot.series, self, block=own.series.name)) for own in found),
            caption=f"The line is a segment's average, {subjects.SCALES[found[0].method]}, and the band holds its "
            f"middle half. The grey line is that of all {self.vocabulary.noun}.",
            table=table.rename_axis(["column", "segment"]).reset_index(),
        )

    def heatmap(self) -> Exhibit:
        """Each segment's median, or its share of a category, on the columns that differ most."""
        if merged := themes.of(self.solution):
            return replace(Profile(merged).heatmap(), about=self.solution)
        profile, vocabulary = self.numbers, self.vocabulary
        if not (columns := profile.columns()[:MOST_LINES]):
            return Exhibit()
        leader, total = columns[0], len(profile.columns())
        numbers = profile.table[profile.table["level"].isna() & (profile.table["column"] == leader)]
        medians = numbers["median"]
        if medians.nunique() > 2 or (numbers["overall_median"] > numbers["overall_low"]).any():
            ends = spanning(vocabulary.amount(leader, medians.min()), vocabulary.amount(leader, medians.max()))
            figures = vocabulary.with_unit(leader, ends)
            heading = f"The widest gap is in {vocabulary.phrase(leader)}, where typical members span {figures}"
        else:
            degree = "closely" if profile.drivers[leader] > 0.5 else "only in part"
            heading = f"The segments line up {degree} with {vocabulary.phrase(leader)}"
        caption = (
            "The middle (median) member's value, unless marked, or the share in a category. "
            "Orange is above the whole population and purple below; the deeper, the further."
        )
        if total > len(columns):
            caption += f" These are the {len(columns)} of {total} measures that differ most."
        figure = Figure(partial(plot.heatmap, self, columns=columns))
        return self._exhibit(heading, figure, caption=caption, table=self.table)

    def against_total(self) -> Exhibit:
        """The segment profile plot."""
        if not (columns := self.numbers.columns(numbers=True)[:MOST_PROFILED]):
            return Exhibit()
        shown = self.numbers.table[self.numbers.table["column"].isin(columns)]
        furthest = shown["effect"].pow(2).groupby(shown["segment"]).sum().idxmax()
        return self._exhibit(
            f"{quoted(self.names[furthest])} is the segment furthest from the average",
            Figure(partial(plot.profiles, self, columns=columns)),
            caption="Where each segment ranks among everyone: the dot is its average member and the bar covers eight "
            "in ten. Only real differences are in colour.",
            table=self.table,
        )

    def drivers(self) -> Exhibit:
        """Which columns the segments differ on: the share of each one's variance, in ranks, between segments."""
        profile = self.numbers
        if len(columns := profile.columns()[:MOST_LINES]) < 2:
            return Exhibit()
        building = profile.drivers[profile.columns(builds=True) or profile.columns()]
        leaders = building[building >= 0.8 * building.iloc[0]].index
        named = listed(map(self.vocabulary.phrase, leaders), 3)
        heading = f"The segments differ most in {named}"
        if len(leaders) == len(building) > 1:
            heading = capital(f"{named} {'both' if len(leaders) == 2 else 'all'} shape the segments")
        return self._exhibit(
            heading,
            Figure(partial(plot.drivers, self, columns=columns)),
            caption="How much of each measure's variation lies between segments rather than within them. "
            "Pale bars are measures that describe the segments but did not build them.",
            table=profile.drivers.rename("explained").rename_axis("column").reset_index(),
        )

    def pairs(self, columns: Sequence[str] | None = None, *, coloured: bool = True) -> Exhibit:
        """The pair plot of `columns`, by default four unlike ones that separate the segments."""
        columns = [columns] if isinstance(columns, str) else [str(name) for name in columns or self._telling_columns()]
        if not columns:
            return Exhibit()
        rows, ranked = self._rows(columns), [name for name in self.numbers.columns() if name in columns] or columns
        opening = "Seen two measures at a time, the segments part most on" if ranked[1:] else "The segments along"
        heading = f"{opening} {listed(map(self.vocabulary.phrase, ranked[:2]))}"
        caption = (
            f"How the {self.vocabulary.noun} are spread on each pair of measures; the diagonal counts them along one. "
            f"{ON_DOTS}Any long tail is compressed."
        )
        labels = self.solution.sample_labels if coloured else None
        figure = Figure(partial(plot.pairs, rows, labels, columns=list(rows.columns), names=self.names))
        return self._exhibit(
            heading if coloured else f"Before grouping: {self._link(columns)}", figure, caption=caption
        )

    def projection(self) -> Exhibit:
        """All the building columns on one flat map, by principal component analysis (PCA)."""
        if merged := themes.of(self.solution):
            return replace(Profile(merged).projection(), about=self.solution)
        X = self.solution.sample.points.X
        if X.shape[1] < 2:
            return Exhibit()
        plane, kept = principal_plane(X)
        caption = f"{ON_DOTS}All the measures are flattened to two by principal component analysis (PCA)."
        if kept < 0.9:
            caption += " Segments that overlap here may lie apart in directions that the map leaves out."
        heading = f"One flat map shows {percent(min(round(kept, 2), 1))} of what sets the {self.vocabulary.noun} apart"
        dots = self._dots(pd.DataFrame(plane)).dropna()
        if dots.empty:
            return Exhibit()
        figure = Figure(partial(plot.projection, dots, self.solution.sample_labels[dots.index], names=self.names))
        return self._exhibit(heading, figure, caption=caption)

    def cube(self) -> Exhibit:
        """Recency, frequency and monetary value in three dimensions, when those build the segments."""
        if not self.vocabulary.rfm or self.numbers.table.empty:
            return Exhibit()
        rows, spend = self._rows(["recency", "frequency", "monetary"]), self.numbers.table.query("column == 'monetary'")
        return self._exhibit(
            f"{quoted(self.names[spend.loc[spend['median'].idxmax(), 'segment']])} holds the highest spenders",
            Figure(partial(plot.cube, rows, self.solution.sample_labels, names=self.names)),
            caption=f"The {self.vocabulary.noun} by how recently, how often and how much they bought. "
            f"{ON_DOTS}Long tails are compressed.",
        )

    def _link(self, columns: list[str]) -> str:
        """The strongest rank correlation among `columns`, in words."""
        related = self.numbers.correlation.index.intersection(columns)
        links = self.numbers.correlation.loc[related, related].stack()
        links = links[[first < second for first, second in links.index]]
        if links.empty:
            return f"how the {self.vocabulary.noun} are spread"
        if links.abs().max() < RELATED:
            return "the main measures are only weakly related"
        first, second = links.abs().idxmax()
        verb = "rise together" if links[first, second] > 0 else "move in opposite directions"
        return f"{self.vocabulary.phrase(first)} and {self.vocabulary.phrase(second)} {verb}"

    def _telling_columns(self) -> list[str]:
        """Numbers if there are two, in the table's order."""
        ranked = self.numbers.columns(builds=True, numbers=True)
        taken = self.numbers.varied(ranked if len(ranked) > 1 else self.numbers.columns(builds=True), MOST_PAIRED)
        return [name for name in self.solution.dataset.names() if name in taken]

    def _rows(self, columns: Sequence[str]) -> pd.DataFrame:
        dataset = self.solution.sample.dataset
        require_known("column", columns, dataset.table.columns)
        missing = {name: dict.fromkeys(codes, float("nan")) for name, codes in dataset.codes.items()}
        return self._dots(dataset.table[list(columns)].replace(missing)).rename(columns=self.vocabulary.labels)

    def _dots(self, rows: pd.DataFrame) -> pd.DataFrame:
        return look_alikes(rows, self.solution.sample_labels, people(self.solution.sample.dataset))


def _cards(solution: Solution, products: pd.DataFrame) -> Exhibit:
    """`products` are the favourites of each segment."""
    profile, vocabulary, names, value = solution.profile, solution.vocabulary, solution.names, solution.context.value
    rules, made = segment_rules(solution.fits, solution.choice), []
    outcomes = Outcomes(solution)
    # A card states its outcomes, so it need not ask about them too.
    open_to_question = replace(profile, table=profile.table[~profile.table["column"].isin(outcomes.measures)])
    order = dict.fromkeys(overview.order(solution), "")
    if merged := themes.of(solution):
        titles = {theme: f"{name} ({percent(merged.profile.shares[theme])})" for theme, name in merged.names.items()}
        order = {topic: titles[theme] for theme, own in themes.topics_in(solution, merged).items() for topic in own}
    for segment, theme in order.items():
        rows = profile.sizes[segment]
        size = f"{vocabulary.count(rows)} · {percent(profile.shares[segment])} of all"
        size += ", weighted" * bool(solution.dataset.row_weight)
        if value and profile.value_shares is not None and pd.notna(profile.value_shares[segment]):
            size += f" · {percent(profile.value_shares[segment])} of {vocabulary.phrase(value)}"
        facts = {
            "More often": _levels(profile, vocabulary, segment, 1),
            "Less often": _levels(profile, vocabulary, segment, -1),
            "Codes, left out of the figures": _codes(profile, vocabulary, segment),
            "Could recommend": _products(products[products["segment"] == segment]),
            "How to spot them": personas.describe_rule(rules[segment], vocabulary) if rules else "",
            "Stability": _stability(solution.stability[segment]),
        }
        sentence, ranges = personas.sentence(profile, vocabulary, segment), _ranges(profile, vocabulary, segment)
        questions = personas.questions(open_to_question, vocabulary, segment, names, value)
        known = {title: fact for title, fact in facts.items() if fact and segment not in profile.withheld}
        readings = [own for measure in outcomes.shown if (own := outcomes.reading(measure, segment))]
        said = {**dict(solution.annotation(segment)), "theme": theme}
        said["members"] = overview.members(solution, segment) | _examples(solution, segment)
        made.append(Card(segment, names[segment], size, sentence, ranges, known, questions, readings, **said))
    caption = (ON_RANGES if profile.columns(numbers=True) else "") + (ON_RULES if rules else "")
    if len(made) > MOST_CARDS:
        caption = ""
    if outcomes.lead:
        caption = f"{caption} {outcomes.caption}".strip()
    return Exhibit(caption=caption, blocks=made, about=solution)


def _examples(solution: Solution, segment: int) -> dict[str, list[str]]:
    """Its most central texts, if the study has `examples`, without addresses and reference numbers."""
    if not solution.context.settings.examples or (texts := texts_of(solution.dataset)) is None:
        return {}
    rows = central_first(solution.fits, solution.choice)
    central = texts.take(rows[solution.labels[rows] == segment]).dropna().unique()
    masked = (PRIVATE.sub("…", text) for text in central[:MOST_EXAMPLES])
    shown = [quoted(text[:LONGEST_EXAMPLE] + "…" * (len(text) > LONGEST_EXAMPLE)) for text in masked]
    return {"For example": shown} if shown else {}


def _ranges(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> list[Span]:
    own = profile.of(segment)
    own = own[own["level"].isna()]
    if len(own) > MOST_RANGES:
        named = [trait.column for trait in telling(profile, vocabulary, segment, builds=True)[:4]]
        own = own.sort_values("column", key=lambda columns: ~columns.isin(named), kind="stable")
        own = own.head(max(3, min(MOST_RANGES, (own["direction"] != 0).sum())))
    return [
        Span(
            label=vocabulary.labels[line.column],
            own=vocabulary.span(line.column, line.low, line.high),
            everyone=vocabulary.span(line.column, line.overall_low, line.overall_high),
            start=line.rank_low,
            middle=line.rank,
            end=line.rank_high,
            stands_out=line.direction != 0,
        )
        for line in own.sort_index().itertuples()
    ]


def _levels(profile: ProfileStats, vocabulary: Vocabulary, segment: int, direction: int) -> str:
    own = profile.of(segment).dropna(subset="level")
    two_sided = own.groupby("column")["level"].transform("size") == 2
    flag = own["column"].isin(vocabulary.flags)
    # Of a two-level column one level says it all.
    own = own[~vocabulary.noes(own) & ~(~flag & two_sided & (own["direction"] < 0))]
    own = own.loc[[line.level not in vocabulary.columns[line.column].skips for line in own.itertuples()]]
    return "; ".join(
        f"{vocabulary.level(line.column, line.level)} "
        f"({percent(line.share)} against {percent(line.overall_share)} of all)"
        for line in own[own["direction"] == direction].head(MOST_LEVELS).itertuples()
    )


def _codes(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> str:
    sizes = profile.all_sizes
    return "; ".join(
        f"{vocabulary.bare[column]} {vocabulary.coded(column)} ({percent(counts[segment] / profile.sizes[segment])}"
        f" against {percent((counts[sizes.index] / sizes) @ profile.all_shares)} of all)"
        for column, counts in sorted(profile.coded.items(), key=lambda item: -item[1][segment])[:MOST_LEVELS]
    )


def _products(favourites: pd.DataFrame) -> str:
    return "; ".join(
        f"{_unshouted(str(line.product))} "
        f"({percent(line.share)} bought it, against {percent(line.overall_share)} of all)"
        for line in favourites.itertuples()
    )


def _unshouted(product: str) -> str:
    return product.strip().capitalize() if product.isupper() and " " in product.strip() else product


def _stability(jaccard: float) -> str:
    overlap = percent(beside(jaccard, *GRADES, 1))
    return f"{capital(grade(jaccard))}. Found again in other samples of the data, with {overlap} overlap on average."
