"""From a study to a folder of outputs: stage, execute, convert, publish."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from clusterlab.report import kernel, outputs, page
from clusterlab.report.handover import hand_over
from clusterlab.report.notebooks import Notebook, Template, tags
from clusterlab.report.record import StoredChoice, StudyFile
from clusterlab.report.source import Source
from clusterlab.results.segments import Segments
from clusterlab.results.summary import title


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
    names += [outputs.DATA, outputs.IGNORED] if source.in_memory else []
    inputs = [*template.sources, *([rows] if isinstance(rows, Path) else [])]
    with outputs.staging(folder, names, inputs) as stage, kernel.started(stage) as manager:
        import nbformat

        study, segments = analyse()
        workspace = segments._workspace
        # The names of your own clusterers would mean nothing to a notebook.
        echoed = template.echo(workspace.settings.changed(algorithms=None) if study._custom else workspace.settings)
        parameters = {**parameters, **echoed}
        if source.in_memory:
            outputs.keep_data(rows, stage, folder)
        data = source.record(folder, stage / outputs.DATA)
        choice = None if segments._is_recommendation else StoredChoice.of(segments)
        record = StudyFile(data=data, settings=workspace.settings, choice=choice)
        (stage / outputs.STUDY).write_text(record.text(), encoding="utf-8")
        outputs.write_results(segments, stage)
        hand_over(study, stage)

        with ThreadPoolExecutor(1) as meanwhile:
            converter = meanwhile.submit(page.converter, template.page)
            notebook = kernel.execute(template, {**parameters, "data": str(stage / outputs.STUDY)}, manager)
        _tidy(notebook, {**parameters, "data": outputs.STUDY})
        nbformat.write(notebook, stage / ipynb)
        text = page.render(notebook, converter.result(), title=title(workspace), accent=workspace.settings.accent)
        (stage / html).write_text(text, encoding="utf-8")
    if rows is None:
        print("The Dask frame is too large to keep a copy of. To run the study again, pass the frame once more: "
              f"cl.Study.open({str(folder / outputs.STUDY)!r}, data=frame)")  # fmt: skip
    if source.in_memory:
        print(f"The study's rows were saved as {folder / outputs.DATA}, so that it can be run again. "
              "Share that file only with those who may see the data.")  # fmt: skip
    return folder / html


def _tidy(notebook: Notebook, parameters: dict[str, Any]) -> None:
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
