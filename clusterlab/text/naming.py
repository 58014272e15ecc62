"""Which of the things that are true of a segment to say, and the short name made from them."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain, combinations, count

from clusterlab.analysis.profile import NOTABLE, ProfileStats, Trait
from clusterlab.core.wording import capital
from clusterlab.text import subjects
from clusterlab.text.claims import LARGE_EFFECT, Claim, claims, sayable
from clusterlab.text.vocabulary import Vocabulary, is_unknown

CONSIDERED, MOST_TOLD = 40, 6
SAME_SHARE = 0.15  # levels whose shares are this close in every segment say one thing
SAME_THING = 0.9  # how much of a trait's interest is lost by being fully correlated with one already told
SECOND_BEST = 0.85  # the discount for a trait that another segment has more of, or whose label is unfamiliar
CRYPTIC = 0.6  # and for a label with a digit in it, such as W45
THEME = 0.15  # the bonus for speaking of many columns at once, by the logarithm of their number
FAMILIAR = re.compile(r"\b(income|salary|spend(ing)?|revenue|sales|profit|balance|charges|tenure|age)$", re.IGNORECASE)

LONGEST = 40  # characters
SHORTLIST = 10
QUALIFIER = re.compile(r"((high|low|short|long|few)(est)?|fairly|medium|typical|many|most(ly)?|more|le[as]st?|not?) ")
SAY = (1, 0.7, 0.45)  # of a name's first, second and third claim
LETTER, CLAIM = 0.008, 0.12  # what each character and each claim costs, in the units of an effect


def names(profile: ProfileStats, vocabulary: Vocabulary, given: Mapping[int, str]) -> dict[int, str]:
    """The analyst's names where `given`, and otherwise the best that is not taken."""
    named = dict(given)
    for segment in sorted(profile.traits.keys() - given.keys()):
        options, taken = _options(profile, vocabulary, segment), set(map(str.casefold, named.values()))
        numbered = (f"{options[0]} ({number})" for number in count(2))
        named[segment] = next(name for name in chain(options, numbered) if name.casefold() not in taken)
    return dict(sorted(named.items()))


def _options(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> list[str]:
    """A subject or a shape comes first, with the strongest claim on any other columns that build."""
    if segment in profile.withheld:
        return ["Too few to describe"]
    found, subject = ranked(profile, vocabulary, segment), subjects.names(profile, segment)
    if subject and found:
        strongest = max(found[0], key=lambda claim: claim.strength)
        longer = [f"{own}; {strongest.words(vocabulary)}" for own in subject]
        subject = longer + subject if strongest.strength >= NOTABLE else subject + longer
    parts = (", ".join(sorted((claim.words(vocabulary) for claim in own), key=_qualified)) for own in found)
    blank = "Mixed" if profile.topics else f"Group {segment}" if vocabulary.has_vector else "Nothing stands out"
    return list(map(capital, subject or parts)) or [blank]


def _qualified(words: str) -> bool:
    """These go last: in "low income, partner" the partner would seem to be low too."""
    return ":" in words or bool(QUALIFIER.match(words))


def ranked(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> list[list[Claim]]:
    """The best few sets of claims to make a name of, each in column order.

    A name should fit no other segment, and be short. Past that, the more it says for its length the better.
    """
    plain = vocabulary.plain
    lengths = {claim: len(claim.words(plain)) + 2 for claim in claims(profile, plain, segment)}
    worth = {claim: _worth(profile, plain, claim) for claim in lengths if claim.strength > 0}
    order = sorted(worth, key=lambda claim: (lengths[claim] > LONGEST + 2, LETTER * lengths[claim] - worth[claim]))
    shortlist = order[:SHORTLIST]
    for other in profile.traits:  # a faint claim may be the only one that rules out a close neighbour
        shortlist += [claim for claim in order if other not in claim.rivals][:2]
    shortlist = sorted([*dict.fromkeys(shortlist)][: 2 * SHORTLIST], key=lambda claim: -worth[claim])

    def merit(chosen: Sequence[Claim]) -> float:
        total, length = 0.0, sum(lengths[claim] for claim in chosen) - 2
        for at, claim in enumerate(chosen):
            total += SAY[at] * worth[claim] * _novelty(profile, claim.trait, [c.trait for c in chosen[:at]]) - CLAIM
        rivals = len(set.intersection(*(claim.rivals for claim in chosen)))
        return (
            total
            - LETTER * length
            - (length > LONGEST) * (0.8 + (length - LONGEST) / 5)
            - bool(rivals) * 1.5
            - rivals / 4
        )

    options = [
        own
        for size in range(1, len(SAY) + 1)
        for own in combinations(shortlist, size)
        if len(columns := [name for c in own for name in c.columns or [c.trait.column]]) == len(set(columns))
    ]
    known = [own for own in options if not all(c.trait.level and is_unknown(c.trait.level) for c in own)]
    return [sorted(own, key=_place) for own in sorted(known or options, key=merit, reverse=True)[:SHORTLIST]]


def _place(claim: Claim) -> tuple[bool, int]:
    """So that all segments are described alike. "Unknown" says least, and comes last."""
    return bool(claim.trait.level) and is_unknown(claim.trait.level), claim.trait.place


def _worth(profile: ProfileStats, vocabulary: Vocabulary, claim: Claim) -> float:
    """Columns that part all the segments come first, so that the names can be compared."""
    columns = claim.columns or (claim.trait.column,)
    parting = sum(profile.drivers[name] for name in columns) / len(columns)
    appeal = 1 + THEME * math.log(len(columns)) if claim.columns else _appeal(vocabulary, claim.trait)
    if len(columns) > 1 and claim.words(vocabulary).count(" ") == 1:  # "high overall" does not say in what
        appeal *= CRYPTIC
    shared = len(claim.rivals) / len(profile.traits)
    return claim.strength * appeal * (0.7 + 0.6 * parting) * (1 - shared / 2)


def _appeal(vocabulary: Vocabulary, trait: Trait) -> float:
    label = vocabulary.plain.brief[trait.column]
    return CRYPTIC if re.search(r"\d", label) else 1 if trait.level or FAMILIAR.search(label) else SECOND_BEST


def _novelty(profile: ProfileStats, trait: Trait, told: Sequence[Trait]) -> float:
    return 1 - SAME_THING * max([0, *(accord(profile, trait, other) for other in told)]) ** 2


def telling(
    profile: ProfileStats, vocabulary: Vocabulary, segment: int, *, builds: bool, after: Sequence[Trait] = ()
) -> list[Trait]:
    """What sets a segment apart, most telling first, without saying one thing twice or what was said in `after`."""
    own = [trait for trait in profile.traits[segment] if trait.builds == builds and _worth_saying(trait, vocabulary)]
    left, told = sorted(own, key=lambda trait: -abs(trait.effect))[:CONSIDERED], list(after)

    def interest(trait: Trait) -> float:
        appeal = _appeal(vocabulary, trait) * (1 if trait.extreme else SECOND_BEST)
        appeal *= CRYPTIC**2 if trait.is_level and is_unknown(trait.level) else 1
        return min(abs(trait.effect), LARGE_EFFECT) * _novelty(profile, trait, told) * appeal

    while len(told) < MOST_TOLD and (left := [t for t in left if all(t.column != other.column for other in told)]):
        told.append(max(left, key=interest))
    return told[len(after) :]


def accord(profile: ProfileStats, first: Trait, second: Trait) -> float:
    """Positive when two traits go together in the whole population too, negative when they are at odds."""
    if first.level and second.level:
        ours, theirs = (profile.peers[trait.column, trait.level] for trait in (first, second))
        return 0.8 * all(abs(ours[segment].share - theirs[segment].share) < SAME_SHARE for segment in ours)
    if first.is_level or second.is_level:
        return 0
    link = profile.links[first.column][second.column]
    return first.direction * second.direction * link if first.direction or second.direction else abs(link)


def _worth_saying(trait: Trait, vocabulary: Vocabulary) -> bool:
    """Of a category say what a segment is, not what it is not."""
    return trait.direction > 0 and sayable(trait, vocabulary) if trait.is_level else trait.direction != 0
