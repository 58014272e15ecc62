"""Are the segments natural groups, a repeatable cut through one population, or neither?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from clusterlab.analysis.borders import Dequantised, NeighbourGraph
from clusterlab.analysis.fits import Choice, Fits, Reason, Spec
from clusterlab.analysis.separation import (
    LEAST_EXTENT,
    NATURAL_SHARE,
    Separation,
    neighbour_graph,
    seeks_valleys,
    separation,
)
from clusterlab.analysis.stability import HALVES_AGREE, STABLE, affordable, bootstrap, comes_back, halves, refit
from clusterlab.core.cache import cached
from clusterlab.core.types import Matrix, Points, Vector, adjusted_rand, contingency

Kind = Literal["natural", "reproducible", "arbitrary"]

DRAWS = 39  # the data passes at the 5% level if at most one of these matches it
MOST_ROWS = 1000  # chance valleys are commoner in fewer rows, so the cap errs towards caution
LEVEL = 0.05
STARTS = 3
ALIKE = 0.85  # adjusted Rand index
KNOTS = ndtr(np.linspace(-2.5, 2.5, 21))  # the quantiles that describe a column's shape


@dataclass(frozen=True, eq=False)
class NullTest:
    """A choice's separation, against that of the same fit on tables drawn from one population of the same shape."""

    separation: Separation
    null: Vector

    @property
    def observed(self) -> float:
        return self.separation.score

    @property
    def matched(self) -> int:
        return int((self.null >= self.observed).sum())

    @property
    def p_value(self) -> float:
        return (1 + self.matched) / (1 + len(self.null))

    @property
    def natural(self) -> bool:
        return self.observed > 0 and self.p_value <= LEVEL and self.separation.share >= NATURAL_SHARE


@dataclass(frozen=True, eq=False)
class Verdict:
    """How far to trust a segmentation. The first reason sums it up."""

    kind: Kind
    reasons: tuple[Reason, ...]
    test: NullTest
    divided: bool  # some borders are beyond doubt, whatever the rest are


@cached
def judge(fits: Fits, choice: Choice) -> Verdict:
    """Natural if the borders are valleys beyond chance; else reproducible if the split comes back; else arbitrary."""
    # A few rows on the wrong side can hide a valley, so the same segments as k-means draws them count too.
    drawings = filter(None, [choice, _by_kmeans(fits, choice)])
    natural = next((drawing for drawing in drawings if null_test(fits, drawing).natural), None)
    test, stability = null_test(fits, natural or choice), bootstrap(fits, choice)
    kind: Kind = "natural" if natural else "reproducible" if comes_back(fits, choice) else "arbitrary"
    divided = sum(valley.weight for valley in test.separation.valleys if valley.evidence == 1) >= LEAST_EXTENT
    reasons = [Reason(kind, k=len(stability.jaccard), divided=divided)]
    if natural not in (None, choice):
        reasons.append(Reason("kmeans_borders"))
    weakest = min(stability.jaccard, key=stability.jaccard.__getitem__)
    overlap = stability.jaccard[weakest]
    grade = "unchanged" if overlap >= 0.99 else "stable" if overlap >= STABLE else "unstable"
    reasons += [
        *_on_borders(test.separation),
        Reason("null", draws=len(test.null), matched=test.matched),
        Reason(grade, resamples=stability.resamples, weakest=weakest, overlap=overlap),
    ]
    if not natural and overlap >= STABLE:
        agreement = halves(fits, choice).agreement
        reasons.append(Reason("halves_agree" if agreement >= HALVES_AGREE else "halves_differ", agreement=agreement))
    return Verdict(kind, tuple(reasons), test, divided)


@cached
def null_test(fits: Fits, choice: Choice) -> NullTest:
    """A Monte Carlo test of the choice's separation score, against simulated tables with no groups."""
    (rows, graph), fit, seed = neighbour_graph(fits, choice.spec), fits.fit(choice.spec), fits.seed
    # Borders that k-means draws too follow from centroids, whichever algorithm found them.
    centred = fit.centred or _by_kmeans(fits, choice) is not None
    manner = {"sought": seeks_valleys(fit) and not centred, "pooled": centred}
    observed, population = separation(graph, fits.labels(choice)[rows], **manner), Population.like(graph.X)
    fitter, size = fits.fitter(_quick(fits, choice)), min(len(rows), affordable(fits, choice.spec, MOST_ROWS))

    def score(draw: int) -> float:
        X = population.draw(size, np.random.default_rng([seed, draw]))
        found = refit(fitter, Points(X))
        return separation(NeighbourGraph(Dequantised(X)), found.labels, **manner).score if found else 0.0

    return NullTest(observed, np.array(fits.map(score, range(DRAWS), "Simulating"), dtype=float))


@dataclass(frozen=True, eq=False)
class Population:
    """A Gaussian copula: the table's rank correlations, and each column's skew and tails around a single peak."""

    mixing: Matrix
    quantiles: Matrix  # (columns, KNOTS)

    @classmethod
    def like(cls, X: Matrix) -> "Population":
        normal = ndtri((X.argsort(axis=0).argsort(axis=0) + 0.5) / len(X))
        values, vectors = np.linalg.eigh(normal.T @ normal / (normal[:, 0] @ normal[:, 0]))
        return cls((vectors * np.sqrt(values.clip(0))).T, np.array([_one_peak(column) for column in X.T]))

    def draw(self, rows: int, rng: np.random.Generator) -> Matrix:
        ranks = ndtr(rng.normal(size=(rows, len(self.mixing))) @ self.mixing) * (KNOTS[-1] - KNOTS[0]) + KNOTS[0]
        return np.column_stack([np.interp(u, KNOTS, knots) for u, knots in zip(ranks.T, self.quantiles, strict=True)])


def _one_peak(column: Vector) -> Vector:
    """The column's quantiles, with the stretches between them reordered to thin out steadily from the densest."""
    shares = np.diff(KNOTS)
    sparseness = np.diff(np.quantile(column, KNOTS)) / shares
    peak = sparseness.argmin()
    steady = np.concatenate([np.sort(sparseness[:peak])[::-1], np.sort(sparseness[peak:])])
    return np.concatenate([[0], np.cumsum(steady * shares)])


def _quick(fits: Fits, choice: Choice) -> Spec:
    """The choice's fit with as many clusters as it has segments. In one population, few starts do as well as many."""
    spec = choice.spec
    fewer = {"starts": STARTS} if "starts" in fits.algorithm(spec.algorithm).parameters else {}
    return Spec.of(spec.algorithm, spec.k and len(set(choice.numbers)), dict(spec.parameters) | fewer, spec.view)


def _by_kmeans(fits: Fits, choice: Choice) -> Choice | None:
    """The same segments, by the same numbers, as k-means draws them; None if it finds others."""
    fit = fits.fit(choice.spec)
    for spec, plain in fits.run([Spec("kmeans", fit.k, view=choice.spec.view)]).items():
        matches = contingency(plain.labels, fit.labels)[:-1, :-1].argmax(axis=1)
        if len(set(matches)) == fit.k and adjusted_rand(fit.labels, plain.labels) >= ALIKE:
            return replace(choice, spec=spec, numbers=tuple(choice.relabel(matches).tolist()))
    return None


def _on_borders(found: Separation) -> Iterator[Reason]:
    valleys = found.valleys
    if valleys and found.real == len(valleys):
        fullest = max(valleys, key=lambda valley: valley.fullness)
        yield Reason("all_valleys" if valleys[1:] else "one_valley", pair=fullest.pair, fullness=fullest.fullness)
    elif found.real:
        yield Reason("some_valleys", borders=len(valleys), real=found.real)
    if level := [valley for valley in valleys if not valley.restated and not valley.real]:
        yield Reason("no_valley", pair=max(level, key=lambda valley: valley.weight).pair, others=len(level) - 1)
    if restated := [valley for valley in valleys if valley.restated and not valley.real]:
        columns = list(dict.fromkeys(name for valley in restated for name in valley.restated))
        yield Reason("restated", borders=len(restated), pair=restated[0].pair, columns=columns)
