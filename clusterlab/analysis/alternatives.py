"""Why the recommendation won, and what else could be defended, in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

from clusterlab.analysis.candidates import Candidate
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.practical import SMALLEST_SHARE, Shortlist
from clusterlab.analysis.valleys import LEAST_EXTENT
from clusterlab.core.types import contingency
from clusterlab.core.wording import counted, listed, percent

NESTED = 0.85  # the share of rows that must keep their company for one partition to be a split of another
RUNNERS_UP = 3


@dataclass(frozen=True)
class Alternative:
    """Another defensible answer."""

    spec: Spec
    k: int
    why: str  # how it differs from the recommendation, and why it was not chosen


@dataclass(frozen=True, eq=False)
class Comparison:
    """The chosen candidate against the rest."""

    fits: Fits
    found: Sequence[Candidate]
    practical: Shortlist
    chosen: Candidate
    natural: bool  # it was chosen for its valleys

    def reasons(self, leaders: Sequence[Candidate]) -> tuple[str, ...]:
        if len(self.found) == 1:
            return ("It is the only usable segmentation among those tried.",)
        field = f"{len(self.found)} segmentations from {counted(len(leaders), 'algorithm')}"
        sentences = self._for_valleys(field) if self.natural else self._for_use(field, leaders[0])
        others = dict.fromkeys(
            self.fits.title(candidate.spec.algorithm)
            for candidate in self.found
            if candidate.spec.algorithm != self.chosen.spec.algorithm
            and candidate.k == self.chosen.k
            and candidate.resembles(self.chosen)
        )
        if others:
            sentences.append(f"Almost the same segments are found by {listed(others)}.")
        return tuple(sentences)

    def runners_up(self, leaders: Sequence[Candidate]) -> tuple[Alternative, ...]:
        practical = self.practical
        rivals = [*leaders, *practical.ranked]
        if not self.natural:  # a reader will ask first about those that score better
            ours = practical.silhouettes[self.chosen.spec]
            better = [c for c in practical.line if practical.silhouettes[c.spec] > ours]
            rivals = [*sorted(better, key=lambda c: abs(c.k - self.chosen.k)), *practical.ranked[:3], *leaders]
        kept = [self.chosen]
        for rival in rivals:
            if len(kept) <= RUNNERS_UP and not any(map(rival.resembles, kept)):
                kept.append(rival)
        return tuple(Alternative(rival.spec, rival.k, self._fault(rival)) for rival in kept[1:])

    def finer(self) -> Alternative | None:
        splits = [c for c in self.found if self.chosen.k < c.k <= 2 * self.chosen.k and _nests(c, self.chosen)]
        return self._best_of([c for c in splits if c.smallest >= SMALLEST_SHARE / 2], "split")

    def coarser(self) -> Alternative | None:
        return self._best_of([c for c in self.found if c.k < self.chosen.k and _nests(self.chosen, c)], "joined")

    def _best_of(self, related: Sequence[Candidate], verb: str) -> Alternative | None:
        if not related:
            return None
        last = max(candidate.k for candidate in self.practical.line)

        def merit(c: Candidate) -> tuple[bool, bool, float]:
            peak = c.k < last and self.practical.is_peak(c)
            by_valleys = self.natural and not peak
            return peak, c.centred, c.score if by_valleys else self.practical.silhouettes.get(c.spec, -1)

        best = max(related, key=merit)
        return Alternative(best.spec, best.k, f"The {self.chosen.k} can be {verb} into {best.k}. {self._fault(best)}")

    def _for_valleys(self, field: str) -> list[str]:
        division = self.chosen.division
        borders = len(division.valleys)
        which = f"{division.real} of its {borders} borders"
        if division.real == borders:
            which = "its border" if borders == 1 else "every one of its borders"
        sentences = [f"Of {field}, this follows the gaps in the data best: the rows thin out along {which}."]
        if not self.chosen.centred and any(candidate.centred for candidate in self.found):
            sentences.append("Simply giving each row to the nearest centre puts the borders in more crowded places.")
        return sentences

    def _for_use(self, field: str, leader: Candidate) -> list[str]:
        chosen, practical = self.chosen, self.practical
        ground = f"None of {field} divides the data along clear gaps"
        if leader.score > 0 and leader.division.extent >= LEAST_EXTENT:
            ground = f"Among {field}, the gaps found are too shallow, or make too few segments, to settle the matter"
        sizes = f"its segments hold from {percent(chosen.smallest)} to {percent(chosen.largest)} of the rows"
        if len(practical.ranked) == 1:
            merit = "No other split is as workable in the number and size of its segments"
        elif chosen is practical.ranked[0]:
            merit = (
                "Of the splits with enough segments to say much, and of workable size, none is clearly more distinct"
            )
        elif chosen in practical.reserve:
            merit = "The finer splits do not come back reliably on other samples, and this one does"
        elif practical.repeats(chosen):
            merit = "The most distinct split does not come back reliably on other samples, and this one does"
        else:
            merit = "The most distinct splits do not come back reliably on other samples, and this is the simplest"
        silhouette = practical.silhouettes[chosen.spec]
        return [f"{ground}, so the most useful split was chosen.", f"{merit} (silhouette {silhouette:.2f}); {sizes}."]

    def _fault(self, rival: Candidate) -> str:
        return self._fault_in_valleys(rival) if self.natural else self._fault_in_use(rival)

    def _fault_in_use(self, rival: Candidate) -> str:
        chosen, practical = self.chosen, self.practical
        if rival.spec in practical.objections:
            return practical.objections[rival.spec]
        if rival.spec not in practical.silhouettes:
            if rival.smallest < SMALLEST_SHARE:
                return f"One segment would hold only {percent(rival.smallest)} of the rows."
            return "Its segments are harder to explain, and it finds no gaps clear enough to make up for that."
        order = [candidate.spec for candidate in [*practical.ranked, *practical.reserve]]
        if order.index(rival.spec) < order.index(chosen.spec) and not practical.repeats(rival):
            return "Its segments change too much from one sample to another."
        ours, theirs = practical.silhouettes[chosen.spec], practical.silhouettes[rival.spec]
        figures = f"silhouette {theirs:.3f} against {ours:.3f}"
        if theirs < ours:
            return f"Its segments are {'slightly less' if theirs > 0.95 * ours else 'less'} distinct ({figures})."
        return f"It is a little more distinct ({figures}), but has more segments."

    def _fault_in_valleys(self, rival: Candidate) -> str:
        chosen, borders = self.chosen, len(rival.division.valleys)
        missing = borders - rival.division.real
        if missing > len(chosen.division.valleys) - chosen.division.real:
            where = "its border" if rival.k == 2 else f"{missing} of its {borders} borders"
            return f"There is no clear gap along {where}."
        if rival.k < chosen.k:
            return "It joins groups that have a gap between them."
        if rival.score <= chosen.score:
            return "The gaps along its borders are less clear."
        if rival.k == chosen.k and rival.agreement(chosen) > NESTED:
            return "It is almost the same, and less simple to explain and apply."
        return "It finds further gaps, but they set few rows apart or other algorithms do not confirm them."


def _nests(fine: Candidate, coarse: Candidate) -> bool:
    counts = contingency(fine.partition.labels, coarse.partition.labels)[:-1, :-1]
    return bool(counts.max(axis=1).sum() >= NESTED * counts.sum() and len(set(counts.argmax(axis=1))) == coarse.k)
