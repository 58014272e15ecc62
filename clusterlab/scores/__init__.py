"""Scores of a partition, and of the agreement between two."""

from clusterlab.core.types import adjusted_rand
from clusterlab.scores.catalogue import SCORES
from clusterlab.scores.record import Score, Value
from clusterlab.scores.scatter import one_error_rule
from clusterlab.scores.scoring import evaluate, score
from clusterlab.scores.silhouette import row_silhouettes

__all__ = [
    "SCORES",
    "Score",
    "Value",
    "adjusted_rand",
    "evaluate",
    "one_error_rule",
    "row_silhouettes",
    "score",
]
