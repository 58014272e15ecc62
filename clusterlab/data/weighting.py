"""Row weights: reading them."""

import numpy as np
import pandas as pd

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Vector
from clusterlab.core.wording import counted
from clusterlab.io.casting import as_numbers

LARGEST = 1e100


def read_weights(values: pd.Series) -> Vector:
    """A column of row weights as numbers, or the error that says what is wrong with it."""
    weights = as_numbers(values) if values.dtype.kind != "M" else np.full(len(values), np.nan)
    faults = {"missing, infinite or not a number": ~(np.abs(weights) < LARGEST), "negative": weights < 0}
    for fault, rows in faults.items():
        if rows.any():
            raise ClusterlabError(
                f"The row weight {values.name!r} is {fault} in {counted(int(rows.sum()), 'row')}. "
                "Give every row a weight of 0 or more; one of 0 counts for nothing, but is still given a segment."
            )
    return weights
