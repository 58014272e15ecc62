"""The stored recipe that turns a table into coordinates: plain numbers, and arithmetic that SQL could do too."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import Options
from clusterlab.core.types import Matrix
from clusterlab.core.wording import listed
from clusterlab.data.categories import CategoryEncoder, Coordinates, signed
from clusterlab.data.encoder import Encoder
from clusterlab.data.numbers import NumberEncoder
from clusterlab.data.text import TextEncoder

BATCH_CELLS = 2**19  # small enough to stay in the processor's cache


class Projection(Options):
    """Principal components: (coordinates - centre) @ axes.T."""

    centre: tuple[FiniteFloat, ...]
    axes: tuple[Coordinates, ...]

    @classmethod
    def fit(cls, X: Matrix, wanted: float) -> tuple[Self, float]:
        """`wanted` components or, below 1, that share of the variance; and the share that they keep."""
        centre = X.mean(axis=0)
        _, singular, axes = np.linalg.svd(X - centre, full_matrices=False)
        if not np.any(singular**2):
            raise ClusterlabError("The rows do not vary, so they have no principal components. Choose other features.")
        shares = np.cumsum(singular**2) / np.sum(singular**2)
        if wanted > len(axes):
            raise ClusterlabError(f"The data has only {len(axes)} principal components. Set pca to that or less.")
        count = int(wanted) if wanted >= 1 else int(np.searchsorted(shares, wanted)) + 1
        return cls(centre=centre.tolist(), axes=signed(axes[:count].T).T.tolist()), float(shares[count - 1])


class LogDays(Options):
    """The day that recency was counted back from, and the transaction log's last day, both in days since 1970."""

    as_of: int = Field(ge=-(10**6), le=10**7)
    last: int = Field(ge=-(10**6), le=10**7)


class Preparation(Options):
    """Fitted once and stored with a model. Coordinates come in the order of its encoders."""

    numbers: NumberEncoder = NumberEncoder(())
    categories: CategoryEncoder = CategoryEncoder(())
    texts: TextEncoder = TextEncoder(())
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
            raise ValueError("missing values are imputed from a column that is not among the numbers")
        if self.projection:
            widths = {len(self.projection.centre), *map(len, self.projection.axes)}
            if not self.projection.axes or widths != {len(self._origins)}:
                raise ValueError("the principal components do not match the columns")
        return self

    @property
    def encoders(self) -> dict[str, Encoder]:
        """By field. Those for which the table has no column are empty."""
        return {name: value for name, value in self if isinstance(value, Encoder)}

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns that it needs."""
        return tuple(step.column for encoder in self.encoders.values() for step in encoder)

    @property
    def sources(self) -> tuple[str | None, ...]:
        """The input column behind each coordinate; None for a blend of several."""
        return (None,) * len(self.projection.axes) if self.projection else self._origins

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def _origins(self) -> tuple[str, ...]:
        return tuple(step.column for encoder in self.encoders.values() for step in encoder for _ in range(step.width))

    def require(self, table: pd.DataFrame) -> None:
        if absent := [repr(name) for name in self.columns if name not in table.columns]:
            raise ClusterlabError(
                f"The data lacks {listed(absent)}, which the segments are built from. Add or rename the column."
            )

    def transform(self, table: pd.DataFrame) -> Matrix:
        """The coordinates of any rows, with columns matched by name: shape (rows, width)."""
        self.require(table)
        X, batch = np.empty((len(table), self.width)), max(4096, BATCH_CELLS // len(self._origins))
        parts = [encoder.transform(table, batch) for encoder in self.encoders.values() if encoder]
        for start, *blocks in zip(range(0, len(table), batch), *parts, strict=True):
            block = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
            if self.projection:
                block = (block - self.projection.centre) @ np.array(self.projection.axes).T
            if self.unit_length:
                block = block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-300)
            X[start : start + batch] = block
        return X

    def narrowed(self, columns: Sequence[str]) -> Self:
        """These columns, each prepared on its own: none is imputed from another, or blended with it."""
        kept = {name: tuple(s for s in own if s.column in columns) for name, own in self.encoders.items()}
        kept["numbers"] = tuple(step.model_copy(update={"predictors": {}}) for step in kept["numbers"])
        return self.model_validate(dict(self) | kept | {"projection": None, "unit_length": False})
