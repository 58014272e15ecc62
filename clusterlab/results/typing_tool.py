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
from clusterlab.display import html
from clusterlab.display import typing_tool as wording
from clusterlab.model import Model
from clusterlab.results.exhibit import Exhibit, Shown
from clusterlab.results.segments import Segments


class TypingTool(Shown):
    """`columns` are those it needs, `accuracy` its share of held-out rows put right, `recall` that by segment."""

    def __init__(self, segments: Segments, size: int | None, among: Iterable[Any] | None) -> None:
        answer = segments._answer
        if size is not None and not (isinstance(size, Integral) and int(size) > 0):
            raise ClusterlabError(f"Expected a number of columns, such as 3; got {size!r}. To name them, use among=.")
        if isinstance(among, str):
            among = [among]
        names = None if among is None else [str(name) for name in among]
        self._segments = segments
        self._found = found = ladder(answer.workspace, answer.choice, names, max(size or 0, MOST_COLUMNS))
        if size and size > found.offered:
            raise ClusterlabError(f"Cannot choose {size} columns from {found.offered}. Ask for fewer.")
        self._stage = found.stages[(size or found.suggested) - 1]
        self.columns = list(self._stage.columns)
        self.accuracy = self._stage.accuracy
        self.recall = dict(self._stage.recall)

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
        segments = self._segments
        return typing_model(segments._answer.workspace, segments._answer.choice, self._stage, segments.names)

    def assign(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Put rows in segments from `columns` alone."""
        return self.model.assign(rows, **options)

    def save(self, path: PathLike) -> None:
        """Store the tool as a model, for `cl.load`, `clusterlab assign` and `clusterlab sql`."""
        self.model.save(path)

    def exhibits(self) -> Sequence[Exhibit]:
        vocabulary, names, table = self._segments._answer.vocabulary, self._segments.names, self.table
        accuracy = table.set_index("added")["accuracy"].rename(vocabulary.bare)
        words = wording.words(self._found, self._stage, vocabulary, names)
        body = html.table(wording.by_segment(self._stage, vocabulary, names))
        return [Exhibit(words, partial(plot.accuracies, accuracy, chosen=len(self.columns)), body, table)]
