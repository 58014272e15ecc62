"""What every panel does: follow the shared selection, draw only when visible, and show progress and errors in place."""

import io
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as w

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import Progress
from clusterlab.render import html
from clusterlab.steps import overview
from clusterlab.steps.candidates import SEEN
from clusterlab.steps.solution import Solution
from clusterlab.study import Segments, Study
from clusterlab.widgets.controls import clear, discard, markup, segment_names
from clusterlab.widgets.state import Selection


class Panel(w.VBox):
    """Controls over a study, or over the study and choice of another panel.

    It starts from `segments`, by default those of `study.segment()`. The `banner` names the current choice and holds
    Undo and Redo. A panel that is not `visible` draws nothing.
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
        self._banner = Banner(self.selection, self._on) if banner else None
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
        """Call `action` when the user presses a button, or with the value that they give a control; then redraw.

        The browser lags behind the state, so it can report on a control that is no longer on offer, as with the second
        half of a double click. That only puts the control back.
        """

        def heard(*value: Any) -> None:
            self._act(lambda: None if control.disabled else action(*value))

        if isinstance(control, w.Button):
            control.on_click(lambda _: heard())
        else:
            control.observe(lambda change: heard(change["new"]), "value")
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
                self._banner.draw()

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
    """The current choice in words, a strip of its segments' shares, and Undo and Redo."""

    def __init__(self, selection: Selection, on: Callable[..., Any]) -> None:
        self._selection, self._text = selection, w.HTML()
        self._undo = on(w.Button(description="Undo", icon="undo"), selection.undo)
        self._redo = on(w.Button(description="Redo", icon="repeat"), selection.redo)
        css = Path(__file__).with_name("workbench.css").read_text("utf-8")
        styles = w.HTML(f"{html.stylesheet()}<style>{css}</style>", layout={"display": "none"})
        super().__init__([styles, self._text, self._undo, self._redo])
        self.add_class("cl-banner")

    def draw(self) -> None:
        selection = self._selection
        solution, notice = selection.state.solution, selection.state.notice
        self._undo.disabled, self._redo.disabled = not selection.history, not selection.future
        if solution is None:
            self._text.value = markup("unfitted", notice=notice)
            return
        share = solution.profile.all_shares
        shares = [(number, name, share.get(number, 0)) for number, name in segment_names(solution).items()]
        self._text.value = markup("banner", heading=headline(solution), shares=shares, notice=notice)


def headline(solution: Solution) -> str:
    text, clusters = overview.headline(solution) + SEEN.get(solution.spec.origin, ""), len(solution.choice.numbers)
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
