"""Each segment's curve along a series, and the shape that it has."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from clusterlab.analysis.assignment import clusters
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.settings import Method
from clusterlab.core.types import Mask, Vector
from clusterlab.data.encoder import FEWEST_ROWS, SAMPLE
from clusterlab.data.series import Series
from clusterlab.data.within import relative, values_of

TREND = 0.75  # of a curve's variance, that a straight line explains
FLAT = 0.25  # of the segments' usual swing
TOP = 0.75  # of a curve's range: where its peak begins
SMOOTHED = 50  # a curve is smoothed over this fraction of its length, so a short one hardly at all
SHARED = 2  # times the variance of the departures from the overall curve
FAINT = 0.1  # of its members' variance about it: a curve with less is not the shape of any of them


@dataclass(frozen=True, eq=False)
class Shape:
    kind: Literal["steady", "irregular", "rising", "falling", "peak", "dip"]
    high: Mask  # the periods near its highest
    low: Mask
    smooth: Vector


@dataclass(frozen=True, eq=False)
class Curves:
    """Shape (periods, segments), for the segments of five rows or more. A "share" is an index: a row averages 100."""

    series: Series
    method: Method | None  # how each row was compared with itself
    mean: pd.DataFrame
    low: pd.DataFrame  # the quartiles
    high: pd.DataFrame
    overall: Vector
    levels: dict[int, float]  # the median of the rows' averages, in the original units; none if those are all 0
    shared: bool  # all segments follow much the same curve, so their shapes are those of their departures from it
    shapes: dict[int, Shape]


def curves(fits: Fits, choice: Choice) -> list[Curves]:
    """For each series that builds the segments."""
    dataset, found = fits.view(choice.spec).dataset, []
    blocks = {c.block: c.within for c in dataset.columns if c.form == "series" and c.use == "builds"}
    for block, method in blocks.items():
        members = {column.name: column for column in dataset.columns if column.block == block}
        if (series := Series.of(list(members), block or "")) is None:
            continue
        rows = (np.arange(len(dataset)) if dataset.drawn is None else dataset.drawn)[:SAMPLE]
        raw = pd.DataFrame({name: members[name].ordered(dataset.table[name].take(rows)) for name in series.columns})
        known = raw.notna().any(axis=1).to_numpy()
        (values, flat), rows = values_of(raw[known]), rows[known]
        shown = relative(method, values, flat) if method else values
        shown = shown * (100 * len(series.columns) if method == "share" else 1)
        labels = choice.relabel(clusters(fits, choice.spec))[rows]
        sizes = pd.Series(rows).groupby(labels).nunique()
        sizes = sizes[(sizes >= FEWEST_ROWS) & (sizes.index >= 0)]
        groups = pd.DataFrame(shown, columns=series.columns).groupby(labels)
        mean, low, high = (own.loc[sizes.index].T for own in (groups.mean(), *map(groups.quantile, (0.25, 0.75))))
        overall = shown.mean(axis=0)
        shared = bool(overall.var() > SHARED * (mean.sub(overall, axis=0).var() * sizes).sum() / len(rows))
        drawn = mean.sub(overall * shared, axis=0)
        scatter, swing = groups.var().mean(axis=1), np.sqrt((drawn.var() * sizes).sum() / len(rows))
        shapes = {int(own): shape(drawn[own].to_numpy(), swing, scatter[own]) for own in mean}
        averages = pd.Series(values.mean(axis=1))
        standardised = averages.abs().max() < values.std() / 100
        levels = {} if standardised else averages.groupby(labels).median()[sizes.index].to_dict()
        found.append(Curves(series, method, mean, low, high, overall, levels, shared, shapes))
    return found


def shape(curve: Vector, swing: float = 0, scatter: float = 0) -> Shape:
    """`swing` is a usual curve's standard deviation, and `scatter` the variance of rows about this one."""
    smooth = gaussian_filter1d(curve, len(curve) / SMOOTHED, mode="nearest")
    height = (smooth - smooth.min()) / (np.ptp(smooth) or 1)
    ends = height >= TOP, height <= 1 - TOP, smooth
    if curve.var() < FAINT * scatter and scatter > swing**2:
        return Shape("irregular", *ends)
    if curve.std() <= FLAT * swing or not np.ptp(smooth):
        return Shape("steady", *ends)
    if (trend := np.corrcoef(smooth, np.arange(len(smooth)))[0, 1]) ** 2 >= TREND:
        return Shape("rising" if trend > 0 else "falling", *ends)
    return Shape("dip" if np.median(height) >= TOP else "peak", *ends)
