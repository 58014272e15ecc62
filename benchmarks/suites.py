"""The tables on which the default answer is judged, by suite.

for case in cases("labelled-design"):
    labels = cl.Study(case.table, **case.options).segment().labels
    print(case.name, score(case, labels))  # from measures.py
"""

import runpy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import public
import tables

SHARED = Path(__file__).resolve().parents[2] / "shared"
SEEDS = range(10, 15)
PUBLISHED = [f"{kind}-{half}" for kind in ("labelled", "business", "shapes") for half in public.HALVES]
SUITES = [*PUBLISHED, "planted", "groupless", "more-shapes", "more-planted", "more-groupless"]


@dataclass(frozen=True)
class Case:
    """A table and what is known of it."""

    name: str
    kind: str  # labelled, business, shapes, planted or groupless
    table: pd.DataFrame
    truth: np.ndarray | None = None  # classes from 0, and -1 for noise
    outcome: pd.Series | None = None  # withheld from a business table

    @property
    def options(self):
        """What `Study` is told: nothing, except that shapes are taken as they are."""
        return {"prepare": False, "k": range(2, 21)} if self.kind == "shapes" else {}


@cache
def script(path):
    """What a script defines, loaded where it lies."""
    return SimpleNamespace(**runpy.run_path(str(path)))


def cases(suite, shared=SHARED, fetched=public.FOLDER, seeds=SEEDS):
    """The cases of one of SUITES. A design suite holds the shared folder's tables and the fetched design half."""
    if suite not in SUITES:
        raise ValueError(f"no suite {suite!r}; the suites are {', '.join(SUITES)}")
    if suite not in PUBLISHED:
        return list(_generated(suite, shared, seeds))
    public.fetch(fetched)
    kind, half = suite.split("-")
    load = {"labelled": _labelled, "business": _business, "shapes": _shapes}[kind]
    return [*(load(shared) if half == "design" else ()), *load(shared, fetched / half / kind)]


def _labelled(shared, folder=None):
    real = script(shared / "real.py")
    for name, table, labels in real.labelled(folder) if folder else real.labelled():
        yield Case(name, "labelled", table, pd.factorize(labels)[0])


def _business(shared, folder=None):
    real = script(shared / "real.py")
    if folder:
        files = {path.name: (public.TARGETS["business"], []) for path in sorted(folder.glob("*.csv.gz"))}
    for name, table, outcome in real.business(files, folder) if folder else real.business():
        yield Case(name, "business", table, outcome=outcome)


def _shapes(shared, folder=None):
    for path in sorted((folder or shared / "data" / "benchmark").glob("*.csv.gz")):
        table = pd.read_csv(path)
        labels = table.pop("label").to_numpy() - 1
        if labels.max() < 20:
            yield Case(path.name.removesuffix(".csv.gz"), "shapes", table, labels)


def _generated(suite, shared, seeds):
    kind = suite.removeprefix("more-")
    source = script(shared / "synthetic.py") if kind == suite else tables
    family = getattr(source, kind.upper())
    for name in family:
        for seed in seeds:
            if source is tables:
                table, truth = tables.draw(family, name, seed)
            else:
                table, truth = source.planted(name, seed) if kind == "planted" else (source.groupless(name, seed), None)
            yield Case(f"{name} {seed}", kind, table, truth)
