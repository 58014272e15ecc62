"""The header rows that Qualtrics, SurveyMonkey and Google Forms write, and the columns that they add."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from clusterlab.io.captions import plain

Row = Sequence[str]

IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
FIRST_NAME = re.compile(
    r'"?(StartDate|Response ?I[dD]|Respondent ?ID|Duration \(in seconds\)|Timestamp|V1|Q\d+)"?(?P<separator>[,;\t])'
)
RESPONSES = {"Response", "Open-Ended Response"}  # what SurveyMonkey writes below a question that has no items
TIMESTAMPS = {"timestamp", "zeitstempel", "horodateur", "marca temporal", "carimbo de data/hora", "tijdstempel"}
# By their letters alone, since SPSS and R respell names.
TELLING = {"durationinseconds", "recordeddate", "responseid", "respondentid", "collectorid"}
DATED = {"startdate", "enddate", "recordeddate", "durationinseconds", "progress"}  # an answer here has digits
RECORDED = re.compile(
    rf"{'|'.join(TELLING | DATED)}|status|finished|ipaddress|response(set|type)|recipient.*|external(data)?reference"
    r"|location(latitude|longitude|accuracy)|distributionchannel|userlanguage|emailaddress|(first|last)?name"
    r"|customdata|date(created|modified)|collectornm"
    r"|q(recaptcha|relevantid|duplicate|ballotbox|datapolicy|totalduration|terminate|straightlining|unanswered).*"
    r"|q(url|language|chl)"
)
TIMER = re.compile(r"(?i)(?:first.click|last.click|page.submit|click.count)(?=(?: \(\d+\))?$|['\"]\})")
DEVICE = re.compile(r"(.*[_.])(?:Browser|Version|Operating.System|Resolution|User.Agent)")
DISPLAY_ORDER = re.compile(r"_DO(?:_|$)|^DO-")


class Header(NamedTuple):
    names: list[str]
    wording: list[str]
    height: int  # in rows


def find_header(rows: Sequence[Row]) -> Header | None:
    """Read the header of an export. `rows` start with the column names, and none is empty."""
    names, second, third = (_padded(rows[at] if at < len(rows) else [], len(rows[0])) for at in range(3))
    if any(map(IMPORT_ID.match, third)):
        return _qualtrics(names, second, third, 3)
    if any(map(IMPORT_ID.match, second)):
        return _qualtrics(names, names, second, 2)
    if _has_items(rows):
        return _surveymonkey(rows[0], rows[1])
    if _has_wording(names, second, rows[2:]):
        return _qualtrics(names, second, second, 2)
    is_form = names[0].lower() in TIMESTAMPS and second[0][:1].isdigit() and any(map(_is_question, names))
    return Header(names, names, 1) if is_form else None


def is_metadata(name: str, beside: frozenset[str]) -> bool:
    """Whether the platform recorded this column, and nobody answered it. `beside` are the table's folded names."""
    if not _is_export(beside):
        return False
    device = DEVICE.fullmatch(name)
    if device and {f"{device[1]}{part}".casefold() for part in ("browser", "resolution")} <= beside:
        return True
    recorded = RECORDED.fullmatch(_letters(name)) and not _is_question(name) and "(2)" not in name
    return bool(recorded or TIMER.search(name) or DISPLAY_ORDER.search(name))


@lru_cache(maxsize=4)  # every column asks
def _is_export(beside: frozenset[str]) -> bool:
    """One such name proves nothing: a log of calls has a duration in seconds too."""
    spelt = set(map(_letters, beside))
    if TELLING & spelt and sum(bool(RECORDED.fullmatch(name)) for name in spelt - {"name", "status"}) >= 3:
        return True
    return all(any(name.endswith(timer) for name in spelt) for timer in ("firstclick", "pagesubmit"))


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name).lower()


def _is_question(text: str) -> bool:
    return "?" in text or text.count(" ") >= 5


def _padded(row: Row, width: int) -> list[str]:
    return [*row[:width], *[""] * (width - len(row))]


def _comes_again(cell: str, place: int, below: Sequence[Row]) -> bool:
    """Whether it is an answer that others gave too. One more may be the header of a second export."""
    return sum(cell in row[place : place + 1] for row in below) > 1


def _has_wording(names: Row, second: Row, below: Sequence[Row]) -> bool:
    """Whether the second row holds Qualtrics's questions, where no row of import IDs says so."""
    if names[0] == "V1" and second[0] == "ResponseID":
        return True
    if not second[0] or not (second[0][0].isalpha() or second[0][0] == "<"):
        return False
    dated = [cell for name, cell in zip(names, second, strict=True) if _letters(name) in DATED]
    if dated and _is_export(frozenset(name.lower() for name in names)):
        return all(re.fullmatch(r"\D+", cell) for cell in dated)
    asked = {place: second[place] for place, name in enumerate(names) if re.match(r"Q\d", name)}
    worded = len(asked) > len(names) / 2 and all(asked.values()) and any("?" in cell for cell in asked.values())
    distinct = worded and len(set(asked.values())) > len(asked) / 2 and all(" " in cell for cell in asked.values())
    return distinct and not any(_comes_again(cell, place, below) for place, cell in asked.items())


def _qualtrics(names: Row, wording: Row, codes: Row, height: int) -> Header:
    """Older exports call their own columns V1 to V10, and a timer Q5_1: those get the names that tell what they are."""
    told = []
    for name, text, code in zip(names, wording, codes, strict=True):
        timer = not TIMER.search(name) and (TIMER.search(code) or TIMER.search(text))
        own = wording[0] == "ResponseID" and re.fullmatch(r"V\d+", name)
        told.append(f"{name}_{timer[0]}" if timer else text if own else name)
    return Header(told, list(wording), height)


def _has_items(rows: Sequence[Row]) -> bool:
    """Whether the second row holds SurveyMonkey's items, below questions that span several columns."""
    names, second = rows[0], rows[1] if len(rows) > 1 else [""]
    merged = any(item and not name for name, item in zip_longest(names[1:], second[1:]))
    if any(item in RESPONSES and not _comes_again(item, place, rows[2:]) for place, item in enumerate(second)):
        return merged or not second[0]
    return merged and any(_letters(name) in TELLING and not item for name, item in zip(names, second, strict=False))


def _surveymonkey(questions: Row, items: Row) -> Header:
    names, wording, question = [], [], ""
    for own, item in zip_longest(questions, items, fillvalue=""):
        question = own or question
        said = [plain(part) for part in (question, item) if part and part not in RESPONSES] if own or item else []
        names.append(" ".join(said))
        wording.append(" - ".join(said))
    return Header(names, wording, 2)
