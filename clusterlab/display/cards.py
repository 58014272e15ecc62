"""The segments for a business reader: the overview table, and a card each."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from clusterlab.analysis.profile import Profile
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import percent
from clusterlab.display import personas
from clusterlab.display.html import render
from clusterlab.display.traits import telling
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

MOST_RANGES = 7
MOST_LEVELS = 4


def overview(profile: Profile, vocabulary: Vocabulary, names: Mapping[int, str], value: str | None) -> Markup:
    worth = profile.value_shares

    def row(segment: int, name: str, sentence: str, size: int) -> dict[str, Any]:
        return {
            "segment": segment,
            "name": name,
            "sentence": sentence,
            "share": size / profile.rows,
            "count": vocabulary.count(size),
            "worth": None if worth is None else worth.get(segment, 1 - worth.sum()),
        }

    rows = [
        row(segment, names[segment], personas.sentence(profile, vocabulary, segment), size)
        for segment, size in _largest_first(profile)
    ]
    if profile.unassigned:
        rows.append(row(NO_SEGMENT, NO_SEGMENT_NAME, "Too unlike the others to belong to any.", profile.unassigned))
    label = vocabulary.phrase(value) if value and worth is not None else None
    return render("overview", rows=rows, noun=vocabulary.noun, value=label)


def cards(
    profile: Profile,
    vocabulary: Vocabulary,
    names: Mapping[int, str],
    value: str | None,
    facts: Mapping[int, Mapping[str, str]],
) -> Markup:
    """`facts` holds further lines for each segment's card, such as its stability."""
    made = []
    for segment, size in _largest_first(profile):
        share = f"{vocabulary.count(size)} · {percent(size / profile.rows)} of all"
        if value and profile.value_shares is not None:
            share += f" · {percent(profile.value_shares[segment])} of {vocabulary.phrase(value)}"
        made.append(
            {
                "segment": segment,
                "name": names[segment],
                "size": share,
                "sentence": personas.sentence(profile, vocabulary, segment),
                "ranges": _ranges(profile, vocabulary, segment),
                "facts": _levels(profile, vocabulary, segment)
                | _codes(profile, vocabulary, segment)
                | {title: fact for title, fact in facts[segment].items() if fact},
                "questions": personas.questions(profile, vocabulary, segment, names, value),
            }
        )
    return render("cards", all=made)


def key(profile: Profile, rules: str) -> Words:
    """How to read the cards."""
    ranges = (
        "“Most of them” is the range that holds at least eight in ten of a segment, and “Everyone” the same for the "
        "whole population. The bar ranks that range among everyone, in colour only where the segment really differs. "
    )
    return Words(caption=ranges + rules if profile.columns(numbers=True) else rules)


def products(favourites: pd.DataFrame) -> str:
    return "; ".join(
        f"{_unshouted(str(line.product))} "
        f"({percent(line.share)} bought it, against {percent(line.overall_share)} of all)"
        for line in favourites.itertuples()
    )


def _largest_first(profile: Profile) -> Iterable[tuple[int, int]]:
    return profile.sizes.sort_values(ascending=False, kind="stable").items()


def _unshouted(product: str) -> str:
    return product.strip().capitalize() if product.isupper() and " " in product.strip() else product


def _ranges(profile: Profile, vocabulary: Vocabulary, segment: int) -> list[dict[str, Any]]:
    own = profile.of(segment)
    own = own[own["level"].isna()]
    if len(own) > MOST_RANGES:
        named = [trait.column for trait in telling(profile, vocabulary, segment, builds=True)[:4]]
        own = own.sort_values("column", key=lambda columns: ~columns.isin(named), kind="stable")
        own = own.head(max(3, min(MOST_RANGES, (own["direction"] != 0).sum())))
    return [
        {
            "label": vocabulary.labels[line.column],
            "own": vocabulary.span(line.column, line.low, line.high),
            "everyone": vocabulary.span(line.column, line.overall_low, line.overall_high),
            "start": line.rank_low,
            "end": line.rank_high,
            "middle": line.rank,
            "stands_out": line.direction != 0,
        }
        for line in own.sort_index().itertuples()
    ]


def _codes(profile: Profile, vocabulary: Vocabulary, segment: int) -> dict[str, str]:
    found = [
        f"{vocabulary.bare[column]} {vocabulary.coded(column)} ({percent(counts[segment] / profile.sizes[segment])}"
        f" against {percent(counts.sum() / profile.rows)} of all)"
        for column, counts in sorted(profile.coded.items(), key=lambda item: -item[1][segment])[:MOST_LEVELS]
    ]
    return {"Codes, left out of the figures": "; ".join(found)} if found else {}


def _levels(profile: Profile, vocabulary: Vocabulary, segment: int) -> dict[str, str]:
    own = profile.of(segment).dropna(subset="level")
    two_sided = own.groupby("column")["level"].transform("size") == 2
    flag = own["column"].isin(vocabulary.flags)
    # Of a two-level column one level says it all.
    own = own[~vocabulary.noes(own) & ~(~flag & two_sided & (own["direction"] < 0))]
    lines = {}
    for title, direction in (("More often", 1), ("Less often", -1)):
        found = [
            f"{vocabulary.level(line.column, line.level)} ({percent(line.share)} against {percent(line.overall_share)}"
            " of all)"
            for line in own[own["direction"] == direction].head(MOST_LEVELS).itertuples()
        ]
        if found:
            lines[title] = "; ".join(found)
    return lines
