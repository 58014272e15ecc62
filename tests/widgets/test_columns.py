import ipywidgets as w
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

pytestmark = pytest.mark.usefixtures("drawings")


def test_changes_go_to_the_study_and_fit_nothing(use, small, fitted):
    user = use(cl.widgets.DataPanel(small))
    user.change("age", "Use", "describes")
    user.change("gender", "Use", "unused")
    user.change("visits", "Weight", "2")
    user.prepare("Scale", "robust")
    user.set("Log of skewed columns", False)
    user.set("PCA", "3")
    study = user.panel.study
    assert study.columns["use"][["age", "gender"]].tolist() == ["describes", "unused"]
    prepare = study.settings.prepare
    assert (prepare.scale, prepare.skew, prepare.pca, study.settings.weights) == ("robust", False, 3, {"visits": 2})
    assert fitted == [] and "Nothing is fitted yet" in user.text
    assert small.settings.ignore == ()


@pytest.mark.parametrize("features", [None, ["age", "visits", "region"]])
def test_every_column_takes_every_use_and_comes_back(use, shoppers, features):
    start = cl.Study(shoppers.drop(columns="customer_id"), features=features)
    user = use(cl.widgets.DataPanel(start))
    for name in ("age", "gender", "region"):
        for wanted in ("builds", "unused", "outcome", "builds", "describes", start.columns["use"][name]):
            user.change(name, "Use", wanted)
            assert user.control("Use").value == wanted
            assert user.panel.study.columns["use"][name] == wanted.replace("outcome", "describes")
    assert user.panel.study.columns["use"].equals(start.columns["use"])


def test_a_change_to_one_column_is_all_that_the_settings_say(use, subscribers):
    user = use(cl.widgets.DataPanel(cl.Study(subscribers)))
    user.change("tenure", "Use", "unused")
    assert user.panel.study.settings == cl.Study(subscribers, ignore="tenure").settings


def test_a_column_called_an_identifier_stops_building(use, small):
    user = use(cl.widgets.DataPanel(small))
    user.change("visits", "Weight", "2")
    user.set("Read as", "identifier")
    assert user.control("Use").value == "unused"
    user.set("Read as", "number")
    user.set("Use", "builds")
    assert user.panel.study.columns["use"].equals(small.columns["use"])


def test_a_column_keeps_its_use_under_another_role(use, shoppers):
    table = shoppers.assign(kids=np.random.default_rng(0).integers(0, 4, len(shoppers)))
    study = cl.Study(table)
    assert study.changed(roles={"kids": "category"}).columns["use"]["kids"] == "describes"
    user = use(cl.widgets.DataPanel(study))
    user.change("kids", "Read as", "category")
    assert user.panel.study.columns.loc["kids", ["role", "use"]].tolist() == ["category", "builds"]


def test_a_column_whose_use_changes_as_a_result_is_named(use, shoppers):
    user = use(cl.widgets.DataPanel(cl.Study(shoppers.assign(both=shoppers["age"] + shoppers["visits"]))))
    user.change("age", "Use", "unused")
    assert "That also set both to “Builds”." in user.text


@pytest.mark.parametrize(
    ("columns", "control", "value", "problem"),
    [
        ("region", "Read as", "number", "holds no numbers"),
        ("customer_id", "Use", "builds", "identifier"),
        ("customer_id", "Use", "describes", "identifier"),
        ("age", "Weight", "-1", "a number above 0"),
        ("age", "Weight", "lots", "a number above 0"),
        (["age", "visits"], "Use", "row weight", "Only one column"),
    ],
)
def test_a_refused_change_says_why_and_puts_the_control_back(use, small, columns, control, value, problem):
    user = use(cl.widgets.DataPanel(small))
    user.change(columns, control, value, problem=problem)
    assert user.control(control).value != value and user.panel.study is small


def test_turning_preparation_off_changes_no_use(use, shoppers):
    study = cl.Study(shoppers[["customer_id", "age", "visits", "gender"]].dropna())
    user = use(cl.widgets.DataPanel(study))
    user.prepare("Prepare", False)
    assert user.panel.study.settings.prepare is False and user.panel.study.columns["use"].equals(study.columns["use"])


def test_pca_takes_a_number_or_off(use, small):
    user = use(cl.widgets.DataPanel(small))
    for off in ("off", "None", "0", " "):
        user.prepare("PCA", "0.9")
        assert user.panel.study.settings.preparation.pca == 0.9
        user.set("PCA", off)
        assert user.panel.study.settings.preparation.pca is None
    for wrong in ("on", "1.5", "-2", "many"):
        user.set("PCA", wrong, problem="For PCA, type how many components")


@pytest.mark.parametrize(("control", "value"), [("Use", "unused"), ("Read as", "category"), ("Use", "row weight")])
def test_the_value_column_can_be_given_up(use, study, control, value):
    user = use(study.changed(algorithms="kmeans", k=3, value="visits").explore(), tab="Data")
    user.change("visits", control, value)
    assert "no longer share out visits" in user.text
    user.tab("Segments")
    assert user.panel.study.settings.value is None and user.panel.segments.k == 3


def test_an_unused_column_is_no_value(shoppers):
    with pytest.raises(cl.ClusterlabError, match="unused"):
        cl.Study(shoppers, value="visits", ignore="visits")
    study = cl.Study(shoppers.rename(columns={"visits": "monetary"}), ignore="monetary", algorithms="kmeans", k=3)
    assert study.segment().sizes.sum() == len(shoppers)


def test_outcome_guide_value_and_row_weight(use, shoppers):
    table, options = shoppers.assign(n=np.arange(len(shoppers)) % 3 + 1), {"algorithms": "kmeans", "k": 3}
    user = use(cl.Study(table, **options).explore(), tab="Data")
    user.set("Guided by the outcome", True, problem="need an outcome")
    user.change("visits", "Use", "outcome")
    user.change("n", "Use", "row weight")
    user.set("Value, such as revenue", "yearly_spend")
    user.panel.segments = user.panel.study.segment(4, "ward")
    user.set("Guided by the outcome", True)
    same = cl.Study(table, outcome="visits", guided=True, row_weight="n", value="yearly_spend", **options)
    assert user.panel.study.settings == same.settings and user.panel.segments.table.equals(same.segment().table)
    user.change(["visits", "n"], "Use", "unused")
    settings = user.panel.study.settings
    assert (settings.outcome, settings.guided, settings.row_weight) == ((), False, None)


def test_150_columns_change_at_once_with_no_more_widgets(use, small, open_widgets):
    use(cl.widgets.DataPanel(small))
    few = open_widgets()
    values = np.random.default_rng(0).gamma(5, size=(60, 150))
    weeks = [f"week_{n}" for n in range(100)]
    user = use(cl.widgets.DataPanel(cl.Study(pd.DataFrame(values, columns=[*weeks, *(f"x{n}" for n in range(50))]))))
    assert open_widgets() == 2 * few and len(user.all(w.SelectMultiple)[0].options) == 150
    user.set(user.all(w.Text)[0], "WEEK")
    user.press("Select all")
    user.set("Block", "year")
    user.set("Within each row", "share")
    settings = user.panel.study.settings
    assert (settings.blocks, settings.within) == ({"year": tuple(weeks)}, {"year": "share"})
    user.set("Use", "describes")
    settings = user.panel.study.settings
    assert (settings.blocks, settings.within, settings.describe) == ({}, {}, tuple(weeks))


def test_a_column_can_leave_a_range(use):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 8))).add_prefix("x")
    user = use(cl.widgets.DataPanel(cl.Study(table, ignore="x0:x2", blocks={"rest": "x3:x6"})))
    user.change("x1", "Use", "builds")
    assert user.panel.study.settings.blocks == {"rest": ("x3:x6",)}
    user.change("x4", "Block", "")
    settings = user.panel.study.settings
    assert (settings.ignore, settings.blocks) == (("x0", "x2"), {"rest": ("x3", "x5", "x6")})


def test_ratings_can_be_centred(use):
    study = cl.Study(cl.datasets.survey(200))
    user = use(cl.widgets.DataPanel(study))
    user.change(next(c.name for c in study.context.dataset.building if c.scale), "Within each row", "center")
    assert user.panel.study.settings.within == {"ratings": "center"}


def test_long_names_that_look_alike_are_told_apart(use):
    names = [f"{'How much do you like ' * 2}{thing}{', all things considered' * 2}" for thing in "abc"]
    user = use(cl.widgets.DataPanel(cl.Study(pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=names))))
    user.change(names[1], "Use", "unused")
    assert user.panel.study.settings.ignore == (names[1],) and names[1] in user.text


def test_the_figure_holds_the_raw_and_the_prepared_values(use, small, shoppers, drawings):
    use(cl.widgets.DataPanel(small)).view("Preparation")
    axes = drawings[-1]().axes
    upper, lower = next(
        (a, b) for a, b in zip(axes[::2], axes[1::2], strict=True) if a.get_title("left") == "yearly_spend"
    )
    plt.close("all")
    raw, prepared = (ax.patches[0].get_data() for ax in (upper, lower))
    assert raw.edges[-2] <= shoppers["yearly_spend"].max() <= raw.edges[-1]
    assert raw.values.argmax() < 3 < prepared.values.argmax() and -4 < prepared.edges[0] < 0 < prepared.edges[-1] < 4


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_distributions_take_awkward_columns():
    before = pd.DataFrame({"$5 - $6": [1, 1, 1.0], "gaps": [np.nan, 0, 1e9], "close": [1e9, 1e9 + 1e-6, 1e9]})
    figure = cl.plot.distributions(before, before)
    figure.canvas.draw()
    assert [ax.patches[0].get_data().values.max() for ax in figure.axes[::2]] == [3, 1, 2]
    plt.close(figure)
    with pytest.raises(cl.ClusterlabError, match="every column"):
        cl.plot.distributions(before[["gaps"]], before)


def test_a_change_that_the_view_would_hide_leaves_that_view(use, small, drawings):
    user = use(small.explore())
    user.panel.segments = small.segment(3, "kmeans", view="ranks")
    user.tab("Data")
    user.change("age", "Weight", "2")
    assert user.panel.segments.solution.spec.view == "ranks"
    user.prepare("Scale", "robust")
    user.view("Columns")
    assert user.panel.segments.labels.equals(user.panel.study.segment(3, "kmeans", view="main").labels)

    user.panel.segments = user.panel.study.segment(3, "kmeans", view="numbers")
    user.change("age", "Weight", "3")
    assert user.panel.segments.solution.spec.view == "numbers"
    user.change("region", "Use", "builds")
    assert "region" in user.panel.segments.model.preparation.columns


def test_leaving_out_a_column_that_only_describes_changes_no_vote(use, small, drawings):
    user = use(cl.widgets.DataPanel(small))
    user.change("region", "Use", "unused")
    assert user.panel.study.columns.loc["region", "use"] == "unused"
    assert user.panel.study.context.view.preparation == small.context.view.preparation
