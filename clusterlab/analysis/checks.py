"""Can these segments be acted on? Each check passes, fails or does not apply, and names its remedy."""

import numpy as np

from clusterlab.analysis.fits import Choice, Fits
from clusterlab.analysis.verdict import Verdict
from clusterlab.core.finding import Finding


def checks(fits: Fits, choice: Choice, verdict: Verdict) -> tuple[Finding, ...]:
    labels = fits.labels(choice)
    segments, sizes = np.unique(labels[labels >= 0], return_counts=True)
    share = sizes.min() / len(labels)
    message = f"The smallest segment, {{segment {segments[sizes.argmin()]}}}, holds {share:.0%} of the rows."
    remedy = "" if share >= 0.05 else f"study.segment(k={max(2, len(segments) - 1)})"
    status = "passed" if share >= 0.05 else "failed"
    return (Finding("segment_too_small", message, status, remedy, "Every segment is large enough"),)  # type: ignore[arg-type]
