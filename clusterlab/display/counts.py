"""Sentences about how many segments there are: score curves, the elbow, silhouettes and the tree."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clusterlab.analysis.crosstab import Crosstab
from clusterlab.analysis.curves import Curve
from clusterlab.core.types import Vector
from clusterlab.core.wording import agreeing, capital, decimal, listed, numeral, out_of, percent
from clusterlab.display.html import cell
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words
from clusterlab.scores import SCORES


def score_title(name: str) -> str:
    return f"{SCORES[name].title} ({SCORES[name].better} is better)"


def explained(name: str) -> str:
    score = SCORES[name]
    return f"{capital(score.title)}: {score.explanation[0].lower()}{score.explanation[1:].rstrip('.')}."


def curves(curve: Curve, title: str, k: int | None) -> Words:
    """`k` is the chosen number of segments, if it lies on this curve."""

    def at(k: int) -> str:
        return numeral(curve.values[k], 2)

    text, finding = [], "singles out no number of segments"
    if curve.pick is not None:
        finding = f"points to {curve.pick} segments"
        others = [f"{peak} ({at(peak)})" for peak in curve.peaks if peak != curve.pick][:3]
        company = f"with {agreeing(len(others), 'another peak', 'other peaks')} at {listed(others)}"
        text.append(f"It is {at(curve.pick)} there, {company if others else 'the only peak'}.")
    if k is not None and k != curve.pick and pd.notna(curve.values.get(k)):
        text.append(f"At the {k} segments used here it is {at(k)}: one score is only part of the evidence.")
    if curve.on_edge:
        last = curve.values.index[-1]
        text.append(f"It is at its best at {last}, the most that were tried, so the true peak may lie beyond.")
    return Words(
        f"For {title}, the {SCORES[curve.score].title} score {finding}",
        [" ".join(text)],
        f"{explained(curve.score)} The solid dot is the chosen answer, and rings are other peaks.{_crosses([curve])}",
    )


def only(curve: Curve) -> Words:
    score = curve.values.dropna()
    text = [
        f"Its {SCORES[curve.score].title} score is {numeral(value, 2)}. {explained(curve.score)}" for value in score
    ]
    return Words("Only one number of segments was asked for, so no other was compared", text)


def algorithms(by_title: Mapping[str, Curve]) -> Words:
    own = list(by_title.values())
    finding = "singles out no number of segments for any method"
    if picks := Counter(curve.pick for curve in own if curve.pick):
        [(k, votes)] = picks.most_common(1)
        finding = f"points to {k} segments for {out_of(votes, len(own))} methods"
    return Words(
        f"The {SCORES[own[0].score].title} score {finding}",
        caption=(
            "The solid dot is the score's pick for each method. "
            f"A score compares answers fairly within one method, but not between methods.{_crosses(own)}"
        ),
    )


def elbow(remaining: pd.Series, kink: int | None, title: str) -> Words:
    caption = (
        f"The differences that {title} leaves inside its segments always shrink as segments are added. A sharp bend, or"
        " elbow, would mark where more stop helping."
    )
    if kink is None:
        return Words("Each extra segment helps a little less: there is no clear kink", caption=caption)
    text = f"{kink} segments account for {percent(round(1 - remaining[kink], 3))} of the variation."
    return Words(f"The gain from more segments drops sharply after {kink}", [text], caption)


def silhouettes(values: Vector, vocabulary: Vocabulary) -> Words:
    placed = values[~np.isnan(values)]
    share, average = float(np.mean(placed > 0)), decimal(placed.mean())
    who = f"All the {vocabulary.noun}" if share == 1 else f"{percent(share)} of {vocabulary.noun}"
    return Words(
        f"{who} {'in a segment ' if len(placed) < len(values) else ''}are closer to their own segment than to the next",
        caption=(
            f"One sliver per member, from the best placed to the worst; the average silhouette is {average}. "
            "The measure favours round groups, and is low for long or curved ones however distinct they are."
        ),
    )


def dendrogram(title: str, k: int, check: Crosstab | None, vocabulary: Vocabulary, fitted_rows: int | None) -> Words:
    heading = f"The family tree of the {vocabulary.noun}, cut into {k} branches, gives the segments"
    if check is not None:
        heading = (
            f"As a check, a tree of {k} branches places {percent(check.matched)} of {vocabulary.noun} the same way"
        )
    sample = f" The tree was grown on a sample of {fitted_rows:,}." if fitted_rows else ""
    return Words(
        heading,
        caption=(
            f"A dendrogram: {title} joins the most alike first (bottom) and the least alike last (top). Long upright "
            f"lines mean distinct groups. The strip beneath shows the segments in each twig.{sample}"
        ),
    )


def side_by_side(by_title: Mapping[str, Sequence[Curve]], k: int) -> Words:
    """Where the scores agree, for each algorithm; the first is the chosen one."""
    chosen = next(iter(by_title.values()))
    meanings = " ".join(explained(curve.score) for curve in chosen)
    return Words(
        _support(chosen, k),
        [" ".join(f"With {title}: {_views(own, k)}" for title, own in by_title.items())],
        f"{meanings} The solid dot is each score's pick: its best peak, or a coarser one that is nearly as good."
        + _crosses([curve for own in by_title.values() for curve in own]),
    )


def picks(own: Sequence[Curve]) -> dict[str, str]:
    """By each score's title, the k that it picks."""

    def pick(curve: Curve) -> str:
        at_edge = curve.on_edge and curve.pick == curve.values.index[-1]
        return f"{curve.pick} (edge)" if at_edge else str(curve.pick or "none")

    return {capital(SCORES[curve.score].title): pick(curve) for curve in own}


def search(table: pd.DataFrame, best: pd.Series, varied: Sequence[str], score: str, title: str) -> Words:
    def on_edge(name: str) -> bool:
        values = table[name]
        ranged = pd.api.types.is_numeric_dtype(values) and values.nunique() > 2
        return ranged and best[name] in (values.min(), values.max()) and (name, best[name]) != ("k", 2)

    setting = listed(f"{name} = {cell(best[name])}" for name in varied)
    text = f"Its {SCORES[score].title} score is {numeral(best[score])}, the best of {len(table)} fits."
    if undefined := int(table[score].isna().sum()):
        text += f" {undefined} failed or have no score; the table's note says why."
    if edges := list(filter(on_edge, varied)):
        text += f" The best {listed(edges)} is on the edge of what was tried, so a better one may lie beyond."
    return Words(f"{capital(title)} scores best with {setting}", [text], explained(score))


def k_distances(eps: float, core: float, noise: float, vocabulary: Vocabulary) -> Words:
    border = max(1 - core - noise, 0)
    return Words(
        f"With a reach of {numeral(eps)}, {percent(noise)} of {vocabulary.noun} are too isolated for any segment",
        [f"{percent(core)} are core members, in crowded places, and {percent(border)} lie on a border."],
        "DBSCAN links rows that lie within a reach, eps, of each other. The bend in this curve, where rows stop being "
        "crowded, is the usual place for it.",
    )


def _support(own: Sequence[Curve], k: int) -> str:
    """How far one algorithm's scores back `k`."""
    picks = {curve.pick for curve in own}
    peaking = sum(k in curve.peaks or k == curve.pick for curve in own)
    if picks == {k}:
        return f"All {len(own)} scores agree on {k} segments" if len(own) > 1 else f"The score points to {k} segments"
    if peaking == len(own):
        return f"Every score has a peak at {k} segments, though not always its highest"
    if peaking:
        return f"{peaking} of the {len(own)} scores {agreeing(peaking, 'has', 'have')} a peak at {k} segments"
    if len(picks) == 1 and None not in picks:
        return f"Taken alone, the classic scores would choose {own[0].pick} segments rather than {k}"
    return "The classic scores do not agree on a number of segments"


def _views(own: Sequence[Curve], k: int) -> str:
    """What each of one algorithm's scores picks, the commonest pick first."""
    views = []
    for pick, count in Counter(curve.pick for curve in own).most_common():
        backers = listed(SCORES[curve.score].title for curve in own if curve.pick == pick)
        if pick is None:
            views.append(f"{backers} {agreeing(count, 'finds', 'find')} no peak")
        else:
            views.append(f"{backers} {agreeing(count, 'prefers', 'agree on')} {pick}")
    text = f"{'; '.join(views)}."
    if also := [SCORES[curve.score].title for curve in own if k in curve.peaks and curve.pick != k]:
        text += f" {capital(listed(also))} also {agreeing(len(also), 'has', 'have')} a peak at {k}."
    return text


def _crosses(shown: Sequence[Curve]) -> str:
    note = " Crosses are splits that only set a few outliers aside or shatter the data, and never count."
    return note if any(curve.trivial for curve in shown) else ""
