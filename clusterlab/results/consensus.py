"""Do other algorithms find the same groups?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import plot
from clusterlab.analysis.crosstab import crosstab
from clusterlab.analysis.rivals import rivals, score_curves
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import NO_SEGMENT, Labels
from clusterlab.core.wording import capital, listed
from clusterlab.display import agreement
from clusterlab.plot.canvas import groups
from clusterlab.results.answer import Answer
from clusterlab.results.exhibit import Exhibit, Exhibits, Shown
from clusterlab.results.segments import Segments
from clusterlab.scores import SCORES

MOST_RIVALS = 2


class Consensus(Shown):
    """`table` has a row per pair of algorithms at the chosen k: their `ari`, and the share of rows `matched`."""

    def __init__(self, segments: Segments) -> None:
        self._answer = answer = segments._answer
        self._workspace = answer.workspace
        others = answer.fits.run(rivals(answer.workspace, answer.spec, answer.k))
        self._others = {spec.algorithm: fit for spec, fit in others.items() if fit.k}
        labels = {segments.algorithm: answer.studied_labels} | {name: fit.labels for name, fit in self._others.items()}
        ks = {segments.algorithm: answer.k} | {name: fit.k for name, fit in self._others.items()}
        self._crosstabs = {(a, b): crosstab(labels[a], labels[b]) for a, b in combinations(labels, 2)}
        self.table = pd.DataFrame(
            [(a, ks[a], b, ks[b], own.ari, own.matched, own.one_to_one) for (a, b), own in self._crosstabs.items()],
            columns=["algorithm", "k", "other", "other_k", "ari", "matched", "one_to_one"],
        )

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.methods(), self.crosstab()]

    def methods(self) -> Exhibit:
        """Which algorithms found each segment."""
        answer = self._answer
        if not self._others:
            return Exhibit()
        found = {answer.fits.title(name): self._crosstabs[answer.spec.algorithm, name] for name in self._others}
        ari = pd.Series({title: own.ari for title, own in found.items()}).sort_values(ascending=False, kind="stable")
        overlap = pd.DataFrame({title: found[title].overlap for title in ari.index})
        draw = partial(plot.overlaps, overlap.rename(columns=capital), ari, names=answer.names)
        return Exhibit(agreement.methods(overlap, ari, answer.names), draw, table=overlap)

    def crosstab(self, algorithm: str | None = None, k: int | None = None) -> Exhibit:
        """The segments against one other answer: by default the main cross-check, at the same k."""
        if algorithm is None and not self._others:
            return Exhibit()
        spec = self._workspace.spec(algorithm or next(iter(self._others)), k or self._answer.k)
        answer, labels = self._answer, self._workspace.fits.partition(spec).labels
        noun = f"sampled {answer.vocabulary.noun}" if self._workspace.sampled else answer.vocabulary.noun
        return _against(answer, answer.studied_labels, labels, self._answer.fits.title(spec.algorithm), noun)

    def rivals(self) -> Exhibits:
        """The segments against the other numbers of groups that the scores prefer for the main cross-check."""
        answer, partner = self._answer, next(iter(self._others), "")
        backers: dict[int, list[str]] = {}
        for curve in score_curves(self._workspace, answer.spec).get(partner, []):
            if curve.pick not in (None, 1, answer.k):
                backers.setdefault(curve.pick, []).append(SCORES[curve.score].title)
        parts = []
        for k in sorted(backers, key=lambda k: abs(k - answer.k))[:MOST_RIVALS]:
            exhibit = self.crosstab(partner, k)
            why = f"Judged by {listed(backers[k])}, {self._answer.fits.title(partner)} does best with {k} groups."
            parts.append(replace(exhibit, words=replace(exhibit.words, text=[" ".join([why, *exhibit.words.text])])))
        return Exhibits(parts)

    def ensemble(self) -> Exhibit:
        """The consensus heat map, when the study uses the ensemble."""
        answer = self._answer
        fitted = [answer.fit, *self._others.values()]
        fit = next((fit for fit in fitted if fit.consensus is not None), None)
        if fit is None or fit.agreement is None:
            return Exhibit()
        draw = partial(plot.consensus, fit.consensus, answer.studied_labels[fit.consensus_rows], names=answer.names)
        return Exhibit(agreement.ensemble(float(fit.agreement.mean()), answer.vocabulary), draw)


def compare(segments: Segments, other: Any, title: str, given: Mapping[int, str] | None = None) -> Exhibit:
    """`other` holds labels in the input's order, or is a Series on the input's index in any order."""
    answer = segments._answer
    ours, index = segments.labels.to_numpy(), answer.workspace.features.index
    if np.ndim(other) != 1:
        raise ClusterlabError("Compare with other segments or with one label per row, such as table['region'].")
    if len(other) != len(ours):
        raise ClusterlabError(f"Cannot compare segments of {len(ours):,} rows with labels for {len(other):,}.")
    if isinstance(other, pd.Series) and index.is_unique and index.isin(other.index).all():
        other = other.reindex(index)
    return _against(answer, ours, other, title, answer.vocabulary.noun, given)


def _against(
    answer: Answer, ours: Labels, other: Any, title: str, noun: str, given: Mapping[int, str] | None = None
) -> Exhibit:
    """Numbered groups are lettered, so that none is taken for a segment."""
    theirs, named = groups(other, None)
    found = crosstab(ours, theirs)
    if pd.api.types.is_integer_dtype(pd.Series(other)):
        order = found.counts.columns.drop(NO_SEGMENT, errors="ignore")
        named = {number: _letter(place) for place, number in enumerate(order)}
    named |= given or {}
    words = agreement.crosstab(found, answer.names, named, title, noun)
    draw = partial(plot.crosstab, ours, theirs, names=answer.names, second_names=named, title=f"Groups by {title}")
    return Exhibit(words, draw, table=found.counts)


def _letter(place: int) -> str:
    """A to Z, then AA to ZZ, and so on."""
    rounds, letter = divmod(place, len(ascii_uppercase))
    return ascii_uppercase[letter] * (1 + rounds)
