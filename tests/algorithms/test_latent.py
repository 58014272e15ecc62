"""Latent class analysis, against poLCA's published fits and against the likelihood written out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.settings import DataSettings
from clusterlab.core.types import Points
from clusterlab.data import View, load
from clusterlab.scores import adjusted_rand

LCA = ALGORITHMS["lca"]
PUBLISHED = {  # log-likelihoods by k, from the help pages of poLCA 1.6 (Linzer and Lewis)
    "carcinoma": {2: -317.2568, 3: -293.705, 4: -289.2858},
    "values": {1: -543.6498, 2: -504.4677, 3: -503.3011},
    "gss82": {2: -2783.268, 3: -2754.545, 4: -2746.621},
}
pytestmark = pytest.mark.filterwarnings("error")


def survey(rows=900, k=4, columns=10, missing=0.15):
    rng = np.random.default_rng(0)
    truth, favourites = rng.integers(k, size=rows), rng.integers(4, size=(k, columns))
    answers = np.where(rng.random((rows, columns)) < 0.75, favourites[truth], rng.integers(4, size=(rows, columns)))
    table = pd.DataFrame(np.array(["red", "green", "blue", "grey"])[answers]).add_prefix("q")
    return table.mask(rng.random(table.shape) < missing), truth


def levels(table, **settings):
    settings = DataSettings(features=list(table), **settings)
    return View.of_levels(load(table, settings), settings.preparation)


def polca(shared, name):
    table = pd.read_csv(shared / "data" / "real" / "surveys" / f"polca_{name}.csv.gz")
    return cl.Study(table, features=list(table), algorithms="lca", k=range(1, 5), scores=["log_likelihood", "bic"])


@pytest.mark.parametrize("name", PUBLISHED)
def test_it_reaches_the_published_likelihoods(shared, name):
    found = polca(shared, name).tuning().table.set_index("k")["log_likelihood"]
    assert found[list(PUBLISHED[name])].to_dict() == pytest.approx(PUBLISHED[name], abs=0.005)


def test_bic_is_as_published(shared):
    bic = polca(shared, "carcinoma").tuning().table.set_index("k")["bic"]
    assert (bic.idxmin(), bic.min()) == (3, pytest.approx(697.1357, abs=0.005))


@pytest.mark.parametrize(
    ("name", "shares"), [("carcinoma", [0.1817, 0.3736, 0.4447]), ("gss82", [0.172, 0.207, 0.621])]
)
def test_shares_are_as_published(shared, name, shares):
    assert sorted(polca(shared, name).segment(k=3).probabilities.mean()) == pytest.approx(shares, abs=0.001)


def test_a_missing_value_adds_nothing_to_the_likelihood():
    table, truth = survey()
    view = levels(table)
    found = fit(LCA, view.points, 4)
    assert adjusted_rand(found.labels, truth[view.dataset.order]) > 0.9
    names = [(step.column, level) for step in view.preparation.categories for level in step.levels]
    logs = dict(zip(names, found.rule.slopes.T, strict=True))
    joint = [found.rule.intercepts + sum(map(logs.get, row.dropna().items())) for _, row in table.iterrows()]
    assert found.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum(), abs=0.05)
    assert found.bic == pytest.approx((3 + 4 * 10 * 3) * np.log(900) - 2 * found.log_likelihood)


def test_bic_finds_k_and_other_seeds_the_same_maximum():
    points = levels(survey(k=7, columns=14)[0]).points
    fits = {k: fit(LCA, points, k) for k in range(5, 10)}
    assert min(fits, key=lambda k: fits[k].bic) == 7
    assert np.array_equal(fit(LCA, Points(points.X, columns=points.columns), 9).labels, fits[9].labels)
    for seed in (1, 2):
        assert fit(LCA, points, 7, {"starts": 3}, seed).log_likelihood == pytest.approx(fits[7].log_likelihood)


def test_copies_that_share_a_vote_count_as_one_column():
    table = survey(columns=6)[0]
    copies = table.assign(second=table.q0, third=table.q0)
    shared = levels(copies, weights=dict.fromkeys(["q0", "second", "third"], 1 / 3))
    one, three = (fit(LCA, view.points, 3) for view in (levels(table), shared))
    assert (three.log_likelihood, three.bic) == pytest.approx((one.log_likelihood, one.bic), abs=0.01)


def test_it_is_screened_and_fitted_on_samples_of_a_long_table():
    table, truth = survey(rows=7000, columns=12)
    view = levels(table)
    found = fit(replace(LCA, max_rows=6000), view.points, 4)
    assert found.fitted_rows == 6000 and adjusted_rand(found.labels, truth[view.dataset.order]) > 0.9


def test_a_resample_may_lack_a_level_or_a_whole_column():
    table = survey()[0]
    view = levels(table)
    kept = view.dataset.table.query("q0.isna() and q1 != 'red'").index.to_numpy()
    found = fit(LCA, view.points.take(kept), 2)
    assert np.isfinite(found.bic) and np.isfinite(found.rule.distances(view.points.X)).all()


def test_an_answer_that_a_class_never_gave_does_not_rule_it_out():
    table = pd.DataFrame({f"q{n}": ["left"] * 60 + ["right"] * 40 for n in range(5)})
    segments = cl.Study(table, features=list(table)).segment(k=2, algorithm="lca")
    new = [["left"] * 4 + ["right"], ["left", "right", "right", None, "other"], [None] * 5]
    assigned = segments.assign(pd.DataFrame(new, columns=table.columns))
    assert assigned["segment"].tolist() == [0, 1, 0] and assigned["unusual"].iloc[-1]


def test_numbers_are_cut_at_their_fifths_and_rare_levels_are_not_stored():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "spend": np.r_[rng.lognormal(size=500), [np.nan] * 20],
            "loan": np.r_[np.zeros(364), rng.random(156)],
            "rating": np.r_[np.tile([1, 2, 3, 4, 5, 6], 86), [7] * 4],
            "town": ["Ayr"] * 300 + ["Ely"] * 210 + ["Rye"] * 6 + ["Looe"] * 4,
        }
    )
    view = levels(table)
    sizes = pd.Series(view.points.X.sum(axis=0)).groupby(list(view.preparation.sources)).agg(list).to_dict()
    assert sizes == {"spend": [100] * 5, "loan": [364, 52, 104], "rating": [86] * 5 + [90], "town": [300, 210, 6]}
    assert "Looe" not in view.preparation.model_dump_json()
    assert "kept together: loan and spend." in " ".join(view.steps)


def test_what_it_cannot_use_is_refused(shoppers):
    with pytest.raises(cl.ClusterlabError, match="not principal components"):
        cl.Study(shoppers, prepare={"pca": 2}).segment(k=3, algorithm="lca")
    texts = pd.DataFrame({"note": [f"my {thing} is late by {n} days" for n in range(30) for thing in ("card", "box")]})
    with pytest.raises(cl.ClusterlabError, match=r"free text\. Leave 'note' out"):
        cl.Study(texts, roles={"note": "text"}).segment(k=2, algorithm="lca")
    with pytest.raises(cl.ClusterlabError, match="needs columns as levels"):
        fit(LCA, Points(np.eye(4)), 2)


def test_a_block_of_every_column_changes_nothing():
    table = survey()[0]
    plain, whole = (cl.Study(table, features=list(table), blocks=blocks) for blocks in ({}, {"all": list(table)}))
    assert whole.segment(3, "lca").labels.equals(plain.segment(3, "lca").labels)
