"""A short form of the model, for when each column is a question to ask or a field to collect."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.typing_tool import MOST_COLUMNS, ladder, typing_model
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike
from clusterlab.core.wording import agreeing, capital, listed, out_of, percent, quoted
from clusterlab.model import Model
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution, Step

WEAK = 0.7  # the share of a segment below which the tool is said to miss it often


class TypingTool(Step):
    """`columns` are those it needs, `accuracy` its share of held-out rows put right, `recall` that by segment."""

    def __init__(self, solution: Solution, size: int | None, among: Iterable[Any] | None) -> None:
        super().__init__(solution)
        if size is not None and not (isinstance(size, Integral) and int(size) > 0):
            raise ClusterlabError(f"Expected a number of columns, such as 3; got {size!r}. To name them, use among=.")
        names = None if among is None else tuple(map(str, [among] if isinstance(among, str) else among))
        self._found = found = ladder(solution.fits, solution.choice, names, max(size or 0, MOST_COLUMNS))
        if size and size > found.offered:
            raise ClusterlabError(f"Cannot choose {size} columns from {found.offered}. Ask for fewer.")
        self._stage = stage = found.stages[(size or found.suggested) - 1]
        self.columns, self.accuracy, self.recall = list(stage.columns), stage.accuracy, dict(stage.recall)

    @property
    def table(self) -> pd.DataFrame:
        """A row per number of `columns`: the one `added`, the held-out `accuracy`, and the `worst` segment's recall."""
        rows = [
            (len(stage.columns), stage.columns[-1], stage.accuracy, pd.Series(stage.recall).min())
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
        accuracy = self.table.set_index("added")["accuracy"].rename(vocabulary.bare)
        rows = [(names[number], "not tested" if pd.isna(own) else percent(own)) for number, own in self.recall.items()]
        recall = Table(pd.DataFrame(rows, columns=["Segment", capital(f"{vocabulary.noun} recognised")]))
        figure = Figure(partial(plot.accuracies, accuracy, chosen=count))
        return [self._exhibit(heading, figure, recall, text=text, caption=caption, table=self.table)]
