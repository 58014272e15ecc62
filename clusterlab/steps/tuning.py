"""How many segments, and by which algorithm."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import plot, scores
from clusterlab.analysis import curves
from clusterlab.analysis.candidates import candidates
from clusterlab.analysis.crosstab import crosstab
from clusterlab.analysis.curves import Curve
from clusterlab.analysis.evidence import Evidence
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.recommend import Recommendation, recommend_if_any
from clusterlab.analysis.sweep import Sweep, lines, spec_for
from clusterlab.core.types import NO_SEGMENT, Fit
from clusterlab.core.wording import agreeing, capital, decimal, listed, numeral, out_of, percent
from clusterlab.render.blocks import Bullets, Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.scores import SCORES
from clusterlab.steps.candidates import SEEN, Candidates, reasons
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Context, Solution, Step

MOST_ACROSS = 13  # what fits across a printed page
MOST_NOTES = 12
ACROSS = {2: 2, 3: 3, 4: 2, 5: 3, 6: 3}  # by the number of panels

ARI = "Agreement is the adjusted Rand index (ARI): 1 for identical groups, 0 for no more overlap than chance."


class Tuning(Step):
    """Every algorithm at every k. `table` has a row per fit; the methods each give one exhibit."""

    def __init__(self, context: Context, choose: Callable[[], Solution]) -> None:
        self._context, self._fits, self._sweep, self._choose = context, context.fits, context.sweep, choose
        self.table = fit_table(context.fits, context.sweep.specs, context.sweep.scores)

    @cached_property
    def solution(self) -> Solution:  # type: ignore[override]
        """Only the exhibits need a choice, and making one takes longer than the table."""
        return self._choose()

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.curves(), self.choice(), self.fits().folded()]

    def choice(self) -> Exhibit:
        """Why this answer, beside its rivals and why they lost. The `table` holds the evidence."""
        solution, fits, found = self.solution, self._fits, recommend_if_any(self._fits, self._sweep)
        title, k = solution.title + SEEN.get(solution.spec.origin, ""), solution.k
        overruled, alone = f"The analyst chose {title} with {k} segments", "Left to itself, the study"
        if before_merging(solution):
            overruled += f", merged from {solution.fit.k}"
        if solution.was_recommendation:
            overruled, alone = f"{capital(title)} with {k} segments was recommended at first", "Run afresh, the study"
        elif solution.choice.issued:
            overruled, alone = f"These {k} segments carry on from an earlier study", "Run afresh, the study"
        if found is None:
            return self._exhibit(overruled, text=f"{alone} finds no groups with the settings it was given.")
        table = _evidence_table(fits, self._sweep, found)
        if (solution.spec, k) != (found.spec, own := fits.fit(found.spec).k) or solution.choice.issued:
            text = f"{alone} would choose {fits.title(found.spec.algorithm)}{SEEN.get(found.spec.view, '')}"
            return self._exhibit(overruled, text=f"{text} with {own} segments.", table=table)
        heading = (
            f"{capital(title)} with {k} segments is the {'most workable' if found.line else 'best-supported'} answer"
        )
        if self._sweep.k == (k,):
            heading = f"The {k} segments that were asked for come from {title}"
        rivals = Candidates(self._context)
        blocks = [rivals.comparison()] if rivals.solutions[1:] else []
        return self._exhibit(heading, *blocks, text=reasons(fits, self._sweep), table=table)

    def curves(self, score: str | None = None) -> Exhibit:
        """A score (by default the study's first) against k, with the chosen k and the other peaks marked."""
        name, specs = next(iter(self._lines.items()))
        curve = curves.curve(self._fits, specs, score or self._sweep.picking_scores[0])
        title, meaning = SCORES[curve.score].title, explained(curve.score)
        if len(specs) < 2:
            text = [f"Its {title} score is {numeral(value, 2)}. {meaning}" for value in curve.values.dropna()]
            return self._exhibit("Only one number of segments was asked for, so no other was compared", text=text)
        chosen = self.solution.spec.k if name == self.solution.spec.algorithm else None
        finding = "singles out no number of segments" if curve.pick is None else f"points to {curve.pick} segments"
        return self._exhibit(
            f"For {self._fits.title(name)}, the {title} score {finding}",
            Figure(partial(plot.curve, **curve_options(curve, chosen))),
            text=" ".join(_on_peaks(curve, chosen, self.solution)),
            caption=f"{meaning} The solid dot marks the segments chosen{before_merging(self.solution)}, and rings are "
            f"other peaks.{crosses([curve])}",
            table=self.table,
        )

    def algorithms(self, score: str | None = None) -> Exhibit:
        """The same curve for every algorithm."""
        if len(self._lines) < 2 or len(self._sweep.k) < 2:
            return Exhibit()
        score = score or self._sweep.picking_scores[0]
        found = [curves.curve(self._fits, specs, score) for specs in self._lines.values()]
        panels = {capital(self._fits.title(curve.algorithm)): curve_options(curve, curve.pick) for curve in found}
        finding = "singles out no number of segments for any method"
        if picks := Counter(curve.pick for curve in found if curve.pick):
            [(k, votes)] = picks.most_common(1)
            finding = f"points to {k} segments for {out_of(votes, len(found))} methods"
        return self._exhibit(
            f"The {SCORES[score].title} score {finding}",
            Figure(partial(plot.curves, panels, across=ACROSS.get(len(panels), 4), same_scale=True)),
            caption="The solid dot is the score's pick for each method. "
            f"A score compares answers fairly within one method, but not between methods.{crosses(found)}",
            table=self.table,
        )

    def elbow(self) -> Exhibit:
        """The within-cluster sum of squares, as a share of the total, against k."""
        name, specs = next(iter(self._lines.items()))
        if len(specs) < 3:
            return Exhibit()
        between = curves.curve(self._fits, specs, "r2").values
        remaining = pd.concat([pd.Series({1: 1.0}), 1 - between.drop(1, errors="ignore")])
        heading, text = "Each extra segment helps a little less: there is no clear kink", ""
        if (kink := curves.elbow(remaining)) is not None:
            heading = f"The gain from more segments drops sharply after {kink}"
            text = f"{kink} segments account for {percent(round(1 - remaining[kink], 3))} of the variation."
        caption = (
            f"The differences that {self._fits.title(name)} leaves inside its segments always shrink as segments are "
            "added. A sharp bend, or elbow, would mark where more stop helping."
        )
        return self._exhibit(heading, Figure(partial(plot.elbow, remaining, kink=kink)), text=text, caption=caption)

    def silhouettes(self) -> Exhibit:
        """How well each row sits in its segment."""
        solution, noun = self.solution, self.solution.vocabulary.noun
        values = curves.silhouettes(self._fits, solution.choice, next(iter(self._lines.values())))
        placed = values[~np.isnan(values)]
        who = f"All the {noun}" if (placed > 0).all() else f"{percent(float(np.mean(placed > 0)))} of {noun}"
        X, labels = solution.sample.points.X, solution.sample_labels
        return self._exhibit(
            f"{who} {'in a segment ' * (len(placed) < len(values))}are closer to their own segment than to the next",
            Figure(partial(plot.silhouettes, X, labels, values=values, names=solution.names)),
            caption="One sliver per member, from the best placed to the worst; the average silhouette is "
            f"{decimal(placed.mean())}. The measure favours round groups, and is low for long or curved ones however "
            "distinct they are.",
        )

    def dendrogram(self) -> Exhibit:
        """The chosen algorithm's tree with its cut, or Ward's as a cross-check if it has none."""
        solution, labels, noun = self.solution, self.solution.sample_labels, self.solution.vocabulary.noun
        spec = (
            solution.spec
            if solution.fit.tree
            else spec_for(self._fits, self._sweep, "ward", solution.k, solution.spec.view)
        )
        fit = self._fits.fit(spec)
        assert fit.tree is not None
        heading = f"The family tree of the {noun}, cut into {fit.k} branches, gives the segments"
        heading += before_merging(solution)
        if not solution.fit.tree:
            matched = percent(crosstab(labels, fit.labels).matched)
            heading = f"As a check, a tree of {fit.k} branches places {matched} of {noun} the same way"
        caption = (
            f"A dendrogram: {self._fits.title(spec.algorithm)} joins the most alike first (bottom) and the least alike "
            "last (top). Long upright lines mean distinct groups. The strip beneath shows the segments in each twig."
        )
        if fit.fitted_rows:
            caption += f" The tree was grown on a sample of {fit.fitted_rows:,}."
        draw = partial(plot.dendrogram, fit.tree.linkage, fit.k, labels=labels[fit.tree.leaves], names=solution.names)
        return self._exhibit(heading, Figure(draw), caption=caption)

    def k_distances(self) -> Exhibit:
        """The k-distance graph, from which DBSCAN takes its eps, when the study uses DBSCAN."""
        fitted = self._fits.run([self.solution.spec, *self._sweep.specs]).values()
        fit = next((fit for fit in fitted if fit.reach is not None), None)
        if fit is None or fit.core is None:
            return Exhibit()
        eps, core, noise = float(fit.parameters["eps"] or 0), fit.core.mean(), (fit.labels < 0).mean()
        isolated = f"{percent(noise)} of {self.solution.vocabulary.noun} are too isolated for any segment"
        return self._exhibit(
            f"With a reach of {numeral(eps)}, {isolated}",
            Figure(partial(plot.k_distances, fit.reach, eps=eps)),
            text=f"{percent(core)} are core members, in crowded places, "
            f"and {percent(max(1 - core - noise, 0))} lie on a border.",
            caption="DBSCAN links rows that lie within a reach, eps, of each other. The bend in this curve, where rows "
            "stop being crowded, is the usual place for it.",
        )

    def pairs(self) -> Exhibit:
        """The data before any grouping."""
        return Profile(self.solution).pairs(coloured=False)

    def fits(self) -> Exhibit:
        """Every score of every fit, a grid per score, with what failed or was sampled."""
        table = self.table.assign(algorithm=[capital(self._fits.title(name)) for name in self.table["algorithm"]])
        grids = []
        for name in self._sweep.scores:
            grid = table.pivot_table(name, "algorithm", "k", sort=False).sort_index(axis=1).rename(columns=str)
            grid = grid.T if len(grid.columns) > MOST_ACROSS else grid
            grids.append(Table(grid.rename_axis(capital(score_title(name))).reset_index()))
        noted = table[table["note"] != ""].groupby(["algorithm", "note"], sort=False)["k"]
        notes = [f"{title} ({listed(ks.dropna(), 4) or 'its own number'}): {note}" for (title, note), ks in noted]
        heading = "Every score, for each method and number of segments"
        return Exhibit(heading, blocks=[*grids, Bullets(notes[:MOST_NOTES])], table=self.table)

    @cached_property
    def _lines(self) -> dict[str, list[Spec]]:
        return lines(self._fits, self._sweep, self.solution.spec)


def _evidence_table(fits: Fits, sweep: Sweep, found: Recommendation) -> pd.DataFrame:
    """The recommendation, its rivals, and each algorithm's best."""
    leaders: dict[str, Evidence] = {}
    for own in sorted(found.evidence, key=lambda own: (-own.strength, -own.separation.score)):
        leaders.setdefault(own.spec.algorithm, own)
    shown = list(dict.fromkeys([*(own.evidence for own in candidates(fits, sweep)), *leaders.values()]))
    silhouettes = fits.score("silhouette", [own.spec for own in shown])
    return pd.DataFrame(
        {
            "algorithm": own.spec.algorithm,
            "k": own.k,
            "view": own.spec.view,
            "strength": own.strength,
            "separation": own.separation.score,
            "valleys": own.separation.real,
            "silhouette": silhouettes[own.spec].value,
            "smallest": own.shares.min(),
            "largest": own.shares.max(),
            "agreement": own.agreement(shown[0]),
            "parameters": ", ".join(f"{name}={value!r}" for name, value in own.spec.parameters),
        }
        for own in shown
    )


def _on_peaks(curve: curves.Curve, k: int | None, solution: Solution) -> Iterator[str]:
    """`k` is the chosen number of segments, if it lies on this curve."""
    at = curve.values.dropna().map(partial(numeral, digits=2))
    if curve.pick is not None:
        others = [f"{peak} ({at[peak]})" for peak in curve.peaks if peak != curve.pick][:3]
        company = f"with {agreeing(len(others), 'another peak', 'other peaks')} at {listed(others)}"
        yield f"It is {at[curve.pick]} there, {company if others else 'the only peak'}."
    if k != curve.pick and k in at.index:
        used = f"chosen{before_merging(solution)}" if before_merging(solution) else "used here"
        yield f"At the {k} segments {used} it is {at[k]}: one score is only part of the evidence."
    if curve.on_edge:
        last = curve.values.index[-1]
        yield f"It is at its best at {last}, the most that were tried, so the true peak may lie beyond."


def fit_table(fits: Fits, specs: Sequence[Spec], names: Sequence[str]) -> pd.DataFrame:
    """A row per fit. `note` says why a fit failed or a score is undefined, and discloses sampling."""
    fitted = fits.run(specs)
    values = {name: fits.score(name, specs) for name in names}
    settings: list[dict[str, Any]] = []
    outcomes: list[dict[str, Any]] = []
    for spec in specs:
        asked = {"algorithm": spec.algorithm, "k": spec.k, **dict(spec.parameters)}
        if (fit := fitted.get(spec)) is None:
            settings.append(asked)
            outcomes.append({"note": fits.failure(spec)})
        else:
            automatic = {name: value for name, value in fit.parameters.items() if name not in asked}
            settings.append(asked | automatic | {"k": spec.k or fit.k})
            outcomes.append(_outcome(fit, {name: values[name][spec] for name in names}))
    errors = [f"{name}_error" for name in names if any(f"{name}_error" in outcome for outcome in outcomes)]
    table = pd.DataFrame(settings)
    for name in table.select_dtypes(float):  # missing values make floats of whole numbers
        if not any(isinstance(own.get(name), float) for own in settings):
            table[name] = table[name].astype("Int64")
    return table.join(pd.DataFrame(outcomes, columns=[*names, *errors, "unassigned", "note"]))


def _outcome(fit: Fit, values: dict[str, scores.Value]) -> dict[str, Any]:
    notes = []
    for reason in dict.fromkeys(value.reason for value in values.values() if value.reason):
        undefined = ", ".join(name for name, value in values.items() if value.reason == reason)
        notes.append(f"No {undefined}: {reason.rstrip('.')}.")
    if fit.fitted_rows:
        notes.append(f"Fitted on a sample of {fit.fitted_rows:,} rows.")
    return (
        {name: value.value for name, value in values.items()}
        | {f"{name}_error": value.error for name, value in values.items() if value.error is not None}
        | {"unassigned": np.mean(fit.labels == NO_SEGMENT), "note": " ".join(notes)}
    )


def before_merging(solution: Solution) -> str:
    """Scores and trees know the clusters as they were fitted, so a sentence that counts those ends with this."""
    return f" before they were merged into {solution.k}" if solution.k < len(solution.choice.numbers) else ""


def score_title(name: str) -> str:
    return f"{SCORES[name].title} ({SCORES[name].better} is better)"


def explained(name: str) -> str:
    score = SCORES[name]
    return f"{capital(score.title)}: {score.explanation[0].lower()}{score.explanation[1:].rstrip('.')}."


def crosses(shown: Sequence[Curve]) -> str:
    note = " Crosses are splits that only set a few outliers aside or shatter the data, and never count."
    return note if any(curve.trivial for curve in shown) else ""


def curve_options(curve: Curve, chosen: int | None) -> dict[str, Any]:
    """What `plot.curve` needs to draw one."""
    values = curve.values.rename(capital(SCORES[curve.score].title))
    return {"values": values, "chosen": chosen, "peaks": curve.peaks, "trivial": curve.trivial, "errors": curve.errors}
