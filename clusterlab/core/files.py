"""Files that we write for users to keep: written whole or not at all, and checked when read."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from clusterlab.core.errors import ClusterlabError, invalid

PathLike = str | os.PathLike[str]
M = TypeVar("M", bound=BaseModel)
Migrations = Mapping[int, Callable[[dict[str, Any]], dict[str, Any]]]  # by format, its content in the next

REPLACE = "Check the name, or make the file again."
REMEDIES: dict[int | None, str] = {
    errno.EACCES: "Close it if another program has it open, or choose another place",  # as Excel does on Windows
    errno.EROFS: "Choose another place",
    errno.ENOSPC: "Make room, or choose another place",
}


def as_path(given: PathLike) -> Path:
    """With ~ for the home folder. `Path.expanduser` would raise on a name such as ~$book.xlsx."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


@contextmanager
def explained(action: str, path: PathLike) -> Iterator[None]:
    """Turn a refusal by the file system into one line."""
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno, "Check the name and the folder")
        raise ClusterlabError(f"Cannot {action} {path}: {error.strerror or error}. {remedy}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path`, and its permissions, only if all goes well."""
    with explained("write", path):
        target = Path(os.path.realpath(as_path(path)))  # a link stays a link
        if target.is_file():
            target.open("r+b").close()  # fails now, before the work, if it is read-only or locked
        elif target.exists():
            raise ClusterlabError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
        try:
            yield draft
            with suppress(OSError):  # there may be no earlier file, or no modes on this drive
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def refuse_overwriting(inputs: Sequence[Path], outputs: Sequence[PathLike]) -> None:
    for output in map(as_path, outputs):
        if output.exists() and any(given.exists() and output.samefile(given) for given in inputs):
            raise ClusterlabError(f"Writing {output} would overwrite an input. Choose another place for the output.")


def read_stored(path: PathLike, kind: type[M], what: str, parse: Callable[[bytes], Any], migrations: Migrations) -> M:
    """Parse a file, bring it up to date and validate it as `kind`, whose `format` defaults to the newest."""
    with explained("read", path):
        raw = as_path(path).read_bytes()
    try:
        content = parse(raw)
    except Exception as error:  # PyYAML raises KeyError, IndexError and more for a value that belies its tag
        reason = " ".join(str(error).split())
        raise ClusterlabError(f"{path} is damaged or is not a {what} ({reason}). {REPLACE}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise ClusterlabError(f"{path} is not a {what}: it has no format number. {REPLACE}")
    newest = kind.model_fields["format"].default
    if found > newest:
        raise ClusterlabError(f"{path} has format {found}, newer than this clusterlab's {newest}. Upgrade clusterlab.")
    for older in range(found, newest):
        content = migrations[older](content) | {"format": older + 1}
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise invalid(f"{path} is not a valid {what}", error) from None


def checksum(path: Path) -> str:
    with explained("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
