"""A short form of the model, for when each column is a question to ask or a field to collect."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.typing_tool import MOST_COLUMNS, ladder, typing_model
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, refuse_overwriting
from clusterlab.core.wording import agreeing, capital, listed, out_of, percent, quoted
from clusterlab.model import Model
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution, Step

MOST_ROWS = 20_000  # of a calculator
WEAK = 0.7  # the share of a segment below which the tool is said to miss it often


class TypingTool(Step):
    """`columns` are those it needs, `accuracy` its share of held-out rows put right, `recall` that by segment."""

    def __init__(self, solution: Solution, size: int | None, among: Iterable[Any] | None, formula: bool) -> None:
        super().__init__(solution)
        if size is not None and not (isinstance(size, Integral) and int(size) > 0):
            raise ClusterlabError(f"Expected a number of columns, such as 3; got {size!r}. To name them, use among=.")
        names = None if among is None else tuple(map(str, [among] if isinstance(among, str) else among))
        self._found = found = ladder(solution.fits, solution.choice, names, max(size or 0, MOST_COLUMNS), formula)
        if size and size > found.offered:
            raise ClusterlabError(f"Cannot choose {size} columns from {found.offered}. Ask for fewer.")
        if not (stages := [stage for stage in found.stages if len(stage.columns) <= (size or found.suggested)]):
            raise ClusterlabError("These segments compare a row's answers with one another. Ask for two or more.")
        self._stage = stage = stages[-1]
        self.columns, self.accuracy, self.recall = list(stage.columns), stage.accuracy, dict(stage.recall)

    @property
    def table(self) -> pd.DataFrame:
        """A row per number of `columns`: what was `added`, the held-out `accuracy`, the `worst` segment's recall."""
        rows = [
            (len(stage.columns), " + ".join(stage.added), stage.accuracy, pd.Series(stage.recall).min())
            for stage in self._found.stages
        ]
        return pd.DataFrame(rows, columns=["columns", "added", "accuracy", "worst"])

    @cached_property
    def model(self) -> Model:
        """A model like any other, which needs only `columns`."""
        model = typing_model(self.solution.fits, self.solution.choice, self._stage)
        return model.model_copy(update={"names": dict(self.solution.names)})

    def assign(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Put rows in segments from `columns` alone."""
        return self.model.assign(rows, **options)

    def save(self, path: PathLike) -> None:
        """Store the tool as a model, for `cl.load`, `clusterlab assign` and `clusterlab sql`."""
        self.model.save(path)

    def to_excel(self, path: PathLike, *, rows: int = 500) -> None:
        """Write a calculator with live formulas: answers in and the segment out, for `rows` respondents."""
        from clusterlab.render import calculator

        if not self.model.rule.probabilistic:
            raise ClusterlabError(
                "This tool compares each row with stored examples, which makes no formula. "
                "typing_tool(formula=True) gives one that does, with its own accuracy."
            )
        if not (isinstance(rows, Integral) and 0 < rows <= MOST_ROWS):
            raise ClusterlabError(f"Expected 1 to {MOST_ROWS:,} rows; got {rows!r}. For more, use assign.")
        refuse_overwriting(self.solution.context.source.paths, [path])
        vocabulary = self.solution.vocabulary
        text = (
            "Choose, type or paste answers in the yellow cells, a row each; for more rows, copy a whole row down. "
            f"With these questions, {percent(self.accuracy)} of {vocabulary.count(self._found.tested)} set aside for "
            "a test got the right segment. An unanswered question is allowed, but makes the result less sure."
        )
        calculator.write(self.model, self.columns, vocabulary, Exhibit("Segment calculator", text), int(rows), path)

    def exhibits(self) -> Sequence[Exhibit]:
        vocabulary, names, found, count = self.solution.vocabulary, self.solution.names, self._found, len(self.columns)
        subject = f"{out_of(count, found.offered)} measures" if found.offered > 1 else "one measure"
        share = f"{percent(self.accuracy)} of {vocabulary.noun}"
        heading = f"{capital(subject)} {agreeing(count, 'puts', 'put')} {share} in the right segment"
        text = f"It needs {listed(map(vocabulary.phrase, self.columns), count)}."
        text += f" Always guessing the largest segment would be right for {percent(found.guess)}."
        if weak := [f"{quoted(names[number])} ({percent(own)})" for number, own in self.recall.items() if own < WEAK]:
            text += f" It recognises only some of {listed(weak)}."
        caption = (
            "Each bar adds one measure to those above it; the dark bars make up the tool. Tested on "
            f"{vocabulary.count(found.tested)} that had no part in making it."
        )
        order = [vocabulary.bare[name] for name in found.stages[-1].columns]  # a block's first item alone adds nothing
        accuracy = self.table.set_index("columns")["accuracy"].reindex(range(1, len(order) + 1)).ffill()
        rows = [(names[number], "not tested" if pd.isna(own) else percent(own)) for number, own in self.recall.items()]
        recall = Table(pd.DataFrame(rows, columns=["Segment", capital(f"{vocabulary.noun} recognised")]))
        figure = Figure(partial(plot.accuracies, accuracy.fillna(found.guess).set_axis(order), chosen=count))
        return [self._exhibit(heading, figure, recall, text=text, caption=caption, table=self.table)]
