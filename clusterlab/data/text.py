"""Free text as coordinates, and the words that set a segment apart.

TF-IDF and a truncated SVD place the texts (latent semantic analysis). Each word is then moved to the centroid of
the texts that use it, and a text is the direction of the sum of its words. That second pass quietens words used on
every subject, and brings together short texts that share no word but keep the same company.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import PrepareOptions
from clusterlab.core.types import Labels, Matrix
from clusterlab.core.wording import counted
from clusterlab.data.categories import Places, signed
from clusterlab.data.dataset import Column
from clusterlab.data.encoder import Encoder, Positive, Step, factor
from clusterlab.io.casting import as_text, fold

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go by pairs of characters
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+(?:\+\+|#)?")
PRIVATE = re.compile(r"[^\s@]{1,64}@\S+|https?://\S+|\w{0,20}\d{4}\w*")  # addresses and reference numbers
SUFFIX = re.compile(r"(?<=[a-z]{3})(?:ing|ed|(?<!s)s)$")
FUNCTION_WORDS = """
    about above after again all also am an and any anything are aren as at be because been before being below between
    both but by can cannot could couldn did didn do does doesn doing don down during each else ever every few for from
    further get gets getting got had has hasn have haven having he her here hers him his how however if in into is isn
    it its itself just let ll may me might more most much must my myself no nor not now of off on once one only onto or
    other our ours out over own per please re same shall she should so some something still such than that the their
    them then there these they this those through to too under until up upon us ve very via was wasn we well were what
    when where whether which while who whom whose why will with within without won would yet you your yours
    aber auch auf aus bei das dem den der des ein eine einen für ich ist mit nicht sehr sich sie sind und von wir zu
    au avec ce dans de du en est et il je la le les mais ne nous pas pour que qui sur très un une vous
    al como con del el es las lo los mi muy para pero por se su una che di non um uma não het een niet van
"""
COMMON = frozenset(FUNCTION_WORDS.split())

SAMPLE = 50_000
TERMS = 4_000
AXES = 64
SHRINKAGE = 5  # imaginary texts at the overall centroid, so that a rare word says little


class TextStep(Step):
    """A text's coordinates are the sum of those of its distinct terms, scaled to a length of `weight`."""

    terms: Places
    weight: Positive = 1.0

    @property
    def width(self) -> int:
        return len(next(iter(self.terms.values())))

    def embed(self, texts: pd.Series) -> Matrix:
        from sklearn.feature_extraction.text import CountVectorizer

        codes, distinct = pd.factorize(as_text(texts).fillna(""))
        used = CountVectorizer(analyzer=stems, vocabulary=list(self.terms)).transform(distinct)
        return (self.weight * _unit(used @ np.array(list(self.terms.values()))))[codes]


class TextEncoder(Encoder[TextStep]):
    roles = ("text",)

    @classmethod
    def fit(
        cls, table: pd.DataFrame, columns: list[Column], options: PrepareOptions, earlier: Sequence[Encoder]
    ) -> tuple[Self, list[Column]]:
        return cls(tuple(_fit_terms(table[column.name], factor(column)) for column in columns)), columns

    def transform(self, table: pd.DataFrame, batch: int) -> Iterator[Matrix]:
        embedded = [step.embed(table[step.column]) for step in self]
        for start in range(0, len(table), batch):
            yield np.hstack([own[start : start + batch] for own in embedded])

    def describe(self, table: pd.DataFrame, columns: list[Column], options: PrepareOptions) -> Iterator[str]:
        for step in self:
            yield (
                f"Each entry in the column {step.column} was placed by the words it uses, "
                f"out of {counted(len(step.terms), 'word')}, so that texts on one subject lie together."
            )


def _fit_terms(texts: pd.Series, weight: float) -> TextStep:
    from scipy.sparse.linalg import svds
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    # A text counts once, or a form letter would outvote everything and its every word would be stored.
    documents = texts.dropna().iloc[:SAMPLE].unique()
    counter = CountVectorizer(analyzer=stems, min_df=2 if len(documents) < 1000 else 3)
    too_few = ClusterlabError(f"The texts in column {texts.name!r} share too few words to compare. Use other features.")
    try:
        used = counter.fit_transform(documents)
    except ValueError:  # no word is common enough
        raise too_few from None
    if min(used.shape) < 3:
        raise too_few
    commonest = np.argsort(-used.getnnz(axis=0), kind="stable")[:TERMS]
    used, terms = used[:, commonest].sorted_indices(), counter.get_feature_names_out()[commonest]
    weighted = TfidfTransformer(smooth_idf=False).fit_transform(used)
    count = min(AXES, max(2, min(len(terms) // 3, len(documents) // 10)))
    if min(weighted.shape) <= 4 * AXES:
        axes = np.linalg.svd(weighted.toarray(), full_matrices=False)[2][:count]
    else:
        axes = svds(weighted, count, v0=np.random.RandomState(0).normal(size=min(weighted.shape)))[2][::-1]
    places = _unit(weighted @ signed(axes.T))
    centroids = used.T @ (places - places.mean(axis=0)) / (used.getnnz(axis=0)[:, None] + SHRINKAGE)
    return TextStep(
        column=str(texts.name), terms=dict(zip(terms, centroids.round(4).tolist(), strict=True)), weight=weight
    )


def distinguishing_terms(texts: pd.Series, labels: Labels, count: int = 8) -> dict[int, list[str]]:
    """For each segment, the words that most outnumber what the other texts would lead one to expect."""
    labels = np.asarray(labels)
    rows = pd.DataFrame({"text": as_text(texts).to_numpy(), "segment": labels}).iloc[:SAMPLE].dropna().drop_duplicates()
    spellings: Counter[str] = Counter()
    inside: dict[int, Counter[str]] = {int(segment): Counter() for segment in np.unique(labels)}
    for text, segment in zip(rows["text"], rows["segment"], strict=True):
        found = words(text)
        spellings.update(found)
        inside[segment].update(set(map(stem, found)))
    usual = {stem(word): word for word in sorted(spellings, key=lambda word: (spellings[word], word))}
    overall, sizes = sum(inside.values(), Counter[str]()), rows["segment"].value_counts()

    def leading(segment: int) -> list[str]:
        size, merits = int(sizes.get(segment, 0)), {}
        for term, times in inside[segment].items():
            share, elsewhere = times / size, (overall[term] - times + 0.5) / (len(rows) - size + 1)
            if times >= 2 and share > 2 * elsewhere:
                merits[usual[term]] = share * np.log(share / elsewhere)
        return sorted(merits, key=lambda word: (-merits[word], word))[:count]

    return {segment: leading(segment) for segment in inside if segment >= 0}


def _unit(vectors: Matrix) -> Matrix:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def words(text: str) -> set[str]:
    """Those that could say what the text is about."""
    found: set[str] = set()
    for word in WORD.findall(PRIVATE.sub(" ", fold(text))):
        if word[0] >= "\u0e00" and re.match(f"[{UNSPACED}]", word):
            found.update(word[start : start + 2] for start in range(max(1, len(word) - 1)))
        elif len(word) > 1 and not word.isdigit():
            found.add(word)
    return found - COMMON


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """What charge, charges, charged and charging share."""
    root = SUFFIX.sub("", word)
    return root.removesuffix("e") if len(root) > 3 else root


def stems(text: str) -> set[str]:
    return set(map(stem, words(text)))
