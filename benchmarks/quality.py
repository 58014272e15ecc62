"""How good and how steady the default answer is, beside the usual ways of choosing.

    python benchmarks/quality.py [--suites labelled business-design planted ...] [--jobs 2] [--no-peers]

Published tables come in two halves. Set thresholds on the design half only (--half design), and quote the unseen one.
The first run fetches them with pip; see public.py. The peers need scikit-learn; PLSCAN is run too if fast_hdbscan is
installed, and latent class analysis if stepmix is.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import peers
import public
from measures import measure, summary
from suites import PUBLISHED, SHARED, SUITES, cases

WORST = 6


def run(work, problems, jobs):
    """The rows of every case, as one frame."""
    if jobs == 1:
        measured = map(work, problems)
    else:
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
            measured = list(pool.map(work, problems))
    return pd.DataFrame([row for rows in measured for row in rows])


def show(suite, results):
    own = results[results.method == "clusterlab"].drop(columns="method").set_index("case")
    print(f"\n{suite}, {len(own)} tables\n{summary(results).round(3).to_string()}")
    if "verdict" in own:
        shares = own.verdict.value_counts(normalize=True)
        print("verdicts:", ", ".join(f"{kind} {share:.1%}" for kind, share in shares.items()))
    if "ari" in own:
        beside = results.pivot_table("ari", "case", "method", sort=False)
        worst = own.drop(columns="ari").join(beside).nsmallest(WORST, "clusterlab")
    elif "table" in own:
        worst = own.loc[(own.table / own.plain_table).nsmallest(WORST).index]
    else:
        worst = own[own.claims_groups]
    print("worst cases:", "\n" + worst.round(2).to_string() if len(worst) else "none", flush=True)


def chosen(names, half):
    """The suites so named, where a kind of published table stands for both its halves."""
    found = [suite for suite in SUITES if not names or suite in names or kind_of(suite) in names]
    return [suite for suite in found if not half or suite not in PUBLISHED or suite.endswith(half)]


def kind_of(suite):
    return suite.partition("-")[0] if suite in PUBLISHED else suite


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED, help="the folder of real.py, synthetic.py and data/")
    parser.add_argument("--public", type=Path, default=public.FOLDER, help="where public.py keeps its tables")
    names = list(dict.fromkeys([*map(kind_of, SUITES), *SUITES]))
    parser.add_argument("--suites", nargs="+", choices=names, metavar="SUITE", help="by default all: %(choices)s")
    parser.add_argument("--half", choices=public.HALVES, help="of the published tables; by default both")
    parser.add_argument("--seeds", default="10-14", help="first and last, for the generated tables")
    parser.add_argument("--jobs", type=int, default=1, help="processes to spread the tables over")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-steadiness", action="store_true", help="saves six studies of each business table")
    parser.add_argument("--out", type=Path, help="a folder for each suite's full results, as CSV")
    arguments = parser.parse_args()
    for file in ("real.py", "synthetic.py"):
        if not (arguments.shared / file).is_file():
            parser.error(f"no {file} in {arguments.shared}; name its folder with --shared")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    suites = chosen(arguments.suites, arguments.half)
    if not suites:
        parser.error(f"none of those suites is in the {arguments.half} half")
    first, _, last = arguments.seeds.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    rivals = {} if arguments.no_peers else peers.installed()
    work = partial(measure, rivals=rivals, shared=arguments.shared, steadiness=not arguments.no_steadiness)
    summaries = {}
    for suite in suites:
        results = run(work, cases(suite, arguments.shared, arguments.public, seeds), arguments.jobs)
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
            results.to_csv(arguments.out / f"{suite}.csv", index=False)
        show(suite, results)
        summaries[f"{suite} ({results.case.nunique()})"] = summary(results)
    print("\n" + pd.concat(summaries).round(3).to_string(na_rep="-"))


if __name__ == "__main__":
    main()
