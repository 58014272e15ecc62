"""Five guided segments beside five unguided ones and a five-leaf tree, judged on rows that none of them saw.

python benchmarks/guided.py [--shared FOLDER] [--public FOLDER] [--half unseen]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import public
from sklearn.tree import DecisionTreeRegressor
from suites import SHARED, cases, script

import clusterlab as cl

K, SEEN = 5, 0.7


def measure(case, real):
    table, outcome = case.table, case.outcome
    seen = np.random.default_rng(1).random(len(table)) < SEEN
    labels = {}
    for method, guided in {"guided": True, "unguided": False}.items():
        study = cl.Study(table[seen].assign(target=outcome), outcome="target", guided=guided, k=K)
        labels[method] = study.segment().model.assign(table[~seen])["segment"]
    X = real.plain_coordinates(table)
    target = outcome.rank() if outcome.dtype.kind in "ifu" else pd.get_dummies(outcome, dtype=float)
    labels["tree"] = DecisionTreeRegressor(max_leaf_nodes=K, random_state=0).fit(X[seen], target[seen]).apply(X[~seen])
    return {("outcome", method): real.explained(own, outcome[~seen]) for method, own in labels.items()} | {
        ("table", method): real.table_explained(own, table[~seen]) for method, own in labels.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--public", type=Path, default=public.FOLDER)
    parser.add_argument("--half", choices=public.HALVES, default="unseen")
    arguments = parser.parse_args()
    real, found = (
        script(arguments.shared / "real.py"),
        cases(f"business-{arguments.half}", arguments.shared, arguments.public),
    )
    table = pd.DataFrame({case.name: measure(case, real) for case in found}).T
    table.loc["mean"] = mean = table.mean()
    print(f"Share explained\n{table.round(3).to_string()}")
    print(f"Outcome, over the tree: {mean['outcome', 'guided'] / mean['outcome', 'tree']:.2f}")
    print(f"Table, over unguided segments: {mean['table', 'guided'] / mean['table', 'unguided']:.2f}")


if __name__ == "__main__":
    main()
