"""Hyperparameter search for one algorithm: over a grid, or Bayesian."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, product
from numbers import Integral
from typing import Any

import numpy as np

from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import MAX_K
from clusterlab.core.types import Scalar
from clusterlab.scores import SCORES

MAX_FITS = 5_000
FEWEST_TRIALS, MOST_TRIALS = 10, 100  # bounds on the default, which is a quarter of the grid

Space = dict[str, list[Scalar]]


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
    return Spec.of(base.algorithm, parameters.pop("k", base.k), parameters, base.view)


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
