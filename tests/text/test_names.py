"""A reader who has only the names, the raw rows and the meanings in docs/names.md must find each name true."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import clusterlab as cl

WEEKS = [f"W{week}" for week in range(1, 5)]
NUMBERS = ["income", "visits", "balance", "refunds"]
PLANS = np.array(["basic", "silver", "gold"])
GRADE = re.compile(r"(fairly )?(high|low|medium|typical)(est)? (.*)")
RANGE = re.compile(r"(\w+) (−?[\d,.]+)(?:(?:–| to )(−?[\d,.]+))?")
EXAMPLES = settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])


def table_from(z, rng):
    """Long tails, counts, negative amounts with blanks, a pile of zeros, a category, a flag and a series."""
    table = pd.DataFrame(
        {
            "income": np.exp(9 + 0.4 * z[:, 0]),
            "visits": np.rint(np.exp(2.5 + 0.2 * z[:, 1])),
            "balance": np.where(rng.random(len(z)) < 0.03, np.nan, z[:, 2] * 10.0 ** rng.integers(-1, 4)),
            "refunds": np.maximum(z[:, 3], 0) ** 2,
            "plan": PLANS[np.digitize(z[:, 4], [-2, 2])],
            "insured": np.where(z[:, 5] > 0, "Yes", "No"),
        }
    )
    return table.assign(**{week: 50 + z[:, 6] + rng.normal(0, 0.3, len(z)) for week in WEEKS})


def fitting(claim, table, labels):
    """The segments of which a part of a name is true. Anything that cannot be read is an error."""
    if claim == "nothing stands out":
        return set(labels)
    if level := re.fullmatch(r"(?:plan: )?(mostly |more often )?(basic|silver|gold|insured|not insured)", claim):
        column, value = {"insured": ("insured", "Yes"), "not insured": ("insured", "No")}.get(
            level[2], ("plan", level[2])
        )
        shares = (table[column] == value).groupby(labels).mean()
        holds = {None: shares >= 2 / 3, "mostly ": shares > 0.5, "more often ": shares == shares.max()}[level[1]]
        return set(shares.index[holds])
    if claim.startswith("no "):
        zero = table[claim[3:]].groupby(labels).max() == 0
        return set(zero.index[zero])
    if graded := GRADE.fullmatch(claim):
        return with_grade(*graded.groups(), table, labels)
    column, *ends = RANGE.fullmatch(claim).groups()
    low, high = (float((end or ends[0]).replace(",", "").replace("−", "-")) for end in ends)
    values = table[column if column in table else column.upper()].dropna().round(9)
    inside = values.between(low, high).groupby(labels).mean()
    return set(inside.index[inside >= 0.8])


def with_grade(fairly, side, superlative, subject, table, labels):
    numbers = [name for name in table if name not in ("plan", "insured")]
    columns = {"across w1–w4": WEEKS, "overall": numbers}.get(subject) or [n for n in numbers if n.lower() == subject]
    sign = -1 if side == "low" else 1
    ranks = table[columns].rank()
    z = sign * ((ranks - ranks.mean()) / ranks.std(ddof=0)).groupby(labels).mean().mean(axis=1)
    values = sign * table[columns[0]]
    median, mean, middle = values.groupby(labels).median(), values.groupby(labels).mean(), values.median()
    above = (z >= 0.45) & (mean > values.mean()) & (median >= middle)
    if columns[1:]:
        median, mean, middle, above = z, z, 0, z >= 0.45
    top = (z > z.max() - 0.25) & (median.max() - median <= 0.1 * np.minimum(abs(median - middle), 2 * abs(median)))
    if side == "medium":
        holds = (z.abs() < 0.55) & (median < median.max()) & (median > median.min())
    elif side == "typical":
        holds = z.abs() < 0.55
    elif superlative:
        holds = (z == z.max()) & (median == median.max()) & (mean == mean.max())
    else:
        holds = above & (~top if fairly else top)
    return set(z.index[holds])


def read(name, table, labels):
    claims = re.sub(r" \(\d+\)$", "", name).lower().split(", ")
    return set.intersection(*(fitting(claim, table, labels) for claim in claims))


@st.composite
def features(draw):
    own = draw(st.lists(st.sampled_from([*NUMBERS, "plan", "insured", "weeks"]), min_size=1, unique=True))
    return [column for name in own for column in (WEEKS if name == "weeks" else [name])]


@EXAMPLES
@given(st.integers(0, 10**6), st.integers(40, 500), st.integers(2, 9), st.floats(0, 3), features())
def test_each_name_is_true_short_and_made_of_building_columns(seed, rows, k, apart, columns):
    rng = np.random.default_rng(seed)
    table = table_from(rng.normal(size=(rows, 7)) + apart * rng.normal(size=(4, 7))[rng.integers(4, size=rows)], rng)
    table.loc[0, "income"] *= 500
    assume(len(table[columns].dropna().drop_duplicates()) > k and (table[columns].nunique() > 1).all())
    if columns == ["plan"] and (table["plan"].value_counts() >= 5).sum() < 2:  # rarer levels count as missing
        with pytest.raises(cl.ClusterlabError, match="levels that under five people have"):
            cl.Study(table, features=columns)
        return
    segments = cl.Study(table, features=columns).segment(k=k, algorithm="kmeans")
    assert len(set(segments.names.values())) == segments.k
    tiny = segments.labels.map(segments.sizes) < 5
    kept = ~tiny | (tiny.sum() >= 5)  # fewer count for nothing, even in everyone's figures
    for number, name in segments.names.items():
        if segments.sizes[number] < 5:
            assert name.startswith("Too few to describe")
        else:
            assert number in read(name, table[columns][kept], segments.labels.mask(tiny)[kept]), name
        assert len(name) <= 45


@EXAMPLES
@given(
    st.integers(0, 10**6),
    st.lists(st.tuples(*[st.integers(-1, 1)] * 3), min_size=2, max_size=8, unique=True),
    st.data(),
)
def test_each_segment_can_be_picked_out_from_its_name_alone(seed, corners, data):
    """Groups of unequal size on a grid, so that many share their standing on any one or two columns."""
    rng, order = np.random.default_rng(seed), [*NUMBERS, "plan", "insured", "weeks"]
    places = data.draw(st.lists(st.sampled_from([0, 1, 2, 4, 6]), min_size=3, max_size=3, unique=True))
    group = np.repeat(np.arange(len(corners)), rng.integers(30, 120, len(corners)))
    z = rng.normal(0, 0.3, size=(len(group), 7))
    z[:, places] += 4 * np.array(corners)[group]
    varied = [order[place] for place, spread in zip(places, np.ptp(corners, axis=0), strict=True) if spread]
    columns = [column for name in varied for column in (WEEKS if name == "weeks" else [name])]
    table = table_from(z, rng)[columns]
    segments = cl.Study(table, features=columns).segment(k=len(corners), algorithm="kmeans")
    assume((pd.crosstab(segments.labels, group, normalize="index").max(axis=1) > 0.9).all())
    assume(pd.crosstab(segments.labels, group).idxmax(axis=1).is_unique)
    for number, name in segments.names.items():
        assert read(name, table, segments.labels) == {number}, segments.names


RNG = np.random.default_rng(0)
GROUP = np.repeat(np.arange(4), [120, 100, 80, 60])


def around(*centres, spread=1.0):
    return np.array(centres)[GROUP] + spread * RNG.normal(size=len(GROUP))


def named(table, k=4, **options):
    return list(cl.Study(pd.DataFrame(table), **options).segment(k=k, algorithm="kmeans").names.values())


def test_the_strongest_word_goes_to_the_most_extreme_segment():
    names = named({"mortality": around(5, 20, 60, 110)})
    assert names == ["Low mortality", "Medium mortality", "Fairly high mortality", "Highest mortality"]


def test_more_segments_than_grades_are_told_apart_by_their_ranges():
    names = named({"price": np.repeat(np.arange(10, 130, 10), 30) + RNG.normal(size=360)}, 12, units={"price": "£"})
    assert {"Lowest price", "Highest price"} < set(names) and sum("Price £" in name for name in names) >= 8


def test_a_level_that_restates_another_is_left_out(subscribers):
    names = named(subscribers, 3)
    assert sum("no internet" in name.lower() for name in names) == 1, names
    assert not any(re.search("no internet service|: No", name, re.IGNORECASE) for name in names)


def test_a_denial_is_never_denied():
    names = named(
        {"no_show": np.where(GROUP < 2, "No", "Yes"), "spend": around(10, 50, 10, 50)}, features=["no_show", "spend"]
    )
    assert not any(re.search("no no|not no|: no", name.lower()) for name in names) and len(set(names)) == 4


def test_an_unknown_level_never_leads():
    table = {"job": np.array(["unknown", "clerk", "clerk", "nurse"])[GROUP], "income": around(60, 20, 62, 40, spread=3)}
    names = named(table, features=list(table))
    assert "income" in names[0].split(", ")[0]


def test_an_outcome_never_names():
    table = {"spend": around(10, 20, 30, 40, spread=3), "churned": 1 * (GROUP == 0), "profit": around(0, 0, 0, 99)}
    assert not re.search("churn|profit", " ".join(named(table, describe="profit")).lower())


@pytest.mark.parametrize(
    ("columns", "options", "theme"),
    [
        (["wine_spend", "meat_spend", "fish_spend"], {}, "spend overall"),
        (["W1", "W2", "W3"], {}, "across W1–W3"),
        (["wine", "meat", "fish"], {"blocks": {"grocery": ["wine", "meat", "fish"]}}, "grocery overall"),
    ],
)
def test_columns_that_go_together_are_one_theme(columns, options, theme):
    table = {name: around(10, 10, 20, 20) for name in columns} | {"age": around(25, 60, 25, 60)}
    assert [name for name in named(table, **options) if theme not in name] == []


def test_a_scale_of_words_is_graded_where_no_one_answer_dominates():
    scale = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    answers = {name: scale[3 * (GROUP > 0) + RNG.integers(2, size=len(GROUP))] for name in ("trust", "comfort")}
    assert re.search("Low (trust|comfort)", named(answers, 2)[1])


@pytest.mark.parametrize(("form", "theme"), [("Spend on {}", "spend overall"), ("{}", "across Q1–Q3")])
def test_a_theme_takes_a_word_that_its_labels_share(form, theme):
    table = {name: around(10, 10, 20, 20) for name in ("q1", "q2", "q3")}
    labels = dict(zip(table, map(form.format, ("wine", "meat", "fish")), strict=True))
    assert named(table, 2, labels=labels) == [f"Low {theme}", f"High {theme}"]


def test_a_scale_that_a_segment_left_blank_does_not_name_it():
    answers = np.where(GROUP == 0, None, np.array(["Poor", "Poor", "Fair", "Good"])[GROUP])
    names = named({"service": answers, "spend": around(10, 30, 50, 70)}, features=["service", "spend"])
    assert "service" not in names[0].lower() and len(set(names)) == 4


def test_an_hour_is_never_high_or_low():
    hours = np.rint(around(0, 6, 12, 18, spread=0.6)) % 24
    names = " ".join(named({"hour": hours, "spend": around(10, 10, 40, 40)}, features=["hour", "spend"])).lower()
    assert re.search(r"hour \d+–\d+", names) and not re.search("(low|high|medium)(est)? hour", names)
