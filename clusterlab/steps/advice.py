"""What to do next. Each sentence names segments or columns of this table, and claims association, never cause."""

from collections.abc import Iterator

from clusterlab.analysis.checks import checks
from clusterlab.analysis.outcomes import Measure
from clusterlab.analysis.stability import STABLE, SURVIVES, robustness
from clusterlab.core.wording import agreeing, listed, percent, quoted
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Solution

MOST_OUTCOMES = 2
LOPSIDED = 1.2  # a share of the value this many times the share of the rows is a reason to start there


def headline(outcomes: Outcomes, measure: Measure) -> str:
    """The segment to start with, and what is at stake in it."""
    solution, (of, shares) = outcomes.solution, outcomes.at_stake(measure)
    if not of or not (above := _above(outcomes, measure)):
        return outcomes.finding(measure)
    size = f"{_share(solution, above[:1])} of {solution.vocabulary.noun}"
    return f"{quoted(solution.names[above[0]])} holds {size} and {percent(shares[above[0]])} of {of}"


def steps(outcomes: Outcomes, verdict: str) -> Iterator[str]:
    solution, lead = outcomes.solution, outcomes.lead
    decisive = lead is not None and lead.contrast == "clear"
    if verdict == "arbitrary" and not decisive:
        measure = solution.context.value or next(iter(solution.profile.columns(builds=True)), None)
        other = f" Ranking by {solution.vocabulary.phrase(measure)}, say, is likely to serve better." if measure else ""
        yield f"Do not act very differently on these segments: another sample would be cut elsewhere.{other}"
        return
    if lead and decisive:
        yield from _on_outcome(outcomes, lead)
    elif lead:
        yield f"Do not pick among these segments for {outcomes.title(lead)}: they say next to nothing about it."
    if not decisive:
        yield from _on_value(solution) if solution.context.value else _on_contrast(solution)
    firsts = [levels[0] for levels in outcomes.measures.values() if levels and levels[0] in outcomes.shown[1:]]
    yield from (f"{outcomes.finding(measure)}." for measure in firsts[: MOST_OUTCOMES - 1])
    yield from _on_weak_segments(solution)
    if verdict == "reproducible":
        yield from _on_scaling(solution)


def _share(solution: Solution, segments: list[int]) -> str:
    return percent(solution.profile.sizes[segments].sum() / solution.profile.rows)


def _above(outcomes: Outcomes, measure: Measure) -> list[int]:
    """The segments whose whole interval is above everyone's figure, by how much more of the stake than of the rows."""
    above, (of, shares) = measure.ranked.query("low > @measure.overall"), outcomes.at_stake(measure)
    excess = shares - measure.table["rows"] / measure.table["rows"].sum() if of else measure.table["mean"]
    return excess[above.index].sort_values(ascending=False, kind="stable").index.tolist()


def _on_outcome(outcomes: Outcomes, measure: Measure) -> Iterator[str]:
    solution, table, title = outcomes.solution, measure.table, outcomes.title(measure)
    noun, (of, shares), above = solution.vocabulary.noun, outcomes.at_stake(measure), _above(outcomes, measure)
    names = {number: quoted(name) for number, name in solution.names.items()}

    def figure(segment: int) -> str:
        return outcomes.figure(measure, table["mean"][segment])

    def stake(segments: list[int]) -> str:
        return f"{_share(solution, segments)} of {noun}" + (
            f" and {percent(shares[segments].sum())} of {of}" * bool(of)
        )

    if not of or not above:  # a score or a balance: either end may be the one that matters
        low, high = measure.ranked.index[[-1, 0]]
        yield (
            f"Start by comparing {names[high]} with {names[low]}: the {title} is {figure(high)} in the first "
            f"({_share(solution, [high])} of {noun}) and {figure(low)} in the second ({_share(solution, [low])})."
        )
        return
    first, own = above[0], table.loc[above[0]]
    rest = (measure.overall * table["rows"].sum() - own["mean"] * own["rows"]) / (table["rows"].sum() - own["rows"])
    said = f"Start with {names[first]}: its {title} is {figure(first)}, against {outcomes.figure(measure, rest)} "
    said += f"among the other {noun}. It holds {stake([first])}"
    priced = measure.level is not None and outcomes.stake(measure)
    yield (
        f"{said} ({outcomes.money(own['value'])} of {outcomes.money(table['value'].sum())})." if priced else f"{said}."
    )
    if following := above[1:3]:
        rates = listed(f"{names[segment]} ({figure(segment)})" for segment in following)
        yield f"Then take {rates}. Together with the first, that is {stake(above[:3])}."
    if below := measure.ranked.query("high < @measure.overall").index[::-1][:2].tolist():
        rates = listed(f"{names[segment]} ({figure(segment)})" for segment in below)
        yield f"Leave until last {rates}: {stake(below).replace(f'{noun} and', f'{noun} but', 1)}."
    if measure.level is not None:
        extra = (own["mean"] - measure.overall) * own["rows"]
        saved = own["value"] * (1 - measure.overall / own["mean"])
        worth = f", and about {outcomes.money(saved)} of {of}" if priced else ""
        yield (
            f"The gap between {names[first]} and the overall {outcomes.figure(measure, measure.overall)} amounts to "
            f"{solution.vocabulary.count(round(extra))}{worth}. That is an association, not a "
            "cause: to learn how much of it an action can move, hold back a random part of the segment and compare."
        )


def _on_value(solution: Solution) -> Iterator[str]:
    profile, noun, names = solution.profile, solution.vocabulary.noun, solution.names
    value, worth = solution.vocabulary.phrase(solution.context.value or ""), profile.value_shares
    if worth is None:
        yield f"Compare {value} by its ranges: with so much below zero, shares would mislead."
        return
    excess = worth - profile.sizes / profile.rows
    top, bottom = excess.idxmax(), excess.idxmin()
    if worth[top] < LOPSIDED * (worth[top] - excess[top]):
        yield f"Do not rank the segments by {value}: each has about as much of it as its size would give."
        yield from _on_contrast(solution)
        return
    yield f"Start with {quoted(names[top])}: {_share(solution, [top])} of {noun}, {percent(worth[top])} of {value}."
    yield (
        f"Weigh what {quoted(names[bottom])} costs to serve: {_share(solution, [bottom])} of {noun}, "
        f"{percent(worth[bottom])} of {value}."
    )


def _on_contrast(solution: Solution) -> Iterator[str]:
    """With nothing to rank the segments by, the widest difference between two of them."""
    profile, vocabulary, names = solution.profile, solution.vocabulary, solution.names
    if not (columns := profile.columns(builds=True)):
        largest = profile.sizes.idxmax()
        yield f"Start with {quoted(names[largest])}, the largest: {_share(solution, [largest])} of {vocabulary.noun}."
        return
    rows = profile.table[(profile.table["column"] == columns[0]) & ~vocabulary.noes(profile.table)]
    if level := rows.loc[rows["effect"].idxmax()].dropna().get("level"):
        figures, subject = rows[rows["level"] == level].set_index("segment")["share"], "holds for"
        subject, shown = f"{quoted(vocabulary.level(columns[0], level))} {subject}", figures.map(percent)
    else:
        by = "median" if rows["median"].nunique() > 1 else "mean"
        figures = rows.set_index("segment")[by]
        subject = f"{vocabulary.phrase(columns[0])} {'is typically' if by == 'median' else 'averages'}"
        shown = figures.map(lambda own: vocabulary.with_unit(columns[0], vocabulary.amount(columns[0], own)))
    high, low = figures.idxmax(), figures.idxmin()
    yield (
        f"Plan separately for {quoted(names[high])} ({_share(solution, [high])} of {vocabulary.noun}) and "
        f"{quoted(names[low])} ({_share(solution, [low])}), which lie furthest apart on what most divides the "
        f"segments: {subject} {shown[high]} in the first and {shown[low]} in the second."
    )


def _on_weak_segments(solution: Solution) -> Iterator[str]:
    """Those that are unstable, small, or much like another."""
    profile, vocabulary, names = solution.profile, solution.vocabulary, solution.names
    if shaky := [quoted(names[segment]) for segment, overlap in solution.stability.items() if overlap < STABLE]:
        yield f"Build less on {listed(shaky, 3)}, whose membership shifts from one sample to the next."
    shares = profile.sizes / profile.rows
    limit = min(solution.fits.limits.least, round(0.5 / len(shares), 2))
    if small := [quoted(names[segment]) for segment in shares.index[shares < limit]]:
        size = f"{agreeing(len(small), 'it holds', 'each holds')} under {percent(limit)} of {vocabulary.noun}"
        yield f"Ask whether {listed(small, 3)} would repay separate treatment: {size}."
    for check in checks(solution.fits, solution.choice).values():
        if check.status == "failed" and check.segments and len(shares) > 2:
            pair = listed(quoted(names[segment]) for segment in check.segments)
            yield f"Consider one plan for both {pair}: they differ little on any one measure."


def _on_scaling(solution: Solution) -> Iterator[str]:
    changes = robustness(solution.fits, solution.choice)
    if any(kind == "scaling" and ari < SURVIVES for (kind, _), ari in changes.items()):
        yield "Treat the borders as a convention: weighing the same measures another way would draw them elsewhere."
