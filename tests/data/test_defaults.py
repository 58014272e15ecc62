"""Which columns may build by default, what wraps round, and which values are missing."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.core.settings import DataSettings
from clusterlab.data import load
from clusterlab.data.roles import guess

N = 600
rng = np.random.default_rng(0)
BASE = pd.DataFrame(rng.normal(50, 9, (N, 4)), columns=list("abcd"))
MONTHS = np.array(["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"])


def whole(low, high):
    return rng.integers(low, high + 1, N)


def pick(*values):
    return rng.choice(values, N)


def loaded(added, **settings):
    """The columns by name, and the notes by code."""
    dataset = load(BASE.assign(**added), DataSettings(**settings))
    return {c.name: c for c in dataset.columns}, {note.code: note for note in dataset.notes}


def pasted(note):
    return eval(f"dict({note.remedy})")


@pytest.mark.parametrize(
    "name", ["size", "area", "class", "target", "ticket", "order", "key", "index", "state", "race"]
)
@pytest.mark.parametrize(
    "values", [rng.normal(40, 9, N), rng.lognormal(9, 0.8, N), rng.geometric(0.12, N)], ids=["bell", "skewed", "count"]
)
def test_the_shape_of_a_measure_outweighs_its_name(name, values):
    assert loaded({name: values.round()})[0][name].use == "builds"


@pytest.mark.parametrize("name", ["area", "zone", "code", "pin", "customer", "month", "label", "sex", "year", "sku"])
@pytest.mark.parametrize("span", [(1, 5), (1, 12), (20, 70), (1990, 2020), (1000, 90_000)])
def test_a_number_builds_or_a_note_has_the_line_that_makes_it(name, span):
    added = {name: whole(*span)}
    columns, notes = loaded(added)
    if columns[name].role != "number" or columns[name].use != "builds":
        columns, _ = loaded(added, **pasted(notes["could_be_measures"]))
    assert (columns[name].role, columns[name].use) == ("number", "builds")


TOPICS = {
    "outcome": {
        "Churn": pick("Yes", "No"),
        "Attrition_Flag": pick("stayed", "left"),
        "is_fraud": whole(0, 1),
        "y": whole(0, 1),
        "target": whole(0, 19),
        "loan_default": whole(0, 1),
        "Revenue": pick(True, False),
    },
    "calendar": {
        "when": pick(*MONTHS),
        "day": pick("Monday", "Tuesday", "Friday"),
        "order_month": whole(1, 12),
        "DayOfWeek": whole(0, 6),
        "quarter": pick("Q1", "Q2", "Q3", "Q4"),
        "week_number": whole(1, 52),
        "is_weekend": whole(0, 1),
        "month_may": whole(0, 1),
        "month_5": whole(0, 1),
        "weekday_is_monday": whole(0, 1),
    },
    "personal": {
        "SEX": whole(1, 2),
        "v7": pick("Male", "Female"),
        "ethnic group": pick("A", "B", "C"),
        "race_other": whole(0, 1),
        "native.country": pick("Peru", "Laos"),
        "Sexual orientation": pick("A", "B", "C"),
        "has_disability": whole(0, 1),
    },
    None: {
        "response_time": whole(1, 9),
        "response": whole(1, 5),
        "response_3": whole(0, 1),
        "travel class": pick("first", "second"),
        "default": pick("yes", "no", "unknown"),
        "fraud_alerts": whole(0, 3),
        "logins_last_month": whole(0, 9),
        "logins_month": whole(0, 9),
        "week_7": whole(0, 9),
        "gestation_week": whole(30, 42),
        "quartile": pick("Q1", "Q2", "Q3", "Q4"),
        "sun": whole(0, 1),
        "marital status": pick("single", "married"),
        "SeniorCitizen": whole(0, 1),
        "race_distance": pick(5, 10, 21),
        "notifications_disabled": whole(0, 1),
        "age": whole(18, 80),
    },
}


@pytest.mark.parametrize(("topic", "name"), [(topic, name) for topic, own in TOPICS.items() for name in own])
def test_outcomes_the_calendar_and_personal_traits_only_describe(topic, name):
    found = guess(name, pd.Series(TOPICS[topic][name]))
    assert (found.topic, found.may_build) == (topic, topic is None)


def test_they_build_when_asked_or_when_nothing_else_can():
    added = {"sex": pick("F", "M"), "churn": whole(0, 1)}
    only = list(BASE)[1:]
    columns, _ = loaded(added, ignore=only, roles={"sex": "category"})
    assert [(columns[name].use, columns[name].outcome) for name in added] == [("describes", False), ("describes", True)]
    for settings in ({"weights": dict.fromkeys(added, 1)}, {"features": list(added)}, {"ignore": list(BASE)}):
        columns, _ = loaded(added, **settings)
        assert [(columns[name].use, columns[name].outcome) for name in added] == [("builds", False)] * 2


def test_y_beside_x_is_a_coordinate():
    y = whole(1, 9)
    assert loaded({"x": whole(1, 9), "y": y})[0]["y"].use == "builds"
    assert loaded({"y": y})[0]["y"].outcome


def test_a_vague_name_yields_to_a_plainer_outcome():
    added = {"class": pick("first", "second")}
    assert loaded(added)[0]["class"].outcome
    assert not loaded(added | {"survived": whole(0, 1)})[0]["class"].outcome
    assert not loaded(added, outcome="a")[0]["class"].outcome


@pytest.mark.parametrize(("name", "settings"), [("churned", {}), ("left", {"outcome": "left"})])
def test_a_leak_only_describes(name, settings):
    left = whole(0, 1)
    added = {
        name: left,
        "score": left + rng.normal(0, 0.05, N),
        "stage": np.where(left, pick("closed", "lapsed"), "open"),
        "calls": 2 * left + rng.normal(0, 1, N),
    }
    columns, notes = loaded(added, **settings)
    assert [other for other in added if "restates" in columns[other].reason] == ["score", "stage"]
    assert (columns["score"].use, columns["calls"].use) == ("describes", "builds")
    assert loaded(added, **settings, **pasted(notes["restating_columns"]))[0]["score"].use == "builds"


def test_a_numeric_outcome_has_leaks_too():
    assert loaded({"cents": BASE.a * 100}, outcome="a")[0]["cents"].use == "describes"


def test_the_measures_of_well_separated_classes_are_no_leaks():
    label = whole(0, 2)
    columns, _ = loaded({"label": label, "a": BASE.a + 200 * label, "b": BASE.b - 300 * label})
    assert columns["a"].use == columns["b"].use == "builds"


@pytest.mark.parametrize("years", [1, 3])
def test_indicators_of_the_period_only_describe(years):
    when = whole(0, 12 * years - 1)
    prices, jobs, rates = rng.normal(100, 5, (3, 12 * years))[:, when]
    added = {"month": MONTHS[when % 12], "cpi": prices, "jobs": (jobs * 50).round(), "rate": rates + BASE.a / 100}
    columns, _ = loaded(added | {"sales": BASE.b + when % 12})
    assert [name for name, c in columns.items() if c.use == "describes"] == list(added)


def test_the_prices_of_products_do_not_mark_the_period():
    product = whole(0, 19)
    columns, _ = loaded({"month": pick(*MONTHS), "price": product + 0.99, "cost": product / 2 + 0.1})
    assert columns["price"].use == columns["cost"].use == "builds"


@pytest.mark.parametrize(
    ("name", "values", "period"),
    [
        ("hour_of_day", whole(0, 23), 24),
        ("PickupHour", rng.uniform(0, 24, N), 24),
        ("hour", np.where(whole(0, 9), whole(0, 23), -1), 24),
        ("wind direction", whole(0, 359), 360),
        ("hours.per.week", whole(1, 24), None),
        ("sleep_hour", whole(4, 11), None),
        ("hour", whole(0, 200), None),
        ("Months_on_book", whole(1, 12), None),
    ],
)
def test_the_clock_and_compass_wrap_round_and_durations_do_not(name, values, period):
    column = loaded({name: values}, prepare={"codes": {name: [-1]}})[0][name]
    assert (column.use, column.period) == ("builds", period)


@pytest.mark.parametrize(("name", "period"), [("month", 12), ("weekday", 7)])
def test_the_calendar_wraps_when_asked_to_build(name, period):
    added = {name: whole(1, period)}
    assert loaded(added)[0][name].period is None
    column = loaded(added, features=["a", name])[0][name]
    assert (column.role, column.period) == ("number", period)


def beside(values, *codes):
    return np.where(rng.random(N) < 0.1, pick(*codes), values)


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        *(("q", beside(whole(1, 5), *codes), codes) for codes in [(98, 99), (-1,), (-9, -8), (9,), (8, 9), (-1, 97)]),
        ("q", beside(whole(1, 7), 9), (9,)),
        ("q", beside(whole(0, 10), -1), (-1,)),
        ("q", beside(whole(-2, 2), 99), (99,)),
        ("value for money", beside(whole(1, 5), 99), (99,)),
        ("q", whole(-2, 2), ()),
        ("q", pick(-2, -1, 1, 2), ()),
        ("q", pick(-3, -1, 1, 3), ()),
        ("arrears", whole(-2, 8), ()),
        ("children", np.r_[np.minimum(rng.poisson(1, N - 3), 4), 5, 9, 9], ()),
        ("price", beside(whole(20, 300), 999), ()),
        ("price", pick(1, 2, 5, 99), ()),
        ("price", beside(whole(20, 300), -999), (-999,)),
        ("spend", beside(whole(20, 30_000), 99_999), (99_999,)),
        ("days", beside(whole(20, 300), 999), (999,)),
    ],
)
def test_codes(name, values, codes):
    assert loaded({name: values})[0][name].codes == codes


def test_codes_off_a_scale_come_with_the_line_that_keeps_them():
    added = {"q": beside(whole(1, 5), 98, 99)}
    note = loaded(added)[1]["codes_off_scale"]
    assert "98 and 99" in note.message and loaded(added, **pasted(note))[0]["q"].codes == ()


def test_a_block_of_zeros_is_unrecorded():
    asked = np.arange(N) >= 70
    added = {"age": whole(18, 70), "height": whole(150, 200), "rooms": whole(1, 6), "region": whole(1, 4)}
    added = {name: values * asked for name, values in added.items()}
    study = cl.Study(BASE.assign(**added), weights={"region": 1})
    dataset, note = study.context.dataset, next(note for note in study.notes if note.code == "unrecorded_rows")
    assert dataset.codes == dict.fromkeys(["age", "height", "rooms"], (0,)) and note.message.startswith("70 rows")
    assert dataset.table["region"].isna().sum() == 70
    assert not any(column.codes for column in loaded(added, **pasted(note))[0].values())


@pytest.mark.parametrize("names", [("spend", "orders", "basket"), ("u", "v", "w")])
def test_buying_nothing_is_recorded(names):
    bought, orders = np.arange(N) >= 150, rng.geometric(0.3, N)
    basket = rng.normal(60, 8, N)
    columns, notes = loaded(dict(zip(names, bought * np.array([orders * basket, orders, basket]), strict=True)))
    assert "unrecorded_rows" not in notes and not any(column.codes for column in columns.values())


def repeats(table):
    return [note.message for note in load(table, DataSettings()).notes if note.code == "repeated_rows"]


def test_copied_rows_are_counted_even_under_new_ids():
    table = pd.concat([BASE, BASE.head(50), BASE.head(50)]).assign(id=range(N + 100))
    assert repeats(table)[0].startswith("100 of the 700 rows")


def test_rows_that_coincide_by_chance_are_not():
    mood = whole(1, 5)
    assert not repeats(pd.DataFrame({f"q{n}": np.where(whole(0, 3), mood, whole(1, 5)) for n in range(6)}))
    assert not repeats(BASE.mul(np.arange(N) >= 200, axis=0))


@pytest.mark.parametrize(
    "scale",
    [
        ["Strongly disagree", "Somewhat disagree", "Neither agree nor disagree", "Somewhat agree", "Strongly agree"],
        ["Very unlikely", "Unlikely", "Likely", "Very likely"],
        ["Not at all important", "Slightly important", "Very important"],
        ["Never", "Monthly", "Weekly", "Daily"],
    ],
)
def test_a_scale_in_words_is_ordered_and_dont_know_is_missing(scale):
    answers = pick(*scale, "Don't know")
    dataset = load(BASE.assign(q=answers), DataSettings())
    assert dataset.table.q.cat.ordered and list(dataset.table.q.cat.categories) == scale
    assert f"({np.isin(answers, scale, invert=True).sum()} in all)" in dataset.notes[-1].message
