"""Which fits a study tries."""

from dataclasses import dataclass

from clusterlab.algorithms.record import distinct
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Settings
from clusterlab.core.types import Finding

DEFAULT_ALGORITHMS = ("kmeans", "ward", "complete", "average", "single", "gmm", "genie", "hdbscan")
MANY = 25  # clusters; beyond this only the sweep itself is tried


@dataclass(frozen=True)
class Sweep:
    """Every algorithm at every k that the data can support."""

    specs: tuple[Spec, ...]
    k: tuple[int, ...]
    automatic: bool  # the user left the choice of algorithms to us
    notes: tuple[Finding, ...] = ()

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(spec.algorithm for spec in self.specs))


def plan(fits: Fits, settings: Settings) -> Sweep:
    different = len(distinct(fits.points)[0])
    most = min(different, len(fits.points) - 1)
    ks = tuple(k for k in settings.k if k <= most)
    rows = f"{len(fits.points):,} rows"
    if different < len(fits.points):
        rows += f", {different:,} of them distinct,"
    if max(ks, default=0) < 2:
        fewest = min(k for k in settings.k if k > 1)
        raise ClusterlabError(f"{rows} are too few to make {fewest} segments.")
    notes = []
    if ks != settings.k:
        message = f"{rows} cannot support more than {most} segments, so no more than {ks[-1]} were tried."
        notes.append(Finding("k_trimmed", message))
    usual = [name for name in DEFAULT_ALGORITHMS if fits.points.X.shape[1] <= fits.algorithm(name).max_columns]
    if fits.points.dissimilarity:
        usual.append("kmedoids")  # the centres of any distance
    specs = [
        Spec.of(name, k, settings.parameters.get(name))
        for name in settings.algorithms or usual
        for k in (ks if fits.algorithm(name).takes_k else [None])
    ]
    return Sweep(tuple(specs), ks, settings.algorithms is None, tuple(notes))


def variants(sweep: Sweep) -> list[Spec]:
    """Further fits for an automatic recommendation, which find shapes that the sweep misses.

    An algorithm that the user gave parameters to is left as they set it.
    """
    if not sweep.automatic:
        return []
    ks = [k for k in sweep.k if 1 < k <= MANY]
    specs = [
        *(Spec.of("gmm", k, {"covariance": "tied"}) for k in ks),
        *(Spec.of("hdbscan", None, {"clusters": k, "noise": "nearest"}) for k in ks),
        *(Spec.of("spectral", k) for k in ks),
    ]
    settled = {spec.algorithm for spec in sweep.specs if spec.parameters}
    return [spec for spec in specs if spec.algorithm not in settled]
