"""The workbench that `study.explore()` shows, and its panels.

Each panel takes a study and works alone. Given another panel instead, it shares that panel's choice.
"""

from clusterlab.widgets.columns import DataPanel
from clusterlab.widgets.evidence import ConsensusPanel, SensitivityPanel
from clusterlab.widgets.naming import SegmentsPanel
from clusterlab.widgets.reporting import ReportPanel
from clusterlab.widgets.tuning import TuningPanel
from clusterlab.widgets.workbench import Workbench

__all__ = [
    "ConsensusPanel",
    "DataPanel",
    "ReportPanel",
    "SegmentsPanel",
    "SensitivityPanel",
    "TuningPanel",
    "Workbench",
]


def __dir__() -> list[str]:
    return __all__
