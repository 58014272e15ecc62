import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles, make_moons

import clusterlab as cl
from clusterlab.analysis.recommend import recommend
from clusterlab.core import threads
from clusterlab.scores import adjusted_rand

FEW = range(2, 7)


def blobs(sizes, columns=3, seed=0, gap=8):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return gap * np.eye(len(sizes), columns)[labels] + np.random.default_rng(seed).normal(
        size=(len(labels), columns)
    ), labels


def recommended(table, **options):
    context = cl.Study(table, **options).context
    return recommend(context.fits, context.sweep)


@pytest.mark.parametrize("options", [{}, {"random_state": 7}, {"random_state": 21}, {"k": range(2, 61)}])
def test_the_mall_has_six_segments(shared, options):
    found = recommended(shared / "data" / "Mall_Customers.csv", **options)
    assert (found.spec.algorithm, found.spec.k) == ("kmeans", 6)
    assert found.table["silhouette"][0] == pytest.approx(0.43, abs=0.005)
    assert found.coarser.k < 6 < found.finer.k


def test_penguins_fall_into_their_species(shared):
    penguins = pd.read_csv(shared / "data" / "penguins.csv")
    segments = cl.Study(penguins.iloc[:, 2:6]).segment()
    assert adjusted_rand(segments.labels.to_numpy(), pd.factorize(penguins["species"])[0]) > 0.9


def test_high_and_low_spenders_are_not_the_answer_for_a_marketing_table(shared):
    found = recommended(shared / "data" / "marketing_campaign.csv", k=FEW, algorithms=["kmeans", "ward"])
    assert found.spec.algorithm == "kmeans"
    assert found.spec.k >= 4
    assert found.table["smallest"][0] > 0.05


@pytest.mark.parametrize("kind", ["elongated", "unequal", "skewed", "irrelevant"])
def test_planted_groups_are_found(synthetic, kind):
    table, labels = synthetic.planted(kind, 20, rows=600)
    assert adjusted_rand(cl.Study(table, k=range(2, 8)).segment().labels.to_numpy(), labels) > 0.9


@pytest.mark.parametrize(
    "shape", [make_moons(500, noise=0.06, random_state=0), make_circles(600, noise=0.05, factor=0.4, random_state=0)]
)
def test_bent_groups_are_found_whole(shape):
    segments = cl.Study(shape[0], prepare=False, k=range(2, 9)).segment()
    assert adjusted_rand(segments.labels.to_numpy(), shape[1]) > 0.99


def test_centres_are_preferred_when_they_find_the_same_groups():
    found = recommended(blobs([100, 80, 60])[0], k=FEW)
    assert found.spec.algorithm == "kmeans"
    assert "ward" in found.reasons[-1].facts["algorithms"]
    assert (found.coarser.k, found.finer.k) == (2, 4)
    assert found.finer.fault.code == "lacks_valleys"


def test_a_small_real_group_is_kept():
    table, labels = blobs([1000, 700, 15], gap=10)
    assert adjusted_rand(cl.Study(table, prepare=False, k=FEW).segment().labels.to_numpy(), labels) == 1


def test_an_outlier_is_not_a_segment():
    table = np.vstack([np.random.default_rng(0).normal(size=(200, 2)), [[90, 90]]])
    labels = cl.Study(table, prepare=False, k=FEW).segment().labels
    assert labels.min() == 0
    assert labels.value_counts().min() >= 10


@pytest.mark.parametrize("k", [4, 5])
def test_asking_for_more_segments_than_groups_splits_a_group_rather_than_shaving_off_strays(k):
    assert cl.Study(blobs([150, 150, 150])[0]).segment(k=k).labels.value_counts().min() > 30


def test_one_population_gets_a_few_balanced_segments_around_centres(synthetic):
    found = recommended(synthetic.groupless("gaussian", 0))
    best = found.table.iloc[0]
    assert best["algorithm"] == "kmeans"
    assert 3 <= best["k"] <= 8
    assert 0.05 < best["smallest"] < best["largest"] < 0.55
    assert found.reasons[0].code in ("no_valleys", "shallow_valleys")
    assert all(other.fault.code for other in found.runners_up)


def test_the_users_algorithms_and_range_are_respected():
    table = make_moons(300, noise=0.05, random_state=0)[0]
    assert set(recommended(table, algorithms=["ward", "complete"], k=FEW).table["algorithm"]) == {"ward", "complete"}
    assert set(recommended(table, k=[4, 5]).table["k"]) <= {4, 5}


def test_finding_nothing_is_an_error_with_a_remedy():
    study = cl.Study(blobs([50, 50])[0], algorithms=["dbscan"], parameters={"dbscan": {"eps": 100}})
    with pytest.raises(cl.ClusterlabError, match=r"DBSCAN.*Try other parameters"):
        study.segment()


@pytest.mark.parametrize(("sizes", "columns"), [([3, 3], 2), ([100, 100], 1), ([40, 40, 40], 150)])
def test_tiny_narrow_and_wide_tables(sizes, columns):
    table, labels = blobs(sizes, columns, gap=20)
    assert adjusted_rand(cl.Study(table, prepare=False, k=range(2, 5)).segment().labels.to_numpy(), labels) == 1


def test_neither_row_order_nor_threads_change_the_evidence(synthetic, monkeypatch):
    table = synthetic.planted("ratings", 1, rows=300)[0]
    first = recommended(table, k=FEW).table
    monkeypatch.setattr(threads, "cpu_count", lambda: 1)
    pd.testing.assert_frame_equal(recommended(table.sample(frac=1, random_state=0), k=FEW).table, first)


def test_a_crowded_middle_does_not_swallow_the_sparser_groups_beside_it(shared):
    found = recommended(shared / "data" / "Mall_Customers.csv", ignore=["Age"])
    assert (found.spec.algorithm, found.spec.k) == ("kmeans", 5)


def test_two_segments_that_come_back_beat_more_that_do_not(shared):
    study = cl.Study(shared / "data" / "Wholesale customers data.csv")
    assert study.verdict().kind == "reproducible"
    assert "change too much" in study.tuning().choice()._repr_html_()


def test_a_split_that_scores_better_and_lost_is_listed_with_the_reason(shared):
    choice = cl.Study(shared / "data" / "marketing_campaign.csv", algorithms=["kmeans"]).tuning().choice()
    assert "3 by k-means" in choice._repr_html_()
    assert "high, middling and low" in choice._repr_html_()
