"""What counts as a difference between segments, in the checks and in the profile."""

import numpy as np
import pandas as pd

import clusterlab as cl

RNG = np.random.default_rng(0)


def similar(segments):
    return next(check.status for check in segments.verdict().checks if check.code == "segments_too_similar")


def test_segments_with_a_multiple_of_each_others_spend_are_not_too_similar():
    """Even in logarithms, they are under a standard deviation apart."""
    spend = np.exp(RNG.normal(6.5, 1.2, 900))
    study = cl.Study(pd.DataFrame({"spend": spend}))
    segments = study.segment(k=5, algorithm="kmeans")
    medians = sorted(pd.Series(spend).groupby(segments.labels).median())
    assert (np.divide(medians[1:], medians[:-1]) > 2).all()
    assert similar(segments) == "passed"


def test_a_far_segment_does_not_make_two_distinct_ones_too_similar():
    table = pd.DataFrame(RNG.normal(size=(300, 3)) + np.repeat([500, 510, 600], 100)[:, None]).add_prefix("x")
    assert similar(cl.Study(table, prepare=False).segment(k=3, algorithm="kmeans")) == "passed"


def test_segments_that_differ_in_an_outcome_are_not_too_similar():
    table = pd.DataFrame(RNG.normal(size=(600, 60))).add_prefix("x")
    alike = cl.Study(table).segment(k=2, algorithm="kmeans")
    apart = cl.Study(table.assign(churned=alike.labels)).segment(k=2, algorithm="kmeans")
    assert (similar(alike), similar(apart)) == ("failed", "passed")


def test_every_level_of_a_long_category_is_profiled():
    group = np.repeat(np.arange(3), 400)
    topic = [f"topic {number:02}" for number in np.where(group == 2, 79, np.arange(1200) % 79)]
    rare = np.where((group == 2) & (np.arange(1200) % 40 > 0), None, topic)  # the last level is also the rarest
    table = pd.DataFrame({"x": 9 * group + RNG.normal(size=1200), "topic": rare})
    profile = cl.Study(table, describe="topic").segment(k=3, algorithm="kmeans").profile()
    assert profile.table["level"].nunique() == 80
    assert "Topic: topic 79" in profile.cards()._repr_html_()
