"""The files of a report, made in a staging folder and moved into place only when all are ready."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.stored import explained, refuse_overwriting, replacing
from clusterlab.data import snapshot
from clusterlab.model.spreadsheet import csv_bytes, listed
from clusterlab.report.record import StudyFile, checksum
from clusterlab.results.segments import Segments

STUDY, MODEL, SEGMENTS, SUMMARY, DATA = "study.yaml", "model.json", "segments.csv", "summary.json", "data.parquet"
IGNORED = ".gitignore"


@contextmanager
def staging(folder: Path, names: list[str], inputs: list[Path]) -> Iterator[Path]:
    """A private folder to make `names` in. Whatever would stop them reaching `folder` is found first."""
    targets = [folder / name for name in names]
    with explained("write to", folder):
        refuse_overwriting(inputs, targets)
        for target in filter(Path.is_dir, targets):
            raise ClusterlabError(f"{target} is a folder, but the report needs that name for a file.")
        if DATA in names and (folder / DATA).exists() and not _ours(folder):
            raise ClusterlabError(
                f"{folder / DATA} was not written by a report, and would be replaced. Choose another folder."
            )
        tempfile.TemporaryFile(dir=next(filter(Path.exists, [folder, *folder.resolve().parents]))).close()
    key = hashlib.sha256(str(folder.resolve()).encode()).hexdigest()[:16]
    try:
        lock = FileLock(Path(tempfile.gettempdir(), f"clusterlab-{key}.lock")).acquire(blocking=False)
    except Timeout:
        raise ClusterlabError(
            f"Another report is being written to {folder}. Wait for it, or choose another folder."
        ) from None
    with lock, explained("write the report for", folder), tempfile.TemporaryDirectory(prefix="clusterlab-") as stage:
        yield Path(stage)
        with ExitStack() as together:
            for target in targets:
                shutil.copyfile(Path(stage, target.name), together.enter_context(replacing(target)))


def write_results(segments: Segments, stage: Path) -> None:
    """The files for other systems."""
    workspace = segments._workspace
    features = workspace.features
    with (stage / SEGMENTS).open("wb") as file:
        if workspace.partitioned:
            file.writelines(workspace.partitioned.assignments(segments.model, _lines))
        else:
            file.write(_lines(segments.table, segments._ids, 0))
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


def keep_data(frame: pd.DataFrame, stage: Path, folder: Path) -> None:
    """A frame has no path to run the study again from, so it is stored, out of version control's sight."""
    snapshot(frame).to_parquet(stage / DATA)
    ignored = (folder / IGNORED).read_bytes() if (folder / IGNORED).exists() else b""
    if DATA.encode() not in ignored.splitlines():
        ignored += b"\n" * (ignored[-1:] not in b"\n") + DATA.encode() + b"\n"
    (stage / IGNORED).write_bytes(ignored)


def _lines(assigned: pd.DataFrame, ids: pd.Series | None, start: int) -> bytes:
    return csv_bytes(listed(assigned[["segment", "segment_name", "confidence"]], ids, start), heads=not start)


def _ours(folder: Path) -> bool:
    """Whether the data file in `folder` is the very one that an earlier report kept there."""
    try:
        data = StudyFile.read(folder / STUDY).data
    except ClusterlabError:
        return False
    return data.kept and data.sha256 == checksum(folder / DATA)
