"""Names and sentences for segments of texts, by their words, and of series, by their shape."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import label

from clusterlab.analysis.profile import ProfileStats
from clusterlab.analysis.shapes import Curves, shape
from clusterlab.analysis.topics import Topic
from clusterlab.core.types import Mask, Vector
from clusterlab.core.wording import capital, listed, numeral, percent, quoted
from clusterlab.data.series import Series

BROAD = 0.35  # of the periods: more is a plateau, and no peak
MOSTLY, MUCH = 0.6, 0.4
SEASONS = {"in winter": (12, 1, 2), "in spring": (3, 4, 5), "in summer": (6, 7, 8), "in autumn": (9, 10, 11)}
TIMES = {
    "in the morning": range(6, 12),
    "in the afternoon": range(12, 18),
    "in the evening": range(18, 23),
    "at night": (23, *range(6)),
}
PARTS: dict[str, dict[str, Sequence[int]]] = {
    "month": {**SEASONS},
    "day": {**SEASONS},
    "hour": {**TIMES},
    "weekday": {"at the weekend": (5, 6), "on weekdays": range(5)},
}
SCALES = {  # what a curve's values are
    "share": "against an average of 100 for each row",
    "zscore": "in standard deviations from each row's own average",
    "center": "less each row's own average",
    None: "as recorded",
}


def names(profile: ProfileStats, segment: int) -> list[str]:
    """The best first, and then longer ones, for when another segment has taken that. None if it has no subject."""
    shaped = _shaped(profile, segment)
    if worded := _topic_names(profile.topics[segment]) if segment in profile.topics else []:
        return worded
    if len(shaped) < 2:
        return [_shape_name(own, segment) for own in shaped]
    return [
        "; ".join(f"{own.series.name}: {name(own, segment)}" for own in shaped[:2])
        for name in (_plain_name, _shape_name)
    ]


def sentences(profile: ProfileStats, segment: int) -> list[str]:
    shaped = _shaped(profile, segment)
    shapes = [f"{capital(own.series.name)}: " * bool(shaped[1:]) + _shape_sentence(own, segment) for own in shaped]
    return [_topic_sentence(profile.topics[segment]), *shapes] if segment in profile.topics else shapes


def _shaped(profile: ProfileStats, segment: int) -> list[Curves]:
    return [own for own in profile.curves if own.method and segment in own.shapes]


def _topic_names(topic: Topic) -> list[str]:
    if topic.is_mixed:
        words = [term.words for term in topic.terms]
        return [f"mixed: {', '.join(words[:count])}" for count in (3, 4)] if words else []
    least = 2 if max(term.share for term in topic.naming[:2]) >= 0.5 else 3  # or it might not be true of half
    terms = dict.fromkeys([*topic.naming, *(term for term in topic.terms if term.share >= 0.5)])
    return [", ".join(term.words for term in list(terms)[:count]) for count in (least, 3, 4)]


def _topic_sentence(topic: Topic) -> str:
    if not topic.terms:
        return "No wording sets these texts apart."
    terms = sorted(topic.terms, key=lambda term: -term.share)
    shares = listed((f"{quoted(term.words)} ({percent(term.share)})" for term in terms), len(terms))
    return f"{'No wording of their own fits most. ' * topic.is_mixed}They mention {shares}."


def _shape_name(curves: Curves, segment: int) -> str:
    """Segments of one shape are told apart by how strongly they have it, or by where each lies above the others."""
    own = _plain_name(curves, segment)
    if not (alike := [other for other in curves.shapes if other != segment and _plain_name(curves, other) == own]):
        return own
    ours, theirs = curves.mean[segment], curves.mean[alike].mean(axis=1)
    lead = shape((ours - theirs).to_numpy())
    if curves.shared:
        lead = curves.shapes[segment]
        return f"{own}, lower {_when(curves.series, lead.low, -lead.smooth)}"
    if curves.shapes[segment].kind != "irregular" and (ours - theirs).corr(theirs) ** 2 > MOSTLY:
        return f"{own}, {'sharply' if ours.std() > theirs.std() else 'gently'}"
    return f"{own}, higher {_when(curves.series, lead.high, lead.smooth)}"


def _shape_sentence(curves: Curves, segment: int) -> str:
    own, series, curve = curves.shapes[segment], curves.series, curves.mean[segment].to_numpy()
    level = f" Typical level: {numeral(curves.levels[segment])}." if curves.levels else ""
    if own.kind == "irregular":
        return f"Their ups and downs have little in common.{level}"
    if own.kind == "steady":
        return f"{'Close to the usual curve' if curves.shared else 'Much the same'} throughout.{level}"

    def extreme(near: Mask, sign: int) -> str:
        run = _run(series, near, sign * own.smooth)
        gap = curve[run].mean() / (curves.overall[run].mean() if curves.shared else 100) - 1
        size = f"{'+' if gap > 0 else '−'}{percent(abs(gap))}{'' if curves.shared else ' on their own average'}"
        return span(series, run) + f" ({size})" * (curves.method == "share")

    high, low = ("Above the usual curve most", "below it") if curves.shared else ("Highest", "lowest")
    return f"{high} {extreme(own.high, 1)}, and {low} {extreme(own.low, -1)}.{level}"


def _plain_name(curves: Curves, segment: int) -> str:
    own = curves.shapes[segment]
    high, low = _when(curves.series, own.high, own.smooth), _when(curves.series, own.low, -own.smooth)
    if own.kind == "irregular":
        return "no clear pattern"
    if curves.shared:
        return {"steady": "the usual curve", "dip": f"lower {low}"}.get(own.kind, f"higher {high}")
    verb = "high" if own.high.mean() > BROAD and high not in (*SEASONS, *TIMES) else "peaks"
    return {"peak": f"{verb} {high}", "dip": f"dips {low}"}.get(own.kind, own.kind)


def _when(series: Series, near: Mask, height: Vector) -> str:
    """A season or a time of day, if that is mostly what the periods `near` the top are; or else the highest run."""
    for words, places in PARTS.get(series.unit, {}).items() if series.places else ():
        inside = np.isin(series.places, places)
        if inside[near].mean() >= MOSTLY and near[inside].mean() >= MUCH and inside[height.argmax()]:
            return words
    return span(series, _run(series, near, height))


def _run(series: Series, near: Mask, height: Vector) -> list[int]:
    """The unbroken periods round the highest."""
    runs = label(near)[0]
    top, ends = runs[height.argmax()], [runs[-1], runs[0]]
    joined = ends if series.wraps and top in ends and min(ends) else [top]
    return [int(at) for run in dict.fromkeys(joined) for at in np.flatnonzero(runs == run)]


def span(series: Series, run: list[int]) -> str:
    first, last = series.labels[run[0]], series.labels[run[-1]]
    if len(run) == 1:
        return f"{'at' if ':' in first else 'on' if series.unit in ('day', 'weekday') else 'in'} {first}"
    if first.startswith(f"{series.unit} "):
        return f"in {series.unit}s {first.split()[-1]}–{last.split()[-1]}"
    return f"from {first} to {last}"
