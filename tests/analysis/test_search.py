import sys

import numpy as np
import pytest
from sklearn.cluster import Birch
from sklearn.datasets import make_moons

import clusterlab as cl
from clusterlab.analysis.fits import Spec
from clusterlab.analysis.search import search
from clusterlab.core.errors import ClusterlabError

X = make_moons(150, noise=0.06, random_state=0)[0]
SPACE = {"eps": np.linspace(0.05, 0.6, 12), "min_samples": range(3, 13)}


def fresh(seed=0):
    return cl.Study(X, prepare=False, random_state=seed, algorithms=[Birch()]).context.fits


def best(fits, name, specs):
    return np.nanmax([value.value for value in fits.score(name, specs).values()])


def test_a_grid_tries_every_combination_and_keeps_the_rest_of_the_base():
    specs = search(fresh(), Spec.of("gmm", 2, {"starts": 2}), {"k": [3, 2, 3], "covariance": ["tied", "full"]})
    assert specs == [Spec.of("gmm", k, {"starts": 2, "covariance": c}) for k in (2, 3) for c in ("tied", "full")]


@pytest.mark.parametrize("method", ["grid", "bayes"])
def test_failed_fits_are_recorded_and_the_search_goes_on(method):
    fits = fresh()
    specs = search(fits, Spec("ward"), {"k": range(140, 165)}, method=method, trials=25 if method == "grid" else 20)
    assert all((fits.failure(spec) is None) == (spec.k <= 150) for spec in specs)
    assert len(specs) >= 20


def test_an_adopted_clusterers_parameters_can_be_searched():
    fits = fresh()
    specs = search(fits, Spec("Birch", 2), {"threshold": [0.1, 0.3]})
    assert [fits.fit(spec).parameters["threshold"] for spec in specs] == [0.1, 0.3]


def test_bayes_nears_the_grids_best_in_a_quarter_of_the_fits_and_is_silent(capfd):
    fits = fresh()
    tried = search(fits, Spec("dbscan"), SPACE, score="dbcv", method="bayes")
    assert len(set(tried)) == len(fits.outcomes) == 30
    assert best(fits, "dbcv", tried) >= 0.99 * best(fits, "dbcv", search(fits, Spec("dbscan"), SPACE, score="dbcv"))
    assert capfd.readouterr() == ("", "")


def test_bayes_is_seeded_and_follows_a_score_that_should_be_low():
    first, again, other = (
        search(fresh(seed), Spec("ward"), {"k": range(2, 102)}, score="inertia", method="bayes") for seed in (0, 0, 1)
    )
    assert first == again != other
    assert np.median([spec.k for spec in first[10:]]) > 75


def test_without_optuna_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ClusterlabError, match="pip install optuna"):
        search(fresh(), Spec("dbscan"), SPACE, method="bayes")


@pytest.mark.parametrize(
    ("algorithm", "space", "options", "message"),
    [
        ("dbscan", {"epsilon": [1]}, {}, "Did you mean 'eps'"),
        ("dbscan", {"eps": [0.1, -1]}, {}, "0 or more"),
        ("dbscan", {"eps": []}, {}, "values to try"),
        ("dbscan", {"eps": range(10**12)}, {}, "values to try"),
        ("dbscan", {"k": [2]}, {}, "its own number"),
        ("dbscan", {}, {}, "nothing to search"),
        ("dbscan", [0.1], {}, "nothing to search"),
        ("dbscan", {"eps": range(100), "min_samples": range(2, 100)}, {}, "method='bayes'"),
        ("dbscan", SPACE, {"method": "bayse"}, "Did you mean 'bayes'"),
        ("dbscan", SPACE, {"score": "dbvc"}, "Did you mean 'dbcv'"),
        ("dbscan", SPACE, {"method": "bayes", "trials": 0}, "whole number"),
        ("genie", {"gini": [0.1]}, {}, "needs a number of clusters"),
        ("genie", {"k": [2.5]}, {}, "whole numbers"),
    ],
)
def test_a_bad_search_is_refused_before_any_fit(algorithm, space, options, message):
    fits = fresh()
    with pytest.raises(ClusterlabError, match=message):
        search(fits, Spec(algorithm), space, **options)
    assert not fits.outcomes
