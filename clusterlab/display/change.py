"""What has changed since a model was made, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clusterlab.analysis.drift import LARGE, MODERATE
from clusterlab.core.types import NO_SEGMENT
from clusterlab.core.wording import agreeing, capital, listed, out_of, percent, quoted
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

MANY_UNUSUAL = 0.03  # more than before, as a share of all rows
MOST_MOVES = 3
BLANK = "–"

Names = Mapping[int, str]


def succession(table: pd.DataFrame) -> tuple[Words, pd.DataFrame]:
    named = {status: [quoted(name) for name in own] for status, own in table.groupby("status")["name"]}
    kept, new, gone = (named.get(status, []) for status in ("kept", "new", "vanished"))
    heading = f"{capital(out_of(len(kept), len(kept) + len(gone)))} segments {_is(max(len(kept), 1))} still there"
    if new:
        heading += f", and {len(new)} {_is(len(new))} new"
    sentences = [f"{title}: {listed(own)}." for title, own in (("New", new), ("No longer found", gone)) if own]
    caption = (
        "The segments were found afresh in today's data. One keeps its name and number only if it and the earlier "
        "segment have more than half of their combined members in common (the overlap)."
    )
    shown = table[["name", "status"]].set_axis(["Segment", "Outcome"], axis=1)
    for head, column in (("Share then", "before"), ("Share now", "after"), ("Overlap", "overlap")):
        shown[head] = table[column].map(percent, na_action="ignore").astype("str")
    return Words(heading, [" ".join(sentences)], caption), shown


def sizes(drift: pd.DataFrame, names: Names, unusual: tuple[float, float], vocabulary: Vocabulary) -> Words:
    """`unusual` is the share of such rows then and now."""
    moved = drift[drift["changed"] & (drift.index != NO_SEGMENT)]
    moved = moved.loc[(moved["after"] - moved["before"]).abs().sort_values(ascending=False).index]
    changes = [
        f"{quoted(names[line.Index])} has {'grown' if line.after > line.before else 'shrunk'} from "
        f"{percent(line.before)} to {percent(line.after)}"
        for line in moved.itertuples()
    ]
    heading = f"{changes[0]} of {vocabulary.noun}" if changes else "No segment has clearly grown or shrunk"
    sentences = [f"{listed(changes[1:])}."] if len(changes) > 1 else []
    then, now = unusual
    if now - then >= MANY_UNUSUAL:
        sentences.append(
            f"{percent(now)} of {vocabulary.noun} now resemble none of the earlier segments, against "
            f"{percent(then)} then. They may form a new one, or a measure may be recorded differently."
        )
    caption = f"Today's {vocabulary.noun} as the earlier model sorts them, so that the definitions stay the same."
    return Words(heading, [" ".join(sentences)], caption)


def columns(drift: pd.DataFrame, vocabulary: Vocabulary) -> tuple[Words, pd.DataFrame]:
    moved = [vocabulary.phrase(name) for name in drift["column"][drift["drift"] != "none"]]
    heading = "No measure has clearly shifted"
    if moved:
        heading = capital(f"{listed(moved, 3)} {agreeing(len(moved), 'has', 'have')} shifted")
    rows = [
        (
            vocabulary.labels[line.column],
            BLANK if pd.isna(line.median_before) else vocabulary.amount(line.column, line.median_before),
            BLANK if pd.isna(line.median_after) else vocabulary.amount(line.column, line.median_after),
            BLANK if line.drift == "none" else _largest_change(line, vocabulary),
            f"{line.drift} ({line.psi:.2f})",
        )
        for line in drift.itertuples()
    ]
    caption = (
        "“Typical” is the middle (median) value. The figure in brackets, the population stability index, compares the "
        f"whole spread: from {MODERATE} a shift is moderate and from {LARGE} large, unless chance could explain it."
    )
    heads = ["Measure", "Typical then", "Typical now", "Largest change", "Shift"]
    return Words(heading, caption=caption), pd.DataFrame(rows, columns=heads)


def moves(both: pd.DataFrame, names: Names, vocabulary: Vocabulary, turnover: tuple[int, int] | None) -> Words:
    """`both` has `before` and `after`. `turnover` counts who joined and who left, where that is known."""
    moved = both[both["before"] != both["after"]].value_counts(["before", "after"])
    stayed = 1 - moved.sum() / len(both)
    named = {number: quoted(name) if number != NO_SEGMENT else "no segment" for number, name in names.items()}
    flows = [f"{size:,} from {named[old]} to {named[new]}" for (old, new), size in moved.head(MOST_MOVES).items()]
    sentences = [f"The largest {agreeing(len(flows), 'move', 'moves')}: {'; '.join(flows)}."] if flows else []
    caption = "Rows are the earlier segments and columns today's."
    if turnover is None:
        heading = f"The earlier model and the new one agree on {percent(stayed)} of {vocabulary.noun}"
        caption += " Both sort today's data, so this shows how the definitions moved, not how anyone has changed."
    else:
        heading = f"{percent(stayed)} of the {vocabulary.count(len(both))} seen both times are in the same segment"
        joined, left = turnover
        if joined or left:
            sentences.append(f"Seen only now: {joined:,}. Seen only then: {left:,}.")
    return Words(heading, [" ".join(sentences)], caption)


def _largest_change(line: Any, vocabulary: Vocabulary) -> str:
    """For a row of `column_drift`."""
    if pd.notna(line.above):
        part = f"{'After' if line.column in vocabulary.dates else 'Above'} {vocabulary.amount(line.column, line.above)}"
    elif pd.notna(line.level):
        part = quoted(line.level)
    else:
        part = "Blank" if pd.notna(line.median_before) else "Blank or new"
    return f"{part}: from {percent(line.before)} to {percent(line.after)}"


def _is(count: int) -> str:
    return agreeing(count, "is", "are")
