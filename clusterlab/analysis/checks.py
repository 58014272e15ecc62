"""Can these segments be acted on? Each check passes, fails or does not apply, and names its remedy."""

from dataclasses import dataclass
from itertools import combinations, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clusterlab.analysis.dominance import leader
from clusterlab.analysis.evidence import OUTLIER_SHARE
from clusterlab.analysis.fits import Choice, Fits, Limits, Reason
from clusterlab.analysis.profile import NOTABLE, ProfileStats, profile
from clusterlab.analysis.stability import explained
from clusterlab.analysis.verdict import Verdict, judge
from clusterlab.core.cache import cached
from clusterlab.core.types import Labels, Status
from clusterlab.data import View
from clusterlab.data.privacy import FEWEST
from clusterlab.data.views import LEVELS

WIDE = 1.25  # a segment's deviation over the population's, beyond which it is remarked on
MULTIPLE = 2.0  # a typical amount or a share this many times another's is no small difference, whatever the spread
DISJOINT = 4.0  # two segments this many of their own deviations apart hardly overlap
OUTLIER_ROWS = 3  # a segment of no more rows than this, or than OUTLIER_SHARE of them, may be nothing but outliers


class Check(NamedTuple):
    status: Status
    reason: Reason
    remedy: Reason | None = None
    segments: tuple[int, ...] = ()  # those that a failed check would join


ONE_SEGMENT = Check("not applicable", Reason("one_segment"))


@dataclass(frozen=True, eq=False)
class _Segments:
    """What the checks share. Rows in no segment count towards the population only."""

    view: View
    limits: Limits
    choice: Choice
    verdict: Verdict
    labels: Labels
    frame: pd.DataFrame  # the prepared coordinates that vary, by position
    sizes: pd.Series
    means: pd.DataFrame

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def shortfall(self) -> Status:
        """Natural groups are the size and shape that they are, so for them missing a target is only advice."""
        return "advice" if self.verdict.kind == "natural" else "failed"

    def merge(self, number: int, other: int | None = None) -> Reason:
        """The remedy that joins a segment to another, by default its nearest. The last two cannot be joined."""
        if self.k < 3:
            return self.finer()
        if other is None:
            other = ((self.means.drop(number) - self.means.loc[number]) ** 2).sum(axis=1).idxmin()
        return Reason("merge", segments=sorted([int(number), int(other)]))

    def finer(self) -> Reason:
        k = min(max(self.k, len(self.choice.numbers)) + 1, len(self.frame.drop_duplicates()), len(self.frame) - 1)
        return Reason("refit", k=max(k, 2))


@cached
def checks(fits: Fits, choice: Choice) -> dict[str, Check]:
    """By each check's stable code."""
    spec, labels = choice.spec, fits.labels(choice)
    view = (
        fits.sample_of(fits.ground(spec)) if spec.origin == LEVELS else fits.sample(spec)
    )  # indicators have no spread
    frame = pd.DataFrame(view.points.X, dtype=float)
    frame = frame.loc[:, frame.max() > frame.min()]
    members = frame[labels >= 0].groupby(labels[labels >= 0])
    segments = _Segments(view, fits.limits, choice, judge(fits, choice), labels, frame, members.size(), members.mean())
    return {
        "segment_too_small": _too_small(segments),
        "segment_too_large": _too_large(segments),
        "segment_too_spread": _spread(segments),
        "segments_too_similar": _apart(segments, profile(fits, choice, None, FEWEST)),
        "outlier_segment": _outliers(segments),
        "overshadowing_variable": dominant_column(view, labels),
        "population_homogeneous": _homogeneous(segments),
    }


def _too_small(s: _Segments) -> Check:
    if s.k * s.limits.least > 1:
        return Check("not applicable", Reason("too_many_to_be_large", k=s.k, least=s.limits.least))
    rows, smallest = len(s.labels), s.sizes.idxmin()
    small = s.sizes[s.sizes < s.limits.least * rows]
    if small.empty:
        return Check("passed", Reason("large_enough", segment=smallest, share=s.sizes[smallest] / rows))
    return Check(s.shortfall, Reason("too_small", sizes=small.to_dict(), least=s.limits.least), s.merge(smallest))


def _too_large(s: _Segments) -> Check:
    if s.limits.most(s.k) >= 1:
        return Check("not applicable", Reason("too_few_to_be_small"))
    most, largest = s.limits.most(s.k), s.sizes.idxmax()
    facts = {"segment": largest, "share": s.sizes[largest] / len(s.labels), "most": most, "k": s.k}
    if s.sizes[largest] <= most * len(s.labels):
        return Check("passed", Reason("small_enough", **facts))
    return Check(s.shortfall, Reason("too_large", **facts), s.finer())


def _spread(s: _Segments) -> Check:
    variances = s.frame.groupby(s.labels).var().loc[s.sizes.index[s.sizes > 1]]
    if s.k < 2 or variances.empty:
        return Check("not applicable", Reason("no_spread"))
    overall = np.sqrt(variances.sum(axis=1) / s.frame.var().sum())
    if overall.max() >= 1:
        return Check(s.shortfall, Reason("loose", segment=overall.idxmax(), ratio=overall.max()), s.finer())
    ratios = np.sqrt(variances / s.frame.var())
    # A rare category, or a rare term, is bound to vary most in the segment that has it.
    numbers, sources = s.view.dataset.names(role="number"), s.view.sources
    ratios = ratios[[place for place in ratios if sources[place] in numbers]]
    effective = s.sizes[ratios.index] * (s.view.points.effective / len(s.labels))
    surely = ratios.div(1 + np.sqrt(2 / effective), axis=0).stack()  # less two standard errors
    if (surely > WIDE).any():
        number, place = surely.idxmax()
        reason = Reason("loose_on_one", segment=number, column=sources[place], ratio=ratios.loc[number, place])
        return Check("advice", reason, s.finer())
    return Check("passed", Reason("tight", segment=overall.idxmax(), ratio=overall.max()))


def _apart(s: _Segments, stats: ProfileStats) -> Check:
    """A long tail or a far segment stretches everyone's deviation, so a gap that is small by it is looked at again."""
    if len(described := [number for number in s.sizes.index.tolist() if number not in stats.withheld]) < 2:
        return ONE_SEGMENT
    scaled = s.frame / s.frame.std()
    means, variances = (scaled.groupby(s.labels).agg(how).T for how in ("mean", "var"))
    gaps = {(a, b): (means[a] - means[b]).abs() for a, b in combinations(described, 2)}
    pairs = sorted(gaps, key=lambda pair: gaps[pair].max())

    def facts(pair: tuple[int, int]) -> dict[str, Any]:
        return {"pair": pair, "distance": gaps[pair].max(), "column": s.view.sources[gaps[pair].idxmax()]}

    for pair in takewhile(lambda pair: gaps[pair].max() < 1, pairs):
        if not (gaps[pair] > DISJOINT * np.sqrt(variances[list(pair)].mean(axis=1))).any() and not _multiples(
            stats, *pair
        ):
            return Check(s.shortfall, Reason("close", **facts(pair)), s.merge(*pair), pair)
    return Check("passed", Reason("apart", **facts(pairs[0])))


def _multiples(stats: ProfileStats, first: int, second: int) -> bool:
    """Whether one has a multiple of the other's figure on any column that the reader sees, building or not."""
    for own in stats.traits[first]:
        other = stats.peers[own.column, own.level].get(second, own)
        less, more = sorted(trait.share if trait.is_level else trait.median for trait in (own, other))
        real = abs(own.effect - other.effect) >= NOTABLE and (own.direction or other.direction)
        if real and (own.is_level or own.overall_low >= 0) and 0 < more >= MULTIPLE * less:
            return True
    return False


def _outliers(s: _Segments) -> Check:
    few = s.sizes.index[s.sizes <= max(OUTLIER_ROWS, OUTLIER_SHARE * len(s.labels))]
    ordinary = ~np.isin(s.labels, few)
    if s.k < 2 or ordinary.mean() < 0.5:
        return Check("not applicable", Reason("all_tiny"))
    distances = ((s.frame - s.frame.median()) ** 2).sum(axis=1)
    edge = distances[ordinary].quantile(1 - OUTLIER_SHARE)
    if remote := [number for number in few if distances[s.labels == number].median() > edge]:
        rows = int(np.isin(s.labels[s.view.points.once], remote).sum())
        return Check("failed", Reason("outliers", rows=rows, remote=remote), s.merge(remote[-1]))
    return Check("passed", Reason("no_outliers"))


def _homogeneous(s: _Segments) -> Check:
    if s.k < 2:
        return ONE_SEGMENT
    shares, kind = explained(s.frame.to_numpy(), s.labels), s.verdict.kind
    share = float(np.average(shares, weights=s.frame.var()))
    if kind != "arbitrary" or s.verdict.divided:
        code = "has_groups" if kind == "natural" else "has_divisions" if s.verdict.divided else "varies"
        return Check("passed", Reason(code, share=share))
    sources = s.view.sources
    ranked = list(
        dict.fromkeys(filter(None, (sources[at] for at in s.frame.columns[np.argsort(-shares, kind="stable")])))
    )
    remedy = Reason("narrow", features=ranked[: max(2, len(ranked) // 2)]) if len(ranked) > 2 else Reason("refit", k=2)
    return Check("failed", Reason("homogeneous", k=s.k, share=share), remedy)


def dominant_column(view: View, labels: Labels) -> Check:
    """Failed when one column or block all but gives the segments away and the others add little."""
    if (found := leader(view, labels)) is None:
        return Check("not applicable", Reason("one_column"))
    if not found.deciding:
        return Check("passed", Reason("echoed_column" if found.echo else "several_columns", **vars(found)))
    rest = [name for name in view.dataset.names(use="builds") if name not in found.deciding]
    reason = Reason("dominant_block" if found.deciding[1:] else "dominant_column", **vars(found))
    return Check("failed", reason, Reason("drop", deciding=list(found.deciding), rest=rest, also=_freed(view, rest)))


def _freed(view: View, rest: list[str]) -> str:
    """Further options that leave only `rest` building, since a column with a weight or in the user's block builds."""
    kept, dropped = ([c for c in view.dataset.building if (c.name in rest) == keep] for keep in (True, False))
    weights = {c.name: c.weight for c in kept if c.weight}
    blocks = {c.block: [own.name for own in kept if own.block == c.block] for c in kept if c.in_named_block}
    text = f", weights={weights!r}" if any(c.weight for c in dropped) else ""
    return text + (f", blocks={blocks!r}" if any(c.in_named_block for c in dropped) else "")
