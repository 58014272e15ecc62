"""Does a segmentation survive another scaling, or the loss of a feature?"""

import numpy as np
import pandas as pd

from clusterlab import scores
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.stability import repeat
from clusterlab.core.points import Points


def robustness(fits: Fits, choice: Choice) -> pd.DataFrame:
    """A row per change (`change`, `kind`, `column`), with the adjusted Rand index (`ari`) to the segments."""

    def compute() -> pd.DataFrame:
        X, rows = fits.points.X, np.arange(len(fits.points))
        changes = [("Scaled by range", "scaling", None, X / np.maximum(np.ptp(X, axis=0), 1e-12))]
        for column in dict.fromkeys(fits.features.sources):
            kept = np.array([source != column for source in fits.features.sources])
            if column and kept.any():
                changes.append((f"Without {column}", "feature", column, X[:, kept]))
        labels = fits.labels(choice)
        records = [
            (*change, scores.adjusted_rand(labels, repeat(fits, choice, Points(np.ascontiguousarray(Y)), rows)))
            for *change, Y in changes
        ]
        return pd.DataFrame(records, columns=["change", "kind", "column", "ari"])

    return fits.once(("robustness", choice), compute)
