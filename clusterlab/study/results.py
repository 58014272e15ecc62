"""The steps that end in segments of their own."""

from collections.abc import Iterator

from clusterlab.steps import candidates, refresh, search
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

    @property
    def segments(self) -> Segments:
        """A new fit under the earlier names and numbers."""
        return Segments(self.solution)
