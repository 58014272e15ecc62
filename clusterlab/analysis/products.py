"""The products that each segment buys unusually often."""

import numpy as np
import pandas as pd

from clusterlab.analysis.profile import FEWEST
from clusterlab.core.types import NO_SEGMENT, Labels

LIFT = 1.25
CHANCE = 4.0  # standard errors; high, because thousands of products are each given a chance to stand out
MOST = 4


def favourites(purchases: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Per segment, the best few: `product`, the `share` of the segment that bought it and the `overall_share`.

    `purchases` has a line per `row` (a position in `labels`) and `product`. Heavy buyers buy more of everything, so a
    product must also take a larger part of the segment's range of purchases than of everyone's.
    """
    bought = purchases.assign(segment=labels[purchases["row"]])
    table = bought.groupby(["segment", "product"], observed=True).size().rename("buyers").reset_index()
    everyone, breadth = (table.groupby(by, observed=True)["buyers"].transform("sum") for by in ("product", "segment"))
    part = breadth / len(bought)
    table["share"] = table["buyers"] / table["segment"].map(pd.Series(labels).value_counts())
    table["overall_share"] = everyone / len(labels)
    table["surprise"] = (table["buyers"] - everyone * part) / np.sqrt(everyone * part * (1 - part))
    unusual = (table["surprise"] >= CHANCE) & (table["share"] >= LIFT * table["overall_share"])
    table = table[unusual & (table["buyers"] >= FEWEST) & (table["segment"] != NO_SEGMENT)]
    best = (
        table.sort_values(["segment", "surprise", "product"], ascending=[True, False, True])
        .groupby("segment")
        .head(MOST)
    )
    return best[["segment", "product", "share", "overall_share"]].reset_index(drop=True)
