"""The files that go beside a report's page, written in its stage."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from clusterlab.analysis.verdict import judge
from clusterlab.data import Source
from clusterlab.data.loading import chunk_reader
from clusterlab.io.writing import by_row, csv_bytes, parquet_bytes
from clusterlab.report.folder import IGNORED, MODEL, SEGMENTS, SUMMARY
from clusterlab.report.study_file import DATA, STUDY, StudyFile
from clusterlab.report.templates import HIDDEN, Notebook, tags
from clusterlab.steps.solution import Solution


def names(source: Source) -> list[str]:
    """A frame has no path, so a copy of it is kept, out of git's sight."""
    return [STUDY, MODEL, SEGMENTS, SUMMARY, *([IGNORED, DATA] if isinstance(source.rows, pd.DataFrame) else [])]


def caution(source: Source) -> str:
    """What the user should know about a report of rows that have no path."""
    if source.rows is None:
        return (
            "The Dask frame is too large to keep a copy of. To run the study again, pass the frame once more:\n"
            "cl.Study.open(path, data=frame)"
        )
    return (
        f"The study's rows are saved beside the report as {DATA}, so that it can be run again.\n"
        "Share that file only with those who may see the data."
        if isinstance(source.rows, pd.DataFrame)
        else ""
    )


def write_rows(source: Source, stage: Path, folder: Path) -> None:
    if isinstance(source.rows, pd.DataFrame):
        (stage / DATA).write_bytes(parquet_bytes(source.rows))
        (stage / IGNORED).write_bytes(_ignoring_data(folder / IGNORED))


def write_study(solution: Solution, stage: Path, folder: Path) -> None:
    """study.yaml, as it must be to run from `folder`."""
    (stage / STUDY).write_text(StudyFile.recording(solution, folder, stage / DATA).text(), encoding="utf-8")


def write_results(solution: Solution, stage: Path) -> None:
    """The files for other systems."""
    dataset, model, sizes = solution.dataset, solution.model, solution.profile.sizes
    with (stage / SEGMENTS).open("wb") as file:
        if dataset.chunks:
            read = chunk_reader(dataset, model.preparation)

            def lines(chunk: pd.DataFrame, start: int) -> bytes:
                table = read(chunk)
                return _lines(model.assign_table(table), table.get(model.id_column), start)

            file.writelines(dataset.chunks.map(lines, "Assigning", solution.fits.client))
        else:
            file.write(_lines(solution.table, dataset.ids, 0))
    model.save(stage / MODEL)
    summary = {
        "rows": dataset.rows,
        "features": dataset.names(use="builds"),
        "columns": {column.name: column.role for column in dataset.columns},
        "algorithm": solution.spec.algorithm,
        "k": solution.k,
        "verdict": judge(solution.fits, solution.choice).kind,
        "segments": [
            {"id": number, "name": name, "size": int(sizes[number]), "stability": round(solution.stability[number], 4)}
            for number, name in solution.names.items()
        ],
        "unassigned": solution.profile.unassigned,
        "notes": [note.message for note in solution.context.notes],
    }
    (stage / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_notebook(notebook: Notebook, parameters: Mapping[str, Any], path: Path) -> None:
    """With the `parameters` that make it run again where it lands, and without progress bars."""
    import nbformat
    from papermill.translators import PythonTranslator

    notebook.metadata.papermill = {"parameters": parameters}
    notebook.metadata.generator = "clusterlab"
    notebook.cells = [cell for cell in notebook.cells if HIDDEN not in tags(cell)]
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
