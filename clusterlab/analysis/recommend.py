"""Which fit to use.

1. The strongest candidate is the table's own groups. If the evidence is clear, they are the answer.
2. So are fainter groups that pass the verdict's tests, unless the table has more to say than they do.
3. Where there may be more groups than were tried, look further.
4. Otherwise cut the table into workable segments: five, or as many classes as a small table supports by BIC.
5. Give up that number only for one that is clearly more stable, or that keeps to the size limits.
6. Of fits that are near-identical or nearly as strong, take the one that is simplest to explain and apply.

Texts lie in too many dimensions to have valleys, so their topics are counted by a rule of their own: `_topics`.

benchmarks/ablation.py shows what each rule is worth.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from clusterlab.analysis.evidence import OUTLIER_SHARE, Evidence, gather, usable
from clusterlab.analysis.fits import Fits, Limits, Spec
from clusterlab.analysis.separation import LEAST_EXTENT, NATURAL_SHARE
from clusterlab.analysis.stability import STABLE, bootstrap, comes_back, explained
from clusterlab.analysis.sweep import DEFAULT_K, MANY, Sweep, contenders, count_rows, spec_for
from clusterlab.analysis.verdict import valleys_are_real
from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Matrix
from clusterlab.data.privacy import FEWEST
from clusterlab.data.views import GUIDED, LEVELS, MAIN_VIEW, RANKS

CLEAR = 0.35  # in strength; two equal groups with nothing between them have 0.69
HANDFUL = 4  # columns; a table with more has more to say than a few faint groups can
EMPTY = 0.1  # the fullness under which a valley is a gulf
CROWDED, FURTHEST = 8, 60  # clear groups: so many may be merges of more than were tried, which are sought this far
WORKABLE = 5  # segments: fewer say little more than high and low, and more do not come back on other samples
SMALL = 1000  # rows; with more, BIC goes on finding classes in any real table
LEAN = 0.05  # the mean stability that a segment more or fewer than the aim must gain
FEWEST_ROWS = 10  # in a segment, on average, that a tiny table aims at
CLOSE = 0.85  # of the best strength
# The silhouette under which no number of topics stands out. Placed by their words, even shuffled texts reach 0.13.
DISTINCT, DISTINCT_BY_WORDS = 0.1, 0.15
NEAR_IDENTICAL = 0.95  # adjusted Rand index


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The fit to use, with the evidence."""

    spec: Spec
    evidence: Sequence[Evidence]
    groups: Evidence | None  # the strongest candidate, if any has valleys
    most: int  # the largest k that was tried
    line: Sequence[Spec] = ()  # the fits along k among which a workable answer was sought; none if `groups` won
    aim: int = 0  # the k that was leant towards
    by_bic: bool = False  # whether BIC gave the aim
    topics: bool = False  # whether they are those of texts


@cached
def recommend(fits: Fits, sweep: Sweep) -> Recommendation:
    fitted = usable(fits, sweep, contenders(fits, sweep))
    if not fitted:
        raise fits.no_groups(next(filter(fits.failure, sweep.specs), sweep.specs[0]))
    if fits.views.is_text and sweep.view != GUIDED and (topics := _topics(fits, sweep, fitted)):
        return topics
    found = gather(fits, fitted)
    further = _further(fits, sweep, _strongest(fits, found))
    groups = _strongest(fits, [*found, *filter(_is_clean, further)])
    found, most = [*found, *further], max([sweep.k[-1], *(own.k for own in further)])
    if groups and (groups.strength >= CLEAR or _is_enough(fits, groups)):
        return Recommendation(groups.spec, found, groups, most)
    line, classes = _line(fits, sweep, fitted)
    aim = classes or min(WORKABLE, max(2, int(fits.sample_of().points.effective) // FEWEST_ROWS))
    spec = _in_steadier_view(fits, sweep, _workable(fits, line, aim))
    if groups and _outlasts(fits, groups, spec):
        return Recommendation(groups.spec, found, groups, most)
    return Recommendation(spec, found, groups, most, list(line), aim, classes is not None)


def best_of(fits: Fits, sweep: Sweep) -> Spec:
    """The fit to use, of a sweep that the analyst has narrowed. If only one is left, nothing else is tried."""
    only = len(sweep.specs) == 1 and (sweep.view or sweep.specs[0].algorithm != "kmeans")
    return sweep.specs[0] if only else recommend(fits, sweep).spec


def recommend_if_any(fits: Fits, sweep: Sweep) -> Recommendation | None:
    """None where the sweep finds no groups, which need not stop an analyst who has found some."""
    found = fits.run(contenders(fits, sweep))
    return recommend(fits, sweep) if any(fit.k > 1 for fit in found.values()) else None


def _topics(fits: Fits, sweep: Sweep, fitted: dict[Spec, Fit]) -> Recommendation | None:
    """The best silhouette, among no more topics than BIC supports. If none is distinct, BIC's best of a dozen at most.

    Either alone shatters: BIC finds the stock phrases within a topic, and a silhouette creeps up as clusters shrink.
    """
    line = {spec: fit for spec, fit in fitted.items() if spec.algorithm == "kmeans"}
    line = {spec: fit for spec, fit in line.items() if fits.limits.required(fit.sizes / len(fit.labels))}
    line = {s: f for s, f in line.items() if f.sizes.min() >= FEWEST and f.sizes.mean() >= FEWEST_ROWS} or line
    if not line:
        return None
    points = fits.sample(next(iter(line))).points
    rows = min(points.effective, count_rows(fits)[1])
    most, *others = sorted(line, key=lambda spec: _spherical_bic(points.X, line[spec], rows))
    scored = fits.score("silhouette", [spec for spec in line if line[spec].k <= line[most].k])
    best = max(scored, key=lambda spec: scored[spec].value)
    few = next((spec for spec in (most, *others) if line[spec].k in DEFAULT_K), most)
    by_words = any(column.role == "text" and not column.embed for column in fits.views.dataset.building)
    spec = few if (by_bic := not scored[best].value >= (DISTINCT_BY_WORDS if by_words else DISTINCT)) else best
    found = gather(fits, {spec: line[spec]})
    return Recommendation(spec, found, None, sweep.k[-1], list(line), line[most].k, by_bic, topics=True)


def _spherical_bic(X: Matrix, fit: Fit, rows: float) -> float:
    """Of k-means, as round Gaussians with one variance."""
    left = X.var(axis=0) @ (1 - explained(X, fit.labels))
    deviance = X.shape[1] * np.log(max(left, 1e-12)) + 2 * entr(fit.sizes / len(X)).sum()
    return float(rows * deviance + fit.k * X.shape[1] * np.log(rows))


def _strongest(fits: Fits, found: Sequence[Evidence]) -> Evidence | None:
    found = [
        own
        for own in found
        if own.strength > 0 and own.separation.extent >= LEAST_EXTENT and fits.limits.required(own.shares)
        if own.spec.view not in (LEVELS, GUIDED)  # classes are counted by BIC, and guided segments are cut
    ]
    if not found or count_rows(fits)[1] <= WORKABLE:  # so few distinct rows have no density, and so no valleys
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


def _is_enough(fits: Fits, groups: Evidence) -> bool:
    """Whether faint groups are real, and all that there is to say about so few columns."""
    return len(fits.sample_of().dataset.building) <= HANDFUL and valleys_are_real(fits, fits.choice(groups.spec))


def _outlasts(fits: Fits, groups: Evidence, cut: Spec) -> bool:
    """Whether lopsided groups have a real gulf between them, and cutting them further is arbitrary."""
    gulf = groups.separation.fullness < EMPTY
    return gulf and not comes_back(fits, fits.choice(cut)) and valleys_are_real(fits, fits.choice(groups.spec))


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
    small = fits.sample_of().points.effective < SMALL
    identified = numbers + categories > 2 and count_rows(fits)[1] > WORKABLE and fits.views.has_levels
    classes = _classes(fits) if identified and sweep.view != GUIDED and (small or not numbers) else None
    line = [spec for spec in own if fits.algorithm(spec.algorithm).centre_based] or list(own)
    line = [spec for spec in line if own[spec].k <= CROWDED or fits.limits.max_share] or line
    if free and sweep.automatic and classes and categories >= numbers and fits.views.distance == "euclidean":
        line = [spec_for(fits, sweep, "lca", k) for k in sweep.k if abs(k - classes) <= 1] or line
    elif free and not small and fits.views.has_ranks:  # ranks spread a skewed table evenly over the segments
        line = [replace(spec, view=RANKS) if spec.algorithm == "kmeans" else spec for spec in line]
    return _within_limits(fits, sweep, usable(fits, sweep, line), own), classes


def _within_limits(fits: Fits, sweep: Sweep, line: dict[Spec, Fit], others: dict[Spec, Fit]) -> dict[Spec, Fit]:
    """The fits of the `line` that keep the user's limits and give no centroid to outliers; failing that, others."""

    def tiers() -> Iterator[dict[Spec, Fit]]:
        yield line
        if sweep.automatic:
            view = next(iter(line or others)).view
            yield usable(fits, sweep, [spec_for(fits, sweep, "two_stage", k, view) for k in sweep.k])
        yield others

    for tier in tiers():
        shares = {spec: fit.sizes / len(fit.labels) for spec, fit in tier.items()}
        sliver = min(OUTLIER_SHARE, fits.limits.least)
        if kept := {s: tier[s] for s, own in shares.items() if fits.limits.required(own) and own.min() >= sliver}:
            return kept
    if sweep.automatic and fits.limits != Limits():
        raise ClusterlabError(
            "No segments were found that keep to min_share and max_share. Widen those limits, or try other values of k."
        )
    return line or others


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
    """The best in mean stability, less its distance from the `aim` and from the size limits.

    Chasing the most stable k, or going by the weakest segment, makes the answer flip when a few rows change.
    """
    cost = {s: LEAN * abs(fit.k - aim) + fits.limits.breach(fit.sizes / len(fit.labels)) / 2 for s, fit in line.items()}
    best, merit = min(line, key=cost.__getitem__), -float("inf")
    for spec in sorted(line, key=cost.__getitem__) if len(line) > 1 else ():
        if STABLE - cost[spec] <= merit:  # stable is stable, so none that is left can win
            break
        if (own := min(_stability(fits, spec), STABLE) - cost[spec]) > merit:
            best, merit = spec, own
    return best


def _stability(fits: Fits, spec: Spec) -> float:
    return float(np.mean(list(bootstrap(fits, fits.choice(spec)).jaccard.values())))


def _in_steadier_view(fits: Fits, sweep: Sweep, spec: Spec) -> Spec:
    """The same cut made on ranks, if only that comes back: a few extreme values can unsettle a small table."""
    if sweep.view or (spec.algorithm, spec.view) != ("kmeans", MAIN_VIEW) or not fits.views.has_ranks:
        return spec
    both = fits.run([spec, replace(spec, view=RANKS)])
    allowed = (own for own, fit in both.items() if fits.limits.required(fit.sizes / len(fit.labels)))
    return next((own for own in allowed if comes_back(fits, fits.choice(own))), spec)
