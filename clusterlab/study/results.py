"""The steps that end in segments of their own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path, replacing
from clusterlab.io import writing
from clusterlab.model import Model
from clusterlab.render import html
from clusterlab.render.blocks import Bullets, Facts, Masthead
from clusterlab.render.exhibit import Exhibit
from clusterlab.report import earlier
from clusterlab.report.folder import CHANGES, MOVES
from clusterlab.report.study_file import relative
from clusterlab.report.templates import find
from clusterlab.steps import candidates, refresh, search
from clusterlab.steps.overview import title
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
        if isinstance(model, str | os.PathLike):
            known = earlier.from_file(model)
        elif isinstance(model, Segments | Model):
            known = refresh.Earlier(model) if isinstance(model, Model) else earlier.from_solution(model.solution)
        else:
            raise ClusterlabError(f"Expected a model, its file or earlier segments; got a {type(model).__name__}.")
        known = known if previous is None else earlier.with_list(known, previous, context.dataset)
        return cls(context, known, fitted, factors, periods)

    @property
    def segments(self) -> Segments:
        """Today's segments, under the earlier names and numbers."""
        return Segments(self.solution)

    def report(self, folder: PathLike, *, pptx: bool | PathLike = False, replace: bool = False) -> Path:
        """Write the report of `segments` with changes.html and moves.csv, linked to each other; give its page."""
        from clusterlab.report.build import build

        folder, context = as_path(folder), self.solution.context

        def changes(shown: Solution, stage: Path) -> None:
            self.solution = shown  # which may have names from the folder
            (stage / CHANGES).write_text(self._page(folder, folder / "report.html"), encoding="utf-8")
            writing.write([writing.by_row(self.rows, context.dataset.ids)], stage / MOVES)

        return build(folder, find(None, None), {}, context.source, lambda: self.solution, pptx, replace, changes)

    def to_html(self, path: PathLike) -> None:
        """The changes as one page, which holds no IDs."""
        beside = as_path(path).with_name("report.html")
        page = self._page(beside.parent, beside if beside.exists() else None)
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def _page(self, folder: Path, report: Path | None) -> str:
        settings, exhibits = self.solution.context.settings, self.exhibits()
        head = Masthead(
            "What has changed", [*filter(None, [title(self.solution.context), settings.author])], settings.logo, []
        )
        answers = [f"{own.heading}." for own in exhibits if own.heading]
        if (outcomes := self.outcomes()).heading:  # a second outcome, or the value, is news as much as the first
            place = answers.index(f"{outcomes.heading}.") + 1
            answers[place:place] = outcomes.paragraphs
        opening = [Exhibit(blocks=[head, Facts(self.periods)]), Exhibit("In short", blocks=[Bullets(answers)])]
        pages = {"The new report": report, "The earlier report": self.earlier.page}
        ways = {text: relative(page, folder) for text, page in pages.items() if page}
        links = {text: quote(os.fsencode(way.as_posix())) for text, way in ways.items() if not way.is_absolute()}
        return html.page(head.title, [*opening, *exhibits], settings.accent, links)
