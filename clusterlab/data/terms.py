"""The words of a text."""

import re
from functools import lru_cache

from clusterlab.data.casting import fold

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go by pairs of characters
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+(?:\+\+|#)?")
PRIVATE = re.compile(r"[^\s@]{1,64}@\S+|https?://\S+|\w{0,20}\d{4}\w*")  # addresses and reference numbers
SUFFIX = re.compile(r"(?<=[a-z]{3})(?:ing|ed|(?<!s)s)$")
FUNCTION_WORDS = """
    about above after again all also am an and any anything are aren as at be because been before being below between
    both but by can cannot could couldn did didn do does doesn doing don down during each else ever every few for from
    further get gets getting got had has hasn have haven having he her here hers him his how however if in into is isn
    it its itself just let ll may me might more most much must my myself no nor not now of off on once one only onto or
    other our ours out over own per please re same shall she should so some something still such than that the their
    them then there these they this those through to too under until up upon us ve very via was wasn we well were what
    when where whether which while who whom whose why will with within without won would yet you your yours
    aber auch auf aus bei das dem den der des ein eine einen für ich ist mit nicht sehr sich sie sind und von wir zu
    au avec ce dans de du en est et il je la le les mais ne nous pas pour que qui sur très un une vous
    al como con del el es las lo los mi muy para pero por se su una che di non um uma não het een niet van
"""
COMMON = frozenset(FUNCTION_WORDS.split())


def words(text: str) -> set[str]:
    """Those that could say what the text is about."""
    found: set[str] = set()
    for word in WORD.findall(PRIVATE.sub(" ", fold(text))):
        if word[0] >= "\u0e00" and re.match(f"[{UNSPACED}]", word):
            found.update(word[start : start + 2] for start in range(max(1, len(word) - 1)))
        elif len(word) > 1 and not word.isdigit():
            found.add(word)
    return found - COMMON


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """What charge, charges, charged and charging share."""
    root = SUFFIX.sub("", word)
    return root.removesuffix("e") if len(root) > 3 else root


def stems(text: str) -> set[str]:
    return set(map(stem, words(text)))
