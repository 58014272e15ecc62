"""An axis for one column, in its own units, on which a long tail or a wild value does not squash the rest."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from clusterlab.core.types import Vector
from clusterlab.core.wording import numeral
from clusterlab.io.casting import as_numbers
from clusterlab.plot.canvas import text

LONG_TAIL = 6.0  # the top stretches this many times farther from the median than the bottom
STRAY = 0.03  # so few negatives, such as refunds, do not rule out a compressed axis
FEW_VALUES = 15
BINS = 20
TICK_CHARACTERS = 20  # what fits along a panel of the pair plot
FAR_OUT = 0.6  # values this many times the central range beyond it are drawn on the edge


@dataclass(frozen=True, eq=False)
class Scale:
    positions: Vector  # of the rows; NaN where missing
    limits: tuple[float, float]
    ticks: Vector
    labels: list[str]
    bins: Vector


def scale(column: pd.Series) -> Scale:
    if column.dtype.kind == "M" and column.notna().any():
        return _dates(column)
    if not pd.api.types.is_numeric_dtype(column):
        return _levels(column)
    values = column.to_numpy(float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
    distinct = np.unique(known)
    bottom, median, top = np.quantile(known, [0.01, 0.5, 0.99])
    amounts = len(distinct) > FEW_VALUES and top > 0 and np.mean(known < 0) < STRAY
    if amounts and top - median > LONG_TAIL * (median - max(bottom, 0)):
        return _compressed(values, known)
    reach = FAR_OUT * (top - bottom) or np.inf
    low, high = known[known >= bottom - reach].min(), known[known <= top + reach].max()
    positions, bins = values.clip(low, high), np.linspace(low, high, BINS + 1)
    step = least_step(distinct)
    if high - low <= 3 * FEW_VALUES * step:
        bins = whole_bins(low, high, step)
        if len(distinct) <= FEW_VALUES:
            positions = positions + step * _jitter(values)
    limits = padded(bins[0], bins[-1])
    ticks = np.array(MaxNLocator(4, steps=[1, 2, 5, 10], integer=bool((known % 1 == 0).all())).tick_values(*limits))
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    ticks = ticks[:: 1 + (sum(map(len, _short(ticks))) > TICK_CHARACTERS)]
    return Scale(positions, limits, ticks, _short(ticks), bins)


def least_step(distinct: Vector) -> float:
    return np.diff(distinct).min() if len(distinct) > 1 else 1.0


def whole_bins(low: float, high: float, step: float) -> Vector:
    """Edges of bins that each hold a whole number of steps, or counts and ratings would look like a comb."""
    width = step * np.ceil((high - low + step) / step / BINS)
    return np.arange(low - step / 2, high + width, width)


def padded(low: float, high: float) -> tuple[float, float]:
    margin = 0.04 * (high - low) or 1.0
    return low - margin, high + margin


def _compressed(values: Vector, known: Vector) -> Scale:
    """Logarithmic for large values and straight near zero, so that zeros stay on the chart."""
    unit = np.quantile(known[known > 0], 0.05)
    spread = _jitter(values) if (known % 1 == 0).all() else 0  # or counts would print on top of one another
    positions = np.arcsinh((values.clip(np.quantile(known, 0.01).clip(0)) + spread) / unit)
    low, high = np.nanmin(positions), np.nanmax(positions)
    limits = padded(low, high)
    powers = 10.0 ** np.arange(np.floor(np.log10(unit)), np.log10(known.max()) + 1)
    ticks: list[float] = []
    for tick in [0.0, *(powers if len(powers) > 3 else np.outer(powers, [1, 3]).flat)]:
        place = np.arcsinh(tick / unit)
        if limits[0] <= place <= limits[1] and (not ticks or place - np.arcsinh(ticks[-1] / unit) > (high - low) / 5):
            ticks.append(tick)
    marks = np.array(ticks)
    return Scale(positions, limits, np.arcsinh(marks / unit), _short(marks), np.linspace(low, high, BINS + 1))


def _dates(column: pd.Series) -> Scale:
    days = np.floor(as_numbers(column))
    low, high = padded(*np.nanquantile(days, [0, 1]))
    ticks, unit = np.array([0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high]), "M" if high - low > 365 else "D"
    labels = [str(np.datetime64(int(day), "D").astype(f"M8[{unit}]")) for day in ticks]
    return Scale(days, (low, high), ticks, labels, np.linspace(low, high, BINS + 1))


def _levels(column: pd.Series) -> Scale:
    codes, levels = pd.factorize(column, sort=True)
    positions = np.where(codes < 0, np.nan, codes + _jitter(codes))
    ticks = np.arange(len(levels), dtype=float)[:: 1 + len(levels) // 5]
    labels = [text(levels[int(tick)], 24 // len(ticks), 1) for tick in ticks]
    return Scale(positions, (-0.6, len(levels) - 0.4), ticks, labels, np.arange(len(levels) + 1) - 0.5)


def _jitter(values: Vector) -> Vector:
    """Seeded by the values: two columns shaken alike would turn each dot into a diagonal streak."""
    return np.random.default_rng(crc32(values.tobytes())).uniform(-0.25, 0.25, len(values))


def _short(ticks: Vector) -> list[str]:
    def one(tick: float) -> str:
        for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
            if abs(tick) >= size and (tick % (size / 10) == 0) and abs(ticks).max() >= 10_000:
                return numeral(tick / size, 6) + suffix
        return numeral(tick, 8, grouped=False)

    return [one(tick) for tick in ticks]
