import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from clusterlab.algorithms import ALGORITHMS, Rule, fit, rule, rules
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.types import Fit, Points

POINTS = Points(np.random.default_rng(0).normal(size=(3000, 3)))
MIXTURE = {"kind": "mixture", "weights": [1], "means": [[0, 0]], "covariances": [[[1, 0], [0, 1]]]}


@pytest.mark.parametrize(
    "stored",
    [
        {"kind": "pickle"},
        {"kind": "centres", "centres": []},
        {"kind": "centres", "centres": [[0, 1], [2]]},
        {"kind": "centres", "centres": [[float("nan")]]},
        MIXTURE | {"weights": [0]},
        MIXTURE | {"weights": [0.5, 0.5]},
        MIXTURE | {"covariances": [[[1, 2], [2, 1]]]},
        MIXTURE | {"covariances": [[[1]]]},
        {"kind": "examples", "examples": [[0], [1]], "labels": [0]},
        {"kind": "examples", "examples": [[0], [1]], "labels": [0, 2]},
        {"kind": "examples", "examples": [[0]], "labels": [-1]},
    ],
)
def test_a_damaged_rule_is_refused(stored):
    with pytest.raises(ValidationError):
        TypeAdapter(Rule).validate_python(stored)


@pytest.mark.parametrize("name", ["kmeans", "gmm", "ward"])
def test_chunks_change_nothing(name, monkeypatch):
    stored = rule(POINTS, fit(ALGORITHMS[name], POINTS, 5))
    labels, distances = stored.assign(POINTS.X), stored.distances(POINTS.X)
    monkeypatch.setattr(rules, "CHUNK_ROWS", 700)
    assert np.array_equal(stored.assign(POINTS.X), labels)
    np.testing.assert_allclose(stored.distances(POINTS.X), distances)


def test_examples_are_few_but_give_the_labels_back():
    found = fit(ALGORITHMS["ward"], POINTS, 5)
    stored = rule(POINTS, found)
    assert len(stored.examples) < len(POINTS) / 3
    assert np.mean(stored.assign(POINTS.X) == found.labels) > 0.995


def test_all_noise_has_no_rule():
    with pytest.raises(ClusterlabError, match="every row as noise"):
        rule(POINTS, Fit(np.full(len(POINTS), -1)))
