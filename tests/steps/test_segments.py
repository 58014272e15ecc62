import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab import algorithms
from clusterlab.analysis import fits


def test_labels_follow_the_inputs_index_and_are_numbered_largest_first(shoppers):
    table = shoppers.set_axis(np.repeat(list("abc"), 100))
    segments = cl.Study(table).segment(k=4, algorithm="ward")
    assert segments.labels.index.equals(table.index)
    assert segments.labels.value_counts().sort_index().tolist() == sorted(segments.sizes, reverse=True)


def test_row_order_column_order_and_units_change_nothing(shoppers):
    other = shoppers.sample(frac=1, random_state=1).iloc[:, ::-1].assign(yearly_spend=lambda t: t["yearly_spend"] * 100)
    first, second = (cl.Study(table).segment().labels for table in (shoppers, other))
    pd.testing.assert_series_equal(first, second.sort_index())


def test_changing_the_frame_afterwards_does_not_change_the_study(shoppers):
    table = shoppers.copy()
    study = cl.Study(table)
    table.loc[:, "age"] = 0
    means = study.changed(k=3, algorithms="kmeans").segment().profile().table.query("column == 'age'")["mean"]
    assert (means > 18).all()


def test_a_study_fits_nothing_until_asked_and_then_each_fit_once(shoppers, monkeypatch):
    whole, fit = [], algorithms.fit
    study = cl.Study(shoppers, algorithms=["kmeans", "ward"], k=range(2, 6))

    def counted(algorithm, points, k, *rest):
        whole.extend([(algorithm.name, k)] * (points is study.context.view.points))
        return fit(algorithm, points, k, *rest)

    monkeypatch.setattr(algorithms, "fit", counted)
    assert "builds the segments" in study._repr_html_()
    assert not whole
    study.tuning(), study.sensitivity(), study.consensus(), study.verdict(), study.segment(k=3)
    assert len(whole) == len(set(whole)) == 8


def test_rename_and_merge_give_new_segments(study):
    segments = study.segment(k=5, algorithm="kmeans")
    edited = segments.rename({0: "Regulars", segments.names[4]: "Best"}).merge([3, 4])
    assert (segments.k, edited.k) == (5, 4)
    assert (edited.names[0], edited.names[3]) == ("Regulars", "Best")
    assert edited.labels.equals(segments.labels.replace(4, 3))
    assert set(edited.stability) == {0, 1, 2, 3}
    assert (edited.confidence >= segments.confidence).all()


def test_a_given_name_displaces_the_same_automatic_one(study):
    segments = study.segment(k=5, algorithm="kmeans")
    assert len(set(segments.rename({0: segments.names[1]}).names.values())) == 5


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.rename({9: "A"}), "no segment 9"),
        (lambda s: s.rename({0: " "}), "1 to 200 characters"),
        (lambda s: s.rename({0: "A", 1: "a"}), "both be called"),
        (lambda s: s.merge([0]), "two or more"),
        (lambda s: s.merge([0, 1, 2]), "not all 3"),
        (lambda s: s.compare([0, 1]), "300 rows"),
        (lambda s: s.compare("region"), "one label per row"),
        (lambda s: s.merge([[0, 1], [1, 2]]), "There is no segment"),
        (lambda s: s.merge(1, 2), "one list"),
        (lambda s: s.rename(["A", "B", "C"]), "dictionary"),
        (lambda s: s.rename({0: "no segment"}), "belong to none"),
    ],
)
def test_a_bad_edit_is_explained(study, edit, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        edit(study.segment(k=3, algorithm="kmeans"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "kmean"}, "Did you mean 'kmeans'"),
        ({"algorithm": "dbscan", "k": 3}, "finds its own number"),
        ({"algorithm": "dbscan", "epss": 1}, "Did you mean 'eps'"),
        ({"algorithm": "dbscan", "eps": 1e6}, "fewer than two groups"),
        ({"eps": 1}, "Name the algorithm"),
        ({"k": 500}, "too few"),
    ],
)
def test_a_bad_choice_is_explained(study, options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        study.segment(**options)


def test_segments_of_another_study_are_refused(study, shoppers):
    with pytest.raises(cl.ClusterlabError, match="another study"):
        cl.Study(shoppers).verdict(study.segment())


def test_past_the_study_size_every_row_is_still_assigned_and_the_sample_disclosed(monkeypatch):
    monkeypatch.setattr(fits, "STUDY_ROWS", 200)
    table = cl.datasets.shoppers(900)
    study = cl.Study(table)
    segments = study.segment(k=5, algorithm="ward")
    assert segments.sizes.sum() == 900
    assert segments.sizes.is_monotonic_decreasing
    assert segments.assign(table)["segment"].equals(segments.labels)
    assert any("sample of 200" in note.message for note in study.notes)
    assert segments.compare(study.segment(k=3, algorithm="kmeans")).table.to_numpy().sum() == 900


def test_the_bundled_wines_come_back_as_their_cultivars():
    wine = cl.datasets.wine()
    assert adjusted_rand_score(cl.Study(wine).segment().labels, wine["cultivar"].factorize()[0]) > 0.8


def test_labels_to_compare_are_matched_by_index(study, shoppers):
    segments = study.segment(k=3, algorithm="kmeans")
    shuffled = shoppers["channel"].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(segments.compare(shuffled).table, segments.compare(shoppers["channel"]).table)


@pytest.mark.parametrize("method", ["save", "to_excel"])
def test_the_studys_own_file_is_never_written_over(shoppers, tmp_path, monkeypatch, method):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    shoppers.to_excel(path := tmp_path / "shoppers.xlsx", index=False)
    before = path.read_bytes()
    with pytest.raises(cl.ClusterlabError, match="overwrite an input"):
        getattr(cl.Study(path).segment(k=3, algorithm="kmeans"), method)("~/shoppers.xlsx")
    assert path.read_bytes() == before


def test_a_name_that_starts_with_a_tilde_is_only_a_name(shoppers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shoppers.to_csv(tmp_path / "~old.csv", index=False)
    cl.Study("~old.csv").segment(k=3, algorithm="kmeans").save("~old.json")
    assert len(cl.load("~old.json").assign("~old.csv")) == len(shoppers)
