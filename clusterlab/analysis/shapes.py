"""Each segment's curve along a series, and the shape that it has."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from clusterlab.analysis.assignment import clusters
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.settings import Method
from clusterlab.core.types import Labels, Mask, Vector
from clusterlab.data.dataset import Dataset
from clusterlab.data.encoder import SAMPLE
from clusterlab.data.privacy import blurred, disclosable, people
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
    """Shape (periods, segments), for the segments of enough people. A "share" is an index: a row averages 100."""

    series: Series
    method: Method | None  # how each row was compared with itself
    mean: pd.DataFrame
    low: pd.DataFrame  # the quartiles
    high: pd.DataFrame
    overall: Vector
    levels: dict[int, float]  # the median of the rows' averages, in the original units; none if those are all 0
    shared: bool  # all segments follow much the same curve, so their shapes are those of their departures from it
    shapes: dict[int, Shape]


def curves(fits: Fits, choice: Choice, fewest: int) -> list[Curves]:
    """For each series that builds the segments."""
    dataset = fits.view(choice.spec).dataset
    blocks = dict.fromkeys(c.block for c in dataset.columns if c.form == "series" and c.use == "builds")
    found = (Series.of([c.name for c in dataset.columns if c.block == block], block or "") for block in blocks)
    return [_along(own, dataset, choice.relabel(clusters(fits, choice.spec)), fewest) for own in found if own]


def _along(series: Series, dataset: Dataset, labels: Labels, fewest: int) -> Curves:
    columns = {column.name: column for column in dataset.columns}
    method = columns[series.columns[0]].within
    rows = (np.arange(len(dataset)) if dataset.drawn is None else dataset.drawn)[:SAMPLE]
    raw = pd.DataFrame({name: columns[name].ordered(dataset.table[name].take(rows)) for name in series.columns}, rows)
    raw, who = raw.dropna(how="all"), people(dataset)
    described, covered = disclosable(labels[raw.index], who[raw.index], labels.max() + 1, fewest)
    raw = raw[covered[labels[raw.index]] | ~described.any()]
    (values, flat), labels, who = values_of(raw), labels[raw.index], who[raw.index]
    shown = (relative(method, values, flat) if method else values) * (100 * raw.shape[1] if method == "share" else 1)
    members = {int(segment): labels == segment for segment in np.flatnonzero(described[:-1])}

    def quantile(of: Vector, own: Mask, share: float) -> float:
        return blurred(float(np.quantile(of[own], share)), of[own], who[own])

    mean = pd.DataFrame({segment: shown[own].mean(axis=0) for segment, own in members.items()}, raw.columns)
    low, high = (
        pd.DataFrame({at: [quantile(of, own, share) for of in shown.T] for at, own in members.items()}, raw.columns)
        for share in (0.25, 0.75)
    )
    overall, shares = shown.mean(axis=0), np.array([own.mean() for own in members.values()])
    shared = bool(overall.var() > SHARED * mean.sub(overall, axis=0).var() @ shares)
    drawn = mean.sub(overall * shared, axis=0)
    swing = np.sqrt(drawn.var() @ shares)
    # Rows that follow the shared curve have a pattern, however little they depart from it.
    scatters = {at: shown[own].var(axis=0).mean() for at, own in members.items()}
    scatters = {at: 0 if shared and mean[at].var() >= FAINT * own else own for at, own in scatters.items()}
    shapes = {at: shape(drawn[at].to_numpy(), swing, scatters[at]) for at in members}
    averages = values.mean(axis=1)
    standardised = abs(averages).max() < values.std() / 100
    levels = {segment: quantile(averages, own, 0.5) for segment, own in members.items() if not standardised}
    return Curves(series, method, mean, low, high, overall, levels, shared, shapes)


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
