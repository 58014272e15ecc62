"""The Report panel: leave with the report of the current choice, or with the code for it."""

import base64
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

import ipywidgets as w
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import as_path
from clusterlab.core.settings import Presentation
from clusterlab.io.frames import as_frame
from clusterlab.report.study_file import StudyFile
from clusterlab.steps.candidates import arguments
from clusterlab.steps.overview import title
from clusterlab.steps.solution import Context, Solution
from clusterlab.study import Study
from clusterlab.widgets.controls import Screen, markup, row
from clusterlab.widgets.panel import Panel, headline

LINE = 100


class ReportPanel(Panel):
    """One button builds the report of the current choice; another shows the Python and study.yaml behind it."""

    def _build(self) -> list[w.Widget]:
        study = self.study
        self._title = self._on(w.Text(study.settings.title or "", description="Title", continuous_update=False))
        self._title.placeholder = title(study.context)
        name = next((path.name.partition(".")[0] for path in study.context.source.paths), "study")
        self._folder = self._on(w.Text(f"reports/{name}", description="Folder", continuous_update=False))
        self._deck = self._on(w.Checkbox(description="With a deck", indent=False))
        self._button = w.Button(description="Build report", icon="file-text", button_style="primary")
        self._toggle = self._on(w.Button(description="Show code", icon="code"), self._toggle_code)
        self._code_shown = False
        self._built: Solution | None = None
        self._ours = {study.context.path.parent} if study.context.path else set()  # others keep their names, or refuse
        self._code, self._outdated, self._page = Screen(), w.HTML(), w.HTML()
        controls = row(self._title, self._folder, self._deck, self._on(self._button, self._report), self._toggle)
        return [controls.add_class("cl-leave"), self._message, self._code, self._outdated, self._page]

    def _draw(self) -> None:
        outdated = self._built is not None and self._built != self.selection.state.solution
        self._outdated.value = markup("outdated") if outdated else ""
        self._toggle.description = "Hide code" if self._code_shown else "Show code"
        if not self._code_shown:
            self._code.value = ""
            return
        folder, solution = self._place(), self._titled().solution(self.segments)
        stored = StudyFile.recording(solution, Path(folder)).text()
        self._code.value = markup("code", python=_python(solution, folder, self._deck.value), stored=stored)

    def _toggle_code(self) -> None:
        self._code_shown = not self._code_shown

    def _report(self) -> None:
        """The page goes into the panel. A link would reopen Jupyter's stale tab, and cannot leave Jupyter's root."""
        study, segments, folder = self._titled(), self.segments, Path(self._place()).resolve()
        self._built, self._page.value, self._outdated.value = None, "", ""
        self._button.disabled, self._button.description = True, "Building…"
        try:
            with redirect_stdout(io.StringIO()) as remarks:  # Jupyter would send them to a log that nobody reads
                page = study.report(folder, segments, pptx=self._deck.value, replace=folder in self._ours)
        finally:
            self._button.disabled, self._button.description = False, "Build report"
        files = [page, page.with_suffix(".pptx")] if self._deck.value else [page]
        self._built, self._ours = segments.solution, self._ours | {folder}
        self._page.value = markup(
            "built",
            what=headline(segments.solution),
            folder=folder,
            files={path.name: base64.b64encode(path.read_bytes()).decode() for path in files},
            remarks=remarks.getvalue(),
            page=page.read_text("utf-8"),
        )

    def _titled(self) -> Study:
        return self.study.changed(title=self._title.value.strip() or None)

    def _place(self) -> str:
        if not (folder := self._folder.value.strip()):
            raise ClusterlabError("Name a folder for the report, such as reports/customers.")
        return as_path(folder).as_posix()


def _python(solution: Solution, folder: str, deck: bool) -> str:
    """Every value is written with `repr`, so that no name can become code."""
    context, spec = solution.context, solution.spec
    stored = context.path if spec.view != spec.origin else None
    report = _call("study.report", [repr(folder), "segments", *["pptx=True"] * deck])
    lines = [*_study(context, stored), *_segments(solution), report]
    return "import clusterlab as cl\n\n" + "\n".join(lines) + "\n"


def _study(context: Context, stored: Path | None) -> list[str]:
    """The lines that make the study, or open it if it is `stored`, with no setting that goes without saying."""
    wanted = set(Presentation.model_fields) if stored else None
    options = context.settings.model_dump(mode="json", exclude_defaults=True, include=wanted)
    written = {name: repr(value) for name, value in options.items()}
    ks = options.get("k", [])
    if len(ks) > 2 and ks == list(range(ks[0], ks[-1] + 1)):
        written["k"] = f"range({ks[0]}, {ks[-1] + 1})"

    comments = []
    if isinstance(context.source.rows, Path):
        source = repr(_nearby(context.source.rows))
    else:
        source = _variable(context.source.rows)
        comments.append(f"# `{source}` is the table that the study was made from.")
    if custom := list(context.fits.custom):
        comments.append("# `clusterers` holds your own scikit-learn clusterers, by name.")
        names = dict.fromkeys([*options.get("algorithms", []), *custom])
        items = [f"clusterers[{name!r}]" if name in custom else repr(name) for name in names]
        written["algorithms"] = f"[{', '.join(items)}]"
    given = [f"{name}={value}" for name, value in written.items()]
    if stored:
        return [*comments, _call("study = cl.Study.open", [repr(_nearby(stored)), f"data={source}", *given])]
    return [*comments, _call("study = cl.Study", [source, *given])]


def _segments(solution: Solution) -> list[str]:
    """The lines that choose the fit, then merge and name its segments."""
    spec, parts = solution.spec, solution.parts
    given = [*(own for own in arguments(spec) if not own.startswith("view=")), f"view={spec.view!r}"]
    lines = [_call("segments = study.segment", given)]
    lines += [f"segments = segments.merge({members})" for members in parts.values() if len(members) > 1]
    if names := [f"{parts[number][0]}: {name!r}" for number, name in sorted(solution.given.items())]:
        lines.append(_call("segments = segments.rename", names, "({", "})"))
    for number, note in sorted(solution.annotations.items()):
        said = [f"{name}={text!r}" for name, text in note if text]
        lines.append(_call("segments = segments.annotate", [str(parts[number][0]), *said]))
    return lines


def _call(head: str, given: Sequence[str], opening: str = "(", closing: str = ")") -> str:
    """On one line if it fits, and otherwise with a line for each argument."""
    line = f"{head}{opening}{', '.join(given)}{closing}"
    return line if len(line) <= LINE else "\n".join([head + opening, *(f"    {own}," for own in given), closing])


def _variable(rows: pd.DataFrame | None) -> str:
    """What the notebook calls the study's frame, of which the study holds a copy."""
    for name, own in list(vars(sys.modules["__main__"]).items()):
        if rows is not None and isinstance(own, pd.DataFrame) and len(own) == len(rows) and not name.startswith("_"):
            with suppress(ClusterlabError):  # it may be no table that we can read
                if name.isidentifier() and as_frame(own).equals(rows):
                    return name
    return "data"


def _nearby(path: Path) -> str:
    """Relative where that will survive moving the project."""
    here = Path.cwd().resolve()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
