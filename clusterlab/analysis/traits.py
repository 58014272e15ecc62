"""A profile's rows one at a time, as sentences need them."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from clusterlab.core.types import Vector

LEANING = 0.55  # the effect from which the median alone is worth a mention


@dataclass(frozen=True)
class Trait:
    """How one segment stands on one number, or on one level of a category. `Profile` explains the figures."""

    place: int  # in the profile's table, which follows the input's columns
    column: str
    is_level: bool
    level: str  # empty for a number
    builds: bool
    mean: float
    median: float
    low: float
    high: float
    share: float
    overall_mean: float
    overall_median: float
    overall_low: float
    overall_high: float
    overall_share: float
    effect: float
    direction: int
    extreme: bool  # no segment goes further this way
    leaning: bool  # a long tail puts it above everyone's median yet below their mean, or the reverse


def by_segment(table: pd.DataFrame, coded: dict[str, Vector], segments: list[int]) -> dict[int, list[Trait]]:
    """A leaning row has no direction in `table`, since "higher" would mislead. It is given one here."""
    sign, effects = np.sign(table["effect"]), table.groupby(["column", "level"], dropna=False)["effect"]
    by_median = sign * (table["median"] - table["overall_median"]) > 0
    leaning = (table["direction"] == 0) & (table["effect"].abs() >= LEANING) & by_median
    table = table.assign(
        place=table.index,
        is_level=table["level"].notna(),
        level=table["level"].fillna(""),
        leaning=leaning,
        direction=table["direction"].mask(leaning, sign).astype(int),
        extreme=table.index.isin([*effects.idxmax(), *effects.idxmin()]),
    )
    traits: dict[int, list[Trait]] = {segment: [] for segment in segments}
    for row in table.to_dict("records"):
        mostly_coded = row["column"] in coded and row["rows"] < coded[row["column"]][row["segment"]]
        if not mostly_coded:  # what a few members have says nothing of the segment
            traits[row["segment"]].append(Trait(**{field.name: row[field.name] for field in fields(Trait)}))
    return traits
