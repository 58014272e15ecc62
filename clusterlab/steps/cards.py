"""A card for each segment, for a business reader."""

import pandas as pd

from clusterlab.analysis.profile import Profile
from clusterlab.analysis.segment_rules import segment_rules
from clusterlab.analysis.stability import GRADES
from clusterlab.core.wording import beside, capital, percent
from clusterlab.render.blocks import Card, Span
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution
from clusterlab.text import personas
from clusterlab.text.naming import telling
from clusterlab.text.reasons import grade
from clusterlab.text.vocabulary import Vocabulary

MOST_RANGES = 7
MOST_LEVELS = 4
ON_RANGES = (
    "“Most of them” is the range that holds at least eight in ten of a segment, and “Everyone” the same for the "
    "whole population. The bar ranks that range among everyone, in colour only where the segment really differs. "
)
ON_RULES = "Each rule was made on some of the rows and tested on the rest."


def cards(solution: Solution, products: pd.DataFrame) -> Exhibit:
    """The largest segment comes first. `products` are the favourites of each."""
    profile, vocabulary, names, value = solution.profile, solution.vocabulary, solution.names, solution.context.value
    rules, made = segment_rules(solution.fits, solution.choice), []
    for segment, rows in profile.sizes.sort_values(ascending=False, kind="stable").items():
        size = f"{vocabulary.count(rows)} · {percent(rows / profile.rows)} of all"
        if value and profile.value_shares is not None:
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
        questions = personas.questions(profile, vocabulary, segment, names, value)
        known = {title: fact for title, fact in facts.items() if fact}
        made.append(Card(segment, names[segment], size, sentence, ranges, known, questions))
    caption = (ON_RANGES if profile.columns(numbers=True) else "") + (ON_RULES if rules else "")
    return Exhibit(caption=caption, blocks=made, about=solution)


def _ranges(profile: Profile, vocabulary: Vocabulary, segment: int) -> list[Span]:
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


def _levels(profile: Profile, vocabulary: Vocabulary, segment: int, direction: int) -> str:
    own = profile.of(segment).dropna(subset="level")
    two_sided = own.groupby("column")["level"].transform("size") == 2
    flag = own["column"].isin(vocabulary.flags)
    # Of a two-level column one level says it all.
    own = own[~vocabulary.noes(own) & ~(~flag & two_sided & (own["direction"] < 0))]
    return "; ".join(
        f"{vocabulary.level(line.column, line.level)} "
        f"({percent(line.share)} against {percent(line.overall_share)} of all)"
        for line in own[own["direction"] == direction].head(MOST_LEVELS).itertuples()
    )


def _codes(profile: Profile, vocabulary: Vocabulary, segment: int) -> str:
    return "; ".join(
        f"{vocabulary.bare[column]} {vocabulary.coded(column)} ({percent(counts[segment] / profile.sizes[segment])}"
        f" against {percent(counts.sum() / profile.rows)} of all)"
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
