"""Do other scores, samples and preparations agree?"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.crosstab import crosstab
from clusterlab.analysis.curves import Curve, score_curves
from clusterlab.analysis.stability import STABLE, SURVIVES, bootstrap, halves, robustness
from clusterlab.analysis.sweep import lines
from clusterlab.core.wording import agreeing, beside, capital, listed, out_of, quoted
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.scores import SCORES
from clusterlab.steps.solution import Solution, Step
from clusterlab.steps.tuning import ARI, before_merging, crosses, curve_options, explained

MOST_CHANGES = 12
MOST_LEVELS = 8
PREDICTABLE = 0.8  # Tibshirani and Walther's threshold for prediction strength
SCALINGS = {
    "standard": "Original values, standardised only",
    "range": "Scaled by range",
    "rank": "Ranks in place of values",
}


class Sensitivity(Step):
    """`table` has a row per algorithm and score, with the `k` that it picks and all its `peaks`.

    `changes` has a row per change to the preparation, with the adjusted Rand index (`ari`) to the unchanged fit.
    """

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        fits, sweep, choice = solution.fits, solution.context.sweep, solution.choice
        self._line = next(iter(lines(fits, sweep, choice.spec).values()))
        self._curves = {fits.title(name): own for name, own in score_curves(fits, sweep, choice.spec).items()}
        self._stability = bootstrap(fits, choice)
        self.prediction_strength = halves(fits, choice).prediction_strength
        changes = [
            (SCALINGS[name], kind, None, ari) if kind == "scaling" else (f"Without {name}", kind, name, ari)
            for (kind, name), ari in robustness(fits, choice).items()
        ]
        self.changes = pd.DataFrame(changes, columns=["change", "kind", "column", "ari"]).astype({"ari": float})
        picks = [
            (curve.algorithm, curve.score, curve.pick, curve.values.get(curve.pick), sorted(curve.peaks), curve.on_edge)
            for own in self._curves.values()
            for curve in own
        ]
        table = pd.DataFrame(picks, columns=["algorithm", "score", "k", "value", "peaks", "on_edge"])
        self.table = table.astype({"k": "Int64", "value": float})

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.scores(), self.picks().folded(), self.stability(), self.robustness().folded()]

    def scores(self) -> Exhibit:
        """The scores side by side, for the chosen algorithm and one other."""
        if len(self._line) < 2:
            return Exhibit()
        k, shown = self.solution.fit.k, dict(list(self._curves.items())[:2])
        panels = {
            f"{capital(SCORES[curve.score].title)}\n{title}": (
                curve_options(curve, curve.pick)
                | {"values": curve.values.rename(f"{SCORES[curve.score].better} is better")}
            )
            for title, own in shown.items()
            for curve in own
        }
        chosen, across = next(iter(shown.values())), min(len(panels) // len(shown), 3) if len(panels) > 2 else 2
        return self._exhibit(
            _support(chosen, k),
            Figure(partial(plot.curves, panels, across=across)),
            text=" ".join(f"With {title}: {_views(own, k)}" for title, own in shown.items()) + self._on_merging(),
            caption=" ".join(explained(curve.score) for curve in chosen)
            + " The solid dot is each score's pick: its best peak, or a coarser one that is nearly as good."
            + crosses([curve for own in shown.values() for curve in own]),
            table=self.table,
        )

    def picks(self) -> Exhibit:
        """The k that each score picks for each algorithm."""
        if len(self.solution.context.sweep.k) < 2:
            return Exhibit()
        table = pd.DataFrame(
            {"Method": capital(title), **{capital(SCORES[curve.score].title): _pick(curve) for curve in own}}
            for title, own in self._curves.items()
        )
        picked, k = self.table["k"].dropna(), self.solution.fit.k
        heading = f"Across all methods and scores, {k} segments wins {out_of((picked == k).sum(), len(picked))} picks"
        caption = "“None”: no peak that does more than set outliers aside. “Edge”: the most that were tried."
        return self._exhibit(heading, Table(table), caption=caption + self._on_merging(), table=table)

    def stability(self) -> Exhibit:
        """Whether each segment comes back on resampling: its mean bootstrap Jaccard overlap (Hennig 2007)."""
        names, jaccard, strength = self.solution.names, self._stability.jaccard, self.prediction_strength
        shaky = [quoted(names[segment]) for segment, overlap in jaccard.items() if overlap < STABLE]
        firm, text = len(jaccard) - len(shaky), []
        subject = "Every segment comes" if firm else "No segment comes"
        if firm and shaky:
            subject = f"{firm} of the {len(jaccard)} segments {agreeing(firm, 'comes', 'come')}"
            text.append(f"Take care with {listed(shaky, 3)}.")
        if pd.notna(strength):
            text.append(
                f"Prediction strength, a stricter test, is {beside(strength, PREDICTABLE):.2f}, "
                f"{'meeting' if strength >= PREDICTABLE else 'short of'} the usual bar of {PREDICTABLE}: it builds "
                "segments from only half of the data, and scores the one that the other half confirms least."
            )
        rows = [(segment, names[segment], overlap) for segment, overlap in jaccard.items()]
        return self._exhibit(
            f"{subject} back reliably on resampling",
            Figure(partial(plot.stability, jaccard, names=names)),
            text=" ".join(text),
            caption=f"The segments were rebuilt on {self._stability.resamples} random resamples (bootstrap Jaccard). "
            "From 0.85 a segment is highly stable, from 0.75 stable, from 0.60 doubtful, and below that unstable. "
            "Stable does not mean natural: one crowd can be cut in the same place every time.",
            table=pd.DataFrame(rows, columns=["segment", "segment_name", "jaccard"]),
        )

    def robustness(self) -> Exhibit:
        """Whether the segments survive another scaling, and the loss of each column."""
        table, phrase = self.changes, self.solution.vocabulary.phrase
        if table.empty:
            return Exhibit()
        titles = [
            f"Without {phrase(own.column)}" if own.kind == "feature" else own.change for own in table.itertuples()
        ]
        ari = pd.Series(table["ari"].to_numpy(), titles).sort_values(kind="stable").head(MOST_CHANGES)
        upsetting = table[table["ari"] < SURVIVES].sort_values("ari")
        heading = (
            f"The segments {'change with' if (upsetting['kind'] == 'scaling').any() else 'survive'} another scaling"
        )
        if needed := [phrase(name) for name in upsetting["column"][upsetting["kind"] == "feature"]]:
            heading += f", and depend on {listed(needed, 3)}"
        elif (table["kind"] == "feature").any():
            heading += ", and hang on no single measure"
        caption = (
            f"The segments were rebuilt with the measures scaled another way, or with one left out. {ARI} "
            f"From {SURVIVES} they tell the same story."
        )
        if len(ari) < len(table):
            caption += f" These are the {len(ari)} of {len(table)} changes that matter most."
        return self._exhibit(heading, Figure(partial(plot.agreement, ari)), caption=caption, table=table)

    def flow(self) -> Exhibit:
        """How rows move as k grows."""
        solution, labels, names = self.solution, self.solution.sample_labels, self.solution.names
        clusters, fitted = len(solution.choice.numbers), solution.fits.run(self._line)
        nearest = sorted(fitted, key=lambda spec: abs((spec.k or 0) - clusters))[:MOST_LEVELS]
        levels = {spec.k: fitted[spec].labels for spec in nearest if spec.k}
        if len(levels) < 2:
            return Exhibit()
        heading = f"How the {solution.k} segments form as their number grows"
        if finer := min((level for level in levels if level > clusters), default=0):
            relations = crosstab(labels, levels[finer]).relations
            changed = [row for relation in relations if relation.kind != "match" for row in relation.rows]
            outcome = f"redraws {len(changed)} of them" if changed else f"leaves all {solution.k} much as they are"
            if len(changed) == 1:
                outcome = f"would divide {quoted(names[changed[0]])}"
            heading = f"Going from {solution.k} to {finer} segments {outcome}"
        return self._exhibit(
            heading,
            Figure(
                partial(plot.flow, levels, labels, chosen=clusters if solution.spec in fitted else None, names=names)
            ),
            caption="Each column is one answer, with the chosen one in black. Bands that only branch show groups "
            "nested within groups; bands that cross and rejoin show borders being redrawn." + self._on_merging(),
        )

    def _on_merging(self) -> str:
        before = before_merging(self.solution)
        return before and f" The analyst chose {self.solution.fit.k} segments,{before}."


def _pick(curve: Curve) -> str:
    at_edge = curve.on_edge and curve.pick == curve.values.index[-1]
    return f"{curve.pick} (edge)" if at_edge else str(curve.pick or "none")


def _support(own: Sequence[Curve], k: int) -> str:
    """How far one algorithm's scores back `k`."""
    picks = {curve.pick for curve in own}
    peaking = sum(k in curve.peaks or k == curve.pick for curve in own)
    if picks == {k}:
        return f"All {len(own)} scores agree on {k} segments" if len(own) > 1 else f"The score points to {k} segments"
    if peaking == len(own):
        return f"Every score has a peak at {k} segments, though not always its highest"
    if peaking:
        return f"{peaking} of the {len(own)} scores {agreeing(peaking, 'has', 'have')} a peak at {k} segments"
    if len(picks) == 1 and None not in picks:
        return f"Taken alone, the classic scores would choose {own[0].pick} segments rather than {k}"
    return "The classic scores do not agree on a number of segments"


def _views(own: Sequence[Curve], k: int) -> str:
    """What each of one algorithm's scores picks, the commonest pick first."""
    views = []
    for pick, count in Counter(curve.pick for curve in own).most_common():
        backers = listed(SCORES[curve.score].title for curve in own if curve.pick == pick)
        if pick is None:
            views.append(f"{backers} {agreeing(count, 'finds', 'find')} no peak")
        else:
            views.append(f"{backers} {agreeing(count, 'prefers', 'agree on')} {pick}")
    text = f"{'; '.join(views)}."
    if also := [SCORES[curve.score].title for curve in own if k in curve.peaks and curve.pick != k]:
        text += f" {capital(listed(also))} also {agreeing(len(also), 'has', 'have')} a peak at {k}."
    return text
