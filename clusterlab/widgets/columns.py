"""The Data panel: what each column is, what it is used for, and how it is prepared."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal, get_args, get_origin

import ipywidgets as w
import pandas as pd
from pydantic.fields import FieldInfo

from clusterlab import plot
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import PrepareOptions, Role, Settings, typed
from clusterlab.core.wording import capital, listed
from clusterlab.data.dataset import Column
from clusterlab.render.blocks import Figure
from clusterlab.render.exhibit import Exhibit, Exhibits
from clusterlab.study import Study
from clusterlab.widgets import edits
from clusterlab.widgets.controls import Screen, markup, offer, reveal, row, views
from clusterlab.widgets.panel import Panel

STEPS = {
    "skew": "Log of skewed columns",
    "cap": "Cap extremes",
    "balance": "Balance near-duplicates",
    "thin": "Thin out similar columns",
    "scale": "Scale",
    "fill": "Impute",
    "pca": "PCA",
}
USES = {
    "Builds": "builds",
    "Describes": "describes",
    "Outcome": "outcome",
    "Row weight": edits.ROW_WEIGHT,
    "Not used": "unused",
}
WITHIN = {"Automatic": "", "As they are": "none", "Centred": "center", "Z-scores": "zscore", "Shares": "share"}
COLUMNS, PREPARATION = "Columns", "Preparation"
HEADS = ("", "Column", "Read as", "Use", "Weight", "Block", "Why")
LONGEST_CELL, MOST_LINES, MOST_DRAWN = 36, 22, 10


class DataPanel(Panel):
    """A list of the columns, to change any number at once; and their preparation. It fits nothing."""

    def _build(self) -> list[w.Widget]:
        self._view, self._screen = self._on(views([COLUMNS, PREPARATION])), Screen()
        self._editors = w.VBox(self._column_controls())
        self._options = w.VBox(self._preparation_controls()).add_class("cl-options")
        self._value = self._on(w.Dropdown(description="Value, such as revenue"), self._setter("value"))
        self._guided = self._on(w.Checkbox(description="Guided by the outcome", indent=False), self._setter("guided"))
        self._columns = w.VBox([self._head, self._list, row(self._guided, self._value).add_class("cl-options")])
        return [self._view, self._editors, self._options, self._message, self._columns, self._screen]

    def _column_controls(self) -> list[w.Widget]:
        self._find = self._on(w.Text(placeholder="Find by name, use or block"))
        self._head, self._picked = w.HTML().add_class("cl-head"), w.HTML()
        self._list = self._on(w.SelectMultiple().add_class("cl-columns"))
        everything = self._on(w.Button(description="Select all"), self._select_all)
        self._role = self._editor(w.Dropdown(description="Read as", options=get_args(Role)), edits.with_role)
        self._use = self._editor(w.Dropdown(description="Use", options=list(USES.items())), edits.with_use)
        self._weight = self._editor(w.Text(description="Weight", continuous_update=False), _with_weight)
        self._block = self._editor(w.Text(description="Block", continuous_update=False), edits.with_block)
        self._weight.add_class("cl-short")
        self._within = w.Dropdown(description="Within each row", options=list(WITHIN.items()))
        self._on(self._within, lambda method: self._change(edits.with_within(self.study, self._block.value, method)))
        editor = row(self._use, self._role, self._weight, self._block, self._within).add_class("cl-options")
        return [row(self._find, everything), self._picked, editor]

    def _preparation_controls(self) -> list[w.Widget]:
        fields = PrepareOptions.model_fields
        self._prepare = w.Checkbox(description="Prepare", indent=False)
        self._on(self._prepare, lambda prepare: self._change(edits.with_prepare(self.study, prepare)))
        self._distance = self._on(_control(Settings.model_fields["distance"], "Distance"), self._setter("distance"))
        self._steps = {
            name: self._on(_control(fields[name], label), partial(self._set_step, name))
            for name, label in STEPS.items()
        }
        ticks = [control for control in self._steps.values() if isinstance(control, w.Checkbox)]
        others = [control for control in self._steps.values() if control not in ticks]
        meanings = {label: fields[name].description for name, label in STEPS.items()}
        explained = w.HTML(markup("explained", text="What the steps do", meanings=meanings))
        return [row(self._prepare, *ticks), row(*others, self._distance), explained]

    def _draw(self) -> None:
        study, dataset, listing = self.study, self.study.context.dataset, self._view.value == COLUMNS
        reveal(self._editors, listing)
        reveal(self._columns, listing)
        reveal(self._options, not listing)
        numbers = [name for name in dataset.names(role="number") if name in dataset.profiled]
        offer(self._value, {"(automatic)" if "monetary" in numbers else "(none)": ""} | {own: own for own in numbers})
        self._value.value, self._guided.value = study.settings.value or "", study.settings.guided
        self._draw_list()
        self._draw_editor([column for column in dataset.columns if column.name in self._list.value])
        self._draw_preparation()
        building = [name for name in dataset.names(use="builds", role="number") if not listing]
        names = ([name for name in building if name in self._list.value] or building)[:MOST_DRAWN]
        self._screen.show(
            study, tuple(names), lambda: Exhibits([_before_and_after(study, names), *study.exhibits()[1:]])
        )

    def _draw_list(self) -> None:
        """One widget, however many columns. Its lines are padded, and numbered so that no two are alike."""
        uses, words = edits.uses(self.study), {use: label.lower() for label, use in USES.items()}
        cells = {
            c.name: (f"{n}", c.name, c.role, words[uses[c.name]], _weight(c), edits.block_of(c), capital(c.reason))
            for n, c in enumerate(self.study.context.dataset.columns, 1)
        }
        head, *lines = _aligned([HEADS, *cells.values()])
        wanted = self._find.value.strip().casefold()
        found = (wanted in " ".join(own[1:-1]).casefold() for own in cells.values())
        options = tuple((line, name) for line, name, shown in zip(lines, cells, found, strict=True) if shown)
        self._head.value, self._list.rows = markup("plain", text=head), min(len(lines), MOST_LINES)
        if options != tuple(self._list.options):
            picked = tuple(name for _, name in options if name in self._list.value)
            with self._list.hold_sync():
                self._list.options = options
                self._list.value = picked

    def _draw_editor(self, picked: Sequence[Column]) -> None:
        """A control is blank where the selected columns differ."""
        uses, block = edits.uses(self.study), _common(map(edits.block_of, picked)) or ""
        hint = "Click a column, or drag over several, to leave it out or make it the outcome or row weight."
        if picked:
            hint = listed([c.name for c in picked], 3) if picked[1:] else f"{picked[0].name}: {picked[0].reason}."
        self._picked.value = markup("hint", text=hint)
        self._role.value, self._use.value = _common(c.role for c in picked), _common(uses[c.name] for c in picked)
        self._weight.value, self._block.value = _common(map(_weight, picked)) or "", block
        self._within.value = self.study.settings.within.get(block, "")
        self._role.disabled = self._use.disabled = self._block.disabled = not picked
        self._weight.disabled, self._within.disabled = self._use.value != "builds", not block
        reveal(self._within, bool(block))

    def _draw_preparation(self) -> None:
        settings = self.study.settings
        self._prepare.value, self._distance.value = settings.prepare is not False, settings.distance
        for name, control in self._steps.items():
            value = getattr(settings.preparation, name)
            if isinstance(control, w.Text):
                value = str(value or "")
            control.value = bool(value) if isinstance(control, w.Checkbox) else value
            control.disabled = settings.prepare is False

    def _editor(self, control: w.Widget, edit: Callable[[Study, Sequence[str], Any], Study]) -> Any:
        return self._on(
            control, lambda value: self._change(edit(self.study, self._list.value, value), self._list.value)
        )

    def _setter(self, option: str) -> Callable[[Any], None]:
        return lambda value: self._change(self.study.changed(**{option: None if value == "" else value}))

    def _select_all(self) -> None:
        self._list.value = tuple(name for _, name in self._list.options)

    def _set_step(self, name: str, value: Any) -> None:
        if name == "pca":
            value = None if value.strip().casefold() == "none" else typed(value) or None
            if not (value is None or (type(value) is int and value > 0) or (type(value) is float and 0 < value < 1)):
                raise ClusterlabError("For PCA, type how many components to keep, a share such as 0.9, or off.")
        steps = self.study.settings.preparation.model_dump(exclude_defaults=True)
        self._change(self.study.changed(prepare=steps | {name: value}))

    def _change(self, study: Study, picked: Sequence[str] = ()) -> None:
        """Go to a changed study, and say what else has changed as a result."""
        before, after, value = edits.uses(self.study), edits.uses(study), self.study.settings.value
        said = []
        for label, use in USES.items():
            if moved := [name for name in after if before[name] != after[name] == use and name not in picked]:
                said.append(f"That also set {listed(moved)} to “{label}”.")
        if value in picked and not study.settings.value:
            said.append(f"The segments no longer share out {value} as their value.")
        self.selection.change(study, " ".join(said))


def _with_weight(study: Study, names: Sequence[str], text: str) -> Study:
    weight = typed(text.strip() or "1")
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight < float("inf"):
        raise ClusterlabError("A weight is how many times a column counts. Type a number above 0, such as 2 or 0.5.")
    return edits.with_weight(study, names, weight)


def _weight(column: Column) -> str:
    return f"{column.weight or 1:g}" if column.use == "builds" else ""


def _common(values: Iterable[str]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """A long cell loses its middle, since the ends of a survey's questions differ most. The last cell stays whole."""
    half = LONGEST_CELL // 2
    cut = [
        [own if len(own) <= LONGEST_CELL else f"{own[: half - 1]}…{own[-half:]}" for own in line[:-1]] for line in lines
    ]
    widths = [max(map(len, cells)) for cells in zip(*cut, strict=True)]
    return ["  ".join([*map(str.ljust, cells, widths), line[-1]]) for cells, line in zip(cut, lines, strict=True)]


def _control(field: FieldInfo, label: str) -> w.Widget:
    """The widget that suits a setting's type."""
    if get_origin(field.annotation) is Literal:
        return w.Dropdown(options=get_args(field.annotation), description=label)
    if isinstance(field.default, bool):
        return w.Checkbox(indent=False, description=label)
    return w.Text(placeholder="off", continuous_update=False, description=label)


def _before_and_after(study: Study, names: Sequence[str]) -> Exhibit:
    view = study.context.fits.sample_of()
    # Columns can be told apart only before they are blended into components.
    preparation = view.preparation.model_copy(update={"projection": None})
    shown = [name for name in names if name in preparation.sources]
    if not shown:
        return Exhibit()
    before = view.dataset.table
    after = pd.DataFrame(preparation.transform(before), columns=preparation.sources)[shown]
    caption = (
        "Above, each column in its own units. Below, as the algorithms see it, all on one scale: the wider a column "
        "is there, the more it counts."
    )
    figure = Figure(partial(plot.distributions, before, after))
    return Exhibit("The numbers before and after preparation", caption=caption, blocks=[figure])
