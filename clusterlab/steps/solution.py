"""What every step, widget and writer receives: a solution, and the context of the study that it belongs to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from clusterlab.algorithms import Algorithm
from clusterlab.analysis import assignment, drift
from clusterlab.analysis.fits import Choice, Fits, Limits, Spec
from clusterlab.analysis.outcomes import Measure, measures
from clusterlab.analysis.profile import ProfileStats, profile
from clusterlab.analysis.recommend import recommend_if_any
from clusterlab.analysis.stability import bootstrap
from clusterlab.analysis.sweep import Sweep, count_rows, default_k, plan
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.settings import Options, Presentation, Settings, Text
from clusterlab.core.types import NO_SEGMENT_NAME, Finding, Fit, Labels
from clusterlab.core.wording import quoted
from clusterlab.data import Dataset, Source, View
from clusterlab.data.dataset import Column
from clusterlab.data.loading import chunk_reader
from clusterlab.data.privacy import FEWEST
from clusterlab.data.selection import expanded
from clusterlab.data.views import MAIN_VIEW, Views
from clusterlab.io.names import outcome
from clusterlab.model import Model
from clusterlab.render.blocks import Block
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.text import naming
from clusterlab.text.vocabulary import Vocabulary, require_wording

LONGEST_NAME = 200
UNEVEN = 0.2  # the effective sample size, as a share of the rows


def wording(settings: Presentation) -> list[dict[str, str]]:
    """The settings that automatic names are made from."""
    return [settings.labels, settings.units]


class Annotation(Options):
    """The analyst's own words about a segment."""

    story: Text = ""  # who they are
    action: Text = ""  # what to do about them


@dataclass(frozen=True, eq=False)
class Reopened:
    """What the model.json of a stored study records."""

    choice: Choice
    names: Mapping[int, str]  # automatic ones too, which hold for as long as the `wording` does
    wording: list[dict[str, str]]
    recommended: bool


@dataclass(frozen=True, eq=False)
class Context:
    """What all the solutions of one study share. Settings that differ only in presentation share the `fits`."""

    source: Source
    settings: Settings
    fits: Fits
    sweep: Sweep
    notes: tuple[Finding, ...]
    reopened: Reopened | None = None
    path: Path | None = None  # the study.yaml that it was opened from

    @classmethod
    def of(cls, source: Source, settings: Settings, custom: Mapping[str, Algorithm], client: Any) -> Self:
        """Read and prepare the data and validate every setting, but fit nothing."""
        source, dataset = source.read(settings, client)
        views = Views(dataset, settings.preparation, settings.distance)
        fits = Fits(views, settings.random_state, custom, client, Limits(settings.min_share, settings.max_share))
        sweep = plan(fits, settings)
        return cls(source, settings, fits, sweep, (*dataset.notes, *_notes(dataset, fits, sweep, settings)))

    def __post_init__(self) -> None:
        settings = self.settings
        require_wording(self.dataset, settings)
        require_known("column", list(filter(None, [settings.value, settings.member])), self.dataset.names())
        if settings.value and settings.value not in self.dataset.names(role="number"):
            raise ClusterlabError(f"The value column {settings.value!r} must hold numbers, such as revenue.")
        if settings.value in self.dataset.names(use="unused"):
            raise ClusterlabError(
                f"The value column {settings.value!r} is unused. Let it describe, or leave value out."
            )

    @property
    def view(self) -> View:
        return self.fits.views[MAIN_VIEW]

    @property
    def dataset(self) -> Dataset:
        return self.view.dataset

    @property
    def fewest(self) -> int:
        """How many people a segment's figures need. With `member`, the rows are no secret."""
        return 1 if self.settings.member else FEWEST

    @property
    def value(self) -> str | None:
        """The column whose total the segments share. In a table made by `cl.rfm` that is the money."""
        money = "monetary" in self.dataset.names(role="number") and "monetary" in self.dataset.profiled
        return self.settings.value or ("monetary" if money else None)


@dataclass(frozen=True)
class Solution:
    """A fit, with its merges, the names that the analyst has `given` and their `annotations`. It never changes."""

    context: Context
    choice: Choice
    given: Mapping[int, str] = field(default_factory=dict, hash=False)
    annotations: Mapping[int, Annotation] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, context: Context, spec: Spec) -> Self:
        """A fit's clusters as they come: numbered by size, none merged or named."""
        return cls(context, assignment.by_size(context.fits, spec))

    @property
    def fits(self) -> Fits:
        return self.context.fits

    @property
    def spec(self) -> Spec:
        return self.choice.spec

    @property
    def fit(self) -> Fit:
        return self.fits.fit(self.spec)

    @property
    def dataset(self) -> Dataset:
        return self.fits.view(self.spec).dataset

    @property
    def sample(self) -> View:
        """The rows that were fitted on."""
        return self.fits.sample(self.spec)

    @property
    def sampled(self) -> bool:
        return self.fits.sampled

    @property
    def k(self) -> int:
        """The number of segments, which merges make fewer than the fit's clusters."""
        return len(set(self.choice.numbers))

    @property
    def parts(self) -> dict[int, list[int]]:
        """By segment, the numbers that its clusters have when the fit is first made, lowest first."""
        parts: dict[int, list[int]] = {}
        first = assignment.by_size(self.fits, self.spec)
        for part, number in sorted(zip(first.numbers, self.choice.numbers, strict=True)):
            parts.setdefault(number, []).append(part)
        return parts

    @property
    def title(self) -> str:
        """The algorithm's."""
        return self.fits.title(self.spec.algorithm)

    @property
    def is_recommendation(self) -> bool:
        found = None if self.given or self.annotations else recommend_if_any(self.fits, self.context.sweep)
        return found is not None and self.choice == assignment.by_size(self.fits, found.spec)

    @property
    def was_recommendation(self) -> bool:
        """Whether these segments were the recommendation when the study was stored, whatever today's is."""
        reopened = self.context.reopened
        return reopened is not None and reopened.recommended and reopened.choice == self.choice

    @cached_property
    def labels(self) -> Labels:
        """For every row in memory, in canonical order."""
        return self.choice.relabel(assignment.clusters(self.fits, self.spec))

    @property
    def sample_labels(self) -> Labels:
        return self.fits.labels(self.choice)

    @property
    def input_labels(self) -> pd.Series:
        """`labels` on the input's index."""
        return self.dataset.in_input_order(pd.DataFrame({"segment": self.labels}))["segment"]

    @property
    def profile(self) -> ProfileStats:
        return profile(self.fits, self.choice, self.context.value, self.context.fewest)

    @property
    def outcome_columns(self) -> list[Column]:
        """Those given as `outcome`, in that order, and then any whose name says so. Others in `describe` are none."""
        aside = {column.name: column for column in self.dataset.columns if column.outcome}
        known = [name for name, column in aside.items() if column.role == "category" and outcome(name)]
        given = expanded(self.context.settings.outcome, self.dataset.table)
        return [aside[name] for name in dict.fromkeys([*given, *known]) if name in aside]

    @property
    def outcomes(self) -> dict[str, list[Measure]]:
        """By column, for those that are numbers or categories."""
        usable = [column.name for column in self.outcome_columns if column.name in self.dataset.profiled]
        return {
            name: measures(self.fits, self.choice, name, self.context.value, self.context.fewest) for name in usable
        }

    @property
    def stability(self) -> dict[int, float]:
        return bootstrap(self.fits, self.choice).jaccard

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.dataset, self.context.settings)

    @cached_property
    def names(self) -> dict[int, str]:
        names, reopened = dict(self.given), self.context.reopened
        if reopened and (reopened.choice, reopened.wording) == (self.choice, wording(self.context.settings)):
            taken = {name.casefold() for name in names.values()}
            names = {number: name for number, name in reopened.names.items() if name.casefold() not in taken} | names
        return naming.names(self.profile, self.vocabulary, names)

    @cached_property
    def model(self) -> Model:
        model, reopened = assignment.model(self.fits, self.choice), self.context.reopened
        baseline, recorded = model.baseline, {(own.column, own.level) for own in model.baseline.means}
        if not (reopened and reopened.choice == self.choice and recorded.issuperset(self.tracked)):
            baseline = baseline.model_copy(update={"means": (*drift.means(self.dataset, self.labels, self.tracked),)})
        return model.model_copy(update={"names": dict(self.names), "baseline": baseline})

    @property
    def tracked(self) -> list[drift.Key]:
        """The outcomes and the value, which a refresh follows by segment."""
        names = [*(column.name for column in self.outcome_columns), *filter(None, [self.context.value])]
        return list(drift.tracked(self.dataset, names))

    @cached_property
    def table(self) -> pd.DataFrame:
        """What the model assigns to each input row; for a dataset in chunks, a frame that is yet to be computed."""
        dataset, model, fit = self.dataset, self.model, self.fit
        if dataset.chunks:
            read = chunk_reader(dataset, model.preparation)
            return dataset.chunks.lazily(lambda chunk: model.assign_table(read(chunk)))
        table = model.assign_table(dataset.table, assignment.clusters(self.fits, self.spec))
        if fit.core is not None and self.fits.rows is None:
            table["kind"] = np.select([fit.labels < 0, fit.core], ["noise", "core"], "border")
        if fit.agreement is not None and self.fits.rows is None:
            table["agreement"] = fit.agreement
        return dataset.in_input_order(table)

    def rename(self, names: Mapping[int | str, str]) -> Self:
        if not hasattr(names, "items"):
            raise ClusterlabError('Give the names as a dictionary, such as rename({0: "Regulars"}).')
        tidied = {self._number(segment): " ".join(str(name).split()) for segment, name in names.items()}
        given = {**self.given, **tidied}
        for name in given.values():
            if not 0 < len(name) <= LONGEST_NAME:
                raise ClusterlabError(f"A segment's name must have 1 to {LONGEST_NAME} characters.")
            if name.casefold() == NO_SEGMENT_NAME.casefold():
                raise ClusterlabError(f"{name!r} is kept for the rows that belong to none. Choose another name.")
            if sum(other.casefold() == name.casefold() for other in given.values()) > 1:
                raise ClusterlabError(f"Two segments cannot both be called {name!r}. To make them one, use merge.")
        return replace(self, given=given)

    def annotate(self, segment: int | str, story: str | None = None, action: str | None = None) -> Self:
        number = self._number(segment)
        parts = dict(self.annotation(number))
        for part, text in (("story", story), ("action", action)):
            if not isinstance(text, str | None):
                raise ClusterlabError(f"A segment's {part} must be text; got a {type(text).__name__}.")
            parts[part] = parts[part] if text is None else text.strip()
        annotations = {**self.annotations, number: Annotation.of(**parts)}
        return replace(self, annotations={key: own for key, own in sorted(annotations.items()) if own != Annotation()})

    def annotation(self, segment: int) -> Annotation:
        return self.annotations.get(segment, Annotation())

    def merge(self, segments: Iterable[int | str], name: str | None = None) -> Self:
        if isinstance(segments, str) or not isinstance(segments, Iterable):
            raise ClusterlabError("Give the segments as one list, such as merge([3, 4]).")
        segments = list(segments)
        if (whole := self._merged_into(segments)) is not None:  # a notebook that runs again is given its own merge
            return self if name is None else self.rename({whole: name})
        members = sorted({self._number(segment) for segment in segments})
        if not 2 <= len(members) < self.k:
            raise ClusterlabError(f"A merge takes two or more segments, but not all {self.k}; got {members}.")
        numbers = tuple(members[0] if number in members else number for number in self.choice.numbers)
        given = {number: own for number, own in self.given.items() if number not in members}
        kept = {number: own for number, own in self.annotations.items() if number not in members}
        merged = replace(self, choice=replace(self.choice, numbers=numbers), given=given, annotations=kept)
        merged = merged.annotate(members[0], *(self._joined(members, part) for part in ("story", "action")))
        name = name or next((self.given[number] for number in members if number in self.given), None)
        return merged if name is None else merged.rename({members[0]: name})

    def _joined(self, segments: list[int], part: str) -> str:
        """Their stories or actions as one. What was said of one part need not hold for the whole, so it names it."""
        texts = {number: getattr(self.annotation(number), part) for number in segments}
        if len(set(texts.values())) == 1:
            return texts[segments[0]]
        return "\n".join(f"{quoted(self.names[number])}: {text}" for number, text in texts.items() if text)

    def _merged_into(self, segments: list[int | str]) -> int | None:
        """The segment that all of these, by the numbers they first had, are part of already."""
        for whole, parts in self.parts.items():
            if not self.choice.issued and all(own in parts for own in segments) and len(set(segments)) > 1:
                return whole
        return None

    def _number(self, segment: int | str) -> int:
        if isinstance(segment, str):
            numbers = {name: number for number, name in self.names.items()}
            require_known("segment", [segment], numbers)
            return numbers[segment]
        if segment not in self.choice.numbers:
            raise ClusterlabError(f"There is no segment {segment}. The numbers are {sorted(set(self.choice.numbers))}.")
        return int(segment)


class Step(Shown):
    """The result of one step, about one solution. Its methods each give an exhibit."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    def _exhibit(self, heading: str = "", *blocks: Block, **parts: Any) -> Exhibit:
        return Exhibit(heading, blocks=blocks, about=self.solution, **parts)


def _notes(dataset: Dataset, fits: Fits, sweep: Sweep, settings: Settings) -> Iterator[Finding]:
    rows, different = count_rows(fits)
    if dataset.drawn is not None:
        message = "The segments were found on a resample that repeats each row in proportion to its weight, but "
        yield Finding("weighted", f"{message}intervals and tests use the effective size of {dataset.effective:,.0f}.")
    if dataset.row_weight and dataset.effective < UNEVEN * np.mean(dataset.weights > 0) * dataset.rows:
        message = f"The weights are so uneven that {dataset.rows:,} rows are worth only {dataset.effective:,.0f}."
        yield Finding("uneven_weights", f"{message} A few heavy rows sway every figure; consider trimming.", "advice")
    if fits.sampled:
        # A silhouette lies between -1 and 1, which bounds the error of a mean of them.
        message = (
            f"The segments were found, scored and tested on a random sample of {rows:,} of the {dataset.rows:,} rows, "
            f"so a silhouette has a standard error of at most about {rows**-0.5:.3f}. Every row was then assigned, and "
        )
        ending = (
            "sizes, means and shares cover them all. Medians, ranges, effect sizes and the preparation come from a "
            f"random sample of {len(dataset):,} rows."
        )
        yield Finding("sampled", message + (ending if dataset.chunks else "sizes and profiles cover them all."))
    if sweep.k != (settings.k or default_k(fits)):
        some = f", {different:,} of them distinct," if different < rows else ""
        limit = f"cannot support more than {min(different, rows - 1)} segments"
        yield Finding("k_trimmed", f"{rows:,} rows{some} {limit}, so no more than {sweep.k[-1]} were tried.")
