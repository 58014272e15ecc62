"""An earlier model against today's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from clusterlab import plot
from clusterlab.analysis import drift, matching
from clusterlab.analysis.carrying import as_modelled, fresh_view
from clusterlab.analysis.drift import Period
from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import agreeing, capital, listed, numeral, out_of, percent, quoted
from clusterlab.data import Dataset
from clusterlab.data.privacy import FEWEST
from clusterlab.data.rfm import UNLIKE, days_covered
from clusterlab.data.selection import expanded
from clusterlab.model import Model
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps import shifts
from clusterlab.steps.shifts import BLANK, MOST_NAMED
from clusterlab.steps.solution import Annotation, Context, Solution, Step
from clusterlab.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Earlier:
    model: Model
    annotations: Mapping[int, Annotation] = field(default_factory=dict)
    period: Period | None = None
    data: Path | None = None
    page: Path | None = None  # of its report
    written: date | None = None


class Refresh(Step):
    """Its solution has the earlier segments, as far as they still serve. Its methods each give one exhibit."""

    def __init__(
        self,
        context: Context,
        earlier: Earlier,
        fitted: Solution | None,
        factors: Mapping[str, float],
        periods: Sequence[str] | None,
    ) -> None:
        """The earlier annotations go with the names, but yield to any of `fitted`."""
        model, fits = earlier.model, context.fits
        dataset = _checked(context, model, factors, periods)
        now = Period.of(
            dataset, dataset.order, model.id_column if model.id_column in dataset.table else dataset.id_column
        )
        self._days = [dict(own or {}) for own in (model.preparation.log_days, dataset.habits.get("log_days"))]
        if self._unlike_spans:  # which multiply the totals, as a unit would
            factors = {step.column: factors.get(step.column, 1) for step in model.preparation.numbers}
        self._compared, self._unusual, self.factors = matching.sorted_by(model, earlier.period, now, factors)
        found, other_columns = None, _other_columns(context, model)
        if not (fitted or other_columns):
            found = matching.carried(fits, self._compared, self._unusual, self.factors)
        self._redrawn = found is None
        # The earlier borders say nothing of rows that nearly all lie outside them.
        self._alien = self._redrawn and np.average(self._unusual, weights=dataset.weights) > 0.5
        if found is None:
            view = model.view if other_columns else fresh_view(fits.views, model, model.view)
            fitted = fitted or Solution(context, matching.refit(fits, model, view))
            old = self._compared.now.segments.copy()
            if self._alien and earlier.period and (pairs := self._compared.pairs):
                old[pairs[1]] = earlier.period.segments[pairs[0]]
            found = matching.match(fits, model, old, self._unusual, fitted.choice)
        fitted = fitted or Solution(context, found.choice)
        today = dict(zip(fitted.choice.numbers, found.choice.numbers, strict=True))
        annotations = {number: own for number, own in earlier.annotations.items() if number in found.overlap}
        annotations |= {today[number]: own for number, own in fitted.annotations.items()}
        super().__init__(Solution(context, found.choice, _names(model, fitted, found), annotations))
        self.earlier, self._model, self._found, self._periods = earlier, model, found, periods
        self._like = replace(self._compared, now=replace(self._compared.now, segments=found.like))

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment: its `status` (kept, new or vanished), share `before` and `after`, and `overlap`.

        The shares are those of `sizes`, within the earlier borders.
        """
        names, kept = self._names, self._found.overlap
        numbers = pd.Series(sorted(names.keys() - {NO_SEGMENT}))
        status = np.select([numbers.isin(kept), numbers.isin(self.solution.names)], ["kept", "new"], "vanished")
        shares = {when: numbers.map(self._sizes[when]) for when in ("before", "after")}
        overlap = numbers.map(kept).astype(float)
        return pd.DataFrame(
            {"segment": numbers, "name": numbers.map(names), "status": status, **shares, "overlap": overlap}
        )

    @property
    def rows(self) -> pd.DataFrame:
        """Each input row's segment `before` and `after`, and whether it has itself `moved`, rather than a border.

        `before` is missing for a row that the earlier list lacks. With no list, it is by the earlier model.
        """
        before, own = self._before, self._compared.now.segments
        moved = before.notna() & (before != self._found.like) & ((before != own) | self._unusual) & self._followed
        table = pd.DataFrame({"before": before, "after": self.solution.labels})
        table = table.assign(**{f"{when}_name": table[when].map(self._names).astype(TEXT) for when in table})
        return self.solution.dataset.in_input_order(table.assign(moved=moved.fillna(False).astype(bool)))

    @property
    def periods(self) -> dict[str, str]:
        """What is known of each: its name or last day, its size, and when it was reported."""
        solution, earlier, described = self.solution, self.earlier, []
        files = [path and path.name for path in (earlier.data, next(iter(solution.context.source.paths), None))]
        for name, file, days, rows, written in zip(
            self._periods or (None, None),
            files if files[0] != files[1] else (None, None),
            self._days,
            (sum(self._model.baseline.sizes.values()), solution.dataset.rows),
            (earlier.written, date.today()),
            strict=True,
        ):
            until = days and f"up to {_day(date(1970, 1, 1) + timedelta(days['as_of']))}"
            parts = [name or until or file, solution.vocabulary.count(rows), written and f"reported {_day(written)}"]
            described.append(" · ".join(str(part) for part in parts if part))
        return dict(zip(("Then", "Now"), described, strict=True))

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.spans(), self.outcomes(), self.matches(), self.sizes(), self.drift(), self.moves(), self.units()]

    def spans(self) -> Exhibit:
        """A caution, if two logs of transactions are of very different lengths."""
        if not (spans := self._unlike_spans):
            return Exhibit()
        heading = "The earlier log covers {:,} days and this one {:,}, so their totals cannot be compared".format(
            *spans
        )
        return self._exhibit(heading, text="That alone may explain what follows. Refresh with a log as long as before.")

    def units(self) -> Exhibit:
        """The columns that have changed their unit. `factors` has what each was multiplied by."""
        if not self.factors:
            return Exhibit()
        named = [self._words.phrase(name) for name in self.factors]
        text = " ".join(
            f"{capital(name)} has been {'multiplied' if by > 1 else 'divided'} by {numeral(max(by, 1 / by))}."
            for name, by in zip(named, self.factors.values(), strict=True)
        )
        text += (
            f" That is taken for a change of unit, not of the {self._words.noun}, so this page keeps to the earlier "
            f'unit. If the change is real, refresh with --factors "{next(iter(self.factors))}=1".'
        )
        heading = f"{listed(named, MOST_NAMED)} {_is(len(named))} now recorded in another unit"
        return self._exhibit(capital(heading), text=text)

    def matches(self) -> Exhibit:
        """Which segments carry on, which are new and which have vanished."""
        table, noun, weights = self.table, self._words.noun, self.solution.dataset.weights
        named = {status: [quoted(name) for name in own] for status, own in table.groupby("status")["name"]}
        kept, new, gone = (named.get(status, []) for status in ("kept", "new", "vanished"))
        heading = f"{capital(out_of(len(kept), len(kept) + len(gone)))} segments {_is(max(len(kept), 1))} still there"
        heading += f", and {len(new)} {_is(len(new))} new" if new else ""
        text = [f"{title}: {listed(own)}." for title, own in (("New", new), ("No longer found", gone)) if own]
        if strange := matching.unusual_change(self._compared, self._unusual):
            then, now = map(percent, strange)
            text.append(f"{now} of {noun} resemble none of the earlier segments, against {then} then.")
            text.append("" if new and not self._alien else "Check how the measures are recorded.")
        if not self._redrawn:
            text.append(f"The {'other ' * bool(new or gone)}segments keep their earlier definitions.")
        elif redrawn := np.average(self.solution.labels != self._found.like, weights=weights):
            heading = f"With the borders drawn afresh, {heading[0].lower()}{heading[1:]}"
            text.append(
                f"The new borders alone put {percent(redrawn)} of {noun} in another segment. That is no change in "
                f"the {noun}, so this page keeps to the earlier borders, and the new report's figures differ."
            )
        return self._exhibit(heading, text=" ".join(filter(None, text)), table=table)

    def sizes(self) -> Exhibit:
        """Each segment's share then and now, within the same borders."""
        sizes, names = self._sizes, self._names
        if self._alien:
            heading = f"Most {self._words.noun} resemble no earlier segment, so sizes and moves cannot be compared"
            return self._exhibit(heading, table=sizes.assign(changed=False))
        moved = sizes[sizes["changed"] & (sizes.index != NO_SEGMENT)]
        moved = moved.loc[(moved["after"] - moved["before"]).abs().sort_values(ascending=False).index]
        changes = [
            f"{quoted(names[line.Index])} has {'grown' if line.after > line.before else 'shrunk'} from "
            f"{percent(line.before)} to {percent(line.after)}"
            for line in moved.itertuples()
        ]
        heading = f"{changes[0]} of {self._words.noun}" if changes else "No segment has clearly grown or shrunk"
        caption = f"Shares of all {self._words.noun}. A change that is not named above is slight, or could be chance."
        figure = Figure(partial(plot.shifts, sizes["before"], sizes["after"], names=names))
        return self._exhibit(
            heading, figure, text=f"{listed(changes[1:])}." * (len(changes) > 1), caption=caption, table=sizes
        )

    def outcomes(self) -> Exhibit:
        """Each outcome and the value, then and now: overall and in each segment."""
        dataset, stored = self.solution.dataset, self._model.baseline.means
        keys = [(own.column, own.level) for own in stored if own.segment is not None and own.column in dataset.table]
        keys += [key for key in self.solution.tracked if key[0] not in dict(keys)]
        numbers = sorted(self._sizes.index.drop(NO_SEGMENT, errors="ignore"))
        table = drift.outcome_drift(self._like, dataset, list(dict.fromkeys(keys)), numbers)
        exhibit = shifts.outcomes(table, self._words, {number: self._names[number] for number in numbers})
        return replace(exhibit, about=self.solution)

    def moves(self) -> Exhibit:
        """Who moved where, by ID, within the earlier borders."""
        noun, names, then = self._words.noun, self._names, self._compared.then
        rows = self.rows.take(self.solution.dataset.order).reset_index(drop=True)
        rows = rows.assign(after=rows["before"].mask(rows["moved"], self._found.like), weight=self._like.now.weights)
        both = rows.dropna(subset="before").astype({"before": int, "after": int})
        table = pd.crosstab(both["before"], both["after"])
        if self._alien:
            return Exhibit(table=table)
        if not (self._followed and then):
            cause = f"No list by ID links the {noun} of the two periods."
            cause = f"The same IDs do not seem to be the same {noun}." if self._compared.pairs else cause
            return self._exhibit("Who has moved between segments is not known", text=cause, table=table)
        stayed = 1 - np.average(both["moved"], weights=both["weight"])
        heading = f"{percent(stayed)} of the {self._words.count(len(both))} seen both times are in the same segment"
        joined, left = (len(own.segments) - len(both) for own in (self._compared.now, then))
        text = f"Seen only now: {joined:,}. Seen only then: {left:,}." if joined or left else ""
        if not drift.lasting(self._compared):
            text += " That is about what chance would give: the segments do not last, or the IDs have been reused."
        if (unsure := self._compared.unsure) and stayed < 1:
            text += f" Without the earlier data, about {percent(unsure)} can seem to move who have not."
        lines = []
        for number, own in both[both["weight"] > 0].groupby("before"):
            shares, counts = own.groupby("after")["weight"].sum() / own["weight"].sum(), table.loc[number]
            flows = counts[(counts >= FEWEST) & (counts.index != number)].nlargest(MOST_NAMED - 1)
            went = "; ".join(f"{count:,} to {quoted(names[to])}" for to, count in flows.items())
            stay = percent(shares.get(number, 0)) if len(own) >= FEWEST else BLANK
            lines.append((names[number], f"{len(own):,}", stay, went or BLANK))
        if stayed == 1:
            return self._exhibit(heading, text=text, table=table)
        shown = Table(pd.DataFrame(lines, columns=["Segment then", "Seen again", "Stayed", "Largest moves"]))
        caption = "A move is a change in their own figures, across a border that stayed put. Under five are not listed."
        return self._exhibit(heading, shown, text=text, caption=caption, table=table)

    def drift(self) -> Exhibit:
        """How far each building column has shifted: its average, or else the share of rows that changed most."""
        vectors = {name for name, own in self._words.columns.items() if own.form == "vector"}
        return replace(shifts.measures(drift.column_drift(self._compared, vectors), self._words), about=self.solution)

    @property
    def _unlike_spans(self) -> list[int]:
        spans = [days_covered(own) for own in self._days if own and own["first"]]
        return spans if spans and max(spans) > UNLIKE * min(spans) else []

    @property
    def _words(self) -> Vocabulary:
        return self.solution.vocabulary

    @property
    def _names(self) -> dict[int, str]:
        return self._model.names | self.solution.names | {NO_SEGMENT: NO_SEGMENT_NAME}

    @cached_property
    def _sizes(self) -> pd.DataFrame:
        return drift.size_drift(self._like, {*self._model.names, *np.unique(self._found.like).tolist()} - {NO_SEGMENT})

    @cached_property
    def _followed(self) -> bool:
        compared = self._compared
        known = compared.pairs is not None and len(compared.pairs[0]) >= FEWEST
        return known and (drift.lasting(compared) or bool(self._model.rfm) or not compared.now.numbered)

    @cached_property
    def _before(self) -> pd.Series:
        then, now, pairs = self._compared.then, self._compared.now, self._compared.pairs
        if then and pairs and self._followed:
            return pd.Series(then.segments[pairs[0]], pairs[1], "Int64").reindex(range(len(now.segments)))
        return pd.Series(np.where(self._found.like == now.segments, now.segments, NO_SEGMENT), dtype="Int64")


def _checked(context: Context, model: Model, factors: Mapping[str, float], periods: Sequence[str] | None) -> Dataset:
    """Today's rows as the model takes them."""
    dataset = context.dataset
    dataset.require_in_memory("A refresh")
    if (was := model.baseline.weighting) and not dataset.row_weight and was.column in dataset.table:
        raise ClusterlabError(f"The earlier segments were weighted. Give this study row_weight={was.column!r} too.")
    require_known("number of the model", factors, [step.column for step in model.preparation.numbers if not step.date])
    if not all(isinstance(own, int | float) and 0 < own < np.inf for own in factors.values()):
        raise ClusterlabError("A factor must be a number above 0, as in factors={'income': 1000}.")
    if periods is not None and (isinstance(periods, str) or len(periods) != 2):
        raise ClusterlabError("Name both periods, as in periods=('Spring', 'Autumn').")
    if model.rfm and dataset.rfm and model.rfm.mix_levels and not set(model.preparation.columns) <= set(dataset.table):
        raise ClusterlabError("This log has other levels in its mix. Add 'mix_levels': model.rfm.mix_levels to rfm.")
    dataset = as_modelled(context.fits.views.dataset, model.preparation)
    model.table(dataset.table[list(model.preparation.columns)])  # refuses a column that is now written another way
    blank = [name for name in model.preparation.columns if dataset.table[name].isna().all()]
    if blank := [name for name in blank if name not in context.settings.ignore]:
        raise ClusterlabError(
            f"Column {blank[0]!r} builds the segments and is now blank, so rows would seem to move. Fill it in, or "
            "ignore it to draw the segments without it."
        )
    return dataset


def _other_columns(context: Context, model: Model) -> bool:
    """Whether the user has asked for other columns than the model's to build."""
    settings, dataset, columns = context.settings, context.fits.views.dataset, set(model.preparation.columns)
    aside = expanded([*settings.ignore, *settings.describe, *settings.outcome], dataset.table)
    if settings.features is None or settings.preparation.thin:
        return not columns.isdisjoint(aside)
    varying = {column.name for column in dataset.columns if column.role != "constant"}
    return set(dataset.names(use="builds")) != columns & varying


def _names(model: Model, fitted: Solution, found: matching.Matching) -> dict[int, str]:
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


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _is(count: int) -> str:
    return agreeing(count, "is", "are")
