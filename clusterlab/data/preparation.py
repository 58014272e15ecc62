"""The stored recipe that turns a table into coordinates."""

import numpy as np
import pandas as pd

from clusterlab.core.arrays import Matrix
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.options import Options


class Preparation(Options):
    """Fitted once, stored as plain data."""

    columns: tuple[str, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def transform(self, table: pd.DataFrame) -> Matrix:
        for name in self.columns:
            if name not in table:
                raise ClusterlabError(f"The data has no column {name!r}, which the segments are built from.")
        values = table[list(self.columns)].to_numpy(float)
        return np.ascontiguousarray(np.nan_to_num((values - self.centres) / self.scales))
