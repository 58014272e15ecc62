"""A table that may be larger than memory: a Dask frame or a folder of Parquet files.

Its sample is drawn by each row's hash, so that it depends on the values alone.
Duplicate rows have one hash, and taking all or none of them would misjudge how common they are. So each distinct row
is counted over the whole table, and appears in proportion, rounded up or down by its hash.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import cpu_count
from numpy.typing import NDArray

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import as_path
from clusterlab.core.threads import confined, with_progress
from clusterlab.data import Source
from clusterlab.io import frames
from clusterlab.io.frames import as_frame
from clusterlab.io.reading import Folder, Piece
from clusterlab.large.cluster import reaching

R = TypeVar("R")

HELD_ROWS, HELD_CELLS, FEWEST_HELD = 200_000, 10_000_000, 20_000
COUNTED_ROWS = 2_000_000  # hashes that one task counts
IN_FLIGHT = 3  # chunks a thread, whose results may be waiting in memory

Hashes = NDArray[np.uint64]


def open_source(data: Any, client: Any = None) -> Source:
    """The source for whatever a study was given. Only a folder or a Dask frame is read now, for its sample."""
    if is_dask(data):
        chunks = DaskChunks(data, client)
        return Source(chunks.sample) if chunks.small else Source(None, chunks.checksum, chunks=chunks)
    if not isinstance(data, str | os.PathLike):
        return Source(as_frame(data))
    path = as_path(data).resolve()
    if not path.is_dir():
        return Source(path)
    chunks = DaskChunks(path, client)
    return Source(path, chunks.checksum, chunks=chunks)


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask") and hasattr(source, "map_partitions")


def mapped(frame: Any, function: Callable[[pd.DataFrame], pd.DataFrame], example: pd.DataFrame | None = None) -> Any:
    """A Dask frame of `function(chunk)` that lines up with `frame` row for row. `example` is a chunk to try it on."""
    empty = frame._meta  # noqa: SLF001  (Dask's documented name for a frame's columns and types)
    # For a user who wants a few of its columns beside these results, Dask would compute a narrower `frame` as well,
    # and a merge or a shuffle orders its rows differently each time. A step that gives every column prevents that.
    whole = frame.map_partitions(lambda chunk: chunk, meta=empty, enforce_metadata=False)
    meta = function(empty if example is None else example).head(0).set_axis(empty.index)
    return whole.map_partitions(partial(confined, function), meta=meta, enforce_metadata=False)


def in_memory(frame: Any) -> pd.DataFrame:
    """All of a Dask frame that is a log of transactions, which cannot be summarised a chunk at a time."""
    _check_fits(len(frame), len(frame.columns))
    return as_frame(frame.compute())


class DaskChunks:
    """Reads a chunk at a time. It holds no client, and pickles without a Dask frame's graph.

    `sample` is uniform, and like `checksum` depends on the values alone: not on the chunks or the order of the rows.
    """

    def __init__(self, source: Any, client: Any = None) -> None:
        self._folder = None if is_dask(source) else Folder(Path(source))
        if self._folder:
            self.sizes, self._width = [piece.rows for piece in self._folder.pieces], self._folder.width
        else:
            self._frame = source.to_frame() if source.ndim == 1 else source
            self.sizes, self._width = self._count_rows(client), len(self._frame.columns)
        frames.check_shape(0, self._width)
        self.rows = sum(self.sizes)
        held = int(np.clip(HELD_CELLS // max(self._width, 1), FEWEST_HELD, HELD_ROWS))
        self.small = self.rows <= held
        if self.small:
            self.sample = self.whole(client)
            total = int(_hashes(self.sample).sum())
        else:
            self.sample, total = self._sample(held / self.rows, client)
        identity = sorted(self.sample.columns), self.rows, total % 2**64
        self.checksum = hashlib.sha256(repr(identity).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_frame", "_tasks")}

    def whole(self, client: Any) -> pd.DataFrame:
        _check_fits(self.rows, self._width)
        return self._folder.read() if self._folder else as_frame(self._compute([self._frame], client)[0])

    def map(self, function: Callable[[pd.DataFrame, int], R], label: str, client: Any) -> Iterator[R]:
        chunks = zip(self._tasks, accumulate(self.sizes, initial=0), self.sizes, strict=False)
        shared = _later(function)  # one copy in the graph, however many tasks use it
        tasks = [_later(confined)(_checked, shared, chunk, start, size) for chunk, start, size in chunks if size]
        with reaching(client):
            threads = sum(client.nthreads().values()) if client else cpu_count()
        at_once = IN_FLIGHT * max(threads, 1)
        batches = (self._compute(tasks[start : start + at_once], client) for start in range(0, len(tasks), at_once))
        yield from with_progress((result for batch in batches for result in batch), len(tasks), label)

    def lazily(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> Any:
        return mapped(self._frame, function, self.sample.head(1))

    def _sample(self, share: float, client: Any) -> tuple[pd.DataFrame, int]:
        """That share of the rows, and the sum of every row's hash."""
        drawn = self._compute([_later(_draw)(counts, share) for counts in self._regrouped_counts(client)], client)
        copies = pd.concat([copies for copies, _ in drawn]).sort_index()
        wanted = copies.index.to_numpy()
        rows, places, seen = [], [], np.zeros(len(copies), bool)
        for found, own in self.map(lambda chunk, _: _matching(wanted, chunk), "Sampling", client):
            new = ~seen[own]  # a common row is in every chunk, and is kept once
            rows.append(found[new])
            places.append(own[new])
            seen[own] = True
        if not seen.all():
            raise _changed()
        sample = pd.concat(rows).take(np.repeat(np.argsort(np.concatenate(places)), copies.to_numpy()))
        sample = sample.reset_index(drop=True) if sample.index.name is None else sample
        return self._folder.noted(sample) if self._folder else sample, sum(total for _, total in drawn)

    def _regrouped_counts(self, client: Any) -> list[Any]:
        """Tasks that count the distinct rows, shuffled so that all the counts of one row come together."""
        tasks = [_later(_counts)(chunk) for chunk in self._tasks]  # first, as it checks that Dask is installed
        from dask import dataframe
        from dask.utils import get_default_shuffle_method

        counts = dataframe.from_delayed(tasks, meta=_counts(pd.DataFrame()))
        # A cluster's default logs a warning for each shuffle, and the local one needs a disk that all tasks share.
        method = "disk" if client is None and get_default_shuffle_method() == "disk" else "tasks"
        return counts.shuffle("hash", npartitions=self.rows // COUNTED_ROWS + 1, shuffle_method=method).to_delayed()

    def _count_rows(self, client: Any) -> list[int]:
        """The first use of a user's frame, so it is here that a fault in its graph shows."""
        try:
            return list(self._compute([_later(len)(chunk) for chunk in self._tasks], client))
        except (ValueError, OSError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise ClusterlabError(
                f"Dask cannot compute the frame: {reason}. Check its files and their types."
            ) from error

    @cached_property
    def _tasks(self) -> list[Any]:
        """A task for each chunk. Every pass uses the same ones: Dask may cut a frame differently for each use."""
        return self._frame.to_delayed()

    @cached_property
    def _frame(self) -> Any:
        """The folder as a Dask frame. A user's own frame is set in `__init__`, and is lost in pickling."""
        if not self._folder:
            raise ClusterlabError(
                "A report's notebook cannot go back to the rows of a large Dask frame. Study it as a Parquet folder."
            )
        if not find_spec("dask"):
            raise ClusterlabError(
                f'A folder of {self.rows:,} rows needs Dask. Install it with: pip install "dask[dataframe,distributed]"'
            )
        from dask import dataframe

        pieces = self._folder.pieces
        meta = pieces[0].read().head(0).copy()
        return dataframe.from_map(Piece.read, pieces, meta=meta, enforce_metadata=False)

    def _compute(self, tasks: list[Any], client: Any) -> tuple[Any, ...]:
        """Dask's default is the newest client, which may hold a frame's partitions but need not see our folder."""
        import dask

        with reaching(client):
            return dask.compute(*tasks, scheduler=client or ("threads" if self._folder else None))


def _check_fits(rows: int, columns: int) -> None:
    if rows > frames.MAX_ROWS or rows * columns > frames.MAX_CELLS:
        raise ClusterlabError(
            f"A log of {rows:,} transactions is too long to summarise in memory. "
            "Make a table with a row per customer first, with Dask or in a database."
        )


def _later(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function, pure=False)


def _checked(function: Callable[[pd.DataFrame, int], R], chunk: pd.DataFrame, start: int, size: int) -> R:
    if len(chunk) != size:
        raise _changed()
    pa.default_memory_pool().release_unused()  # Dask counts what Arrow keeps from earlier chunks against a worker
    return function(as_frame(chunk), start)


def _changed() -> ClusterlabError:
    return ClusterlabError("The data changed between one reading and the next. Save it as Parquet, and study that.")


def _hashes(table: pd.DataFrame) -> Hashes:
    """One a row. Chunks may differ in type (3 or 3.0, a missing value among numbers or text) and still agree."""
    columns = [table[name] for name in sorted(table.columns)]
    if table.index.name is not None:
        columns.append(table.index.to_series())
    found = np.zeros(len(table), np.uint64)
    for values in columns:
        found = pd.util.hash_array(found + np.where(values.isna(), np.uint64(1), _cell_hashes(values) + np.uint64(2)))
    return found


def _cell_hashes(values: pd.Series) -> Hashes:
    if values.dtype.kind not in "biuf":
        codes, distinct = pd.factorize(values)
        return np.append(pd.util.hash_array(np.asarray(distinct), categorize=False), np.uint64(0))[codes]
    found = pd.util.hash_array(values.to_numpy(float, na_value=np.nan) + 0.0)
    if values.dtype.kind in "iu":  # a float does not hold all the digits of a long ID
        whole = values.to_numpy(na_value=0)
        found += np.where(np.abs(whole) > 2**53, whole.astype(np.uint64), np.uint64(0))
    return found


def _counts(chunk: pd.DataFrame) -> pd.DataFrame:
    """Each distinct row's `hash` and `count` in one chunk."""
    distinct, times = np.unique(_hashes(as_frame(chunk)), return_counts=True)
    return pd.DataFrame({"hash": distinct, "count": times.astype(np.uint64)})


def _draw(counted: pd.DataFrame, share: float) -> tuple[pd.Series, int]:
    """Given all the counts of some hashes: by hash, how many copies to sample; and the sum of the rows' hashes."""
    totals = counted.groupby("hash", sort=False)["count"].sum()
    distinct = totals.index.to_numpy(np.uint64)
    copies = (totals * share + distinct / 2**64).astype(int)
    return copies[copies > 0], int((distinct * totals.to_numpy(np.uint64)).sum())


def _matching(wanted: Hashes, chunk: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """One row for each of the `wanted` hashes that is here, and its place among them."""
    _, rows, places = np.intersect1d(_hashes(chunk), wanted, return_indices=True)
    return chunk.take(rows), places
