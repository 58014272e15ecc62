"""Every score, one record each, and what each goes through: when it is undefined, and what noise costs.

A variant is a record of its own, so that a study can ask for it by name.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.geometry import EXTREME
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Matrix, Points
from clusterlab.scores import pairwise, scatter
from clusterlab.scores.record import Case, Score, Undefined, Value, one_by_one

LEAST_CLUSTERED = 0.5
NO_LIKELIHOOD = "Only latent classes, or a Gaussian mixture with enough rows for its components, have a likelihood."


def _bic(case: Case) -> float:
    """The Bayesian information criterion (Schwarz 1978), which the fit has worked out."""
    if case.fit.bic is None:
        raise Undefined(NO_LIKELIHOOD)
    return case.fit.bic


def _log_likelihood(case: Case) -> float:
    if case.fit.log_likelihood is None:
        raise Undefined(NO_LIKELIHOOD)
    return case.fit.log_likelihood


_RECORDS = (
    Score(
        "inertia",
        "inertia",
        "The squared distances from rows to their cluster's centre, summed; it falls with every added cluster.",
        "lower",
        one_by_one(scatter.inertia),
        picks_k=False,
        min_k=1,
    ),
    Score(
        "r2",
        "R²",
        "The share of all variation that lies between clusters; it rises with every added cluster.",
        "higher",
        one_by_one(scatter.r2),
        picks_k=False,
        min_k=1,
    ),
    Score(
        "silhouette",
        "silhouette",
        "How much closer rows are to their own cluster than to the next, from -1 to 1.",
        "higher",
        pairwise.silhouettes,
    ),
    Score(
        "calinski_harabasz",
        "Calinski-Harabasz",
        "The spread between clusters against the spread within them, allowing for their number.",
        "higher",
        one_by_one(scatter.calinski_harabasz),
    ),
    Score(
        "davies_bouldin",
        "Davies-Bouldin",
        "How much each cluster overlaps the one most like it, on average.",
        "lower",
        one_by_one(scatter.davies_bouldin),
    ),
    Score(
        "dunn",
        "Dunn",
        "The narrowest gap between clusters against the width of the widest cluster.",
        "higher",
        one_by_one(pairwise.dunn),
        variants={"form": {"classic": "dunn", "centroid": "dunn_centroid"}},
    ),
    Score(
        "dunn_centroid",
        "Dunn (centroid form)",
        "The distance between the two closest centres against the average width of the widest cluster.",
        "higher",
        one_by_one(scatter.centroid_dunn),
    ),
    Score(
        "ccc",
        "cubic clustering criterion",
        "How far the clusters beat those cut from evenly spread data; above 2 or 3 suggests groups.",
        "higher",
        one_by_one(partial(scatter.ccc, rotate=True)),
        variants={"form": {"eigenvalue": "ccc", "fastclus": "ccc_fastclus"}},
    ),
    Score(
        "ccc_fastclus",
        "cubic clustering criterion (FASTCLUS form)",
        "How far the clusters beat those cut from evenly spread data, taking the columns to be uncorrelated.",
        "higher",
        one_by_one(partial(scatter.ccc, rotate=False)),
    ),
    Score(
        "dbcv",
        "DBCV",
        "How much denser clusters are inside than the space between them, whatever their shape, from -1 to 1.",
        "higher",
        one_by_one(partial(pairwise.dbcv, power=1)),
        counts_noise=True,
        variants={"metric": {"euclidean": "dbcv", "sqeuclidean": "dbcv_sqeuclidean"}},
    ),
    Score(
        "dbcv_sqeuclidean",
        "DBCV (squared distances)",
        "How much denser clusters are inside than the space between them, on squared distances, from -1 to 1.",
        "higher",
        one_by_one(partial(pairwise.dbcv, power=2)),
        counts_noise=True,
    ),
    Score(
        "gap",
        "gap statistic",
        "How much tighter the clusters are than those found in evenly spread data of the same extent.",
        "higher",
        partial(scatter.gap_statistic, rotate=True),
        by_one_error=True,
        needs_fit=True,
        min_k=1,
    ),
    Score(
        "gap_unrotated",
        "gap statistic (unrotated box)",
        "How much tighter the clusters are than those found in data spread evenly over each column's range.",
        "higher",
        partial(scatter.gap_statistic, rotate=False),
        by_one_error=True,
        needs_fit=True,
        min_k=1,
    ),
    Score(
        "bic",
        "BIC",
        "How badly a mixture or latent class model fits the rows, plus a charge for its complexity.",
        "lower",
        one_by_one(_bic),
        needs_fit=True,
        min_k=1,
    ),
    Score(
        "log_likelihood",
        "log-likelihood",
        "How well a mixture or latent class model fits the rows; it rises with every added cluster.",
        "higher",
        one_by_one(_log_likelihood),
        picks_k=False,
        needs_fit=True,
        min_k=1,
    ),
)

SCORES = {score.name: score for score in _RECORDS}


def evaluate(
    name: str,
    points: Points,
    fits: Sequence[Fit],
    *,
    seed: int = 0,
    refit: Callable[[int, Points], Fit] | None = None,
) -> list[Value]:
    """Compute one score for each of `fits`. `refit(position, other_points)` repeats that fit on other rows."""
    record = _named(name)
    values = {i: Value(math.nan, why) for i, found in enumerate(fits) if (why := _objection(record, found))}
    todo = [i for i in range(len(fits)) if i not in values]
    cases = [Case(points, fits[i], seed, partial(refit, i) if refit else None) for i in todo]
    for i, value in zip(todo, record.compute(cases) if cases else [], strict=True):
        values[i] = _charged_for_noise(record, value, float(np.mean(fits[i].labels >= 0)))
    return [values[i] for i in range(len(fits))]


class Result(float):
    """A float that also says why it is NaN, or that it is an estimate from a sample."""

    reason: str | None = None
    error: float | None = None
    sampled_rows: int | None = None

    def __repr__(self) -> str:
        error = f", standard error {self.error:.2g}" if self.error is not None else ""
        note = f"from {self.sampled_rows:,} sampled rows{error}" if self.sampled_rows else self.reason
        return float.__repr__(self) + (f" ({note})" if note else "")

    def __str__(self) -> str:
        return float.__repr__(self)


def score(X: Any, labels: Any, name: str, *, random_state: int = 0, **options: str) -> float:
    """Score any clustering of the rows of `X`, which are taken as they are, without scaling.

    An undefined score is NaN, and its `.reason` says why. Past 20,000 rows "silhouette", "dunn" and "dbcv" are
    estimated; `.sampled_rows` and `.error`, a standard error, then say how well.

    Parameters
    ----------
    X : finite numbers, shape (rows, columns)
    labels : labels of any type, shape (rows,); -1 or a missing value marks noise
    name : "silhouette" (Rousseeuw 1987), "calinski_harabasz" (1974), "davies_bouldin" (1979), "dunn" (1974),
        "ccc" (Sarle 1983), "dbcv" (Moulavi et al. 2014), "inertia" or "r2"
    random_state : seeds the sample for an estimate
    **options : `form="centroid"` for "dunn", `form="fastclus"` for "ccc", or `metric="sqeuclidean"` for "dbcv"
    """
    record = _named(name)
    variants = record.variants
    require_known(f"{name} option", options, variants)
    for option, choice in options.items():
        if not isinstance(choice, str) or choice not in variants[option]:
            raise unknown(f"{name} {option}", choice, variants[option])
        record = SCORES[variants[option][choice]]
    if record.needs_fit:
        raise ClusterlabError(f"{name!r} needs the fitted model. Use Study(data, scores=[{name!r}]).tuning().")
    matrix = as_matrix(X)
    [value] = evaluate(record.name, Points(matrix), [Fit(_as_labels(labels, len(matrix)))], seed=random_state)
    result = Result(value.value)
    result.reason, result.error, result.sampled_rows = value.reason, value.error, value.sampled_rows
    return result


def _named(name: str) -> Score:
    if not isinstance(name, str) or name not in SCORES:
        raise unknown("score", name, SCORES)
    return SCORES[name]


def _objection(record: Score, fit: Fit) -> str | None:
    clustered = int(fit.sizes.sum())
    if not clustered:
        return "Every row is noise."
    if clustered < LEAST_CLUSTERED * len(fit.labels):
        return f"Most rows ({1 - clustered / len(fit.labels):.0%}) are noise."
    if fit.k < record.min_k:
        return "There is only one cluster."
    if record.min_k > 1 and fit.k == clustered:
        return "Every cluster is a single row."
    return None


def _charged_for_noise(record: Score, value: Value, share: float) -> Value:
    """A score covers the clustered rows, and is worsened in proportion to the rows left out. It is never improved."""
    if share == 1 or record.counts_noise or not value.value > 0:
        return value
    factor = share if record.better == "higher" else 1 / share
    return replace(value, value=value.value * factor, error=value.error and value.error * factor)


def as_matrix(X: Any) -> Matrix:
    try:
        matrix = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise ClusterlabError("X must be a table of numbers. Drop or encode its other columns.") from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not matrix.size:
        raise ClusterlabError(f"X must have rows and columns (got shape {matrix.shape}).")
    if not -EXTREME < matrix.min() <= matrix.max() < EXTREME:
        raise ClusterlabError("X has missing, infinite or enormous values. Impute them, or drop those rows.")
    return matrix


def _as_labels(labels: Any, rows: int) -> Labels:
    given = np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    if given.shape not in ((rows,), (rows, 1)):
        raise ClusterlabError(f"Give one label for each of the {rows:,} rows of X (got shape {given.shape}).")
    column = pd.Series(given.ravel())
    return pd.factorize(column.mask(column.isin([NO_SEGMENT])))[0]
