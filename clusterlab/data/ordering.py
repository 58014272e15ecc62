"""An order for rows and columns that depends on their values alone: not on input order, names or units."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from clusterlab.core.types import Rows, Vector
from clusterlab.io.casting import as_numbers


def order_columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Names only break ties."""
    return sorted(names, key=lambda name: (_signature(table[name]), name))


def order_rows(table: pd.DataFrame, names: Sequence[str]) -> Rows:
    """The input position of each row. Any leading part of the order is a uniform sample."""
    order = np.arange(len(table))
    tied, runs = order.copy(), np.zeros(len(table), np.int64)  # the places in `order` still to settle, and their runs
    for name in names:  # a lexicographic sort that stops as soon as it can, which is often after one column
        ranks, distinct = _ranks(table[name].take(order[tied]))
        keys = runs * (distinct + 1) + ranks
        by_key = np.argsort(keys)
        order[tied], keys = order[tied[by_key]], keys[by_key]
        same = keys[1:] == keys[:-1]
        still = np.r_[same, False] | np.r_[False, same]
        tied, runs = tied[still], np.r_[0, np.cumsum(~same)][still]
        if not len(tied):
            break
    return order[np.random.RandomState(0).permutation(len(order))]  # RandomState's stream is frozen across releases


def _ranks(values: pd.Series) -> tuple[Rows, int]:
    if values.dtype.kind == "f":
        distinct, ranks = np.unique(values.to_numpy(), return_inverse=True)
    else:
        ranks, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    return ranks, len(distinct)


def _signature(values: pd.Series) -> tuple[float, ...]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return (1, *np.sort(values.value_counts().to_numpy())[::-1][:10])
    return (0, *_shape(as_numbers(values))) if values.dtype.kind in "fM" else (2,)


def _shape(numbers: Vector) -> tuple[float, ...]:
    numbers = numbers[~np.isnan(numbers)]
    span = np.ptp(numbers) if len(numbers) else 0
    if not span:
        return ()
    shares = (numbers - numbers.min()) / span
    return round(shares.mean(), 7), round(shares @ shares / len(shares), 7)
