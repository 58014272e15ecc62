"""Finding, joining and copying out the notebook templates."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from clusterlab.core.errors import ClusterlabError, unknown
from clusterlab.core.settings import Settings
from clusterlab.core.stored import PathLike, explained

SECTIONS = ("summary", "interpretation", "tuning", "sensitivity", "consensus")  # in the joined report's order
OPENING = {"analyst", "parameters", "setup"}  # tags of the cells that every template starts with
CLOSING = "closing"  # the tag of cells that go to the end of the joined report
# The parameters that every template has, and the settings that they stand for.
SETTINGS = {"features": "features", "k": "k", "algorithms": "algorithms", "seed": "random_state", "title": "title"}

Notebook = Any  # nbformat's NotebookNode. That import takes a second, which is better spent once the kernel is starting


@dataclass(frozen=True)
class Template:
    name: str  # of the outputs
    sources: list[Path]
    page: Path  # the folder of the nbconvert template

    @cached_property
    def notebook(self) -> Notebook:
        notebooks = [_read(path) for path in self.sources]
        return _join(notebooks) if notebooks[1:] else notebooks[0]

    @property
    def parameters(self) -> list[str]:
        from papermill.translators import PythonTranslator

        cell = next((cell for cell in self.notebook.cells if "parameters" in tags(cell)), None)
        return [parameter.name for parameter in PythonTranslator.inspect(cell)] if cell else []

    def divide(self, parameters: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings of the study that some of `parameters` stand for, and the rest."""
        for name in parameters:
            if name not in self.parameters:  # papermill would only warn, and the run would go on without the value
                raise unknown("notebook parameter", name, self.parameters)
        settings = {SETTINGS[name]: value for name, value in parameters.items() if name in SETTINGS}
        return settings, {name: _plain(name, value) for name, value in parameters.items() if name not in SETTINGS}

    def echo(self, settings: Settings) -> dict[str, Any]:
        """The parameters that stand for those of `settings` that are not the defaults."""
        plain, usual = settings.model_dump(mode="json"), Settings().model_dump(mode="json")
        return {
            name: plain[own] for name, own in SETTINGS.items() if name in self.parameters and plain[own] != usual[own]
        }


def tags(cell: Any) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def find(template: PathLike | None, edited: PathLike | None) -> Template:
    """One of ours by name, a notebook by path, or with None the whole report. Files in `edited` replace ours."""
    if edited is not None and not Path(edited).is_dir():
        raise ClusterlabError(f"There is no folder of templates at {edited}. Make one with: clusterlab templates DIR")

    def locate(name: str) -> Path:
        return Path(edited, name) if edited is not None and Path(edited, name).exists() else _ours() / name

    if template is None:
        found = Template("report", [locate(f"{name}.ipynb") for name in SECTIONS], locate("html"))
    else:
        path = Path(template)
        if path.suffix != ".ipynb":
            path = locate(f"{template}.ipynb")
            if not path.exists():
                raise unknown("template", str(template), SECTIONS)
        found = Template(path.stem, [path], locate("html"))
    if any(source.parent != _ours() for source in found.sources):
        found.notebook  # noqa: B018  (a fault in one of the user's is found before any kernel starts)
    return found


def copy_templates(folder: PathLike) -> None:
    """Copy the notebooks and the page's template out, to edit them."""
    ours = [*(_ours() / f"{name}.ipynb" for name in SECTIONS), *(_ours() / "html").glob("[!_]*")]
    copies = {Path(folder, path.relative_to(_ours())): path for path in ours}
    for copy in filter(Path.exists, copies):
        raise ClusterlabError(f"{copy} exists already, and may hold your edits. Choose another folder.")
    with explained("write to", folder):
        for copy, path in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def _ours() -> Path:
    return Path(str(files("clusterlab_templates")))


def _read(path: Path) -> Notebook:
    import nbformat

    with explained("read the template", path):
        try:
            notebook = nbformat.read(path, as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError):
            raise ClusterlabError(f"{path} is damaged or is not a Jupyter notebook.") from None
    return nbformat.v4.upgrade(notebook)


def _plain(name: str, value: Any) -> Any:
    """papermill would write NumPy's False as the text "False", which is true."""
    try:
        return to_jsonable_python(
            value, fallback=lambda other: other.tolist() if hasattr(other, "tolist") else [*other]
        )
    except (PydanticSerializationError, TypeError):
        raise ClusterlabError(f"Parameter {name!r} must be text, a number, or a list or dictionary of them.") from None


def _join(notebooks: list[Notebook]) -> Notebook:
    """One opening only, because papermill injects its values after the first `parameters` cell."""
    first, *others = notebooks
    cells = [*first.cells, *(cell for notebook in others for cell in notebook.cells if not tags(cell) & OPENING)]
    first.cells = sorted(cells, key=lambda cell: CLOSING in tags(cell))
    for number, cell in enumerate(first.cells):
        cell.id = f"cell-{number}"
    return first
