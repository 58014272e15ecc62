"""What a report's kernel does before its first cell."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from clusterlab.core.garbage import collect_seldom
from clusterlab.core.threads import STAGE_VARIABLE

CALLER_LOCK = "caller.lock"  # in the stage. The system releases it however the caller ends


def prepare() -> None:
    """Do the slow imports while the caller is still fitting."""
    stage = os.environ[STAGE_VARIABLE]
    threading.Thread(target=_end_with_caller, args=[stage], daemon=True).start()
    collect_seldom()
    del os.environ["PYTHONPATH"]  # it was for this interpreter, and would break any other that a cell starts
    sys.path.append("")  # a notebook may import from the current folder, but nothing there may pass for a library

    # With no writable home, matplotlib makes a temporary folder, which a kernel that is killed would leave behind.
    tempfile.tempdir = stage
    try:
        for name in ("clusterlab.study", "clusterlab.plot", "matplotlib.backends.backend_svg", "seaborn"):
            import_module(name)
    finally:
        tempfile.tempdir = None
    import_module("clusterlab.scores").score([[0], [1], [3]], [0, 0, 1], "r2")  # sets numba up


def _end_with_caller(stage: str) -> None:
    """If the caller is killed, leave neither this process nor the staged rows.

    ipykernel's own watch would leave the rows, and can miss a caller that died while the kernel was starting.
    """
    try:
        FileLock(Path(stage, CALLER_LOCK)).acquire()
        shutil.rmtree(stage, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)  # the kernel leads a group, with whatever its cells started
    finally:
        os._exit(1)
