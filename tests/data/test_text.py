import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from clusterlab import algorithms
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.data import load
from clusterlab.data.views import MAIN_VIEW, Views

SUBJECTS = {
    "english": (["parcel courier late delivery tracking driver", "refund invoice charged twice payment bank"], " "),
    "chinese": (["快递 包裹 延误 配送 物流 司机", "退款 发票 扣费 银行 付款 账单"], ""),
}


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


def complaints(language):
    rng, (subjects, space) = np.random.default_rng(0), SUBJECTS[language]
    truth = rng.integers(2, size=120)
    texts = [space.join(rng.choice(subjects[subject].split(), 4, replace=False)) for subject in truth]
    return pd.DataFrame({"said": texts}), truth


def kmeans(view, k):
    return algorithms.fit(algorithms.ALGORITHMS["kmeans"], view.points, k, {}, 0).labels


@pytest.mark.parametrize("language", SUBJECTS)
def test_a_lone_text_column_builds_the_segments(language):
    table, truth = complaints(language)
    view = viewed(table, DataSettings())
    assert adjusted_rand_score(truth[view.dataset.order], kmeans(view, 2)) == 1


def test_no_address_reference_or_word_of_four_texts_is_stored():
    table, _ = complaints("english")
    table.loc[:9, "said"] += " ann.smith@example.com ref AB123456"
    table.loc[10:13, "said"] += " Zebedee"
    stored = viewed(table, DataSettings()).preparation.model_dump_json().lower()
    assert "courier" in stored and not any(word in stored for word in ("smith", "123456", "zebede"))


def test_order_gaps_and_unknown_words():
    table, _ = complaints("english")
    view = viewed(table, DataSettings())
    preparation = view.preparation
    np.testing.assert_array_equal(viewed(table[::-1], DataSettings()).points.X, view.points.X)
    X = preparation.transform(pd.DataFrame({"said": [None, "xylophone", "Late PARCELS!"]}))
    np.testing.assert_allclose(np.linalg.norm(X, axis=1), [0, 0, 1])


def test_texts_with_nothing_in_common():
    with pytest.raises(ClusterlabError, match="too few words"):
        viewed(pd.DataFrame({"said": [f"a{n} b{n} c{n} d{n}" for n in range(30)]}), DataSettings())


@pytest.mark.parametrize(
    ("file", "label", "floor"), [("stackoverflow_titles", "label", 0.72), ("banking77_test", "category", 0.65)]
)
def test_public_texts(shared, file, label, floor):
    view = viewed(shared / "data" / f"{file}.csv", DataSettings(features=["text"]))
    truth = view.dataset.table[label]
    assert normalized_mutual_info_score(truth, kmeans(view, truth.nunique())) >= floor
