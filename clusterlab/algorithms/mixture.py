"""Gaussian mixtures that do not collapse onto rating steps, piles of zeros or a few rows.

A value that many rows share is taken to stand for an interval, so a component gains nothing by shrinking onto it.
Wide tables are modelled in their leading principal components, and all components share the remaining directions.

A Gaussian's log density is linear in a row's terms: 1, each coordinate and each product of two. So is what the
next estimate needs to know (the moments). Each EM step is therefore two matrix products with the same table of terms.
"""

from dataclasses import dataclass

import numpy as np

from clusterlab.algorithms.kmeans import ROUGH, best_centroids, converge, plus_plus
from clusterlab.algorithms.rules import MixtureRule
from clusterlab.core.cache import cached
from clusterlab.core.geometry import kernel, transposed, uint64
from clusterlab.core.types import Fit, Labels, Matrix, Points, Scalar, Vector

AUTOMATIC = "auto"  # the form of covariance with the best BIC
MAX_DIMENSIONS = 16
SCREENING_ROWS = 2_000
SCREENING_STEPS, SAMPLE_STEPS, FINAL_STEPS = 12, 150, 15
PILE = 0.02  # the share of rows from which one value counts as a pile
RESIDUAL_FLOOR = 1e-6

COVARIANCES = ("full", "tied", "diagonal", "spherical")
FULL, TIED, DIAGONAL, SPHERICAL = range(4)
BLOCK = 256
RIDGE = 1e-7
TOLERANCE = 2e-4  # of log likelihood per row


@dataclass(frozen=True, eq=False)
class Estimate:
    likelihood: float  # its log; minus infinity if some component is the likeliest for no row
    moments: Matrix  # (k, terms)
    means: Matrix
    covariances: Matrix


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
) -> Fit:
    """Fit k Gaussians by EM (Dempster, Laird and Rubin 1977), from `starts` k-means starts, and give the BIC.

    Each covariance is of type `covariance`, differs from the others in `dimensions` principal components, and is shrunk
    by `shrinkage` rows' worth of a typical one. The rule holds them in full: shape (k, columns, columns).
    """
    (n, width), effective = points.X.shape, points.effective
    if dimensions is None:
        dimensions = width if width <= MAX_DIMENSIONS else int(np.clip(np.sqrt(effective / 4), 4, MAX_DIMENSIONS))
    frame = _frame(points, dimensions)
    rng = np.random.default_rng(seed)
    size = max(SCREENING_ROWS, 20 * k)
    rows = np.sort(rng.choice(n, size, replace=False)) if n > 1.5 * size else np.arange(n)
    Z = np.ascontiguousarray(frame.Z[:, rows])
    few = _terms(Z, frame.blur[:, rows])
    beginnings = [_moments(few, labels, k) for labels in _starts(Z, frame, k, rng, starts)]

    def screen(form: int) -> Estimate:
        tried = [_em(few, moments, frame.scale, form, shrinkage, SCREENING_STEPS) for moments in beginnings]
        tried.sort(key=lambda estimate: -estimate.likelihood)
        finished = [_em(few, e.moments, frame.scale, form, shrinkage, SAMPLE_STEPS) for e in tried[:2]]
        return max(finished, key=lambda estimate: estimate.likelihood)

    def bic(form: int) -> float:
        d = len(Z)
        free = k - 1 + k * d + (k * d * (d + 1) // 2, d * (d + 1) // 2, k * d, k)[form]
        likelihood = estimates[form].likelihood - n * np.log(frame.scale).sum()
        return float(free * np.log(effective) - 2 * likelihood * (effective / n) + frame.residual_bic)

    forms = range(len(COVARIANCES)) if covariance == AUTOMATIC else [COVARIANCES.index(covariance)]
    estimates = {form: screen(form) for form in forms}
    if len(rows) < n:
        terms = _terms(frame.Z, frame.blur)
        for form, rough in estimates.items():
            estimates[form] = _em(terms, rough.moments * n / len(rows), frame.scale, form, shrinkage, FINAL_STEPS)
    form = min(estimates, key=bic)
    if np.isfinite(bic(form)):
        rule = _in_columns(estimates[form], frame)
        labels = rule.assign(points.X)
        if len(np.unique(labels)) == k:
            used: dict[str, Scalar] = {"dimensions": len(Z), "covariance": COVARIANCES[form]}
            likelihood = rule.log_likelihood(points.X) * (effective / n)
            return Fit(labels, used, rule=rule, bic=bic(form), log_likelihood=likelihood)
    return _equal_spheres(points.X, k, rng)


def _starts(Z: Matrix, frame: Frame, k: int, rng: np.random.Generator, starts: int) -> list[Labels]:
    """k-means labels: the best in the data's own units, then single runs in those, standardised and whitened."""
    given = Z * (frame.scale / frame.scale.max())[:, None]
    found = [best_centroids(given.T, k, rng, 2)[1]]
    values, vectors = np.linalg.eigh(Z @ Z.T / Z.shape[1])
    views = (np.ascontiguousarray((vectors / np.sqrt(np.maximum(values, 0.01))).T @ Z), Z, given)
    ones = np.ones(Z.shape[1])
    for start in range(starts - 1 if k > 1 else 0):
        view = views[start % len(views)]
        found.append(converge(view, ones, plus_plus(view, ones, np.empty((0, len(Z))), k, rng), 10 * ROUGH)[1])
    return found


@cached
def _frame(points: Points, dimensions: int) -> Frame:
    X = points.X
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
    q, d, n = len(axes), max(len(axes), int(varying.sum())), points.effective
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


def _in_columns(estimate: Estimate, frame: Frame) -> MixtureRule:
    back = frame.scale[:, None] * frame.axes
    covariances = back.T @ estimate.covariances @ back + frame.residual
    weights = estimate.moments[:, 0] / estimate.moments[:, 0].sum()
    means = frame.origin + estimate.means @ back
    return MixtureRule(weights=weights, means=means, covariances=(covariances + covariances.mT) / 2)


def _equal_spheres(X: Matrix, k: int, rng: np.random.Generator) -> Fit:
    """k-means as a mixture, for when no richer one keeps a row in each of k components. It has no comparable BIC."""
    centroids, labels = best_centroids(X, k, rng, 2)
    variance = np.mean((X - centroids[labels]) ** 2) + RESIDUAL_FLOOR * (X.var(axis=0).mean() or 1.0)
    covariances = np.tile(variance * np.eye(X.shape[1]), (k, 1, 1))
    rule = MixtureRule(weights=np.full(k, 1 / k), means=centroids, covariances=covariances)
    return Fit(labels, {"covariance": "spherical"}, rule=rule)


def _terms(Z: Matrix, blur: Matrix) -> Matrix:
    """The terms of each row, in blocks padded with zeros: shape (blocks, terms, rows in a block)."""
    d, n = Z.shape
    blocks = -(-n // BLOCK)
    terms = np.zeros((blocks, 1 + d + d * (d + 1) // 2, -(-n // blocks)))
    _expand(np.ascontiguousarray(Z), np.ascontiguousarray(blur), terms)
    return terms


def _moments(terms: Matrix, labels: Labels, k: int) -> Matrix:
    padded = np.zeros(terms.shape[0] * terms.shape[2], int)
    padded[: len(labels)] = labels
    return np.ascontiguousarray((terms @ np.eye(k)[padded.reshape(len(terms), -1)]).sum(axis=0).T)


def _em(terms: Matrix, moments: Matrix, scale: Vector, form: int, shrinkage: float, steps: int) -> Estimate:
    """Up to `steps` EM steps from `moments`. Stops at convergence, or before a component loses its last row."""
    k, d, rows = len(moments), len(scale), moments[:, 0].sum()
    coefficients, work, shares = np.empty(moments.shape), np.empty((3, d, d)), np.empty((k, terms.shape[2]))
    part, spare, units = np.empty(moments.shape), np.empty((2, terms.shape[2])), (scale / scale.max()) ** 2
    best = Estimate(-np.inf, moments, np.empty((k, d)), np.empty((k, d, d)))
    for _ in range(steps):
        means, covariances, following = np.empty((k, d)), np.empty((k, d, d)), np.zeros(moments.shape)
        _maximise(moments, units, form, shrinkage, means, covariances, work[0])
        _coefficients(moments, means, covariances, coefficients, work[1], work[2])
        likelihood = _expect(terms, coefficients, following, shares, part, spare, np.zeros(k))
        gain = likelihood - best.likelihood
        if not gain > 0:
            break
        best, moments = Estimate(likelihood, moments, means, covariances), following
        if gain < TOLERANCE * rows:
            break
    return best


@kernel
def _expand(Z: Matrix, blur: Matrix, terms: Matrix) -> None:
    d, size = len(Z), terms.shape[2]
    for block in range(len(terms)):
        first, count = uint64(block * size), uint64(max(0, min(size, Z.shape[1] - block * size)))
        term = 1 + d
        for a in range(d):
            for j in range(count):
                terms[block, 0, j], terms[block, 1 + a, j] = 1.0, Z[a, first + j]
            for b in range(a + 1):
                for j in range(count):
                    terms[block, term, j] = Z[a, first + j] * Z[b, first + j] + (a == b) * blur[a, first + j]
                term += 1


@kernel
def _maximise(
    moments: Matrix, units: Vector, form: int, shrinkage: float, means: Matrix, covariances: Matrix, typical: Matrix
) -> None:
    """The M step. Each covariance is shrunk towards a typical one, which no huge component can sway."""
    k, d = means.shape
    rows, log_size = 0.0, 0.0
    for a in range(d):
        for b in range(d):
            typical[a, b] = 0.0
    for g in range(k):
        weight, term, size = moments[g, 0] + 1e-12, 1 + d, 0.0
        for a in range(d):
            means[g, a] = moments[g, 1 + a] / weight
            for b in range(a + 1):
                value = moments[g, term] / weight - means[g, a] * means[g, b] + (a == b) * RIDGE
                covariances[g, a, b] = covariances[g, b, a] = value if a == b or form < DIAGONAL else 0.0
                term += 1
        if form == SPHERICAL:  # in the data's own units
            variance = 0.0
            for a in range(d):
                variance += covariances[g, a, a] * units[a] / d
            for a in range(d):
                covariances[g, a, a] = variance / units[a]
        for a in range(d):
            size += covariances[g, a, a]
        size = 1.0 if form == TIED else size
        rows += weight
        log_size += weight * np.log(size)
        for a in range(d):
            for b in range(d):
                typical[a, b] += weight * covariances[g, a, b] / size
    factor = np.exp(log_size / rows) / rows
    for g in range(k):
        pull = 1.0 if form == TIED else shrinkage / (shrinkage + moments[g, 0] + 1e-12)
        for a in range(d):
            for b in range(d):
                covariances[g, a, b] += pull * (factor * typical[a, b] - covariances[g, a, b])


@kernel
def _coefficients(
    moments: Matrix, means: Matrix, covariances: Matrix, coefficients: Matrix, factor: Matrix, inverse: Matrix
) -> None:
    """What to multiply each term by to get each component's weighted log density."""
    k, d = means.shape
    rows = 0.0
    for g in range(k):
        rows += moments[g, 0]
    for g in range(k):
        constant = np.log(moments[g, 0] / rows + 1e-300) - d * np.log(2 * np.pi) / 2
        for a in range(d):  # Cholesky's factor and its inverse, a row at a time
            for b in range(a + 1):
                value = covariances[g, a, b]
                for c in range(b):
                    value -= factor[a, c] * factor[b, c]
                factor[a, b] = np.sqrt(value) if a == b else value / factor[b, b]
            for b in range(a + 1):
                value = 1.0 if a == b else 0.0
                for c in range(b, a):
                    value -= factor[a, c] * inverse[c, b]
                inverse[a, b] = value / factor[a, a]
            constant -= np.log(factor[a, a])
            coefficients[g, 1 + a] = 0.0
        term = 1 + d
        for a in range(d):
            for b in range(a + 1):
                precision = 0.0
                for c in range(a, d):
                    precision += inverse[c, a] * inverse[c, b]
                precision *= 0.5 if a == b else 1.0
                coefficients[g, term] = -precision
                coefficients[g, 1 + a] += precision * means[g, b]
                coefficients[g, 1 + b] += precision * means[g, a]
                constant -= precision * means[g, a] * means[g, b]
                term += 1
        coefficients[g, 0] = constant


@kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0 within 1e-10, in arithmetic that can be vectorised, which the library's cannot."""
    y = max(x, -50.0) / 128
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040)))))))
    for _ in range(7):
        y *= y
    return y


@kernel
def _expect(
    terms: Matrix, coefficients: Matrix, moments: Matrix, shares: Matrix, part: Matrix, spare: Matrix, owned: Vector
) -> float:
    """The E step: add up each component's `moments`, weighted by responsibility. Returns the log likelihood."""
    k, size = len(shares), uint64(shares.shape[1])
    top, total, likelihood = spare[0], spare[1], 0.0
    for block in range(len(terms)):
        np.dot(coefficients, terms[block], shares)
        for j in range(size):
            top[j], total[j] = -np.inf, 0.0
        for g in range(k):
            for j in range(size):
                top[j] = max(top[j], shares[g, j])
        for g in range(k):
            wins = 0.0
            for j in range(size):
                wins += terms[block, 0, j] * (shares[g, j] == top[j])
            owned[g] += wins
            for j in range(size):
                shares[g, j] = _exp(shares[g, j] - top[j])
                total[j] += shares[g, j]
        for j in range(size):
            likelihood += terms[block, 0, j] * (top[j] + np.log(total[j]))
            total[j] = 1 / total[j]
        for g in range(k):
            for j in range(size):
                shares[g, j] *= total[j]
        np.dot(shares, terms[block].T, part)
        for g in range(k):
            for term in range(part.shape[1]):
                moments[g, term] += part[g, term]
    for g in range(k):
        if owned[g] == 0:
            return -np.inf
    return likelihood
