"""What the steps that show scores have in common: the table of fits, and the words for a score and its curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterlab import scores
from clusterlab.analysis.curves import Curve
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.types import NO_SEGMENT, Fit
from clusterlab.core.wording import capital
from clusterlab.scores import SCORES

ARI = "Agreement is the adjusted Rand index (ARI): 1 for identical groups, 0 for no more overlap than chance."


def fit_table(fits: Fits, specs: Sequence[Spec], names: Sequence[str]) -> pd.DataFrame:
    """A row per fit. `note` says why a fit failed or a score is undefined, and discloses sampling."""
    fitted = fits.run(specs)
    values = {name: fits.score(name, specs) for name in names}
    settings: list[dict[str, Any]] = []
    outcomes: list[dict[str, Any]] = []
    for spec in specs:
        asked = {"algorithm": spec.algorithm, "k": spec.k, **dict(spec.parameters)}
        if (fit := fitted.get(spec)) is None:
            settings.append(asked)
            outcomes.append({"note": fits.failure(spec)})
        else:
            automatic = {name: value for name, value in fit.parameters.items() if name not in asked}
            settings.append(asked | automatic | {"k": spec.k or fit.k})
            outcomes.append(_outcome(fit, {name: values[name][spec] for name in names}))
    errors = [f"{name}_error" for name in names if any(f"{name}_error" in outcome for outcome in outcomes)]
    table = pd.DataFrame(settings)
    for name in table.select_dtypes(float):  # missing values make floats of whole numbers
        if not any(isinstance(own.get(name), float) for own in settings):
            table[name] = table[name].astype("Int64")
    return table.join(pd.DataFrame(outcomes, columns=[*names, *errors, "unassigned", "note"]))


def _outcome(fit: Fit, values: dict[str, scores.Value]) -> dict[str, Any]:
    notes = []
    for reason in dict.fromkeys(value.reason for value in values.values() if value.reason):
        undefined = ", ".join(name for name, value in values.items() if value.reason == reason)
        notes.append(f"No {undefined}: {reason.rstrip('.')}.")
    if fit.fitted_rows:
        notes.append(f"Fitted on a sample of {fit.fitted_rows:,} rows.")
    return (
        {name: value.value for name, value in values.items()}
        | {f"{name}_error": value.error for name, value in values.items() if value.error is not None}
        | {"unassigned": np.mean(fit.labels == NO_SEGMENT), "note": " ".join(notes)}
    )


def score_title(name: str) -> str:
    return f"{SCORES[name].title} ({SCORES[name].better} is better)"


def explained(name: str) -> str:
    score = SCORES[name]
    return f"{capital(score.title)}: {score.explanation[0].lower()}{score.explanation[1:].rstrip('.')}."


def crosses(shown: Sequence[Curve]) -> str:
    note = " Crosses are splits that only set a few outliers aside or shatter the data, and never count."
    return note if any(curve.trivial for curve in shown) else ""


def curve_options(curve: Curve, chosen: int | None) -> dict[str, Any]:
    """What `plot.curve` needs to draw one."""
    values = curve.values.rename(capital(SCORES[curve.score].title))
    return {"values": values, "chosen": chosen, "peaks": curve.peaks, "trivial": curve.trivial, "errors": curve.errors}
