import numpy as np

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points


def test_rows_between_groups_have_the_least_agreement():
    X = np.random.default_rng(0).normal(size=(600, 2))
    X[:, 0] += np.repeat([-2, 2], 300)
    found = fit(ALGORITHMS["ensemble"], Points(X), 2)
    assert found.agreement[abs(X[:, 0]) > 2].mean() > 0.95
    assert abs(X[found.agreement < 0.7, 0]).max() < 1
    assert 0 < found.agreement.min() <= found.agreement.max() <= 1


def test_the_consensus_matrix_is_of_a_sample_and_shows_the_clusters():
    X = np.random.default_rng(0).normal(size=(900, 2)) + np.repeat([[0], [20], [40]], 300, axis=0)
    found = fit(ALGORITHMS["ensemble"], Points(X), 3)
    shown = found.labels[found.consensus_rows]
    assert len(shown) == 200
    assert np.array_equal(found.consensus, shown[:, None] == shown)
