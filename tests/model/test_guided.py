"""Segments that an outcome steers: they tell it apart, and are assigned, stored and scored without it."""

import json

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl


def customers(rows=1200, seed=0):
    """Four related habits, which unguided segments follow; and churn, which follows two other columns."""
    rng = np.random.default_rng(seed)
    habits = rng.normal(size=(rows, 2)) @ [[1, 1, 0, 0.5], [0, 0.5, 1, 1]] + rng.normal(0, 0.4, (rows, 4))
    table = pd.DataFrame(habits, columns=["calls", "texts", "photos", "music"])
    table = table.assign(plan=rng.choice(["monthly", "yearly", "family"], rows), wait=rng.normal(size=rows))
    risk = np.where((table.plan == "monthly") & (table.wait > 0), 0.85, 0.05)
    return table.assign(churn=np.where(rng.random(rows) < risk, "Yes", "No"))


def spread(model, table):
    rates = (table.churn == "Yes").groupby(model.assign(table.drop(columns="churn"))["segment"]).mean()
    return rates.max() - rates.min()


@pytest.fixture(scope="module")
def study():
    return cl.Study(customers(), guided=True, k=5)


def test_guided_segments_tell_the_outcome_apart_on_new_rows(study):
    fresh = customers(3000, 1)
    assert spread(study.segment().model, fresh) > 0.7
    assert spread(cl.Study(customers(), k=5, algorithms="kmeans").segment().model, fresh) < 0.4


def test_they_still_describe_the_table(study):
    table = customers()[["calls", "texts", "photos", "music"]]
    assert (table.groupby(study.segment().labels).transform("mean").var() / table.var()).mean() > 0.4


def test_a_guide_makes_no_natural_groups(study):
    assert study.verdict().kind != "natural"


def test_the_model_and_its_sql_need_no_outcome(study, run_sql):
    model, rows = study.segment().model, customers().drop(columns="churn")
    assert model.assign(rows)["segment"].equals(study.segment().labels)
    rows.loc[::7, "wait"], rows.loc[::9, "plan"] = np.nan, None
    assert run_sql(model, rows)["segment"].tolist() == model.assign(rows)["segment"].tolist()


def test_row_order_changes_nothing(study):
    shuffled = cl.Study(customers().sample(frac=1, random_state=0), guided=True, k=5)
    assert shuffled.segment().labels.sort_index().equals(study.segment().labels)


@pytest.mark.parametrize("copies", [1, 4])
def test_a_random_outcome_steers_nothing(copies):
    table = customers(400).assign(churn=np.random.default_rng(5).random(400) < 0.3)
    segments = cl.Study(pd.concat([table] * copies), guided=True, k=5).segment()
    assert segments.model.preparation.guide is None


@pytest.mark.parametrize("kind", ["number", "levels", "partly known"])
def test_any_kind_of_outcome_can_guide(kind):
    table = customers().drop(columns="churn")
    noisy = table.wait + np.random.default_rng(1).normal(0, 0.5, len(table))
    outcomes = {
        "number": np.exp(noisy),
        "levels": pd.cut(noisy, [-9, -0.5, 0.5, 9], labels=["stay", "move", "leave"]).astype(str),
        "partly known": noisy.where(table.index % 3 == 0),
    }
    labels = cl.Study(table.assign(later=outcomes[kind]), outcome="later", guided=True, k=5).segment().labels
    assert table.wait.groupby(labels).transform("mean").var() > 0.5


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="churn"), {}, "need an outcome"),
        (lambda table: table.assign(churn="No"), {"outcome": "churn"}, "that vary"),
        (lambda table: table.head(60), {}, "at least 100 rows"),
        (lambda table: table, {"distance": "gower"}, "gower distance"),
        (lambda table: table, {"algorithms": ["lca"]}, "cannot be guided"),
    ],
)
def test_what_cannot_be_guided_is_refused(change, options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(change(customers(300)), guided=True, **options).segment()


def test_a_guide_that_names_no_coordinate_is_refused(study, tmp_path):
    stored = json.loads(study.segment().model.model_dump_json())
    stored["preparation"]["guide"]["sums"][0][0]["coordinate"] = 99
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(cl.ClusterlabError, match="guide does not match"):
        cl.load(tmp_path)


@pytest.mark.filterwarnings("error:The segments are found afresh")
def test_a_guided_report_reopens_and_refreshes(study, command, tmp_path):
    customers().to_csv(tmp_path / "rows.csv", index=False)
    status, _, errors = command("report", tmp_path / "rows.csv", "--guided", "--k", "5", "--out", tmp_path / "a")
    assert (status, errors) == (0, "")
    assert cl.Study.open(tmp_path / "a").segment().labels.tolist() == study.segment().labels.tolist()
    assert command("refresh", tmp_path / "a", "--out", tmp_path / "b")[0] == 0
    assert (tmp_path / "a/segments.csv").read_bytes() == (tmp_path / "b/segments.csv").read_bytes()
