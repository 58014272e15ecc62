"""Whichever view wins, its report, stored study, refresh and model all give the same segments."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis import fits, recommend
from clusterlab.large import chunks

ROWS = 600


def skewed(rng):
    """One population, with a loosely related category."""
    table = pd.DataFrame(rng.lognormal(size=(ROWS, 2)), columns=["spend", "visits"])
    return table.assign(plan=np.where(np.log(table.spend) + rng.normal(0, 3, ROWS) > 0, "gold", "basic"))


def hidden(rng):
    """Groups in the numbers, under many categories."""
    table = pd.DataFrame(rng.normal(6 * np.eye(3)[np.arange(ROWS) % 3]), columns=["x", "y", "z"])
    taste = rng.normal(size=ROWS)
    for at in range(12):  # related to one another, so they build, and not to the groups
        table[f"p{at}"] = np.where(taste + rng.normal(0, 0.8, ROWS) > 0, "tea", "coffee")
    return table


def answers(rng):
    """Three overlapping classes of respondent."""
    group, words = np.arange(ROWS) % 3, np.array(["red", "green", "blue"])
    picks = (np.where(rng.random(ROWS) < 0.55, (group + n) % 3, rng.integers(3, size=ROWS)) for n in range(6))
    return pd.DataFrame({f"q{n}": words[own] for n, own in enumerate(picks)})


TABLES = {"ranks": skewed, "numbers": hidden, "levels": answers}


def labels(segments):
    own = segments.labels
    return (own.compute() if hasattr(own, "compute") else own).tolist()


@pytest.fixture(params=TABLES)
def view(request, monkeypatch):
    monkeypatch.setattr(recommend, "SMALL", 100)  # so that these few rows count as a large table
    return request.param


@pytest.fixture
def table(view):
    return TABLES[view](np.random.default_rng(0)).assign(customer_id=range(ROWS))


@pytest.mark.filterwarnings("error:The segments are found afresh")
@pytest.mark.parametrize("held", ["in memory", "sampled", "folder"])
def test_everything_gives_the_winners_segments(view, table, held, command, monkeypatch, tmp_path):
    source, out = tmp_path / "rows", tmp_path / "out"
    source.mkdir()
    for part in range(3):
        table.iloc[part * 200 : (part + 1) * 200].to_parquet(source / f"part-{part}.parquet")
    if held == "folder":
        monkeypatch.setattr(chunks, "HELD_ROWS", 400)
        monkeypatch.setattr(chunks, "FEWEST_HELD", 400)
    else:
        table.to_csv(source := tmp_path / "rows.csv", index=False)
    if held == "sampled":
        monkeypatch.setattr(fits, "STUDY_ROWS", 400)
        monkeypatch.setattr(fits, "WIDE_ROWS", 400)

    study = cl.Study(source, k="2-5")
    segments = study.segment().rename({0: "Ours"})
    assert (segments.model.view, segments.solution.sampled) == (view, held != "in memory")
    expected = labels(segments)
    assert "Ours" in study.report(out, segments, template="summary").read_text("utf-8")

    model, reopened = cl.load(out), cl.Study.open(out).segment()
    assert model.assign(table)["segment"].tolist() == expected
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("customers", table)
        assert database.sql(model.to_sql()).df()["segment"].tolist() == expected
    assert (labels(reopened), reopened.names, reopened.solution.spec.view) == (expected, segments.names, view)

    if held == "folder":
        status, _, errors = command("refresh", out, "--out", tmp_path / "again")
        assert status and "needs every row in memory" in errors
    else:
        again = cl.Study(source).refresh(out).segments
        assert (labels(again), again.names, again.model.preparation) == (expected, segments.names, model.preparation)


def test_the_commands_say_what_built_the_segments_and_refresh_like_for_like(view, table, command, tmp_path):
    table.assign(churn=np.arange(ROWS) % 7 == 0).to_csv(tmp_path / "rows.csv", index=False)
    status, said, _ = command(
        "report", tmp_path / "rows.csv", "--k", "2-5", "--out", tmp_path / "a", "--template", "summary"
    )
    built = {"ranks": "spend, visits and plan", "numbers": "x, y and z", "levels": "q0, q1, q2, q3, q4 and q5"}[view]
    assert status == 0 and said.startswith(
        f"Built from {built}. Not built from {'p0' if view == 'numbers' else 'churn'}"
    )

    assert command("refresh", tmp_path / "a", "--out", tmp_path / "b")[0] == 0
    first, second = (cl.load(tmp_path / name) for name in "ab")
    assert (second.view, second.names, second.preparation) == (view, first.names, first.preparation)
    assert (tmp_path / "a/segments.csv").read_bytes() == (tmp_path / "b/segments.csv").read_bytes()
