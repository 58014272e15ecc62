"""study.yaml: all that is needed to run a study again. It is plain data, and never names code."""

import hashlib
import json
import os
import platform
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
import yaml
from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt, ValidationError

from clusterlab.analysis.assignment import by_size, fingerprint
from clusterlab.analysis.fits import Choice, Spec
from clusterlab.core.errors import ClusterlabError, invalid
from clusterlab.core.files import Migrations, PathLike, as_path, checksum, read_stored
from clusterlab.core.settings import Options, Presentation, Settings, Text
from clusterlab.core.types import Scalar
from clusterlab.data import Source
from clusterlab.data.selection import expanded
from clusterlab.data.views import MAIN_VIEW
from clusterlab.io.frames import remember
from clusterlab.io.writing import parquet_bytes
from clusterlab.model import Model
from clusterlab.model.record import Issued, Number
from clusterlab.steps.solution import Annotation, Context, Solution, wording

STUDY, MODEL, DATA = "study.yaml", "model.json", "data.parquet"
LIBRARIES = ("clusterlab", "numpy", "pandas", "scipy", "scikit-learn", "numba")

# What format 1 meant by empty `features` depends on the model or the data, so `reopen` writes that out.
MIGRATIONS: Migrations = {1: lambda content: content | {"from_format_1": True}}


def _usable(path: str) -> str:
    try:
        path.encode("utf-8")  # to be stored
        os.fsencode(path)  # to be opened
    except UnicodeError:
        raise ValueError("this system's encoding cannot spell it; set PYTHONUTF8=1, or rename the file") from None
    if "\0" in path:
        raise ValueError("no file has such a name")
    return path


class DataFile(Options):
    path: Annotated[str, AfterValidator(_usable)]  # relative to study.yaml; empty for a Dask frame too large to keep
    sha256: str
    kept: bool = False  # we wrote this file, because the study was given a frame

    @classmethod
    def pointing_to(cls, source: Source, folder: Path, copy: Path | None = None) -> Self:
        """For a study.yaml in `folder`. `copy` is the Parquet file of a frame, if it has been written."""
        if isinstance(source.rows, pd.DataFrame):
            return cls(path=DATA, sha256=checksum(copy) if copy else _sha256(source.rows), kept=True)
        try:
            path = "" if source.rows is None else relative(source.rows, folder).as_posix()
            return cls(path=path, sha256=source.sha256, kept=source.kept)
        except ValidationError as error:
            raise invalid("Cannot record where the data is", error) from None

    def is_of(self, context: Context) -> bool:
        """Whether a study has the same rows. Of a frame, format 1 kept even the ignored columns."""
        if isinstance(rows := context.source.rows, pd.DataFrame):
            return self.sha256 == _sha256(shareable(context)) or self.sha256 == _sha256(rows)
        return self.sha256 == context.source.sha256


def ignored(context: Context) -> set[str]:
    """The columns that no file may hold: those in `ignore` that no other setting names for use."""
    settings = context.settings
    names = {*settings.ignore, *expanded(settings.ignore, context.dataset.table)}
    return set() if settings.rfm else names - {settings.row_weight, settings.member}


def shareable(context: Context) -> pd.DataFrame:
    """A study's frame without its ignored columns. Their places are noted, for `with_left_out`."""
    frame: Any = context.source.rows
    names = ignored(context)
    left_out = {name: place for place, name in enumerate(frame.columns) if name in names}
    frame = frame.drop(columns=list(left_out))
    if str(frame.index.name) in names - left_out.keys():
        left_out, frame = left_out | {str(frame.index.name): 0}, frame.reset_index(drop=True)
    if left_out:
        remember(frame, left_out=left_out)
    return frame


def _sha256(frame: pd.DataFrame) -> str:
    return hashlib.sha256(parquet_bytes(frame)).hexdigest()


class StoredChoice(BaseModel):
    """What the analyst chose in place of the recommendation, or did to it."""

    model_config = Options.model_config

    algorithm: str
    k: int | None = None
    parameters: dict[str, Scalar] = {}
    view: str = MAIN_VIEW
    numbers: tuple[Number, ...] | None = None  # each cluster's segment; merged clusters share one
    issued: Issued = 0
    names: dict[NonNegativeInt, Text] = {}
    annotations: dict[NonNegativeInt, Annotation] = {}
    fingerprint: str | None = None  # of the clusters that the numbers, names and annotations belong to

    @classmethod
    def of(cls, solution: Solution) -> Self:
        fits, choice, spec = solution.fits, solution.choice, solution.spec
        return cls(
            algorithm=spec.algorithm,
            k=spec.k,
            parameters=dict(spec.parameters),
            view=spec.view,
            numbers=None if choice == by_size(fits, spec) else choice.numbers,
            issued=choice.issued,
            names=dict(solution.given),
            annotations=dict(solution.annotations),
            fingerprint=fingerprint(fits, spec),
        )

    @property
    def worked_on(self) -> bool:
        """Whether it holds anything that was made for particular clusters."""
        return bool(self.numbers or self.names or self.annotations)

    def solution(self, context: Context) -> Solution:
        """The choice, made again. Names and merges go only on the clusters that they were made for."""
        fits = context.fits
        spec = Spec.of(self.algorithm, self.k, self.parameters, self.view)
        spec = spec if spec.view in fits.views.given else replace(spec, view=spec.origin)
        known = (None, fingerprint(fits, spec), fingerprint(fits, spec, by_value=False))
        if self.worked_on and self.fingerprint not in known:
            raise ClusterlabError(
                "The study now finds other segments than those that were named or merged: the data, the settings or "
                "the libraries have changed. Carry the names over with `clusterlab refresh`, or delete `choice` from "
                "study.yaml."
            )
        return self.on(context, spec)

    def on(self, context: Context, spec: Spec) -> Solution:
        """Its numbers, names and annotations on the clusters of `spec`."""
        choice = by_size(context.fits, spec)
        numbers = self.numbers or choice.numbers
        if len(numbers) != len(choice.numbers) or len(set(numbers)) < 2:
            raise ClusterlabError(
                f"The stored choice must put its {len(choice.numbers)} clusters in two or more segments."
            )
        solution = Solution(context, Choice(choice.spec, numbers, self.issued)).rename(dict(self.names.items()))
        for number, own in self.annotations.items():
            solution = solution.annotate(number, own.story, own.action)
        return solution

    def is_within(self, settings: Settings) -> bool:
        """Whether the settings allow this algorithm, k and parameters."""
        return (
            self.algorithm in (settings.algorithms or [self.algorithm])
            and (settings.k is None or self.k in (None, *settings.k))
            and settings.parameters.get(self.algorithm, {}).items() <= self.parameters.items()
        )

    def after_edit(self, settings: Settings) -> Self | None:
        """An edit sets a choice aside. One with names or merges must instead be found again, or stop the study."""
        if not self.worked_on:
            return None
        return self if self.is_within(settings) else self.model_copy(update={"fingerprint": "of no segments"})


class Digests(Options):
    """What the file held when it was written, which shows an edit and tells its own model.json from another."""

    settings: Text | None = None  # those of the analysis
    names: Text | None = None  # which segments the analyst named, and the settings that name the others
    recommendation: Text | None = None  # the fingerprint of the segments, if they were recommended


class StudyFile(Options):
    format: int = 2
    data: DataFile
    settings: Settings = Settings()
    choice: StoredChoice | None = None  # None: the recommendation
    digests: Digests = Digests()
    written: date | None = None
    versions: dict[str, Text] = {}
    from_format_1: bool = Field(False, exclude=True)

    @classmethod
    def recording(cls, solution: Solution, folder: Path, copy: Path | None = None) -> Self:
        """The study.yaml of a report of `solution` in `folder`."""
        context, recommended = solution.context, solution.was_recommendation or solution.is_recommendation
        choice = StoredChoice.of(solution).model_copy(update={"view": solution.spec.origin})
        digests = Digests(
            settings=_analysis(context.settings),
            names=_digest([sorted(choice.names), wording(context.settings)]),
            recommendation=choice.fingerprint if recommended else None,
        )
        source = Source(shareable(context)) if isinstance(context.source.rows, pd.DataFrame) else context.source
        return cls(
            data=DataFile.pointing_to(source, folder, copy),
            settings=context.settings,
            choice=None if recommended and not (choice.names or choice.annotations) else choice,
            digests=digests,
            written=date.today(),
        )

    @classmethod
    def read(cls, path: PathLike) -> Self:
        return read_stored(path, cls, "clusterlab study", parse_yaml, MIGRATIONS)

    @property
    def edited(self) -> bool:
        """Whether the analysis has been changed by hand. Settings that are newer than the file are no edit."""
        return self.digests.settings not in (
            None,
            _analysis(self.settings),
            _analysis(self.settings, exclude_unset=True),
        )

    @property
    def keeps_names(self) -> bool:
        """Whether nothing has been edited that the model's names came from."""
        names = self.choice.names if self.choice else {}
        return self.digests.names in (None, _digest([sorted(names), wording(self.settings)]))

    @property
    def expects_model(self) -> bool:
        return bool(self.digests.settings and self._fingerprint and not self.edited)

    def may_own(self, model: Model) -> bool:
        """Whether `model` can be this study's, as far as shows without the data."""
        if not self.from_format_1 and model.fingerprint != self._fingerprint:
            return False
        if not (choice := self.choice):
            return model.is_as_fitted
        made = (model.algorithm, choice.k and len(model.numbers), model.parameters, model.view)
        return made == (choice.algorithm, choice.k, choice.parameters, choice.view)

    @property
    def _fingerprint(self) -> str | None:
        return self.choice.fingerprint if self.choice else self.digests.recommendation

    def text(self) -> str:
        content: dict[str, Any] = self.model_dump(mode="json") | {"versions": versions()}
        if self.choice:
            content["choice"]["names"] = self.choice.names  # JSON would turn the numbers into text
            content["choice"]["annotations"] = self.choice.model_dump()["annotations"]
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=False)


def _analysis(settings: Settings, exclude_unset: bool = False) -> str:
    return _digest(
        settings.model_dump(mode="json", exclude=set(Presentation.model_fields), exclude_unset=exclude_unset)
    )


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def parse_yaml(raw: bytes) -> Any:
    """Without aliases, which we never write: a few lines of them can stand for more values than memory holds."""
    for event in yaml.parse(raw, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it refers to a value with *; write the value out")
        if isinstance(event, yaml.ScalarEvent):
            event.value.encode()  # fails for an escape that spells only half a character
    return yaml.safe_load(raw)


def is_study_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".yaml", ".yml")


def find_study(source: Any) -> Path | None:
    """The study.yaml that `source` is, or that it holds as a report's folder; None if `source` is data."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = as_path(source)
    if is_study_file(path):
        return path
    return path / STUDY if os.path.isfile(path / STUDY) else None  # noqa: PTH113 (Path.is_file may raise)


def relative(path: Path, folder: Path) -> Path:
    """The way from `folder` to `path`. There is none between two Windows drives, so then it is absolute."""
    target, start = path.resolve(), folder.resolve()
    return Path(os.path.relpath(target, start)) if target.drive == start.drive else target


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
