"""The Segments panel: see who is in each segment, name them, say what to do about them, and merge them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import ipywidgets as w
import numpy as np
import pandas as pd

from clusterlab.core.types import Rows, Vector
from clusterlab.core.wording import numeral, quoted
from clusterlab.data import Dataset
from clusterlab.render.blocks import Table
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.steps import overview
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Solution
from clusterlab.text.vocabulary import written
from clusterlab.widgets.controls import Pages, Screen, markup, offer, reveal, row, segment_names, views
from clusterlab.widgets.panel import Panel

VIEWS: dict[str, Callable[[Profile], Shown]] = {
    "Heat map": Profile.heatmap,
    "Against everyone": Profile.against_total,
    "Cards": Profile.cards,
    "Drivers": Profile.drivers,
}
ROWS = "Rows"
ORDERS = {"Most typical first": False, "Borderline first": True}
SHOWN_ROWS = 25
SHOWN_COLUMNS = 30
LONGEST_CELL = 300


class SegmentsPanel(Panel):
    """Profiles, the rows in a segment, and boxes to rename, annotate and merge."""

    def _build(self) -> list[w.Widget]:
        self._ticked: set[int] = set()
        self._ticked_in: object = None  # the segments that the ticks belong to, whatever their names
        self._pages = Pages(self._line, self._on(w.Dropdown(description="Segments")))
        self._merge = self._on(w.Button(description="Merge ticked", icon="compress"), self._merge_ticked)
        self._view = self._on(views([*VIEWS, ROWS]))
        self._segment = self._on(w.Dropdown(description="Segment").add_class("cl-wide"))
        self._order = self._on(w.Dropdown(options=list(ORDERS.items())))
        self._row_options, self._screen = row(self._segment, self._order), Screen()
        hint = w.HTML(markup("hint", text="Tick segments to merge them. Type over a name to change it."))
        return [row(self._merge, hint), self._message, self._pages, self._view, self._row_options, self._screen]

    def _line(self) -> "_Line":
        line = _Line()
        self._on(line.tick, lambda ticked: self._tick(line.number, ticked))
        self._on(line.name, lambda name: self._rename(line.number, name))
        self._on(
            line.story, lambda text: self.selection.edit(self.selection.solution.annotate(line.number, story=text))
        )
        self._on(
            line.action, lambda text: self.selection.edit(self.selection.solution.annotate(line.number, action=text))
        )
        return line

    def _draw(self) -> None:
        solution, view = self.selection.solution, self._view.value
        self._draw_lines(solution)
        offer(self._segment, {f"{number}. {name}": number for number, name in segment_names(solution).items()})
        reveal(self._row_options, view == ROWS)
        if view == ROWS:
            number, borderline = self._segment.value, self._order.value
            make = partial(_members, solution, number, borderline=borderline)
            self._screen.show(self.study, (number, borderline, solution), make)
        else:
            self._screen.show(self.study, (view, solution), lambda: VIEWS[view](Profile(solution)))

    def _draw_lines(self, solution: Solution) -> None:
        bars = {bar.segment: bar for bar in overview.shares(solution).bars if bar.segment in solution.names}
        if self._ticked_in != (solution.context, solution.choice):
            self._ticked, self._ticked_in = set(), (solution.context, solution.choice)
        for line, (number, bar) in self._pages.page(list(bars.items())):  # in the report's order
            line.number, line.tick.value, line.name.value = number, number in self._ticked, bar.name
            line.story.value, line.action.value = bar.story, bar.action
            line.swatch.value = markup("swatch", segment=number)
            line.about.value = markup("segment", bar=bar)
        self._merge.disabled = len(self._ticked) < 2

    def _tick(self, number: int, ticked: bool) -> None:
        self._ticked = self._ticked | {number} if ticked else self._ticked - {number}

    def _rename(self, number: int, name: str) -> None:
        """An empty box gives the segment its automatic name back."""
        solution = self.selection.solution
        others = {other: own for other, own in solution.given.items() if other != number}
        self.selection.edit(solution.rename({number: name}) if name.strip() else replace(solution, given=others))

    def _merge_ticked(self) -> None:
        self.selection.edit(self.selection.solution.merge(self._ticked))


class _Line(w.HBox):
    """One segment's controls."""

    def __init__(self) -> None:
        self.number = 0
        self.tick = w.Checkbox(indent=False)
        self.name = w.Text(continuous_update=False).add_class("cl-name")
        self.story, self.action = (
            w.Textarea(placeholder=hint, rows=1, continuous_update=False)
            for hint in ("Story: who are they?", "Action: what should be done?")
        )
        self.swatch, self.about = w.HTML(), w.HTML()
        super().__init__([self.tick, self.swatch, self.name, self.about, self.story, self.action])
        self.add_class("cl-segment-line")


def _members(solution: Solution, number: int, *, borderline: bool) -> Exhibit:
    """A segment's clearest or most doubtful rows, with the values that they came with."""
    solution.dataset.require_in_memory("Listing a segment's rows")
    members = np.flatnonzero(solution.input_labels == number)
    confidence = solution.table["confidence"].to_numpy()[members]
    order = np.argsort(confidence if borderline else -confidence, kind="stable")[:SHOWN_ROWS]
    table = _rows(solution.dataset, members[order], confidence[order])

    count, name = solution.vocabulary.count(len(members)), segment_names(solution)[number]
    if len(table) < len(members):
        kind = "most doubtful" if borderline else "most typical"
        heading = f"The {len(table)} {kind} of the {count} in {quoted(name)}"
    else:
        heading = f"{quoted(name)} holds {count}"
    caption = f"Confidence is 0 on a border and 1 at the heart. In Python, segments.labels == {number} picks them all."
    return Exhibit(heading, caption=caption, blocks=[Table(table, _exact)])


def _rows(dataset: Dataset, positions: Rows, confidence: Vector) -> pd.DataFrame:
    """The input's rows at `positions`: index, confidence, ID, then the columns in use."""
    ids = [dataset.id_column] if dataset.id_column else []
    columns = list(dict.fromkeys([*ids, *dataset.names(use="builds"), *dataset.names(use="describes")]))
    values = dataset.table.take(dataset.position[positions])[columns[:SHOWN_COLUMNS]]
    leading = pd.DataFrame({"Row": dataset.index[positions].map(str), "Confidence": confidence.round(2)})
    return pd.concat([leading, values.reset_index(drop=True)], axis=1)


def _exact(value: object) -> str:
    """Summaries round to three figures, but a row must read as it does in the file."""
    if isinstance(value, float) and np.isfinite(value):
        return numeral(value, 10, grouped=False)
    text = written(value)
    if isinstance(value, pd.Timestamp):
        return text.removesuffix(" 00:00:00")
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
