"""One study's data and fits, and the step from a fit on a sample to a segment for every row."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clusterlab import algorithms, data, scores
from clusterlab.analysis.fits import Choice, Fits, Spec
from clusterlab.analysis.partitioned import Partitioned
from clusterlab.analysis.profile import Profile, profile
from clusterlab.analysis.recommend import Recommendation, recommend
from clusterlab.analysis.sweep import plan
from clusterlab.analysis.tally import Tally, profiled
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import Settings
from clusterlab.core.types import NO_SEGMENT, Finding, Labels, Scalar
from clusterlab.large.chunks import Partitions
from clusterlab.model import Model
from clusterlab.model.building import build

STUDY_ROWS = 20_000  # a segment of 0.5% still has 100 rows in a sample of this size
WIDE, WIDE_ROWS = 25, 10_000  # past this many coordinates a sample shrinks, so that its trees cost no more, to a floor
DEFAULT_SCORES = ("silhouette", "calinski_harabasz", "davies_bouldin")


class Workspace:
    """Validates everything when made, and fits nothing until asked.

    `features` are the rows in memory: all of them, unless the table is `partitioned`, when they are a sample.
    `fits` are made on at most `STUDY_ROWS` of those.
    """

    def __init__(
        self, source: Any, settings: Settings, custom: Mapping[str, algorithms.Algorithm], client: Any
    ) -> None:
        self.settings = settings
        self.score_names = settings.scores or DEFAULT_SCORES
        require_known("score", self.score_names, scores.SCORES)
        self.files = [source] if isinstance(source, Path) else []  # which nothing may overwrite
        parts = source if isinstance(source, Partitions) else None
        if parts:  # a sample of transactions would misstate every customer
            source = parts.whole() if settings.rfm and not parts.small else parts.sample
        self.features, self.preparation = data.load(source, settings)
        self.rows, self.partitioned = len(self.features), None
        if parts and not (parts.small or settings.rfm):
            self.rows, self.partitioned = parts.rows, Partitioned(parts, settings, self.features, self.preparation)
        self._check_columns()

        self.notes = list(self.features.notes)
        studied = self.features
        if len(studied) > STUDY_ROWS:
            rng = np.random.default_rng(settings.random_state)
            size = int(np.clip(STUDY_ROWS * np.sqrt(WIDE / self.preparation.width), WIDE_ROWS, STUDY_ROWS))
            studied = studied.take(np.sort(rng.choice(len(studied), size, replace=False)))
        if len(studied) < self.rows:
            self.notes.append(self._sampling_note(len(studied)))
        self.fits = Fits(studied, settings.random_state, custom)
        self.fits.use(client)
        for name, parameters in settings.parameters.items():
            self.fits.algorithm(name).validate(parameters)
        self.sweep = plan(self.fits, settings)
        self.notes += self.sweep.notes

    def restyled(self, settings: Settings) -> "Workspace":
        """The same data and fits, under settings that differ in presentation only."""
        twin = copy(self)
        twin.settings = settings
        twin._check_columns()
        return twin

    @property
    def sampled(self) -> bool:
        return len(self.fits.features) < self.rows

    @property
    def value(self) -> str | None:
        """The column whose total the segments share. In a table made by `cl.rfm` that is the money."""
        return self.settings.value or ("monetary" if "monetary" in self.features.names(role="number") else None)

    @property
    def picking_scores(self) -> Sequence[str]:
        """The study's scores that can pick a k, the main one first."""
        return [name for name in self.score_names if scores.SCORES[name].picks_k] or DEFAULT_SCORES

    @property
    def main_score(self) -> str:
        return self.picking_scores[0]

    def use(self, client: Any) -> None:
        """Do further work on a Dask client's workers; with None, on this machine."""
        self.fits.use(client)
        if self.partitioned:
            self.partitioned.partitions = self.partitioned.partitions.through(client)

    def require_all_rows(self, purpose: str) -> None:
        if self.partitioned:
            raise ClusterlabError(
                f"{purpose} needs every row in memory, and these {self.rows:,} are read a partition at a time. "
                "Use segments.table, which is a Dask frame, or study the table as a pandas frame."
            )

    def recommendation(self) -> Recommendation:
        return recommend(self.fits, self.sweep)

    def recommendation_if_any(self) -> Recommendation | None:
        """None where the sweep finds no groups, which need not stop an analyst who has found some."""
        try:
            return self.recommendation()
        except ClusterlabError:
            if any(fit.k > 1 for fit in self.fits.run(self.sweep.specs).values()):
                raise
            return None

    def best(
        self, ks: int | str | Iterable[int] | None, algorithm: str | None, parameters: Mapping[str, Scalar]
    ) -> Spec:
        """The recommendation, among the fits that are left once some of the answer is given."""
        if not isinstance(algorithm, str | None):
            raise ClusterlabError(
                "Name one algorithm, such as 'ward'. To choose among several, give Study algorithms=."
            )
        if algorithm is None and parameters:
            raise ClusterlabError(f"Name the algorithm that {next(iter(parameters))!r} is a parameter of.")
        if ks is None and algorithm is None:
            return self.recommendation().spec
        changes: dict[str, Any] = {} if ks is None else {"k": ks}
        if algorithm is not None:
            own = {**self.settings.parameters.get(algorithm, {}), **parameters}
            self.fits.algorithm(algorithm).validate(own)
            changes |= {"algorithms": [algorithm], "parameters": {algorithm: own}}
        sweep = plan(self.fits, self.settings.changed(**changes))
        if ks is not None:
            specs = tuple(spec for spec in sweep.specs if spec.k is not None)
            if not specs:
                title = self.fits.title(sweep.specs[0].algorithm)
                raise ClusterlabError(
                    f"{title} finds its own number of segments. Leave k out, or choose another algorithm."
                )
            sweep = replace(sweep, specs=specs)
        return sweep.specs[0] if len(sweep.specs) == 1 else recommend(self.fits, sweep).spec

    def spec(self, algorithm: str, k: int | None) -> Spec:
        """A fit with the study's own parameters for that algorithm."""
        takes_k = self.fits.algorithm(algorithm).takes_k
        return Spec.of(algorithm, k if takes_k else None, self.settings.parameters.get(algorithm))

    def rule(self, spec: Spec) -> algorithms.Rule:
        return self.fits.once(("rule", spec), lambda: algorithms.rule(self.fits.points, self.fits.partition(spec)))

    def clusters(self, spec: Spec) -> Labels:
        """The fit's cluster for each row of `features`, studied or not, in canonical order."""
        if len(self.fits.features) == len(self.features):
            return self.fits.partition(spec).labels
        return self.fits.once(("clusters", spec), lambda: self.rule(spec).assign(self.features.points.X))

    def choice(self, spec: Spec) -> Choice:
        """A fit's clusters as segments, numbered by their size among all rows."""
        k = self.fits.partition(spec).k
        if k < 2:
            raise self.fits.no_groups(spec)
        if self.partitioned:
            sizes = self._tally(spec).sizes[:-1]
        else:
            clusters = self.clusters(spec)
            sizes = np.bincount(clusters[clusters != NO_SEGMENT], minlength=k)
        return Choice(spec, tuple(np.argsort(np.argsort(-sizes, kind="stable")).tolist()))

    def labels(self, choice: Choice) -> Labels:
        return choice.relabel(self.clusters(choice.spec))

    def profile(self, choice: Choice) -> Profile:
        def made() -> Profile:
            tally = self._tally(choice.spec).regrouped(choice.numbers)
            return profile(self.features, self.labels(choice), tally, self.value)

        return self.fits.once(("profile", choice, self.value), made)

    def fingerprint(self, spec: Spec) -> str:
        """Changes when the fit groups the rows differently, so that stored names cannot land on other segments."""
        digest = hashlib.sha256(self.clusters(spec).astype("<i4").tobytes())
        digest.update(repr(sorted(self.features.names(use="builds"))).encode())
        return digest.hexdigest()[:16]

    def model(self, choice: Choice, names: Mapping[int, str]) -> Model:
        spec, fits = choice.spec, self.fits

        def made() -> Model:
            return build(
                self.preparation,
                self.rule(spec),
                fits.features.table,
                fits.points.X,
                fits.partition(spec).labels,
                numbers=choice.numbers,
                issued=choice.issued,
                labels=self.labels(choice),
                seed=fits.seed,
                algorithm=spec.algorithm,
                parameters=dict(spec.parameters),
                names=dict(names),
                id_column=self.features.id_column,
                rfm=self.settings.rfm,
            )

        return fits.once(("model", choice), made).model_copy(update={"names": dict(names)})

    def _tally(self, spec: Spec) -> Tally:
        def made() -> Tally:
            if self.partitioned:
                return self.partitioned.tally(self.rule(spec))
            k = self.fits.partition(spec).k
            return Tally.of(self.features.table, self.clusters(spec), k, profiled(self.features))

        return self.fits.once(("tally", spec), made)

    def _sampling_note(self, studied: int) -> Finding:
        # A silhouette lies between -1 and 1, which bounds the error of a mean of them.
        message = (
            f"The segments were found, scored and tested on a random sample of {studied:,} of the {self.rows:,} rows, "
            f"so a silhouette has a standard error of at most about {studied**-0.5:.3f}. Every row was then assigned"
        )
        if not self.partitioned:
            return Finding("sampled", f"{message}, and sizes and profiles cover them all.")
        return Finding(
            "sampled",
            f"{message}, and sizes, means and shares cover them all. Medians, ranges, effect sizes and the "
            f"preparation come from a random sample of {len(self.features):,} rows.",
        )

    def _check_columns(self) -> None:
        settings = self.settings
        named = [*settings.labels, *settings.units, *filter(None, [settings.value])]
        require_known("column", named, self.features.names())
        if settings.value and settings.value not in self.features.names(role="number"):
            raise ClusterlabError(f"The value column {settings.value!r} must hold numbers, such as revenue.")
