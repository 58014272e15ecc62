"""Do a piece of work once, however many threads ask for it."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Finished results by key. Interrupted work leaves no entry, and finished entries stay."""

    def __init__(self, done: dict[Hashable, Any] | None = None) -> None:
        self.done = done or {}
        self._locks: dict[Hashable, Lock] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, Lock()):
            if key not in self.done:
                self.done[key] = compute()
        return self.done[key]

    def __reduce__(self) -> tuple[type["Memo"], tuple[dict[Hashable, Any]]]:
        return Memo, (self.done.copy(),)  # locks cannot be pickled, and another thread may be adding an entry
