"""Running a notebook with papermill, in the caller's own interpreter and out of other users' reach."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty
from tempfile import TemporaryDirectory
from typing import Any

import zmq
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync

from clusterlab.core.errors import ClusterlabError
from clusterlab.report import staging
from clusterlab.report.templates import Notebook

PATIENCE = 600  # seconds, for the kernel to start and for a finished cell's output to arrive. Cells have no limit
SOCKETS = "/tmp"  # not TMPDIR: a socket needs a local disk, and a path of under about 100 bytes
KILLED = -9
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
COMMAND = [
    *(sys.executable, "-P", "-m", "clusterlab.report.launch", "-f", "{connection_file}"),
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
        self._log = stage / "kernel.log"
        self._held = ExitStack()
        self._process: Any = None
        self._thread = ThreadPoolExecutor(1)
        self._manager = _Manager(
            kernel_name=NATIVE_KERNEL_NAME,
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # or another environment's "python3" could win
            connection_file=str(stage / "kernel.json"),
        )

    def __enter__(self) -> "Kernel":
        try:
            result(self._thread.submit(self._start))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()  # which ends a cell that the thread is waiting for
        try:
            self._thread.submit(self._stop).result()
        finally:
            self._thread.shutdown()
            self._held.close()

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
        prepare = staging.call("prepare", str(self._stage), self._private_sockets(), os.environ.get("PYTHONPATH", ""))
        self._manager.kernel_spec.argv = [*COMMAND, f"--IPKernelApp.exec_lines={prepare}"]  # type: ignore[union-attr]
        with self._log.open("wb") as log:
            run_sync(self._manager.start_kernel)(
                env=environment, independent=True, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log
            )
        self._process = self._manager.provisioner.process  # type: ignore[union-attr]

    def _private_sockets(self) -> str:
        """Put the sockets in a folder that only this user can enter, and give it. Anyone local can listen on a port."""
        if not zmq.has("ipc") or sys.platform == "win32":
            self._manager.transport_encryption = "auto" if zmq.has("curve") else "disabled"  # from jupyter-client 8.10
            return str(self._stage)
        parent = SOCKETS if os.access(SOCKETS, os.W_OK) else self._stage
        folder = self._held.enter_context(TemporaryDirectory(prefix="clusterlab-", dir=parent))
        self._manager.transport, self._manager.ip = "ipc", f"{folder}/kernel"
        return folder

    def _cause_of_death(self) -> str:
        if self._process.returncode == KILLED:
            return "The system killed it, as it does when memory runs out."
        log = self._log.read_text(encoding="utf-8", errors="replace")
        errors = re.findall(r"^.*(?:(?:Error|Exception|Fatal \w+ error):|CRITICAL).*", log, re.MULTILINE)
        said = f"Its last error was: {errors[-1].strip()}" if errors else "Did a cell call exit()?"
        return f"Its exit status was {self._process.returncode}. {said}"

    def _stop(self) -> None:
        if self._manager.has_kernel:
            run_sync(self._manager.shutdown_kernel)(now=True)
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
            if self._process.poll() is None:
                raise
            raise ClusterlabError(f"The {name} notebook's kernel died. {self._cause_of_death()}") from None
        if errors := _widget_errors(notebook):
            raise _failure(name, "a widget", errors[0])
        return notebook


def result(future: Future[Any]) -> Any:
    """Wait in short spells, because on Windows Ctrl-C does not end a long one."""
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


class _Replies(AsyncKernelClient.shell_channel_class.default_value):  # type: ignore[name-defined]
    """Waits in short spells. nbclient answers an `Output` widget on this socket while it waits for a cell's reply.

    That send can use up ZeroMQ's one signal that the reply has come, and an endless wait would then never end.
    """

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:
        while timeout is None:
            with suppress(Empty):
                return await super().get_msg(timeout=0.2)
        return await super().get_msg(timeout)


class _Manager(AsyncKernelManager):
    """Remembers its clients, whose sockets papermill leaves open when it is handed a kernel.

    In jupyter-client 7 the blocking manager would patch asyncio for the caller's whole process.
    """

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
