"""From a study to a folder of outputs: stage, execute, convert, publish."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import nbformat
import pandas as pd
from nbformat import NotebookNode

from clusterlab.core.work import STAGE_VARIABLE
from clusterlab.report import kernel, outputs, page
from clusterlab.report.notebooks import Template, tags
from clusterlab.report.record import DataFile, StoredChoice, StudyFile, checksum
from clusterlab.results.segments import Segments
from clusterlab.results.summary import title

CACHE = "study.cache"


@dataclass(frozen=True)
class Source:
    """Where a study's rows came from: a file with its checksum when read, or a frame."""

    rows: Path | pd.DataFrame
    sha256: str = ""
    kept: bool = False


def build(
    folder: Path,
    template: Template,
    parameters: Mapping[str, Any],
    source: Source,
    analyse: Callable[[], tuple[Any, Segments]],
) -> Path:
    """`analyse` does the fitting, and gives the study for the kernel to open and the segments to report."""
    rows, html, ipynb = source.rows, f"{template.name}.html", f"{template.name}.ipynb"
    names = [html, ipynb, outputs.STUDY, outputs.MODEL, outputs.SEGMENTS, outputs.SUMMARY]
    names += [] if isinstance(rows, Path) else [outputs.DATA, outputs.IGNORED]
    inputs = [*template.sources, *([rows] if isinstance(rows, Path) else [])]
    with outputs.staging(folder, names, inputs) as stage, kernel.started(stage) as manager:
        study, segments = analyse()
        workspace = segments._workspace
        if isinstance(rows, Path):
            data = DataFile.at(rows, folder, source.sha256, kept=source.kept)
        else:
            outputs.keep_data(rows, stage, folder)
            data = DataFile.at(folder / outputs.DATA, folder, checksum(stage / outputs.DATA), kept=True)
        choice = None if segments._is_recommendation else StoredChoice.of(segments)
        record = StudyFile(data=data, settings=workspace.settings, choice=choice)
        (stage / outputs.STUDY).write_text(record.text(), encoding="utf-8")
        with (stage / CACHE).open("wb") as cache:
            cloudpickle.dump(study, cache)
        outputs.write_results(segments, stage)

        notebook = kernel.execute(template, {**parameters, "data": str(stage / outputs.STUDY)}, manager)
        _tidy(notebook, {**parameters, "data": outputs.STUDY})
        nbformat.write(notebook, stage / ipynb)
        text = page.render(notebook, template.page, title=title(workspace), accent=workspace.settings.accent)
        (stage / html).write_text(text, encoding="utf-8")
    if not isinstance(rows, Path):
        print(f"The study's rows were saved as {folder / outputs.DATA}, so that it can be run again. "
              "Share that file only with those who may see the data.")  # fmt: skip
    return folder / html


def staged(path: Path) -> Any | None:
    """In a report's kernel, the study behind the staged study.yaml, with its finished fits.

    The cache is a pickle. Only the run that started this kernel can point to it; no stored file can.
    """
    stage = os.environ.get(STAGE_VARIABLE)
    if stage is None or path != Path(stage, outputs.STUDY):
        return None
    with Path(stage, CACHE).open("rb") as cache:
        return cloudpickle.load(cache)


def _tidy(notebook: NotebookNode, parameters: dict[str, Any]) -> None:
    """Point the notebook at the study.yaml beside it, so that it runs again where it lands, and drop progress bars."""
    from papermill.translators import PythonTranslator

    notebook.metadata.papermill = {"parameters": parameters}
    for cell in notebook.cells:
        if "injected-parameters" in tags(cell):
            cell.source = "\n".join(
                PythonTranslator.assign(name, PythonTranslator.translate(value)) for name, value in parameters.items()
            )
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if not output.get("text", "").startswith("\r")]
