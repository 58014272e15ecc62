"""An earlier model against today's data."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from clusterlab import plot
from clusterlab.analysis import drift
from clusterlab.analysis.succession import Succession, earlier_segments, succession
from clusterlab.analysis.workspace import Workspace
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, replacing
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.display import change, html
from clusterlab.model import Model, load
from clusterlab.results.answer import Answer
from clusterlab.results.exhibit import Exhibit, Shown
from clusterlab.results.segments import Segments

PAGE = Markup(
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<title>{0}</title><body style="font-family:system-ui,sans-serif;color:#22272e;max-width:860px;margin:2em auto;'
    'padding:0 1em"><h1>{0}</h1>{1}</body></html>\n'
)


class Refresh(Shown):
    """`segments` is a new fit under the earlier names and numbers. Its other parts each give one exhibit."""

    def __init__(self, workspace: Workspace, model: Any, segments: Segments | None, previous: Any) -> None:
        workspace.require_all_rows("A refresh")
        self._model = model = _as_model(model)
        self._rows = model.table(workspace.features.table)
        self._assigned = model.assign_table(self._rows)
        self._followed = None if previous is None else earlier_segments(previous, model, workspace.features)
        fitted = segments or _refit(workspace, model)
        old, unusual = (self._assigned[name].to_numpy() for name in ("segment", "unusual"))
        found = succession(model, old, unusual, fitted._answer.choice, fitted._answer.labels)
        self._overlap, self._old = found.overlap, found.old
        names = _names(model, fitted, found)
        self.segments = Segments(Answer(workspace, found.choice, names))
        self._names = model.names | names | {NO_SEGMENT: NO_SEGMENT_NAME}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per segment: its `status` (kept, new or vanished), share `before` and `after`, and `overlap`."""
        before, now = pd.Series(self._model.baseline.sizes), self.segments
        table = pd.DataFrame({"segment": sorted(self._names.keys() - {NO_SEGMENT})})
        numbers = table["segment"]
        return table.assign(
            name=numbers.map(self._names),
            status=np.select([numbers.isin(self._overlap), numbers.isin(now.names)], ["kept", "new"], "vanished"),
            before=numbers.map(before / before.sum()),
            after=numbers.map(now.sizes / len(self._rows)),
            overlap=numbers.map(self._overlap).astype(float),
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each input row's segment `before` and `after`. `before` is a gap for a row that the earlier list lacks."""
        after = self.segments.labels
        before = self.segments._answer.in_input_order(pd.DataFrame({"segment": self._old}))["segment"]
        if self._followed:
            ids, earlier = self._followed
            before = ids.map(earlier)
        table = pd.DataFrame({"before": before.astype("Int64").array, "after": after.array}, after.index)
        return table.assign(**{f"{when}_name": table[when].map(self._names).astype("str").array for when in table})

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.matches(), self.sizes(), self.drift(), self.moves()]

    def matches(self) -> Exhibit:
        """Which segments carry on, which are new and which have vanished."""
        words, shown = change.succession(self.table)
        return Exhibit(words, body=html.table(shown), table=self.table)

    def sizes(self) -> Exhibit:
        """The earlier segments' shares then, and in today's data by the same definitions."""
        table = drift.size_drift(self._model, self._old)
        unusual = self._model.baseline.unusual, float(self._assigned["unusual"].mean())
        words = change.sizes(table, self._names, unusual, self.segments._answer.vocabulary)
        return Exhibit(words, partial(plot.shifts, table["before"], table["after"], names=self._names), table=table)

    def drift(self) -> Exhibit:
        """How far each building column has shifted."""
        table = drift.column_drift(self._model, self._rows)
        if table.empty:
            return Exhibit()
        words, shown = change.columns(table, self.segments._answer.vocabulary)
        return Exhibit(words, body=html.table(shown), table=table)

    def moves(self) -> Exhibit:
        """Who moved where: by identifier if the earlier list was given, and otherwise old model against new."""
        both = self.rows[["before", "after"]].dropna().astype(int).reset_index(drop=True)
        turnover = None
        if self._followed:
            ids, earlier = self._followed
            turnover = len(ids) - len(both), len(earlier) - len(both)
        words = change.moves(both, self._names, self.segments._answer.vocabulary, turnover)
        draw = partial(
            plot.crosstab, both["before"], both["after"], names=self._names, second_names=self._names, title="Now"
        )
        return Exhibit(words, draw, table=pd.crosstab(both["before"], both["after"]))

    def to_html(self, path: PathLike) -> None:
        """All of it as one page, which holds no identifiers."""
        page = PAGE.format("What has changed", Markup(self._repr_html_()))
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")


def _as_model(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model | Segments):
        raise ClusterlabError(f"Expected a model, its file or earlier segments; got a {type(model).__name__}.")
    return model if isinstance(model, Model) else model.model


def _names(model: Model, fitted: Segments, found: Succession) -> dict[int, str]:
    """An heir has its earlier name. A new segment keeps one that the analyst gave it, but never another's."""
    names = {number: model.names[number] for number in found.overlap}
    automatic = Answer(fitted._answer.workspace, found.choice, names).names
    as_fitted = dict(zip(found.choice.numbers, fitted._answer.choice.numbers, strict=True))
    for number in sorted(automatic.keys() - names.keys()):
        name = fitted._answer.given.get(as_fitted[number], automatic[number])
        while name.casefold() in {taken.casefold() for taken in (*model.names.values(), *names.values())}:
            name += " (new)"
        names[number] = name
    return names


def _refit(workspace: Workspace, model: Model) -> Segments:
    """Like for like: the same columns, algorithm, parameters and number of clusters."""
    columns = list(model.preparation.columns)
    if workspace.settings.features is None and set(workspace.preparation.columns) != set(columns):
        raise ClusterlabError(
            f"The model was built from other columns than this study. Give Study features={columns!r}."
        )
    if model.algorithm not in workspace.fits.algorithms:
        raise ClusterlabError(f"Cannot fit {model.algorithm!r} again. Pass segments=study.segment() as well.")
    k = len(model.numbers) if workspace.fits.algorithm(model.algorithm).takes_k else None
    return Segments(Answer.of(workspace, workspace.best(k, model.algorithm, model.parameters)))
