import numpy as np
import pytest

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Points
from clusterlab.scores import score

rng = np.random.default_rng(0)
LOPSIDED = np.r_[rng.normal(size=(900, 2)), rng.normal(25, 1, (50, 2)), rng.normal(-25, 1, (50, 2))]


def shares(X, k, **parameters):
    return fit(ALGORITHMS["two_stage"], Points(X), k, parameters).sizes / len(X)


def test_a_lopsided_kmeans_result_is_mended():
    assert fit(ALGORITHMS["kmeans"], Points(LOPSIDED), 3).sizes.tolist() == [900, 50, 50]
    for k in range(3, 13):
        assert 0.05 <= shares(LOPSIDED, k).min() <= shares(LOPSIDED, k).max() <= 0.35


def test_remote_groups_stay_apart_when_the_limits_allow():
    assert shares(LOPSIDED, 5).tolist()[-2:] == [0.05, 0.05]


def test_segments_stay_compact():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    two_stage, kmeans = (fit(ALGORITHMS[name], Points(X), 5).labels for name in ("two_stage", "kmeans"))
    assert score(X, two_stage, "inertia") < 1.2 * score(X, kmeans, "inertia")


@pytest.mark.parametrize(("k", "low", "high"), [(4, 0.25, 0.25), (6, 0.12, 0.2), (2, 0.4, 0.9), (10, 0, 0.11)])
def test_tight_limits_are_met_on_skewed_data(k, low, high):
    found = shares(np.random.default_rng(k).lognormal(0, 1.5, (400, 3)), k, min_share=low, max_share=high)
    assert low <= found.min() <= found.max() <= high


def test_default_limits_give_way_where_k_rules_them_out():
    assert shares(LOPSIDED, 2).max() <= 0.65
    assert shares(LOPSIDED, 25).min() >= 0.02


@pytest.mark.parametrize(
    ("X", "k", "limits", "message"),
    [
        (LOPSIDED, 2, {"max_share": 0.35}, "cannot hold all 1,000 rows. Raise max_share to 0.5 or more"),
        (LOPSIDED, 8, {"min_share": 0.2}, "Lower min_share to 0.125 or less"),
        (np.r_[np.zeros((1000, 2)), LOPSIDED], 4, {}, "50.0% of the rows are identical"),
        (np.tile(LOPSIDED[:4], (25, 1)), 3, {}, "Identical rows must stay together"),
    ],
)
def test_impossible_limits_are_explained(X, k, limits, message):
    with pytest.raises(ClusterlabError, match=message):
        shares(X, k, **limits)
