"""What each rule of the recommendation is worth: the default answer with that one rule switched off.

    python benchmarks/ablation.py [--shared FOLDER] [--public FOLDER] [--suites labelled-design ...] [--jobs 2]

A table's merit is its adjusted Rand index or, for a business table, what its segments explain over plain k-means.
Some rules are there to give stable segments, or ones with centroids, so those are counted too.
"""

import argparse
import multiprocessing
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import public
from measures import score
from suites import SHARED, SUITES, cases

import clusterlab as cl
from clusterlab.analysis import evidence, recommend, separation
from clusterlab.data.views import Views
from clusterlab.steps.solution import Solution

USUAL = ("labelled-design", "business-design", "shapes-design", "planted", "more-planted", "more-shapes")
CHANGE = 0.05  # in a figure, for a table to count as helped or harmed

# Each switch replaces a constant or a function.
IN_THE_RULES = {
    "1. clear groups win": [(recommend, "CLEAR", float("inf")), (recommend, "HANDFUL", 0)],
    "2. faint groups, in few columns": [(recommend, "_is_enough", lambda *_: False)],
    "2. faint groups, across a gulf": [(recommend, "_outlasts", lambda *_: False)],
    "3. look further": [(recommend, "_further", lambda *_: [])],
    "4. classes by BIC": [(recommend, "_classes", lambda *_: None)],
    "4. ranks": [(Views, "has_ranks", False)],
    "4. ranks if steadier": [(recommend, "_in_steadier_view", lambda *given: given[-1])],
    "5. leave the aim": [(recommend, "LEAN", 1e9)],
    "6. the simplest": [(recommend, "CLOSE", 2), (recommend, "NEAR_IDENTICAL", 2)],
    "strength: lopsided": [(evidence, "LOPSIDED", 1 - 1e-9)],
}
IN_THE_EVIDENCE = {
    "strength: support": [(evidence, "_support", lambda *_: 1.0)],
    "strength: pooling": [(separation, "POOLED_K", 0)],
    "view: numbers alone": [(Views, "has_numbers_alone", False)],
}


def merits(shared, case):
    """By rule, the table's figures without it; and under "", with them all."""
    context, known = cl.Study(case.table, **case.options).context, {}

    def gathered(fits, fitted):  # the evidence is measured once, for the switches that leave it as it is
        if (key := tuple(fitted)) not in known:
            known[key] = evidence.gather(fits, fitted)
        return known[key]

    def merit(switches):
        with ExitStack() as stack:
            for switch in switches:
                stack.enter_context(patch.object(*switch))
            spec = recommend.recommend.__wrapped__(context.fits, context.sweep).spec
        if spec not in known:
            solution = Solution.of(context, spec)
            figures = score(case, solution.input_labels, shared)
            known[spec] = {
                "merit": figures["ari"] if "ari" in figures else figures["table"] / figures["plain_table"],
                "stability": np.mean(list(solution.stability.values())),
                "centroids": float(solution.fit.centred),
            }
        return known[spec]

    rules = {name: [*own, (recommend, "gather", gathered)] for name, own in ({"": []} | IN_THE_RULES).items()}
    return {name: merit(own) for name, own in (rules | IN_THE_EVIDENCE).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--public", type=Path, default=public.FOLDER)
    parser.add_argument("--suites", nargs="+", default=USUAL, choices=SUITES, metavar="SUITE")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    found = {
        (suite, case.name): case
        for suite in arguments.suites
        for case in cases(suite, arguments.shared, arguments.public, range(2))
    }
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        rows = pool.map(partial(merits, arguments.shared), found.values(), 1)
    counts = {}
    for figure in rows[0][""]:
        table = pd.DataFrame({rule: own[figure] for rule, own in row.items()} for row in rows)
        gains = table.drop(columns="").rsub(table[""], axis=0)
        counts |= {(figure, "helps"): (gains > CHANGE).sum(), (figure, "harms"): (gains < -CHANGE).sum()}
    print(f"Of {len(rows)} tables, how many each rule helps and harms\n{pd.DataFrame(counts).to_string()}")


if __name__ == "__main__":
    main()
