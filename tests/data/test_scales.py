"""Scales in words, and survey weights."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.data.roles import guess
from clusterlab.data.scales import known_scale

RNG = np.random.default_rng(0)
SCALES = [
    "1 - Strongly disagree|2|3|4|5 - Strongly agree",
    "0 (Not at all likely)|1|9|10 (Extremely likely)",
    "Cold (1)|2|3|Warm (4)",
    "1 = Never|2 = Now and then|3 = Always",
    "Disagree strongly|Disagree a little|Neither agree nor disagree|Tend to agree|Agree strongly",
    "Very unfavorably|Somewhat unfavorably|Neither favorably nor unfavorably (neutral)|Very favorably",
    "Not at all familiar|Not so familiar|Somewhat familiar|Extremely familiar",
    "Not at all|Slightly|Moderately|Very|Extremely",
    "None at all|A little|A moderate amount|A lot|A great deal",
    "Never|Sometimes|About half the time|Most of the time|Always",
    "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    "Much worse|Somewhat worse|About the same|Much better",
]


@pytest.mark.parametrize("extra", [[], ["Don't know/Refused", "99 - Prefer not to say"]])
@pytest.mark.parametrize("scale", SCALES)
def test_the_order_of_a_scale(scale, extra):
    assert known_scale(pd.Index(sorted(scale.split("|") + extra))) == tuple(scale.lower().split("|"))


@pytest.mark.parametrize(
    "levels", ["1|2|3", "1 - North|2 - South|3 - West", "Zone 1|Zone 2|Zone 3", "Agree|Poor|Often"]
)
def test_codes_and_mixed_words_have_no_order(levels):
    assert known_scale(pd.Index(levels.split("|"))) is None


def test_rare_labelled_ends_are_kept_and_so_is_a_first_row_of_them(tmp_path):
    steps = np.array(["1 - Not at all", "2", "3", "4", "5 - Very much so"])
    table = pd.DataFrame(RNG.choice(steps, (200, 3), p=[0.08, 0.28, 0.28, 0.28, 0.08]), columns=list("abc"))
    table.iloc[0] = steps[0]
    table.to_csv(tmp_path / "ends.csv", index=False)
    typed = cl.Study(tmp_path / "ends.csv").context.dataset.table
    assert typed.count().tolist() == [200] * 3
    assert all(list(typed[name].cat.categories) == list(steps) and typed[name].cat.ordered for name in typed)


def test_dont_know_beside_numbers_is_missing_however_common_and_new_rows_may_hold_words():
    table = pd.DataFrame({name: RNG.choice(["1", "2", "3", "4", *["Don't know"] * 2], 200) for name in "ab"})
    study = cl.Study(table)
    assert study.context.dataset.table.a.count() == (table.a != "Don't know").sum()
    assign = study.segment(k=2, algorithm="kmeans").model.assign
    pd.testing.assert_frame_equal(assign({"a": "Don't know", "b": "4 - Often"}), assign({"a": np.nan, "b": 4}))


SKEWED = RNG.lognormal(0, 0.6, 300)
BODIES = RNG.normal(72, 12, 300)


@pytest.mark.parametrize(
    ("name", "values", "beside", "expected"),
    [
        *((name, (SKEWED * 9000).round(), [], True) for name in ("fnlwgt", "survey_weight", "PERWT", "wt", "WTMEC2YR")),
        ("pw", np.repeat([15.1, 20.36, 44.21], 100), [], True),
        ("Weight", (SKEWED / SKEWED.mean()).round(2), ["height"], True),
        ("weight_w2", (SKEWED * 81).round() / 27, [], True),
        ("weight", (SKEWED * 4).round(2), ["llweight"], True),
        ("weight", BODIES, ["survey_weight"], False),
        ("wt", BODIES.round(), [], False),
        ("weight", BODIES.round() / 2.20462, [], False),
        ("weight", SKEWED * 4, [], False),
        ("wgt", (SKEWED * 4).round(1), ["length", "width"], False),
        ("pw", (SKEWED * 2).round(1), ["pl", "sl", "sw"], False),
        ("final_weight", BODIES.round(1), [], False),
        *((name, SKEWED / SKEWED.mean(), [], False) for name in ("weight_kg", "parcel weight", "growth", "bwt")),
    ],
)
def test_a_survey_weight_is_told_from_a_bodys_or_a_parcels(name, values, beside, expected):
    assert (guess(name, pd.Series(values), frozenset(beside)).topic == "weight") == expected


def test_a_survey_weight_neither_builds_nor_describes_nor_names_the_rows():
    table = pd.DataFrame({"age": BODIES.round(), "spend": SKEWED[::-1], "survey_weight": SKEWED})
    dataset = cl.Study(table).context.dataset
    assert (dataset.names(use="unused"), dataset.id_column) == (["survey_weight"], None)
    assert "survey_weight" in cl.Study(table, roles={"survey_weight": "number"}).context.dataset.names(use="builds")
