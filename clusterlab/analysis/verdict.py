"""Are the segments natural groups, a repeatable cut through one population, or neither?"""

from dataclasses import dataclass
from typing import Literal

from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.null import LEVEL, Structure, against_null, kmeans_twin
from clusterlab.analysis.stability import GRADES, HALVES_AGREE, STABLE, Stability, bootstrap, comes_back, halves
from clusterlab.analysis.valleys import LEAST_EXTENT, NATURAL_SHARE, Division
from clusterlab.core.wording import beside, counted, decimal, listed, mention, percent

Kind = Literal["natural", "reproducible", "arbitrary"]


@dataclass(frozen=True, eq=False)
class Verdict:
    """How far to trust a segmentation. The first reason is the plain summary."""

    kind: Kind
    reasons: tuple[str, ...]
    structure: Structure
    divided: bool  # some borders are beyond doubt, whatever the rest are


def judge(fits: Fits, choice: Choice) -> Verdict:
    def compute() -> Verdict:
        # A few rows on the wrong side can hide a valley, so the same segments as k-means draws them count too.
        drawings = filter(None, [choice, kmeans_twin(fits, choice)])
        separate = next((drawing for drawing in drawings if _separate(*against_null(fits, drawing))), None)
        division, structure = against_null(fits, separate or choice)
        stability = bootstrap(fits, choice)
        kind: Kind = "natural" if separate else "reproducible" if comes_back(fits, choice) else "arbitrary"
        divided = sum(valley.weight for valley in division.valleys if valley.evidence == 1) >= LEAST_EXTENT
        reasons = [_summary(kind, len(stability.jaccard), partly=divided)]
        if separate not in (None, choice):
            reasons.append("k-means finds the same segments but for a few rows, and its borders are those judged here.")
        reasons += [*_on_borders(division), _on_chance(structure), _on_resampling(stability)]
        if not separate and min(stability.jaccard.values()) >= STABLE:
            reasons.append(_on_halves(halves(fits, choice).agreement))
        return Verdict(kind, tuple(reasons), structure, divided)

    return fits.once(("verdict", choice), compute)


def _separate(division: Division, structure: Structure) -> bool:
    return structure.observed > 0 and structure.p_value <= LEVEL and division.share >= NATURAL_SHARE


def _summary(kind: Kind, k: int, *, partly: bool) -> str:
    if kind == "natural":
        return f"These {k} segments are real groups: the data gathers around each and thins out between them."
    ground = (
        "The data has some real divisions, but not all of these segments follow them"
        if partly
        else "No clear gaps were found between these segments, which shade into one another"
    )
    if kind == "reproducible":
        return f"{ground}. The same split comes back on other samples, so it is a usable way to divide the data."
    return (
        f"{ground}, and other samples give other splits. "
        "Treat the segments as a convenience, and do not act very differently on them."
    )


def _on_borders(division: Division) -> list[str]:
    valleys, sentences = division.valleys, []
    restated = [valley for valley in valleys if valley.switches and not valley.real]
    level = [valley for valley in valleys if not valley.switches and not valley.real]
    if valleys and division.real == len(valleys):
        fullest = max(valleys, key=lambda valley: valley.fullness)
        crowding = f"about {fullest.fullness:.0%} as crowded as the segments themselves"
        where = f"The border between {_between(fullest.pair)}"
        if len(valleys) > 1:
            where = f"The data thins out along every border. The fullest, between {_between(fullest.pair)},"
        sentences.append(f"{where} is {'almost empty' if fullest.fullness < 0.05 else crowding}.")
    elif division.real:
        sentences.append(f"The data thins out along {division.real} of the {len(valleys)} borders between segments.")
    if level:
        pair = _between(max(level, key=lambda valley: valley.weight).pair)
        more = f" The same goes for {counted(len(level) - 1, 'other pair')} of neighbours." if level[1:] else ""
        sentences.append(f"No clear gap separates {pair}.{more}")
    if restated:
        columns = listed(dict.fromkeys(mention(name) for valley in restated for name in valley.switches))
        which = f"The border between {_between(restated[0].pair)}"
        if len(restated) > 1:
            which = f"Each of {len(restated)} borders, such as that between {_between(restated[0].pair)},"
        sentences.append(f"{which} only restates {columns}: the other features show no gap there.")
    return sentences


def _between(pair: tuple[int, int]) -> str:
    return " and ".join(map(mention, pair))


def _on_chance(structure: Structure) -> str:
    matched, draws = int((structure.null >= structure.observed).sum()), len(structure.null)
    outcome = f"{matched} of them" if matched else "none of them"
    return (
        f"The same method was run on {draws} simulated populations with the same overall shape and no groups, "
        f"and it divided {outcome} as cleanly."
    )


def _on_resampling(stability: Stability) -> str:
    weakest = min(stability.jaccard, key=stability.jaccard.__getitem__)
    overlap = percent(beside(stability.jaccard[weakest], *GRADES))
    lead = f"When the analysis is repeated on {stability.resamples} other samples of the rows,"
    if stability.jaccard[weakest] >= 0.99:
        return f"{lead} every segment comes back all but unchanged."
    if stability.jaccard[weakest] >= STABLE:
        return f"{lead} every segment comes back, and even the weakest is on average {overlap} the same."
    return f"{lead} {mention(weakest)} is on average only {overlap} the same; {percent(STABLE)} counts as stable."


def _on_halves(agreement: float) -> str:
    figure = f"{decimal(beside(agreement, HALVES_AGREE))}, where 0 is chance, 1 is identical"
    if agreement >= HALVES_AGREE:
        return f"Two halves of the rows, studied apart, agree on the segments at {figure} and {HALVES_AGREE} is needed."
    return (
        "But those samples share most of their rows. Two halves that share none agree on the segments at only "
        f"{figure} and {HALVES_AGREE} is needed."
    )
