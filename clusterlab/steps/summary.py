"""The answer in one screen, what to do next, and how it was reached."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

import pandas as pd

from clusterlab.analysis.candidates import candidates, real_groups
from clusterlab.analysis.checks import checks
from clusterlab.analysis.profile import beyond_chance
from clusterlab.analysis.recommend import recommend_if_any
from clusterlab.analysis.stability import STABLE, SURVIVES, robustness
from clusterlab.core.wording import agreeing, capital, listed, percent, quoted
from clusterlab.render.blocks import Badge, Block, Bullets, Checks, Code, Facts, Table
from clusterlab.render.exhibit import Exhibit, Exhibits
from clusterlab.steps import overview
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Solution, Step
from clusterlab.steps.verdict import Verdict
from clusterlab.text.vocabulary import written

MOST_OUTCOMES = 2
HEADLINES = {
    "natural": "The {rows} fall into {k} distinct segments",
    "reproducible": "The {rows} can be divided into {k} repeatable segments",
    "arbitrary": "The {rows} can be cut into {k} segments, but only as a convenience",
}
BADGES = {"natural": "Natural groups", "reproducible": "A repeatable split", "arbitrary": "An arbitrary split"}
BY_VERDICT = {
    "natural": "Treat the segments as different audiences, and give each its own plan.",
    "reproducible": (
        "Use the segments to organise offers and reporting, but expect neighbouring segments to respond alike near "
        "their borders."
    ),
    "arbitrary": (
        "Do not act very differently on these segments. Ranking on the one measure that matters to the decision is "
        "likely to serve better."
    ),
}
TRY_FIRST = (
    "Try any new treatment on part of a segment first. The data shows how they differ, not how they will respond."
)


class Summary(Step):
    """What a busy reader needs. `table` has a row per segment: its name, size, share, stability and description."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self._verdict = Verdict(solution)

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment, with its name, size, share, stability and description."""
        solution, sizes = self.solution, self.solution.profile.sizes
        table = {
            "name": solution.names,
            "size": sizes,
            "share": sizes / solution.dataset.rows,
            "stability": solution.stability,
            "description": Profile(solution).sentences,
        }
        return pd.DataFrame(table).rename_axis("segment").reset_index()

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.answer(), self.next_steps(), self.notes()]

    def answer(self) -> Exhibit:
        """How many segments, who they are, how large, and how far to trust them."""
        solution, kind = self.solution, self._verdict.kind
        dataset, vocabulary = solution.dataset, solution.vocabulary
        heading = HEADLINES[kind].format(rows=vocabulary.count(dataset.rows), k=len(solution.profile.sizes))
        caption = overview.basis(dataset, vocabulary.phrase)
        if dataset.names(use="builds", role="number"):
            caption += (
                f" Higher and lower are against all {vocabulary.noun}; a typical figure is the segment's middle value."
            )
        badge = Badge(kind, BADGES[kind], self._verdict.reasons[0])
        blocks: list[Block] = [badge, overview.shares(solution)]
        if remarks := list(_on_choice(solution)):
            blocks.append(Bullets(remarks))
        if decided := self._verdict.dominance():
            blocks.append(Checks([decided]))
        return self._exhibit(heading, *blocks, caption=caption)

    def next_steps(self) -> Exhibit:
        """What to do, given the verdict and the segments that stand out."""
        solution, kind, tried = self.solution, self._verdict.kind, _tried(self.solution)
        steps = [BY_VERDICT[kind], *_on_value(solution), *_on_outcomes(solution)]
        if len(tried) > 1 and solution.k == tried[-1] and solution.is_recommendation:
            edge = f"{solution.k} is the most that were tried, so some may hold several groups"
            steps.insert(0, f"First look for more segments: {edge}.")
        if kind != "arbitrary":
            steps += [
                *_on_weak_segments(solution),
                *(_on_scaling(solution) if kind == "reproducible" else ()),
                TRY_FIRST,
            ]
        return self._exhibit("What to do next", Bullets(steps))

    def notes(self) -> Exhibit:
        """The analyst's own notes, a paragraph per blank line."""
        notes = self.solution.context.settings.notes
        return Exhibit("Notes from the analyst", notes.split("\n\n")) if notes else Exhibit()

    def method(self) -> Exhibits:
        """The algorithm, the data and its preparation, and how to run the study again."""
        solution, context = self.solution, self.solution.context
        view, names = context.fits.view(solution.spec), [solution.spec.algorithm, *context.sweep.algorithms]
        if found := recommend_if_any(context.fits, context.sweep):
            names += [own.spec.algorithm for own in found.evidence]
        tried = map(context.fits.algorithm, dict.fromkeys(names))
        methods = pd.DataFrame([(capital(own.title), own.suits) for own in tried], columns=["Method", "Looks for"])
        rerun = "study.yaml, written with this page, holds every setting. On the same data, this repeats it:"
        return Exhibits(
            [
                self._exhibit(f"The segments come from {solution.title}", Facts(_method(solution))),
                self._exhibit(
                    "The methods that were tried, and what each looks for", Table(methods), table=methods, fold=True
                ),
                overview.preparation(context, view),
                overview.columns(context, view).folded(),
                Exhibit("The study can be run again", rerun, blocks=[Code("clusterlab report study.yaml --out again")]),
            ]
        )


def _tried(solution: Solution) -> tuple[int, ...]:
    """The numbers of segments, with any that the recommendation went on to."""
    sweep = solution.context.sweep
    found = recommend_if_any(solution.fits, sweep)
    return (*sweep.k, *range(sweep.k[-1] + 1, found.most + 1 if found else 0))


def _on_choice(solution: Solution) -> Iterator[str]:
    """Any coarser groups that are real, and any answer that would do as well."""
    fits, sweep = solution.fits, solution.context.sweep
    if (found := recommend_if_any(fits, sweep)) is None or (found.spec, fits.fit(found.spec).k) != (
        solution.spec,
        solution.k,
    ):
        return
    if groups := real_groups(fits, sweep):
        real = Solution.of(solution.context, groups.spec)
        sizes = real.profile.sizes / real.profile.rows
        named = listed(f"{quoted(name)} ({percent(sizes[number])})" for number, name in real.names.items())
        both = f"{real.k} real groups; {solution.k} workable segments."
        yield f"{both} The real groups, {named}, are too coarse to act on."
    if close := sorted({own.evidence.k for own in candidates(fits, sweep) if own.close}):
        other = "another division into" if solution.k in close else "a division into"
        yield f"The choice was close: {other} {' or '.join(map(str, close))} segments would serve about as well."


def _method(solution: Solution) -> dict[str, str]:
    fit, tried = solution.fit, _tried(solution)
    unbroken = len(tried) == tried[-1] - tried[0] + 1
    facts = {"Segments tried": f"{tried[0]} to {tried[-1]}" if unbroken and len(tried) > 2 else listed(tried, 12)}
    if settings := [f"{name} = {written(value)}" for name, value in fit.parameters.items() if value is not None]:
        facts["Settings"] = ", ".join(settings)
    if fit.fitted_rows:
        facts["Sample"] = f"Fitted on {fit.fitted_rows:,} random rows; the rest were then assigned."
    if fit.k > solution.k:
        facts["Merged"] = f"The analyst merged {fit.k} clusters into {solution.k} segments."
    return facts | {"Software": f"clusterlab {version('clusterlab')}, random seed {solution.fits.seed}"}


def _on_value(solution: Solution) -> Iterator[str]:
    profile, vocabulary, value = solution.profile, solution.vocabulary, solution.context.value
    if value and profile.value_shares is None:
        yield f"Compare {vocabulary.phrase(value)} by its ranges: with so much below zero, shares would mislead."
    elif value and profile.value_shares is not None:
        top = profile.value_shares.idxmax()
        share, worth = percent(profile.sizes[top] / profile.rows), percent(profile.value_shares[top])
        yield (
            f"Start with {quoted(solution.names[top])}: "
            f"{share} of {vocabulary.noun}, {worth} of {vocabulary.phrase(value)}."
        )


def _on_outcomes(solution: Solution) -> Iterator[str]:
    """The two ends of each column that the analyst set aside to describe the segments, if it is a number or a flag."""
    profile, vocabulary, names = solution.profile, solution.vocabulary, solution.names
    outcomes = [c.name for c in solution.dataset.columns if c.outcome and c.name != solution.context.value]
    table = profile.table
    is_yes = table["column"].isin(vocabulary.flags) & ~vocabulary.noes(table)
    table = table[(table["level"].isna() | is_yes) & ~table["column"].isin(vocabulary.dates)]
    told = [name for name in profile.columns() if name in outcomes and (table["column"] == name).any()]
    for name in told[:MOST_OUTCOMES]:
        rows = table[table["column"] == name].set_index("segment")
        label = vocabulary.phrase(name)
        if not beyond_chance(rows["effect"], profile.sizes[rows.index], profile.rows).any():
            yield f"Do not count on the segments to predict {label}: their differences in it could be chance."
            continue
        flag = name in vocabulary.flags
        figures = rows["share" if flag else "mean"].sort_values(kind="stable")
        low, high = (
            f"{percent(figure) if flag else vocabulary.with_unit(name, vocabulary.amount(name, figure))} "
            f"for {quoted(names[segment])}"
            for segment, figure in figures.iloc[[0, -1]].items()
        )
        yield f"Plan for the gap in {label}: {'the rate' if flag else 'the average'} runs from {low} to {high}."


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
