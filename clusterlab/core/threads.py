"""Run independent pieces of work on every core, or on other machines, with a progress bar."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TextIO, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Generator[Any, None, None]]  # like `map`; closing it cancels

STAGE_VARIABLE = "CLUSTERLAB_STAGE"  # set for a report's kernel: the folder where the run is staged
QUIET_SECONDS = 1.5

progress_stream: ContextVar[TextIO | None] = ContextVar("progress_stream", default=None)  # a widget has its own
_remote: ContextVar[Mapper | None] = ContextVar("remote", default=None)
_worker = threading.local()


def each(function: Callable[[T], R], items: Iterable[T], label: str | None = None) -> list[R]:
    """`function` of every item, in order. With a `label`, work that lasts shows a progress bar.

    Labelled work may be sent `elsewhere`, so its function must pickle, and return its result rather than store it.
    Libraries are held to one thread each, so that sums, and with them labels, do not depend on the core count.
    A nested call runs on its caller's thread.
    """
    items = list(items)
    if getattr(_worker, "busy", False) or not items:
        return [function(item) for item in items]
    remote = _remote.get() if label else None
    with ONE_THREAD.held():
        if len(items) == 1 and not remote:
            return [function(items[0])]
        with closing((remote or _on_threads)(function, items)) as results:
            return list(with_progress(results, len(items), label) if label else results)


@contextmanager
def elsewhere(mapper: Mapper | None) -> Iterator[None]:
    """Within this, labelled work goes to `mapper`; with None, to this machine's threads."""
    token = _remote.set(mapper)
    try:
        yield
    finally:
        _remote.reset(token)


def confined(function: Callable[..., R], *arguments: Any) -> R:
    """Call `function` as `each` would, but on a thread that belongs to another scheduler."""
    outer, _worker.busy = getattr(_worker, "busy", False), True
    try:
        with ONE_THREAD.held():
            return function(*arguments)
    finally:
        _worker.busy = outer


def with_progress(results: Iterable[R], total: int, label: str) -> Iterable[R]:
    # Jupyter paints stderr as an error; a report's runner relays stderr to its own caller.
    by_hand = "ipykernel" in sys.modules and STAGE_VARIABLE not in os.environ
    return tqdm(
        results,
        desc=label,
        total=total,
        delay=QUIET_SECONDS,
        leave=False,
        file=progress_stream.get() or (sys.stdout if by_hand else sys.stderr),
        bar_format="{desc}: {n}/{total} |{bar:20}| {elapsed}",
    )


def _on_threads(function: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    with ThreadPoolExecutor(cpu_count(), initializer=_start_worker) as pool:
        try:
            yield from pool.map(function, items)
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    _worker.busy = True
    _libraries(len(sys.modules)).limit(limits=1, user_api="openmp")  # OpenMP keeps its limit per thread


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries is slow, so it is done again only when the number of `modules` changes."""
    return ThreadpoolController()


class _OneThread:
    """The libraries' limits belong to the process, so the last thread to leave puts them back, not the first."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


ONE_THREAD = _OneThread()
