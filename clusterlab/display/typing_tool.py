"""The typing tool in words."""

from collections.abc import Mapping

import pandas as pd

from clusterlab.analysis.typing_tool import Ladder, Stage
from clusterlab.core.wording import agreeing, capital, listed, out_of, percent, quoted
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

WEAK = 0.7  # the share of a segment below which the tool is said to miss it often


def words(found: Ladder, stage: Stage, vocabulary: Vocabulary, names: Mapping[int, str]) -> Words:
    count = len(stage.columns)
    subject = f"{out_of(count, found.offered)} measures" if found.offered > 1 else "one measure"
    share = f"{percent(stage.accuracy)} of {vocabulary.noun}"
    heading = f"{capital(subject)} {agreeing(count, 'puts', 'put')} {share} in the right segment"
    text = f"It needs {listed((vocabulary.phrase(name) for name in stage.columns), count)}."
    text += f" Always guessing the largest segment would be right for {percent(found.guess)}."
    if weak := [f"{quoted(names[number])} ({percent(own)})" for number, own in stage.recall.items() if own < WEAK]:
        text += f" It recognises only some of {listed(weak)}."
    caption = (
        "Each bar adds one measure to those above it; the dark bars make up the tool. Tested on "
        f"{vocabulary.count(found.tested)} that had no part in making it."
    )
    return Words(heading, [text], caption)


def by_segment(stage: Stage, vocabulary: Vocabulary, names: Mapping[int, str]) -> pd.DataFrame:
    shares = ["not tested" if pd.isna(share) else percent(share) for share in stage.recall.values()]
    return pd.DataFrame({"Segment": [names[n] for n in stage.recall], capital(f"{vocabulary.noun} recognised"): shares})
