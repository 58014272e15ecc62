"""How a column of numbers becomes a coordinate."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from clusterlab.core.settings import Options, PrepareOptions
from clusterlab.core.types import Matrix, Vector
from clusterlab.data.distribution import bounds, commonest, fences, find_codes, log_scale
from clusterlab.io.casting import without_codes

Positive = Annotated[FiniteFloat, Field(gt=0)]

PREDICTORS = 8
# In deviations. Splitting on a step this long explains less than halving one bell-shaped column does, however many
# rows take the step, so a mostly-zero column cannot decide the segments alone.
LONGEST_STEP = 1.5


class Log(Options):
    """asinh((x - origin) / unit)."""

    origin: FiniteFloat
    unit: Positive

    def __call__(self, values: Vector) -> Vector:
        return np.arcsinh((values - self.origin) / self.unit)


class NumberStep(Options):
    """The coordinate is weight * z, where z = (log(clip(x, floor, cap)) - centre) / scale.

    Where x is a gap or one of the `codes`, z = fill + the sum over `predictors` of coefficient * that column's z,
    counting a z that is itself a gap as 0. A date's x is its days since 1970.
    """

    column: str
    date: bool = False
    codes: tuple[FiniteFloat, ...] = ()
    floor: FiniteFloat | None = None
    cap: FiniteFloat | None = None
    log: Log | None = None
    centre: FiniteFloat = 0.0
    scale: Positive = 1.0
    fill: FiniteFloat = 0.0
    predictors: dict[str, FiniteFloat] = {}
    weight: Positive = 1.0

    def standardise(self, values: Vector) -> Vector:
        """z, with NaN for gaps."""
        values = without_codes(values, self.codes)
        if self.floor is not None or self.cap is not None:
            values = np.clip(values, self.floor, self.cap)
        return ((self.log(values) if self.log else values) - self.centre) / self.scale


def coordinates(steps: tuple[NumberStep, ...], columns: Mapping[str, Vector]) -> Matrix:
    """Shape (steps, rows)."""
    z = np.array([step.standardise(columns[step.column]) for step in steps])
    gaps = np.isnan(z)
    if gaps.any():
        z[gaps] = 0
        known = dict(zip((step.column for step in steps), z.copy(), strict=True))
        for step, values, gap in zip(steps, z, gaps, strict=True):
            rows = np.flatnonzero(gap)
            values[rows] = step.fill + sum(slope * known[name][rows] for name, slope in step.predictors.items())
    z *= np.array([step.weight for step in steps])[:, None]
    return z


def fit_scales(columns: Mapping[str, Vector], options: PrepareOptions) -> list[NumberStep]:
    """Codes, log, caps and scale for each column. Gaps are filled with the median."""
    shapes = {name: _fit_shape(name, values, options) for name, values in columns.items()}
    far_out = sum(far.astype(np.int16) for _, _, far in shapes.values())
    accompanied = np.flatnonzero(far_out > 1)
    steps = []
    for name, (step, ordered, _) in shapes.items():
        limited = _fit_limits(step, ordered, columns[name][accompanied]) if options.cap else step
        steps.append(_fit_scale(limited, ordered, options))
    return steps


def fit_fills(steps: list[NumberStep], z: Matrix) -> list[NumberStep]:
    """Estimate each column from the few most related to it; a constant would pile the gaps up between groups.

    `z` has shape (steps, rows), with NaN for gaps.
    """
    present, z = ~np.isnan(z), np.nan_to_num(z)
    products = z @ z.T
    lengths = np.sqrt(np.diag(products)) + 1e-12
    related = (np.abs(products) / np.outer(lengths, lengths)).round(9)
    np.fill_diagonal(related, 0)
    fitted = []
    for position, step in enumerate(steps):
        count = int(present[position].sum())
        nearest = np.argsort(-related[position], kind="stable")[: min(PREDICTORS, count // 10)]
        nearest = nearest[related[position, nearest] > 3 / np.sqrt(z.shape[1])]  # beyond chance
        if len(nearest):
            x, y = z[nearest][:, present[position]], z[position, present[position]]
            means = x.mean(axis=1)
            x -= means[:, None]
            gram = x @ x.T
            slopes = np.linalg.solve(gram + np.diag(0.01 * np.diag(gram) + 1e-12), x @ y)  # a light ridge
            predictors = {steps[other].column: float(slope) for other, slope in zip(nearest, slopes, strict=True)}
            step = step.model_copy(update={"fill": float(y.mean() - slopes @ means), "predictors": predictors})
        fitted.append(step)
    return fitted


def codes_of(name: str, ordered: Vector, options: PrepareOptions) -> tuple[float, ...]:
    """The codes that the user has named for a column, or else those found among its sorted values."""
    if name in options.codes:
        return options.codes[name]
    return find_codes(name, ordered) if options.cap else ()


def _varied(ordered: Vector) -> Vector:
    """The values that show the column's shape: a mostly-zero column's zeros would make all the others extreme."""
    common = commonest(ordered)
    return ordered if common is None else ordered[ordered != common]


def _fit_shape(name: str, values: Vector, options: PrepareOptions) -> tuple[NumberStep, Vector, np.ndarray]:
    """The step as far as its log, the sorted values without gaps or codes, and which rows are far out."""
    ordered = np.sort(values[~np.isnan(values)])
    codes = codes_of(name, ordered, options)
    if codes and not np.isin(ordered, codes).all():
        ordered = ordered[~np.isin(ordered, codes)]
    wanted = options.skew if isinstance(options.skew, bool) else name in options.skew
    found = log_scale(ordered, forced=options.skew is not True) if wanted else None
    log = Log(origin=found[0], unit=found[1]) if found else None
    varied = _varied(ordered)
    low, high = fences(log(varied) if log else varied)
    if log:
        low, high = log.origin + log.unit * np.sinh(np.clip([low, high], -300, 300))
    values = without_codes(values, codes)
    return NumberStep(column=name, codes=codes, log=log), ordered, (values < low) | (values > high)


def _fit_limits(step: NumberStep, ordered: Vector, accompanied: Vector) -> NumberStep:
    """The step with a floor and a cap, where it has isolated extremes."""
    varied = _varied(ordered)
    varied = varied if len(varied) >= 20 else ordered
    lowest, highest = bounds(step.standardise(varied), step.standardise(accompanied))
    middle = ordered[len(ordered) // 2]
    low, high = min(varied[lowest], middle), max(varied[highest], middle)
    floor = float(low) if lowest > 0 and low > ordered[0] else None
    cap = float(high) if highest < len(varied) - 1 and high < ordered[-1] else None
    return step.model_copy(update={"floor": floor, "cap": cap})


def _fit_scale(step: NumberStep, ordered: Vector, options: PrepareOptions) -> NumberStep:
    shaped = step.model_copy(update={"codes": ()}).standardise(ordered)
    median = float(shaped[len(shaped) // 2])
    if options.scale == "none":
        return step.model_copy(update={"fill": median})
    centre, scale, weight = float(shaped.mean()), _spread(shaped, options.scale), 1.0
    if options.balance and (common := commonest(ordered)) is not None:
        usual_step = float(np.abs(shaped[ordered != common] - median).mean()) or scale
        weight = min(1.0, LONGEST_STEP * scale / usual_step)
    return step.model_copy(
        update={"centre": centre, "scale": scale, "fill": (median - centre) / scale, "weight": weight}
    )


def _spread(ordered: Vector, measure: str) -> float:
    if ordered[0] == ordered[-1]:
        return 1.0
    if measure == "range":
        return float(ordered[-1] - ordered[0])
    quartiles = float(ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4])
    return quartiles if measure == "robust" and quartiles else float(ordered.std()) or 1.0
