"""A segmentation: who is in which segment, what the segments are called, and the model that assigns new rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterlab.analysis import stability
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.files import PathLike, refuse_overwriting
from clusterlab.core.types import NO_SEGMENT_NAME, Scalar
from clusterlab.core.wording import quoted
from clusterlab.display import cards
from clusterlab.display.words import Words
from clusterlab.model import Model
from clusterlab.results.answer import Answer
from clusterlab.results.exhibit import Exhibit, Shown

if TYPE_CHECKING:
    from clusterlab.results.profile import Profile
    from clusterlab.results.typing_tool import TypingTool
    from clusterlab.results.verdict import Verdict

LONGEST_NAME = 200


class Segments(Shown):
    """One answer of a study. It never changes: `rename` and `merge` give a new one."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    @property
    def algorithm(self) -> str:
        return self._answer.spec.algorithm

    @property
    def parameters(self) -> dict[str, Scalar]:
        """The algorithm's parameters as used, including those it set for itself."""
        return dict(self._answer.fit.parameters)

    @property
    def k(self) -> int:
        return self._answer.k

    @property
    def labels(self) -> pd.Series:
        """Each input row's segment number, on the input's index; -1 is "no segment".

        For a table that is read a partition at a time, this, `confidence` and `table` are Dask's, yet to be computed.
        """
        if self._answer.workspace.partitioned:
            return self.table["segment"]
        return self._answer.in_input_order(pd.DataFrame({"segment": self._answer.labels}))["segment"]

    @property
    def names(self) -> dict[int, str]:
        """Each segment's name: yours, or one made from what sets it apart."""
        return dict(self._answer.names)

    @property
    def sizes(self) -> pd.Series:
        return self._answer.profile.sizes.rename("size").rename_axis("segment")

    @property
    def stability(self) -> dict[int, float]:
        """Each segment's mean bootstrap Jaccard overlap: 0.85 is highly stable, 0.75 stable, under 0.6 unstable."""
        return dict(stability.bootstrap(self._answer.fits, self._answer.choice).jaccard)

    @property
    def confidence(self) -> pd.Series:
        """How clearly each row belongs to its segment: 0 on a border, 1 at the heart."""
        return self.table["confidence"]

    @cached_property
    def table(self) -> pd.DataFrame:
        """What `assign` gives, for the study's own rows. Density methods add `kind`, and the ensemble `agreement`."""
        workspace, spec = self._answer.workspace, self._answer.spec
        if workspace.partitioned:
            return workspace.partitioned.assigned(self.model)
        table = self.model.assign_table(workspace.features.table, workspace.clusters(spec))
        partition = self._answer.fit
        if partition.core is not None and not workspace.sampled:
            table["kind"] = np.select([partition.labels < 0, partition.core], ["noise", "core"], "border")
        if partition.agreement is not None and not workspace.sampled:
            table["agreement"] = partition.agreement
        return self._answer.in_input_order(table)

    @cached_property
    def model(self) -> Model:
        """What `save` stores."""
        return self._answer.workspace.model(self._answer.choice, self._answer.names)

    def profile(self) -> "Profile":
        """Who is in each segment, in the original units."""
        from clusterlab.results.profile import Profile

        return Profile(self)

    def verdict(self) -> "Verdict":
        """How far to trust these segments."""
        from clusterlab.results.verdict import Verdict

        return Verdict(self)

    def compare(self, other: "Segments | Any") -> Exhibit:
        """Cross-tabulate with other segments of the same rows, or with any labels: by index, or else in order."""
        from clusterlab.results.consensus import compare

        self._answer.workspace.require_all_rows("A comparison")
        if isinstance(other, Segments):
            return compare(self, other.labels, other._answer.title, other._answer.given)
        return compare(self, other, quoted(str(name)) if (name := getattr(other, "name", None)) else "the other answer")

    def rename(self, names: Mapping[int | str, str]) -> "Segments":
        """Give segments, by number or by present name, names of your own."""
        if not hasattr(names, "items"):
            raise ClusterlabError('Give the names as a dictionary, such as rename({0: "Regulars"}).')
        tidied = {self._number(segment): " ".join(str(name).split()) for segment, name in names.items()}
        given = {**self._answer.given, **tidied}
        for name in given.values():
            if not 0 < len(name) <= LONGEST_NAME:
                raise ClusterlabError(f"A segment's name must have 1 to {LONGEST_NAME} characters.")
            if name.casefold() == NO_SEGMENT_NAME.casefold():
                raise ClusterlabError(f"{name!r} is kept for the rows that belong to none. Choose another name.")
            if sum(other.casefold() == name.casefold() for other in given.values()) > 1:
                raise ClusterlabError(f"Two segments cannot both be called {name!r}. To make them one, use merge.")
        return Segments(replace(self._answer, given=given))

    def merge(self, segments: Iterable[int | str], name: str | None = None) -> "Segments":
        """Make several segments one. It keeps the lowest of their numbers, and the first name that you gave any."""
        if isinstance(segments, str) or not isinstance(segments, Iterable):
            raise ClusterlabError("Give the segments as one list, such as merge([3, 4]).")
        answer = self._answer
        members = sorted({self._number(segment) for segment in segments})
        if not 2 <= len(members) < self.k:
            raise ClusterlabError(f"A merge takes two or more segments, but not all {self.k}; got {members}.")
        numbers = tuple(members[0] if number in members else number for number in answer.choice.numbers)
        given = {number: own for number, own in answer.given.items() if number not in members}
        merged = Segments(Answer(answer.workspace, replace(answer.choice, numbers=numbers), given))
        name = name or next((answer.given[number] for number in members if number in answer.given), None)
        return merged if name is None else merged.rename({members[0]: name})

    def assign(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Put new rows in these segments."""
        return self.model.assign(rows, **options)

    def save(self, path: PathLike) -> None:
        """Store the model as plain JSON, for `cl.load`."""
        refuse_overwriting(self._answer.workspace.files, [path])
        self.model.save(path)

    def to_sql(self, table: str = "customers", dialect: str = "duckdb", **options: Any) -> str:
        """A query that scores `table` inside a database. See `Model.to_sql`."""
        return self.model.to_sql(table, dialect, **options)

    def to_excel(self, path: PathLike) -> None:
        """Write a workbook of the segments, their profiles and every row's assignment."""
        from clusterlab.results.workbook import write

        self._answer.workspace.require_all_rows("A workbook")
        refuse_overwriting(self._answer.workspace.files, [path])
        write(self, path)

    def typing_tool(self, size: int | None = None, *, among: Iterable[Any] | None = None) -> "TypingTool":
        """The few columns that recover these segments: `size` of them, or the fewest that do well; all from `among`."""
        from clusterlab.results.typing_tool import TypingTool

        return TypingTool(self, size, among)

    def exhibits(self) -> Sequence[Exhibit]:
        answer = self._answer
        words = Words(f"{self.k} segments of {answer.vocabulary.count(answer.profile.rows)}, by {answer.title}")
        numbered = {number: f"{number}. {name}" for number, name in answer.names.items()}
        body = cards.overview(answer.profile, answer.vocabulary, numbered, answer.workspace.value)
        return [Exhibit(words, body=body)]

    def __repr__(self) -> str:
        lines = [f"{number:>3}  {name} ({self.sizes.get(number, 0):,})" for number, name in self._answer.names.items()]
        return "\n".join([f"{self.k} segments by {self._answer.title}", *lines])

    def _number(self, segment: int | str) -> int:
        if isinstance(segment, str):
            numbers = {name: number for number, name in self._answer.names.items()}
            require_known("segment", [segment], numbers)
            return numbers[segment]
        if segment not in self._answer.choice.numbers:
            raise ClusterlabError(
                f"There is no segment {segment}. The numbers are {sorted(set(self._answer.choice.numbers))}."
            )
        return int(segment)
