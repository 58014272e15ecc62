"""Does a segmentation come back on other samples of the same population?"""

from dataclasses import dataclass

import numpy as np

from clusterlab import algorithms, scores
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.arrays import NO_SEGMENT, Labels, Rows, Vector
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.points import Points
from clusterlab.core.work import each

RESAMPLES = 100
SPLITS = 20
GRADES = ((0.85, "highly stable"), (0.75, "stable"), (0.6, "doubtful"))  # Hennig's, as in R's fpc


@dataclass(frozen=True)
class Stability:
    """How well each segment comes back: its mean Jaccard overlap with its best match in each resample."""

    jaccard: dict[int, float]  # by segment number
    resamples: int
    rows: int  # drawn for each resample


def grade(jaccard: float) -> str:
    return next((word for least, word in GRADES if jaccard >= least), "unstable")


def bootstrap(fits: Fits, choice: Choice, *, resamples: int = RESAMPLES) -> Stability:
    """Hennig's (2007) clusterwise stability. A row drawn twice is used once."""

    def compute() -> Stability:
        labels = fits.labels(choice)
        segments = sorted(set(choice.numbers))
        size = min(len(labels), 2000)

        def overlaps(resample: int) -> Vector:
            rows = np.unique(np.random.default_rng([fits.seed, resample]).integers(len(labels), size=size))
            return _best_jaccard(labels[rows], repeat(fits, choice, fits.points.take(rows), rows), segments)

        means = np.nanmean(each(overlaps, range(resamples), "Resampling"), axis=0)
        return Stability(dict(zip(segments, means.tolist(), strict=True)), resamples, size)

    return fits.once(("bootstrap", choice, resamples), compute)


def prediction_strength(fits: Fits, choice: Choice, *, splits: int = SPLITS) -> float:
    """Tibshirani and Walther (2005): how well one half of the rows predicts the worst segment of the other."""

    def strength(split: int) -> float:
        rows = np.random.default_rng([fits.seed, split]).permutation(len(fits.points))[:2000]
        halves = [fits.points.take(np.sort(half)) for half in np.array_split(rows, 2)]
        try:
            found = [fits.refit(choice.spec, half) for half in halves]
        except ClusterlabError:
            return 0.0
        worst = []
        for a, b in ((0, 1), (1, 0)):
            table = scores.contingency(found[b].labels, algorithms.rule(halves[a], found[a]).assign(halves[b].X))
            sizes = table.sum(axis=1)
            worst.append(((table * (table - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)).min())
        return float(np.mean(worst))

    return fits.once(("strength", choice, splits), lambda: float(np.mean(each(strength, range(splits)))))


def repeat(fits: Fits, choice: Choice, points: Points, rows: Rows) -> Labels:
    """The choice made again on other points."""
    try:
        return fits.refit(choice.spec, points).labels
    except ClusterlabError:
        return np.full(len(rows), NO_SEGMENT)


def _best_jaccard(labels: Labels, found: Labels, segments: list[int]) -> Vector:
    sizes = np.bincount(found + 1, minlength=2)[1:]
    best = np.full(len(segments), np.nan)
    for position, segment in enumerate(segments):
        members = found[labels == segment]
        if len(members):
            shared = np.bincount(members + 1, minlength=len(sizes) + 1)[1:]
            best[position] = (shared / (len(members) + sizes - shared)).max()
    return best
