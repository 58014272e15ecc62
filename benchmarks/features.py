"""Seconds for each algorithm, score, figure and export through the public interface, to find the slowest.

An algorithm's time is its whole analysis: the sweep, the choice, the verdict, resampling and robustness.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from speed import customers, timed

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS
from clusterlab.scores import SCORES

TABLES = {
    "200 x 4": customers(200, 4),
    "20,000 x 8": customers(20_000, 8),
    "200,000 x 8": customers(200_000, 8),
    "1,000 x 100": customers(1_000, 100),
    "5,000 x 6, no groups": pd.DataFrame(np.random.default_rng(3).lognormal(size=(5_000, 6))).add_prefix("x"),
}


def analyse(table, algorithm):
    study = cl.Study(table, algorithms=algorithm)
    return study.tuning(), study.verdict().checks, study.sensitivity()


def work(table, folder):
    for name in [None, *ALGORITHMS]:
        yield name or "default study", lambda name=name: analyse(table, name)
    study = cl.Study(table, algorithms=["kmeans"])
    segments = study.segment(k=6)
    for name, score in SCORES.items():
        if not score.needs_fit:
            yield f"score {name}", lambda name=name: cl.score(table, segments.labels, name)
    yield "sweep with gap", lambda: study.changed(scores=["gap"]).tuning()
    for step in (study.tuning(segments), study.sensitivity(segments), study.consensus(segments), segments.profile()):
        yield f"show {type(step).__name__.lower()}", step._repr_html_
    yield "save", lambda: segments.save(folder / "model.json")
    yield "to_sql", segments.to_sql
    yield "to_excel", lambda: segments.to_excel(folder / "segments.xlsx")
    yield "typing_tool", segments.typing_tool
    yield "refresh", lambda: study.refresh(segments.model).segments
    table.to_csv(folder / "table.csv", index=False)
    yield "read CSV", lambda: cl.read(folder / "table.csv")


def seconds(task):
    try:
        return f"{timed(task)[0]:.2f}"
    except cl.ClusterlabError:
        return "no groups"


if __name__ == "__main__":
    analyse(customers(100, 3), None)  # imports and compiled kernels are not the subject here
    with tempfile.TemporaryDirectory() as scratch:
        for title, table in TABLES.items():
            print(
                title, *(f"{name} {seconds(task)}" for name, task in work(table, Path(scratch))), sep="; ", flush=True
            )
