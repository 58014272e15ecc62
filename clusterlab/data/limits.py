"""The sizes past which a table is refused, all far above what a segmentation needs."""

from clusterlab.core.errors import ClusterlabError

FEWEST_ROWS = 5
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
MAX_CATEGORIES = 10_000  # levels of a category that builds the segments
MAX_BYTES = 2 * 2**30  # of a text file or workbook, unpacked


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ClusterlabError(f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. Keep fewer.")
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise ClusterlabError(
            f"The table has {rows:,} rows of {columns:,} columns, and the limit is {MAX_ROWS:,} rows or "
            f"{MAX_CELLS:,} cells. Study a sample of the rows, then assign the rest."
        )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ClusterlabError(
            f"The file holds more than {MAX_BYTES / 2**30:g} GB unpacked, which is the limit. "
            "Save it as Parquet, or study a sample of the rows."
        )
