import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import clusterlab as cl
from clusterlab import scores
from clusterlab.analysis import curves


def blobs(groups, rows=300):
    angles = np.linspace(0, 2 * np.pi, groups, endpoint=False)
    return make_blobs(rows, centers=20 * np.c_[np.cos(angles), np.sin(angles)], random_state=0)[0]


def curve_of(X, score="silhouette", algorithm="kmeans", k=range(2, 9)):
    workspace = cl.Study(X, algorithms=[algorithm], k=k, prepare=False).context
    return curves.curve(workspace.fits, workspace.sweep.specs, score)


@pytest.mark.parametrize("score", ["silhouette", "calinski_harabasz", "davies_bouldin", "ccc"])
def test_a_score_picks_the_planted_number(score):
    assert curve_of(blobs(5), score).pick == 5


def test_the_gap_can_say_that_there_is_one_group():
    assert curve_of(np.random.default_rng(0).normal(size=(200, 2)), "gap", k=range(1, 6)).pick == 1


def test_isolating_an_outlier_never_wins():
    found = curve_of(np.vstack([blobs(3), [[900, 900]]]), algorithm="single")
    assert found.values.idxmax() == 2
    assert 2 in found.trivial
    assert found.pick == 4


def test_a_best_k_on_the_edge_is_flagged():
    assert curve_of(blobs(9), k=range(2, 7)).on_edge
    assert not curve_of(blobs(4)).on_edge


@pytest.mark.parametrize(("at_three", "pick"), [(0.595, 3), (0.5, 6)])
def test_the_coarser_of_two_near_equal_peaks_is_preferred(monkeypatch, at_three, pick):
    values = [scores.Value(value) for value in (0.3, at_three, 0.4, 0.45, 0.6, 0.4, 0.35)]
    monkeypatch.setattr(scores, "evaluate", lambda *_, **__: values)
    found = curve_of(np.random.default_rng(0).random((400, 2)))
    assert (found.peaks, found.pick) == ((6, 3), pick)


def remaining(X):
    return pd.concat([pd.Series({1: 1.0}), 1 - curve_of(X, "r2").values])


def test_the_elbow_is_found_only_where_there_is_one():
    assert curves.elbow(remaining(blobs(4))) == 4
    for columns in (1, 2, 6):
        assert curves.elbow(remaining(np.random.default_rng(0).normal(size=(400, columns)))) is None


def test_a_failed_fit_is_recorded_and_the_sweep_goes_on():
    limits = {"two_stage": {"min_share": 0.3, "max_share": 0.6}}
    table = cl.Study(blobs(3), algorithms=["two_stage", "kmeans"], k=[3, 4], parameters=limits).tuning().table
    failed = table[table["silhouette"].isna()]
    assert failed[["algorithm", "k"]].to_numpy().tolist() == [["two_stage", 4]]
    assert failed["note"].iloc[0]


def test_a_range_that_the_data_cannot_support_is_trimmed_with_a_note():
    study = cl.Study(np.repeat(blobs(5, 5), 4, axis=0), algorithms=["kmeans"], prepare=False)
    assert study.tuning().table["k"].max() == 5
    assert "k_trimmed" in [note.code for note in study.notes]


def test_a_score_that_grows_towards_one_row_a_cluster_does_not_follow_it_there():
    X = np.random.default_rng(0).normal(size=(60, 2))
    study = cl.Study(X, k=range(2, 60), algorithms=["ward"], scores=["calinski_harabasz"])
    table = study.tuning().table
    assert table["k"][table["calinski_harabasz"].idxmax()] > 50
    assert study.sensitivity().table["k"].item() < 12


def test_clusters_with_no_spread_have_no_calinski_harabasz_and_are_still_found():
    study = cl.Study(np.repeat(np.random.default_rng(0).normal(size=(5, 3)), 20, axis=0))
    exact = study.tuning().table.query("algorithm == 'kmeans' and k == 5")
    assert exact["calinski_harabasz"].isna().all()
    assert (study.segment().k, exact["starts"].dtype) == (5, "Int64")
