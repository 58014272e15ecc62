"""Which fits a study tries: the sweep, and those that a chosen fit is set beside."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from clusterlab.algorithms.fitting import distinct
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import Settings
from clusterlab.core.types import Scalar
from clusterlab.data.views import MAIN_VIEW
from clusterlab.scores import SCORES

DEFAULT_ALGORITHMS = ("kmeans", "ward", "complete", "average", "single", "gmm", "genie", "hdbscan")
DEFAULT_SCORES = ("silhouette", "calinski_harabasz", "davies_bouldin")
CROSS_CHECKS = ("kmeans", "ward")
MANY = 25  # clusters; beyond this only the sweep itself is tried


@dataclass(frozen=True)
class Sweep:
    """Every algorithm at every k that the data can support, with the study's settings for them resolved."""

    specs: tuple[Spec, ...]
    k: tuple[int, ...]
    automatic: bool  # the user left the choice of algorithms to us
    scores: tuple[str, ...]
    parameters: Mapping[str, Mapping[str, Scalar]] = field(compare=False)  # by algorithm

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(spec.algorithm for spec in self.specs))

    @property
    def picking_scores(self) -> Sequence[str]:
        """The scores that can pick a k, the main one first."""
        return [name for name in self.scores if SCORES[name].picks_k] or DEFAULT_SCORES

    @property
    def variants(self) -> list[Spec]:
        """Further fits for an automatic recommendation, which find shapes that the sweep misses.

        An algorithm that the user gave parameters to is left as they set it.
        """
        ks = [k for k in self.k if 1 < k <= MANY and self.automatic]
        specs = [
            *(Spec.of("gmm", k, {"covariance": "tied"}) for k in ks),
            *(Spec.of("hdbscan", None, {"clusters": k, "noise": "nearest"}) for k in ks),
            *(Spec.of("spectral", k) for k in ks),
        ]
        given = {spec.algorithm for spec in self.specs if spec.parameters}
        return [spec for spec in specs if spec.algorithm not in given]


def plan(fits: Fits, settings: Settings) -> Sweep:
    """Validate the settings about algorithms, k and scores, and list the fits that they call for."""
    require_known("score", settings.scores or (), SCORES)
    for name, parameters in settings.parameters.items():
        fits.algorithm(name).validate(parameters)
    rows, different = count_rows(fits)
    ks = tuple(k for k in settings.k if k <= min(different, rows - 1))
    if max(ks, default=0) < 2:
        some = f", {different:,} of them distinct," if different < rows else ""
        raise ClusterlabError(
            f"{rows:,} rows{some} are too few to make {min(k for k in settings.k if k > 1)} segments."
        )
    specs = []
    for view in fits.views.competing:
        sample = fits.sample_of(view)
        usual = [name for name in DEFAULT_ALGORITHMS if sample.points.X.shape[1] <= fits.algorithm(name).max_columns]
        if sample.points.dissimilarity:
            usual.append("kmedoids")  # medoids stand in for centroids under any distance
        specs += [
            Spec.of(name, k, settings.parameters.get(name), fits.algorithm(name).view or view)
            for name in settings.algorithms or usual
            for k in (ks if fits.algorithm(name).takes_k else [None])
        ]
    return Sweep(tuple(specs), ks, settings.algorithms is None, settings.scores or DEFAULT_SCORES, settings.parameters)


def count_rows(fits: Fits) -> tuple[int, int]:
    """How many rows are fitted on, and how many of them are distinct."""
    points = fits.sample_of().points
    return len(points), len(distinct(points)[0])


def narrow(
    fits: Fits,
    settings: Settings,
    ks: int | str | Iterable[int] | None,
    algorithm: str | None,
    parameters: Mapping[str, Scalar],
) -> Sweep:
    """The fits that are left once some of the answer is given."""
    if not isinstance(algorithm, str | None):
        raise ClusterlabError("Name one algorithm, such as 'ward'. To choose among several, give Study algorithms=.")
    if algorithm is None and parameters:
        raise ClusterlabError(f"Name the algorithm that {next(iter(parameters))!r} is a parameter of.")
    if algorithm is not None:
        own = {**settings.parameters.get(algorithm, {}), **parameters}
        fits.algorithm(algorithm).validate(own)
        settings = settings.changed(algorithms=[algorithm], parameters={algorithm: own})
    if ks is None:
        return plan(fits, settings)
    sweep = plan(fits, settings.changed(k=ks))
    if not (specs := tuple(spec for spec in sweep.specs if spec.k is not None)):
        title = fits.title(sweep.specs[0].algorithm)
        raise ClusterlabError(f"{title} finds its own number of segments. Leave k out, or choose another algorithm.")
    return replace(sweep, specs=specs)


def spec_for(fits: Fits, sweep: Sweep, algorithm: str, k: int | None, view: str = MAIN_VIEW) -> Spec:
    """A fit with the study's own parameters for that algorithm."""
    record = fits.algorithm(algorithm)
    return Spec.of(algorithm, k if record.takes_k else None, sweep.parameters.get(algorithm), record.view or view)


def rivals(fits: Fits, sweep: Sweep, chosen: Spec, k: int) -> list[Spec]:
    """The other algorithms at `k`, the usual cross-checks first. A study of one algorithm borrows one of those."""
    others = [name for name in sweep.algorithms if name != chosen.algorithm]
    usual = [name for name in CROSS_CHECKS if name != chosen.algorithm]
    names = sorted(others, key=lambda name: name not in usual) or usual[:1]
    return [spec_for(fits, sweep, name, k, chosen.view) for name in names]


def lines(fits: Fits, sweep: Sweep, chosen: Spec) -> dict[str, list[Spec]]:
    """By algorithm, the chosen one first, its fits along k."""
    ks = sorted({*sweep.k, chosen.k}) if chosen.k else sweep.k
    found = {chosen.algorithm: [replace(chosen, k=k) for k in ks]} if chosen.k else {}
    for rival in rivals(fits, sweep, chosen, ks[0]):
        if rival.k and rival.algorithm in sweep.algorithms:
            found[rival.algorithm] = [replace(rival, k=k) for k in sweep.k]
    return found or {CROSS_CHECKS[0]: [spec_for(fits, sweep, CROSS_CHECKS[0], k, chosen.view) for k in ks]}
