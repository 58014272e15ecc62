"""The first screen of a report, and its account of the data and the method."""

from collections.abc import Sequence
from importlib.metadata import version

import pandas as pd

from clusterlab.algorithms import Algorithm
from clusterlab.analysis.profile import Profile
from clusterlab.core.types import Fit
from clusterlab.core.wording import agreeing, capital, listed, out_of
from clusterlab.data.dataset import Features
from clusterlab.display.html import cell
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

USES = {"builds": "builds the segments", "describes": "describes them", "unused": "not used"}


def headline(kind: str, profile: Profile, vocabulary: Vocabulary) -> str:
    who, k = f"The {vocabulary.count(profile.rows)}", len(profile.sizes)
    return {
        "natural": f"{who} fall into {k} distinct segments",
        "reproducible": f"{who} can be divided into {k} repeatable segments",
        "arbitrary": f"{who} can be cut into {k} segments, but only as a convenience",
    }[kind]


def basis(features: Features, vocabulary: Vocabulary) -> str:
    built = f"Built from {listed((vocabulary.phrase(name) for name in features.names(use='builds')), 5)}."
    key = f" Higher and lower are against all {vocabulary.noun}; a typical figure is the segment's middle value."
    return built + key if features.names(use="builds", role="number") else built


def columns(features: Features, rows: int, vocabulary: Vocabulary) -> tuple[Words, pd.DataFrame]:
    building, total = len(features.names(use="builds")), len(features.columns)
    ordered = sorted(features.columns, key=lambda column: list(USES).index(column.use))
    table = pd.DataFrame(
        [(column.name, column.role, USES[column.use], capital(column.reason)) for column in ordered],
        columns=["Column", "Read as", "Use", "Why"],
    )
    subject = f"{capital(out_of(building, total))} columns" if total > 1 else "One column"
    verb = agreeing(building, "builds", "build")
    return Words(f"{subject} {verb} the segments of {vocabulary.count(rows)}"), table


def method(fit: Fit, k: int, tried: Sequence[int], seed: int) -> dict[str, str]:
    """The facts of the fit that gave `k` segments, by title."""
    unbroken = len(tried) == tried[-1] - tried[0] + 1
    facts = {"Segments tried": f"{tried[0]} to {tried[-1]}" if unbroken and len(tried) > 2 else listed(tried, 12)}
    if settings := [f"{name} = {cell(value)}" for name, value in fit.parameters.items() if value is not None]:
        facts["Settings"] = ", ".join(settings)
    if fit.fitted_rows:
        facts["Sample"] = f"Fitted on {fit.fitted_rows:,} random rows; the rest were then assigned."
    if fit.k > k:
        facts["Merged"] = f"The analyst merged {fit.k} clusters into {k} segments."
    return facts | {"Software": f"clusterlab {version('clusterlab')}, random seed {seed}"}


def introduced(algorithm: Algorithm) -> str:
    return f"{capital(algorithm.title)} is a method for {algorithm.suits[0].lower()}{algorithm.suits[1:]}"


def overruled(title: str, k: int, instead: tuple[str, int] | None) -> Words:
    """`instead` is the algorithm's title and the k that the analyst passed over, if the study found any."""
    own = "finds no groups with the settings it was given"
    if instead:
        own = f"would choose {instead[0]} with {instead[1]} segments"
    return Words(f"The analyst chose {title} with {k} segments", [f"Left to itself, the study {own}."])


def recommended(title: str, k: int, reasons: Sequence[str], *, fixed: bool) -> Words:
    """`fixed` is set when only one k was asked for."""
    if fixed:
        return Words(f"The {k} segments that were asked for come from {title}", [" ".join(reasons)])
    return Words(f"{capital(title)} with {k} segments is the best-supported answer", [" ".join(reasons)])
