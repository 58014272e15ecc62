"""The candidates that a recommendation chooses among: the evidence on each, and which of them can be acted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clusterlab.analysis.curves import is_trivial
from clusterlab.analysis.fits import Fits, Reason, Spec
from clusterlab.analysis.separation import Separation, neighbour_graph, seeks_valleys, separation
from clusterlab.analysis.stability import comes_back
from clusterlab.analysis.sweep import MANY, Sweep
from clusterlab.core.threads import each
from clusterlab.core.types import Fit, adjusted_rand

BEST_OF_MANY = 3
NEAR_IDENTICAL = 0.95  # adjusted Rand index
STRAYS = 0.01  # the share of rows that a default recommendation may leave in no segment

FEWEST, MOST = 3, 8  # two halves are only "high" and "low"; more than eight cannot each get their own treatment
HANDFUL = 4  # features; a table with more has more to say than two or three segments can
SMALLEST_SHARE, LARGEST_SHARE = 0.05, 0.35
DOMINANT = 0.55  # a segment of well over half is "everyone else", however few the segments
WEAK, REASONABLE, STRONG = 0.25, 0.5, 0.7  # Kaufman and Rousseeuw's grades of silhouette; a strong one suits any k
NEAR_EQUAL, CLEARLY = 0.03, 0.07  # differences in silhouette, as shares
OUTLIER_SHARE = 0.01
TRIED, RESAMPLES = 3, 20  # try many splits, and one will come back by luck


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of one candidate fit: its borders and its sizes."""

    spec: Spec
    fit: Fit
    separation: Separation

    @property
    def k(self) -> int:
        return self.fit.k

    @property
    def score(self) -> float:
        return self.separation.score

    @property
    def smallest(self) -> float:
        return float(self.fit.sizes.min() / len(self.fit.labels))

    @property
    def largest(self) -> float:
        return float(self.fit.sizes.max() / len(self.fit.labels))

    @property
    def centred(self) -> bool:
        return self.fit.centred

    def agreement(self, other: "Evidence") -> float:
        return adjusted_rand(self.fit.labels, other.fit.labels)

    def resembles(self, other: "Evidence") -> bool:
        return self.agreement(other) >= NEAR_IDENTICAL


@dataclass(frozen=True, eq=False)
class Actionable:
    """The splits considered where the data has no natural groups, and those that pass, most distinct first."""

    fits: Fits
    line: list[Evidence]
    ranked: list[Evidence]
    reserve: list[Evidence]  # splits in two, for when no finer one comes back
    silhouettes: dict[Spec, float]
    objections: dict[Spec, Reason]  # what is held against a split

    def best(self) -> Evidence:
        """The most distinct split that comes back on resampling or, if none does, the one with fewest segments.

        A split that is far more distinct than the simplest is taken as it is.
        """
        first, simplest = self.ranked[0], min(self.ranked, key=lambda candidate: candidate.k)
        silhouette = self.silhouettes[first.spec]
        stands_out = silhouette > max(WEAK, (1 + CLEARLY) * self.silhouettes[simplest.spec])
        if len(self.ranked) == 1 or silhouette >= STRONG or stands_out:
            return first
        return next(filter(self.repeats, [*self.ranked[:TRIED], simplest, *self.reserve]), simplest)

    def repeats(self, candidate: Evidence) -> bool:
        return comes_back(self.fits, self.fits.choice(candidate.spec), RESAMPLES)

    def is_peak(self, candidate: Evidence) -> bool:
        return candidate.spec in _peaks(self.line, self.silhouettes)


def gather(fits: Fits, sweep: Sweep) -> list[Evidence]:
    """The evidence on every fit worth recommending, in the sweep's order. A requirement that none meets is waived."""
    fitted = {spec: fit for spec, fit in fits.run([*sweep.specs, *sweep.variants]).items() if fit.k > 1}
    if not fitted:
        raise fits.no_groups(next(filter(fits.failure, sweep.specs), sweep.specs[0]))
    requirements = (
        lambda _, fit: fit.k in sweep.k,
        lambda _, fit: not sweep.automatic or np.mean(fit.labels < 0) <= STRAYS,
        lambda spec, _: (
            not (sweep.automatic and fits.sample(spec).points.dissimilarity)
            or fits.algorithm(spec.algorithm).uses_dissimilarity
        ),
        lambda _, fit: not is_trivial(fit),
    )
    for met in requirements:
        fitted = {spec: fit for spec, fit in fitted.items() if met(spec, fit)} or fitted
    fitted = _thinned(fits, fitted)
    graphs = {view: neighbour_graph(fits, spec) for view, spec in {spec.view: spec for spec in fitted}.items()}

    def judged(spec: Spec) -> Evidence:
        (rows, graph), fit = graphs[spec.view], fitted[spec]
        return Evidence(spec, fit, separation(graph, fit.labels[rows], sought=seeks_valleys(fit)))

    return each(judged, fitted)


def pooled(fits: Fits, candidate: Evidence) -> Evidence:
    """The candidate with its doubtful borders tested together."""
    if not candidate.centred or sum(valley.evidence < 1 for valley in candidate.separation.valleys) < 2:
        return candidate
    rows, graph = neighbour_graph(fits, candidate.spec)
    return replace(candidate, separation=separation(graph, candidate.fit.labels[rows], sought=False, pooled=True))


def actionable(fits: Fits, found: Sequence[Evidence]) -> Actionable:
    """Rank the centroid-based splits by silhouette, subject to constraints on their number and size."""
    line = [candidate for candidate in found if fits.algorithm(candidate.spec.algorithm).centre_based]
    if all(candidate.smallest < OUTLIER_SHARE for candidate in line if candidate.k <= MOST):
        # Outliers draw a centroid to themselves; other algorithms may be deaf to them.
        few = [candidate for candidate in found if candidate.k <= MOST and candidate.smallest >= SMALLEST_SHARE]
        line = few or line or list(found)
    values = fits.score("silhouette", [candidate.spec for candidate in line])
    silhouettes = {spec: float(np.nan_to_num(value.value, nan=-1)) for spec, value in values.items()}

    def number_of_segments(candidate: Evidence) -> Reason | None:
        if FEWEST <= candidate.k <= MOST or silhouettes[candidate.spec] >= STRONG:
            return None
        return Reason("too_few" if candidate.k < FEWEST else "too_many")

    def largest_segment(candidate: Evidence) -> Reason | None:
        # A split that the data clearly suggests is not passed over for having one segment somewhat large.
        suggested = silhouettes[candidate.spec] >= REASONABLE and candidate.spec in _peaks(line, silhouettes)
        most = DOMINANT if suggested else min(largest_share(candidate.k), DOMINANT)
        if candidate.largest <= most or silhouettes[candidate.spec] >= STRONG:
            return None
        return Reason("too_large", share=candidate.largest)

    def smallest_segment(candidate: Evidence) -> Reason | None:
        if candidate.smallest >= SMALLEST_SHARE:
            return None
        return Reason("too_small", share=candidate.smallest)

    def detail(candidate: Evidence) -> Reason | None:
        if candidate.k != FEWEST or not is_wide(fits, candidate.spec) or candidate.spec in _peaks(line, silhouettes):
            return None
        return Reason("too_coarse")

    passing, objections = line, dict[Spec, Reason]()
    for constraint in (number_of_segments, smallest_segment, largest_segment):
        raised = {candidate.spec: why for candidate in passing if (why := constraint(candidate))}
        if len(raised) < len(passing):  # what no split can meet is not held against any
            passing = [candidate for candidate in passing if candidate.spec not in raised]
            objections |= raised

    # A coarse split is the last resort, if no finer one comes back on other samples.
    coarse = {candidate.spec: why for candidate in passing if (why := detail(candidate))}
    ranked = sorted(passing, key=lambda candidate: (candidate.spec in coarse, -silhouettes[candidate.spec]))
    detailed = [candidate for candidate in ranked if candidate.spec not in coarse] or ranked
    top, peaks = silhouettes[detailed[0].spec], _peaks(detailed, silhouettes)
    near = [c for c in detailed if c.spec in peaks and silhouettes[c.spec] >= top - NEAR_EQUAL * abs(top)]
    first = min(near, key=lambda candidate: candidate.k)
    ranked = [first, *(c for c in ranked if c is not first)]
    reserve = [c for c in line if c.k == 2 and c not in ranked and not smallest_segment(c)]
    return Actionable(fits, line, ranked, reserve, silhouettes, objections | coarse)


def is_wide(fits: Fits, spec: Spec) -> bool:
    return len(fits.view(spec).dataset.building) > HANDFUL


def largest_share(k: int) -> float:
    return max(LARGEST_SHARE, 2 / k)


def _peaks(line: Sequence[Evidence], silhouettes: dict[Spec, float]) -> set[Spec]:
    """The splits that are at least as distinct as the same algorithm's with one segment more or fewer."""
    return {
        candidate.spec
        for candidate in line
        if all(
            silhouettes[other.spec] <= silhouettes[candidate.spec]
            for other in line
            if (other.spec.algorithm, other.spec.view) == (candidate.spec.algorithm, candidate.spec.view)
            and abs(other.k - candidate.k) == 1
        )
    }


def _thinned(fits: Fits, fitted: dict[Spec, Fit]) -> dict[Spec, Fit]:
    """Borders grow with k, so of the fits with many clusters only each algorithm's most compact few are kept."""
    many = fits.score("calinski_harabasz", [spec for spec, fit in fitted.items() if fit.k > MANY])
    ranked = sorted(many, key=lambda spec: -np.nan_to_num(many[spec].value))
    names = {spec.algorithm for spec in many}
    surplus = {spec for name in names for spec in [s for s in ranked if s.algorithm == name][BEST_OF_MANY:]}
    return {spec: fit for spec, fit in fitted.items() if spec not in surplus}
