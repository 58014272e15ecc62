"""What the segments say about an outcome, such as churn, and how much is at stake in each."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from clusterlab.analysis.outcomes import GIVES_AWAY, Measure, predictors
from clusterlab.core.types import NO_SEGMENT_NAME, Finding
from clusterlab.core.wording import agreeing, capital, listed, percent, quoted
from clusterlab.data.views import GUIDED
from clusterlab.io import names
from clusterlab.render.blocks import Checks, Gains, Reading, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution, Step

COLUMNS = ["segment", "outcome", "rows", "mean", "low", "high", "index", "value"]
MOST_LEVELS = 5
LONGEST_LABEL = 48
# Only an income stops when its payer leaves. A balance, a salary or a total to date is not thereby lost.
INCOME = frozenset({"revenue", "sales", "charge", "charges", "fee", "fees", "mrr", "arr", "premium", "bill", "spend"})
TO_DATE = frozenset(["total", "lifetime", "cumulative", "past", "historic", "historical"])
UNSPOKEN = frozenset(["y", "target", "label", "outcome", "class"])  # names that do not say what happened
LEAVERS = "those who left"


class Outcomes(Step):
    """Each segment's rate or mean of every outcome. Its methods each give one exhibit, empty if there is no outcome."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self._words, self._value = solution.vocabulary, solution.context.value
        self.measures = solution.outcomes
        self.shown = [own for levels in self.measures.values() for own in levels[:MOST_LEVELS]]
        self.lead = next(iter(self.shown), None)

    @property
    def table(self) -> pd.DataFrame:
        """A row per segment and outcome: the `rows` where it is known, their `mean` (a rate, for yes/no), its 95%
        interval from `low` to `high`, its `index` (all rows are 100) and the `value` at stake.

        That is the total of the value column where the event happened, or for a number wherever it is known. An
        outcome with several levels has rows for each, as "plan: Gold". Rows in no segment are segment -1.
        """
        parts = [
            own.table.assign(outcome=f"{name}: {own.level}" if own.several else name, segment=own.table.index)
            for name, levels in self.measures.items()
            for own in levels
        ]
        return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)

    @property
    def events(self) -> dict[str, str]:
        """For each outcome with two levels, the one whose rate is given."""
        return {own.column: own.level for own in self.shown if own.level is not None and not own.several}

    @property
    def caption(self) -> str:
        """How to read the figures."""
        text = f"The range is a 95% confidence interval, and the index is 100 for all {self._words.noun}."
        if any((own.table["mean"].isna() & (own.table["rows"] > 0)).any() for own in self.shown):
            text += " A segment in which it is known for under five people is left out."
        if self.lead and self.stake(self.lead) and self.lead.table["stake"].isna().any():
            text += f" Shares of {self.stake(self.lead)} leave out any segment where that is under five people's."
        if guide := self.solution.sample.preparation.guide:
            text += (
                f" The segments were guided by {self._words.phrase(guide.outcome)}, so these figures are "
                "cross-validated: each row is placed by a prediction that never saw it."
            )
        elif self.solution.spec.origin == GUIDED:
            text += " The other columns predict it no better than chance, so it could not guide the segments."
        return text

    def exhibits(self) -> Sequence[Exhibit]:
        cautions = list(self.cautions())
        return [self.rates(), self._exhibit("", *([Checks(cautions)] if cautions else [])), self.gains()]

    def rates(self) -> Exhibit:
        """Every outcome by segment, with its interval and index."""
        if not self.lead:
            return Exhibit()
        named = self.solution.names
        segments = self.lead.table.sort_values("mean", ascending=False, kind="stable").index
        shown = {"Segment": [f"{own}. {named[own]}" if own in named else NO_SEGMENT_NAME for own in segments]}
        shown["Segment"].append(f"All {self._words.noun}")
        for measure in self.shown:
            readings = (self.reading(measure, segment) for segment in segments)
            cells = [f"{own.figure} ({own.detail})" if own else "–" for own in readings]
            shown[capital(self.title(measure))] = [*cells, self.figure(measure, measure.overall)]
        caption = self.caption
        return self._exhibit(self.finding(self.lead), Table(pd.DataFrame(shown)), caption=caption, table=self.table)

    def gains(self) -> Exhibit:
        """The cumulative gains chart of the first outcome: how much of it is reached, highest segment first."""
        from clusterlab import plot

        lead, noun = self.lead, self._words.noun
        if not lead or lead.contrast != "clear" or lead.table["part"].isna().any():
            return Exhibit()
        ranked, named = lead.ranked, self.solution.names
        reach = (ranked["weight"] / lead.table["weight"].sum()).cumsum()
        curves = {self.cases(lead): ranked["part"].cumsum()}
        if lead.level is not None and (stake := self.stake(lead)):
            curves.setdefault(stake, ranked["stake"].fillna(0).cumsum())
        table = pd.DataFrame(curves)
        last = int(np.flatnonzero(ranked["low"] > lead.overall).max(initial=0))  # the last that beats a random pick
        first = f"The top {last + 1} segments hold" if last else "The top segment holds"
        heading = (
            f"{first} {percent(reach.iloc[last])} of {noun} and {percent(table.iloc[last, 0])} of {table.columns[0]}"
        )
        caption = f"Segments are added in order of their {self.title(lead)}. The diagonal is a random pick of {noun}."
        draw = partial(plot.gains, reach, table, names=named, noun=noun)
        series = {title: own.tolist() for title, own in curves.items()}
        block = Gains(draw, ranked.index.tolist(), [named[own] for own in ranked.index], noun, reach.tolist(), series)
        tidy = pd.DataFrame({"rows": reach, "outcome": ranked["part"].cumsum(), "value": ranked["stake"].cumsum()})
        return self._exhibit(heading, block, caption=caption, table=tidy.rename_axis("segment").reset_index())

    def cautions(self) -> Iterator[Finding]:
        """Outcomes that cannot be compared or are partly unknown, and columns that all but give one away."""
        solution, words = self.solution, self._words
        for column in solution.outcome_columns:
            label = words.phrase(column.name)
            if not (levels := self.measures.get(column.name)):
                message = f"It is not a number or a category that varies ({column.reason})."
                if column.name in self.measures:
                    message = "It is known for too few people, or too few share any one value."
                yield Finding(
                    "outcome_unusable", message, "advice", title=f"The segments cannot be compared on {label}"
                )
                continue
            known = levels[0].table["rows"] / solution.profile.all_sizes
            if thin := [quoted(name) for number, name in solution.names.items() if known[number] < known.max() / 2]:
                message = f"It is known far less often in {listed(thin, 3)}, whose share of it is therefore too low."
                yield Finding("outcome_missing", message, "advice", title=f"{capital(label)} is unevenly recorded")
            shares = self.predictors(levels[0])
            if leaks := shares.index[shares >= GIVES_AWAY].tolist():
                named = list(dict.fromkeys(shortened(words.phrase(name)) for name in leaks))
                title = capital(f"{listed(named, 3)} all but {agreeing(len(named), 'gives', 'give')} away {label}")
                message = f"What is recorded only once {label} is known is no use for acting in time. "
                if building := [words.phrase(name) for name in leaks if name in solution.dataset.names(use="builds")]:
                    message += f"The segments were built from {listed(building, 3)}, and may only restate {label}."
                else:
                    message += "It had no part in building the segments."
                yield Finding("outcome_leak", message, "advice", title=title)

    def predictors(self, measure: Measure) -> pd.Series:
        """How much of an outcome each other column explains alone. Outcomes are not said to predict each other."""
        levels = self.measures[measure.column][: MOST_LEVELS if not measure.singled_out else 1]
        shares = predictors(self.solution.fits, self.solution.spec, measure.column, tuple(own.level for own in levels))
        return shares.drop(list(self.measures), errors="ignore")

    def unknown(self, measure: Measure) -> str:
        """A sentence, if some rows lack the outcome."""
        if not (lacking := self.solution.dataset.rows - int(measure.table["rows"].sum())):
            return ""
        return (
            f"Its figures leave out {self._words.count(lacking)} with no {self._words.phrase(measure.column)} recorded."
        )

    def finding(self, measure: Measure) -> str:
        """The two ends, or that there is little between them."""
        title, ranked, named = self.title(measure), measure.ranked, self.solution.names
        if measure.contrast == "chance":
            overall = self.figure(measure, measure.overall)
            return f"The segments do not differ in {title} by more than chance would give: it is {overall} overall"
        low, high = (self.figure(measure, ranked["mean"].iloc[end]) for end in (-1, 0))
        if measure.contrast == "slight":
            return f"The segments barely differ in {title}, which runs only from {low} to {high}"
        if measure.several and not measure.singled_out:
            return f"The segments differ in {self._words.phrase(measure.column)}"
        ends = f"{low} in {quoted(named[ranked.index[-1]])} to {high} in {quoted(named[ranked.index[0]])}"
        return f"The {title} runs from {ends}"

    def reading(self, measure: Measure, segment: int) -> Reading | None:
        """None where too few of the segment have the outcome."""
        if segment not in measure.table.index or not (own := measure.table.loc[segment])["weight"]:
            return None
        low, high = own[["low", "high"]].fillna(own["mean"])
        figure = partial(self.figure, measure)
        details = [f"{figure(low)} to {figure(high)}" if pd.notna(own["low"]) else "one row"]
        index = None if pd.isna(own["index"]) else float(own["index"])
        details += [] if index is None else [f"index {index:,.0f}"]
        of, share = self.at_stake(measure)
        return Reading(
            title=capital(self.title(measure)),
            rate=measure.level is not None,
            mean=float(own["mean"]),
            low=float(low),
            high=float(high),
            overall=measure.overall,
            index=index,
            figure=figure(own["mean"]),
            detail=", ".join(details),
            everyone=figure(measure.overall),
            stake=float(share[segment]) if of and pd.notna(share[segment]) else None,
            stake_of=of,
        )

    def at_stake(self, measure: Measure) -> tuple[str, pd.Series]:
        """What the segments share, and their shares: the value where the event happened, or else the outcome itself."""
        if measure.contrast != "clear":  # the shares would only repeat the sizes
            return "", measure.table["part"]
        if measure.level is not None and (stake := self.stake(measure)):
            return stake, measure.table["stake"]
        return self.cases(measure) if measure.table["part"].notna().all() else "", measure.table["part"]

    def figure(self, measure: Measure, amount: float) -> str:
        if measure.level is None:
            return self._words.with_unit(measure.column, self._words.amount(measure.column, amount))
        # Whole points would show 1.6% and 2.4% alike.
        return f"{100 * amount:.1f}%" if measure.overall < 0.1 and 0.01 <= amount < 0.1 else percent(amount)

    def title(self, measure: Measure) -> str:
        """As in "churn rate" or "average visits"."""
        phrase = self._words.phrase(measure.column)
        if measure.level is None:
            return phrase if phrase.startswith("average") else f"average {phrase}"
        if self._leaving(measure) and measure.column not in self.solution.context.settings.labels:
            return f"{measure.leaving} rate"
        if measure.column not in self._words.flags:
            return f"rate of {self._level(measure)}"
        if phrase.casefold() in UNSPOKEN:
            return f"rate of {self._level(measure)} in {phrase}"
        return f"{quoted(capital(phrase)) if phrase.endswith('ed') else phrase} rate"

    def cases(self, measure: Measure) -> str:
        """What the outcome's total is: "those who left"."""
        if measure.level is None:
            return f"all {self._words.phrase(measure.column)}"
        return LEAVERS if self._leaving(measure) else f"{self._level(measure)} cases"

    def stake(self, measure: Measure) -> str:
        """What the value at stake is, as in "lost revenue"; nothing if there is none to share."""
        if not self._value or measure.table["stake"].isna().all():
            return ""
        value = self._words.phrase(self._value)
        if not self._leaving(measure):
            return f"{value} in {self.cases(measure)}"
        lost = names.mentions(value, INCOME) and not names.mentions(f"{value} {self._value}", TO_DATE)
        return f"lost {value}" if lost else f"leavers’ {value}"

    def _leaving(self, measure: Measure) -> bool:
        """Whether these are all who left, and not one kind of leaver among several."""
        return [own for own in self.measures[measure.column] if own.leaving] == [measure]

    def _level(self, measure: Measure) -> str:
        if measure.column not in self._words.flags:
            return quoted(self._words.level(measure.column, measure.level or ""))
        phrase = self._words.phrase(measure.column)
        return quoted("yes" if phrase.casefold() in UNSPOKEN else phrase)


def shortened(label: str) -> str:
    """A column's label, cut short if it would crowd the first screen."""
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1].rstrip()}…"
