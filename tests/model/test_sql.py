import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import clusterlab as cl
from clusterlab.model import building
from clusterlab.model.dialects import DIALECTS


def everything(table):
    return table.columns.drop("customer_id")


def assert_same(scored, assigned):
    for name in ("segment", "segment_name", "unusual"):
        assert scored[name].tolist() == assigned[name].tolist()
    np.testing.assert_allclose(scored["confidence"], assigned["confidence"], atol=1.01e-4)


@pytest.fixture(scope="module")
def fresh(mixed):
    rows = mixed(600, 1)
    rows.loc[1, "region"], rows.loc[2, "region"], rows.loc[3, "region"] = "Mars", " ÎLE-DE-FRANCE ", "st. john's  co"
    rows.loc[4, "yearly_spend"], rows.loc[5, "annual_income"], rows.loc[6, "yearly_spend"] = -300, 1e12, np.inf
    return rows.reindex(range(601))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("kmeans", {}),
        ("kmedoids", {"weights": {"age": 3}, "prepare": {"scale": "robust", "fill": "median"}}),
        ("kmeans", {"prepare": {"pca": 4}, "distance": "cosine"}),
        ("gmm", {}),
    ],
)
def test_centres_and_mixtures_score_exactly_as_assign_does(mixed, fresh, run_sql, algorithm, options):
    table = mixed(400, 0)
    options = options | {"prepare": {"codes": {"last_call": [999]}, **options.get("prepare", {})}}
    model = cl.Study(table, features=everything(table), **options).segment(k=5, algorithm=algorithm).merge([1, 3]).model
    assert "Exact" in model.to_sql()
    for rows in (table, fresh):
        scored = run_sql(model, rows)
        assert_same(scored, model.assign(rows))
        assert scored["customer_id"].equals(rows["customer_id"])


@pytest.mark.parametrize("prepare", [True, False])
def test_rows_midway_between_medoids_go_the_same_way(run_sql, prepare):
    ratings = pd.DataFrame(np.random.default_rng(0).integers(1, 8, (400, 3)), columns=["q1", "q2", "q3"])
    segments = cl.Study(ratings, prepare=prepare).segment(k=6, algorithm="kmedoids")
    assert (segments.confidence == 0).any()
    assert run_sql(segments, ratings)["segment"].tolist() == segments.labels.tolist()


def test_many_columns_and_segments_stay_within_the_databases_limits(run_sql):
    rng = np.random.default_rng(0)
    for columns, k in ((140, 2), (2, 140)):
        table = pd.DataFrame(rng.normal(size=(600, columns))).add_prefix("x")
        model = cl.Study(table, prepare=False).segment(k=k, algorithm="kmeans").model
        assert_same(run_sql(model, table), model.assign(table))


@pytest.mark.parametrize("algorithm", ["ward", "hdbscan"])
def test_other_models_become_rules_that_are_as_accurate_as_stated(mixed, run_sql, algorithm):
    table, rows = mixed(1200, 0), mixed(2000, 1)
    features = ["age", "annual_income", "yearly_spend", "visits", "joined", "region"]
    model = cl.Study(table, features=features).segment(k=6 if algorithm == "ward" else None, algorithm=algorithm).model
    scored = run_sql(model, rows)["segment"]
    assert scored.tolist() == model.tree.assign(model.table(rows)).tolist()
    assert (scored == model.assign(rows)["segment"]).mean() == pytest.approx(model.tree.accuracy, abs=0.06)
    assert f"held-out rows they put {model.tree.accuracy:.0%}" in model.to_sql()


def test_a_mixture_too_large_for_a_query_becomes_rules(shoppers, monkeypatch):
    monkeypatch.setattr(building, "MOST_SQL_TERMS", 10)
    assert "Approximate" in cl.Study(shoppers).segment(k=3, algorithm="gmm").to_sql()


@pytest.fixture(scope="module")
def odd(shoppers, awkward):
    table = shoppers.rename(columns={"age": awkward[0], "visits": 'it\'s "{0}"; --', "customer_id": "segment"})
    table["region"] = table["region"].map(dict(zip(["North", "South", "East", "West"], awkward, strict=True)))
    study = cl.Study(table, features=table.columns.drop("segment"), roles={"segment": "identifier"})
    return table, study.segment(k=4, algorithm="kmeans").rename(dict(enumerate(awkward))).model


def test_names_and_values_stay_text(odd, run_sql):
    table, model = odd
    scored = run_sql(model, table, 'order"; DROP TABLE x; --')
    assert_same(scored, model.assign(table))
    assert scored["input_segment"].equals(table["segment"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_that_reads_back_with_the_same_names(odd, awkward, dialect):
    model = odd[1]
    [query] = sqlglot.parse(model.to_sql("sales.customers", dialect), dialect)
    assert isinstance(query, exp.Select)
    assert {column.name for column in query.find_all(exp.Column)} >= set(model.preparation.columns)
    assert {literal.name.replace("$\\{", "${") for literal in query.find_all(exp.Literal)} >= set(awkward)


def test_the_columns_passed_on_can_be_chosen(study, shoppers, run_sql):
    scored = run_sql(study.segment(k=3, algorithm="kmeans"), shoppers, keep=["region", "age"])
    assert list(scored) == ["region", "age", "segment", "segment_name", "confidence", "unusual"]


def test_a_missing_column_fails_in_the_database(study, shoppers, run_sql):
    with pytest.raises(Exception, match="age"):
        run_sql(study.segment(k=3, algorithm="kmeans"), shoppers.drop(columns="age"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("t", "postgre"), "Did you mean 'postgres'"), (("a..b",), "table's name"), (("a`b", "bigquery"), "Rename it")],
)
def test_what_cannot_be_written_is_explained(study, arguments, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        study.segment(k=3, algorithm="kmeans").to_sql(*arguments)


def test_a_level_called_1_is_not_taken_for_one_called_true(run_sql):
    table = pd.DataFrame({"answer": np.repeat(["True", "1", "maybe"], [30, 20, 10])})
    model = cl.Study(table, roles={"answer": "category"}).segment(k=3, algorithm="kmeans").model
    assert_same(run_sql(model, table), model.assign(table))
