import numpy as np
import pandas as pd

import clusterlab as cl

RNG = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 2], [200, 120, 80])
TABLE = pd.DataFrame(RNG.normal(size=(400, 3)) + 9 * np.eye(3)[GROUP]).add_prefix("x")


def steps(table, k=3, **options):
    study = cl.Study(table, k=k, algorithms=["kmeans"], **options)
    return study.summary(study.segment().rename(dict(enumerate("ABCD"[:k])))).next_steps()._repr_html_()


def test_an_outcome_that_the_analyst_named_reaches_the_first_screen():
    table = TABLE.assign(churned=1 * (np.arange(400) % 10 < 1 + 2 * GROUP), profit=10.5 + GROUP + TABLE["x0"] / 1e6)
    said = steps(table, describe=["churned", "profit"], units={"profit": "£"})
    assert "gap in churned: the rate runs from 10% for “A” to 50% for “C”." in said
    assert "gap in profit: the average runs from £10.5 for “A” to £12.5 for “C”." in said


def test_outcomes_may_be_named_with_commas_as_on_the_command_line():
    table = TABLE.assign(churned=1 * (GROUP == 2), profit=10.5 + GROUP + TABLE["x0"] / 1e6)
    assert steps(table, describe=["churned,profit"]) == steps(table, describe=["churned", "profit"])


def test_an_outcome_that_differs_only_by_chance_is_said_to():
    said = steps(TABLE.assign(churned=RNG.integers(2, size=400)), describe=["churned"])
    assert "Do not count on the segments to predict churned" in said


def test_an_outcome_is_one_that_is_named_or_recognised():
    assert "senior" not in steps(TABLE.assign(senior=1 * (GROUP == 2)))
    assert "Plan for the gap in churned" in steps(TABLE.assign(churned=1 * (GROUP == 2)))


def test_borders_that_depend_on_the_scaling_are_called_a_convention():
    rng = np.random.default_rng(1)
    cloud = pd.DataFrame(rng.normal(size=(900, 1)) + 0.3 * rng.normal(size=(900, 3))).add_prefix("x")
    assert "convention" in steps(np.exp(2 * cloud), k=2)
    assert "convention" not in steps(cloud, k=2)


def test_segments_that_differ_little_on_every_measure_may_share_a_plan():
    rng = np.random.default_rng(1)
    cloud = pd.DataFrame(rng.normal(size=(2000, 1)) + 0.7 * rng.normal(size=(2000, 12))).add_prefix("x")
    assert "Consider one plan for both “A” and “B”" in steps(cloud, k=4)
