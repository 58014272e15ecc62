"""A report replaces only its own files, and all of them or none."""

import errno
import json
import os
import shutil
import stat
import sys
from pathlib import Path

import nbformat
import pytest

import clusterlab as cl
from clusterlab.io import writing
from clusterlab.report.folder import CHANGES, DATA, IGNORED, MOVES, check_replaceable, publish

OUTPUTS = ["report.html", "report.ipynb", "study.yaml", "model.json", "segments.csv", "summary.json", DATA]
THEIRS = {
    ".html": b"<!DOCTYPE html><title>Our clusterlab results</title>",
    ".ipynb": b'{"cells": [{"source": "import clusterlab"}], "metadata": {}}',
    ".yaml": b"format: 1\nname: A trial\n",
    ".json": b'{"format": 1, "rows": 20}',
    ".csv": b"row,segment\n0,1\n",
    ".parquet": b"PAR1",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def page(study, tmp_path_factory):
    """A report of a frame, in a folder where the user had files already."""
    folder = tmp_path_factory.mktemp("folder") / "été 収入"
    folder.mkdir()
    (folder / IGNORED).write_bytes(b"*.log\r\nsecret")
    nbformat.write(nbformat.v4.new_notebook(), folder.with_name("report.ipynb"))
    return study.report(folder, template=folder.with_name("report.ipynb"))


@pytest.fixture
def staged(tmp_path):
    """New files, and a folder with earlier ones of some of the names."""
    stage, folder = tmp_path / "stage", tmp_path / "out"
    for place, names in {stage: "abc", folder: "acz"}.items():
        place.mkdir()
        for name in names:
            (place / name).write_text(f"{name} in {place.name}", encoding="utf-8")
    return stage, folder


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_file_of_the_users_own_is_never_replaced(study, tmp_path, name):
    (tmp_path / name).write_bytes(THEIRS[Path(name).suffix])
    with pytest.raises(cl.ClusterlabError, match=f"{name} was not written by a report"):
        study.report(tmp_path)
    assert contents(tmp_path) == {name: THEIRS[Path(name).suffix]}


def test_our_own_files_are_known_even_after_everyday_edits(page, study, tmp_path):
    folder = shutil.copytree(page.parent, tmp_path / "copy")
    assert set(contents(folder)) == {*OUTPUTS, IGNORED}
    notebook = json.loads((folder / "report.ipynb").read_bytes())
    notebook["cells"] = [nbformat.v4.new_markdown_cell("x" * 5_000_000)]
    nbformat.write(nbformat.from_dict(notebook), folder / "report.ipynb")
    (folder / "study.yaml").write_bytes(b"# Checked\n" + (folder / "study.yaml").read_bytes())
    refreshed = study.refresh(folder / "model.json")
    refreshed.to_html(folder / CHANGES)
    writing.write([writing.by_row(refreshed.rows, None)], folder / MOVES)
    check_replaceable(folder.iterdir())

    (folder / DATA).write_bytes(b"PAR1")
    with pytest.raises(cl.ClusterlabError, match="not written by a report"):
        check_replaceable([folder / DATA])


def test_a_gitignore_keeps_its_lines(page):
    assert page.with_name(IGNORED).read_bytes() == b"*.log\r\nsecret\ndata.parquet\n"


def test_a_notebook_shows_the_path_as_a_link_from_its_own_folder(page, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", str(page.parent.with_name("analysis.ipynb")))
    assert 'href="%C3%A9t%C3%A9%20%E5%8F%8E%E5%85%A5/report.html"' in page._repr_html_()
    assert isinstance(page, Path) and page == Path(os.fspath(page))
    assert page.with_name("model.json")._repr_html_() is None


@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "In use"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("moves", range(6))
def test_whichever_move_fails_the_earlier_files_all_come_back(staged, monkeypatch, moves, error):
    stage, folder = staged
    earlier, rename, turns = contents(folder), Path.rename, iter(range(6))

    def failing(path, target):
        if next(turns) == moves:
            raise error
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises((cl.ClusterlabError, KeyboardInterrupt)):
        publish(stage, folder, list("abc"))
    assert contents(folder) == earlier


def test_a_disk_that_fills_while_publishing(staged, monkeypatch):
    stage, folder = staged
    earlier, copy = contents(folder), shutil.copyfile

    def until_full(source, target):
        copy(source, target)
        if source.name == "c":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", until_full)
    with pytest.raises(cl.ClusterlabError, match="No space left"):
        publish(stage, folder, list("abc"))
    assert contents(folder) == earlier


@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX mode")
def test_a_private_file_stays_private(staged):
    stage, folder = staged
    (folder / "a").chmod(0o600)
    publish(stage, folder, list("abc"))
    assert contents(folder) == contents(stage) | {"z": b"z in out"}
    assert stat.S_IMODE((folder / "a").stat().st_mode) == 0o600
