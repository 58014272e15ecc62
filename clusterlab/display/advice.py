"""What to do next."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from clusterlab.analysis.practical import SMALLEST_SHARE
from clusterlab.analysis.profile import Profile, beyond_chance
from clusterlab.analysis.stability import STABLE
from clusterlab.core.types import Finding
from clusterlab.core.wording import agreeing, listed, percent, quoted
from clusterlab.display.trust import SURVIVES
from clusterlab.display.vocabulary import Vocabulary

MOST_OUTCOMES = 2
BY_VERDICT = {
    "natural": "Treat the segments as different audiences, and give each its own plan.",
    "reproducible": (
        "Use the segments to organise offers and reporting, but expect neighbouring segments to respond alike near "
        "their borders."
    ),
    "arbitrary": (
        "Do not act very differently on these segments. Ranking on the one measure that matters to the decision is "
        "likely to serve better."
    ),
}
TRY_FIRST = (
    "Try any new treatment on part of a segment first. The data shows how they differ, not how they will respond."
)


def on_edge(k: int) -> str:
    return f"First look for more segments: {k} is the most that were tried, so some may hold several groups."


def on_value(profile: Profile, vocabulary: Vocabulary, names: Mapping[int, str], value: str) -> str:
    label = vocabulary.phrase(value)
    if profile.value_shares is None:
        return f"Compare {label} by its ranges: with so much below zero, shares would mislead."
    top = profile.value_shares.idxmax()
    share, worth = percent(profile.sizes[top] / profile.rows), percent(profile.value_shares[top])
    return f"Start with {quoted(names[top])}: {share} of {vocabulary.noun}, {worth} of {label}."


def on_outcomes(
    profile: Profile, vocabulary: Vocabulary, names: Mapping[int, str], outcomes: Sequence[str]
) -> Iterator[str]:
    """The two ends of each column that the analyst set aside to describe the segments, if it is a number or a flag."""
    table = profile.table
    is_yes = table["column"].isin(vocabulary.flags) & ~vocabulary.noes(table)
    table = table[(table["level"].isna() | is_yes) & ~table["column"].isin(vocabulary.dates)]
    told = [name for name in profile.columns() if name in outcomes and (table["column"] == name).any()]
    for name in told[:MOST_OUTCOMES]:
        rows = table[table["column"] == name].set_index("segment")
        label = vocabulary.phrase(name)
        if not beyond_chance(rows["effect"], profile.sizes[rows.index], profile.rows).any():
            yield f"Do not count on the segments to predict {label}: their differences in it could be chance."
            continue
        flag = name in vocabulary.flags
        figures = rows["share" if flag else "mean"].sort_values(kind="stable")
        low, high = (
            f"{percent(figure) if flag else vocabulary.with_unit(name, vocabulary.amount(name, figure))} "
            f"for {quoted(names[segment])}"
            for segment, figure in figures.iloc[[0, -1]].items()
        )
        yield f"Plan for the gap in {label}: {'the rate' if flag else 'the average'} runs from {low} to {high}."


def on_weak_segments(
    profile: Profile,
    vocabulary: Vocabulary,
    names: Mapping[int, str],
    jaccard: Mapping[int, float],
    checks: Sequence[Finding],
) -> Iterator[str]:
    """Those that are unstable, small, or much like another."""
    if shaky := [quoted(names[segment]) for segment, overlap in jaccard.items() if overlap < STABLE]:
        yield f"Build less on {listed(shaky, 3)}, whose membership shifts from one sample to the next."
    shares = profile.sizes / profile.rows
    limit = min(SMALLEST_SHARE, round(0.5 / len(shares), 2))
    if small := [quoted(names[segment]) for segment in shares.index[shares < limit]]:
        size = f"{agreeing(len(small), 'it holds', 'each holds')} under {percent(limit)} of {vocabulary.noun}"
        yield f"Ask whether {listed(small, 3)} would repay separate treatment: {size}."
    for check in checks:
        if check.status == "failed" and check.segments and len(shares) > 2:
            pair = listed(quoted(names[segment]) for segment in check.segments)
            yield f"Consider one plan for both {pair}: they differ little on any one measure."


def on_scaling(changes: pd.DataFrame) -> Iterator[str]:
    if (changes["ari"][changes["kind"] == "scaling"] < SURVIVES).any():
        yield "Treat the borders as a convention: weighing the same measures another way would draw them elsewhere."
