"""Does a partition follow the valleys in the data? One number says so, for any algorithm and any k.

Each border counts in proportion to how much of the table it divides: for the partition if rows thin out along it,
against if they do not. So the best partition is the finest one whose borders are all valleys.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, entr, ndtri

from clusterlab.analysis.borders import NEIGHBOURS, Border, Survey
from clusterlab.analysis.fits import Fits
from clusterlab.analysis.stability import sample
from clusterlab.analysis.terrain import measured_rows, terrain
from clusterlab.core.geometry import nearest
from clusterlab.core.types import Fit, Labels, Matrix, Rows, Vector

MOST_ROWS = 5000
LEAST_EXTENT = 0.15  # valleys that set apart less than about 4% of the rows leave one population
NATURAL_SHARE = 0.85  # of a natural division runs through valleys: one weak border among many does not spoil it
DIP = 0.7  # a valley holds less than this share of its crest; a bend or a corner in one population dips less
# Standard errors by which a dip must exceed that. A method that puts borders wherever rows are thinnest finds
# deeper dips by chance than one whose borders follow from centres.
CHANCE, CHANCE_IF_SOUGHT = 1.25, 3.0
SURE = 1.5  # and this many more leave no doubt
# Links must fall by this many powers of ten, and by more where chance gaps sever them easily: by
# FRAGILE / sqrt(links * neighbours), which is about 2 along a thin curve in the smallest neighbourhoods.
THIN, FRAGILE = 0.4, 35
THINNER = 0.15  # and this much further leaves no doubt
HALVED = 0.5  # borders pool their dips only if their links are this few: slight dips add up along a bent shape too
LEAST_STAKE = 0.05  # however few rows a border divides, a sure one earns about this and a doubtful one pays it
CLEANNESS = 0.3  # the part of a valley's worth that depends on how empty it is, which tells better borders from worse


@dataclass(frozen=True)
class Valley:
    """A border, judged."""

    pair: tuple[int, int]
    evidence: float  # from -1, surely no valley, to 1, surely one
    fullness: float  # how crowded the border is against the segments themselves, from 0 to 1
    switches: tuple[str, ...]
    weight: float = 0.0  # how much of the table it divides: the entropy that is lost without it

    @property
    def real(self) -> bool:
        return self.evidence > 0

    @property
    def worth(self) -> float:
        stake = max(self.weight, LEAST_STAKE) * (1 - CLEANNESS * self.fullness**0.5) if self.real else self.weight
        return stake * self.evidence - LEAST_STAKE * (1 - self.evidence)


@dataclass(frozen=True)
class Division:
    """The k - 1 weakest borders that connect a partition's clusters, weakest first."""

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
    def share(self) -> float:
        """The part of the division that runs through valleys."""
        return self.extent / (sum(valley.weight for valley in self.valleys) or 1)


def survey(fits: Fits) -> tuple[Rows, Survey]:
    """The rows on which borders are measured, and their survey. It is large, and quick to redo, so it is not kept."""
    rows = sample(fits, MOST_ROWS)
    rows = rows[measured_rows(fits.features.take(rows))]
    return rows, Survey(terrain(fits.features.take(rows)))


def seeks_gaps(partition: Fit) -> bool:
    return partition.centres is None and partition.mixture is None


def divide(survey: Survey, labels: Labels, *, sought: bool, pooled: bool = False) -> Division:
    """Judge the borders between `labels`, which cover the survey's rows.

    `sought` says that the algorithm looked for gaps. With `pooled`, borders with too few rows to be sure of are
    also tested together, which is fair only for a partition that was not picked for its valleys.
    """
    noise = labels < 0
    if noise.all():
        return Division(())
    if noise.any():  # rows left out would otherwise pass for a gap
        labels = labels.copy()
        labels[noise] = labels[~noise][nearest(survey.X[noise], survey.X[~noise])[0][:, 0]]
    names, clusters = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        return Division(())
    found = weigh(survey.borders(clusters), np.bincount(clusters[~noise]) / len(labels), sought, pooled)
    return Division(tuple(replace(v, pair=(int(names[v.pair[0]]), int(names[v.pair[1]]))) for v in found))


def weigh(borders: Sequence[Border], shares: Vector, sought: bool, pooled: bool) -> list[Valley]:
    valley, crest = np.array([b.valley for b in borders]), np.array([b.crest for b in borders])
    links, inside = np.array([b.links for b in borders]), np.array([b.inside for b in borders])
    chance = CHANCE_IF_SOUGHT if sought else CHANCE
    straight = (_significance(valley, crest) - chance) / SURE
    needed = np.maximum(THIN, FRAGILE / np.sqrt((inside + 1) * NEIGHBOURS))
    curved = ((-np.log10(links) - needed) / THINNER).max(axis=1)
    evidence = np.maximum(straight, curved).clip(-1, 1)
    dips = (valley[:, 1] + 0.5) / (crest[:, 1] + 0.5)
    fullness = np.minimum(dips, np.where(curved > 0, links[:, 1], 1)).clip(max=1)

    weakest, weights = _join(borders, np.lexsort((-fullness, evidence)), shares)
    doubtful = weakest[evidence[weakest] < 1]
    if pooled and len(doubtful) > 1 and links[doubtful, 1].clip(max=1).mean() < HALVED:
        together = (_significance(valley[doubtful].sum(axis=0), crest[doubtful].sum(axis=0)) - chance) / SURE
        dipping = doubtful[(valley[doubtful] < DIP * crest[doubtful]).any(axis=1)]
        evidence[dipping] = np.maximum(evidence[dipping], together.clip(max=1))
    return [
        Valley(borders[i].pair, float(evidence[i]), float(fullness[i]), borders[i].switches, weight)
        for i, weight in zip(weakest, weights, strict=True)
    ]


def _significance(valley: Rows, crest: Rows) -> Matrix:
    """Standard errors by which the valley is under DIP of the crest, at the most telling width (a binomial test)."""
    return -ndtri(bdtr(valley, valley + crest, DIP / (1 + DIP)).clip(1e-12, 1 - 1e-12).min(axis=-1))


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
