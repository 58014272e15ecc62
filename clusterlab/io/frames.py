"""Any table in memory as a pandas frame with text names and plain types, within the size limits, with its notes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Finding
from clusterlab.io.casting import as_text, spelt

FEWEST_ROWS = 5
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
MAX_CATEGORIES = 10_000  # levels of a category that builds the segments
MAX_BYTES = 2 * 2**30  # of a text file or workbook, unpacked
LARGER = "Study it as a folder of Parquet files, which need not fit in memory, or study a sample of the rows."

KEY = "clusterlab"  # of our entry in a frame's `attrs`


def as_frame(source: Any) -> pd.DataFrame:
    """Convert to a new frame, on the same index, of types that Parquet can hold. The source is left as it is."""
    frame = to_pandas(source)
    check_shape(*frame.shape)
    names = [_name(label) for label in frame.columns]
    check_names(names)
    columns = []
    for name, (_, values) in zip(names, frame.items(), strict=True):
        columns += _plain(name, values.reset_index(drop=True))
    check_names(name for name, _ in columns)
    check_shape(len(frame), len(columns))
    table = pd.DataFrame(dict(columns), index=pd.RangeIndex(len(frame)), copy=False).set_axis(frame.index)
    table.attrs = {KEY: frame.attrs[KEY]} if KEY in frame.attrs else {}
    return table


def to_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(type(source), "toPandas") or type(source).__module__.startswith("pyspark"):
        raise ClusterlabError(
            "A Spark or Snowpark frame would have to be collected whole. Pass frame.toPandas() if it fits in memory, "
            "or write it as a folder of Parquet files and pass the path."
        )
    if type(source).__module__.startswith("polars") and hasattr(source, "lazy"):
        source = source.lazy().collect().to_arrow()
    if isinstance(source, pa.Table):
        return from_arrow(source)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if hasattr(source, "toarray"):  # a sparse matrix
        check_shape(*source.shape)
        source = source.toarray()
    try:
        if isinstance(source, pd.DataFrame | pd.Series | np.ndarray | list | tuple | Mapping):
            return pd.DataFrame(source)
        if hasattr(source, "__array__"):
            return pd.DataFrame(np.asarray(source))
    except (TypeError, ValueError):
        pass
    shape = f" of shape {source.shape}" if hasattr(source, "shape") else ""
    raise ClusterlabError(
        f"Cannot make a table of this {type(source).__name__}{shape}. Pass a path, a frame or a 2-D array."
    )


def from_arrow(table: pa.Table, **options: Any) -> pd.DataFrame:
    """Convert with text as `TEXT`, and with every digit of whole numbers that have missing values among them."""
    # BigQuery's client names types of its own, such as dbdate, which only it can look up.
    about = re.sub(rb'(numpy_type": ?")db\w+', rb"\1object", (table.schema.metadata or {}).get(b"pandas", b""))
    table = table.replace_schema_metadata({"pandas": about} if about else None)
    for place, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):  # Polars' codes are unsigned, which older Arrow cannot convert
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(place, field.name, table[place].cast(signed))
    types = {pa.string(): TEXT, pa.large_string(): TEXT, pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(types_mapper=types.get, date_as_object=False, **options)
    index = frame.index
    return frame.set_axis(index.astype(np.int64)) if index.dtype == "Int64" and not index.hasnans else frame


def _name(label: object) -> str:
    """Spell a column label as text, joining the levels of a MultiIndex."""
    return spelt(" ".join(filter(None, map(str, label))) if isinstance(label, tuple) else label)


def _plain(name: str, values: pd.Series) -> list[tuple[str, pd.Series]]:
    """Cast to floats, integers, booleans, times, text or a category; a column of vectors becomes several."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = as_text(pd.Series(dtype.categories))
        return [(name, values.cat.rename_categories(list(labels)) if labels.is_unique else as_text(values))]
    if isinstance(dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    elif isinstance(dtype, pd.ArrowDtype):
        values = from_arrow(pa.table({name: values}))[name]
    if values.dtype == object:
        present = values.dropna()
        if len(present) and all(isinstance(cell, list | tuple | np.ndarray) for cell in present):
            return _embedding(name, present, values.index)
        if (kind := pd.api.types.infer_dtype(values)) != "string":
            values = values.map(bytes.hex, na_action="ignore") if kind == "bytes" else values.infer_objects()
    if values.dtype.kind == "M":
        return [(name, values.dt.tz_localize(None).dt.as_unit("us"))]
    if values.dtype.kind in "iu" and not isinstance(values.dtype, np.dtype):  # nullable; a float would round long IDs
        long = (values.abs() > 2**53).any()
        values = values.astype(values.dtype.numpy_dtype if not values.hasnans else TEXT if long else float)
    if values.dtype.kind == "f":
        return [(name, values.astype(float))]
    return [(name, values if values.dtype.kind in "ium" or values.dtype == bool else as_text(values))]


def _embedding(name: str, cells: pd.Series, index: pd.Index) -> list[tuple[str, pd.Series]]:
    """Expand a column of equally long vectors into the columns name[0], name[1], ..."""
    try:
        vectors = pd.DataFrame(np.array(cells.tolist(), float), index=cells.index).reindex(index)
    except (TypeError, ValueError):
        return [(name, cells.map(lambda cell: ", ".join(map(spelt, cell))).astype(TEXT).reindex(index))]
    return [(f"{name}[{place}]", vectors[place]) for place in vectors.columns]


def check_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ClusterlabError(f"There are {count} columns named {name!r}. Give each column a name of its own.")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is over the limits. `rows` may be a count so far."""
    if columns > MAX_COLUMNS:
        raise ClusterlabError(f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. Keep fewer.")
    if rows > MAX_ROWS:
        raise ClusterlabError(f"The table has more than {MAX_ROWS:,} rows, which is the limit. {LARGER}")
    if rows * columns > MAX_CELLS:
        raise ClusterlabError(f"The table has more than {MAX_CELLS:,} cells, which is the limit. {LARGER}")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ClusterlabError(
            f"The file holds more than {MAX_BYTES / 2**30:g} GB unpacked, which is the limit. {LARGER}"
        )


class _Facts(dict[str, Any]):
    """Replaced, never changed, so it can be shared: pandas would copy a survey's captions at every step."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def remember(table: pd.DataFrame, **facts: Any) -> None:
    """Keep facts about how the table was read, such as its decimal mark, in its `attrs`."""
    table.attrs = {KEY: _Facts(table.attrs.get(KEY, {}), **facts)}


def recall(table: pd.DataFrame, name: str, default: Any = None) -> Any:
    return table.attrs.get(KEY, {}).get(name, default)


def note(table: pd.DataFrame, code: str, message: str, remedy: str = "") -> None:
    """Add a note for the report to the table, once."""
    entry, earlier = {"code": code, "message": message, "remedy": remedy}, recall(table, "notes", [])
    if entry not in earlier:
        remember(table, notes=[*earlier, entry])


def with_left_out(table: pd.DataFrame) -> pd.DataFrame:
    """A report's copy of a frame lacks the ignored columns. They come back blank, since its settings name them."""
    for name, place in recall(table, "left_out", {}).items():
        if name not in table:
            table.insert(min(place, table.shape[1]), name, np.nan)
    return table


def findings(table: pd.DataFrame) -> list[Finding]:
    return [Finding(**entry) for entry in recall(table, "notes", [])]
