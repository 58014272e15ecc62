"""Against R's stats, cluster and dbscan packages."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import cdist, pdist

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand, evaluate


@pytest.fixture(params=["iris", "ruspini", "usarrests_scaled"])
def case(request, shared, reference):
    expected = reference["datasets"][request.param]
    table, labels = (pd.read_csv(shared / "reference" / expected[key]) for key in ("data", "labels"))
    return Points(np.ascontiguousarray(table.to_numpy(float))), labels, expected


@pytest.mark.parametrize("name", ["ward", "complete", "average", "single", "divisive"])
def test_trees(case, name):
    points, labels, expected = case
    column, wanted = ("diana", expected["diana"]) if name == "divisive" else (name, expected["hclust"][name])
    for k, tie_free in wanted["labels_tie_free"].items():
        found = fit(ALGORITHMS[name], points, int(k))
        assert adjusted_rand(found.labels, labels[f"{column}_k{k}"]) == 1 or not tie_free
    merges = found.tree.linkage
    if wanted["heights_tie_free"]:
        assert merges[:, 2] == pytest.approx(wanted["heights"], rel=1e-7, abs=1e-7)
    if name == "divisive":
        joined = merges[:, [2, 2]][merges[:, :2] < len(points)]
        assert 1 - joined.mean() / merges[-1, 2] == pytest.approx(wanted["divisive_coefficient"])
    elif wanted["heights_tie_free"]:
        assert cophenet(merges, pdist(points.X))[0] == pytest.approx(wanted["cophenetic_correlation"])


@pytest.mark.parametrize("seed", range(5))
def test_kmedoids_is_no_worse_than_pam(case, seed):
    points, _, expected = case
    for k, wanted in expected["pam"].items():
        apart = cdist(points.X, fit(ALGORITHMS["kmedoids"], points, int(k), seed=seed).rule.centres)
        assert (apart.min(axis=0) == 0).all()
        assert apart.min(axis=1).sum() <= wanted["total_distance"] * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_kmeans_reaches_the_best_of_100_hartigan_wong_starts(case, seed):
    points, _, expected = case
    for k in range(2, 7):
        [inertia] = evaluate("inertia", points, [fit(ALGORITHMS["kmeans"], points, k, seed=seed)])
        assert inertia.value == pytest.approx(expected["indices"][f"kmeans_k{k}"]["within_ss"], rel=1e-7)


def test_dbscan(case):
    points, labels, expected = case
    for wanted in expected["dbscan"]:
        found = fit(ALGORITHMS["dbscan"], points, None, {"eps": wanted["eps"], "min_samples": wanted["min_pts"]})
        theirs, sure = labels[wanted["column"]], ~np.isin(np.arange(len(points)), wanted["ambiguous_border_rows"])
        assert np.array_equal(found.core, labels[wanted["column"] + "_core"] == 1)
        assert np.array_equal(found.labels < 0, theirs < 0)
        assert adjusted_rand(found.labels[sure], theirs[sure]) == 1
