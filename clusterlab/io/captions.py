"""The wording of questions as short, plain captions."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from clusterlab.io.frames import remember

HIDDEN = re.compile(
    r"(?is)<(style|script)\b.*?</\1>|</?(b|i|u|em|strong|span|font|a)\b[^<>]*>| - Selected Choice"
    r"|(?<=[?.:]) \(?(please )?\w+ all that apply[.)]*(?= - (?!Selected Choice$))"
)
TAG = re.compile(r"</?[A-Za-z][^<>]*>")
PIPED = re.compile(r"\$\{[^{}]*\}|\{\{[^{}]*\}\}|\[(?:QID\d+|Field)-[^\[\]]*\]")
STEM_END = re.compile(r" [-–] |[?:.]-|(?:[?:…]|\.\.\.|(?<=[a-z)]{3})\.) (?![-–\[])| (?=\[.*\]$)")
LONG_TAIL = re.compile(r"(?: [-–] |: )((?:\S+ ){3}.*)")


def plain(text: str) -> str:
    """Strip HTML, and put an ellipsis where a respondent saw an earlier answer."""
    return " ".join(PIPED.sub("…", html.unescape(TAG.sub(" ", HIDDEN.sub("", text)))).split())


def caption(table: pd.DataFrame, wording: Mapping[str, str]) -> None:
    """Remember each column's caption, and the batteries: the columns that share a stem, which captions leave out."""
    texts = {name: text for name in table.columns if re.search(r"\w", text := plain(wording.get(name) or ""))}
    cuts = {name: list(_cuts(text)) for name, text in texts.items()}
    stems = Counter(stem for own in cuts.values() for stem, _ in own)
    # Price in two batteries, or the bare item 3, needs its stem.
    items = Counter([*texts.values(), *(item for own in cuts.values() for _, item in own)])
    cuts = {name: [(stem, item) for stem, item in own if stems[stem] > 1] for name, own in cuts.items()}
    batteries = defaultdict(list)
    for name, own in cuts.items():
        texts[name] = next((item for _, item in own if items[item] == 1 and re.search(r"[^\W\d]", item)), texts[name])
        if own:
            batteries[own[-1][0]].append(name)
    remember(table, captions={name: text for name, text in texts.items() if text != name}, batteries=dict(batteries))


def _cuts(text: str) -> Iterator[tuple[str, str]]:
    """Each way to part a text into a stem and an item, from the shortest item. The stem may come last."""
    for end in reversed(list(STEM_END.finditer(text))):
        item = text[end.end() :]
        yield text[: end.end()].rstrip(" -–"), item[1:-1] if item.startswith("[") and item.endswith("]") else item
    if tail := LONG_TAIL.search(text):
        yield tail[1], text[: tail.start()]
