"""Sentences about how far to trust the segments: the verdict, stability, robustness and the checks."""

from collections.abc import Mapping, Sequence

import pandas as pd
from markupsafe import Markup

from clusterlab.analysis.crosstab import Crosstab
from clusterlab.analysis.null import LEVEL, Structure
from clusterlab.analysis.stability import GRADES, STABLE, Stability, grade
from clusterlab.core.types import Finding
from clusterlab.core.wording import agreeing, beside, capital, listed, out_of, percent, quoted
from clusterlab.display.html import render
from clusterlab.display.vocabulary import Vocabulary
from clusterlab.display.words import Words

TITLES = {"natural": "Natural groups", "reproducible": "A repeatable split", "arbitrary": "An arbitrary split"}
SURVIVES = 0.7  # the adjusted Rand index from which two segmentations tell the same story
PREDICTABLE = 0.8  # Tibshirani and Walther's threshold for prediction strength
SEPARATION = "Separation score (above 0, the borders run through thinly populated ground)"
ARI = "Agreement is the adjusted Rand index (ARI): 1 for identical groups, 0 for no more overlap than chance."


def badge(kind: str, meaning: str) -> Markup:
    return render("trust", kind=kind, title=TITLES[kind], meaning=meaning)


def firmness(jaccard: float) -> str:
    overlap = percent(beside(jaccard, *GRADES, 1))
    return f"{capital(grade(jaccard))}. Found again in other samples of the data, with {overlap} overlap on average."


def null(structure: Structure, kind: str) -> Words:
    text = ""
    if structure.p_value > LEVEL:
        heading = "The data is not clearly more divided than look-alikes with no groups"
    elif structure.observed <= 0:
        heading = "The borders are thinner than in look-alikes with no groups, but are not clear gaps"
    else:
        beaten = out_of(int((structure.null < structure.observed).sum()), len(structure.null))
        heading = f"The data is more clearly divided than {beaten} look-alikes with no groups"
        if kind != "natural":
            text = "That alone does not make the groups natural, for the reasons above."
    return Words(
        heading,
        [text],
        "Any method will cut up even one shapeless crowd. So the same test was run on simulated populations of the "
        "same overall shape that are known to hold no groups, one grey dot each.",
    )


def stability(found: Stability, strength: float, names: Mapping[int, str]) -> Words:
    shaky = [quoted(names[segment]) for segment, jaccard in found.jaccard.items() if jaccard < STABLE]
    firm, text = len(found.jaccard) - len(shaky), []
    if firm and shaky:
        subject = f"{firm} of the {len(found.jaccard)} segments {agreeing(firm, 'comes', 'come')}"
        text.append(f"Take care with {listed(shaky, 3)}.")
    else:
        subject = "Every segment comes" if firm else "No segment comes"
    if pd.notna(strength):
        text.append(
            f"Prediction strength, a stricter test, is {beside(strength, PREDICTABLE):.2f}, "
            f"{'meeting' if strength >= PREDICTABLE else 'short of'} the usual bar of {PREDICTABLE}: it builds "
            "segments from only half of the data, and scores the one that the other half confirms least."
        )
    return Words(
        f"{subject} back reliably on resampling",
        [" ".join(text)],
        f"The segments were rebuilt on {found.resamples} random resamples (bootstrap Jaccard). From 0.85 a segment is"
        " highly stable, from 0.75 stable, from 0.60 doubtful, and below that unstable. Stable does not mean natural:"
        " one crowd can be cut in the same place every time.",
    )


def changes(table: pd.DataFrame, vocabulary: Vocabulary) -> pd.Series:
    """Agreement by a readable name for each change to the set-up, the most upsetting first."""
    titles = [
        f"Without {vocabulary.phrase(row.column)}" if row.kind == "feature" else capital(row.change)
        for row in table.itertuples()
    ]
    return pd.Series(table["ari"].to_numpy(float), titles).dropna().sort_values(kind="stable")


def robustness(table: pd.DataFrame, vocabulary: Vocabulary, shown: int) -> Words:
    upsetting = table[table["ari"] < SURVIVES].sort_values("ari")
    needed = [vocabulary.phrase(name) for name in upsetting["column"][upsetting["kind"] == "feature"]]
    scaling = "change with" if (upsetting["kind"] == "scaling").any() else "survive"
    features = f"depend on {listed(needed, 3)}" if needed else "hang on no single measure"
    both = f", and {features}" if (table["kind"] == "feature").any() else ""
    worst = f" These are the {shown} of {len(table)} changes that matter most." if shown < len(table) else ""
    return Words(
        f"The segments {scaling} another scaling{both}",
        caption=(
            f"The segments were rebuilt with the measures scaled another way, or with one left out. {ARI} "
            f"From {SURVIVES} they tell the same story.{worst}"
        ),
    )


def flow(k: int, step: Crosstab | None, finer: int, names: Mapping[int, str]) -> Words:
    heading = f"How the {k} segments form as their number grows"
    if step is not None:
        changed = [row for relation in step.relations if relation.kind != "match" for row in relation.rows]
        heading = f"Going from {k} to {finer} segments redraws {len(changed)} of them"
        if len(changed) == 1 and changed[0] in names:
            heading = f"Going from {k} to {finer} segments would divide {quoted(names[changed[0]])}"
        elif not changed:
            heading = f"Going from {k} to {finer} segments leaves all {k} much as they are"
    return Words(
        heading,
        caption=(
            "Each column is one answer, with the chosen one in black. Bands that only branch show groups nested "
            "within groups; bands that cross and rejoin show borders being redrawn."
        ),
    )


def checks(findings: Sequence[Finding]) -> tuple[Words, Markup]:
    applied = [finding for finding in findings if finding.status != "not applicable"]
    passed = sum(finding.status == "passed" for finding in applied)
    heading = f"The segments pass {out_of(passed, len(applied))} practical checks"
    order = ("failed", "advice", "note", "passed", "not applicable")
    return Words(heading), render("checks", findings=sorted(findings, key=lambda finding: order.index(finding.status)))
