"""Small tables on which a default answer is easily wrong, read in place and studied with no options."""

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl


@pytest.fixture(scope="module")
def cases(shared):
    return shared / "cases"


def notes(study):
    return {note.code: note.message for note in study.notes}


def agreement(segments, cases, name):
    return adjusted_rand_score(pd.read_csv(cases / f"{name}.truth.csv")["true_group"], segments.labels)


@pytest.mark.parametrize(
    ("name", "k"), [("sixteen_groups", 16), ("sparse_spend", 4), ("hour_of_day", 3), ("likert_words_two_numbers", 3)]
)
def test_the_planted_groups_are_found(cases, name, k):
    segments = cl.Study(cases / f"{name}.csv").segment()
    assert segments.k == k and agreement(segments, cases, name) > 0.95
    assert segments.verdict().kind != "arbitrary"


def test_repeated_noise_is_not_natural(cases):
    study = cl.Study(cases / "duplicated_rows.csv")
    assert study.verdict().kind != "natural" and "repeated_rows" in notes(study)


def test_a_category_of_noise_does_not_hide_two_spending_groups(cases):
    table = pd.read_csv(cases / "one_number_noise_category.csv")
    segments = cl.Study(table).segment()
    assert segments.k == 2 and adjusted_rand_score(table["spend"] > 150, segments.labels) > 0.95


def test_unrecorded_rows_are_flagged_and_not_sold_as_a_group(cases):
    table = pd.read_csv(cases / "zero_means_not_asked.csv")
    study, blank = cl.Study(table), (table[["diet", "education", "household"]] == 0).all(axis=1)
    assert notes(study)["unrecorded_rows"].startswith(f"{blank.sum()} rows hold 0")
    assert study.verdict().kind != "natural" and blank.groupby(study.segment().labels).mean().max() < 0.5


def test_buyers_at_999_stay_together_as_they_do_at_998(cases):
    table = pd.read_csv(cases / "price_999.csv")
    labels, cheaper = (cl.Study(own).segment().labels for own in (table, table.replace({"spend": {999: 998}})))
    assert labels[table["spend"] == 999].nunique() == 1 and adjusted_rand_score(labels, cheaper) > 0.95


@pytest.mark.parametrize(
    ("codes", "said"), [({}, "98 and 99"), ({98: -1, 99: -1}, "−1"), ({98: -8, 99: -9}, "−9 and −8")]
)
def test_codes_off_a_scale_are_missing_values(cases, codes, said):
    study = cl.Study(pd.read_csv(cases / "dont_know_98_99.csv").replace(codes))
    assert notes(study)["codes_off_scale"].startswith(f"Answers of {said} lie off")
    assert study.segment().k == 3 and agreement(study.segment(), cases, "dont_know_98_99") > 0.95
