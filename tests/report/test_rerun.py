"""A second report into a folder loses none of the analyst's work, and leaves no page beside another model."""

import errno
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import clusterlab as cl
from clusterlab.report import rerun
from clusterlab.report.folder import claimed

OPTIONS = {"algorithms": "kmeans", "k": 4, "ignore": ["email", "pay:ward"]}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def table(shoppers):
    rows = np.arange(len(shoppers))
    private = {"email": [f"canary{row}@x.com" for row in rows], "pay": 77_000.5 + rows, "ward": "canary ward"}
    return shoppers.drop(columns="customer_id").assign(**private)


@pytest.fixture(scope="module")
def named(table, tmp_path_factory):
    study = cl.Study(table, **OPTIONS)
    segments = study.segment().merge([2, 3], "Both").rename({0: "Ours"}).annotate(0, story="Told.", action="Act.")
    return study.report(tmp_path_factory.mktemp("named"), segments, template="summary").parent


@pytest.fixture
def folder(named, tmp_path):
    return shutil.copytree(named, tmp_path / "out")


def test_the_same_segments_keep_their_names_merges_and_stories(table, folder):
    page = cl.Study(table[::-1], **OPTIONS).report(folder, template="summary").read_text("utf-8")
    assert all(words in page for words in ("Ours", "Both", "Told.", "Act."))
    assert cl.Study.open(folder).segment().solution.given == {0: "Ours", 2: "Both"}


def test_new_words_come_first_and_the_rest_stay(table, folder):
    segments = cl.Study(table, **OPTIONS).segment().merge([2, 3]).rename({1: "Both"}).annotate(1, story="New.")
    kept = rerun.with_stored_work(segments.solution, folder, False)
    assert kept.given == {0: "Ours", 1: "Both"}
    assert [own.story for _, own in sorted(kept.annotations.items())] == ["Told.", "New."]
    erased = cl.Study.open(folder).segment().annotate(0, story="", action="")
    assert not rerun.with_stored_work(erased.solution, folder, False).annotations


@pytest.mark.parametrize("change", [lambda rows: (rows, 5), lambda rows: (rows[20:], 4)], ids=["k", "data"])
def test_other_segments_are_refused_where_they_would_erase_names(table, folder, change):
    (rows, k), before = change(table), contents(folder)
    with pytest.raises(cl.ClusterlabError, match="would be lost"):
        cl.Study(rows, **OPTIONS | {"k": k}).report(folder, template="summary")
    assert contents(folder) == before


def test_no_page_is_left_beside_another_model(folder, command, notebook):
    record = yaml.safe_load((folder / "study.yaml").read_text("utf-8"))
    (folder / "study.yaml").write_text(yaml.safe_dump(record | {"choice": None}), "utf-8")
    shutil.copy(folder / "summary.html", folder / "last spring.html")
    before, run = contents(folder), ("report", folder, "--k", "6", "--template")
    assert "summary.html and summary.ipynb in" in command(*run, "tuning")[2]
    assert contents(folder) == before
    assert command(*run, notebook(), "--replace")[0] == 0
    assert sorted(path.stem for path in folder.glob("*.html")) == ["last spring", "mine"]
    assert len(cl.load(folder).names) == 6


@pytest.mark.parametrize("digests", [True, False])
def test_an_edited_k_is_never_ignored_in_silence(folder, digests):
    record = yaml.safe_load((folder / "study.yaml").read_text("utf-8"))
    record["settings"]["k"], record["digests"] = 6, record["digests"] if digests else {}
    (folder / "study.yaml").write_text(yaml.safe_dump(record), "utf-8")
    with pytest.raises(cl.ClusterlabError, match="delete `choice`") if digests else pytest.warns(match="outside its"):
        cl.Study.open(folder).segment()


@pytest.mark.filterwarnings("error")
def test_no_file_holds_an_ignored_column_and_the_study_still_opens(table, named):
    assert list(pd.read_parquet(named / "data.parquet")) == list(table.columns[:-3])
    assert not [name for name, raw in contents(named).items() if b"canary" in raw or b"77000.5" in raw]
    for study in (cl.Study.open(named), cl.Study.open(named, data=table)):
        assert study.context.reopened and study.segment().names[0] == "Ours"
    assert len(cl.Study.open(named, k=2).segment().names) == 2


def test_a_column_that_is_ignored_later_leaves_the_copy(folder, notebook):
    cl.Study.open(folder, ignore=[*OPTIONS["ignore"], "age"]).report(folder, template=notebook(), replace=True)
    assert {"age", "email"}.isdisjoint(pd.read_parquet(folder / "data.parquet"))
    assert cl.Study.open(folder).context.reopened


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
@pytest.mark.parametrize("lacking", ["fcntl.flock", "os.fchmod"])
def test_a_drive_without_locks_or_modes_can_be_written_to(tmp_path, monkeypatch, lacking, code):
    def unsupported(*_, **__):
        raise OSError(code, os.strerror(code))

    pytest.importorskip("fcntl", reason="simulates a POSIX network drive")
    monkeypatch.setattr(lacking, unsupported)
    with claimed(tmp_path):
        (tmp_path / "report.html").touch()
    assert list(contents(tmp_path)) == ["report.html"]
