"""Rows as the algorithms and scores see them."""

from dataclasses import dataclass, field
from typing import Protocol, Self

from clusterlab.core.arrays import Matrix, Rows
from clusterlab.core.memo import Memo


class Dissimilarity(Protocol):
    """A distance between rows that is not the straight line, such as Gower's."""

    def take(self, rows: Rows) -> Self: ...

    def between(self, a: Rows, b: Rows) -> Matrix:
        """Distances from each row of `a` to each row of `b`: shape (len(a), len(b))."""
        ...


@dataclass(frozen=True, eq=False)
class Points:
    """Finite, C-ordered coordinates, and the work that fits on them share (a tree, a neighbour graph)."""

    X: Matrix
    dissimilarity: Dissimilarity | None = None  # for the algorithms that need distances only
    memo: Memo = field(default_factory=Memo, repr=False)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Rows) -> "Points":
        return Points(self.X[rows], self.dissimilarity.take(rows) if self.dissimilarity else None)
