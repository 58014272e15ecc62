"""Which fit to use, and why the others lost.

Where the data has natural groups, the answer is the finest fit whose borders all run through valleys. Where it has
none, it is the most useful split: around centroids, into a few distinct and repeatable segments of workable size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from clusterlab.analysis.evidence import (
    DOMINANT,
    REASONABLE,
    SMALLEST_SHARE,
    Actionable,
    Evidence,
    actionable,
    gather,
    is_wide,
    pooled,
)
from clusterlab.analysis.fits import Fits, Reason, Spec
from clusterlab.analysis.separation import LEAST_EXTENT, NATURAL_SHARE, seeks_valleys
from clusterlab.analysis.sweep import Sweep
from clusterlab.analysis.verdict import LEVEL, null_test
from clusterlab.core.cache import cached
from clusterlab.core.types import contingency

FINALISTS = 40
FRINGE = 0.25  # of the average segment's size
CONVINCING = 0.5  # one population all but never scores this, so only lower scores face the verdict's other tests
MOSTLY = 2 / 3
SHALLOW = 1 / 3  # the fullness beyond which a valley only marks two ends of a range
NESTED = 0.85  # the share of rows that must keep their company for one fit to be a split of another
RUNNERS_UP = 3


@dataclass(frozen=True)
class Alternative:
    """Another defensible answer, and why it was not chosen."""

    spec: Spec
    k: int
    fault: Reason


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The fit to use, with the evidence."""

    spec: Spec
    reasons: tuple[Reason, ...]
    runners_up: tuple[Alternative, ...]
    finer: Alternative | None
    coarser: Alternative | None
    table: pd.DataFrame  # the recommendation, each algorithm's best and the useful splits, with their evidence


@cached
def recommend(fits: Fits, sweep: Sweep) -> Recommendation:
    found = gather(fits, sweep)
    useful = actionable(fits, found)
    favourite = pooled(fits, useful.ranked[0])
    found = [favourite if candidate.spec == favourite.spec else candidate for candidate in found]
    natural = _natural(fits, found, favourite)
    chosen, leaders = natural or useful.best(), _leaders(found)
    comparison = _Comparison(found, leaders, useful, chosen, natural is not None)
    return Recommendation(
        chosen.spec,
        tuple(comparison.reasons()),
        comparison.runners_up(),
        comparison.finer(),
        comparison.coarser(),
        _table(fits, [chosen, *leaders, *useful.line]),
    )


def best_of(fits: Fits, sweep: Sweep) -> Spec:
    """The fit to use, of a sweep that the analyst has narrowed. If only one is left, nothing else is tried."""
    return sweep.specs[0] if len(sweep.specs) == 1 else recommend(fits, sweep).spec


def recommend_if_any(fits: Fits, sweep: Sweep) -> Recommendation | None:
    """None where the sweep finds no groups, which need not stop an analyst who has found some."""
    found = fits.run([*sweep.specs, *sweep.variants])
    return recommend(fits, sweep) if any(fit.k > 1 for fit in found.values()) else None


def _natural(fits: Fits, found: Sequence[Evidence], favourite: Evidence) -> Evidence | None:
    """The candidate that follows the valleys best, if they are worth following."""
    sound = [candidate for candidate in found if not _has_fringe(candidate)]
    finalists = sorted(sound, key=lambda candidate: (-round(candidate.score, 9), candidate.k))[:FINALISTS]
    if not finalists:
        return None
    best = max(finalists, key=lambda candidate: round(candidate.score * _confirmation(candidate, found), 9))
    separation, convincing = best.separation, best.score >= CONVINCING
    if separation.extent < LEAST_EXTENT or best.score <= 0 or not (convincing or separation.share >= NATURAL_SHARE):
        return None
    shallow = all(valley.fullness > SHALLOW for valley in separation.valleys)
    # Shallow valleys give way to a useful split on any two of: many features, only two groups, weak evidence.
    if shallow and favourite.k > 2 and sum([is_wide(fits, best.spec), best.k == 2, not convincing]) >= 2:
        return None
    if _leaves_a_lump(fits, best, favourite):
        return None
    alike = [c for c in sound if c.separation.real >= separation.real and c.k == best.k and c.resembles(best)]
    # Centroids explain a segment and assign new rows exactly; another rule at least assigns them exactly.
    best = max(
        [best, *alike], key=lambda c: (c.centred, c.fit.rule is not None, not fits.algorithm(c.spec.algorithm).slow)
    )
    return best if convincing or null_test(fits, fits.choice(best.spec)).p_value <= LEVEL else None


def _leaves_a_lump(fits: Fits, best: Evidence, favourite: Evidence) -> bool:
    """Whether most rows share one segment, although a more distinct split, mostly along valleys, would part them."""
    finer = favourite.separation
    if best.largest <= DOMINANT or finer.real <= best.separation.real or finer.share < MOSTLY:
        return False
    silhouettes = fits.score("silhouette", [best.spec, favourite.spec])
    return silhouettes[favourite.spec].value > max(REASONABLE, silhouettes[best.spec].value)


def _has_fringe(candidate: Evidence) -> bool:
    """Whether it makes up its k with a few stray rows, which costs little score but is no group."""
    sizes = candidate.fit.sizes
    slight = sizes < min(SMALLEST_SHARE * sizes.sum(), FRINGE * sizes.mean())
    measured = len(candidate.separation.valleys) == candidate.k - 1  # a tiny segment may be missing from the sample
    return not measured or any(
        not valley.real and slight[list(valley.pair)].any() for valley in candidate.separation.valleys
    )


def _confirmation(candidate: Evidence, found: Sequence[Evidence]) -> float:
    """A method that seeks valleys always finds some. They count as far as another algorithm finds the same ones."""
    if candidate.score <= 0 or not seeks_valleys(candidate.fit):
        return 1.0
    rivals = [c for c in found if c.spec.algorithm != candidate.spec.algorithm and abs(c.k - candidate.k) <= 1]
    return max((max(candidate.agreement(rival), 0) for rival in rivals), default=1.0) ** 0.5


def _leaders(found: Sequence[Evidence]) -> list[Evidence]:
    """Each algorithm's best candidate, best first."""
    best: dict[str, Evidence] = {}
    for candidate in sorted(found, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.spec.algorithm, candidate)
    return list(best.values())


def _table(fits: Fits, listed: Sequence[Evidence]) -> pd.DataFrame:
    unique = {candidate.spec: candidate for candidate in reversed(listed)}
    specs = list(dict.fromkeys(candidate.spec for candidate in listed))
    silhouettes = fits.score("silhouette", specs)
    return pd.DataFrame(
        {
            "algorithm": spec.algorithm,
            "k": unique[spec].k,
            "separation": unique[spec].score,
            "valleys": unique[spec].separation.real,
            "silhouette": silhouettes[spec].value,
            "smallest": unique[spec].smallest,
            "largest": unique[spec].largest,
            "agreement": unique[spec].agreement(listed[0]),
            "parameters": ", ".join(f"{name}={value!r}" for name, value in spec.parameters),
        }
        for spec in specs
    )


@dataclass(frozen=True, eq=False)
class _Comparison:
    """The chosen candidate against the rest."""

    found: Sequence[Evidence]
    leaders: Sequence[Evidence]
    useful: Actionable
    chosen: Evidence
    natural: bool  # it was chosen for its valleys

    def reasons(self) -> Iterator[Reason]:
        chosen, leader = self.chosen, self.leaders[0]
        field = {"fits": len(self.found), "algorithms": len(self.leaders)}
        if len(self.found) == 1:
            yield Reason("only_candidate")
        elif self.natural:
            yield Reason(
                "follows_valleys", real=chosen.separation.real, borders=len(chosen.separation.valleys), **field
            )
            if not chosen.centred and any(candidate.centred for candidate in self.found):
                yield Reason("beats_centroids")
        else:
            shallow = leader.score > 0 and leader.separation.extent >= LEAST_EXTENT
            yield Reason("shallow_valleys" if shallow else "no_valleys", **field)
            silhouette = self.useful.silhouettes[chosen.spec]
            yield Reason(self._merit(), silhouette=silhouette, smallest=chosen.smallest, largest=chosen.largest)
        alike = [c.spec.algorithm for c in self.found if c.k == chosen.k and c.resembles(chosen)]
        if others := [name for name in dict.fromkeys(alike) if name != chosen.spec.algorithm]:
            yield Reason("confirmed", algorithms=others)

    def runners_up(self) -> tuple[Alternative, ...]:
        useful, leaders = self.useful, self.leaders
        rivals = [*leaders, *useful.ranked]
        if not self.natural:  # a reader will ask first about those that score better
            ours = useful.silhouettes[self.chosen.spec]
            better = [c for c in useful.line if useful.silhouettes[c.spec] > ours]
            rivals = [*sorted(better, key=lambda c: abs(c.k - self.chosen.k)), *useful.ranked[:3], *leaders]
        kept = [self.chosen]
        for rival in rivals:
            if len(kept) <= RUNNERS_UP and not any(map(rival.resembles, kept)):
                kept.append(rival)
        return tuple(Alternative(rival.spec, rival.k, self._fault(rival)) for rival in kept[1:])

    def finer(self) -> Alternative | None:
        splits = [c for c in self.found if self.chosen.k < c.k <= 2 * self.chosen.k and _nests(c, self.chosen)]
        return self._best_of([c for c in splits if c.smallest >= SMALLEST_SHARE / 2])

    def coarser(self) -> Alternative | None:
        return self._best_of([c for c in self.found if c.k < self.chosen.k and _nests(self.chosen, c)])

    def _best_of(self, related: Sequence[Evidence]) -> Alternative | None:
        if not related:
            return None
        last = max(candidate.k for candidate in self.useful.line)

        def merit(c: Evidence) -> tuple[bool, bool, float]:
            peak = c.k < last and self.useful.is_peak(c)
            by_valleys = self.natural and not peak
            return peak, c.centred, c.score if by_valleys else self.useful.silhouettes.get(c.spec, -1)

        best = max(related, key=merit)
        return Alternative(best.spec, best.k, self._fault(best))

    def _merit(self) -> str:
        chosen, useful = self.chosen, self.useful
        if chosen is useful.ranked[0]:
            return "only_workable" if len(useful.ranked) == 1 else "most_distinct"
        if chosen in useful.reserve:
            return "finer_unstable"
        return "best_unstable" if useful.repeats(chosen) else "simplest"

    def _fault(self, rival: Evidence) -> Reason:
        return self._fault_in_valleys(rival) if self.natural else self._fault_in_use(rival)

    def _fault_in_use(self, rival: Evidence) -> Reason:
        chosen, useful = self.chosen, self.useful
        if rival.spec in useful.objections:
            return useful.objections[rival.spec]
        if rival.spec not in useful.silhouettes:
            if rival.smallest < SMALLEST_SHARE:
                return Reason("too_small", share=rival.smallest)
            return Reason("hard_to_explain")
        order = [candidate.spec for candidate in [*useful.ranked, *useful.reserve]]
        if order.index(rival.spec) < order.index(chosen.spec) and not useful.repeats(rival):
            return Reason("unstable")
        ours, theirs = useful.silhouettes[chosen.spec], useful.silhouettes[rival.spec]
        return Reason("less_distinct" if theirs < ours else "more_segments", ours=ours, theirs=theirs)

    def _fault_in_valleys(self, rival: Evidence) -> Reason:
        chosen, borders = self.chosen, len(rival.separation.valleys)
        missing = borders - rival.separation.real
        if missing > len(chosen.separation.valleys) - chosen.separation.real:
            return Reason("lacks_valleys", missing=missing, borders=borders, k=rival.k)
        if rival.k < chosen.k:
            return Reason("joins_groups")
        if rival.score <= chosen.score:
            return Reason("shallower")
        if rival.k == chosen.k and rival.agreement(chosen) > NESTED:
            return Reason("less_simple")
        return Reason("unconfirmed")


def _nests(fine: Evidence, coarse: Evidence) -> bool:
    counts = contingency(fine.fit.labels, coarse.fit.labels)[:-1, :-1]
    return bool(counts.max(axis=1).sum() >= NESTED * counts.sum() and len(set(counts.argmax(axis=1))) == coarse.k)
