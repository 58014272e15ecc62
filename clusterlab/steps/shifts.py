"""A refresh's exhibits of figures then and now: the outcomes and value, and the measures that build the segments."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clusterlab.core.wording import agreeing, capital, listed, percent, quoted
from clusterlab.io.casting import YES, fold
from clusterlab.render.blocks import Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.text.vocabulary import Vocabulary

MOST_NAMED, MOST_STEADY = 3, 12
BLANK = "–"

Line = dict[str, Any]  # a row of `outcome_drift` or `column_drift`


def outcomes(table: pd.DataFrame, words: Vocabulary, names: Mapping[int, str]) -> Exhibit:
    where: dict[int | None, str] = dict([*names.items(), (None, f"All {words.noun}")])
    cells: dict[str, dict[int | None, str]] = {}
    overall: list[str] = []
    within: list[str] = []
    for line in table.to_dict("records"):
        title, (before, after) = _title(line, words), (_figure(line, when, words) for when in ("before", "after"))
        segment = None if pd.isna(line["segment"]) else line["segment"]
        verb, mark = ("risen", " ▲") if line["after"] > line["before"] else ("fallen", " ▼")
        cells.setdefault(title, {})[segment] = f"{before} → {after}{mark * line['changed']}"
        if line["changed"]:
            subject = title if segment is None else f"{title} in {quoted(names[segment])}"
            (overall if segment is None else within).append(capital(f"{subject} has {verb} from {before} to {after}"))
    heading, *rest = overall or within[:MOST_NAMED] or [f"There is no clear change in {listed(cells, MOST_NAMED)}"]
    if (table["after"] - table["before"]).isna().all():
        heading = capital(f"{listed(cells, MOST_NAMED)} cannot be compared, for want of one period's figures")
    columns = {capital(title): [own.get(key, BLANK) for key in where] for title, own in cells.items()}
    shown = Table(pd.DataFrame({"Segment": list(where.values())} | columns))
    caption = f"Then → now. ▲ and ▼ mark a clear change. A dash is unknown, or rests on under five {words.noun}."
    return Exhibit(heading, [f"{own}." for own in rest], caption, [shown], table) if cells else Exhibit(table=table)


def measures(table: pd.DataFrame, words: Vocabulary) -> Exhibit:
    shifted = table["drift"] != "none"
    heading = "No measure has clearly shifted"
    if len(moved := table[shifted]):
        rises = set(moved["mean_after"] > moved["mean_before"]) if moved["mean_changed"].all() else set()
        verb = "risen" if rises == {True} else "fallen" if rises == {False} else "shifted"
        subject = listed(map(words.phrase, moved["column"]), MOST_NAMED)
        heading = capital(f"{subject} {agreeing(len(moved), 'has', 'have')} {verb}")
    lines = [
        (
            words.labels[line["column"]],
            *(_figure(line, when, words) for when in ("mean_before", "mean_after")),
            _shift(line, words),
        )
        for line in table[shifted | table["mean_after"].notna()].head(max(len(moved), MOST_STEADY)).to_dict("records")
    ]
    shown = [Table(pd.DataFrame(lines, columns=["Measure", "Average then", "Average now", "Clear change"]))]
    caption = "These measures build the segments. A change is clear if it is sizeable and beyond chance."
    caption += f" Not listed, and with no clear change: {len(table) - len(lines):,}." * (len(lines) < len(table))
    return Exhibit(heading * bool(len(table)), (), caption, shown if lines else [], table)


def _title(line: Line, words: Vocabulary) -> str:
    phrase = words.phrase(line["column"])
    if pd.isna(level := line["level"]):
        return f"average {phrase}"
    return f"{phrase} rate" if fold(level) in YES else f"share with {phrase} {quoted(level)}"


def _figure(line: Line, when: str, words: Vocabulary) -> str:
    if pd.isna(value := line[when]):
        return BLANK
    return words.figure(line["column"], value) if pd.isna(line["level"]) else percent(value)


def _shift(line: Line, words: Vocabulary) -> str:
    name, before, after = line["column"], line["mean_before"], line["mean_after"]
    if line["drift"] == "none":
        return BLANK
    if line["mean_changed"]:
        amount = after >= 0 < before and words.kind(name) not in ("time", "birth year", "rating")
        return ("▲ up" if after > before else "▼ down") + (f" {percent(abs(after / before - 1))}" if amount else "")
    if pd.notna(line["above"]):
        part = f"{'After' if name in words.dates else 'Above'} {words.figure(name, line['above'])}"
    elif pd.notna(line["level"]):
        part = quoted(words.answer(name, line["level"]))
    else:
        part = "Blank" if pd.notna(line["median_before"]) else "Blank or new"
    return f"{part}: from {percent(line['before'])} to {percent(line['after'])}"
