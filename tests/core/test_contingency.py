import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from clusterlab.core.types import contingency, jaccard


def test_counts_are_scikit_learns_with_noise_last():
    a, b = np.random.default_rng(0).integers(-1, [[4], [6]], (2, 500))
    assert (contingency(a, b) == contingency_matrix(a % 5, b % 7)).all()


def test_labels_that_no_row_has_keep_their_place():
    assert contingency(np.array([0, -1]), np.array([1, 1]), (2, 1)).tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 0]]


def test_noise_counts_against_an_overlap_but_is_no_cluster():
    assert jaccard(contingency(np.array([0, 0, 0, -1]), np.array([0, 0, -1, 0]))).tolist() == [[0.5]]
