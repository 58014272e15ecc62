"""Do customers stay in their segments? Each half of a transaction log, in time, is assigned on its own."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.analysis.assignment import rule
from clusterlab.analysis.fits import Choice, Fits
from clusterlab.core.cache import cached
from clusterlab.core.types import Labels
from clusterlab.io.casting import as_numbers, as_text

FEWEST = 30  # customers who bought in both halves
LASTS = 0.2  # Cohen's kappa, up to which Landis and Koch (1977) call agreement slight
HELD = 0.85  # of customers


@dataclass(frozen=True)
class Persistence:
    """Among the `customers` who bought both up to `day` and after it, the share who `stay`, and that by `chance`."""

    day: int
    customers: int
    stay: float
    chance: float
    by_recency: bool  # nearly all would stay but for when they last bought, which is bound to change

    @property
    def lasts(self) -> bool:
        return self.stay - self.chance >= LASTS * (1 - self.chance)


@cached
def persistence(fits: Fits, choice: Choice) -> Persistence | None:
    """None without the halves of a log, or with too few customers in both."""
    view = fits.sample(choice.spec)
    dataset = view.dataset
    if dataset.halves is None or (customers := dataset.halves.tables[0].index).name not in dataset.table:
        return None
    places = pd.Index(as_text(customers.to_series())).get_indexer(as_text(dataset.table[customers.name]))
    whole, halves = dataset.table[places >= 0], [half.take(places[places >= 0]) for half in dataset.halves.tables]
    measured = halves[0].columns.intersection(list(view.preparation.columns))
    if len(whole) < FEWEST or measured.empty:
        return None

    def segments(half: pd.DataFrame, columns: Collection[str]) -> Labels:
        table = whole.assign(**{name: _equated(half[name], whole[name]) for name in columns})
        return choice.relabel(rule(fits, choice.spec).assign(view.preparation.transform(table)))

    early, late = (segments(half, measured) for half in halves)
    chance = sum(np.mean(early == number) * np.mean(late == number) for number in np.unique(early))
    held = np.equal(*(segments(half, measured.difference(["recency", "tenure"])) for half in halves)).mean()
    return Persistence(dataset.halves.day, len(whole), float(np.mean(early == late)), float(chance), bool(held >= HELD))


def _equated(half: pd.Series, whole: pd.Series) -> pd.Series:
    """Equipercentile equating: the value at the same rank in the whole log, so that length and season drop out."""
    known = whole.iloc[np.argsort(as_numbers(whole))[: whole.count()]].reset_index(drop=True)
    places = np.floor((half.rank() - 0.5) / half.count() * len(known))
    return known.reindex(places.fillna(-1).astype(int)).set_axis(whole.index)
