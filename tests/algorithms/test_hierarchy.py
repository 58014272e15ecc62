from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.geometry import spanning_tree
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand


@dataclass
class Manhattan:
    X: np.ndarray

    def take(self, rows):
        return Manhattan(self.X[rows])

    def between(self, a, b):
        return cdist(self.X[a], self.X[b], "cityblock")


@pytest.mark.parametrize("method", ["ward", "single"])
@pytest.mark.parametrize("width", [1, 3, 8, 41])
def test_the_tree_is_scipys(method, width):
    X = np.random.default_rng(width).lognormal(size=(1200, width))
    found, theirs = fit(ALGORITHMS[method], Points(X), 9), hierarchy.linkage(X, method)
    np.testing.assert_allclose(found.tree.linkage, theirs, rtol=1e-7)
    assert adjusted_rand(found.labels, hierarchy.fcluster(theirs, 9, "maxclust")) == 1


def test_ward_on_tied_distances_accounts_for_all_the_scatter():
    X = np.random.default_rng(0).integers(0, 6, (2000, 4)) * 0.1
    heights = fit(ALGORITHMS["ward"], Points(X), 2).tree.linkage[:, 2]
    assert (heights**2 / 2).sum() == pytest.approx(len(X) * X.var(axis=0).sum())


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
def test_linkages_follow_a_dissimilarity(method):
    X = np.random.default_rng(0).normal(size=(300, 4))
    found = fit(ALGORITHMS[method], Points(X, Manhattan(X)), 3)
    np.testing.assert_allclose(found.tree.linkage, hierarchy.linkage(pdist(X, "cityblock"), method))


@pytest.mark.parametrize("name", [name for name, algorithm in ALGORITHMS.items() if algorithm.uses_dissimilarity])
def test_a_dissimilarity_decides_inside_and_outside_the_sample(name):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=200)
    points = Points(rng.normal(size=(200, 2)), Manhattan(20 * truth[:, None] + rng.normal(size=(200, 2))))
    assert adjusted_rand(fit(replace(ALGORITHMS[name], max_rows=80), points, 3).labels, truth) == 1


def genie_by_the_paper(X, k, threshold):
    edges, labels = spanning_tree(X)[0].tolist(), np.arange(len(X))
    for clusters in range(len(X), k, -1):
        sizes = np.bincount(labels)
        live = sizes[sizes > 0]
        unequal = np.abs(live[:, None] - live).sum() / 2 > threshold * (clusters - 1) * len(X)
        edge = next(edge for edge in edges if not unequal or sizes[labels[edge]].min() == live.min())
        edges.remove(edge)
        labels[labels == labels[edge[0]]] = labels[edge[1]]
    return labels


@pytest.mark.parametrize("gini", [0, 0.1, 0.3, 0.7, 1])
def test_genie_follows_its_definition(gini):
    X = np.random.default_rng(0).standard_t(3, size=(150, 2))
    for k in (2, 5, 40):
        found = fit(ALGORITHMS["genie"], Points(X), k, {"gini": gini})
        assert adjusted_rand(found.labels, genie_by_the_paper(X, k, gini)) == 1
