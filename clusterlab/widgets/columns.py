"""The Data panel: what each column is, what it is used for, and how it is prepared."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, get_args, get_origin

import ipywidgets as w
import pandas as pd
from pydantic.fields import FieldInfo

from clusterlab import plot
from clusterlab.core.settings import PrepareOptions, Role, Settings, typed
from clusterlab.core.wording import capital
from clusterlab.data.dataset import Column, Use
from clusterlab.render.blocks import Figure
from clusterlab.render.exhibit import Exhibit, Exhibits
from clusterlab.steps.overview import USES
from clusterlab.study import Study
from clusterlab.widgets.controls import Pages, Screen, markup, row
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
NEVER_BUILD = ("identifier", "constant")


class DataPanel(Panel):
    """Column roles and preparation, with each number's distribution before and after. It fits nothing."""

    def _build(self) -> list[w.Widget]:
        self._pages = Pages(markup("columns_head"), self._line, self._on(w.Dropdown(description="Columns")))
        self._prepare = w.Checkbox(description="Prepare", indent=False, tooltip=_help("prepare"))
        self._on(self._prepare, lambda prepare: self.selection.change(prepare=prepare))
        self._steps = {
            name: self._on(_control(PrepareOptions.model_fields[name], label), partial(self._set_step, name))
            for name, label in STEPS.items()
        }
        self._distance = _control(Settings.model_fields["distance"], "Distance")
        self._on(self._distance, lambda distance: self.selection.change(distance=distance))
        self._screen = Screen()
        ticks = [control for control in self._steps.values() if isinstance(control, w.Checkbox)]
        others = [control for control in self._steps.values() if control not in ticks]
        options = w.VBox([row(self._prepare, *ticks), row(*others, self._distance)]).add_class("cl-options")
        return [self._pages, options, self._message, self._screen]

    def _line(self) -> "_Line":
        line = _Line()
        self._on(line.role, lambda role: self._set_role(line.column, role))
        self._on(line.use, lambda use: self.selection.change(**_with_use(self.study, line.column, use)))
        self._on(line.weight, lambda weight: self._set_weight(line.column, weight))
        return line

    def _draw(self) -> None:
        study, settings = self.study, self.study.settings
        shown = self._pages.page(study.context.dataset.columns)
        for line, column in shown:
            line.draw(column)
        self._prepare.value, self._distance.value = settings.prepare is not False, settings.distance
        options = settings.preparation
        for name, control in self._steps.items():
            value = getattr(options, name)
            if isinstance(control, w.Text):
                value = str(value or "")
            control.value = bool(value) if isinstance(control, w.Checkbox) else value
            control.disabled = settings.prepare is False
        names = tuple(column.name for _, column in shown if column.role == "number")
        self._screen.show(study, names, lambda: Exhibits([_before_and_after(study, names), *study.exhibits()[1:]]))

    def _set_role(self, name: str, role: Role) -> None:
        study = self.study
        builds = name in study.context.dataset.names(use="builds")
        freed = _with_use(study, name, "unused") if builds and role in NEVER_BUILD else {}
        self.selection.change(roles=study.settings.roles | {name: role}, **freed)

    def _set_weight(self, name: str, weight: float) -> None:
        weights = self.study.settings.weights | {name: weight}
        if weight == 1:
            del weights[name]
        self.selection.change(weights=weights)

    def _set_step(self, name: str, value: Any) -> None:
        steps = self.study.settings.preparation.model_dump(exclude_defaults=True)
        self.selection.change(prepare=steps | {name: typed(value) if isinstance(self._steps[name], w.Text) else value})


class _Line(w.HBox):
    """One column's controls."""

    def __init__(self) -> None:
        self.column = ""
        self._name, self._reason = w.HTML(), w.HTML()
        self.role = w.Dropdown(options=get_args(Role))
        self.use = w.Dropdown(options=[(capital(words), use) for use, words in USES.items()])
        self.weight = w.FloatText(1, step=0.5, tooltip=_help("weights"))
        super().__init__([self._name, self.role, self.use, self.weight, self._reason])
        self.add_class("cl-column-line")

    def draw(self, column: Column) -> None:
        self.column = column.name
        self._name.value = markup("plain", text=column.name)
        self._reason.value = markup("hint", text=capital(column.reason))
        self.role.value, self.use.value, self.weight.value = column.role, column.use, column.weight or 1
        self.weight.layout.visibility = None if column.use == "builds" else "hidden"


def _with_use(study: Study, name: str, use: Use) -> dict[str, Any]:
    """The options that give one column another use and leave the rest as they are."""
    settings = study.settings
    now = {
        "builds": study.context.dataset.names(use="builds"),
        "describes": settings.describe,
        "unused": settings.ignore,
    }
    then = {kind: [other for other in names if other != name] for kind, names in now.items()}
    then[use].append(name)
    weights = {column: weight for column, weight in settings.weights.items() if column in then["builds"]}
    blocks: dict[str, list[str]] = {}
    for column in study.context.fits.views.dataset.building:
        if column.block and column.name in then["builds"]:
            blocks.setdefault(column.block, []).append(column.name)
    outcome = [other for other in settings.outcome if other != name or use == "describes"]
    uses = {"features": then["builds"], "describe": then["describes"], "ignore": then["unused"]}
    if use != "builds" and name not in now["builds"] and settings.features is None:
        del uses["features"]  # naming them would give each category a whole vote
    return uses | {"weights": weights, "blocks": blocks, "outcome": outcome}


def _control(field: FieldInfo, label: str) -> w.Widget:
    """The widget that suits a setting's type."""
    look = {"description": label, "tooltip": field.description}
    if get_origin(field.annotation) is Literal:
        return w.Dropdown(options=get_args(field.annotation), **look)
    if isinstance(field.default, bool):
        return w.Checkbox(indent=False, **look)
    return w.Text(placeholder="off", continuous_update=False, **look)


def _help(name: str) -> str | None:
    return Settings.model_fields[name].description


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
