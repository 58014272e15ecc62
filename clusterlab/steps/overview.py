"""The short displays of a study before anything is fitted, and of its segments."""

from collections.abc import Callable
from datetime import date

import pandas as pd

from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import agreeing, capital, listed, out_of
from clusterlab.data import Dataset, View
from clusterlab.render.blocks import Bar, Bullets, Chart, Masthead, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Context, Solution
from clusterlab.text import personas
from clusterlab.text.vocabulary import NOUNS, Vocabulary

MOST_NAMED = 20
USES = {"builds": "builds the segments", "describes": "describes them", "unused": "not used"}


def title(context: Context) -> str:
    noun = Vocabulary(context.dataset, context.settings).noun
    usual = f"{capital(noun.removesuffix('s'))} segments" if noun in NOUNS.values() else "Segmentation report"
    return context.settings.title or usual


def masthead(context: Context) -> Exhibit:
    settings, today = context.settings, date.today()
    rows = Vocabulary(context.dataset, settings).count(context.dataset.rows)
    byline = [part for part in (rows, settings.author, f"{today.day} {today:%B %Y}") if part]
    cautions = [note.message for note in context.notes if note.status in ("advice", "failed")]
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


def basis(dataset: Dataset, label: Callable[[str], str] = str) -> str:
    """What built the segments and what did not."""
    text = f"Built from {listed(map(label, dataset.names(use='builds')), MOST_NAMED)}."
    if aside := dataset.names(use="describes"):
        verb = agreeing(len(aside), "describes", "describe")
        text += f" Not built from {listed(map(label, aside), MOST_NAMED)}, which only {verb} them."
    return text


def preparation(context: Context, view: View) -> Exhibit:
    notes = (f"{note.message} To change that: {note.remedy}" if note.remedy else note.message for note in context.notes)
    steps = [*notes, *view.steps]
    return Exhibit("How the data was prepared", blocks=[Bullets(steps)]) if steps else Exhibit()


def headline(solution: Solution) -> str:
    return f"{solution.k} segments of {solution.vocabulary.count(solution.dataset.rows)}, by {solution.title}"


def shares(solution: Solution) -> Chart:
    """Each segment with its description, its shares of the rows and of the value, and its first outcome.

    The highest on that outcome comes first if they differ in it, and otherwise the largest.
    """
    profile, vocabulary, value = solution.profile, solution.vocabulary, solution.context.value
    outcomes, worth, bars = Outcomes(solution), profile.value_shares, []
    for segment in [*order(solution), *([NO_SEGMENT] if profile.unassigned else [])]:
        size, reading = profile.all_sizes[segment], outcomes.reading(outcomes.lead, segment) if outcomes.lead else None
        if segment == NO_SEGMENT:
            name, sentence = NO_SEGMENT_NAME, "Too unlike the others to belong to any."
        else:
            name, sentence = solution.names[segment], personas.sentence(profile, vocabulary, segment)
        own = None if worth is None else worth.get(segment, 1 - worth.sum())
        bars.append(Bar(segment, name, sentence, vocabulary.count(size), size / profile.rows, own, reading))
    heads = next((bar.outcome for bar in bars if bar.outcome), None)
    return Chart(bars, vocabulary.noun, vocabulary.phrase(value) if value and worth is not None else None, heads)


def order(solution: Solution) -> list[int]:
    """The segments as the page lists them."""
    lead, largest = Outcomes(solution).lead, solution.profile.sizes.sort_values(ascending=False, kind="stable")
    return list(dict.fromkeys([*(lead.ranked.index if lead and lead.contrast == "clear" else ()), *largest.index]))


def segments(solution: Solution) -> Exhibit:
    return Exhibit(headline(solution), blocks=[shares(solution)], about=solution)
