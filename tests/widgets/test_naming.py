import re

import ipywidgets as w
import pytest

import clusterlab as cl

pytestmark = pytest.mark.usefixtures("drawings")
TICK, NAME = range(2)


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


def test_a_name_in_use_is_refused_and_an_empty_one_is_automatic(use, small):
    user, automatic = use(cl.widgets.SegmentsPanel(small)), small.segment().names
    user.set(user.line("0")[NAME], "Ours")
    user.set(user.line("1")[NAME], "ours", problem="cannot both be called")
    assert user.line("1")[NAME].value == automatic[1]
    user.set(user.line("0")[NAME], "")
    assert user.line("0")[NAME].value == automatic[0]


def test_names_stay_with_their_own_fit(use, small):
    user = use(cl.widgets.Workbench(small, small.segment(k=4).rename({0: "Ours"})))
    user.set("k", 3)
    assert "Ours" not in user.panel.segments.names.values()
    user.set("k", 4)
    assert user.panel.segments.names[0] == "Ours"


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
