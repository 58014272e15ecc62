import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from clusterlab.algorithms import adopt, fit
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand

X, TRUTH = make_blobs(150, 3, centers=3, cluster_std=0.5, random_state=1)


@pytest.mark.parametrize(
    ("clusterer", "takes_k"),
    [
        (KMeans(n_init=3), True),
        (GaussianMixture(), True),
        (SpectralClustering(), True),
        (make_pipeline(PCA(2), KMeans(n_init=3)), True),
        (make_pipeline(PCA(2), DBSCAN(1.5)), False),
        (AgglomerativeClustering(None, distance_threshold=15), False),
    ],
)
def test_a_clusterer_is_given_k_if_it_takes_one_and_is_left_untouched(clusterer, takes_k):
    before, algorithm = repr(clusterer), adopt(clusterer)
    assert algorithm.takes_k == takes_k
    assert adjusted_rand(fit(algorithm, Points(X), 3 if takes_k else None).labels, TRUTH) == 1
    assert repr(clusterer) == before
    assert not [name for name in vars(clusterer) if name.endswith("_")]


def test_it_gets_the_seed_and_its_own_parameters():
    algorithm = adopt(KMeans(random_state=99))
    for seed in (1, 2):
        found = fit(algorithm, Points(X), 9, {"init": "random", "n_init": 1}, seed)
        assert adjusted_rand(found.labels, KMeans(9, init="random", n_init=1, random_state=seed).fit_predict(X)) == 1
        assert np.shape(found.rule.centres) == (9, 3)


@pytest.mark.parametrize("thing", [KMeans, PCA(), 3])
def test_anything_else_is_refused(thing):
    with pytest.raises(ClusterlabError, match="scikit-learn clusterer such as"):
        adopt(thing)
