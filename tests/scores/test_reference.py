"""Against R's fpc, cluster, clusterCrit, mclust and dbscan packages, and figures printed by SAS."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand, evaluate, score
from clusterlab.scores.record import Undefined
from clusterlab.scores.scatter import cubic_criterion

DATASETS = ["iris", "ruspini", "usarrests_scaled"]


def load(shared, expected):
    table, labels = (pd.read_csv(shared / "reference" / expected[key]) for key in ("data", "labels"))
    return np.ascontiguousarray(table.to_numpy(float)), labels


@pytest.mark.parametrize("dataset", DATASETS)
def test_indices(shared, reference, dataset):
    expected = reference["datasets"][dataset]
    X, labels = load(shared, expected)
    for column, wanted in expected["indices"].items():
        values = {name: wanted[name] for name in ("r2", "silhouette", "calinski_harabasz", "davies_bouldin", "dunn")}
        values["inertia"] = wanted["within_ss"]
        values |= {"ccc": wanted["ccc_eigenvalues"]["ccc"], "ccc_fastclus": wanted["ccc_variances"]["ccc"]}
        assert {name: score(X, labels[column], name) for name in values} == pytest.approx(values, rel=1e-7)
    for k, wanted in expected["adjusted_rand_ward_vs_kmeans"].items():
        assert adjusted_rand(labels[f"ward_k{k}"], labels[f"kmeans_k{k}"]) == pytest.approx(wanted, rel=1e-7)


def test_the_cubic_criterion_is_sas(shared, reference):
    X, labels = load(shared, reference["datasets"]["iris"])
    assert round(score(X, labels["kmeans_k3"], "ccc", form="fastclus"), 3) == 25.021
    for listing in reference["published_sas"]["ccc"].values():
        variances, tolerance = np.array(listing["values"]), listing["tolerance"]
        for row in listing["rows"]:
            value, expected = cubic_criterion(variances, listing["n"], row["k"], row["r2"])
            assert value == pytest.approx(row["ccc"], abs=tolerance["ccc"])
            assert expected == pytest.approx(row["expected_r2"], abs=tolerance["expected_r2"])
        for k in listing.get("missing_for_k", []):
            with pytest.raises(Undefined, match="5 rows per cluster"):
                cubic_criterion(variances, listing["n"], k, 0.9)


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize(("name", "box"), [("gap", "scaledPCA"), ("gap_unrotated", "original")])
def test_gap(shared, reference, dataset, name, box):
    points, wanted = Points(load(shared, reference["datasets"][dataset])[0]), reference["datasets"][dataset]["gap"][box]

    def kmeans(position, rows):
        return fit(ALGORITHMS["kmeans"], rows, wanted["k"][position])

    values = evaluate(name, points, [kmeans(i, points) for i in range(len(wanted["k"]))], refit=kmeans)
    assert (np.abs(np.array([value.value for value in values]) - wanted["gap"]) <= wanted["tolerance"]).all()
    assert [value.error for value in values] == pytest.approx(wanted["SE"], rel=0.3)


@pytest.mark.parametrize("dataset", ["moons_noise", "rings_noise"])
def test_dbcv(shared, reference, dataset):
    X, labels = load(shared, reference["dbcv"][dataset])
    for column, metrics in reference["dbcv"][dataset]["scores"].items():
        for metric, wanted in metrics.items():
            assert score(X, labels[column], "dbcv", metric=metric) == pytest.approx(wanted["score"], rel=1e-7)


@pytest.mark.parametrize("dataset", ["moons_noise", "rings_noise"])
def test_dbcv_prefers_the_density_clustering_where_silhouette_does_not(shared, reference, dataset):
    X, labels = load(shared, reference["dbcv"][dataset])
    dense, central = (fit(ALGORITHMS[name], Points(X), 2).labels for name in ("dbscan", "kmeans"))
    assert adjusted_rand(dense, labels["truth"]) > 0.7
    for shapes in (dense, labels["truth"]):
        assert score(X, shapes, "dbcv") > score(X, central, "dbcv")
        assert score(X, shapes, "silhouette") < score(X, central, "silhouette")
