"""Does one column decide the segments on its own?"""

from functools import partial

import numpy as np
import pandas as pd

from clusterlab.analysis.robustness import explained
from clusterlab.core.types import Finding, Labels, Vector, contingency
from clusterlab.core.wording import mention, percent
from clusterlab.data.dataset import Features
from clusterlab.data.varclus import cluster_variables, correlations
from clusterlab.io.casting import as_numbers

DECIDES = 0.85  # share of the errors of guessing the largest segment that knowing the column removes
RIVAL = 0.6  # of the leader's share: a column that does this well tells the same story
IDLE = 0.1  # share of a column's variance that lies between segments
RELATIVES = 30

_finding = partial(Finding, "overshadowing_variable", title="No single column decides the segments")


def overshadow(features: Features, labels: Labels) -> Finding:
    """Failed when one column all but gives the segments away and the others add little."""
    names = [c.name for c in features.columns if c.use == "builds" and c.role != "text"]
    assigned = labels >= 0
    table, labels = features.table.loc[assigned, names], labels[assigned]
    if len(features.names(use="builds")) < 2 or not names or len(np.unique(labels)) < 2:
        return _finding(
            "There is only one column, or one segment, so there is nothing to overshadow.", "not applicable"
        )
    right = {name: _placed(table[name], labels) for name in names}
    guessed = np.bincount(labels).max() / len(labels)
    power = {name: (share - guessed) / (1 - guessed) for name, share in right.items()}
    leader, *others = sorted(names, key=lambda name: (-power[name], name))
    column, placed = mention(leader), f"alone places {percent(right[leader])} of rows"
    if power[leader] < DECIDES:
        return _finding(f"The segments draw on several columns: the strongest, {column}, {placed}.", "passed")
    group = _group(table, leader)
    rivals = [name for name in others if power[name] >= RIVAL * power[leader]]
    unrelated = [explained(_ranks(table[name])[:, None], labels)[0] for name in others if name not in group]
    if rivals and not (unrelated and max(unrelated) < IDLE):
        return _finding(f"The column {column} {placed}, but {mention(rivals[0])} tells the same story.", "passed")
    message = (
        f"The column {column} {placed} in their segment, so the segments say little that it does not. "
        "To see what else divides the rows, let it only describe them."
    )
    if group:
        message += f" The best column to stand in for it is {mention(group[0])}, which measures much the same thing."
    remaining = [name for name in features.names(use="builds") if name != leader]
    rest = remaining if len(remaining) <= 8 else f"""study.columns.query("use == 'builds'").index.drop({leader!r})"""
    return _finding(message, "failed", f"study.changed(features={rest})")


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


def _group(table: pd.DataFrame, leader: str) -> list[str]:
    """The other columns in the leader's group by variable clustering, best representative first."""
    names = [
        name for name in table if not isinstance(table[name].dtype, pd.CategoricalDtype) or table[name].nunique() == 2
    ]
    if leader not in names:
        return []
    related = pd.DataFrame(correlations(np.array([_ranks(table[name]) for name in names])), names, names)
    nearest = list(related[leader].abs().nlargest(RELATIVES).index)
    groups = cluster_variables(related.loc[nearest, nearest].to_numpy(), nearest).set_index("column")["group"]
    # Variable clustering finds a home for every column, even one related to nothing.
    return [
        name for name in groups.index[groups == groups[leader]] if name != leader and abs(related[leader][name]) > 0.4
    ]
