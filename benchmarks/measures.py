"""The figures of one case, for clusterlab and each peer, and their summary over a suite."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import peers
from sklearn.metrics import adjusted_rand_score
from suites import SHARED, script
from threadpoolctl import threadpool_limits

import clusterlab as cl

SAME_UNDER_SEED = 0.9
SAME_ON_FEWER_ROWS = 0.8


def score(case, labels, shared=SHARED):
    """The figures of one answer: k, and the adjusted Rand index without noise rows or what the segments explain."""
    labels = np.asarray(labels)
    figures = {"k": len(np.unique(labels))}
    if case.truth is not None:
        known = case.truth >= 0
        figures["ari"] = adjusted_rand_score(case.truth[known], labels[known])
    if case.outcome is not None:
        real = script(shared / "real.py")
        for prefix, found in {"": labels, "plain_": real.plain_kmeans(case.table, figures["k"])}.items():
            figures[f"{prefix}table"] = real.table_explained(found, case.table)
            figures[f"{prefix}outcome"] = real.explained(found, case.outcome)
    return figures


def measure(case, rivals, shared=SHARED, steadiness=True):
    """A row of figures for clusterlab and for each rival. Steadiness is measured on business tables only."""
    steadiness = steadiness and case.kind == "business"
    try:
        rows = {"clusterlab": _default(case, shared, steadiness)}
        for name, rival in rivals.items():
            if case.kind != "shapes" or rival is not peers.latent_classes_by_bic:
                with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
                    rows[name] = _peer(case, rival, shared, steadiness)
    except Exception as error:
        error.add_note(f"while measuring {case.name}")
        raise
    return [{"case": case.name, "method": method} | row for method, row in rows.items()]


def _default(case, shared, steadiness):
    study = cl.Study(case.table, **case.options)
    segments = study.segment()
    row = {"algorithm": segments.algorithm} | score(case, segments.labels, shared)
    if case.kind in ("planted", "groupless"):
        row["verdict"] = study.verdict().kind
    if case.kind == "groupless":
        row["claims_groups"] = row["verdict"] == "natural"
    if steadiness:
        row |= _same(*script(shared / "real.py").steadiness(case.table, segments.labels))
    return row


def _peer(case, rival, shared, steadiness):
    encode = peers.answers if rival is peers.latent_classes_by_bic else partial(_coordinates, case.kind, shared)

    def answer(table, seed):
        found = rival(np.ascontiguousarray(encode(table)), case.options.get("k", range(2, 13)), seed)
        return pd.Series(found, table.index)

    def again(table, seed):
        return adjusted_rand_score(labels[table.index], answer(table, seed))

    labels = answer(case.table, 0)
    row = score(case, labels, shared)
    if case.kind == "groupless":
        row["claims_groups"] = row["k"] > 1
    if steadiness:  # only the first of clusterlab's three tries, to be affordable
        row |= _same([again(case.table, 1)], [again(case.table.sample(frac=0.9, random_state=1), 0)])
    return row


def _coordinates(kind, shared, table):
    if kind in ("labelled", "business"):
        return script(shared / "real.py").plain_coordinates(table)
    X = pd.get_dummies(table, dtype=float).astype(float)
    if kind == "shapes":
        return X
    X = X.fillna(X.median())
    return (X - X.mean()) / X.std()


def _same(under_seeds, on_fewer_rows):
    return {
        "same_seed": np.mean(np.array(under_seeds) >= SAME_UNDER_SEED),
        "same_rows": np.mean(np.array(on_fewer_rows) >= SAME_ON_FEWER_ROWS),
    }


def summary(results):
    """A suite's measures by method, from a frame of the rows that `measure` gives."""
    means = results.groupby("method", sort=False).mean(numeric_only=True)
    figures = {}
    if "ari" in means:
        figures["mean ARI"] = means.ari
    if "table" in means:
        figures["table explained, over k-means"] = means.table / means.plain_table
        figures["outcome explained, over k-means"] = means.outcome / means.plain_outcome
        figures["mean k"] = means.k
    if "same_seed" in means:
        figures["same under another seed"] = means.same_seed
        figures["same on nine rows in ten"] = means.same_rows
    if "claims_groups" in means:
        figures["said to hold groups"] = means.claims_groups
    return pd.DataFrame(figures).T
