"""Does a segmentation come back on other samples of the same population?"""

from dataclasses import dataclass

import numpy as np

from clusterlab import algorithms
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Points, Rows, Vector, contingency, jaccard
from clusterlab.scores import adjusted_rand

MOST_ROWS = 4000  # in one resample
MOST_REPEATS = 100
# Small tables vary most from one resample to the next, and cost least: they get the most repeats.
BOOTSTRAP_ROWS, FEWEST_RESAMPLES = 50_000, 30
SPLIT_ROWS, FEWEST_SPLITS = 15_000, 8
HIGHLY_STABLE, STABLE, DOUBTFUL = 0.85, 0.75, 0.6  # Hennig's thresholds, as in R's fpc
HALVES_AGREE = 0.5  # midway between chance and identical; cuts through a round cloud mostly fall short
GRADES = {HIGHLY_STABLE: "highly stable", STABLE: "stable", DOUBTFUL: "doubtful"}


@dataclass(frozen=True)
class Stability:
    """How well each segment comes back: its mean Jaccard overlap with its best match in each resample."""

    jaccard: dict[int, float]  # by segment number
    resamples: int
    rows: int  # drawn for each resample


@dataclass(frozen=True)
class Halves:
    """How well a fit to half the rows predicts a fit to the other half."""

    prediction_strength: float  # for the worst segment (Tibshirani and Walther 2005)
    agreement: float  # for them all: the adjusted Rand index


def grade(overlap: float) -> str:
    return next((word for least, word in GRADES.items() if overlap >= least), "unstable")


def bootstrap(fits: Fits, choice: Choice, *, resamples: int | None = None) -> Stability:
    """Hennig's (2007) clusterwise stability. A row drawn twice is used once."""
    size = min(len(fits.points), affordable(fits, choice.spec, MOST_ROWS))
    count = resamples or affordable(fits, choice.spec, _repeats(BOOTSTRAP_ROWS / size, FEWEST_RESAMPLES))

    def compute() -> Stability:
        labels = fits.labels(choice)
        segments = sorted(set(choice.numbers))

        def overlaps(resample: int) -> Vector:
            rows = np.unique(np.random.default_rng([fits.seed, resample]).integers(len(labels), size=size))
            again = repeat(fits, choice, fits.points.take(rows), rows)
            shared = contingency(labels[rows], again, (segments[-1] + 1, 1))
            return np.where(shared[segments].any(axis=1), jaccard(shared)[segments].max(axis=1), np.nan)

        found = np.array(each(overlaps, range(count), "Resampling"))
        means = np.nansum(found, axis=0) / np.maximum(np.isfinite(found).sum(axis=0), 1)
        return Stability(dict(zip(segments, means.tolist(), strict=True)), count, size)

    return fits.once(("bootstrap", choice, count), compute)


def halves(fits: Fits, choice: Choice) -> Halves:
    """Fit each of two random halves of the rows, and see how well either fit predicts the other's segments."""
    size = min(len(fits.points), affordable(fits, choice.spec, MOST_ROWS))

    def compared(split: int) -> Vector:
        drawn = np.random.default_rng([fits.seed, split]).permutation(len(fits.points))[:size]
        rows = [np.sort(half) for half in np.array_split(drawn, 2)]
        points = [fits.points.take(half) for half in rows]
        found = [fit for half in points if (fit := refit(fits, choice.spec, half))]
        if len(found) < 2:
            return np.zeros(2)
        merges = [_merges(fits, choice, fit.labels, half) for fit, half in zip(found, rows, strict=True)]
        figures = []
        for train, test in ((0, 1), (1, 0)):
            predicted = merges[train][algorithms.rule(points[train], found[train]).assign(points[test].X)]
            actual = merges[test][found[test].labels]
            figures.append((_least_together(actual, predicted), adjusted_rand(actual, predicted)))
        return np.mean(figures, axis=0)

    def compute() -> Halves:
        splits = range(affordable(fits, choice.spec, _repeats(SPLIT_ROWS / size, FEWEST_SPLITS)))
        return Halves(*np.mean(each(compared, splits, "Splitting"), axis=0).tolist())

    return fits.once(("halves", choice), compute)


def comes_back(fits: Fits, choice: Choice, *, resamples: int | None = None) -> bool:
    """Resamples share most of their rows, so they repeat a table's accidents too. Halves share none."""
    overlaps = bootstrap(fits, choice, resamples=resamples).jaccard.values()
    return len(overlaps) > 1 and min(overlaps) >= STABLE and halves(fits, choice).agreement >= HALVES_AGREE


def affordable(fits: Fits, spec: Spec, usual: int) -> int:
    """A number of rows or of repeats, halved for an algorithm that is slow to fit."""
    return usual // 2 if fits.algorithm(spec.algorithm).slow else usual


def sample(fits: Fits, most: int) -> Rows:
    """A seeded sample of the rows, in their own order."""
    return np.sort(np.random.default_rng(fits.seed).permutation(len(fits.points))[:most])


def refit(fits: Fits, spec: Spec, points: Points) -> Fit | None:
    """The same fit on other points, or None if it finds nothing there."""
    try:
        partition = fits.refit(spec, points)
    except ClusterlabError:
        return None
    return partition if partition.k else None


def repeat(fits: Fits, choice: Choice, points: Points, rows: Rows) -> Labels:
    """The choice made again, merges included, on `points` that stand for the given `rows`."""
    partition = refit(fits, choice.spec, points)
    if partition is None:
        return np.full(len(rows), NO_SEGMENT)
    return _merges(fits, choice, partition.labels, rows)[partition.labels]


def _least_together(actual: Labels, predicted: Labels) -> float:
    """Of the cluster where it is least, the share of its pairs of rows that the prediction keeps together."""
    shared = contingency(actual, predicted)[:-1]
    sizes, together = shared.sum(axis=1), (shared * (shared - 1))[:, :-1].sum(axis=1)
    return (together[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]).min(initial=1)


def _repeats(wanted: float, fewest: int) -> int:
    return int(np.clip(wanted, fewest, MOST_REPEATS))


def _merges(fits: Fits, choice: Choice, found: Labels, rows: Rows) -> Labels:
    """A label for each new cluster, and last for noise. Clusters that lie mostly in one merged segment share one."""
    count, top = found.max() + 1, max(choice.numbers) + 1
    home = contingency(fits.labels(choice)[rows], found, (top, count))[:-1, :-1].argmax(axis=0)
    merged = np.bincount(choice.numbers)[home] > 1
    return np.append(np.where(merged, count + home, np.arange(count)), NO_SEGMENT)
