"""The Tuning panel: choose an algorithm and move through its fits."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w

from clusterlab.algorithms import Algorithm, Parameter
from clusterlab.analysis.fits import Spec
from clusterlab.analysis.recommend import recommend
from clusterlab.analysis.sweep import spec_for
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import typed
from clusterlab.core.types import Fit, Scalar
from clusterlab.core.wording import capital
from clusterlab.data.views import CENTRED, GUIDED, LEVELS, MAIN_VIEW, NUMBERS, RANKS, Views
from clusterlab.render.exhibit import Exhibit, Exhibits, Shown
from clusterlab.scores import SCORES
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Solution
from clusterlab.steps.tuning import Tuning
from clusterlab.study import Study
from clusterlab.widgets.controls import (
    CountSlider,
    Screen,
    algorithm_options,
    clear,
    discard,
    markup,
    offer,
    row,
    views,
)
from clusterlab.widgets.panel import Panel
from clusterlab.widgets.state import Attempt

SIDE_INCHES, MAIN_INCHES = (5.0, 3.1), (7.0, 4.2)

RESERVED = ("k", "algorithm")  # `Study.segment` takes these itself; set a clusterer's own on the clusterer
WIDE_RANGE = 20  # from this ratio of its ends, a slider is logarithmic
ROOM = 4  # how many times smaller and larger than an unusual value a slider reaches


VIEWS: dict[str, Callable[[Tuning, str], Shown]] = {  # each is given the score to follow too
    "Map": lambda tuning, _: _map(Profile(tuning.solution)),
    "Pair plot": lambda tuning, _: Profile(tuning.solution).pairs(),
    "Dendrogram": lambda tuning, _: _resized(tuning.dendrogram(), MAIN_INCHES),
    "Silhouettes": lambda tuning, _: tuning.silhouettes(),
    "Elbow": lambda tuning, _: tuning.elbow(),
    "All algorithms": lambda tuning, score: tuning.algorithms(score),
    "Why": lambda tuning, _: Exhibits([tuning.choice(), tuning.fits().folded()]),
}
ALIKE_AT_EVERY_K = ("Elbow", "All algorithms")


class TuningPanel(Panel):
    """The algorithm, k or the algorithm's own parameters, the score curve, and a picture of the segments."""

    def _build(self) -> list[w.Widget]:
        self._remembered: dict[str, dict[str, Scalar]] = {}  # by algorithm, the parameters that it was left with
        self._algorithm = self._on(w.Dropdown(description="Algorithm"), self._set_algorithm)
        self._left: tuple[Study, str] | None = None  # the view to return to after an algorithm that has its own
        self._seen = self._on(w.Dropdown(description="View"), self._set_view)
        self._k = CountSlider(self._on, lambda k: self._try(replace(self._spec, k=k)))
        self._recommend = w.Button(description="Recommended", icon="star", tooltip="Go to the study's own choice")
        self._suits = w.HTML()
        self._parameters = row().add_class("cl-parameters")
        self._parameters_of: Algorithm | None = None
        self._view = self._on(views(VIEWS))
        self._score = self._on(w.Dropdown(description="Score"))
        self._picture, self._curve = Screen(), Screen()
        return [
            row(self._algorithm, self._seen, self._k, self._on(self._recommend, lambda: self._try(self._best))),
            self._suits,
            self._parameters,
            self._message,
            w.HBox([w.VBox([self._view, self._picture]), w.VBox([self._score, self._curve])]).add_class("cl-pair"),
        ]

    def _draw(self) -> None:
        study, context = self.study, self.study.context
        attempt = self._attempt
        spec = attempt.spec if attempt else self.selection.solution.spec
        try:
            fit = context.fits.fit(spec)
        except ClusterlabError:  # the attempt says why
            fit = None
        self._draw_controls(spec, fit)

        # The k-distance graph needs no segments, and is most wanted when eps has found none.
        has_reach = fit is not None and fit.reach is not None
        self._score.layout.visibility = "hidden" if has_reach else None
        if attempt:
            clear(self)
            meanwhile = " Meanwhile the current choice stays as it was." if self.selection.state.solution else ""
            self._message.value = markup("problem", text=attempt.problem + meanwhile)
        else:
            self._draw_segments(self.selection.solution, curve=not has_reach)
        if has_reach:
            unchecked = Tuning(context, lambda: Solution(context, context.fits.choice(spec)))
            self._curve.show(study, spec, lambda: _resized(unchecked.k_distances(), SIDE_INCHES))

    def _draw_controls(self, spec: Spec, fit: Fit | None) -> None:
        context = self.study.context
        algorithm = context.fits.algorithm(spec.algorithm)
        offer(self._algorithm, algorithm_options(self.study))
        self._algorithm.value = spec.algorithm
        offer(self._seen, {capital(name): name for name in _views_for(context.fits.views, spec)})
        self._seen.value, self._seen.disabled = spec.view, len(self._seen.options) < 2
        suits = algorithm.suits if algorithm.takes_k else f"{algorithm.suits} It finds its own k."
        meanings = {name: own.help for name, own in algorithm.parameters.items() if name not in RESERVED}
        self._suits.value = markup("explained", text=suits, meanings=meanings)
        self._k.offer(context.sweep.k, spec.k)
        self._draw_parameters(algorithm, dict(spec.parameters), fit.parameters if fit else {})
        self._best = self._recommended or spec
        self._recommend.disabled = self._best == spec
        offer(self._score, {capital(SCORES[name].title): name for name in [context.sweep.picking_scores[0], *SCORES]})

    def _draw_parameters(self, algorithm: Algorithm, given: Mapping[str, Scalar], used: Mapping[str, Scalar]) -> None:
        """`used` holds what the fit worked out for parameters that were left to it."""
        if algorithm is not self._parameters_of:
            old, self._parameters_of = self._parameters.children, algorithm
            self._parameters.children = [
                _Control(name, parameter, self._on, partial(self._set_parameter, name))
                for name, parameter in algorithm.parameters.items()
                if name not in RESERVED
            ]
            discard(*old)
        for control in self._parameters.children:
            control.draw(given.get(control.name, control.parameter.default), used.get(control.name))

    def _draw_segments(self, solution: Solution, *, curve: bool) -> None:
        study, spec, view, score = self.study, solution.spec, self._view.value, self._score.value
        tuning = Tuning(study.context, lambda: solution)
        about = (spec.algorithm, spec.parameters, spec.view) if view in ALIKE_AT_EVERY_K else solution
        self._picture.show(study, (view, score, about), lambda: VIEWS[view](tuning, score))
        if curve:  # this fits every k, so the slider never has to
            self._curve.show(study, (score, spec), lambda: tuning.curves(score).restyled(_beside))

    @property
    def _attempt(self) -> Attempt | None:
        """A study that finds nothing by itself starts from its first fit."""
        if self.selection.state.attempt:
            return self.selection.state.attempt
        try:
            self.selection.solution  # noqa: B018
        except ClusterlabError as error:
            return Attempt(self.study.context.sweep.specs[0], str(error))
        return None

    @property
    def _spec(self) -> Spec:
        return attempt.spec if (attempt := self._attempt) else self.selection.solution.spec

    def _set_algorithm(self, name: str) -> None:
        context, current = self.study.context, self.selection.state.solution
        wanted = len(current.choice.numbers) if current else self._spec.k or 2
        nearest = min((k for k in context.sweep.k if k > 1), key=lambda k: abs(k - wanted))
        if current and current.spec.k and current.spec.origin != LEVELS:
            self._left = self.study, current.spec.view
        view = MAIN_VIEW  # where an algorithm that finds its own k starts: ranks would even out the density
        if self._left and self._left[0] is self.study and context.fits.algorithm(name).takes_k:
            view = self._left[1]
        spec = spec_for(context.fits, context.sweep, name, nearest, view)
        self._try(Spec.of(name, spec.k, self._remembered.get(name, dict(spec.parameters)), spec.view))

    def _set_view(self, view: str) -> None:
        self._try(replace(self._spec, view=view))

    def _set_parameter(self, name: str, value: Scalar) -> None:
        spec, study = self._spec, self.study
        parameters = dict(spec.parameters) | {name: value}
        default = study.context.fits.algorithm(spec.algorithm).parameters[name].default
        if value == default and name not in study.settings.parameters.get(spec.algorithm, {}):
            del parameters[name]  # so that it is the fit that the study already has
        self._try(Spec.of(spec.algorithm, spec.k, parameters, spec.view))

    def _try(self, spec: Spec) -> None:
        if current := self.selection.state.solution:
            self._remembered[current.spec.algorithm] = dict(current.spec.parameters)
        self.selection.move(spec)

    @property
    def _recommended(self) -> Spec | None:
        """None if none of the study's own fits gives segments."""
        try:
            return recommend(self.study.context.fits, self.study.context.sweep).spec
        except ClusterlabError:
            return None


def _views_for(views: Views, spec: Spec) -> list[str]:
    """Those that a fit can move to, and its own."""
    usual = {MAIN_VIEW: True, NUMBERS: views.has_numbers_alone, RANKS: views.has_ranks, LEVELS: True}
    usual |= {CENTRED: views.has_centred, GUIDED: any(column.guides for column in views.dataset.columns)}
    names = dict.fromkeys([*filter(usual.get, usual), *views.given, spec.view])
    return [name for name in names if name.endswith(LEVELS) == (spec.origin == LEVELS)]


def _map(profile: Profile) -> Exhibit:
    """One column has no map, but its histogram serves as one."""
    flat = profile.projection()
    return _resized(flat, MAIN_INCHES) if flat.draw else profile.pairs()


def _beside(figure: Any) -> None:
    """Fixed margins, because automatic layout would draw the curve twice at every move."""
    figure.set(size_inches=SIDE_INCHES, layout_engine=None)
    figure.subplots_adjust(left=0.2, right=0.99, bottom=0.14, top=0.99)


def _resized(exhibit: Exhibit, inches: tuple[float, float]) -> Exhibit:
    """The same figure on a smaller canvas, so that its lettering stays legible beside another."""
    return exhibit.restyled(lambda figure: figure.set_size_inches(inches))


class _Control(w.HBox):
    """A menu, box or slider for one parameter, with an "auto" tick if the algorithm can work it out.

    `on(control, action)` wires a control up, and `give(value)` takes what the user set.
    """

    def __init__(self, name: str, parameter: Parameter, on: Callable[..., Any], give: Callable[[Scalar], None]) -> None:
        self.name, self.parameter, self._auto = name, parameter, None
        look: dict[str, Any] = {"description": name}
        if parameter.choices:
            self._input = on(w.Dropdown(options=[(str(own), own) for own in parameter.choices], **look), give)
        elif parameter.usual is None:
            self._input = on(w.Text(placeholder="None", continuous_update=False, **look), lambda t: give(typed(t)))
        else:
            self._input = _slider(parameter, *parameter.usual, continuous_update=False, **look)
            on(self._input, lambda value: give(_tidy(value)))
            if parameter.default is None:
                self._auto = w.Checkbox(True, description="auto", indent=False)
                on(self._auto, lambda auto: give(None if auto else _tidy(self._input.value)))
        super().__init__([self._input, *filter(None, [self._auto])])

    def draw(self, value: Any, used: Any) -> None:
        shown = used if value is None else value
        if self._auto is not None:
            self._auto.value = value is None
            self._input.readout = shown is not None
        if isinstance(self._input, w.Text):
            self._input.value = "" if value is None else str(value)
        elif isinstance(self._input, w.Dropdown):
            self._input.value = value
        elif shown is not None:
            self._place(shown)

    def _place(self, value: float) -> None:
        """The usual range suits standardised columns; on others the slider goes where the value is."""
        slider = self._input
        logarithmic = isinstance(slider, w.FloatLogSlider)  # whose ends are exponents
        low, high = (10**slider.min, 10**slider.max) if logarithmic else (slider.min, slider.max)
        # In one message, or the browser would clamp the old value to the new range and report that as a move.
        with slider.hold_sync(), slider.hold_trait_notifications():
            if value > 0 and not low * 0.99 <= value <= high * 1.01:
                low, high = max(value / ROOM, self.parameter.low or 0), min(value * ROOM, self.parameter.high)
                slider.min, slider.max = (math.log10(low), math.log10(high)) if logarithmic else (low, high)
            slider.value = value


def _slider(parameter: Parameter, low: float, high: float, **look: Any) -> w.Widget:
    if parameter.whole:
        return w.IntSlider(int(low), int(low), int(high), **look)
    if low > 0 and high / low >= WIDE_RANGE:
        return w.FloatLogSlider(low, min=math.log10(low), max=math.log10(high), step=0.01, **look)
    return w.FloatSlider(low, min=low, max=high, step=0.01, **look)


def _tidy(value: float) -> float:
    """The three figures that the slider shows are the value, in the fit and in the code."""
    return value if isinstance(value, int) else float(f"{value:.3g}")
