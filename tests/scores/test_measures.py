import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Points
from clusterlab.scores import Value, adjusted_rand, evaluate, one_error_rule, pairwise, row_silhouettes, score

rng = np.random.default_rng(0)
X = rng.normal(size=(1500, 5))
LABELS = X[:, :4].argmax(axis=1)


def test_silhouettes_in_one_pass_are_scikit_learns():
    labellings = [LABELS, (X[:, 0] > 0) * 1, rng.integers(30, size=1500), np.minimum(np.arange(1500), 2)]
    values = evaluate("silhouette", Points(X), [Fit(labels) for labels in labellings])
    assert [v.value for v in values] == pytest.approx([metrics.silhouette_score(X, y) for y in labellings], rel=1e-7)


def test_row_silhouettes_leave_noise_out():
    labels = LABELS - 1
    widths, kept = row_silhouettes(Points(X), labels), labels >= 0
    np.testing.assert_allclose(widths[kept], metrics.silhouette_samples(X[kept], labels[kept]), atol=1e-9)
    assert np.isnan(widths[~kept]).all()


def test_a_sampled_silhouette_sees_a_tiny_cluster_and_knows_its_error(monkeypatch):
    rows = np.r_[np.random.default_rng(1).normal(size=(6000, 2)), np.full((12, 2), 6.0)]
    labels = np.repeat([0, 1], [6000, 12])
    exact = score(rows, labels, "silhouette")
    assert exact.sampled_rows is None
    monkeypatch.setattr(pairwise, "EXACT_ROWS", 4000)
    estimates = [score(rows, labels, "silhouette", random_state=seed) for seed in range(12)]
    assert estimates[0].sampled_rows < 2100
    assert "sampled rows, standard error" in repr(estimates[0])
    assert np.sqrt(np.mean((np.array(estimates) - exact) ** 2)) == pytest.approx(estimates[0].error, rel=0.6)


def test_dunn_matches_every_distance():
    apart, same = cdist(X, X), LABELS[:, None] == LABELS
    assert score(X, LABELS, "dunn") == pytest.approx(apart[~same].min() / apart[same].max())


def test_centroid_dunn():
    assert score([0, 2, 10, 14], [0, 0, 1, 1], "dunn", form="centroid") == pytest.approx(11 / 4)


@pytest.mark.parametrize("name", ["dunn", "dbcv"])
def test_sampling_is_disclosed(name, monkeypatch):
    rows = X + 30 * np.eye(5)[LABELS]
    exact = score(rows, LABELS, name)
    monkeypatch.setattr(pairwise, "EXACT_ROWS", 1000)
    monkeypatch.setattr(pairwise, "SAMPLE_ROWS", 800)
    estimate = score(rows, LABELS, name)
    assert estimate.sampled_rows <= 800
    assert estimate.error > 0
    assert estimate == pytest.approx(exact, rel=0.15)


def test_dbcv_gives_clusters_of_one_or_two_rows_no_credit():
    rows, labels = X + 30 * np.eye(5)[LABELS], LABELS.copy()
    labels[:3] = -1
    assert score(rows, np.r_[[4, 5, 5], labels[3:]], "dbcv") == pytest.approx(score(rows, labels, "dbcv"))


@pytest.mark.parametrize(("shift", "expected"), [(0, 1), (9, 3)])
def test_the_one_error_rule_counts_groups_or_finds_none(shift, expected):
    points, ks = Points(X[:150, :3] + shift * np.eye(3)[np.arange(150) % 3]), [1, 2, 3, 4]

    def ward(position, rows):
        return fit(ALGORITHMS["ward"], rows, ks[position])

    assert one_error_rule(ks, evaluate("gap", points, [ward(i, points) for i in range(4)], refit=ward)) == expected


def test_the_one_error_rule_passes_over_undefined_values():
    values = [Value(0.1, error=0.01), Value(np.nan, "none"), Value(0.5, error=0.01), Value(0.9, error=0.01)]
    assert one_error_rule([1, 2, 3, 4], values) == 4
    with pytest.raises(ClusterlabError, match="undefined for every k"):
        one_error_rule([2], values[1:2])


@pytest.mark.parametrize(("n", "k"), [(1, 1), (50, 1), (50, 40), (300_000, 3)])
def test_adjusted_rand_is_scikit_learns(n, k):
    a = np.random.default_rng(0).integers(-1, k - 1, n)
    for b in (a, np.roll(a, 1), np.minimum(a, 0)):
        assert adjusted_rand(a, b) == pytest.approx(metrics.adjusted_rand_score(a, b))
