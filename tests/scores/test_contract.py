"""What every score promises."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Points
from clusterlab.scores import SCORES, evaluate, score

every = pytest.mark.parametrize("name", SCORES)
every_of_labels = pytest.mark.parametrize("name", [name for name, record in SCORES.items() if not record.needs_fit])
pytestmark = pytest.mark.filterwarnings("error")

X, TRUTH = make_blobs(120, centers=[[0, 0, 0], [12, 0, 3], [0, 12, -3]], random_state=0)


def merit(name, value):
    return value if SCORES[name].better == "higher" else -value


@every
def test_the_true_k_beats_too_few_and_if_it_picks_k_too_many(name):
    ks, points = [2, 3, 7], Points(X)
    fits = [fit(ALGORITHMS["gmm"], points, k) for k in ks]
    values = evaluate(name, points, fits, refit=lambda i, other: fit(ALGORITHMS["ward"], other, ks[i]))
    few, right, many = (merit(name, value.value) for value in values)
    assert right > few
    assert (right > many) == SCORES[name].picks_k


@every
@pytest.mark.parametrize("rows", [X, np.ones((120, 3)), np.repeat(X[:3], 40, axis=0)], ids=["blobs", "same", "piles"])
def test_degenerate_clusterings_give_a_finite_value_or_a_reason(name, rows):
    position = np.arange(120)
    labellings = [0 * position, 0 * position - 1, position, position // 40, position % 2, np.minimum(position, 2)]
    values = evaluate(name, Points(rows), [Fit(labels) for labels in labellings])
    assert all(math.isfinite(value.value) == (value.reason is None) for value in values)
    assert not any(math.isinf(value.value) for value in values)
    assert values[1].reason == "Every row is noise."
    assert SCORES[name].min_k == 1 or (values[0].reason and values[2].reason)


@every_of_labels
def test_names_of_labels_and_kinds_of_table_do_not_matter(name):
    expected = pytest.approx(score(X, TRUTH, name))
    assert score(pd.DataFrame(X), pd.Series(TRUTH).map({0: "c", 1: "a", 2: "b"}).astype("category"), name) == expected
    assert score(X.tolist(), (7 - 5 * TRUTH).tolist(), name) == expected
    assert score(np.asfortranarray(X), TRUTH[:, None] * 1.5, name) == expected


@every_of_labels
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_and_origin_do_not_matter(name, unit):
    factor = unit**2 if name == "inertia" else 1
    assert score((X + 1e7) * unit, TRUTH, name) / factor == pytest.approx(score(X, TRUTH, name), rel=1e-5)


@every_of_labels
def test_noise_is_not_a_cluster_and_is_never_free(name):
    labels = np.r_[TRUTH, np.full(20, -1)]
    near, far = (score(np.r_[X, X[:20] + shift], labels, name) for shift in (0.1, 1000))
    assert near == pytest.approx(far)
    assert merit(name, near) < merit(name, score(X, TRUTH, name))
    assert score(np.r_[X, X[:20]], [*TRUTH.astype(str), *[None] * 20], name) == pytest.approx(near)


@every_of_labels
def test_discarding_most_rows_buys_nothing(name):
    result = score(X, np.where(np.arange(120) < 30, TRUTH, -1), name)
    assert math.isnan(result)
    assert result.reason == "Most rows (75%) are noise."


@every_of_labels
def test_scoring_together_is_scoring_apart(name):
    rng = np.random.default_rng(0)
    labellings = [TRUTH, rng.integers(-1, 4, 120), np.zeros(120, int), rng.integers(2, size=120)]
    together = evaluate(name, Points(X), [Fit(labels) for labels in labellings])
    assert [v.value for v in together] == pytest.approx([score(X, y, name) for y in labellings], nan_ok=True)


@every_of_labels
def test_one_column_and_many_columns(name):
    wide = np.random.default_rng(0).normal(size=(120, 400)) * 1e-3 + TRUTH[:, None]
    for rows in (wide, wide[:, 0]):
        assert merit(name, score(rows, TRUTH, name)) > merit(name, score(rows, np.arange(120) % 3, name))


def test_variants_are_reached_by_option_and_by_name():
    variants = [(n, o, c, v) for n, s in SCORES.items() for o, cs in s.variants.items() for c, v in cs.items()]
    assert len(variants) == 6
    for name, option, choice, variant in variants:
        assert score(X, TRUTH, name, **{option: choice}) == score(X, TRUTH, variant)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, TRUTH, "silhoutte"), {}, "Did you mean 'silhouette'"),
        ((X, TRUTH, "gap"), {}, "needs the fitted model"),
        ((X, TRUTH, "dunn"), {"from": "centroid"}, "Did you mean 'form'"),
        ((X, TRUTH, "ccc"), {"form": "sas"}, "'eigenvalue', 'fastclus'"),
        ((X, TRUTH[1:], "r2"), {}, "each of the 120 rows"),
        ((X * np.nan, TRUTH, "r2"), {}, "missing"),
        (([["a"], ["b"]], [0, 1], "r2"), {}, "table of numbers"),
        (([], [], "r2"), {}, "rows and columns"),
    ],
)
def test_bad_input_is_explained(arguments, options, message):
    with pytest.raises(ClusterlabError, match=message):
        score(*arguments, **options)
