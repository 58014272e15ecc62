"""Gaussian mixtures that do not collapse onto rating steps, piles of zeros or a few rows.

A value that many rows share is taken to stand for an interval, so a component gains nothing by shrinking onto it.
Wide tables are modelled in their leading principal components, and all components share the remaining directions.
"""

from dataclasses import dataclass

import numpy as np

from clusterlab.algorithms.em import COVARIANCES, Estimate, expansion, improve, moments_of
from clusterlab.algorithms.kmeans import ROUGH, best_centres, converge, started
from clusterlab.algorithms.rules import likeliest
from clusterlab.core.arrays import Labels, Matrix, Vector
from clusterlab.core.geometry import transposed
from clusterlab.core.partition import Mixture, Partition, Scalar
from clusterlab.core.points import Points

AUTOMATIC = "auto"  # the form of covariance with the best BIC
MAX_DIMENSIONS = 16
SCREENING_ROWS = 2_000
SCREENING_STEPS, SAMPLE_STEPS, FINAL_STEPS = 12, 150, 15
PILE = 0.02  # the share of rows from which one value counts as a pile
RESIDUAL_FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class Frame:
    """The coordinates that the mixture is fitted in: X is about `origin + (Z.T * scale) @ axes`."""

    Z: Matrix  # (dimensions, rows), each of variance 1
    blur: Matrix  # the variance of the interval that each entry of Z stands for
    origin: Vector
    scale: Vector
    axes: Matrix  # (dimensions, columns), orthonormal
    residual: Matrix  # (columns, columns): the covariance in the directions left out
    residual_bic: float  # what they add to every BIC, so that different dimensions can be compared


def gmm(
    points: Points, k: int, seed: int, *, covariance: str, starts: int, shrinkage: float, dimensions: int | None
) -> Partition:
    n, width = points.X.shape
    if dimensions is None:
        dimensions = width if width <= MAX_DIMENSIONS else int(np.clip(np.sqrt(n / 4), 4, MAX_DIMENSIONS))
    frame = points.memo.once(("mixture frame", dimensions), lambda: _frame(points.X, dimensions))
    rng = np.random.default_rng(seed)
    size = max(SCREENING_ROWS, 20 * k)
    rows = np.sort(rng.choice(n, size, replace=False)) if n > 1.5 * size else np.arange(n)
    Z = np.ascontiguousarray(frame.Z[:, rows])
    few = expansion(Z, frame.blur[:, rows])
    beginnings = [moments_of(few, labels, k) for labels in _starts(Z, frame, k, rng, starts)]

    def screen(form: int) -> Estimate:
        tried = [improve(few, moments, frame.scale, form, shrinkage, SCREENING_STEPS) for moments in beginnings]
        tried.sort(key=lambda estimate: -estimate.likelihood)
        finished = [improve(few, e.moments, frame.scale, form, shrinkage, SAMPLE_STEPS) for e in tried[:2]]
        return max(finished, key=lambda estimate: estimate.likelihood)

    def bic(form: int) -> float:
        d = len(Z)
        free = k - 1 + k * d + (k * d * (d + 1) // 2, d * (d + 1) // 2, k * d, k)[form]
        likelihood = estimates[form].likelihood - n * np.log(frame.scale).sum()
        return float(free * np.log(n) - 2 * likelihood + frame.residual_bic)

    forms = range(len(COVARIANCES)) if covariance == AUTOMATIC else [COVARIANCES.index(covariance)]
    estimates = {form: screen(form) for form in forms}
    if len(rows) < n:
        terms = expansion(frame.Z, frame.blur)
        for form, rough in estimates.items():
            estimates[form] = improve(terms, rough.moments * n / len(rows), frame.scale, form, shrinkage, FINAL_STEPS)
    form = min(estimates, key=bic)
    if np.isfinite(bic(form)):
        mixture = _in_columns(estimates[form], frame)
        labels = likeliest(points.X, mixture)
        if len(np.unique(labels)) == k:
            used: dict[str, Scalar] = {"dimensions": len(Z), "covariance": COVARIANCES[form]}
            return Partition(labels, used, mixture=mixture, bic=bic(form))
    return _equal_spheres(points.X, k, rng)


def _starts(Z: Matrix, frame: Frame, k: int, rng: np.random.Generator, starts: int) -> list[Labels]:
    """k-means labels: the best in the data's own units, then single runs in those, standardised and whitened."""
    given = Z * (frame.scale / frame.scale.max())[:, None]
    found = [best_centres(given.T, k, rng, 2)[1]]
    values, vectors = np.linalg.eigh(Z @ Z.T / Z.shape[1])
    views = (np.ascontiguousarray((vectors / np.sqrt(np.maximum(values, 0.01))).T @ Z), Z, given)
    ones = np.ones(Z.shape[1])
    for start in range(starts - 1 if k > 1 else 0):
        view = views[start % len(views)]
        found.append(converge(view, ones, started(view, ones, np.empty((0, len(Z))), k, rng), 10 * ROUGH)[1])
    return found


def _frame(X: Matrix, dimensions: int) -> Frame:
    origin = X.mean(axis=0, dtype=np.float64)
    columns = transposed(X - origin)
    varying = np.ptp(X, axis=0) > 0
    columns[~varying] = 0
    blur = np.array([_blur(column) for column in columns])
    total = columns @ columns.T / len(X)
    axes = np.eye(len(total))[varying] if varying.any() else np.eye(len(total))[:1]
    if len(axes) > dimensions:
        values, vectors = np.linalg.eigh(total)
        axes = vectors[:, values > 1e-10 * values[-1]].T[::-1][:dimensions]
        axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    Z = axes @ columns
    scale = np.where(Z.any(axis=1), Z.std(axis=1), 1.0)
    rest = np.eye(len(total)) - axes.T @ axes
    floor = blur.mean(axis=1) + RESIDUAL_FLOOR * scale.max() ** 2
    residual = rest @ (total + np.diag(floor)) @ rest
    q, d, n = len(axes), max(len(axes), int(varying.sum())), len(X)
    spreads = np.linalg.eigvalsh(residual[varying][:, varying])[q:]
    bic = n * np.log(2 * np.pi * np.e * spreads).sum() + (d * (d + 3) - q * (q + 3)) / 2 * np.log(n)
    return Frame(Z / scale[:, None], axes**2 @ blur / scale[:, None] ** 2, origin, scale, axes, residual, bic)


def _blur(column: Vector) -> Vector:
    """The variance of an even spread over one step of the column's scale, or over as much room as a pile would need."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1:
        return np.zeros(len(column))
    step = np.median(np.diff(values))
    width = np.full(len(column), step)
    for pile in np.flatnonzero(counts > max(PILE * len(column), 4)):
        width[column == values[pile]] = max(step, np.sqrt(2 * np.pi) * column.std() * counts[pile] / len(column))
    return width**2 / 12


def _in_columns(estimate: Estimate, frame: Frame) -> Mixture:
    back = frame.scale[:, None] * frame.axes
    covariances = back.T @ estimate.covariances @ back + frame.residual
    weights = estimate.moments[:, 0] / estimate.moments[:, 0].sum()
    return Mixture(weights, frame.origin + estimate.means @ back, (covariances + covariances.mT) / 2)


def _equal_spheres(X: Matrix, k: int, rng: np.random.Generator) -> Partition:
    """When no richer mixture keeps a row in each of k components, the plainest one does. It has no comparable BIC."""
    centres, labels = best_centres(X, k, rng, 2)
    variance = np.mean((X - centres[labels]) ** 2) + RESIDUAL_FLOOR * (X.var(axis=0).mean() or 1.0)
    covariances = np.tile(variance * np.eye(X.shape[1]), (k, 1, 1))
    return Partition(labels, {"covariance": "spherical"}, mixture=Mixture(np.full(k, 1 / k), centres, covariances))
