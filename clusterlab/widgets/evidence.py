"""The Sensitivity and Consensus panels: does the current choice hold up?"""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from clusterlab.analysis.fits import Spec
from clusterlab.analysis.sweep import rivals, spec_for
from clusterlab.render.exhibit import Exhibits, Shown
from clusterlab.steps.consensus import Consensus, compare
from clusterlab.steps.sensitivity import Sensitivity
from clusterlab.steps.solution import Solution
from clusterlab.steps.verdict import Verdict
from clusterlab.study import Study
from clusterlab.widgets.controls import CountSlider, Screen, algorithm_options, offer, reveal, row, views
from clusterlab.widgets.panel import Panel
from clusterlab.widgets.state import fitted


def _scores(solution: Solution) -> Shown:
    sensitivity = Sensitivity(solution)
    return Exhibits([sensitivity.scores(), sensitivity.picks()])


SENSITIVITY: dict[str, Callable[[Solution], Shown]] = {
    "Scores": _scores,
    "Stability": lambda solution: Sensitivity(solution).stability(),
    "Other set-ups": lambda solution: Sensitivity(solution).robustness(),
    "As k grows": lambda solution: Sensitivity(solution).flow(),
    "Verdict": Verdict,
}
OVERVIEW, CROSSTAB = "All algorithms", "Any two answers"
CURRENT = ""


class SensitivityPanel(Panel):
    """The scores side by side, stability under resampling and other set-ups, and the verdict."""

    def _build(self) -> list[w.Widget]:
        self._view, self._screen = self._on(views(SENSITIVITY)), Screen()
        return [self._view, self._message, self._screen]

    def _draw(self) -> None:
        view, solution = self._view.value, self.selection.solution
        self._screen.show(self.study, (view, solution), lambda: SENSITIVITY[view](solution))


class ConsensusPanel(Panel):
    """Which algorithms find each segment, and any two answers cross-tabulated."""

    def _build(self) -> list[w.Widget]:
        self._view, self._screen = self._on(views([OVERVIEW, CROSSTAB])), Screen()
        self._first, self._second = _Answer("Down", self._on), _Answer("Across", self._on)
        self._answers = row(self._first, self._second)
        return [self._view, self._answers, self._message, self._screen]

    def _draw(self) -> None:
        study, solution = self.study, self.selection.solution
        reveal(self._answers, self._view.value == CROSSTAB)
        if self._view.value == OVERVIEW:
            self._screen.show(study, solution, lambda: _overview(solution))
            return
        rival = rivals(solution.fits, solution.context.sweep, solution.spec, solution.k)[0].algorithm
        specs = self._first.draw(study, solution.k, CURRENT), self._second.draw(study, solution.k, rival)
        first, second = (fitted(study, spec) if spec else solution for spec in specs)
        self._screen.show(study, (first, second), lambda: compare(first, second))


def _overview(solution: Solution) -> Shown:
    consensus = Consensus(solution)
    return Exhibits([consensus.methods(), consensus.ensemble()])


class _Answer(w.HBox):
    """One side of the cross-tabulation. Until the user sets them, its algorithm and k follow the current choice."""

    def __init__(self, side: str, on: Callable[..., Any]) -> None:
        self._chosen_algorithm: str | None = None
        self._chosen_k: int | None = None
        self._algorithm = on(w.Dropdown(description=side), self._set_algorithm)
        self._k = CountSlider(on, self._set_k)
        super().__init__([self._algorithm, self._k])

    def draw(self, study: Study, k: int, usual: str) -> Spec | None:
        """The fit to show; None for the current choice."""
        offer(self._algorithm, {"The current choice": CURRENT} | algorithm_options(study))
        name = usual if self._chosen_algorithm is None else self._chosen_algorithm
        self._algorithm.value = name
        spec = None if name == CURRENT else spec_for(study.context.fits, study.context.sweep, name, self._chosen_k or k)
        self._k.offer(study.context.sweep.k, spec.k if spec else None)
        return spec

    def _set_algorithm(self, name: str) -> None:
        self._chosen_algorithm = name

    def _set_k(self, k: int) -> None:
        self._chosen_k = k
