"""Users' words reach every figure as they wrote them."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy.cluster.hierarchy import linkage

import clusterlab as cl
from clusterlab.plot import canvas, matrices

WORDS = ["$50% - $60%", "_年收入", r"$\frac{$"]
NAMES = dict(enumerate(WORDS))
LABELS = np.repeat([0, 1, 2], [30, 20, 10])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)) + 8 * np.eye(3)[LABELS], columns=WORDS)
WEEKS = pd.DataFrame(TABLE.to_numpy().repeat(4, axis=1) + np.random.default_rng(1).random((60, 12))).add_prefix("week_")
SHARES = pd.Series([0.5, 0.3, 0.2])
FIGURES = {
    "accuracies": lambda _: cl.plot.accuracies(SHARES.set_axis(WORDS)),
    "agreement": lambda _: cl.plot.agreement(SHARES.set_axis(WORDS)),
    "consensus": lambda _: cl.plot.consensus(np.eye(60), LABELS, names=NAMES),
    "crosstab": lambda _: cl.plot.crosstab(LABELS, LABELS, names=NAMES, second_names=NAMES, title=WORDS[1]),
    "cube": lambda _: cl.plot.cube(TABLE, LABELS, names=NAMES),
    "curve": lambda _: cl.plot.curve(SHARES.set_axis(WORDS).rename(WORDS[1]), chosen=WORDS[1]),
    "curves": lambda _: cl.plot.curves({word: {"values": SHARES} for word in WORDS}),
    "dendrogram": lambda _: cl.plot.dendrogram(linkage(TABLE), 3, labels=LABELS, names=NAMES),
    "distributions": lambda _: cl.plot.distributions(TABLE, TABLE),
    "drivers": lambda profile: cl.plot.drivers(profile),
    "flow": lambda _: cl.plot.flow({2: LABELS > 0, 3: LABELS}, LABELS, names=NAMES),
    "gains": lambda _: cl.plot.gains(SHARES.cumsum(), SHARES.cumsum().to_frame("leavers"), names=NAMES),
    "heatmap": lambda profile: cl.plot.heatmap(profile, names=NAMES),
    "overlaps": lambda _: cl.plot.overlaps(pd.DataFrame(np.eye(3), columns=WORDS), SHARES, names=NAMES),
    "pairs": lambda _: cl.plot.pairs(TABLE, LABELS, names=NAMES),
    "profiles": lambda profile: cl.plot.profiles(profile, names=NAMES),
    "projection": lambda _: cl.plot.projection(TABLE, LABELS, names=NAMES),
    "series": lambda _: cl.plot.series(cl.Study(WEEKS).segment(k=3, algorithm="kmeans").profile(), names=NAMES),
    "shifts": lambda _: cl.plot.shifts(SHARES, SHARES, names=NAMES),
    "silhouettes": lambda _: cl.plot.silhouettes(TABLE, LABELS, names=NAMES),
    "sizes": lambda _: cl.plot.sizes(LABELS, names=NAMES),
    "stability": lambda _: cl.plot.stability(SHARES.to_dict(), names=NAMES),
    "surface": lambda _: cl.plot.surface(pd.DataFrame({"x": WORDS, "y": WORDS, "score": SHARES}), "x", "y", "score"),
}


@pytest.fixture(scope="module")
def profile():
    return cl.Study(TABLE).segment(k=3, algorithm="kmeans").profile()


@pytest.fixture(autouse=True)
def fallback_font(monkeypatch):
    """One of matplotlib's own fonts stands in for one with wider coverage, which a machine may lack."""
    monkeypatch.setattr(canvas, "WIDE_COVERAGE", ["STIXGeneral"])
    yield
    plt.close("all")


def test_every_figure_that_shows_names_is_tried():
    assert set(cl.plot.__all__) - FIGURES.keys() == {"elbow", "k_distances", "null"}


@pytest.mark.filterwarnings("error", "ignore:Glyph")
@pytest.mark.parametrize("name", FIGURES)
def test_dollars_underscores_and_other_scripts_are_drawn(name, profile):
    figure = FIGURES[name](profile).figure
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture := io.StringIO(), format="svg")
    assert all(f"{word}</text>" in picture.getvalue() for word in WORDS)
    foreign = [text for text in figure.findobj(Text) if "年" in text.get_text()]
    assert {text.get_fontfamily()[-1] for text in foreign} == {"STIXGeneral"}


def test_a_name_of_several_lines_loses_only_whole_words():
    name = "High income, lowest spend, lowest visits, few returns"
    assert set(canvas.text(name, 9, 5).split()) - set(name.split()) == {"…"}


def test_a_heat_map_keeps_long_words_whole():
    values = pd.DataFrame(np.eye(6), columns=["High administrative, high informational", *"abcde"])
    ax = matrices.heat(values, values.map(str), "Greys", (0, 1), None)
    assert "administrative," in " ".join(label.get_text() for label in ax.get_xticklabels()).split()
