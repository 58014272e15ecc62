"""The usual orders of answers to a survey question."""

import re

import pandas as pd

from clusterlab.io.casting import fold

NO_ANSWER = re.compile(
    r"(i )?(don['’]?t|do not) know\b.*|dk(/.*)?|not sure|unsure|unknown|no (opinion|answer)|can['’]?t say|refused"
    r"|prefer not to (say|answer)|not applicable|n/?a"
)


def _bipolar(low: str, high: str) -> tuple[str, ...]:
    """Every wording of a scale between two poles, in order. A question uses some of them."""
    degrees = ("completely ", "extremely ", "strongly ", "very ", "", "fairly ", "somewhat ", "slightly ")
    middle = ("neutral", "undecided", "neither", f"neither {high} nor {low}", f"neither {low} nor {high}")
    return (*(degree + low for degree in degrees), *middle, *(degree + high for degree in reversed(degrees)))


def _unipolar(word: str) -> tuple[str, ...]:
    degrees = ("not at all ", "not ", "not very ", "slightly ", "somewhat ", "moderately ", "", "very ", "extremely ")
    return tuple(degree + word for degree in degrees)


SCALES = (
    _bipolar("disagree", "agree"),
    _bipolar("dissatisfied", "satisfied"),
    *(_bipolar(f"un{word}", word) for word in ("satisfied", "likely", "important", "happy")),
    *map(_unipolar, ("satisfied", "likely", "important", "interested", "useful")),
    ("never", "very rarely", "rarely", "seldom", "occasionally", "sometimes", "often", "very often", "always"),
    ("never", "yearly", "quarterly", "monthly", "weekly", "daily"),
    ("very poor", "very bad", "poor", "bad", "fair", "average", "good", "very good", "excellent"),
    ("very low", "low", "medium", "moderate", "average", "high", "very high"),
    ("none", "mild", "moderate", "severe"),
    ("very small", "small", "medium", "large", "very large"),
)


def answers(levels: pd.Index) -> set[str]:
    """The folded levels, without "Don't know" and the like."""
    return {level for level in map(fold, levels) if not NO_ANSWER.fullmatch(level)}


def known_scale(levels: pd.Index) -> tuple[str, ...] | None:
    """The order of the answers, if there are three or more and all are of one usual scale."""
    spelt = answers(levels) if len(levels) <= max(map(len, SCALES)) else set()
    scale = next((scale for scale in SCALES if len(spelt) >= 3 and spelt <= set(scale)), ())
    return tuple(step for step in scale if step in spelt) or None
