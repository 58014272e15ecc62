"""Every figure in the reports, as a function. Each takes `ax=` and returns it, or returns its own grid.

`pairs`, `projection`, `cube`, `sizes`, `silhouettes`, `dendrogram`, `crosstab`, `consensus` and `flow` take plain
data and the labels of any tool.
"""

from clusterlab.plot.charts import (
    accuracies,
    agreement,
    curve,
    curves,
    elbow,
    k_distances,
    null,
    shifts,
    stability,
    surface,
)
from clusterlab.plot.matrices import consensus, crosstab, overlaps
from clusterlab.plot.portraits import drivers, heatmap, profiles, sizes
from clusterlab.plot.scatter import cube, distributions, pairs, projection
from clusterlab.plot.structure import dendrogram, flow, silhouettes

__all__ = [
    "accuracies",
    "agreement",
    "consensus",
    "crosstab",
    "cube",
    "curve",
    "curves",
    "dendrogram",
    "distributions",
    "drivers",
    "elbow",
    "flow",
    "heatmap",
    "k_distances",
    "null",
    "overlaps",
    "pairs",
    "profiles",
    "projection",
    "shifts",
    "silhouettes",
    "sizes",
    "stability",
    "surface",
]
