"""A sentence, some questions and a rule of thumb for each segment."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from clusterlab.analysis.profile import LEANING, NOTABLE_SHARE, ProfileStats, Trait
from clusterlab.analysis.segment_rules import SegmentRule
from clusterlab.core.wording import agreeing, capital, out_of, percent, quoted
from clusterlab.model.conditions import Among, Condition, Range
from clusterlab.text import subjects
from clusterlab.text.claims import Claim, graded
from clusterlab.text.naming import accord, ranked, telling
from clusterlab.text.vocabulary import Vocabulary

MOST_TRAITS = 3
MOST_QUESTIONS = 3
AT_ODDS = -0.2  # a rank correlation
LOPSIDED = 1.5  # a share of value this many times above or below the share of rows is worth a question

RATING = r"\(mean (\S+) out of ({}), against (\S+) overall\)"
COUNTED_BELOW = 30  # members; a percentage of fewer, like any 100%, would claim more than the test shows


def sentence(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> str:
    """Such as "Lower income (typically 24), mostly aged 20–35." It gives the figures behind the automatic name first.

    Higher and lower are against everyone.
    """
    if segment in profile.withheld:
        return "Under five people, who are left out of the figures so that none can be identified."
    subject = subjects.sentences(profile, segment) or ["Alike in their vectors."] * vocabulary.has_vector
    if subject and not any(trait.builds and trait.direction for trait in profile.traits[segment]):
        return " ".join(subject)
    numbers = [trait for trait in profile.traits[segment] if trait.builds and not trait.is_level]
    ages = [trait for trait in numbers if _is_age(trait, vocabulary)]
    named = [
        _behind(claim, profile.traits[segment]) for own in ranked(profile, vocabulary, segment)[:1] for claim in own
    ]
    more = telling(profile, vocabulary, segment, builds=True, after=named)
    told = [trait for trait in (*named, *more) if trait not in ages][:MOST_TRAITS]

    parts = [_top_two(profile, vocabulary, segment, trait) or _stated(trait, vocabulary) for trait in told]
    rest = [trait for trait in numbers if trait not in ages + told]
    if len(told + rest) <= MOST_TRAITS or not told:
        parts += [_stated(trait, vocabulary) for trait in rest[:MOST_TRAITS]]
    for age in ages:
        narrow = age.high - age.low <= (age.overall_high - age.overall_low) / 2
        if narrow or age in named or (age.direction and not age.leaning):
            verb = "aged" if vocabulary.kind(age.column) == "age" else "born"
            parts.append(f"mostly {verb} {vocabulary.span(age.column, age.low, age.high)}")

    opening = capital(", ".join(parts) or "no measure stands out from the rest")
    if "(averaging " not in opening:  # where every figure is a median, saying so once is enough
        before, first, after = opening.partition("(typically ")
        opening = before + first + after.replace("(typically ", "(")
    if (first_rating := re.search(RATING.format(r"\d+"), opening)) is not None:  # and so is naming the scale once
        end, again = first_rating.end(), RATING.format(first_rating[2])
        opening = opening[:end] + re.sub(again, r"(\1 against \3)", opening[end:])
    return " ".join([*subject, f"{opening}.", *_across_the_board(numbers), *_codes(profile, vocabulary, segment)])


def questions(
    profile: ProfileStats, vocabulary: Vocabulary, segment: int, names: Mapping[int, str], value: str | None
) -> list[str]:
    """The data cannot say why a segment is as it is or what would move it, so these are questions, not advice."""
    asked = [
        _on_value(profile, vocabulary, segment, value),
        _on_combination(profile, vocabulary, segment),
        _on_outcome(profile, vocabulary, segment, value),
        _on_neighbour(profile, vocabulary, segment, names),
    ]
    return [question for question in asked if question][:MOST_QUESTIONS]


def clause(trait: Trait, vocabulary: Vocabulary) -> str:
    """Such as "lower income" or "channel: Online (80%)"."""
    label, high = vocabulary.phrase(trait.column), trait.direction > 0
    rating = vocabulary.kind(trait.column) == "rating"
    if trait.is_level:
        against = f" against {percent(trait.overall_share)} of all" if trait.share <= 0.5 else ""
        return f"{vocabulary.having(trait.column, trait.level, brief=False)} ({percent(trait.share)}{against})"
    if trait.leaning:
        return f"{'above' if high else 'below'}-median {label}"
    if not trait.direction:
        middling = not trait.extreme and abs(trait.effect) < LEANING and trait.median > trait.overall_low
        return f"mid-range {'on ' * rating}{label}" if middling else label
    label = label if rating else label.removeprefix("number of ")
    return graded(vocabulary, trait.column, label, "higher" if high else "lower")


def _behind(claim: Claim, traits: list[Trait]) -> Trait:
    """A theme or a scale of words has no figure of its own, so its strongest column or level stands for it."""
    own = [trait for trait in traits if trait.column in (claim.columns or [claim.trait.column])]
    return claim.trait if claim.trait in own else max(own, key=lambda t: t.effect if t.is_level else abs(t.effect))


def _is_age(trait: Trait, vocabulary: Vocabulary) -> bool:
    return not trait.is_level and vocabulary.kind(trait.column) in ("age", "birth year")


def _top_two(profile: ProfileStats, vocabulary: Vocabulary, segment: int, trait: Trait) -> str | None:
    """A rating in words, by the share of its answers that are in the top two boxes."""
    column = trait.column
    if not (trait.is_level and len(vocabulary.columns[column].scale) > 3):
        return None
    boxes = [profile.peers.get((column, level), {}).get(segment) for level in vocabulary.levels(column)]
    shares = np.array([(box.share, box.overall_share) if box else (0, 0) for box in boxes])
    own, everyone = shares[-2:].sum(axis=0) / shares.sum(axis=0)
    if not abs(own - everyone) >= NOTABLE_SHARE:
        return None
    said = f"{percent(own)} say {vocabulary.top_two(column)} on {vocabulary.item(column, vocabulary.phrase(column))}"
    return f"{'only ' if own < min(everyone, 0.5) else ''}{said} ({percent(everyone)} overall)"


def _stated(trait: Trait, vocabulary: Vocabulary) -> str:
    return clause(trait, vocabulary) + _figure(trait, vocabulary)


def _figure(trait: Trait, vocabulary: Vocabulary) -> str:
    """The median, unless it is everyone's too, as in a column that is mostly zeros. A rating's is too coarse."""
    if trait.is_level:
        return ""
    if scale := vocabulary.columns[trait.column].scale:
        own, everyone = (vocabulary.mean(trait.column, mean) for mean in (trait.mean, trait.overall_mean))
        return f" (mean {own} out of {scale[-1]}, against {everyone} overall)"
    tied = trait.direction and trait.median == trait.overall_median and trait.mean != trait.median
    mean = float(f"{trait.mean:.2g}") if abs(trait.mean) < 1 else trait.mean
    figure = vocabulary.figure(trait.column, mean if tied else trait.median)
    if vocabulary.rfm and trait.column == "recency" and trait.direction and not trait.leaning and figure[-1].isdigit():
        figure += " days ago"
    return f" ({'averaging' if tied else 'typically'} {figure})"


def _across_the_board(numbers: list[Trait]) -> Iterator[str]:
    for direction, word in ((1, "Higher"), (-1, "Lower")):
        count = sum(trait.direction == direction and not trait.leaning for trait in numbers)
        if count > max(len(numbers) / 2, MOST_TRAITS + 1):
            yield f"{word} on {out_of(count, len(numbers))} measures."


def _codes(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> Iterator[str]:
    shares = {column: counts[segment] / profile.sizes[segment] for column, counts in profile.coded.items()}
    # A code that nearly every row has is no trait of one segment.
    usual = {column: counts.sum() / profile.rows for column, counts in profile.coded.items()}
    telling = [name for name in shares if shares[name] > max(0.5, usual[name] + 0.1)]
    for column in [name for name in profile.columns(builds=True) if name in telling][:MOST_TRAITS]:
        yield f"{vocabulary.bare[column]} is {vocabulary.coded(column)}, not measured, for {percent(shares[column])}."


def _on_value(profile: ProfileStats, vocabulary: Vocabulary, segment: int, value: str | None) -> str | None:
    if not value or profile.value_shares is None:
        return None
    share, worth = profile.shares[segment], profile.value_shares[segment]
    fact = f"These {percent(share)} of {vocabulary.noun} bring {percent(worth)} of {vocabulary.phrase(value)}."
    if worth >= LOPSIDED * share:
        return f"{fact} What keeps them, and what would losing some cost?"
    if worth <= share / LOPSIDED:
        return f"{fact} Is there room to grow, or should they cost less to serve?"
    return None


def _on_combination(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> str | None:
    """Two traits that do not usually go together."""
    told = telling(profile, vocabulary, segment, builds=True)
    numbers = [trait for trait in told if not trait.is_level and not _is_age(trait, vocabulary)]
    for first, second in combinations(numbers[:MOST_TRAITS], 2):
        if accord(profile, first, second) < AT_ODDS:
            return f"What explains the combination: {clause(first, vocabulary)}, yet {clause(second, vocabulary)}?"
    return None


def _on_outcome(profile: ProfileStats, vocabulary: Vocabulary, segment: int, value: str | None) -> str | None:
    """The largest difference in a column that only describes the segments."""
    told = telling(profile, vocabulary, segment, builds=False)
    large = (trait for trait in told if not trait.is_level or abs(trait.share - trait.overall_share) >= NOTABLE_SHARE)
    trait = next(large, None)
    if trait is None or trait.column == value or trait.leaning:
        return None
    if trait.is_level:
        subject = f"{quoted(vocabulary.level(trait.column, trait.level))} holds for"
        own, everyone = percent(trait.share), percent(trait.overall_share)
    else:
        subject = f"{vocabulary.bare[trait.column]} averages"
        own, everyone = (vocabulary.figure(trait.column, mean) for mean in (trait.mean, trait.overall_mean))
    return f"{subject} {own} here against {everyone} overall, yet did not build the segments. What lies behind that?"


def _on_neighbour(profile: ProfileStats, vocabulary: Vocabulary, segment: int, names: Mapping[int, str]) -> str | None:
    """The most similar other segment, and what most separates the two."""
    ours = {(trait.column, trait.level): trait for trait in profile.traits[segment] if trait.builds}
    pairs = {
        other: [(ours[trait.column, trait.level], trait) for trait in traits if (trait.column, trait.level) in ours]
        for other, traits in profile.traits.items()
        if other != segment and other not in profile.withheld
    }
    if len(pairs) < 2 or not all(pairs.values()):
        return None

    def distance(pair: tuple[Trait, Trait]) -> float:
        return (pair[0].effect - pair[1].effect) ** 2

    nearest = min(pairs, key=lambda other: sum(map(distance, pairs[other])))
    own, theirs = max(pairs[nearest], key=distance)
    label = vocabulary.item(own.column, vocabulary.phrase(own.column))
    if own.is_level:
        detail = f"{vocabulary.answer(own.column, own.level)}: {percent(own.share)} against {percent(theirs.share)}"
    elif vocabulary.columns[own.column].scale:
        detail = "averaging " + " against ".join(vocabulary.mean(own.column, trait.mean) for trait in (own, theirs))
    elif own.median != theirs.median:
        here, there = (vocabulary.figure(own.column, trait.median) for trait in (own, theirs))
        detail = f"typically {here} against {there}"
    else:
        return None
    return (
        f"Their closest neighbour, {quoted(names[nearest])}, differs most in {label} "
        f"({detail}). Does that call for different treatment?"
    )


def describe_rule(rule: SegmentRule, vocabulary: Vocabulary) -> str:
    """One sentence: the rule, and how it did on rows that had no part in making it."""
    found, members, picked = rule.found, rule.members, rule.picked
    if not rule.tested:
        return f"Too few {vocabulary.noun} to make a rule and test it."
    if not rule.works:
        return "No simple rule picks them out reliably."
    if members < COUNTED_BELOW or found in (members, picked):
        share = "all" if found == members else f"{found:,} of the"
        strays = picked - found
        wrong = f"{strays:,} who {agreeing(strays, 'does', 'do')} not belong" if strays else "no others"
        outcome = f"finds {share} {members:,} set aside for a test, and picks {wrong}"
    else:
        recall, precision = percent(rule.recall), percent(rule.precision)
        outcome = f"finds {recall} of them, and {precision} of those it picks belong"
    return f"{describe_conditions(rule.conditions, vocabulary)}: {outcome}."


def describe_conditions(conditions: tuple[Condition, ...], vocabulary: Vocabulary) -> str:
    clauses = [_levels(own, vocabulary) if isinstance(own, Among) else _range(own, vocabulary) for own in conditions]
    joint = ", and " if any(" but " in clause or " or " in clause for clause in clauses[:-1]) else " and "
    return capital(joint.join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]])))


def _range(condition: Range, vocabulary: Vocabulary) -> str:
    column, low, high = condition.column, condition.above, condition.up_to
    words = ("after", "no later than") if condition.date else ("above", "at most")
    limits = [
        f"{word} {_limit(condition, limit, vocabulary)}"
        for word, limit in zip(words, (low, high), strict=True)
        if limit is not None
    ]
    if low is None and not condition.date and high == vocabulary.least(column):
        limits = [limits[0].replace("at most", "exactly")]
    codes = pd.DataFrame({column: vocabulary.codes.get(column, ())})
    also = ["blank"] if condition.blank else []
    if len(codes) and condition.holds(codes).all():
        also.append(vocabulary.coded(column))
    rated = " rated" if vocabulary.kind(column) == "rating" else ""
    clause = f"{vocabulary.item(column, vocabulary.phrase(column))}{rated} {' but '.join(limits)}"
    return f"{clause} (or {' or '.join(also)})" if also else clause


def _limit(condition: Range, value: float, vocabulary: Vocabulary) -> str:
    """Every digit: the rule that is read must be the rule that was tested."""
    if condition.date:
        return str(np.datetime64(int(value), "D"))
    return vocabulary.exact(condition.column, value)


def _levels(condition: Among, vocabulary: Vocabulary) -> str:
    named = " or ".join(quoted(vocabulary.answer(condition.column, level)) for level in condition.levels)
    if condition.column in vocabulary.checklist and not condition.negated and len(condition.levels) == 1:
        return f"{named[1:-1]} to {vocabulary.item(condition.column, vocabulary.phrase(condition.column))}"
    return f"{vocabulary.phrase(condition.column)} {'other than' if condition.negated else 'is'} {named}"
