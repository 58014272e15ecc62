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
    assert refreshed.table["after"].tolist() == sizes["after"].tolist() == refreshed.segments.shares.tolist()


def test_a_new_group_gets_a_new_number_and_not_the_name_of_the_nearest(earlier):
    table = quarter(1, A=200, B=150, C=100, far=80)
    refreshed = cl.Study(table).refresh(earlier.model)
    assert refreshed.table["status"].tolist() == ["kept", "kept", "kept", "vanished", "new"]
    assert set(refreshed.segments.labels[table["kind"] == "far"]) == {4}
    assert refreshed.sizes().table["after"][3] == 0
    assert "resemble none of the earlier segments" in refreshed.matches().text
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
    assert moves.paragraphs == ["Seen only now: 20. Seen only then: 10."]
    assert moves.blocks[0].frame.iloc[0].tolist() == ["A", "190", "84%", "30 to “B”"]
    assert refreshed.rows["moved"].sum() == 30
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
    assert "y" not in cl.Study(table, ignore="y").refresh(earlier).segments.model.preparation.columns
    with pytest.raises(cl.ClusterlabError, match="'y' builds the segments and is now blank"):
        cl.Study(table.assign(y=np.nan)).refresh(earlier)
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


def cloud(seed, rows=600):
    """No groups, so that every fit cuts it another way."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(45, 12, rows), "spend": rng.lognormal(4, 1, rows)})
    table = table.assign(income=rng.normal(50, 10, rows).round(), churn=rng.random(rows) < 0.15)
    return table.assign(w=rng.lognormal(0, 0.5, rows), customer_id=[f"{seed}-{row}" for row in range(rows)])


def studied(table, **options):
    return cl.Study(table, **{"features": ["age", "spend", "income"], "outcome": "churn", "value": "spend"} | options)


def changed(refreshed):
    """All that the page claims."""
    outcomes, drift = refreshed.outcomes().table, refreshed.drift().table
    return {
        *refreshed.table["status"][refreshed.table["status"] != "kept"],
        *refreshed.sizes().table.query("changed").index,
        *outcomes["column"][outcomes["changed"]],
        *drift["column"][drift["drift"] != "none"],
    }


@pytest.fixture(scope="module")
def cut():
    return studied(cloud(0)).segment(k=5, algorithm="kmeans")


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("algorithm", ["kmeans", "ward", "gmm"])
def test_with_no_change_nobody_moves_and_nothing_is_claimed(algorithm, weight):
    earlier = studied(cloud(0), row_weight=weight).segment(k=5, algorithm=algorithm)
    for seed in range(3):
        table = cloud(0).sample(frac=0.95, random_state=seed)
        refreshed = studied(table, row_weight=weight).refresh(earlier)
        assert refreshed.segments.labels.equals(earlier.labels[table.index])
        assert not changed(refreshed) and not refreshed.rows["moved"].any()
    assert not changed(studied(cloud(1), row_weight=weight).refresh(earlier.model))


@pytest.mark.parametrize("scale", ["standard", "rank"])
@pytest.mark.parametrize(("column", "factor"), [("income", 2), ("spend", 100), ("income", 0.01), ("age", 12)])
def test_a_change_of_unit_is_said_as_that_and_moves_nobody(column, factor, scale):
    earlier, table = studied(cloud(0), prepare={"scale": scale}).segment(k=5, algorithm="kmeans"), cloud(0)[20:]
    table[column] *= factor
    refreshed = studied(table).refresh(earlier.model)
    assert refreshed.factors == {column: factor} and not changed(refreshed)
    assert refreshed.units().heading == f"{column.title()} is now recorded in another unit"
    assert refreshed.segments.model.assign(table)["segment"].equals(earlier.labels[20:])


def test_a_real_change_is_no_unit(cut):
    doubled = studied(cloud(0).assign(income=lambda t: 2 * t["income"]))
    assert "income" in changed(doubled.refresh(cut, factors={"income": 1}))
    richer = cloud(0).assign(income=lambda t: 2 * t["income"] + t.index % 3 - 1)  # no longer all even
    assert not studied(richer).refresh(cut).factors
    with pytest.raises(cl.ClusterlabError, match="above 0"):
        doubled.refresh(cut, factors={"income": 0})


@pytest.mark.parametrize("alone", [True, False])
def test_shifts_in_measures_outcomes_and_value_are_found(cut, alone):
    table = cloud(0).assign(spend=lambda t: 0.7 * t["spend"], churn=lambda t: t["churn"] | (t.index % 3 > 0))
    refreshed = studied(table).refresh(cut.model if alone else cut)
    assert {"spend", "churn"} <= changed(refreshed) and not {"age", "income", "new", "vanished"} & changed(refreshed)
    rates = cloud(0)["churn"].mean(), table["churn"].mean()
    assert refreshed.outcomes().heading == "Churn rate has risen from {:.0%} to {:.0%}".format(*rates)
    assert refreshed.drift().blocks[0].frame.iloc[0, -1] == "▼ down 30%"


def test_one_outlier_who_leaves_is_no_shift():
    table = cloud(0)
    table.loc[0, "spend"] = 20_000
    assert not changed(studied(table[10:]).refresh(studied(table).segment(k=3, algorithm="kmeans")))


def test_other_people_from_a_long_list_of_towns_are_no_shift():
    first, second = (
        cloud(seed, 1500).assign(town=np.random.default_rng(seed).integers(330, size=1500)) for seed in (0, 1)
    )
    options = {"features": ["age", "town"], "roles": {"town": "category"}}
    earlier = studied(first, **options).segment(k=3, algorithm="kmeans")
    assert set(studied(second, **options).refresh(earlier).drift().table["drift"]) == {"none"}


def test_the_same_people_are_compared_in_pairs(cut):
    table = cloud(0)
    leaving = table.index[cut.labels == 0][:25]
    table.loc[leaving, ["age", "spend", "income"]] = table[cut.labels == 1][:25][["age", "spend", "income"]].to_numpy()
    listed = cloud(0)[["customer_id"]].assign(segment=cut.labels)
    assert {0, 1} <= changed(studied(table).refresh(cut.model, previous=listed))
    assert not changed(studied(table).refresh(cut.model))  # between two samples, that could be chance


def test_ids_that_tell_nothing_are_not_taken_for_moves(cut):
    reused = studied(cloud(1).assign(customer_id=cloud(0)["customer_id"])).refresh(cut)
    assert "what chance would give" in reused.moves().text
    first, second = (studied(cloud(seed).assign(customer_id=range(1, 601))) for seed in (0, 1))
    refreshed = second.refresh(first.segment(k=5, algorithm="kmeans"))
    assert refreshed.moves().heading == "Who has moved between segments is not known"
    assert not refreshed.rows["moved"].any()


def test_new_borders_are_never_shown_as_a_change_in_the_customers(cut):
    study = studied(cloud(0))
    refreshed = study.refresh(cut, study.segment(k=3, algorithm="ward"))
    assert not refreshed.sizes().table["changed"].any() and not refreshed.rows["moved"].any()
    assert refreshed.moves().heading.startswith("100% of")
    assert "The new borders alone put" in refreshed.matches().text


def test_a_shift_of_the_whole_table_keeps_the_names_and_moves_nobody(earlier, before):
    refreshed = cl.Study(before.assign(x=1.8 * before["x"] + 320)).refresh(earlier)
    assert refreshed.segments.labels.equals(earlier.labels) and not refreshed.rows["moved"].any()
    assert refreshed.sizes().heading.endswith("sizes and moves cannot be compared")


def test_two_logs_of_unlike_length_are_no_change_of_unit():
    rng, rfm = np.random.default_rng(0), {"customer": "who", "date": "day", "amount": "paid"}
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(4000) // 10, "D")
    log = pd.DataFrame({"who": rng.integers(100, 300, 4000), "day": days, "paid": rng.gamma(4, 5, 4000)})
    refreshed = cl.Study(log, rfm=rfm).refresh(cl.Study(log[:2000], rfm=rfm).segment(k=3, algorithm="kmeans"))
    assert refreshed.exhibits()[0].heading.startswith("The earlier log covers 200 days and this one 400")
    assert not refreshed.factors and refreshed.periods["Then"].startswith("up to 19 July 2025")


def test_weights_alone_can_change_the_figures():
    earlier = studied(cloud(0), row_weight="w").segment(k=5, algorithm="kmeans")
    table = cloud(0).assign(w=lambda t: t["w"] * (1 + 2 * t["churn"]))
    for known in (earlier, earlier.model):
        overall = studied(table, row_weight="w").refresh(known).outcomes().table.iloc[0]
        assert overall["changed"] and overall["after"] == pytest.approx(np.average(table["churn"], weights=table["w"]))


def test_no_figure_rests_on_under_five_people(earlier):
    table = quarter(1, A=200, B=150, C=100, D=3).assign(
        pay=lambda t: np.where(t["kind"] == "D", 9e6, 10.0 + t.index % 7)
    )
    study = cl.Study(table, features=["x", "y"], outcome="pay")
    assert study.refresh(earlier).outcomes().table["after"].max() < 20
    assert max(own.mean for own in study.segment(k=4, algorithm="kmeans").model.baseline.means) < 40


@pytest.mark.filterwarnings("error:The segments are found afresh")
@pytest.mark.parametrize("form", ["columns", "lists"])
def test_a_wave_in_which_nobody_ticked_an_option(form, notebook, tmp_path):
    def wave(seed, options):
        rng = np.random.default_rng(seed)
        chances = np.array([[0.9, 0.8, 0.1, 0.2, 0.3], [0.1, 0.2, 0.9, 0.8, 0.1]])[np.arange(300) % 2]
        ticks = pd.DataFrame(rng.random((300, 5)) < chances, columns=["Bus", "Car", "Rail", "Walk", "Tram"])
        ticks.iloc[:, options:] = False
        lists = [";".join(ticks.columns[row]) for row in ticks.to_numpy()]
        return ticks if form == "columns" else pd.DataFrame({"Which do you use? Select all that apply": lists})

    earlier = cl.Study(wave(0, 5)).segment(k=2, algorithm="kmeans")
    study = cl.Study(wave(1, 4))
    refreshed = study.refresh(earlier)
    assert ["Tram" in own for own in changed(refreshed)] == [True]
    study.report(tmp_path / "out", refreshed.segments, template=notebook())
    assert cl.Study.open(tmp_path / "out").segment().labels.equals(refreshed.segments.labels)
