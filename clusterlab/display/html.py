"""HTML for notebooks and reports. Everything passes through autoescaped templates, so users' text stays text."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from clusterlab.core.style import colour
from clusterlab.core.wording import numeral, percent

MOST_ROWS = 200


def render(part: str, **values: Any) -> Markup:
    """Call one of the macros in parts.j2."""
    return Markup(getattr(macros("display/parts.j2"), part)(**values))


@cache
def stylesheet() -> Markup:
    return Markup("<style>{}</style>").format(Markup(files(__package__).joinpath("parts.css").read_text("utf-8")))


def table(frame: pd.DataFrame, *, most: int = MOST_ROWS) -> Markup:
    """A frame's columns, without its index; numbers are rounded and right-aligned."""
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    rows = [[cell(value) for value in row] for row in frame.head(most).itertuples(index=False)]
    return render("table", heads=list(frame.columns), numeric=numeric, rows=rows, more=max(len(frame) - most, 0))


def facts(pairs: Mapping[str, object]) -> Markup:
    return render("facts", pairs=pairs)


def cell(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return "–"
    return numeral(value) if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)


@cache
def macros(path: str) -> Any:
    """Those of a template in this package."""
    environment = Environment(
        loader=PackageLoader("clusterlab", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "colour": colour}
    return environment.get_template(path).module
