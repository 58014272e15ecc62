"""A simple rule for each segment, made on some of the rows and tested, exactly as it stands, on the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.cache import cached
from clusterlab.core.types import Labels, Mask, Rows, Vector
from clusterlab.data.privacy import FEWEST, by_person
from clusterlab.model.conditions import Binned, Condition, all_hold, binned, split

MOST_CONDITIONS = 3
MOST_LEVELS = 3
LEARN_SHARE = 0.6
LEARN_ROWS = 6_000
FEWEST_TESTED = 8  # members; below this a test says next to nothing
USEFUL = 0.5  # a rule must find this share of a segment, and be right this often
SHORTLIST = 12  # columns
STARTS = 3
# What a rule must gain, in the harmonic mean of precision and recall, to be worth a further clause or a further digit.
CLAUSE_COST = 0.012
DIGIT_COST = 0.004

Clauses = dict[Binned, tuple[Mask, float]]  # for each column used, the bins that pass and what saying so costs


@dataclass(frozen=True)
class SegmentRule:
    """Conditions that all hold for a segment's members, and how they fared on rows that took no part in the choice."""

    conditions: tuple[Condition, ...]
    members: int  # tested rows in the segment
    picked: int  # tested rows that meet the conditions
    found: int  # those that are both

    @property
    def precision(self) -> float:
        return self.found / self.picked if self.picked else float("nan")

    @property
    def recall(self) -> float:
        return self.found / self.members if self.members else float("nan")

    @property
    def tested(self) -> bool:
        return self.members >= FEWEST_TESTED

    @property
    def works(self) -> bool:
        return bool(self.conditions) and self.tested and self.precision >= USEFUL and self.recall >= USEFUL


@cached
def segment_rules(fits: Fits, choice: Choice) -> dict[int, SegmentRule]:
    """By segment number. Empty when only texts, vectors or shapes build the segments."""
    dataset, rows = fits.sample(choice.spec).dataset, fits.sample(choice.spec).points.independent
    profiled = dataset.profiled
    table = by_person(dataset)[[name for name in dataset.names(use="builds") if name in profiled]]
    return learn_rules(table.take(rows), fits.labels(choice)[rows], fits.seed)


def learn_rules(table: pd.DataFrame, labels: Labels, seed: int) -> dict[int, SegmentRule]:
    if table.columns.empty:
        return {}
    learn, test = split(labels, LEARN_SHARE, LEARN_ROWS, seed)
    columns, held_out = binned(table.take(learn), labels[learn]), table.take(test)
    found = {}
    for segment in np.unique(labels[labels >= 0]).tolist():
        clauses = _Search(labels[learn] == segment).best(columns)
        conditions = tuple(column.condition(clauses[column][0]) for column in columns if column in clauses)
        picked, members = all_hold(conditions, held_out), labels[test] == segment
        members &= table.index[labels == segment].nunique() >= FEWEST  # or the rule would describe a person
        found[segment] = SegmentRule(conditions, int(members.sum()), int(picked.sum()), int((picked & members).sum()))
    return found


class _Search:
    """Add the clause that helps most, then choose each earlier one again: alone, a clause is drawn too tight."""

    def __init__(self, members: Mask) -> None:
        self.members, self.size = members, int(members.sum())
        self.clause_cost = max(CLAUSE_COST, 0.6 / self.size)  # never a clause for the sake of one row

    def best(self, columns: list[Binned]) -> Clauses:
        alone = sorted(self._additions({}, columns), key=lambda found: -found[0])[:SHORTLIST]
        shortlist = [column for _, clauses in alone for column in clauses]
        grown = [self._grown(merit, clauses, shortlist) for merit, clauses in alone[:STARTS]]
        return max(grown, key=lambda found: found[0], default=(0, {}))[1]

    def _grown(self, merit: float, clauses: Clauses, columns: list[Binned]) -> tuple[float, Clauses]:
        best = merit, clauses
        for _ in range(min(MOST_CONDITIONS, len(columns)) - 1):
            unused = [column for column in columns if column not in clauses]
            merit, clauses = max(self._additions(clauses, unused), key=lambda found: found[0])
            for column in 2 * list(clauses):
                others = {other: clause for other, clause in clauses.items() if other is not column}
                [(merit, clauses)] = self._additions(others, [column])
            if merit > best[0]:
                best = merit, clauses
        return best

    def _additions(self, clauses: Clauses, columns: list[Binned]) -> list[tuple[float, Clauses]]:
        """For each column, the clauses with its best one added, and their merit."""
        passing = np.ones_like(self.members)
        for column, (bins, _) in clauses.items():
            passing &= bins[column.bins]
        picked, found = np.flatnonzero(passing), np.flatnonzero(passing & self.members)
        spent, added = sum(cost for _, cost in clauses.values()), []
        for column in columns:
            rows, hits = (np.bincount(column.bins[own], minlength=column.size) for own in (picked, found))
            merit, bins, cost = (self._levels if column.levels else self._range)(column, rows, hits)
            added.append((merit - spent, clauses | {column: (bins, cost)}))
        return added

    def _range(self, column: Binned, rows: Rows, hits: Rows) -> tuple[float, Mask, float]:
        low, high = np.nonzero(~np.tri(column.size, dtype=bool))
        low, high = (np.delete(ends, column.size - 2) for ends in (low, high))  # not the range that is no condition
        blank = np.arange(1 + (hits[-1] > 0))[:, None]
        below = [counts.cumsum() - counts for counts in (rows, hits)]
        rows, hits = (own[high] - own[low] + blank * whole[-1] for own, whole in zip(below, (rows, hits), strict=True))
        edge_cost = DIGIT_COST * column.extra_digits + self.clause_cost * np.isfinite(column.edges)
        merit, (missing, at), cost = self._pick(rows, hits, edge_cost[low] + edge_cost[high] + blank * self.clause_cost)
        bins = np.arange(column.size)
        return merit, np.append(((bins >= low[at]) & (bins < high[at]))[:-1], bool(missing)), cost

    def _levels(self, column: Binned, rows: Rows, hits: Rows) -> tuple[float, Mask, float]:
        """Either the few levels richest in members, or all but the few poorest."""
        order = np.argsort(-hits[:-1] / (rows[:-1] + 0.01) + 1e-9 * rows[:-1])
        counts = np.arange(1, min(MOST_LEVELS, max(len(order) - 1, 1)) + 1)
        bins = np.arange(column.size)
        options = np.array([[np.isin(bins, order[:n]) for n in counts], [~np.isin(bins, order[-n:]) for n in counts]])
        costs = self.clause_cost * (0.75 + 0.25 * counts + np.array([[0], [0.1]]))
        merit, at, cost = self._pick(options @ rows, options @ hits, costs)
        return merit, options[at], cost

    def _pick(self, rows: Rows, hits: Rows, costs: Vector) -> tuple[float, tuple[int, int], float]:
        merits = 2 * hits / (rows + self.size) - costs
        at = divmod(int(merits.argmax()), merits.shape[1])
        return float(merits[at]), at, float(costs[at])
