"""A segmentation: who is in which segment, what the segments are called, and the model that assigns new rows."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, refuse_overwriting
from clusterlab.core.style import colour
from clusterlab.core.types import NO_SEGMENT_NAME, Scalar
from clusterlab.model import Model
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.steps import deck, overview, themes
from clusterlab.steps.outcomes import Outcomes
from clusterlab.steps.solution import Solution

if TYPE_CHECKING:  # these import Matplotlib, which can wait until a step is asked for
    from clusterlab.steps.banner import Banner
    from clusterlab.steps.profile import Profile
    from clusterlab.steps.typing_tool import TypingTool
    from clusterlab.steps.verdict import Verdict


class Segments(Shown):
    """One answer of a study, from `Study.segment`. It never changes: `rename` and the like give a new one."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    @property
    def algorithm(self) -> str:
        return self.solution.spec.algorithm

    @property
    def parameters(self) -> dict[str, Scalar]:
        """The algorithm's parameters as used, including those it set for itself."""
        return dict(self.solution.fit.parameters)

    @property
    def k(self) -> int:
        return self.solution.k

    @property
    def labels(self) -> pd.Series:
        """Each input row's segment number, on the input's index; -1 is "no segment" (noise).

        For a table that is read a chunk at a time, this, `confidence` and `table` are Dask's, yet to be computed.
        """
        return self.table["segment"] if self.solution.dataset.chunks else self.solution.input_labels

    @property
    def names(self) -> dict[int, str]:
        """By segment number, its name: yours, or one made from what sets it apart."""
        return dict(self.solution.names)

    @property
    def palette(self) -> dict[int | str, str]:
        """Each segment's colour, by its number and by its name: seaborn's `palette` for a `hue` of either."""
        names = self.names | ({-1: NO_SEGMENT_NAME} if self.solution.profile.unassigned else {})
        return {key: colour(number) for number, name in names.items() for key in (number, name)}

    @property
    def sizes(self) -> pd.Series:
        """The rows in each segment, by its number."""
        return self.solution.profile.sizes.rename("size").rename_axis("segment")

    @property
    def shares(self) -> pd.Series:
        """Each segment's share of all rows, or of their weights, by its number. Rows in no segment make up the rest."""
        return self.solution.profile.shares.rename("share").rename_axis("segment")

    @property
    def stability(self) -> dict[int, float]:
        """By segment, its mean bootstrap Jaccard overlap (Hennig 2007): 0.75 is stable, and under 0.6 unstable."""
        return dict(self.solution.stability)

    @property
    def confidence(self) -> pd.Series:
        """How clearly each row belongs to its segment: 0 on a border, 1 at its centroid."""
        return self.table["confidence"]

    @property
    def probabilities(self) -> pd.DataFrame:
        """Each input row's posterior probability of each segment, by its number: for mixtures and latent classes."""
        solution, rule = self.solution, self.solution.fit.rule
        if not (rule and rule.probabilistic):
            raise ClusterlabError(
                f"Segments by {solution.title} have no probabilities. Use confidence, or algorithm='gmm' or 'lca'."
            )
        solution.dataset.require_in_memory("A table of probabilities")
        chances = softmax(-(rule.distances(solution.fits.view(solution.spec).points.X) ** 2) / 2, axis=1)
        numbers = np.array(solution.choice.numbers)
        merged = pd.DataFrame({number: chances[:, numbers == number].sum(axis=1) for number in np.unique(numbers)})
        return solution.dataset.in_input_order(merged).rename_axis(columns="segment")

    @property
    def table(self) -> pd.DataFrame:
        """What `assign` gives, for the study's own rows. Density methods add `kind`, and the ensemble `agreement`."""
        return self.solution.table

    @property
    def model(self) -> Model:
        """What `save` stores."""
        return self.solution.model

    def profile(self) -> "Profile":
        """Who is in each segment, in the original units."""
        from clusterlab.steps.profile import Profile

        return Profile(self.solution)

    def themes(self) -> "Segments":
        """More than twelve topics of texts, merged into the few themes that the report shows; otherwise these again."""
        return Segments(themes.of(self.solution) or self.solution)

    def banner(self) -> "Banner":
        """Every column by segment, as in a survey's cross-tabs: weighted figures, indices, bases and letters."""
        from clusterlab.steps.banner import Banner

        return Banner(self.solution)

    def outcomes(self) -> Outcomes:
        """Each segment's rate or mean of the study's outcomes, and the value at stake."""
        if not self.solution.outcome_columns:
            raise ClusterlabError('This study has no outcome. Name one, as in cl.Study(data, outcome="Churn").')
        return Outcomes(self.solution)

    def verdict(self) -> "Verdict":
        """How far to trust these segments."""
        from clusterlab.steps.verdict import Verdict

        return Verdict(self.solution)

    def compare(self, other: "Segments | Any") -> Exhibit:
        """Cross-tabulate with `other`: segments of the same rows, or one label per row, by index or else in order.

        It gives the adjusted Rand index (Hubert and Arabie 1985), and its `table` is the contingency table.
        """
        from clusterlab.steps.consensus import compare

        return compare(self.solution, other.solution if isinstance(other, Segments) else other)

    def rename(self, names: Mapping[int | str, str]) -> "Segments":
        """Give segments, by number or by present name, names of your own: `rename({0: "Regulars"})`."""
        return Segments(self.solution.rename(names))

    def annotate(self, segment: int | str, *, story: str | None = None, action: str | None = None) -> "Segments":
        """Put your own `story` of who a segment is, and the `action` to take, on the page. Empty text removes one."""
        return Segments(self.solution.annotate(segment, story, action))

    def merge(self, segments: Iterable[int | str], name: str | None = None) -> "Segments":
        """Make several `segments` one. It keeps the lowest of their numbers, and `name` or the first that you gave."""
        return Segments(self.solution.merge(segments, name))

    def assign(self, rows: Any, **options: Any) -> pd.DataFrame:
        """Put new rows in these segments. See `Model.assign`."""
        return self.model.assign(rows, **options)

    def save(self, path: PathLike) -> None:
        """Store the model as plain JSON, for `cl.load`."""
        refuse_overwriting(self.solution.context.source.paths, [path])
        self.model.save(path)

    def to_sql(self, table: str = "customers", dialect: str = "duckdb", **options: Any) -> str:
        """A query that scores `table` inside a database. See `Model.to_sql`."""
        return self.model.to_sql(table, dialect, **options)

    def to_excel(self, path: PathLike) -> None:
        """Write a workbook of the segments, their profiles, the banner and every row's assignment."""
        from clusterlab.render import excel
        from clusterlab.steps.workbook import sheets

        refuse_overwriting(self.solution.context.source.paths, [path])
        excel.write(sheets(self.solution), path)

    def to_pptx(self, path: PathLike, template: PathLike | None = None) -> Path:
        """Write a PowerPoint deck with native charts, and give its path. `template` is your own .pptx or .potx."""
        deck.write(self.solution, path, template)
        return as_path(path)

    def typing_tool(
        self, size: int | None = None, *, among: Iterable[Any] | None = None, formula: bool = False
    ) -> "TypingTool":
        """A classifier on the few columns that recover these segments, by forward selection, tested on held-out rows.

        Parameters
        ----------
        size : how many columns it may use; by default the fewest that do well
        among : the building columns to choose from; by default all the numbers and categories
        formula : keep to discriminants, which Excel and SQL can express, even where nearest examples do better
        """
        from clusterlab.steps.typing_tool import TypingTool

        return TypingTool(self.solution, size, among, formula)

    def exhibits(self) -> Sequence[Exhibit]:
        return [overview.segments(self.solution)]

    def __repr__(self) -> str:
        lines = [f"{number:>3}  {name} ({self.sizes.get(number, 0):,})" for number, name in self.names.items()]
        return "\n".join([f"{self.k} segments by {self.solution.title}", *lines])
