"""Run independent pieces of work on every core, with a progress bar."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import lru_cache
from typing import TextIO, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

STAGE_VARIABLE = "CLUSTERLAB_STAGE"  # set for a report's kernel: the folder where the run is staged
QUIET_SECONDS = 1.5

progress_stream: ContextVar[TextIO | None] = ContextVar("progress_stream", default=None)  # a widget has its own
_worker = threading.local()


def each(function: Callable[[T], R], items: Iterable[T], label: str | None = None) -> list[R]:
    """`function` of every item, in order. With a `label`, work that lasts shows a progress bar.

    Libraries are held to one thread each, so that sums, and with them labels, do not depend on the core count.
    A nested call runs on its caller's thread.
    """
    items = list(items)
    if getattr(_worker, "busy", False) or not items:
        return [function(item) for item in items]
    with _libraries(len(sys.modules)).limit(limits=1):
        if len(items) == 1:
            return [function(items[0])]
        with ThreadPoolExecutor(cpu_count(), initializer=_start_worker) as pool:
            try:
                results = pool.map(function, items)
                return list(_with_progress(results, len(items), label) if label else results)
            finally:
                pool.shutdown(cancel_futures=True)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries is slow, so it is done again only when the number of `modules` changes."""
    return ThreadpoolController()


def _start_worker() -> None:
    _worker.busy = True
    _libraries(len(sys.modules)).limit(limits=1, user_api="openmp")  # OpenMP keeps its limit per thread


def _with_progress(results: Iterable[R], total: int, label: str) -> Iterable[R]:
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
