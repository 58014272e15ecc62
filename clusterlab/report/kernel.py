"""Running a notebook with papermill, in the caller's own interpreter."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import KernelManager

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.garbage import collect_seldom
from clusterlab.core.work import STAGE_VARIABLE
from clusterlab.report.notebooks import Notebook, Template

WARM_UP = f"__import__({__name__!r}, fromlist=['warm_up']).warm_up()"


class _Manager(KernelManager):
    """Remembers its clients, whose sockets papermill leaves open when it is handed a kernel."""

    clients: tuple[Any, ...] = ()

    def client(self, **options: Any) -> Any:
        self.clients += (super().client(**options),)
        return self.clients[-1]


def warm_up() -> None:
    """Run in the kernel, before the first cell."""
    collect_seldom()
    for name in ("clusterlab.study", "clusterlab.plot", "matplotlib.backends.backend_svg", "seaborn"):
        import_module(name)
    import_module("clusterlab.scores").score([[0], [1], [3]], [0, 0, 1], "r2")  # sets numba up


@contextmanager
def started(stage: Path) -> Iterator[KernelManager]:
    """A kernel that does its imports while the caller fits, and is stopped however the run ends."""
    manager = _Manager(
        kernel_name=NATIVE_KERNEL_NAME,
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # or another environment's "python3" could win
        client_class="jupyter_client.asynchronous.AsyncKernelClient",
        connection_file=str(stage / "kernel.json"),
    )
    environment = {**os.environ, STAGE_VARIABLE: str(stage), "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    try:
        manager.start_kernel(
            env=environment,
            extra_arguments=["--HistoryManager.enabled=False", f"--IPKernelApp.exec_lines={WARM_UP}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        yield manager
    finally:
        if manager.has_kernel:
            manager.shutdown_kernel(now=True)
        for client in manager.clients:
            client.stop_channels()


def execute(template: Template, parameters: Mapping[str, Any], manager: KernelManager) -> Notebook:
    """Run every cell. What a cell writes to stderr, progress bars included, is passed on as it comes."""
    import papermill
    from nbclient.exceptions import DeadKernelError

    notebook = template.notebook
    notebook.metadata.kernelspec = {"name": NATIVE_KERNEL_NAME, "display_name": "Python 3", "language": "python"}
    loggers = [logging.getLogger(name) for name in ("papermill", "papermill.translators")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)  # each failure is reported below, once
        return papermill.execute_notebook(
            notebook, None, dict(parameters), km=manager, progress_bar=False, stderr_file=sys.stderr, allow_errors=False
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == ClusterlabError.__name__:
            raise ClusterlabError(error.evalue) from None
        line = next((line for line in error.source.splitlines() if line.strip()), "")
        problem = " ".join(f"{error.ename}: {error.evalue}".split())
        raise ClusterlabError(
            f"The {template.name} notebook failed in the cell that starts `{line}`. {problem}"
        ) from error
    except (DeadKernelError, RuntimeError):
        if manager.is_alive():
            raise
        raise ClusterlabError(
            f"The kernel died while running the {template.name} notebook. Did memory run out?"
        ) from None
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
