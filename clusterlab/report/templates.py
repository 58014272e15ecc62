"""Finding, joining and copying out the notebook templates."""

import ast
import os
import re
import shutil
from collections.abc import Mapping, Set
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.files import PathLike, as_path, explained
from clusterlab.core.settings import Settings
from clusterlab.render.html import TEMPLATES

SECTIONS = ("summary", "interpretation", "tuning", "sensitivity", "consensus")  # in the joined report's order
OPENING = ("parameters", "setup")  # tags of the cells that every template starts with
HIDDEN = "clusterlab-run"  # the tag of cells that a run adds, and takes out again
CLOSING = "closing"  # the tag of cells that go to the end of the joined report
# The parameters that every template has, and the settings that they stand for.
SETTINGS = {name: name for name in ("features", "describe", "ignore", "k", "algorithms", "title")}
SETTINGS["seed"] = "random_state"
# papermill's own reading of a parameters cell skips any line with a second "=", even in a comment.
ASSIGNMENT = re.compile(r"^(\w+) *(?::[^=\n]+)?=", re.MULTILINE)
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

Notebook = Any  # nbformat's NotebookNode. That import takes a second, which is better spent once the kernel is starting


@dataclass(frozen=True)
class Template:
    name: str  # of the outputs
    sources: list[Path]
    folders: list[Path]  # where html/, the nbconvert template, is looked for; each file comes from the first to have it

    @cached_property
    def notebook(self) -> Notebook:
        notebooks = {path.stem: _read(path) for path in self.sources}
        return _join(notebooks) if len(notebooks) > 1 else notebooks[self.name]

    @property
    def parameters(self) -> list[str]:
        cells = _tagged(self.notebook, "parameters")
        return list(dict.fromkeys(ASSIGNMENT.findall(cells[0].source))) if cells else []

    def divide(self, parameters: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings of the study that some of `parameters` stand for, and the rest."""
        settings, others = {}, {}
        for name, value in parameters.items():
            if name not in self.parameters:  # papermill would only warn, and the run would go on without the value
                raise unknown("notebook parameter", name, self.parameters)
            if name in SETTINGS:
                settings[SETTINGS[name]] = value
            else:
                others[name] = _plain(name, value)
        return settings, others

    def echo(self, settings: Settings) -> dict[str, Any]:
        """The parameters that stand for `settings`. One left at its default lets the notebook's own value hold."""
        given = settings.model_dump(mode="json", exclude_defaults=True)
        return {name: given[own] for name, own in SETTINGS.items() if name in self.parameters and own in given}

    def bracketed(self, first: str, last: str) -> Notebook:
        """The notebook with two cells tagged HIDDEN: `first` after its parameters, and `last` at its end."""
        from nbformat.v4 import new_code_cell

        notebook, opening = deepcopy(self.notebook), _tagged(self.notebook, "parameters")
        place = notebook.cells.index(opening[0]) + 1 if opening else 0
        notebook.cells.insert(place, new_code_cell(first, metadata={"tags": [HIDDEN]}))
        notebook.cells.append(new_code_cell(last, metadata={"tags": [HIDDEN]}))
        return notebook


def tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def find(template: PathLike | None, edited: PathLike | None) -> Template:
    """One of ours by name, a notebook by path, or with None the whole report. Files in `edited` replace ours."""
    folders = [TEMPLATES] if edited is None else [as_path(edited), TEMPLATES]
    if not folders[0].is_dir():
        raise ClusterlabError(f"There is no folder of templates at {edited}. Make one with: clusterlab templates DIR")
    by_name = {path.stem: path for folder in reversed(folders) for path in folder.glob("*.ipynb")}

    if template is None:
        found = Template("report", [by_name[name] for name in SECTIONS], folders)
    elif Path(template).suffix.lower() == ".ipynb":
        found = Template(Path(template).stem, [as_path(template)], folders)
    elif str(template) in by_name:
        found = Template(str(template), [by_name[str(template)]], folders)
    else:
        raise unknown("template", str(template), sorted(by_name))
    if any(source.parent != TEMPLATES for source in found.sources):
        found.notebook  # noqa: B018  (a fault in one of the user's is found before any kernel starts)
    return found


def copy_templates(folder: PathLike) -> None:
    """Copy the notebooks and the page's template out, to edit them."""
    ours = [*TEMPLATES.glob("*.ipynb"), *TEMPLATES.glob("html/[!_]*")]
    copies = {as_path(folder) / path.relative_to(TEMPLATES): path for path in ours}
    with explained("write to", folder):
        for copy in copies:
            if copy.exists():
                raise ClusterlabError(f"{copy} exists already, and may hold your edits. Choose another folder.")
        for copy, path in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _tagged(notebook: Notebook, tag: str) -> list[Any]:
    return [cell for cell in notebook.cells if tag in tags(cell)]


def _read(path: Path) -> Notebook:
    import nbformat

    with explained("read the template", path):
        try:
            notebook = nbformat.read(path, as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise ClusterlabError(f"{path} is damaged or is not a Jupyter notebook.") from None
    notebook.metadata.kernelspec = KERNEL
    return nbformat.v4.upgrade(notebook)


def _plain(name: str, value: Any) -> Any:
    """papermill writes what it does not know as text: a key 0 as "0", NumPy's False as "False", which is true."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike | date):
        return str(value)
    if isinstance(value, list | tuple | range | Set):
        return [_plain(name, item) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _plain(name, item) for key, item in value.items()}
    raise ClusterlabError(
        f"Parameter {name!r} must be text, a number, a list of them or a dictionary of them with text for keys."
    )


def _join(notebooks: dict[str, Notebook]) -> Notebook:
    """One notebook with one opening, which holds the edits that were made to any of theirs."""
    joined = deepcopy(next(iter(notebooks.values())))
    usual, *others = (_read(TEMPLATES / f"{name}.ipynb") for name in SECTIONS)
    introductions = {notebook.cells[0].source for notebook in others}  # unless edited, these repeat the first's
    stages: list[list[Any]] = [[], [], [], [], []]  # the two opening cells, and what comes before, between and after
    for stage, tag in zip((1, 3), OPENING, strict=True):
        stages[stage] = [cell] = _tagged(usual, tag)
        versions = {name: own[0].source for name, notebook in notebooks.items() if (own := _tagged(notebook, tag))}
        cell.source = _merged(cell.source, versions)
    for order, notebook in enumerate(notebooks.values()):
        opening = [own[0] for tag in OPENING if (own := _tagged(notebook, tag))]
        stage = 2 * (len(OPENING) - len(opening))
        for cell in notebook.cells:
            if cell in opening:
                stage += 2
            elif cell.source in introductions:
                continue
            elif not tags(cell) & set(OPENING):
                stages[stage if cell.cell_type == "code" or not order else 4].append(cell)
            else:  # a further opening cell, which must run once, before any section does
                further = stages[3 if "setup" in tags(cell) else 2]
                if all(cell.source != other.source for other in further):
                    further.append(cell)
    joined.cells = sorted((cell for cells in stages for cell in cells), key=lambda cell: CLOSING in tags(cell))
    for number, cell in enumerate(joined.cells):
        cell.id = f"cell-{number}"
    return joined


def _merged(usual: str, versions: dict[str, str]) -> str:
    """A three-way merge, statement by statement, of each template's version of a cell whose source was `usual`."""
    edited = {source: name for name, source in versions.items() if source.strip() != usual.strip()}
    if len(edited) < 2:
        return next(iter(edited), usual)
    ours = _statements(usual, "")
    theirs = {name: _statements(source, name) for source, name in edited.items()}
    places = {text: (place, 0) for place, text in enumerate(ours) if all(text in own for own in theirs.values())}
    for own in theirs.values():
        last = -1  # the last of our statements that this version has passed
        for text in own:
            if text in ours:
                last = ours.index(text)
            else:  # it takes the place of the next of ours if that is gone, and otherwise comes before it
                replaces = last + 1 < len(ours) and ours[last + 1] not in own
                places.setdefault(text, (last + 1, 0) if replaces else (last, 1))
    merged = sorted(places, key=places.__getitem__)
    authors = {text: {name for name, own in theirs.items() if text in own} for text in merged if text not in ours}
    for earlier, later in combinations(authors, 2):
        lost = _names(earlier, ast.Store) & _names(later, ast.Store) - _names(later, ast.Load)
        if lost and not authors[earlier] & authors[later]:
            raise ClusterlabError(
                f"The {min(authors[earlier])} and {min(authors[later])} templates both set `{min(lost)}` in their "
                "opening cells, and a report runs those once. Set it in one of them, or alike in both."
            )
    return "\n".join(merged)


def _statements(source: str, template: str) -> list[str]:
    """A cell's statements in one spelling. A repeat is numbered, so that each is there once."""
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        found = list(map(ast.unparse, ast.parse(TransformerManager().transform_cell(source)).body))
    except SyntaxError as error:
        raise ClusterlabError(f"An opening cell of the {template} template is not valid Python: {error}.") from None
    return [f"{text}  # {seen + 1}" if (seen := found[:at].count(text)) else text for at, text in enumerate(found)]


def _names(statement: str, use: type[ast.expr_context]) -> set[str]:
    return {
        node.id for node in ast.walk(ast.parse(statement)) if isinstance(node, ast.Name) and isinstance(node.ctx, use)
    }
