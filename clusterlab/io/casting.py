"""A typed column as the kind of values that its role calls for."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from clusterlab.core.dtypes import TEXT
from clusterlab.core.types import Rows, Vector

YES, NO = ("true", "1", "yes", "y", "t"), ("false", "0", "no", "n", "f")  # as `fold` spells them


def as_numbers(values: pd.Series) -> Vector:
    """Cast to floats, with NaN for missing values. Dates become days since 1970, and durations days."""
    if values.dtype.kind == "M":
        values = values.dt.tz_localize(None) - np.datetime64(0, "s")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind not in "biuf":
        values = pd.to_numeric(values.astype(object), errors="coerce")
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def without_codes(values: Vector, codes: tuple[float, ...]) -> Vector:
    """Replace missing-value codes, such as 999, with NaN."""
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def as_text(values: pd.Series) -> pd.Series:
    """Cast to text. Whole numbers lose the ".0" that a missing value in their column gave them."""
    if values.dtype.kind == "f" and ((values.abs() >= 2**53) | (values % 1 > 0)).any():
        return values.astype(TEXT).str.removesuffix(".0")
    if values.dtype.kind in "iuf":
        whole = pa.array(values, pa.int64() if values.dtype.kind == "f" else None, from_pandas=True)
        return pd.Series(whole.cast(pa.large_string()), dtype=TEXT, name=values.name).set_axis(values.index)
    try:
        return values.astype(TEXT)
    except UnicodeEncodeError:
        return values.astype(object).map(spelt, na_action="ignore").astype(TEXT)


def spelt(value: object) -> str:
    """As text that can be saved: a lone surrogate, such as half an emoji, is written as its escape."""
    return str(value).encode(errors="backslashreplace").decode()


def as_keys(values: pd.Series) -> pd.Series:
    """Spell IDs for matching. 17850.0 is 17850; case tells two apart, but in e-mail addresses, full names and UUIDs."""
    text = as_text(values).str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    loose = text.str.contains(r"@|\D\s\D|^[\da-fA-F]{8}(?:-[\da-fA-F]{4}){4}", na=False)
    return text.mask(loose, text[loose].str.casefold().str.replace(r"\s+", " ", regex=True))


def as_levels(values: pd.Series) -> pd.Series:
    """Cast to a category of text. Spellings that differ only in case or spacing go by the commonest of them."""
    codes, distinct = pd.factorize(values, sort=True)
    spellings = as_text(pd.Series(np.asarray(distinct))).tolist()
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
    keys = [fold(spelling) for spelling in spellings]
    usual = {keys[position]: spellings[position] for position in np.argsort(counts, kind="stable")}
    levels = {key: position for position, key in enumerate(dict.fromkeys(keys))}
    ordered = isinstance(values.dtype, pd.CategoricalDtype) and bool(values.dtype.ordered)
    category = pd.Categorical.from_codes(
        np.array([*(levels[key] for key in keys), -1])[codes],
        pd.Index([usual[key] for key in levels], dtype=TEXT),
        ordered=ordered,
    )
    return pd.Series(category, index=values.index, name=values.name)


def fold(text: str) -> str:
    """Normalise case, spacing and Unicode form, so that two spellings of a level or column name compare equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def positions_in(places: Mapping[str, int], values: pd.Series) -> Rows:
    """Look up each value's `fold` in `places`; -1 for a missing or unknown value."""
    category = as_levels(values).cat
    return np.array([*(places.get(fold(level), -1) for level in category.categories), -1])[category.codes]


def are_numerals(levels: Iterable[str]) -> bool:
    """Whether every level spells a number. If not, a later "1.10" is a level too, and must stay text."""
    return all(re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d*[1-9])?", level) for level in levels)
