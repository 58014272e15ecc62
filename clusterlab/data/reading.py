"""A file in, a typed frame out."""

import gzip
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.options import ReadOptions
from clusterlab.data import limits
from clusterlab.data.delimited import decode, read_cells
from clusterlab.data.frames import as_frame
from clusterlab.data.inference import Hints, infer
from clusterlab.data.workbook import read_sheet

PARQUET, GZIP, WORKBOOKS = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV or space-aligned file (gzipped or not), a workbook or a Parquet file, as people save them.

    The options, needed only where a file is ambiguous, are `encoding`, `sheet`, `separator`, `header`, `decimal`,
    `dayfirst` and `missing`. What was set aside is noted in the frame's `attrs`, and a study reports it.
    """
    return typed_table(path, ReadOptions.of(**options), Hints(dates_matter=lambda name: True))


def typed_table(source: Any, options: ReadOptions, hints: Hints) -> pd.DataFrame:
    """A path or a table in memory, with numbers and dates that were written as text read as such."""
    if not isinstance(source, str | PathLike):
        return infer(as_frame(source), options, hints)
    path = Path(source).expanduser()
    try:
        table, separator = _cells(path, options)
    except FileNotFoundError:
        raise ClusterlabError(f"There is no file {str(path)!r}. Check the name and the folder.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ClusterlabError(f"{path.name!r} is damaged or cut short. Copy or export it again.") from None
    except OSError as error:
        raise ClusterlabError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None
    table = infer(table, options, hints, separator)
    pa.default_memory_pool().release_unused()  # the text cells, which are several times the size of the numbers
    return table


def _cells(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, str | None]:
    """A file is known by its first bytes: exports are often given the wrong extension."""
    if path.is_dir():
        raise ClusterlabError(f"{str(path)!r} is a folder. Name the file that holds the table.")
    with path.open("rb") as file:
        start = file.read(4)
    if start == PARQUET:
        return _parquet(path), None
    if start in WORKBOOKS:
        return read_sheet(path, options), ";"  # as in such a file, numbers typed as text may have either mark
    return read_cells(decode(_unpacked(path) if start.startswith(GZIP) else _whole(path), options.encoding), options)


def _whole(path: Path) -> bytes:
    limits.check_bytes(path.stat().st_size)
    return path.read_bytes()


def _unpacked(path: Path) -> bytes:
    with gzip.open(path) as file:
        while file.read(2**24):  # measured before any is kept, since a small file can unpack to any size
            limits.check_bytes(file.tell())
        file.seek(0)
        return file.read()


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return as_frame(pd.read_parquet(path))
    except (pa.ArrowException, OSError):
        raise ClusterlabError(f"{path.name!r} is damaged or cut short. Copy or export it again.") from None
