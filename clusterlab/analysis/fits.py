"""The store of fits: each is made and scored once per study, and shared by every step."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any, Self, TypeVar

import numpy as np

from clusterlab import algorithms, scores
from clusterlab.algorithms.composite import MAX_SHARE, MIN_SHARE
from clusterlab.core.cache import Cache, cached
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.threads import each
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Points, Rows, Scalar, Vector
from clusterlab.data import View
from clusterlab.data.views import GUIDED, LEVELS, MAIN_VIEW, RANKS, STORED, Views
from clusterlab.large.cluster import on_workers
from clusterlab.model import Model

T = TypeVar("T")
R = TypeVar("R")
Fitter = Callable[[Points], Fit]

STUDY_ROWS = 20_000  # a segment of 0.5% still has 100 rows in a sample of this size
FEWEST_EFFECTIVE = 20  # rows to a segment
WIDE, WIDE_ROWS = 25, 10_000  # past this many coordinates a sample shrinks, so that its trees cost no more, to a floor


@dataclass(frozen=True)
class Spec:
    """One fit, by name. `k` is None for an algorithm that finds its own."""

    algorithm: str
    k: int | None = None
    parameters: tuple[tuple[str, Scalar], ...] = ()
    view: str = MAIN_VIEW

    @classmethod
    def of(
        cls, algorithm: str, k: int | None = None, parameters: Mapping[str, Scalar] | None = None, view: str = MAIN_VIEW
    ) -> Self:
        return cls(algorithm, k, tuple(sorted((parameters or {}).items())), view)

    @property
    def origin(self) -> str:
        """The view's own name, whether it was prepared today or by a stored model."""
        return self.view.replace(STORED, "")


@dataclass(frozen=True)
class Choice:
    """A fit, and the segment number that each of its clusters goes by. Merged clusters share a number."""

    spec: Spec
    numbers: tuple[int, ...]
    issued: int = 0  # as in `Model`

    def relabel(self, clusters: Labels) -> Labels:
        return np.array([*self.numbers, NO_SEGMENT])[clusters]


@dataclass(frozen=True)
class Limits:
    """The shares of the rows that a workable segment holds. Ours are aims, and the user's are requirements."""

    min_share: float | None = None
    max_share: float | None = None

    @property
    def least(self) -> float:
        return MIN_SHARE if self.min_share is None else self.min_share

    def most(self, k: int) -> float:
        return self.max_share or max(MAX_SHARE, 2 / k)

    def required(self, shares: Vector) -> bool:
        """Whether segments of these `shares` meet the user's own limits."""
        return bool((self.min_share or 0) <= shares.min() and shares.max() <= (self.max_share or 1))

    def breach(self, shares: Vector) -> float:
        """How far the smallest and the largest are out, each as a part of its limit."""
        short = 1 - shares.min() / self.least if self.least else 0
        return float(max(short, 0) + max(shares.max() / self.most(len(shares)) - 1, 0))


class Reason:
    """Why an analysis found as it did: a stable `code`, and the `facts` behind it. The step has a sentence for it."""

    def __init__(self, code: str, **facts: Any) -> None:
        self.code, self.facts = code, facts

    def __repr__(self) -> str:
        return f"Reason({self.code!r}, **{self.facts!r})"


class Fits:
    """Fits to the views of one dataset, with one seed. They are made on samples, which all hold the same rows.

    Every analysis is a `@cached` function of these and of a `Spec` or `Choice`, and is kept in their `cache`.
    """

    def __init__(
        self,
        views: Views,
        seed: int,
        custom: Mapping[str, algorithms.Algorithm] | None = None,
        client: Any = None,
        limits: Limits | None = None,
    ) -> None:
        self.limits = limits or Limits()
        self.views, self.seed, self.custom, self.client = views, seed, dict(custom or {}), client
        self.algorithms = {**algorithms.ALGORITHMS, **self.custom}
        self.rows = _sample(views[MAIN_VIEW], seed)
        self.cache = Cache()
        self.outcomes: dict[Spec, Fit | str] = {}  # a failure is remembered by its message
        self.stored: dict[Spec, Model] = {}  # the record of a fit that was reopened
        self._scores: dict[tuple[str, Spec], scores.Value] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"client": None}  # a client is never stored or sent

    def view(self, spec: Spec) -> View:
        """Every row in memory, as the fit sees it."""
        return self.views[spec.view]

    def sample(self, spec: Spec) -> View:
        """The rows that the fit is made on."""
        return self.sample_of(spec.view)

    @cached
    def sample_of(self, view: str = MAIN_VIEW) -> View:
        return self.views[view] if self.rows is None else self.views[view].sample(self.rows)

    @property
    def sampled(self) -> bool:
        """Whether the table, or its resample, is too large to fit on whole."""
        dataset = self.views.dataset
        return bool(dataset.chunks) or len(self.sample_of()) < len(dataset if dataset.drawn is None else dataset.drawn)

    def rests_on_few(self, choice: Choice) -> bool:
        """Whether a few heavy rows carry the weights. They set the scales too, which resampling leaves as they are."""
        points = self.sample_of().points
        return points.effective < min(FEWEST_EFFECTIVE * len(set(choice.numbers)), points.once.sum() / 2)

    def ground(self, spec: Spec) -> str:
        """The view in which a fit's borders are judged. Ranks and levels hide valleys, and a guide makes them."""
        return MAIN_VIEW if spec.origin in (RANKS, LEVELS, GUIDED) else spec.view

    def including(self, rows: Rows) -> "Fits":
        """A new, empty store whose sample also holds `rows`."""
        fits = Fits(self.views, self.seed, self.custom, self.client, self.limits)
        fits.rows = None if self.rows is None else np.sort(np.r_[self.rows, np.setdiff1d(rows, self.rows)])
        return fits

    def algorithm(self, name: str) -> algorithms.Algorithm:
        require_known("algorithm", [name], self.algorithms)
        return self.algorithms[name]

    def title(self, algorithm: str) -> str:
        return self.algorithm(algorithm).title

    def fitter(self, spec: Spec) -> Fitter:
        """A function that makes the same fit on any points, such as a resample."""
        algorithm, seed = self.algorithm(spec.algorithm), self.seed
        return lambda points: algorithms.fit(algorithm, points, spec.k, dict(spec.parameters), seed)

    def map(self, function: Callable[[T], R], items: Iterable[T], label: str, **options: Any) -> list[R]:
        """Like `each`, but on the Dask client's workers if there is one. So `function` must not close over `self`."""
        return each(function, items, label, mapper=self.client and partial(on_workers, self.client), **options)

    def run(self, specs: Iterable[Spec]) -> dict[Spec, Fit]:
        """The fits among `specs` that succeed."""
        specs = list(specs)
        todo = {spec: self.fitter(spec) for spec in specs if spec not in self.outcomes}
        points = {spec.view: self.sample(spec).points for spec in todo}

        def attempt(batch: list[Spec]) -> dict[Spec, Fit | str]:
            return {spec: _attempt(todo[spec], points[spec.view]) for spec in batch}

        self.map(attempt, self._batches(todo), "Fitting", keep=self.outcomes.update)
        return {spec: fit for spec in specs if isinstance(fit := self.outcomes[spec], Fit)}

    def fit(self, spec: Spec) -> Fit:
        """One fit, or the error that says why there is none."""
        if failure := self.failure(spec):
            raise ClusterlabError(failure)
        return self.run([spec])[spec]

    def failure(self, spec: Spec) -> str | None:
        return None if self.run([spec]) else str(self.outcomes[spec])

    def no_groups(self, spec: Spec) -> ClusterlabError:
        """The error for a fit that gives no segments, with the values that it ran on."""
        if failure := self.failure(spec):
            return ClusterlabError(failure)
        used = self.fit(spec).parameters
        numbers = [f"{name}={value:.3g}" for name, value in used.items() if isinstance(value, int | float)]
        return ClusterlabError(
            f"With {', '.join(numbers) or 'these settings'}, {self.title(spec.algorithm)} finds fewer than "
            "two groups. Try other parameters or another algorithm."
        )

    def choice(self, spec: Spec) -> Choice:
        """A fit's clusters under their own numbers."""
        return Choice(spec, tuple(range(self.fit(spec).k)))

    def labels(self, choice: Choice) -> Labels:
        """The segment of each row of the sample."""
        return choice.relabel(self.fit(choice.spec).labels)

    def score(self, name: str, specs: Sequence[Spec]) -> dict[Spec, scores.Value]:
        """One score of each fit that succeeds. Those of one view that are not yet scored share one pass over it."""
        fitted = self.run(specs)
        for view in dict.fromkeys(spec.view for spec in fitted):
            if todo := [spec for spec in fitted if spec.view == view and (name, spec) not in self._scores]:
                values = self._evaluate(name, self.sample_of(view).points, {spec: fitted[spec] for spec in todo})
                self._scores |= {(name, spec): value for spec, value in values.items()}
        return {spec: self._scores[name, spec] for spec in fitted}

    def _evaluate(self, name: str, points: Points, fitted: dict[Spec, Fit]) -> dict[Spec, scores.Value]:
        fitters, seed = {spec: self.fitter(spec) for spec in fitted}, self.seed

        def evaluate(specs: list[Spec]) -> dict[Spec, scores.Value]:
            fits = [fitted[spec] for spec in specs]
            values = scores.evaluate(name, points, fits, seed=seed, refit=lambda at, other: fitters[specs[at]](other))
            return dict(zip(specs, values, strict=True))

        if not (self.client and scores.SCORES[name].needs_fit):  # only a score that refits is worth sending away
            return evaluate(list(fitted))
        return {
            spec: own for found in self.map(evaluate, self._batches(fitted), "Scoring") for spec, own in found.items()
        }

    def _batches(self, specs: Iterable[Spec]) -> list[list[Spec]]:
        """The cuts of one tree stay together, and algorithms take turns, so that no thread waits for another's tree."""
        batches: dict[str, dict[Hashable, list[Spec]]] = {}
        for spec in specs:
            shared = (spec.view, spec.parameters) if self.algorithm(spec.algorithm).hierarchical else spec
            batches.setdefault(spec.algorithm, {}).setdefault(shared, []).append(spec)
        return [batch for turn in zip_longest(*(own.values() for own in batches.values())) for batch in turn if batch]


def _sample(view: View, seed: int) -> Rows | None:
    """The rows to fit on, which row weights may repeat; None for each of them once."""
    drawn = view.dataset.drawn
    if (count := len(view if drawn is None else drawn)) <= STUDY_ROWS:
        return drawn
    size = int(np.clip(STUDY_ROWS * np.sqrt(WIDE / view.preparation.width), WIDE_ROWS, STUDY_ROWS))
    rows = np.sort(np.random.default_rng(seed).choice(count, size, replace=False))
    return rows if drawn is None else drawn[rows]


def _attempt(fitter: Fitter, points: Points) -> Fit | str:
    try:
        return fitter(points)
    except ClusterlabError as error:
        return str(error)
