"""Does one column, one block or the period all but decide the segments?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.analysis.stability import explained
from clusterlab.core.types import Labels, Vector, contingency
from clusterlab.data import Dataset, View
from clusterlab.data.batteries import answers, batteries, could_centre, items_of
from clusterlab.data.varclus import cluster_variables, correlations
from clusterlab.io.casting import as_numbers

DECIDES = 0.85  # share of the errors of guessing the largest segment that knowing the column removes
RIVAL = 0.6  # of the leader's share: a column that does this well tells the same story
IDLE = 0.1  # share of a column's variance that lies between segments
RELATIVES = 30
MOSTLY = 0.7  # of what lies between segments


@dataclass(frozen=True)
class Leader:
    """The building column that best gives the segments away."""

    column: str
    share: float  # of the rows, that it alone puts in their segment
    deciding: tuple[str, ...] = ()  # it and its block, if the other columns add little
    echo: str | None = None  # a column that tells the same story, if the leader would otherwise decide
    stand_in: str | None = None  # a column that measures much the same thing


def leader(view: View, labels: Labels) -> Leader | None:
    """None if there is only one column, block or segment."""
    building = {column.name: column for column in view.dataset.building}
    names = [name for name, column in building.items() if column.role != "text"]
    table, X, labels = view.dataset.table.loc[labels >= 0, names], view.points.X[labels >= 0], labels[labels >= 0]
    units = {name: column.block or name for name, column in building.items()}
    if len(set(units.values())) < 2 or not names or len(np.unique(labels)) < 2:
        return None
    right = {name: _placed(table[name], labels) for name in names}
    power = {name: _power(share, labels) for name, share in right.items()}
    first, *others = sorted(names, key=lambda name: (-power[name], name))
    block = tuple(name for name in view.dataset.names(use="builds") if units[name] == units[first])
    others = [name for name in others if name not in block]
    if power[first] < DECIDES:
        between, inside = explained(X, labels) * X.var(axis=0), np.isin(np.array(view.preparation.sources), block)
        decides = len(block) > 1 and between[inside].sum() >= (1 - IDLE) * between.sum()
        return Leader(first, right[first], block if decides else ())
    group = _group(table, first)
    rivals = [name for name in others if power[name] >= RIVAL * power[first]]
    unrelated = [explained(_ranks(table[name])[:, None], labels)[0] for name in others if name not in group]
    if rivals and not (unrelated and max(unrelated) < IDLE):
        return Leader(first, right[first], echo=rivals[0])
    return Leader(first, right[first], block, stand_in=next((name for name in group if name not in block), None))


def period_behind(dataset: Dataset, labels: Labels) -> str | None:
    """A calendar column that all but gives the segments away: they are then periods, and not kinds of row."""
    table, labels = dataset.table[labels >= 0], labels[labels >= 0]
    names = [column.name for column in dataset.columns if column.calendar and column.use != "unused"]
    return next((name for name in names if _power(_placed(table[name], labels), labels) >= DECIDES), None)


def overall_level(view: View, labels: Labels) -> float | None:
    """The share of the segments' differences that lies in how high a row rates everything, if that is most of them."""
    if not could_centre(view.dataset.building) or len(np.unique(labels)) < 2:
        return None
    level = total = 0.0
    for battery in batteries(view.dataset.building):
        means = pd.DataFrame(answers(view.dataset.table, battery)).groupby(labels).transform("mean")
        means = (means - means.mean()).fillna(0) / len(battery[0].scale)
        level, total = level + len(battery) * (means.mean(axis=1) ** 2).sum(), total + (means**2).sum().sum()
    X, sources = view.points.X, view.preparation.sources
    between = explained(X, labels) * X.var(axis=0)
    items = {item.name for item in items_of(view.dataset.building)}
    rated = between[[source is None or source in items for source in sources]].sum()
    share = float(level / total * rated / between.sum()) if total else 0
    return share if share >= MOSTLY else None


def _power(share: float, labels: Labels) -> float:
    guessed = np.bincount(labels).max() / len(labels)
    return float((share - guessed) / max(1 - guessed, 1e-9))


def _bands(values: pd.Series) -> Labels:
    """Levels, or narrow bands of numbers that still hold several rows each."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = np.ceil(values.rank(pct=True) * np.clip(len(values) // 8, 2, 100))
    return pd.factorize(values, use_na_sentinel=False)[0]


def _placed(values: pd.Series, labels: Labels) -> float:
    """The share of rows that the commonest segment of their band gets right."""
    counts = contingency(_bands(values), labels)
    return float(counts.max(axis=1)[counts.sum(axis=1) > 1].sum() / len(labels))  # a band of one proves nothing


def _ranks(values: pd.Series) -> Vector:
    numbers = values.cat.codes if isinstance(values.dtype, pd.CategoricalDtype) else pd.Series(as_numbers(values))
    return numbers.rank(pct=True).fillna(0.5).to_numpy()


def _group(table: pd.DataFrame, first: str) -> list[str]:
    """The other columns in the first's group by variable clustering, best representative first."""
    names = [
        name for name in table if not isinstance(table[name].dtype, pd.CategoricalDtype) or table[name].nunique() == 2
    ]
    if first not in names:
        return []
    related = pd.DataFrame(correlations(np.array([_ranks(table[name]) for name in names])), names, names)
    nearest = list(related[first].abs().nlargest(RELATIVES).index)
    groups = cluster_variables(related.loc[nearest, nearest].to_numpy(), nearest).set_index("column")["group"]
    # Variable clustering finds a home for every column, even one related to nothing.
    return [name for name in groups.index[groups == groups[first]] if name != first and abs(related[first][name]) > 0.4]
