"""A few different answers side by side, and why one of them is recommended."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from clusterlab.analysis.candidates import Candidate, candidates, merits
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.analysis.stability import explained
from clusterlab.analysis.sweep import Sweep
from clusterlab.core.wording import agreeing, capital, counted, listed, percent
from clusterlab.data.views import CENTRED, GUIDED, NUMBERS, RANKS
from clusterlab.render.blocks import Table
from clusterlab.render.exhibit import Exhibit, Shown
from clusterlab.steps.solution import Context, Solution
from clusterlab.text.reasons import Phrasebook, Speaker

SEEN = {  # by view
    NUMBERS: " on the numbers alone",
    RANKS: " on ranks",
    CENTRED: " on centred ratings",
    GUIDED: " with guidance",
}
FIELD = "{fits} segmentations from {algorithms:algorithms}"
CUT = "so the table was cut into workable segments."
SIZES = " They hold from {smallest:percent} to {largest:percent} of the rows."
MERITS: Phrasebook = {
    "only_candidate": "It is the only usable segmentation among those tried.",
    "follows_valleys": lambda real, borders, **_: (
        f"Of {FIELD}, this follows the gaps in the data best: the rows thin out along "
        + (
            f"{real} of its {borders} borders."
            if real < borders
            else agreeing(real, "its border.", "every one of its borders.")
        )
    ),
    "no_valleys": f"None of {FIELD} divides the data along clear gaps, {CUT}",
    "faint_valleys": f"Among {FIELD}, the gaps found are too faint to settle the matter, {CUT}",
    "coarse_groups": f"Among {FIELD} there are {{groups}} real groups, but they are too coarse to act on, {CUT}",
    "by_bic": "A statistical model of the rows supports {k} kinds and no more (by BIC)." + SIZES,
    "by_convention": (
        "The data does not dictate their number: {k} is enough to tell several kinds apart, and few enough to act on."
        + SIZES
    ),
    "by_stability": "With {aim}, they would be less stable or less even in size than these {k}." + SIZES,
    "by_silhouette": (
        "Texts were tried in up to {most} topics, and at {k} each lies most clearly in its own (by silhouette)."
    ),
    "by_topic_bic": (
        "No number of topics parts the texts clearly, so this is as many as a statistical model supports (by BIC)."
    ),
    "confirmed": "Almost the same segments are found by {algorithms:titles}.",
}
FAULTS: Phrasebook = {
    "too_large": "One segment would hold {share:percent} of the rows.",
    "too_small": "One segment would hold only {share:percent} of the rows.",
    "too_coarse": "It follows a gap in the data, but leaves very different rows together.",
    "faint": "It follows gaps in the data, but they are faint.",
    "unstable": "{shaky} of its {k} segments would change from one sample to another.",
    "worse_bic": "The statistical model supports it less well.",
    "less_distinct": "Its topics are less distinct.",
    "less_detail": "It is simpler, and tells less about each row.",
    "more_to_manage": "It tells a little more, and is more to manage.",
    "lacks_valleys": lambda k, **_: (
        f"There is no clear gap along {'its border' if k == 2 else '{missing} of its {borders} borders'}."
    ),
    "joins_groups": "It joins groups that have a gap between them.",
    "shallower": "The gaps along its borders are less clear, or fewer algorithms find them.",
}


class Candidates(Shown):
    """The recommendation first, then its rivals."""

    def __init__(self, context: Context) -> None:
        self._fits, self._sweep = context.fits, context.sweep
        self._found = candidates(context.fits, context.sweep)
        self.solutions = [Solution.of(context, own.spec) for own in self._found]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each answer, with its sizes, stability and evidence, why it lost, and the `code` that gives it."""
        chosen = self._found[0].evidence
        return pd.DataFrame(
            {
                "algorithm": own.spec.algorithm,
                "k": own.evidence.k,
                "view": own.spec.view,
                "smallest": own.evidence.shares.min(),
                "largest": own.evidence.shares.max(),
                "stable": own.stable,
                "stability": min(own.stability.values()),
                "explained": _explained(self._fits, own),
                "separation": own.evidence.separation.score,
                "agreement": own.evidence.agreement(chosen),
                "close": own.close,
                "why_not": _speaker(self._fits).say(own.fault, FAULTS) if own.fault else "",
                "code": call(own.spec),
            }
            for own in self._found
        )

    def exhibits(self) -> Sequence[Exhibit]:
        heading = f"{capital(answer(self._fits, self._found[0]))} is recommended"
        return [Exhibit(heading, reasons(self._fits, self._sweep), blocks=[self.comparison()], table=self.table)]

    def comparison(self) -> Table:
        """The answers side by side, for a reader."""
        rows = [
            {
                "Answer": capital(answer(self._fits, own)),
                "Sizes": f"{percent(row.smallest)} to {percent(row.largest)}",
                "Stable": f"{row.stable} of {row.k}",
                "Variation explained": percent(row.explained),
                "Why, or why not": ("A close call. " * row.close + row.why_not) or "Recommended.",
            }
            for own, row in zip(self._found, self.table.itertuples(), strict=True)
        ]
        return Table(pd.DataFrame(rows))


def answer(fits: Fits, own: Candidate) -> str:
    return f"{own.evidence.k} by {fits.title(own.spec.algorithm)}{SEEN.get(own.spec.view, '')}"


def reasons(fits: Fits, sweep: Sweep) -> str:
    """Why the recommendation won, and whether it was close."""
    text = [_speaker(fits).say(reason, MERITS) for reason in merits(fits, sweep)]
    if close := [answer(fits, own) for own in candidates(fits, sweep) if own.close]:
        text.append(f"The choice was close: {' or '.join(close)} would serve about as well.")
    return " ".join(text)


def call(spec: Spec) -> str:
    """The line that gives a fit's segments."""
    return f"study.segment({', '.join(arguments(spec))})"


def arguments(spec: Spec) -> list[str]:
    """What `Study.segment` needs to give exactly this fit. Only k-means is tried in several views unasked."""
    named = spec.algorithm == "kmeans" or spec.origin in SEEN
    given = {"k": spec.k, "algorithm": spec.algorithm, "view": spec.origin if named else None}
    return [f"{name}={value!r}" for name, value in [*(own for own in given.items() if own[1]), *spec.parameters]]


def _explained(fits: Fits, own: Candidate) -> float:
    """In the main view, so that answers from different views compare."""
    X = fits.sample_of().points.X
    return float(np.average(explained(X, own.evidence.fit.labels), weights=X.var(axis=0)))


def _speaker(fits: Fits) -> Speaker:
    return Speaker(
        {}, str, algorithms=partial(counted, noun="algorithm"), titles=lambda names: listed(map(fits.title, names))
    )
