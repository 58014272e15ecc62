import ipywidgets as w
import pytest
from sklearn.cluster import Birch
from sklearn.metrics import silhouette_samples

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS

pytestmark = pytest.mark.usefixtures("drawings")


@pytest.fixture(scope="module")
def tiny(shoppers):
    return cl.Study(shoppers.head(80), algorithms=["kmeans"], k=[2, 3])


@pytest.mark.parametrize("name", ALGORITHMS)
def test_each_algorithm_gets_controls_for_its_own_parameters(use, tiny, name):
    user, algorithm = use(cl.widgets.TuningPanel(tiny)), ALGORITHMS[name]
    user.control("Algorithm").value = name
    assert user.panel.segments.algorithm == name or "fewer than two groups" in user.problem
    assert len(user.all(w.SelectionSlider)) == algorithm.takes_k
    for key, parameter in algorithm.parameters.items():
        assert parameter.help in user.text
        assert parameter.default is None or user.control(key).value == parameter.default


def test_eps_starts_at_the_knee_and_moves_on_the_graph(use, small):
    user = use(cl.widgets.TuningPanel(small))
    user.set("Algorithm", "dbscan")
    knee = small.segment(algorithm="dbscan").parameters["eps"]
    assert user.control("eps").value == pytest.approx(knee) and user.control("auto").value
    user.set("eps", 0.70004)
    assert user.panel.segments.labels.equals(small.segment(algorithm="dbscan", eps=0.7).labels)
    assert "With a reach of 0.7," in user.text and not user.control("auto").value
    user.set("auto", True)
    assert user.panel.segments.parameters["eps"] == knee


def test_an_eps_that_finds_nothing_keeps_its_graph_and_the_last_choice(use, small):
    user = use(cl.widgets.TuningPanel(small))
    user.set("Algorithm", "dbscan")
    before = user.panel.segments
    user.set("eps", 0.06, problem="fewer than two groups")
    assert "With a reach of 0.06, 100%" in user.text and "One flat map" not in user.text
    assert user.control("eps").value == 0.06 and user.panel.segments is before
    user.set(user.all(w.ToggleButtons)[0], "Pair plot", problem="fewer than two groups")
    user.set("eps", 0.8)
    assert user.panel.segments.parameters["eps"] == 0.8


def test_a_study_that_finds_nothing_by_itself_can_be_tuned_until_it_does(use, shoppers):
    study = cl.Study(shoppers, algorithms=["dbscan"], parameters={"dbscan": {"eps": 2.9}})
    user = use(study.explore(), problem="two groups")
    user.all(w.Tab)[0].selected_index += 1
    assert "With a reach of 2.9," in user.text
    user.set("eps", 0.8)
    assert user.panel.segments.k > 1 and user.control("Recommended").disabled


def test_the_controls_follow_an_algorithm_that_the_data_rules_out(use):
    user = use(cl.widgets.TuningPanel(cl.Study(cl.datasets.messages(100), algorithms="kmeans", k=[2, 3])))
    user.set("Algorithm", "lca", problem="free text")
    assert user.control("View").value == "levels" and user.panel.segments.algorithm == "kmeans"
    user.set("Algorithm", "ward")
    assert user.panel.segments.algorithm == "ward"


def test_every_k_has_its_own_silhouettes_and_so_has_a_merge(use, small, drawings):
    user = use(cl.widgets.TuningPanel(small))
    user.view("Silhouettes")
    for segments in (small.segment(3), small.segment(6), small.segment(6).merge([0, 1])):
        drawings.clear()
        user.panel.segments = segments
        X, labels = drawings[0].args
        assert drawings[0].keywords["values"] == pytest.approx(silhouette_samples(X, labels), abs=1e-5)


def test_the_eps_slider_reaches_the_scale_of_unprepared_data(use):
    table = cl.datasets.shapes(400)[["x", "y"]] * 10_000
    user = use(cl.widgets.TuningPanel(cl.Study(table, prepare=False, algorithms=["dbscan"])))
    knee = user.panel.segments.parameters["eps"]
    slider = user.control("eps")
    assert slider.value == pytest.approx(knee) and 10**slider.min < knee / 2 and 10**slider.max > 2 * knee > 100


def test_parameters_last_across_k_and_across_a_visit_to_another_algorithm(use, small):
    user = use(cl.widgets.TuningPanel(small))
    user.set("Algorithm", "gmm")
    user.set("covariance", "tied")
    user.set("k", 3)
    user.set("Algorithm", "ward")
    user.set("Algorithm", "gmm")
    assert user.panel.segments.labels.equals(small.segment(3, "gmm", covariance="tied").labels)
    assert user.control("covariance").value == "tied"
    user.press("Recommended")
    assert user.panel.segments.labels.equals(small.segment().labels)


def test_the_slider_stops_only_where_the_study_has_a_fit(use, shoppers, request):
    user = use(cl.widgets.TuningPanel(cl.Study(shoppers, algorithms=["kmeans"], k=[1, 3, 5, 20])))
    fitted = request.getfixturevalue("fitted")
    assert user.control("k").options == (3, 5, 20)
    for k in (20, 5, 3):
        user.set("k", k)
        assert user.panel.segments.k == k
    assert fitted == []


def test_a_study_of_one_k_shows_every_view(use, shoppers):
    user = use(cl.widgets.TuningPanel(cl.Study(shoppers.head(120), k=5)))
    assert "One flat map" in user.text and not user.all(w.SelectionSlider)
    for _, view in user.all(w.ToggleButtons)[0].options:
        user.view(view)


def test_a_clusterer_of_your_own_takes_typed_values(use, shoppers):
    study = cl.Study(shoppers, algorithms=[Birch()], k=[3, 4])
    user = use(cl.widgets.TuningPanel(study))
    user.set("threshold", "[", problem="must be a float")
    user.set("threshold", "0.9")
    segments = user.panel.segments
    assert segments.labels.equals(study.segment(segments.k, "Birch", threshold=0.9).labels)


def test_any_score_can_be_followed(use, small):
    user = use(cl.widgets.TuningPanel(small))
    user.set("Score", "davies_bouldin")
    assert small.tuning().curves("davies_bouldin").heading in user.text
