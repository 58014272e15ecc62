"""A text file, a workbook, a statistics package's file, or Parquet files in; a typed frame out."""

import gzip
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import as_path, explained
from clusterlab.core.settings import ReadOptions
from clusterlab.core.wording import counted
from clusterlab.io.delimited import read_cells
from clusterlab.io.frames import as_frame, check_bytes, check_shape, from_arrow, note, with_left_out
from clusterlab.io.inference import Hints, infer
from clusterlab.io.labelled import format_of, read_labelled
from clusterlab.io.sheets import read_sheet

# The first bytes of each format.
GZIP, PARQUET, ZIP, OLD_WORKBOOK = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAGIC_BYTES = 64
WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}

HIDDEN = r"(^|/)[._]"
PIECE_CELLS = 4_000_000
UNNAMED_INDEX = r"__(index_level_\d+|null_dask_index)__"  # as pandas and Dask store one
# How to tell each kind of table whose folder still holds the rows that were deleted from it.
LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}


def read(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a table from a file, with numbers, dates and missing values recognised.

    Titles, units, totals and empty rows are set aside. The options are needed only where a file is ambiguous, and
    the error then names the one to give.

    Parameters
    ----------
    path : a CSV, TSV or space-aligned file (gzipped, zipped or not), a workbook, an SPSS, Stata or SAS file, or a
        Parquet file or folder of them
    encoding : the text encoding, where it is not Unicode and is taken for another
    sheet : the name of the workbook's sheet that holds the table
    separator : the character between cells; " " for any run of spaces and tabs
    header : the line that holds the column names, counting from 1; 0 if there is none
    decimal : "." or ",", which decides what 1,234 means
    dayfirst : whether 01/02/2024 is the first of February
    fractions : read an Excel cell that shows 12% as the 0.12 that it holds, and not as 12
    missing : a list of further cell values that mean a missing value

    Returns
    -------
    A pandas frame. What was set aside is noted in its `attrs`, and a study reports it.
    """
    return typed_table(path, ReadOptions.of(**options), Hints(dates_matter=lambda name: True))


def typed_table(source: Any, options: ReadOptions, hints: Hints) -> pd.DataFrame:
    """Load a path or a table in memory, and parse the numbers and dates that were written as text."""
    if not isinstance(source, str | os.PathLike):
        return infer(as_frame(source), options, hints)
    path = as_path(source)
    with explained("read", path):
        try:
            table, separator = _cells(path, options, hints)
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error):
            raise ClusterlabError(f"{path.name!r} is damaged or cut short. Copy or export it again.") from None
    table = infer(table, options, hints, separator)
    pa.default_memory_pool().release_unused()  # the text cells, which are several times the size of the numbers
    return table


def _cells(path: Path, options: ReadOptions, hints: Hints) -> tuple[pd.DataFrame, str | None]:
    """Read the cells and their separator. The first bytes tell the format, as extensions are often wrong."""
    if path.is_dir():
        return Folder(path).read(), None
    with path.open("rb") as file:
        start = file.read(MAGIC_BYTES)
        if start.startswith(PARQUET):
            return _read_parquet(file, path), None
    if form := format_of(start):
        return read_labelled(path, form, options, hints), None
    if start.startswith(ZIP):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
            if not WORKBOOK_PARTS.intersection(archive.namelist()):
                return read_cells(_only_file(archive), options)
    if start.startswith((ZIP, OLD_WORKBOOK)):
        fractions = hints.fractions if options.fractions is None else options.fractions
        return read_sheet(path, options, fractions), ";"  # numbers typed as text may have either mark
    with gzip.open(path) if start.startswith(GZIP) else path.open("rb") as text:
        check_bytes(text.seek(0, os.SEEK_END))  # before any is kept, since a small file can unpack to any size
        text.seek(0)
        return read_cells(text.read(), options)


def _only_file(archive: zipfile.ZipFile) -> bytes:
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if len(names) != 1:
        raise ClusterlabError(f"The zip archive holds {len(names)} files. Unpack it, and name the one with the table.")
    try:
        return archive.read(names[0])
    except RuntimeError:
        raise ClusterlabError("The zip archive is locked, or packed in an unusual way. Unpack it first.") from None


def _read_parquet(file: BinaryIO, path: Path) -> pd.DataFrame:
    """Read one Parquet file. It is passed open, since Arrow cannot open every path that Python can."""
    from pyarrow import parquet

    with _parsing(path):
        source = parquet.ParquetFile(file, coerce_int96_timestamp_unit="us")
        _check_parquet_size(source.metadata)
        table = source.read()
        frame = from_arrow(table)
        frame.attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return with_left_out(as_frame(frame))


def _check_parquet_size(metadata: Any) -> None:
    """Check the limits from the metadata alone. A column of vectors counts as many columns as they are long."""
    rows, columns = metadata.num_rows, metadata.num_columns
    lists = [place for place in range(columns) if metadata.schema.column(place).max_repetition_level]
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    items = sum(group.column(place).num_values for group in groups for place in lists)
    check_shape(rows, columns - len(lists) + items // max(1, rows))


class Folder:
    """A folder of Parquet files as one table, in `pieces` of natural order: part-2 before part-10.

    Subfolders named like `year=2024` become columns. Files may differ as exports do: whole numbers in one and
    decimals in the next, or a column added later.
    """

    def __init__(self, path: Path) -> None:
        files, others = _listing(path)
        with _parsing(path):
            self.pieces = list(_pieces(path, files))
        if not self.pieces:
            raise ClusterlabError(f"The Parquet files in {str(path)!r} hold no rows. Export them again.")
        self.rows, self.width = sum(piece.rows for piece in self.pieces), len(self.pieces[0].schema)
        passed_over = f"Only Parquet files were read: the folder has {counted(others, 'other')}."
        self.remark = passed_over if others else None

    def read(self) -> pd.DataFrame:
        """Every row, in memory."""
        check_shape(self.rows, self.width)
        return self.noted(pd.concat([piece.read() for piece in self.pieces]))

    def noted(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the folder's `remark` to the notes of rows that came from it."""
        if self.remark:
            note(table, "other_files", self.remark)
        return table


@dataclass(frozen=True, eq=False)
class Piece:
    """Some row groups of one file."""

    fragment: Any
    schema: pa.Schema  # of the whole folder
    index: str | pd.RangeIndex  # the column that holds it, or the index itself
    rows: int

    def read(self) -> pd.DataFrame:
        with _parsing(Path(self.fragment.path)):
            columns = [name for name in self.schema.names if not re.fullmatch(UNNAMED_INDEX, name)]
            table = self.fragment.to_table(schema=self.schema, columns=columns, use_threads=False)
        frame = as_frame(from_arrow(table, ignore_metadata=True, use_threads=False))
        if isinstance(self.index, str):
            return frame.set_index(self.index)
        return frame.drop(columns=[self.index.name], errors="ignore").set_axis(self.index)


def _listing(folder: Path) -> tuple[list[str], int]:
    """The Parquet files, and the number of others."""
    with explained("read", folder):
        for kind, log in LOGS.items():
            if any(folder.glob(log)):
                raise ClusterlabError(
                    f"{str(folder)!r} holds a {kind} table, which keeps deleted rows. Export it as Parquet."
                )
        every = (path for path in folder.rglob("*") if path.is_file())
        shown = [path for path in every if not re.search(HIDDEN, path.relative_to(folder).as_posix())]
        files = sorted((path.as_posix() for path in shown if _is_parquet(path)), key=_natural_order)
    if not files:
        raise ClusterlabError(f"{str(folder)!r} is a folder with no Parquet files. Name the file that holds the table.")
    return files, len(shown) - len(files)


def _is_parquet(path: Path) -> bool:
    """Tell by first bytes or extension: warehouses write no extension, and a damaged file must not be skipped."""
    with path.open("rb") as file:
        return file.read(4) == PARQUET or path.suffix.lower() in (".parquet", ".parq", ".pq")


def _natural_order(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _pieces(folder: Path, files: list[str]) -> Iterator[Piece]:
    from pyarrow import dataset

    form = dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")  # Spark's 9999-12-31 overflows nanoseconds
    # Polars keeps the partitions' columns in the files too, in types that the folders' names would clash with.
    paths = [file.removeprefix(folder.as_posix()) for file in files]
    keys = {key: pa.string() for path in paths for key in re.findall(r"/([^/=]+)=[^/]*(?=/)", path)}
    padded = any(re.search(r"=0\d+/", path) for path in paths)  # Arrow would make 7 of store=007
    hive = dataset.partitioning(pa.schema(keys), flavor="hive") if padded else "hive"
    hive = None if keys.keys() <= set(dataset.dataset(files, format=form).schema.names) else hive
    found = dataset.dataset(files, format=form, partitioning=hive, partition_base_dir=folder.as_posix())
    fragments = list(found.get_fragments())
    schemas = [found.schema, *(fragment.physical_schema for fragment in fragments)]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    indexes = [_named_index(fragment) for fragment in fragments]
    name = next((own if isinstance(own, str) else own.name for own in indexes if own is not None), None)
    before = 0
    for fragment, named in zip(fragments, indexes, strict=True):
        size, start = fragment.metadata.num_rows, 0
        fallback = name if name and name in schema.names else pd.RangeIndex(before, before + size)
        index = fallback if named is None else named
        filled = [group for group in fragment.row_groups if group.num_rows]
        step = max(1, PIECE_CELLS // len(schema) // max((group.num_rows for group in filled), default=1))
        for groups in (filled[at : at + step] for at in range(0, len(filled), step)):
            part = fragment.subset(row_group_ids=[group.id for group in groups])
            rows = sum(group.num_rows for group in groups)
            yield Piece(part, schema, index if isinstance(index, str) else index[start : start + rows], rows)
            start += rows
        before += size


def _named_index(fragment: Any) -> str | pd.RangeIndex | None:
    """Find the named index, which pandas stores as a column or, if evenly spaced, only as a range."""
    stored = (fragment.physical_schema.pandas_metadata or {}).get("index_columns", [])
    if len(stored) != 1:
        return None
    [index] = stored
    if isinstance(index, str):
        return index if index in fragment.physical_schema.names and not re.fullmatch(UNNAMED_INDEX, index) else None
    numbers = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
    stands_alone = numbers.name is not None and numbers.name not in fragment.physical_schema.names
    return numbers if stands_alone and len(numbers) == fragment.metadata.num_rows else None


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, ClusterlabError):  # Arrow's MemoryError is an ArrowException too, and no sign of damage
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise ClusterlabError(f"Cannot read {str(path)!r} as one table: {reason}. Export it again.") from None
