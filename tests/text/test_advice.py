import numpy as np
import pandas as pd

import clusterlab as cl

RNG = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 2], [200, 120, 80])
TABLE = pd.DataFrame(RNG.normal(size=(400, 3)) + 9 * np.eye(3)[GROUP]).add_prefix("x")


def steps(table, k=3, **options):
    study = cl.Study(table, k=k, algorithms=["kmeans"], **options)
    return study.summary(study.segment().rename(dict(enumerate("ABCD"[:k])))).next_steps()._repr_html_()


CHURNED = 1 * (np.arange(400) % 10 < 1 + 2 * GROUP)  # 10%, 30% and 50%


def test_the_advice_says_where_to_start_why_and_for_how_much():
    said = steps(
        TABLE.assign(churned=CHURNED, fees=10.0 + GROUP), features=list(TABLE), value="fees", units={"fees": "£"}
    )
    lost = CHURNED * (10 + GROUP)
    assert f"Start with “C”: its churn rate is 50%, against {CHURNED[GROUP < 2].mean():.0%} among the other" in said
    assert f"{lost[GROUP == 2].sum() / lost.sum():.0%} of lost fees (£480 of £{lost.sum():,})" in said
    assert f"{round(80 * (0.5 - CHURNED.mean()))} more leavers" in said
    assert "association, not a cause" in said


def test_either_end_of_a_score_may_be_the_one_that_matters():
    said = steps(TABLE.assign(rating=10.5 + GROUP + TABLE["x0"] / 1e6), outcome="rating")
    assert "comparing “C” with “A”: the average rating is 12.5 in the first (20% of records) and 10.5 in" in said


def test_outcomes_may_be_named_with_commas_as_on_the_command_line():
    table = TABLE.assign(left=CHURNED, profit=10.5 + GROUP + TABLE["x0"] / 1e6)
    assert "average profit runs from 10.5" in steps(table, outcome=["left,profit"])


def test_an_outcome_that_differs_only_by_chance_is_said_to():
    said = steps(TABLE.assign(churned=RNG.integers(2, size=400)), describe=["churned"])
    assert "Do not pick among these segments for churn rate" in said


def test_a_column_that_merely_describes_is_no_outcome():
    assert "height" not in steps(TABLE.assign(height=170.5 + 9 * GROUP), describe=["height"]).split("</style>")[1]
    assert "senior" not in steps(TABLE.assign(senior=1 * (GROUP == 2)))


def test_a_segment_with_a_low_rate_and_much_at_stake_is_not_left_until_last():
    said = steps(
        TABLE.assign(churned=CHURNED, fees=np.where(GROUP, 10.5, 900.5)),
        features=list(TABLE),
        value="fees",
        roles={"fees": "number"},
    )
    assert "It holds 20% of records and 42% of those who left." in said
    assert "Do not overlook “A” (10%), which holds 50% of records but 96% of lost fees." in said
    assert "until last" not in said


def test_a_column_that_says_more_than_the_segments_is_named():
    table = TABLE.assign(churned=CHURNED, calls=2 * CHURNED + RNG.normal(size=400))
    assert "Calls alone says more about the churn rate" in steps(table, weights={"calls": 0.1})
    assert "alone says more" not in steps(table, describe="calls")


def test_without_an_outcome_or_a_value_the_widest_difference_is_given():
    medians = TABLE["x0"].groupby(GROUP).median()
    said = steps(TABLE[["x0"]][GROUP < 2], k=2)
    assert f"x0 is typically {medians[0]:.1f}" in said
    assert "“A” (63% of records) and “B” (38%)" in said


def test_segments_that_differ_little_on_every_measure_may_share_a_plan():
    rng = np.random.default_rng(1)
    cloud = pd.DataFrame(rng.normal(size=(2000, 1)) + 0.7 * rng.normal(size=(2000, 12))).add_prefix("x")
    assert "Consider one plan for both “A” and “B”" in steps(cloud, k=4)
