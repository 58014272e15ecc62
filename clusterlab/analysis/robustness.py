"""Does a segmentation survive another scaling, or the loss of a feature?"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from clusterlab import scores
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.stability import affordable, repeat, sample
from clusterlab.core.threads import each
from clusterlab.core.types import Labels, Matrix, Points, Vector
from clusterlab.data.dataset import Features

MOST_ROWS = 3000
MOST_DROPPED = 40  # of more features than this, those that differ most between segments are tried

Change = tuple[str, str, str | None, Callable[[], Matrix]]  # its name, kind and column, and the changed coordinates


def robustness(fits: Fits, choice: Choice) -> pd.DataFrame:
    """A row per change (`change`, `kind`, `column`), with the adjusted Rand index (`ari`) to the unchanged fit."""

    def compute() -> pd.DataFrame:
        rows = sample(fits, affordable(fits, choice.spec, MOST_ROWS))
        features = fits.features.take(rows)

        def labels_of(coordinates: Callable[[], Matrix]) -> Labels:
            X = np.ascontiguousarray(coordinates(), dtype=features.points.X.dtype)
            return repeat(fits, choice, Points(X), rows)

        changes = _scalings(features) + _drops(features, fits.labels(choice)[rows])
        # The baseline is fitted on the same sample, so that only the change itself is measured.
        baseline, *found = each(labels_of, [lambda: features.points.X, *(c[-1] for c in changes)], "Varying")
        table = pd.DataFrame([change[:-1] for change in changes], columns=["change", "kind", "column"])
        return table.assign(ari=np.array([scores.adjusted_rand(baseline, labels) for labels in found], dtype=float))

    return fits.once(("robustness", choice), compute)


def explained(X: Matrix, labels: Labels) -> Vector:
    """The share of each coordinate's variance that lies between segments."""
    frame = pd.DataFrame(X)
    between = frame.groupby(labels).transform("mean").var().to_numpy()
    return between / np.maximum(frame.var().to_numpy(), np.finfo(float).tiny)


def _scalings(features: Features) -> list[Change]:
    X, numbers = features.points.X, features.names(role="number")
    places = [place for place, source in enumerate(features.sources) if source in numbers and np.ptp(X[:, place])]
    if not places:
        return []
    raw = features.table[[features.sources[place] for place in places]]
    raw, prepared = raw.fillna(raw.median()), pd.DataFrame(X[:, places])
    ranks = prepared.rank()

    def swapped(columns: pd.DataFrame) -> Matrix:
        values = columns.fillna(0).to_numpy()
        changed = X.copy()
        # Numbers keep their total weight against categories, and a radius such as eps keeps its meaning.
        changed[:, places] = values * np.sqrt(X[:, places].var(axis=0).sum() / (values.var(axis=0).sum() or 1))
        return changed

    scalings = {
        "Original values, standardised only": (raw - raw.mean()) / raw.std(),
        "Scaled by range": (prepared - prepared.mean()) / (prepared.max() - prepared.min()),
        "Ranks in place of values": (ranks - ranks.mean()) / ranks.std(),
    }
    return [(name, "scaling", None, partial(swapped, columns)) for name, columns in scalings.items()]


def _drops(features: Features, labels: Labels) -> list[Change]:
    X, sources = features.points.X, np.array(features.sources)
    if len(set(features.sources)) < 2:
        return []
    influence = pd.Series(explained(X, labels)).groupby(sources, sort=False).max()
    tried = influence.index[influence.rank(ascending=False, method="first") <= MOST_DROPPED]
    return [(f"Without {name}", "feature", name, partial(np.compress, sources != name, X, 1)) for name in tried]
