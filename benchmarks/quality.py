"""How often the default answer is the right one, beside the usual ways of choosing.

    python benchmarks/quality.py [--shared FOLDER] [--suites shapes planted ...] [--seeds 10-14] [--no-peers]

FOLDER holds the public benchmark sets (data/benchmark/) and synthetic.py. The peers need scikit-learn; PLSCAN is
run too if fast_hdbscan is installed.
"""

import argparse
import importlib.util
import runpy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import clusterlab as cl

AS_GIVEN = {"prepare": False, "k": range(2, 21)}
WORST = 6


def kmeans_by_silhouette(X, ks):
    fits = [KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in ks]
    return max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=min(len(X), 3000), random_state=0))


def mixture_by_bic(X, ks):
    return min((GaussianMixture(k, random_state=0).fit(X) for k in [1, *ks]), key=lambda fit: fit.bic(X)).predict(X)


def hdbscan(X, ks):
    return noise_to_nearest(X, HDBSCAN(max(5, len(X) // 100), copy=True).fit_predict(X))


def plscan(X, ks):
    from fast_hdbscan import PLSCAN

    if X.shape[1] > 30:  # the most it takes without a further package
        X = np.ascontiguousarray(PCA(30, random_state=0).fit_transform(X))
    return noise_to_nearest(X, PLSCAN().fit_predict(X))


def noise_to_nearest(X, labels):
    kept = labels >= 0
    return KNeighborsClassifier(1).fit(X[kept], labels[kept]).predict(X) if kept.any() else labels


def peers():
    found = {"k-means, silhouette": kmeans_by_silhouette, "mixture, BIC": mixture_by_bic, "HDBSCAN": hdbscan}
    return found | ({"PLSCAN": plscan} if importlib.util.find_spec("fast_hdbscan") else {})


def suites(shared, seeds):
    """By name, a generator of (case, table, true labels or None, options)."""
    synthetic = runpy.run_path(shared / "synthetic.py")

    def shapes():
        for path in sorted((shared / "data" / "benchmark").glob("*.csv.gz")):
            table = pd.read_csv(path)
            labels = table.pop("label").to_numpy() - 1
            if labels.max() < 20:
                yield path.name.removesuffix(".csv.gz"), table, labels, AS_GIVEN

    def drawn(kinds, draw, options):
        return ((f"{kind} {seed}", *draw(kind, seed), options) for kind in kinds for seed in seeds)

    def own(family, options):
        return drawn(family, lambda kind, seed: tables.draw(family, kind, seed), options)

    return {
        "shapes": shapes(),
        "planted": drawn(synthetic["PLANTED"], synthetic["planted"], {}),
        "groupless": drawn(synthetic["GROUPLESS"], lambda *case: (synthetic["groupless"](*case), None), {}),
        "more-shapes": own(tables.SHAPES, AS_GIVEN),
        "more-planted": own(tables.PLANTED, {}),
        "more-groupless": own(tables.GROUPLESS, {}),
    }


def measure(table, truth, options, rivals):
    """Each method's adjusted Rand index on the rows that are not noise or, with no truth, whether it found groups."""
    study = cl.Study(table, **options)
    segments = study.segment()
    found = {"clusterlab": segments.labels.to_numpy()}
    X = pd.get_dummies(table, dtype=float).astype(float)
    if options.get("prepare", True):
        X = X.fillna(X.median())
        X = (X - X.mean()) / X.std()
    for name, rival in rivals.items():
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            found[name] = rival(np.ascontiguousarray(X), options.get("k", range(2, 13)))
    row = {"algorithm": segments.algorithm, "k": segments.k, "verdict": study.verdict().kind}
    if truth is None:
        claims = {name: labels.max() > 0 for name, labels in found.items()}
        return row | claims | {"clusterlab": row["verdict"] == "natural"}
    return row | {name: adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) for name, labels in found.items()}


def show(suite, results):
    figures = results.drop(columns=["algorithm", "k", "verdict"])
    groupless = results["clusterlab"].dtype == bool
    print(f"\n{suite}, {len(results)} tables: {'share said to hold groups' if groupless else 'mean ARI'}")
    print(figures.mean().round(3).to_string())
    print(
        "verdicts:",
        ", ".join(f"{kind} {share:.1%}" for kind, share in (results.verdict.value_counts() / len(results)).items()),
    )
    worst = results[results["clusterlab"]] if groupless else results.nsmallest(WORST, "clusterlab")
    print("worst cases:", "\n" + worst.round(2).to_string() if len(worst) else "none", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--suites", nargs="+", help="by default all")
    parser.add_argument("--seeds", default="10-14", help="first and last")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--out", type=Path, help="a folder for each suite's full results, as CSV")
    arguments = parser.parse_args()
    if not (arguments.shared / "synthetic.py").is_file():
        parser.error(f"no synthetic.py in {arguments.shared}; name its folder with --shared")
    first, _, last = arguments.seeds.partition("-")
    known = suites(arguments.shared, range(int(first), int(last or first) + 1))
    if not set(arguments.suites or ()) <= known.keys():
        parser.error(f"the suites are {', '.join(known)}")
    rivals = {} if arguments.no_peers else peers()
    for suite in arguments.suites or known:
        rows = {case: measure(*problem, rivals) for case, *problem in known[suite]}
        results = pd.DataFrame.from_dict(rows, orient="index")
        show(suite, results)
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
            results.to_csv(arguments.out / f"{suite}.csv", index_label="case")


if __name__ == "__main__":
    main()
