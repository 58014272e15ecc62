"""However a run ends, earlier outputs stay whole, no kernel is left, and the user is told why."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import clusterlab as cl
from clusterlab import algorithms
from clusterlab.core import geometry
from clusterlab.report.folder import LOCK, SEGMENTS, claimed

EARLIER = {
    "mine.html": b"<!-- Made by clusterlab -->",
    "segments.csv": b"row,segment,segment_name,confidence\n",
    "notes.txt": b"the user's own",
}


@pytest.fixture
def folder(tmp_path):
    """An earlier report, which must be just the same after the test."""
    out = tmp_path / "out"
    out.mkdir()
    for name, content in EARLIER.items():
        (out / name).write_bytes(content)
    yield out
    assert {path.name: path.read_bytes() for path in out.iterdir()} == EARLIER
    assert not [
        child for child in psutil.Process().children(recursive=True) if "clusterlab.report.launch" in child.cmdline()
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("1 / 0", r"cell that starts `1 / 0`\. ZeroDivisionError"),
        ("class Broken:\n    def _repr_html_(self): raise KeyError('shown')\nBroken()", "KeyError"),
        ("import os; os._exit(3)", r"kernel died\. Its exit status was 3\. Did a cell call exit"),
        ("import os; os.kill(os.getpid(), 9)", "killed it, as it does when memory runs out"),
        ("import ipywidgets\nipywidgets.interact(lambda x: 1 / x, x=0)", "in a widget. ZeroDivisionError"),
    ],
    ids=["error", "error while displaying", "exit", "killed kernel", "error that a widget swallows"],
)
def test_a_failing_notebook(study, notebook, folder, cell, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        study.report(folder, template=notebook(cell))


def test_a_kernel_that_cannot_start_gives_its_own_error(study, notebook, folder, tmp_path, monkeypatch):
    (tmp_path / "broken").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "broken")
    (tmp_path / "broken" / "zmq.py").write_text("raise ImportError('half installed')", encoding="utf-8")
    with pytest.raises(cl.ClusterlabError, match="Its last error was: ImportError: half installed") as raised:
        study.report(folder, template=notebook())
    assert "memory" not in str(raised.value)


def test_no_reply_is_lost_among_the_messages_of_widgets(study, notebook, folder):
    cells = ["import ipywidgets\nipywidgets.interact(lambda x: x, x=0)"] * 100
    with pytest.raises(cl.ClusterlabError, match="cell that starts `1 / 0`"):
        study.report(folder, template=notebook(*cells, "1 / 0"))


@pytest.fixture
def stuck(shoppers, notebook, folder, tmp_path):
    """A run of the command, and its kernel, in a cell that would take two minutes."""
    shoppers.to_csv(tmp_path / "shoppers.csv", index=False)
    (tmp_path / "temporary").mkdir()
    mine = notebook(
        "import os, sys, time\nprint('\\nkernel', os.getpid(), file=sys.stderr, flush=True)\ntime.sleep(120)"
    )
    command = [sys.executable, "-m", "clusterlab", "report", tmp_path / "shoppers.csv", "--out", folder]
    command += ["--template", mine, "--algorithms", "kmeans", "--k", "3"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as run:
        kernel = psutil.Process(int(next(line for line in run.stderr if line.startswith("kernel")).split()[1]))
        yield run
        run.kill()
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while kernel.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, "the kernel is still running"
            time.sleep(0.05)
    assert not list((tmp_path / "temporary").iterdir()), "the staged rows are left behind"


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_and_a_second_run_meanwhile(study, stuck, folder, stop):
    with pytest.raises(cl.ClusterlabError, match="Another report"):
        study.report(folder)
    stuck.send_signal(stop)
    assert stuck.communicate(timeout=60)[1].strip() == "Interrupted. No file is left half written."
    assert stuck.returncode == 130


def test_a_killed_command_takes_its_kernel_with_it_and_blocks_no_later_run(stuck, folder):
    stuck.kill()
    stuck.wait()
    with claimed(folder):
        assert (folder / LOCK).exists()


def test_an_interruption_while_fitting_leaves_no_new_folder(shoppers, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    study = cl.Study(shoppers)
    monkeypatch.setattr(algorithms, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        study.report(folder / "new" / "deeper")


def test_a_broken_page_template_is_explained(study, folder, tmp_path):
    (tmp_path / "edited" / "html").mkdir(parents=True)
    (tmp_path / "edited" / "html" / "index.html.j2").write_bytes(b"\n{% if %}")
    with pytest.raises(cl.ClusterlabError, match="has a fault at line 2"):
        study.report(folder, templates=tmp_path / "edited")


def test_an_input_is_never_overwritten(shoppers, notebook, tmp_path):
    shoppers.to_csv(tmp_path / SEGMENTS, index=False)
    with pytest.raises(cl.ClusterlabError, match="overwrite an input"):
        cl.Study(tmp_path / SEGMENTS).report(tmp_path)
    with pytest.raises(cl.ClusterlabError, match="overwrite an input"):
        cl.Study(shoppers).report(tmp_path, template=notebook())


def test_compiled_code_is_not_saved_to_a_full_disk(monkeypatch):
    def twice(value):
        return 2 * value

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    compiled = geometry.kernel(twice)
    assert (compiled(2), compiled.stats.cache_path) == (4, None)


def test_running_out_of_memory_is_one_line(command, monkeypatch, tmp_path):
    monkeypatch.setattr("clusterlab.data.loading.load", lambda *_: bytearray(2**62))
    status, _, errors = command("report", tmp_path / "large.csv", "--out", tmp_path / "out")
    assert (status, errors.count("\n"), errors.startswith("Error: Memory ran out")) == (1, 1, True)
