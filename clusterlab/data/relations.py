"""What only several columns together show: leaks of an outcome, markers of the period, unrecorded and repeated rows.

Every row is looked at, since a sample taken before the rows are in canonical order would depend on their order.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from clusterlab.core.types import Rows
from clusterlab.data.distribution import FEWEST_ROWS, SMALLEST_GROUP
from clusterlab.data.roles import HANDFUL, PROBE
from clusterlab.io import names

RESTATES = 0.95  # of a column's variation
MOST_LEAKS = 1 / 3  # of the columns: if more restate an outcome, it names the table's own groups
YEARS = 10  # how many times the same month may come round, each with its own value of an indicator
BY_CHANCE, FEWEST_REPEATS = 0.05, 0.01  # copies expected of a row; and the share of rows that is worth a note


def leaks(table: pd.DataFrame, outcome: str, candidates: Sequence[str]) -> list[str]:
    """The candidates that all but restate the outcome."""
    target = table[outcome]

    def share(values: pd.Series) -> float:
        if values.dtype == "category":
            return _explained(_groups(values), target) if len(values.cat.categories) <= HANDFUL else 0
        if target.dtype == "category":
            return _explained(_groups(target), values)
        with np.errstate(all="ignore"):
            return float(target.corr(values, min_periods=FEWEST_ROWS) ** 2)

    found = [name for name in candidates if share(table[name]) >= RESTATES]
    return found if len(found) <= MOST_LEAKS * len(candidates) else []


def period_markers(table: pd.DataFrame, calendar: Sequence[str], numbers: Sequence[str]) -> list[str]:
    """The numbers that the calendar all but determines, as it does an interest rate.

    A month may lack its year. Then an indicator with a few values of its own in each month tells the periods apart,
    provided that it determines some other number too.
    """

    def determined(groups: Rows) -> set[str]:
        return {name for name in numbers if _explained(groups, table[name]) >= RESTATES}

    numbers = [name for name in numbers if not names.mentions(name, names.DURATIONS)]  # a tenure is the row's own
    found = determined(table.groupby(list(calendar), observed=True, dropna=False).ngroup().to_numpy())
    for unit in calendar:
        if (levels := table[unit].nunique()) < 3:
            continue
        few = [name for name in numbers if table[name].head(PROBE).nunique() <= YEARS * levels]
        counts = {name: table[name].nunique() for name in few if (table[name] % 1 > 0).any()}
        for name in sorted(counts, key=lambda name: (-counts[name], name)):
            if counts[name] <= YEARS * levels and _explained(groups := _groups(table[name]), table[unit]) >= RESTATES:
                found |= together if len(together := determined(groups)) > 1 else set()
                break
    return [name for name in numbers if name in found]


def unrecorded(table: pd.DataFrame, numeric: Sequence[str]) -> list[tuple[list[str], int]]:
    """Sets of three or more columns whose zeros fall in the very same rows and mean "not asked"; and how many rows.

    Those who bought nothing share their zeros too, but in amounts of activity, which reach down towards 0.
    """
    together: dict[bytes, list[str]] = defaultdict(list)
    for name in numeric:
        zeros = table[name].to_numpy(float, na_value=np.nan) == 0
        if SMALLEST_GROUP <= zeros.sum() < len(table) / 2:
            together[np.packbits(zeros).tobytes()].append(name)
    found = []
    for block in (block for block in together.values() if len(block) >= 3):
        others = {name: table[name][table[name] != 0].dropna() for name in block}
        varied = [name for name in block if others[name].nunique() > 1]
        activity = [name for name in varied if names.mentions(name, names.ACTIVITY)]
        far = [name for name in varied if name not in activity and _far_from_zero(others[name])]
        if len(far) > max(1, len(activity)):
            found.append((varied, int((table[block[0]] == 0).sum())))
    return found if sum(rows for _, rows in found) < len(table) / 2 else []


def repeated_rows(table: pd.DataFrame) -> int:
    """How many rows are copies of another; or 0, unless far more are than their values would give by chance."""
    fewest = max(SMALLEST_GROUP, FEWEST_REPEATS * len(table))
    for width in sorted({min(HANDFUL, table.shape[1]), table.shape[1]}):  # a few columns mostly settle it
        keys = pd.util.hash_pandas_object(table.iloc[:, :width], index=False)
        if (repeats := keys.duplicated().to_numpy()).sum() < fewest:
            return 0
    copies = np.bincount(_groups(keys)) - 1  # in order of first appearance, as the distinct rows are
    total, rarest = np.zeros((2, np.count_nonzero(copies)))
    for name in table:
        groups = _groups(table[name][~repeats]) + 1
        chance = np.log((np.bincount(groups)[groups[copies > 0]] - 0.5) / len(copies))
        total, rarest = total + chance, np.minimum(rarest, chance)
    # Columns are seldom independent, so all but a row's rarest value count for half.
    unlikely = len(copies) * np.exp((total + rarest) / 2) < BY_CHANCE
    surplus = copies[copies > 0][unlikely].sum()
    several = unlikely.sum() >= SMALLEST_GROUP  # one row many times over is a pile, such as those who bought nothing
    return int(repeats.sum()) if several and surplus >= max(fewest, repeats.sum() / 2) else 0


def _far_from_zero(values: pd.Series) -> bool:
    """By a standard deviation, and by more than the step between values: a count that starts at 1 is not."""
    distinct = np.unique(values)
    return bool(distinct[0] > max(values.std(), 1.5 * np.diff(distinct).min()))


def _groups(values: pd.Series) -> Rows:
    """A number for each distinct value, and -1 for a missing one."""
    return np.asarray(values.cat.codes if values.dtype == "category" else pd.factorize(values)[0], np.intp)


def _explained(groups: Rows, values: pd.Series) -> float:
    """The share of variation that lies between groups: adjusted R², or for a category Goodman and Kruskal's tau."""
    known = values.notna().to_numpy() & (groups >= 0)
    known[known] = np.bincount(groups[known])[groups[known]] > 1  # a row alone would explain itself
    groups, values = groups[known], values[known]
    sizes, rows = np.bincount(groups), len(groups)
    if rows < FEWEST_ROWS:
        return 0
    if values.dtype == "category":
        levels, width = _groups(values), len(values.cat.categories)
        cells = pd.Series(groups * width + levels).value_counts(sort=False)
        total = rows - np.sum(np.bincount(levels) ** 2) / rows
        within = rows - np.sum(cells.to_numpy() ** 2 / sizes[cells.index // width])
    else:
        centred = values.to_numpy() - values.iloc[0]
        centred = (centred - centred.mean()) / (np.ptp(centred) or 1)
        total = np.sum(centred**2)
        within = total - np.sum(np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1))
    return float(1 - within / total * (rows - 1) / (rows - np.count_nonzero(sizes))) if total > 0 else 0
