"""A report into a folder that holds one: the analyst's work stays, and no page is left beside another model."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clusterlab.analysis.assignment import by_size, fingerprint
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.wording import agreeing, listed
from clusterlab.model import load
from clusterlab.report.folder import CHANGES, MOVES, is_ours
from clusterlab.report.study_file import STUDY, StoredChoice, StudyFile
from clusterlab.report.templates import SECTIONS
from clusterlab.steps.solution import Solution

OTHERWISE = "Choose another folder, or add --replace (in Python, replace=True)"


def with_stored_work(given: Solution, folder: Path, refreshed: bool) -> Solution:
    """`given` with the folder's names, stories and actions on the segments that it has too.

    Its own come first, unless it is `refreshed`: they are then older than the folder's.
    """
    if not (stored := _stored(folder)) or not (earlier := _found_again(stored, given)):
        return given
    if not (given.given or given.annotations) and given.choice == by_size(given.fits, given.spec):
        return earlier
    same = _same_segments(earlier, given)
    names = {same[number]: name for number, name in earlier.given.items() if number in same}
    notes = {same[number]: own for number, own in earlier.annotations.items() if number in same}
    if given.context.path == (folder / STUDY).resolve():  # it came with them, so any that it lacks were taken off
        notes = {}
    first, second = (names, given.given) if refreshed else (given.given, names)
    taken = {name.casefold() for name in first.values()}
    names = {number: name for number, name in second.items() if name.casefold() not in taken} | dict(first)
    notes = {**given.annotations, **notes} if refreshed else {**notes, **given.annotations}
    return replace(given, given=names, annotations=notes)


def check_keeps_work(shown: Solution, folder: Path) -> None:
    """Other segments may take the place of named ones only if as much has been said of them."""
    if not (stored := _stored(folder)):
        return
    earlier = _found_again(stored, shown)
    same = _same_segments(earlier, shown) if earlier else {}
    for theirs, ours in ((stored.names, shown.given), (stored.annotations, shown.annotations)):
        if theirs.keys() - same.keys() and len(ours) < min(len(theirs), shown.k):
            raise ClusterlabError(
                f"{folder / STUDY} holds names, stories or actions for other segments than these, and they would be "
                f"lost. {OTHERWISE} to drop them. For new data, `refresh` carries them over."
            )


def other_pages(folder: Path, names: list[str]) -> list[Path]:
    """What earlier runs wrote about the folder's segments, and a run that writes `names` would leave."""
    # A page or notebook alone under another name is a copy that the analyst has put by.
    stems = {"report", *SECTIONS, *(path.stem for path in folder.glob("*.ipynb") if path.with_suffix(".html").exists())}
    known = {CHANGES, MOVES, *(stem + suffix for stem in stems for suffix in (".html", ".ipynb", ".pptx"))}
    return [path for name in sorted(known - set(names)) if (path := folder / name).is_file() and is_ours(path)]


def check_pages(shown: Solution, folder: Path, pages: list[Path]) -> str:
    """Refuse to leave `pages` beside a model of other segments. Gives a remark if only their names will be old."""
    try:
        model = load(folder)
    except ClusterlabError:
        return ""
    left, them = listed(path.name for path in pages), agreeing(len(pages), "it", "them")
    if pages and not (_fits(model.fingerprint, shown) and model.numbers == shown.choice.numbers):
        raise ClusterlabError(
            f"{left} in {folder} would be left showing other segments than the new model. {OTHERWISE} to delete {them}."
        )
    renamed = pages and model.names != shown.names
    return f"The segments still have their earlier names in {left}. Write {them} again." if renamed else ""


def _stored(folder: Path) -> StoredChoice | None:
    with suppress(ClusterlabError):  # there may be none, and a damaged one has nothing to give
        choice = StudyFile.read(folder / STUDY).choice
        return choice if choice and choice.worked_on else None
    return None


def _fits(stored: str | None, solution: Solution) -> bool:
    """Whether a stored fingerprint is of this fit. A model of format 1 has none, so only its numbers can differ."""
    return stored in (None, *(fingerprint(solution.fits, solution.spec, by_value) for by_value in (True, False)))


def _found_again(stored: StoredChoice, solution: Solution) -> Solution | None:
    """The stored names and merges on the fit of `solution`, if it has the clusters that they were made for."""
    if stored.fingerprint is None or not _fits(stored.fingerprint, solution):
        return None
    return stored.on(solution.context, solution.spec)


def _same_segments(earlier: Solution, later: Solution) -> dict[int, int]:
    """By earlier segment, the later one that has the very same clusters."""
    numbers = {tuple(parts): number for number, parts in later.parts.items()}
    return {number: numbers[tuple(parts)] for number, parts in earlier.parts.items() if tuple(parts) in numbers}
