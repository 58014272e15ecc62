"""What every panel does: follow the shared selection, draw only when visible, and show progress and errors in place."""

import io
import traceback
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import ipywidgets as w

from clusterlab.analysis.fits import Spec
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import Progress
from clusterlab.data.views import MAIN_VIEW, NUMBERS, RANKS, Views
from clusterlab.render import html
from clusterlab.report.study_file import StoredChoice
from clusterlab.steps import overview
from clusterlab.steps.solution import Solution
from clusterlab.study import Segments, Study
from clusterlab.widgets.controls import clear, discard, markup, segment_names

UNDO_STEPS = 10  # a step back over a change to the data keeps that study's rows and fits in memory


@dataclass(frozen=True)
class State:
    """What one press of Undo goes back to."""

    study: Study
    solution: Solution | None = None  # None until something needs it
    earlier: Solution | None = None  # the choice from before the data changed, to be made again
    edited: Mapping[Spec, Solution] = field(default_factory=dict)  # names and merges stay with their fit
    notice: str = ""


class Selection:
    """The study and the choice that panels share. Nothing is fitted until `solution` is read."""

    def __init__(self, study: Study) -> None:
        self.state = State(study)
        self.history: deque[State] = deque(maxlen=UNDO_STEPS)
        self.listeners: list[Callable[[], None]] = []
        self.wrapped: Segments | None = None  # what users last got or gave

    @property
    def solution(self) -> Solution:
        if self.state.solution:
            return self.state.solution
        solution, notice = _carried(self.state.study, self.state.earlier)
        self._set(State(self.state.study, solution, edited={solution.spec: solution}, notice=notice))
        return solution

    @property
    def segments(self) -> Segments:
        """`solution` as users get it: one object for as long as the choice stands."""
        if self.wrapped is None or self.wrapped.solution is not self.solution:
            self.wrapped = Segments(self.solution)
        return self.wrapped

    def move(self, solution: Solution) -> None:
        """Go to another fit, with whatever names and merges it was given before."""
        self._set(replace(self.state, solution=self.state.edited.get(solution.spec, solution), notice=""))

    def edit(self, solution: Solution) -> None:
        """Take a renamed or merged solution as the current one."""
        self.history.append(self.state)
        self._set(State(self.state.study, solution, edited={**self.state.edited, solution.spec: solution}))

    def change(self, **options: Any) -> None:
        """Set the study up differently. A setting that it refuses changes nothing."""
        study = self.state.study.changed(**options)
        if study.settings != self.state.study.settings:
            self.history.append(self.state)
            self._set(State(study, earlier=self.state.solution or self.state.earlier))

    def undo(self) -> None:
        self._set(self.history.pop())

    def _set(self, state: State) -> None:
        self.state = state
        for listener in list(self.listeners):
            listener()


def _carried(study: Study, earlier: Solution | None) -> tuple[Solution, str]:
    """The analyst's own choice, made again in a changed study, and what could not be kept."""
    if earlier is None or earlier.is_recommendation or (earlier.was_recommendation and not earlier.given):
        return study.solution(), ""
    view = _carried_view(earlier, study.context.fits.views)
    try:
        unnamed = fitted(study, replace(earlier.spec, view=view))
    except ClusterlabError as error:
        return study.solution(), f"Your earlier choice no longer works, so this is the recommendation. {error}"
    try:
        return StoredChoice.of(earlier).model_copy(update={"view": view}).solution(study.context), ""
    except ClusterlabError:
        return unnamed, "The change gave other segments, so your names and merges were set aside. Undo restores them."


def _carried_view(earlier: Solution, views: Views) -> str:
    """The same view, unless it would hide the change: ranks ignore the scale, and the numbers alone any category."""
    view, before = earlier.spec.origin, earlier.fits.views
    then, now = ({(c.name, c.weight) for c in own.voted().building if c.role == "category"} for own in (before, views))
    hides = {RANKS: views.options.scale != before.options.scale, NUMBERS: not now <= then}
    return MAIN_VIEW if hides.get(view) else view


def fitted(study: Study, spec: Spec) -> Solution:
    """Through `Study.segment`, which checks the parameters, so that the code on show gives the same segments."""
    return study.segment(spec.k, spec.algorithm, view=spec.view, **dict(spec.parameters)).solution


class Panel(w.VBox):
    """Controls over a study, or over the study and choice of another panel.

    It starts from `segments`, by default those of `study.segment()`. The `banner` names the current choice and holds
    the Undo button. A panel that is not `visible` draws nothing.
    """

    def __init__(
        self, study: "Study | Panel", segments: Segments | None = None, *, banner: bool = True, visible: bool = True
    ) -> None:
        if not isinstance(study, Study | Panel):
            raise ClusterlabError(f"Expected a Study or another panel, not {type(study).__name__}. Use cl.Study(data).")
        self.selection: Selection = study.selection if isinstance(study, Panel) else Selection(study)
        if segments is not None:
            self.segments = segments
        if isinstance(study, Study):
            self.selection.history.clear()  # the start is not a step to undo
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
        self._guarded(self._catch_up)  # not yet on screen, so the cell shows any progress bar

    @property
    def study(self) -> Study:
        """The study, with any changes made in the Data panel."""
        return self.selection.state.study

    @property
    def segments(self) -> Segments:
        """The current choice, with its names and merges. Assign to it to show another."""
        return self.selection.segments

    @segments.setter
    def segments(self, segments: Segments) -> None:
        self.selection.edit(self.study.solution(segments))
        self.selection.wrapped = segments

    def reveal(self, visible: bool) -> None:
        """Say whether anyone can see the panel. One that comes into view catches up."""
        self._visible = visible
        if self._stale:
            self._follow()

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

    def _on(self, control: w.Widget, action: Callable[..., Any] = lambda _: None) -> Any:
        """Call `action` when the user presses a button, or with the value that they give a control; then redraw."""
        if isinstance(control, w.Button):
            control.on_click(lambda _: self._act(action))
        else:
            control.observe(lambda change: self._act(lambda: action(change["new"])), "value")
        return control

    def _act(self, action: Callable[[], Any]) -> None:
        """Do what the user asked, then redraw. Meanwhile the figures fade, and any progress bar shows in the panel."""
        if self._busy:
            return
        self._message.value = ""
        self.add_class("cl-working")
        earlier, Progress.stream = Progress.stream, _LastLine(self._progress)
        try:
            self._guarded(action)
            self._stale = True  # after a refusal too, to put the control back
            self._guarded(self._catch_up)
        finally:
            Progress.stream = earlier
            self._progress.value = ""
            self.remove_class("cl-working")

    def _follow(self) -> None:
        """The selection has changed."""
        self._stale = True
        if self._visible:
            self._act(lambda: None)

    def _catch_up(self) -> None:
        """Draw, if anyone can see it."""
        if not self._visible:
            return
        try:
            self._draw()
            self._stale = False
        except BaseException:
            clear(self)  # the last drawing must not pass for the new one
            raise
        finally:
            if self._banner:
                self._banner.draw(self.selection)

    def _guarded(self, action: Callable[[], Any]) -> None:
        """Show any error in the panel: ipywidgets would send it to a log that nobody reads."""
        self._busy = True
        try:
            action()
        except ClusterlabError as error:
            self._message.value = markup("problem", text=str(error))
        except KeyboardInterrupt:
            self._message.value = markup("problem", text="Interrupted. The fits that had finished are kept.")
        except Exception as error:
            text = f"That failed with {type(error).__name__}: {error}"
            self._message.value = markup("problem", text=text, details=traceback.format_exc())
        finally:
            self._busy = False


class Banner(w.HBox):
    """The current choice in words, a strip of its segments' shares, and the Undo button."""

    def __init__(self, undo: w.Button) -> None:
        self._text, self._undo = w.HTML(), undo
        undo.icon, undo.tooltip = "undo", "Take back the last name, merge or change to the data"
        css = Path(__file__).with_name("workbench.css").read_text("utf-8")
        styles = w.HTML(f"{html.stylesheet()}<style>{css}</style>", layout={"display": "none"})
        super().__init__([styles, self._text, undo])
        self.add_class("cl-banner")

    def draw(self, selection: Selection) -> None:
        solution, notice = selection.state.solution, selection.state.notice
        self._undo.disabled = not selection.history
        if solution is None:
            self._text.value = markup("unfitted")
            return
        share = solution.profile.all_shares
        shares = [(number, name, share.get(number, 0)) for number, name in segment_names(solution).items()]
        self._text.value = markup("banner", heading=headline(solution), shares=shares, notice=notice)


def headline(solution: Solution) -> str:
    text, clusters = overview.headline(solution), len(solution.choice.numbers)
    return f"{text}, merged from {clusters}" if clusters > solution.k else text


class _LastLine(io.StringIO):
    """A stream that shows the latest state of a progress bar."""

    encoding = "utf-8"  # or the bar is drawn in ASCII

    def __init__(self, label: w.HTML) -> None:
        super().__init__()
        self._label = label

    def write(self, text: str) -> int:
        if text:
            self._label.value = markup("plain", text=text.strip())
        return len(text)
