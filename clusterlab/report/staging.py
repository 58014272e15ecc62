"""What passes between a report's caller and its kernel, through a private folder, and the kernel's side of that.

The kernel is handed the study with its finished fits, and hands back the solution that the page shows. Both travel as
pickles. Only a `Staged` path, which a run makes in its own kernel, leads to one: no stored file can.
"""

import mmap
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

from clusterlab.core.cache import collect_seldom
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.style import style
from clusterlab.core.threads import Progress
from clusterlab.render import html
from clusterlab.render.exhibit import Shown, show
from clusterlab.steps.solution import Solution

GIVEN, SHOWN = "given.pickle", "shown.pickle"
ALIGNMENT = 64
SET_UP = "Choose, merge and rename in the set-up cell, as `segments`"


def dump(value: Any, path: Path) -> None:
    """Large arrays go beside the pickle to be mapped, so that a reader holds only the rows that it looks at."""
    buffers: list[pickle.PickleBuffer] = []
    packed, spans = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append), []
    with path.with_suffix(".arrays").open("wb") as file:
        for buffer in buffers:
            start = file.seek(file.tell() + -file.tell() % ALIGNMENT)
            spans.append(slice(start, start + file.write(buffer.raw())))
        file.write(b"\n")  # an empty file cannot be mapped
    path.write_bytes(pickle.dumps((packed, spans)))


def load(path: Path) -> Any:
    packed, spans = pickle.loads(path.read_bytes())
    with path.with_suffix(".arrays").open("rb") as file:
        arrays = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    sys.path.append("")  # as in the kernel, whose notebook may have imported a clusterer from the current folder
    try:
        return pickle.loads(packed, buffers=[arrays[span] for span in spans])
    finally:
        sys.path.pop()


def call(function: str, *arguments: Any) -> str:
    """Python that calls a function of this module, and leaves no name in the notebook."""
    return f"__import__('importlib').import_module({__name__!r}).{function}(*{arguments!a})"


class Staged(str):
    """A notebook's `data`: the path of a real study.yaml, which also carries that study for `Study.open` to take."""

    @cached_property
    def solution(self) -> Solution:
        return load(Path(self).with_name(GIVEN))


class Watcher:
    """Notes which solutions the page shows. Cells whose source is in `aside` are not on the page."""

    def __init__(self, shell: Any, data: Staged, aside: list[str]) -> None:
        self._shell, self._data, self._aside, self._on_page = shell, data, aside, True
        self._shown: list[tuple[Solution, bool]] = []  # each with whether it was `segments` at the time
        shell.events.register("pre_run_cell", self._before_cell)
        shell.display_formatter.ipython_display_formatter.for_type(Shown, self._display)

    def finish(self) -> None:
        """Hand back the page's solution: if it is of the staged fits, only what differs."""
        chosen = self._chosen()
        staged = chosen is not None and "solution" in vars(self._data) and chosen.fits is self._data.solution.fits
        reply = (
            (chosen.context.settings, chosen.choice, chosen.given, chosen.annotations) if chosen and staged else chosen
        )
        dump(reply, Path(self._data).with_name(SHOWN))

    def _chosen(self) -> Solution | None:
        """The notebook's `segments`; without that, what the page shows; None if it has neither."""
        named, shown = self._named(), [solution for solution, _ in self._shown]
        if any(was_named and not _same(solution, named) for solution, was_named in self._shown):
            raise ClusterlabError(f"The notebook changes `segments` after the page has shown them. {SET_UP}.")
        if not shown:
            return named
        if named is None and not all(_same(solution, shown[0]) for solution in shown):
            named = self._data.solution
        chosen = next((solution for solution in shown if _same(solution, named or shown[0])), None)
        if chosen is None and self._named():
            raise ClusterlabError(
                "The files would hold the notebook's `segments`, but its page shows only others. Show `segments` too, "
                "or give that name to those that it shows."
            )
        if chosen is None:
            raise ClusterlabError(f"It is not clear which of the notebook's segments the files should hold. {SET_UP}.")
        if any(own.fits is chosen.fits and own.choice == chosen.choice and own.names != chosen.names for own in shown):
            raise ClusterlabError(f"The page would show the same segments under two sets of names. {SET_UP}.")
        return chosen

    def _named(self) -> Solution | None:
        solution = getattr(self._shell.user_ns.get("segments"), "solution", None)
        return solution if isinstance(solution, Solution) else None

    def _before_cell(self, cell: Any) -> None:
        self._on_page = cell.raw_cell not in self._aside

    def _display(self, shown: Shown) -> None:
        about = [exhibit.about for exhibit in show(shown) if exhibit.about and self._on_page]
        self._shown += [(solution, _same(solution, self._named())) for solution in about]


def begin(look: dict[str, Any], parts: str, aside: list[str]) -> None:
    """The hidden cell after the parameters. `look` is the caller's style, and `parts` the folder of its templates."""
    from IPython import get_ipython

    style(**look)
    html.prefer(Path(parts))
    shell: Any = get_ipython()
    shell.user_ns["data"] = data = Staged(shell.user_ns["data"])
    shell.meta.clusterlab = Watcher(shell, data, aside)


def finish() -> None:
    """The hidden last cell."""
    from IPython import get_ipython

    shell: Any = get_ipython()
    shell.meta.clusterlab.finish()


def prepare(stage: str, sockets: str, pythonpath: str) -> None:
    """Set a kernel up before its first cell, and do the slow imports while the caller is still fitting."""
    pipe = os.dup(0)  # the caller holds its other end
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # or a program that a cell starts could wait on it
    threading.Thread(target=_end_with_caller, args=[pipe, stage, sockets], daemon=True).start()
    collect_seldom()
    Progress.stream = sys.stderr  # which the caller relays
    os.environ["PYTHONPATH"] = pythonpath  # the user's own. Ours would break any other interpreter that a cell starts
    sys.path.append("")  # a notebook may import from the current folder, but nothing there may pass for a library

    # With no writable home, matplotlib makes a temporary folder, which a kernel that is killed would leave behind.
    tempfile.tempdir = stage
    try:
        for name in ("clusterlab.study", "clusterlab.steps.summary", "matplotlib.backends.backend_svg", "seaborn"):
            import_module(name)
    finally:
        tempfile.tempdir = None
    import_module("clusterlab.scores").score([[0], [1], [3]], [0, 0, 1], "r2")  # sets numba up


def _end_with_caller(pipe: int, *folders: str) -> None:
    """If the caller is killed, leave neither this process nor the staged rows.

    ipykernel's own watch would leave the rows, and can miss a caller that died while the kernel was starting.
    """
    try:
        os.read(pipe, 1)  # returns when the system closes the caller's end, however the caller ends
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)  # the kernel leads a group, with whatever its cells started
    finally:
        os._exit(1)


def _same(first: Solution, second: Solution | None) -> bool:
    parts = attrgetter("fits", "choice", "given", "annotations")
    return second is not None and parts(first) == parts(second)
