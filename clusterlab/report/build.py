"""From a study to a folder of outputs: stage, execute, convert, publish."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from clusterlab.core.files import explained, refuse_overwriting
from clusterlab.report import outputs, page
from clusterlab.report.folder import DATA, IGNORED, MODEL, SEGMENTS, SUMMARY, check_replaceable, claimed, publish
from clusterlab.report.handover import hand_over
from clusterlab.report.kernel import Kernel, result
from clusterlab.report.notebooks import Template
from clusterlab.report.record import STUDY
from clusterlab.report.source import Source
from clusterlab.results.front import title
from clusterlab.results.segments import Segments


def build(
    folder: Path,
    template: Template,
    parameters: Mapping[str, Any],
    source: Source,
    analyse: Callable[[], tuple[Any, Segments]],
) -> Path:
    """`analyse` does the fitting, and gives the study for the kernel to open and the segments to report."""
    html, ipynb = f"{template.name}.html", f"{template.name}.ipynb"
    names = [html, ipynb, STUDY, MODEL, SEGMENTS, SUMMARY]
    if source.in_memory:
        names += [IGNORED, DATA]
    targets = [folder / name for name in names]

    with claimed(folder), explained("write the report's working files in", gettempdir()):
        refuse_overwriting([*template.sources, *source.paths], targets)
        check_replaceable(targets)
        with TemporaryDirectory(prefix="clusterlab-", ignore_cleanup_errors=True) as private:
            stage = Path(private)
            with Kernel(stage) as kernel:
                study, segments = analyse()
                outputs.write_study(segments, source, stage, folder)
                outputs.write_results(segments, stage)
                hand_over(study, stage)

                # The names of the user's own clusterers would mean nothing to a notebook.
                settings = study.settings.changed(algorithms=None) if study._custom else study.settings
                parameters = {**parameters, **template.echo(settings)}
                running = kernel.run(template, parameters | {"data": str(stage / STUDY)})
                converter = page.Converter(template)
                notebook = result(running)
            outputs.write_notebook(notebook, parameters | {"data": STUDY}, stage / ipynb)
            text = converter.render(notebook, title=title(segments._answer.workspace), accent=settings.accent)
            (stage / html).write_text(text, encoding="utf-8")
            check_replaceable(targets)  # a long run leaves time to save a file there
            publish(stage, folder, names)
    if source.caution:
        print(source.caution)
    return page.Page(folder / html)
