"""Scores of a clustering, and of the agreement between two."""

from clusterlab.core.types import adjusted_rand
from clusterlab.scores.pairwise import row_silhouettes, stacked_silhouettes
from clusterlab.scores.record import Score, Value
from clusterlab.scores.scatter import one_error_rule
from clusterlab.scores.scoring import SCORES, evaluate, score

__all__ = [
    "SCORES",
    "Score",
    "Value",
    "adjusted_rand",
    "evaluate",
    "one_error_rule",
    "row_silhouettes",
    "score",
    "stacked_silhouettes",
]
