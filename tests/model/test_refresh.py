import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.io.writing import by_row, write
from clusterlab.report.study_file import StoredChoice

CENTRES = {"A": (10, 10), "B": (30, 10), "C": (10, 30), "D": (30, 30), "far": (90, 90), "D2": (30, 38), "D3": (38, 28)}


def quarter(seed, **sizes):
    kinds = np.repeat(list(sizes), list(sizes.values()))
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([CENTRES[kind] for kind in kinds], 1.5), columns=["x", "y"])
    return table.assign(customer_id=[f"={row:04}" for row in range(len(kinds))], kind=kinds)


def named(segments, table):
    return (
        table["kind"].groupby(segments.labels.map(segments.names)).agg(lambda own: "".join(sorted(set(own)))).to_dict()
    )


@pytest.fixture(scope="module")
def before():
    return quarter(0, A=200, B=150, C=100, D=50)


@pytest.fixture(scope="module")
def earlier(before):
    return cl.Study(before).segment(k=4, algorithm="kmeans").rename(dict(enumerate("ABCD")))


def test_names_and_numbers_survive_a_change_of_sizes(earlier):
    table = quarter(1, A=50, B=150, C=100, D=200)
    refreshed = cl.Study(table).refresh(earlier)
    assert refreshed.segments.names == earlier.names
    assert named(refreshed.segments, table) == {name: name for name in "ABCD"}
    sizes = refreshed.sizes().table
    assert sizes["changed"].tolist() == [True, False, False, True]
    assert sizes.loc[3].tolist()[:2] == [0.1, 0.4]
    assert refreshed.moves().heading == "The earlier model and the new one agree on 100% of customers"


def test_a_new_group_gets_a_new_number_and_not_the_name_of_the_nearest(earlier):
    table = quarter(1, A=200, B=150, C=100, far=80)
    refreshed = cl.Study(table).refresh(earlier.model)
    assert refreshed.table["status"].tolist() == ["kept", "kept", "kept", "vanished", "new"]
    assert set(refreshed.segments.labels[table["kind"] == "far"]) == {4}
    assert refreshed.sizes().table["after"][3] == 0
    assert "resemble none of the earlier segments" in refreshed.sizes().paragraphs[0]
    assert "No longer found: “D”" in refreshed._repr_html_()


def test_a_large_newcomer_does_not_take_its_neighbours_name(earlier):
    table = quarter(1, A=100, B=100, C=100, D=40, far=200)
    study = cl.Study(table)
    own = study.segment(k=5, algorithm="kmeans").rename({0: "Newcomers"})
    assert named(study.refresh(earlier, own).segments, table) == {name: name for name in "ABCD"} | {"Newcomers": "far"}


def test_no_part_of_an_even_three_way_split_inherits_the_name(earlier):
    study = cl.Study(quarter(1, A=100, B=100, C=100, D=60, D2=60, D3=60))
    own = study.segment(k=6, algorithm="ward").rename({5: "D"})
    refreshed = study.refresh(earlier.model.model_copy(update={"reach": (9.0,) * 4}), own)
    assert list(refreshed.segments.names) == [0, 1, 2, 4, 5, 6]
    assert "D" not in refreshed.segments.names.values()


def test_a_merge_is_made_again(earlier):
    table = quarter(1, A=50, B=150, C=100, D=200)
    refreshed = cl.Study(table).refresh(earlier.merge(["B", "D"], "Both"))
    assert named(refreshed.segments, table) == {"A": "A", "Both": "BD", "C": "C"}


def test_rows_are_followed_by_identifier(earlier, before, tmp_path):
    write([by_row(earlier.table, before["customer_id"])], tmp_path / "segments.csv")
    table = quarter(1, A=170, B=180, C=100, D=70).iloc[10:].sample(frac=1, random_state=0)
    refreshed = cl.Study(table).refresh(earlier, previous=tmp_path / "segments.csv")
    moves = refreshed.moves()
    assert moves.table.to_numpy().tolist() == [[160, 30, 0, 0], [0, 150, 0, 0], [0, 0, 100, 0], [0, 0, 0, 50]]
    assert moves.paragraphs == ["The largest move: 30 from “A” to “B”. Seen only now: 20. Seen only then: 10."]
    assert refreshed.rows.loc[180, ["before_name", "after_name"]].tolist() == ["A", "B"]
    assert refreshed.rows["before"].isna().equals(table["customer_id"] >= "=0500")
    refreshed.to_html(tmp_path / "changes.html")
    assert "=0180" not in (tmp_path / "changes.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.drop(columns="customer_id"), "columns 'customer_id' and 'segment'"),
        (lambda t: t.assign(segment=9), "segments that the model lacks"),
        (lambda t: pd.concat([t, t]), "occur twice"),
        (lambda t: t.assign(customer_id="x" + t["customer_id"]), "is in both"),
    ],
)
def test_an_earlier_list_that_does_not_fit_is_explained(earlier, before, edit, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(before).refresh(earlier, previous=edit(before.assign(segment=earlier.labels)))


def test_a_refresh_builds_on_the_models_columns_unless_others_were_asked_for(earlier, before):
    table = before.assign(z=np.random.default_rng(0).normal(size=500))
    own = set(earlier.model.preparation.columns)
    again = cl.Study(table).refresh(earlier).segments
    assert set(again.model.preparation.columns) == own and again.labels.equals(earlier.labels)
    wider = cl.Study(table, features=["x", "y", "z"]).refresh(earlier).segments
    assert (set(wider.model.preparation.columns), wider.k) == ({"x", "y", "z"}, 4)
    with pytest.raises(cl.ClusterlabError, match=r"Give Study features=\["):
        cl.Study(table, ignore="y").refresh(earlier)
    with pytest.raises(cl.ClusterlabError, match="lacks 'y'"):
        cl.Study(table.drop(columns="y")).refresh(earlier)


def test_drift_is_found_where_it_was_planted_and_nowhere_else(mixed, awkward):
    def study(table):
        return cl.Study(table, features=table.columns.drop("customer_id"))

    model = study(mixed(400, 0)).segment(k=5, algorithm="kmeans").rename(dict(enumerate(awkward))).model
    for seed in (1, 2, 3):
        calm = study(mixed(150, seed)).refresh(model)
        assert set(calm.drift().table["drift"]) == {"none"}
        assert not calm.sizes().table["changed"].any()

    table = mixed(400, 4)
    table["joined"] += pd.Timedelta(days=900)
    table.loc[:150, "visits"], table.loc[:200, "region"] = np.nan, "Mars"
    refreshed = study(table).refresh(model)
    drift = refreshed.drift().table.query("drift != 'none'").set_index("column")
    assert set(drift.index) == {"joined", "visits", "region"}
    assert drift.loc["visits", ["before", "after"]].tolist() == [0, 151 / 400]
    cut = pd.Timestamp(drift.loc["joined", "above"], unit="D")
    assert drift.loc["joined", "after"] == (table["joined"] > cut).mean()
    assert "<script>" not in refreshed._repr_html_()


def test_a_vanished_or_merged_number_is_never_given_out_again(earlier, tmp_path):
    second = cl.Study(quarter(1, A=200, B=150, C=100))
    without_d = second.refresh(earlier, second.segment(k=3, algorithm="kmeans")).segments
    assert list(without_d.names) == [0, 1, 2]
    stored = StoredChoice.model_validate_json(StoredChoice.of(without_d.solution).model_dump_json())
    stored.solution(second.context).model.save(tmp_path / "model.json")  # as a rerun of its study.yaml would

    table = quarter(2, A=200, B=150, C=100, far=80)
    third = cl.Study(table)
    for model in (tmp_path / "model.json", without_d.merge([1, 2]), earlier.merge([2, 3])):
        refreshed = third.refresh(model, third.segment(k=4, algorithm="kmeans"))
        assert set(refreshed.segments.labels[table["kind"] == "far"]) == {4}
