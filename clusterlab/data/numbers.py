"""How columns of numbers become coordinates: log-transform, winsorise or rank, standardise, impute and weight."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, model_validator

from clusterlab.core.settings import Options, PrepareOptions
from clusterlab.core.types import Matrix, Rows, Vector
from clusterlab.core.wording import listed, numeral
from clusterlab.data.dataset import Column
from clusterlab.data.distribution import bounds, commonest, fences, log_scale
from clusterlab.data.encoder import SAMPLE, Encoder, Positive, Step, factor
from clusterlab.data.privacy import FEWEST, blurred
from clusterlab.data.varclus import cluster_variables, correlations
from clusterlab.data.votes import MOST_STRETCH
from clusterlab.io.casting import as_numbers, without_codes

PREDICTORS = 8
# In standard deviations. Splitting on a step this long explains less than halving a normal column does, however many
# rows take the step, so a mostly-zero column cannot decide the segments alone.
LONGEST_STEP = 1.5
KNOTS = 21
HANDFUL = 7  # values, which are then levels as they stand: a rating scale, or the days of the week
SCALES = {"robust": "interquartile range", "range": "range"}


class Log(Options):
    """asinh((x - origin) / unit)."""

    origin: FiniteFloat
    unit: Positive

    def __call__(self, values: Vector) -> Vector:
        return np.arcsinh((values - self.origin) / self.unit)


class Ranks(Options):
    """The mid-rank of x as a share of the training rows: linear between `knots`, and level beyond the ends."""

    knots: tuple[FiniteFloat, ...]
    shares: tuple[FiniteFloat, ...]

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not 2 <= len(self.knots) == len(self.shares) or list(self.knots) != sorted(set(self.knots)):
            raise ValueError("expected two or more rising knots, each with a share")
        return self

    @classmethod
    def fit(cls, ordered: Vector, blur: Callable[[float], float] = float) -> Self | None:
        """From sorted values. A knot is a value that several rows share, or else the mean of several neighbours.

        Where several rows may be one person's, `blur` moves each knot.
        """
        size, run = len(ordered), min(FEWEST, (len(ordered) + 1) // 2)
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        values, counts = ordered[starts], np.diff(starts, append=size)
        if len(values) <= KNOTS and (counts >= run).sum() > 1 and counts[counts < run].sum() < run:
            knots = values[counts >= run]
        else:
            margin = min(max(run - 1, size // 200), size // 2)
            piles = counts >= max(run, size / KNOTS)  # the rank jumps on either side of one
            beside = np.r_[starts[piles] - 1 - run // 2, (starts + counts)[piles] + run // 2]
            places = np.r_[np.linspace(margin, size - 1 - margin, min(KNOTS, size // run)).astype(int), beside]
            places = places.clip(run // 2, size - run + run // 2)
            means = ordered[places[:, None] + np.arange(run) - run // 2].mean(axis=1)
            shared = counts[np.searchsorted(values, ordered[places])] >= run
            knots = np.unique(np.r_[np.where(shared, ordered[places], means), values[piles]])
        if len(knots) < 2:  # nearly every row has one value
            knots = np.unique([ordered[:run].mean(), ordered[-run:].mean()])
        knots = np.unique([*map(blur, knots)])
        shares = np.interp(knots, values, (starts + counts / 2) / size)
        return cls(knots=knots.tolist(), shares=shares.tolist()) if len(knots) > 1 else None

    def __call__(self, values: Vector) -> Vector:
        return np.interp(values, self.knots, self.shares)


class Circle(Options):
    """(cos a, sin a) - centre, where a = 2 pi x / period."""

    period: Positive
    centre: tuple[FiniteFloat, FiniteFloat] = (0.0, 0.0)

    def __call__(self, values: Vector) -> Matrix:
        """Shape (2, rows)."""
        turns = values / self.period
        angles = (turns - np.floor(turns)) * math.tau  # whole turns go first, so that hour 24 is exactly hour 0
        return np.array([np.cos(angles) - self.centre[0], np.sin(angles) - self.centre[1]])


class NumberStep(Step):
    """The coordinate is weight * z, where z = (ranks(log(clip(x, floor, cap))) - centre) / scale.

    Where x is missing or one of the `codes`, z = fill + the sum over `predictors` of coefficient * that column's z,
    counting a z that is itself missing as 0. A date's x is its days since 1970.

    A number that wraps round has two coordinates instead, weight * circle(x) / scale, which are 0 where x is missing.
    One with `cuts` has weight * an indicator for each range up to and including a cut, and for the range beyond.
    """

    date: bool = False
    codes: tuple[FiniteFloat, ...] = ()
    floor: FiniteFloat | None = None
    cap: FiniteFloat | None = None
    log: Log | None = None
    ranks: Ranks | None = None
    centre: FiniteFloat = 0.0
    scale: Positive = 1.0
    fill: FiniteFloat = 0.0
    predictors: dict[str, FiniteFloat] = {}
    weight: Positive = 1.0
    circle: Circle | None = None
    cuts: tuple[FiniteFloat, ...] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.cuts is not None and (self.circle or list(self.cuts) != sorted(self.cuts)):
            raise ValueError("expected rising cuts, and no circle beside them")
        return self

    @property
    def is_linear(self) -> bool:
        """Whether it gives one z. Only such columns are imputed, or impute others."""
        return self.circle is None and self.cuts is None

    @property
    def width(self) -> int:
        return 2 if self.circle else len(self.cuts or ()) + 1

    def expand(self, values: Vector) -> Matrix:
        """The coordinates of a column that is not linear: shape (width, rows)."""
        values = without_codes(values, self.codes)
        if self.circle:
            return np.nan_to_num(self.circle(values)) / self.scale * self.weight
        edges = np.array([-np.inf, *(self.cuts or ()), np.inf])[:, None]
        return ((edges[:-1] < values) & (values <= edges[1:])) * self.weight

    def standardise(self, values: Vector) -> Vector:
        """z, with NaN for missing values."""
        values = without_codes(values, self.codes)
        if self.floor is not None or self.cap is not None:
            values = np.clip(values, self.floor, self.cap)
        values = self.log(values) if self.log else values
        return ((self.ranks(values) if self.ranks else values) - self.centre) / self.scale


class NumberEncoder(Encoder[NumberStep]):
    """Numbers and dates. They are fitted together, since each is imputed from the others."""

    roles = ("number", "date")

    @classmethod
    def fit(
        cls, table: pd.DataFrame, columns: list[Column], options: PrepareOptions, earlier: Sequence[Encoder]
    ) -> tuple[Self, list[Column]]:
        values = {column.name: as_numbers(table[column.name]) for column in columns}
        sample = {name: own[:SAMPLE] for name, own in values.items()}
        scaled = [column for column in columns if not (column.period or column.within)]
        steps = _fit_scales(scaled, values, table.index, options)
        steps += [_fit_plain(column, values[column.name]) for column in columns if column.within]
        if options.thin and steps:
            steps = _thinned(steps, sample)
        if options.fill == "regression" and steps:
            steps = _fit_imputation(steps, np.array([step.standardise(sample[step.column]) for step in steps]))
        steps += [_fit_circle(column, values[column.name], column.period) for column in columns if column.period]
        kept = {step.column for step in steps}
        columns = [
            column if column.name in kept else replace(column, use="describes", reason="a related column stands for it")
            for column in columns
        ]
        factors = {column.name: 1 if column.within else factor(column) for column in columns}
        return cls(tuple(s.model_copy(update={"weight": s.weight * factors[s.column]}) for s in steps)), columns

    @classmethod
    def of_levels(cls, table: pd.DataFrame, columns: list[Column]) -> Self:
        """Each column as indicators of its fifths or, if it has only a handful, of its values."""
        return cls(tuple(_fit_cuts(column, as_numbers(table[column.name])) for column in columns))

    def transform(self, table: pd.DataFrame, batch: int) -> Iterator[Matrix]:
        values = {step.column: as_numbers(table[step.column]) for step in self}
        for start in range(0, len(table), batch):
            yield _coordinates(self.root, {name: own[start : start + batch] for name, own in values.items()}).T

    def describe_codes(self) -> Iterator[str]:
        if coded := [_codes(step) for step in self if step.codes]:
            yield f'Codes for "never" or "unknown" were treated as gaps, not as amounts: {listed(coded)}.'

    def describe(self, table: pd.DataFrame, columns: list[Column], options: PrepareOptions) -> Iterator[str]:
        values = {step.column: as_numbers(table[step.column]) for step in self}
        factors = {c.name: 1 if c.within else factor(c) for c in columns}
        if dates := [c.name for c in columns if c.role == "date"]:
            yield f"Dates in {listed(sorted(dates))} were counted in days."
        yield from self.describe_codes()
        missing = {step.column: int(np.isnan(values[step.column]).sum()) for step in self if step.is_linear}
        if filled := sorted(filter(missing.get, missing), key=lambda name: -missing[name]):
            estimated = any(step.predictors for step in self if missing.get(step.column))
            how = "an estimate from the row's other numbers" if estimated else "the column's middle value"
            yield f"Gaps were filled with {how}: {listed(f'{missing[name]:,} in {name}' for name in filled)}."
        if wrapped := sorted(f"{step.column} (every {step.circle.period:g})" for step in self if step.circle):
            yield f"Numbers that wrap round were placed on a circle, so that the ends meet: {listed(wrapped)}."
        if logged := sorted(step.column for step in self if step.log):
            yield (
                "A log scale, on which doubling is the same step for small and large values, kept a few extreme values "
                f"from dominating {listed(logged)}."
            )
        limited = [step for step in self if step.cap is not None or step.floor is not None]
        if limited:
            cases = listed(_limits(step, values[step.column]) for step in limited)
            yield f"Isolated extremes were pulled in to the edge of the ordinary values, and their rows kept: {cases}."
        if all(column.within for column in columns):
            return
        if options.scale not in ("rank", "none"):
            spread = SCALES.get(options.scale, "standard deviation")
            yield f"Each number was measured against its own {spread}, so that units do not matter."
        elif options.scale == "rank":
            yield "Each number was replaced by its rank, so that neither units nor extreme values matter."
        else:
            yield "Numbers were left in their own units."
        if lightened := sorted(step.column for step in self if step.weight < 0.95 * factors[step.column]):
            yield (
                "Columns in which most rows have the same value were given less weight, so that none decides the "
                f"segments alone: {listed(lightened)}."
            )
        if dropped := sorted(c.name for c in columns if c.use != "builds"):
            yield f"One column was kept from each group of related columns, which left out {listed(dropped)}."


def _coordinates(steps: Sequence[NumberStep], columns: Mapping[str, Vector]) -> Matrix:
    """Shape (coordinates, rows)."""
    if not all(step.is_linear for step in steps):
        lines = [step for step in steps if step.is_linear]
        linear = iter(_coordinates(lines, columns) if lines else ())
        return np.vstack([next(linear) if step.is_linear else step.expand(columns[step.column]) for step in steps])
    z = np.array([step.standardise(columns[step.column]) for step in steps])
    missing = np.isnan(z)
    if missing.any():
        z[missing] = 0
        known = dict(zip((step.column for step in steps), z.copy(), strict=True))
        for step, values, blank in zip(steps, z, missing, strict=True):
            rows = np.flatnonzero(blank)
            values[rows] = step.fill + sum(slope * known[name][rows] for name, slope in step.predictors.items())
    z *= np.array([step.weight for step in steps])[:, None]
    return z


def _fit_scales(
    columns: list[Column], values: Mapping[str, Vector], people: pd.Index, options: PrepareOptions
) -> list[NumberStep]:
    """The log and caps, or the ranks, and the scale of each column. Missing values are imputed by the median."""
    if options.scale == "rank":
        return [_fit_ranks(column, values[column.name], people, options) for column in columns]
    shapes = [_fit_shape(column, values[column.name], options) for column in columns]
    accompanied = np.flatnonzero(sum(far.astype(np.int16) for _, _, far in shapes) > 1)
    steps = []
    for step, ordered, _ in shapes:
        limited = _fit_limits(step, ordered, values[step.column][accompanied]) if options.cap else step
        steps.append(_fit_scale(_blurred(limited, values[step.column], people.to_numpy()), ordered, options))
    return steps


def _blurred(step: NumberStep, values: Vector, who: Rows) -> NumberStep:
    """A floor, a cap and a log's origin are first found as one row's value. Each becomes a mean of five."""
    low, high = -np.inf if step.floor is None else step.floor, np.inf if step.cap is None else step.cap
    kept = (values >= low) & (values <= high) & ~np.isin(values, step.codes)
    blur = partial(blurred, values=values[kept], who=who[kept])
    limits = {name: blur(own) for name, own in (("floor", step.floor), ("cap", step.cap)) if own is not None}
    log = Log(origin=blur(step.log.origin), unit=step.log.unit) if step.log and step.log.origin else step.log
    return step.model_copy(update={**limits, "log": log})


def _fit_imputation(steps: list[NumberStep], z: Matrix) -> list[NumberStep]:
    """Regress each column on the few most related to it: a constant would pile imputed rows up between groups.

    `z` has shape (steps, rows), with NaN for missing values.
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


def _varied(ordered: Vector) -> Vector:
    """The values that show the column's shape: a mostly-zero column's zeros would make all the others extreme."""
    common = commonest(ordered)
    return ordered if common is None else ordered[ordered != common]


def _bare(column: Column, values: Vector) -> tuple[NumberStep, Vector]:
    """A step that only reads the column, and the sorted values without missing ones or codes."""
    ordered = np.sort(values[~np.isnan(values)])
    if column.codes and not np.isin(ordered, column.codes).all():
        ordered = ordered[~np.isin(ordered, column.codes)]
    return NumberStep(column=column.name, date=column.role == "date", codes=column.codes), ordered


def _fit_plain(column: Column, values: Vector) -> NumberStep:
    """In its own units, which `Within` needs, and which scales and weights it afterwards."""
    step, ordered = _bare(column, values)
    return step.model_copy(update={"centre": float(ordered.mean())})


def _fit_ranks(column: Column, values: Vector, people: pd.Index, options: PrepareOptions) -> NumberStep:
    step, ordered = _bare(column, values)
    blur = partial(blurred, values=without_codes(values, step.codes), who=people.to_numpy())
    ranks = Ranks.fit(ordered) if people.is_unique else Ranks.fit(ordered, blur)
    return _fit_scale(step.model_copy(update={"ranks": ranks}), ordered, options)


def _fit_circle(column: Column, values: Vector, period: float) -> NumberStep:
    """The two coordinates share one scale, so that the circle stays round, and their variances add up to 1."""
    step, ordered = _bare(column, values)
    places = Circle(period=period)(ordered)
    circle = Circle(period=period, centre=places.mean(axis=1).tolist())
    spread = float(np.sqrt(places.var(axis=1).sum()))
    return step.model_copy(update={"circle": circle, "scale": spread if spread > 1e-9 else 1.0})


def _fit_cuts(column: Column, values: Vector) -> NumberStep:
    """Cuts lie midway between values, so ties stay together. A rare value joins its neighbour."""
    step, ordered = _bare(column, values)
    size, ends = len(ordered), np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(ends) >= HANDFUL:
        ends = np.unique([ends[np.abs(ends - size * fifth / 5).argmin()] for fifth in range(1, 5)])
    kept, fewest = [0], min(FEWEST, size // 5)
    for end in ends.tolist():
        if min(end - kept[-1], size - end) >= fewest:
            kept.append(end)
    cuts = tuple(float(ordered[end - 1] / 2 + ordered[end] / 2) for end in kept[1:])
    return step.model_copy(update={"cuts": cuts, "weight": factor(column)})


def _fit_shape(column: Column, values: Vector, options: PrepareOptions) -> tuple[NumberStep, Vector, np.ndarray]:
    """The step as far as its log, the sorted values without missing ones or codes, and which rows are far out."""
    step, ordered = _bare(column, values)
    wanted = options.skew if isinstance(options.skew, bool) else column.name in options.skew
    found = log_scale(ordered, forced=options.skew is not True) if wanted else None
    log = Log(origin=found[0], unit=found[1]) if found else None
    varied = _varied(ordered)
    low, high = fences(log(varied) if log else varied)
    if log:
        low, high = log.origin + log.unit * np.sinh(np.clip([low, high], -300, 300))
    values = without_codes(values, step.codes)
    return step.model_copy(update={"log": log}), ordered, (values < low) | (values > high)


def _fit_limits(step: NumberStep, ordered: Vector, accompanied: Vector) -> NumberStep:
    """Winsorise: give the step a floor and a cap, where the column has isolated outliers."""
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
    if options.balance and step.ranks:  # a pile makes ranks a flag, so they get what a category would
        shares = np.unique(ordered, return_counts=True)[1] / len(ordered)
        weight = min(1.0, math.sqrt(MOST_STRETCH * (1 - shares @ shares)))
    elif options.balance and (common := commonest(ordered)) is not None:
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


def _thinned(numbers: list[NumberStep], sample: Mapping[str, Vector]) -> list[NumberStep]:
    groups = cluster_variables(correlations(_coordinates(numbers, sample)), [step.column for step in numbers])
    chosen = set(groups["column"][groups["representative"]])
    return [step for step in numbers if step.column in chosen]


def _codes(step: NumberStep) -> str:
    return f"{listed(numeral(code, 12, grouped=False) for code in step.codes)} in {step.column}"


def _limits(step: NumberStep, values: Vector) -> str:
    values = values[~np.isin(values, step.codes)]
    sides = []
    for word, limit, beyond in (("below", step.floor, np.less), ("above", step.cap, np.greater)):
        if limit is not None:
            grouped = abs(limit) >= 10_000  # a year takes no comma
            shown = np.datetime64(int(limit), "D") if step.date else numeral(limit, 4, grouped=grouped)
            sides.append(f"{np.count_nonzero(beyond(values, limit)):,} {word} {shown}")
    return f"{step.column} ({', '.join(sides)})"
