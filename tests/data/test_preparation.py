from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.data import Preparation, View, load
from clusterlab.data.views import MAIN_VIEW, Views

N = 600


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def plain(rng):
    return pd.DataFrame(rng.normal(50, 10, (N, 3)), columns=list("abc"))


def prepared(table, **settings):
    """Coordinates in input order, named by source, and each number's step."""
    view = viewed(table, DataSettings(**settings))
    preparation = view.preparation
    X = pd.DataFrame(view.points.X, view.dataset.order, list(view.preparation.sources)).sort_index()
    return X, {step.column: step for step in preparation.numbers}


def kmeans(X, k):
    return KMeans(k, n_init=5, random_state=0).fit_predict(np.asarray(X))


def test_the_mall_is_three_standardised_numbers(shared):
    raw = pd.read_csv(shared / "data" / "Mall_Customers.csv").iloc[:, 2:]
    X, _ = prepared(shared / "data" / "Mall_Customers.csv")
    np.testing.assert_allclose(X[raw.columns], (raw - raw.mean()) / raw.std(ddof=0), atol=1e-12)
    assert silhouette_score(X, kmeans(X, 6)) == pytest.approx(0.43, abs=0.006)


def test_penguin_species_stay_recoverable(shared):
    X, _ = prepared(shared / "data" / "penguins.csv", describe=["species", "island"])
    labels = GaussianMixture(3, n_init=5, random_state=0).fit_predict(X)
    assert adjusted_rand_score(pd.read_csv(shared / "data" / "penguins.csv").species, labels) > 0.9


@pytest.mark.parametrize("kind", ["unequal", "skewed", "outliers", "gaps"])
def test_planted_groups_survive(synthetic, kind):
    scores = []
    for seed in range(10, 13):
        table, truth = synthetic.planted(kind, seed)
        X, k = prepared(table)[0], truth.max() + 1
        fits = kmeans(X, k), GaussianMixture(k, n_init=3, random_state=0).fit_predict(X)
        scores.append(max(adjusted_rand_score(truth, labels) for labels in fits))
    assert np.mean(scores) > 0.94


def test_separate_groups_of_unequal_size_are_not_skew(plain, rng):
    spend = np.where(plain.index < 60, 300, 100) + rng.normal(0, 15, N)
    assert pd.Series(spend).skew() > 2 and prepared(plain.assign(spend=spend))[1]["spend"].log is None


@pytest.mark.parametrize("shape", ["positive", "zeros", "returns", "offset", "negative", "ceiling"])
def test_skew_is_removed_without_opening_a_gap(plain, rng, shape):
    x = rng.lognormal(5, 1.2, N)
    shapes = {"positive": x, "zeros": x * (plain.index > 120), "offset": x + 1e4, "negative": -x, "ceiling": 1e5 - x}
    values = np.where(plain.index < 20, -x / 5, x) if shape == "returns" else shapes[shape]
    z = prepared(plain.assign(spend=values))[0].spend
    assert abs(z.skew()) < 0.8 and np.diff(np.sort(z)[10:-10]).max() < 0.25


def test_one_wild_cell_decides_nothing(plain):
    wild = plain.assign(a=plain.a.where(plain.index != 7, 1e9))
    X, steps = prepared(wild)
    assert steps["a"].log is None and X.a[7] == X.a.max() < 5
    ordinary = plain.a.drop(7).sort_values().index[:-4]  # the cap is the mean of the five highest
    np.testing.assert_allclose(X.a[ordinary], prepared(plain)[0].a[ordinary], atol=0.05)


@pytest.mark.parametrize("columns", [["a"], ["a", "b", "c"]])
def test_a_small_real_group_is_not_capped_away(plain, rng, columns):
    plain.loc[:7, columns] = rng.normal(200, 10, (8, len(columns)))
    X, _ = prepared(plain)
    assert X.a[:8].nunique() == 8 and X.a[:8].min() - X.a[8:].max() > 3


@pytest.mark.parametrize(("code", "share"), [(999, 0.9), (999, 0.3), (-1, 0.8), (-9999, 0.1), (365243, 0.2)])
def test_a_code_is_not_an_amount(plain, rng, code, share):
    coded = rng.random(N) < share
    X, steps = prepared(plain.assign(days=np.where(coded, code, rng.integers(1, 300, N))))
    assert steps["days"].codes == (code,) and adjusted_rand_score(coded, kmeans(X, 2)) < 0.05


def test_real_values_are_not_codes(plain, rng):
    table = plain.assign(
        price=rng.choice([9.99, 19.99, 29.99, 49.99, 99.99], N),
        score=np.minimum(99, plain.a * 1.7).round(),
        mood=rng.integers(-1, 4, N),
    )
    assert not any(step.codes for step in prepared(table)[1].values())


@pytest.mark.parametrize("share", [0.03, 0.15, 0.4])
def test_a_mostly_zero_column_is_not_the_whole_segmentation(plain, rng, share):
    some = rng.random(N) < share
    X, _ = prepared(plain.assign(loan=some * rng.normal(5000, 400, N)))
    assert adjusted_rand_score(some, kmeans(X, 2)) < 0.3


def test_near_duplicates_share_one_vote(plain, rng):
    table = plain.assign(**{f"a{n}": plain.a * (n + 2) + rng.normal(0, 3, N) for n in range(4)})
    variances = prepared(table)[0].var(ddof=0)
    assert variances.filter(like="a").sum() == pytest.approx(1) and variances.b == pytest.approx(1)
    assert prepared(table, prepare={"balance": False})[0].var(ddof=0).sum() == pytest.approx(7)
    assert len(prepared(table.assign(b=table.b + table.c * 3), prepare={"thin": True})[1]) == 2


def test_a_weight_counts_a_column_that_many_times(plain):
    assert prepared(plain, weights={"a": 3})[0].a.var(ddof=0) == pytest.approx(3)


def test_gaps_are_estimated_from_related_columns(plain, rng):
    full = plain.assign(d=plain.a + plain.b + rng.normal(0, 2, N))
    holed = full.assign(d=full.d.where(full.index >= 100))
    assert np.corrcoef(prepared(holed)[0].d[:100], full.d[:100])[0, 1] > 0.95
    assert prepared(holed, prepare={"fill": "median"})[0].d[:100].nunique() == 1


def test_each_step_can_be_overridden(plain, rng):
    table = plain.assign(spend=rng.lognormal(5, 1.5, N), a=plain.a.where(plain.index != 0, 1e5))
    steps = prepared(table, prepare={"skew": ["b"], "cap": False, "codes": {"a": [1e5]}, "scale": "range"})[1]
    assert steps["b"].log and not steps["spend"].log and steps["spend"].cap is None and steps["a"].codes == (1e5,)
    assert steps["spend"].scale == pytest.approx(np.ptp(table.spend))


@pytest.mark.parametrize("shape", ["skewed", "zeros", "counts", "wild"])
def test_ranks_follow_the_standardised_mid_ranks(plain, rng, shape):
    x = rng.lognormal(5, 1.5, N)
    shapes = {"zeros": x * (plain.index > 240), "counts": rng.geometric(0.15, N), "wild": np.r_[1e12, x[1:]]}
    table = plain.assign(x=shapes.get(shape, x))
    X, steps = prepared(table, prepare={"scale": "rank"})
    ranks = table.x.rank()
    np.testing.assert_allclose(X.x, (ranks - ranks.mean()) / ranks.std(ddof=0), atol=0.15)  # under one knot
    assert X.x.std(ddof=0) == pytest.approx(1) and steps["x"].log is steps["x"].cap is None
    assert len(steps["x"].ranks.knots) <= 30


def test_tied_answers_get_exactly_their_mid_rank(plain, rng):
    table = plain.assign(x=rng.choice([1, 2, 3, 10], N, p=[0.4, 0.3, 0.28, 0.02]))
    X, steps = prepared(table, prepare={"scale": "rank"})
    ranks = table.x.rank()
    np.testing.assert_allclose(X.x, (ranks - ranks.mean()) / ranks.std(ddof=0))
    assert steps["x"].ranks.knots == (1, 2, 3, 10)


@pytest.mark.parametrize("rows", [10, 12, 40, N])
def test_no_knot_is_one_rows_value(plain, rows):
    table = plain.head(rows).assign(rare=np.r_[7.0, np.zeros(rows - 1)])
    X, steps = prepared(table, features=list(table), prepare={"scale": "rank"})
    for name, step in steps.items():
        assert not table[name].drop_duplicates(keep=False).isin(step.ranks.knots).any()
        assert X[name].std() > 0


def test_ranks_keep_codes_weights_and_imputation(plain):
    table = plain.assign(d=(plain.a + plain.b).where(plain.index >= 100, 999))
    options = {"prepare": {"scale": "rank", "codes": {"d": [999]}}, "weights": {"c": 3}}
    X, _ = prepared(table, **options)
    assert np.corrcoef(X.d[:100], (plain.a + plain.b)[:100])[0, 1] > 0.9 and X.c.var(ddof=0) == pytest.approx(3)
    assert "replaced by its rank" in " ".join(viewed(table, DataSettings(**options)).steps)


def wrapped(table, period, **settings):
    """The view of `table` in which the column "hour" wraps round."""
    settings = DataSettings(features=list(table), **settings)
    dataset = load(table, settings)
    changed = [replace(column, period=period) for column in dataset.columns if column.name == "hour"]
    return View.of(dataset.with_columns(changed), settings.preparation)


@pytest.mark.parametrize("others", [[], ["a", "b", "c"]])
@pytest.mark.parametrize("prepare", [{}, {"scale": "rank"}, {"thin": True}])
def test_a_number_that_wraps_round_lies_on_a_circle_with_one_vote(plain, rng, others, prepare):
    table = plain[others].assign(hour=rng.binomial(23, 0.7, N))
    view = wrapped(table, 24, prepare=prepare, weights={"hour": 2})
    own = np.array(view.preparation.sources) == "hour"
    assert own.sum() == 2 and view.points.X[:, own].var(axis=0).sum() == pytest.approx(2)
    late, midnight, early, again, missing = view.preparation.transform(
        table.head(5).assign(hour=[23, 0, 1, 24, np.nan])
    )[:, own]
    assert np.linalg.norm(late - midnight) == pytest.approx(np.linalg.norm(early - midnight))
    assert np.array_equal(again, midnight) and not missing.any()
    assert "hour (every 24)" in " ".join(view.steps)


def test_a_group_around_midnight_stays_whole(rng):
    night = rng.random(N) < 0.5
    view = wrapped(pd.DataFrame({"hour": (np.where(night, 0, 12) + rng.normal(0, 1.5, N)) % 24}), 24)
    assert adjusted_rand_score(night[view.dataset.order], kmeans(view.points.X, 2)) == 1


def test_principal_components(plain):
    X, _ = prepared(plain.assign(d=plain.a + plain.b), prepare={"pca": 0.99})
    assert list(X.columns) == [None] * 3 and np.abs(np.corrcoef(X.to_numpy().T) - np.eye(3)).max() < 1e-9
    with pytest.raises(ClusterlabError, match="only 3"):
        prepared(plain, prepare={"pca": 4})


def test_unprepared_columns_are_exactly_as_given(plain):
    table = plain.assign(id=np.arange(N), same=1.0, day=20240101)
    pd.testing.assert_frame_equal(
        prepared(table, prepare=False)[0][table.columns], table.astype(float), check_exact=True, check_index_type=False
    )


def test_cosine_gives_unit_rows_and_takes_a_column_of_vectors(rng):
    vectors = rng.normal(size=(50, 8))
    X, _ = prepared(pd.DataFrame({"v": list(vectors), "age": rng.normal(size=50)}), features=["v"], distance="cosine")
    np.testing.assert_allclose(X[[f"v[{n}]" for n in range(8)]], vectors / np.linalg.norm(vectors, axis=1)[:, None])


@pytest.mark.parametrize("levels", [2, 50])
def test_no_category_takes_over(rng, levels):
    truth = rng.integers(3, size=N)
    table = pd.DataFrame(rng.normal(size=(N, 2)) + np.array([[0, 0], [5, 0], [2, 5]])[truth], columns=["a", "b"])
    table["kind"] = [f"k{n}" for n in rng.integers(levels, size=N)]
    X, _ = prepared(table, features=list(table))
    assert 0.45 < X[["kind"]].var().sum() < 1.01 and adjusted_rand_score(truth, kmeans(X, 3)) > 0.9


def test_categories_alone_find_their_groups(rng):
    truth = rng.integers(3, size=N)
    noisy = {f"q{n}": np.where(rng.random(N) < 0.85, truth, rng.integers(3, size=N)) for n in range(4)}
    table = pd.DataFrame({**noisy, "town": truth * 15 + rng.integers(15, size=N)}).map("level {}".format)
    assert adjusted_rand_score(truth, kmeans(prepared(table)[0], 3)) > 0.9


def test_ordered_levels_lie_on_a_line(plain, rng):
    size = rng.choice(["S", "M", "L"], N)
    X, _ = prepared(plain.assign(size=size), features=["a", "size"], ordinal={"size": ["S", "M", "L"]})
    small, medium, large = X["size"].groupby(size).mean()[["S", "M", "L"]]
    assert large - medium == pytest.approx(medium - small) and large > small


def test_many_columns_give_few_sentences(rng):
    values = rng.lognormal(size=(200, 60))
    steps = viewed(np.where(rng.random(values.shape) < 0.02, np.nan, values), DataSettings()).steps
    assert len(steps) <= 5 and max(map(len, steps)) < 400


@pytest.mark.parametrize(
    "stored",
    [
        {},
        {"numbers": [{"column": "a", "scale": 0}]},
        {"numbers": [{"column": "a", "circle": {"period": 0}}]},
        {"numbers": [{"column": "a", "predictors": {"b": 1}}, {"column": "b", "circle": {"period": 7}}]},
        {"numbers": [{"column": "a", "ranks": {"knots": [2, 1], "shares": [0, 1]}}]},
        {"numbers": [{"column": "a", "centre": float("nan")}]},
        {"numbers": [{"column": "a", "predictors": {"b": 1}}]},
        {"numbers": [{"column": "a"}], "projection": {"centre": [0, 0], "axes": [[1, 0]]}},
        {"categories": [{"column": "a", "levels": {"x": [1], "y": [1, 2]}}]},
        {"texts": [{"column": "a", "terms": {}}]},
    ],
)
def test_a_damaged_preparation_is_refused(stored):
    with pytest.raises(ValidationError):
        Preparation.model_validate(stored)


def test_a_column_estimated_from_another_is_not_taken_for_its_copy(plain, rng):
    related = (plain["a"] + rng.normal(0, 10, N)).mask(rng.random(N) < 0.85)
    preparation = viewed(plain.assign(d=related), DataSettings(features=list("abcd"))).preparation
    assert next(step for step in preparation.numbers if step.column == "d").predictors
    assert [step.weight for step in preparation.numbers] == [1] * 4


@pytest.mark.parametrize(("never", "share"), [(0, 0.9), (0, 0.3), (0, 0.002), (9999, 0.002)])
def test_never_in_a_column_of_years_is_a_code(rng, plain, never, share):
    years = rng.integers(1950, 2020, N)
    coded = np.where(np.arange(N) < share * N, never, years)
    view = viewed(plain.assign(yr_renovated=coded, price=np.where(coded == years, years, 0)), DataSettings())
    assert view.dataset.codes == {"yr_renovated": (never,)}
    assert f"{never} in yr_renovated" in " ".join(view.steps)
