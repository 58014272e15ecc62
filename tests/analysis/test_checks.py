import numpy as np
import pandas as pd
import pytest

import clusterlab as cl


def table_of(*groups, columns=3):
    """Each group is (rows, centre, spread)."""
    rng = np.random.default_rng(0)
    parts = [centre + spread * rng.normal(size=(rows, columns)) for rows, centre, spread in groups]
    return pd.DataFrame(np.vstack(parts)).add_prefix("it's ")


def checked(table, k, algorithm="kmeans"):
    """Findings by code. Every remedy is run on the way, as a user would paste it."""
    study = cl.Study(table, prepare=False, k=range(2, 4), algorithms=["kmeans"])
    segments = study.segment(k=k, algorithm=algorithm)
    found = {finding.code: finding for finding in segments.rename({k - 1: "Last"}).verdict().checks}
    for finding in found.values():
        assert finding.title
        assert bool(finding.remedy) == (finding.status in ("failed", "advice"))
        if finding.remedy:
            assert eval(finding.remedy, {"study": study, "segments": segments}) is not None
    return found


def test_even_separate_groups_pass_every_check():
    found = checked(table_of(*((80, centre, 1) for centre in 8 * np.eye(3))), 3)
    assert [finding.status for finding in found.values()] == ["passed"] * 7


def test_the_sizes_of_natural_groups_are_only_advice():
    found = checked(table_of((500, 0, 1), (100, [9, 0, 0], 1), (25, [0, 9, 0], 1)), 3)
    assert found["segment_too_small"].status == found["segment_too_large"].status == "advice"
    assert "“Last” (25 of " in found["segment_too_small"].message
    assert found["segment_too_small"].remedy == "segments.merge([0, 2])"
    assert "80%" in found["segment_too_large"].message


@pytest.mark.parametrize("k", [2, 3])
def test_a_segment_of_outliers_fails(k):
    found = checked(table_of((200, 0, 1), (2, 60, 1)), k)
    assert found["outlier_segment"].status == found["segment_too_small"].status == "failed"
    assert "Just 2 extreme rows" in found["outlier_segment"].message


def test_a_segment_wider_than_the_population_on_one_feature_is_named():
    found = checked(table_of((300, 0, 1), (60, [20, 20, 0], np.array([1, 1, 4]))), 2)
    assert found["segment_too_spread"].status == "advice"
    assert "on it's 2, “Last” has 2." in found["segment_too_spread"].message
    assert found["segment_too_large"].status == "not applicable"


def test_a_round_cloud_is_too_homogeneous_and_its_segments_too_alike():
    found = checked(table_of((300, 0, 1), columns=30), 3)
    assert found["population_homogeneous"].status == found["segments_too_similar"].status == "failed"


def test_real_groups_cut_too_fine_are_not_blamed_on_the_population():
    found = checked(table_of(*((80, centre, 1) for centre in 8 * np.eye(3))), 7)
    assert found["population_homogeneous"].status == "passed"
