"""Which fits a study tries: the sweep, those that a chosen fit is set beside, and searches over parameters."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from numbers import Integral
from typing import Any

import numpy as np

from clusterlab.algorithms.fitting import distinct
from clusterlab.analysis.fits import MAIN_VIEW, Fits, Spec
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import MAX_K, Settings
from clusterlab.core.types import Scalar
from clusterlab.scores import SCORES

DEFAULT_ALGORITHMS = ("kmeans", "ward", "complete", "average", "single", "gmm", "genie", "hdbscan")
DEFAULT_SCORES = ("silhouette", "calinski_harabasz", "davies_bouldin")
CROSS_CHECKS = ("kmeans", "ward")
MANY = 25  # clusters; beyond this only the sweep itself is tried

MAX_FITS = 5_000
FEWEST_TRIALS, MOST_TRIALS = 10, 100  # bounds on the default, which is a quarter of the grid

Space = dict[str, list[Scalar]]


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
    for view, sample in fits.samples.items():
        usual = [name for name in DEFAULT_ALGORITHMS if sample.points.X.shape[1] <= fits.algorithm(name).max_columns]
        if sample.points.dissimilarity:
            usual.append("kmedoids")  # medoids stand in for centroids under any distance
        specs += [
            Spec.of(name, k, settings.parameters.get(name), view)
            for name in settings.algorithms or usual
            for k in (ks if fits.algorithm(name).takes_k else [None])
        ]
    return Sweep(tuple(specs), ks, settings.algorithms is None, settings.scores or DEFAULT_SCORES, settings.parameters)


def count_rows(fits: Fits) -> tuple[int, int]:
    """How many rows are fitted on, and how many of them are distinct."""
    points = fits.samples[MAIN_VIEW].points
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
    return Spec.of(algorithm, k if fits.algorithm(algorithm).takes_k else None, sweep.parameters.get(algorithm), view)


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


def search(
    fits: Fits,
    base: Spec,
    space: Mapping[str, Iterable[Any]],
    *,
    score: str = "silhouette",
    method: str = "grid",
    trials: int | None = None,
) -> list[Spec]:
    """The variations of `base` that were fitted and scored, in order, failures included. "k" may be in `space`."""
    require_known("score", [score], SCORES)
    require_known("search method", [method], METHODS)
    if trials is not None and not (isinstance(trials, Integral) and 1 <= trials <= MAX_FITS):
        raise ClusterlabError(f"trials must be a whole number from 1 to {MAX_FITS:,} (got {trials!r}).")
    if not isinstance(space, Mapping) or not space:
        raise ClusterlabError("There is nothing to search. Name a parameter and its values, such as {'k': [3, 4, 5]}.")
    if fits.algorithm(base.algorithm).takes_k and base.k is None and "k" not in space:
        raise ClusterlabError(f"{base.algorithm!r} needs a number of clusters. Give k, or add 'k' to the search.")
    checked = {name: _values(fits, base, name, values) for name, values in space.items()}
    return METHODS[method](fits, base, checked, score, trials)


def _values(fits: Fits, base: Spec, name: str, given: Any) -> list[Scalar]:
    algorithm = fits.algorithm(base.algorithm)
    many = isinstance(given, Iterable) and not isinstance(given, str)
    values = [v.item() if isinstance(v, np.generic) else v for v in islice(given if many else [given], MAX_FITS + 1)]
    if not 1 <= len(values) <= MAX_FITS or not all(isinstance(value, Scalar) for value in values):
        raise ClusterlabError(f"Give {name!r} from 1 to {MAX_FITS:,} values to try, each a number or a word.")
    if name != "k":
        values = [algorithm.validate({name: value})[name] for value in values]
    elif not algorithm.takes_k:
        raise ClusterlabError(f"{algorithm.name!r} finds its own number of clusters. Leave 'k' out of the search.")
    elif not all(isinstance(k, int) and 1 <= k <= MAX_K for k in values):
        raise ClusterlabError(f"The values of 'k' must be whole numbers from 1 to {MAX_K}.")
    return sorted(set(values)) if _ordered(values) else list(dict.fromkeys(values))


def _ordered(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def _varied(base: Spec, changes: Mapping[str, Any]) -> Spec:
    parameters = {**dict(base.parameters), **changes}
    return Spec.of(base.algorithm, parameters.pop("k", base.k), parameters)


def _size(space: Space) -> int:
    return math.prod(len(values) for values in space.values())


def _grid(fits: Fits, base: Spec, space: Space, score: str, trials: int | None) -> list[Spec]:
    if _size(space) > (trials or MAX_FITS):
        raise ClusterlabError(
            f"This grid has {_size(space):,} fits, more than the {trials or MAX_FITS:,} allowed. "
            "Try fewer values, or method='bayes'."
        )
    specs = [_varied(base, dict(zip(space, values, strict=True))) for values in product(*space.values())]
    fits.score(score, specs)
    return specs


def _bayes(fits: Fits, base: Spec, space: Space, score: str, trials: int | None) -> list[Spec]:
    """Optuna's tree-structured Parzen estimator over the grid's points. `trials` counts distinct fits."""
    try:
        import optuna
    except ImportError:
        raise ClusterlabError("Bayesian search needs Optuna: pip install optuna") from None
    budget = trials or int(np.clip(_size(space) // 4, FEWEST_TRIALS, MOST_TRIALS))
    if budget >= _size(space):
        return _grid(fits, base, space, score, budget)
    axes: dict[str, Any] = {
        name: optuna.distributions.IntDistribution(0, len(values) - 1)
        if _ordered(values)
        else optuna.distributions.CategoricalDistribution(range(len(values)))
        for name, values in space.items()
    }
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=fits.seed), direction="maximize")
    finally:
        optuna.logging.set_verbosity(verbosity)
    sign, rng = 1 if SCORES[score].better == "higher" else -1, np.random.default_rng(fits.seed)
    tried: dict[Spec, None] = {}
    while len(tried) < budget:
        trial = study.ask(axes)
        spec = _varied(base, {name: space[name][position] for name, position in trial.params.items()})
        if spec in tried:
            # Told nothing new, the sampler would propose the same again: step to a point nearby instead.
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            study.enqueue_trial(_untried_near(trial.params, base, space, tried, rng))
            continue
        tried[spec] = None
        value = fits.score(score, [spec]).get(spec)
        study.tell(trial, -math.inf if value is None or math.isnan(value.value) else sign * value.value)
    return list(tried)


def _untried_near(
    start: dict[str, int], base: Spec, space: Space, tried: Mapping[Spec, None], rng: np.random.Generator
) -> dict[str, int]:
    """Wander over the grid from `start` until a new point is reached."""
    place, names = dict(start), list(space)
    while _varied(base, {name: space[name][position] for name, position in place.items()}) in tried:
        name = names[rng.integers(len(names))]
        place[name] = int(np.clip(place[name] + rng.choice([-1, 1]), 0, len(space[name]) - 1))
    return place


METHODS: dict[str, Callable[[Fits, Spec, Space, str, int | None], list[Spec]]] = {"grid": _grid, "bayes": _bayes}
