"""Scores over k: the peaks of each curve, the k that it picks, and the elbow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab import scores
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.sweep import Sweep, lines
from clusterlab.core.cache import cached
from clusterlab.core.types import Fit, Matrix, Vector

SMALL_GROUP = 10  # rows; a split into groups mostly smaller than this describes individuals
SMALL_REST = 0.02  # a split that takes less than this from one big group has only set outliers aside
NEAR_VALUE = 0.03  # two peaks are near-equal within this share of the best value,
NEAR_RANGE = 0.1  # provided that is also within this share of the curve's range
CLEAR_KINK = 3.0  # how many times more the step into an elbow must gain than the step out of it


@dataclass(frozen=True, eq=False)
class Curve:
    """One score for one algorithm at each k."""

    algorithm: str
    score: str
    values: pd.Series  # by k; NaN where undefined
    errors: pd.Series  # standard errors, NaN where there is none
    trivial: tuple[int, ...]
    peaks: tuple[int, ...]  # the local optima that are not trivial, best first
    pick: int | None
    on_edge: bool  # the score is at its best at the largest k tried, so it may go on improving


def is_trivial(fit: Fit) -> bool:
    """Whether it only sets a few outliers aside, or shatters the rows."""
    sizes, rows = fit.sizes, len(fit.labels)
    if len(sizes) < 2:
        return True
    shattered = np.median(sizes) < min(SMALL_GROUP, rows / SMALL_GROUP) or len(sizes) > rows / 2
    return bool(shattered or sizes.sum() - sizes.max() < max(2, min(SMALL_REST * rows, 5 * SMALL_GROUP)))


def curve(fits: Fits, specs: Sequence[Spec], name: str) -> Curve:
    """Follow one algorithm's `specs` along k, and pick the coarsest peak that is near the best one."""
    score, fitted = scores.SCORES[name], fits.run(specs)
    found = {spec.k or fitted[spec].k: value for spec, value in fits.score(name, specs).items()}
    values = pd.Series({k: value.value for k, value in found.items()}, dtype=float).sort_index()
    errors = pd.Series({k: value.error for k, value in found.items()}, dtype=float).sort_index()
    trivial = tuple(spec.k or fit.k for spec, fit in fitted.items() if is_trivial(fit) and spec.k != 1)
    gain = (values if score.better == "higher" else -values).dropna()
    sound = gain.drop(list(trivial), errors="ignore")
    if not score.picks_k or sound.empty or len(values) < 2:
        return Curve(specs[0].algorithm, name, values, errors, trivial, (), None, False)

    # A trivial neighbour on the coarse side hides no peak; on the fine side it shows that the curve is running away.
    before, after = sound.shift(1), gain.shift(-1)[sound.index]
    peaks = sound[~(before >= sound) & ~(after > sound)].sort_values(ascending=False, kind="stable")
    last = gain.index[-1]
    on_edge = len(gain) > 1 and bool(sound.idxmax() == last)
    if len(peaks) > 1:  # the curve may still be rising at the last k
        peaks = peaks.drop(last, errors="ignore")
    pick = None
    if len(peaks):
        near = min(NEAR_VALUE * abs(peaks.iloc[0]), NEAR_RANGE * (sound.max() - sound.min()))
        pick = int(peaks.index[peaks >= peaks.iloc[0] - near].min())
    if score.by_one_error:
        pick = scores.one_error_rule(list(sound.index), [found[k] for k in sound.index])
    return Curve(specs[0].algorithm, name, values, errors, trivial, tuple(peaks.index.tolist()), pick, on_edge)


def score_curves(fits: Fits, sweep: Sweep, chosen: Spec) -> dict[str, list[Curve]]:
    """By algorithm, the chosen one first, each score that can pick a k."""
    found = lines(fits, sweep, chosen)
    for score in sweep.picking_scores:
        fits.score(score, [spec for specs in found.values() for spec in specs])  # one pass serves them all
    return {name: [curve(fits, specs, score) for score in sweep.picking_scores] for name, specs in found.items()}


def silhouettes(fits: Fits, choice: Choice, line: Sequence[Spec]) -> Vector:
    """Of each row of the sample. One pass serves the whole `line` of fits, along which a slider may move next."""
    specs = list(fits.run(line))
    if choice.spec not in specs or len(set(choice.numbers)) < len(choice.numbers):
        return _silhouettes(fits, (choice,))[0]
    return _silhouettes(fits, tuple(map(fits.choice, specs)))[specs.index(choice.spec)]


@cached
def _silhouettes(fits: Fits, choices: tuple[Choice, ...]) -> Matrix:
    return scores.stacked_silhouettes(fits.sample(choices[0].spec).points, [fits.labels(own) for own in choices])


def elbow(remaining: pd.Series) -> int | None:
    """The k at which the spread left within clusters stops falling quickly, or None if it only eases off.

    Steps are taken on log-log axes, where one population cut ever finer gives a straight line.
    """
    remaining = remaining.dropna()
    if len(remaining) < 3:
        return None
    floor = 1e-9 * remaining.iloc[0]
    slopes: Vector = -np.diff(np.log(np.maximum(remaining.to_numpy(), floor))) / np.diff(np.log(remaining.index))
    later = np.array([slopes[i : i + 2].max() for i in range(1, len(slopes))])
    kinks = slopes[:-1] / np.maximum(later, 1e-3)
    return int(remaining.index[1 + kinks.argmax()]) if kinks.max() >= CLEAR_KINK else None
