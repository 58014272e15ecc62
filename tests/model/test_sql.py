from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import clusterlab as cl
from clusterlab.algorithms import rules
from clusterlab.data import View
from clusterlab.data.views import MAIN_VIEW, PREPARE
from clusterlab.model.conditions import grow
from clusterlab.model.query import DIALECTS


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
    return rows.astype({"member": "boolean"}).reindex(range(601))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("kmeans", {}),
        ("kmedoids", {"weights": {"age": 3}, "prepare": {"scale": "robust", "fill": "median"}}),
        ("kmeans", {"prepare": {"pca": 4}, "distance": "cosine"}),
        ("kmeans", {"prepare": {"scale": "rank"}}),
        ("gmm", {}),
        ("lca", {}),
        ("lca", {"weights": {"age": 3, "region": 0.3}}),
    ],
)
def test_centroids_and_mixtures_score_exactly_as_assign_does(mixed, fresh, run_sql, algorithm, options):
    table = mixed(400, 0)
    options = options | {"prepare": {"codes": {"last_call": [999]}, **options.get("prepare", {})}}
    model = cl.Study(table, features=everything(table), **options).segment(k=5, algorithm=algorithm).merge([1, 3]).model
    assert "Exact" in model.to_sql()
    for rows in (table, fresh):
        scored = run_sql(model, rows)
        assert_same(scored, model.assign(rows))
        assert scored["customer_id"].equals(rows["customer_id"])


def test_a_number_that_wraps_round_scores_exactly_as_assign_does(mixed, fresh, run_sql, monkeypatch):
    def wrapped(views):
        changed = [replace(column, period=30) for column in views.dataset.columns if column.name == "last_call"]
        return View.of(views.dataset.with_columns(changed), views.options)

    monkeypatch.setitem(PREPARE, MAIN_VIEW, wrapped)
    table, options = mixed(400, 0), {"prepare": {"codes": {"last_call": [999]}}, "weights": {"last_call": 3}}
    model = cl.Study(table, features=everything(table), **options).segment(k=5, algorithm="kmeans").model
    assert model.preparation.sources.count("last_call") == 2
    for rows in (table, fresh, fresh.assign(last_call=fresh["last_call"] * -2.5)):
        assert_same(run_sql(model, rows), model.assign(rows))


@pytest.mark.parametrize("prepare", [True, False])
def test_rows_midway_between_medoids_go_the_same_way(run_sql, prepare):
    ratings = pd.DataFrame(np.tile(np.indices((5, 5)).reshape(2, -1).T + 1, (16, 1)), columns=["q1", "q2"])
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
    table, rows = mixed(3000, 0), mixed(2000, 1)  # enough held-out rows for the accuracy to be good to 0.015
    features = ["age", "annual_income", "yearly_spend", "visits", "joined", "region"]
    model = cl.Study(table, features=features).segment(k=6 if algorithm == "ward" else None, algorithm=algorithm).model
    scored = run_sql(model, rows)["segment"]
    X = model.preparation.transform(model.table(rows))
    assert scored.tolist() == model.tree.assign(pd.DataFrame(X).rename(columns=str)).tolist()
    blanked = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    for own in (rows, blanked):
        assert (run_sql(model, own)["segment"] == model.assign(own)["segment"]).mean() > model.tree.accuracy - 0.03
    assert model.tree.accuracy > 0.8
    assert f"held-out rows they put {model.tree.accuracy:.0%}" in model.to_sql()


def test_the_tree_of_a_format_1_model_still_tests_the_columns_as_they_come(run_sql):
    folder = Path(__file__).parent / "format_1"
    model, rows = cl.load(folder / "examples.json"), cl.read(folder / "shoppers.csv")
    assert run_sql(model, rows)["segment"].tolist() == model.tree.assign(model.table(rows)).tolist()
    assert "For rows with more blanks" in model.to_sql()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [np.ones(40), np.arange(40.0)], ids=["constant", "a segment a row"])
def test_a_tree_grows_on_a_degenerate_table(values):
    assert grow(values[:, None], np.arange(40))


def test_pandas_reads_a_query_with_percent_signs_and_money_through_either_driver(postgres):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"fee": rng.normal(900, 900, 90).round(2), "up %s": rng.normal(size=90)})
    table["band %(x)s"], table["code"] = rng.choice(["5%", "10% \\ off", "it's"], 90), rng.choice([1.5, 2], 90)
    study = cl.Study(table, features=table.columns, roles={"code": "category"})
    with postgres[0].begin() as database, database.connection.cursor() as cursor:
        cursor.execute('CREATE TABLE "50%" (fee money, "up %s" float8, "band %(x)s" text, code numeric(9, 3))')
        with cursor.copy('COPY "50%" FROM STDIN') as copy:
            for row in table.itertuples(index=False):
                copy.write_row(row)
    exact, approximate = (study.segment(k=3, algorithm=own).rename({0: "Top 5%"}).model for own in ("kmeans", "ward"))
    for engine in postgres:
        scored = pd.read_sql(exact.to_sql("50%", "postgres"), engine)
        assert_same(scored, exact.assign(table))
        assert_same(scored, exact.assign(scored[table.columns]))  # money comes back as text
        scored = pd.read_sql(approximate.to_sql("50%", "postgres"), engine)
        assert (scored["segment_name"] == approximate.assign(table)["segment_name"]).mean() > 0.8


@pytest.mark.parametrize("features", [["age", "Age"], ["age", "x"]], ids=["both build", "one is beside"])
def test_names_that_differ_only_in_case_are_refused_where_the_database_confuses_them(features, postgres):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["Age", "age", "x"])
    model = cl.Study(table, features=features).segment(k=3, algorithm="kmeans").model
    for dialect, case in (("duckdb", None), ("sqlite", None), ("snowflake", None), ("postgres", "lower")):
        with pytest.raises(cl.ClusterlabError, match="differ only in case"):
            model.to_sql("t", dialect, case=case)
    with postgres[0].connect() as database:
        table.to_sql("cased", database, index=False, if_exists="replace")
        assert_same(pd.read_sql(model.to_sql("cased", "postgres"), database), model.assign(table))


def test_a_mixture_too_large_for_a_query_becomes_rules(shoppers, monkeypatch):
    monkeypatch.setattr(rules, "MOST_SQL_TERMS", 10)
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
    text = model.to_sql("sales.customers", dialect, case="exact")
    [query] = sqlglot.parse(text.replace("U&", "").replace("\\0025", "%"), dialect)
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


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"score": rng.normal(size=200), "member": rng.choice(["Yes", "No"], 200)})
    table["town"] = rng.choice(["New York", "Newyork", "etc", "etc...", "Straße"], 200)
    table["grade"] = rng.choice([0, 1.5, 10, 100], 200)
    study = cl.Study(table, features=table.columns, roles={"grade": "category"})
    return table, study.segment(k=5, algorithm="kmeans").model


def test_levels_match_however_they_are_spaced_and_no_further(survey, run_sql):
    table, model = survey
    towns = ["New York\r", "\tnew     york ", "New\xa0York", "NEWYORK.", "etc.", "etc...", "etc..", "STRASSE", "", "?"]
    rows = table.head(len(towns)).assign(town=towns)
    assert_same(run_sql(model, rows), model.assign(rows))


def test_levels_match_in_the_types_that_a_database_gives_them(survey, run_sql):
    table, model = survey
    grades = table["grade"].astype(pd.ArrowDtype(pa.decimal128(10, 3)))
    assert_same(run_sql(model, table.assign(member=table["member"] == "Yes", grade=grades)), model.assign(table))


def test_a_flag_that_counts_as_a_number_may_be_boolean(run_sql):
    table = pd.DataFrame({"flag": np.arange(40) % 2 == 0, "x": np.linspace(0, 0.5, 40)})
    model = cl.Study(table, prepare=False).segment(k=2, algorithm="kmeans").model
    for rows in (table, table.astype(float)):
        assert_same(run_sql(model, rows), model.assign(table))


def test_a_word_among_sqlites_numbers_is_missing_and_not_zero(study, shoppers, sqlite):
    model = study.segment(k=4, algorithm="kmeans").model
    rows = shoppers.head(40).astype({"age": "str"})
    rows.loc[:9, "age"] = "n/a"
    assert_same(sqlite(model.to_sql("rows", "sqlite"), rows, "rows"), model.assign(rows))


@pytest.mark.parametrize(
    "options", [{"prepare": False, "distance": "cosine"}, {"prepare": {"skew": ["y"], "cap": False}}]
)
def test_no_extreme_value_stops_the_query_or_goes_unflagged(run_sql, options):
    table = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 2)), columns=["x", "y"])
    model = cl.Study(table, **options).segment(k=3, algorithm="kmeans").model
    rows = pd.DataFrame({"x": 1.0, "y": [1e-200, 5e-324, -1e7, -1e12, 1e90, -np.inf, 1e200, -np.finfo(float).max]})
    scored, assigned = run_sql(model, rows), model.assign(rows)
    assert_same(scored.head(6), assigned.head(6))
    assert scored["unusual"].tail(2).all()


def test_fractions_of_a_second_count(run_sql):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) * 250, "ms")
    table = pd.DataFrame({"at": times, "x": np.random.default_rng(0).normal(size=200)})
    model = cl.Study(table, features=["at", "x"]).segment(k=4, algorithm="kmeans").model
    assert_same(run_sql(model, table), model.assign(table))


@pytest.mark.parametrize(
    ("dialect", "case", "expected"),
    [
        ("snowflake", None, ['"SALES"."PEOPLE"', 't."INCOME"', 't."Size (m)"']),
        ("snowflake", "exact", ['"sales"."People"', 't."Income"']),
        ("postgres", None, ['"sales"."People"', 't."Income"']),
        ("postgres", "lower", ['"sales"."people"', 't."income"', 't."Size (m)"']),
    ],
)
def test_plain_names_take_the_case_that_the_database_stores(dialect, case, expected):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["Income", "Size (m)"])
    query = cl.Study(table).segment(k=2, algorithm="kmeans").to_sql("sales.People", dialect, case=case)
    assert [name for name in expected if name in query] == expected


@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_step_makes_a_name_that_it_also_reads(shoppers, dialect):
    study = cl.Study(shoppers, prepare={"pca": 3}, distance="cosine")
    for algorithm in ("kmeans", "ward"):
        query = study.segment(k=3, algorithm=algorithm).to_sql("t", dialect, keep=["k1", "own"])
        for select in sqlglot.parse_one(query, dialect).find_all(exp.Select):
            read = {own.name for part in select.expressions for own in part.find_all(exp.Column) if not own.table}
            assert not read & {part.alias for part in select.expressions}


def test_a_query_past_the_databases_limits_is_refused(study):
    segments = study.segment(k=3, algorithm="kmeans")
    with pytest.raises(cl.ClusterlabError, match="postgres allows 1,664"):
        segments.to_sql("t", "postgres", keep=[f"c{number}" for number in range(1_700)])
    with pytest.raises(cl.ClusterlabError, match="bigquery allows"):
        segments.to_sql("t", "bigquery", keep=[f"{number:0200}" for number in range(3_000)])


@pytest.mark.parametrize("algorithm", ["kmeans", "lca"])
def test_a_level_that_is_counted_once_scores_exactly_as_assign_does(subscribers, run_sql, algorithm):
    segments = cl.Study(subscribers).segment(k=4, algorithm=algorithm)
    assigned = segments.assign(subscribers)
    assert assigned["segment"].equals(segments.labels)
    assert_same(run_sql(segments.model, subscribers), assigned)
    # Where the answer only repeats `internet`, it counts as a plain no, or for latent classes as no answer.
    plain = subscribers.replace("No internet service", "No" if algorithm == "kmeans" else None)
    assert_same(run_sql(segments.model, plain), assigned)
