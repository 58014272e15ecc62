"""The answer in one screen, what to do next, and how it was reached."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

import pandas as pd

from clusterlab.analysis.candidates import candidates, real_groups
from clusterlab.analysis.recommend import recommend_if_any
from clusterlab.core.wording import capital, listed, percent, quoted
from clusterlab.render.blocks import MOST_CARDS, Block, Bullets, Checks, Code, Facts, Table
from clusterlab.render.exhibit import Exhibit, Exhibits
from clusterlab.steps import overview, themes
from clusterlab.steps.advice import Advice
from clusterlab.steps.outcomes import Outcomes, shortened
from clusterlab.steps.profile import Profile
from clusterlab.steps.solution import Solution, Step
from clusterlab.steps.verdict import Verdict
from clusterlab.text.vocabulary import written

FEW_NAMED = 5  # columns on the first screen


class Summary(Step):
    """What a busy reader needs. `table` has a row per segment: its name, size, share, stability and description."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self._verdict, self._outcomes = Verdict(solution), Outcomes(solution)

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment, with its name, size, share, stability and description."""
        solution, sizes = self.solution, self.solution.profile.sizes
        table = {
            "name": solution.names,
            "size": sizes,
            "share": solution.profile.shares,
            "stability": solution.stability,
            "description": Profile(solution).sentences,
        }
        return pd.DataFrame(table).rename_axis("segment").reset_index()

    def exhibits(self) -> Sequence[Exhibit]:
        first = [self.answer(), Profile(self.solution).curves()]
        return [*first, self.next_steps(), self.actions(), self.notes(), self._outcomes.gains(), self.basis()]

    def answer(self) -> Exhibit:
        """How many segments, who they are, how large, how they differ in any outcome, and how far to trust them."""
        solution, kind, outcomes = self.solution, self._verdict.code, self._outcomes
        dataset, vocabulary, lead = solution.dataset, solution.vocabulary, outcomes.lead
        heading, text = self._verdict.headline, []
        chart, caption = overview.shares(solution), [self._columns(FEW_NAMED)]
        if merged := themes.of(solution):
            heading = f"The {vocabulary.count(dataset.rows)} cover {merged.k} themes, with {solution.k} topics in all"
        if rest := chart.bars[MOST_CARDS:] if solution.k > MOST_CARDS else ():
            chart, share = replace(chart, bars=chart.bars[:MOST_CARDS]), percent(sum(bar.share for bar in rest))
            text += [f"The first {MOST_CARDS} are shown here; the others hold {share} of {vocabulary.noun}."]
        blocks: list[Block] = [self._verdict.badge, chart]
        if lead and lead.contrast == "clear":
            heading, text = Advice(outcomes).headline(lead), [f"{heading}.", *text]
            if kind == "arbitrary":
                text.insert(1, f"Their differences in {outcomes.title(lead)} are beyond chance all the same.")
            blocks.reverse()
        elif lead:
            text.insert(0, f"{outcomes.finding(lead)}.")
        if lead:
            caption += [outcomes.caption, outcomes.unknown(lead)]
        text += Advice(outcomes).losses()
        text += [note.message for note in dataset.notes if note.code == "rfm_no_customer"]
        if remarks := list(_on_choice(solution)):
            blocks.append(Bullets(remarks))
        if cautions := list(filter(None, [self._verdict.dominance(), *outcomes.cautions()])):
            blocks.append(Checks(cautions))
        return self._exhibit(heading, *blocks, text=" ".join(text), caption=" ".join(filter(None, caption)))

    def next_steps(self) -> Exhibit:
        """Which segment to start with, why and for how much; and which to build less on."""
        solution, kind, tried = self.solution, self._verdict.code, _tried(self.solution)
        steps = list(Advice(self._outcomes).steps(kind))
        if len(tried) > 1 and solution.k == tried[-1] and solution.is_recommendation:
            edge = f"{solution.k} is the most that were tried, so some may hold several groups"
            steps.insert(0, f"First look for more segments: {edge}.")
        return self._exhibit("What to do next", Bullets(steps))

    def actions(self) -> Exhibit:
        """The analyst's own action for each segment that has one."""
        solution = self.solution
        actions = {solution.names[number]: solution.annotation(number).action for number in overview.order(solution)}
        items = [f"{quoted(name)}: {action}" for name, action in actions.items() if action]
        return self._exhibit("The actions proposed", Bullets(items)) if items else Exhibit()

    def notes(self) -> Exhibit:
        """The analyst's own notes, a paragraph per blank line."""
        notes = self.solution.context.settings.notes
        return Exhibit("Notes from the analyst", notes.split("\n\n")) if notes else Exhibit()

    def basis(self) -> Exhibit:
        """The small print of the brief: the method, the columns, and how to read the descriptions."""
        solution, facts = self.solution, _method(self.solution)
        vocabulary = solution.vocabulary
        said = [f"Method: {solution.title}.", facts.get("Sample"), facts.get("Merged")]
        if (columns := self._columns(overview.MOST_NAMED)) != self._columns(FEW_NAMED):
            said.append(columns)
        if solution.profile.columns(builds=True, numbers=True):
            said.append(f"Higher and lower are against all {vocabulary.noun}; a typical figure is the middle value.")
        return self._exhibit("What this rests on", caption=" ".join(filter(None, said)))

    def method(self) -> Exhibits:
        """The algorithm, the data and its preparation, and how to run the study again."""
        solution, context = self.solution, self.solution.context
        view, names = context.fits.view(solution.spec), [solution.spec.algorithm, *context.sweep.algorithms]
        if found := recommend_if_any(context.fits, context.sweep):
            names += [own.spec.algorithm for own in found.evidence]
        tried = map(context.fits.algorithm, dict.fromkeys(names))
        methods = pd.DataFrame([(capital(own.title), own.suits) for own in tried], columns=["Method", "Looks for"])
        facts = _method(solution)
        if missed := solution.model.baseline.missed:
            facts["Stored model"] = f"It holds no rows, and puts {percent(1 - missed)} of these in their own segment."
        rerun = "study.yaml, written with this page, holds every setting. On the same data, this repeats it:"
        return Exhibits(
            [
                self._exhibit(f"The segments come from {solution.title}", Facts(facts)),
                self._exhibit(
                    "The methods that were tried, and what each looks for", Table(methods), table=methods, fold=True
                ),
                overview.preparation(context, view),
                overview.columns(context, view).folded(),
                Exhibit("The study can be run again", rerun, blocks=[Code("clusterlab report study.yaml --out again")]),
            ]
        )

    def _columns(self, most: int) -> str:
        return overview.basis(self.solution, lambda name: shortened(self.solution.vocabulary.phrase(name)), most)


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
        sizes = real.profile.shares
        named = listed(f"{quoted(name)} ({percent(sizes[number])})" for number, name in real.names.items())
        both = f"{real.k} real groups; {solution.k} workable segments."
        yield f"{both} The real groups, {named}, are too coarse to act on."
    if close := sorted({own.evidence.k for own in candidates(fits, sweep) if own.close}):
        others = " or ".join(f"another division into {k}" if k == solution.k else str(k) for k in close)
        fixed = not found.line or found.by_bic  # by the data, and not by convention
        opening = "The choice was close" if fixed else "The number of segments is a practical choice"
        yield f"{opening}: {others} would serve about as well as these {solution.k}."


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
