"""A folder of Parquet files as pieces that can each be read alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.stored import explained
from clusterlab.data.frames import as_frame
from clusterlab.data.reading import PARQUET

PIECE_CELLS = 4_000_000
UNNAMED_INDEX = r"__(index_level_\d+|null_dask_index)__"  # as pandas and Dask store one


@dataclass(frozen=True, eq=False)
class Piece:
    """Some row groups of one file."""

    fragment: Any
    schema: pa.Schema  # of the whole folder
    index: str | None
    start: int
    rows: int

    def read(self) -> pd.DataFrame:
        with _parsing(Path(self.fragment.path)):
            columns = [name for name in self.schema.names if not re.fullmatch(UNNAMED_INDEX, name)]
            table = self.fragment.to_table(schema=self.schema, columns=columns, use_threads=False)
        frame = table.to_pandas(ignore_metadata=True, use_threads=False)
        positions = pd.RangeIndex(self.start, self.start + len(frame))
        return as_frame(frame.set_index(self.index) if self.index else frame.set_axis(positions))


def pieces(folder: Path) -> tuple[list[Piece], int]:
    """The folder's rows, with part-2 before part-10, and the number of files in it that are not Parquet.

    Subfolders named like `year=2024` become columns. Files may differ as exports do: whole numbers in one and
    decimals in the next, or a column added later.
    """
    from pyarrow import dataset

    if (folder / "_delta_log").exists():
        raise ClusterlabError(f"{str(folder)!r} is a Delta table, which keeps deleted rows. Export it as Parquet.")
    with explained("read", folder):
        shown = [
            path
            for path in folder.rglob("*")
            if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
        ]
        files = sorted((path.as_posix() for path in shown if _is_parquet(path)), key=_natural)
    if not files:
        raise ClusterlabError(f"{str(folder)!r} is a folder with no Parquet files. Name the file that holds the table.")
    with _parsing(folder):
        found = dataset.dataset(files, partitioning="hive", partition_base_dir=folder.as_posix())
        fragments = list(found.get_fragments())
        schemas = [found.schema, *(fragment.physical_schema for fragment in fragments)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        stored = (schema.pandas_metadata or {}).get("index_columns", [])
        named = len(stored) == 1 and stored[0] in schema.names and not re.fullmatch(UNNAMED_INDEX, stored[0])
        listed, start = [], 0
        for fragment in fragments:
            for groups in _runs(fragment.row_groups, PIECE_CELLS // len(schema)):
                part, rows = fragment.subset(row_group_ids=[g.id for g in groups]), sum(g.num_rows for g in groups)
                listed.append(Piece(part, schema, stored[0] if named else None, start, rows))
                start += rows
    if not start:
        raise ClusterlabError(f"The Parquet files in {str(folder)!r} hold no rows. Export them again.")
    return listed, len(shown) - len(files)


def _runs(groups: list[Any], most_rows: int) -> Iterator[list[Any]]:
    run: list[Any] = []
    for group in (group for group in groups if group.num_rows):
        if run and sum(earlier.num_rows for earlier in run) + group.num_rows > most_rows:
            yield run
            run = []
        run.append(group)
    if run:
        yield run


def _is_parquet(path: Path) -> bool:
    """Warehouses write files with no extension; and a damaged file must be refused, not passed over."""
    with path.open("rb") as file:
        return file.read(4) == PARQUET or path.suffix.lower() in (".parquet", ".parq", ".pq")


def _natural(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise ClusterlabError(f"Cannot read {str(path)!r} as one table: {reason}. Export it again.") from None
