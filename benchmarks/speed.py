"""clusterlab beside what an analyst would otherwise write, as ratios from one run on a quiet machine.

python benchmarks/speed.py                 # every case
python benchmarks/speed.py tuning assign   # some
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import fastcluster
import nbformat
import numpy as np
import pandas as pd
import psutil
from scipy.cluster.hierarchy import fcluster
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clusterlab as cl

KS = range(2, 13)
SCORES = ["silhouette", "calinski_harabasz", "davies_bouldin"]

PLAIN_NOTEBOOK = """
import fastcluster, matplotlib.pyplot as plt, pandas as pd, seaborn as sns
from scipy.cluster.hierarchy import fcluster
from sklearn import cluster, metrics, preprocessing
table = pd.read_csv({path!r})
X = preprocessing.scale(table)
tree = fastcluster.linkage_vector(X, "ward")
fits = {{("kmeans", k): cluster.KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(2, 13)}}
fits |= {{("ward", k): fcluster(tree, k, "maxclust") for k in range(2, 13)}}
names = ["silhouette", "calinski_harabasz", "davies_bouldin"]
score = lambda name: {{key: getattr(metrics, name + "_score")(X, fit) for key, fit in fits.items()}}
scores = pd.DataFrame({{name: score(name) for name in names}})
for ax, name in zip(plt.subplots(1, 3, figsize=(12, 3))[1], names):
    scores[name].unstack(0).plot(ax=ax, title=name)
sns.pairplot(table.assign(segment=fits[scores["silhouette"].idxmax()].astype(str)), hue="segment")
"""


def customers(rows, columns, categories=0, seed=11):
    """Six overlapping groups of unequal size, in mixed units."""
    rng = np.random.default_rng(seed)
    groups = rng.choice(6, rows, p=[0.3, 0.25, 0.2, 0.12, 0.08, 0.05])
    numbers = columns - categories
    values = rng.normal(size=(6, numbers))[groups] * 6 / np.sqrt(numbers) + rng.normal(size=(rows, numbers))
    table = pd.DataFrame((50 + 5 * values) * 10.0 ** rng.integers(0, 3, numbers)).round(3).add_prefix("x")
    for number in range(categories):
        levels = np.array([f"level {level}" for level in range(3 + number)])
        usual = rng.integers(len(levels), size=6)[groups]
        table[f"c{number}"] = levels[np.where(rng.random(rows) < 0.5, usual, rng.integers(len(levels), size=rows))]
    return table


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def run(*arguments, **environment):
    """Seconds that a module's command takes, and the most gigabytes that it and its kernel hold at once."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-m", *map(str, arguments)]
        process = psutil.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(part.memory_info().rss for part in [process, *process.children()]))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode())
    return time.perf_counter() - start, peak / 1e9


def our_report(path, *flags, **environment):
    seconds, peak = run("clusterlab", "report", path, "--out", path.parent / "ours", *flags, **environment)
    return seconds, f"{peak:.1f} GB, page {(path.parent / 'ours' / 'report.html').stat().st_size / 1e6:.1f} MB"


def kmeans_sweep(table):
    X = StandardScaler().fit_transform(table)
    return [KMeans(k, n_init=10, random_state=0).fit(X).inertia_ for k in KS]


def tuning(_):
    X = StandardScaler().fit_transform(customers(20_000, 8))

    def peer():
        tree, fits = fastcluster.linkage_vector(X, "ward"), [KMeans(k, n_init=10, random_state=0).fit(X) for k in KS]
        partitions = [fit.labels_ for fit in fits] + [fcluster(tree, k, "maxclust") for k in KS]
        scores = [[getattr(metrics, f"{name}_score")(X, labels) for name in SCORES] for labels in partitions]
        return np.array([fit.inertia_ for fit in fits]), np.array(scores)

    def ours(rows):
        study = cl.Study(rows, algorithms=["kmeans", "ward"], scores=SCORES, prepare=False)
        return study, study.tuning().table

    ours(X[:500])  # both sides start with their libraries loaded
    (theirs, (inertia, scores)), (seconds, (study, table)) = timed(peer), timed(lambda: ours(X))
    own = [cl.score(X, study.segment(k=k, algorithm="kmeans").labels, "inertia") for k in KS]
    gap = abs(table.query("algorithm == 'ward'")[SCORES].to_numpy() / scores[len(KS) :] - 1).max()
    return theirs, seconds, f"inertia at worst {max(own / inertia) - 1:+.3%}; Ward's scores within {gap:.0e}"


def against_notebook(folder, rows, columns):
    path, plain, done = folder / "table.csv", folder / "plain.ipynb", folder / "done.ipynb"
    customers(rows, columns).to_csv(path, index=False)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PLAIN_NOTEBOOK.format(path=str(path)))])
    nbformat.write(notebook, plain)
    theirs = (
        run("papermill", plain, done, "-k", "python3", "-l", "python")[0] + run("nbconvert", "--to", "html", done)[0]
    )
    return theirs, *our_report(path)


def report_200(folder):
    """Short enough for the machine's noise to matter, so the best of three."""
    theirs, ours, notes = zip(*(against_notebook(folder, 200, 3) for _ in range(3)), strict=True)
    return min(theirs), min(ours), notes[0]


def report_20k(folder):
    return against_notebook(folder, 20_000, 8)


def report_1m(folder):
    table = customers(1_000_000, 20)
    table.to_parquet(folder / "table.parquet")
    return timed(lambda: kmeans_sweep(table))[0], *our_report(folder / "table.parquet")


def report_mixed(folder):
    table = customers(500_000, 50, categories=10)
    table.to_csv(folder / "table.csv", index=False)
    one_hot = pd.get_dummies(table, dtype=float)
    return timed(lambda: kmeans_sweep(one_hot))[0], *our_report(folder / "table.csv", "--features", *table.columns)


def assign(_):
    table = customers(1_000_000, 20)
    model = cl.Study(table.head(20_000)).segment(k=6, algorithm="kmeans").model
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), KMeans(6, n_init=1)).fit(
        table.head(20_000)
    )
    theirs, ours = (min(timed(lambda f=f: f(table))[0] for _ in range(3)) for f in (peer.predict, model.assign))
    return theirs, ours, "ours includes confidence and the flag"


def first_run(folder):
    """The peer here is our own second run: the difference is compiling."""
    customers(200, 3).to_csv(folder / "table.csv", index=False)
    first, second = (our_report(folder / "table.csv", NUMBA_CACHE_DIR=str(folder / "cache"))[0] for _ in range(2))
    return second, first, f"{first - second:.0f} s of compiling, once"


CASES = {case.__name__: case for case in (tuning, report_200, report_20k, report_1m, report_mixed, assign, first_run)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    print("| Case | Peer (s) | clusterlab (s) | Ratio | Notes |\n|---|---|---|---|---|")
    for name in parser.parse_args().cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            peer, ours, notes = CASES[name](Path(scratch))
        print(f"| {name} | {peer:.2f} | {ours:.2f} | {peer / ours:.1f}x | {notes} |", flush=True)
