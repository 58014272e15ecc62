"""A stored study gives the segments that it was reported with, whatever the defaults have become.

The folders in format_1 were written by release 0.1.0, and are never made again.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import clusterlab as cl
from clusterlab.analysis import fits as store
from clusterlab.analysis.assignment import fingerprint
from clusterlab.core.settings import DataSettings, PrepareOptions
from clusterlab.data import View, loading, selection, views
from clusterlab.report.folder import write_study
from clusterlab.steps.solution import Solution
from clusterlab.study import Segments
from clusterlab.text import naming

FORMAT_1 = Path(__file__).parents[1] / "model" / "format_1"
FOLDERS = ["recommended", "merged", "categories"]
EXPECTED = pd.read_csv(FORMAT_1 / "members_segments.csv")
NUMBERS = {"age", "spend", "rating"}
QUICK = {"algorithms": ["kmeans", "ward"], "k": "2-5"}

pytestmark = pytest.mark.filterwarnings("error:The segments are found afresh")


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "old"))


@pytest.fixture
def later(monkeypatch):
    """Call it to become a release with another row order, scaling, choice of columns, role and way of naming."""

    def change():
        order, guess, scale = loading.order_rows, selection.guess, PrepareOptions(scale="range", skew=False)
        monkeypatch.setattr(loading, "order_rows", lambda *given: order(*given)[::-1])
        monkeypatch.setattr(DataSettings, "preparation", scale)
        roles = {"rating": "category", "plan": "identifier"}
        monkeypatch.setattr(
            selection, "guess", lambda name, *rest: replace(own := guess(name, *rest), role=roles.get(name, own.role))
        )
        monkeypatch.setattr(naming, "_options", lambda profile, vocabulary, segment: [f"Group {segment}"])

    return change


def save(segments, folder):
    folder.mkdir()
    write_study(segments.solution, folder, folder)
    segments.save(folder / "model.json")
    return folder


def edit(folder, section, **values):
    content = yaml.safe_load((folder / "study.yaml").read_text("utf-8"))
    (content[section] if section else content).update(values)
    (folder / "study.yaml").write_text(yaml.safe_dump(content), "utf-8")


def same(first, second):
    return first.table.equals(second.table) and first.names == second.names


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("name", FOLDERS)
def test_a_format_1_study_gives_what_it_gave_and_again_once_stored_anew(name, changed, later, tmp_path):
    if changed:
        later()
    segments, model = cl.Study.open(FORMAT_1 / name).segment(), cl.load(FORMAT_1 / name)
    assert segments.labels.tolist() == EXPECTED[name].tolist()
    baseline = segments.model.baseline.model_copy(update={"means": ()})  # of outcomes, which format 1 lacked
    assert segments.model.model_copy(update={"fingerprint": None, "baseline": baseline}) == model
    assert (segments.names, model.format, model.view) == (model.names, 2, "main")
    assert segments.solution.was_recommendation == (name == "recommended")

    again = cl.Study.open(save(segments, tmp_path / "again")).segment()
    assert same(again, segments) and again.solution.given == segments.solution.given
    assert again.solution.was_recommendation == (name == "recommended")
    written = yaml.safe_load((tmp_path / "again" / "study.yaml").read_text("utf-8"))
    assert (written["format"], set(written["settings"]["features"])) == (2, set(model.preparation.columns))
    assert written["choice"] is None if name == "recommended" else written["choice"]["view"] == "main"


@pytest.mark.parametrize("name", ["recommended", "merged"])
def test_every_step_works_on_a_stored_model(name, later, old, tmp_path):
    edit(old / name, "settings", **QUICK)
    later()
    study = cl.Study.open(old / name)
    segments = study.segment()
    assert segments.solution.spec.view == "stored main"
    steps = [study.summary(), study.verdict(), study.tuning(), study.sensitivity(), study.consensus()]
    assert all(step._repr_html_() for step in [*steps, segments.profile(), segments.typing_tool()])
    assert ("gives the segments" in study.tuning().dendrogram().heading) == (name == "merged")
    assert study.explore().segments.labels.equals(segments.labels)
    assert segments.merge([0, 1]).model.assign(old / "members.csv")["segment"].nunique() == segments.k - 1


def test_a_format_1_report_is_renewed_in_place(old, later, command):
    edit(old / "recommended", "settings", **QUICK)
    later()
    status, _, said = command("report", old / "recommended" / "study.yaml")
    assert (status, "those in model.json" in said) == (0, True)
    assert pd.read_csv(old / "recommended" / "segments.csv")["segment"].equals(EXPECTED["recommended"])
    summary = json.loads((old / "recommended" / "summary.json").read_text("utf-8"))
    assert [own["name"] for own in summary["segments"]] == list(cl.load(FORMAT_1 / "recommended").names.values())
    assert cl.Study.open(old / "recommended").segment().solution.was_recommendation
    assert command("excel", old / "recommended", "--out", old / "book.xlsx")[0] == 0
    assert cl.read(old / "book.xlsx", sheet="Assignments")["segment"].tolist() == EXPECTED["recommended"].tolist()


def test_format_1_without_its_model_builds_on_the_numbers(old):
    (old / "merged" / "model.json").unlink()
    edit(old / "merged", "settings", describe=["month"])
    study = cl.Study.open(old / "merged")
    assert set(study.settings.features) == NUMBERS
    assert study.segment().labels.equals(EXPECTED["merged"].rename("segment"))
    edit(old / "merged", "settings", ignore=["age", "spend"])
    assert set(cl.Study.open(old / "merged").settings.features) == {"rating", "sex", "plan", "churn"}


def test_format_1_scaled_by_the_standard_deviation_and_never_by_rank(old):
    edit(old / "recommended", "settings", prepare=True)
    assert cl.Study.open(old / "recommended").settings.preparation == PrepareOptions(scale="standard")
    assert cl.Study.open(old / "recommended", prepare={"scale": "auto"}).settings.preparation.scale == "auto"


def test_format_1_without_its_model_keeps_its_names_when_stored_anew(tmp_path):
    segments = cl.Study.open(FORMAT_1 / "study.yaml").segment()
    now, then = segments.model.preparation, cl.load(FORMAT_1 / "centres.json").preparation
    assert now.categories == then.categories  # but a cap is no longer one person's value
    assert [(own.column, own.weight, own.log) for own in now.numbers] == [
        (o.column, o.weight, o.log) for o in then.numbers
    ]
    assert same(cl.Study.open(save(segments, tmp_path / "out")).segment(), segments)


def test_an_option_changes_a_format_1_study_from_what_it_meant():
    study = cl.Study.open(FORMAT_1 / "merged", ignore="age", k=2, algorithms="kmeans")
    assert (set(study.settings.features), study.stored, study.segment().k) == (NUMBERS - {"age"}, None, 2)


@pytest.mark.parametrize("values", [{"k": [2]}, {"features": ["age", "spend"]}, {"algorithms": ["ward"]}])
def test_a_plain_edit_to_format_1_is_not_overridden(old, values):
    edit(old / "recommended", "settings", **QUICK | values)
    with pytest.warns(UserWarning, match="found afresh"):
        segments = cl.Study.open(old / "recommended").segment()
    assert segments.model.rule != cl.load(old / "recommended").rule and not segments.solution.was_recommendation


@pytest.mark.parametrize("intruder", ["merged/model.json", "centres.json", "members.csv"])
def test_another_studys_model_or_a_damaged_one_is_passed_over(old, intruder):
    shutil.copy(old / intruder, old / "recommended" / "model.json")
    edit(old / "recommended", "settings", describe=["month"])
    with pytest.warns(UserWarning, match="found afresh"):
        assert set(cl.Study.open(old / "recommended").settings.features) == NUMBERS


def test_names_do_not_land_on_a_like_model_of_other_segments(old, later):
    later()
    other = cl.Study(old / "members.csv", features=["age", "spend", "plan", "sex"], roles={"plan": "category"})
    other.segment(4, "kmeans").save(old / "categories" / "model.json")
    edit(old / "categories", "settings", roles={"plan": "category"})
    with pytest.warns(UserWarning, match="found afresh"), pytest.raises(cl.ClusterlabError, match="other segments"):
        cl.Study.open(old / "categories").segment()


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({}, ()),
        ({}, (4, "gmm")),
        ({"features": ["age", "spend"]}, (None, "hdbscan")),
        ({"distance": "gower"}, (3, "average")),
        ({"features": ["age", "spend", "rating"], "prepare": {"pca": 2}}, (3, "ward")),
    ],
)
def test_a_study_stored_today_opens_today_and_later(options, asked, later, tmp_path):
    segments = cl.Study(FORMAT_1 / "members.csv", **QUICK | options).segment(*asked)
    segments = segments.rename({1: "Ours"}) if asked else segments
    today = cl.Study.open(save(segments, tmp_path / "out")).segment()
    assert same(today, segments) and today.solution.spec == segments.solution.spec
    assert today.solution.is_recommendation == (not asked)
    later()
    opened = cl.Study.open(tmp_path / "out").segment()
    assert same(opened, segments) and opened.model == segments.model


def test_a_model_stands_when_its_algorithm_finds_other_segments(monkeypatch, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=list("xyz"))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    segments = cl.Study(tmp_path / "rows.csv", prepare=False).segment(4, "ward").merge([0, 1], "Ours")
    folder = save(segments, tmp_path / "out")
    monkeypatch.setitem(cl.algorithms.ALGORITHMS, "ward", replace(cl.algorithms.ALGORITHMS["single"], name="ward"))
    by_rule = cl.Study.open(folder).segment()
    assert by_rule.names == segments.names and 0 < (by_rule.labels != segments.labels).mean() <= 0.02
    segments.table.to_csv(folder / "segments.csv")
    assert same(cl.Study.open(folder).segment(), segments)
    segments.table.head(50).to_csv(folder / "segments.csv")
    assert same(cl.Study.open(folder).segment(), by_rule)


def test_a_segment_that_a_new_sample_misses_is_kept(monkeypatch, tmp_path):
    rows = np.r_[np.random.default_rng(0).normal(size=(400, 2)), [[40, 40]]]
    pd.DataFrame(rows, columns=["x", "y"]).to_csv(tmp_path / "rows.csv", index=False)
    segments = cl.Study(tmp_path / "rows.csv", prepare=False).segment(2, "single")
    save(segments, tmp_path / "out")
    monkeypatch.setattr(store, "_sample", lambda *_: np.flatnonzero(segments.solution.labels == 0)[:100])
    assert cl.Study.open(tmp_path / "out").segment().sizes.tolist() == [400, 1]


def test_the_fingerprint_does_not_depend_on_the_order_of_the_rows(monkeypatch):
    def found(table, k=3):
        solution = cl.Study(table, features=sorted(NUMBERS)).segment(k, "ward").solution
        return fingerprint(solution.fits, solution.spec)

    table, order = cl.read(FORMAT_1 / "members.csv"), loading.order_rows
    first = found(table)
    monkeypatch.setattr(loading, "order_rows", lambda *given: order(*given)[::-1])
    assert first == found(table) == found(table.iloc[::-1]) != found(table, 4)


@pytest.fixture
def members():
    return cl.Study(FORMAT_1 / "members.csv", features=sorted(NUMBERS), **QUICK)


@pytest.mark.parametrize("asked", [(), (4, "ward")])
def test_an_edit_sets_the_model_and_the_choice_aside(members, asked, tmp_path):
    edit(save(members.segment(*asked), tmp_path / "out"), "settings", k=2)
    assert cl.Study.open(tmp_path / "out").segment().k == 2


@pytest.mark.parametrize("values", [{"k": 2}, {"features": ["age", "spend"]}, {"weights": {"age": 9}}])
def test_an_edit_never_loses_or_moves_names_in_silence(members, values, tmp_path):
    folder = save(members.segment(4, "ward").rename({0: "Ours"}), tmp_path / "out")
    edit(folder, "settings", describe=["churn"])
    assert cl.Study.open(folder).segment().names[0] == "Ours"
    edit(folder, "settings", **values)
    with pytest.raises(cl.ClusterlabError, match="other segments"):
        cl.Study.open(folder).segment()


def test_names_and_labels_may_be_edited_and_the_choice_deleted(members, later, tmp_path):
    segments = members.segment(4, "ward").rename({0: "Ours", 1: "Theirs"})
    folder = save(segments, tmp_path / "out")
    later()
    edit(folder, "choice", names={0: "Mine", 1: "Theirs"})
    edit(folder, "settings", title="Another", k="2-5")
    study = cl.Study.open(folder)
    assert study.segment().names == segments.names | {0: "Mine"}
    assert study.changed(labels={"age": "Years"}).segment().names[2] == "Group 2"
    edit(folder, "choice", names={0: "Mine"})
    assert cl.Study.open(folder).segment().names[1] == "Group 1"
    assert cl.Study.open(folder).segment().labels.equals(segments.labels)
    edit(folder, None, choice=None)
    assert cl.Study.open(folder).segment().solution.is_recommendation


def test_a_setting_that_is_newer_than_the_file_is_no_edit(members, monkeypatch, tmp_path):
    dump = cl.core.settings.Settings.model_dump
    with monkeypatch.context() as earlier:
        earlier.setattr(
            cl.core.settings.Settings,
            "model_dump",
            lambda *given, **how: {name: own for name, own in dump(*given, **how).items() if name != "min_share"},
        )
        folder = save(members.segment(4, "ward"), tmp_path / "out")
    content = yaml.safe_load((folder / "study.yaml").read_text("utf-8"))
    del content["settings"]["min_share"]
    edit(folder, None, **content)
    assert cl.Study.open(folder).context.reopened


def test_the_view_is_recorded_for_a_refit_and_a_refresh(members, monkeypatch, tmp_path):
    monkeypatch.setitem(views.PREPARE, "raw", lambda own: View.of(own.dataset, PrepareOptions(scale="none")))
    segments = Segments(Solution.of(members.context, store.Spec("kmeans", 3, view="raw"))).rename({0: "Ours"})
    folder = save(segments, tmp_path / "out")
    assert members.refresh(folder).segments.model.view == "raw"
    (folder / "model.json").unlink()
    assert same(cl.Study.open(folder).segment(), segments)
