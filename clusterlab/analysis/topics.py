"""The words and phrases that set each segment apart, and the themes that many topics fall into."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, ward

from clusterlab.analysis.assignment import clusters
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.cache import cached
from clusterlab.core.types import Labels, Mask, Rows, Vector
from clusterlab.data.dataset import Dataset
from clusterlab.data.encoder import SAMPLE
from clusterlab.data.privacy import FEWEST, people
from clusterlab.data.text import idle_words, phrases, users

MOST_TERMS = 6
LIFT = 2  # a term must be this many times as common in a segment as elsewhere
OWN, COMMON = 4, 0.2  # and to name it, this many times, and in this share of its texts
PHRASE = 0.6  # a phrase stands for a word if it has this share of the word's uses
MOST_NAMING = 3
ROOT = 6  # letters; words that share so many, as "currency" and "currencies" do, say one thing
MOST_ALONE = 12  # of more topics, a reader needs themes
THEMES = range(3, 9)

# These help to place a text, but say nothing as a name.
VAGUE = frozenset({"need", "want", "like", "know", "think", "tried", "make", "made", "take", "help", "see", "many"})

Key = tuple[str, ...]  # a term's stems


@dataclass(frozen=True)
class Term:
    words: str
    share: float  # of the segment's texts


@dataclass(frozen=True)
class Topic:
    """Each term is used by at least five people in the segment."""

    terms: tuple[Term, ...]  # the most telling first
    naming: tuple[Term, ...]  # those that are common and particular enough for a name
    covered: float  # the share of its texts that have any of those

    @property
    def is_mixed(self) -> bool:
        """A name must be true of half the texts."""
        return self.covered < 0.5


def texts_of(dataset: Dataset) -> pd.Series | None:
    """The texts that build the segments, or else those beside a vector that does."""
    names = dataset.names(use="builds", role="text")
    if not names and any(column.form == "vector" for column in dataset.building):
        names = dataset.names(use="describes", role="text")
    columns = [dataset.table[name] for name in names]
    return columns[0].str.cat(columns[1:], sep=". ", na_rep="") if columns[1:] else next(iter(columns), None)


def topics(fits: Fits, choice: Choice) -> dict[int, Topic]:
    """By segment; empty if there is no text to go by."""
    dataset = fits.view(choice.spec).dataset
    if (texts := texts_of(dataset)) is None:
        return {}
    labels = choice.relabel(clusters(fits, choice.spec))
    return distinguishing(texts.iloc[:SAMPLE], labels[:SAMPLE], dataset.weights[:SAMPLE], people(dataset)[:SAMPLE])


def distinguishing(texts: pd.Series, labels: Labels, weights: Vector, who: Rows) -> dict[int, Topic]:
    """The terms whose share of a segment's texts most exceeds that of the others, by relative entropy."""
    from sklearn.feature_extraction import DictVectorizer

    idle = idle_words(texts.dropna().tolist()) | VAGUE
    found = [phrases(text, idle) for text in texts.fillna("")]
    uses = {(person, pair) for person, own in zip(who.tolist(), found, strict=True) for pair in own.items()}
    spellings = Counter(pair for _, pair in uses)
    usual = {key: spelt for (key, spelt), times in sorted(spellings.items(), key=_rarest) if times >= FEWEST}
    keys = {spelt: key for key, spelt in usual.items()}
    counter = DictVectorizer()
    used = counter.fit_transform([{"": 0} | {usual[key]: 1 for key in own if key in usual} for own in found])
    names = counter.feature_names_

    def topic(members: Mask) -> Topic:
        inside, outside = weights * members, weights * ~members
        share, elsewhere = inside @ used / (inside.sum() or 1), outside @ used / (outside.sum() or 1)
        lift = share / (elsewhere + 0.5 / (len(members) - members.sum() + 1))
        fit = np.flatnonzero((users(used[members], who[members]) >= FEWEST) & (lift > LIFT)).tolist()
        ranked = sorted(fit, key=lambda at: (-share[at] * math.log(lift[at]), names[at]))
        chosen = _unlike({at: tuple(own[:ROOT] for own in keys[names[at]]) for at in ranked}, share)
        terms = {at: Term(names[at], float(share[at])) for at in chosen}
        naming = [at for at in chosen if share[at] >= COMMON and lift[at] >= OWN][:MOST_NAMING]
        covered = inside @ (used[:, naming].sum(axis=1) > 0) / (inside.sum() or 1)
        return Topic(tuple(terms.values()), tuple(terms[at] for at in naming), float(covered.item()))

    return {int(segment): topic(labels == segment) for segment in np.unique(labels) if segment >= 0}


def _rarest(item: tuple[tuple[Key, str], int]) -> tuple[int, str]:
    return item[1], item[0][1]


def _unlike(ranked: dict[int, Key], share: Vector) -> list[int]:
    """The leading terms that repeat no word, each as the longest phrase that most of its uses are in."""
    chosen: list[int] = []
    told: set[str] = set()
    for at, key in ranked.items():
        if len(chosen) < MOST_TERMS and told.isdisjoint(key):
            wider = (
                other
                for other, own in ranked.items()
                if share[other] >= PHRASE * share[at] and set(key) <= set(own) and told.isdisjoint(own)
            )
            chosen.append(max(wider, key=lambda other: len(ranked[other])))
            told.update(ranked[chosen[-1]])
    return chosen


@cached
def themes(fits: Fits, choice: Choice) -> Choice | None:
    """Many topics, merged into a few themes by Ward's linkage of their directions. The largest theme is number 0."""
    labels, X = fits.labels(choice), fits.sample(choice.spec).points.X
    segments = sorted(set(choice.numbers))
    if len(segments) <= MOST_ALONE or not fits.views.is_text:
        return None
    from sklearn.metrics import silhouette_score
    from sklearn.preprocessing import normalize

    centres = np.array([X[labels == segment].mean(axis=0) for segment in segments]) - X.mean(axis=0)
    centres = normalize(centres)
    cuts = cut_tree(ward(centres), [count for count in THEMES if count <= len(segments) / 2]).T
    found = max(cuts, key=lambda cut: silhouette_score(centres, cut))
    sizes = np.bincount(found, [np.sum(labels == segment) for segment in segments])
    theme = dict(zip(segments, np.argsort(np.argsort(-sizes, kind="stable"))[found].tolist(), strict=True))
    return replace(choice, numbers=tuple(theme[number] for number in choice.numbers), issued=0)
