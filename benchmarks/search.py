"""How many fits Bayesian search needs to come within 1% of a full grid's best score.

python benchmarks/search.py

Every figure is a count of fits, so none depends on the machine. Trying the same grid in random order is the baseline.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine

import clusterlab as cl

SEEDS = range(20)
MARGIN = 0.01
SEARCHES = {
    "wine": (load_wine().data, "dbscan", "dbcv", {"eps": np.linspace(1, 4, 40), "min_samples": range(3, 23)}),
    "iris": (load_iris().data, "dbscan", "dbcv", {"eps": np.linspace(0.2, 2, 40), "min_samples": range(3, 23)}),
}


def compare(data, algorithm, score, space):
    def scores(seed, **options):
        study = cl.Study(data, scores=[score], random_state=seed)
        return study.search(algorithm, space, score=score, **options).table[score].to_numpy(float)

    grid = scores(0)
    good_enough, budget = np.nanmax(grid) - MARGIN * abs(np.nanmax(grid)), len(grid) // 4

    def fits_needed(values):
        hits = np.flatnonzero(values[:budget] >= good_enough)
        return hits[0] + 1 if len(hits) else np.inf

    needed = {
        "bayes": [fits_needed(scores(seed, method="bayes", trials=budget)) for seed in SEEDS],
        "random": [fits_needed(np.random.default_rng(seed).permutation(grid)) for seed in SEEDS],
    }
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
