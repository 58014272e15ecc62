"""What every panel does: follow the shared selection, draw only when visible, and show progress and errors in place."""

import io
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import ipywidgets as w

from clusterlab.analysis.fits import Spec
from clusterlab.analysis.recommend import recommend
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import Progress
from clusterlab.core.types import NO_SEGMENT, NO_SEGMENT_NAME, Scalar
from clusterlab.report.study_file import StoredChoice
from clusterlab.steps import overview
from clusterlab.steps.solution import Solution
from clusterlab.study import Segments, Study
from clusterlab.widgets.controls import blank, discard, markup, stylesheet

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


class Panel(w.VBox):
    """Controls over a study, or over the study and choice of another panel.

    It starts from `segments`, by default those of `study.segment()`. The `banner` names the current choice and holds
    the Undo button. A panel that is not `visible` draws nothing.
    """

    def __init__(
        self, study: "Study | Panel", segments: Segments | None = None, *, banner: bool = True, visible: bool = True
    ) -> None:
        self.selection = _selection(study, segments)
        super().__init__()
        self._visible = visible
        self._stale = True  # what is drawn is not the current choice
        self._busy = False  # the panel is setting its own controls, so their changes are not the user's
        self._message = w.HTML().add_class("cl-message")
        self._progress = w.HTML().add_class("cl-progress")
        self.add_class("cl-panel")
        self._banner = Banner(self._on(w.Button(description="Undo"), self.selection.undo)) if banner else None
        self.children = [*filter(None, [self._banner]), self._progress, *self._build()]
        self.selection.listeners.append(self._follow)
        with self._reporting():  # not yet on screen, so the cell shows any progress bar
            self._catch_up()

    @property
    def study(self) -> Study:
        """The study, with any changes made in the Data panel."""
        return self.selection.study

    @property
    def segments(self) -> Segments:
        """The current choice, with its names and merges. Assign to it to show another."""
        return self.selection.segments

    @segments.setter
    def segments(self, segments: Segments) -> None:
        self.selection.edit(segments)

    def close(self) -> None:
        """Release the panel and all its widgets."""
        if getattr(self, "comm", None) is not None:
            self.selection.listeners.remove(self._follow)
            discard(*self.children, self.layout)
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run this cell in Jupyter to use it>"

    def _build(self) -> list[w.Widget]:
        """The panel's widgets from top to bottom, `_message` among them."""
        raise NotImplementedError

    def _draw(self) -> None:
        """Bring the controls and the figures up to date."""
        raise NotImplementedError

    def _on(self, control: w.Widget, action: Callable[..., Any] = lambda _: None) -> Any:
        """Call `action` when the user presses a button, or with the value that they give a control; then redraw."""
        if isinstance(control, w.Button):
            control.on_click(lambda _: self._act(action))
        else:
            control.observe(lambda change: self._act(lambda: action(change["new"])), "value")
        return control

    def _act(self, action: Callable[[], Any]) -> None:
        """Do what the user asked, then redraw."""
        if self._busy:
            return
        with self._working():
            with self._reporting():
                action()
            self._stale = True  # after a refusal too, to put the control back
            with self._reporting():
                self._catch_up()

    def _follow(self) -> None:
        """The selection has changed."""
        self._stale = True
        if self._visible and not self._busy:
            self._act(lambda: None)

    def reveal(self, visible: bool) -> None:
        """Say whether anyone can see the panel. One that comes into view catches up."""
        self._visible = visible
        if self._stale:
            self._follow()

    def _catch_up(self) -> None:
        """Draw, if anyone can see it."""
        if not self._visible:
            return
        try:
            self._draw()
            self._stale = False
        except BaseException:
            blank(self)  # the last drawing must not pass for the new one
            raise
        finally:
            if self._banner:
                self._banner.draw(self.selection)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """ipywidgets would send a callback's error to a log that nobody reads."""
        busy, self._busy = self._busy, True
        try:
            yield
        except ClusterlabError as error:
            self._message.value = markup("problem", text=str(error))
        except KeyboardInterrupt:
            self._message.value = markup("problem", text="Interrupted. The fits that had finished are kept.")
        except Exception as error:
            text = f"That failed with {type(error).__name__}: {error}"
            self._message.value = markup("problem", text=text, details=traceback.format_exc())
        finally:
            self._busy = busy

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Fade the figures, and show any progress bar in the panel."""
        self._message.value = ""
        self.add_class("cl-working")
        earlier, Progress.stream = Progress.stream, _LastLine(self._progress)
        try:
            yield
        finally:
            Progress.stream = earlier
            self._progress.value = ""
            self.remove_class("cl-working")


class _LastLine(io.StringIO):
    """A stream that shows the latest state of a progress bar."""

    def __init__(self, label: w.HTML) -> None:
        super().__init__()
        self._label = label

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return "utf-8"

    def write(self, text: str) -> int:
        if text:
            self._label.value = markup("plain", text=text.strip())
        return len(text)


def _selection(source: Study | Panel, segments: Segments | None) -> Selection:
    """The other panel's selection, or a new one with nothing to undo."""
    if isinstance(source, Panel):
        if segments is not None:
            source.segments = segments
        return source.selection
    if not isinstance(source, Study):
        raise ClusterlabError(f"Expected a Study or another panel, not {type(source).__name__}. Use cl.Study(data).")
    selection = Selection(source)
    if segments is not None:
        selection.edit(segments)
        selection.history.clear()
    return selection


class Banner(w.HBox):
    """The current choice in words, a strip of its segments' shares, and the Undo button."""

    def __init__(self, undo: w.Button) -> None:
        self._text, self._undo = w.HTML(), undo
        undo.icon, undo.tooltip = "undo", "Take back the last name, merge or change to the data"
        super().__init__([stylesheet(), self._text, undo])
        self.add_class("cl-banner")

    def draw(self, selection: Selection) -> None:
        segments, notice = selection.state.segments, selection.state.notice
        self._undo.disabled = not selection.history
        if segments is None:
            self._text.value = markup("unfitted")
            return
        rows, sizes = segments.solution.profile.rows, segments.sizes
        shares = [(number, name, sizes.get(number, 0) / rows) for number, name in segments.names.items()]
        if unassigned := segments.solution.profile.unassigned:
            shares.append((NO_SEGMENT, NO_SEGMENT_NAME, unassigned / rows))
        self._text.value = markup("banner", heading=headline(segments), shares=shares, notice=notice)


def headline(segments: Segments) -> str:
    text, clusters = overview.headline(segments.solution), len(segments.solution.choice.numbers)
    return f"{text}, merged from {clusters}" if clusters > segments.k else text
