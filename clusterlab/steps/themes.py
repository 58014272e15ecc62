"""Many topics, shown as a few themes."""

from dataclasses import replace

from clusterlab.analysis.topics import themes
from clusterlab.core.wording import capital, listed, percent, quoted
from clusterlab.data.text import stems
from clusterlab.steps.solution import Solution

MOST_NAMING, MOST_LISTED = 3, 4


def of(solution: Solution) -> Solution | None:
    """The themes as segments, if there are many topics. One that no word is common to goes by its largest topics."""
    if (choice := themes(solution.fits, solution.choice)) is None:
        return None
    merged, names = Solution(solution.context, choice), dict[int, str]()
    for theme, topics in topics_in(solution, merged).items():
        if merged.profile.topics[theme].is_mixed:
            leading = (own.naming[0].words for topic in topics if (own := solution.profile.topics[topic]).naming)
            words: list[str] = []
            for term in leading:
                words += [term] * stems(term).isdisjoint(stems(" ".join(words)))
            name = capital(", ".join(words[:MOST_NAMING])) + " and more" * (len(topics) > len(words[:MOST_NAMING]))
            names |= {theme: name} if words[1:] and name not in names.values() else {}
    return replace(merged, given=names)


def topics_in(solution: Solution, merged: Solution) -> dict[int, list[int]]:
    """By theme, its topics; the largest first, of both."""
    home = dict(zip(solution.choice.numbers, merged.choice.numbers, strict=True))
    largest = solution.profile.shares.sort_values(ascending=False, kind="stable").index
    return {theme: [topic for topic in largest if home[topic] == theme] for theme in sorted(set(home.values()))}


def sentence(solution: Solution, topics: list[int]) -> str:
    named = (f"{quoted(solution.names[topic])} ({percent(solution.profile.shares[topic])})" for topic in topics)
    return f"{'Topics' if topics[1:] else 'One topic'}: {listed(named, MOST_LISTED)}."
