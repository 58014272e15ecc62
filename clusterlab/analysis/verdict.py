"""Are the segments natural groups, a repeatable cut through one population, or neither?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clusterlab import scores
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.stability import bootstrap, repeat
from clusterlab.core.arrays import Vector
from clusterlab.core.points import Points

Kind = Literal["natural", "reproducible", "arbitrary"]


@dataclass(frozen=True, eq=False)
class Structure:
    """How separated the segments are, against tables drawn from one population of the same shape."""

    observed: float
    null: Vector
    p_value: float
    measure: str  # what the numbers are, for an axis label; higher is more separated


@dataclass(frozen=True, eq=False)
class Verdict:
    """How far to trust a segmentation. The first reason is the plain summary."""

    kind: Kind
    reasons: tuple[str, ...]
    structure: Structure


def judge(fits: Fits, choice: Choice) -> Verdict:
    def compute() -> Verdict:
        rng = np.random.default_rng(fits.seed)
        rows = np.sort(rng.permutation(len(fits.points))[:500])
        X = fits.points.X[rows]
        observed = float(np.nanmean(scores.row_silhouettes(Points(X), fits.labels(choice)[rows])))
        draws = [Points(rng.normal(size=(len(X), len(X))) @ (X - X.mean(axis=0)) / len(X) ** 0.5) for _ in range(19)]
        null = np.array([np.nanmean(scores.row_silhouettes(p, repeat(fits, choice, p, rows))) for p in draws])
        structure = Structure(observed, null, float(1 + (null >= observed).sum()) / 20, "mean silhouette")
        if structure.p_value <= 0.05:
            return Verdict("natural", ("The segments are separate groups in the data.",), structure)
        if min(bootstrap(fits, choice).jaccard.values()) >= 0.75:
            return Verdict("reproducible", ("This is one population, but the split comes back.",), structure)
        return Verdict("arbitrary", ("This is one population, and other splits would do as well.",), structure)

    return fits.once(("verdict", choice), compute)
