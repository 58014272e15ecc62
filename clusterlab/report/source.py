"""Where a study's rows came from, and how study.yaml finds them again."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from clusterlab.core.errors import invalid
from clusterlab.core.files import as_path
from clusterlab.data import snapshot
from clusterlab.io.frames import as_frame
from clusterlab.large.chunks import Partitions, is_dask
from clusterlab.report.folder import DATA
from clusterlab.report.record import DataFile, StoredChoice, StudyFile, checksum, relative
from clusterlab.results.segments import Segments


@dataclass(frozen=True, eq=False)
class Source:
    """`rows` is a file, a folder or a frame; or None for a Dask frame that is too large to keep a copy of."""

    rows: Path | pd.DataFrame | None
    sha256: str = ""  # when it was read
    kept: bool = False  # an earlier report wrote this file
    partitions: Partitions | None = None

    @classmethod
    def of(cls, data: Any, client: Any = None) -> Self:
        if is_dask(data):
            parts = Partitions(data, client)
            return cls(parts.sample) if parts.small else cls(None, parts.checksum, partitions=parts)
        if not isinstance(data, str | os.PathLike):
            return cls(as_frame(data))
        path = as_path(data).resolve()
        if path.is_dir():
            parts = Partitions(path, client)
            return cls(path, parts.checksum, partitions=parts)
        return cls(path)

    @property
    def table(self) -> Path | pd.DataFrame | Partitions | None:
        return self.partitions or self.rows

    @property
    def in_memory(self) -> bool:
        """Whether a report keeps a copy of the rows, for want of a path."""
        return isinstance(self.rows, pd.DataFrame)

    @property
    def paths(self) -> list[Path]:
        """What a report must not overwrite."""
        return [self.rows] if isinstance(self.rows, Path) else []

    @property
    def caution(self) -> str:
        """What the user should know about a report of rows that have no path."""
        if self.rows is None:
            return (
                "The Dask frame is too large to keep a copy of. To run the study again, pass the frame once more:\n"
                "cl.Study.open(path, data=frame)"
            )
        if self.in_memory:
            return (
                f"The study's rows are saved beside the report as {DATA}, so that it can be run again.\n"
                "Share that file only with those who may see the data."
            )
        return ""

    def just_read(self) -> Self:
        """With the checksum that a file has now."""
        if self.partitions or not isinstance(self.rows, Path):
            return self
        now = checksum(self.rows)
        return self if now == self.sha256 else replace(self, sha256=now, kept=False)

    def through(self, client: Any) -> Self:
        """With any partitions read by another Dask client."""
        if not self.partitions or self.partitions.client is client:
            return self
        return replace(self, partitions=self.partitions.through(client))

    def record(self, folder: Path, copy: Path | None = None) -> DataFile:
        """For a study.yaml in `folder`. `copy` is the Parquet file of a frame, if it has been written."""
        if isinstance(self.rows, pd.DataFrame):
            sha256 = checksum(copy) if copy else hashlib.sha256(snapshot(self.rows).to_parquet()).hexdigest()
            return DataFile(path=DATA, sha256=sha256, kept=True)
        if self.rows is None:
            return DataFile(path="", sha256=self.sha256)
        try:
            return DataFile(path=relative(self.rows, folder).as_posix(), sha256=self.sha256, kept=self.kept)
        except ValidationError as error:
            raise invalid("Cannot record where the data is", error) from None

    def study_file(self, segments: Segments, folder: Path, copy: Path | None = None) -> StudyFile:
        """The study.yaml of a report of `segments` in `folder`."""
        choice = None if segments._answer.is_recommendation else StoredChoice.of(segments)
        return StudyFile(data=self.record(folder, copy), settings=segments._answer.workspace.settings, choice=choice)
