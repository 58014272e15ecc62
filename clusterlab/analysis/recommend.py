"""Which fit to use, and why the others lost."""

from dataclasses import dataclass

import pandas as pd

from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.sweep import Sweep


@dataclass(frozen=True)
class Alternative:
    """Another defensible answer."""

    spec: Spec
    k: int
    why: str  # a sentence: how it differs from the recommendation, and why it was not chosen


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The fit to use, with the evidence."""

    spec: Spec
    reasons: tuple[str, ...]
    runners_up: tuple[Alternative, ...]
    finer: Alternative | None
    coarser: Alternative | None
    table: pd.DataFrame  # a row per candidate, best first: algorithm, k, then the evidence


def recommend(fits: Fits, sweep: Sweep) -> Recommendation:
    def compute() -> Recommendation:
        fitted = {spec: fit for spec, fit in fits.run(sweep.specs).items() if fit.k > 1}
        specs = [spec for spec in fitted if spec.algorithm == "kmeans"] or list(fitted)
        if not specs:
            fits.partition(sweep.specs[0])
        values = fits.score("silhouette", specs)
        specs.sort(key=lambda spec: -values[spec].value)
        table = pd.DataFrame(
            [{"algorithm": s.algorithm, "k": fitted[s].k, "silhouette": values[s].value} for s in specs]
        )
        others = tuple(Alternative(s, fitted[s].k, "Its segments are less distinct.") for s in specs[1:3])
        return Recommendation(specs[0], ("Its segments are the most distinct.",), others, None, None, table)

    return fits.once(("recommend", sweep), compute)
