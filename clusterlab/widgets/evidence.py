"""The Sensitivity and Consensus panels: does the current choice hold up?"""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from clusterlab.analysis.fits import Spec
from clusterlab.results.exhibit import Exhibits, Shown
from clusterlab.results.segments import Segments
from clusterlab.results.sensitivity import Sensitivity
from clusterlab.study import Study
from clusterlab.widgets.controls import CountSlider, Screen, algorithm_options, identity, offer, reveal, row, views
from clusterlab.widgets.panel import Panel

SENSITIVITY: dict[str, Callable[[Segments], Shown]] = {
    "Scores": lambda segments: Exhibits([(step := Sensitivity(segments)).scores(), step.picks()]),
    "Stability": lambda segments: Sensitivity(segments).stability(),
    "Other set-ups": lambda segments: Sensitivity(segments).robustness(),
    "As k grows": lambda segments: Sensitivity(segments).flow(),
    "Verdict": Segments.verdict,
}
OVERVIEW, CROSSTAB = "All algorithms", "Any two answers"
CURRENT = ""


class SensitivityPanel(Panel):
    """The scores side by side, stability under resampling and other set-ups, and the verdict."""

    def _build(self) -> list[w.Widget]:
        self._view, self._screen = self._on(views(SENSITIVITY)), Screen()
        return [self._view, self._message, self._screen]

    def _draw(self) -> None:
        view = self._view.value
        self._screen.show(self.study, (view, identity(self.segments)), lambda: SENSITIVITY[view](self.segments))


class ConsensusPanel(Panel):
    """Which algorithms find each segment, and any two answers cross-tabulated."""

    def _build(self) -> list[w.Widget]:
        self._view, self._screen = self._on(views([OVERVIEW, CROSSTAB])), Screen()
        self._first, self._second = _Answer("Down", self._on), _Answer("Across", self._on)
        self._answers = row(self._first, self._second)
        return [self._view, self._answers, self._message, self._screen]

    def _draw(self) -> None:
        study, segments = self.study, self.segments
        reveal(self._answers, self._view.value == CROSSTAB)
        if self._view.value == OVERVIEW:
            self._screen.show(
                study,
                identity(segments),
                lambda: Exhibits([(step := study.consensus(segments)).methods(), step.ensemble()]),
            )
            return
        rival = study._workspace.rivals(segments._choice.spec, segments.k)[0].algorithm
        specs = self._first.draw(study, segments, CURRENT), self._second.draw(study, segments, rival)

        def compare() -> Shown:
            first, second = (study.segment(spec.k, spec.algorithm) if spec else segments for spec in specs)
            return first.compare(second)

        self._screen.show(study, (specs, identity(segments)), compare)


class _Answer(w.HBox):
    """One side of the cross-table. Until the user sets them, its algorithm and k follow the current choice."""

    def __init__(self, side: str, on: Callable[..., Any]) -> None:
        self._set: dict[str, Any] = {}
        self._algorithm = on(w.Dropdown(description=side), lambda name: self._set.update(algorithm=name))
        self._k: CountSlider = on(
            CountSlider(description="k"), lambda k: self._set.update(k=self._k.stop(k, self._shown))
        )
        super().__init__([self._algorithm, self._k])

    def draw(self, study: Study, segments: Segments, usual: str) -> Spec | None:
        """The fit to show; None for the current choice."""
        offer(self._algorithm, {"The current choice": CURRENT} | algorithm_options(study))
        name = self._algorithm.value = self._set.get("algorithm", usual)
        spec = None if name == CURRENT else study._workspace.spec(name, self._set.get("k", segments.k))
        self._shown: int = (spec and spec.k) or segments.k
        self._k.offer(study._workspace.sweep.k, self._shown)
        reveal(self._k, bool(spec and spec.k))
        return spec
