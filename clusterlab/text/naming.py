"""What sets a segment apart, in words, and the short name made from that."""

from collections import Counter
from collections.abc import Mapping

from clusterlab.analysis.profile import ProfileStats, Trait
from clusterlab.core.wording import capital, percent, quoted
from clusterlab.io.casting import NO
from clusterlab.text.vocabulary import RFM_LABELS, Vocabulary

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

USUAL_LENGTH, LONGEST, TERSE = 44, 66, 10  # characters
MOST_TRAITS = 3
FAINT, STRONG = 0.6, 1.5  # a second trait is faint below this share of the first one's effect, or of a strong one
SELDOM = 0.25
# By kind of measure, the words for low, middling and high.
ADJECTIVES = {
    "age": ("younger", "", "older"),
    "birth year": ("older", "", "younger"),
    "recency": ("recent", "", "not recent"),
    "frequency": ("infrequent", "occasional", "frequent"),
    "monetary": ("low spend", "mid spend", "high spend"),
}


def telling(profile: ProfileStats, vocabulary: Vocabulary, segment: int, *, builds: bool) -> list[Trait]:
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


def accord(profile: ProfileStats, first: Trait, second: Trait) -> float:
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


def names(profile: ProfileStats, vocabulary: Vocabulary, given: Mapping[int, str]) -> dict[int, str]:
    """The analyst's names where `given`, and otherwise the shortest description that is unlike the others."""
    options = {segment: _options(profile, vocabulary, segment) for segment in profile.traits}
    options |= {segment: [name] for segment, name in given.items()}
    shortest = _shortest_unlike(options)
    named = dict(given)
    for segment in sorted(shortest.keys() - given.keys()):
        namesakes = [other for other, name in shortest.items() if name.casefold() == shortest[segment].casefold()]
        name = shortest[segment]
        if len(namesakes) > 1:
            name += f" ({_difference(profile, vocabulary, namesakes)[segment]})"
        while name.casefold() in map(str.casefold, named.values()):
            name += " (other)"
        named[segment] = name
    return dict(sorted(named.items()))


def _shortest_unlike(options: dict[int, list[str]]) -> dict[int, str]:
    """Segments whose names clash all move on to their next option, while they have one."""
    while True:
        uses = Counter(own[0].casefold() for own in options.values())
        clashing = [own for own in options.values() if uses[own[0].casefold()] > 1 and len(own) > 1]
        if not clashing:
            return {segment: own[0] for segment, own in options.items()}
        for own in clashing:
            own.pop(0)


def _options(profile: ProfileStats, vocabulary: Vocabulary, segment: int) -> list[str]:
    """The names that would do, shortest first."""
    if terms := profile.terms.get(segment):
        return [capital(", ".join(terms[:count])) for count in (2, 3, 4)]
    building = [trait for trait in profile.traits[segment] if trait.builds]
    columns = profile.columns(builds=True)
    if vocabulary.rfm and len(columns) == len(RFM_LABELS):
        words = [ADJECTIVES[trait.column][1 if trait.leaning else 1 + trait.direction] for trait in building]
        return [capital(", ".join(filter(None, words)))]

    told = telling(profile, vocabulary, segment, builds=True)
    own = [trait for trait in told if not trait.is_level or trait.share > 0.5 or trait.direction < 0]
    if not own:
        if profile.columns(builds=True, numbers=True):
            return ["Middle of the range"]
        return [f"More often {_name(told[:1], vocabulary)}" if told else "Mixed"]

    faint = FAINT * min(abs(own[0].effect), STRONG)
    fewest = 2 if len(own) > 1 and abs(own[1].effect) >= faint else 1
    counts = range(fewest, min(len(own), MOST_TRAITS) + 1)
    options = [_name(in_column_order(own[:count]), vocabulary) for count in counts]
    if len(options[0]) > USUAL_LENGTH:
        options.insert(0, _name(own[:1], vocabulary))
    alone = {trait.column for trait in building if trait.direction} == {own[0].column}
    if alone and len(columns) > 1 and len(options[0]) < TERSE:
        options = [f"{options[0]}, otherwise typical"]
    return [capital(option) for option in options if option == options[0] or len(option) <= LONGEST]


def _name(traits: list[Trait], vocabulary: Vocabulary) -> str:
    """Neighbours share an adjective, and a last word too: "high bill and flipper length"."""
    parts: list[str] = []
    previous = ""
    for trait in traits:
        adjective, label = _words(trait, vocabulary)
        if adjective == previous and adjective in ("high", "low"):
            if " " in label and label[-1].isalpha() and parts[-1].count(" ") > 1:
                parts[-1] = parts[-1].removesuffix(f" {label.split()[-1]}")
            parts[-1] += f" and {label}"
        else:
            parts.append(f"{adjective} {label}" if adjective else label)
        previous = adjective
    return ", ".join(parts)


def _words(trait: Trait, vocabulary: Vocabulary) -> tuple[str, str]:
    """An adjective, if the trait takes one, and the rest."""
    label, high, kind = vocabulary.brief[trait.column], trait.direction > 0, vocabulary.kind(trait.column)
    if trait.column in vocabulary.flags:
        if high:
            return "", label
        return "less often" if trait.share >= SELDOM else "seldom" if trait.share else "never", label
    if trait.is_level:
        if vocabulary.speaks_for_itself(trait.column, trait.level):
            return "", trait.level
        return "", f"{label}: {trait.level}" if len(trait.level) > 3 else f"{label} {trait.level}"
    if trait.leaning or kind == "time":
        return "", standing(trait, label)
    if kind:
        return "", ADJECTIVES[kind][1 + trait.direction]
    if high:
        return "high", label
    return "no" if trait.low == trait.high == trait.mean == 0 else "low", label


def _difference(profile: ProfileStats, vocabulary: Vocabulary, namesakes: list[int]) -> dict[int, str]:
    """Segments with the same traits differ in degree: give the figure on which they differ most."""
    table = profile.table
    numbers = table[table["segment"].isin(namesakes) & table["level"].isna() & table["builds"]]
    spread = numbers.groupby("column")["effect"].std().dropna()
    for column in spread.sort_values(ascending=False).index:
        medians = numbers[numbers["column"] == column].set_index("segment")["median"]
        figures = {segment: vocabulary.amount(column, median) for segment, median in medians.items()}
        if len(set(figures.values())) == len(namesakes):
            return {segment: f"{vocabulary.phrase(column)} about {figure}" for segment, figure in figures.items()}
    return {segment: str(place) for place, segment in enumerate(namesakes, 1)}
