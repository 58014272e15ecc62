"""A study as a scikit-learn clusterer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Labels
from clusterlab.io.frames import FEWEST_ROWS
from clusterlab.study.study import Study


class InputError(ClusterlabError, ValueError):
    """What scikit-learn expects for bad input, and what clusterlab's users catch."""


class Segmenter(ClusterMixin, BaseEstimator):
    """Prepares a frame or array, finds its segments and assigns new rows. Missing values are imputed.

    Parameters
    ----------
    k : a number of segments, or those to choose among; by default 2 to 12
    algorithm : its name; by default the recommended one
    features : the columns that build the segments; by default a frame's measures, or all of an array's columns
    prepare, random_state : as for `Study`
    options : further keywords for `Study`, such as `weights`

    Attributes
    ----------
    labels_ : each training row's segment, from 0, largest first; -1 is "no segment"
    n_clusters_ : how many segments there are
    model_ : the `Model`, with their `names`, and `assign`, `save` and `to_sql`
    """

    def __init__(
        self,
        k: int | str | Sequence[int] | None = None,
        *,
        algorithm: str | None = None,
        features: Sequence[Any] | None = None,
        prepare: bool | Mapping[str, Any] = True,
        random_state: Any = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.k = k
        self.algorithm = algorithm
        self.features = features
        self.prepare = prepare
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        """Segment `X`, of shape (rows, columns). `y` is ignored."""
        X, seed = self._checked(X, reset=True), self.random_state
        options: dict[str, Any] = {"features": self.features, "prepare": self.prepare}
        options["random_state"] = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        if isinstance(X, np.ndarray):  # with no names to go by, a column of whole numbers is no ID
            varying = np.flatnonzero(np.fmax.reduce(X) > np.fmin.reduce(X))
            options["roles"] = dict.fromkeys(varying.tolist(), "number")
        with _as_value_errors():
            segments = Study(X, **options | dict(self.options or {})).segment(self.k, self.algorithm)
        self.model_, self.labels_, self.n_clusters_ = segments.model, segments.labels.to_numpy(copy=True), segments.k
        return self

    def predict(self, X: Any) -> Labels:
        """Each row's segment number: shape (rows,)."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        names = getattr(self, "feature_names_in_", None)
        with _as_value_errors():
            rows = dict(zip(names, X.T, strict=True)) if names is not None and isinstance(X, np.ndarray) else X
            return self.model_.assign(rows)["segment"].to_numpy(copy=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A frame is left as it is, since it may hold categories, dates and text."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        fewest = FEWEST_ROWS if reset else 1
        return validate_data(
            self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=fewest
        )


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except ClusterlabError as error:
        raise InputError(*error.args) from None
