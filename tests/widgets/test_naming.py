import re

import ipywidgets as w
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

pytestmark = pytest.mark.usefixtures("drawings")
TICK, NAME, STORY, ACTION = range(4)


def test_rename_merge_and_undo(use, small):
    user, start = use(cl.widgets.SegmentsPanel(small)), small.segment()
    user.set(user.line("3")[NAME], "  Seldom  seen ")
    assert user.line("3")[NAME].value == "Seldom seen" and user.control("Merge ticked").disabled
    user.set(user.line("1")[TICK], True)
    user.set(user.line("3")[TICK], True)
    user.press("Merge ticked")
    assert user.panel.segments.labels.equals(start.labels.replace(3, 1))
    assert user.line("1")[NAME].value == "Seldom seen" and not user.line("1")[TICK].value
    user.set(user.line("4")[NAME], "Best")  # now on the fourth line
    assert user.panel.segments.names[4] == "Best"
    for _ in range(3):
        user.press("Undo")
    assert user.panel.segments.names == start.names and user.control("Undo").disabled
    for _ in range(3):
        user.press("Redo")
    assert user.panel.segments.names[4] == "Best" and user.control("Redo").disabled
    user.press("Undo")
    user.set(user.line("0")[NAME], "Instead")
    assert user.control("Redo").disabled


def test_the_second_half_of_a_double_click_does_nothing(use, small):
    user = use(cl.widgets.SegmentsPanel(small))
    for number in "13":
        user.set(user.line(number)[TICK], True)
    for button, k in (("Merge ticked", 4), ("Undo", 5), ("Redo", 4)):
        user.press(button)
        user.control(button).click()
        assert not user.problem and user.panel.segments.k == k


def test_a_story_and_an_action_are_the_segments_annotation(use, small):
    user = use(cl.widgets.SegmentsPanel(small))
    user.set(user.line("2")[STORY], "New <here>.\nAnd keen. ")
    user.set(user.line("2")[ACTION], "Call.")
    same = small.segment().annotate(2, story="New <here>.\nAnd keen.", action="Call.")
    assert user.panel.segments.solution == same.solution
    user.press("Undo")
    assert [box.value for box in user.line("2")[STORY:]] == ["New <here>.\nAnd keen.", ""]


def test_a_name_in_use_is_refused_and_an_empty_one_is_automatic(use, small):
    user, automatic = use(cl.widgets.SegmentsPanel(small)), small.segment().names
    user.set(user.line("0")[NAME], "Ours")
    user.set(user.line("1")[NAME], "ours", problem="cannot both be called")
    assert user.line("1")[NAME].value == automatic[1]
    user.set(user.line("0")[NAME], "")
    assert user.line("0")[NAME].value == automatic[0]


def test_names_stay_with_their_own_fit(use, small):
    user = use(cl.widgets.Workbench(small, small.segment(k=4).rename({0: "Ours"})), tab="Tuning")
    user.set("k", 3)
    assert "Ours" not in user.panel.segments.names.values()
    user.set("k", 4)
    assert user.panel.segments.names[0] == "Ours"


def test_names_outlive_a_change_made_at_another_k(use, small):
    named = small.segment(4, "ward").merge([1, 3], "Ours").annotate(0, action="Call.")
    user = use(cl.widgets.Workbench(small, named), tab="Tuning")
    user.set("k", 6)
    user.tab("Data")
    user.change("region", "Use", "unused")
    user.tab("Tuning")
    user.set("k", 4)
    found = user.panel.segments
    assert found.labels.equals(named.labels) and found.names[1] == "Ours"
    assert found.solution.annotations == named.solution.annotations and 'cl-caution">' not in user.html


def test_names_are_set_aside_with_notice_and_return_with_their_segments(use, small):
    user = use(cl.widgets.Workbench(small, small.segment(3, "ward").rename({1: "Ours"})), tab="Data")
    user.change("age", "Use", "unused")
    segments = user.panel.segments
    assert (segments.algorithm, segments.k) == ("ward", 3) and "Ours" not in segments.names.values()
    assert "names and merges were set aside" in user.text
    user.panel.segments = segments.rename({0: "Theirs"})
    user.set("Use", "builds")
    assert user.panel.segments.solution.given == {1: "Ours"}
    user.press("Undo")
    assert user.panel.segments.solution.given == {0: "Theirs"}


def test_names_follow_nearly_the_same_segments_whatever_their_numbers(use):
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [10, 0], [4, 10], [6, 10], [4.6, 0]], [50, 51, 20, 20, 2], axis=0)
    table = pd.DataFrame(centres + rng.normal(0, 0.05, centres.shape), columns=["x", "y"])
    table["z"] = np.where(centres[:, 0] == 4.6, 10, centres[:, 0]) + rng.normal(0, 0.05, len(table))
    study = cl.Study(table, algorithms="kmeans", k=3, prepare=False, ignore="z")
    user = use(cl.widgets.DataPanel(study, study.segment().rename({0: "West", 1: "East"})))
    assert user.panel.segments.table["segment_name"].iloc[[0, 50, -1]].tolist() == ["West", "East", "West"]
    user.change("z", "Use", "builds")
    assert user.panel.segments.table["segment_name"].iloc[[0, 50, -1]].tolist() == ["West", "East", "East"]
    assert user.panel.segments.names[0] == "East" and "were carried over" in user.text


def test_rows_are_the_segments_own_with_their_exact_values(use, shoppers):
    table = shoppers.set_axis(shoppers.index[::-1] + 1000)
    user = use(cl.widgets.SegmentsPanel(cl.Study(table, algorithms=["kmeans"], k=4)))
    user.view("Rows")
    user.set("Segment", 2)
    segments = user.panel.segments
    members = table.assign(confidence=segments.confidence)[segments.labels == 2].sort_values("confidence")
    confidence = members.set_index("customer_id")["confidence"]
    assert confidence[re.findall(r"C\d{5}", user.text)].tolist() == confidence.tolist()[::-1][:25]
    best = members.iloc[-1]
    assert f"{best.name} {best.confidence.round(2)} {best.customer_id}" in user.text
    assert f" {best.yearly_spend:g} " in user.text
    user.set(user.all(w.Dropdown)[-1], True)
    assert confidence[re.findall(r"C\d{5}", user.text)].tolist() == confidence.tolist()[:25]


def test_segments_on_different_pages_can_be_merged(use, small):
    user = use(cl.widgets.SegmentsPanel(small, small.segment(k=14)))
    user.set(user.line("2")[TICK], True)
    user.set("Segments", 12)
    user.set(user.line("13")[TICK], True)
    user.press("Merge ticked")
    assert user.panel.segments.labels.equals(small.segment(k=14).labels.replace(13, 2))
