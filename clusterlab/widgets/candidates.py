"""The Candidates panel: a few different answers side by side, of which one click chooses."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from clusterlab.analysis.candidates import RIVALS
from clusterlab.analysis.fits import Spec
from clusterlab.steps import overview
from clusterlab.steps.candidates import Candidates, reasons
from clusterlab.widgets.controls import Screen, markup, reveal
from clusterlab.widgets.panel import Panel


class CandidatesPanel(Panel):
    """The recommendation and its rivals, each with its segments' sizes and outcome, and its stability."""

    def _build(self) -> list[w.Widget]:
        self._cards = [_Card(self._on, self.selection.move) for _ in range(1 + RIVALS)]
        self._why = Screen()
        return [self._message, w.HBox(self._cards).add_class("cl-candidates"), self._why]

    def _draw(self) -> None:
        context = self.study.context
        try:
            chosen, found = self.selection.solution, Candidates(context)
        except BaseException:
            for card in self._cards:
                reveal(card, False)
            raise
        for place, card in enumerate(self._cards):
            reveal(card, place < len(found.solutions))
        answers = found.comparison().frame.itertuples(index=False)
        for card, fresh, (title, _, stable, explained, why) in zip(self._cards, found.solutions, answers, strict=False):
            chart = overview.shares(self.selection.state.recalled(fresh)[0])
            card.text.value = markup("candidate", title=title, chart=chart, stable=stable, explained=explained, why=why)
            card.spec, taken = fresh.spec, fresh.spec == chosen.spec
            card.button.disabled, card.button.description = taken, "Chosen" if taken else "Choose"
            (card.add_class if taken else card.remove_class)("cl-chosen")
        text = f"{reasons(context.fits, context.sweep)} For any other answer, open Tuning."
        self._why.value = markup("hint", text=text)


class _Card(w.VBox):
    spec: Spec

    def __init__(self, on: Callable[..., Any], choose: Callable[[Spec], None]) -> None:
        self.text, self.button = w.HTML(), on(w.Button(), lambda: choose(self.spec))
        super().__init__([self.text, self.button])
        self.add_class("cl-candidate")
