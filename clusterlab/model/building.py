"""From an assignment rule and the rows it was made on to a complete model."""

from typing import Any

import numpy as np
import pandas as pd

from clusterlab.core.types import NO_SEGMENT, Labels, Matrix, Rule
from clusterlab.data import Preparation
from clusterlab.model.baseline import Baseline
from clusterlab.model.conditions import grow
from clusterlab.model.model import Model

REACH_QUANTILE = 0.99
REACH_MARGIN = 1.25  # so that a fresh sample of the same population is seldom flagged


def build(
    preparation: Preparation,
    rule: Rule,
    table: pd.DataFrame,
    X: Matrix,
    clusters: Labels,
    *,
    numbers: tuple[int, ...],
    labels: Labels,
    seed: int,
    **fields: Any,
) -> Model:
    """Make a model of a rule: measure each cluster's reach and the baseline, and grow a tree if SQL needs one.

    `table`, `X` and `clusters` are the same rows, perhaps a sample of those whose segments are `labels`.
    """
    sampled = np.array([*numbers, NO_SEGMENT])[clusters]
    needs_tree = not preparation.texts and not rule.fits_in_sql
    model = Model(
        numbers=numbers,
        reach=_reach(rule, X, clusters),
        preparation=preparation,
        rule=rule,
        baseline=Baseline.seen(preparation, table, pd.Series(labels).value_counts().sort_index().to_dict()),
        tree=grow(table[list(preparation.columns)], sampled, seed) if needs_tree else None,
        **fields,
    )
    unusual = float(model.assign_table(table, clusters)["unusual"].mean())
    return model.model_copy(update={"baseline": model.baseline.model_copy(update={"unusual": unusual})})


def _reach(rule: Rule, X: Matrix, clusters: Labels) -> tuple[float, ...]:
    """How far each cluster extends. A tight or tiny one is allowed the distance that is typical of all."""
    own = rule.distances(X)[np.arange(len(X)), clusters]
    typical = np.median(own[clusters != NO_SEGMENT])
    far = [np.quantile(np.append(own[clusters == cluster], 0), REACH_QUANTILE) for cluster in range(rule.k)]
    # A small cluster has seen little of its own tail, and was fitted closely to the rows that it did see.
    sizes = np.bincount(clusters[clusters != NO_SEGMENT], minlength=rule.k)
    allowance = 1 + (rule.width + 4) / np.maximum(sizes, 2 * (rule.width + 4))
    return tuple((REACH_MARGIN * allowance * np.maximum(far, typical)).tolist())
