"""Scores over k: the table of fits, the peaks of each curve, and the elbow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import scores
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.arrays import NO_SEGMENT, Vector
from clusterlab.core.partition import Partition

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


def fit_table(fits: Fits, specs: Sequence[Spec], names: Sequence[str]) -> pd.DataFrame:
    """A row per fit. `note` says why a fit failed or a score is undefined, and discloses sampling."""
    fitted = fits.run(specs)
    values = {name: fits.score(name, specs) for name in names}
    heads: list[dict[str, Any]] = []
    tails: list[dict[str, Any]] = []
    for spec in specs:
        partition = fitted.get(spec)
        k = spec.k if partition is None or spec.k is not None else partition.k
        heads.append({"algorithm": spec.algorithm, "k": k, **dict(spec.parameters)})
        if partition is None:
            tails.append({"note": fits.failure(spec)})
            continue
        heads[-1] |= {name: value for name, value in partition.parameters.items() if name not in heads[-1]}
        own = {name: values[name][spec] for name in names}
        notes = [
            f"No {', '.join(name for name in own if own[name].reason == reason)}: {reason.rstrip('.')}."
            for reason in dict.fromkeys(value.reason for value in own.values())
            if reason
        ]
        if partition.fitted_rows:
            notes.append(f"Fitted on a sample of {partition.fitted_rows:,} rows.")
        tails.append(
            {name: value.value for name, value in own.items()}
            | {f"{name}_error": value.error for name, value in own.items() if value.error is not None}
            | {"noise": np.mean(partition.labels == NO_SEGMENT), "note": " ".join(notes)}
        )
    errors = [f"{name}_error" for name in names if any(f"{name}_error" in tail for tail in tails)]
    outcomes = pd.DataFrame(tails, columns=[*names, *errors, "noise", "note"])
    settings = pd.DataFrame(heads).astype({"k": "Int64" if any(head["k"] is None for head in heads) else int})
    return settings.join(outcomes.rename(columns={"noise": "unassigned"}))


def is_trivial(partition: Partition) -> bool:
    sizes, rows = partition.sizes, len(partition.labels)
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
    last = sound.index == gain.index[-1]
    summits = sound[~(before >= sound) & ~(after > sound)].sort_values(ascending=False, kind="stable")
    on_edge = len(gain) > 1 and bool(last[sound.argmax()])
    peaks = summits.drop(gain.index[-1]) if last.any() and gain.index[-1] in summits and len(summits) > 1 else summits
    pick = None
    if len(peaks):
        near = min(NEAR_VALUE * abs(peaks.iloc[0]), NEAR_RANGE * (sound.max() - sound.min()))
        pick = int(peaks.index[peaks >= peaks.iloc[0] - near].min())
    if score.by_one_error:
        pick = scores.one_error_rule(list(sound.index), [found[k] for k in sound.index])
    return Curve(specs[0].algorithm, name, values, errors, trivial, tuple(peaks.index.tolist()), pick, on_edge)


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
