import gc
import re
import weakref

import ipywidgets as w
import matplotlib.pyplot as plt
import pytest

import clusterlab as cl
from clusterlab.core import threads
from clusterlab.core.wording import percent
from clusterlab.report.study_file import StudyFile
from clusterlab.steps.profile import Profile
from clusterlab.widgets import controls, state

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning", "error::DeprecationWarning")
TABS = ("Data", "Candidates", "Tuning", "Sensitivity", "Consensus", "Segments")


def test_it_opens_on_the_candidates_and_one_click_chooses(use, small):
    study = small.changed(outcome="visits")
    user, candidates = use(study.explore()), study.candidates()
    cards = [box for box in user.all(w.VBox) if "cl-candidate" in box._dom_classes]
    assert len(cards) == len(candidates) == 3
    for card, segments, stable in reversed(list(zip(cards, candidates, candidates.table["stable"], strict=True))):
        text, button = card.children
        assert f"<b>{stable} of {segments.k}</b>" in text.value and "Average visits" in text.value
        for number, mean in segments.outcomes().table.set_index("segment")["mean"].items():
            figure, share = segments.solution.vocabulary.amount("visits", mean), percent(segments.shares[number])
            assert re.search(f"{re.escape(segments.names[number])}</span><b>{figure}</b>\\s.*>{share}<", text.value)
        button.click()
        assert user.panel.segments.table.equals(segments.table)
        assert [own for own in cards if own.children[1].description == "Chosen"] == [card]


def test_a_run_of_moves_is_one_step_to_undo(use, small, drawings):
    user = use(small.explore(), tab="Tuning")
    for k in (4, 3, 2):
        user.set("k", k)
    user.press("Undo")
    assert user.control("k").value == 5 and user.control("Undo").disabled
    user.press("Redo")
    assert user.control("k").value == user.panel.segments.k == 2


def test_tuning_starts_on_the_recommendation_and_shows_the_reports_own_html(use, small):
    user = use(small.explore(), tab="Tuning")
    assert user.panel.segments.labels.equals(small.segment().labels)
    user.view("Pair plot")
    assert small.segment().profile().pairs()._repr_html_() in user.html
    assert user.control("Recommended").disabled and user.control("Undo").disabled


def test_every_view_of_every_tab_shows_something_of_its_own(use, small):
    user, seen = use(small.explore()), []
    for title in TABS[2:]:
        user.tab(title)
        for _, view in user.all(w.ToggleButtons)[0].options:
            user.view(view)
            seen.append(user.all(controls.Screen)[0].value)
    assert len(set(seen)) == len(seen) == 19 and all(seen)
    assert not plt.get_fignums()


def test_the_slider_refits_nothing_and_draws_each_picture_once(use, shoppers, drawings, request):
    user = use(cl.Study(shoppers, algorithms=["kmeans"], k=range(2, 8)).explore(), tab="Tuning")
    user.set("Algorithm", "gmm")  # not among the study's own
    fitted = request.getfixturevalue("fitted")
    drawings.clear()
    for k in [2, 3, 4, 6, 7] * 2:
        user.set("k", k)
        assert (user.panel.segments.algorithm, user.panel.segments.k) == ("gmm", k)
        assert f"{k} segments of 300 customers, by Gaussian mixture" in user.text
    assert fitted == []
    assert len(drawings) == 2 * 5  # the map and the curve; nothing for hidden tabs, nor the second time round


def test_a_hidden_tab_catches_up_when_opened(use, small, drawings):
    user = use(small.explore())
    user.tab("Segments")
    user.tab("Tuning")
    user.set("k", 3)
    user.tab("Segments")
    assert [box.value for box in user.all(w.Text)[:-2]] == list(small.segment(k=3).names.values())


def test_fifty_changes_leave_no_figure_and_no_more_widgets(use, small, open_widgets):
    user = use(small.explore(), tab="Tuning")
    before = open_widgets()
    for change in range(50):
        user.set(
            *(("Algorithm", ["gmm", "ward", "kmeans"][change // 5 % 3]) if change % 5 == 0 else ("k", 2 + change % 2))
        )
    user.set("Algorithm", "kmeans")
    assert open_widgets() == before
    assert not plt.get_fignums()
    assert user.html.count("<img") == 2


def test_kept_drawings_and_studies_are_bounded(use, small, drawings, monkeypatch):
    monkeypatch.setattr(controls, "KEPT_DRAWINGS", 2)
    monkeypatch.setattr(state, "UNDO_STEPS", 2)
    user = use(small.explore(), tab="Tuning")
    for k in (2, 3, 4, 2):
        drawings.clear()
        user.set("k", k)
    assert len(drawings) == 2
    user.tab("Data")
    studies = []
    for weight in range(2, 8):
        user.change("age", "Weight", str(weight))
        studies.append(weakref.ref(user.panel.study))
    gc.collect()
    assert [study() is not None for study in studies] == [False] * 3 + [True] * 3


def test_closing_releases_every_widget(small, drawings, use, open_widgets):
    user = use(small.explore())
    for title in TABS:
        user.tab(title)
    user.panel.close()
    assert open_widgets() == 0


@pytest.mark.parametrize(
    ("error", "shown"),
    [(ValueError("<b>odd</b>"), "ValueError: <b>odd</b>"), (KeyboardInterrupt(), "Interrupted")],
)
def test_an_error_shows_in_place_of_the_picture_and_the_next_move_works(use, small, drawings, error, shown):
    def fail(_):
        raise error

    user = use(small.explore(), tab="Tuning")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Profile, "projection", fail)
        user.set("k", 3, problem=shown)
    assert "<img" not in user.html and "<b>" not in user.html
    user.set("k", 4)
    assert "One flat map" in user.text and user.panel.segments.k == 4 and gc.isenabled()


def test_progress_shows_in_the_panel_and_then_goes(use, shoppers, drawings, monkeypatch, capsys):
    user = use(cl.Study(shoppers, algorithms=["kmeans"], k=range(2, 8)).explore(), tab="Tuning")
    monkeypatch.setattr(threads, "QUIET_SECONDS", 0)
    seen = []
    for label in user.all(w.HTML):
        label.observe(lambda change: seen.append(change["new"]), "value")
    capsys.readouterr()
    user.set("Algorithm", "gmm")
    assert any("Fitting: 0/" in value for value in seen)
    assert "Fitting" not in user.text and capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", [name for name in cl.widgets.__all__ if name != "DataPanel"])
def test_a_panel_works_alone_from_given_segments(use, small, drawings, name):
    user = use(getattr(cl.widgets, name)(small, small.segment(k=3).rename({0: "Ours"})))
    assert "3 segments of 300 customers" in user.text
    assert user.panel.segments.names[0] == "Ours" and user.control("Undo").disabled


def test_panels_made_from_a_panel_share_its_choice(use, small, drawings):
    tuning = use(cl.widgets.TuningPanel(small))
    naming = use(cl.widgets.SegmentsPanel(tuning.panel))
    tuning.set("k", 3)
    naming.set(naming.line("2")[1], "Ours")
    assert len(naming.all(w.Text)) == 3 and tuning.panel.segments.names[2] == "Ours"


def test_the_choice_can_be_set_from_python(use, small, study, drawings):
    user = use(small.explore(), tab="Tuning")
    user.panel.segments = given = small.segment(k=9, algorithm="ward")
    assert user.panel.segments is given
    assert (user.control("Algorithm").value, user.control("k").value) == ("ward", 9)
    with pytest.raises(cl.ClusterlabError, match="another study"):
        user.panel.segments = study.segment()


def test_a_table_in_place_of_a_study_is_refused(shoppers):
    with pytest.raises(cl.ClusterlabError, match=r"cl\.Study"):
        cl.widgets.Workbench(shoppers)


def test_any_two_answers_are_cross_tabulated(use, small):
    user = use(cl.widgets.ConsensusPanel(small))
    user.view("Any two answers")
    user.set("Down", "gmm")
    user.set("Across", "complete")
    first, second = user.all(w.SelectionSlider)
    user.set(first, 3)
    user.set(second, 6)
    assert small.segment(3, "gmm").compare(small.segment(6, "complete"))._repr_html_() in user.html
    assert user.panel.segments.algorithm == "kmeans"


@pytest.mark.parametrize("columns", [["age"], ["gender", "region", "channel"]], ids=["one number", "categories only"])
def test_unusual_tables_open_in_every_tab(use, shoppers, columns):
    user = use(cl.Study(shoppers[columns], algorithms=["kmeans"], k=[2, 3]).explore())
    for title in ("Data", "Segments", "Tuning"):
        user.tab(title)
    assert user.html.count("<img") == 2


def test_a_stored_study_opens_on_its_named_segments(use, shoppers, drawings, tmp_path):
    shoppers.to_csv(tmp_path / "shoppers.csv", index=False)
    study = cl.Study(tmp_path / "shoppers.csv", algorithms=["kmeans"], k=range(2, 8))
    chosen = study.segment(k=4).merge([1, 3], "Ours")
    (tmp_path / "study.yaml").write_text(StudyFile.recording(chosen.solution, tmp_path).text(), encoding="utf-8")
    user = use(cl.Study.open(tmp_path / "study.yaml").explore(), tab="Tuning")
    assert "3 segments of 300 customers, by k-means, merged from 4" in user.text
    user.press("Recommended")
    user.set("k", 4)
    user.set("View", chosen.solution.spec.view)
    assert user.panel.segments.table.equals(chosen.table)
