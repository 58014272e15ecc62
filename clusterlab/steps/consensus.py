"""Do other algorithms find the same groups?"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import plot
from clusterlab.analysis.crosstab import SAME, Crosstab, crosstab
from clusterlab.analysis.curves import score_curves
from clusterlab.analysis.stability import SURVIVES
from clusterlab.analysis.sweep import rivals, spec_for
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import NO_SEGMENT, Labels
from clusterlab.core.wording import agreeing, capital, decimal, listed, out_of, percent, quoted
from clusterlab.plot.canvas import groups
from clusterlab.render.blocks import Figure
from clusterlab.render.exhibit import Exhibit, Exhibits
from clusterlab.scores import SCORES
from clusterlab.steps.solution import Solution, Step
from clusterlab.steps.tuning import ARI

MOST_RIVALS = 2
MOST_TOLD = 4
VERBS = {"match": "keeps", "split": "splits", "merge": "merges", "reshuffle": "redraws"}


class Consensus(Step):
    """`table` has a row per pair of algorithms at the chosen k: their `ari`, and the share of rows `matched`."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self._fits, self._sweep, own = solution.fits, solution.context.sweep, solution.spec.algorithm
        others = self._fits.run(rivals(self._fits, self._sweep, solution.spec, solution.k))
        self._others = {spec.algorithm: fit for spec, fit in others.items() if fit.k}
        labels = {own: solution.sample_labels} | {name: fit.labels for name, fit in self._others.items()}
        ks = {own: solution.k} | {name: fit.k for name, fit in self._others.items()}
        self._crosstabs = {(a, b): crosstab(labels[a], labels[b]) for a, b in combinations(labels, 2)}
        self.table = pd.DataFrame(
            [(a, ks[a], b, ks[b], own.ari, own.matched, own.one_to_one) for (a, b), own in self._crosstabs.items()],
            columns=["algorithm", "k", "other", "other_k", "ari", "matched", "one_to_one"],
        )

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.methods(), self.crosstab()]

    def methods(self) -> Exhibit:
        """Which algorithms found each segment, by Jaccard overlap."""
        if not self._others:
            return Exhibit()
        names, ours = self.solution.names, self.solution.spec.algorithm
        tables = {self._fits.title(name): self._crosstabs[ours, name] for name in self._others}
        ari = pd.Series({title: own.ari for title, own in tables.items()}).sort_values(ascending=False, kind="stable")
        overlap = pd.DataFrame({title: tables[title].overlap for title in ari.index})
        # One that matches every segment is a backer whatever its ARI, since its cross-tabulation will say as much.
        backers = [title for title in ari.index if ari[title] >= SURVIVES or tables[title].one_to_one]
        total = len(ari)
        if total == 1:
            heading = f"{ari.index[0]} finds {'much the same' if backers else 'other'} segments"
        else:
            verb = agreeing(len(backers), "finds", "find")
            heading = f"{out_of(len(backers), total)} other methods {verb} much the same segments"
        text = []
        if 1 < len(backers) < total:
            text.append(f"Those that agree are {listed(backers)}.")
        if not backers:
            text.append("That is usual where there are few clear gaps: each method draws its borders in its own place.")
        found = (overlap >= SAME).sum(axis=1)
        if total > 1 and found.min() < found.max():
            surest, weakest = quoted(names[found.idxmax()]), quoted(names[found.idxmin()])
            text.append(f"{surest} is found by {found.max()} of the {total}, and {weakest} by {found.min() or 'none'}.")
        return self._exhibit(
            capital(heading),
            Figure(partial(plot.overlaps, overlap.rename(columns=capital), ari, names=names)),
            text=" ".join(text),
            caption=f"How far each segment overlaps the most similar group of each method; from {percent(SAME)} it "
            f"counts as found. Methods look for different shapes, so some dissent is normal. {ARI}",
            table=overlap,
        )

    def crosstab(self, algorithm: str | None = None, k: int | None = None) -> Exhibit:
        """The segments against one other answer: by default the main cross-check, at the same k."""
        if not (algorithm := algorithm or next(iter(self._others), None)):
            return Exhibit()
        solution = self.solution
        fit = self._fits.fit(spec_for(self._fits, self._sweep, algorithm, k or solution.k, solution.spec.view))
        noun = f"sampled {solution.vocabulary.noun}" if solution.sampled else solution.vocabulary.noun
        noun = noun if solution.dataset.drawn is None else f"resampled {solution.vocabulary.noun}"
        return _against(solution, solution.sample_labels, fit.labels, self._fits.title(algorithm), noun, {})

    def rivals(self) -> Exhibits:
        """The segments against the other numbers of groups that the scores prefer for the main cross-check."""
        chosen, partner = self.solution.k, next(iter(self._others), "")
        backers: dict[int, list[str]] = {}
        for curve in score_curves(self._fits, self._sweep, self.solution.spec).get(partner, []):
            if curve.pick not in (None, 1, chosen):
                backers.setdefault(curve.pick, []).append(SCORES[curve.score].title)
        parts = []
        for k in sorted(backers, key=lambda k: abs(k - chosen))[:MOST_RIVALS]:
            exhibit = self.crosstab(partner, k)
            why = f"Judged by {listed(backers[k])}, {self._fits.title(partner)} does best with {k} groups."
            parts.append(exhibit.changed(text=f"{why} {exhibit.text}"))
        return Exhibits(parts)

    def ensemble(self) -> Exhibit:
        """The consensus (co-association) matrix, when the study uses the ensemble."""
        solution = self.solution
        fit = next((fit for fit in [solution.fit, *self._others.values()] if fit.consensus is not None), None)
        if fit is None or fit.agreement is None:
            return Exhibit()
        often, labels = percent(round(float(fit.agreement.mean()), 2)), solution.sample_labels[fit.consensus_rows]
        return self._exhibit(
            f"Across all runs, {solution.vocabulary.noun} stay with the rest of their segment {often} of the time",
            Figure(partial(plot.consensus, fit.consensus, labels, names=solution.names)),
            caption="A consensus heat map: every pair of a sample of rows, darker where more runs put the two "
            "together. Clean dark squares are segments on which the runs agree.",
        )


def compare(solution: Solution, other: Any) -> Exhibit:
    """`other` is a solution, labels in the input's order, or a Series on the input's index in any order."""
    solution.dataset.require_in_memory("A comparison")
    title = quoted(str(name)) if (name := getattr(other, "name", None)) else "the other answer"
    ours, index, given = solution.input_labels.to_numpy(), solution.dataset.index, {}
    if isinstance(other, Solution):
        other.dataset.require_in_memory("A comparison")
        other, title, given = other.input_labels, other.title, dict(other.given)
    if np.ndim(other) != 1:
        raise ClusterlabError("Compare with other segments or with one label per row, such as table['region'].")
    if len(other) != len(ours):
        raise ClusterlabError(f"Cannot compare segments of {len(ours):,} rows with labels for {len(other):,}.")
    if isinstance(other, pd.Series) and index.is_unique and index.isin(other.index).all():
        other = other.reindex(index)
    return _against(solution, ours, other, title, solution.vocabulary.noun, given)


def _against(solution: Solution, ours: Labels, other: Any, title: str, noun: str, given: Mapping[int, str]) -> Exhibit:
    """Numbered groups are lettered, so that none is taken for a segment."""
    theirs, letters = groups(other, None)
    table, names = crosstab(ours, theirs), solution.names
    if pd.api.types.is_integer_dtype(pd.Series(other)):
        order = table.counts.columns.drop(NO_SEGMENT, errors="ignore")
        letters = {number: _letter(place) for place, number in enumerate(order)}
    letters |= given
    heading, text = _relations(table, names, letters, title, noun)
    caption = (
        f"Number of {noun} in each segment (down) and each of the other answer's groups (across), arranged so that "
        "matching groups lie on the diagonal."
    )
    draw = partial(plot.crosstab, ours, theirs, names=names, second_names=letters, title=f"Groups by {title}")
    return Exhibit(heading, text, caption, [Figure(draw)], table.counts, about=solution)


def _relations(
    table: Crosstab, names: Mapping[int, str], letters: Mapping[int, str], title: str, noun: str
) -> tuple[str, str]:
    """What becomes of the segments in the other answer: a heading, and the detail."""
    k, other_k = (len(axis.difference([NO_SEGMENT])) for axis in table.counts.axes)
    kinds = {kind: [relation for relation in table.relations if relation.kind == kind] for kind in VERBS}
    affected = {kind: [row for relation in found for row in relation.rows] for kind, found in kinds.items()}

    def ours(rows: Sequence[int]) -> str:
        return listed((quoted(names[row]) for row in rows), MOST_TOLD)

    def theirs(columns: Sequence[int]) -> str:
        return listed(sorted(letters[column] for column in columns))

    text = []
    if 0 < len(kinds["match"]) < k:
        text.append(f"There is a clear counterpart for {len(kinds['match'])} of the {k} segments.")
    text += [f"{ours(split.rows)} splits into {theirs(split.columns)}." for split in kinds["split"][:MOST_TOLD]]
    text += [f"{ours(merge.rows)} merge into {theirs(merge.columns)}." for merge in kinds["merge"][:MOST_TOLD]]
    if mixed := affected["reshuffle"]:
        text.append(f"{ours(mixed)} {agreeing(len(mixed), 'is', 'are')} divided up differently.")
    for column, sources in list(table.new.items())[:MOST_TOLD]:
        text.append(f"{letters[column]} is new, drawn from {ours(sources)}.")
    text.append(
        f"{percent(table.matched)} of {noun} fall in matching groups, and the agreement (ARI) is {decimal(table.ari)}."
    )

    if table.one_to_one and k == other_k:
        heading = f"{capital(title)} finds {'much ' * (table.ari < SURVIVES)}the same {k} segments, one to one"
    else:
        *others, (verb, count) = [(VERBS[kind], len(rows)) for kind, rows in affected.items() if rows]
        deeds = [*(f"{verb} {count}" for verb, count in others), f"{verb} {out_of(count, k)}"]
        heading = f"With {other_k} groups, {title} {listed(deeds)} segments"
        if table.new:
            heading += f", and adds {len(table.new)}"
    return heading, " ".join(text)


def _letter(place: int) -> str:
    """A to Z, then AA to ZZ, and so on."""
    rounds, letter = divmod(place, len(ascii_uppercase))
    return ascii_uppercase[letter] * (1 + rounds)
