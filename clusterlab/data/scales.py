"""The usual orders of answers to a survey question."""

import re

import pandas as pd

from clusterlab.io.answers import MOST_STEPS, by_number, is_no_answer, parts
from clusterlab.io.casting import fold

# From the strongest. "Agree strongly" is read as "strongly agree".
STRONG = ("completely", "totally", "definitely", "extremely", "strongly", "highly", "very", "much", "a lot")
MILD = ("mostly", "quite", "moderately", "fairly", "probably", "tend to", "somewhat", "slightly", "a little")
DEGREE_LAST = re.compile(f"^(disagree|agree|dislike|like|oppose|support) ({'|'.join((*STRONG, *MILD))})$")
REMARK = re.compile(r" \(.*\)$")


def _bipolar(low: str, high: str) -> tuple[str, ...]:
    """Every wording of a scale between two poles, in order. A question uses some of them."""
    degrees = [f"{degree} ".lstrip() for degree in (*STRONG, "", *MILD)]
    neither = (f"neither {a} {word} {b}" for a, b in ((high, low), (low, high)) for word in ("nor", "or"))
    middle = ("neutral", "undecided", "neither", "about the same", "the same", *neither)
    return (*(degree + low for degree in degrees), *middle, *(degree + high for degree in reversed(degrees)))


def _unipolar(word: str) -> tuple[str, ...]:
    """An empty `word` gives the degrees alone: "Not at all" to "Extremely"."""
    low = ("not at all {}", "not {} at all", "not {}", "not very {}", "not so {}", "not too {}", "a little {}")
    middle = ("slightly {}", "neutral", "somewhat {}", "moderately {}", "fairly {}", "{}", "quite {}")
    return tuple(" ".join(form.format(word).split()) for form in (*low, *middle, "very {}", "extremely {}"))


def _steps(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


QUALITIES = _steps(
    "satisfied, likely, important, happy, interested, useful, helpful, familiar, comfortable, concerned, confident, "
    "effective, clear, friendly, appealing, acceptable, favorable, favourable, favorably, favourably, true, well"
)
POLES = _steps(
    "disagree/agree, dissatisfied/satisfied, disapprove/approve, oppose/support, oppose/favor, oppose/favour, "
    "dislike/like, difficult/easy, negative/positive, bad/good, worse/better, false/true, ineffective/effective"
)
SCALES = (
    *(_bipolar(*pair.split("/")) for pair in POLES),
    *(_bipolar(f"un{word}", word) for word in QUALITIES),
    *map(_unipolar, (*QUALITIES, "")),
    _steps(
        "never, almost never, very rarely, hardly ever, rarely, seldom, once in a while, occasionally, sometimes, "
        "about half the time, often, frequently, usually, very often, very frequently, most of the time, "
        "almost always, always, all the time"
    ),
    _steps(
        "never, less than once a year, once a year, yearly, annually, a few times a year, several times a year, "
        "quarterly, less than once a month, every three months, once a month, monthly, a few times a month, "
        "several times a month, fortnightly, less than once a week, once a week, weekly, more than once a week, "
        "2-3 times a week, a few times a week, several times a week, 4-6 times a week, once a day, daily, every day, "
        "several times a day"
    ),
    _steps(
        "terrible, very poor, very bad, poor, bad, below average, fair, average, satisfactory, neutral, ok, "
        "above average, good, very good, excellent, outstanding"
    ),
    _steps("none at all, not at all, very little, a little, somewhat, some, a moderate amount, a lot, a great deal"),
    _steps(
        "definitely not, probably not, might or might not, maybe, probably, probably yes, definitely, definitely yes"
    ),
    _steps("definitely would not, probably would not, might or might not, probably would, definitely would"),
    _steps("very low, low, medium, moderate, average, high, very high"),
    _steps("none, mild, moderate, severe"),
    _steps("very small, small, medium, large, very large"),
)


def answers(levels: pd.Index) -> set[str]:
    """The folded levels, without "Don't know" and the like."""
    return {fold(level) for level in levels if not is_no_answer(level)}


def known_scale(levels: pd.Index) -> tuple[str, ...] | None:
    """The order of the answers, if there are three or more, and they are numbered or all of one usual scale."""
    spelt = answers(levels) if len(levels) <= 2 * MOST_STEPS else set()
    if len(spelt) < 3:
        return None
    numbers = {number: level for level in spelt for number, words in [parts(level)] if number is not None and not words}
    if len(numbers) == len(spelt):  # bare numbers are codes, unless a "Don't know" shows that they were asked for
        return tuple(numbers[number] for number in sorted(numbers)) if len(spelt) < len(levels) else None
    steps = {level: DEGREE_LAST.sub(r"\2 \1", REMARK.sub("", level)) for level in sorted(spelt)}
    scale = next((scale for scale in SCALES if all(step in scale for step in steps.values())), None)
    return tuple(sorted(steps, key=lambda level: scale.index(steps[level])) if scale else by_number(spelt)) or None
