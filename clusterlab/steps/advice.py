"""What to do next. Each sentence names segments or columns of this table, and claims association, never cause."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from clusterlab.analysis.checks import checks
from clusterlab.analysis.outcomes import GIVES_AWAY, Measure
from clusterlab.analysis.stability import STABLE
from clusterlab.core.wording import agreeing, capital, listed, percent, quoted
from clusterlab.data.privacy import FEWEST
from clusterlab.io.casting import as_numbers, as_text, without_codes
from clusterlab.io.names import mentions
from clusterlab.steps.outcomes import LEAVERS, Outcomes, shortened
from clusterlab.text.vocabulary import SHARES

LOPSIDED = 1.2  # a share of the value this many times the share of the rows, or the reverse, is worth a mention
OUTDOES, WORTH_RANKING = 2.0, 0.1  # times what the segments explain of an outcome; and the least share of its variance
MOST_NAMED = 5
LAPSED = 30  # days: however keen the others are, nobody is lost sooner
PROFITS, DISCOUNTS = frozenset({"profit", "profits"}), frozenset({"discount", "discounts", "disc"})
RATIOS = SHARES | {"ratio", "margin", "mean", "average", "avg", "per"}


class Advice:
    """`headline` leads a page whose segments differ in an outcome, and `steps` are what to do next."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.solution = outcomes, (solution := outcomes.solution)
        self.profile, self.words, self.noun = solution.profile, solution.vocabulary, solution.vocabulary.noun
        self.names = {number: quoted(name) for number, name in solution.names.items()}
        self.shares = self.profile.shares

    def headline(self, measure: Measure) -> str:
        """The segment to start with, and what is at stake in it."""
        above, of, shares = self._priorities(measure)
        if not above:
            return self.outcomes.finding(measure)
        return f"{self.names[above[0]]} holds {self._holding(above[:1], of, shares)}"

    def losses(self) -> Iterator[str]:
        """For the first screen: those who lose money, on what discount, and where they gather."""
        if (found := self._losers()) is None:
            return
        column, losing, discount = found
        table, words, labels = self.solution.dataset.table, self.words, self.solution.labels
        lost, made = (self._amount(column, abs(table[column][own].sum())) for own in (losing, ~losing))
        who = f"{words.count(losing.sum())} ({percent(losing.mean())})"
        yield f"{who} are unprofitable: a loss of {lost}, against a {words.phrase(column)} of {made} on the rest."
        if discount:
            theirs, others = (self._amount(discount, table[discount][own].mean()) for own in (losing, ~losing))
            yield f"Their {words.phrase(discount)} is {theirs}, against {others} for the rest."
        rates = losing.groupby(labels).agg(["mean", "sum"]).query("index >= 0 and sum >= @FEWEST")["mean"]
        if rates.max() >= LOPSIDED * losing.mean():
            total = table[column][labels == rates.idxmax()].sum()
            whole = f", which as a whole loses {self._amount(column, -total)}" * bool(total < 0)
            yield f"They are {percent(rates.max())} of {self.names[rates.idxmax()]}{whole}."

    def _losers(self) -> tuple[str, pd.Series, str | None] | None:
        """A profit column, the rows where it is negative, and any discount that is higher among those."""
        dataset = self.solution.dataset
        numbers, table = [name for name in dataset.names(role="number") if name in dataset.profiled], dataset.table
        column = next((name for name in numbers if mentions(name, PROFITS) and not mentions(name, RATIOS)), None)
        if column is None or dataset.row_weight or dataset.chunks or dataset.codes.get(column):
            return None
        if min((losing := table[column] < 0).sum(), (table[column] >= 0).sum()) < FEWEST:
            return None
        discounts = (table[name] for name in numbers if mentions(name, DISCOUNTS))
        deeper = (str(own.name) for own in discounts if own[losing].mean() > LOPSIDED * own[~losing].mean() > 0)
        return column, losing, next(deeper, None)

    def steps(self, verdict: str) -> Iterator[str]:
        """`verdict` is the code of its first reason."""
        solution, outcomes, lead = self.solution, self.outcomes, self.outcomes.lead
        if verdict == "lines":
            yield "Summarise the log into customers, as the note at the top shows, and make this report again."
            return
        if found := self._losers():
            cause = "the discounts" if found[2] else "the prices and costs"
            yield f"Review {cause} behind the losses on {percent(found[1].mean())} of {self.noun}."
        if verdict == "fleeting":
            yield (
                f"Set rules for orders, not for {self.noun}: who is in a segment now says little about who will be. "
                "Do not build a mailing list or a price tier on these segments."
            )
            return
        if lead and lead.contrast == "clear":
            yield from self._on_levels(lead) if lead.several and not lead.singled_out else self._on_outcome(lead)
        else:
            if lead:
                yield f"Do not pick among these segments for {outcomes.title(lead)}: they say next to nothing about it."
            yield from self._on_value() if solution.context.value else self._on_contrast(verdict)
        if lead:
            yield from self._on_predictor(lead)
            yield from [f"{outcomes.finding(own)}." for own in outcomes.shown if own.column != lead.column][:1]
        yield from self._on_ranking() if verdict == "arbitrary" and not lead else self._on_weak_segments(lead)

    def _size(self, segments: Sequence[int]) -> str:
        return f"{percent(self.shares[list(segments)].sum())} of {self.noun}"

    def _holding(self, segments: Sequence[int], of: str, shares: pd.Series, joint: str = "and") -> str:
        return f"{self._size(segments)} {joint} {percent(shares[list(segments)].sum())} of {of}"

    def _amount(self, column: str, amount: float) -> str:
        return self.words.with_unit(column, self.words.amount(column, amount))

    def _priorities(self, measure: Measure) -> tuple[list[int], str, pd.Series]:
        """The segments whose whole interval is above everyone's figure, those with most at stake for their size first.

        Also what is at stake, and the shares of it: the value, unless they hold little of that, and else the outcome.
        """
        above, rows = measure.ranked.query("low > @measure.overall").index, measure.table["weight"]
        for of, shares in (self.outcomes.at_stake(measure), (self.outcomes.cases(measure), measure.table["part"])):
            excess = (shares - rows / rows.sum())[above].sort_values(ascending=False, kind="stable")
            if measure.singled_out and (excess > 0).any():
                return excess.index.tolist(), of, shares
        return [], of, shares

    def _on_outcome(self, measure: Measure) -> Iterator[str]:
        outcomes, names, table, title = self.outcomes, self.names, measure.table, self.outcomes.title(measure)
        above, of, shares = self._priorities(measure)
        figures = {number: outcomes.figure(measure, mean) for number, mean in measure.ranked["mean"].items()}

        def rated(segments: list[int]) -> str:
            return listed(f"{names[number]} ({figures[number]})" for number in segments)

        if not above:  # as with a score, either end may be the one that matters
            low, high = measure.ranked.index[[-1, 0]]
            yield (
                f"Start by comparing {names[high]} with {names[low]}: the {title} is {figures[high]} in the first "
                f"({self._size([high])}) and {figures[low]} in the second ({percent(self.shares[low])})."
            )
            return
        first, own, others = names[above[0]], table.loc[above[0]], table.drop(above[0]).dropna(subset="mean")
        rest = outcomes.figure(measure, np.average(others["mean"], weights=others["weight"]))
        value = self.solution.context.value if measure.level is not None and of == outcomes.stake(measure) else None
        sums = (
            f" ({' of '.join(self._amount(value, x) for x in (own['value'], table['value'].sum()))})" if value else ""
        )
        yield (
            f"Start with {first}: its {title} is {figures[above[0]]}, against {rest} among the other {self.noun}. "
            f"It holds {self._holding(above[:1], of, shares)}{sums}."
        )
        if following := above[1:3]:
            yield f"Then take {rated(following)}. With the first, that is {self._holding(above[:3], of, shares)}."
        of_value, stakes = outcomes.at_stake(measure)
        weight = (stakes / self.shares)[measure.ranked.index].drop(above)
        if (weight >= LOPSIDED).any() and of_value != outcomes.cases(measure):
            rich = [stakes[weight.index[weight >= LOPSIDED]].idxmax()]
            yield f"Do not overlook {rated(rich)}, which holds {self._holding(rich, of_value, stakes, 'but')}."
        low = (table["high"][weight.index] < measure.overall) & (weight <= 1 / LOPSIDED)
        if last := weight.index[low][::-1][:2].tolist():
            yield f"Leave until last {rated(last)}: {self._holding(last, of_value, stakes, 'but')}."
        if measure.level is not None:
            excess = 1 - measure.overall / own["mean"]  # the part of its cases that the overall rate would not give
            rough = float(f"{excess * own['value']:.2g}")
            cases = "leavers" if outcomes.cases(measure) == LEAVERS else outcomes.cases(measure)
            worth = f", with about {self._amount(value, rough)} in {self.words.phrase(value)}" if value else ""
            yield (
                f"{first} has {excess * own['mean'] * own['weight']:,.0f} more {cases} than the overall rate would "
                f"give it{worth}. That is an association, not a cause: to learn how much of it an action can move, "
                "leave a random part of the segment alone and compare."
            )

    def _on_levels(self, lead: Measure) -> Iterator[str]:
        """Where each level of the outcome gathers, since nothing says which of them matters."""
        for own in [own for own in self.outcomes.shown if (own.column, own.contrast) == (lead.column, "clear")][:3]:
            top = own.ranked.iloc[0]
            yield (
                f"Look for {self.outcomes.cases(own)} in {self.names[top.name]}, which holds {percent(top['part'])} of "
                f"them. They are {percent(top['mean'])} of that segment, and {percent(own.overall)} of all {self.noun}."
            )

    def _on_predictor(self, measure: Measure) -> Iterator[str]:
        """A building column that outdoes the segments is either a better guide or a leak, and the data cannot tell."""
        shares = self.outcomes.predictors(measure)
        shares = shares[shares.index.isin(self.solution.dataset.names(use="builds"))]
        shares = shares[shares.between(max(OUTDOES * measure.explained, WORTH_RANKING), GIVES_AWAY, "left")]
        if len(shares) and not measure.several:
            yield (
                f"{capital(shortened(self.words.phrase(shares.index[0])))} alone says more about the "
                f"{self.outcomes.title(measure)} than the segments do. If it is known in time to act, rank by it too; "
                "if not, it should have no part in the segments."
            )

    def _on_value(self) -> Iterator[str]:
        value, worth = self.words.phrase(self.solution.context.value or ""), self.profile.value_shares
        if worth is None:
            yield f"Compare {value} by its ranges: with so much below zero, shares would mislead."
            return
        top, bottom = (worth - self.shares).idxmax(), (worth - self.shares).idxmin()
        if worth[top] < LOPSIDED * self.shares[top]:
            yield f"Do not rank the segments by {value}: each has about as much of it as its size would give."
            return
        yield f"Start with {self.names[top]}: {self._size([top])}, {percent(worth[top])} of {value}."
        lapsed = self.profile.table.query("column == 'recency' and direction > 0").set_index("segment")["median"]
        if self.words.rfm and len(lapsed := lapsed[lapsed >= LAPSED].drop([top, bottom], errors="ignore")):
            most = worth[lapsed.index].idxmax()
            yield (
                f"Try to win back {self.names[most]}: they brought {percent(worth[most])} of {value}, but typically "
                f"last bought {lapsed[most]:,.0f} days ago."
            )
        yield f"Weigh what {self.names[bottom]} costs to serve: {self._holding([bottom], value, worth, 'but')}."

    def _on_contrast(self, verdict: str) -> Iterator[str]:
        """With nothing to rank the segments by, the widest difference between two of them."""
        profile, words = self.profile, self.words
        if not (columns := profile.columns(builds=True)):
            clear = [number for number, topic in profile.topics.items() if not topic.is_mixed]
            most = (self.shares[clear] if clear else self.shares).idxmax()
            kind = "topic with a clear subject" if clear else "segment"
            yield f"Start with {self.names[most]}, the largest {kind}: {self._size([most])}."
            return
        column = columns[0]
        rows = profile.table[(profile.table["column"] == column) & ~words.noes(profile.table)]
        if pd.notna(level := rows["level"][rows["effect"].idxmax()]):
            figures = rows[rows["level"] == level].set_index("segment")["share"]
            subject, shown = f"{quoted(words.level(column, level))} holds for", figures.map(percent)
        else:
            by = "median" if rows["median"].nunique() > 1 else "mean"
            figures = rows.set_index("segment")[by]
            subject = f"{words.phrase(column)} {'is typically' if by == 'median' else 'averages'}"
            shown = figures.map(partial(self._amount, column))
        high, low = figures.idxmax(), figures.idxmin()
        yield (
            f"{'Compare' if verdict == 'arbitrary' else 'Plan separately for'} {self.names[high]} "
            f"({self._size([high])}) and {self.names[low]} ({percent(self.shares[low])}), which lie furthest apart on "
            f"what most divides the segments: {subject} {shown[high]} in the first and {shown[low]} in the second."
        )

    def _on_ranking(self) -> Iterator[str]:
        """What serves better than arbitrary borders."""
        dataset, settings = self.solution.dataset, self.solution.context.settings
        column = self.solution.context.value or next(iter(self.profile.columns(builds=True, numbers=True)), None)
        if not column:
            yield f"Do not act very differently on the {self.solution.k} segments: other samples give others."
            return
        said = f"To choose among {self.noun}, rank them by {self.words.phrase(column)} itself, since another sample "
        said += "would draw the borders elsewhere."
        if settings.member and not dataset.chunks:
            rows = dataset.table.dropna(subset=settings.member)
            values = pd.Series(without_codes(as_numbers(rows[column]), dataset.codes.get(column, ())))
            highest = as_text(rows[settings.member]).iloc[values.dropna().nlargest(MOST_NAMED).index]
            said += f" It is highest for {listed(highest)}." if len(highest) else ""
        yield said

    def _on_weak_segments(self, lead: Measure | None) -> Iterator[str]:
        """Those that are unstable, small, or much like another."""
        solution, names, shares = self.solution, self.names, self.shares
        if shaky := [names[segment] for segment, overlap in solution.stability.items() if overlap < STABLE]:
            yield f"Take the borders of {listed(shaky, 3)} as approximate: they shift from one sample to the next."
        limit = min(solution.fits.limits.least, round(0.5 / len(shares), 2))
        if small := [names[segment] for segment in shares.index[shares < limit]]:
            size = f"{agreeing(len(small), 'it holds', 'each holds')} under {percent(limit)} of {self.noun}"
            yield f"Ask whether {listed(small, 3)} would repay separate treatment: {size}."
        for check in checks(solution.fits, solution.choice).values():
            if check.status == "failed" and check.segments and len(shares) > 2:
                ends = lead.table.loc[list(check.segments)] if lead else None
                if ends is None or not ends["low"].max() > ends["high"].min():  # or they differ where it matters
                    pair = listed(names[segment] for segment in check.segments)
                    yield f"Consider one plan for both {pair}: they differ little on any one measure."
