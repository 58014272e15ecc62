"""The segments as the sheets of a workbook: who they are, how they compare, and who is in which."""

import math
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.segment_rules import segment_rules
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import capital
from clusterlab.io.writing import DAY, by_row
from clusterlab.render.blocks import Cell, Grid, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.banner import Banner
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Solution
from clusterlab.steps.verdict import Verdict
from clusterlab.text.personas import describe_rule
from clusterlab.text.reasons import grade
from clusterlab.text.vocabulary import Vocabulary

LOOKS: dict[int, Any] = {1: "above", -1: "below"}
AMOUNTS = ["mean", "median", "low", "high"]
MEAN_FIGURES = 6
DETAILS = ["segment", "segment_name", "column", "level", "rows", *AMOUNTS, "share", "effect"]


def sheets(solution: Solution) -> dict[str, Exhibit]:
    solution.dataset.require_in_memory("A workbook")
    found = {"Segments": _overview(solution)}
    if len(solution.profile.table):
        table = _with_dates(solution.profile.table, solution.vocabulary)
        found |= {"Profiles": _comparison(solution, table), "Banner": Banner(solution).sheet()}
        found["Details"] = _details(solution, table)
    return found | {"Assignments": Exhibit(blocks=[Table(by_row(solution.table, solution.dataset.ids))])}


def _overview(solution: Solution) -> Exhibit:
    profile, vocabulary, value = solution.profile, solution.vocabulary, solution.context.value
    sizes, weight = profile.all_sizes, solution.dataset.row_weight
    # For each column: its head, its width, its values by segment, and their look and format.
    columns: list[tuple[str, int, Any, Any, str]] = [
        ("Name", 30, {**solution.names, NO_SEGMENT: NO_SEGMENT_NAME}, "name", "General"),
        (capital(vocabulary.noun), 12, sizes, "figure", "#,##0"),
        ("Weighted share" if weight else "Share", 11, profile.all_shares, "figure", "0.0%"),
    ]
    if value and profile.value_shares is not None:
        worth = {NO_SEGMENT: 1 - profile.value_shares.sum(), **profile.value_shares}
        columns.append((f"Share of {vocabulary.phrase(value)}", 14, worth, "figure", "0.0%"))
    outcomes = Outcomes(solution)
    for measure in outcomes.shown:
        means, (of, shares) = measure.table["mean"].dropna(), outcomes.at_stake(measure)
        figures = _format(measure.column, means, vocabulary) if measure.level is None else "0.0%"
        columns.append((capital(outcomes.title(measure)), 14, means, "figure", figures))
        if of and measure is outcomes.lead:
            columns.append((f"Share of {of}", 14, shares, "figure", "0.0%"))
    columns.append(("Who they are", 46, Profile(solution).sentences, "text", "General"))
    for part in ("story", "action"):
        if any((texts := {number: getattr(own, part) for number, own in solution.annotations.items()}).values()):
            columns.append((capital(part), 46, texts, "text", "General"))
    if rules := segment_rules(solution.fits, solution.choice):
        sentences = {number: describe_rule(rule, vocabulary) for number, rule in rules.items()}
        columns.append(("How to spot them", 46, sentences, "text", "General"))
    grades = {number: capital(grade(jaccard)) for number, jaccard in solution.stability.items()}
    columns.append(("Stability", 16, grades, "text", "General"))
    rows = [[Cell("Segment", "centred"), *(Cell(head, look) for head, _, _, look, _ in columns)]]
    for number in sizes.index.tolist():
        cells = (Cell(values.get(number), look, figures) for _, _, values, look, figures in columns)
        rows.append([Cell(number, "segment", segment=number), *cells])
    heading = solution.context.settings.title or f"{solution.k} segments of {vocabulary.count(profile.rows)}"
    weighted = f"All but the counts are weighted by {weight}. Effective sample size: {profile.effective:,.0f}."
    text = [Verdict(solution).reasons[0], weighted if weight else ""]
    return Exhibit(heading, text, blocks=[Grid(rows, [10, *(own[1] for own in columns)])])


def _comparison(solution: Solution, table: pd.DataFrame) -> Exhibit:
    vocabulary, names = solution.vocabulary, solution.names
    heads = (Cell(name, "segment", segment=number) for number, name in names.items())
    rows = [[Cell("Measure"), *heads, Cell("Everyone", "centred")]]
    table = table.set_index("column").loc[solution.profile.columns()].reset_index()
    for (column, level), lines in table[~vocabulary.noes(table)].groupby(["column", "level"], dropna=False, sort=False):
        if pd.isna(level):
            measure, label, figures = "median", vocabulary.labels[column], _format(column, lines["median"], vocabulary)
        else:
            measure, label, figures = "share", vocabulary.level(column, level), "0%"
        own = lines.set_index("segment").reindex(list(names))
        cells = map(Cell, own[measure], [LOOKS.get(sign, "centred") for sign in own["direction"]], [figures] * len(own))
        rows.append([Cell(label), *cells, Cell(lines[f"overall_{measure}"].iloc[0], "overall", figures)])
    text = "The middle (median) member's value, or the share in a category. Orange is above everyone, purple below."
    return Exhibit("How the segments compare", text, blocks=[Grid(rows, [38, *[17] * (len(names) + 1)])])


def _details(solution: Solution, table: pd.DataFrame) -> Exhibit:
    table = table.assign(segment_name=table["segment"].map(solution.names)).sort_values("segment", kind="stable")
    table["mean"] = table["mean"].map(
        lambda mean: float(f"{mean:.{MEAN_FIGURES}g}") if isinstance(mean, float) else mean
    )
    return Exhibit(blocks=[Table(table[DETAILS], formats={"share": "0.0%", "effect": "0.00"})])


def _with_dates(profile: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """A profile's table, with dates where it counts days since 1970."""
    names, dated = [*AMOUNTS, "overall_median"], profile["column"].isin(vocabulary.dates)
    table = profile.astype(dict.fromkeys(names, object))
    for name in names:
        days = profile.loc[dated, name].dropna()
        table.loc[days.index, name] = [date(1970, 1, 1) + timedelta(days=day) for day in days]
    return table


def _format(column: str, medians: pd.Series, vocabulary: Vocabulary) -> str:
    """About three figures; the cell keeps them all."""
    if column in vocabulary.dates:
        return DAY
    values = medians.astype(float).dropna().to_numpy()
    largest = np.abs(values).max(initial=0)
    if largest >= 100 or not (values % 1).any():
        return "#,##0" if "," in vocabulary.amount(column, largest) else "0"  # a year has no comma
    figures = 3 if largest >= 1 else 2
    return "0." + "0" * min(figures - 1 - math.floor(math.log10(largest)), 10)
