import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS
from clusterlab.model import model as module

RFM = {"customer": "who", "date": "day", "amount": "amount"}


@pytest.fixture(scope="module")
def segments(mixed):
    table = mixed(600, 0)
    return cl.Study(table, features=table.columns.drop("customer_id")).segment(k=5, algorithm="kmeans")


def stored(segments, folder):
    segments.save(folder / "model.json")
    return cl.load(folder / "model.json")


@pytest.mark.parametrize("name", ALGORITHMS)
def test_training_rows_get_their_labels_back(study, shoppers, name, tmp_path):
    segments = study.segment(k=5 if ALGORITHMS[name].takes_k else None, algorithm=name)
    model = stored(segments, tmp_path)
    assigned = model.assign(shoppers)
    same = assigned["segment"] == segments.labels
    assert same.mean() >= (0.98 if model.rule.kind == "prototypes" else 1)
    pd.testing.assert_frame_equal(assigned[same], segments.table[assigned.columns][same])
    assert "C000" not in (tmp_path / "model.json").read_text("utf-8")


def test_confidence_compares_the_own_segment_with_the_next_and_not_with_a_merged_part(study, shoppers):
    model = study.segment(k=6, algorithm="kmeans").merge([0, 2, 5]).model
    distances = pd.DataFrame(model.rule.distances(model.preparation.transform(model.table(shoppers))))
    nearest = np.sort(distances.T.groupby(np.array(model.numbers)).min().T)
    np.testing.assert_allclose(model.assign(shoppers)["confidence"], 1 - nearest[:, 0] / nearest[:, 1], atol=1e-4)


def test_columns_go_by_name_in_frames_and_files(segments, mixed, tmp_path):
    rows = mixed(50, 1)
    expected = segments.assign(rows)
    other = rows.iloc[:, ::-1].rename(columns={"age": " AGE"}).assign(extra="x")
    other.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    for source in (other, tmp_path / "rows.csv", rows.astype("str")):
        pd.testing.assert_frame_equal(segments.assign(source), expected)


def test_a_row_is_scored_the_same_alone_or_in_chunks(segments, mixed, monkeypatch, tmp_path):
    rows = mixed(12, 1).set_axis(list("aabbccddeeff"))
    expected = segments.assign(rows)
    for place in range(len(rows)):
        rows.iloc[[place]].to_csv(tmp_path / "one.csv", index=False)
        for one in (rows.iloc[[place]], tmp_path / "one.csv"):
            assert segments.assign(one).iloc[0].tolist() == expected.iloc[place].tolist()
    monkeypatch.setattr(module, "CHUNK_CELLS", 100)
    pd.testing.assert_frame_equal(segments.assign(rows), expected)
    pd.testing.assert_frame_equal(segments.assign(rows.head(0)), expected.head(0))


def test_an_unseen_category_counts_as_a_gap(segments, mixed):
    rows = mixed(15, 1)
    assert segments.assign(rows.assign(region="Mars")).equals(segments.assign(rows.assign(region=None)))


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda rows: rows.drop(columns="visits"), {}, "lacks 'visits'"),
        (lambda rows: rows.assign(visits="often"), {}, "'visits' held numbers"),
        (lambda rows: rows, {"seperator": ";"}, "Did you mean 'separator'"),
        (lambda rows: rows, {"as_of": "2024-01-01"}, "built from transactions"),
        (lambda rows: 3, {}, "Cannot make a table"),
    ],
)
def test_bad_rows_are_explained(segments, mixed, edit, options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        segments.assign(edit(mixed(20, 1)), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("column", "value"), [("age", 500), ("age", -200), ("yearly_spend", 1e9), ("visits", 1e300)])
def test_an_absurd_value_is_flagged_even_where_it_is_capped(segments, mixed, column, value):
    assert next(step for step in segments.model.preparation.numbers if step.column == "age").cap < 120
    assigned = segments.assign(mixed(40, 1).assign(**{column: value}))
    assert assigned["unusual"].all()
    assert assigned["confidence"].between(0, 1).all()


def test_a_row_that_says_nothing_is_flagged(segments, mixed):
    rows = mixed(20, 1).reindex([5, 100, 101])
    rows.loc[101, ["last_call", "region"]] = 999, "Mars"
    with pytest.warns(UserWarning, match="2 rows lack most"):
        assigned = segments.assign(rows)
    assert assigned["unusual"].tolist() == [False, True, True]
    assert assigned["confidence"].tolist()[1:] == [0, 0]


@pytest.fixture(scope="module")
def three(shoppers):
    table = shoppers[["age", "yearly_spend"]].assign(discount=100 * shoppers["discount_share"])
    return table, cl.Study(table).segment(k=4, algorithm="kmeans").model


@pytest.mark.parametrize("size", [1, 200])
def test_mostly_blank_rows_are_flagged_here_and_in_sql(three, size, run_sql):
    table, model = three
    rows = table.head(size).assign(age=np.nan, discount=np.nan)
    with pytest.warns(UserWarning, match=f"Flagged as unusual, with a confidence of 0: {size} of"):
        assigned = model.assign(rows)
    for scored in (assigned, run_sql(model, rows)):
        assert scored["unusual"].all() and not scored["confidence"].any()


@pytest.mark.parametrize(
    ("edit", "message", "flagged"),
    [
        (lambda rows: rows.assign(discount=rows["discount"] / 100), r"'discount' is about 1/(9\d|1\d0) of", 200),
        (lambda rows: rows.assign(yearly_spend=rows["yearly_spend"] / 12), r"'yearly_spend' is about 1/1\d of", 200),
        (lambda rows: rows.assign(age=rows["age"] * 12), r"'age' is about 1\d times", 200),
        (lambda rows: rows.assign(age=rows["age"].where(rows.index >= 150)), "'age' is blank or unknown in 75%", 150),
    ],
)
def test_a_column_that_went_blank_or_changed_its_unit_flags_its_rows(three, edit, message, flagged, tmp_path):
    table, model = three
    edit(table.head(200)).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(UserWarning, match=message):
        assigned = model.assign(tmp_path / "rows.csv")
    assert assigned["unusual"].head(flagged).all() and (assigned["confidence"] == 0).sum() == flagged
    with pytest.warns(UserWarning, match=message):
        assert module.assign_file(model, tmp_path / "rows.csv", tmp_path / "out.csv")[1] >= flagged


@pytest.mark.filterwarnings("error")
def test_an_ordinary_blank_or_a_chosen_subset_is_no_fault(three):
    table, model = three
    subsets = [own for name in table for own in (table.nlargest(30, name), table.nsmallest(30, name))]
    for rows in (table.head(1).assign(age=np.nan), table.head(8).assign(age=np.nan), *subsets):
        assert (model.assign(rows)["confidence"] > 0).all()


@pytest.mark.parametrize("algorithm", ["kmeans", "gmm", "ward"])
def test_few_rows_of_the_same_population_are_flagged_but_odd_combinations_are(algorithm):
    segments = cl.Study(cl.datasets.shoppers(1000)).segment(k=5, algorithm=algorithm)
    fresh = cl.datasets.shoppers(3000, seed=1)
    assert segments.assign(fresh)["unusual"].mean() < 0.015
    assert segments.assign(fresh.assign(age=85, annual_income=170_000, discount_share=0.75))["unusual"].mean() > 0.9


def test_an_rfm_model_takes_transactions_or_their_summary(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 900), "D")
    log = pd.DataFrame({"who": rng.integers(0, 150, 900), "day": days, "amount": rng.lognormal(3, 1, 900), "item": "a"})
    segments = cl.Study(log, rfm=RFM | {"as_of": "2024-09-01", "product": "item"}).segment(k=3, algorithm="kmeans")
    model, log = stored(segments, tmp_path), log.drop(columns="item")
    pd.testing.assert_frame_equal(model.assign(log), segments.table)
    pd.testing.assert_frame_equal(model.assign(cl.rfm(log, **RFM, as_of="2024-09-01")), segments.table)
    pd.testing.assert_frame_equal(model.assign(log[log["who"] == 7]), segments.table.loc[[7]])

    later = log.assign(day=log["day"] + pd.Timedelta(days=400))
    pd.testing.assert_frame_equal(model.assign(later), model.assign(cl.rfm(later, **RFM)))
    assert model.table(later, as_of="2030-01-01")["recency"].min() > 1000
    assert model.assign(later.head(0)).empty


def test_a_text_model_assigns_by_words_and_has_no_sql(tmp_path):
    rng = np.random.default_rng(0)
    topics = [["card", "pin", "blocked", "stolen", "wallet"], ["parcel", "late", "courier", "address", "tracking"]]
    table = pd.DataFrame({"comment": [" ".join(rng.choice(topics[row % 2], 6)) for row in range(120)]})
    segments = cl.Study(table, features=["comment"], roles={"comment": "text"}).segment(k=2, algorithm="kmeans")
    model = stored(segments, tmp_path)
    assert model.assign(table)["segment"].equals(segments.labels)
    assigned = model.assign({"comment": ["stolen wallet and card", "courier lost my parcel", "zebra", None]})
    assert assigned["segment"].tolist()[:2] == segments.labels.tolist()[:2]
    assert assigned["unusual"].tolist()[2:] == [True, True]
    with pytest.raises(cl.ClusterlabError, match="text in 'comment'"):
        model.to_sql()
    with pytest.raises(cl.ClusterlabError, match="needs numbers or categories"):
        segments.typing_tool()


@pytest.mark.parametrize("algorithm", ["kmedoids", "average"])
def test_a_gower_model_gives_its_labels_back(mixed, algorithm, tmp_path):
    table = mixed(300, 0)
    study = cl.Study(table, features=table.columns.drop("customer_id"), distance="gower")
    segments = study.segment(k=4, algorithm=algorithm)
    assert (stored(segments, tmp_path).assign(table)["segment"] == segments.labels).mean() >= 0.98


def test_one_row_may_be_a_series_or_a_dictionary(study, shoppers):
    model = study.segment(k=3, algorithm="kmeans").model
    expected = model.assign(shoppers).loc[[7]]
    pd.testing.assert_frame_equal(model.assign(shoppers.loc[7]), expected)
    pd.testing.assert_frame_equal(model.assign(shoppers.loc[7].to_dict()), expected.reset_index(drop=True))


def test_a_large_batch_is_judged_by_a_sample_but_flagged_whole(study):
    rows = cl.datasets.shoppers(20_000, seed=3)
    with pytest.warns(UserWarning, match="'discount_share' is about .* times what it was"):
        assert study.segment().assign(rows.assign(discount_share=100 * rows["discount_share"]))["unusual"].all()
    with pytest.warns(UserWarning, match="'visits' is blank or unknown in 75%"):
        assigned = study.segment().assign(rows.assign(visits=rows["visits"].where(rows.index < 5_000)))
    assert assigned["unusual"][5_000:].all() and assigned["unusual"][:5_000].mean() < 0.1
