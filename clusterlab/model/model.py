"""Everything needed to put a new row in a segment."""

import json
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

from clusterlab import data
from clusterlab.algorithms import Rule
from clusterlab.core.arrays import NO_SEGMENT, Labels, Matrix, Vector
from clusterlab.core.options import DataSettings, Options, ReadOptions, RfmOptions
from clusterlab.core.stored import PathLike, read_stored, replacing

NO_SEGMENT_NAME = "No segment"
CHUNK_ROWS = 50_000
REACH_QUANTILE = 0.99
REACH_MARGIN = 1.25  # so that a fresh sample of the same population is seldom flagged


class Model(Options):
    """A stored segmentation: the preparation, the assignment rule and the names. It holds no code."""

    format: int = 1
    algorithm: str
    names: dict[NonNegativeInt, str]
    numbers: tuple[NonNegativeInt, ...]  # the segment of each of the rule's clusters
    reach: tuple[NonNegativeFloat, ...]  # how far from each cluster a row may lie and still resemble it
    id_column: str | None = None
    rfm: RfmOptions | None = None
    preparation: data.Preparation
    rule: Rule

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not len(self.numbers) == len(self.reach) == self.rule.k or set(self.numbers) != set(self.names):
            raise ValueError("its rule, numbers, reach and names describe different segments")
        if self.rule.width != self.preparation.width:
            raise ValueError("its rule and its preparation describe different columns")
        return self

    def __repr__(self) -> str:
        return f"<Model: {len(self.names)} segments by {self.algorithm} from {', '.join(self.preparation.columns)}>"

    def assign(self, rows: Any, **read: Any) -> pd.DataFrame:
        """Put each of `rows` (a path, frame or array) in a segment. Keywords are those of `cl.read`.

        Gives `segment`, `segment_name`, `confidence` and `unusual` on the input's index. Confidence is one minus the
        ratio of the distance to the row's own segment and that to the next: 0 on a border, 1 at the heart.
        `unusual` marks a row that lies farther from its segment than nearly all of those it was built from.
        """
        return self.assign_table(self.table(rows, **read))

    def table(self, rows: Any, **read: Any) -> pd.DataFrame:
        """New rows, read the way the training table was."""
        settings = DataSettings(read=ReadOptions(**read), rfm=self.rfm)
        return data.to_table(rows, settings, like=self.preparation)

    def assign_table(self, table: pd.DataFrame) -> pd.DataFrame:
        X = self.preparation.transform(table)
        return self.assignments(X, self.rule.assign(X)).set_axis(table.index)

    def assignments(self, X: Matrix, clusters: Labels) -> pd.DataFrame:
        """What `assign` gives, for prepared rows whose clusters are known."""
        segments = np.array([*self.numbers, NO_SEGMENT])[clusters]
        own, other = np.empty(len(X)), np.empty(len(X))
        for start in range(0, len(X), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            own[rows], other[rows] = self._own_and_next(X[rows], segments[rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            confidence = np.nan_to_num(1 - own / other).clip(0, 1)
        names = pd.array([*(self.names[number] for number in self.numbers), NO_SEGMENT_NAME], dtype="str")
        return pd.DataFrame(
            {
                "segment": segments,
                "segment_name": names[clusters],
                "confidence": confidence.round(4),
                "unusual": own > np.array([*self.reach, -1])[clusters],
            }
        )

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json() + "\n", encoding="utf-8")

    def _own_and_next(self, X: Matrix, segments: Labels) -> tuple[Vector, Vector]:
        distances = self.rule.distances(X).T
        own = np.array(self.numbers)[:, None] == segments
        return np.where(own, distances, np.inf).min(axis=0), np.where(own, np.inf, distances).min(axis=0)


def reach(rule: Rule, X: Matrix, clusters: Labels) -> tuple[float, ...]:
    """How far each cluster extends. A tight or tiny one is allowed the distance that is typical of all."""
    own = rule.distances(X)[np.arange(len(X)), clusters]
    typical = np.median(own[clusters != NO_SEGMENT])
    far = [np.quantile(own[clusters == cluster], REACH_QUANTILE) for cluster in range(rule.k)]
    return tuple((REACH_MARGIN * np.maximum(far, typical)).tolist())


def load(path: PathLike) -> Model:
    """Open a `model.json`, to assign new rows with it."""
    return read_stored(path, Model, "clusterlab model", json.loads, json.JSONDecodeError)
