import numpy as np
import pytest
from scipy.stats import multivariate_normal

import clusterlab as cl


@pytest.mark.parametrize("algorithm", ["gmm", "lca"])
def test_probabilities_follow_the_input_and_add_up_over_a_merge(shoppers, algorithm):
    table = shoppers.set_axis(shoppers.index[::-1] * 2)
    segments = cl.Study(table).segment(k=4, algorithm=algorithm)
    chances, merged = segments.probabilities, segments.merge([1, 2]).probabilities
    assert chances.index.equals(table.index) and list(merged) == [0, 1, 3]
    assert chances.idxmax(axis=1).tolist() == segments.labels.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(merged[1], chances[1] + chances[2])


def test_a_mixtures_probabilities_and_likelihood_are_those_of_its_densities(shoppers):
    study = cl.Study(shoppers, algorithms=["gmm", "kmeans"], k=3, scores=["log_likelihood"])
    segments = study.segment(algorithm="gmm")
    rule, X = segments.model.rule, segments.model.preparation.transform(shoppers)
    parts = zip(rule.weights, rule.means, rule.covariances, strict=True)
    joint = np.column_stack([weight * multivariate_normal(mean, spread).pdf(X) for weight, mean, spread in parts])
    np.testing.assert_allclose(segments.probabilities, joint / joint.sum(axis=1, keepdims=True), atol=1e-9)
    scores = study.tuning().table.set_index("algorithm")["log_likelihood"]
    assert scores["gmm"] == pytest.approx(np.log(joint.sum(axis=1)).sum()) and np.isnan(scores["kmeans"])


def test_other_algorithms_have_no_probabilities(study):
    with pytest.raises(cl.ClusterlabError, match="k-means have no probabilities"):
        _ = study.segment(k=3, algorithm="kmeans").probabilities
