"""The cache of fits: each is made and scored once per study, and shared by every step."""

from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np

from clusterlab import algorithms, scores
from clusterlab.core.cache import Memo
from clusterlab.core.errors import ClusterlabError, require_known
from clusterlab.core.threads import each, elsewhere
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Points, Scalar
from clusterlab.data.dataset import Features
from clusterlab.large.cluster import Workers

T = TypeVar("T")


@dataclass(frozen=True)
class Spec:
    """One fit, by name. `k` is None for an algorithm that finds its own."""

    algorithm: str
    k: int | None = None
    parameters: tuple[tuple[str, Scalar], ...] = ()

    @classmethod
    def of(cls, algorithm: str, k: int | None = None, parameters: Mapping[str, Scalar] | None = None) -> "Spec":
        return cls(algorithm, k, tuple(sorted((parameters or {}).items())))


@dataclass(frozen=True)
class Choice:
    """A fit, and the segment number that each of its clusters goes by. Merged clusters share a number."""

    spec: Spec
    numbers: tuple[int, ...]
    issued: int = 0  # as in `Model`

    def relabel(self, clusters: Labels) -> Labels:
        return np.array([*self.numbers, NO_SEGMENT])[clusters]


class Fits:
    """Fits on one set of rows with one seed. A failed fit is remembered with its reason."""

    def __init__(self, features: Features, seed: int, custom: Mapping[str, algorithms.Algorithm] | None = None) -> None:
        self.features = features
        self.points = features.points
        self.seed = seed
        self.algorithms = {**algorithms.ALGORITHMS, **(custom or {})}
        self.memo = Memo()
        self._workers: Workers | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workers": None}  # a client is never stored or sent

    def use(self, client: Any) -> None:
        """From now on, labelled work (see `each`) runs on a Dask client's workers; with None, on this machine."""
        shared = self.features, self.points, self.points.X
        self._workers = None if client is None else Workers(client, self.memo, shared)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep any analysis of these fits. The result must pickle: a report's kernel is handed it."""
        with self._on_workers(send_fits=True):
            return self.memo.once(key, compute)

    def algorithm(self, name: str) -> algorithms.Algorithm:
        require_known("algorithm", [name], self.algorithms)
        return self.algorithms[name]

    def title(self, algorithm: str) -> str:
        return self.algorithm(algorithm).title

    def refit(self, spec: Spec, points: Points, seed: int | None = None) -> Fit:
        """The same fit on other rows, such as a resample. It is not kept."""
        seed = self.seed if seed is None else seed
        return algorithms.fit(self.algorithm(spec.algorithm), points, spec.k, dict(spec.parameters), seed)

    def run(self, specs: Iterable[Spec]) -> dict[Spec, Fit]:
        """The fits among `specs` that succeed."""
        specs = list(specs)
        batches = self._batches(spec for spec in specs if ("fit", spec) not in self.memo.done)
        with self._on_workers():
            for outcomes in each(lambda batch: {("fit", s): self._attempt(s) for s in batch}, batches, "Fitting"):
                self.memo.done.update(outcomes)  # news only if it was found on another machine
        return {spec: fit for spec in specs if isinstance(fit := self._attempt(spec), Fit)}

    def partition(self, spec: Spec) -> Fit:
        """One fit, or the error that says why there is none."""
        if spec not in self.run([spec]):
            raise ClusterlabError(self.failure(spec))
        return self.memo.done["fit", spec]

    def failure(self, spec: Spec) -> str | None:
        outcome = self._attempt(spec)
        return outcome if isinstance(outcome, str) else None

    def no_groups(self, spec: Spec) -> ClusterlabError:
        """The error for a fit that gives no segments, with the values that it ran on."""
        if failure := self.failure(spec):
            return ClusterlabError(failure)
        used = self.partition(spec).parameters
        numbers = [f"{name}={value:.3g}" for name, value in used.items() if isinstance(value, int | float)]
        return ClusterlabError(
            f"With {', '.join(numbers) or 'these settings'}, {self.title(spec.algorithm)} finds fewer than "
            "two groups. Try other parameters or another algorithm."
        )

    def choice(self, spec: Spec) -> Choice:
        return Choice(spec, tuple(range(self.partition(spec).k)))

    def labels(self, choice: Choice) -> Labels:
        return choice.relabel(self.partition(choice.spec).labels)

    def score(self, name: str, specs: Sequence[Spec]) -> dict[Spec, scores.Value]:
        """One score of each fit that succeeds; those not yet scored share one pass over the data."""
        fitted = self.run(specs)
        todo = [spec for spec in fitted if ("score", name, spec) not in self.memo.done]
        if todo:
            with self._on_workers():
                values = scores.evaluate(
                    name,
                    self.points,
                    [fitted[spec] for spec in todo],
                    seed=self.seed,
                    refit=lambda position, points: self.refit(todo[position], points),
                )
            self.memo.done.update({("score", name, spec): value for spec, value in zip(todo, values, strict=True)})
        return {spec: self.memo.done["score", name, spec] for spec in fitted}

    def _batches(self, specs: Iterable[Spec]) -> list[list[Spec]]:
        """The cuts of one tree stay together, and algorithms take turns, so that no thread waits for another's tree."""
        batches: dict[str, dict[Hashable, list[Spec]]] = {}
        for spec in specs:
            one_tree = spec.algorithm in self.algorithms and self.algorithms[spec.algorithm].hierarchical
            batches.setdefault(spec.algorithm, {}).setdefault(spec.parameters if one_tree else spec, []).append(spec)
        return [batch for turn in zip_longest(*(own.values() for own in batches.values())) for batch in turn if batch]

    def _on_workers(self, *, send_fits: bool = False) -> AbstractContextManager[None]:
        """Within this, labelled work goes to the workers, if any. An analysis needs the finished fits there."""
        workers = self._workers

        def mapper(function: Callable[[Any], T], items: Sequence[Any]) -> Generator[T, None, None]:
            assert workers
            done = self.memo.done if send_fits else {}
            fitted = {key: fit for key, fit in done.items() if isinstance(key, tuple) and key[0] == "fit"}
            return workers.map(function, items, fitted)

        return elsewhere(mapper if workers else None)

    def _attempt(self, spec: Spec) -> Fit | str:
        def attempt() -> Fit | str:
            try:
                return self.refit(spec, self.points)
            except ClusterlabError as error:
                return str(error)

        return self.memo.once(("fit", spec), attempt)
