"""The preparation in plain sentences: one for each kind of step, however many columns it touched."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from clusterlab.core.settings import DataSettings, PrepareOptions
from clusterlab.core.types import Vector
from clusterlab.core.wording import counted, listed, numeral
from clusterlab.data.numbers import NumberStep
from clusterlab.data.preparation import Preparation

SCALES = {"standard": "standard deviation", "robust": "interquartile range", "range": "range"}


def for_numbers(
    numbers: Sequence[NumberStep], values: Mapping[str, Vector], dates: set[str], options: PrepareOptions
) -> Iterator[str]:
    if dates:
        yield f"Dates in {listed(sorted(dates))} were counted in days."
    if coded := [_codes(step) for step in numbers if step.codes]:
        yield f'Codes for "never" or "unknown" were treated as gaps, not as amounts: {listed(coded)}.'
    gaps = {step.column: int(np.isnan(values[step.column]).sum()) for step in numbers}
    if filled := sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name]):
        estimated = any(step.predictors for step in numbers if gaps[step.column])
        how = "an estimate from the row's other numbers" if estimated else "the column's middle value"
        yield f"Gaps were filled with {how}: {listed(f'{gaps[name]:,} in {name}' for name in filled)}."
    if logged := sorted(step.column for step in numbers if step.log):
        yield (
            "A log scale, on which doubling is the same step for small and large values, kept a few extreme values "
            f"from dominating {listed(logged)}."
        )
    limited = [step for step in numbers if step.cap is not None or step.floor is not None]
    if limited:
        cases = listed(_limits(step, values[step.column], step.column in dates) for step in limited)
        yield f"Isolated extremes were pulled in to the nearest ordinary value, and their rows kept: {cases}."
    if numbers and options.scale in SCALES:
        yield f"Each number was measured against its own {SCALES[options.scale]}, so that units do not matter."
    elif numbers:
        yield "Numbers were left in their own units."
    if lightened := sorted(step.column for step in numbers if step.weight < 0.95):
        yield (
            "Columns in which most rows have the same value were given less weight, so that none decides the "
            f"segments alone: {listed(lightened)}."
        )


def _codes(step: NumberStep) -> str:
    return f"{listed(numeral(code, 12, grouped=False) for code in step.codes)} in {step.column}"


def _limits(step: NumberStep, values: Vector, date: bool) -> str:
    values = values[~np.isin(values, step.codes)]
    sides = []
    for word, limit, beyond in (("below", step.floor, np.less), ("above", step.cap, np.greater)):
        if limit is not None:
            grouped = abs(limit) >= 10_000  # a year takes no comma
            shown = np.datetime64(int(limit), "D") if date else numeral(limit, 4, grouped=grouped)
            sides.append(f"{np.count_nonzero(beyond(values, limit)):,} {word} {shown}")
    return f"{step.column} ({', '.join(sides)})"


def for_redundancy(blocks: Sequence[Sequence[str]], dropped: Sequence[str]) -> Iterator[str]:
    if dropped:
        yield f"One column was kept from each group of related columns, which left out {listed(dropped)}."
    if blocks:
        shown = "; ".join(listed(sorted(block)) for block in blocks[:3])
        more = f"; and {counted(len(blocks) - 3, 'more such set')}" if len(blocks) > 3 else ""
        yield f"Columns that say nearly the same thing share the weight of one: {shown}{more}."


def for_others(preparation: Preparation, settings: DataSettings) -> Iterator[str]:
    if preparation.categories:
        names = listed(sorted(step.column for step in preparation.categories))
        yield f"Categories were turned into numbers so that none takes over, however many levels it has: {names}."
    for step in preparation.texts:
        yield (
            f"Each entry in the column {step.column} was placed by the words it uses, "
            f"out of {counted(len(step.terms), 'word')}, "
            "so that texts on one subject lie together."
        )
    used = set(preparation.columns)
    if weights := [f"{name} by {weight:g}" for name, weight in settings.weights.items() if name in used]:
        yield f"Weights were multiplied as asked: {listed(weights)}."


def for_components(count: int, share: float) -> str:
    return f"The columns were condensed into {counted(count, 'principal component')} ({share:.0%} of the variation)."


def for_distance(settings: DataSettings) -> list[str]:
    return {
        "euclidean": [],
        "cosine": ["Rows were compared by the mix of their values, whatever their overall size (cosine distance)."],
        "gower": [
            "Methods that need only distances compared the original values column by column, leaving out gaps "
            "(Gower distance)."
        ],
    }[settings.distance]
