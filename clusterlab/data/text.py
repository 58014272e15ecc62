"""Free text as coordinates."""

import pandas as pd

from clusterlab.core.arrays import Matrix
from clusterlab.core.options import Options


class TextStep(Options):
    column: str
    terms: dict[str, tuple[float, ...]]

    @property
    def width(self) -> int:
        return len(next(iter(self.terms.values())))

    def embed(self, texts: pd.Series) -> Matrix:
        raise NotImplementedError


def fit_text(texts: pd.Series, factor: float) -> TextStep:
    raise NotImplementedError
