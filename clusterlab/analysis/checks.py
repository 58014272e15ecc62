"""Can these segments be acted on? Each check passes, fails or does not apply, and names its remedy."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.analysis.evidence import OUTLIER_SHARE, SMALLEST_SHARE, largest_share
from clusterlab.analysis.fits import Choice, Fits, Reason
from clusterlab.analysis.stability import explained
from clusterlab.analysis.verdict import Verdict, judge
from clusterlab.core.cache import cached
from clusterlab.core.types import Labels, Status, Vector, contingency
from clusterlab.data import Dataset, View
from clusterlab.data.varclus import cluster_variables, correlations
from clusterlab.io.casting import as_numbers

WIDE = 1.25  # a segment's deviation over the population's, beyond which it is remarked on
OUTLIER_ROWS = 3  # a segment of no more rows than this, or than OUTLIER_SHARE of them, may be nothing but outliers
DECIDES = 0.85  # share of the errors of guessing the largest segment that knowing the column removes
RIVAL = 0.6  # of the leader's share: a column that does this well tells the same story
IDLE = 0.1  # share of a column's variance that lies between segments
RELATIVES = 30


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
    view, labels = fits.sample(choice.spec), fits.labels(choice)
    frame = pd.DataFrame(view.points.X, dtype=float)
    frame = frame.loc[:, frame.max() > frame.min()]
    members = frame[labels >= 0].groupby(labels[labels >= 0])
    segments = _Segments(view, choice, judge(fits, choice), labels, frame, members.size(), members.mean())
    return {
        "segment_too_small": _too_small(segments),
        "segment_too_large": _too_large(segments),
        "segment_too_spread": _spread(segments),
        "segments_too_similar": _apart(segments),
        "outlier_segment": _outliers(segments),
        "overshadowing_variable": dominant_column(view.dataset, labels),
        "population_homogeneous": _homogeneous(segments),
    }


def _too_small(s: _Segments) -> Check:
    if s.k * SMALLEST_SHARE > 1:
        return Check("not applicable", Reason("too_many_to_be_large", k=s.k))
    rows, smallest = len(s.labels), s.sizes.idxmin()
    small = s.sizes[s.sizes < SMALLEST_SHARE * rows]
    if small.empty:
        return Check("passed", Reason("large_enough", segment=smallest, share=s.sizes[smallest] / rows))
    return Check(s.shortfall, Reason("too_small", sizes=small.to_dict()), s.merge(smallest))


def _too_large(s: _Segments) -> Check:
    if s.k < 3:
        return Check("not applicable", Reason("too_few_to_be_small"))
    most, largest = largest_share(s.k), s.sizes.idxmax()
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
    numbers, sources = s.view.dataset.names(role="number"), s.view.preparation.sources
    ratios = ratios[[place for place in ratios if sources[place] in numbers]]
    surely = ratios.div(1 + np.sqrt(2 / s.sizes[ratios.index]), axis=0).stack()  # less two standard errors
    if (surely > WIDE).any():
        number, place = surely.idxmax()
        reason = Reason("loose_on_one", segment=number, column=sources[place], ratio=ratios.loc[number, place])
        return Check("advice", reason, s.finer())
    return Check("passed", Reason("tight", segment=overall.idxmax(), ratio=overall.max()))


def _apart(s: _Segments) -> Check:
    if s.k < 2:
        return ONE_SEGMENT
    means = (s.means / s.frame.std()).to_numpy()
    distances = np.array([np.abs(means - mean).max(axis=1) for mean in means]) + np.diag(np.full(s.k, np.inf))
    a, b = np.unravel_index(distances.argmin(), distances.shape)
    column = s.view.preparation.sources[s.means.columns[np.abs(means[a] - means[b]).argmax()]]
    pair = tuple(s.sizes.index[[a, b]].tolist())
    if distances[a, b] >= 1:
        return Check("passed", Reason("apart", pair=pair, distance=distances[a, b], column=column))
    return Check(s.shortfall, Reason("close", pair=pair, distance=distances[a, b], column=column), s.merge(*pair), pair)


def _outliers(s: _Segments) -> Check:
    few = s.sizes.index[s.sizes <= max(OUTLIER_ROWS, OUTLIER_SHARE * len(s.labels))]
    ordinary = ~np.isin(s.labels, few)
    if s.k < 2 or ordinary.mean() < 0.5:
        return Check("not applicable", Reason("all_tiny"))
    distances = ((s.frame - s.frame.median()) ** 2).sum(axis=1)
    edge = distances[ordinary].quantile(1 - OUTLIER_SHARE)
    if remote := [number for number in few if distances[s.labels == number].median() > edge]:
        return Check("failed", Reason("outliers", rows=int(s.sizes[remote].sum()), remote=remote), s.merge(remote[-1]))
    return Check("passed", Reason("no_outliers"))


def _homogeneous(s: _Segments) -> Check:
    if s.k < 2:
        return ONE_SEGMENT
    shares, kind = explained(s.frame.to_numpy(), s.labels), s.verdict.kind
    share = float(np.average(shares, weights=s.frame.var()))
    if kind != "arbitrary" or s.verdict.divided:
        code = "has_groups" if kind == "natural" else "has_divisions" if s.verdict.divided else "varies"
        return Check("passed", Reason(code, share=share))
    sources = s.view.preparation.sources
    ranked = list(
        dict.fromkeys(filter(None, (sources[at] for at in s.frame.columns[np.argsort(-shares, kind="stable")])))
    )
    remedy = Reason("narrow", features=ranked[: max(2, len(ranked) // 2)]) if len(ranked) > 2 else Reason("refit", k=2)
    return Check("failed", Reason("homogeneous", k=s.k, share=share), remedy)


def dominant_column(dataset: Dataset, labels: Labels) -> Check:
    """Failed when one column all but gives the segments away and the others add little."""
    building = dataset.names(use="builds")
    names = [name for name in building if name not in dataset.names(role="text")]
    table, labels = dataset.table.loc[labels >= 0, names], labels[labels >= 0]
    if len(building) < 2 or not names or len(np.unique(labels)) < 2:
        return Check("not applicable", Reason("one_column"))
    right = {name: _placed(table[name], labels) for name in names}
    guessed = np.bincount(labels).max() / len(labels)
    power = {name: (share - guessed) / (1 - guessed) for name, share in right.items()}
    leader, *others = sorted(names, key=lambda name: (-power[name], name))
    if power[leader] < DECIDES:
        return Check("passed", Reason("several_columns", column=leader, share=right[leader]))
    group = _group(table, leader)
    rivals = [name for name in others if power[name] >= RIVAL * power[leader]]
    unrelated = [explained(_ranks(table[name])[:, None], labels)[0] for name in others if name not in group]
    if rivals and not (unrelated and max(unrelated) < IDLE):
        return Check("passed", Reason("echoed_column", column=leader, share=right[leader], rival=rivals[0]))
    reason = Reason("dominant_column", column=leader, share=right[leader], stand_in=next(iter(group), None))
    return Check("failed", reason, Reason("drop", column=leader, rest=[name for name in building if name != leader]))


def _bands(values: pd.Series) -> Labels:
    """Levels, or narrow bands of numbers that still hold several rows each."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = np.ceil(values.rank(pct=True) * np.clip(len(values) // 8, 2, 100))
    return pd.factorize(values, use_na_sentinel=False)[0]


def _placed(values: pd.Series, labels: Labels) -> float:
    """The share of rows that the commonest segment of their band gets right."""
    counts = contingency(_bands(values), labels)
    return float(counts.max(axis=1)[counts.sum(axis=1) > 1].sum() / len(labels))  # a band of one proves nothing


def _ranks(values: pd.Series) -> Vector:
    numbers = values.cat.codes if isinstance(values.dtype, pd.CategoricalDtype) else pd.Series(as_numbers(values))
    return numbers.rank(pct=True).fillna(0.5).to_numpy()


def _group(table: pd.DataFrame, leader: str) -> list[str]:
    """The other columns in the leader's group by variable clustering, best representative first."""
    names = [
        name for name in table if not isinstance(table[name].dtype, pd.CategoricalDtype) or table[name].nunique() == 2
    ]
    if leader not in names:
        return []
    related = pd.DataFrame(correlations(np.array([_ranks(table[name]) for name in names])), names, names)
    nearest = list(related[leader].abs().nlargest(RELATIVES).index)
    groups = cluster_variables(related.loc[nearest, nearest].to_numpy(), nearest).set_index("column")["group"]
    # Variable clustering finds a home for every column, even one related to nothing.
    return [
        name for name in groups.index[groups == groups[leader]] if name != leader and abs(related[leader][name]) > 0.4
    ]
