"""A few different answers beside the recommended one, and why each of them lost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clusterlab.analysis.evidence import Evidence, gather
from clusterlab.analysis.fits import Fits, Reason, Spec
from clusterlab.analysis.recommend import CLOSE, NEAR_IDENTICAL, Recommendation, recommend
from clusterlab.analysis.stability import STABLE, bootstrap
from clusterlab.analysis.sweep import MANY, Sweep
from clusterlab.analysis.verdict import valleys_are_real
from clusterlab.core.cache import cached

RIVALS = 2
DIFFERENT = 0.85  # the adjusted Rand index under which two answers of one k differ


@dataclass(frozen=True, eq=False)
class Candidate:
    evidence: Evidence
    stability: dict[int, float]
    fault: Reason | None = None  # None for the recommendation
    close: bool = False  # it would serve about as well

    @property
    def spec(self) -> Spec:
        return self.evidence.spec

    @property
    def stable(self) -> int:
        return sum(overlap >= STABLE for overlap in self.stability.values())


@cached
def candidates(fits: Fits, sweep: Sweep) -> list[Candidate]:
    """The recommendation, then its rivals."""
    found = recommend(fits, sweep)
    chosen, *rivals = _shortlist(fits, found)
    kept = [Candidate(chosen, _stability(fits, chosen))]
    for rival in rivals:
        same = (
            rival.agreement(own.evidence) >= (DIFFERENT if rival.k == own.evidence.k else NEAR_IDENTICAL)
            for own in kept
        )
        if len(kept) <= RIVALS and not any(same) and rival.k not in (own.evidence.k for own in kept[1:]):
            kept.append(_judged(fits, found, kept[0], Candidate(rival, _stability(fits, rival))))
    return kept


@cached
def real_groups(fits: Fits, sweep: Sweep) -> Evidence | None:
    """Real and stable groups that were passed over as too coarse to act on."""
    found = recommend(fits, sweep)
    groups = found.groups
    if not found.line or groups is None or groups.k >= fits.fit(found.spec).k or groups.separation.real < groups.k - 1:
        return None
    real = valleys_are_real(fits, fits.choice(groups.spec)) and min(_stability(fits, groups).values()) >= STABLE
    return groups if real else None


def merits(fits: Fits, sweep: Sweep) -> Iterator[Reason]:
    """Why the recommendation won."""
    found, chosen = recommend(fits, sweep), candidates(fits, sweep)[0].evidence
    field = {"fits": len(found.evidence), "algorithms": len({own.spec.algorithm for own in found.evidence})}
    if found.topics and len(sweep.k) > 1:
        yield Reason("by_topic_bic" if found.by_bic else "by_silhouette", k=chosen.k, most=found.most)
        return
    if len(found.evidence) == 1:
        yield Reason("only_candidate")
    elif not found.line:
        yield Reason("follows_valleys", real=chosen.separation.real, borders=len(chosen.separation.valleys), **field)
    elif groups := real_groups(fits, sweep):
        yield Reason("coarse_groups", groups=groups.k, **field)
    else:
        yield Reason("faint_valleys" if found.groups else "no_valleys", **field)
    if found.line and len(sweep.k) > 1:
        code = "by_stability" if chosen.k != found.aim else "by_bic" if found.by_bic else "by_convention"
        yield Reason(code, k=chosen.k, aim=found.aim, smallest=chosen.shares.min(), largest=chosen.shares.max())
    alike = (own for own in found.evidence if own.k == chosen.k and own.agreement(chosen) >= NEAR_IDENTICAL)
    if others := [name for name in dict.fromkeys(own.spec.algorithm for own in alike) if name != chosen.spec.algorithm]:
        yield Reason("confirmed", algorithms=others)


def _shortlist(fits: Fits, found: Recommendation) -> list[Evidence]:
    """The winner; any groups that it was preferred to; the other strong candidates; and its neighbours in k."""
    known, k = {own.spec: own for own in found.evidence}, fits.fit(found.spec).k
    line = found.line or [spec for spec, own in known.items() if own.fit.centred and spec.view == found.spec.view]
    if found.topics and k > MANY:  # its neighbours would differ little, and are slow to resample
        line = [spec for spec in line if fits.fit(spec).k <= k / 2]
    near = sorted((spec for spec in line if spec.k != k), key=lambda spec: abs(fits.fit(spec).k - k))[: 2 * RIVALS]
    if unmeasured := [spec for spec in (found.spec, *near) if spec not in known]:
        known |= {own.spec: own for own in gather(fits, fits.run(unmeasured))}
    chosen = known[found.spec]
    strong = [found.groups] if found.line and found.groups else []
    if not found.line:
        strong = sorted(
            (own for own in found.evidence if own.strength > chosen.strength / 2), key=lambda c: -c.strength
        )
    return [chosen, *strong, *(known[spec] for spec in near if spec in known)]


def _stability(fits: Fits, evidence: Evidence) -> dict[int, float]:
    return bootstrap(fits, fits.choice(evidence.spec)).jaccard


def _judged(fits: Fits, found: Recommendation, winner: Candidate, rival: Candidate) -> Candidate:
    own, chosen = rival.evidence, winner.evidence
    borders, shaky = len(own.separation.valleys), own.k - rival.stable
    side = "less_detail" if own.k < chosen.k else "more_to_manage"
    if found.topics:
        return replace(
            rival, fault=Reason("worse_bic" if own.k > found.aim else side if found.by_bic else "less_distinct")
        )
    if not found.line:
        if (missing := borders - own.separation.real) > chosen.k - 1 - chosen.separation.real:
            fault = Reason("lacks_valleys", missing=missing, borders=borders, k=own.k)
        else:
            fault = Reason("joins_groups" if own.k < chosen.k else "shallower")
        return replace(rival, fault=fault, close=own.strength >= CLOSE * chosen.strength)
    if own.shares.min() < fits.limits.least:
        return replace(rival, fault=Reason("too_small", share=own.shares.min()))
    if own.shares.max() > fits.limits.most(own.k):
        return replace(rival, fault=Reason("too_large", share=own.shares.max()))
    if own is found.groups:
        return replace(rival, fault=Reason("too_coarse" if own.k < chosen.k else "faint"))
    if shaky > chosen.k - winner.stable:
        return replace(rival, fault=Reason("unstable", shaky=shaky, k=own.k))
    code = "worse_bic" if found.by_bic and chosen.k == found.aim else side
    return replace(rival, fault=Reason(code), close=code != "worse_bic" and not shaky)
