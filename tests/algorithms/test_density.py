import numpy as np
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN, OPTICS, MeanShift
from sklearn.datasets import make_blobs, make_circles, make_moons

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand

BLOBS = make_blobs(600, 3, centers=5, cluster_std=[0.4, 0.7, 1, 1.3, 1.6], random_state=3)[0]
BLOBS[:20] = np.random.default_rng(0).uniform(-20, 20, (20, 3))


def run(name, X, k=None, **parameters):
    return fit(ALGORITHMS[name], Points(X), k, parameters)


@pytest.mark.parametrize("eps", [0.01, 0.5, 1.0, 100])
def test_dbscan_is_scikit_learns(eps):
    found, theirs = run("dbscan", BLOBS, eps=eps, min_samples=6), DBSCAN(eps, min_samples=6).fit(BLOBS)
    assert np.array_equal(np.flatnonzero(found.core), theirs.core_sample_indices_)
    assert np.array_equal(found.labels < 0, theirs.labels_ < 0)
    assert adjusted_rand(found.labels[found.core], theirs.labels_[found.core]) == 1


def test_dbscan_finds_its_own_starting_values():
    moons, truth = make_moons(600, noise=0.05, random_state=0)
    found = run("dbscan", np.r_[moons, np.random.default_rng(0).uniform(-2, 3, (40, 2))])
    assert found.parameters["min_samples"] == 4
    assert found.parameters["eps"] in found.reach
    assert adjusted_rand(found.labels[:600], truth) > 0.95
    assert np.mean(found.labels[600:] < 0) > 0.7
    assert (~found.core & (found.labels >= 0)).any()


@pytest.mark.parametrize("selection", ["eom", "leaf"])
@pytest.mark.parametrize(("neighbours", "agreement"), [(2, 1), (8, 0.95)])  # beyond 2, tied links allow some leeway
def test_hdbscan_is_scikit_learns(selection, neighbours, agreement):
    found = run("hdbscan", BLOBS, min_cluster_size=15, min_samples=neighbours, selection=selection)
    model = HDBSCAN(15, neighbours, cluster_selection_method=selection, copy=True)
    assert adjusted_rand(found.labels, model.fit_predict(BLOBS)) >= agreement


def test_hdbscan_keeps_the_strongest_peaks():
    X, truth = make_blobs(600, centers=[[0, 0], [7, 0], [60, 0], [67, 0]], random_state=0)
    for clusters, expected in [(1, 0 * truth), (2, truth // 2), (4, truth)]:
        assert adjusted_rand(run("hdbscan", X, clusters=clusters, noise="nearest").labels, expected) > 0.99


def test_mean_shift_is_scikit_learns():
    found, theirs = run("meanshift", BLOBS[20:170], bandwidth=2.5), MeanShift(bandwidth=2.5).fit(BLOBS[20:170])
    assert adjusted_rand(found.labels, theirs.labels_) == 1


def test_optics_is_scikit_learns():
    found = run("optics", BLOBS[:300], min_samples=10, min_cluster_size=20)
    assert adjusted_rand(found.labels, OPTICS(min_samples=10, min_cluster_size=20).fit_predict(BLOBS[:300])) > 0.99


@pytest.mark.parametrize("name", ["dbscan", "hdbscan", "optics"])
def test_noise_can_join_the_nearest_cluster(name):
    kept, joined = run(name, BLOBS).labels, run(name, BLOBS, noise="nearest").labels
    assert kept.min() == -1
    assert joined.min() == 0
    assert adjusted_rand(kept[kept >= 0], joined[kept >= 0]) == 1


@pytest.mark.parametrize("name", ["single", "genie", "spectral", "hdbscan"])
@pytest.mark.parametrize("shape", [make_moons, lambda *a, **k: make_circles(*a, factor=0.4, **k)])
def test_shapes_are_followed(name, shape):
    X, truth = shape(600, noise=0.04, random_state=0)
    assert adjusted_rand(run(name, X, 2).labels, truth) > 0.98
