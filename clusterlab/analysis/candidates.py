"""The fits that a recommendation chooses among, each with the evidence on its borders."""

from dataclasses import dataclass, replace

import numpy as np

from clusterlab import scores
from clusterlab.analysis.curves import is_trivial
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.sweep import MANY, Sweep, variants
from clusterlab.analysis.valleys import Division, divide, seeks_gaps, survey
from clusterlab.core.threads import each
from clusterlab.core.types import Fit

BEST_OF_MANY = 3
NEAR_IDENTICAL = 0.95  # adjusted Rand index
STRAYS = 0.01  # the share of rows that a default recommendation may leave in no segment


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit and its borders."""

    spec: Spec
    partition: Fit
    division: Division

    @property
    def k(self) -> int:
        return self.partition.k

    @property
    def score(self) -> float:
        return self.division.score

    @property
    def smallest(self) -> float:
        return float(self.partition.sizes.min() / len(self.partition.labels))

    @property
    def largest(self) -> float:
        return float(self.partition.sizes.max() / len(self.partition.labels))

    @property
    def centred(self) -> bool:
        return self.partition.centres is not None

    def agreement(self, other: "Candidate") -> float:
        return scores.adjusted_rand(self.partition.labels, other.partition.labels)

    def resembles(self, other: "Candidate") -> bool:
        return self.agreement(other) >= NEAR_IDENTICAL


def candidates(fits: Fits, sweep: Sweep) -> list[Candidate]:
    """Every fit worth recommending, in the sweep's order. A requirement that no fit meets is waived."""
    specs = [*sweep.specs, *variants(sweep)]
    fitted = {spec: partition for spec, partition in fits.run(specs).items() if partition.k > 1}
    if not fitted:
        raise fits.no_groups(next(filter(fits.failure, sweep.specs), sweep.specs[0]))
    requirements = (
        lambda _, partition: partition.k in sweep.k,
        lambda _, partition: not sweep.automatic or np.mean(partition.labels < 0) <= STRAYS,
        lambda spec, _: (
            not (sweep.automatic and fits.points.dissimilarity) or fits.algorithm(spec.algorithm).uses_dissimilarity
        ),
        lambda _, partition: not is_trivial(partition),
    )
    for met in requirements:
        fitted = {spec: partition for spec, partition in fitted.items() if met(spec, partition)} or fitted
    fitted = _thinned(fits, fitted)

    rows, surveyed = survey(fits)

    def judged(spec: Spec) -> Candidate:
        partition = fitted[spec]
        division = fits.once(
            ("division", spec), lambda: divide(surveyed, partition.labels[rows], sought=seeks_gaps(partition))
        )
        return Candidate(spec, partition, division)

    return each(judged, fitted)


def pooled(fits: Fits, candidate: Candidate) -> Candidate:
    """The candidate with its doubtful borders tested together."""
    if not candidate.centred or sum(valley.evidence < 1 for valley in candidate.division.valleys) < 2:
        return candidate
    rows, surveyed = survey(fits)
    return replace(candidate, division=divide(surveyed, candidate.partition.labels[rows], sought=False, pooled=True))


def _thinned(fits: Fits, fitted: dict[Spec, Fit]) -> dict[Spec, Fit]:
    """Borders grow with k, so of the fits with many clusters only each algorithm's most compact few are kept."""
    many = fits.score("calinski_harabasz", [spec for spec, partition in fitted.items() if partition.k > MANY])
    ranked = sorted(many, key=lambda spec: -np.nan_to_num(many[spec].value))
    names = {spec.algorithm for spec in many}
    surplus = {spec for name in names for spec in [s for s in ranked if s.algorithm == name][BEST_OF_MANY:]}
    return {spec: partition for spec, partition in fitted.items() if spec not in surplus}
