"""The one state that every control displays, and its history. There are no widgets here."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clusterlab.analysis.assignment import clusters
from clusterlab.analysis.fits import Choice, Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Labels, contingency, jaccard
from clusterlab.data.views import MAIN_VIEW, NUMBERS, RANKS, Views
from clusterlab.steps.solution import Annotation, Solution
from clusterlab.study import Segments, Study

UNDO_STEPS = 20  # a step back over a change to the data keeps that study's rows and fits in memory
SAME = 0.9  # the Jaccard overlap that every cluster must have with an earlier one for their names to hold

NEARLY = "These are nearly the segments that you worked on, so your names, stories and merges were carried over."
SET_ASIDE = "These are other segments, so your names and merges were set aside. They return with their own segments."


@dataclass(frozen=True, eq=False)
class Work:
    """Merges, names and annotations, with the clusters that they are for. It keeps no study in memory."""

    clusters: Labels  # in input order, which no setting changes
    choice: Choice
    given: Mapping[int, str]
    annotations: Mapping[int, Annotation]

    @classmethod
    def of(cls, solution: Solution) -> Self:
        own = clusters(solution.fits, solution.spec)[solution.dataset.position].astype(np.int32)
        return cls(own, solution.choice, solution.given, solution.annotations)

    def __bool__(self) -> bool:
        numbers = self.choice.numbers
        return bool(self.given or self.annotations or self.choice.issued or len(set(numbers)) < len(numbers))

    def match(self, other: "Work") -> tuple[float, list[int]]:
        """The least overlap of `other`'s clusters with these, and the segment here that each one corresponds to."""
        if len(self.clusters) != len(other.clusters):
            return 0.0, []
        overlaps = jaccard(contingency(other.clusters, self.clusters))
        return overlaps.max(axis=1).min(), [self.choice.numbers[at] for at in overlaps.argmax(axis=1)]

    def onto(self, fresh: Solution, segments: list[int]) -> Solution:
        """Numbered as `merge` would, so that the code on show agrees; but a refresh's numbers are kept."""
        pairs = sorted(zip(segments, fresh.choice.numbers, strict=True), reverse=True)
        now = {was: was if self.choice.issued else number for was, number in pairs}
        choice = Choice(fresh.spec, tuple(now[was] for was in segments), self.choice.issued)
        given = {now[was]: name for was, name in self.given.items()}
        return Solution(fresh.context, choice, given, {now[was]: said for was, said in self.annotations.items()})


@dataclass(frozen=True)
class Attempt:
    """Settings that gave no segments. The controls stay on them, so that the user can go on from there."""

    spec: Spec
    problem: str


@dataclass(frozen=True, eq=False)
class State:
    """What one press of Undo goes back to."""

    study: Study
    solution: Solution | None = None  # None until something needs it
    earlier: Solution | None = None  # the choice from before the data changed, to be made again
    work: tuple[Work, ...] = ()  # the latest first
    attempt: Attempt | None = None
    notice: str = ""

    def recalled(self, fresh: Solution) -> tuple[Solution, str]:
        """A fit with the work that was done on its clusters, in any study, and what the user should know of that."""
        if not (rivals := [own for own in self.work if len(own.choice.numbers) == len(fresh.choice.numbers)]):
            return fresh, ""
        found = Work.of(fresh)
        overlap, segments, work = max(((*own.match(found), own) for own in rivals), key=lambda own: own[0])
        if overlap < SAME:
            return fresh, SET_ASIDE if any(rivals) else ""
        return work.onto(fresh, segments), NEARLY if work and overlap < 1 else ""


class Selection:
    """The state that panels share. Nothing is fitted until `solution` is read."""

    def __init__(self, study: Study) -> None:
        self.state = State(study)
        self.history: deque[State] = deque(maxlen=UNDO_STEPS)
        self.future: list[State] = []
        self.listeners: list[Callable[[], None]] = []
        self.wrapped: Segments | None = None  # what users last got or gave
        self._moving = False  # a run of moves is one step to undo

    @property
    def solution(self) -> Solution:
        state = self.state
        if state.solution:
            return state.solution
        solution, refusal = _carried(state.study, state.earlier)
        if work := Work.of(solution):  # a stored study's
            state = replace(state, work=(*state.work, work))
        solution, fate = state.recalled(solution)
        if state.earlier and Work.of(state.earlier) and not Work.of(solution):
            fate = SET_ASIDE
        self._set(State(state.study, solution, work=state.work, notice=f"{refusal} {fate}".strip()))
        return solution

    @property
    def segments(self) -> Segments:
        """`solution` as users get it: one object for as long as the choice stands."""
        if self.wrapped is None or self.wrapped.solution is not self.solution:
            self.wrapped = Segments(self.solution)
        return self.wrapped

    def move(self, spec: Spec) -> None:
        """Go to another fit or, if it gives no segments, make it the attempt."""
        state = self.state
        try:
            solution, notice = state.recalled(fitted(state.study, spec))
        except ClusterlabError as error:
            self._step(replace(state, attempt=Attempt(spec, str(error))), moving=True)
        else:
            self._step(State(state.study, solution, work=state.work, notice=notice), moving=True)

    def edit(self, solution: Solution) -> None:
        """Take a renamed, annotated or merged solution as the current one."""
        work = Work.of(solution)
        others = (own for own in self.state.work if not np.array_equal(own.clusters, work.clusters))
        self._step(State(self.state.study, solution, work=(work, *others)))

    def change(self, study: Study, notice: str = "") -> None:
        """Go to a study of the same data with other settings."""
        state = self.state
        if study.settings != state.study.settings:
            self._step(State(study, earlier=state.solution or state.earlier, work=state.work, notice=notice))

    def undo(self) -> None:
        self.future.append(self.state)
        self._moving = False
        self._set(self.history.pop())

    def redo(self) -> None:
        self.history.append(self.state)
        self._set(self.future.pop())

    def _step(self, state: State, moving: bool = False) -> None:
        if not (moving and self._moving):
            self.history.append(self.state)
        self.future, self._moving = [], moving
        self._set(state)

    def _set(self, state: State) -> None:
        self.state = state
        for listener in list(self.listeners):
            listener()


def _carried(study: Study, earlier: Solution | None) -> tuple[Solution, str]:
    """The analyst's own fit, made again in a changed study; or else the recommendation, and why."""
    if earlier is None or earlier.context.settings.guided != study.settings.guided:
        return study.solution(), ""
    if not Work.of(earlier) and (earlier.was_recommendation or earlier.is_recommendation):
        return study.solution(), ""
    try:
        return fitted(study, replace(earlier.spec, view=_carried_view(earlier, study.context.fits.views))), ""
    except ClusterlabError as error:
        return study.solution(), f"Your earlier choice no longer works, so this is the recommendation. {error}"


def _carried_view(earlier: Solution, views: Views) -> str:
    """The same view, unless it would hide the change: ranks ignore the scale, and the numbers alone any category."""
    view, before = earlier.spec.origin, earlier.fits.views
    if views is before:
        return earlier.spec.view
    then, now = ({(c.name, c.weight) for c in own.voted().building if c.role == "category"} for own in (before, views))
    hides = {RANKS: views.options.scale != before.options.scale, NUMBERS: not now <= then}
    return MAIN_VIEW if hides.get(view) else view


def fitted(study: Study, spec: Spec) -> Solution:
    """Through `Study.segment`, which checks the parameters, so that the code on show gives the same segments."""
    return study.segment(spec.k, spec.algorithm, view=spec.view, **dict(spec.parameters)).solution
