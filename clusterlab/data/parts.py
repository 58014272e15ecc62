"""Columns that are the parts of one thing: the periods of a series, or the coordinates of a vector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from clusterlab.core.settings import DataSettings, Method
from clusterlab.core.types import Matrix
from clusterlab.data.roles import Guess
from clusterlab.data.series import Series, runs
from clusterlab.data.within import SPARSE, relative, values_of

BACKGROUND, COPY = "background to the series", "the series again, on another scale"
MOST = 0.8  # of the columns that could build: a table with so many periods is a table of series
FEWEST_LISTED, FEWEST_NUMBERED = 8, 32  # coordinates; fewer may each mean something
ROWS = 2_000
PATTERN = 2  # times the largest eigenvalue that noise would give


@dataclass
class Parts:
    blocks: dict[str, str] = field(default_factory=dict)  # by column, as are `forms` and `guesses`
    forms: dict[str, Literal["vector", "series"]] = field(default_factory=dict)
    guesses: dict[str, Guess] = field(default_factory=dict)
    within: dict[str, Method] = field(default_factory=dict)  # by block, where the user has not said

    def add(self, block: str, columns: Sequence[str], form: Literal["vector", "series"]) -> None:
        self.blocks |= dict.fromkeys(columns, block)
        self.forms |= dict.fromkeys(columns, form)
        self.guesses |= dict.fromkeys(columns, Guess("number", f"part of the {form} {block!r}"))


def find(
    table: pd.DataFrame, free: dict[str, Guess], blocks: dict[str, str], settings: DataSettings, beside_text: bool
) -> Parts:
    """The vectors and series among the columns that are `free` to build, given the user's `blocks`."""
    found, options = Parts(), settings.preparation
    numbers = [name for name in free if table[name].dtype.kind in "iuf" and table[name].notna().any()]
    numbers = [name for name in numbers if settings.roles.get(name, "number") == "number"]
    numbers = [] if settings.rfm else [name for name in numbers if name not in settings.ordinal]
    named = {block: [name for name in blocks if blocks[name] == block] for block in blocks.values()}
    series = [Series.of(own, block) for block, own in named.items() if set(own) <= set(numbers)]
    loose = list(runs(name for name in numbers if name not in blocks))
    for run in (run for run in loose if _is_vector(table[run], beside_text)):
        found.add(re.sub(r"[\W_]*\d+\]?$", "", run[0]) or "vector", run, "vector")
    # Flags such as month_1 to month_12 are the levels of a category.
    series += [Series.of(run) for run in loose if run[1:] and table[run].head(ROWS).nunique().median() > 2]
    known = {own.name: own for own in reversed(series) if own}
    periods = {name for own in known.values() for name in own.columns}
    others = {name: own for name, own in free.items() if own.may_build and own.role in ("number", "category")}
    again = (run for run in loose if run[0] not in periods and _is_copy(table, run, list(known.values())))
    copies = {name for run in again for name in run}
    left_to_us = settings.distance == "euclidean" and options.scale == "auto"
    mostly = left_to_us and len(periods) >= MOST * len(periods | others.keys() - copies)
    for block, own in known.items():
        if block in named or block in settings.within or mostly:
            found.add(block, own.columns, "series")
        if mostly and block not in (*named, *settings.within) and (method := _shape_method(table, own)):
            found.within[block] = method
    if mostly and any(block not in named or block in settings.within for block in known):
        for name in others.keys() - periods - {*blocks, *settings.weights, *(settings.features or ())}:
            found.guesses[name] = Guess(others[name].role, COPY if name in copies else BACKGROUND, may_build=False)
    return found


def _is_vector(run: pd.DataFrame, beside_text: bool) -> bool:
    """A column of lists or, beside a text, a long run of signed numbers."""
    listed = run.shape[1] >= FEWEST_LISTED and all(re.search(r"\[\d+\]$", name) for name in run)
    signed = beside_text and run.shape[1] >= FEWEST_NUMBERED and (run.min() < 0).mean() > 0.5
    return (listed or bool(signed)) and not Series.of(list(run))


def _is_copy(table: pd.DataFrame, run: list[str], series: list[Series]) -> bool:
    """Whether these columns hold one of the series again, with each row on a scale of its own."""
    alike = (own.columns for own in series if len(own.columns) == len(run))
    return any(np.median((_shapes(table, own) * _shapes(table, run)).mean(axis=1)) > 0.99 for own in alike)


def _shape_method(table: pd.DataFrame, series: Series) -> Method | None:
    """How to compare the rows by shape; None if they differ in shape no more than noise would make them."""
    shapes = _shapes(table, series.columns)
    variances = np.linalg.eigvalsh(np.cov(shapes.T))[1:]
    noise = variances.mean() * (1 + np.sqrt(len(variances) / len(shapes))) ** 2  # Marchenko and Pastur's edge
    if not variances[-1] > PATTERN * noise:
        return None
    values = table[list(series.columns)].to_numpy(float)
    return "zscore" if (values < 0).any() or (values == 0).mean() > SPARSE else "share"


def _shapes(table: pd.DataFrame, columns: Sequence[str]) -> Matrix:
    return relative("zscore", *values_of(table[list(columns)].iloc[:: 1 + len(table) // ROWS]))
