"""Carry what was found on a sample to every row of a table that is not in memory."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import pandas as pd

from clusterlab import data
from clusterlab.algorithms import Rule
from clusterlab.analysis.tally import Levels, Tally, profiled
from clusterlab.core.settings import DataSettings, Role
from clusterlab.data.dataset import Features
from clusterlab.io.casting import are_numerals
from clusterlab.io.frames import as_frame
from clusterlab.large.chunks import Partitions
from clusterlab.model import Model

R = TypeVar("R")
Reader = Callable[[pd.DataFrame], pd.DataFrame]

CHUNK_ROWS = 65_536  # so that a worker never holds the coordinates of a whole partition


class Partitioned:
    """Each partition is read the way that the sample was, whose `features` these are."""

    def __init__(
        self, partitions: Partitions, settings: DataSettings, features: Features, preparation: data.Preparation
    ) -> None:
        self.partitions, self._preparation, self._levels = partitions, preparation, profiled(features)
        roles: dict[str, Role] = {name: _role(levels) for name, levels in self._levels.items()}
        roles |= {features.id_column: "text"} if features.id_column else {}
        needed = {*roles, *preparation.columns}
        self._read = partial(_read, needed, DataSettings(read=settings.read, roles=roles), preparation)

    def tally(self, rule: Rule) -> Tally:
        """By cluster, in one pass."""
        count = partial(_tally, self._read, self._preparation, rule, self._levels)
        return reduce(add, self.partitions.map(count, "Counting"))

    def assigned(self, model: Model) -> Any:
        """What `model.assign` gives, as a Dask frame that is yet to be computed."""
        read = self._read
        return self.partitions.lazily(lambda part: model.assign_table(read(part)))

    def assignments(self, model: Model, finish: Callable[[pd.DataFrame, pd.Series | None, int], R]) -> Iterator[R]:
        """For each partition in turn, `finish(its assignments, its identifiers, the position of its first row)`."""
        read = self._read

        def assign(part: pd.DataFrame, start: int) -> R:
            table = read(part)
            return finish(model.assign_table(table), table.get(model.id_column), start)

        return self.partitions.map(assign, "Assigning")


def _role(levels: pd.Index | tuple[float, ...]) -> Role:
    if isinstance(levels, tuple):
        return "number"
    return "category" if are_numerals(levels) else "text"


def _read(needed: set[str], settings: DataSettings, like: data.Preparation, part: pd.DataFrame) -> pd.DataFrame:
    table = as_frame(part)
    return data.to_table(table[[name for name in table.columns if name in needed]], settings, like)


def _tally(read: Reader, like: data.Preparation, rule: Rule, levels: Levels, part: pd.DataFrame, start: int) -> Tally:
    table = read(part)
    chunks = (table.iloc[first : first + CHUNK_ROWS] for first in range(0, len(table), CHUNK_ROWS))
    return reduce(add, (Tally.of(chunk, rule.assign(like.transform(chunk)), rule.k, levels) for chunk in chunks))
