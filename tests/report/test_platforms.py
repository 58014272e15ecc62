"""Reports on machines that are set up otherwise than a laptop."""

import asyncio
import errno
import os
import subprocess
import sys
import venv

import pytest

import clusterlab as cl

SPOILERS = {
    "ipython_config.py": "c.IPKernelApp.kernel_class = 'google.colab._kernel.Kernel'",
    "ipython_kernel_config.json": '{"IPKernelApp": {"kernel_class": "absent.Kernel"}}',
    "startup/first.py": "import os; os._exit(1)",
}
SOCKETS = """
import os, psutil, stat
own = psutil.Process()
ports = {link.laddr.port for link in own.net_connections("tcp") if link.status == "LISTEN"}
folders = {os.path.dirname(link.laddr) for link in own.net_connections("unix") if link.laddr}
print("ports", len(ports), "modes", {stat.filemode(os.stat(folder).st_mode) for folder in folders})
"""


def test_packages_that_come_by_pythonpath_and_a_platforms_own_ipython_settings(shoppers, notebook, tmp_path):
    venv.create(tmp_path / "bare", symlinks=os.name == "posix")
    for name, content in SPOILERS.items():
        (path := tmp_path / "bare" / "etc" / "ipython" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    (tmp_path / "target").mkdir()
    for package in (cl, __import__("clusterlab_templates")):
        (tmp_path / "target" / package.__name__).symlink_to(package.__path__[0])
    shoppers.to_csv(tmp_path / "shoppers.csv", index=False)
    mine = notebook(
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import pandas'], check=True)",
        "import clusterlab as cl\ncl.Study.open(data).summary()",
    )
    python = tmp_path / "bare" / ("bin" if os.name == "posix" else "Scripts") / "python"
    run = subprocess.run(
        [python, "-m", "clusterlab", "report", "shoppers.csv", "--out", "out", "--template", mine, "--k", "3"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "target"), *filter(None, sys.path)])},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
    assert "<table" in (tmp_path / "out" / "mine.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="lists a process's sockets as Linux gives them")
def test_only_this_user_can_reach_the_kernel(study, notebook, tmp_path, monkeypatch):
    (deep := tmp_path / ("long" * 40)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))  # too long a path for a socket
    page = study.report(tmp_path / "out", template=notebook(SOCKETS))
    # The one port is ipykernel's inbox for what child processes print: it sends nothing, and takes only with a secret.
    assert "ports 1 modes {'drwx------'}" in page.read_text(encoding="utf-8")


def test_a_report_leaves_asyncio_as_it_was(study, notebook, tmp_path):
    study.report(tmp_path / "out", template=notebook())
    assert asyncio.run.__module__ == "asyncio.runners"


def test_a_file_is_replaced_on_a_drive_without_modes(study, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    (tmp_path / "model.json").write_bytes(b"earlier")
    monkeypatch.setattr(os, "chmod", refuse)
    study.segment().save(tmp_path / "model.json")
    assert cl.load(tmp_path / "model.json").names == study.segment().names
