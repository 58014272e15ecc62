"""A report's folder: one run writes to it at a time, replaces only our own files, and replaces all of them or none."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.files import checksum, explained
from clusterlab.report.study_file import DATA, STUDY, StudyFile

MODEL, SEGMENTS, SUMMARY = "model.json", "segments.csv", "summary.json"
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
    MOVES: rb"(?s)\Arow,(.{0,999},)?before,after,before_name,after_name\r?\n",
    ".html": rb"<!-- Made by clusterlab -->",
    ".ipynb": rb'"generator": "clusterlab"',
}
SEARCHED_BYTES = 2_000_000  # at each end of a file


def check_replaceable(targets: Iterable[Path]) -> None:
    """Refuse a file that is the user's own, is read-only, or (on Windows) is open in another program."""
    for target in targets:
        with explained("write to", target):
            if not target.exists():
                continue
            if target.is_dir():
                raise ClusterlabError(f"{target} is a folder, but the report needs that name for a file.")
            if target.name != IGNORED and not _is_ours(target):  # .gitignore only ever gains a line
                raise ClusterlabError(
                    f"{target} was not written by a report, and would be replaced. Move it, or choose another folder."
                )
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
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise ClusterlabError(
                    f"Another report is being written to {folder}. Wait for it, or choose another folder."
                ) from None
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):  # Windows refuses, but there filelock removes it
                (folder / LOCK).unlink()
            lock.release()
        with suppress(OSError):
            for place in made:
                place.rmdir()


def publish(stage: Path, folder: Path, names: list[str]) -> None:
    """Put the staged files in `folder`. If one cannot take its place, the earlier ones all come back."""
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
        except BaseException:
            for name in begun:
                if Path(aside, name).exists():
                    Path(aside, name).replace(folder / name)
                elif not drafts[name].exists():
                    (folder / name).unlink()
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            raise


def _is_ours(path: Path) -> bool:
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
