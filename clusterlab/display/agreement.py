"""Sentences about how the segments compare with other answers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from clusterlab.analysis.crosstab import SAME, Crosstab
from clusterlab.core.types import NO_SEGMENT
from clusterlab.core.wording import agreeing, capital, decimal, listed, out_of, percent, quoted
from clusterlab.display.trust import ARI, SURVIVES
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

VERBS = {"match": "keeps", "split": "splits", "merge": "merges", "reshuffle": "redraws"}
MOST_TOLD = 4


def crosstab(table: Crosstab, names: Mapping[int, str], letters: Mapping[int, str], title: str, noun: str) -> Words:
    k, other_k = (len(axis.difference([NO_SEGMENT])) for axis in table.counts.axes)
    kinds = {kind: [relation for relation in table.relations if relation.kind == kind] for kind in VERBS}
    affected = {kind: [row for relation in found for row in relation.rows] for kind, found in kinds.items()}

    def ours(rows: Sequence[int]) -> str:
        return listed((quoted(names[row]) for row in rows), MOST_TOLD)

    def theirs(columns: Sequence[int]) -> str:
        return listed(sorted(letters[column] for column in columns))

    text = []
    if 0 < len(kinds["match"]) < k:
        text.append(f"There is a clear counterpart for {len(kinds['match'])} of the {k} segments.")
    text += [f"{ours(split.rows)} splits into {theirs(split.columns)}." for split in kinds["split"][:MOST_TOLD]]
    text += [f"{ours(merge.rows)} merge into {theirs(merge.columns)}." for merge in kinds["merge"][:MOST_TOLD]]
    if mixed := affected["reshuffle"]:
        text.append(f"{ours(mixed)} {agreeing(len(mixed), 'is', 'are')} divided up differently.")
    for column, sources in list(table.new.items())[:MOST_TOLD]:
        text.append(f"{letters[column]} is new, drawn from {ours(sources)}.")
    text.append(
        f"{percent(table.matched)} of {noun} fall in matching groups, and the agreement (ARI) is {decimal(table.ari)}."
    )

    if table.one_to_one and k == other_k:
        heading = f"{capital(title)} finds the same {k} segments, one to one"
    else:
        *others, (verb, count) = [(VERBS[kind], len(rows)) for kind, rows in affected.items() if rows]
        deeds = [*(f"{verb} {count}" for verb, count in others), f"{verb} {out_of(count, k)}"]
        heading = f"With {other_k} groups, {title} {listed(deeds)} segments"
        if table.new:
            heading += f", and adds {len(table.new)}"
    return Words(
        heading,
        [" ".join(text)],
        f"Number of {noun} in each segment (down) and each of the other answer's groups (across), arranged so that "
        "matching groups lie on the diagonal.",
    )


def methods(overlap: pd.DataFrame, ari: pd.Series, names: Mapping[int, str]) -> Words:
    """`overlap` has a row per segment and a column per other algorithm."""
    backers, total = list(ari.index[ari >= SURVIVES]), len(ari)
    if total == 1:
        heading = f"{ari.index[0]} finds {'much the same' if backers else 'other'} segments"
    else:
        verb = agreeing(len(backers), "finds", "find")
        heading = f"{out_of(len(backers), total)} other methods {verb} much the same segments"
    text = []
    if 1 < len(backers) < total:
        text.append(f"Those that agree are {listed(backers)}.")
    if not backers:
        text.append("That is usual where there are few clear gaps: each method draws its borders in its own place.")
    found = (overlap >= SAME).sum(axis=1)
    if total > 1 and found.min() < found.max():
        surest, weakest = quoted(names[found.idxmax()]), quoted(names[found.idxmin()])
        text.append(f"{surest} is found by {found.max()} of the {total}, and {weakest} by {found.min() or 'none'}.")
    return Words(
        capital(heading),
        [" ".join(text)],
        f"How far each segment overlaps the most similar group of each method; from {percent(SAME)} it counts as found."
        f" Methods look for different shapes, so some dissent is normal. {ARI}",
    )


def ensemble(agreement: float, vocabulary: Vocabulary) -> Words:
    often = percent(round(agreement, 2))
    return Words(
        f"Across all runs, {vocabulary.noun} stay with the rest of their segment {often} of the time",
        caption=(
            "A consensus heat map: every pair of a sample of rows, darker where more runs put the two together. "
            "Clean dark squares are segments on which the runs agree."
        ),
    )
