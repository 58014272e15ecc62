"""A delimited or space-aligned text file as a table of text cells. CleverCSV finds the separator; Arrow parses."""

import codecs
import csv
import io
import re
import sys
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise
from statistics import mode

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import ReadOptions
from clusterlab.core.wording import counted
from clusterlab.io.exports import FIRST_NAME
from clusterlab.io.frames import check_shape, from_arrow, note
from clusterlab.io.layout import HEAD_ROWS, Layout, find_layout
from clusterlab.io.literals import looks_numeric
from clusterlab.io.trimming import trim

CODE_PAGES = 932, 936, 949, *range(1250, 1257)
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", *(f"cp{page}" for page in CODE_PAGES)]
SEPARATORS = ",;\t|"
UNBROKEN = "\x1f"  # for a single column: a separator that splits nothing
HEAD_BYTES = 2**21
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 12_000
UNREAD = {  # by how they start
    "JSON": rb'\s*(\{\s*["}]|\[\s*([\[{\]\n]|("[^"]*"|[-\d.]+),))',
    "XML or HTML": rb"(?i)\s*<(\?xml|!--|!doctype|html|head|meta|table|div|style|[^<>]+>[ \r\n]*<[^<>]+>[^,;|\t]*</)",
    "PDF": rb"%PDF",
    "an SQLite or DuckDB database": rb"(?s)SQLite format 3|.{8}DUCK\W\0",
    "Arrow (Feather)": rb"ARROW1\0|FEA1\0|\xff{4}",
    "ORC or Avro": rb"ORC[\0-\x08\n-\x1f][^ -~]|Obj\x01",
    "HDF5, NumPy or MATLAB data": rb"\x89HDF|\x93NUMPY|MATLAB \d\.\d MAT",
    "a pickle or R data": rb"\x80[\x02-\x05]|RD[XA]\d\n|X\n\0\0",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a bzip2, xz, zstd, 7z, RAR or tar archive": rb"(?s)BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc|Rar!|.{257}ustar\W",
    "a workbook, Parquet or gzip inside an archive": rb"\x1f\x8b|PK\x03\x04|\xd0\xcf\x11\xe0|PAR1\x15",
}

# For space-aligned text.
WORD = re.compile(r'"(?:[^"]|"")*"|\S+')
RULE = re.compile(r"[-=+ ]*")
BEFORE_TIME = re.compile(r"(?<=\d[-/.]\d\d) (?=\d\d:\d\d)")  # a date and its time are one cell
TITLE_LINES = 10
MEASURED_LINES = 2_000


def read_cells(content: bytes, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    """Parse a text file into text cells, and give the separator between them too."""
    _check_format(content)
    data, encoding = _decode(content, options.encoding)
    _check_format(data)
    sample = _sample(data)
    if not sample:
        raise ClusterlabError("The file is empty. Export the table again.")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", sample)) > max(4, len(sample) / 20):
        raise ClusterlabError("The file does not hold text. Save the table as CSV, Excel or Parquet.")
    separator = mark = options.separator or _separator(sample)
    if separator == " ":
        data, mark = (_with_tabs(data.decode()).encode(), "\t") if _has_columns(sample) else (data, UNBROKEN)
    elif f'{mark} "' in sample and f'{mark}"' not in sample:  # Arrow sees a quote only at the very start of a cell
        data = re.sub(re.escape(mark.encode()) + b' +"', mark.encode() + b'"', data)
    if b"\\" in data:
        data = _without_escapes(data, mark)

    rows, offsets = _first_rows(data, mark, HEAD_ROWS + (options.header or 0))
    if options.separator is None and options.header is None:
        _check_header_is_split(rows)
    layout = find_layout(rows, options.header)
    lines = _count_lines(data) - layout.start
    check_shape(lines, len(layout.names))
    table, short = _parse(data, offsets[layout.start], mark, layout, lines)
    if len(short) > len(table) / 2 and any(name.startswith("Unnamed: ") for name in layout.names[1:]):
        raise ClusterlabError(
            "Most rows have fewer cells than the header. If the columns are lined up with runs of tabs or spaces, "
            "set the read option separator=' '."
        )
    table = trim(table, layout)
    if count := sum(row < len(table) for row in short):
        message = f"The file has {counted(count, 'row')} with too few cells; the last ones count as gaps."
        note(table, "short_rows", message)
    if not encoding.startswith(("utf", "ascii")):
        message = f"The file is not Unicode, and was read as {encoding}. If letters look wrong, name its encoding."
        note(table, "encoding", message, f'read={{"encoding": "{encoding}"}}')
    return table, separator


def _decode(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The content as UTF-8, and the encoding that it had."""
    encoding = encoding or chardet.detect(content, max_bytes=sys.maxsize, include_encodings=ENCODINGS)["encoding"]
    try:
        text = content.decode(encoding or "", "surrogatepass").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise ClusterlabError(
            f"The file is not {encoding or 'plain'} text throughout. Save the table as CSV in UTF-8, Excel or Parquet "
            "or, if it is text, set the read option encoding=."
        ) from None
    return text.encode(errors="backslashreplace"), codecs.lookup(encoding or "").name


def _check_format(data: bytes) -> None:
    for name, start in UNREAD.items():
        if re.match(start, data[:SAMPLE_CHARACTERS]):
            raise ClusterlabError(f"The file is {name}, which is not read. Save the table as CSV, Excel or Parquet.")


def _without_escapes(data: bytes, separator: str) -> bytes:
    """Rewrite what Spark, R and MySQL escape with a backslash, if the file makes more sense that way."""
    mark, head = re.escape(separator).encode(), data[:HEAD_BYTES]
    readings = head, re.sub(rb"\\[\\%b]" % mark, b"x", head)
    widths = [len(set(map(len, _first_rows(own, separator, HEAD_ROWS)[0]))) for own in readings]
    marks = b'"' + mark * (parted := widths[1] < widths[0])
    before, after = rb"(?<![^%b\r\n])" % mark, rb" *(?![^%b\r\n])" % mark
    bare = rb'(?!")(?:[^\\%b\r\n]*+\\[\\%b])++[^%b\r\n]*+' % (mark, marks, mark)
    escaped = re.compile(rb'(?s)%b(?:"((?:[^"\\]|\\.)*+)"|(%b))%b' % (before, bare, after))
    doubled = re.compile(before + rb'"(?:[^"]|"")*+"' + after)
    if not parted and (b'\\"' not in data or escaped.sub(b"", data).count(b'"') >= doubled.sub(b"", data).count(b'"')):
        return data
    plain = partial(re.compile(rb"\\([\\%b])" % marks).sub, rb"\1")
    return escaped.sub(lambda cell: b'"%b"' % plain(cell[1] or cell[2] or b"").replace(b'"', b'""'), data)


def _sample(data: bytes) -> str:
    lines = filter(bytes.strip, data[:SAMPLE_CHARACTERS].splitlines())
    return b"\n".join(islice(lines, SAMPLE_LINES)).decode(errors="ignore")


def _separator(sample: str) -> str:
    from clevercsv import Detector

    if export := FIRST_NAME.match(sample):  # its questions can fill the sample, and their spaces mislead
        return export["separator"]
    # Cells such as "2 days" would make spaces win over a separator that is on every line.
    everywhere = [mark for mark in SEPARATORS if all(mark in line for line in sample.split("\n")[:10])]
    marks = SEPARATORS if everywhere else SEPARATORS + " "
    dialect = Detector().detect(sample.replace("\0", ""), delimiters=marks)  # it refuses NULs
    return dialect.delimiter if dialect and dialect.delimiter else UNBROKEN


def _check_header_is_split(rows: list[list[str]]) -> None:
    """Refuse column names that stayed together in one cell, which is the sign of a wrong separator."""
    first = next((row for row in rows if any(row)), [])
    one_column = all(len(row) < 2 for row in rows[len(rows) // 2 :])
    if len(first) == 1 and re.search(r"[,;\t|]" if one_column else r"(?:\S  +\S.*?){3}", first[0]):
        raise ClusterlabError(
            "The first line could be several column names, or one, or a title. Name the character between cells with "
            "the read option separator=, or the line of names with header=."
        )


def _first_rows(data: bytes, separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """Give the stripped cells of the first rows, and the byte at which each starts.

    Arrow takes rows of one width only. Its `skip_rows_after_names` can skip a row too many after a NUL byte.
    """
    lines = data[:HEAD_BYTES].splitlines(keepends=True)
    reader = csv.reader((line.decode(errors="ignore") for line in lines), delimiter=separator)
    rows, lines_read = [], [0]
    with suppress(csv.Error):  # a very long cell: the rows above it are enough
        for row in islice(reader, count):
            rows.append([cell.strip() for cell in row])
            lines_read.append(reader.line_num)
    if not rows:
        raise ClusterlabError("The first cell never ends. Close its quotation mark, or save the table as CSV again.")
    line_starts = np.cumsum([0, *map(len, lines[: lines_read[-1]])])
    return rows, line_starts[lines_read].tolist()


def _count_lines(data: bytes) -> int:
    breaks = data.count(b"\n")
    if b"\r" in data:
        breaks += data.count(b"\r") - data.count(b"\r\n")
    return breaks + (not data.endswith((b"\n", b"\r")))


def _parse(data: bytes, offset: int, separator: str, layout: Layout, lines: int) -> tuple[pd.DataFrame, list[int]]:
    """Parse every row from `offset` on, and give the positions of those that were short of cells too."""
    schema = pa.schema([(name, pa.large_string()) for name in layout.names])
    if offset == len(data):
        _check_quotes(data, separator, len(schema))
        return from_arrow(schema.empty_table()), []
    uneven: dict[int, str] = {}  # by position; Arrow can only skip a row that has the wrong number of cells

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data)[offset:],
            # With threads, rows have no numbers.
            arrow_csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
        )
    except pa.ArrowInvalid:
        _check_quotes(data, separator, len(schema))
        raise ClusterlabError("The file has a row too long to read. Save the table as Parquet.") from None
    if len(table) + len(uneven) < lines:  # fewer rows came out than lines went in
        _check_quotes(data, separator, len(schema))

    rows = {at: _split(text, separator, len(schema), layout.start + at + 1) for at, text in uneven.items()}
    short = [at for at, cells in rows.items() if len(cells) < len(schema) and "".join(cells).strip()]
    return from_arrow(_put_back(table, rows) if rows else table), short


def _split(text: str, separator: str, width: int, line: int) -> list[str]:
    """Split a row that Arrow skipped. Cells beyond `width` must be empty."""
    try:
        cells = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
    except csv.Error:
        raise ClusterlabError(f"Line {line} does not have {width} cells, as the others do. Mend it.") from None
    if "".join(cells[width:]).strip():
        raise ClusterlabError(
            f"Line {line} has {len(cells)} cells where the table has {counted(width, 'column')}. Put quotes around a "
            f"cell that holds {separator!r}, or set the read option separator= or header=."
        )
    return cells


def _put_back(table: pa.Table, rows: dict[int, list[str]]) -> pa.Table:
    """Insert the skipped rows at their positions, padded with missing values."""
    records = [dict(zip(table.column_names, (cell or None for cell in cells), strict=False)) for cells in rows.values()]
    whole = pa.concat_tables([table, pa.Table.from_pylist(records, table.schema)])
    if min(rows) == len(table):  # all at the end, as totals and notes are
        return whole
    positions = np.r_[np.delete(np.arange(len(whole)), list(rows)), list(rows)]
    return whole.take(np.argsort(positions))


def _check_quotes(data: bytes, separator: str, width: int) -> None:
    """Refuse a stray quote that swallows the rows below, which Arrow takes for a cell with line breaks."""
    mark = re.escape(separator).encode()
    quoted_cell = rb'(?<![^%b\r\n])"(?P<text>(?:[^"]++|"")*+)(?P<closed>" *(?![^%b\r\n]))?' % (mark, mark)
    for cell in re.finditer(quoted_cell, data):
        below = re.split(rb"\r\n?|\n", cell["text"])[1:]
        like_rows = sum(line.count(separator.encode()) >= width - 1 > 0 for line in below)
        if below and (not cell["closed"] or like_rows >= (1 if width > 3 else 4)):
            line = _count_lines(data[: cell.start() + 1])
            raise ClusterlabError(
                f"A quotation mark on line {line} opens a cell and is never closed. Close or remove it."
            )


def _has_columns(sample: str) -> bool:
    """Whether spaces part columns. A column of phrases has neither a number on each line nor as many words on each."""
    rows = [WORD.findall(line) for line in sample.splitlines()]
    body = rows[len(rows) // 2 :][:10]
    counts = {len(row) for row in [rows[0], *body]}
    numbered = all(any(map(looks_numeric, row)) for row in body)
    return min(map(len, body)) > 1 and (numbered or len(counts) == 1)


def _with_tabs(text: str) -> str:
    """Rewrite space-separated or fixed-width lines with a tab between cells."""
    lines = ["" if RULE.fullmatch(line) else line.expandtabs().rstrip() for line in re.split(r"\r\n?|\n", text)]
    rows = [WORD.findall(line) for line in lines]
    filled = [row for row in rows if row]
    if not filled:
        return ""
    width = mode(map(len, filled[len(filled) // 2 :]))
    if filled[0][0] == "#" and len(filled[0]) == width + 1:
        del filled[0][0]  # NumPy writes its header as a comment
    header = next(row for row in filled if len(row) >= width - 1)
    body = filled[min(TITLE_LINES, len(filled) // 2) :]
    even = all(len(row) == width for row in body)
    if len(header) != width or not even:
        starts = _column_starts([line for line in lines if line][:MEASURED_LINES])
        if len(starts) > 1:
            rows = [[line[start:end].strip() for start, end in pairwise([*starts, None])] for line in lines]
        elif not even:
            raise ClusterlabError(
                "The lines have unequal numbers of cells between their spaces, and do not line up. Save the table "
                "as CSV or, if it is a single column, set the read option separator='|'."
            )
    return "\n".join("\t".join(row) for row in rows)


def _column_starts(lines: list[str]) -> list[int]:
    """Find where fixed-width columns begin. `pd.read_fwf` would make three columns of "Annual Income (k$)"."""
    if not any("  " in line for line in lines):  # nothing is padded, so spaces line up only by chance
        return [0]
    width = max(map(len, lines))
    lines = [BEFORE_TIME.sub("T", line) for line in lines if len(line) > width / 2]  # not the titles
    inked = np.array([[character != " " for character in line.ljust(width)] for line in lines])
    anywhere, in_body = ("".join(np.where(own.any(axis=0), "x", " ")) for own in (inked, inked[1:]))
    starts = [0]
    for gutter in re.finditer(r"(?<=x) +(?=x)", in_body):
        # A long name reaches into the gutter between values: the cut is at the widest space that it leaves.
        if spaces := list(re.finditer(" +", anywhere[gutter.start() : gutter.end()])):
            starts.append(gutter.start() + max(spaces, key=lambda run: len(run[0])).end())
    return starts
