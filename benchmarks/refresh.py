"""How often a refresh raises a false alarm anywhere on its page, and how often it finds a planted change.

python benchmarks/refresh.py SHARED design|unseen FIRST_SEED SEEDS
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import clusterlab as cl

ROWS = 1_500  # in each period, at most
# By file: an outcome, if it has one, and an amount.
TABLES = {
    "design": {
        "marketing_campaign.csv": ("Response", "MntWines"),
        "real/business/telco.csv": ("Churn", "MonthlyCharges"),
        "real/business/online_shoppers.csv.gz": ("Revenue", "ProductRelated_Duration"),
        "Mall_Customers.csv": (None, "Annual Income (k$)"),
        "real/business/bank_churners.csv.gz": ("Attrition_Flag", "Total_Trans_Amt"),
        "real/business/churn_modelling.csv.gz": ("Exited", "Balance"),
        "real/business/credit_card_default.csv.gz": ("default_payment_next_month", "LIMIT_BAL"),
        "real/business/lending_club.csv.gz": ("Class", "funded_amnt"),
        "real/business/medical_demand.csv.gz": ("medicaid", "income"),
        "CC GENERAL.csv": (None, "BALANCE"),
    },
    "unseen": {
        "real/business/adult_census.csv.gz": ("income", "hours.per.week"),
        "real/business/bank.csv": ("y", "duration"),
        "real/surveys/api_population.csv.gz": ("awards", "enroll"),
        "real/labelled/dry_bean.csv.gz": (None, "perimeter"),
        "Wholesale customers data.csv": (None, "Grocery"),
    },
}


def alarms(refreshed):
    return {
        "segments": set(refreshed.table["status"]) != {"kept"} or "resemble none" in refreshed.matches().text,
        "sizes": refreshed.sizes().table["changed"].any(),
        "outcomes": refreshed.outcomes().table["changed"].any(),
        "measures": (refreshed.drift().table["drift"] != "none").any(),
        "units": bool(refreshed.factors),
    }


def cases(first, others, segments, outcome, amount, rng):
    """Each gives a name, the later table, and a test of the refresh; None if nothing has changed."""
    size, labels = len(first), segments.labels
    yield "5% dropped", first.sample(frac=0.95, random_state=rng), None
    yield "30% replaced", pd.concat([first[: int(0.7 * size)], others[: int(0.3 * size)]]), None
    yield "other people", others, None
    redrawn = first.copy()  # a fifth of the people are now like someone else
    redrawn.iloc[: size // 5, :-1] = others.iloc[: size // 5, :-1].to_numpy()
    yield "20% changed at random", redrawn, None

    def overall(refreshed, column):
        table = refreshed.outcomes().table
        return table["changed"][(table["column"] == column) & table["segment"].isna()].any()

    number = int(segments.shares.sub(0.2).abs().idxmin())
    for who, table in (("same", first), ("other", others)):
        yield (
            f"amount down 25%, {who}",
            table.assign(**{amount: table[amount] * 0.75}),
            lambda r: overall(r, amount) and "new" not in set(r.table["status"]),
        )
        if outcome:
            risen = table[outcome].mask(rng.random(size) < 0.1, first[outcome].value_counts().index[-1])
            yield f"outcome up for 10%, {who}", table.assign(**{outcome: risen}), lambda r: overall(r, outcome)
        leaving = (segments.model.assign(table)["segment"] == number) & (rng.random(size) < 0.5)
        yield f"segment halved, {who}", table[~leaving], lambda r: r.sizes().table["changed"][number]
        for factor in (2, 0.01) if amount in segments.model.preparation.columns else ():
            scaled = table.assign(**{amount: table[amount] * factor})
            yield f"unit x{factor}, {who}", scaled, lambda r, f=factor: r.factors == {amount: f}
    varied = [own.column for own in segments.model.preparation.numbers if first[own.column].nunique() > 20][:3]
    group = (
        first[labels == number]
        .sample(size // 10, replace=True, random_state=rng)
        .assign(key=others["key"].array[: size // 10])
    )
    risen = others.assign(**{name: others[name] + first[name].std() / 2 for name in varied})
    yield "all up 0.5 sd: no new group", risen, lambda r: alarms(r)["measures"] and "new" not in set(r.table["status"])
    for far in (3, 6):
        moved = group.assign(**{name: group[name] + far * first[name].std() for name in varied})
        yield f"new group {far} sd away", pd.concat([first, moved]), lambda r: (r.table["status"] == "new").sum() == 1
        yield f"the same, any sign, {far}", pd.concat([first, moved]), lambda r: any(alarms(r).values())


def trials(path, outcome, amount, seed):
    rng, table = np.random.default_rng(seed), cl.read(path)
    table = table.drop(columns=cl.Study(table).columns.query("role == 'identifier'").index)
    table = table.sample(frac=1, random_state=rng).reset_index(drop=True).astype({amount: float})
    options = {"outcome": outcome or (), "value": amount, "roles": {"key": "identifier"}}
    if seed % 3 == 0:
        table, options["row_weight"] = table.assign(w=rng.lognormal(0, 0.6, len(table))), "w"
    table["key"] = [f"K{row}" for row in range(len(table))]
    size = min(ROWS, len(table) // 2)
    first, others = table[:size], table[size : 2 * size]
    segments = cl.Study(first, **options).segment(k=range(3, 7), algorithm=(None, "kmeans", "ward", "gmm")[seed % 4])
    for name, later, found in cases(first, others, segments, outcome, amount, rng):
        study = cl.Study(later.reset_index(drop=True), **options)
        for known, earlier in (("rows", segments), ("model", segments.model)):
            refreshed = study.refresh(earlier)
            raised = [] if found else [kind for kind, own in alarms(refreshed).items() if own]
            hit = bool(found(refreshed) if found else raised)
            yield {
                "table": path.name,
                "seed": seed,
                "case": name,
                "planted": bool(found),
                "known": known,
                "hit": hit,
                "raised": raised,
            }


if __name__ == "__main__":
    shared, suite, start, count = Path(sys.argv[1]), TABLES[sys.argv[2]], *map(int, sys.argv[3:])
    seeds = range(start, start + count)
    rows = pd.DataFrame(
        row for name, own in suite.items() for seed in seeds for row in trials(shared / "data" / name, *own, seed)
    )
    print(rows[rows["hit"] != rows["planted"]].drop(columns=["planted", "hit"]).to_string(), end="\n\n")
    print(rows.groupby(["planted", "case", "known"], sort=False)["hit"].agg(["sum", "count"]).unstack().to_string())
