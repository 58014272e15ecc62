"""An earlier model against today's data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import plot
from clusterlab.analysis.fits import Spec
from clusterlab.analysis.matching import LARGE, MODERATE, Matching, column_drift, earlier_segments, match, size_drift
from clusterlab.analysis.sweep import narrow
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, replacing
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import agreeing, capital, listed, out_of, percent, quoted
from clusterlab.data.views import STORED, Views
from clusterlab.model import Model
from clusterlab.render import html
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Annotation, Context, Solution, Step
from clusterlab.text.vocabulary import Vocabulary

MANY_UNUSUAL = 0.03  # more than before, as a share of all rows
MOST_MOVES = 3
BLANK = "–"


class Refresh(Step):
    """Its solution is a new fit under the earlier names and numbers. Its methods each give one exhibit."""

    def __init__(
        self,
        context: Context,
        model: Model,
        fitted: Solution | None,
        previous: Any,
        earlier: Mapping[int, Annotation] = {},
    ) -> None:
        """`earlier` are the annotations of the model's segments. They go with the names, but yield to today's."""
        context.dataset.require_in_memory("A refresh")
        if (was := model.baseline.weighting) and not context.dataset.row_weight and was.column in context.dataset.table:
            raise ClusterlabError(f"The earlier segments were weighted. Give this study row_weight={was.column!r} too.")
        self._model, self._rows = model, model.table(context.dataset.table)
        self._assigned = model.assign_table(self._rows)
        self._followed = None if previous is None else earlier_segments(previous, model, context.dataset)
        fitted = fitted or Solution.of(context, _like(context, model))
        old, unusual = (self._assigned[name].to_numpy() for name in ("segment", "unusual"))
        self._found = found = match(model, old, unusual, fitted.choice, fitted.labels, context.dataset.drawn)
        today = dict(zip(fitted.choice.numbers, found.choice.numbers, strict=True))
        annotations = {number: own for number, own in earlier.items() if number in found.overlap}
        annotations |= {today[number]: own for number, own in fitted.annotations.items()}
        super().__init__(Solution(context, found.choice, _names(model, fitted, found), annotations))
        self._names = model.names | self.solution.names | {NO_SEGMENT: NO_SEGMENT_NAME}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per segment: its `status` (kept, new or vanished), share `before` and `after`, and `overlap`."""
        now = self.solution
        table = pd.DataFrame({"segment": sorted(self._names.keys() - {NO_SEGMENT})})
        numbers = table["segment"]
        return table.assign(
            name=numbers.map(self._names),
            status=np.select([numbers.isin(self._found.overlap), numbers.isin(now.names)], ["kept", "new"], "vanished"),
            before=numbers.map(self._model.baseline.shares),
            after=numbers.map(now.profile.shares),
            overlap=numbers.map(self._found.overlap).astype(float),
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each input row's segment `before` and `after`. `before` is missing for a row that the earlier list lacks."""
        after = self.solution.input_labels
        before = self.solution.dataset.in_input_order(pd.DataFrame({"segment": self._found.old}))["segment"]
        if self._followed:
            ids, earlier = self._followed
            before = ids.map(earlier)
        table = pd.DataFrame({"before": before.astype("Int64").array, "after": after.array}, after.index)
        return table.assign(**{f"{when}_name": table[when].map(self._names).astype("str").array for when in table})

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.matches(), self.sizes(), self.drift(), self.moves()]

    def matches(self) -> Exhibit:
        """Which segments carry on, which are new and which have vanished."""
        table = self.table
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
        return self._exhibit(heading, Table(shown), text=" ".join(sentences), caption=caption, table=table)

    def sizes(self) -> Exhibit:
        """The earlier segments' shares then, and in today's data by the same definitions."""
        weights, names, vocabulary = self.solution.dataset.weights, self._names, self.solution.vocabulary
        drift = size_drift(self._model, self._found.old, weights)
        moved = drift[drift["changed"] & (drift.index != NO_SEGMENT)]
        moved = moved.loc[(moved["after"] - moved["before"]).abs().sort_values(ascending=False).index]
        changes = [
            f"{quoted(names[line.Index])} has {'grown' if line.after > line.before else 'shrunk'} from "
            f"{percent(line.before)} to {percent(line.after)}"
            for line in moved.itertuples()
        ]
        heading = f"{changes[0]} of {vocabulary.noun}" if changes else "No segment has clearly grown or shrunk"
        sentences = [f"{listed(changes[1:])}."] if len(changes) > 1 else []
        then, now = self._model.baseline.unusual, float(np.average(self._assigned["unusual"], weights=weights))
        if now - then >= MANY_UNUSUAL:
            sentences.append(
                f"{percent(now)} of {vocabulary.noun} now resemble none of the earlier segments, against "
                f"{percent(then)} then. They may form a new one, or a measure may be recorded differently."
            )
        caption = f"Today's {vocabulary.noun} as the earlier model sorts them, so that the definitions stay the same."
        figure = Figure(partial(plot.shifts, drift["before"], drift["after"], names=names))
        return self._exhibit(heading, figure, text=" ".join(sentences), caption=caption, table=drift)

    def drift(self) -> Exhibit:
        """How far each building column has shifted, by the population stability index (PSI)."""
        dataset, vocabulary = self.solution.dataset, self.solution.vocabulary
        rows = self._rows if dataset.drawn is None else self._rows.take(dataset.drawn)
        drift = column_drift(self._model, rows, dataset.effective)
        if drift.empty:
            return Exhibit()
        moved = [vocabulary.phrase(name) for name in drift["column"][drift["drift"] != "none"]]
        heading = "No measure has clearly shifted"
        if moved:
            heading = capital(f"{listed(moved, 3)} {agreeing(len(moved), 'has', 'have')} shifted")
        lines = [
            (
                vocabulary.labels[line.column],
                BLANK if pd.isna(line.median_before) else vocabulary.figure(line.column, line.median_before),
                BLANK if pd.isna(line.median_after) else vocabulary.figure(line.column, line.median_after),
                BLANK if line.drift == "none" else _largest_change(line, vocabulary),
                f"{line.drift} ({line.psi:.2f})",
            )
            for line in drift.itertuples()
        ]
        caption = (
            "“Typical” is the middle (median) value. The figure in brackets, the population stability index, compares "
            f"the whole spread: from {MODERATE} a shift is moderate and from {LARGE} large, unless chance could "
            "explain it."
        )
        heads = ["Measure", "Typical then", "Typical now", "Largest change", "Shift"]
        return self._exhibit(heading, Table(pd.DataFrame(lines, columns=heads)), caption=caption, table=drift)

    def moves(self) -> Exhibit:
        """Who moved where: by ID if the earlier list was given, and otherwise old model against new."""
        both = self.rows[["before", "after"]].dropna().astype(int).reset_index(drop=True)
        names, vocabulary = self._names, self.solution.vocabulary
        moved = both[both["before"] != both["after"]].value_counts(["before", "after"])
        weights = self.solution.dataset.weights[self.solution.dataset.position][self.rows["before"].notna()]
        stayed = 1 - weights @ (both["before"] != both["after"]) / (weights.sum() or 1)
        named = {number: quoted(name) if number != NO_SEGMENT else "no segment" for number, name in names.items()}
        flows = [f"{size:,} from {named[old]} to {named[new]}" for (old, new), size in moved.head(MOST_MOVES).items()]
        sentences = [f"The largest {agreeing(len(flows), 'move', 'moves')}: {'; '.join(flows)}."] if flows else []
        caption = "Rows are the earlier segments and columns today's."
        if self._followed is None:
            heading = f"The earlier model and the new one agree on {percent(stayed)} of {vocabulary.noun}"
            caption += " Both sort today's data, so this shows how the definitions moved, not how anyone has changed."
        else:
            heading = f"{percent(stayed)} of the {vocabulary.count(len(both))} seen both times are in the same segment"
            joined, left = (len(own) - len(both) for own in self._followed)
            if joined or left:
                sentences.append(f"Seen only now: {joined:,}. Seen only then: {left:,}.")
        draw = partial(plot.crosstab, both["before"], both["after"], names=names, second_names=names, title="Now")
        table = pd.crosstab(both["before"], both["after"])
        return self._exhibit(heading, Figure(draw), text=" ".join(sentences), caption=caption, table=table)

    def to_html(self, path: PathLike) -> None:
        """All of it as one page, which holds no IDs."""
        page = html.page("What has changed", self.exhibits())
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")


def _names(model: Model, fitted: Solution, found: Matching) -> dict[int, str]:
    """A matched segment has its earlier name. A new one keeps one that the analyst gave it, but never another's."""
    names = {number: model.names[number] for number in found.overlap}
    automatic = Solution(fitted.context, found.choice, names).names
    as_fitted = dict(zip(found.choice.numbers, fitted.choice.numbers, strict=True))
    for number in sorted(automatic.keys() - names.keys()):
        name = fitted.given.get(as_fitted[number], automatic[number])
        while name.casefold() in {taken.casefold() for taken in (*model.names.values(), *names.values())}:
            name += " (new)"
        names[number] = name
    return names


def _like(context: Context, model: Model) -> Spec:
    """Like for like: the same columns, view, algorithm, parameters and number of clusters."""
    fits = context.fits
    view = _view_like(fits.views, model) if context.settings.features is None else model.view
    if model.algorithm not in fits.algorithms:
        raise ClusterlabError(f"Cannot fit {model.algorithm!r} again. Pass segments=study.segment() as well.")
    k = len(model.numbers) if fits.algorithm(model.algorithm).takes_k else None
    return replace(narrow(fits, context.settings, k, model.algorithm, model.parameters).specs[0], view=view)


def _view_like(views: Views, model: Model) -> str:
    """The name of a view of the model's own columns. Which columns build by default depends on the data."""
    columns, dataset = model.preparation.columns, views.dataset
    if set(views[model.view].preparation.columns) == set(columns):
        return model.view
    if (name := STORED + model.view) not in views.given:
        uses = (
            replace(c, use="builds", asked=True, outcome=False) if c.name in columns else replace(c, use="describes")
            for c in dataset.columns
            if c.use == "builds" or (c.name in columns and c.use == "describes")
        )
        dataset = replace(dataset.with_columns(uses), canonical=columns)
        views.given[name] = Views(dataset, views.options, views.distance)[model.view]
    if set(views[name].preparation.columns) != set(columns):
        raise ClusterlabError(
            f"The model was built from other columns than this study. Give Study features={list(columns)!r}."
        )
    return name


def _largest_change(line: Any, vocabulary: Vocabulary) -> str:
    """For a row of `column_drift`."""
    if pd.notna(line.above):
        part = f"{'After' if line.column in vocabulary.dates else 'Above'} {vocabulary.figure(line.column, line.above)}"
    elif pd.notna(line.level):
        part = quoted(line.level)
    else:
        part = "Blank" if pd.notna(line.median_before) else "Blank or new"
    return f"{part}: from {percent(line.before)} to {percent(line.after)}"


def _is(count: int) -> str:
    return agreeing(count, "is", "are")
