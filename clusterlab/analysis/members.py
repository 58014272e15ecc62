"""Which rows are typical of a segment, and which lie near its border."""

import numpy as np
import pandas as pd

from clusterlab.analysis.assignment import clusters, model
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.cache import cached
from clusterlab.core.types import Rows

TYPICAL = 5
BORDERLINE = 0.15  # in confidence, which is 0 on a border


@cached
def standing(fits: Fits, choice: Choice) -> pd.DataFrame:
    """For the rows in memory, most central first: `segment`, `confidence`, and whether `typical` or `borderline`.

    The index is the row's position.
    """
    view, labels = fits.view(choice.spec), clusters(fits, choice.spec)
    table = model(fits, choice).assign_table(view.dataset.table, labels)[["segment", "confidence"]]
    table = table.assign(borderline=table["confidence"] < BORDERLINE).take(central_first(fits, choice))
    by_segment = table.groupby("segment")["segment"]
    most = np.minimum(TYPICAL, (by_segment.transform("size") + 1) // 2)
    return table.assign(
        typical=~table["borderline"] & ((~table["borderline"]).groupby(table["segment"]).cumsum() <= most)
    )


@cached
def central_first(fits: Fits, choice: Choice) -> Rows:
    """The rows by distance to their cluster's mean, so that a merged segment has the typical rows of its parts."""
    view, labels = fits.view(choice.spec), clusters(fits, choice.spec)
    distance = np.zeros(len(labels))
    for cluster in np.unique(labels):
        own, weights = view.points.X[labels == cluster], view.dataset.weights[labels == cluster]
        distance[labels == cluster] = np.linalg.norm(
            own - np.average(own, 0, weights if weights.any() else None), axis=1
        )
    return np.argsort(distance, kind="stable")
