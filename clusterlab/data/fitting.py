"""Fit a preparation to a table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings, PrepareOptions
from clusterlab.core.threads import ONE_THREAD
from clusterlab.core.types import Matrix, Vector
from clusterlab.data import steps
from clusterlab.data.categories import fit_categories, signed
from clusterlab.data.dataset import Column
from clusterlab.data.numbers import NumberStep, coordinates, fit_fills, fit_scales
from clusterlab.data.preparation import Preparation, Projection
from clusterlab.data.text import fit_text
from clusterlab.data.varclus import cluster_variables, correlations, near_duplicates
from clusterlab.io.casting import as_numbers

SAMPLE = 20_000  # rows that settle how columns relate to one another
RANKED = 3_000
MOST_GAPS = 0.2
AS_GIVEN = PrepareOptions(skew=False, cap=False, scale="none", fill="median", balance=False)


def options_for(settings: DataSettings) -> PrepareOptions:
    """Cosine distance compares the mix of a row's values, so columns are rescaled for it only on request."""
    if isinstance(settings.prepare, PrepareOptions):
        return settings.prepare
    return PrepareOptions() if settings.prepare and settings.distance != "cosine" else AS_GIVEN


def fit(table: pd.DataFrame, building: Sequence[Column], settings: DataSettings) -> tuple[Preparation, list[str]]:
    """The preparation, and its steps in words. Rows and `building` come in canonical order."""
    options = options_for(settings)
    values = {c.name: as_numbers(table[c.name]) for c in building if c.role in ("number", "date")}
    sample = {name: column[:SAMPLE] for name, column in values.items()}
    factors = {c.name: float(np.sqrt(settings.weights.get(c.name, 1))) for c in building}
    with ONE_THREAD.held():  # so that no stored number depends on the core count
        scaled = fit_scales(values, options) if values else []
        kept = _thinned(scaled, sample) if options.thin and scaled else scaled
        if options.fill == "regression" and kept:
            kept = fit_fills(kept, np.array([step.standardise(sample[step.column]) for step in kept]))
        blocks = _blocks(kept, sample, settings.weights) if options.balance else []
        for block in blocks:
            factors.update(dict.fromkeys(block, len(block) ** -0.5))
        dates = {c.name for c in building if c.role == "date"}
        numbers = tuple(
            step.model_copy(update={"weight": step.weight * factors[step.column], "date": step.column in dates})
            for step in kept
        )
        context = coordinates(numbers, sample) if numbers else np.empty((0, min(SAMPLE, len(table))))
        categories = fit_categories([table[c.name] for c in building if c.role == "category"], context)
        preparation = Preparation(
            numbers=numbers,
            categories=tuple(step.weighted(factors[step.column]) for step in categories),
            texts=tuple(fit_text(table[c.name], factors[c.name]) for c in building if c.role == "text"),
        )
        dropped = values.keys() - {step.column for step in kept}
        sentences = [
            *steps.for_numbers(kept, values, dates, options),
            *steps.for_redundancy(blocks, sorted(dropped)),
            *steps.for_others(preparation, settings),
        ]
        projection = None
        if options.pca is not None:
            projection, share = _components(preparation.transform(table.iloc[:SAMPLE]), options.pca)
            sentences.append(steps.for_components(len(projection.axes), share))
    update = {"projection": projection, "unit_length": settings.distance == "cosine"}
    return preparation.model_copy(update=update), sentences + steps.for_distance(settings)


def _thinned(numbers: list[NumberStep], sample: Mapping[str, Vector]) -> list[NumberStep]:
    groups = cluster_variables(correlations(coordinates(tuple(numbers), sample)), [step.column for step in numbers])
    chosen = set(groups["column"][groups["representative"]])
    return [step for step in numbers if step.column in chosen]


def _blocks(numbers: list[NumberStep], sample: Mapping[str, Vector], weights: Mapping[str, float]) -> list[list[str]]:
    """Near-duplicates among the columns that the user has not weighted."""
    if len(numbers) < 3:
        return []
    z = coordinates(tuple(numbers), {name: column[:RANKED] for name, column in sample.items()})
    # A column whose gaps were mostly estimated from another would seem its copy.
    sparse = {step.column for step in numbers if np.isnan(step.standardise(sample[step.column])).mean() > MOST_GAPS}
    free = [position for position, step in enumerate(numbers) if step.column not in {*weights, *sparse}]
    if len(free) < 2 or z.shape[1] < 20:  # a handful of rows correlate by chance
        return []
    return [[numbers[free[position]].column for position in block] for block in near_duplicates(z[free])]


def _components(X: Matrix, wanted: float) -> tuple[Projection, float]:
    centre = X.mean(axis=0)
    _, singular, axes = np.linalg.svd(X - centre, full_matrices=False)
    if not np.any(singular**2):
        raise ClusterlabError("The rows do not vary, so they have no principal components. Choose other features.")
    shares = np.cumsum(singular**2) / np.sum(singular**2)
    if wanted > len(axes):
        raise ClusterlabError(f"The data has only {len(axes)} principal components. Set pca to that or less.")
    count = int(wanted) if wanted >= 1 else int(np.searchsorted(shares, wanted)) + 1
    return Projection(centre=centre.tolist(), axes=signed(axes[:count].T).T.tolist()), float(shares[count - 1])
