"""The steps that end in segments of their own."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Self

from clusterlab.core.errors import ClusterlabError
from clusterlab.model.model import Model, load, model_file
from clusterlab.report.study_file import MODEL, StudyFile, find_study
from clusterlab.steps import candidates, refresh, search
from clusterlab.steps.solution import Context, Solution
from clusterlab.study.segments import Segments


class Candidates(candidates.Candidates):
    """A few different answers side by side. `table` has a row for each, and `candidates[row]` gives its segments."""

    def __getitem__(self, row: int) -> Segments:
        return Segments(self.solutions[row])

    def __iter__(self) -> Iterator[Segments]:
        return map(Segments, self.solutions)

    def __len__(self) -> int:
        return len(self.solutions)


class Search(search.Search):
    """One algorithm over a space of parameters. `table` has a row per fit, and `best` is the winning segmentation."""

    @property
    def best(self) -> Segments:
        """The best-scoring fit that does more than set outliers aside."""
        return Segments(self.solution)


class Refresh(refresh.Refresh):
    """An earlier model against today's data. Its methods each give one exhibit."""

    @classmethod
    def of(
        cls, context: Context, model: Any, fitted: Solution | None, previous: Any, factors: Any, periods: Any
    ) -> Self:
        annotations: Mapping[int, Any] = {}
        if isinstance(model, str | os.PathLike):
            file, model = model_file(model), load(model)
            record = StudyFile.read(path) if file.name == MODEL and (path := find_study(file.parent)) else None
            annotations = record.choice.annotations if record and record.choice and record.may_own(model) else {}
        elif isinstance(model, Segments):
            model, annotations = model.model, model.solution.annotations
        if not isinstance(model, Model):
            raise ClusterlabError(f"Expected a model, its file or earlier segments; got a {type(model).__name__}.")
        return cls(context, model, fitted, previous, annotations)

    @property
    def segments(self) -> Segments:
        """A new fit under the earlier names and numbers."""
        return Segments(self.solution)
