import re

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl


def planted(rows, seed):
    """Four groups that two of eight columns settle."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    table[["x2", "x5"]] += 6 * rng.integers(0, 2, (rows, 2))
    return table


@pytest.fixture(scope="module")
def segments():
    return cl.Study(planted(800, 0), weights={"x2": 3, "x5": 3}).segment(k=4, algorithm="kmeans")


def test_it_finds_the_columns_that_matter_and_needs_no_others(segments, tmp_path, run_sql):
    tool, fresh = segments.typing_tool(), planted(500, 1)
    assert set(tool.columns) == {"x2", "x5"}
    assert tool.table["columns"].tolist() == list(range(1, 9))
    assert tool.table["accuracy"][0] < 0.6 < 0.97 < tool.accuracy == tool.table["accuracy"][1]
    tool.save(tmp_path / "tool.json")
    typed = cl.load(tmp_path / "tool.json").assign(fresh[tool.columns])
    assert (typed["segment_name"] == segments.assign(fresh)["segment_name"]).mean() > 0.97
    assert run_sql(tool.model, fresh[tool.columns])["segment"].tolist() == typed["segment"].tolist()


def test_the_stated_accuracy_holds_on_new_rows_even_when_it_is_poor(segments):
    tool, fresh = segments.typing_tool(3, among=["x0", "x1", "x2", "x3"]), planted(4000, 1)
    assert len(tool.columns) == 3
    assert "x5" not in tool.columns
    right = tool.assign(fresh)["segment"] == segments.assign(fresh)["segment"]
    assert right.mean() == pytest.approx(tool.accuracy, abs=0.07)
    assert "recognises only some of" in tool._repr_html_()


def test_shapes_noise_and_merges_are_served():
    table = cl.datasets.shapes(900)
    segments = cl.Study(table).segment(algorithm="hdbscan").merge([0, 1])
    tool, placed = segments.typing_tool(), segments.labels >= 0
    assert set(tool.recall) == set(segments.names)
    assert (tool.assign(table)["segment"] == segments.labels)[placed].mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [({"size": 9}, "9 columns from 8"), ({"size": ["x1"]}, "use among="), ({"among": ["x55"]}, "Did you mean 'x5'")],
)
def test_a_bad_request_is_explained(segments, options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        segments.typing_tool(**options)


def test_too_few_rows_to_test_are_refused():
    with pytest.raises(cl.ClusterlabError, match="too few"):
        cl.Study(planted(25, 0)).segment(k=2, algorithm="kmeans").typing_tool()


@pytest.mark.parametrize("method", ["center", "zscore"])
def test_rating_everything_higher_does_not_change_a_relative_segment(method):
    table = cl.datasets.survey(600).filter(like="important")
    segments = cl.Study(table, within={"ratings": method}, algorithms="kmeans").segment(k=4, algorithm="kmeans")
    for size in (2, 3, 5):
        tool = segments.typing_tool(size)
        answers = table[tool.columns].dropna().clip(upper=4)
        assert len(tool.columns) == size
        assert tool.assign(answers + 1)["segment"].equals(tool.assign(answers)["segment"])
    assert tool.accuracy > 0.85 and len(tool.exhibits()[0].draw().patches) == 12
    with pytest.raises(cl.ClusterlabError, match="two or more"):
        segments.typing_tool(1)
    with pytest.raises(cl.ClusterlabError, match="Add one of them"):
        segments.typing_tool(among=table.columns[:1])


def test_the_accuracy_of_a_weighted_tool_owes_nothing_to_copies_of_a_row():
    table = planted(600, 0).assign(wt=np.resize([4, 9], 600))
    segments = cl.Study(table, row_weight="wt", weights={"x2": 3, "x5": 3}).segment(k=4, algorithm="kmeans")
    tool = segments.typing_tool(3, among=["x0", "x1", "x3"])  # which say nothing of the segments
    assert tool.accuracy < 0.4
    assert 170 <= int(re.search(r"Tested on (\d+)", tool.exhibits()[0].caption)[1]) <= 180
