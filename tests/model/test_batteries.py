"""Rating batteries, response styles, and comparing a block's columns within each row."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.scores import adjusted_rand

WORDS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
ITEMS = [f"q{at}" for at in range(9)]


def survey(style=0.0, taste=1.3, rows=600, points=5, seed=0):
    """Three kinds of respondent, who each favour three items; and a `style`, which lifts all of a person's answers."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    latent = taste * ((np.arange(9) % 3 == kind[:, None]) - 1 / 3) + rng.normal(0, 0.3, (rows, 9))
    answers = (points + 1) / 2 + (latent + rng.normal(0, style, (rows, 1))) * points / 5
    return pd.DataFrame(answers.round().clip(1, points).astype(int), columns=ITEMS), kind


def in_words(table):
    return table.map(lambda answer: WORDS[answer - 1])


def with_background(table):
    rng = np.random.default_rng(1)
    age = rng.integers(18, 80, len(table))
    return table.assign(age=age, height=rng.normal(170, 9, len(table)), home=np.where(age > 40, "house", "flat"))


def building(table, **options):
    return set(cl.Study(table, **options).columns.query("use == 'builds'").index)


@pytest.mark.parametrize("spelt", [lambda table: table, in_words])
def test_where_a_battery_is_most_of_the_table_the_background_only_describes(spelt):
    table = with_background(spelt(survey()[0]))
    assert building(table) == set(ITEMS)
    assert building(table, weights={"age": 1}) == {*ITEMS, "age"}
    assert building(table.assign(spend=table.age * 3.1 + table.height)) == {*ITEMS, "spend"}


def test_a_battery_among_many_other_columns_displaces_none():
    others = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 10))).add_prefix("m")
    assert building(survey()[0].join(others)) == {*ITEMS, *others}


def test_a_long_list_of_yes_no_questions_is_a_battery_but_one_hot_levels_and_lab_results_are_not():
    rng = np.random.default_rng(0)
    ticks = pd.DataFrame(rng.normal(size=(600, 1)) + rng.normal(size=(600, 12)) > 0).add_prefix("motive ")
    assert building(with_background(ticks)) == set(ticks)
    assert "age" in building(with_background(ticks.astype(int)))
    assert "age" in building(with_background(pd.get_dummies(pd.Series(rng.integers(12, size=600)), prefix="job")))
    assert "assay 0" in building(ticks.join(pd.DataFrame(rng.normal(size=(600, 5))).add_prefix("assay ")))


def test_counts_that_are_mostly_zero_are_no_ratings():
    rng = np.random.default_rng(0)
    held = pd.DataFrame(rng.integers(1, 6, (600, 12)) * (rng.random((600, 12)) < 0.1)).add_prefix("policy ")
    assert "age" in building(with_background(held))


def test_an_item_is_no_code_for_its_name_and_a_code_is_no_item_for_its_range():
    table = survey()[0].rename(columns={"q0": "Country", "q1": "Religion"})
    columns = cl.Study(table.assign(Region=np.random.default_rng(7).integers(1, 6, 600))).columns
    assert columns.loc[["Country", "Religion", "Region"], "role"].tolist() == ["number", "number", "category"]
    assert columns.loc["Religion", "use"] == "builds"


def test_groups_that_a_response_style_hides_are_found_on_centred_ratings():
    table, kind = survey(style=1.0, taste=1.0, points=10)
    segments = cl.Study(table).segment()
    assert segments.model.view == "centred"
    assert adjusted_rand(segments.labels.to_numpy(), kind) > 0.85
    assert cl.Study(table, within={"ratings": "none"}).segment().model.view != "centred"


@pytest.mark.parametrize("seed", [53, 54])
def test_groups_that_single_items_tell_apart_are_found(synthetic, seed):
    table, kind = synthetic.planted("ratings", seed)
    assert adjusted_rand(cl.Study(table).segment().labels.to_numpy(), kind) > 0.9


def test_where_the_overall_level_is_the_signal_it_is_kept():
    rng, high = np.random.default_rng(0), np.arange(600) % 2
    table = pd.DataFrame((3 + 5 * high[:, None] + rng.normal(0, 1.2, (600, 9))).round().clip(1, 10), columns=ITEMS)
    assert adjusted_rand(cl.Study(table).segment().labels.to_numpy(), high) == 1


def test_segments_that_follow_the_level_say_so_and_the_remedy_works():
    study = cl.Study(survey(style=1.0, taste=0)[0], algorithms="kmeans")
    finding = study.verdict().dominance()
    assert "how high people rate everything" in study.summary().answer()._repr_html_()
    assert eval(finding.remedy).verdict().dominance() is None
    assert cl.Study(survey()[0], algorithms="kmeans").verdict().dominance() is None


def test_straight_liners_are_counted():
    table = survey(taste=2.5)[0]
    table.iloc[:30] = 4
    assert [note.message[:12] for note in cl.Study(table).notes if note.code == "straight_liners"] == ["30 rows (5%)"]


@pytest.mark.parametrize("method", ["center", "zscore", "share"])
@pytest.mark.parametrize("spelt", [lambda table: table, in_words])
def test_within_is_the_textbook_transform_in_python_and_in_sql(method, spelt, run_sql):
    numbers = survey(style=0.7)[0]
    numbers.iloc[0] = 3
    table = spelt(numbers)
    model = cl.Study(table, within={"ratings": method}).segment(k=3, algorithm="kmeans").model
    points = numbers - (spelt is in_words)  # levels count from 0
    centred = points.sub(points.mean(axis=1), axis=0)
    expected = {
        "center": centred,
        "zscore": centred.div(points.std(axis=1, ddof=0), axis=0).fillna(0),
        "share": points.div(points.sum(axis=1), axis=0).fillna(1 / 9),
    }[method]
    found = pd.DataFrame(model.preparation.transform(model.table(table)), columns=model.preparation.sources)
    np.testing.assert_allclose(found.corrwith(expected), 1, atol=1e-6)
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    assert run_sql(model, holed)["segment"].tolist() == model.assign(holed)["segment"].tolist()


def test_a_block_of_amounts_is_grouped_by_its_shape_and_not_its_size():
    rng, kind = np.random.default_rng(0), np.arange(300) % 2
    shape = np.where(kind[:, None], np.linspace(1, 3, 12), np.linspace(3, 1, 12))
    table = pd.DataFrame(shape * rng.lognormal(3, 1.5, (300, 1)) * rng.lognormal(0, 0.1, (300, 12))).add_prefix("W")
    segments = cl.Study(table, blocks={"weeks": "W0:W11"}, within={"weeks": "share"}).segment()
    assert adjusted_rand(segments.labels.to_numpy(), kind) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": {"rating": "center"}}, "Did you mean 'ratings'"),
        ({"within": {"ratings": "centre"}}, "center"),
        ({"blocks": {"b": ["q0", "home"]}, "within": {"b": "center"}}, "neither numbers nor ordered"),
        ({"blocks": {"b": ["age"]}, "within": {"b": "center"}}, "no other in its block"),
        ({"blocks": {"b": ["age", "debt"]}, "within": {"b": "share"}}, "below zero"),
        ({"within": {"ratings": "center"}, "distance": "gower"}, "original values"),
        ({"within": {"ratings": "center"}, "algorithms": ["lca"]}, "as they stand"),
    ],
)
def test_what_cannot_be_compared_within_a_row_is_refused(options, message):
    table = with_background(survey(rows=100)[0]).assign(debt=np.linspace(-5.5, 5, 100))
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(table, **options).segment()


@pytest.mark.filterwarnings("error:The segments are found afresh")
@pytest.mark.parametrize("flags", [(), ("--within", "ratings=zscore")])
def test_a_centred_report_reopens_and_refreshes(command, tmp_path, flags):
    survey(style=1.0, taste=1.0, points=10)[0].to_csv(tmp_path / "rows.csv", index=False)
    assert command("report", tmp_path / "rows.csv", "--k", "2-4", "--out", tmp_path / "a", *flags)[0] == 0
    segments = cl.Study.open(tmp_path / "a").segment()
    assert segments.model.preparation.within
    assert segments.typing_tool().table["accuracy"].max() > 0.85
    assert command("refresh", tmp_path / "a", "--out", tmp_path / "b")[0] == 0
    assert (tmp_path / "a/segments.csv").read_bytes() == (tmp_path / "b/segments.csv").read_bytes()


def test_the_classic_cases(shared):
    surveys = shared / "data" / "real" / "surveys"
    uses = cl.Study(surveys / "young_people.csv").columns["use"]
    assert (uses[["Country", "Religion", "Height", "Weight"]] == ["builds", "builds", "describes", "describes"]).all()
    assert cl.Study(surveys / "customer_sat.csv.gz").verdict().dominance().code == "overall_level"
