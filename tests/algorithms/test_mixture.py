import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS, fit
from clusterlab.core.types import Points
from clusterlab.scores import adjusted_rand

GMM = ALGORITHMS["gmm"]


def best_by_bic(X, ks=range(1, 7)):
    points = Points(X)
    return min((fit(GMM, points, k) for k in ks), key=lambda found: found.bic or np.inf)


def ovals(n, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    spread = np.einsum("ij,ijk->ik", rng.normal(size=(n, 3)), rng.normal(size=(3, 3, 3))[truth])
    return 9 * np.eye(3)[truth] + spread, truth


@pytest.mark.parametrize("n", [600, 6000])
@pytest.mark.parametrize(
    ("ours", "theirs"), [("full", "full"), ("tied", "tied"), ("diagonal", "diag"), ("spherical", "spherical")]
)
def test_without_shrinkage_it_is_scikit_learns(ours, theirs, n):
    X, _ = ovals(n)
    found = fit(GMM, Points(X), 3, {"covariance": ours, "shrinkage": 0})
    model = GaussianMixture(3, covariance_type=theirs, tol=1e-6, means_init=found.rule.means, random_state=0).fit(X)
    assert found.bic == pytest.approx(model.bic(X), rel=5e-4)
    assert adjusted_rand(found.labels, model.predict(X)) > 0.99


def test_labels_are_the_likeliest_components():
    X = np.random.default_rng(0).lognormal(size=(500, 30))
    found = fit(GMM, Points(X), 3)
    parts = zip(found.rule.weights, found.rule.means, found.rule.covariances, strict=True)
    logs = np.array([np.log(weight) + multivariate_normal(mean, spread).logpdf(X) for weight, mean, spread in parts])
    assert np.array_equal(logs.argmax(axis=0), found.labels)
    assert np.isfinite(logsumexp(logs, axis=0)).all()


def test_bic_finds_the_number_of_ovals():
    X, truth = ovals(500)
    assert adjusted_rand(best_by_bic(X).labels, truth) > 0.98


@pytest.mark.parametrize("kind", ["ratings", "zeros", "collinear"])
def test_steps_piles_and_copied_columns_do_not_hide_two_groups(kind):
    rng = np.random.default_rng(0)
    truth, other = rng.integers(2, size=800), rng.normal(size=(800, 2))
    X = 5 * truth[:, None] + rng.normal(size=(800, 2))
    extra = {"ratings": np.clip(np.rint(3 + other), 1, 5), "zeros": other * (abs(other) > 0.3), "collinear": X @ [1, 2]}
    assert adjusted_rand(best_by_bic(np.c_[X, extra[kind]]).labels, truth) > 0.98


def test_auto_takes_the_plainest_covariance_that_fits():
    X, truth = ovals(600)
    balls = 9 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=X.shape)
    tables = {"full": X, "spherical": balls, "tied": balls @ [[1, 1, 0], [0, 1, 1], [0, 0, 1]]}
    for form, table in tables.items():
        assert fit(GMM, Points(table), 3, {"covariance": "auto"}).parameters["covariance"] == form


def test_bic_can_be_compared_across_dimensions():
    points = Points(ovals(400)[0])
    assert fit(GMM, points, 1, {"dimensions": 1}).bic == pytest.approx(fit(GMM, points, 1).bic, rel=1e-3)


def test_no_component_shrinks_onto_a_few_rows():
    X = np.random.default_rng(0).normal(size=(60, 4))
    assert np.linalg.eigvalsh(fit(GMM, Points(X), 10).rule.covariances).min() > 0.01


@pytest.mark.parametrize("n", [200, 1500])
def test_groups_are_found_in_150_columns(n):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=n)
    X = 0.7 * rng.normal(size=(4, 150))[truth] + rng.normal(size=(n, 150))
    assert adjusted_rand(best_by_bic(X).labels, truth) > 0.98


def test_the_seed_barely_matters(shared):
    path = shared / "data" / "Mall_Customers.csv"
    studies = (cl.Study(path, algorithms=["gmm"], k=[6, 10], scores=["bic"], random_state=seed) for seed in range(15))
    bics = np.array([study.tuning().table["bic"] for study in studies])
    assert (bics < 1.01 * bics.min(axis=0)).all()


def test_too_many_columns_are_refused_when_asked_for_and_passed_over_otherwise():
    X = np.random.default_rng(0).normal(size=(30, 401))
    study = cl.Study(X, k=2, prepare=False)
    assert "gmm" not in set(study.tuning().table["algorithm"])
    with pytest.raises(cl.ClusterlabError, match=r"at most 400 columns.*pca"):
        study.segment(algorithm="gmm")
