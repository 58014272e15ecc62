"""Writing the files that go beside a report's page."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from clusterlab.data import snapshot
from clusterlab.io.writing import by_row, csv_bytes
from clusterlab.report.folder import DATA, IGNORED, MODEL, SEGMENTS, SUMMARY
from clusterlab.report.notebooks import Notebook, tags
from clusterlab.report.record import STUDY
from clusterlab.report.source import Source
from clusterlab.results.segments import Segments


def write_study(segments: Segments, source: Source, stage: Path, folder: Path) -> None:
    """What is needed to run the study again from `folder`. A frame has no path, so it is stored, out of git's sight."""
    if isinstance(source.rows, pd.DataFrame):
        snapshot(source.rows).to_parquet(stage / DATA)
        (stage / IGNORED).write_bytes(_ignoring_data(folder / IGNORED))
    (stage / STUDY).write_text(source.study_file(segments, folder, stage / DATA).text(), encoding="utf-8")


def write_results(segments: Segments, stage: Path) -> None:
    """The files for other systems."""
    workspace = segments._answer.workspace
    features = workspace.features
    with (stage / SEGMENTS).open("wb") as file:
        if workspace.partitioned:
            file.writelines(workspace.partitioned.assignments(segments.model, _lines))
        else:
            file.write(_lines(segments.table, segments._answer.ids, 0))
    segments.save(stage / MODEL)
    stability = segments.stability
    summary = {
        "rows": workspace.rows,
        "features": features.names(use="builds"),
        "columns": {column.name: column.role for column in features.columns},
        "algorithm": segments.algorithm,
        "k": segments.k,
        "verdict": segments.verdict().kind,
        "segments": [
            {"id": number, "name": name, "size": int(segments.sizes[number]), "stability": round(stability[number], 4)}
            for number, name in segments.names.items()
        ],
        "unassigned": workspace.rows - int(segments.sizes.sum()),
        "notes": [note.message for note in workspace.notes],
    }
    (stage / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_notebook(notebook: Notebook, parameters: Mapping[str, Any], path: Path) -> None:
    """With the `parameters` that make it run again where it lands, and without progress bars."""
    import nbformat
    from papermill.translators import PythonTranslator

    notebook.metadata.papermill = {"parameters": parameters}
    notebook.metadata.generator = "clusterlab"
    for cell in notebook.cells:
        if "injected-parameters" in tags(cell):
            cell.source = PythonTranslator.codify(parameters).strip()
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress_bar(output)]
    nbformat.write(notebook, path)


def _is_progress_bar(output: Mapping[str, Any]) -> bool:
    return output.get("name") == "stderr" and output["text"].startswith("\r")


def _ignoring_data(gitignore: Path) -> bytes:
    """The folder's .gitignore as it is, with one more line if it lacks ours."""
    content = gitignore.read_bytes() if gitignore.exists() else b""
    if DATA.encode() in content.splitlines():
        return content
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return content + DATA.encode() + b"\n"


def _lines(assigned: pd.DataFrame, ids: pd.Series | None, start: int) -> bytes:
    return csv_bytes(by_row(assigned[["segment", "segment_name", "confidence"]], ids, start), heads=not start)
