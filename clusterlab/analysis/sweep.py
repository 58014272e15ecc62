"""Which fits a study tries: the sweep, and those that a chosen fit is set beside."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from clusterlab.algorithms.fitting import distinct
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import Settings
from clusterlab.core.types import Scalar
from clusterlab.data.views import CENTRED, GUIDED, LEVELS, MAIN_VIEW, NUMBERS
from clusterlab.scores import SCORES

DEFAULT_K = tuple(range(2, 13))
TOPIC_K = (15, 20, 25, 30, 40, 50, 60, 80, 100)  # tried on texts too, as far as there are enough for each topic
TOPIC_TEXTS = 40
DEFAULT_ALGORITHMS = ("kmeans", "ward", "complete", "average", "single", "gmm", "genie", "hdbscan")
DEFAULT_SCORES = ("silhouette", "calinski_harabasz", "davies_bouldin")
COMPACT = ("kmeans", "ward", "gmm", "hdbscan")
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
    view: str | None = None  # set if the user has named one; otherwise others compete with the main view
    open_ended: bool = False  # the user left k to us

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(spec.algorithm for spec in self.specs))

    @property
    def picking_scores(self) -> Sequence[str]:
        """The scores that can pick a k, the main one first."""
        return [name for name in self.scores if SCORES[name].picks_k] or DEFAULT_SCORES


def contenders(fits: Fits, sweep: Sweep) -> list[Spec]:
    """The fits that a recommendation chooses among: the sweep, and variants that find groups which it misses.

    An algorithm that the user gave parameters to is left as they set it.
    """
    if sweep.view == GUIDED or fits.views.is_text:  # these are cut to a purpose, or compact, so no shapes are sought
        return list(sweep.specs)
    apart = sweep.view is None and fits.views.has_numbers_alone
    view = sweep.view or MAIN_VIEW
    shapes = NUMBERS if apart else view
    ks = [k for k in sweep.k if 1 < k <= MANY and sweep.automatic]
    specs = [
        *(Spec.of("gmm", k, {"covariance": "tied"}, own) for own in dict.fromkeys([view, shapes]) for k in ks),
        *(Spec.of("hdbscan", None, {"clusters": k, "noise": "nearest"}, shapes) for k in ks),
        *(Spec.of("spectral", k, view=shapes) for k in ks),
    ]
    given = {spec.algorithm for spec in sweep.specs if spec.parameters}
    alone = [replace(spec, view=NUMBERS) for spec in sweep.specs if apart and spec.algorithm == "kmeans"]
    if sweep.view is None and fits.views.has_centred:
        alone += [replace(spec, view=CENTRED) for spec in sweep.specs if spec.algorithm in CROSS_CHECKS]
    # Categories have no shape, so beside them only the algorithms for compact groups are worth their time.
    swept = [spec for spec in sweep.specs if not (apart and sweep.automatic) or spec.algorithm in (*COMPACT, *given)]
    return [*swept, *(spec for spec in specs if spec.algorithm not in given), *alone]


def plan(fits: Fits, settings: Settings, view: str | None = None) -> Sweep:
    """Validate the settings about algorithms, k and scores, and list the fits that they call for."""
    require_known("score", settings.scores or (), SCORES)
    for name, parameters in settings.parameters.items():
        fits.algorithm(name).validate(parameters)
    if settings.guided and "lca" in (settings.algorithms or ()) and view != LEVELS:
        raise ClusterlabError("Latent classes cannot be guided by an outcome. Leave lca or guided out.")
    rows, different = count_rows(fits)
    wanted = settings.k or default_k(fits)
    ks = tuple(k for k in wanted if k <= min(different, rows - 1))
    if max(ks, default=0) < 2:
        some = f", {different:,} of them distinct," if different < rows else ""
        raise ClusterlabError(f"{rows:,} rows{some} are too few to make {min(k for k in wanted if k > 1)} segments.")
    view = view or (GUIDED if settings.guided else None)
    points = fits.sample_of(view if view not in (None, GUIDED) else MAIN_VIEW).points
    usual = [
        name
        for name in (CROSS_CHECKS if view == GUIDED or fits.views.is_text else DEFAULT_ALGORITHMS)
        if points.X.shape[1] <= fits.algorithm(name).max_columns
    ]
    if points.dissimilarity:
        usual.append("kmedoids")  # medoids stand in for centroids under any distance
    own = dict(settings.parameters)
    if limits := {name: share for name, share in vars(fits.limits).items() if share is not None}:
        own["two_stage"] = limits | own.get("two_stage", {})
    automatic, scores = settings.algorithms is None, settings.scores or DEFAULT_SCORES
    sweep = Sweep((), ks, automatic, scores, own, view, open_ended=settings.k is None)
    specs = (spec_for(fits, sweep, name, k, view or MAIN_VIEW) for name in settings.algorithms or usual for k in ks)
    return replace(sweep, specs=tuple(dict.fromkeys(specs)))


def default_k(fits: Fits) -> tuple[int, ...]:
    most = count_rows(fits)[1] // TOPIC_TEXTS if fits.views.is_text else 0
    return (*DEFAULT_K, *(k for k in TOPIC_K if k <= most))


def count_rows(fits: Fits) -> tuple[int, int]:
    """How many rows are fitted on, and how many of them are distinct."""
    points = fits.sample_of().points
    return int(points.once.sum()), len(distinct(points)[0])


def narrow(
    fits: Fits,
    settings: Settings,
    ks: int | str | Iterable[int] | None,
    algorithm: str | None,
    parameters: Mapping[str, Scalar],
    view: str | None = None,
) -> Sweep:
    """The fits that are left once some of the answer is given."""
    if not isinstance(algorithm, str | None):
        raise ClusterlabError("Name one algorithm, such as 'ward'. To choose among several, give Study algorithms=.")
    if algorithm is None and parameters:
        raise ClusterlabError(f"Name the algorithm that {next(iter(parameters))!r} is a parameter of.")
    if view == LEVELS and (algorithm := algorithm or "lca") != "lca":
        raise ClusterlabError("Only latent classes are fitted to levels. Leave view out, or use algorithm='lca'.")
    if algorithm is not None:
        own = {**settings.parameters.get(algorithm, {}), **parameters}
        fits.algorithm(algorithm).validate(own)
        settings = settings.changed(algorithms=[algorithm], parameters={algorithm: own})
    if ks is None:
        return plan(fits, settings, view)
    sweep = plan(fits, settings.changed(k=ks), view)
    if not (specs := tuple(spec for spec in sweep.specs if spec.k is not None)):
        title = fits.title(sweep.specs[0].algorithm)
        raise ClusterlabError(f"{title} finds its own number of segments. Leave k out, or choose another algorithm.")
    return replace(sweep, specs=specs)


def spec_for(fits: Fits, sweep: Sweep, algorithm: str, k: int | None, view: str = MAIN_VIEW) -> Spec:
    """A fit with the study's own parameters for that algorithm."""
    record = fits.algorithm(algorithm)
    if view.endswith(LEVELS) != (record.view == LEVELS):  # latent classes are fitted to levels, and nothing else is
        view = record.view or MAIN_VIEW
    return Spec.of(algorithm, k if record.takes_k else None, sweep.parameters.get(algorithm), view)


def rivals(fits: Fits, sweep: Sweep, chosen: Spec, k: int) -> list[Spec]:
    """The other algorithms at `k`, the usual cross-checks first. A study of one algorithm borrows one of those."""
    others = [name for name in sweep.algorithms if name != chosen.algorithm]
    usual = [name for name in CROSS_CHECKS if name != chosen.algorithm]
    names = sorted(others, key=lambda name: name not in usual) or usual[:1]
    return [spec_for(fits, sweep, name, k, chosen.view) for name in names]


def lines(fits: Fits, sweep: Sweep, chosen: Spec) -> dict[str, list[Spec]]:
    """By algorithm, the chosen one first, its fits along k."""
    ks = sorted({*sweep.k, chosen.k}) if chosen.k else list(sweep.k)
    if sweep.open_ended and sweep.k[-1] < ks[-1] <= 2 * MANY:  # a peak needs its neighbours
        ks = list(range(ks[0], ks[-1] + 3))
    found = {chosen.algorithm: [replace(chosen, k=k) for k in ks]} if chosen.k else {}
    for rival in rivals(fits, sweep, chosen, ks[0]):
        if rival.k and rival.algorithm in sweep.algorithms:
            found[rival.algorithm] = [replace(rival, k=k) for k in sweep.k]
    return found or {CROSS_CHECKS[0]: [spec_for(fits, sweep, CROSS_CHECKS[0], k, chosen.view) for k in ks]}
