"""Running a notebook with papermill, in the caller's own interpreter and with none of the user's IPython settings."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty
from typing import Any

import zmq
from filelock import FileLock
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_core.utils import ensure_event_loop

from clusterlab.core.errors import ClusterlabError
from clusterlab.report import staging
from clusterlab.report.templates import Notebook

PATIENCE = 600  # seconds, for the kernel to start and for a finished cell's output to arrive. Cells have no limit
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
COMMAND = [
    *(sys.executable, "-P", "-m", "ipykernel", "-f", "{connection_file}"),
    "--IPKernelApp.ignore_cwd=True",
    "--IPKernelApp.exec_PYTHONSTARTUP=False",
    "--InteractiveShell.ast_node_interactivity=last_expr",
    "--HistoryManager.enabled=False",
]


class Kernel:
    """A kernel that starts at once and is stopped, however the run ends, on leaving `with`.

    Jupyter's clients are coroutines, which Ctrl-C would leave half done and which clash with a notebook's own event
    loop. So one thread does all the talking to the kernel, and the caller only waits.
    """

    def __init__(self, stage: Path) -> None:
        self._stage = stage
        self._alive = FileLock(stage / staging.CALLER_LOCK)
        self._thread = ThreadPoolExecutor(1)
        self._manager = _Manager(
            kernel_name=NATIVE_KERNEL_NAME,
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # or another environment's "python3" could win
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=str(stage / "kernel.json"),
            transport_encryption="auto" if zmq.has("curve") else "disabled",  # any local user can reach the ports
        )

    def __enter__(self) -> "Kernel":
        self._alive.acquire()
        try:
            result(self._thread.submit(self._start))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if process := getattr(self._manager.provisioner, "process", None):
            process.kill()  # which ends a cell that the thread is waiting for
        try:
            self._thread.submit(self._stop).result()
        finally:
            self._thread.shutdown()
            self._alive.release()

    def run(self, name: str, notebook: Notebook, parameters: Mapping[str, Any]) -> Future[Notebook]:
        """Begin to run every cell. What a cell writes to stderr, progress bars included, is passed on as it comes."""
        import_module("papermill")  # not on the thread, where it would race with the caller's next imports
        return self._thread.submit(self._execute, name, notebook, dict(parameters))

    def _start(self) -> None:
        ensure_event_loop(prefer_selector_loop=True)  # ZeroMQ cannot use Windows' default loop
        environment = os.environ | {
            "IPYTHONDIR": str(self._stage / "ipython"),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),  # import just what the caller does
        }
        environment.pop("JPY_PARENT_PID", None)  # the caller's own, if it is a kernel too
        prepare = f"--IPKernelApp.exec_lines={staging.call('prepare', str(self._stage))}"
        self._manager.kernel_spec.argv = [*COMMAND, prepare]  # type: ignore[union-attr]
        self._manager.start_kernel(
            env=environment, independent=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def _stop(self) -> None:
        if self._manager.has_kernel:
            self._manager.shutdown_kernel(now=True)
        for client in self._manager.clients:
            client.stop_channels()
        ensure_event_loop().close()

    def _execute(self, name: str, notebook: Notebook, parameters: dict[str, Any]) -> Notebook:
        import papermill

        try:
            with _silenced("papermill"):  # each failure is reported below, once
                notebook = papermill.execute_notebook(
                    notebook,
                    None,
                    parameters,
                    km=self._manager,
                    progress_bar=False,
                    stderr_file=sys.stderr,
                    start_timeout=PATIENCE,
                    iopub_timeout=PATIENCE,
                )
        except papermill.PapermillExecutionError as error:
            line = error.source.strip().partition("\n")[0]
            raise _failure(name, f"the cell that starts `{line}`", error) from error
        except RuntimeError:
            if self._manager.is_alive():
                raise
            raise ClusterlabError(
                f"The kernel died while running the {name} notebook. Did memory run out, or a cell call exit()?"
            ) from None
        if errors := _widget_errors(notebook):
            raise _failure(name, "a widget", errors[0])
        return notebook


def result(future: Future[Any]) -> Any:
    """Wait in short spells, because on Windows Ctrl-C does not end a long one."""
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


class _Replies(AsyncZMQSocketChannel):
    """Waits in short spells. nbclient answers an `Output` widget on this socket while it waits for a cell's reply.

    That send can use up ZeroMQ's one signal that the reply has come, and an endless wait would then never end.
    """

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        while timeout is None:
            with suppress(Empty):
                return await super().get_msg(timeout=0.2)
        return await super().get_msg(timeout)


class _Manager(KernelManager):
    """Remembers its clients, whose sockets papermill leaves open when it is handed a kernel."""

    clients: tuple[Any, ...] = ()

    def client(self, **options: Any) -> Any:
        self.clients += (super().client(shell_channel_class=_Replies, **options),)
        return self.clients[-1]


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _widget_errors(notebook: Notebook) -> list[Any]:
    """`Output` and `interact` keep an error to themselves, and their cell passes."""
    widgets = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    outputs = [output for widget in widgets.values() for output in widget["state"].get("outputs", [])]
    return [output for output in outputs if output["output_type"] == "error"]


def _failure(name: str, place: str, error: Any) -> ClusterlabError:
    if error.ename == ClusterlabError.__name__:
        return ClusterlabError(error.evalue)
    problem = " ".join(f"{error.ename}: {error.evalue}".split())
    return ClusterlabError(f"The {name} notebook failed in {place}. {problem}")
