"""Which fit to use.

1. The strongest candidate is the table's own groups. If the evidence is clear, they are the answer.
2. So are fainter groups that pass the verdict's tests, unless the table has more to say than they do.
3. Where there may be more groups than were tried, look further.
4. Otherwise cut the table into workable segments: five, or as many classes as a small table supports by BIC.
5. Give up that number only for one that is clearly more stable, or that keeps to the size limits.
6. Of fits that are near-identical or nearly as strong, take the one that is simplest to explain and apply.

benchmarks/ablation.py shows what each rule is worth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clusterlab.analysis.evidence import Evidence, gather, usable
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.separation import LEAST_EXTENT, NATURAL_SHARE
from clusterlab.analysis.stability import STABLE, bootstrap, comes_back
from clusterlab.analysis.sweep import MANY, Sweep, contenders, count_rows, spec_for
from clusterlab.analysis.verdict import valleys_are_real
from clusterlab.core.cache import cached
from clusterlab.core.types import Fit
from clusterlab.data.views import LEVELS, MAIN_VIEW, RANKS

CLEAR = 0.35  # in strength; two equal groups with nothing between them have 0.69
HANDFUL = 4  # columns; a table with more has more to say than a few faint groups can
EMPTY = 0.1  # the fullness under which a valley is a gulf
CROWDED, FURTHEST = 8, 60  # clear groups: so many may be merges of more than were tried, which are sought this far
WORKABLE = 5  # segments: fewer say little more than high and low, and more do not come back on other samples
SMALL = 1000  # rows; with more, BIC goes on finding classes in any real table
LEAN = 0.15  # the stability that a segment more or fewer than the aim must gain. Chasing less makes the answer flip.
CLOSE = 0.85  # of the best strength
NEAR_IDENTICAL = 0.95  # adjusted Rand index


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The fit to use, with the evidence."""

    spec: Spec
    evidence: Sequence[Evidence]
    groups: Evidence | None  # the strongest candidate, if any has valleys
    line: Sequence[Spec]  # the fits along k among which a workable answer was sought; none if `groups` won
    classes: int | None = None  # the number that BIC supports, if that was the aim
    most: int = 0  # the largest k that was tried

    @property
    def aim(self) -> int:
        return self.classes or WORKABLE


@cached
def recommend(fits: Fits, sweep: Sweep) -> Recommendation:
    fitted = usable(fits, sweep, contenders(fits, sweep))
    if not fitted:
        raise fits.no_groups(next(filter(fits.failure, sweep.specs), sweep.specs[0]))
    found, most = gather(fits, fitted), sweep.k[-1]
    groups = _strongest(fits, found)
    if further := _further(fits, sweep, groups):
        found, most = [*found, *further], max(own.k for own in further)
        groups = _strongest(fits, [own for own in found if own.k <= sweep.k[-1] or _is_clean(own)])
    if groups and (groups.strength >= CLEAR or (not _is_wide(fits) and _is_real(fits, groups))):
        return Recommendation(groups.spec, found, groups, (), most=most)
    line, classes = _line(fits, sweep, fitted)
    spec = _workable(fits, line, classes or WORKABLE)
    if sweep.view is None and (spec.algorithm, spec.view) == ("kmeans", MAIN_VIEW) and fits.views.has_ranks:
        ranked = list(fits.run([replace(spec, view=RANKS)]))  # a few extreme values can unsettle a small table
        spec = next((own for own in (spec, *ranked) if _serves(fits, own)), spec)
    if groups and groups.separation.fullness < EMPTY and _stability(fits, spec) < STABLE and _is_real(fits, groups):
        return Recommendation(groups.spec, found, groups, (), most=most)
    return Recommendation(spec, found, groups, list(line), classes, most)


def best_of(fits: Fits, sweep: Sweep) -> Spec:
    """The fit to use, of a sweep that the analyst has narrowed. If only one is left, nothing else is tried."""
    only = len(sweep.specs) == 1 and (sweep.view or sweep.specs[0].algorithm != "kmeans")
    return sweep.specs[0] if only else recommend(fits, sweep).spec


def recommend_if_any(fits: Fits, sweep: Sweep) -> Recommendation | None:
    """None where the sweep finds no groups, which need not stop an analyst who has found some."""
    found = fits.run(contenders(fits, sweep))
    return recommend(fits, sweep) if any(fit.k > 1 for fit in found.values()) else None


def _strongest(fits: Fits, found: Sequence[Evidence]) -> Evidence | None:
    found = [
        own
        for own in found
        if own.strength > 0 and own.separation.extent >= LEAST_EXTENT and fits.limits.required(own.shares)
        if own.spec.view != LEVELS  # latent classes are counted by BIC
    ]
    if not found:
        return None
    best = max(found, key=lambda own: (round(own.strength, 9), -own.k))
    if best.fit.rule is None:  # its borders were sought, which flatters them
        close = (own for own in found if own.fit.centred and own.strength >= CLOSE * best.strength)
        best = max(close, key=lambda own: own.strength, default=best)
    alike = (own for own in found if own.k == best.k and own.agreement(best) >= NEAR_IDENTICAL)
    # Centroids explain a segment and assign new rows exactly; another rule at least assigns them exactly.
    return max(
        [best, *(own for own in alike if own.separation.real >= best.separation.real)],
        key=lambda own: (own.fit.centred, own.fit.rule is not None, not fits.algorithm(own.spec.algorithm).slow),
    )


def _is_real(fits: Fits, groups: Evidence) -> bool:
    return valleys_are_real(fits, fits.choice(groups.spec))


def _serves(fits: Fits, spec: Spec) -> bool:
    fit = fits.fit(spec)
    return fits.limits.required(fit.sizes / len(fit.labels)) and comes_back(fits, fits.choice(spec))


def _is_wide(fits: Fits) -> bool:
    return len(fits.sample_of().dataset.building) > HANDFUL


def _is_clean(own: Evidence) -> bool:
    return own.separation.real == own.k - 1 and own.separation.fullness < EMPTY


def _further(fits: Fits, sweep: Sweep, groups: Evidence | None) -> list[Evidence]:
    """The evidence on more segments than the sweep has, if it finds many groups or a density method counts more."""
    if not sweep.open_ended:
        return []
    top, free = sweep.k[-1], fits.run(spec for spec in sweep.specs if spec.k is None)
    many = gather(fits, {spec: fit for spec, fit in free.items() if top < fit.k <= FURTHEST})
    counted = max((own.k for own in many if own.separation.share >= NATURAL_SHARE), default=0)
    if not counted and (groups is None or groups.k < CROWDED):
        return []
    ks = tuple(range(top + 1, min(max(MANY, counted + 3), count_rows(fits)[1] // 5) + 1))
    view = groups.spec.view if groups else sweep.view or MAIN_VIEW
    quick = [name for name in sweep.algorithms if name in ("kmeans", "ward", "average", "hdbscan")]
    specs = dict.fromkeys(spec_for(fits, sweep, name, k, view) for name in quick for k in ks)
    fitted = usable(fits, replace(sweep, k=ks), specs)
    return gather(fits, {spec: fit for spec, fit in fitted.items() if fit.k in ks})


def _line(fits: Fits, sweep: Sweep, fitted: dict[Spec, Fit]) -> tuple[dict[Spec, Fit], int | None]:
    """The fits along k from which a workable answer comes, and the number of classes to aim at if BIC gives one."""
    own = {spec: fit for spec, fit in fitted.items() if spec.view == (sweep.view or MAIN_VIEW)} or fitted
    if all(fit.bic is not None for fit in own.values()):  # the user asked for a model, so it counts for itself
        best = min(own, key=lambda spec: own[spec].bic or 0)
        return {best: own[best]}, own[best].k
    dataset, free = fits.sample_of().dataset, sweep.view is None
    numbers, categories = (len(dataset.names(use="builds", role=role)) for role in ("number", "category"))
    small = len(dataset) < SMALL
    classes = _classes(fits) if (small or not numbers) and numbers + categories > 2 and fits.views.has_levels else None
    line = [spec for spec in own if fits.algorithm(spec.algorithm).centre_based] or list(own)
    line = [spec for spec in line if own[spec].k <= CROWDED or fits.limits.max_share] or line
    if free and sweep.automatic and classes and categories >= numbers and fits.views.distance == "euclidean":
        line = [spec_for(fits, sweep, "lca", k) for k in sweep.k if abs(k - classes) <= 1] or line
    elif free and not small and fits.views.has_ranks:  # ranks spread a skewed table evenly over the segments
        line = [replace(spec, view=RANKS) if spec.algorithm == "kmeans" else spec for spec in line]
    tiers = [usable(fits, sweep, line), own]
    if sweep.automatic and not any(fits.limits.required(fit.sizes / len(dataset)) for fit in tiers[0].values()):
        view = line[0].view
        tiers.insert(1, usable(fits, sweep, [spec_for(fits, sweep, "two_stage", k, view) for k in sweep.k]))
    within = ({s: f for s, f in tier.items() if fits.limits.required(f.sizes / len(dataset))} for tier in tiers)
    return next(filter(None, [*within, *tiers])), classes


def _classes(fits: Fits) -> int | None:
    """The number of latent classes at which BIC first stops falling, if that is from two to a workable number."""
    least = float("inf")
    for k in range(1, WORKABLE + 2):
        spec = Spec("lca", k, view=LEVELS)
        if (fit := fits.run([spec]).get(spec)) is None or fit.bic is None or fit.bic >= least:
            return k - 1 if k > 2 else None
        least = fit.bic
    return None


def _workable(fits: Fits, line: dict[Spec, Fit], aim: int) -> Spec:
    """The best in stability, less its distance from the `aim` and from the size limits."""
    cost = {s: LEAN * abs(fit.k - aim) + fits.limits.breach(fit.sizes / len(fit.labels)) / 2 for s, fit in line.items()}
    best, merit = min(line, key=cost.__getitem__), -float("inf")
    for spec in sorted(line, key=cost.__getitem__) if len(line) > 1 else ():
        if STABLE - cost[spec] <= merit:  # stable is stable, so none that is left can win
            break
        if (own := min(_stability(fits, spec), STABLE) - cost[spec]) > merit:
            best, merit = spec, own
    return best


def _stability(fits: Fits, spec: Spec) -> float:
    return min(bootstrap(fits, fits.choice(spec)).jaccard.values())
