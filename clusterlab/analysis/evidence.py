"""The evidence on each candidate fit: its borders, its sizes, and whether other algorithms find it too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clusterlab.analysis.curves import is_trivial
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.separation import Separation, manner, neighbour_graph, separation
from clusterlab.analysis.sweep import MANY, Sweep
from clusterlab.core.threads import each
from clusterlab.core.types import Fit, Vector, adjusted_rand

BEST_OF_MANY = 3
STRAYS = 0.01  # the share of rows that a default recommendation may leave in no segment
OUTLIER_SHARE = 0.01  # a segment of no more may be nothing but outliers
WITNESSES = 3  # other algorithms
LOPSIDED = 0.5  # a segment of more than this share is "everyone else"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of one candidate fit."""

    spec: Spec
    fit: Fit
    separation: Separation
    support: float = 0.0  # how well other algorithms agree with it; measured only if it has valleys

    @property
    def k(self) -> int:
        return self.fit.k

    @property
    def shares(self) -> Vector:
        return self.fit.sizes / len(self.fit.labels)

    @property
    def strength(self) -> float:
        """The case for these being the table's own groups: about log(k) for k equal ones that nobody could miss."""
        return max(self.separation.score, 0) * self.support * min(1, (1 - float(self.shares.max())) / (1 - LOPSIDED))

    def agreement(self, other: "Evidence") -> float:
        return adjusted_rand(self.fit.labels, other.fit.labels)


def usable(fits: Fits, sweep: Sweep, specs: Iterable[Spec]) -> dict[Spec, Fit]:
    """The fits that are worth recommending. A requirement that none meets is waived."""
    fitted = {spec: fit for spec, fit in fits.run(specs).items() if fit.k > 1}
    requirements = (
        lambda _, fit: fit.k in sweep.k,
        lambda _, fit: not sweep.automatic or np.mean(fit.labels < 0) <= STRAYS,
        lambda spec, _: (
            not (sweep.automatic and fits.sample(spec).points.dissimilarity)
            or fits.algorithm(spec.algorithm).uses_dissimilarity
        ),
        lambda _, fit: not is_trivial(fit),
    )
    for met in requirements:
        fitted = {spec: fit for spec, fit in fitted.items() if met(spec, fit)} or fitted
    return fitted


def gather(fits: Fits, fitted: dict[Spec, Fit]) -> list[Evidence]:
    """The evidence on each of these fits, in their order."""
    fitted = _thinned(fits, fitted)
    graphs = {view: neighbour_graph(fits, view) for view in dict.fromkeys(map(fits.ground, fitted))}

    def judged(spec: Spec) -> Evidence:
        (rows, graph), fit = graphs[fits.ground(spec)], fitted[spec]
        return Evidence(spec, fit, separation(graph, fit.labels[rows], **manner(fit)))

    found = each(judged, fitted)
    return [replace(own, support=_support(own, found)) if own.separation.score > 0 else own for own in found]


def _support(candidate: Evidence, found: Sequence[Evidence]) -> float:
    """Any one algorithm can find valleys by chance. This is the mean adjusted Rand index of its best witnesses."""
    best: dict[str, float] = {}
    for other in found:
        if (name := other.spec.algorithm) != candidate.spec.algorithm and abs(other.k - candidate.k) <= 1:
            best[name] = max(best.get(name, 0), candidate.agreement(other))
    return float(np.mean(sorted(best.values())[-WITNESSES:])) if best else 1.0


def _thinned(fits: Fits, fitted: dict[Spec, Fit]) -> dict[Spec, Fit]:
    """Borders grow with k, so of the fits with many clusters only each algorithm's most compact few are kept."""
    many = fits.score("calinski_harabasz", [spec for spec, fit in fitted.items() if fit.k > MANY])
    ranked = sorted(many, key=lambda spec: -np.nan_to_num(many[spec].value))
    names = {spec.algorithm for spec in many}
    surplus = {spec for name in names for spec in [s for s in ranked if s.algorithm == name][BEST_OF_MANY:]}
    return {spec: fit for spec, fit in fitted.items() if spec not in surplus}
