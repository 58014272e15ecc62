import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import silhouette_score

import clusterlab as cl
from clusterlab.core.style import PALETTE, colour
from clusterlab.plot.scatter import scale

pytestmark = pytest.mark.filterwarnings("error")
LABELS = np.repeat([0, 1, 2], [30, 20, 10])
X = np.random.default_rng(0).normal(size=(60, 3)) + 8 * np.eye(3)[LABELS]


@pytest.fixture(autouse=True)
def tidy():
    before = dict(mpl.rcParams)
    yield
    plt.close("all")
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize(
    "draw",
    [
        lambda labels, ax: cl.plot.projection(X, labels, ax=ax),
        lambda labels, ax: cl.plot.sizes(labels, ax=ax),
        lambda labels, ax: cl.plot.silhouettes(X, labels, ax=ax),
        lambda labels, ax: cl.plot.dendrogram(linkage(X, "ward"), 3, labels=labels, ax=ax),
        lambda labels, ax: cl.plot.crosstab(labels, LABELS, ax=ax),
        lambda labels, ax: cl.plot.flow({2: LABELS > 0, 3: LABELS}, labels, ax=ax),
    ],
)
@pytest.mark.parametrize("labels", [LABELS, pd.Series(LABELS).map(dict(enumerate("abc")))], ids=["numbers", "text"])
def test_plain_labels_get_the_same_colours_on_the_callers_axes(draw, labels):
    ax = plt.subplots()[1]
    assert draw(labels, ax) is ax
    used = {to_hex(line.get_color()) for line in ax.lines} | {to_hex(patch.get_facecolor()) for patch in ax.patches}
    assert used & set(PALETTE) == set(PALETTE[:3])
    assert len(plt.get_fignums()) == 1


def test_the_pair_plot_puts_rows_at_their_own_values():
    ax = cl.plot.pairs(pd.DataFrame(X, columns=list("abc")), LABELS).axes[1]
    dots = next(line for line in ax.lines if line.get_color() == colour(2))
    assert sorted(map(tuple, dots.get_xydata())) == sorted(map(tuple, X[LABELS == 2, :2]))


def test_a_tiny_segment_survives_the_sampling_of_dots():
    labels = (np.arange(50_000) < 12).astype(int)
    ax = cl.plot.projection(np.random.default_rng(0).normal(size=(50_000, 2)), labels)
    assert [len(line.get_xdata()) for line in ax.lines] == [pytest.approx(2000, abs=12), 12]


def test_neither_a_long_tail_nor_a_wild_value_squashes_an_axis():
    rng = np.random.default_rng(0)
    for values in (np.r_[np.zeros(200), rng.lognormal(5, 2, 800)], np.r_[rng.normal(-50, 5, 999), 1e6]):
        own = scale(pd.Series(values))
        assert np.subtract(*np.quantile(own.positions, [0.75, 0.25])) > 0.1 * np.ptp(own.limits)
        assert len(own.ticks) >= 2


def test_the_silhouette_plot_marks_the_true_mean():
    assert cl.plot.silhouettes(X, LABELS).lines[-1].get_xdata()[0] == pytest.approx(
        silhouette_score(X, LABELS), abs=1e-5
    )


def test_the_dendrograms_cut_crosses_k_branches():
    tree = linkage(X, "ward")
    assert (tree[:, 2] > cl.plot.dendrogram(tree, 3).lines[-1].get_ydata()[0]).sum() == 2


def test_a_curve_marks_the_choice_and_the_runners_up():
    ax = cl.plot.curve(pd.Series({2: 0.1, 3: 0.5, 4: 0.2, 5: 0.4, 6: 0.1}), chosen=3, peaks=[3, 5])
    assert {text.get_text(): text.get_weight() for text in ax.texts} == {"3": "bold", "5": "normal"}


def test_a_legend_keeps_names_that_start_with_an_underscore():
    legend = cl.plot.projection(X, LABELS, names={0: "_hidden"}).figure.legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["_hidden", "Segment 1", "Segment 2"]


@pytest.mark.parametrize("name", ["heatmap", "profiles", "drivers", "sizes"])
def test_a_users_profile_is_drawn_with_its_names_and_labels(study, name):
    segments = study.changed(labels={"visits": "Trips"}).segment(k=3, algorithm="kmeans").rename({1: "Ours"})
    drawn = getattr(cl.plot, name)(segments.profile())
    texts = {text.get_text() for text in drawn.figure.findobj(Text)}
    assert ("Trips" in texts, "Ours" in texts) == (name != "sizes", name != "drivers")
    plain = getattr(cl.plot, name)(segments.profile(), **{"labels" if name == "drivers" else "names": {}})
    assert ("Trips" if name == "drivers" else "Ours") not in {text.get_text() for text in plain.figure.findobj(Text)}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: cl.plot.silhouettes(X, 0 * LABELS), "two clusters"),
        (lambda: cl.plot.silhouettes(X[:9], LABELS), "one label per row"),
        (lambda: cl.plot.projection(pd.DataFrame(X).assign(name="a"), LABELS), "table of numbers"),
        (lambda: cl.plot.crosstab(LABELS, LABELS[:9]), "same rows"),
        (lambda: cl.plot.dendrogram(X, 3), "Expected a tree"),
        (lambda: cl.plot.heatmap(X), "profile"),
        (lambda: cl.plot.sizes(X), "one label per row"),
    ],
)
def test_unsuitable_data_is_explained(draw, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        draw()


def test_a_legend_lists_every_numbered_group_even_after_a_join_made_floats_of_them():
    labels = np.r_[np.arange(58) % 12, -1, np.nan]
    entries = [entry.get_text() for entry in cl.plot.pairs(X, labels).legends[0].get_texts()]
    assert entries == [*(f"Segment {number}" for number in range(12)), "No segment"]


def test_a_mixed_polars_frame_is_drawn_by_its_numbers(shoppers):
    import polars as pl

    assert cl.plot.cube(pl.from_pandas(shoppers)).get_xlabel() == "age"


def test_dates_are_spaced_by_time():
    axis = scale(pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", "2024-01-01"])))
    assert np.diff(axis.positions).tolist() == [1, 1460]
    assert axis.labels == ["2020-12", "2023-01"]


def test_long_figures_get_fewer_ticks():
    assert scale(pd.Series(np.linspace(101_320, 101_350, 99))).labels == ["101320", "101340"]


def test_two_columns_of_counts_are_not_shaken_alike():
    counts = pd.DataFrame(np.random.default_rng(0).integers(5, size=(500, 2)))
    shaken = cl.plot.pairs(counts).axes[1].lines[0].get_xydata()
    assert abs(np.corrcoef((shaken - shaken.round()).T)[0, 1]) < 0.2
