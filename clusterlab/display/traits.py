"""Which of a segment's traits are worth telling, and the words for one."""

from clusterlab.analysis.profile import Profile
from clusterlab.analysis.traits import Trait
from clusterlab.core.wording import percent, quoted
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.io.casting import NO

CONSIDERED, MOST_TOLD = 40, 6
LARGE_EFFECT = 2.0  # beyond this, a larger effect is no more telling
SAME_THING = 0.7  # how much of a trait's interest is lost by being fully correlated with one already told
SECOND_BEST = 0.85  # the discount for a trait that another segment has more of, or whose label is long or unfamiliar
SHORT_LABEL = 22  # characters
QUESTION_WORDS = 4  # a label of this many words is quoted, as a survey question would be
FAMILIAR = {"income", "salary", "spend", "spending", "revenue", "sales", "profit", "balance", "purchases", "orders"}
# By kind of measure, the words for low and high.
COMPARATIVES = {
    "age": ("younger", "older"),
    "birth year": ("older", "younger"),
    "recency": ("more recently active", "less recently active"),
    "frequency": ("fewer purchases", "more purchases"),
    "monetary": ("lower spend", "higher spend"),
}


def telling(profile: Profile, vocabulary: Vocabulary, segment: int, *, builds: bool) -> list[Trait]:
    """What sets a segment apart, most telling first, without saying one thing twice."""
    own = [trait for trait in profile.traits[segment] if trait.builds == builds and _worth_saying(trait, vocabulary)]
    left = sorted(own, key=lambda trait: -abs(trait.effect))[:CONSIDERED]
    told: list[Trait] = []

    def interest(trait: Trait) -> float:
        echo = max([0, *(accord(profile, trait, other) for other in told)])
        label = vocabulary.brief[trait.column]
        flaws = sum([not trait.extreme, len(label) > SHORT_LABEL, label.casefold() not in FAMILIAR])
        return min(abs(trait.effect), LARGE_EFFECT) * (1 - SAME_THING * echo) * SECOND_BEST**flaws

    while left and len(told) < MOST_TOLD:
        told.append(max(left, key=interest))
        left = [trait for trait in left if trait.column != told[-1].column]
    return told


def accord(profile: Profile, first: Trait, second: Trait) -> float:
    """Positive when two numbers' traits go together in the whole population too, negative when they are at odds."""
    if first.is_level or second.is_level:
        return 0
    return first.direction * second.direction * profile.correlation.at[first.column, second.column]


def in_column_order(traits: list[Trait]) -> list[Trait]:
    """So that all segments are described alike."""
    return sorted(traits, key=lambda trait: trait.place)


def clause(trait: Trait, vocabulary: Vocabulary) -> str:
    """Such as "lower income" or "mostly channel “Online” (80%)"."""
    label, high = vocabulary.phrase(trait.column), trait.direction > 0
    if trait.column in vocabulary.flags:
        how = {0.0: "never", 1.0: "always"}.get(trait.share, "more often" if high else "less often")
        return f"{how} {quoted(label)} ({percent(trait.share)})"
    if trait.is_level:
        what = f"{label} {quoted(trait.level)}"
        if len(label.split()) >= QUESTION_WORDS:
            what = f"{quoted(trait.level)} on {quoted(vocabulary.bare[trait.column])}"
        how = "always" if trait.share == 1 else "mostly" if trait.share > 0.5 else "more often"
        return f"{how} {what} ({percent(trait.share)})"
    kind = vocabulary.kind(trait.column)
    if trait.leaning or kind == "time":
        return standing(trait, label)
    return COMPARATIVES[kind][high] if kind else f"{'higher' if high else 'lower'} {label}"


def standing(trait: Trait, label: str) -> str:
    """The words for a leaning trait or one in time, which are the same in a name and in a sentence."""
    if trait.leaning:
        return f"{'above' if trait.direction > 0 else 'below'}-median {label}"
    when = "later" if trait.direction > 0 else "earlier"
    is_verb = label.endswith("ed") and " " not in label  # "joined later", but "later order date"
    return f"{label} {when}" if is_verb else f"{when} {label}"


def _worth_saying(trait: Trait, vocabulary: Vocabulary) -> bool:
    """Of a category say what a segment is, not what it is not; of a yes/no column speak of the yes."""
    if trait.column in vocabulary.flags:
        return bool(trait.direction) and trait.level.casefold() not in NO
    return trait.direction > 0 if trait.is_level else trait.direction != 0
