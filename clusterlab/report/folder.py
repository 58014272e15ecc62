"""A report's folder: the files in it, and how they are replaced: by one run at a time, all together or none."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import pandas as pd
from filelock import FileLock

from clusterlab.analysis.verdict import judge
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import checksum, explained
from clusterlab.data import Source
from clusterlab.data.loading import chunk_reader
from clusterlab.io.frames import with_left_out
from clusterlab.io.writing import by_row, csv_bytes, parquet_bytes
from clusterlab.report.study_file import DATA, MODEL, STUDY, StudyFile, ignored, shareable
from clusterlab.report.templates import HIDDEN, Notebook, tags
from clusterlab.steps.solution import Context, Solution

SEGMENTS, SUMMARY = "segments.csv", "summary.json"
CHANGES, MOVES = "changes.html", "moves.csv"  # a refresh adds these
IGNORED, LOCK = ".gitignore", ".clusterlab.lock"

# What tells our files, by name or else by suffix. A checksum would not do: Jupyter saves a notebook that is merely
# open, and study.yaml is there to be edited.
SIGNATURES = {
    STUDY: rb"(?m)^ +clusterlab: ",
    MODEL: rb'\A\{\s*"format":\s*\d+,\s*"algorithm":',
    SEGMENTS: rb"(?s)\Arow,(.{0,999},)?segment,segment_name,confidence\r?\n",
    SUMMARY: rb'(?s)\A\{\s*"rows":.*"verdict":',
    CHANGES: rb'class="cl-exhibit',
    MOVES: rb"(?s)\Arow,(.{0,999},)?before,after,before_name,after_name(,moved)?\r?\n",
    ".html": rb"<!-- Made by clusterlab -->",
    ".pptx": rb"Made by clusterlab\Z",  # which a deck loses when it is edited
    ".ipynb": rb'"generator": "clusterlab"',
}
SEARCHED_BYTES = 2_000_000  # at each end of a file


def output_names(source: Source) -> list[str]:
    """A frame has no path, so a copy of it is kept, out of git's sight."""
    return [STUDY, MODEL, SEGMENTS, SUMMARY, *([IGNORED, DATA] if isinstance(source.rows, pd.DataFrame) else [])]


def caution(source: Source) -> str:
    """What the user should know about a report of rows that have no path."""
    if source.rows is None:
        return (
            "The Dask frame is too large to keep a copy of. To run the study again, pass the frame once more:\n"
            "cl.Study.open(path, data=frame)"
        )
    if isinstance(source.rows, pd.DataFrame):
        return (
            f"The study's rows are saved beside the report as {DATA}, so that it can be run again.\n"
            "Share that file only with those who may see the data."
        )
    return ""


def copied_again(context: Context) -> Source:
    """The study's source; but as a frame if it is our own copy of one, and holds a column that is now ignored."""
    source = context.source
    if source.kept and context.dataset.table.filter(ignored(context)).notna().to_numpy().any():
        return Source(with_left_out(pd.read_parquet(source.rows)))
    return source


def write_rows(context: Context, stage: Path, folder: Path) -> None:
    if isinstance(context.source.rows, pd.DataFrame):
        (stage / DATA).write_bytes(parquet_bytes(shareable(context)))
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
        "row_weight": dataset.row_weight,
        "effective_rows": round(solution.profile.effective, 1),
        "features": dataset.names(use="builds"),
        "columns": {column.name: column.role for column in dataset.columns},
        "algorithm": solution.spec.algorithm,
        "k": solution.k,
        "verdict": judge(solution.fits, solution.choice).kind,
        "segments": [
            {"id": number, "name": name, "size": int(sizes[number]), "share": round(solution.profile.shares[number], 6)}
            | {"stability": round(solution.stability[number], 4)}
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
    with suppress(Exception):  # a home that cannot be written to must not cost the report
        _trust(nbformat.read(path, nbformat.NO_CONVERT))


def _trust(notebook: Notebook) -> None:
    """As `jupyter trust` does. Jupyter strips the styles from outputs unless it knows that this user made them."""
    from jupyter_core.paths import jupyter_data_dir
    from nbformat.sign import NotebookNotary

    Path(jupyter_data_dir()).mkdir(mode=0o700, parents=True, exist_ok=True)
    notary = NotebookNotary(data_dir=jupyter_data_dir())
    with closing(notary.store):
        notary.sign(notebook)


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


def check_replaceable(targets: Iterable[Path]) -> None:
    """Refuse a file that is the user's own, is read-only, or (on Windows) is open in another program."""
    for target in targets:
        with explained("write to", target):
            if not target.exists():
                continue
            if target.is_dir():
                raise ClusterlabError(f"{target} is a folder, but the report needs that name for a file.")
            if target.name != IGNORED and not is_ours(target):  # .gitignore only ever gains a line
                cause = "has been edited or " * (target.suffix == ".pptx") + "was not written by a report"
                raise ClusterlabError(f"{target} {cause}, and would be replaced. Move it, or choose another folder.")
            target.open("r+b").close()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`. If it had to be made, and stays empty, it is removed again."""
    lock = FileLock(folder / LOCK, mode=0o666)  # in the folder, since users do not share a temporary one
    with explained("write to", folder):
        made = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        with explained("write to", folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not _acquired(lock):
                # A network drive may have no locks or modes. Then a lock that nobody else knows fails as well.
                spare = FileLock(folder / f"{LOCK}-{uuid4().hex}", mode=0o666)
                busy = _acquired(spare)
                spare.release()
                Path(spare.lock_file).unlink(missing_ok=True)
                if busy:
                    raise ClusterlabError(
                        f"Another report is being written to {folder}. Wait for it, or choose another folder."
                    )
                (folder / LOCK).open("ab").close()  # a read-only folder is still refused
                (folder / LOCK).unlink()
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):  # Windows refuses, but there filelock removes it
                (folder / LOCK).unlink()
            lock.release()
        with suppress(OSError):
            for place in made:
                place.rmdir()


def _acquired(lock: FileLock) -> bool:
    with suppress(OSError, NotImplementedError):
        lock.acquire(blocking=False)
    return lock.is_locked


def publish(stage: Path, folder: Path, names: list[str], outdated: Iterable[Path] = ()) -> None:
    """Put the staged files in `folder`, and delete the `outdated`. If one step fails, the earlier files come back."""
    with (
        explained("write to", folder),
        TemporaryDirectory(prefix=".clusterlab-", dir=folder, ignore_cleanup_errors=True) as aside,
    ):
        # On Windows a file keeps the access rights of the folder that it was made in, so drafts lie in `folder` itself.
        drafts = {name: Path(f"{aside}-{name}") for name in names}
        begun = []
        try:
            for name, draft in drafts.items():
                shutil.copyfile(stage / name, draft)
                with suppress(OSError):  # there may be no earlier file, or no modes on this drive
                    shutil.copymode(folder / name, draft)
            for name, draft in drafts.items():
                begun.append(name)
                with explained("replace", folder / name):
                    with suppress(FileNotFoundError):
                        (folder / name).rename(Path(aside, name))
                    draft.rename(folder / name)
            for path in outdated:
                begun.append(path.name)
                path.rename(Path(aside, path.name))
        except BaseException:
            for name in begun:
                if Path(aside, name).exists():
                    Path(aside, name).replace(folder / name)
                elif name in drafts and not drafts[name].exists():
                    (folder / name).unlink()
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            raise


def is_ours(path: Path) -> bool:
    if path.name == DATA:
        try:
            data = StudyFile.read(path.with_name(STUDY)).data
        except ClusterlabError:
            return False
        return data.kept and data.sha256 == checksum(path)
    with path.open("rb") as file:
        start = file.read(SEARCHED_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - SEARCHED_BYTES))
        return bool(re.search(SIGNATURES.get(path.name) or SIGNATURES[path.suffix], start + file.read()))
