import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import clusterlab as cl


@parametrize_with_checks([cl.Segmenter(3, algorithm="kmeans")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("Segmenter", cl.Segmenter(3, algorithm="kmeans"))


def test_a_mixed_frame_gives_the_studys_own_segments(study, shoppers):
    segmenter = cl.Segmenter(range(2, 8), algorithm="kmeans").fit(shoppers)
    expected = study.segment(algorithm="kmeans")
    assert segmenter.labels_.tolist() == segmenter.predict(shoppers).tolist() == expected.labels.tolist()
    assert (segmenter.n_clusters_, segmenter.model_.names) == (expected.k, expected.names)


def test_it_ends_a_pipeline():
    wine = cl.datasets.wine().select_dtypes("number")
    pipeline = make_pipeline(PCA(3), cl.Segmenter(3, algorithm="ward", options={"weights": {0: 2}}))
    assert (pipeline.fit_predict(wine) == pipeline.predict(wine)).mean() >= 0.98


def test_every_column_of_an_array_builds_the_segments():
    X = np.column_stack([np.arange(100), np.random.default_rng(0).normal(size=100), np.ones(100)])
    assert set(cl.Segmenter(2, algorithm="kmeans").fit(X).model_.preparation.columns) == {"0", "1"}


@pytest.mark.parametrize("kind", [ValueError, cl.ClusterlabError])
def test_a_bad_option_is_an_error_of_both_libraries(shoppers, kind):
    with pytest.raises(kind, match="Did you mean 'kmeans'"):
        cl.Segmenter(algorithm="kmean").fit(shoppers)
