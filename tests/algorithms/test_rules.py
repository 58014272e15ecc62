"""What every kind of rule promises."""

import pickle
import sqlite3
from contextlib import closing
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter, ValidationError

from clusterlab.algorithms import ALGORITHMS, StoredRule, fit, rule, rules
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Points
from clusterlab.model.query import Query

POINTS = Points(np.random.default_rng(0).normal(size=(3000, 3)))
LINEAR = rules.LinearRule(intercepts=np.log([0.3, 0.25, 0.2, 0.15, 0.1]), slopes=-np.abs(POINTS.X[:5]))
ALGORITHM_OF = {rules.CentroidRule: "kmeans", rules.MixtureRule: "gmm", rules.PrototypeRule: "kmedoids"}
NEW = np.abs(np.random.default_rng(1).normal(size=(300, 3)))  # as indicators are never negative
MIXTURE = {"kind": "mixture", "weights": [1], "means": [[0, 0]], "covariances": [[[1, 0], [0, 1]]]}
PROTOTYPES = {"kind": "prototypes", "examples": [[0], [1]], "labels": [0, 1], "handicaps": [0, 0]}
PROTOTYPES |= {"limit": [], "in_sql": False}


@pytest.mark.parametrize(
    "stored",
    [
        {"kind": "pickle"},
        {"kind": "centres", "centres": []},
        {"kind": "centres", "centres": [[0, 1], [2]]},
        {"kind": "centres", "centres": [[float("nan")]]},
        {"kind": "centres", "centres": [[0]], "radius": 1},
        MIXTURE | {"weights": [0]},
        MIXTURE | {"weights": [0.5, 0.5]},
        MIXTURE | {"covariances": [[[1, 2], [2, 1]]]},
        MIXTURE | {"covariances": [[[1]]]},
        {"kind": "linear", "intercepts": [0], "slopes": [[0], [-1]]},
        {"kind": "linear", "intercepts": [0], "slopes": [[float("-inf")]]},
        {"kind": "examples", "examples": [[0], [1]], "labels": [0]},
        {"kind": "examples", "examples": [[0], [1]], "labels": [0, 2]},
        {"kind": "examples", "examples": [[0]], "labels": [-1]},
        PROTOTYPES | {"handicaps": [0]},
        PROTOTYPES | {"handicaps": [0, -1]},
        PROTOTYPES | {"limit": [1, 2]},
        PROTOTYPES | {"limit": [1], "in_sql": True},
    ],
)
def test_a_damaged_rule_is_refused(stored):
    with pytest.raises(ValidationError):
        TypeAdapter(StoredRule).validate_python(stored)


@pytest.fixture(scope="module", params=get_args(get_args(StoredRule)[0]), ids=lambda kind: kind.kind)
def stored(request):
    """A rule of five clusters, of each kind that a model can hold."""
    if request.param is rules.LinearRule:
        return LINEAR
    if request.param is rules.ExamplesRule:
        return rules.ExamplesRule(examples=POINTS.X[:200], labels=np.arange(200) % 5)
    made = rule(POINTS, fit(ALGORITHMS[ALGORITHM_OF[request.param]], POINTS, 5))
    assert type(made) is request.param
    return made


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_shapes(stored, rows):
    X = NEW[:rows]
    assert (stored.k, stored.width) == (5, 3)
    assert stored.distances(X).shape == (rows, 5)
    assert {part.shape for part in (stored.assign(X), *stored.place(X, np.arange(5)))} == {(rows,)}


def test_it_is_plain_data(stored):
    adapter = TypeAdapter(StoredRule)
    for copy in (adapter.validate_json(adapter.dump_json(stored)), pickle.loads(pickle.dumps(stored))):
        assert copy == stored
        assert np.array_equal(copy.distances(NEW), stored.distances(NEW))
    assert stored != stored.take(np.arange(5)[::-1])


def test_take_renumbers_and_drops_clusters(stored):
    order, labels = np.array([3, 0, 4, 1]), stored.assign(NEW)
    taken = stored.take(order)
    assert taken.k == 4
    assert np.array_equal(order[taken.assign(NEW[labels != 2])], labels[labels != 2])


def test_place_agrees_with_assign_and_distances_when_clusters_are_merged(stored):
    segments, labels, distances = np.array([0, 1, 0, 7, 1]), stored.assign(NEW), stored.distances(NEW)
    inside = segments == segments[labels, None]
    for settled in (None, labels):
        clusters, own, other = stored.place(NEW, segments, settled)
        assert np.array_equal(clusters, labels)
        np.testing.assert_allclose(own, distances.min(axis=1, where=inside, initial=np.inf))
        np.testing.assert_allclose(other, distances.min(axis=1, where=~inside, initial=np.inf))


def test_its_sql_gives_the_squared_distances_or_is_refused(stored):
    sql, x = Query("new", "sqlite", [], None), ["a", "b", "c"]
    if not stored.fits_in_sql:
        with pytest.raises(ClusterlabError, match="SQL"):
            stored.to_sql(sql, x)
        return
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(NEW, columns=x).to_sql("new", database)
        squares = database.execute(f"SELECT {', '.join(stored.to_sql(sql, x))} FROM new").fetchall()
    np.testing.assert_allclose(squares, stored.distances(NEW) ** 2)


def test_chunks_change_nothing(stored, monkeypatch):
    X = np.abs(POINTS.X)
    labels, distances = stored.assign(X), stored.distances(X)
    monkeypatch.setattr(rules, "CHUNK_ROWS", 700)
    assert np.array_equal(stored.assign(X), labels)
    np.testing.assert_allclose(stored.distances(X), distances)


def test_prototypes_are_few_but_give_the_labels_back():
    found = fit(ALGORITHMS["ward"], POINTS, 5)
    stored = rule(POINTS, found)
    assert len(stored.examples) < len(POINTS) / 3
    assert np.mean(stored.assign(POINTS.X) == found.labels) > 0.995


def test_all_noise_has_no_rule():
    with pytest.raises(ClusterlabError, match="every row as noise"):
        rule(POINTS, Fit(np.full(len(POINTS), -1)))
