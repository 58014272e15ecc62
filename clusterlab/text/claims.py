"""The short, true things that a name may say of a segment, and which other segments each would fit as well."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clusterlab.analysis.profile import LEANING, NOTABLE, ProfileStats, Trait
from clusterlab.core.wording import capital, listed, spanning
from clusterlab.data.dataset import MIX
from clusterlab.io.casting import NO
from clusterlab.text.vocabulary import NEGATION, Vocabulary, is_unknown, outwards

Words = Callable[[Vocabulary], str]
Peers = dict[int, Trait]  # how every segment stands on one thing

LARGE_EFFECT = 1.5  # beyond this, a larger effect is no more telling
CLEAR = 0.25  # in deviations of rank: segments closer than this on a measure are not told apart by it
TIED = 0.1  # two medians tie within this part of their distance from everyone's, or of the segment's range
MOST = 2 / 3  # the share of a segment from which a level is said without "mostly"
SPREAD = 70  # percentiles; a segment that spans more is mixed, not medium
THEME, AGREED = 3, 0.75  # the fewest columns of a theme, and the share of them that must bear it out
EVERYTHING, WORD, SERIES, BLOCK = range(4)  # kinds of theme; the same columns go by the last that fits
NO_THEME = re.compile(r"(..?|average|count|percent|number|total|max|min|last|per|the|for|with|and|has|.*[\W\d].*)")
OF = {"satisfaction": "with", "interest": "in", "rating": "for", "importance": "of", "frequency": "of"}
# The word for each grade, by kind of measure. Where there is none, a name gives the range.
GRADES = "lowest", "low", "fairly low", "medium", "fairly high", "high", "highest", "lower", "higher", "typical"
WORDS = {
    None: "|".join(f"{grade} {{}}" for grade in GRADES),
    "rating": "|".join(f"{grade} on {{}}" for grade in GRADES),
    "length": "shortest {}|short {}|fairly short {}|medium {}|fairly long {}|long {}|longest {}|shorter {}|longer {}"
    "|typical {}",
    "count": "fewest {}|few {}|fairly few {}|medium {}|fairly many {}|many {}|highest {}|fewer {}|more {}|typical {}",
    "time": "earliest {}|earlier {}||||later {}|latest {}|earlier {}|later {}",
    "verb": "{} earliest|{} earlier||||{} later|{} latest|{} earlier|{} later",
    "age": "youngest|younger||||older|oldest|younger|older",
    "birth year": "oldest|older||||younger|youngest|older|younger",
    "recency": "most recent|recent|fairly recent|medium recency|less recent|not recent|least recent"
    "|more recently active|less recently active",
    "frequency": "least frequent|infrequent|less frequent|occasional|fairly frequent|frequent|most frequent"
    "|fewer {}|more {}",
}


@dataclass(frozen=True, eq=False)
class Claim:
    trait: Trait
    words: Words
    strength: float  # roughly an effect size, less for a form of words that says less
    rivals: set[int]
    columns: tuple[str, ...] = ()  # a theme's


def claims(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> Iterator[Claim]:
    """Only columns that build the segments name them. `vocabulary` is the plain one."""
    own = [trait for trait in profile.traits[segment] if trait.builds]
    measures: dict[str, Peers] = {}
    for trait in own:
        peers, column = profile.peers[trait.column, trait.level], trait.column
        if trait.is_level:
            yield from _level(profile, vocabulary, segment, trait)
        else:
            yield _range(peers, segment)
        if vocabulary.columns[column].period:  # round a clock, nothing is high or low
            continue
        if not trait.is_level:
            measures[column] = peers
        elif column not in measures and vocabulary.scale(column):
            measures[column] = _on_scale(profile, column, vocabulary.scale(column))
    measures = {column: peers for column, peers in measures.items() if segment in peers}
    for column, peers in measures.items():
        yield from _grade(peers, segment, vocabulary, partial(_brief, column))
    yield from _favourites(measures, vocabulary, segment)
    for columns, label in _themes(vocabulary, list(measures)).items():
        yield from _theme([measures[name] for name in columns], segment, vocabulary, label)


def _favourites(measures: dict[str, Peers], vocabulary: Vocabulary, segment: int) -> Iterator[Claim]:
    """The levels of a mix that a segment favours, where one alone would speak for little of what it buys."""
    shares = (peers[segment] for name, peers in measures.items() if vocabulary.columns[name].reason == MIX)
    own = sorted((trait for trait in shares if trait.direction > 0), key=lambda trait: -trait.mean)
    liked = [trait for trait in own if trait.column.startswith(own[0].column.partition(": ")[0] + ": ")]
    if liked and (first := liked[0]).mean < sum(trait.mean for trait in liked[1:]):
        mixes, _, levels = zip(*(trait.column.partition(": ") for trait in liked), strict=True)
        words = f"{mixes[0]} {listed(levels, 3)}" if levels[0].isdecimal() else f"favours {listed(levels, 2)}"
        rivals = {other for other, t in measures[first.column].items() if other != segment and t.mean >= first.mean}
        yield Claim(first, lambda _: words, LARGE_EFFECT, rivals, tuple(trait.column for trait in liked))


def _brief(column: str, vocabulary: Vocabulary) -> str:
    return vocabulary.brief[column]


def graded(vocabulary: Vocabulary, column: str | None, label: str, grade: str) -> str:
    """Such as "highest income" or "younger"; empty if this kind of measure has no word for the grade."""
    kind = vocabulary.kind(column) if column else None
    if kind == "time" and re.fullmatch(r"\w+ed", label):  # "joined later", but "later order date"
        kind = "verb"
    if column and kind == "rating":
        item, _, asked = label.rpartition(" ")
        if item and asked in OF:  # not "high low prices importance"
            return f"{grade} {asked} {OF[asked]} {vocabulary.item(column, item)}"
        label = vocabulary.item(column, label)
    if kind is None and (label.startswith("I ") or label.endswith("?")):
        return f"{label}: {grade}"
    return dict(zip(GRADES, WORDS[kind].split("|"), strict=False)).get(grade, "").format(label)


def _grade(peers: Peers, segment: int, vocabulary: Vocabulary, label: Words, theme: bool = False) -> Iterator[Claim]:
    """ "High" is for the segment at the top or level with it, and "highest" where the next is high too."""
    own, others = peers[segment], {other: trait for other, trait in peers.items() if other != segment}
    column, sign = None if theme else own.column, 1 if own.effect > 0 else -1
    side, notable = "high" if sign > 0 else "low", own.direction and not own.leaning

    def lead(trait: Trait, figure: str) -> float:
        return sign * (getattr(own, figure) - getattr(trait, figure))

    def claim(grade: str, strength: float, rivals: set[int]) -> Iterator[Claim]:
        if graded(vocabulary, column, "", grade):
            yield Claim(own, lambda words: graded(words, column, label(words), grade), strength, rivals)

    near = {other for other, trait in others.items() if lead(trait, "effect") < CLEAR}
    slack = TIED * min(abs(own.median - own.overall_median), 2 * abs(own.median))
    top = all(lead(t, "effect") > -CLEAR and lead(t, "median") >= -slack for t in others.values())
    first = all(lead(t, "effect") > 0 < lead(t, "mean") and lead(t, "median") >= 0 for t in others.values())
    tied = any(abs(lead(others[other], "median")) <= max(slack, TIED * (own.high - own.low)) for other in near)
    behind = {other for other, trait in others.items() if sign * trait.effect >= NOTABLE - CLEAR / 2}
    # A segment that holds most of the rows is close to everyone, however far it is from the rest.
    strength = min(max(abs(own.effect), np.mean([lead(t, "effect") for t in others.values()] or 0) / 2), LARGE_EFFECT)
    none = own.low == own.high == own.mean == 0 == vocabulary.least(own.column)
    if none and vocabulary.kind(own.column) in (None, "count"):
        yield Claim(own, lambda words: f"no {label(words)}", strength, {o for o in others if others[o].median == 0})
    elif first and not tied and strength >= NOTABLE and (behind or not notable):
        yield from claim(side + "est", strength, {other for other in near if lead(others[other], "median") == 0})
    elif notable and top:
        yield from claim(side, strength, near)
    elif notable:
        gap, leader = min((lead(trait, "effect"), other) for other, trait in others.items())
        yield from claim(f"fairly {side}", 0.8 * strength, behind - {leader} if gap < -CLEAR else behind)
    elif abs(own.effect) < LEANING and own.rank_high - own.rank_low < SPREAD:
        sides = {np.sign(lead(trait, "median")) for trait in others.values() if trait.direction} - {0}
        alike = {o for o, t in others.items() if abs(t.effect) < LEANING or abs(lead(t, "effect")) < CLEAR}
        yield from claim("medium" if len(sides) > 1 else "typical", len(sides) * (0.2 - abs(own.effect) / 10), alike)


def _theme(members: list[Peers], segment: int, vocabulary: Vocabulary, label: Words) -> Iterator[Claim]:
    """A grade on the mean of several columns, if most of them bear it out, against every other segment too."""
    measured = set.intersection(*map(set, members))
    effects = {other: np.array([peers[other].effect for peers in members]) for other in measured}
    mean = effects[segment].mean()
    sign = np.sign(mean) * (abs(mean) >= NOTABLE)
    fits = {o: np.mean(sign * own > CLEAR if sign else abs(own) < LEANING) >= AGREED for o, own in effects.items()}
    leads = [sign * (effects[segment] - own) for own in effects.values()]
    if fits[segment] and not any(lead.mean() > 0 and np.mean(lead > 0) <= 0.5 for lead in leads):
        peers = {other: _pooled(members[0][other], own.mean()) for other, own in effects.items()}
        columns = tuple(own[segment].column for own in members)
        for claim in _grade(peers, segment, vocabulary, label, theme=True):
            yield replace(claim, rivals={other for other in claim.rivals if sign or fits[other]}, columns=columns)


def _range(peers: Peers, segment: int) -> Claim:
    """Where eight in ten lie. It can tell apart more segments along one measure than there are grades."""
    own, column = peers[segment], peers[segment].column

    def words(vocabulary: Vocabulary) -> str:
        label = {"age": "aged", "birth year": "born"}.get(vocabulary.kind(column) or "", vocabulary.brief[column])
        return f"{label} {vocabulary.with_unit(column, vocabulary.span(column, own.low, own.high))}"

    low, high = map(float, outwards(own.low, own.high))
    rivals = {other for other, trait in peers.items() if other != segment and low <= trait.median <= high}
    return Claim(own, words, 0.25 * (1 - max(own.rank_high - own.rank_low, 10) / 80), rivals)


def _level(profile: ProfileStats, vocabulary: Vocabulary, segment: int, own: Trait) -> Iterator[Claim]:
    column, level, denial = own.column, own.level, vocabulary.says(own.column, own.level, NO)
    shares = {other: trait.share for other, trait in profile.peers[column, level].items() if other != segment}
    gap = (own.share - own.overall_share) / (1 - profile.shares[segment])  # against the rest
    notable = own.direction or own.share - min(shares.values(), default=1) >= CLEAR
    if not (notable and own.effect > 0 and sayable(own, vocabulary)):
        return
    if denial:  # those with no internet have no online backup either
        for skip in (skip for skip in vocabulary.columns[column].skips if (column, skip) in profile.peers):
            shares = {other: share + profile.peers[column, skip][other].share for other, share in shares.items()}
    hedge, weight = ("", 1.0) if own.share >= MOST else ("mostly ", 0.6) if own.share > 0.5 else ("more often ", 0.3)
    if own.share <= 0.5 and (denial or own.share < max(shares.values(), default=0)):
        return
    rivals = {other for other, share in shares.items() if share > min(0.5, own.share - 0.15)}
    weight *= 0.25 if is_unknown(level) else 0.95 if denial else 1.2
    weight *= 0.7 if denial and column in vocabulary.checklist else 1  # what they tick says more than what they skip
    strength = weight * min(max(own.effect, 1.5 * gap), LARGE_EFFECT)
    yield Claim(own, lambda words: words.having(column, level, hedge), strength, rivals)


def sayable(trait: Trait, vocabulary: Vocabulary) -> bool:
    """Not a level that restates another column's, nor the denial of a denial."""
    twice = vocabulary.says(trait.column, trait.level, NO) and NEGATION.search(vocabulary.plain.bare[trait.column])
    return not twice and trait.level not in vocabulary.columns[trait.column].skips


def _pooled(like: Trait, effect: float) -> Trait:
    """A standing on a theme or on a scale of words, which has an effect but no figures."""
    direction = int(np.sign(effect)) if abs(effect) >= NOTABLE else 0
    like = replace(like, level="", overall_median=0, low=np.nan, rank_low=50, rank_high=50, leaning=False)
    return replace(like, effect=effect, mean=effect, median=effect, direction=direction)


def _on_scale(profile: ProfileStats, column: str, scale: list[str]) -> Peers:
    """Each segment's mean rank among ordered levels, in deviations."""
    levels = [profile.peers[column, level] for level in scale if (column, level) in profile.peers]
    if len(levels) < 2:
        return {}
    shares = np.array([[peers[segment].share for peers in levels] for segment in levels[0]])
    overall = profile.shares[list(levels[0])].to_numpy() @ shares
    ranks = overall.cumsum() - (overall + overall.sum()) / 2
    ranks /= np.sqrt(overall @ ranks**2 / overall.sum())
    answered = ((segment, own) for segment, own in zip(levels[0], shares, strict=True) if own.sum() > 0.5)
    return {segment: _pooled(levels[0][segment], own @ ranks / own.sum()) for segment, own in answered}


def _themes(vocabulary: Vocabulary, measures: list[str]) -> dict[tuple[str, ...], Words]:
    """Columns that go together: all of them, a shared first or last word, a numbered series, or the user's block."""
    groups: dict[tuple[int, str], list[str]] = {(EVERYTHING, ""): measures}
    for name in measures:
        column, words = vocabulary.columns[name], vocabulary.phrase(name).split()
        keys = {(WORD, word) for word in words[:1] + words[-1:] if len(words) < 5 and not NO_THEME.fullmatch(word)}
        keys |= {(SERIES, re.sub(r"\d+", "#", vocabulary.bare[name].casefold()))}
        for key in keys | ({(BLOCK, column.block or "")} if column.in_named_block else set()):
            groups.setdefault(key, []).append(name)
    return {tuple(own): partial(_subject, *key, own) for key, own in sorted(groups.items()) if len(own) >= THEME}


def _subject(kind: int, word: str, columns: list[str], vocabulary: Vocabulary) -> str:
    """What a theme is called: by the words that its columns' labels share, if they do."""
    labels, plain = ([words.phrase(name) for name in columns] for words in (vocabulary, vocabulary.plain))
    shared = [own for own in labels[0].split() if all(own in label.split() for label in labels)]
    shared = [own for own in shared if not NO_THEME.fullmatch(own)]
    if shared and kind != BLOCK and (kind == WORD or labels != plain):
        return f"{' '.join(shared)} overall"
    if kind == SERIES:
        ends = (plain[0], plain[-1].split()[-1]) if " " in plain[0] else (capital(plain[0]), capital(plain[-1]))
        return f"across {spanning(*ends)}"
    return f"{word} overall".lstrip()
