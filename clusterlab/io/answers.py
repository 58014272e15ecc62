"""What the words of an answer say: that it is no answer, that it has a number, or that it is a matter of degree."""

import re
from collections.abc import Iterable, Sequence

from clusterlab.io.casting import fold

MOST_STEPS = 15  # eleven points, and a few ways not to answer
DECLINED = (
    r"(i )?(don['’]?t|do not) know\b.*|dk|ref|not sure|unsure|unknown|no (opinion|answer|response)|refus(ed|al)"
    r"|(can['’]?t|cannot) (say|choose)|(i )?(prefer|(would )?rather) not (to )?(say|answer)|declined? to (answer|state)"
    r"|not (applicable|answered|asked)|does(n['’]?t| not) apply|n/?a|.*\(n/a\)"
)
NO_ANSWER = re.compile(rf"(\(vol\.?\) )?({DECLINED})( ?(/|,|or) ?({DECLINED}))*( \(vol\.?\))?")
NUMBER_FIRST = re.compile(r"\(?(?P<number>[-+]?\d\d?)(?:\)?(?: ?[-–=:.] ?| )(?P<words>\(?[^\W\d_].*))?")
NUMBER_LAST = re.compile(r"(?P<words>[^\W\d_]\D*?)(?: [-–=] | \(| |(?<=[!?])|(?=\+))(?P<number>[-+]?\d\d?)\)?")
DEGREE = re.compile(
    r"\b(strongly|very|somewhat|slightly|extremely|fairly|quite|moderate(ly)?|completely|totally|mostly|definitely"
    r"|probably|neither|neutral|at all|not too|a (lot|little|bit)|great deal|much|more|less|fewer|most|least|some"
    r"|never|rarely|seldom|sometimes|occasionally|often|usually|always|once|twice|daily|weekly|monthly"
    r"|(dis)?agree|(dis|un)?satisfied|(un)?(likely|important)|poor|fair|bad|good|excellent|better|worse"
    r"|low(er)?|medium|high(er)?|small|large|mild|severe|easy|difficult|sehr|eher|très|plutôt|muy|poco)\b"
)
BAND = re.compile(r"\d ?(-|–|to) ?\W?\d|\d\+|^(under|over|up to|[<>]) ?\W?\d|\d (or|and) (over|older|above|under)")


def parts(answer: str) -> tuple[int | None, str]:
    """The number and the folded words of "1 - Poor", "Poor (1)", "2" or "Poor"."""
    folded = fold(answer)
    found = NUMBER_FIRST.fullmatch(folded) or NUMBER_LAST.fullmatch(folded)
    return (int(found["number"]), found["words"] or "") if found else (None, folded)


def is_no_answer(answer: str) -> bool:
    """Whether it is "Don't know", "99. Refused" or the like."""
    return NO_ANSWER.fullmatch(parts(answer)[1]) is not None


def without_words(answer: str) -> str:
    """The number of a step such as "5 - Always". Any other text, such as "5 kg", stays as it is."""
    number, words = parts(answer)
    is_step = number is not None and (DEGREE.search(words) or re.search("[-–=:] ", answer))
    return str(number) if is_step and not is_no_answer(answer) else answer


def are_graded(answers: Sequence[str]) -> bool:
    """Whether answers, given in their order, read as degrees or bands: both ends do, or over half of them."""
    graded = [bool(DEGREE.search(text) or BAND.search(text)) for text in map(fold, answers)]
    has_other = any(parts(answer)[1].startswith("other") for answer in answers)
    return bool(graded) and not has_other and ((graded[0] and graded[-1]) or sum(graded) > len(graded) / 2)


def by_number(answers: Iterable[str]) -> list[str]:
    """The answers in order, if they are a numbered scale with words on it. "1 - North" and "2 - South" are not."""
    split = {answer: parts(answer) for answer in answers}
    steps = {number: answer for answer, (number, _) in split.items() if number is not None and not is_no_answer(answer)}
    if not steps or len(steps) < sum(not is_no_answer(answer) for answer in split):
        return []
    ordered = [steps[number] for number in sorted(steps)]
    words = [split[answer][1] for answer in ordered]
    labelled_ends = not all(words) and bool(words[0] or words[-1])
    return ordered if labelled_ends or (all(words) and are_graded(words)) else []
