"""The Segments panel: see who is in each segment, name them and merge them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import ipywidgets as w
import numpy as np
import pandas as pd

from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import numeral, percent, quoted
from clusterlab.render.blocks import Table
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.steps.profile import Profile
from clusterlab.study import Segments
from clusterlab.text.vocabulary import written
from clusterlab.widgets.controls import Pages, Screen, identity, markup, offer, reveal, row, views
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
    """Profiles, the rows in a segment, and boxes to rename and merge."""

    def _build(self) -> list[w.Widget]:
        self._ticked: set[int] = set()
        self._ticked_in: object = None  # the study and choice that the ticks belong to
        self._pages = Pages(markup("segments_head"), self._line, self._on(w.Dropdown(description="Segments")))
        self._merge = self._on(w.Button(description="Merge ticked", icon="compress"), self._merge_ticked)
        self._view = self._on(views([*VIEWS, ROWS]))
        self._segment = self._on(w.Dropdown(description="Segment").add_class("cl-wide"))
        self._order = self._on(w.Dropdown(options=list(ORDERS.items()), tooltip="Which rows to show"))
        self._row_options, self._screen = row(self._segment, self._order), Screen()
        return [self._pages, self._merge, self._message, self._view, self._row_options, self._screen]

    def _line(self) -> "_Line":
        line = _Line()
        self._on(line.tick, lambda ticked: self._tick(line.number, ticked))
        self._on(line.name, lambda name: self._rename(line.number, name))
        return line

    def _draw(self) -> None:
        self._draw_lines(self.segments)
        self._draw_view(self.segments, self._view.value)

    def _draw_lines(self, segments: Segments) -> None:
        solution = segments.solution
        names, sentences, rows = segments.names, segments.profile().sentences, solution.profile.rows
        if self._ticked_in != (self.study, solution.choice):
            self._ticked, self._ticked_in = set(), (self.study, solution.choice)
        for line, number in self._pages.page(list(names)):
            size = segments.sizes.get(number, 0)
            line.number, line.tick.value, line.name.value = number, number in self._ticked, names[number]
            line.swatch.value = markup("swatch", segment=number)
            line.about.value = markup("segment", size=f"{size:,} ({percent(size / rows)})", sentence=sentences[number])
        self._merge.disabled = len(self._ticked) < 2

    def _draw_view(self, segments: Segments, view: str) -> None:
        reveal(self._row_options, view == ROWS)
        listed = segments.names | ({NO_SEGMENT: NO_SEGMENT_NAME} if segments.solution.profile.unassigned else {})
        offer(self._segment, {f"{number}. {name}": number for number, name in listed.items()})
        number, borderline = self._segment.value, self._order.value
        if view == ROWS:
            make = partial(_members, segments, number, listed[number], borderline=borderline)
            self._screen.show(self.study, (number, borderline, identity(segments)), make)
        else:
            self._screen.show(self.study, (view, identity(segments)), lambda: VIEWS[view](segments.profile()))

    def _tick(self, number: int, ticked: bool) -> None:
        if ticked:
            self._ticked.add(number)
        else:
            self._ticked.discard(number)

    def _rename(self, number: int, name: str) -> None:
        """An empty box gives the segment its automatic name back."""
        segments = self.segments
        others = {other: own for other, own in segments.solution.given.items() if other != number}
        unnamed = Segments(replace(segments.solution, given=others))
        self.selection.edit(segments.rename({number: name}) if name.strip() else unnamed)

    def _merge_ticked(self) -> None:
        self.selection.edit(self.segments.merge(self._ticked))


class _Line(w.HBox):
    """One segment's controls."""

    def __init__(self) -> None:
        self.number = 0
        self.tick = w.Checkbox(indent=False, tooltip="Tick two or more segments to merge them")
        self.name = w.Text(continuous_update=False, tooltip="Type a name and press Enter").add_class("cl-name")
        self.swatch, self.about = w.HTML(), w.HTML()
        super().__init__([self.tick, self.swatch, self.name, self.about])
        self.add_class("cl-segment-line")


def _members(segments: Segments, number: int, name: str, *, borderline: bool) -> Exhibit:
    """A segment's clearest or most doubtful rows, with the values that they came with."""
    solution = segments.solution
    solution.dataset.require_in_memory("Listing a segment's rows")
    members = np.flatnonzero(segments.labels.to_numpy() == number)
    confidence = segments.confidence.to_numpy()[members]
    order = np.argsort(confidence if borderline else -confidence, kind="stable")
    table = _rows(segments, members[order[:SHOWN_ROWS]])

    count = solution.vocabulary.count(len(members))
    if len(table) < len(members):
        kind = "most doubtful" if borderline else "most typical"
        heading = f"The {len(table)} {kind} of the {count} in {quoted(name)}"
    else:
        heading = f"{quoted(name)} holds {count}"
    caption = f"Confidence is 0 on a border and 1 at the heart. In Python, segments.labels == {number} picks them all."
    return Exhibit(heading, caption=caption, blocks=[Table(table, _exact)])


def _rows(segments: Segments, positions: np.ndarray) -> pd.DataFrame:
    """The input's rows at `positions`: index, confidence, ID, then the columns in use."""
    dataset = segments.solution.dataset
    ids = [dataset.id_column] if dataset.id_column else []
    columns = list(dict.fromkeys([*ids, *dataset.names(use="builds"), *dataset.names(use="describes")]))
    values = dataset.table.take(dataset.position[positions])[columns[:SHOWN_COLUMNS]]
    confidence = segments.confidence.to_numpy()[positions].round(2)
    leading = pd.DataFrame({"Row": dataset.index[positions].map(str), "Confidence": confidence})
    return pd.concat([leading, values.reset_index(drop=True)], axis=1)


def _exact(value: object) -> str:
    """Summaries round to three figures, but a row must read as it does in the file."""
    if isinstance(value, float) and np.isfinite(value):
        return numeral(value, 10, grouped=False)
    text = written(value)
    if isinstance(value, pd.Timestamp):
        return text.removesuffix(" 00:00:00")
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
