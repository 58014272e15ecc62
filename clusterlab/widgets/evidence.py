"""The Sensitivity and Consensus panels: does the current choice hold up?"""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from clusterlab.analysis.fits import Spec
from clusterlab.analysis.sweep import rivals, spec_for
from clusterlab.render.exhibit import Exhibits, Shown
from clusterlab.steps.sensitivity import Sensitivity
from clusterlab.study import Segments, Study
from clusterlab.widgets.controls import CountSlider, Screen, algorithm_options, identity, offer, reveal, row, views
from clusterlab.widgets.panel import Panel


def _scores(segments: Segments) -> Shown:
    sensitivity = Sensitivity(segments.solution)
    return Exhibits([sensitivity.scores(), sensitivity.picks()])


SENSITIVITY: dict[str, Callable[[Segments], Shown]] = {
    "Scores": _scores,
    "Stability": lambda segments: Sensitivity(segments.solution).stability(),
    "Other set-ups": lambda segments: Sensitivity(segments.solution).robustness(),
    "As k grows": lambda segments: Sensitivity(segments.solution).flow(),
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
        reveal(self._answers, self._view.value == CROSSTAB)
        if self._view.value == CROSSTAB:
            self._draw_crosstab()
        else:
            self._screen.show(self.study, identity(self.segments), self._overview)

    def _overview(self) -> Shown:
        consensus = self.study.consensus(self.segments)
        return Exhibits([consensus.methods(), consensus.ensemble()])

    def _draw_crosstab(self) -> None:
        study, segments = self.study, self.segments
        rival = rivals(study.context.fits, study.context.sweep, segments.solution.spec, segments.k)[0].algorithm
        specs = self._first.draw(study, segments, CURRENT), self._second.draw(study, segments, rival)

        def compare() -> Shown:
            first, second = (study.segment(spec.k, spec.algorithm) if spec else segments for spec in specs)
            return first.compare(second)

        self._screen.show(study, (specs, identity(segments)), compare)


class _Answer(w.HBox):
    """One side of the cross-table. Until the user sets them, its algorithm and k follow the current choice."""

    def __init__(self, side: str, on: Callable[..., Any]) -> None:
        self._chosen_algorithm: str | None = None
        self._chosen_k: int | None = None
        self._shown_k = 0
        self._algorithm = on(w.Dropdown(description=side), self._set_algorithm)
        self._k: CountSlider = on(CountSlider(description="k"), self._set_k)
        super().__init__([self._algorithm, self._k])

    def draw(self, study: Study, segments: Segments, usual: str) -> Spec | None:
        """The fit to show; None for the current choice."""
        offer(self._algorithm, {"The current choice": CURRENT} | algorithm_options(study))
        name = usual if self._chosen_algorithm is None else self._chosen_algorithm
        self._algorithm.value = name
        self._shown_k = self._chosen_k or segments.k
        self._k.offer(study.context.sweep.k, self._shown_k)
        spec = None if name == CURRENT else spec_for(study.context.fits, study.context.sweep, name, self._shown_k)
        reveal(self._k, spec is not None and spec.k is not None)
        return spec

    def _set_algorithm(self, name: str) -> None:
        self._chosen_algorithm = name

    def _set_k(self, k: int) -> None:
        self._chosen_k = self._k.stop(k, self._shown_k)
