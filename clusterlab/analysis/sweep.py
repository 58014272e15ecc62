"""Which fits a study tries."""

from dataclasses import dataclass

import numpy as np

from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.finding import Finding
from clusterlab.core.settings import Settings

DEFAULT_ALGORITHMS = ("kmeans", "ward", "complete", "average", "single", "gmm", "genie", "hdbscan")


@dataclass(frozen=True)
class Sweep:
    """Every algorithm at every k that the data can support."""

    specs: tuple[Spec, ...]
    k: tuple[int, ...]
    automatic: bool  # the user left the choice of algorithms to us
    notes: tuple[Finding, ...] = ()


def plan(fits: Fits, settings: Settings) -> Sweep:
    distinct = fits.once("distinct rows", lambda: len(np.unique(fits.points.X, axis=0)))
    most = min(distinct, len(fits.points) - 1)
    ks = tuple(k for k in settings.k if k <= most)
    rows = f"{len(fits.points):,} rows, {distinct:,} of them distinct,"
    if max(ks, default=0) < 2:
        fewest = min(k for k in settings.k if k > 1)
        raise ClusterlabError(f"{rows} are too few to make {fewest} segments.")
    notes = []
    if ks != settings.k:
        message = f"{rows} cannot support more than {most} segments, so no more than {ks[-1]} were tried."
        notes.append(Finding("k_trimmed", message))
    specs = [
        Spec.of(name, k, settings.parameters.get(name))
        for name in settings.algorithms or DEFAULT_ALGORITHMS
        for k in (ks if fits.algorithm(name).takes_k else [None])
    ]
    return Sweep(tuple(specs), ks, settings.algorithms is None, tuple(notes))
