"""The `clusterlab` command. Whatever stops it becomes one line."""

import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from clusterlab.core.cache import collect_seldom

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> None:
    """Anything that the user can mend ends as one line and a non-zero status."""
    if argv is None:
        _set_up_process()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the kernel is stopped
    try:
        _run(argv)
    except KeyboardInterrupt:
        print("Interrupted. No file is left half written.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, before)


def _run(argv: Sequence[str] | None) -> None:
    from clusterlab.cli import commands
    from clusterlab.core.errors import ClusterlabError

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            arguments = commands.build().parse_args(argv)
            arguments.run(arguments)
    except ClusterlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: Memory ran out. Study a sample of the rows, or a folder of Parquet files.", file=sys.stderr)
        sys.exit(1)
    except UnicodeEncodeError:
        print("Error: This system's encoding cannot spell a path or a name. Set PYTHONUTF8=1.", file=sys.stderr)
        sys.exit(1)


def _set_up_process() -> None:
    """For a process that is ours alone."""
    collect_seldom()
    os.environ["MPLBACKEND"] = "agg"  # the user's may need a screen, or belong to another environment
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it remarks on a home that it cannot write to
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a code page, which may lack the letters of a path or of a name in a query.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
