import base64
import json
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.cluster import Birch

import clusterlab as cl

pytestmark = pytest.mark.usefixtures("drawings")
HOSTILE = ["<img src=x onerror=alert(1)>", 'it\'s """ \\ {x} $a$', "'); raise SystemExit #", "収入: [1]"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hostile(shoppers):
    return shoppers.rename(columns=dict(zip(["age", "visits", "yearly_spend", "region"], HOSTILE, strict=True)))


def run(user, **scope):
    """Run the code on screen, but for its last line, which builds the report."""
    *lines, last = user.code("python").splitlines()
    assert last.startswith("study.report(")
    exec("\n".join(lines), scope)
    assert scope["segments"].table.equals(user.panel.segments.table)
    return scope


def test_code_and_yaml_give_the_choice_again_whatever_the_names(use, hostile):
    hostile.to_csv("o'clock {x}.csv", index=False)
    user = use(cl.Study("o'clock {x}.csv", algorithms=["kmeans"], k=range(2, 8)).explore())
    user.press("Show code")
    user.tab("Data")
    user.change(HOSTILE[0], "Use", "describes")
    assert "<img src=x" not in user.html
    user.change(HOSTILE[1], "Weight", "1.5")
    user.set("Block", HOSTILE[0])
    user.prepare("Scale", "robust")
    assert "<img src=x" not in user.html
    user.tab("Tuning")
    user.set("Algorithm", "gmm")
    user.set("k", 6)
    user.set("covariance", "tied")
    user.tab("Segments")
    for number in "14":
        user.set(user.line(number)[0], True)
    user.press("Merge ticked")
    for number, name in zip("0125", HOSTILE, strict=True):
        user.set(user.line(number)[1], name)
        user.set(user.line(number)[2], name)
    user.set("Title", HOSTILE[2])
    user.tab("Candidates")
    assert "<img src=x" not in user.html
    user.tab("Segments")
    user.view("Rows")
    assert "<img src=x" not in user.html
    assert not [own for own in user.visible() if any(name in getattr(own, "description", "") for name in HOSTILE)]

    assert run(user)["study"].settings == user.panel.study.settings.changed(title=HOSTILE[2])
    assert set(HOSTILE) <= set(user.panel.segments.names.values())
    stored = Path("reports/o'clock {x}/study.yaml")
    stored.parent.mkdir(parents=True)
    stored.write_text(user.code("yaml"), encoding="utf-8")
    assert cl.Study.open(stored).segment().table.equals(user.panel.segments.table)


def test_the_report_is_of_the_choice_on_screen_and_stores_the_yaml_shown(use, small):
    user = use(cl.widgets.ReportPanel(small, small.segment(4, "ward").merge([1, 2], HOSTILE[0])))
    user.set("Folder", "out #1")
    user.set("Title", "Our shoppers")
    user.press("Show code")
    user.press("Build report")
    summary = json.loads(Path("out #1/summary.json").read_text(encoding="utf-8"))
    assert (summary["algorithm"], summary["k"], summary["segments"][1]["name"]) == ("ward", 3, HOSTILE[0])
    assert pd.read_csv("out #1/segments.csv")["segment"].tolist() == user.panel.segments.labels.tolist()
    assert "<h1>Our shoppers</h1>" in Path("out #1/report.html").read_text(encoding="utf-8")
    assert Path("out #1/study.yaml").read_text(encoding="utf-8") == user.code("yaml")
    assert "Share that file only" in user.text and "<img src=x" not in user.html
    download = re.search(r'download="report.html" href="[^,]*,(.*?)"', user.html)[1]
    assert base64.b64decode(download) == Path("out #1/report.html").read_bytes()

    user.panel.segments = small.segment(3, "kmeans")
    assert "have changed since this report was built" in user.text
    other = use(cl.widgets.ReportPanel(small))
    other.set("Folder", "out #1")
    other.press("Build report", problem="names")  # another workbench would lose this one's work
    user.press("Build report")
    assert "have changed" not in user.text
    assert cl.Study.open("out #1").segment().table.equals(user.panel.segments.table)


@pytest.mark.parametrize(("folder_name", "problem"), [(" ", "Name a folder"), ("taken/below", "taken")])
def test_a_bad_folder_is_reported_and_the_button_comes_back(use, small, folder_name, problem):
    Path("taken").touch()
    user = use(cl.widgets.ReportPanel(small))
    user.set("Folder", folder_name)
    user.press("Build report", problem=problem)
    assert not user.control("Build report").disabled and "is saved in" not in user.text


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        ({"k": [3, 5]}, {}),
        ({"k": 3}, {"algorithm": "hdbscan"}),
        ({"k": 3, "parameters": {"dbscan": {"eps": 0.7}}}, {"algorithm": "dbscan", "eps": None}),
        ({"k": 3, "distance": "gower", "algorithms": ["average"], "random_state": 7, "units": {"age": "years"}}, {}),
    ],
)
def test_code_for_a_frame_reproduces_other_kinds_of_choice(use, shoppers, options, choice):
    study = cl.Study(shoppers, **options)
    user = use(cl.widgets.ReportPanel(study, study.segment(**choice)))
    user.press("Show code")
    assert run(user, data=shoppers)["study"].settings == study.settings


def test_code_calls_a_frame_what_the_notebook_does(use, small, shoppers, monkeypatch):
    for name, value in {"_": shoppers, "data": shoppers.assign(age=1), "clients": shoppers}.items():
        monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
    user = use(cl.widgets.ReportPanel(small))
    user.press("Show code")
    assert run(user, clients=shoppers)["study"].settings == small.settings


def test_code_for_an_unguided_fit_of_a_guided_study(use, small, shoppers):
    study = small.changed(outcome="visits", guided=True)
    user = use(cl.widgets.ReportPanel(study, study.segment(4, "ward", view="main")))
    user.press("Show code")
    assert run(user, data=shoppers)["segments"].solution.spec.view == "main"


def test_code_keeps_annotations(use, study, shoppers):
    segments = study.segment().annotate(1, story="They're 'new'.", action="Call.")
    user = use(cl.widgets.ReportPanel(study, segments))
    user.press("Show code")
    assert run(user, data=shoppers)["segments"].solution.annotations == segments.solution.annotations


def test_code_asks_for_your_own_clusterers(use, shoppers):
    user = use(cl.widgets.ReportPanel(cl.Study(shoppers, algorithms=[Birch(threshold=0.8)], k=3)))
    user.press("Show code")
    assert run(user, data=shoppers, clusterers={"Birch": Birch(threshold=0.8)})["segments"].algorithm == "Birch"


@pytest.mark.parametrize("view", ["main", "numbers", "ranks"])
def test_the_view_is_kept_through_every_move_and_is_in_the_code(use, small, shoppers, view):
    user = use(small.explore())
    user.press("Show code")
    user.tab("Tuning")
    user.set("View", view)
    moves = [("k", 3, view), ("Algorithm", "gmm", view), ("covariance", "tied", view), ("Algorithm", "lca", "levels")]
    moves += [("k", 2, "levels"), ("Algorithm", "kmeans", view), ("Algorithm", "dbscan", "main")]
    for control, value, expected in [*moves, ("Algorithm", "ward", view)]:
        user.set(control, value)
        assert user.panel.segments.solution.spec.view == user.control("View").value == expected
        run(user, data=shoppers)


def test_a_stored_view_is_kept_and_its_code_opens_the_stored_study(use):
    user = use(cl.Study.open(Path(__file__).parents[1] / "model" / "format_1" / "study.yaml").explore())
    named = user.panel.segments
    user.press("Show code")
    user.tab("Tuning")
    run(user)
    for control, value in [("k", 3), ("Algorithm", "lca"), ("Algorithm", "ward"), ("Algorithm", "kmeans"), ("k", 5)]:
        user.set(control, value)
        assert user.control("View").value == ("levels" if value == "lca" else "stored main")
        run(user)
    assert user.panel.segments.table.equals(named.table)
    user.tab("Data")
    user.prepare("Scale", "robust")
    assert user.panel.segments.solution.spec.view == "main"
