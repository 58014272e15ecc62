"""Work on a Dask cluster. Dask is an extra, so it is imported only once there is a use for it."""

import pickle
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import confined

R = TypeVar("R")


def on_workers(client: Any, function: Callable[[Any], R], items: Sequence[Any]) -> Generator[R, None, None]:
    """Map `function` over `items` on a client's workers, in order. Closing the generator cancels the rest.

    The function, with the rows that it closes over, is sent once. It travels as a task and not by `scatter`, so that
    the scheduler can send it again to a worker that replaces a dead one.
    """
    with reaching(client):
        job = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
        futures = client.map(confined, [job] * len(items), items, pure=False)
        try:
            for future in futures:
                yield future.result()
        finally:
            with suppress(Exception):  # the client may be what failed
                client.cancel([future for future in futures if not future.done()])


def check_client(client: Any) -> None:
    if client is not None and not all(hasattr(client, name) for name in ("map", "cancel", "scheduler_info")):
        raise ClusterlabError(f"Expected a dask.distributed.Client as client; got a {type(client).__name__}.")


@contextmanager
def reaching(client: Any) -> Iterator[None]:
    """Turn a cluster's failure into one line. Dask itself repeats the work of a worker that dies."""
    if client is None:
        yield
        return
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    gone = ClusterlabError("The Dask client is closed or has lost its cluster. Use study.changed(client=...).")
    if client.status in ("closing", "closed"):
        raise gone
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # it goes once, by design
            yield
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise gone from error
    except KilledWorker as error:
        raise ClusterlabError(
            "Dask's workers died again and again on the same task. Give them more memory, or use smaller partitions."
        ) from error
