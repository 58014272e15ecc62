"""The borders between segments, measured on dequantised rows.

Ratings, counts, flags, categories and piles of zeros leave empty space between rows of one and the same population.
Each repeated value is jittered over the interval it stands for, so that only the valleys between groups remain.

There are two ways to see a border. Along the line from one centroid to the other, rows thin out between two compact
groups, in any number of columns. Between groups of any shape, few rows have a near neighbour on the other side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from clusterlab.algorithms.fitting import first_duplicates
from clusterlab.core.geometry import nearest
from clusterlab.core.types import Labels, Mask, Matrix, Points, Rows, Vector
from clusterlab.data import View

MOST_DIMENSIONS = 20  # wider tables are read in their leading principal components
PILE_SHARE, PILE_HEIGHT = 0.05, 3  # a pile holds this share of the rows, and this many times its neighbouring values
LONGEST_STEP = 2.5  # in deviations: that of a flag which one row in five has
SCALE_STEPS = 12  # a number with no more values than this is a scale or a code, and a tall value is no pile
CHANCE_TIES = 0.05  # per row; where measurements would coincide less often, equal rows are copies

WIDTHS = np.array([1, 2, 3]) / 8  # of the bands in which rows are counted, as shares of the way across
CRESTS = np.linspace(0.25, 1.25, 5)  # where the fullest band is sought, from the border (0) to a centroid (1)
NEIGHBOURS = np.array([10, 20, 40])  # the sizes of neighbourhood in which links are counted
REACH = 1.3  # a link longer than this many typical neighbourhoods runs through background, and joins nothing
HOLLOW = 1.15  # a segment whose centroid is this much emptier than its typical row is bent, so no line describes it
MINGLED = 0.25  # nor does a line describe a border if it leaves this share of a segment on the wrong side
RESTATED = 0.1  # a discrete column draws a border by itself if the two sides share less than this of its levels
ADJACENT = 3  # each segment is compared with this many of its neighbours
TINY = 1e-250


@dataclass(frozen=True, eq=False)
class DiscreteColumn:
    """A column that sorts rows by itself: a category, a scale, a code, or being on a pile or off it."""

    name: str
    levels: Labels
    places: Mask  # the coordinates that it and its near-duplicates gave
    pile: bool = False


@dataclass(frozen=True, eq=False)
class Dequantised:
    """Jittered coordinates, and the discrete columns among them."""

    X: Matrix
    discrete: list[DiscreteColumn] = field(default_factory=list)
    axes: Matrix | None = None  # the principal components of a wide table

    def coordinates(self, without: Sequence[DiscreteColumn] = ()) -> Matrix:
        X = self.X * ~np.any([own.places for own in without], axis=0) if without else self.X
        return X if self.axes is None else X @ self.axes


def complete_rows(view: View) -> Rows:
    """The rows with no missing number, if they are the majority: imputed values land between groups."""
    complete = np.ones(len(view), bool)
    for column in view.dataset.building:
        if column.role == "number":
            complete &= ~np.isnan(column.ordered(view.dataset.table[column.name]))
    return np.flatnonzero(complete | (complete.mean() < 0.5))


def originals(points: Points) -> Rows:
    """For each row, the row that it is a copy of, or itself. Rows on a pile, or equal by chance, are not copies."""
    if points.units is not None:
        _, once, unit = np.unique(points.units, return_index=True, return_inverse=True)
        return once[originals(Points(points.X[once]))][unit]
    first, own = first_duplicates(points), np.arange(len(points))
    X = points.X[first == own]
    if len(X) == len(points):
        return own
    counts = (np.unique(column, return_counts=True)[1] for column in X.T)
    ties = len(X) * np.prod([count @ count / len(X) ** 2 for count in counts if len(count) > SCALE_STEPS])
    return np.where((ties < CHANCE_TIES) & (np.bincount(first)[first] < PILE_SHARE * len(points)), first, own)


def dequantise(view: View) -> Dequantised:
    rng = np.random.default_rng(0)  # how values were rounded is a fact of the table, so the study's seed has no say
    X = np.array(view.points.X, dtype=float)
    discrete, sources = [], np.array(view.preparation.sources)
    for own in view.dataset.building:
        column, places = view.dataset.table[own.name], sources == own.name
        if own.scale:  # its points are steps along one opinion, so a hollow among them is a valley like any other
            continue
        if own.role == "category" or column.nunique() <= SCALE_STEPS:
            block = [other.name for other in view.dataset.building if own.block and other.block == own.block]
            levels = pd.factorize(column, use_na_sentinel=False)[0]
            discrete.append(DiscreteColumn(own.name, levels, places | np.isin(sources, block)))
        elif own.period:  # along the circle, and not across it
            turned = pd.DataFrame({own.name: _jitter(own.ordered(column), rng)})
            X[:, places] = view.preparation.narrowed([own.name]).transform(turned)[:, : places.sum()]
        elif places.sum() == 1 and (piles := _piles(X[:, places.argmax()])).size:
            levels = (X[:, places] == piles) @ np.arange(1, len(piles) + 1)
            discrete.append(DiscreteColumn(own.name, levels, places, pile=True))
    X = np.column_stack([_jitter(column, rng) for column in X.T])
    X -= X.mean(axis=0)
    axes = np.linalg.eigh(X.T @ X)[1][:, -MOST_DIMENSIONS:] if X.shape[1] > MOST_DIMENSIONS else None
    return Dequantised(X, [own for own in discrete if own.levels.any()], axes)


def _piles(column: Vector) -> Vector:
    values, counts = np.unique(column, return_counts=True)
    padded = np.pad(counts, 1, constant_values=1)
    tall = (counts >= PILE_SHARE * len(column)) & (counts > PILE_HEIGHT * np.maximum(padded[:-2], padded[2:]))
    return values[tall & (len(values) > SCALE_STEPS)]


def _jitter(column: Vector, rng: np.random.Generator) -> Vector:
    values, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) in (1, len(column)):
        return column
    # Filling the long step to a rare value would drown the other columns in noise.
    steps = np.pad(np.diff(values), 1, mode="edge").clip(max=LONGEST_STEP * column.std())
    jittered = np.where(counts[level] > 1, column + rng.uniform(-steps[level], steps[level + 1]) / 2, column)
    piles = _piles(column)
    rest = column[~np.isin(column, piles)]
    for pile in piles:
        # A pile at one end stands for everything beyond that end: it becomes a tail as tall as the rest's bell.
        rows = column == pile
        offsets = rng.normal(size=rows.sum()) * min(rest.std() * rows.sum() / len(rest), column.std() / 2)
        if pile <= rest.min():
            jittered[rows] = np.quantile(rest, 0.25) - 2 * np.abs(offsets)
        elif pile >= rest.max():
            jittered[rows] = np.quantile(rest, 0.75) + 2 * np.abs(offsets)
        else:
            jittered[rows] = pile + offsets
    return jittered


@dataclass(frozen=True, eq=False)
class Border:
    """What lies between two clusters."""

    pair: tuple[int, int]
    valley: Rows  # rows in a band along the border, for each of WIDTHS; the same as `crest` if no line fits
    crest: Rows  # rows in the fullest such band, on the side where that is fewer
    links: Vector  # links across the border as a share of those across an arbitrary cut, for each of NEIGHBOURS
    inside: Vector  # the links across that cut
    restated: tuple[str, ...]  # columns that draw this border by themselves, and were left out of the counts


@dataclass(frozen=True, eq=False)
class _Segment:
    key: bytes
    rows: Rows
    centroid: Vector
    half: Mask  # an arbitrary cut through its middle
    radius: Vector  # of its typical neighbourhood, for each of NEIGHBOURS
    hollow: bool
    levels: Sequence[Vector]  # its share at each level of each discrete column


class NeighbourGraph:
    """The mutual nearest neighbours among some rows. It measures the borders of any clustering of them.

    Clusterings share the work on the segments that they have in common.
    """

    def __init__(self, rows: Dequantised) -> None:
        self.rows, self.X = rows, rows.coordinates()
        others, lengths = nearest(self.X, self.X, NEIGHBOURS[-1] + 1)
        others, lengths = others[:, 1:], lengths[:, 1:]  # each row finds itself first
        self.radii = lengths[:, np.minimum(NEIGHBOURS, lengths.shape[1]) - 1]
        # A link joins two rows that are each among the other's neighbours.
        starts, ranks = np.nonzero((lengths <= self.radii[others, -1]) & (others > np.arange(len(others))[:, None]))
        self.starts, self.ends, self.lengths = starts, others[starts, ranks], lengths[starts, ranks]
        self.scales = self.lengths[:, None] <= np.minimum(self.radii[self.starts], self.radii[self.ends])
        self._segments: dict[bytes, _Segment] = {}
        self._bands: dict[bytes, tuple[Rows, Rows]] = {}

    def borders(self, labels: Labels) -> list[Border]:
        """The borders between neighbouring clusters, enough to connect them all. No cluster may be empty."""
        segments = self._segments_of(labels)
        links = cache(lambda graph: graph.links(labels))
        found = []
        for a, b in _adjacent(links(self)[0], np.array([segment.centroid for segment in segments])):
            # In a fixed order, so that it makes no difference which clustering or thread asks first.
            first, second = sorted((segments[a], segments[b]), key=lambda segment: segment.key)
            restated = self._restating(first, second)
            key = first.key + second.key
            if key not in self._bands:
                if restated:
                    self._bands[key] = _count_bands(self.rows.coordinates(restated), first.rows, second.rows)
                elif first.hollow or second.hollow:
                    self._bands[key] = _level()
                else:
                    self._bands[key] = _count_bands(self.X, first.rows, second.rows)
            _, crossing, inside = links(self._continuous if restated else self)
            names = tuple(column.name for column in restated)
            found.append(Border((a, b), *self._bands[key], crossing[a, b], inside[a, b], names))
        return found

    def _restating(self, a: _Segment, b: _Segment) -> list[DiscreteColumn]:
        """The columns that a border must stand without: any piles that draw it, and the one other that does so best."""
        overlaps = np.array([np.minimum(p, q).sum() for p, q in zip(a.levels, b.levels, strict=True)])
        drawing = [self.rows.discrete[at] for at in overlaps.argsort(kind="stable") if overlaps[at] < RESTATED]
        return [column for column in drawing if column.pile] + [column for column in drawing if not column.pile][:1]

    @cached_property
    def _continuous(self) -> "NeighbourGraph":
        X = self.rows.coordinates(self.rows.discrete)
        # If every column is discrete, noise stands in for the rest, and shows no valley.
        return NeighbourGraph(Dequantised(X if X.any() else np.random.default_rng(0).random((len(X), 2))))

    def _segments_of(self, labels: Labels) -> list[_Segment]:
        return [self._segment(np.flatnonzero(labels == cluster)) for cluster in range(labels.max() + 1)]

    def _segment(self, rows: Rows) -> _Segment:
        key = blake2b(rows.tobytes(), digest_size=16).digest()
        if key not in self._segments:
            centroid = self.X[rows].mean(axis=0)
            offsets = self.X[rows] - centroid
            along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
            radius = _middle(self.radii[rows])
            around_centroid = np.sqrt(np.sort((offsets**2).sum(axis=1))[: NEIGHBOURS[0]][-1])
            levels = [
                np.bincount(column.levels[rows], minlength=column.levels.max() + 1) / len(rows)
                for column in self.rows.discrete
            ]
            hollow = bool(around_centroid > HOLLOW * radius[0])
            self._segments[key] = _Segment(key, rows, centroid, along > _middle(along), radius, hollow, levels)
        return self._segments[key]

    def links(self, labels: Labels) -> tuple[Matrix, Matrix, Matrix]:
        """For every two clusters: the number of links between them, `Border.links` and `Border.inside`."""
        segments = self._segments_of(labels)
        k, halves = len(segments), 2 * labels
        for segment in segments:
            halves[segment.rows] += segment.half
        cut = np.flatnonzero(halves[self.starts] != halves[self.ends])
        a, b, scales = labels[self.starts[cut]], labels[self.ends[cut]], self.scales[cut]
        radius = np.array([segment.radius for segment in segments])
        short = self.lengths[cut, None] <= REACH * np.maximum(radius[a], radius[b])

        def between(counted: Mask) -> Matrix:
            counts: Matrix = np.stack([np.bincount(a * k + b, one, k * k).reshape(k, k) for one in counted.T], axis=-1)
            return counts + counts.transpose(1, 0, 2)

        every = between(scales)
        own = every[np.arange(k), np.arange(k)] / 2
        inside = np.minimum(own[:, None], own)
        # A long border, as between two rings, would have more links than a cut across either side. The links
        # in the widest neighbourhoods show how long it is.
        shrink = np.minimum(inside / (inside[..., -1:] + 1), NEIGHBOURS / NEIGHBOURS[-1])
        expected = np.maximum(inside, every[..., -1:] * shrink)
        prior = NEIGHBOURS / 40  # so that no links, of few expected, is not taken for a gulf
        return every[..., -1], (between(scales & short) + prior) / (expected + prior), inside


def _adjacent(contact: Matrix, centroids: Matrix) -> list[tuple[int, int]]:
    first, second = np.triu_indices(len(centroids), 1)
    order = np.lexsort((((centroids[first] - centroids[second]) ** 2).sum(axis=1), -contact[first, second]))
    group, met, pairs = np.arange(len(centroids)), [0] * len(centroids), []
    for a, b in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if group[a] != group[b] or (contact[a, b] and min(met[a], met[b]) < ADJACENT):
            group[group == group[b]] = group[a]
            met[a], met[b] = met[a] + 1, met[b] + 1
            pairs.append((a, b))
    return pairs


def _count_bands(X: Matrix, a: Rows, b: Rows) -> tuple[Rows, Rows]:
    """`Border.valley` and `Border.crest`, along the direction that best tells `a` from `b` (Fisher's discriminant)."""
    if min(len(a), len(b)) < 3:
        return _level()
    both, share = np.concatenate([a, b]), len(a) / (len(a) + len(b))
    side = np.repeat([share - 1, share], [len(a), len(b)])
    members = X[both]
    origin = members.mean(axis=0)
    members -= origin
    scatter, pull = members.T @ members, side @ members
    within = np.maximum(scatter.diagonal() - pull**2 / (side @ side), 0) / len(both)
    ridge = len(scatter) * within + 1e-12 * scatter.trace() + TINY  # a row's worth of plain spread for each column
    whiten = np.linalg.inv(np.linalg.cholesky(scatter + np.diag(ridge))).T
    Z, direction = (X - origin) @ whiten, pull @ whiten
    along, leverage = Z @ direction, np.einsum("ij,ij->i", Z, Z)
    aside = leverage - along**2 / (direction @ direction + TINY)

    # Rows of other segments count too if they lie as near the line, or any wedge of one blob would show a valley.
    counted = aside <= np.sort(aside[both])[3 * len(both) // 4]
    counted[both] = True
    # Each member is placed by the direction that the others give (leave-one-out), or wide tables would show one too.
    own = np.minimum(leverage[both], 0.95)
    along[both] = (along[both] - own * side) / (1 - own)

    low, high = _middle(along[a]), _middle(along[b])
    border = np.sort(along[both])[len(a) - 1 : len(a) + 1].mean()
    if high <= low or (along[a] > border).sum() > MINGLED * min(len(a), len(b)):
        return _level()
    places = border + np.concatenate([[0], (low - border) * CRESTS, (high - border) * CRESTS])
    ordered, margins = np.sort(along[counted]), WIDTHS[:, None] * (high - low) / 2
    counts = ordered.searchsorted(places + margins) - ordered.searchsorted(places - margins)
    return counts[:, 0], counts[:, 1:].reshape(len(WIDTHS), 2, -1).max(axis=2).min(axis=1)


def _level() -> tuple[Rows, Rows]:
    return np.full(len(WIDTHS), 100), np.full(len(WIDTHS), 100)


def _middle(values: Matrix) -> Matrix:
    """The median, to within a row, at a fraction of np.median's overhead."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2]
