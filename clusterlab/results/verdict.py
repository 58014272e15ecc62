"""How far to trust a segmentation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.checks import checks
from clusterlab.analysis.verdict import judge
from clusterlab.core.types import Finding
from clusterlab.core.wording import with_names
from clusterlab.display import html, trust
from clusterlab.display.words import Words
from clusterlab.results.exhibit import Exhibit, Shown
from clusterlab.results.segments import Segments

HEADINGS = {
    "natural": "The groups are real, not cuts through one crowd",
    "reproducible": "The split is repeatable, but not shown to follow natural gaps",
    "arbitrary": "The segments are neither natural nor repeatable",
}


class Verdict(Shown):
    """`kind` is "natural", "reproducible" or "arbitrary", and `reasons` says why."""

    def __init__(self, segments: Segments) -> None:
        self._answer = answer = segments._answer
        self._found = judge(answer.fits, answer.choice)
        self.kind = self._found.kind

    @property
    def reasons(self) -> list[str]:
        return self._reasons(str)

    @property
    def checks(self) -> list[Finding]:
        """Practical checks, each passed, failed, advice or not applicable, with a remedy to paste."""
        return self._checks(str)

    @property
    def table(self) -> pd.DataFrame:
        """The checks, a row each."""
        return pd.DataFrame(self.checks)[["code", "title", "status", "message", "remedy"]]

    def exhibits(self) -> Sequence[Exhibit]:
        return [self.explanation(), self.baseline(), self.checklist()]

    def explanation(self) -> Exhibit:
        summary, *details = self._reasons(self._answer.vocabulary.phrase)
        return Exhibit(Words(HEADINGS[self.kind], [summary]), body=html.render("bullets", items=details))

    def baseline(self) -> Exhibit:
        """The data's structure against that of simulated populations with no groups."""
        structure = self._found.structure
        draw = partial(plot.null, structure.observed, structure.null, measure=trust.SEPARATION)
        return Exhibit(trust.null(structure, self.kind), draw)

    def checklist(self) -> Exhibit:
        """The checks, folded away unless one has failed."""
        found = self._checks(self._answer.vocabulary.phrase)
        words, body = trust.checks(found)
        return Exhibit(words, body=body, table=self.table, fold=all(check.status != "failed" for check in found))

    def _reasons(self, label: Callable[[str], str]) -> list[str]:
        """Programs get a column's own name, and readers its `label`."""
        return [with_names(reason, self._answer.names, label) for reason in self._found.reasons]

    def _checks(self, label: Callable[[str], str]) -> list[Finding]:
        found = checks(self._answer.fits, self._answer.choice, self._found)
        return [replace(check, message=with_names(check.message, self._answer.names, label)) for check in found]
