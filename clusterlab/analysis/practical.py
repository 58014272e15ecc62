"""The most useful way to split a population that has no natural groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterlab.analysis.candidates import Candidate
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.stability import STABLE, bootstrap
from clusterlab.core.numerals import percent

FEWEST, MOST = 3, 8  # two halves are only "high" and "low"; more than eight cannot each get their own treatment
SMALLEST_SHARE, LARGEST_SHARE = 0.05, 0.35
DOMINANT = 0.55  # a segment of well over half is "everyone else", however few the segments
STRONG = 0.7  # Kaufman and Rousseeuw's silhouette for strong structure, which speaks for itself at any k
NEAR_EQUAL = 0.03  # of the best silhouette
RESAMPLES = 20


def largest_share(k: int) -> float:
    return max(LARGEST_SHARE, 2 / k)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The splits considered for being useful, and those that pass, most distinct first."""

    fits: Fits
    line: list[Candidate]
    ranked: list[Candidate]
    silhouettes: dict[Spec, float]
    objections: dict[Spec, str]  # why each of the others is out, as a sentence

    def best(self) -> Candidate:
        """The most distinct split that comes back on resampling or, if none does, the one with fewest segments."""
        if len(self.ranked) == 1 or self.silhouettes[self.ranked[0].spec] >= STRONG:
            return self.ranked[0]
        return next(filter(self.repeats, self.ranked), None) or min(self.ranked, key=lambda candidate: candidate.k)

    def repeats(self, candidate: Candidate) -> bool:
        found = bootstrap(self.fits, self.fits.choice(candidate.spec), resamples=RESAMPLES)
        return min(found.jaccard.values()) >= STABLE

    def is_peak(self, candidate: Candidate) -> bool:
        return candidate.spec in _peaks(self.line, self.silhouettes)


def shortlist(fits: Fits, found: Sequence[Candidate]) -> Shortlist:
    line = [c for c in found if fits.algorithm(c.spec.algorithm).centre_based] or list(found)
    values = fits.score("silhouette", [candidate.spec for candidate in line])
    silhouettes = {spec: float(np.nan_to_num(value.value, nan=-1)) for spec, value in values.items()}

    def count(candidate: Candidate) -> str | None:
        if FEWEST <= candidate.k <= MOST or silhouettes[candidate.spec] >= STRONG:
            return None
        return "Two segments say little more than high and low." if candidate.k < FEWEST else "That is many to act on."

    def dominance(candidate: Candidate) -> str | None:
        if candidate.largest <= min(largest_share(candidate.k), DOMINANT) or silhouettes[candidate.spec] >= STRONG:
            return None
        return f"One segment would hold {percent(candidate.largest)} of the rows."

    def slightness(candidate: Candidate) -> str | None:
        if candidate.smallest >= SMALLEST_SHARE:
            return None
        return f"One segment would hold only {percent(candidate.smallest)} of the rows."

    passing, objections = line, dict[Spec, str]()
    for objection in (count, slightness, dominance):
        raised = {candidate.spec: why for candidate in passing if (why := objection(candidate))}
        if len(raised) < len(passing):  # what no split can meet is not held against any
            passing = [candidate for candidate in passing if candidate.spec not in raised]
            objections |= raised

    ranked = sorted(passing, key=lambda candidate: -silhouettes[candidate.spec])
    top, peaks = silhouettes[ranked[0].spec], _peaks(passing, silhouettes)
    near = [c for c in ranked if c.spec in peaks and silhouettes[c.spec] >= top - NEAR_EQUAL * abs(top)]
    first = min(near, key=lambda candidate: candidate.k)
    return Shortlist(fits, line, [first, *(c for c in ranked if c is not first)], silhouettes, objections)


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
