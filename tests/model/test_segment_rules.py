import re

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis import segment_rules
from clusterlab.model.conditions import Among, Range, all_hold, split
from clusterlab.text.personas import describe_conditions, describe_rule


@pytest.fixture(scope="module")
def vocabulary(mixed):
    return cl.Study(mixed(100, 0)).segment(k=2, algorithm="kmeans").solution.vocabulary


def drawn(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 100, (rows, 6))).add_prefix("x")
    return table.assign(
        region=pd.Categorical(rng.choice(list("NESW"), rows)),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.uniform(0, 1400, rows), "D"),
        income=np.where(rng.random(rows) < 0.3, np.nan, rng.lognormal(10, 1, rows)),
    )


@pytest.mark.parametrize(
    "planted",
    [
        (Range(column="x0", above=70), Range(column="x3", up_to=40)),
        (Range(column="x1", above=30, up_to=60), Among(column="region", levels=("N",), negated=True)),
        (Range(column="x2", above=50), Range(column="joined", above=18992, date=True)),
        (Range(column="income", above=50_000, blank=True),),
    ],
)
def test_a_planted_rule_is_found_with_its_round_thresholds(planted):
    table = drawn(3000)
    found = segment_rules.learn_rules(table, all_hold(planted, table).astype(int), 0)[1]
    assert found.conditions == planted
    assert found.precision == found.recall == 1


def test_labels_that_are_pure_chance_get_no_rule(vocabulary):
    found = segment_rules.learn_rules(drawn(300), np.random.default_rng(1).integers(0, 4, 300), 0)
    assert {describe_rule(own, vocabulary) for own in found.values()} == {"No simple rule picks them out reliably."}


def test_a_tiny_segment_is_said_to_be_untested_and_noise_gets_no_rule(vocabulary):
    table = drawn(200)
    found = segment_rules.learn_rules(table, np.select([table["x0"] > 97, table["x0"] < 10], [1, -1], 0), 0)
    assert list(found) == [0, 1]
    assert describe_rule(found[1], vocabulary).startswith("Too few customers")


def test_the_figures_are_those_of_the_printed_rule_on_held_out_rows():
    segments = cl.Study(cl.datasets.shoppers(1500)).segment(k=8, algorithm="kmeans")
    context, vocabulary = segments.solution.context, segments.solution.vocabulary
    test = split(segments.solution.labels, segment_rules.LEARN_SHARE, segment_rules.LEARN_ROWS, 0)[1]
    table, labels = context.dataset.table.take(test), segments.solution.labels[test]
    amount = r"([\d,.]*\d%?)"
    for number, found in segment_rules.segment_rules(context.fits, segments.solution.choice).items():
        sentence, picked = describe_conditions(found.conditions, vocabulary).lower(), np.ones(len(test), bool)
        for column in context.view.preparation.columns:
            limits = rf" (?=above|at most)(?:above {amount}(?: but )?)?(?:at most {amount})?( \(or blank\))?"
            if printed := re.search(vocabulary.phrase(column) + limits, sentence):
                ends = (printed[1] or "-inf", printed[2] or "inf")
                low, high = (float(end.replace(",", "").replace("%", "e-2")) for end in ends)
                picked &= table[column].between(low, high, "right") | (table[column].isna() & bool(printed[3]))
        assert 1 <= len(found.conditions) <= 3
        assert found.precision == (labels[picked] == number).mean()
        assert found.recall == picked[labels == number].mean()


def test_a_rule_reads_as_one_plain_sentence(vocabulary):
    conditions = (Range(column="annual_income", above=70_250.5), Among(column="member", levels=("True",)))
    assert describe_rule(segment_rules.SegmentRule(conditions, members=200, picked=196, found=190), vocabulary) == (
        "Annual income above 70,250.5 and member is “yes”: finds 95% of them, and 97% of those it picks belong."
    )
    conditions = (Range(column="joined", up_to=18992, date=True, blank=True),)
    assert describe_rule(segment_rules.SegmentRule(conditions, members=10, picked=10, found=9), vocabulary) == (
        "Joined no later than 2021-12-31 (or blank): finds 9 of the 10 set aside for a test, and picks 1 who does not "
        "belong."
    )


def test_a_rule_says_when_it_takes_in_a_code_or_only_the_lowest_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"days": np.r_[rng.integers(60, size=120), [999] * 80], "children": rng.integers(4, size=200)})
    vocabulary = cl.Study(table).segment(k=2, algorithm="kmeans").solution.vocabulary
    conditions = (Range(column="days", above=30), Range(column="children", up_to=0))
    assert describe_conditions(conditions, vocabulary) == "Days above 30 (or coded 999) and children exactly 0"
    assert describe_conditions((Range(column="days", up_to=30),), vocabulary) == "Days at most 30"
