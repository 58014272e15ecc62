"""The finding and caption for each figure of who is in the segments."""

from collections.abc import Mapping

import pandas as pd

from clusterlab.analysis.profile import Profile
from clusterlab.core.wording import capital, listed, percent, quoted, spanning
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

RELATED = 0.3  # the rank correlation from which two measures are said to move together


def sizes(profile: Profile, vocabulary: Vocabulary, names: Mapping[int, str]) -> Words:
    largest, smallest = (percent(size / profile.rows) for size in (profile.sizes.max(), profile.sizes.min()))
    heading = f"The largest segment holds {largest} of {vocabulary.noun}, the smallest {smallest}"
    if largest == smallest:
        heading = f"Every segment holds {largest} of {vocabulary.noun}"
    each = [f"{quoted(names[segment])} {size:,}" for segment, size in profile.sizes.items()]
    return Words(heading, caption=f"Number of {vocabulary.noun}: {listed(each, 3)}.")


def drivers(profile: Profile, vocabulary: Vocabulary) -> Words:
    building = profile.drivers[profile.columns(builds=True) or profile.columns()]
    leaders = building[building >= 0.8 * building.iloc[0]].index
    named = listed((vocabulary.phrase(name) for name in leaders), 3)
    heading = f"The segments differ most in {named}"
    if len(leaders) == len(building) > 1:
        heading = capital(f"{named} {'both' if len(leaders) == 2 else 'all'} shape the segments")
    return Words(
        heading,
        caption=(
            "How much of each measure's variation lies between segments rather than within them. "
            "Pale bars are measures that describe the segments but did not build them."
        ),
    )


def heatmap(profile: Profile, vocabulary: Vocabulary, columns: list[str]) -> Words:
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
    return Words(heading, caption=caption)


def against_total(profile: Profile, names: Mapping[int, str], columns: list[str]) -> Words:
    shown = profile.table[profile.table["column"].isin(columns)]
    furthest = shown["effect"].pow(2).groupby(shown["segment"]).sum().idxmax()
    return Words(
        f"{quoted(names[furthest])} is the segment furthest from the average",
        caption=(
            "Where each segment ranks among everyone: the dot is its average member and the bar covers eight in ten. "
            "Only real differences are in colour."
        ),
    )


def pairs(vocabulary: Vocabulary, columns: list[str], *, sampled: bool) -> Words:
    leaders = listed(vocabulary.phrase(name) for name in columns)
    caption = (
        f"Each dot is one of {'a random sample of ' if sampled else ''}the {vocabulary.noun}, on a pair of measures;"
        " the diagonal counts them along one. Any long tail is compressed, and any stray extreme is drawn at the edge."
    )
    opening = "Seen two measures at a time, the segments part most on" if columns[1:] else "The segments along"
    return Words(f"{opening} {leaders}", caption=caption)


def raw_pairs(words: Words, vocabulary: Vocabulary, correlation: pd.DataFrame) -> Words:
    links = correlation.stack()
    links = links[[first < second for first, second in links.index]]
    if links.empty:
        finding = f"how the {vocabulary.noun} are spread"
    elif links.abs().max() < RELATED:
        finding = "the main measures are only weakly related"
    else:
        first, second = links.abs().idxmax()
        verb = "rise together" if links[first, second] > 0 else "move in opposite directions"
        finding = f"{vocabulary.phrase(first)} and {vocabulary.phrase(second)} {verb}"
    return Words(f"Before grouping: {finding}", caption=words.caption)


def projection(vocabulary: Vocabulary, kept: float) -> Words:
    heading = f"One flat map shows {percent(min(round(kept, 2), 1))} of what sets the {vocabulary.noun} apart"
    warning = " Segments that overlap here may lie apart in directions that the map leaves out." if kept < 0.9 else ""
    return Words(heading, caption=f"All the measures flattened to two by principal component analysis (PCA).{warning}")


def cube(profile: Profile, vocabulary: Vocabulary, names: Mapping[int, str]) -> Words:
    spend = profile.table[profile.table["column"] == "monetary"]
    return Words(
        f"{quoted(names[spend.loc[spend['median'].idxmax(), 'segment']])} holds the highest spenders",
        caption=(
            f"The {vocabulary.noun} by how recently, how often and how much they bought. Long tails are compressed."
        ),
    )
