"""What is kept in memory: a piece of work is done once, however many steps or threads ask for it."""

import atexit
import gc
from collections.abc import Callable, Hashable
from functools import wraps
from inspect import signature
from threading import Lock
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar


class Cache:
    """Finished results by key. Interrupted work leaves no entry, and finished entries stay."""

    def __init__(self, done: dict[Hashable, Any] | None = None) -> None:
        self.done = done or {}
        self.locks: dict[Hashable, Lock] = {}

    def __reduce__(self) -> tuple[type["Cache"], tuple[dict[Hashable, Any]]]:
        return Cache, (self.done.copy(),)  # locks cannot be pickled, and another thread may be adding an entry


class HasCache(Protocol):
    @property
    def cache(self) -> Cache: ...


Owner = TypeVar("Owner", bound=HasCache)
P = ParamSpec("P")
R = TypeVar("R")


def cached(function: Callable[Concatenate[Owner, P], R]) -> Callable[Concatenate[Owner, P], R]:
    """Keep each result in the `cache` of the first argument, by the other arguments, which must be hashable.

    So a result lives as long as the data that it is about. It must pickle: a report's kernel is handed the cache.
    """
    name, parameters = f"{function.__module__}.{function.__qualname__}", signature(function)

    @wraps(function)
    def recall(owner: Owner, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        call = parameters.bind(owner, *arguments, **keywords)
        call.apply_defaults()  # so that a call has one key however it is spelt
        cache, key = owner.cache, (name, call.args[1:], tuple(sorted(call.kwargs.items())))
        with cache.locks.setdefault(key, Lock()):
            if key not in cache.done:
                cache.done[key] = function(owner, *arguments, **keywords)
        return cache.done[key]

    return recall


def collect_seldom() -> None:
    """Slow the garbage collector, in a process that is ours alone: it takes a fifth of a small report's time."""
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
