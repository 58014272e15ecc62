"""Every figure in the reports, as a function of plain data or of `segments.profile()`. They share these arguments.

labels : each row's cluster, from any tool: numbers or text, shape (rows,). -1 or a missing value is "no segment".
    Beside a profile it is instead a mapping from a column's name to its caption, as in `Study(labels=...)`.
names : a mapping from a cluster's label to the name to show, such as `segments.names`
ax : the Matplotlib axes to draw on, by default new ones. They are returned. A grid takes none, and returns its figure.
"""

from clusterlab.plot.charts import (
    accuracies,
    agreement,
    curve,
    curves,
    elbow,
    gains,
    k_distances,
    null,
    shifts,
    stability,
    surface,
)
from clusterlab.plot.matrices import consensus, crosstab, overlaps
from clusterlab.plot.portraits import drivers, heatmap, profiles, series, sizes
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
    "gains",
    "heatmap",
    "k_distances",
    "null",
    "overlaps",
    "pairs",
    "profiles",
    "projection",
    "series",
    "shifts",
    "silhouettes",
    "sizes",
    "stability",
    "surface",
]
