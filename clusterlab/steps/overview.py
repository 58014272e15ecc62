"""The short displays of a study before anything is fitted, and of its segments."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

import pandas as pd

from clusterlab.analysis.members import standing
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import agreeing, capital, listed, out_of, quoted
from clusterlab.data import View
from clusterlab.data.dataset import MIX
from clusterlab.data.log_advice import CODE as A_LOG
from clusterlab.io.casting import as_text
from clusterlab.render.blocks import Bar, Bullets, Chart, Masthead, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps import themes
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Context, Solution
from clusterlab.text import personas
from clusterlab.text.vocabulary import NOUNS, Vocabulary

MOST_NAMED = 20
MOST_EXAMPLES, MOST_BORDERLINE, MOST_MEMBERS = 3, 15, 60
REMEDIES = {"unweighted": " To weight them: {}", A_LOG: " Like this: {}"}
USES = {"builds": "builds the segments", "describes": "describes them", "unused": "not used"}


def title(context: Context) -> str:
    noun = Vocabulary(context.dataset, context.settings).noun
    usual = f"{capital(noun.removesuffix('s'))} segments" if noun in NOUNS.values() else "Segmentation report"
    return context.settings.title or usual


def masthead(context: Context) -> Exhibit:
    settings, today = context.settings, date.today()
    rows = Vocabulary(context.dataset, settings).count(context.dataset.rows)
    weighted = context.dataset.row_weight and f"weighted, effective sample size {context.dataset.effective:,.0f}"
    days = context.view.preparation.log_days
    period = (
        days
        and days.first
        and "purchases from {} to {}".format(*pd.to_datetime([days.first, min(days.last, days.as_of)], unit="D").date)
    )
    byline = [part for part in (rows, period, weighted, settings.author, f"{today.day} {today:%B %Y}") if part]
    urgent = (note for note in context.notes if note.status in ("advice", "failed"))
    cautions = [note.message + REMEDIES.get(note.code, "").format(note.remedy) for note in urgent]
    return Exhibit(blocks=[Masthead(title(context), byline, settings.logo, cautions)])


def columns(context: Context, view: View) -> Exhibit:
    dataset = view.dataset
    building, total = len(dataset.building), len(dataset.columns)
    ordered = sorted(dataset.columns, key=lambda column: list(USES).index(column.use))
    table = pd.DataFrame(
        [(column.name, column.role, USES[column.use], capital(column.reason)) for column in ordered],
        columns=["Column", "Read as", "Use", "Why"],
    )
    subject = f"{capital(out_of(building, total))} columns" if total > 1 else "One column"
    rows = Vocabulary(dataset, context.settings).count(dataset.rows)
    heading = f"{subject} {agreeing(building, 'builds', 'build')} the segments of {rows}"
    return Exhibit(heading, blocks=[Table(table)], table=table)


def basis(solution: Solution, label: Callable[[str], str] = str, most: int = MOST_NAMED) -> str:
    """What built the segments and what did not."""
    dataset, guide = solution.dataset, solution.sample.preparation.guide
    columns = (column for column in dataset.columns if column.use == "builds")
    kinds = ((c, "mix of" if c.reason == MIX else c.form) for c in columns)
    building = [f"the {kind} {quoted(c.block or '')}" if kind else label(c.name) for c, kind in kinds]
    text = f"Built from {listed(dict.fromkeys(building), most)}."
    if guide:
        text += f" Guided by a prediction of {label(guide.outcome)}."
    if aside := [name for name in dataset.names(use="describes") if not guide or name != guide.outcome]:
        if len(aside) > most + 1:  # that an outcome did not build is what a reader most needs to know
            aside = [
                column.name for column in sorted(dataset.columns, key=lambda c: not c.outcome) if column.name in aside
            ]
        verb = agreeing(len(aside), "describes", "describe")
        text += f" Not built from {listed(map(label, aside), most)}, which only {verb} them."
    if dataset.row_weight:
        text += f" Shares and figures are weighted, by the column {quoted(dataset.row_weight)}; counts are not."
    return text


def preparation(context: Context, view: View) -> Exhibit:
    notes = (f"{note.message} To change that: {note.remedy}" if note.remedy else note.message for note in context.notes)
    steps = [*notes, *view.steps]
    return Exhibit("How the data was prepared", blocks=[Bullets(steps)]) if steps else Exhibit()


def headline(solution: Solution) -> str:
    return f"{solution.k} segments of {solution.vocabulary.count(solution.dataset.rows)}, by {solution.title}"


def shares(solution: Solution) -> Chart:
    """Each segment with its description, its shares of the rows and of the value, and its first outcome.

    The highest on that outcome comes first if they differ in it, and otherwise the largest. Many topics are
    shown as their themes.
    """
    if merged := themes.of(solution):
        chart, topics = shares(merged), themes.topics_in(solution, merged)
        told = {theme: themes.sentence(solution, own) for theme, own in topics.items()}
        bars = [replace(bar, sentence=told.get(bar.segment, bar.sentence)) for bar in chart.bars]
        return replace(chart, bars=bars, themes=True)
    profile, vocabulary, value = solution.profile, solution.vocabulary, solution.context.value
    outcomes, worth, bars = Outcomes(solution), profile.value_shares, []
    for segment in [*order(solution), *([NO_SEGMENT] if profile.unassigned else [])]:
        size, reading = profile.all_sizes[segment], outcomes.reading(outcomes.lead, segment) if outcomes.lead else None
        if segment == NO_SEGMENT:
            name, sentence = NO_SEGMENT_NAME, "Too unlike the others to belong to any."
            sentence += " Being under five, they are left out of the figures." * (segment in profile.withheld)
        else:
            name, sentence = solution.names[segment], personas.sentence(profile, vocabulary, segment)
        own = None if worth is None else worth.get(segment, 1 - worth.sum())
        own = own if pd.notna(own) else None
        said, typical = dict(solution.annotation(segment)), members(solution, segment).get("Typical", [])
        count, share = vocabulary.count(size), profile.all_shares[segment]
        bars.append(Bar(segment, name, sentence, count, share, own, reading, members=typical[:MOST_EXAMPLES], **said))
    heads = next((bar.outcome for bar in bars if bar.outcome), None)
    return Chart(bars, vocabulary.noun, vocabulary.phrase(value) if value and worth is not None else None, heads)


def members(solution: Solution, segment: int) -> dict[str, list[str]]:
    """A segment's rows by name, if the study has a `member` column: typical and borderline ones, and the others."""
    if not (column := solution.context.settings.member) or segment == NO_SEGMENT:
        return {}
    rows = standing(solution.fits, solution.choice).query("segment == @segment")
    rows = rows.assign(name=as_text(solution.dataset.table[column][rows.index].dropna())).dropna(subset="name")
    groups = {
        "Typical": rows["name"][rows["typical"]],
        "Borderline": rows[rows["borderline"]].sort_values("confidence", kind="stable")["name"],
        "Others": rows["name"][~rows["typical"] & ~rows["borderline"]].head(MOST_MEMBERS).sort_values(),
    }
    named = {
        title: own.head(MOST_BORDERLINE if title == "Borderline" else None).tolist() for title, own in groups.items()
    }
    if left := solution.profile.sizes[segment] - sum(map(len, named.values())):
        named["Others"].append(f"and {left:,} more")
    return {title: own for title, own in named.items() if own}


def order(solution: Solution) -> list[int]:
    """The segments as the page lists them."""
    lead, largest = Outcomes(solution).lead, solution.profile.shares.sort_values(ascending=False, kind="stable")
    return list(dict.fromkeys([*(lead.ranked.index if lead and lead.contrast == "clear" else ()), *largest.index]))


def segments(solution: Solution) -> Exhibit:
    return Exhibit(headline(solution), blocks=[shares(solution)], about=solution)
