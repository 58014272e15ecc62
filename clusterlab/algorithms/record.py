"""What is known about an algorithm and its parameters, and the duplicate rows that every fit keeps together."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from clusterlab.core.cache import cached
from clusterlab.core.errors import ClusterlabError, require_known, unknown
from clusterlab.core.types import Fit, Points, Rows, Scalar

MATRIX_ROWS = 4_000  # the most rows between which every distance is held


@dataclass(frozen=True)
class Parameter:
    """One of `choices`, or a number from `low` to `high`. With neither, the algorithm judges the value itself."""

    default: Scalar  # None: worked out from the data
    help: str
    choices: tuple[Scalar, ...] = ()
    low: float | None = None
    high: float = math.inf
    whole: bool = False
    usual: tuple[float, float] | None = None  # the range worth exploring on standardised columns

    def accept(self, value: Scalar, subject: str) -> Scalar:
        """`value` in its proper type."""
        if value is None and self.default is None:
            return None
        if self.choices and value not in self.choices:
            raise unknown(subject, value, self.choices)
        if self.low is None:
            return value
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
        if math.isfinite(number) and self.low <= number <= self.high and (number.is_integer() or not self.whole):
            return int(number) if self.whole else number
        kind = "a whole number" if self.whole else "a number"
        span = f"from {self.low:g} to {self.high:g}" if self.high < math.inf else f"of {self.low:g} or more"
        raise ClusterlabError(f"The {subject} must be {kind} {span} (got {value!r}).")


@dataclass(frozen=True)
class Algorithm:
    """One algorithm. `run(points, k, seed, **parameters)` numbers its clusters in any order; `fit` does the rest."""

    name: str
    title: str
    suits: str
    run: Callable[..., Fit] = field(repr=False)
    max_rows: int  # beyond this it is fitted on a sample
    max_columns: float = math.inf  # beyond this it is refused
    takes_k: bool = True
    centre_based: bool = False  # a cluster is the rows nearest to a centroid, medoid or mode
    hierarchical: bool = False
    slow: bool = False  # resampling and simulation give it fewer rows and repeats
    uses_dissimilarity: bool = False  # follows `Points.dissimilarity`, on at most MATRIX_ROWS rows
    parameters: Mapping[str, Parameter] = field(default_factory=dict, repr=False, hash=False)

    def validate(self, given: Mapping[str, Scalar]) -> dict[str, Scalar]:
        """Every parameter: those given, checked, and defaults for the rest."""
        require_known(f"{self.name} parameter", given, self.parameters)
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        for name, value in given.items():
            values[name] = self.parameters[name].accept(value, f"{self.name} {name}")
        return values


@cached
def first_duplicates(points: Points) -> Rows:
    """For each row, the first of its duplicate rows, which may be itself."""
    X = np.ascontiguousarray(points.X + 0.0)  # -0.0 becomes 0.0
    records = X.view(np.dtype((np.void, X.itemsize * X.shape[1]))).ravel()
    _, first, inverse = np.unique(records, return_index=True, return_inverse=True)
    return first[inverse]


def distinct(points: Points) -> tuple[Rows, Rows]:
    """The first of each set of duplicate rows, and for every row the position of its set among those."""
    duplicates = first_duplicates(points)
    first = duplicates == np.arange(len(duplicates))
    return np.flatnonzero(first), (np.cumsum(first) - 1)[duplicates]
