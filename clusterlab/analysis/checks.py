"""Can these segments be acted on? Each check passes, fails or does not apply, and names its remedy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.overshadow import overshadow
from clusterlab.analysis.practical import OUTLIER_SHARE, SMALLEST_SHARE, largest_share
from clusterlab.analysis.robustness import explained
from clusterlab.analysis.verdict import Verdict
from clusterlab.core.types import Finding, Labels, Status
from clusterlab.core.wording import agreeing, beside, listed, mention, percent

WIDE = 1.25  # a segment's deviation over the population's, beyond which it is remarked on
OUTLIER_ROWS = 3  # a segment of no more rows than this, or than OUTLIER_SHARE of them, may be nothing but outliers


@dataclass(frozen=True, eq=False)
class _Segments:
    """What the checks share. Rows in no segment count towards the population only."""

    fits: Fits
    choice: Choice
    labels: Labels
    frame: pd.DataFrame  # the prepared coordinates that vary, by position
    sizes: pd.Series
    means: pd.DataFrame
    shortfall: Status  # natural groups are the size and shape that they are, so missing a target is only advice

    @property
    def k(self) -> int:
        return len(self.sizes)

    def share(self, number: int) -> str:
        return percent(self.sizes[number] / len(self.labels))

    def feature(self, place: int) -> str:
        source = self.fits.features.sources[place]
        return "a blend of features" if source is None else mention(source)

    def merge(self, number: int, other: int | None = None) -> str:
        """The remedy that joins a segment to another, by default its nearest. The last two cannot be joined."""
        if self.k < 3:
            return self.finer()
        if other is None:
            other = ((self.means.drop(number) - self.means.loc[number]) ** 2).sum(axis=1).idxmin()
        return f"segments.merge({sorted([int(number), int(other)])})"

    def finer(self) -> str:
        k = min(max(self.k, len(self.choice.numbers)) + 1, len(self.frame.drop_duplicates()), len(self.frame) - 1)
        return f"study.segment(k={max(k, 2)}, algorithm='kmeans')"


def checks(fits: Fits, choice: Choice, verdict: Verdict) -> tuple[Finding, ...]:
    def compute() -> tuple[Finding, ...]:
        labels = fits.labels(choice)
        frame = pd.DataFrame(fits.points.X, dtype=float)
        frame = frame.loc[:, frame.max() > frame.min()]
        members = frame[labels >= 0].groupby(labels[labels >= 0])
        shortfall: Status = "advice" if verdict.kind == "natural" else "failed"
        segments = _Segments(fits, choice, labels, frame, members.size(), members.mean(), shortfall)
        found = [check(segments) for check in (_too_small, _too_large, _spread, _apart, _outliers)]
        return (*found, overshadow(fits.features, labels), _homogeneous(segments, verdict))

    return fits.once(("checks", choice), compute)


def _too_small(s: _Segments) -> Finding:
    finding = partial(Finding, "segment_too_small", title="Every segment is large enough to act on")
    least = percent(SMALLEST_SHARE)
    if s.k * SMALLEST_SHARE > 1:
        return finding(f"{s.k} segments cannot each hold {least} of the rows.", "not applicable")
    small, smallest = s.sizes.index[s.sizes < SMALLEST_SHARE * len(s.labels)], s.sizes.idxmin()
    if small.empty:
        return finding(f"The smallest, {mention(smallest)}, holds {s.share(smallest)} of the rows.", "passed")
    named = listed(f"{mention(number)} ({s.sizes[number]:,} of {len(s.labels):,})" for number in small)
    return finding(f"Under {least} of the rows: {named}.", s.shortfall, s.merge(smallest))


def _too_large(s: _Segments) -> Finding:
    finding = partial(Finding, "segment_too_large", title="No segment dominates")
    if s.k < 3:
        return finding("With fewer than three segments, one is bound to be large.", "not applicable")
    most, largest = largest_share(s.k), s.sizes.idxmax()
    message = f"The largest, {mention(largest)}, holds {s.share(largest)} of the rows"
    if s.sizes[largest] <= most * len(s.labels):
        return finding(f"{message}, within the {percent(most)} that suits {s.k} segments.", "passed")
    return finding(f"{message}, above the {percent(most)} that suits {s.k} segments.", s.shortfall, s.finer())


def _spread(s: _Segments) -> Finding:
    finding = partial(Finding, "segment_too_spread", title="Each segment is more alike than the population")
    variances = s.frame.groupby(s.labels).var().loc[s.sizes.index[s.sizes > 1]]
    if s.k < 2 or variances.empty:
        return finding("There are no two segments with a spread to compare.", "not applicable")
    overall = np.sqrt(variances.sum(axis=1) / s.frame.var().sum())
    loosest = overall.idxmax()
    if overall[loosest] >= 1:
        message = f"The rows of {mention(loosest)} are no more alike than rows picked at random"
        return finding(f"{message} ({overall[loosest]:.1f} times the population's spread).", s.shortfall, s.finer())
    ratios = np.sqrt(variances / s.frame.var())
    # A rare category, or a rare term, is bound to vary most in the segment that has it.
    numbers = s.fits.features.names(role="number")
    ratios = ratios[[place for place in ratios if s.fits.features.sources[place] in numbers]]
    surely = ratios.div(1 + np.sqrt(2 / s.sizes[ratios.index]), axis=0).stack()  # less two standard errors
    if (surely > WIDE).any():
        number, place = surely.idxmax()
        message = (
            f"Every segment is tighter than the population overall, but on {s.feature(place)}, {mention(number)} has "
            f"{ratios.loc[number, place]:.1f} times the population's spread, so its average there says little."
        )
        return finding(message, "advice", s.finer())
    message = f"Even the loosest, {mention(loosest)}, has only {percent(overall[loosest])} of the population's spread."
    return finding(message, "passed")


def _apart(s: _Segments) -> Finding:
    finding = partial(Finding, "segments_too_similar", title="Every two segments differ clearly on some feature")
    if s.k < 2:
        return finding("There is only one segment.", "not applicable")
    means = (s.means / s.frame.std()).to_numpy()
    gaps = np.array([np.abs(means - mean).max(axis=1) for mean in means]) + np.diag(np.full(s.k, np.inf))
    a, b = np.unravel_index(gaps.argmin(), gaps.shape)
    feature = s.feature(s.means.columns[np.abs(means[a] - means[b]).argmax()])
    pair = s.sizes.index[[a, b]]
    gap = f"{beside(gaps[a, b], 1, places=1):.1f} standard deviations"
    if gaps[a, b] >= 1:
        return finding(f"The closest two, {_named(pair)}, are {gap} apart on {feature}.", "passed")
    message = f"The averages of {_named(pair)} are close on every feature: the widest gap is {gap}, on {feature}."
    return finding(message, s.shortfall, s.merge(*pair), segments=tuple(pair.tolist()))


def _outliers(s: _Segments) -> Finding:
    finding = partial(Finding, "outlier_segment", title="No segment is just a few outliers")
    few = s.sizes.index[s.sizes <= max(OUTLIER_ROWS, OUTLIER_SHARE * len(s.labels))]
    ordinary = ~np.isin(s.labels, few)
    if s.k < 2 or ordinary.mean() < 0.5:
        return finding("There are no larger segments for outliers to stand apart from.", "not applicable")
    distances = ((s.frame - s.frame.median()) ** 2).sum(axis=1)
    edge = distances[ordinary].quantile(1 - OUTLIER_SHARE)
    remote = [number for number in few if distances[s.labels == number].median() > edge]
    if not remote:
        return finding("No segment is a handful of rows far from the rest.", "passed")
    rows = int(s.sizes[remote].sum())
    message = (
        f"Just {rows:,} extreme {agreeing(rows, 'row makes', 'rows make')} up {_named(remote)}. "
        "Check for errors in the data before treating this as a group."
    )
    return finding(message, "failed", s.merge(remote[-1]))


def _homogeneous(s: _Segments, verdict: Verdict) -> Finding:
    finding = partial(Finding, "population_homogeneous", title="The population is varied enough to segment")
    if s.k < 2:
        return finding("There is only one segment.", "not applicable")
    shares = explained(s.frame.to_numpy(), s.labels)
    share = f"the segments account for {percent(float(np.average(shares, weights=s.frame.var())))} of the variation"
    if verdict.kind == "natural":
        return finding(f"It falls into separate groups, and {share}.", "passed")
    if verdict.divided:
        return finding(f"It has some real divisions, and {share}.", "passed")
    if verdict.kind == "reproducible":
        return finding(f"It varies in consistent ways, and {share}.", "passed")
    sources = [s.fits.features.sources[place] for place in s.frame.columns[np.argsort(-shares, kind="stable")]]
    ranked = list(dict.fromkeys(filter(None, sources)))
    narrower = f"study.changed(features={ranked[: max(2, len(ranked) // 2)]!r}).segment()"
    message = (
        f"On these features no clear or repeatable division into {s.k} was found, though {share}. "
        "Fewer segments, fewer features or other features may divide it better."
    )
    return finding(message, "failed", narrower if len(ranked) > 2 else "study.segment(k=2, algorithm='kmeans')")


def _named(numbers: Iterable[int]) -> str:
    return listed(map(mention, numbers))
