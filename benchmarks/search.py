"""How many fits Bayesian search needs to come within 1% of a full grid's best score.

python benchmarks/search.py

Every figure is a count of fits, so none depends on the machine. Trying the same grid in random order is the baseline.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

import clusterlab as cl

SEEDS = range(10)
MARGIN = 0.01
SEARCHES = {
    "cancer, spectral": (
        load_breast_cancer,
        "spectral",
        "silhouette",
        {"k": range(2, 18), "neighbours": range(3, 53, 2)},
    ),
    "cancer, genie": (load_breast_cancer, "genie", "silhouette", {"k": range(2, 22), "gini": np.arange(20) / 20}),
    "wine, dbscan": (load_wine, "dbscan", "dbcv", {"eps": np.linspace(1, 4, 40), "min_samples": range(3, 23)}),
}


def compare(load, algorithm, score, space):
    needed = {"bayes": [], "random": []}
    for seed in SEEDS:
        study = cl.Study(load().data, scores=[score], random_state=seed)
        grid = study.search(algorithm, space, score=score).table[score].to_numpy(float)
        good_enough, budget = np.nanmax(grid) - MARGIN * abs(np.nanmax(grid)), len(grid) // 4
        bayes = study.search(algorithm, space, score=score, method="bayes", trials=budget).table[score].to_numpy(float)
        for method, values in ("bayes", bayes), ("random", np.random.default_rng(seed).permutation(grid)[:budget]):
            hits = np.flatnonzero(values >= good_enough)
            needed[method].append(hits[0] + 1 if len(hits) else np.inf)
    return pd.DataFrame(
        {
            "grid fits": len(grid),
            "within 1%": int((grid >= good_enough).sum()),
            "method": method,
            "seeds there in a quarter": f"{np.isfinite(counts).sum()} of {len(SEEDS)}",
            "median fits": np.median(counts),
            "most fits": max(counts),
        }
        for method, counts in needed.items()
    )


if __name__ == "__main__":
    print(pd.concat({name: compare(*search) for name, search in SEARCHES.items()}).droplevel(1).to_string())
