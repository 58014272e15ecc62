"""Are the segments natural groups, a repeatable cut through one population, or neither?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from clusterlab.analysis.borders import Dequantised, NeighbourGraph, dequantise
from clusterlab.analysis.dominance import period_behind
from clusterlab.analysis.fits import Choice, Fits, Reason, Spec
from clusterlab.analysis.null import Population, Respondents, is_categorical
from clusterlab.analysis.persistence import persistence
from clusterlab.analysis.separation import (
    LEAST_EXTENT,
    NATURAL_SHARE,
    Separation,
    manner,
    neighbour_graph,
    separation,
)
from clusterlab.analysis.stability import HALVES_AGREE, STABLE, affordable, bootstrap, comes_back, halves, quick, refit
from clusterlab.core.cache import cached
from clusterlab.core.types import Points, Vector, adjusted_rand, contingency
from clusterlab.data import View
from clusterlab.data.log_advice import CODE as A_LOG
from clusterlab.data.views import LEVELS

Kind = Literal["natural", "reproducible", "arbitrary"]

DRAWS = 39  # the data passes at the 5% level if at most one of these matches it
MOST_ROWS = 1000  # chance valleys are commoner in fewer rows, so the cap errs towards caution
LEVEL = 0.05
ALIKE = 0.85  # adjusted Rand index


@dataclass(frozen=True, eq=False)
class NullTest:
    """A choice's separation, against that of the same fit on tables drawn from one population of the same shape."""

    separation: Separation
    null: Vector

    @property
    def observed(self) -> float:
        return self.separation.score

    @property
    def matched(self) -> int:
        return int((self.null >= self.observed).sum())

    @property
    def p_value(self) -> float:
        return (1 + self.matched) / (1 + len(self.null))

    @property
    def natural(self) -> bool:
        return self.observed > 0 and self.p_value <= LEVEL and self.separation.share >= NATURAL_SHARE


@dataclass(frozen=True, eq=False)
class Verdict:
    """How far to trust a segmentation. The first reason sums it up."""

    kind: Kind
    reasons: tuple[Reason, ...]
    test: NullTest
    divided: bool  # some borders are beyond doubt, whatever the rest are


@cached
def judge(fits: Fits, choice: Choice) -> Verdict:
    """Natural if the borders are real valleys and every segment is stable; else reproducible if most come back.

    Segments that customers do not stay in, and segments of a log's lines, are arbitrary whatever their borders.
    """
    drawing, stability = _natural_drawing(fits, choice), bootstrap(fits, choice)
    test, overlaps = null_test(fits, drawing or choice), stability.jaccard
    shaky = [segment for segment, overlap in overlaps.items() if overlap < STABLE]
    period = period_behind(fits.sample(choice.spec).dataset, fits.labels(choice))
    natural = drawing is not None and not shaky and period is None
    kind: Kind = "natural" if natural else "reproducible" if comes_back(fits, choice) else "arbitrary"
    divided = sum(valley.weight for valley in test.separation.valleys if valley.evidence == 1) >= LEAST_EXTENT
    count = {"k": len(overlaps), "stable": len(overlaps) - len(shaky)}
    heavy, in_time = not natural and fits.rests_on_few(choice), list(_on_time(fits, choice))
    reasons = [Reason(kind, divided=divided, heavy=heavy, **count), *in_time]
    if in_time and in_time[0].code in ("lines", "fleeting"):
        kind, reasons = "arbitrary", in_time
    if period:
        reasons.append(Reason("period", column=period))
    if drawing not in (None, choice):
        reasons.append(Reason("kmeans_borders"))
    weakest = min(overlaps, key=overlaps.__getitem__)
    overlap = overlaps[weakest]
    grade = "unchanged" if overlap >= 0.99 else "unstable" if shaky else "stable"
    reasons += [
        *_on_borders(test.separation),
        Reason("null", draws=len(test.null), matched=test.matched),
        Reason(grade, resamples=stability.resamples, weakest=weakest, overlap=overlap, **count),
    ]
    if heavy:
        reasons.append(Reason("heavy_rows", effective=round(fits.sample_of().points.effective)))
    elif not natural and len(shaky) < len(overlaps) / 2:
        agreement = halves(fits, choice).agreement
        reasons.append(Reason("halves_agree" if agreement >= HALVES_AGREE else "halves_differ", agreement=agreement))
    return Verdict(kind, tuple(reasons), test, divided)


def _on_time(fits: Fits, choice: Choice) -> Iterator[Reason]:
    """What a transaction log shows of whether the segments hold the same customers over time."""
    dataset = fits.views.dataset
    if any(note.code == A_LOG for note in dataset.notes):
        yield Reason("lines")
    elif found := persistence(fits, choice):
        yield Reason("lasting" if found.lasts else "by_recency" if found.by_recency else "fleeting", **vars(found))
        yield Reason("split_log", **vars(found))
    elif dataset.habits.get("log_days"):
        yield Reason("untested", summarised=dataset.rfm is None)


def valleys_are_real(fits: Fits, choice: Choice) -> bool:
    """Whether its borders are valleys beyond chance."""
    return _natural_drawing(fits, choice) is not None


@cached
def null_test(fits: Fits, choice: Choice) -> NullTest:
    """A Monte Carlo test of the choice's separation score, against simulated tables with no groups."""
    spec, ground, seed = choice.spec, fits.ground(choice.spec), fits.seed
    rows, graph = neighbour_graph(fits, ground)
    # Borders that k-means draws too follow from centroids, whichever algorithm found them.
    how = manner(fits.fit((_by_kmeans(fits, choice) or choice).spec))
    observed, view = separation(graph, fits.labels(choice)[rows], **how), fits.sample_of(ground).take(rows)
    spec = Spec("kmeans", spec.k) if spec.origin == LEVELS else spec  # simulated rows are coordinates
    # In one population, few starts do as well as many.
    fitter = fits.fitter(quick(fits, replace(spec, k=spec.k and len(set(choice.numbers)))))
    size = min(len(rows), affordable(fits, spec, MOST_ROWS))
    population = Respondents.like(view) if is_categorical(view) else Population.like(graph.X)

    def score(draw: int) -> float:
        drawn = population.draw(size, np.random.default_rng([seed, draw]))
        points, jittered = (
            (drawn.points, dequantise(drawn)) if isinstance(drawn, View) else (Points(drawn), Dequantised(drawn))
        )
        found = refit(fitter, points)
        return separation(NeighbourGraph(jittered), found.labels, **how).score if found else 0.0

    return NullTest(observed, np.array(fits.map(score, range(DRAWS), "Simulating"), dtype=float))


def _natural_drawing(fits: Fits, choice: Choice) -> Choice | None:
    """A few rows on the wrong side can hide a valley, so the same segments as k-means draws them count too."""
    drawings = filter(None, [choice, _by_kmeans(fits, choice)])
    return next((drawing for drawing in drawings if null_test(fits, drawing).natural), None)


def _by_kmeans(fits: Fits, choice: Choice) -> Choice | None:
    """The same segments, by the same numbers, as k-means draws them; None if it finds others."""
    fit, view = fits.fit(choice.spec), fits.ground(choice.spec)
    for spec, plain in fits.run([Spec("kmeans", fit.k, view=view)]).items():
        matches = contingency(plain.labels, fit.labels)[:-1, :-1].argmax(axis=1)
        if len(set(matches)) == fit.k and adjusted_rand(fit.labels, plain.labels) >= ALIKE:
            return replace(choice, spec=spec, numbers=tuple(choice.relabel(matches).tolist()))
    return None


def _on_borders(found: Separation) -> Iterator[Reason]:
    valleys = found.valleys
    if valleys and found.real == len(valleys):
        fullest = max(valleys, key=lambda valley: valley.fullness)
        yield Reason("all_valleys" if valleys[1:] else "one_valley", pair=fullest.pair, fullness=fullest.fullness)
    elif found.real:
        yield Reason("some_valleys", borders=len(valleys), real=found.real)
    if level := [valley for valley in valleys if not valley.restated and not valley.real]:
        yield Reason("no_valley", pair=max(level, key=lambda valley: valley.weight).pair, others=len(level) - 1)
    if restated := [valley for valley in valleys if valley.restated and not valley.real]:
        columns = list(dict.fromkeys(name for valley in restated for name in valley.restated))
        yield Reason("restated", borders=len(restated), pair=restated[0].pair, columns=columns)
