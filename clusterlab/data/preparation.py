"""The stored recipe that turns a table into coordinates: plain numbers, and arithmetic that SQL could do too."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Options
from clusterlab.core.types import Matrix
from clusterlab.core.wording import listed
from clusterlab.data.categories import CategoryStep, Coordinates
from clusterlab.data.numbers import NumberStep, coordinates
from clusterlab.data.text import TextStep
from clusterlab.io.casting import as_numbers

CHUNK_CELLS = 2**19  # small enough to stay in the processor's cache


class Projection(Options):
    """Principal components: (coordinates - centre) @ axes.T."""

    centre: tuple[FiniteFloat, ...]
    axes: tuple[Coordinates, ...]


class LogDays(Options):
    """The day that recency was counted back from, and the transaction log's last day, both in days since 1970."""

    as_of: int = Field(ge=-(10**6), le=10**7)
    last: int = Field(ge=-(10**6), le=10**7)


class Preparation(Options):
    """Fitted once and stored with a model. Coordinates come in the order numbers, categories, texts."""

    numbers: tuple[NumberStep, ...] = ()
    categories: tuple[CategoryStep, ...] = ()
    texts: tuple[TextStep, ...] = ()
    projection: Projection | None = None
    unit_length: bool = False  # the last step, for cosine distance
    # How the training table was written, for new rows that are too few to show it.
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    log_days: LogDays | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise ValueError("expected one or more columns, each named once")
        if not {name for step in self.numbers for name in step.predictors} <= {step.column for step in self.numbers}:
            raise ValueError("gaps are filled from a column that is not among the numbers")
        if self.projection:
            widths = {len(self.projection.centre), *map(len, self.projection.axes)}
            if not self.projection.axes or widths != {len(self._origins)}:
                raise ValueError("the principal components do not match the columns")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that it needs."""
        return tuple(step.column for steps in (self.numbers, self.categories, self.texts) for step in steps)

    @property
    def sources(self) -> tuple[str | None, ...]:
        """The input column behind each coordinate; None for a blend of several."""
        return (None,) * len(self.projection.axes) if self.projection else self._origins

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def _origins(self) -> tuple[str, ...]:
        wide = (step.column for steps in (self.categories, self.texts) for step in steps for _ in range(step.width))
        return (*(step.column for step in self.numbers), *wide)

    def require(self, table: pd.DataFrame) -> None:
        if absent := [repr(name) for name in self.columns if name not in table.columns]:
            raise ClusterlabError(
                f"The data lacks {listed(absent)}, which the segments are built from. Add or rename the column."
            )

    def transform(self, table: pd.DataFrame) -> Matrix:
        """Coordinates for any number of rows, with columns matched by name."""
        self.require(table)
        numbers = {step.column: as_numbers(table[step.column]) for step in self.numbers}
        levels = [(step.places, step.positions(table[step.column])) for step in self.categories]
        texts = [step.embed(table[step.column]) for step in self.texts]
        X = np.empty((len(table), self.width))
        chunk = max(4096, CHUNK_CELLS // len(self._origins))
        for start in range(0, len(table), chunk):
            rows = slice(start, start + chunk)
            blocks = [places[positions[rows]] for places, positions in levels] + [text[rows] for text in texts]
            if numbers:
                blocks.insert(0, coordinates(self.numbers, {name: x[rows] for name, x in numbers.items()}).T)
            block = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
            if self.projection:
                block = (block - self.projection.centre) @ np.array(self.projection.axes).T
            X[rows] = block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-300) if self.unit_length else block
        return X
