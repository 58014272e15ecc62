"""The front door."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from clusterlab import algorithms as toolbox
from clusterlab.analysis.workspace import Workspace
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import PathLike, as_path
from clusterlab.core.settings import Presentation, Settings
from clusterlab.core.types import Finding, Scalar
from clusterlab.large.cluster import check_client
from clusterlab.report import notebooks
from clusterlab.report.handover import staged
from clusterlab.report.page import embedded
from clusterlab.report.record import StoredChoice, StudyFile, find_study, is_study_file
from clusterlab.report.source import Source
from clusterlab.results import front
from clusterlab.results.answer import Answer
from clusterlab.results.exhibit import Exhibit, Shown
from clusterlab.results.segments import Segments
from clusterlab.results.summary import Summary

if TYPE_CHECKING:  # these import matplotlib, which can wait until a step is asked for
    from clusterlab.results.consensus import Consensus
    from clusterlab.results.refresh import Refresh
    from clusterlab.results.search import Search
    from clusterlab.results.sensitivity import Sensitivity
    from clusterlab.results.tuning import Tuning
    from clusterlab.results.verdict import Verdict
    from clusterlab.widgets import Workbench

DEFAULT_K = range(2, 13)
Custom = dict[str, toolbox.Algorithm]  # the user's own clusterers, by name


class Study(Shown):
    """A table to segment. Making one reads and checks the data but fits nothing; each fit is then made once.

    Parameters
    ----------
    data : a file, a folder of Parquet files, a pandas, Polars or Dask frame, or a 2-D array
    features : the columns that build the segments; by default the numbers
    describe : columns, such as an outcome, that profile the segments without building them
    ignore : columns to leave out
    k : the numbers of segments to try
    algorithms : names, or scikit-learn clusterers; by default a varied set
    scores : names of the scores to compute for each fit
    prepare : False takes every column as a feature exactly as it is; a dictionary overrides single steps
    random_state : the seed. The same data and seed give the same segments, in any row order.
    client : a `dask.distributed.Client`, whose workers then do the fits and resamples, with the same result
    **options : roles, weights, ordinal, distance, read, rfm and parameters; and for the report title, author, logo,
        accent, noun, value, labels, units and notes
    """

    def __init__(
        self,
        data: Any,
        *,
        features: Iterable[Any] | None = None,
        describe: Iterable[Any] = (),
        ignore: Iterable[Any] = (),
        k: int | str | Iterable[int] = DEFAULT_K,
        algorithms: Iterable[Any] | None = None,
        scores: Iterable[str] | None = None,
        prepare: bool | Mapping[str, Any] = True,
        random_state: int = 0,
        client: Any = None,
        **options: Any,
    ) -> None:
        if is_study_file(data):
            raise ClusterlabError(f"{data} is a stored study, not a table. Use Study.open.")
        options |= {"features": features, "describe": describe, "ignore": ignore, "k": k, "scores": scores}
        options |= {"algorithms": algorithms, "prepare": prepare, "random_state": random_state}
        settings, self._custom = _settle(Settings(), {}, options)
        check_client(client)
        source = Source.of(data, client)
        self._workspace = Workspace(source.table, settings, self._custom, client)
        self._source, self._client = source.just_read(), client
        self._stored: StoredChoice | None = None  # what `segment()` gives in place of the recommendation

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}

    @classmethod
    def open(cls, source: Any, *, data: Any = None, **options: Any) -> "Study":
        """The study stored in a `study.yaml` or a report's folder, with the analyst's choice; or a new one, given data.

        Options that are not None replace the stored ones. Any that changes the analysis sets the stored choice aside.
        `data` takes the place of the stored path, which a large Dask frame does not have.
        """
        options = {name: value for name, value in options.items() if value is not None}
        if (path := find_study(source)) is None:
            return cls(source, **options)
        if (study := staged(path)) is not None:
            return study.changed(**options)
        record = StudyFile.read(path)
        stored = record.settings
        if stored.logo and not stored.logo.startswith("data:"):
            stored = stored.changed(logo=path.parent / stored.logo)
        if data is None and not record.data.path:
            raise ClusterlabError(
                f"{path} is of a Dask frame, which it does not hold. Use Study.open(path, data=frame)."
            )
        data = path.resolve().parent / record.data.path if data is None else data
        study = cls(data, **(dict(stored) | options))
        if study._source.record(path.parent).sha256 != record.data.sha256:
            message = (
                "The data has changed since this study was saved, so the segments may differ from those reported then."
            )
            study._workspace.notes.insert(0, Finding("data_changed", message, "failed"))
            warnings.warn(message, stacklevel=2)
        elif record.data.kept:
            study._source = replace(study._source, kept=True)
        study._stored = record.choice if study.settings.same_analysis(stored) else None
        return study

    @property
    def settings(self) -> Settings:
        return self._workspace.settings

    @property
    def columns(self) -> pd.DataFrame:
        """Each column's `role`, its `use` and the `reason`."""
        return pd.DataFrame(self._workspace.features.columns).set_index("name").rename_axis("column")

    @property
    def notes(self) -> list[Finding]:
        """What was set aside, assumed or trimmed on the way in."""
        return list(self._workspace.notes)

    def changed(self, **options: Any) -> "Study":
        """A study of the same data with some settings replaced. If only the presentation changes, fits are shared.

        So they are if only the `client` changes, and further fits of either study then go to the new one.
        """
        study = copy(self)
        study._client = client = options.pop("client", self._client)
        check_client(client)
        settings, custom = _settle(self.settings, self._custom, options)
        study._source = source = self._source.through(client)
        if settings.same_analysis(self.settings) and custom == self._custom:
            study._workspace = self._workspace.restyled(settings)
            if client is not self._client:
                study._workspace.use(client)
            return study
        study._workspace, study._custom, study._stored = Workspace(source.table, settings, custom, client), custom, None
        study._source = source.just_read()
        return study

    def segment(
        self, k: int | str | Iterable[int] | None = None, algorithm: str | None = None, **parameters: Scalar
    ) -> Segments:
        """The recommended segments (or those stored in study.yaml), or the best with the given `k` or `algorithm`."""
        workspace = self._workspace
        if self._stored and k is None and algorithm is None and not parameters:
            return self._stored.segments(workspace)
        return Segments(Answer.of(workspace, workspace.best(k, algorithm, parameters)))

    def tuning(self, segments: Segments | None = None) -> "Tuning":
        """Which k scores best? Each step is about `segments`, by default those of `segment()`."""
        from clusterlab.results.tuning import Tuning

        return Tuning(self._workspace, lambda: self._own(segments))

    def search(
        self,
        algorithm: str,
        space: Mapping[str, Sequence[Scalar]],
        *,
        score: str | None = None,
        method: Literal["grid", "bayes"] = "grid",
        trials: int | None = None,
    ) -> "Search":
        """Tune any parameters of one algorithm over the values in `space`, by grid or by Bayesian optimisation.

        Unless `space` has a "k", an algorithm that takes one tries the study's whole range.
        """
        from clusterlab.analysis.search import search
        from clusterlab.results.search import Search

        workspace, score = self._workspace, score or self._workspace.main_score
        base = workspace.spec(algorithm, workspace.sweep.k[0])
        space = {**space, "k": workspace.sweep.k} if base.k and "k" not in space else space
        specs = search(workspace.fits, base, dict(space), score=score, method=method, trials=trials)
        return Search(workspace, specs, list(space), score)

    def sensitivity(self, segments: Segments | None = None) -> "Sensitivity":
        """Do other scores, samples and preparations agree?"""
        from clusterlab.results.sensitivity import Sensitivity

        return Sensitivity(self._own(segments))

    def consensus(self, segments: Segments | None = None) -> "Consensus":
        """Do other algorithms find the same groups?"""
        from clusterlab.results.consensus import Consensus

        return Consensus(self._own(segments))

    def verdict(self, segments: Segments | None = None) -> "Verdict":
        """Are the segments natural, reproducible or arbitrary?"""
        from clusterlab.results.verdict import Verdict

        return Verdict(self._own(segments))

    def summary(self, segments: Segments | None = None) -> Summary:
        """The answer in one screen."""
        return Summary(self._own(segments))

    def refresh(self, model: Any, segments: Segments | None = None, *, previous: Any = None) -> "Refresh":
        """Carry an earlier model's names and numbers over to this data, and show what has changed since."""
        from clusterlab.results.refresh import Refresh

        return Refresh(self._workspace, model, None if segments is None else self._own(segments), previous)

    def masthead(self) -> Exhibit:
        """The title, author and logo, as they head a report."""
        return front.masthead(self._workspace)

    def explore(self) -> "Workbench":
        """The ipywidgets workbench."""
        from clusterlab.widgets import Workbench

        return Workbench(self)

    def report(
        self,
        folder: PathLike = "reports/study",
        segments: Segments | None = None,
        *,
        template: PathLike | None = None,
        templates: PathLike | None = None,
        parameters: Mapping[str, Any] | None = None,
        **presentation: Any,
    ) -> Path:
        """Write the HTML report and its companion files to `folder`, and give the page's path.

        `template` is one of ours by name or a notebook of your own, `templates` a folder of edited ones, and
        `parameters` values for the notebook's `parameters` cell. Further keywords, such as `title`, dress the page.
        """
        from clusterlab.report.build import build

        if not isinstance(folder, str | os.PathLike):
            raise ClusterlabError('Name the folder first, as in study.report("reports/customers", segments).')
        analytic = Settings.model_fields.keys() - Presentation.model_fields.keys()
        if misplaced := (presentation.keys() & {*analytic, "client"}) | ({"data"} & set(parameters or ())):
            raise ClusterlabError(f"{min(misplaced)!r} belongs to the study, not the report. Give it to Study.")
        found = notebooks.find(template, templates)
        settings, others = found.divide(parameters or {})
        study = self.changed(**settings, **presentation)
        chosen = None if segments is None else study._own(segments)
        analyse = partial(study._analysed, chosen, found.name if template else None)
        return build(as_path(folder), found, others, study._source, analyse)

    def exhibits(self) -> Sequence[Exhibit]:
        return [front.columns(self._workspace), front.preparation(self._workspace)]

    def _analysed(self, segments: Segments | None, template: str | None) -> tuple["Study", Segments]:
        """Do a report's work here, not in its kernel, so that it stays in this study for the next report."""
        shown = self._own(segments)
        self._stored = StoredChoice.of(shown)
        steps = {"tuning": self.tuning, "sensitivity": self.sensitivity, "consensus": self.consensus}
        for name, step in steps.items():
            if template in (None, name):
                step(shown)
        return self, shown

    def _own(self, segments: Segments | None) -> Segments:
        """`segments` under this study's titles and labels; by default its own choice."""
        if segments is None:
            return self.segment()
        if not isinstance(segments, Segments) or segments._answer.fits is not self._workspace.fits:
            raise ClusterlabError("Expected segments from this study's own segment(), not from another study.")
        if segments._answer.workspace is self._workspace:
            return segments
        return Segments(replace(segments._answer, workspace=self._workspace))


def _settle(settings: Settings, custom: Custom, options: dict[str, Any]) -> tuple[Settings, Custom]:
    """Settings are plain data, so clusterers are kept beside them by name, and a logo becomes its picture."""
    if "seed" in options:  # as the command line and the templates call it
        raise ClusterlabError("Unknown option 'seed'. Did you mean 'random_state'?")
    if not isinstance(options.get("algorithms"), str | None):
        names, adopted = toolbox.by_name(options["algorithms"])
        options, custom = options | {"algorithms": names}, custom | adopted
    settings = settings.changed(**options)
    if settings.logo:
        settings = settings.changed(logo=embedded(settings.logo))
    return settings, custom
