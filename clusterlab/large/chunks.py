"""A table that may be larger than memory: a Dask frame or a folder of Parquet files.

Identical rows have one hash, and taking all or none of them would misjudge how common they are. So each distinct row
is counted over the whole table, and appears in proportion, rounded up or down by its hash.
"""

import hashlib
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import cpu_count
from numpy.typing import NDArray

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import confined, with_progress
from clusterlab.io import frames
from clusterlab.io.frames import as_frame
from clusterlab.io.parquet import Folder, Piece
from clusterlab.large.cluster import reaching, require_dask

R = TypeVar("R")

HELD_ROWS, HELD_CELLS, FEWEST_HELD = 200_000, 10_000_000, 20_000
COUNTED_ROWS = 2_000_000  # hashes that one task counts
IN_FLIGHT = 3  # partitions a thread, whose results may be waiting in memory

Hashes = NDArray[np.uint64]


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask") and hasattr(source, "map_partitions")


def mapped(frame: Any, function: Callable[[pd.DataFrame], pd.DataFrame], example: pd.DataFrame) -> Any:
    """A Dask frame of `function(partition)`, with the columns of `example`, that lines up with `frame` row for row."""
    # For a user who wants a few of its columns beside these results, Dask would compute a narrower `frame` as well,
    # and a merge or a shuffle orders its rows differently each time. A step that gives every column prevents that.
    whole = frame.map_partitions(lambda part: part, meta=frame._meta, enforce_metadata=False)
    meta = example.head(0).set_axis(frame._meta.index)
    return whole.map_partitions(partial(confined, function), meta=meta, enforce_metadata=False)


class Partitions:
    """Reads a partition at a time. It pickles without its client, and without a Dask frame's graph."""

    def __init__(self, source: Any, client: Any = None) -> None:
        self.client = client
        self._folder = None if is_dask(source) else Folder(Path(source))
        self._given: Any = None
        self._delayed: list[Any] = []
        if self._folder:
            self.sizes, self._width = [piece.rows for piece in self._folder.pieces], self._folder.width
        else:
            self._given = source.to_frame() if source.ndim == 1 else source
            self.sizes, self._width = self._count_rows(), len(self._given.columns)
        frames.check_shape(0, self._width)
        self.rows = sum(self.sizes)
        self._held = int(np.clip(HELD_CELLS // max(self._width, 1), FEWEST_HELD, HELD_ROWS))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"client": None, "_given": None, "_delayed": []}

    def through(self, client: Any) -> "Partitions":
        """The same table and sample, read by another client's workers."""
        twin = copy(self)
        twin.client, twin._given, twin._delayed = client, self._given, self._delayed
        return twin

    @property
    def small(self) -> bool:
        """Whether the sample would be all of it."""
        return self.rows <= self._held

    @property
    def sample(self) -> pd.DataFrame:
        """A uniform sample that depends on the values alone: not on the partitions, nor on the order of the rows."""
        return self._survey[0]

    @property
    def checksum(self) -> str:
        """Of the values alone, likewise."""
        names = sorted(self.sample.columns)
        return hashlib.sha256(repr((names, self.rows, self._survey[1] % 2**64)).encode()).hexdigest()

    def whole(self) -> pd.DataFrame:
        """Every row, in memory."""
        if self.rows > frames.MAX_ROWS or self.rows * self._width > frames.MAX_CELLS:
            raise ClusterlabError(
                f"A log of {self.rows:,} transactions is too long to summarise in memory. "
                "Make a table with a row per customer first, with Dask or in a database."
            )
        return self._folder.read() if self._folder else as_frame(self._compute(self._frame())[0])

    def map(self, function: Callable[[pd.DataFrame, int], R], label: str) -> Iterator[R]:
        """`function(partition, position of its first row)` for each that has rows, in order, a few at a time."""
        parts = zip(self._parts(), accumulate(self.sizes, initial=0), self.sizes, strict=False)
        shared = _later(function)  # one copy in the graph, however many tasks use it
        tasks = [_later(confined)(_checked, shared, part, start, size) for part, start, size in parts if size]
        with reaching(self.client):
            threads = sum(self.client.nthreads().values()) if self.client else cpu_count()
        at_once = IN_FLIGHT * max(threads, 1)
        batches = (self._compute(*tasks[start : start + at_once]) for start in range(0, len(tasks), at_once))
        yield from with_progress((result for batch in batches for result in batch), len(tasks), label)

    def lazily(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> Any:
        """A Dask frame of `function(partition)`, in line with the table's own."""
        return mapped(self._frame(), function, function(self.sample.head(1)))

    @cached_property
    def _survey(self) -> tuple[pd.DataFrame, int]:
        """The sample, and the sum of every row's hash."""
        if self.small:
            table = self.whole()
            return table, int(hashes(table).sum())
        drawn = self._compute(*(_later(draw)(part, self._held / self.rows) for part in self._counts()))
        sample = self._gather(pd.concat([copies for copies, _ in drawn]).sort_index())
        return self._folder.noted(sample) if self._folder else sample, sum(total for _, total in drawn)

    def _counts(self) -> list[Any]:
        """Tasks that count the distinct rows, regrouped so that all the counts of one row come together."""
        tasks = [_later(counts)(part) for part in self._parts()]
        from dask import dataframe
        from dask.utils import get_default_shuffle_method

        counted = dataframe.from_delayed(tasks, meta=counts(pd.DataFrame()))
        # A cluster's default logs a warning for each shuffle, and the local one needs a disk that all tasks share.
        method = "disk" if self.client is None and get_default_shuffle_method() == "disk" else "tasks"
        return counted.shuffle("hash", npartitions=self.rows // COUNTED_ROWS + 1, shuffle_method=method).to_delayed()

    def _gather(self, copies: pd.Series) -> pd.DataFrame:
        """For each hash in the index of `copies`, that many of its row."""
        wanted = copies.index.to_numpy()
        rows, places, seen = [], [], np.zeros(len(copies), bool)
        for part, own in self.map(lambda part, _: matching(wanted, part), "Sampling"):
            new = ~seen[own]  # a common row is in every partition, and is kept once
            rows.append(part[new])
            places.append(own[new])
            seen[own] = True
        if not seen.all():
            raise _changed()
        sample = pd.concat(rows).take(np.repeat(np.argsort(np.concatenate(places)), copies.to_numpy()))
        return sample.reset_index(drop=True) if sample.index.name is None else sample

    def _count_rows(self) -> list[int]:
        """The first use of a user's frame, so it is here that a fault in its graph shows."""
        try:
            return list(self._compute(*(_later(len)(part) for part in self._parts())))
        except (ValueError, OSError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise ClusterlabError(
                f"Dask cannot compute the frame: {reason}. Check its files and their types."
            ) from error

    def _parts(self) -> list[Any]:
        """A task for each partition. Every pass uses the same ones: Dask may cut a frame differently for each use."""
        self._delayed = self._delayed or self._frame().to_delayed()
        return self._delayed

    def _frame(self) -> Any:
        if self._given is not None:
            return self._given
        if not self._folder:
            raise ClusterlabError(
                "A report's notebook cannot go back to the rows of a large Dask frame. Study it as a Parquet folder."
            )
        require_dask(f"A folder of {self.rows:,} rows")
        from dask import dataframe

        pieces = self._folder.pieces
        meta = pieces[0].read().head(0).copy()
        self._given = dataframe.from_map(Piece.read, pieces, meta=meta, enforce_metadata=False)
        return self._given

    def _compute(self, *tasks: Any) -> tuple[Any, ...]:
        """Dask's default is the newest client, which may hold a frame's partitions but need not see our folder."""
        import dask

        with reaching(self.client):
            return dask.compute(*tasks, scheduler=self.client or ("threads" if self._folder else None))


def _later(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function, pure=False)


def _checked(function: Callable[[pd.DataFrame, int], R], part: pd.DataFrame, start: int, size: int) -> R:
    if len(part) != size:
        raise _changed()
    pa.default_memory_pool().release_unused()  # Dask counts what Arrow keeps from earlier partitions against a worker
    return function(as_frame(part), start)


def _changed() -> ClusterlabError:
    return ClusterlabError("The data changed between one reading and the next. Save it as Parquet, and study that.")


def hashes(table: pd.DataFrame) -> Hashes:
    """One a row. Partitions may differ in type (3 or 3.0, a gap among numbers or text) and still agree."""
    columns = [table[name] for name in sorted(table.columns)]
    if table.index.name is not None:
        columns.append(table.index.to_series())
    found = np.zeros(len(table), np.uint64)
    for values in columns:
        found = pd.util.hash_array(found + np.where(values.isna(), np.uint64(1), _of_cells(values) + np.uint64(2)))
    return found


def counts(part: pd.DataFrame) -> pd.DataFrame:
    """Each distinct row's `hash` and `count` in one partition."""
    distinct, times = np.unique(hashes(as_frame(part)), return_counts=True)
    return pd.DataFrame({"hash": distinct, "count": times.astype(np.uint64)})


def draw(counted: pd.DataFrame, share: float) -> tuple[pd.Series, int]:
    """Given all the `counts` of some hashes: by hash, how many copies to sample; and the sum of the rows' hashes."""
    totals = counted.groupby("hash", sort=False)["count"].sum()
    distinct = totals.index.to_numpy(np.uint64)
    copies = (totals * share + distinct / 2**64).astype(int)
    return copies[copies > 0], int((distinct * totals.to_numpy(np.uint64)).sum())


def matching(wanted: Hashes, part: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """One row for each of the `wanted` hashes that is here, and its place among them."""
    _, rows, places = np.intersect1d(hashes(part), wanted, return_indices=True)
    return part.take(rows), places


def _of_cells(values: pd.Series) -> Hashes:
    if values.dtype.kind not in "biuf":
        codes, distinct = pd.factorize(values)
        return np.append(pd.util.hash_array(np.asarray(distinct), categorize=False), np.uint64(0))[codes]
    found = pd.util.hash_array(values.to_numpy(float, na_value=np.nan) + 0.0)
    if values.dtype.kind in "iu":  # a float does not hold all the digits of a long identifier
        whole = values.to_numpy(na_value=0)
        found += np.where(np.abs(whole) > 2**53, whole.astype(np.uint64), np.uint64(0))
    return found
