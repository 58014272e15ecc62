"""Finding, joining and copying out the notebook templates."""

import os
import re
import shutil
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.files import PathLike, as_path, explained
from clusterlab.core.settings import Settings

SECTIONS = ("summary", "interpretation", "tuning", "sensitivity", "consensus")  # in the joined report's order
OPENING = {"analyst", "parameters", "setup"}  # tags of the cells that every template starts with
CLOSING = "closing"  # the tag of cells that go to the end of the joined report
# The parameters that every template has, and the settings that they stand for.
SETTINGS = {"features": "features", "k": "k", "algorithms": "algorithms", "seed": "random_state", "title": "title"}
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
        notebooks = [_read(path) for path in self.sources]
        return _join(notebooks) if len(notebooks) > 1 else notebooks[0]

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
        """The parameters that stand for `settings`."""
        given, usual = settings.model_dump(mode="json"), Settings().model_dump(mode="json")
        echoed = {}
        for name, setting in SETTINGS.items():
            if name not in self.parameters:
                continue
            if given[setting] != usual[setting]:
                echoed[name] = given[setting]
            elif name != "title" and _tagged(self.notebook, "setup"):
                echoed[name] = None  # a value left from a run by hand would put other segments on the page
        return echoed


def tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def find(template: PathLike | None, edited: PathLike | None) -> Template:
    """One of ours by name, a notebook by path, or with None the whole report. Files in `edited` replace ours."""
    folders = [_ours()] if edited is None else [as_path(edited), _ours()]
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
    if any(source.parent != _ours() for source in found.sources):
        found.notebook  # noqa: B018  (a fault in one of the user's is found before any kernel starts)
    return found


def copy_templates(folder: PathLike) -> None:
    """Copy the notebooks and the page's template out, to edit them."""
    ours = [*_ours().glob("*.ipynb"), *_ours().glob("html/[!_]*")]
    copies = {as_path(folder) / path.relative_to(_ours()): path for path in ours}
    with explained("write to", folder):
        for copy in copies:
            if copy.exists():
                raise ClusterlabError(f"{copy} exists already, and may hold your edits. Choose another folder.")
        for copy, path in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _tagged(notebook: Notebook, tag: str) -> list[Any]:
    return [cell for cell in notebook.cells if tag in tags(cell)]


def _ours() -> Path:
    return Path(str(files("clusterlab_templates")))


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


def _join(notebooks: list[Notebook]) -> Notebook:
    """One opening only, because papermill injects its values after the first `parameters` cell."""
    first, *others = notebooks
    for notebook in others:
        for joined, cell in zip(_tagged(first, "parameters"), _tagged(notebook, "parameters"), strict=False):
            if cell.source not in joined.source:  # an edited template may have parameters of its own
                joined.source = f"{cell.source}\n{joined.source}"
        first.cells += [cell for cell in notebook.cells if not tags(cell) & OPENING]
    first.cells.sort(key=lambda cell: CLOSING in tags(cell))
    for number, cell in enumerate(first.cells):
        cell.id = f"cell-{number}"
    return first
