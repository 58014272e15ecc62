"""Every question by segment, laid out as a research agency's cross-tabs."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from clusterlab.analysis.banner import TESTED_FROM, Line, built, lines
from clusterlab.core.wording import capital, percent
from clusterlab.data.dataset import Column
from clusterlab.data.privacy import FEWEST, people
from clusterlab.io.answers import parts
from clusterlab.render.blocks import Cell, Grid, Table
from clusterlab.render.exhibit import Exhibit
from clusterlab.steps.solution import Solution, Step

PAGE_LINES = 200  # the most that one table shows
HIGH, LOW = 120, 80  # indices from which a cell is shaded
FORMATS = "General", "0.00", "0", "#,##0"  # of ever larger means; a year takes no comma
FIELDS = [
    *("column", "question", "measure", "level", "answer", "builds", "segment", "segment_name", "letter", "value"),
    *("index", "letters", "rows", "effective", "overall", "overall_rows", "overall_effective"),
]
ON_LETTERS = (
    "A letter names a segment that this one exceeds (95% confidence over all pairs; effective bases of "
    f"{TESTED_FROM} or more). Questions that built the segments differ by design, and get none. An index is 100 for "
    f"the total. Figures are of those who answered, and are left out where under {FEWEST} did."
)


class Banner(Step):
    """Each column of numbers or categories, in total and by segment."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        dataset, names, self.vocabulary = solution.dataset, solution.names, solution.vocabulary
        dataset.require_in_memory("A banner")
        who = people(dataset)
        asked = (own for own in dataset.columns if own.name in dataset.profiled and own.role != "date")
        self._lines = {own: found for own in asked if (found := [*lines(dataset, own, solution.labels, who, names)])}
        self._letters = np.array([*map(xl_col_to_name, range(len(names)))])
        shares = map(percent, solution.profile.shares)
        self._heads = [*map("{}. {} ({})".format, self._letters, names.values(), shares)]
        self._heading = f"Every question by segment{', weighted' if dataset.row_weight else ''}"

    @property
    def table(self) -> pd.DataFrame:
        """A row per column, `measure`, `level` and segment: its `value`, bases, `index` and significance `letters`."""
        rows, names, questions = [], self.solution.names, self.vocabulary.questions
        for column, line in ((column, line) for column, found in self._lines.items() for line in found):
            what = column.name, questions[column.name], line.measure, line.level, self._answer(column, line)
            figures = line.value[1:], line.indices[1:], self._marks(line), line.rows[1:], line.effective[1:]
            for own in zip(names, names.values(), self._letters.tolist(), *figures, strict=True):
                rows.append((*what, built(column), *own, line.value[0], line.rows[0], line.effective[0]))
        return pd.DataFrame(rows, columns=FIELDS)

    def exhibits(self) -> Sequence[Exhibit]:
        """A rating's single points are left to `table` and the workbook."""
        rows, weighted = [], self.solution.dataset.row_weight
        name, base = ("Base\xa0(effective)", "{:,}\xa0({:,.0f})") if weighted else ("Base", "{:,}")
        for column, found in self._lines.items():
            own = [
                self._written(column, line) for line in found if not column.scale or line.measure in ("mean", "top two")
            ]
            own.append([name, *map(base.format, found[0].rows, found[0].effective)])
            rows += [["" if at else self._question(column), *row] for at, row in enumerate(own)]
        frame = pd.DataFrame(rows, columns=["Question", "Answer", "Total", *self._heads])
        tables = (Table(frame[start : start + PAGE_LINES]) for start in range(0, len(frame), PAGE_LINES))
        return [self._exhibit(self._heading, *tables, text=f"Indices are in brackets. {ON_LETTERS}", table=self.table)]

    def sheet(self) -> Exhibit:
        """The same for a workbook, with the indices in columns of their own."""
        heads = zip([*self._heads, *(f"Index {own}" for own in self._letters)], cycle(self.solution.names))
        rows = [[Cell("Question"), Cell("Total", "centred"), *(Cell(own, "segment", segment=n) for own, n in heads)]]
        for column, found in self._lines.items():
            rows.append([Cell(self._question(column), "section")])
            for line in found:
                amount = FORMATS[np.searchsorted([0.1, 100, 10_000], abs(line.value[0]))]
                values = (Cell(own, "centred", amount if line.measure == "mean" else "0%") for own in line.value)
                indices = (Cell(own, _shade(own), "0") for own in line.indices[1:])
                rows.append([Cell(self._answer(column, line)), *values, *indices])
                if line.above.any():
                    rows.append(_note("Higher than", [None, *(own or None for own in self._marks(line))]))
            rows.append(_note("Base", found[0].rows.tolist()))
            rows += [_note("Effective base", found[0].effective)] if self.solution.dataset.row_weight else []
        widths = [48, 11, *[17] * self.solution.k, *[9] * self.solution.k]
        return Exhibit(self._heading, ON_LETTERS, blocks=[Grid(rows, widths)])

    def _question(self, column: Column) -> str:
        return capital(self.vocabulary.questions[column.name]) + " (built the segments)" * built(column)

    def _answer(self, column: Column, line: Line) -> str:
        if line.level is not None:
            return self.vocabulary.option(column.name, line.level)
        if line.measure == "top two":
            return f"Top two: {self.vocabulary.top_two(column.name)}"
        if line.measure == "mean" and column.scale and parts(column.scale[0])[0] is None:
            return f"Mean, from 1 ({self.vocabulary.levels(column.name)[0]}) to {len(column.scale)}"
        return "Mean" if line.measure == "mean" else "Rarer answers"

    def _marks(self, line: Line) -> list[str]:
        return [" ".join(self._letters[own]) for own in line.above]

    def _written(self, column: Column, line: Line) -> list[str]:
        write = partial(self.vocabulary.mean, column.name) if line.measure == "mean" else percent
        total, *values = ("–" if np.isnan(value) else write(value) for value in line.value)
        indices = ("" if np.isnan(index) else f"\xa0({index:.0f})" for index in line.indices[1:])
        return [self._answer(column, line), total, *map("{}{} {}".format, values, indices, self._marks(line))]


def _shade(index: float) -> Any:
    return "above" if index >= HIGH - 0.5 else "below" if index < LOW + 0.5 else "centred"


def _note(name: str, values: Iterable[Any]) -> list[Cell]:
    return [Cell(name, "note"), *(Cell(value, "overall", "#,##0") for value in values)]
