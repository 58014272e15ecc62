"""A table to segment, and every step that can be taken with it."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from clusterlab import algorithms as toolbox
from clusterlab.analysis.fits import Fits
from clusterlab.analysis.recommend import best_of, recommend
from clusterlab.analysis.search import search
from clusterlab.analysis.sweep import narrow, spec_for
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.files import PathLike, as_path
from clusterlab.core.settings import Presentation, Settings
from clusterlab.core.types import Finding, Scalar
from clusterlab.core.wording import capital
from clusterlab.data.views import LEVELS, PREPARE
from clusterlab.large.chunks import open_source
from clusterlab.large.cluster import check_client
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.report.page import embedded
from clusterlab.report.reopening import DATA_CHANGED, reopen
from clusterlab.report.staging import Staged
from clusterlab.report.study_file import StoredChoice, StudyFile, find_study, is_study_file
from clusterlab.report.templates import find
from clusterlab.steps import overview
from clusterlab.steps.solution import Context, Solution
from clusterlab.study.segments import Segments

if TYPE_CHECKING:  # these import Matplotlib, which can wait until a step is asked for
    from clusterlab.steps.consensus import Consensus
    from clusterlab.steps.sensitivity import Sensitivity
    from clusterlab.steps.summary import Summary
    from clusterlab.steps.tuning import Tuning
    from clusterlab.steps.verdict import Verdict
    from clusterlab.study.results import Candidates, Refresh, Search
    from clusterlab.widgets import Workbench

Custom = dict[str, toolbox.Algorithm]  # the user's own clusterers, by name


class Study(Shown):
    """A table to segment. Making one reads and checks the data but fits nothing; each fit is then made once.

    Parameters
    ----------
    data : a file, a folder of Parquet files, a pandas, Polars or Dask frame, or an array of shape (rows, columns)
    features : the columns that build the segments; by default the numbers and the categories related to them
    describe : columns that profile the segments without building them
    outcome : one column or several, such as churn, to judge the segments by. They never build.
    guided : True steers the segments towards the first outcome. New rows are still assigned without it.
    ignore : columns to leave out
    k : the numbers of segments to try, such as 5, range(2, 9) or "2-8". By default 2 to 12, and more if
        the table has more clear groups.
    min_share, max_share : the least and the most of the rows that a recommended segment may hold
    algorithms : names, or scikit-learn clusterers; by default a varied set
    scores : names of the scores to compute for each fit
    roles : by column, what it is where the guess is wrong: "number", "category", "date", "text" or "identifier"
    weights : by column, how many times it counts. A column with a weight builds.
    row_weight : the column of survey or sampling weights. Fits, shares and profiles follow it, and intervals and
        tests use the effective sample size.
    blocks : by name, columns that belong together: a list, or a range such as "W0:W51". They build.
    within : by block, "center", "zscore" or "share", to group rows by their pattern across it and not by their
        level; or "none". A survey's rating batteries go by the name "ratings".
    ordinal : by column, the levels of an ordered category, lowest first
    asymmetric : for Gower distance, yes/no columns where a shared "no" does not count as a match
    embed : a pretrained sentence model to place text by, as its name on huggingface.co or its folder. It needs the
        extra `embed`. By default texts are placed by the words that they share.
    distance : "euclidean", "gower" (Gower 1971) or "cosine"
    prepare : True imputes missing values, log-transforms skewed columns, winsorises outliers and standardises.
        False takes every column as a feature exactly as it is, and a dictionary overrides single steps.
    read : what `cl.read` needs to be told about an ambiguous file
    rfm : the columns of a transaction log, as `cl.rfm` takes them
    parameters : by algorithm, its parameters, such as {"gmm": {"starts": 20}}
    random_state : the seed. The same data and seed give the same segments, in any row order.
    client : a `dask.distributed.Client`, whose workers then do the fits and resamples, with the same result
    **presentation : for the report: title, author, logo, accent, noun, value, member, labels, units, notes, and
        examples, which if True quotes a few typical texts of each segment
    """

    def __init__(
        self,
        data: Any,
        *,
        features: Iterable[Any] | None = None,
        describe: Iterable[Any] = (),
        outcome: Any = (),
        guided: bool = False,
        ignore: Iterable[Any] = (),
        k: int | str | Iterable[int] | None = None,
        min_share: float | None = None,
        max_share: float | None = None,
        algorithms: Iterable[Any] | None = None,
        scores: Iterable[str] | None = None,
        roles: Mapping[Any, str] = {},
        weights: Mapping[Any, float] = {},
        row_weight: Any = None,
        blocks: Mapping[str, str | Iterable[Any]] = {},
        within: Mapping[str, str] = {},
        ordinal: Mapping[Any, Iterable[Any]] = {},
        asymmetric: Iterable[Any] = (),
        embed: PathLike | None = None,
        distance: str = "euclidean",
        prepare: bool | Mapping[str, Any] = True,
        read: Mapping[str, Any] = {},
        rfm: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Mapping[str, Scalar]] = {},
        random_state: int = 0,
        client: Any = None,
        **presentation: Any,
    ) -> None:
        options = {name: value for name, value in locals().items() if name in Settings.model_fields}
        if is_study_file(data):
            raise ClusterlabError(f"{data} is a stored study, not a table. Use Study.open.")
        settings, custom = _validate(Settings(), {}, options | presentation)
        check_client(client)
        self.context = Context.of(open_source(data, client), settings, custom, client)
        self.stored: StoredChoice | None = None  # what `segment()` gives in place of the recommendation

    @classmethod
    def open(cls, source: Any, *, data: Any = None, **options: Any) -> Self:
        """The study stored in a `study.yaml` or a report's folder, with the analyst's choice; or a new one, given data.

        On the same data and settings, its segments are those of the `model.json` beside it, whatever today's defaults.
        Options that are not None replace the stored ones. Any that changes the analysis sets the stored choice aside.
        `data` takes the place of the stored path, which a large Dask frame does not have.
        """
        options = {name: value for name, value in options.items() if value is not None}
        if isinstance(source, Staged) and data is None:
            return cls._of(source.solution.context, StoredChoice.of(source.solution)).changed(**options)
        if (path := find_study(source)) is None:
            return cls(source, **options)
        record = StudyFile.read(path)
        stored = record.settings
        if stored.logo and not stored.logo.startswith("data:"):
            stored = stored.changed(logo=path.parent / stored.logo)
        if data is None and not record.data.path:
            raise ClusterlabError(
                f"{path} is of a Dask frame, which it does not hold. Use Study.open(path, data=frame)."
            )
        check_client(client := options.pop("client", None))
        settings, custom = _validate(stored, {}, options)
        rows = open_source(path.resolve().parent / record.data.path if data is None else data, client)

        def opener(settings: Settings) -> Context:
            context = Context.of(rows, settings, custom, client)
            if record.data.is_of(context):
                return replace(context, source=replace(context.source, kept=record.data.kept))
            return replace(context, notes=(DATA_CHANGED, *context.notes))

        context, choice = reopen(record, path.parent, settings, opener)
        if DATA_CHANGED in context.notes:
            warnings.warn(DATA_CHANGED.message, stacklevel=2)
        return cls._of(replace(context, path=path.resolve()), choice)

    @property
    def settings(self) -> Settings:
        return self.context.settings

    @property
    def columns(self) -> pd.DataFrame:
        """A row per input column: its `role`, its `use` and the `reason`."""
        table = pd.DataFrame(self.context.dataset.columns, columns=["name", "role", "use", "reason"])
        return table.set_index("name").rename_axis("column")

    @property
    def notes(self) -> list[Finding]:
        """What was set aside, assumed or trimmed on the way in."""
        return list(self.context.notes)

    def changed(self, **options: Any) -> Self:
        """A study of the same data with some settings replaced. If only the presentation changes, fits are shared.

        So they are if only the `client` changes, and further fits of either study then go to the new one.
        """
        context, fits = self.context, self.context.fits
        check_client(client := options.pop("client", fits.client))
        settings, custom = _validate(self.settings, fits.custom, options)
        if not (settings.same_analysis(self.settings) and custom == fits.custom):
            return self._of(Context.of(context.source, settings, custom, client), None)
        fits.client = client
        return self._of(replace(context, settings=settings), self.stored)

    def segment(
        self,
        k: int | str | Iterable[int] | None = None,
        algorithm: str | None = None,
        *,
        view: str | None = None,
        **parameters: Scalar,
    ) -> Segments:
        """The recommended segments (or those stored in study.yaml), or the best that fit what you fix.

        Parameters
        ----------
        k : a number of segments, or those to choose among
        algorithm : one algorithm's name, such as "kmeans"
        view : how the table is seen: "main", "numbers" (without the categories), "ranks", "centred" (ratings),
            "guided", or "levels" for lca
        **parameters : that algorithm's own, such as eps=0.3
        """
        context, fits = self.context, self.context.fits
        if k is not None or algorithm is not None or view is not None or parameters:
            sweep = narrow(fits, self.settings, k, _suited(fits, algorithm, view), parameters, view)
            return Segments(Solution.of(context, best_of(fits, sweep)))
        if self.stored:
            return Segments(self.stored.solution(context))
        return Segments(Solution.of(context, recommend(fits, context.sweep).spec))

    def candidates(self) -> "Candidates":
        """The recommendation beside about two other answers. `candidates()[1]` is the first of those, as segments."""
        from clusterlab.study.results import Candidates

        return Candidates(self.context)

    def solution(self, segments: Segments | None = None) -> Solution:
        """What is inside `segments`, by default those of `segment()`, under this study's titles and labels."""
        if segments is None:
            return self.segment().solution
        if not isinstance(segments, Segments) or segments.solution.fits is not self.context.fits:
            raise ClusterlabError("Expected segments from this study's own segment(), not from another study.")
        own = segments.solution
        return own if own.context is self.context else replace(own, context=self.context)

    def tuning(self, segments: Segments | None = None) -> "Tuning":
        """Which k scores best? Each step is about `segments`, by default those of `segment()`."""
        from clusterlab.steps.tuning import Tuning

        return Tuning(self.context, lambda: self.solution(segments))

    def sensitivity(self, segments: Segments | None = None) -> "Sensitivity":
        """Do other scores, samples and preparations agree?"""
        from clusterlab.steps.sensitivity import Sensitivity

        return Sensitivity(self.solution(segments))

    def consensus(self, segments: Segments | None = None) -> "Consensus":
        """Do other algorithms find the same groups?"""
        from clusterlab.steps.consensus import Consensus

        return Consensus(self.solution(segments))

    def verdict(self, segments: Segments | None = None) -> "Verdict":
        """Are the segments natural, reproducible or arbitrary?"""
        return Segments(self.solution(segments)).verdict()

    def summary(self, segments: Segments | None = None) -> "Summary":
        """The answer in one screen."""
        from clusterlab.steps.summary import Summary

        return Summary(self.solution(segments))

    def search(
        self,
        algorithm: str,
        space: Mapping[str, Sequence[Scalar]],
        *,
        score: str | None = None,
        method: Literal["grid", "bayes"] = "grid",
        trials: int | None = None,
    ) -> "Search":
        """Tune the hyperparameters of one algorithm.

        Parameters
        ----------
        algorithm : its name
        space : by parameter, the values to try. Without a "k", an algorithm that takes one tries the study's range.
        score : the one to optimise; by default the study's first
        method : "grid" tries every combination, and "bayes" those that Optuna's TPE (Bergstra et al. 2011) proposes
        trials : the most fits to make
        """
        from clusterlab.study.results import Search

        fits, sweep = self.context.fits, self.context.sweep
        base, score = spec_for(fits, sweep, algorithm, sweep.k[0]), score or sweep.picking_scores[0]
        space = {**space, "k": sweep.k} if base.k and "k" not in space else space
        specs = search(fits, base, dict(space), score=score, method=method, trials=trials)
        return Search(self.context, specs, list(space), score)

    def refresh(
        self,
        model: Any,
        segments: Segments | None = None,
        *,
        previous: Any = None,
        factors: Mapping[str, float] = {},
        periods: Sequence[str] | None = None,
    ) -> "Refresh":
        """Carry earlier segments, with their names and annotations, over to this data, and show what has changed.

        Parameters
        ----------
        model : the earlier report's folder, the earlier segments, a `Model` or its file
        segments : today's, to take the earlier names. By default the earlier ones stay, unless the data needs others.
        previous : the earlier segments.csv, to follow each row by its ID; by default that of the earlier report
        factors : by column, what a change of unit has multiplied it by; 1 if a change of that size is real
        periods : what to call the two periods, such as ("Spring", "Autumn")
        """
        from clusterlab.study.results import Refresh

        fitted = None if segments is None else self.solution(segments)
        return Refresh.of(self.context, model, fitted, previous, factors, periods)

    def masthead(self) -> Exhibit:
        """The title, author and logo, as they head a report."""
        return overview.masthead(self.context)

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
        pptx: bool | PathLike = False,
        replace: bool = False,
        **presentation: Any,
    ) -> Path:
        """Write the HTML report and its companion files to `folder`, and give the page's path.

        Parameters
        ----------
        segments : those that the notebook starts from; by default those of `segment()`
        template : one of ours by name, or a notebook of your own; by default all five of ours, joined
        templates : a folder of edited templates, from `clusterlab templates`
        parameters : values for the notebook's `parameters` cell
        pptx : True to write a PowerPoint deck too, or the file of a slide master to write it on
        replace : True to keep nothing of an earlier report in the folder. By default its names, stories and actions
            stay on the same segments, and a report that would lose them, or outdate another page, is refused.
        **presentation : title, author, logo, accent, noun, value, member, labels, units and notes
        """
        from clusterlab.report.build import build

        if not isinstance(folder, str | os.PathLike):
            raise ClusterlabError('Name the folder first, as in study.report("reports/customers", segments).')
        analytic = Settings.model_fields.keys() - Presentation.model_fields.keys()
        if misplaced := (presentation.keys() & {*analytic, "client"}) | ({"data"} & set(parameters or ())):
            raise ClusterlabError(f"{min(misplaced)!r} belongs to the study, not the report. Give it to Study.")
        found = find(template, templates)
        settings, others = found.divide(parameters or {})
        study = self.changed(**settings, **presentation)
        chosen = None if segments is None else study.solution(segments)
        source = study.context.source
        return build(as_path(folder), found, others, source, lambda: chosen or study.solution(), pptx, replace)

    def exhibits(self) -> Sequence[Exhibit]:
        return [
            overview.columns(self.context, self.context.view),
            overview.preparation(self.context, self.context.view),
        ]

    @classmethod
    def _of(cls, context: Context, stored: StoredChoice | None) -> Self:
        study = cls.__new__(cls)
        study.context, study.stored = context, stored
        return study


def _suited(fits: Fits, algorithm: str | None, view: str | None) -> str | None:
    """The algorithm to fit in a view. Latent classes go with the view of levels, and with no other."""
    if not isinstance(view, str | None):
        raise ClusterlabError("Name one view, such as 'ranks'.")
    if view is None or not isinstance(algorithm, str | None):
        return algorithm
    require_known("view", [view], [*PREPARE, *fits.views.given])
    if algorithm is None:
        return "lca" if view.endswith(LEVELS) else None
    if (fits.algorithm(algorithm).view == LEVELS) != view.endswith(LEVELS):
        raise ClusterlabError(
            f"{capital(fits.title(algorithm))} cannot be fitted to the view {view!r}. Leave view out."
        )
    return algorithm


def _validate(settings: Settings, custom: Custom, options: dict[str, Any]) -> tuple[Settings, Custom]:
    """Settings are plain data, so clusterers are kept beside them by name, and a logo becomes its picture."""
    if "seed" in options:  # as the command line and the templates call it
        raise ClusterlabError("Unknown option 'seed'. Did you mean 'random_state'?")
    if not isinstance(options.get("algorithms"), str | None):
        names, adopted = toolbox.by_name(options["algorithms"])
        options, custom = options | {"algorithms": names}, custom | adopted
    settings = settings.changed(**options)
    if settings.embed and os.path.isdir(settings.embed):  # noqa: PTH112 (Path.is_dir may raise)
        settings = settings.changed(embed=Path(settings.embed).resolve())  # a model scores from any directory
    if settings.logo:
        settings = settings.changed(logo=embedded(settings.logo))
    return settings, custom
