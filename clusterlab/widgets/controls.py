"""The pieces that panels are made of. Users' text goes through `markup` or into an option, never a description."""

import gc
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import ipywidgets as w

from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME
from clusterlab.core.wording import capital
from clusterlab.render import html
from clusterlab.render.exhibit import Shown
from clusterlab.steps.solution import Solution
from clusterlab.study import Study

R = TypeVar("R", bound=w.Widget)

KEPT_DRAWINGS = 24  # a screen's; enough for every k of two views
PAGE_ROWS = 12


class Screen(w.HTML):
    """Shows a result as a notebook or a report would, and keeps the latest drawings."""

    def __init__(self) -> None:
        super().__init__()
        self.add_class("cl-screen")
        self._drawn: dict[Hashable, str] = {}
        self._study: Study | None = None

    def show(self, study: Study, key: Hashable, make: Callable[[], Shown]) -> None:
        """`key` holds all that the result depends on within `study`."""
        if study is not self._study:
            self._study, self._drawn = study, {}
        drawing = self._drawn.pop(key, None) or html.render(make().exhibits())
        self.value = self._drawn[key] = drawing or markup("hint", text="This does not apply here.")
        if len(self._drawn) > KEPT_DRAWINGS:
            del self._drawn[next(iter(self._drawn))]  # the one shown longest ago


class Pages(w.VBox, Generic[R]):
    """A table of controls that reuses one page of rows, however many items there are."""

    def __init__(self, make: Callable[[], R], turn: w.Dropdown) -> None:
        self._make, self._turn, self._rows = make, turn, w.VBox()
        self.rows: list[R] = []
        super().__init__([turn.add_class("cl-pages"), self._rows])

    def page(self, items: Sequence[Any]) -> list[tuple[R, Any]]:
        """Each row now shown, with the item that it stands for."""
        starts = range(0, len(items), PAGE_ROWS)
        offer(self._turn, {f"{n + 1} to {min(n + PAGE_ROWS, len(items))} of {len(items)}": n for n in starts})
        reveal(self._turn, len(starts) > 1)
        shown = items[self._turn.value :][:PAGE_ROWS]
        self.rows += [self._make() for _ in range(len(self.rows), len(shown))]
        self._rows.children = self.rows
        for place, own in enumerate(self.rows):
            reveal(own, place < len(shown))
        return list(zip(self.rows, shown, strict=False))


class _Slider(w.SelectionSlider):
    def notify_change(self, change: Any) -> None:
        """Redraw with the garbage collector paused. Or figures outlive several collections, count as old, and every
        few moves set off a full collection, which takes longer than the drawing.
        """
        if not gc.isenabled():
            return super().notify_change(change)
        gc.disable()
        try:
            return super().notify_change(change)
        finally:
            gc.collect(0)
            gc.enable()


class CountSlider(w.Box):
    """A slider that stops only at the numbers of segments on offer.

    A browser clamps a slider whose range changes, and reports the result as if the user had moved it. So a range is
    never changed: other stops get another slider.
    """

    children: Sequence[w.SelectionSlider]

    def __init__(self, on: Callable[..., Any], action: Callable[[int], None]) -> None:
        super().__init__()
        self._on, self._action, self._ks = on, action, set[int]()
        self.add_class("cl-k")

    def offer(self, ks: Iterable[int], value: int | None) -> None:
        """Stop at `ks`, and stand at `value` even if it is not among them. With no value or no choice, hide."""
        ks, old = {k for k in ks if k > 1}, self.children
        reveal(self, value is not None and ks != {value})
        if value is None:
            return
        if ks != self._ks or value not in old[0].options:
            slider = _Slider(options=sorted(ks | {value}), value=value, description="k")
            self._ks, self.children = ks, [self._on(slider, self._action)]
            discard(*old)
        self.children[0].value = value


def segment_names(solution: Solution) -> dict[int, str]:
    """The segments' names by number, and last "No segment" if any row is in none."""
    return solution.names | ({NO_SEGMENT: NO_SEGMENT_NAME} if solution.profile.unassigned else {})


def algorithm_options(study: Study) -> dict[str, str]:
    return {capital(algorithm.title): name for name, algorithm in study.context.fits.algorithms.items()}


def offer(control: w.Dropdown, options: Mapping[str, Any]) -> None:
    """Replace a control's options, keeping its value if that is still among them."""
    if tuple(options.items()) != tuple(control.options):
        value, values = control.value, list(options.values())
        with control.hold_sync():
            control.options = tuple(options.items())
            control.value = value if value in values else values[0]


def views(names: Iterable[str]) -> w.ToggleButtons:
    """The buttons that choose what a screen shows."""
    return w.ToggleButtons(options=[(name, name) for name in names]).add_class("cl-views")


def row(*children: w.Widget) -> w.HBox:
    return w.HBox(children).add_class("cl-row")


def reveal(widget: w.Widget, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def markup(part: str, **values: Any) -> str:
    """Call one of the macros in workbench.j2."""
    return str(html.frame(getattr(html.macros(Path(__file__).with_name("workbench.j2")), part)(**values)))


def clear(widget: w.Widget) -> None:
    """Empty every screen in `widget`."""
    if isinstance(widget, Screen):
        widget.value = ""
    for child in getattr(widget, "children", ()):
        clear(child)


def discard(*widgets: w.Widget) -> None:
    """ipywidgets keeps every widget until it is closed, and closing one leaves its children, layout and style."""
    for widget in widgets:
        parts = [getattr(widget, name, None) for name in ("layout", "style")]
        discard(*getattr(widget, "children", ()), *filter(None, parts))
        widget.close()
