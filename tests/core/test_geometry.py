import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from clusterlab.core.geometry import nearest, spanning_tree


@pytest.mark.parametrize(("rows", "width", "count"), [(3, 1, 5), (700, 2, 1), (1100, 7, 9), (600, 70, 4)])
def test_nearest_matches_sorting_every_distance(rows, width, count):
    rng = np.random.default_rng(0)
    X, among = 1e8 + rng.normal(size=(301, width)), 1e8 + rng.normal(size=(rows, width))
    found, apart = nearest(X, among, count)
    assert np.array_equal(found, cdist(X, among).argsort(axis=1)[:, :count])
    np.testing.assert_allclose(apart, np.sort(cdist(X, among), axis=1)[:, :count])


@pytest.mark.parametrize("width", [1, 6, 40])
@pytest.mark.parametrize("with_core", [False, True])
def test_the_spanning_tree_is_scipys(width, with_core):
    X = np.random.default_rng(0).normal(size=(600, width))
    core = np.sort(cdist(X, X), axis=1)[:, 4 * with_core]
    reach = np.maximum(cdist(X, X), np.maximum.outer(core, core))
    edges, lengths = spanning_tree(X, core if with_core else None)
    np.testing.assert_allclose(lengths, np.sort(minimum_spanning_tree(np.triu(reach, 1)).data))
    np.testing.assert_allclose(lengths, reach[tuple(edges.T)])
