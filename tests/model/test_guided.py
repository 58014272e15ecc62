"""Segments that an outcome steers: they tell it apart, and are assigned, stored and scored without it."""

import json

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis import outcomes
from clusterlab.large import chunks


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


def test_the_rates_reported_are_those_of_new_rows():
    """A weak signal among many idle columns, where the rows that shaped the guide flatter it."""

    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("m")
        return table.assign(churn=rng.random(rows) < np.where(table.m0 > 0, 0.45, 0.2))

    table, fresh = draw(1000, 0), draw(20_000, 1)
    segments = cl.Study(table, guided=True, k=5).segment()
    truth = fresh.churn.groupby(segments.model.assign(fresh)["segment"]).mean()
    reported, own = segments.outcomes().table.set_index("segment")["mean"], table.churn.groupby(segments.labels).mean()
    assert (reported - truth).abs().max() < 0.1 < (own - truth).abs().max()
    assert "cross-validated" in segments.outcomes().rates().caption
    assert "churn" not in set(segments.profile().table["column"])


def test_a_table_in_chunks_gets_the_same_cross_validated_rates(monkeypatch, tmp_path):
    customers().to_parquet(tmp_path / "part-0.parquet")
    monkeypatch.setattr(chunks, "HELD_ROWS", 800)
    monkeypatch.setattr(chunks, "FEWEST_HELD", 800)
    solution = cl.Study(tmp_path, guided=True, k=5).segment().solution
    label = outcomes.labeller(solution.fits, solution.spec)
    assert solution.dataset.chunks
    assert label(solution.dataset.table).tolist() == outcomes._held_out(solution.fits, solution.spec).tolist()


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
    assert "could not guide" in segments.outcomes().rates().caption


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


def test_the_first_screen_does_not_say_that_the_guide_only_describes(study):
    caption = study.summary().answer().caption
    assert "Guided by a prediction of churn." in caption
    assert "churn, which only" not in caption
