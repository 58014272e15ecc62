"""What turns columns of one kind into coordinates."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Generic, Self, TypeVar

import pandas as pd
from pydantic import ConfigDict, Field, FiniteFloat, RootModel

from clusterlab.core.settings import Options, PrepareOptions, Role
from clusterlab.core.types import Matrix
from clusterlab.data.dataset import Column

Positive = Annotated[FiniteFloat, Field(gt=0)]

SAMPLE = 20_000  # leading rows, which are a uniform sample, from which to learn how columns relate to one another


class Step(Options):
    """What an encoder has learned about one column, as plain data."""

    column: str

    @property
    def width(self) -> int:
        """The number of coordinates that the column gives."""
        return 1


S = TypeVar("S", bound=Step)


class Encoder(RootModel[tuple[S, ...]], Generic[S]):
    """A sequence of steps, one for each column that has one of its `roles`. A field of `Preparation` adds one."""

    model_config = ConfigDict(frozen=True)
    roles: ClassVar[tuple[Role, ...]]

    @classmethod
    @abstractmethod
    def fit(
        cls, table: pd.DataFrame, columns: list[Column], options: PrepareOptions, earlier: Sequence["Encoder"]
    ) -> tuple[Self, list[Column]]:
        """The encoder for one or more `columns`, and those columns with any new use or block that it gives them.

        The table's index numbers the person behind each row. See `privacy.by_person`.
        """

    @abstractmethod
    def transform(self, table: pd.DataFrame, batch: int) -> Iterator[Matrix]:
        """The coordinates of `batch` rows at a time, each of shape (rows, coordinates)."""

    @abstractmethod
    def describe(self, table: pd.DataFrame, columns: list[Column], options: PrepareOptions) -> Iterator[str]:
        """What it does to `table`, in a sentence for each kind of thing, however many columns that touches."""

    def __iter__(self) -> Iterator[S]:  # type: ignore[override]
        return iter(self.root)

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, place: int) -> S:
        return self.root[place]


def factor(column: Column) -> float:
    """What a column's coordinates are multiplied by, so that its variance is multiplied by its weight."""
    return math.sqrt((column.weight or 1) * column.vote)
