"""The earlier side of a refresh: its model, and whatever else of that period can still be had."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clusterlab import data
from clusterlab.analysis.drift import Period
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, checksum
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import NO_SEGMENT
from clusterlab.io.casting import as_numbers, as_text
from clusterlab.io.writing import restored
from clusterlab.model.model import Model, load, model_file
from clusterlab.report.folder import SEGMENTS
from clusterlab.report.study_file import MODEL, StudyFile, find_study
from clusterlab.report.templates import SECTIONS
from clusterlab.steps.refresh import Earlier
from clusterlab.steps.solution import Solution

WRITTEN = ["row", "segment", "segment_name", "confidence"]  # a list's own columns


def from_solution(solution: Solution) -> Earlier:
    dataset, source = solution.dataset, solution.context.source
    period = None if dataset.chunks else Period.of(dataset, solution.labels, solution.model.id_column)
    return Earlier(
        solution.model, solution.annotations, period, None if source.kept else next(iter(source.paths), None)
    )


def from_file(path: PathLike) -> Earlier:
    """A model.json in a report's folder brings that report's list, and its rows if their file has not changed."""
    file, model = model_file(path), load(path)
    study = find_study(file.parent) if file.name == MODEL else None
    if not study or not (record := StudyFile.read(study)).may_own(model):
        return Earlier(model)
    period, rows = None, file.parent / record.data.path
    with suppress(ClusterlabError):  # either may have been moved or deleted
        period = listed(file.with_name(SEGMENTS), model, model.id_column)
        if rows.is_file() and checksum(rows) == record.data.sha256:
            dataset = data.Source(rows).read(record.settings)[1]
            if len(dataset) == len(period.segments):
                whole = Period.of(dataset, period.segments[dataset.order], model.id_column)
                period = whole if _agree(whole, period) else period
    pages = (file.with_name(f"{name}.html") for name in ("report", *SECTIONS))
    annotations, page = record.choice.annotations if record.choice else {}, next(filter(Path.exists, pages), None)
    return Earlier(model, annotations, period, None if record.data.kept else rows, page, record.written)


def with_list(earlier: Earlier, previous: Any, dataset: data.Dataset) -> Earlier:
    """With the list that the user has given, whose rows must be there to follow."""
    model = earlier.model
    name = model.id_column if model.id_column in dataset.table else dataset.id_column
    if name is None:
        raise ClusterlabError("The data has no ID column to find rows by. Name one with roles=, or leave previous out.")
    then, now = listed(previous, model, name), Period.of(dataset, dataset.order, name)
    if then.keys is None or now.keys is None:
        raise ClusterlabError(f"Some values of {name!r} occur twice, so rows cannot be followed. Leave previous out.")
    if not now.keys.dropna().isin(then.keys).any():
        raise ClusterlabError(f"No value of {name!r} is in both the data and the earlier list. Leave previous out.")
    known = earlier.period
    return earlier if known and known.keys is not None and _agree(known, then) else replace(earlier, period=then)


def listed(source: Any, model: Model, name: str | None) -> Period:
    """The rows of a segments.csv, with any of the data's own columns that it has as well."""
    candidates = [f"input_{name}", name, *filter(None, [model.id_column])] if name else []
    table = data.to_table(source, DataSettings(roles=dict.fromkeys(set(candidates) - {"segment"}, "identifier")))
    column = next((candidate for candidate in candidates if candidate in table), None)
    if (name and column is None) or "segment" not in table:
        raise ClusterlabError(f"Expected the earlier segments.csv, with the columns {name!r} and 'segment'.")
    segments = as_numbers(table["segment"])
    if not np.isin(segments, [*model.names, NO_SEGMENT]).all():
        raise ClusterlabError("The earlier list has segments that the model lacks. Give the one that was made with it.")
    weights: Any = np.ones(len(table))
    if weighting := model.baseline.weighting:
        weights = as_numbers(table[weighting.column]) if weighting.column in table else None
    ids = restored(as_text(table[column])) if column else None
    return Period(
        table.drop(columns=WRITTEN, errors="ignore"), segments.astype(int), weights, ids, np.arange(len(table))
    )


def _agree(first: Period, second: Period) -> bool:
    """Whether both put the same IDs in the same segments. Without IDs, nothing says otherwise."""
    if first.keys is None or second.keys is None:
        return True
    return set(zip(first.keys.fillna(""), first.segments, strict=True)) == set(
        zip(second.keys.fillna(""), second.segments, strict=True)
    )
