import ipywidgets as w
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

ROLE, USE, WEIGHT = range(3)


def test_changes_go_to_the_study_and_fit_nothing(use, small, fitted, drawings):
    user = use(cl.widgets.DataPanel(small))
    user.set(user.line("age")[USE], "describes")
    user.set(user.line("channel")[USE], "builds")
    user.set(user.line("gender")[USE], "unused")
    user.set(user.line("visits")[WEIGHT], 2)
    user.set("Scale", "robust")
    user.set("Log of skewed columns", False)
    user.set("PCA", "3")
    study = user.panel.study
    assert study.columns["use"][["age", "channel", "gender"]].tolist() == ["describes", "builds", "unused"]
    prepare = study.settings.prepare
    assert (prepare.scale, prepare.skew, prepare.pca, study.settings.weights) == ("robust", False, 3, {"visits": 2})
    assert fitted == [] and "No segments are fitted yet" in user.text
    assert small.settings.features is None


def test_a_column_called_an_identifier_stops_building(use, small, drawings):
    user = use(cl.widgets.DataPanel(small))
    user.set(user.line("visits")[WEIGHT], 2)
    user.set(user.line("visits")[ROLE], "identifier")
    assert user.line("visits")[USE].value == "unused"
    user.set(user.line("visits")[ROLE], "number")
    user.set(user.line("visits")[USE], "builds")
    assert user.panel.study.columns["use"].equals(small.columns["use"])


@pytest.mark.parametrize(
    ("column", "control", "value", "problem"),
    [
        ("region", ROLE, "number", "holds no numbers"),
        ("customer_id", USE, "builds", "identifier"),
        ("age", WEIGHT, -1, "weights"),
    ],
)
def test_a_refused_change_says_why_and_puts_the_control_back(use, small, drawings, column, control, value, problem):
    user = use(cl.widgets.DataPanel(small))
    before = user.line(column)[control].value
    user.set(user.line(column)[control], value, problem=problem)
    assert user.line(column)[control].value == before and user.panel.study is small


def test_the_choice_outlives_a_change_and_names_do_while_the_segments_do(use, small, drawings):
    user = use(cl.widgets.Workbench(small, small.segment(3, "ward").rename({1: "Ours"})))
    user.tab("Data")
    user.set(user.line("gender")[USE], "unused")
    assert user.panel.segments.names[1] == "Ours"
    user.set(user.line("age")[USE], "unused")
    user.tab("Tuning")
    segments = user.panel.segments
    assert (segments.algorithm, segments.k) == ("ward", 3) and "Ours" not in segments.names.values()
    assert "names and merges were set aside" in user.text
    user.press("Undo")
    assert user.panel.segments.names[1] == "Ours" and user.panel.study.columns["use"]["age"] == "builds"


def test_a_wide_table_is_paged_and_controls_act_on_the_page_shown(use, drawings):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    user = use(cl.widgets.DataPanel(cl.Study(table)))
    user.set("Columns", 24)
    assert len(user.all(w.FloatText)) == 6
    user.set(user.line("x25")[USE], "unused")
    assert user.panel.study.columns.query("use == 'unused'").index.tolist() == ["x25"]


def test_the_figure_holds_the_raw_and_the_prepared_values(use, small, shoppers, drawings):
    use(cl.widgets.DataPanel(small))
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
    assert user.control("Scale").value == "auto"
    user.set(user.line("age")[2], 2)
    assert user.panel.segments.solution.spec.view == "ranks"
    user.set("Scale", "robust")
    assert user.panel.segments.labels.equals(user.panel.study.segment(3, "kmeans", view="main").labels)

    user.panel.segments = user.panel.study.segment(3, "kmeans", view="numbers")
    user.set(user.line("age")[2], 3)
    assert user.panel.segments.solution.spec.view == "numbers"
    user.set(user.line("region")[1], "builds")
    assert "region" in user.panel.segments.model.preparation.columns


def test_leaving_out_a_column_that_only_describes_changes_no_vote(use, small, drawings):
    user = use(cl.widgets.DataPanel(small))
    user.set(user.line("region")[1], "unused")
    assert user.panel.study.columns.loc["region", "use"] == "unused"
    assert user.panel.study.context.view.preparation == small.context.view.preparation
