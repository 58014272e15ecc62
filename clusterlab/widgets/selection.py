"""What linked panels share: the study as it is now set up, the current segments, and the way back."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clusterlab.analysis.fits import Spec
from clusterlab.analysis.recommend import recommend
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Scalar
from clusterlab.report.study_file import StoredChoice
from clusterlab.steps.solution import Solution
from clusterlab.study import Segments, Study

UNDO_STEPS = 10  # a step back over a change to the data keeps that study's rows and fits in memory


@dataclass(frozen=True)
class State:
    study: Study
    segments: Segments | None = None  # None until something needs them
    earlier: Segments | None = None  # the choice from before the data changed, to be made again
    edited: Mapping[Spec, Segments] = field(default_factory=dict)  # names and merges stay with their fit
    notice: str = ""


class Selection:
    """Nothing is fitted until `segments` is read."""

    def __init__(self, study: Study) -> None:
        self.state = State(study)
        self.history: deque[State] = deque(maxlen=UNDO_STEPS)
        self.listeners: list[Callable[[], None]] = []

    @property
    def study(self) -> Study:
        return self.state.study

    @property
    def segments(self) -> Segments:
        if self.state.segments is not None:
            return self.state.segments
        segments, notice = _carried(self.study, self.state.earlier)
        self.state = State(self.study, segments, edited={segments.solution.spec: segments}, notice=notice)
        self._announce()
        return segments

    @property
    def recommended(self) -> Spec | None:
        """None if none of the study's own fits gives segments."""
        try:
            context = self.study.context
            return Solution.of(context, recommend(context.fits, context.sweep).spec).spec
        except ClusterlabError:
            return None

    def choose(self, algorithm: str, k: int | None, parameters: Mapping[str, Scalar]) -> None:
        """Move to another fit, with whatever names and merges it was given before."""
        self._move(self.study.segment(k, algorithm, **parameters))

    def recommend(self) -> None:
        context = self.study.context
        self._move(Segments(Solution.of(context, recommend(context.fits, context.sweep).spec)))

    def edit(self, segments: Segments) -> None:
        """Take renamed or merged segments as the current ones."""
        segments = Segments(self.study.solution(segments))
        self._step(State(self.study, segments, edited={**self.state.edited, segments.solution.spec: segments}))

    def change(self, **options: Any) -> None:
        """Set the study up differently. A setting that it refuses changes nothing."""
        study = self.study.changed(**options)
        if study.settings != self.study.settings:
            self._step(State(study, earlier=self.state.segments or self.state.earlier))

    def undo(self) -> None:
        self.state = self.history.pop()
        self._announce()

    def _move(self, segments: Segments) -> None:
        self.state = replace(self.state, segments=self.state.edited.get(segments.solution.spec, segments), notice="")
        self._announce()

    def _step(self, state: State) -> None:
        self.history.append(self.state)
        self.state = state
        self._announce()

    def _announce(self) -> None:
        for listener in list(self.listeners):
            listener()


def _carried(study: Study, earlier: Segments | None) -> tuple[Segments, str]:
    """The analyst's own choice, made again in a changed study, and what could not be kept."""
    if earlier is None or earlier.solution.is_recommendation:
        return study.segment(), ""
    stored = StoredChoice.of(earlier.solution)
    try:
        segments = study.segment(stored.k, stored.algorithm, **stored.parameters)
    except ClusterlabError as error:
        return study.segment(), f"Your earlier choice no longer works, so this is the recommendation. {error}"
    try:
        return Segments(stored.solution(study.context)), ""
    except ClusterlabError:
        return segments, "The change gave other segments, so your names and merges were set aside. Undo restores them."
