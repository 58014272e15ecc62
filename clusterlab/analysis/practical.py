"""The most useful way to split a population that has no natural groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterlab.analysis.candidates import Candidate
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.stability import comes_back
from clusterlab.core.wording import percent

FEWEST, MOST = 3, 8  # two halves are only "high" and "low"; more than eight cannot each get their own treatment
HANDFUL = 4  # features; a table with more has more to say than two or three segments can
SMALLEST_SHARE, LARGEST_SHARE = 0.05, 0.35
DOMINANT = 0.55  # a segment of well over half is "everyone else", however few the segments
WEAK, REASONABLE, STRONG = 0.25, 0.5, 0.7  # Kaufman and Rousseeuw's grades of silhouette; a strong one suits any k
NEAR_EQUAL, CLEARLY = 0.03, 0.07  # differences in silhouette, as shares
OUTLIER_SHARE = 0.01
TRIED, RESAMPLES = 3, 20  # try many splits, and one will come back by luck


def is_wide(fits: Fits) -> bool:
    return len(fits.features.names(use="builds")) > HANDFUL


def largest_share(k: int) -> float:
    return max(LARGEST_SHARE, 2 / k)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The splits considered for being useful, and those that pass, most distinct first."""

    fits: Fits
    line: list[Candidate]
    ranked: list[Candidate]
    reserve: list[Candidate]  # splits in two, for when no finer one comes back
    silhouettes: dict[Spec, float]
    objections: dict[Spec, str]  # what is held against a split, as a sentence

    def best(self) -> Candidate:
        """The most distinct split that comes back on resampling or, if none does, the one with fewest segments.

        A split that is far more distinct than the simplest is taken as it is.
        """
        first, simplest = self.ranked[0], min(self.ranked, key=lambda candidate: candidate.k)
        silhouette = self.silhouettes[first.spec]
        stands_out = silhouette > max(WEAK, (1 + CLEARLY) * self.silhouettes[simplest.spec])
        if len(self.ranked) == 1 or silhouette >= STRONG or stands_out:
            return first
        return next(filter(self.repeats, [*self.ranked[:TRIED], simplest, *self.reserve]), simplest)

    def repeats(self, candidate: Candidate) -> bool:
        return comes_back(self.fits, self.fits.choice(candidate.spec), resamples=RESAMPLES)

    def is_peak(self, candidate: Candidate) -> bool:
        return candidate.spec in _peaks(self.line, self.silhouettes)


def shortlist(fits: Fits, found: Sequence[Candidate]) -> Shortlist:
    line = [candidate for candidate in found if fits.algorithm(candidate.spec.algorithm).centre_based]
    if all(candidate.smallest < OUTLIER_SHARE for candidate in line if candidate.k <= MOST):
        # Outliers draw a centre to themselves; other algorithms may be deaf to them.
        few = [candidate for candidate in found if candidate.k <= MOST and candidate.smallest >= SMALLEST_SHARE]
        line = few or line or list(found)
    values = fits.score("silhouette", [candidate.spec for candidate in line])
    silhouettes = {spec: float(np.nan_to_num(value.value, nan=-1)) for spec, value in values.items()}

    def count(candidate: Candidate) -> str | None:
        if FEWEST <= candidate.k <= MOST or silhouettes[candidate.spec] >= STRONG:
            return None
        return "Two segments say little more than high and low." if candidate.k < FEWEST else "That is many to act on."

    def dominance(candidate: Candidate) -> str | None:
        # A split that the data clearly suggests is not passed over for having one segment somewhat large.
        suggested = silhouettes[candidate.spec] >= REASONABLE and candidate.spec in _peaks(line, silhouettes)
        most = DOMINANT if suggested else min(largest_share(candidate.k), DOMINANT)
        if candidate.largest <= most or silhouettes[candidate.spec] >= STRONG:
            return None
        return f"One segment would hold {percent(candidate.largest)} of the rows."

    def slightness(candidate: Candidate) -> str | None:
        if candidate.smallest >= SMALLEST_SHARE:
            return None
        return f"One segment would hold only {percent(candidate.smallest)} of the rows."

    def bluntness(candidate: Candidate) -> str | None:
        if candidate.k != FEWEST or not is_wide(fits) or candidate.spec in _peaks(line, silhouettes):
            return None
        return "With this many features, three segments say little more than high, middling and low."

    passing, objections = line, dict[Spec, str]()
    for objection in (count, slightness, dominance):
        raised = {candidate.spec: why for candidate in passing if (why := objection(candidate))}
        if len(raised) < len(passing):  # what no split can meet is not held against any
            passing = [candidate for candidate in passing if candidate.spec not in raised]
            objections |= raised

    # A blunt split is the last resort, if no finer one comes back on other samples.
    blunt = {candidate.spec: why for candidate in passing if (why := bluntness(candidate))}
    ranked = sorted(passing, key=lambda candidate: (candidate.spec in blunt, -silhouettes[candidate.spec]))
    sharp = [candidate for candidate in ranked if candidate.spec not in blunt] or ranked
    top, peaks = silhouettes[sharp[0].spec], _peaks(sharp, silhouettes)
    near = [c for c in sharp if c.spec in peaks and silhouettes[c.spec] >= top - NEAR_EQUAL * abs(top)]
    first = min(near, key=lambda candidate: candidate.k)
    ranked = [first, *(c for c in ranked if c is not first)]
    reserve = [c for c in line if c.k == 2 and c not in ranked and not slightness(c)]
    return Shortlist(fits, line, ranked, reserve, silhouettes, objections | blunt)


def _peaks(line: Sequence[Candidate], silhouettes: dict[Spec, float]) -> set[Spec]:
    """The splits that are at least as distinct as the same algorithm's with one segment more or fewer."""
    return {
        candidate.spec
        for candidate in line
        if all(
            silhouettes[other.spec] <= silhouettes[candidate.spec]
            for other in line
            if other.spec.algorithm == candidate.spec.algorithm and abs(other.k - candidate.k) == 1
        )
    }
