"""A typing tool as a workbook of live formulas, which follow `Preparation.transform` and `MixtureRule` step for step.

No formula holds a user's text: answers and names are read from cells. In a formula, # stands for the row's number.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from clusterlab.algorithms.rules import MixtureRule
from clusterlab.core.files import PathLike
from clusterlab.core.wording import capital
from clusterlab.data import Preparation
from clusterlab.data.categories import CategoryStep
from clusterlab.data.numbers import NumberStep
from clusterlab.io.casting import NO, YES, fold
from clusterlab.io.writing import DAY, HEAD, Book, workbook
from clusterlab.model import Model
from clusterlab.render.blocks import Cell
from clusterlab.render.excel import BODY, LINE_POINTS, SOFT, TOP, lines, title
from clusterlab.render.exhibit import Exhibit
from clusterlab.text.vocabulary import Vocabulary

RESULTS = {"Respondent": 13, "Segment": 10, "Segment name": 36, "Check": 30}  # with their widths
WIDTH = 20  # of a question's column
UNUSUAL, BAD, BLANK, GOOD = -1, 0, 1, 2  # an answer's state. Those of a list count on from GOOD
DECLINED = ("Don't know", "Don’t know", "Prefer not to say", "Refused", "Not applicable", "N/A")
EPOCH = 25_569  # 1 January 1970, in a spreadsheet's days
RELATIVE = {
    "center": "{own}-AVERAGE({all})",
    "zscore": "IF(STDEVP({all})>{flat},({own}-AVERAGE({all}))/STDEVP({all}),0)",
    "share": "IF(SUM({all})>{flat},{own}/SUM({all}),1/COUNT({all}))",
}


def write(
    model: Model, columns: Sequence[str], vocabulary: Vocabulary, top: Exhibit, rows: int, path: PathLike
) -> None:
    """One sheet has a row for each respondent, with its workings in hidden columns; the other has the constants."""
    with workbook(path) as book:
        sheet = book.sheet("Calculator", [*RESULTS.values(), *[WIDTH] * len(columns)])
        form = _Form(book, model, columns, vocabulary)
        first, last, end = len(RESULTS), len(RESULTS) + len(columns) - 1, TOP + rows
        title(book, sheet, top, [*RESULTS.values(), WIDTH])
        for at, name in enumerate(columns):  # a short name, such as Q7, is how the agency knows the question
            mark = f"{at + 1}. {name}" if len(name) < WIDTH else f"Question {at + 1}"
            book.put(sheet, TOP - 1, first + at, mark, book.style(**SOFT, align="center"))
        heads = [*RESULTS, *(capital(vocabulary.questions[name]) for name in columns)]
        sheet.set_row(TOP, LINE_POINTS * (1 + max(lines(Cell(head), WIDTH) for head in heads)))
        for at, head in enumerate(heads):
            book.put(sheet, TOP, at, head, book.style(**HEAD, align="left" if 1 < at < first else "center"))
        entry = BODY | {"bg_color": "#fffbe6", "align": "center"}
        looks = [book.style(**entry, num_format=own) for own in ("@", *form.formats)]
        results = [book.style(**BODY | {"text_wrap": False}, align=side) for side in ("center", "left")]
        for row in range(TOP + 1, end + 1):
            for at, look in zip((0, *range(first, last + 1)), looks, strict=True):
                sheet.write_blank(row, at, None, look)
            for at, formula in [*enumerate(form.results, 1), *enumerate(form.workings, last + 1)]:
                look = results[min(at, 2) - 1] if at < first else None
                sheet.write_formula(row, at, formula.replace("#", str(row + 1)), look, "")
        for at, allowed in enumerate(form.allowed, first):
            sheet.data_validation(TOP + 1, at, end, at, allowed)
        state, red = f"{xl_col_to_name(last + 1)}{TOP + 2}", book.style(bg_color="#f8c9c4")
        marked = {"type": "formula", "criteria": f"={state}<={BAD}", "format": red}
        sheet.conditional_format(TOP + 1, first, end, last, marked)
        sheet.set_column(last + 1, last + len(form.workings), WIDTH, None, {"hidden": True})
        sheet.freeze_panes(TOP + 1, 2)


class _Form:
    """The formulas of one row, and for each question its cell's number format and the answers that it allows."""

    def __init__(self, book: Book, model: Model, columns: Sequence[str], vocabulary: Vocabulary) -> None:
        self._book, self._model, self._vocabulary = book, model, vocabulary
        self._sheet, self._row, self._first = book.sheet("Model", [44, 30]), 0, len(RESULTS) + len(columns)
        self.workings: list[str] = []
        self.formats: list[str] = []
        self.allowed: list[dict[str, Any]] = []
        preparation, rule = model.preparation, model.rule
        assert isinstance(rule, MixtureRule)
        segments = self._stored("Segments", [(number, model.names[number]) for number in model.numbers])
        coordinates = {name: self._question(name, _cell(at)) for at, name in enumerate(columns, len(RESULTS))}
        states = f"{_cell(self._first)}:{_cell(self._first + len(columns) - 1)}"
        x = [self._worked(formula) for name in preparation.columns for formula in coordinates[name]]
        if preparation.within:
            x = [self._worked(formula) for formula in _relative(x, preparation)]
        distances = []
        for mean, covariance, weight in zip(rule.means, rule.covariances, rule.weights, strict=True):
            whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T
            axes, centre = self._stored("Discriminant", whitener), self._stored("Its centre", [mean @ whitener])
            offset = np.linalg.slogdet(covariance)[1] - 2 * np.log(weight)
            distances.append(self._worked(f"SUMPRODUCT((MMULT({x[0]}:{x[-1]},{axes})-{centre})^2)+{offset}"))
        bad, blank, unusual = (f"COUNTIF({states},{state})" for state in (BAD, BLANK, UNUSUAL))
        spread, silent = f"{distances[0]}:{distances[-1]}", f"{blank}={len(columns)}"
        nearest = self._worked(f"IF(OR({bad}>0,{silent}),0,MATCH(MIN({spread}),{spread},0))")
        self.results = [f'IF({nearest}=0,"",INDEX({segments},{nearest},{part}))' for part in (1, 2)]
        self.results.append(
            f'IF({bad}>0,"Invalid answer to question "&MATCH({BAD},{states},0),'
            f'IF({silent},IF(ISBLANK(A#),"","No answers"),'
            f'IF({unusual}>0,"Unusual answer to question "&MATCH({UNUSUAL},{states},0),'
            f'IF({blank}>0,{blank}&" unanswered","OK"))))'
        )

    def _question(self, name: str, cell: str) -> list[str]:
        """Add the working that gives the answer's state, and give the formulas of its coordinates."""
        alone, column = self._model.preparation.narrowed([name]), self._vocabulary.columns[name]
        step = next(step for encoder in (alone.numbers, alone.categories) for step in encoder)
        if isinstance(step, NumberStep) and not column.scale:
            return self._amount(step, cell, alone.transform(pd.DataFrame({name: [np.nan]}))[0])
        # Where the answers can be listed, the preparation itself says what each is worth.
        is_text, levels = isinstance(step, CategoryStep), self._vocabulary.levels(name)
        shown = [self._vocabulary.option(name, level) for level in levels]
        spellings = [(level, at) for at, own in enumerate(levels, GOOD) for level in (own, own.rstrip("."))]
        if name in self._vocabulary.flags:
            spellings += [(word, at) for level, at in spellings for word in (YES if fold(level) in YES else NO)]
        known = {fold(word): at for word, at in spellings}
        if any(known.setdefault(fold(label), at) != at for at, label in enumerate(shown, GOOD)):
            shown = levels  # a label that could be taken for another answer is no use here
        spellings += [*zip(shown, range(GOOD, GOOD + len(shown)), strict=True)]
        spellings += [(f"{code:.15g}", BLANK) for code in column.codes]
        options = self._stored(self._vocabulary.questions[name], [[own if is_text else int(own)] for own in shown])
        self.allowed.append({"validate": "list", "source": f"={options}", "error_type": "warning"})
        self.formats.append("@" if is_text else "General")  # or Excel would make a date of 1-2
        state = self._worked(self._state(cell, spellings))
        places = self._stored("Coordinates, blank first", alone.transform(pd.DataFrame({name: [None, *levels]})))
        return [f"INDEX({places},MAX({state},{BLANK}),{at + 1})" for at in range(step.width)]

    def _amount(self, step: NumberStep, cell: str, blank: Sequence[float]) -> list[str]:
        value, seen = f"({cell}-{EPOCH})" if step.date else cell, self._model.baseline.numbers[step.column]
        state = f"IF(OR({value}<{seen.low},{value}>{seen.high}),{UNUSUAL},{GOOD})"
        if step.codes:
            state = f"IF(OR({','.join(f'{value}={code}' for code in step.codes)}),{BLANK},{state})"
        state = self._worked(f"IF(ISNUMBER({cell}),{state},{self._state(cell, [])})")
        number = {"validate": "decimal", "criteria": ">", "value": -1e300, "error_type": "warning"}
        self.allowed.append(number | {"error_message": f"Expected a {'date' if step.date else 'number'}."})
        self.formats.append(DAY if step.date else "General")
        if step.circle:
            waves, angle = zip(("COS", "SIN"), step.circle.centre, strict=True), math.tau / step.circle.period
            z = [f"({wave}({value}*{angle})-{centre})/{step.scale}" for wave, centre in waves]
        elif step.cuts is not None:
            z = [f"AND({value}>{low},{value}<={high})" for low, high in pairwise([-1e300, *step.cuts, 1e300])]
        else:
            for limit, bound in (("MAX", step.floor), ("MIN", step.cap)):
                value = value if bound is None else f"{limit}({value},{bound})"
            if step.log:
                value = f"ASINH(({value}-{step.log.origin})/{step.log.unit})"
            if ranks := step.ranks:  # a broken line is a sum of hinges
                bends = np.diff(np.diff(ranks.shares) / np.diff(ranks.knots), prepend=0, append=0)
                knots, slopes = self._stored("Knots of ranks", [ranks.knots]), self._stored("Bends", [bends])
                value = f"MIN({value},{ranks.knots[-1]})"
                value = f"{ranks.shares[0]}+SUMPRODUCT(({value}>{knots})*({value}-{knots})*{slopes})"
            z = [f"({value}-{step.centre})/{step.scale}"]
        unknown = f"OR({state}={BAD},{state}={BLANK})"
        return [f"IF({unknown},{fill},{own}*{step.weight})" for own, fill in zip(z, blank, strict=True)]

    def _state(self, cell: str, spellings: list[tuple[str, int]]) -> str:
        """By EXACT, since MATCH would take the * and ? of an answer for wildcards."""
        known = dict.fromkeys(DECLINED, BLANK) | dict(spellings)
        words, states = self._stored("Spellings", [*zip(known)]), self._stored("Their places", [*zip(known.values())])
        typed, listed = (f'LOWER(TRIM(SUBSTITUTE({own},"\xa0"," ")))' for own in (cell, words))
        return f'IFERROR(IF({typed}="",{BLANK},SUMPRODUCT(MAX(EXACT({listed},{typed})*{states}))),{BAD})'

    def _worked(self, formula: str) -> str:
        self.workings.append(formula)
        return _cell(self._first + len(self.workings) - 1)

    def _stored(self, label: str, rows: Any) -> str:
        """Put a table of constants on their sheet, and give its address."""
        start, self._row = self._row, self._row + len(rows)
        self._book.put(self._sheet, start, 0, label, self._book.style(bold=True))
        for row, values in enumerate(rows, start):
            for column, value in enumerate(values, 1):
                self._book.put(self._sheet, row, column, value)
        return f"Model!{xl_range_abs(start, 1, self._row - 1, len(rows[0]))}"


def _relative(x: list[str], preparation: Preparation) -> list[str]:
    formulas = list(x)
    for step in preparation.within:
        places = preparation.places(step.columns)
        values = [f"{x[place]}+{origin}" for place, origin in zip(places, step.origins, strict=True)]
        for place, own, centre, weight in zip(places, values, step.centres, step.weights, strict=True):
            relative = RELATIVE[step.method].format(own=f"({own})", all=",".join(values), flat=step.flat)
            formulas[place] = f"({relative}-{centre})*{weight}"
    return formulas


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}#"
