"""An SPSS, Stata or SAS file as a frame, with its value labels as levels. pyreadstat parses."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from clusterlab.core.dtypes import TEXT
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import ReadOptions
from clusterlab.core.wording import listed
from clusterlab.io.answers import are_graded, is_no_answer
from clusterlab.io.captions import caption, plain
from clusterlab.io.casting import are_numerals, as_text, fold
from clusterlab.io.frames import MAX_CELLS, MAX_ROWS, as_frame, check_bytes, check_shape, note
from clusterlab.io.inference import Hints, Kind

# pyreadstat's name for each format, and its first bytes.
FORMATS = {
    "sav": rb"\$FL[23]@",
    "por": rb".{40,50}SPSS PORT FILE",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
XPORT_RECORD = 80
TRIAL = "import sys, pyreadstat; pyreadstat.read_sav(sys.stdin.buffer, metadataonly=True, output_format='dict')"
MIDPOINTS = ("no opinion", "not sure", "unsure")


def format_of(start: bytes) -> str | None:
    return next((name for name, magic in FORMATS.items() if re.match(magic, start, re.DOTALL)), None)


def read_labelled(path: Path, form: str, options: ReadOptions, hints: Hints) -> pd.DataFrame:
    """Read a file of one of the `FORMATS`. Declared missing values come as missing, and dates as dates."""
    table, about = _parse(path, form, options.encoding)
    declined = {}
    for name in table.columns.intersection(about.variable_value_labels):
        values, ranges = table[name], about.missing_ranges.get(name, [])
        labels = {
            code: plain(label) or str(code)
            for code, label in about.variable_value_labels[name].items()
            # Stata labels its missing values .a to .z by letter.
            if isinstance(code, str) == (values.dtype == TEXT) and not any(r["lo"] <= code <= r["hi"] for r in ranges)
        }
        if labels and values.dtype.kind != "M":
            labels = dict(sorted(labels.items()))
            off = _off_scale(labels, options.missing)
            declined[name] = int(values.isin(off).sum())
            labels = {code: label for code, label in labels.items() if code not in off}
            ordinal = about.variable_measure.get(name) == "ordinal"
            table[name] = _levels(values.mask(values.isin([*off, ""])), labels, ordinal, hints.kinds.get(name))
    caption(table, about.column_names_to_labels)
    if cases := listed(f"{count:,} in {name}" for name, count in declined.items() if count):
        note(table, "labelled_missing", f"Answers such as “Don't know” were taken as missing values: {cases}.")
    return table


def _parse(path: Path, form: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """The values, and the metadata, by which the file is measured first."""
    import pyreadstat

    def parse(**options: Any) -> Any:
        with path.open("rb") as file:
            coded = {"encoding": encoding} if encoding and form != "por" else {}
            return getattr(pyreadstat, f"read_{form}")(file, **coded, **options)

    check_bytes(size := path.stat().st_size)
    damaged = f"{path.name!r} is damaged or cut short"
    cut = form == "xport" and size % XPORT_RECORD  # it states no number of rows, so nothing else would tell
    if cut or (form == "sav" and _crashes(path)):
        raise ClusterlabError(f"{damaged}. Copy or export it again.")
    try:
        _, about = parse(metadataonly=True, **({"user_missing": True} if form == "sav" else {}))
        if None in about.column_names:
            raise ValueError("a variable has no name")
        check_shape(about.number_rows or 0, about.number_columns)
        most = min(MAX_ROWS, MAX_CELLS // max(1, about.number_columns))
        table, _ = parse(dates_as_pandas_datetime=True, row_limit=0 if about.number_rows else most + 1)
    except ClusterlabError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError) as error:
        raise ClusterlabError(
            f"{damaged} ({' '.join(str(error).split())}). Copy or export it again or, if its text is at fault, name "
            "its encoding with the read option encoding=."
        ) from None
    return as_frame(table), about


def _crashes(path: Path) -> bool:
    """A damaged list of variables can crash pyreadstat, and the notebook with it, so another process tries first."""
    with path.open("rb") as file:
        trial = subprocess.run([sys.executable, "-P", "-c", TRIAL], stdin=file, capture_output=True, check=False)
    return trial.returncode not in (0, 1)  # 1 is an exception, which the real reading will explain


def _off_scale(labels: Mapping[Any, str], missing: tuple[str, ...]) -> list[Any]:
    """The codes of "Don't know" and the like. "No opinion" in the very middle of a scale is its midpoint."""
    off = [code for code, label in labels.items() if is_no_answer(label) or label in missing]
    kept = [code for code in labels if code not in off]
    half = len(kept) / 2
    middle = [code for code in off if 2 <= half == sum(other < code for other in kept)]
    return [code for code in off if code not in middle or fold(labels[code]) not in MIDPOINTS]


def _levels(values: pd.Series, labels: Mapping[Any, str], ordinal: bool, kind: Kind | None) -> pd.Series:
    """Replace codes by their labels, unless the column is a number with a few labels on it."""
    codes, seen = list(labels), set(values.dropna().unique())
    unlabelled, graded = sorted(seen.difference(codes)), are_graded(list(labels.values()))
    if not labels:
        return values
    if not unlabelled and are_numerals(labels.values()):
        return values.map(labels).astype(TEXT)  # the answer 0 may have the code 1
    if values.dtype != TEXT and kind not in ("text", "label", "id"):
        if len(codes) == 1 and not unlabelled:
            return values.notna()  # a tick box
        only_ends = graded and len(codes) <= 3 and codes[-1] - codes[0] >= len(codes)
        if kind == "number" or only_ends or len(unlabelled) > len(codes) / 4:
            return values
    spelt = dict(sorted({**labels, **dict(zip(unlabelled, as_text(pd.Series(unlabelled)), strict=True))}.items()))
    ordered = len(codes) > 2 and (ordinal or graded) and values.dtype != TEXT
    return values.map(spelt).astype(pd.CategoricalDtype(list(dict.fromkeys(spelt.values())), ordered))
