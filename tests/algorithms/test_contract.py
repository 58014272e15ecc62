"""What every algorithm promises."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from sklearn.cluster import Birch, KMeans
from threadpoolctl import threadpool_limits

import clusterlab as cl
from clusterlab.algorithms import ALGORITHMS, StoredRule, adopt, fit, rule
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Points
from clusterlab.scores import adjusted_rand

ON_COORDINATES = {name: algorithm for name, algorithm in ALGORITHMS.items() if not algorithm.view}  # else test_latent
EVERY = [*ON_COORDINATES.values(), adopt(KMeans(n_init=3))]
every = pytest.mark.parametrize("algorithm", EVERY, ids=lambda algorithm: algorithm.name)
every_with_k = pytest.mark.parametrize("algorithm", [a for a in EVERY if a.takes_k], ids=lambda a: a.name)
pytestmark = pytest.mark.filterwarnings("error")

TRUTH = np.random.default_rng(0).permutation(np.repeat(np.arange(4), [50, 44, 36, 30]))
BLOBS = np.array([[0, 0, 0], [14, 0, 0], [0, 14, 0], [0, 0, 14]])[TRUTH] + np.random.default_rng(1).normal(
    size=(160, 3)
)
CLOUD = np.random.default_rng(2).normal(size=(200, 3))


def run(algorithm, X, k=4, seed=0, **parameters):
    return fit(algorithm, Points(X), k if algorithm.takes_k else None, parameters, seed)


def assert_well_formed(algorithm, X, found):
    assert found.labels.shape == (len(X),)
    assert found.labels.min() >= (0 if algorithm.takes_k else -1)
    assert found.sizes.all()
    assert (np.diff(found.sizes) <= 0).all()
    _, first, duplicate = np.unique(X, axis=0, return_index=True, return_inverse=True)
    assert (found.labels == found.labels[first][duplicate]).all()
    assert not found.rule or (found.rule.assign(X) == found.labels).all()
    if 0 < 5 * found.k <= len(X):  # means of five rows cannot tell smaller clusters apart
        assert np.mean(rule(Points(X), found).assign(X) == found.labels) >= 0.98


def test_the_names_are_the_public_ones():
    names = "kmeans kmedoids ward complete average single divisive genie gmm lca spectral dbscan hdbscan optics"
    assert list(ALGORITHMS) == [*names.split(), "meanshift", "affinity", "two_stage", "ensemble"]


@every
@pytest.mark.parametrize(
    "X",
    [BLOBS, BLOBS * 1e-30, BLOBS * 1e30, BLOBS + 1e10, BLOBS.astype(np.float32), np.c_[BLOBS, np.full(160, 0.1)]],
    ids=["plain", "tiny", "huge", "far", "float32", "constant column"],
)
def test_finds_plain_groups_in_any_units(algorithm, X):
    X = X.copy()
    X.flags.writeable = False
    found = run(algorithm, X)
    assert_well_formed(algorithm, X, found)
    assert np.mean(found.labels == TRUTH) > 0.9
    assert found.fitted_rows is None
    assert found.centred or not algorithm.centre_based
    assert (found.tree is not None) == algorithm.hierarchical
    assert found.parameters.keys() == algorithm.parameters.keys()


@every
@pytest.mark.parametrize(
    "X",
    [
        CLOUD[:, :1],
        np.random.default_rng(3).integers(1, 4, (300, 2)).astype(float),
        np.tile(CLOUD[:4], (30, 1)),
        np.random.default_rng(4).normal(size=(24, 150)),
        CLOUD[:4],
        np.r_[CLOUD[:80], [[1e9, 0, 0]]],
    ],
    ids=["one column", "ratings", "four distinct", "wide", "four rows", "wild outlier"],
)
def test_copes_with_awkward_tables(algorithm, X):
    found = run(algorithm, X)
    assert_well_formed(algorithm, X, found)
    assert found.k == 4 or not algorithm.takes_k


@every
@pytest.mark.parametrize("rows", [1, 2, 30])
def test_duplicate_rows_make_at_most_one_cluster(algorithm, rows):
    X = np.ones((rows, 2))
    found = run(algorithm, X, k=1)
    assert_well_formed(algorithm, X, found)
    assert found.k <= 1


@every_with_k
@pytest.mark.parametrize("k", [1, 2, 25, 59, 60])
def test_gives_exactly_k_clusters(algorithm, k):
    found = run(algorithm, CLOUD[:60], k)
    assert found.k == k
    assert_well_formed(algorithm, CLOUD[:60], found)


@every_with_k
@pytest.mark.parametrize(("k", "message"), [(6, "5 distinct rows cannot make 6"), (0, "1 or more"), (None, "got None")])
def test_refuses_a_k_that_cannot_be(algorithm, k, message):
    with pytest.raises(ClusterlabError, match=message):
        run(algorithm, np.tile(CLOUD[:5], (4, 1)), k)


@every
def test_samples_past_its_size_and_says_so(algorithm):
    found = run(replace(algorithm, max_rows=120), BLOBS)
    assert found.fitted_rows == 120
    assert_well_formed(algorithm, BLOBS, found)
    assert adjusted_rand(found.labels, TRUTH) > 0.85
    for per_row in (found.core, found.agreement):
        assert per_row is None or len(per_row) == len(BLOBS)
    if found.tree:
        assert len(set(found.tree.leaves)) == len(found.tree.linkage) + 1 == 120
        assert found.tree.leaves.max() >= 120


@every
def test_threads_and_shared_work_change_nothing(algorithm):
    ks, shared = [5, 2, 3] if algorithm.takes_k else [None, None], Points(CLOUD[:90])
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda k: fit(algorithm, shared, k, {}, 7), ks))
    revived, points = pickle.loads(pickle.dumps((algorithm, shared)))
    for k, found in zip(ks, together, strict=True):
        assert np.array_equal(found.labels, run(algorithm, CLOUD[:90], k, seed=7).labels)
    assert np.array_equal(fit(revived, points, ks[0], {}, 7).labels, together[0].labels)


@pytest.mark.parametrize("name", ["gmm", "spectral", "meanshift"])
def test_the_threads_of_linear_algebra_change_nothing(name):
    X, labels = np.random.default_rng(0).lognormal(size=(1200, 20)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            labels.append(run(ALGORITHMS[name], X).labels)
    assert np.array_equal(*labels)


@every
def test_its_rule_survives_json_and_assigns_new_rows(algorithm):
    found = run(algorithm, BLOBS)
    adapter = TypeAdapter(StoredRule)
    stored = adapter.validate_json(adapter.dump_json(rule(Points(BLOBS), found)))
    assert (stored.k, stored.width) == (found.k, 3)
    new = BLOBS + np.random.default_rng(5).normal(0, 0.01, BLOBS.shape)
    assert np.mean(stored.assign(new) == found.labels) > 0.97
    distances = stored.distances(BLOBS)
    assert np.mean(distances > 0) > 0.98
    assert np.array_equal(distances.argmin(axis=1)[found.labels >= 0], found.labels[found.labels >= 0])
    assert stored.assign(BLOBS[:0]).shape == (0,)
    assert stored.distances(BLOBS[:0]).shape == (0, found.k)


@pytest.mark.parametrize("algorithm", [a for a in EVERY if a.hierarchical], ids=lambda a: a.name)
def test_trees_are_valid_and_built_once(algorithm):
    points = Points(np.round(CLOUD))
    coarse, fine = (fit(algorithm, points, k) for k in (3, 7))
    assert coarse.tree.linkage is fine.tree.linkage
    assert is_valid_linkage(fine.tree.linkage)
    assert is_monotonic(fine.tree.linkage)
    assert len(set(zip(coarse.labels, fine.labels, strict=True))) == 7


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name, algorithm in ON_COORDINATES.items() for key in algorithm.parameters]
)
def test_every_parameter_works_across_its_usual_range(name, key):
    algorithm, parameter = ALGORITHMS[name], ALGORITHMS[name].parameters[key]
    for value in parameter.choices or parameter.usual:
        found = run(algorithm, BLOBS[:100], **{key: value})
        assert_well_formed(algorithm, BLOBS[:100], found)
    for bad in ("many", -1, float("nan"), [3]):
        with pytest.raises(ClusterlabError, match=f"{name} {key}"):
            algorithm.validate({key: bad})


def test_an_unknown_parameter_gets_a_suggestion():
    with pytest.raises(ClusterlabError, match="Did you mean 'min_samples'"):
        ALGORITHMS["dbscan"].validate({"min_sample": 3})


@pytest.mark.parametrize("X", [np.empty((0, 2)), np.empty((5, 0)), CLOUD * 1e200, CLOUD * 1e-200, CLOUD * np.nan])
def test_values_that_cannot_be_measured_are_refused(X):
    with pytest.raises(ClusterlabError, match="cluster"):
        run(ALGORITHMS["kmeans"], X)


def test_a_sample_keeps_rare_distinct_rows():
    X = np.r_[np.zeros((5000, 1)), [[1], [2], [3]]]
    assert run(replace(ALGORITHMS["average"], max_rows=50), X).sizes.tolist() == [5000, 1, 1, 1]


def test_warnings_are_silenced_on_the_fitting_thread_only():
    def noisy(points, k, seed):
        warnings.warn("from a library", UserWarning, stacklevel=1)
        with ThreadPoolExecutor(1) as pool:
            assert isinstance(pool.submit(warnings.warn, "from the user's thread").exception(), UserWarning)
        return Fit(np.zeros(len(points), int))

    assert run(replace(ALGORITHMS["ward"], run=noisy), CLOUD, 1).k == 1
    with pytest.raises(UserWarning):
        warnings.warn("afterwards", UserWarning, stacklevel=1)


def test_a_library_error_becomes_one_line():
    with pytest.raises(ClusterlabError, match=r"^Fitting Birch failed: .*'threshold'.*algorithm\.$"):
        run(adopt(Birch()), CLOUD, threshold=-1)


@pytest.mark.parametrize("name", ["kmeans", "ward", "gmm", "hdbscan"])
def test_the_layout_of_an_array_in_memory_changes_nothing(name):
    X = np.random.default_rng(0).normal(size=(120, 3)) + 9 * np.eye(3)[np.arange(120) % 3]
    frozen = X.copy()
    frozen.flags.writeable = False
    layouts = [X, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], frozen]
    first, *others = (cl.Study(own, prepare=False, algorithms=[name], k=3).segment().labels for own in layouts)
    assert all(first.equals(other) for other in others)
