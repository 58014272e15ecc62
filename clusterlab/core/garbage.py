"""Python's cycle collector, in the processes that exist only to run one command or report."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports make many objects and no garbage; searching them again and again is a fifth of a small report's time."""
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
