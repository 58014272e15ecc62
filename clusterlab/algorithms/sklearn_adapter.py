"""A user's own scikit-learn clusterer as an algorithm."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from clusterlab.algorithms.fitting import Algorithm, Parameter
from clusterlab.algorithms.rules import CentroidRule
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import NO_SEGMENT, Fit, Points, Scalar

ADOPTED_ROWS = 5_000  # an unknown clusterer may hold every distance


def by_name(given: Any) -> tuple[list[str], dict[str, Algorithm]]:
    """The names of one or more algorithms, and records for those among them that are the user's own clusterers."""
    names, adopted = [], {}
    for item in given if isinstance(given, Iterable) and not hasattr(given, "fit") else [given]:
        if not isinstance(item, str):
            record = adopt(item)
            if record.name in adopted:
                raise ClusterlabError(f"Two clusterers are a {record.name}. Pass one, and vary it with study.search().")
            adopted[record.name], item = record, record.name
        names.append(item)
    return names, adopted


def adopt(clusterer: Any) -> Algorithm:
    """A record for a scikit-learn clusterer, or a pipeline that ends in one. The object itself is never fitted."""
    if isinstance(clusterer, type) or not (hasattr(clusterer, "fit_predict") and hasattr(clusterer, "get_params")):
        given = clusterer.__name__ if isinstance(clusterer, type) else type(clusterer).__name__
        raise ClusterlabError(
            f"Cannot cluster with {given}. Give an algorithm's name, or a scikit-learn clusterer such as Birch()."
        )
    from sklearn.base import clone

    step, last = clusterer.steps[-1] if hasattr(clusterer, "steps") else ("", clusterer)
    own = last.get_params(deep=False)
    count = next((key for key in ("n_clusters", "n_components") if key in own), None)
    k_key = None if count is None or own[count] is None else f"{step}__{count}".removeprefix("__")
    settings = clusterer.get_params()
    seed_keys = tuple(key for key in settings if key.rpartition("__")[2] == "random_state")
    title = type(last).__name__
    parameters = {
        key: Parameter(value, f"See the documentation of {title}.", (False, True) if isinstance(value, bool) else ())
        for key, value in settings.items()
        if isinstance(value, Scalar) and key not in (k_key, *seed_keys)
    }
    run = partial(_run_adopted, clone(clusterer), k_key, seed_keys)
    suits = "Your own scikit-learn clusterer."
    return Algorithm(title, title, suits, run, ADOPTED_ROWS, takes_k=k_key is not None, parameters=parameters)


def _run_adopted(
    template: Any,
    k_key: str | None,
    seed_keys: tuple[str, ...],
    points: Points,
    k: int | None,
    seed: int,
    /,
    **parameters: Scalar,
) -> Fit:
    from sklearn.base import clone

    model = clone(template).set_params(**parameters, **dict.fromkeys(seed_keys, seed), **({k_key: k} if k_key else {}))
    labels = np.maximum(np.asarray(model.fit_predict(points.X.copy())).astype(np.int64), NO_SEGMENT)
    rule = CentroidRule(centres=np.asarray(getattr(model, "cluster_centers_", ()), np.float64))
    exact = rule.centres.shape[1:] == points.X.shape[1:] and np.array_equal(rule.assign(points.X), labels)
    return Fit(labels, rule=rule if exact else None)
