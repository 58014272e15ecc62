"""How well the same method would divide one population of the same shape."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from clusterlab import scores
from clusterlab.analysis.borders import Survey
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.stability import affordable, refit
from clusterlab.analysis.terrain import Terrain
from clusterlab.analysis.valleys import Division, divide, seeks_gaps, survey
from clusterlab.core.threads import each
from clusterlab.core.types import Matrix, Points, Vector, contingency

DRAWS = 39  # the data passes at the 5% level if at most one of these matches it
MOST_ROWS = 1000  # chance valleys are commoner in fewer rows, so the cap errs towards caution
LEVEL = 0.05
STARTS = 3
ALIKE = 0.85  # adjusted Rand index
KNOTS = ndtr(np.linspace(-2.5, 2.5, 21))  # the quantiles that describe a column's shape


@dataclass(frozen=True, eq=False)
class Structure:
    """How separated the segments are, against tables drawn from one population of the same shape."""

    observed: float
    null: Vector
    p_value: float


def against_null(fits: Fits, choice: Choice) -> tuple[Division, Structure]:
    """The choice's borders, and its score among those of the same fit on simulated tables with no groups."""

    def compute() -> tuple[Division, Structure]:
        rows, surveyed = survey(fits)
        partition = fits.partition(choice.spec)
        # Borders that k-means draws too follow from centres, whichever algorithm found them.
        centred = partition.centres is not None or kmeans_twin(fits, choice) is not None
        manner = {"sought": seeks_gaps(partition) and not centred, "pooled": centred}
        division = divide(surveyed, fits.labels(choice)[rows], **manner)
        population = Population.like(surveyed.X)
        spec, size = _quick(fits, choice), min(len(rows), affordable(fits, choice.spec, MOST_ROWS))

        def score(draw: int) -> float:
            X = population.draw(size, np.random.default_rng([fits.seed, draw]))
            found = refit(fits, spec, Points(X))
            return divide(Survey(Terrain(X)), found.labels, **manner).score if found else 0.0

        null = np.array(each(score, range(DRAWS), "Simulating"), dtype=float)
        return division, Structure(division.score, null, float(1 + (null >= division.score).sum()) / (1 + DRAWS))

    return fits.once(("null", choice), compute)


def kmeans_twin(fits: Fits, choice: Choice) -> Choice | None:
    """The same segments, by the same numbers, as k-means draws them; None if it finds others."""
    partition = fits.partition(choice.spec)
    for spec, plain in fits.run([Spec.of("kmeans", partition.k)]).items():
        matches = contingency(plain.labels, partition.labels)[:-1, :-1].argmax(axis=1)
        if len(set(matches)) == partition.k and scores.adjusted_rand(partition.labels, plain.labels) >= ALIKE:
            return replace(choice, spec=spec, numbers=tuple(choice.relabel(matches).tolist()))
    return None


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
    return Spec.of(spec.algorithm, spec.k and len(set(choice.numbers)), dict(spec.parameters) | fewer)
