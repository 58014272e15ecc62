"""Every template, with every algorithm and with awkward tables."""

import base64
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import Birch

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS
from clusterlab.render.blocks import Figure
from clusterlab.render.html import render
from clusterlab.report.templates import OPENING, find, tags
from clusterlab.scores import SCORES

pytestmark = pytest.mark.filterwarnings("error")
HOSTILE = ["<script>alert(1)</script>", "$5% - $6%", "=1+1", '_"{x}" \\frac', "年收入"]


def exhibits(study, segments=None):
    """What the cells of the joined report show."""
    scope, shown = {"study": study, "segments": segments or study.segment()}, list(study.masthead().exhibits())
    for cell in find(None, None).notebook.cells:
        if cell.cell_type == "code" and not tags(cell) & {*OPENING, "analyst"}:
            *statements, last = cell.source.splitlines()
            exec("\n".join(statements), scope)
            shown += eval(last, scope).exhibits()
    return shown


def page(shown, *, figures):
    html = render(
        [own if figures else own.changed(blocks=[b for b in own.blocks if not isinstance(b, Figure)]) for own in shown]
    )
    html = html.partition("</style>")[2]
    assert not re.search(r"\b(nan|None|inf)\b(?!”| [a-z])|\{segment", re.sub(r'src="[^"]*"', "", html))
    assert not plt.get_fignums()
    return html


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, Birch(threshold=0.8)], ids=str)
def test_each_algorithm_alone_serves_every_template(algorithm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 30, axis=0)
    study = cl.Study(X, algorithms=[algorithm], k=range(2, 5))
    assert study.segment().k >= 2
    assert "90 records" in page(exhibits(study), figures=algorithm in ("dbscan", "ensemble"))


def test_each_score_serves_every_template(shoppers):
    study = cl.Study(shoppers.head(120), algorithms=["gmm"], scores=list(SCORES), k=range(1, 5))
    assert set(SCORES) <= set(study.tuning().table.columns)
    assert "gap" in page(exhibits(study), figures=False)


@pytest.mark.parametrize(
    "make",
    [
        lambda t: cl.Study(t.head(8), features=["age", "visits"]),
        lambda t: cl.Study(t[["age"]], k=3),
        lambda t: cl.Study(t[["gender", "region", "channel"]], algorithms=["kmedoids"], distance="gower"),
        lambda t: cl.Study(np.random.default_rng(0).normal(size=(100, 40)), algorithms=["kmeans"], k=[20]),
    ],
    ids=["eight rows", "one column", "categories", "wide, twenty segments"],
)
def test_awkward_shapes_are_drawn(shoppers, make):
    assert page(exhibits(make(shoppers)), figures=True).count("<img") >= 7


def test_users_text_stays_text(shoppers):
    table = shoppers[["age", "annual_income", "visits", "yearly_spend", "channel"]].set_axis(HOSTILE, axis=1)
    table[HOSTILE[4]] = table[HOSTILE[4]].map({"Online": HOSTILE[0], "In store": HOSTILE[1]})
    dress = dict.fromkeys(["title", "author", "noun", "notes"], HOSTILE[0])
    study = cl.Study(table, algorithms=["kmeans"], k=range(4, 7), **dress)
    html = page(exhibits(study, study.segment(k=5).rename(dict(enumerate(HOSTILE)))), figures=True)
    assert "<script" not in html
    pictures = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)', html)]
    words = {
        "".join(node.itertext()) for picture in pictures for node in picture.iter("{http://www.w3.org/2000/svg}text")
    }
    assert set(HOSTILE) <= words


def test_the_page_holds_no_identifier(study, shoppers):
    html = page(exhibits(study), figures=False)
    assert not any(identifier in html for identifier in shoppers["customer_id"])


def test_a_merged_answer_is_disclosed_throughout(study):
    html = page(exhibits(study, study.segment(k=6, algorithm="ward").merge([1, 4], "Both")), figures=False)
    assert "The analyst chose Ward linkage with 5 segments" in html
    assert "merged 6 clusters into 5" in html


def test_each_step_has_a_table_a_takeaway_and_a_figure(study):
    for step in (study.tuning(), study.sensitivity(), study.consensus(), study.verdict(), study.segment().profile()):
        assert isinstance(step.table, pd.DataFrame)
        assert len(step.table)
        assert len(repr(step).split()) > 3
        assert "<img" in step._repr_html_()


def test_a_search_shows_a_curve_for_one_parameter_and_a_heat_map_for_two(study):
    one = study.search("dbscan", {"eps": [0.01, 0.8, 1.0, 1.2]})
    two = study.search("genie", {"gini": [0.1, 0.3], "k": [3, 4, 5]})
    assert one.table["silhouette"].isna().tolist() == [True, False, False, False]
    assert one.best.parameters["eps"] == one.table.set_index("eps")["silhouette"].idxmax()
    assert len(two.table) == 6
    assert one.exhibits()[0].draw().lines
    assert two.exhibits()[0].draw().collections[0].get_array().shape == (3, 2)
    plt.close("all")


def test_the_first_screen_says_when_the_answer_is_the_most_that_were_tried(study):
    assert "most that were tried" not in study.summary().next_steps()._repr_html_()
    assert "4 is the most that were tried" in study.changed(k=range(2, 5)).summary().next_steps()._repr_html_()


def test_a_failed_check_is_not_folded_away():
    study = cl.Study(np.random.default_rng(0).normal(size=(200, 6)), algorithms=["kmeans"], k=3)
    assert "failed" in study.verdict().table["status"].tolist()
    assert not study.verdict().checklist().fold


def test_the_pair_plot_does_not_draw_a_code_as_an_amount(shoppers):
    table = shoppers[["age", "visits"]].assign(visits=shoppers["visits"].mask(shoppers.index % 3 == 0, 999))
    figure = cl.Study(table).segment(k=3, algorithm="kmeans").profile().pairs().draw()
    assert figure.axes[1].get_ylim()[1] < 100
    plt.close(figure)
