"""Does a segmentation come back on other samples of the rows, under another scaling, or without a feature?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from clusterlab.algorithms.rules import ExamplesRule
from clusterlab.analysis.borders import originals
from clusterlab.analysis.fits import Choice, Fits, Fitter, Spec
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import (
    NO_SEGMENT,
    Fit,
    Labels,
    Mask,
    Matrix,
    Points,
    Rows,
    Vector,
    adjusted_rand,
    contingency,
    jaccard,
)
from clusterlab.data import View
from clusterlab.data.weighting import HEAVY

MOST_ROWS = 4000  # in one resample
MOST_REPEATS = 100
FEW_STARTS = 3
# Small tables vary most from one resample to the next, and cost least: they get the most repeats.
BOOTSTRAP_ROWS, FEWEST_RESAMPLES = 50_000, 30
SPLIT_ROWS, FEWEST_SPLITS = 15_000, 8
STABLE = 0.75
GRADES = 0.85, STABLE, 0.6  # Hennig's thresholds, as in R's fpc
HALVES_AGREE = 0.5  # midway between chance and identical; cuts through a round cloud mostly fall short
SURVIVES = 0.7  # the adjusted Rand index from which two segmentations tell the same story
HEAVY_SHARE = 0.005  # of all the row weights
VARIED_ROWS = 3000
MOST_DROPPED = 40  # of more features than this, those that differ most between segments are tried

Changes = dict[tuple[str, str], Callable[[], Points]]  # by kind and by scaling or column, the changed coordinates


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


@dataclass(frozen=True, eq=False)
class _Replication:
    """What is needed to make a choice again on other rows, and no more: it may be sent to a worker."""

    fitter: Fitter
    labels: Labels
    numbers: tuple[int, ...]

    @classmethod
    def of(cls, fits: Fits, choice: Choice) -> Self:
        spec = choice.spec
        if spec.algorithm == "lca":  # its full search would take seconds over the resamples, and change little
            spec = quick(fits, spec)
        return cls(fits.fitter(spec), fits.labels(choice), choice.numbers)

    def repeat(self, points: Points, rows: Rows) -> Labels:
        """The choice made again, merges included, on `points` that stand for the given `rows`."""
        fit = refit(self.fitter, points)
        return self.merges(fit.labels, rows)[fit.labels] if fit else np.full(len(rows), NO_SEGMENT)

    def merges(self, found: Labels, rows: Rows) -> Labels:
        """A label for each new cluster, and last for noise. Those that lie mostly in one merged segment share one."""
        count, top = found.max() + 1, max(self.numbers) + 1
        home = contingency(self.labels[rows], found, (top, count))[:-1, :-1].argmax(axis=0)
        merged = np.bincount(self.numbers)[home] > 1
        return np.append(np.where(merged, count + home, np.arange(count)), NO_SEGMENT)


@cached
def bootstrap(fits: Fits, choice: Choice, resamples: int | None = None) -> Stability:
    """Hennig's (2007) clusterwise stability, over bootstrap resamples. A row drawn twice is used once.

    Copies of a row are drawn with it, or every resample would hold every row.
    """
    points, again, seed = fits.sample(choice.spec).points, _Replication.of(fits, choice), fits.seed
    units, once, trimmed = _units(points), points.once, _trimmed(points)
    size, segments = min(int(once.sum()), affordable(fits, choice.spec, MOST_ROWS)), sorted(set(choice.numbers))
    count = resamples or affordable(fits, choice.spec, _repeats(BOOTSTRAP_ROWS / size, FEWEST_RESAMPLES))
    absent = np.nan if points.units is None else 0  # or one heavy row would be a segment that always comes back

    def overlaps(resample: int) -> Vector:
        drawn = np.random.default_rng([seed, resample]).integers(units.max() + 1, size=_share(units, once, size))
        rows = np.flatnonzero(np.isin(units, drawn) & trimmed)
        found, counted = again.repeat(points.take(rows), rows), once[rows]  # a row agrees with its own copies
        shared = contingency(again.labels[rows][counted], found[counted], (segments[-1] + 1, 1))
        return np.where(shared[segments].any(axis=1), jaccard(shared)[segments].max(axis=1), absent)

    found = np.array(fits.map(overlaps, range(count), "Resampling"))
    means = np.nansum(found, axis=0) / np.maximum(np.isfinite(found).sum(axis=0), 1)
    return Stability(dict(zip(segments, means.tolist(), strict=True)), count, size)


@cached
def halves(fits: Fits, choice: Choice) -> Halves:
    """Fit each of two random halves of the rows, and see how well either fit predicts the other's segments."""
    whole, again, seed = fits.sample(choice.spec).points, _Replication.of(fits, choice), fits.seed
    units, once = _units(whole), whole.once
    size = min(int(once.sum()), affordable(fits, choice.spec, MOST_ROWS))

    def compared(split: int) -> Vector:
        drawn = np.random.default_rng([seed, split]).permutation(units.max() + 1)[: _share(units, once, size)]
        rows = [np.flatnonzero(np.isin(units, half)) for half in np.array_split(drawn, 2)]
        points = [whole.take(half) for half in rows]
        found = [fit for half in points if (fit := refit(again.fitter, half))]
        if len(found) < 2:
            return np.zeros(2)
        merges = [again.merges(fit.labels, half) for fit, half in zip(found, rows, strict=True)]
        figures = []
        for train, test in ((0, 1), (1, 0)):
            rule = found[train].rule or ExamplesRule(examples=points[train].X, labels=found[train].labels)
            predicted = merges[train][rule.assign(points[test].X)]
            actual = merges[test][found[test].labels]
            actual, predicted = actual[once[rows[test]]], predicted[once[rows[test]]]
            figures.append((_least_together(actual, predicted), adjusted_rand(actual, predicted)))
        return np.mean(figures, axis=0)

    splits = range(affordable(fits, choice.spec, _repeats(SPLIT_ROWS / size, FEWEST_SPLITS)))
    return Halves(*np.mean(fits.map(compared, splits, "Splitting"), axis=0).tolist())


def comes_back(fits: Fits, choice: Choice) -> bool:
    """Whether most segments are stable and two halves agree. Resamples share rows, so they repeat accidents too."""
    overlaps = np.array(list(bootstrap(fits, choice).jaccard.values()))
    mostly = len(overlaps) > 1 and np.mean(overlaps >= STABLE) > 0.5 and overlaps.mean() >= STABLE
    return bool(mostly and not fits.rests_on_few(choice) and halves(fits, choice).agreement >= HALVES_AGREE)


@cached
def robustness(fits: Fits, choice: Choice) -> dict[tuple[str, str], float]:
    """The adjusted Rand index to the unchanged fit, by ("scaling", its code) and by ("feature", the one left out)."""
    rows = subsample(fits, affordable(fits, choice.spec, VARIED_ROWS))
    view, again = fits.sample(choice.spec).take(rows), _Replication.of(fits, choice)
    changes = _scalings(view) | _drops(view, again.labels[rows])
    # The baseline is fitted on the same sample, so that only the change itself is measured.
    versions = [lambda: Points(view.points.X, columns=view.points.columns), *changes.values()]

    def labels_of(version: int) -> Labels:
        return again.repeat(replace(versions[version](), units=view.points.units), rows)

    baseline, *found = fits.map(labels_of, range(len(versions)), "Varying")
    return {change: adjusted_rand(baseline, labels) for change, labels in zip(changes, found, strict=True)}


def affordable(fits: Fits, spec: Spec, usual: int) -> int:
    """A number of rows or of repeats, halved for an algorithm that is slow to fit."""
    return usual // 2 if fits.algorithm(spec.algorithm).slow else usual


def quick(fits: Fits, spec: Spec) -> Spec:
    """The same fit from fewer starts."""
    fewer = {"starts": FEW_STARTS} if "starts" in fits.algorithm(spec.algorithm).parameters else {}
    return Spec.of(spec.algorithm, spec.k, dict(spec.parameters) | fewer, spec.view)


def subsample(fits: Fits, most: int, among: Rows | None = None) -> Rows:
    """A seeded sample of the rows that were fitted on, in their own order."""
    rows = len(fits.sample_of()) if among is None else among
    return np.sort(np.random.default_rng(fits.seed).permutation(rows)[:most])


def refit(fitter: Fitter, points: Points) -> Fit | None:
    """The same fit on other points, or None if it finds nothing there."""
    try:
        fit = fitter(points)
    except ClusterlabError:
        return None
    return fit if fit.k else None


def explained(X: Matrix, labels: Labels) -> Vector:
    """The share of each coordinate's variance that lies between segments."""
    frame = pd.DataFrame(X)
    between = frame.groupby(labels).transform("mean").var().to_numpy()
    return between / np.maximum(frame.var().to_numpy(), np.finfo(float).tiny)


def _units(points: Points) -> Rows:
    """A number for each row, which its copies share."""
    return np.unique(originals(points), return_inverse=True)[1]


def _trimmed(points: Points) -> Mask:
    """All but the surplus copies of very heavy rows, which would pin the same centroids in most resamples."""
    if points.units is None:
        return np.ones(len(points), bool)
    copies = pd.Series(points.units).groupby(points.units)
    return copies.cumcount().to_numpy() < max(HEAVY_SHARE * len(points), HEAVY * copies.size().median())


def _share(units: Rows, once: Mask, rows: int) -> int:
    """How many units hold about so many of the table's rows."""
    return int(rows * (units.max() + 1) // once.sum())


def _least_together(actual: Labels, predicted: Labels) -> float:
    """Of the cluster where it is least, the share of its pairs of rows that the prediction keeps together."""
    shared = contingency(actual, predicted)[:-1]
    sizes, together = shared.sum(axis=1), (shared * (shared - 1))[:, :-1].sum(axis=1)
    return (together[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]).min(initial=1)


def _repeats(wanted: float, fewest: int) -> int:
    return int(np.clip(wanted, fewest, MOST_REPEATS))


def _scalings(view: View) -> Changes:
    X, sources = view.points.X, view.sources
    numbers = {step.column for step in view.preparation.numbers if step.is_linear and not step.date}
    numbers -= {name for step in view.preparation.within for name in step.columns}
    places = [place for place, source in enumerate(sources) if source in numbers and np.ptp(X[:, place])]
    if not places:
        return {}
    raw = view.dataset.table[[sources[place] for place in places]]
    raw, prepared = raw.fillna(raw.median()), pd.DataFrame(X[:, places])
    ranks = prepared.rank()

    def swapped(columns: pd.DataFrame) -> Points:
        values = columns.fillna(0).to_numpy()
        changed = X.copy()
        # Numbers keep their total weight against categories, and a radius such as eps keeps its meaning.
        changed[:, places] = values * np.sqrt(X[:, places].var(axis=0).sum() / (values.var(axis=0).sum() or 1))
        return Points(changed)

    scalings = {
        "standard": (raw - raw.mean()) / raw.std(),
        "range": (prepared - prepared.mean()) / (prepared.max() - prepared.min()),
        "rank": (ranks - ranks.mean()) / ranks.std(),
    }
    return {("scaling", code): partial(swapped, columns) for code, columns in scalings.items()}


def _drops(view: View, labels: Labels) -> Changes:
    X, sources = view.points.X, np.array(view.sources)
    if len(set(view.sources)) < 2:
        return {}
    influence = pd.Series(explained(X, labels)).groupby(sources, sort=False).max()
    tried = influence.index[influence.rank(ascending=False, method="first") <= MOST_DROPPED]

    def without(name: str) -> Points:
        kept, columns = sources != name, view.points.columns
        return Points(
            np.ascontiguousarray(X[:, kept]), columns=None if columns is None else pd.factorize(columns[kept])[0]
        )

    return {("feature", name): partial(without, name) for name in tried}
