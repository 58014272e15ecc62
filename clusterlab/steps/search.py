"""The outcome of a search over one algorithm's parameters."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from clusterlab import plot
from clusterlab.analysis.curves import is_trivial
from clusterlab.analysis.fits import Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.wording import capital, listed, numeral
from clusterlab.render.blocks import Figure, Table
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.scores import SCORES
from clusterlab.steps.solution import Context, Solution
from clusterlab.steps.tuning import explained, fit_table, score_title
from clusterlab.text.vocabulary import written


class Search(Shown):
    """One algorithm over a space of parameters. `table` has a row per fit."""

    def __init__(self, context: Context, specs: Sequence[Spec], varied: Sequence[str], score: str) -> None:
        self._context, self._specs, self._varied, self._score = context, list(specs), list(varied), score
        self.table = fit_table(context.fits, specs, list(dict.fromkeys([score, *context.sweep.scores])))

    @property
    def solution(self) -> Solution:
        """The best-scoring fit that does more than set outliers aside."""
        return Solution.of(self._context, self._specs[self._winner()])

    def exhibits(self) -> Sequence[Exhibit]:
        table, score, varied = self.table, self._score, self._varied
        outcomes = [name for name in table.columns if name in (*SCORES, "unassigned", "note")]
        heads = {name: capital(SCORES[name].title if name in SCORES else name) for name in outcomes}
        shown = table[[*dict.fromkeys([*varied, "k"]), *outcomes]].rename(columns=heads)
        if table[score].isna().all():
            return [Exhibit(f"No fit has a {score} score", blocks=[Table(shown)])]
        best = table.loc[self._winner()]
        if len(varied) > 1:
            draw = partial(plot.surface, table, varied[0], varied[1], score, better=SCORES[score].better)
        else:
            values = table.set_index(varied[0])[score].sort_index().rename(score_title(score))
            draw = partial(plot.curve, values[~values.index.duplicated()], chosen=best[varied[0]])
        text = f"Its {SCORES[score].title} score is {numeral(best[score])}, the best of {len(table)} fits."
        if undefined := int(table[score].isna().sum()):
            text += f" {undefined} failed or have no score; the table's note says why."
        if edges := [name for name in varied if _on_edge(table[name], best[name])]:
            text += f" The best {listed(edges)} is on the edge of what was tried, so a better one may lie beyond."
        setting = listed(f"{name} = {written(best[name])}" for name in varied)
        heading = f"{capital(self._context.fits.title(best['algorithm']))} scores best with {setting}"
        return [
            Exhibit(heading, text, explained(score), [Figure(draw)]),
            Exhibit(f"All {len(shown)} fits, with their scores", blocks=[Table(shown)], table=shown, fold=True),
        ]

    def _winner(self) -> int:
        gain = self.table[self._score].dropna() * (1 if SCORES[self._score].better == "higher" else -1)
        if gain.empty:
            raise ClusterlabError(f"No fit has a {self._score} score. The first says: {self.table['note'].iloc[0]}")
        sound = [row for row in gain.index if not is_trivial(self._context.fits.fit(self._specs[row]))]
        return int((gain[sound] if sound else gain).idxmax())


def _on_edge(values: pd.Series, best: object) -> bool:
    ranged = pd.api.types.is_numeric_dtype(values) and values.nunique() > 2
    return ranged and best in (values.min(), values.max()) and (values.name, best) != ("k", 2)
