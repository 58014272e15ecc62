"""What is known about a score, what it is given and what it gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from clusterlab.core.threads import each
from clusterlab.core.types import Fit, Labels, Matrix, Points

THREADED_ROWS = 2_000


@dataclass(frozen=True)
class Value:
    """A score, or NaN and the reason why there is none."""

    value: float
    reason: str | None = None
    error: float | None = None  # standard error, where chance plays a part
    sampled_rows: int | None = None


class Undefined(Exception):
    """A score has no value for this clustering; the message says why."""


@dataclass(frozen=True)
class Case:
    """One clustering to score."""

    points: Points
    fit: Fit
    seed: int
    refit: Callable[[Points], Fit] | None = None

    def clustered(self) -> tuple[Matrix, Labels]:
        """The rows that are not noise, and their labels."""
        X, labels = np.asarray(self.points.X, np.float64), self.fit.labels
        return (X, labels) if labels.min() >= 0 else (X[labels >= 0], labels[labels >= 0])


Compute = Callable[[Sequence[Case]], list[Value]]


@dataclass(frozen=True)
class Score:
    """`compute` takes all the clusterings of one set of points together, so that they can share work."""

    name: str
    title: str
    explanation: str
    better: Literal["higher", "lower"]
    compute: Compute = field(repr=False)
    picks_k: bool = True  # False if it only ever improves as k grows
    by_one_error: bool = False  # k is picked by `one_error_rule`, not at the best value
    needs_fit: bool = False  # labels alone are not enough
    min_k: int = 2
    counts_noise: bool = False  # its own definition already charges for noise
    variants: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)  # option, value, score name


def one_by_one(measure: Callable[[Case], float | Value]) -> Compute:
    """Make a `Compute` of a function that scores one clustering, or raises `Undefined`."""

    def attempt(case: Case) -> Value:
        try:
            result = measure(case)
        except Undefined as undefined:
            return Value(math.nan, str(undefined))
        return result if isinstance(result, Value) else Value(float(result))

    def compute(cases: Sequence[Case]) -> list[Value]:
        heavy = len(cases) > 1 and len(cases[0].points) > THREADED_ROWS
        return each(attempt, cases, "Scoring") if heavy else [attempt(case) for case in cases]

    return compute
