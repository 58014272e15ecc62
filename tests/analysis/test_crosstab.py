import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clusterlab.analysis.crosstab import Relation, crosstab


def labels_from(counts):
    rows, columns = np.indices(np.shape(counts))
    return np.repeat(rows.ravel(), np.ravel(counts)), np.repeat(columns.ravel(), np.ravel(counts))


def test_matching_groups_land_on_the_diagonal():
    a, b = labels_from([[1, 0, 30], [20, 2, 0], [0, 10, 0]])
    found = crosstab(a, b)
    assert np.diag(found.counts).tolist() == [30, 20, 10]
    assert found.one_to_one
    assert found.matched == pytest.approx(60 / 63)
    assert found.ari == pytest.approx(adjusted_rand_score(a, b))


def test_matching_is_optimal_where_greedy_is_not():
    assert np.trace(crosstab(*labels_from([[10, 9], [9, 0]])).counts) == 18


def test_a_split_one_way_is_a_merge_the_other():
    a, b = labels_from([[20, 0, 15], [0, 30, 0]])
    assert crosstab(a, b).counts.columns.tolist() == [0, 2, 1]
    assert crosstab(a, b).relations == (Relation("split", (0,), (0, 2)), Relation("match", (1,), (1,)))
    assert crosstab(b, a).relations[0] == Relation("merge", (0, 2), (0,))


def test_a_group_drawn_from_several_is_new():
    found = crosstab(*labels_from([[40, 0, 6], [0, 40, 5]]))
    assert found.new == {2: (0, 1)}
    assert not found.one_to_one


def test_unrelated_answers_match_nothing():
    assert {relation.kind for relation in crosstab(*labels_from([[10, 10], [10, 10]])).relations} == {"reshuffle"}


def test_rows_in_no_segment_are_counted_last_and_never_matched():
    found = crosstab([0, 0, 1, 1, -1, -1], [1, 1, 0, -1, -1, -1])
    assert (found.counts.index[-1], found.counts.columns[-1]) == (-1, -1)
    assert found.counts.to_numpy().sum() == 6
    assert found.matched == 0.5
