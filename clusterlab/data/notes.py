"""Notes on what was assumed about the columns, with the line that reverses each guess."""

from collections.abc import Iterator

import pandas as pd

from clusterlab.core.settings import DataSettings
from clusterlab.core.types import Finding
from clusterlab.core.wording import agreeing, counted, listed, numeral, percent
from clusterlab.data import batteries
from clusterlab.data.dataset import Column
from clusterlab.data.roles import HANDFUL, Guess


def on_roles(
    table: pd.DataFrame, guessed: dict[str, Guess], asked: set[str], restating: list[str]
) -> Iterator[Finding]:
    """The guesses that could be wrong, each with the line that reverses it."""
    if doubts := [name for name, found in guessed.items() if found.doubtful and found.may_build]:
        yield Finding(
            "could_be_codes",
            f"{listed(doubts)} {agreeing(len(doubts), 'holds', 'hold')} whole numbers, taken as ratings or counts. "
            "If they are codes for kinds of thing, they should be categories.",
            remedy=f'roles={{{doubts[0]!r}: "category"}}',
        )
    by_name = [name for name, found in guessed.items() if found.by_name and name not in asked]
    if aside := [name for name in by_name if table[name].dtype.kind in "iuf" and table[name].nunique() > 2]:
        yield Finding(
            "could_be_measures",
            f"{listed(aside)} {agreeing(len(aside), 'holds', 'hold')} numbers that, going by the name, were not "
            "taken as amounts. If they are amounts, they should build the segments as numbers.",
            remedy=f"roles={dict.fromkeys(aside, 'number')}",
        )
    for reason in dict.fromkeys(guessed[name].reason for name in restating):
        own = [name for name in restating if guessed[name].reason == reason]
        yield Finding(
            "restating_columns",
            f"{listed(own)} did not build the segments: {agreeing(len(own), 'it', 'each')} {reason}.",
            remedy=f"weights={dict.fromkeys(own, 1)}",
        )


def on_unused_weights(guesses: dict[str, Guess], named: set[str]) -> Iterator[Finding]:
    if found := [name for name, own in guesses.items() if own.topic == "weight" and name not in named]:
        yield Finding(
            "unweighted",
            f"These figures are unweighted, though there seem to be survey weights in {listed(found)}.",
            "advice",
            remedy=f"row_weight={found[0]!r}",
        )


def on_missing_values(
    table: pd.DataFrame, typed: pd.DataFrame, columns: list[Column], settings: DataSettings
) -> Iterator[Finding]:
    """The answers that lie off a scale, in numbers or in words."""
    found = [c for c in columns if c.codes and c.name not in settings.preparation.codes]
    if coded := {c.name: c.codes for c in found if typed[c.name].nunique() <= HANDFUL}:
        codes = listed(numeral(code, 12, grouped=False) for code in sorted(set().union(*coded.values())))
        yield Finding(
            "codes_off_scale",
            f"Answers of {codes} lie off the scale of {listed(coded)}, so they were taken as missing values.",
            remedy=f"prepare={ {'codes': {name: [] for name in coded}} }",
        )
    ordered = [c.name for c in columns if c.role == "category" and typed[c.name].cat.ordered]
    if lost := {name: count for name in ordered if (count := table[name].count() - typed[name].count())}:
        yield Finding(
            "answers_off_scale",
            f"Answers such as “Don't know” have no place on the scale of {listed(lost)}, so they were taken as "
            f"missing values ({sum(lost.values()):,} in all).",
        )


def on_straight_liners(typed: pd.DataFrame, columns: tuple[Column, ...]) -> Iterator[Finding]:
    for items in batteries.batteries(columns):
        given = batteries.answers(typed, items)
        if count := int((given == given[:, :1]).all(axis=1).sum()):
            yield Finding(
                "straight_liners",
                f"{counted(count, 'row')} ({percent(count / len(typed))}) gave one and the same answer to all "
                f"{len(items)} of {listed([item.name for item in items], 3)}. Such straight-liners were kept.",
            )


def on_shape(block: str) -> Finding:
    return Finding(
        "by_shape",
        f"The series {block!r} was compared by its shape, whatever each row's level.",
        remedy=f"within={ {block: 'none'} }",
    )


def on_unrecorded(block: list[str], rows: int) -> Finding:
    return Finding(
        "unrecorded_rows",
        f"{counted(rows, 'row')} hold 0 in all of {listed(block)}, where no other row does. They seem to be "
        "unrecorded there, so those zeros were taken as missing values.",
        remedy=f"prepare={ {'codes': {name: [] for name in block}} }",
    )
