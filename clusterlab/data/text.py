"""Free text as coordinates: by its words, or by a pretrained sentence model.

TF-IDF and a truncated SVD place the texts (latent semantic analysis). Each word is then moved to the centroid of
the texts that use it, and a text is the direction of the sum of its words. That second pass quietens words used on
every subject, and brings together short texts that share no word but keep the same company.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import PrepareOptions
from clusterlab.core.types import Matrix, Rows
from clusterlab.core.wording import counted
from clusterlab.data.categories import Coordinates, Places, signed
from clusterlab.data.dataset import Column
from clusterlab.data.encoder import Encoder, Positive, Step, factor
from clusterlab.data.privacy import FEWEST, headcount
from clusterlab.data.sentences import vectors
from clusterlab.io.casting import as_text, fold

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go by pairs of characters
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+(?:\+\+|#)?")
PRIVATE = re.compile(r"[^\s@]{1,64}@\S+|https?://\S+|\w{0,20}\d{4}\w*")  # addresses and reference numbers
CLAUSE = re.compile(r"[\w '’-]+")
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
LANGUAGES = """
    der und die ab alle allem als am an beim bereits bis da damit dann dass diese diesem dieser dieses doch durch einem
    einer eines er gegen gibt habe haben hat hatte ihr ihre im immer kann kein keine können man mehr mein meine mich mir
    muss nach noch nun nur ob oder ohne schon sei sein seine seinem seinen seiner seit selbst soll sollen trotz um uns
    unter viel vom vor war waren während wegen weil wenn wer werden wie wieder wird worden wurde wurden zum zur über;
    les et aux avait ces cette comme elle été être fait ils leur ma mes moi mon ont ou par plus sa sans ses son sont;
    el los cuando desde donde ella esta este está fue han hay más nos porque sin sobre son sus también tengo todo ya
"""
PARTICLES = frozenset({"up", "down", "out", "off"})

SAMPLE = 50_000
TERMS = 4_000
AXES = 64
SHRINKAGE = 5  # imaginary texts at the overall centroid, so that a rare word says little
PROBE = "The parcel came two days late, so I asked for my money back."
SAME_MODEL = 0.05  # how far its vector may move; rounding and half precision move it less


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


class SentenceStep(Step):
    """A text's coordinates are (its vector from `model` - centre) @ axes.T, scaled to a length of `weight`."""

    model: str = Field(min_length=1)  # its name on huggingface.co, or its folder
    probe: Coordinates  # its vector for one fixed sentence, since what a name stands for can change
    centre: Coordinates
    axes: tuple[Coordinates, ...] = Field(min_length=1)
    weight: Positive = 1.0

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if len({len(own) for own in (self.probe, self.centre, *self.axes)}) > 1:
            raise ValueError("expected vectors of one length")
        return self

    @property
    def width(self) -> int:
        return len(self.axes)

    def embed(self, texts: pd.Series) -> Matrix:
        codes, distinct = pd.factorize(as_text(texts).fillna(""))
        tidy = [" ".join(text.split()) for text in distinct]
        probe, *found = vectors(self.model, [PROBE, *(text or PROBE for text in tidy)])
        if len(probe) != len(self.probe) or np.linalg.norm(probe - self.probe) > SAME_MODEL:
            raise ClusterlabError(
                f"The sentence model {self.model!r} has changed since the segments were built. "
                "Put the earlier one back, or build the segments again."
            )
        X = _unit((np.reshape(found, (-1, len(probe))) - self.centre) @ np.array(self.axes).T)
        return (self.weight * X * np.array([bool(text) for text in tidy], bool)[:, None])[codes]


class TextEncoder(Encoder[TextStep | SentenceStep]):
    roles = ("text",)

    @classmethod
    def fit(
        cls, table: pd.DataFrame, columns: list[Column], options: PrepareOptions, earlier: Sequence[Encoder]
    ) -> tuple[Self, list[Column]]:
        steps = (
            _fit_sentences(table[c.name], c.embed, factor(c)) if c.embed else _fit_terms(table[c.name], factor(c))
            for c in columns
        )
        return cls(tuple(steps)), columns

    def transform(self, table: pd.DataFrame, batch: int) -> Iterator[Matrix]:
        embedded = [step.embed(table[step.column]) for step in self]
        for start in range(0, len(table), batch):
            yield np.hstack([own[start : start + batch] for own in embedded])

    def describe(self, table: pd.DataFrame, columns: list[Column], options: PrepareOptions) -> Iterator[str]:
        for step in self:
            if isinstance(step, SentenceStep):
                means = f"its meaning, according to the sentence model {PurePath(step.model).name}"
            else:
                means = f"the words it uses, out of {counted(len(step.terms), 'word')}"
            yield f"Each entry in the column {step.column} was placed by {means}, so that like texts lie together."


def _fit_terms(texts: pd.Series, weight: float) -> TextStep:
    from scipy.sparse.linalg import svds
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    # A text counts once, or a form letter would outvote everything and its every word would be stored.
    documents = texts.dropna().iloc[:SAMPLE].drop_duplicates()
    idle = set(map(stem, idle_words(documents.tolist())))
    counter = CountVectorizer(analyzer=lambda text: stems(text) - idle, min_df=FEWEST)
    too_few = ClusterlabError(
        f"The texts in column {texts.name!r} share too few words to compare: a word counts if {FEWEST} people "
        "use it. Name a sentence model with embed=, or use other features."
    )
    try:
        used = counter.fit_transform(documents)
    except ValueError:  # no word is common enough
        raise too_few from None
    commonest = np.argsort(-used.getnnz(axis=0), kind="stable")
    commonest = commonest[users(used, documents.index.to_numpy())[commonest] >= FEWEST][:TERMS]
    if len(commonest) < 3:
        raise too_few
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


def _fit_sentences(texts: pd.Series, model: str, weight: float) -> SentenceStep:
    documents = sorted({own for text in texts.dropna().iloc[:SAMPLE] if (own := " ".join(text.split()))})
    if len(documents) < FEWEST:
        raise ClusterlabError(f"Column {texts.name!r} has too few different texts to compare. Use other features.")
    X = vectors(model, documents)
    count = min(AXES, max(2, len(documents) // 10))
    axes = signed(np.linalg.eigh(np.cov(X.T))[1][:, ::-1][:, :count]).T
    stored = {"probe": vectors(model, [PROBE])[0], "centre": X.mean(axis=0), "axes": axes}
    rounded = {name: values.round(4).tolist() for name, values in stored.items()}
    return SentenceStep(column=str(texts.name), model=model, weight=weight, **rounded)


def users(used: Any, who: Rows) -> Rows:
    """How many people use each term, given a sparse matrix of shape (texts, terms) and the person behind each text."""
    texts, terms = used.nonzero()
    return headcount(terms, who[texts], used.shape[1])[:-1]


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


def phrases(text: str, idle: frozenset[str]) -> dict[tuple[str, ...], str]:
    """By their stems, its words that are not `idle`, and runs such as "top up" and "proof of identity"."""
    telling = words(text) - idle
    found: dict[tuple[str, ...], str] = {(stem(word),): word for word in sorted(telling)}
    for clause in CLAUSE.findall(PRIVATE.sub(".", fold(text))):
        tokens = clause.replace("-", " ").split()
        for run in (tokens[start : start + size] for size in (2, 3) for start in range(len(tokens) - size + 1)):
            if run[0] in telling and (run[-1] in telling or run[-1] in PARTICLES):
                found[tuple(map(stem, run))] = " ".join(run)
    return found


def idle_words(texts: Sequence[str]) -> frozenset[str]:
    """The further function words of the language that most texts are in: "die" and "war" mean more in English."""
    used = [set(WORD.findall(fold(text))) for text in texts[:500]]
    lists = (set(own.split()) for own in LANGUAGES.split(";"))
    return frozenset().union(*(own for own in lists if 2 * sum(not own.isdisjoint(one) for one in used) > len(used)))
