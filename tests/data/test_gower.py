import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from clusterlab.core.settings import DataSettings
from clusterlab.data import load
from clusterlab.data.views import MAIN_VIEW, Views

CASES = [
    "flower",
    "flower_asymmetric",
    "flower_missing",
    "flower_missing_asymmetric",
    "flower_missing_asymmetric_weighted",
]


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


@pytest.mark.parametrize("name", CASES)
def test_matches_daisy(shared, reference, name):
    case = reference["gower"][name]
    settings = DataSettings(
        distance="gower",
        roles={column: "number" if kind == "numeric" else "category" for column, kind in case["types"].items()},
        ordinal=case["ordinal_levels"],
        asymmetric=[column for column, kind in case["types"].items() if kind == "asymmetric_binary"],
        weights=dict(zip(case["types"], case["weights"], strict=True)),
    )
    view = viewed(shared / "reference" / case["data"], settings)
    rows = np.argsort(view.dataset.order)
    distances = view.points.dissimilarity.between(rows, rows)
    np.testing.assert_allclose(squareform(distances), case["condensed"], atol=1e-9)
    part = view.points.take(rows[3:9]).dissimilarity.between(np.arange(2), np.arange(6))
    np.testing.assert_array_equal(part, distances[3:5, 3:9])


def test_rows_with_nothing_to_compare():
    table = pd.DataFrame({"height": [1.5, None, 2.5, 3.5, None, None], "kind": [None, "a", "b", "a", None, None]})
    view = viewed(table, DataSettings(distance="gower"))
    rows = np.argsort(view.dataset.order)
    distances = view.points.dissimilarity.between(rows, rows)
    assert (distances[0, 1], distances[0, 2], distances[4, 5]) == (1, 0.5, 0)
