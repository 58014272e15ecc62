"""The workbench that `study.explore()` shows, and its panels.

Each panel takes a study and works alone. Given another panel instead, it shares that panel's choice.
"""

import ipywidgets as w

from clusterlab.widgets.candidates import CandidatesPanel
from clusterlab.widgets.columns import DataPanel
from clusterlab.widgets.evidence import ConsensusPanel, SensitivityPanel
from clusterlab.widgets.naming import SegmentsPanel
from clusterlab.widgets.panel import Panel
from clusterlab.widgets.reporting import ReportPanel
from clusterlab.widgets.tuning import TuningPanel

__all__ = [
    "CandidatesPanel",
    "ConsensusPanel",
    "DataPanel",
    "ReportPanel",
    "SegmentsPanel",
    "SensitivityPanel",
    "TuningPanel",
    "Workbench",
]

TABS = {
    "Data": DataPanel,
    "Candidates": CandidatesPanel,
    "Tuning": TuningPanel,
    "Sensitivity": SensitivityPanel,
    "Consensus": ConsensusPanel,
    "Segments": SegmentsPanel,
}
FIRST = "Candidates"


class Workbench(Panel):
    """Explore a study with widgets, and leave with a report. `segments` is the current choice."""

    def _build(self) -> list[w.Widget]:
        panels = [kind(self, banner=False, visible=title == FIRST) for title, kind in TABS.items()]
        self._tabs = w.Tab(panels)
        for place, title in enumerate(TABS):
            self._tabs.set_title(place, title)
        self._tabs.selected_index = list(TABS).index(FIRST)
        self._tabs.observe(lambda _: self._turn(), "selected_index")
        return [self._message, self._tabs, ReportPanel(self, banner=False)]

    def _turn(self) -> None:
        chosen = self._tabs.children[self._tabs.selected_index]
        # All are hidden first: showing one may fit the segments, which every visible panel would draw.
        for panel in self._tabs.children:
            panel.reveal(False)
        chosen.reveal(True)


def __dir__() -> list[str]:
    return __all__
