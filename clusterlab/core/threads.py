"""Run independent pieces of work on every core, with a progress bar, and with the same result on any machine."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from typing import Any, TextIO, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Generator[Any, None, None]]  # like `map`; closing it cancels

QUIET_SECONDS = 1.5

_worker = threading.local()


class Progress:
    """Where progress bars go. A widget, or a report's kernel, points `stream` elsewhere."""

    stream: TextIO | None = None


def each(
    function: Callable[[T], R],
    items: Iterable[T],
    label: str | None = None,
    *,
    mapper: Mapper | None = None,
    keep: Callable[[R], object] = lambda result: None,
) -> list[R]:
    """Map `function` over `items`, on threads or through `mapper`. With a `label`, long work shows a progress bar.

    `keep` gets each result as it comes, so that an interruption loses none. Libraries are held to one thread each, so
    that sums, and with them labels, do not depend on the core count. A nested call runs on its caller's thread.
    """
    items, results = list(items), []
    with ExitStack() as stack:
        coming: Iterable[R] = map(function, items)
        if items and not getattr(_worker, "busy", False):
            stack.enter_context(ONE_THREAD.held())
            if mapper or len(items) > 1:
                coming = stack.enter_context(closing((mapper or _on_threads)(function, items)))
                coming = with_progress(coming, len(items), label) if label else coming
        for result in coming:
            keep(result)
            results.append(result)
    return results


def confined(function: Callable[..., R], *arguments: Any) -> R:
    """Call `function` as `each` would, but on a thread that belongs to another scheduler."""
    outer, _worker.busy = getattr(_worker, "busy", False), True
    try:
        with ONE_THREAD.held():
            return function(*arguments)
    finally:
        _worker.busy = outer


def with_progress(results: Iterable[R], total: int, label: str) -> Iterable[R]:
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    stream = Progress.stream or (sys.stdout if in_notebook else None)  # Jupyter paints stderr as an error
    return tqdm(
        results,
        desc=label,
        total=total,
        delay=QUIET_SECONDS,
        leave=False,
        file=stream,
        disable=False if stream else None,  # None keeps bars out of logs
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
