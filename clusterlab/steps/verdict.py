"""How far to trust a segmentation: the verdict, its reasons and the practical checks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from clusterlab import plot
from clusterlab.analysis.checks import checks
from clusterlab.analysis.dominance import overall_level
from clusterlab.analysis.persistence import Persistence, persistence
from clusterlab.analysis.stability import GRADES, HALVES_AGREE, STABLE
from clusterlab.analysis.verdict import LEVEL, judge
from clusterlab.core.types import Finding
from clusterlab.core.wording import agreeing, beside, counted, decimal, listed, out_of, percent, quoted
from clusterlab.render.blocks import Badge, Bullets, Checks, Figure
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution, Step
from clusterlab.text.reasons import Phrasebook, Speaker

# By the code of the first reason: a badge, the report's headline and the verdict's own heading.
WORDS = {
    "natural": (
        "Natural groups",
        "The {rows} fall into {k} distinct segments",
        "The groups are real, not cuts through one crowd",
    ),
    "reproducible": (
        "A repeatable split",
        "The {rows} can be divided into {k} repeatable segments",
        "The split is repeatable, but not shown to follow natural gaps",
    ),
    "arbitrary": (
        "An arbitrary split",
        "The {rows} can be cut into {k} segments, but only as a convenience",
        "The segments are neither natural nor repeatable",
    ),
    "fleeting": (
        "A split that does not last",
        "The {rows} can be cut into {k} segments, but do not stay in them",
        "The segments describe what happened, not lasting kinds of customer",
    ),
    "lines": (
        "Lines, not customers",
        "These {k} segments divide the lines of a log, not its customers",
        "The segments say nothing sure about customers",
    ),
}
STAY = (
    "{stay:percent} of customers stay in their segment from the first half of the log to the second, against "
    "{chance:percent} by chance."
)
GROUNDS = {
    True: "The data has some real divisions, but not all of these segments are groups of their own",
    False: "No clear gaps were found between these segments, which shade into one another",
}
REPEATED = "When the analysis is repeated on {resamples} other samples of the rows,"
AGREEMENT = "{agreement:agreement}, where 0 is chance, 1 is identical and " + f"{HALVES_AGREE} is needed."
REASONS: Phrasebook = {
    "natural": "These {k} segments are real groups: the data gathers around each and thins out between them.",
    "reproducible": lambda divided, stable, k, **_: (
        f"{GROUNDS[divided]}. "
        + (
            "The same split comes back on other samples, so it is a usable way to divide the data."
            if stable == k
            else "{stable} of the {k} are stable on other samples, and can be built on."
        )
    ),
    "arbitrary": lambda divided, stable, k, heavy: (
        f"{GROUNDS[divided]}, and "
        + (
            "other samples give other splits. "
            if stable < k
            else "they rest on a few heavily weighted rows. "
            if heavy
            else "two halves of the rows, studied apart, disagree. "
        )
        + (
            "Only {stable} of the {k} " + agreeing(stable, "is stable. Treat", "are stable. Treat") + " the rest"
            if 0 < stable < k
            else "Treat the segments"
        )
        + " as a convenience, and do not act very differently on them."
    ),
    "lines": "Each customer has many lines, and may be in every segment. Summarise the log before acting on them.",
    "fleeting": f"Only {STAY} Read the segments as an account of the past, and do not target customers by them.",
    "lasting": f"Over time, {STAY}",
    "by_recency": f"Over time, {STAY} They move mainly by when they last bought, so assign them afresh each time.",
    "split_log": (
        "The log was split after {day:day}, and the {customers:,} customers tested, who bought in both halves, were "
        "assigned by their ranks in each."
    ),
    "untested": lambda summarised: (
        "Whether the segments last was not tested: "
        + ("that needs the log itself, given with rfm=." if summarised else "too few bought in both halves of the log.")
    ),
    "period": "The segments all but restate {column:column}, so they are periods and not kinds of row.",
    "kmeans_borders": "k-means finds the same segments but for a few rows, and its borders are those judged here.",
    "one_valley": "The border between {pair:segments} is {fullness:crowding}.",
    "all_valleys": (
        "The data thins out along every border. The fullest, between {pair:segments}, is {fullness:crowding}."
    ),
    "some_valleys": "The data thins out along {real} of the {borders} borders between segments.",
    "no_valley": lambda others, **_: (
        "No clear gap separates {pair:segments}."
        + (f" The same goes for {counted(others, 'other pair')} of neighbours." if others else "")
    ),
    "restated": lambda borders, **_: (
        agreeing(
            borders,
            "The border between {pair:segments}",
            "Each of {borders} borders, such as that between {pair:segments},",
        )
        + " only restates {columns:columns}: the other features show no gap there."
    ),
    "null": lambda matched, **_: (
        "The same method was run on {draws} simulated populations with the same overall shape and no groups, "
        f"and it divided {matched or 'none'} of them as cleanly."
    ),
    "unchanged": REPEATED + " every segment comes back all but unchanged.",
    "stable": REPEATED + " every segment comes back, and even the weakest is on average {overlap:overlap} the same.",
    "unstable": (
        REPEATED + " it gives back {stable} of the {k} segments. The weakest, {weakest:segment}, is on average only "
        "{overlap:overlap} the same; "
        f"{percent(STABLE)} counts as stable."
    ),
    "heavy_rows": "A few heavy rows carry the weights: {effective} rows' worth cannot show a repeatable split.",
    "halves_agree": "Two halves of the rows, studied apart, agree on the segments at " + AGREEMENT,
    "halves_differ": (
        "But those samples share most of their rows. Two halves that share none agree on the segments at only "
        + AGREEMENT
    ),
}

TITLES = {
    "segment_too_small": "Every segment is large enough to act on",
    "segment_too_large": "No segment dominates",
    "segment_too_spread": "Each segment is more alike than the population",
    "segments_too_similar": "Every two segments differ clearly on some feature",
    "outlier_segment": "No segment is just a few outliers",
    "overshadowing_variable": "No single column decides the segments",
    "population_homogeneous": "The population is varied enough to segment",
}
LARGEST = "The largest, {segment:segment}, holds {share:percent} of the rows, "
PLACES = "{column:column} alone places {share:percent} of rows"
EXPLAINED = "the segments account for {share:percent} of the variation."
MESSAGES: Phrasebook = {
    "one_segment": "There are no two segments to compare.",
    "too_many_to_be_large": "{k} segments cannot each hold {least:percent} of the rows.",
    "large_enough": "The smallest, {segment:segment}, holds {share:percent} of the rows.",
    "too_small": "Under {least:percent} of the rows: {sizes:sizes}.",
    "too_few_to_be_small": "With fewer than three segments, one is bound to be large.",
    "small_enough": LARGEST + "within the {most:percent} that suits {k} segments.",
    "too_large": LARGEST + "above the {most:percent} that suits {k} segments.",
    "no_spread": "There are no two segments with a spread to compare.",
    "loose": (
        "The rows of {segment:segment} are no more alike than rows picked at random "
        "({ratio:.1f} times the population's spread)."
    ),
    "loose_on_one": (
        "Every segment is tighter than the population overall, but on {column:column}, {segment:segment} has "
        "{ratio:.1f} times the population's spread, so its average there says little."
    ),
    "tight": "Even the loosest, {segment:segment}, has only {ratio:percent} of the population's spread.",
    "apart": "The closest two, {pair:segments}, are {distance:deviations} apart on {column:column}.",
    "close": (
        "The averages of {pair:segments} are close on every feature: "
        "the widest gap is {distance:deviations}, on {column:column}."
    ),
    "all_tiny": "There are no larger segments for outliers to stand apart from.",
    "no_outliers": "No segment is a handful of rows far from the rest.",
    "outliers": lambda rows, **_: (
        f"Just {rows:,} extreme {agreeing(rows, 'row makes', 'rows make')} up {{remote:segments}}. "
        "Check for errors in the data before treating this as a group."
    ),
    "one_column": "There is only one column, or one segment, so there is nothing to overshadow.",
    "several_columns": (
        "The segments draw on several columns: the strongest, {column:column}, alone places {share:percent} of rows."
    ),
    "echoed_column": f"The column {PLACES}, but {{echo:column}} tells the same story.",
    "dominant_column": lambda stand_in, **_: (
        f"The column {PLACES} in their segment, so the segments say little that it does not. "
        "To see what else divides the rows, let it only describe them."
        + " The best column to stand in for it is {stand_in:column}, which measures much the same thing."
        * (stand_in is not None)
    ),
    "dominant_block": (
        "The columns {deciding:columns}, which belong together, all but decide the segments. "
        "To see what else divides the rows, let them only describe."
    ),
    "has_groups": "It falls into separate groups, and " + EXPLAINED,
    "has_divisions": "It has some real divisions, and " + EXPLAINED,
    "varies": "It varies in consistent ways, and " + EXPLAINED,
    "homogeneous": (
        f"On these features no clear or repeatable division into {{k}} was found, though {EXPLAINED} "
        "Fewer segments, fewer features or other features may divide it better."
    ),
}
REMEDIES: Phrasebook = {
    "merge": "segments.merge({segments})",
    "refit": "study.segment(k={k}, algorithm='kmeans')",
    "narrow": "study.changed(features={features!r}).segment()",
    "drop": lambda rest, **_: (
        "study.changed(features={rest!r}{also})"
        if len(rest) <= 8
        else """study.changed(features=study.columns.query("use == 'builds'").index.drop({deciding!r}){also})"""
    ),
}
ORDER = ("failed", "advice", "note", "passed", "not applicable")


class Verdict(Step):
    """`kind` is "natural", "reproducible" or "arbitrary", and `reasons` says why."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self._found = judge(solution.fits, solution.choice)
        self.kind, self.code = self._found.kind, self._found.reasons[0].code

    @property
    def headline(self) -> str:
        """The verdict in one line."""
        solution = self.solution
        return WORDS[self.code][1].format(rows=solution.vocabulary.count(solution.dataset.rows), k=solution.k)

    @property
    def badge(self) -> Badge:
        """The verdict for the first screen, with whether customers stay in their segments."""
        shown = 1 + (self._found.reasons[1].code in ("lasting", "by_recency"))
        return Badge(self.kind, WORDS[self.code][0], " ".join(self.reasons[:shown]))

    @property
    def persistence(self) -> Persistence | None:
        """For a dated log: the share of customers who `stay` in their segment over time, and that by `chance`."""
        return persistence(self.solution.fits, self.solution.choice)

    @property
    def reasons(self) -> list[str]:
        """The evidence for the verdict, as sentences."""
        return self._reasons(str)

    @property
    def checks(self) -> list[Finding]:
        """Practical checks, each passed, failed, advice or not applicable, with a remedy to paste."""
        return self._checks(str)

    @property
    def table(self) -> pd.DataFrame:
        """The checks, a row each."""
        return pd.DataFrame(self.checks)[["code", "title", "status", "message", "remedy"]]

    @property
    def segments(self) -> pd.DataFrame:
        """The verdict on each segment: its `stability`, whether that is `stable`, and whether it stands `apart`."""
        solution, valleys = self.solution, self._found.test.separation.valleys
        table = pd.DataFrame({"name": solution.names, "stability": solution.stability}).rename_axis("segment")
        joined = {segment for valley in valleys if not valley.real for segment in valley.pair}
        return table.assign(stable=table["stability"] >= STABLE, apart=~table.index.isin(joined) & bool(valleys))

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.explanation(), self.baseline(), self.checklist()]

    def dominance(self) -> Finding | None:
        """The finding that one column, one block or the overall level of ratings decides the segments, if it does."""
        if share := overall_level(self.solution.sample, self.solution.sample_labels):
            message = (
                f"That accounts for {percent(share)} of their differences. It may be real, or only how people use the "
                "scale. To group them by what they rate above their own average instead:"
            )
            title = "The segments mostly follow how high people rate everything"
            return Finding("overall_level", message, "advice", "study.changed(within={'ratings': 'center'})", title)
        found = self._checks(self.solution.vocabulary.phrase)
        check = next(own for own in found if own.code == "overshadowing_variable")
        return replace(check, title="One thing all but decides these segments") if check.status == "failed" else None

    def explanation(self) -> Exhibit:
        """The verdict, with its reasons."""
        summary, *details = self._reasons(self.solution.vocabulary.phrase)
        return self._exhibit(WORDS[self.code][2], Bullets(details), text=summary)

    def baseline(self) -> Exhibit:
        """The separation score against its null distribution, from simulated populations with no groups."""
        test, text = self._found.test, ""
        if test.p_value > LEVEL:
            heading = "The data is not clearly more divided than look-alikes with no groups"
        elif test.observed <= 0:
            heading = "The borders are thinner than in look-alikes with no groups, but are not clear gaps"
        else:
            beaten = out_of(len(test.null) - test.matched, len(test.null))
            heading = f"The data is more clearly divided than {beaten} look-alikes with no groups"
            if self.kind != "natural":
                text = "That alone does not make the groups natural, for the reasons above."
        measure = "Separation score (above 0, the borders run through thinly populated ground)"
        caption = (
            "Any method will cut up even one shapeless crowd. So the same test was run on simulated populations of the "
            "same overall shape that are known to hold no groups, one grey dot each."
        )
        figure = Figure(partial(plot.null, test.observed, test.null, measure=measure))
        return self._exhibit(heading, figure, text=text, caption=caption)

    def checklist(self) -> Exhibit:
        """The checks, folded away unless one has failed."""
        found = sorted(self._checks(self.solution.vocabulary.phrase), key=lambda check: ORDER.index(check.status))
        statuses = [check.status for check in found if check.status != "not applicable"]
        heading = f"The segments pass {out_of(statuses.count('passed'), len(statuses))} practical checks"
        return self._exhibit(heading, Checks(found), table=self.table, fold="failed" not in statuses)

    def _reasons(self, label: Callable[[str], str]) -> list[str]:
        say = self._speaker(label).say
        return [say(reason, REASONS) for reason in self._found.reasons]

    def _checks(self, label: Callable[[str], str]) -> list[Finding]:
        say, found = self._speaker(label).say, []
        for code, (status, reason, remedy, segments) in checks(self.solution.fits, self.solution.choice).items():
            paste = say(remedy, REMEDIES) if remedy else ""
            found.append(Finding(code, say(reason, MESSAGES), status, paste, TITLES[code], segments))
        return found

    def _speaker(self, label: Callable[[str], str]) -> Speaker:
        """Programs get a column's own name, and readers its `label`."""
        names, rows = self.solution.names, len(self.solution.sample)

        def part(size: int) -> str:
            return f"{size:,} of {rows:,}" if self.solution.dataset.drawn is None else f"{size / rows:.1%}, weighted"

        return Speaker(
            names,
            label,
            crowding=lambda full: (
                "almost empty" if full < 0.05 else f"about {full:.0%} as crowded as the segments themselves"
            ),
            day=lambda day: str(np.datetime64(day, "D")),
            overlap=lambda jaccard: percent(beside(jaccard, *GRADES)),
            agreement=lambda ari: decimal(beside(ari, HALVES_AGREE)),
            deviations=lambda distance: f"{beside(distance, 1, places=1):.1f} standard deviations",
            sizes=lambda sizes: listed(f"{quoted(names[own])} ({part(size)})" for own, size in sizes.items()),
        )
