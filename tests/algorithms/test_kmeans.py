import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand, score

KMEANS = ALGORITHMS["kmeans"]
rng = np.random.default_rng(0)


@pytest.mark.parametrize("k", [3, 9])
@pytest.mark.parametrize(
    "X",
    [make_blobs(5000, 8, centers=6, random_state=0)[0], rng.normal(size=(5000, 4)), rng.lognormal(size=(5000, 5))],
    ids=["groups", "groupless", "skewed"],
)
def test_inertia_is_within_a_thousandth_of_ten_scikit_learn_starts(X, k):
    theirs = KMeans(k, n_init=10, random_state=0).fit(X).inertia_
    assert score(X, fit(KMEANS, Points(X), k).labels, "inertia") <= 1.001 * theirs


def test_screening_on_a_sample_does_not_miss_a_few_remote_rows():
    X = np.random.default_rng(1).normal(size=(20_000, 3))
    X[:5] += 200
    assert fit(KMEANS, Points(X), 2).sizes.tolist() == [19_995, 5]


def test_many_small_groups_are_all_found():
    centres = 10 * np.indices((7, 7)).reshape(2, -1).T
    X, truth = make_blobs(1500, centers=centres, random_state=0)
    assert adjusted_rand(fit(KMEANS, Points(X), 49).labels, truth) > 0.999


def test_mall_customers_give_the_same_six_for_any_seed(shared):
    table = pd.read_csv(shared / "data" / "Mall_Customers.csv").iloc[:, 2:]
    points = Points(np.ascontiguousarray((table - table.mean()) / table.std()))
    ward = fit(ALGORITHMS["ward"], points, 6).labels
    for seed in range(100):
        labels = fit(KMEANS, points, 6, seed=seed).labels
        assert score(points.X, labels, "silhouette") == pytest.approx(0.43, abs=0.005)
        assert adjusted_rand(labels, ward) == pytest.approx(0.89, abs=0.015)
    assert fit(KMEANS, points, 200).k == 200


@pytest.mark.parametrize("k", [3, 14])
@pytest.mark.parametrize("apart", [0, 0.3])
def test_a_wide_table_searched_in_its_components_ends_as_low_as_scikit_learn(k, apart):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 300)) + apart * rng.normal(size=(5, 300))[rng.integers(5, size=600)]
    labels = fit(ALGORITHMS["kmeans"], Points(X), k).labels
    assert cl.score(X, labels, "inertia") < 1.001 * KMeans(k, n_init=10, random_state=0).fit(X).inertia_
