"""Work on a Dask cluster. Dask is an extra, so it is imported only once there is a use for it."""

import io
import pickle
import warnings
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

import cloudpickle

from clusterlab.core.cache import Memo
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import confined


class Workers:
    """A client's workers, which are sent each of `shared` once and keep it, with whatever it goes on to memoise.

    In place of `memo` they keep one of their own. Everything travels as a task and nothing by `scatter`, so that the
    scheduler can make again whatever is lost with a worker.
    """

    def __init__(self, client: Any, memo: Memo, shared: Sequence[Any]) -> None:
        self._client, self._shared = client, [memo, *shared]
        self._parcels: list[Any] = []  # futures: of the shared objects, then of each batch of news for the memo
        self._told: set[Hashable] = set()

    def map(
        self, function: Callable[[Any], Any], items: Sequence[Any], known: Mapping[Any, Any] | None = None
    ) -> Generator[Any, None, None]:
        """`function` of each item, in order. What is `known` is first added to the workers' copy of the memo."""
        client = self._client
        with reaching(client):
            if not self._parcels or any(parcel.cancelled() for parcel in self._parcels):  # as by a restart
                self._parcels = [self._send(pickle.loads, cloudpickle.dumps([Memo(), *self._shared[1:]]))]
                self._told.clear()
            if news := {key: value for key, value in (known or {}).items() if key not in self._told}:
                self._parcels.append(self._send(pickle.loads, cloudpickle.dumps(news)))
                self._told.update(news)
            job = self._send(bytes, self._pack(function))
            futures = [self._send(_run, job, self._pack(item), *self._parcels) for item in items]
            try:
                for future in futures:
                    yield pickle.loads(future.result())
            finally:
                with suppress(Exception):  # the client may be what failed
                    client.cancel([future for future in futures if not future.done()])

    def _send(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, key=f"clusterlab-{uuid4().hex}")

    def _pack(self, value: Any) -> bytes:
        """A pickle that refers to the shared objects by their places, and holds no copy of them."""
        places, buffer = {id(shared): place for place, shared in enumerate(self._shared)}, io.BytesIO()

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                return places.get(id(part))

        Packer(buffer).dump(value)
        return buffer.getvalue()


def check_client(client: Any) -> None:
    if client is not None and not all(hasattr(client, name) for name in ("submit", "cancel", "scheduler_info")):
        raise ClusterlabError(f"Expected a dask.distributed.Client as client; got a {type(client).__name__}.")


def require_dask(purpose: str) -> None:
    if not find_spec("dask"):
        raise ClusterlabError(f'{purpose} needs Dask. Install it with: pip install "dask[dataframe,distributed]"')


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


def _run(job: bytes, item: bytes, shared: list[Any], *news: Mapping[Hashable, Any]) -> bytes:
    """One task, on a worker."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    for batch in news:
        shared[0].done.update(batch)
    function, argument = (Unpacker(io.BytesIO(packed)).load() for packed in (job, item))
    return cloudpickle.dumps(confined(function, argument))
