import numpy as np
import pandas as pd
import pytest

from clusterlab import varclus
from clusterlab.core.errors import ClusterlabError

RUNS = {"one_cluster": {"max_groups": 1}, "max_eigenvalue_1.0": {}, "max_eigenvalue_0.7": {"max_eigenvalue": 0.7}}


@pytest.mark.parametrize("run", RUNS)
def test_matches_the_reference(shared, reference, run):
    for case in reference["varclus"].values():
        expected, found = case["runs"][run], varclus(shared / "reference" / case["data"], **RUNS[run])
        groups = {frozenset(members) for _, members in found.groupby("group")["column"]}
        assert groups == {frozenset(cluster["members"]) for cluster in expected["clusters"]}
        figures = pd.DataFrame(expected["variables"]).T.astype(float)
        np.testing.assert_allclose(found.set_index("column").loc[figures.index, figures.columns], figures, atol=1e-7)


def test_matches_sas(shared, reference):
    published = reference["published_sas"]["varclus_physical8"]
    found = varclus(shared / "reference" / published["data"])
    assert found.r2_own.mean() == pytest.approx(published["proportion_two_clusters"], abs=published["tolerance"])
    assert found["column"][found.representative].tolist() == ["ArmSpan", "Weight"]


def test_identifiers_constants_and_text_are_left_out_and_gaps_allowed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(200, 2)).repeat(3, axis=1) + rng.normal(0, 0.4, (200, 6)), columns=list("abcxyz")
    )
    table = table.mask(rng.random(table.shape) < 0.1).assign(id=range(200), same=1, town="Leeds")
    assert sorted("".join(sorted(names)) for _, names in varclus(table).groupby("group")["column"]) == ["abc", "xyz"]
    with pytest.raises(ClusterlabError, match="two numeric columns"):
        varclus(table, columns=["a"])
