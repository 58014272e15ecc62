"""The front door: facades that check what users pass, and wrap a `Context` and a `Solution`."""

from clusterlab.study.segments import Segments
from clusterlab.study.study import Study

__all__ = ["Segments", "Study"]
