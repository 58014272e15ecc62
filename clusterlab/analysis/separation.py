"""The separation score: does a clustering follow the valleys in the data? It serves any algorithm and any k.

Each border counts in proportion to how much of the table it divides: for the clustering if rows thin out along it,
against if they do not. So the best clustering is the finest one whose borders are all valleys. docs/verdict.md gives
the formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, entr, ndtri

from clusterlab.analysis.borders import NEIGHBOURS, Border, NeighbourGraph, complete_rows, dequantise, originals
from clusterlab.analysis.fits import Fits
from clusterlab.analysis.stability import subsample
from clusterlab.core.geometry import nearest
from clusterlab.core.types import Fit, Labels, Matrix, Rows, Vector

MOST_ROWS = 5000
LEAST_EXTENT = 0.15  # valleys that set apart less than about 4% of the rows leave one population
NATURAL_SHARE = 0.85  # of a natural clustering runs through valleys: one weak border among many does not spoil it
DIP = 0.7  # a valley holds less than this share of its crest; a bend or a corner in one population dips less
# Standard errors by which a dip must exceed that. A method that puts borders wherever rows are thinnest finds
# deeper dips by chance than one whose borders follow from centroids.
CHANCE, CHANCE_IF_SOUGHT = 1.25, 3.0
SURE = 1.5  # and this many more leave no doubt
# Links must fall by this many powers of ten, and by more where chance holes sever them easily: by
# FRAGILE / sqrt(links * neighbours), which is about 2 along a thin curve in the smallest neighbourhoods.
THIN, FRAGILE = 0.4, 35
THINNER = 0.15  # and this much further leaves no doubt
HALVED = 0.5  # borders pool their dips only if their links are this few: slight dips add up along a bent shape too
LEAST_STAKE = 0.05  # however few rows a border divides, a sure one earns about this and a doubtful one pays it
POOLED_K, POOLED_ROWS = 8, 25  # with more segments, or fewer rows in each, any shape has dips to pool


@dataclass(frozen=True)
class Valley:
    """A border, judged."""

    pair: tuple[int, int]
    evidence: float  # from -1, surely no valley, to 1, surely one
    fullness: float  # how crowded the border is against the segments themselves, from 0 to 1
    restated: tuple[str, ...]  # the discrete columns that draw it by themselves
    weight: float = 0.0  # how much of the table it divides: the entropy that is lost without it

    @property
    def real(self) -> bool:
        return self.evidence > 0

    @property
    def worth(self) -> float:
        """Its term in the separation score."""
        stake = max(self.weight, LEAST_STAKE) * (1 - self.fullness) if self.real else self.weight
        return stake * self.evidence - LEAST_STAKE * (1 - self.evidence)


@dataclass(frozen=True)
class Separation:
    """The k - 1 weakest borders that connect a clustering's clusters, weakest first."""

    valleys: tuple[Valley, ...]

    @property
    def score(self) -> float:
        """Above 0 if on balance the borders are valleys; about log(k) for k equal groups with nothing between them."""
        return sum(valley.worth for valley in self.valleys)

    @property
    def real(self) -> int:
        return sum(valley.real for valley in self.valleys)

    @property
    def extent(self) -> float:
        """How much of the table the valleys divide."""
        return sum(valley.weight for valley in self.valleys if valley.real)

    @property
    def fullness(self) -> float:
        """How crowded its borders are on average."""
        return sum(v.weight * v.fullness for v in self.valleys) / (sum(v.weight for v in self.valleys) or 1)

    @property
    def share(self) -> float:
        """The part of the clustering's entropy that runs through valleys."""
        return self.extent / (sum(valley.weight for valley in self.valleys) or 1)


def neighbour_graph(fits: Fits, name: str) -> tuple[Rows, NeighbourGraph]:
    """The rows on which a view's borders are measured, and their graph, which is too large to keep."""
    view = fits.sample_of(name)
    rows = subsample(fits, MOST_ROWS, view.points.independent)
    rows = rows[np.sort(np.unique(originals(view.points)[rows], return_index=True)[1])]
    rows = rows[complete_rows(view.take(rows))]
    return rows, NeighbourGraph(dequantise(view.take(rows)))


def manner(fit: Fit) -> dict[str, bool]:
    """How `separation` should judge a fit. Borders that follow from no rule may lie anywhere, so they were sought."""
    few = fit.k <= min(POOLED_K, len(fit.labels) / POOLED_ROWS)
    return {"sought": fit.rule is None, "pooled": fit.centred and few}


def separation(graph: NeighbourGraph, labels: Labels, *, sought: bool, pooled: bool = False) -> Separation:
    """Judge the borders between `labels`, which cover the graph's rows.

    `sought` says that the algorithm looked for valleys. With `pooled`, borders with too few rows to be sure of are
    also tested together, which is fair only for a clustering that was not picked for its valleys.
    """
    noise = labels < 0
    if noise.all():
        return Separation(())
    if noise.any():  # rows left out would otherwise pass for a valley
        labels = labels.copy()
        labels[noise] = labels[~noise][nearest(graph.X[noise], graph.X[~noise])[0][:, 0]]
    names, clusters = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        return Separation(())
    found = weigh(graph.borders(clusters), np.bincount(clusters[~noise]) / len(labels), sought, pooled)
    return Separation(tuple(replace(v, pair=(int(names[v.pair[0]]), int(names[v.pair[1]]))) for v in found))


def weigh(borders: Sequence[Border], shares: Vector, sought: bool, pooled: bool) -> list[Valley]:
    """Judge each border, and keep the weakest that connect the clusters, whose `shares` of the rows weight them."""
    valley, crest = np.array([b.valley for b in borders]), np.array([b.crest for b in borders])
    links, inside = np.array([b.links for b in borders]), np.array([b.inside for b in borders])
    chance = CHANCE_IF_SOUGHT if sought else CHANCE
    straight, curved = dip_evidence(valley, crest, chance), link_evidence(links, inside)
    evidence = np.maximum(straight, curved).clip(-1, 1)
    dips = (valley[:, 1] + 0.5) / (crest[:, 1] + 0.5)
    fullness = np.minimum(dips, np.where(curved > 0, links[:, 1], 1)).clip(max=1)

    weakest, weights = _join(borders, np.lexsort((-fullness, evidence)), shares)
    doubtful = weakest[evidence[weakest] < 1]
    if pooled and len(doubtful) > 1 and links[doubtful, 1].clip(max=1).mean() < HALVED:
        together = dip_evidence(valley[doubtful].sum(axis=0), crest[doubtful].sum(axis=0), chance)
        dipping = doubtful[(valley[doubtful] < DIP * crest[doubtful]).any(axis=1)]
        evidence[dipping] = np.maximum(evidence[dipping], together.clip(max=1))
        if together >= 1:  # the rest are then no evidence against
            evidence[doubtful] = evidence[doubtful].clip(0)
    return [
        Valley(borders[i].pair, float(evidence[i]), float(fullness[i]), borders[i].restated, weight)
        for i, weight in zip(weakest, weights, strict=True)
    ]


def dip_evidence(valley: Rows, crest: Rows, chance: float) -> Vector:
    """A binomial test that the valley holds under DIP of the crest, at the most telling width. 1 leaves no doubt."""
    errors = -ndtri(bdtr(valley, valley + crest, DIP / (1 + DIP)).clip(1e-12, 1 - 1e-12).min(axis=-1))
    return (errors - chance) / SURE


def link_evidence(links: Matrix, inside: Matrix) -> Vector:
    """How far the links across a border fall short, in the most telling neighbourhood. 1 leaves no doubt."""
    needed = np.maximum(THIN, FRAGILE / np.sqrt((inside + 1) * NEIGHBOURS))
    return ((-np.log10(links) - needed) / THINNER).max(axis=-1)


def _join(borders: Sequence[Border], order: Rows, shares: Vector) -> tuple[Rows, list[float]]:
    """Join clusters across their borders in `order` until one is left: the borders used, and the entropy each held."""
    group, used, weights = np.arange(len(shares)), [], []
    for position in order:
        a, b = (group == group[cluster] for cluster in borders[position].pair)
        if not (a & b).any():
            p, q = shares[a].sum(), shares[b].sum()
            group[b] = group[a][0]
            used.append(position)
            weights.append(float(entr(p) + entr(q) - entr(p + q)))
    return np.array(used), weights
