import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles, make_moons

import clusterlab as cl
from clusterlab.core import threads
from clusterlab.scores import adjusted_rand

FEW = range(2, 7)


def blobs(sizes, columns=3, seed=0, gap=8):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return gap * np.eye(len(sizes), columns)[labels] + np.random.default_rng(seed).normal(
        size=(len(labels), columns)
    ), labels


def evidence(table, **options):
    """The recommendation comes first."""
    return cl.Study(table, **options).tuning().choice().table


def crowd(rows, columns=6, seed=0):
    """One population with two underlying traits."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns)) + 0.5 * rng.normal(size=(rows, columns))


@pytest.mark.parametrize("options", [{}, {"random_state": 7}, {"random_state": 21}, {"k": range(2, 61)}])
def test_the_mall_has_six_segments(shared, options):
    best = evidence(shared / "data" / "Mall_Customers.csv", **options).iloc[0]
    assert (best["algorithm"], best["k"]) == ("kmeans", 6)
    assert best["silhouette"] == pytest.approx(0.43, abs=0.005)


def test_penguins_fall_into_their_species(shared):
    penguins = pd.read_csv(shared / "data" / "penguins.csv")
    segments = cl.Study(penguins.iloc[:, 2:6]).segment()
    assert adjusted_rand(segments.labels.to_numpy(), pd.factorize(penguins["species"])[0]) > 0.9


def test_high_and_low_spenders_are_named_as_real_but_are_not_the_answer_for_a_marketing_table(shared):
    study = cl.Study(shared / "data" / "marketing_campaign.csv")
    assert (study.segment().algorithm, study.segment().k) == ("kmeans", 5)
    assert study.segment().sizes.min() > 0.05 * 2240
    assert "2 real groups; 5 workable segments" in study.summary().answer()._repr_html_()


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
    study = cl.Study(blobs([100, 80, 60])[0], k=FEW)
    table = study.candidates().table.set_index("k")
    assert (table.index[0], table["algorithm"].iloc[0]) == (3, "kmeans")
    assert "Ward linkage" in study.tuning().choice().text
    assert "no clear gap along 1 of its 3 borders" in table["why_not"][4]
    assert not table["close"].any()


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


def test_a_large_population_gets_five_balanced_segments_whatever_the_seed_or_a_tenth_of_the_rows():
    table = pd.DataFrame(np.exp(crowd(1500) / 2))
    study = cl.Study(table)
    best, labels = study.candidates().table.iloc[0], study.segment().labels
    assert (best["algorithm"], best["view"], best["k"]) == ("kmeans", "ranks", 5)
    assert 0.1 < best["smallest"] < best["largest"] < 0.35
    assert "does not dictate their number" in study.tuning().choice().text
    fewer = cl.Study(table.sample(frac=0.9, random_state=0), random_state=1).segment().labels
    assert adjusted_rand(labels[fewer.index].to_numpy(), fewer.to_numpy()) > 0.8


def test_a_small_table_gets_as_many_overlapping_classes_as_it_supports():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=500)
    chances = np.where(np.arange(9) % 3 == kind[:, None], 0.8, 0.2)
    study = cl.Study(pd.DataFrame(np.where(rng.random(chances.shape) < chances, "yes", "no")).add_prefix("q"))
    assert (study.segment().algorithm, study.segment().k) == ("lca", 3)
    assert adjusted_rand(study.segment().labels.to_numpy(), kind) > 0.6
    assert "BIC" in study.tuning().choice().text


def test_lopsided_groups_with_a_gulf_beat_an_arbitrary_cut():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [1350, 150])
    table = rng.normal(size=(1500, 8)) + 4 * labels[:, None]
    assert adjusted_rand(cl.Study(table, prepare=False).segment().labels.to_numpy(), labels) == 1


def test_the_numbers_alone_win_where_related_categories_hide_a_shape():
    X, labels = make_moons(600, noise=0.05, random_state=0)
    sides = np.where(X[:, 0] + np.random.default_rng(0).normal(0, 1, (4, 600)) > 0.5, "east", "west")
    table = pd.DataFrame(X, columns=["u", "v"]).assign(**dict(zip("abcd", sides, strict=True)))
    study = cl.Study(table)
    assert adjusted_rand(study.segment().labels.to_numpy(), labels) > 0.99
    assert study.summary().answer().caption.startswith("Built from u and v. Not built from a, b, c and d")


def test_limits_that_nothing_can_keep_are_an_error():
    with pytest.raises(cl.ClusterlabError, match="min_share and max_share"):
        cl.Study(crowd(300), min_share=0.4, k=5).segment()


def test_the_users_algorithms_and_range_are_respected():
    table = make_moons(300, noise=0.05, random_state=0)[0]
    assert set(evidence(table, algorithms=["ward", "complete"], k=FEW)["algorithm"]) == {"ward", "complete"}
    assert set(evidence(table, k=[4, 5])["k"]) <= {4, 5}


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
    first = evidence(table, k=FEW)
    monkeypatch.setattr(threads, "cpu_count", lambda: 1)
    pd.testing.assert_frame_equal(evidence(table.sample(frac=1, random_state=0), k=FEW), first)


def test_a_crowded_middle_does_not_swallow_the_sparser_groups_beside_it(shared):
    segments = cl.Study(shared / "data" / "Mall_Customers.csv", ignore=["Age"]).segment()
    assert (segments.algorithm, segments.k) == ("kmeans", 5)
