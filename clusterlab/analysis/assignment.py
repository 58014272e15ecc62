"""From a fit on a sample to a segment for every row, in memory or in chunks, and to the model that assigns more."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from clusterlab import algorithms
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.core.cache import cached
from clusterlab.core.types import NO_SEGMENT, Labels, Matrix, Rows, Vector, contingency
from clusterlab.data.dataset import Levels
from clusterlab.data.loading import chunk_reader
from clusterlab.data.privacy import by_person, people
from clusterlab.data.weighting import read_weights
from clusterlab.io.casting import as_numbers, fold, positions_in
from clusterlab.model import Model
from clusterlab.model.model import build
from clusterlab.model.record import Weighting

BATCH_ROWS = 65_536  # so that a worker never holds the coordinates of a whole chunk


@dataclass(frozen=True, eq=False)
class GroupTotals:
    """Counts and sums that add up over chunks. Each array has a row per group, and a last for the rows in none."""

    sizes: Rows
    weights: Matrix  # the sum of the row weights, and of their squares
    columns: dict[str, np.ndarray]  # for a number, the count and sum of amounts, then of codes; else counts by level
    counts: dict[str, np.ndarray]  # those are weighted, and these count each row of any weight once

    @classmethod
    def of(cls, table: pd.DataFrame, labels: Labels, groups: int, levels: Levels, row_weight: str | None) -> Self:
        slots = np.where(labels == NO_SEGMENT, groups, labels)

        def tally(name: str, weights: Vector | None) -> np.ndarray:
            if not isinstance(own := levels[name], tuple):
                return contingency(labels, _codes(table[name], own), (groups, len(own)), weights)[:, :-1]
            values = as_numbers(table[name])
            coded = np.isin(values, own)
            parts = (part for rows in (~np.isnan(values) & ~coded, coded) for part in (rows, np.where(rows, values, 0)))
            return np.array([np.bincount(slots, x if weights is None else x * weights, groups + 1) for x in parts]).T

        weights = read_weights(table[row_weight]) if row_weight else None
        sizes, columns = np.bincount(slots, minlength=groups + 1), {name: tally(name, weights) for name in levels}
        if weights is None:
            return cls(sizes, np.c_[sizes, sizes].astype(float), columns, columns)
        sums = np.column_stack([np.bincount(slots, own, groups + 1) for own in (weights, weights**2)]).astype(float)
        return cls(sizes, sums, columns, {name: tally(name, np.sign(weights)) for name in levels})

    def __add__(self, other: "GroupTotals") -> "GroupTotals":
        columns = {name: own + other.columns[name] for name, own in self.columns.items()}
        counts = {name: own + other.counts[name] for name, own in self.counts.items()}
        return GroupTotals(self.sizes + other.sizes, self.weights + other.weights, columns, counts)

    def effective(self, groups: Any = slice(None)) -> float:
        """The effective sample size of these groups together."""
        total, squares = self.weights[groups].reshape(-1, 2).sum(axis=0)
        return float(total * (total / squares)) if squares else 0.0

    def regrouped(self, numbers: Sequence[int]) -> "GroupTotals":
        """With each group moved to, or merged into, the one that `numbers` gives."""
        moves = np.eye(max(numbers) + 2, dtype=int)[:, [*numbers, NO_SEGMENT]]
        columns, counts = ({name: moves @ own for name, own in part.items()} for part in (self.columns, self.counts))
        return GroupTotals(moves @ self.sizes, moves @ self.weights, columns, counts)


@cached
def rule(fits: Fits, spec: Spec) -> algorithms.Rule:
    if spec in fits.stored:
        return fits.stored[spec].rule
    return algorithms.rule(fits.sample(spec).points, fits.fit(spec), people(fits.sample(spec).dataset))


@cached
def clusters(fits: Fits, spec: Spec) -> Labels:
    """The fit's cluster for each row in memory, fitted on or not, in canonical order."""
    if fits.rows is None:
        return fits.fit(spec).labels
    labels = rule(fits, spec).assign(fits.view(spec).points.X)
    if not fits.sampled:  # the rule is then needed only for rows too light to be drawn
        labels[fits.rows] = fits.fit(spec).labels
    return labels


@cached
def by_size(fits: Fits, spec: Spec) -> Choice:
    """A fit's clusters as segments, numbered by their share of all rows."""
    if (k := fits.fit(spec).k) < 2:
        raise fits.no_groups(spec)
    if (dataset := fits.view(spec).dataset).chunks or dataset.row_weight:
        sizes = group_totals(fits, spec).weights[:-1, 0]
    else:
        sizes = np.bincount(clusters(fits, spec) + 1, minlength=k + 1)[1:] * 1.0
    return Choice(spec, tuple(np.argsort(np.argsort(-sizes, kind="stable")).tolist()))


@cached
def group_totals(fits: Fits, spec: Spec) -> GroupTotals:
    """By cluster, over every row of the table. Chunks are read in one pass."""
    dataset, preparation = fits.view(spec).dataset, fits.view(spec).preparation
    totals = partial(GroupTotals.of, groups=fits.fit(spec).k, levels=dataset.profiled, row_weight=dataset.row_weight)
    if not dataset.chunks:
        return totals(dataset.table, clusters(fits, spec))
    read, assign = chunk_reader(dataset, preparation), rule(fits, spec).assign

    def count(chunk: pd.DataFrame, _: int) -> GroupTotals:
        table = read(chunk)
        batches = (table.iloc[first : first + BATCH_ROWS] for first in range(0, len(table), BATCH_ROWS))
        return reduce(add, (totals(rows, assign(preparation.transform(rows))) for rows in batches))

    return reduce(add, dataset.chunks.map(count, "Counting", fits.client))


@cached
def fingerprint(fits: Fits, spec: Spec, by_value: bool = True) -> str:
    """Changes when the fit groups the rows differently, so that stored names cannot land on other segments.

    Rows are taken in the order of a hash of their values. Format 1 took them in canonical order.
    """
    view, labels = fits.view(spec), clusters(fits, spec)
    names = sorted(view.preparation.columns)
    if by_value:
        labels = labels[np.lexsort([labels, pd.util.hash_pandas_object(view.dataset.table[names], index=False)])]
    return hashlib.sha256(labels.astype("<i4").tobytes() + repr(names).encode()).hexdigest()[:16]


@cached
def model(fits: Fits, choice: Choice) -> Model:
    """The choice as plain data. Its segments are named by their numbers, since names are no part of an analysis."""
    spec, sample, stored = choice.spec, fits.sample(choice.spec), fits.stored.get(choice.spec)
    if stored and (stored.numbers, stored.issued) == (choice.numbers, choice.issued):
        return stored.model_copy(update={"fingerprint": fingerprint(fits, spec)})
    return build(
        sample.preparation,
        rule(fits, spec),
        by_person(sample.dataset),
        sample.points.X,
        fits.fit(spec).labels,
        algorithm=spec.algorithm,
        parameters=dict(spec.parameters),
        fingerprint=fingerprint(fits, spec),
        **model_fields(fits, choice),
    )


def model_fields(fits: Fits, choice: Choice) -> dict[str, Any]:
    """What every model of a choice has in common, whatever its rule."""
    dataset = fits.view(choice.spec).dataset
    return {
        "view": choice.spec.origin,
        "numbers": choice.numbers,
        "issued": choice.issued,
        "names": {number: str(number) for number in choice.numbers},
        "labels": choice.relabel(clusters(fits, choice.spec)),
        "seed": fits.seed,
        "id_column": dataset.id_column,
        "rfm": dataset.rfm,
        "independent": fits.sample(choice.spec).points.independent,
        "weighting": weighting(fits, choice),
    }


def weighting(fits: Fits, choice: Choice) -> Weighting | None:
    if not (column := fits.views.dataset.row_weight):
        return None
    totals = group_totals(fits, choice.spec).regrouped(choice.numbers)
    shares, numbers = totals.weights[:, 0] / totals.weights[:, 0].sum(), (*choice.numbers, NO_SEGMENT)
    return Weighting(column=column, effective=totals.effective(), shares={own: shares[own] for own in numbers})


def _codes(values: pd.Series, levels: pd.Index) -> Rows:
    """Each value's position among `levels`, however it is spelt; -1 for a missing value or another value."""
    same = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.categories.equals(levels)
    if same:
        return values.cat.codes.to_numpy()
    return positions_in({fold(level): place for place, level in enumerate(levels)}, values)
