"""One thing gets one vote, however many columns state it."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

N = 600
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def plain(rng):
    return pd.DataFrame(rng.normal(50, 10, (N, 3)), columns=list("abc"))


@pytest.fixture
def mixed(plain, rng):
    related = np.where(plain.a + rng.normal(0, 25, N) > 50, "gold", "basic")
    return plain.assign(plan=related, colour=rng.choice(["red", "green", "blue"], N))


def coordinates(table, **options):
    """In input order, named by source."""
    view = cl.Study(table, **options).context.view
    return pd.DataFrame(view.points.X, view.dataset.order, list(view.preparation.sources)).sort_index()


def says(table, **options):
    """The variance that each building column contributes."""
    return coordinates(table, **options).var(ddof=0).groupby(level=0).sum()


def votes(table, **options):
    return {column.name: column.vote for column in cl.Study(table, **options).context.dataset.building}


def test_a_related_category_builds_and_an_unrelated_one_describes(mixed):
    columns = cl.Study(mixed).columns
    assert columns["use"].tolist() == ["builds"] * 4 + ["describes"]
    assert columns.loc["colour", "reason"] == "shares no pattern with the other columns"


def test_a_category_earns_its_say_unless_it_is_named(mixed, rng):
    close = mixed.assign(plan=np.where(mixed.a + rng.normal(0, 8, N) > 50, "gold", "basic"))
    assert 0.2 < says(mixed)["plan"] < says(close)["plan"] < 1
    assert says(mixed, features=list(mixed))["colour"] == pytest.approx(2 / 3, abs=0.01)


def test_unrelated_categories_build_when_there_is_nothing_else(rng):
    table = pd.DataFrame(rng.choice(["red", "green", "blue"], (N, 3)), columns=list("abc"))
    assert votes(table) == dict.fromkeys("abc", 1)


def test_duplicates_of_any_kind_share_one_vote(mixed, rng):
    grade = rng.integers(1, 6, N)
    table = mixed.drop(columns="colour").assign(
        b_again=np.exp(-mixed.b / 10),
        tier=mixed.plan.map({"gold": "upper", "basic": "lower"}),
        premium=(mixed.plan == "gold").astype(int),
        stars=grade,
        view=np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])[grade - 1],
    )
    halves, thirds = ["b", "b_again", "stars", "view"], ["plan", "tier", "premium"]
    expected = {"a": 1, "c": 1} | dict.fromkeys(halves, 1 / 2) | dict.fromkeys(thirds, 1 / 3)
    assert votes(table) == pytest.approx(expected)
    assert says(table)[["b", "b_again"]].sum() == pytest.approx(1)
    assert set(votes(table, prepare={"balance": False}).values()) == {1}


def test_a_repeated_level_counts_once(subscribers):
    view = cl.Study(subscribers).context.view
    skips = {column.name: column.skips for column in view.dataset.building if column.skips}
    assert skips == dict.fromkeys(["backup", "security", "support", "streaming"], ("No internet service",))
    assert any("counted once: “No internet service”" in step for step in view.steps)
    X = coordinates(subscribers)
    for name in skips:
        assert len(X.loc[subscribers[name] != "Yes", [name]].drop_duplicates()) == 1
    assert len(X["internet"].drop_duplicates()) == 3


@pytest.mark.parametrize("word", ["sum", "product"])
def test_a_total_beside_its_parts_describes_unless_it_is_named(plain, word):
    table = plain.assign(total=plain.a + plain.b if word == "sum" else plain.a * plain.b)
    columns = cl.Study(table).columns
    assert columns["use"].tolist() == ["builds"] * 3 + ["describes"]
    assert columns.loc["total", "reason"] == f"the {word} of a and b"
    assert "total" in votes(table, features=list(table))


def test_a_small_column_with_a_chance_slope_is_no_part_of_a_total(plain, rng):
    share = rng.random(N) / 20
    noise = rng.normal(0, 0.5, N)
    noise -= np.polyval(np.polyfit(share, noise, 1), share)
    table = plain.assign(share=share, total=plain.a + plain.b + share + noise)
    assert cl.Study(table).columns.loc["total", "reason"] == "the sum of a and b"


def test_a_block_shares_one_vote(plain, rng):
    table = plain.join(pd.DataFrame(rng.normal(size=(N, 4))).add_prefix("W"))
    expected = dict.fromkeys("abc", 1) | dict.fromkeys(["W0", "W1", "W2", "W3"], 1 / 4)
    for options in ({}, {"prepare": {"balance": False}}):
        assert says(table, blocks={"weeks": "W0:W3"}, **options).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["a", "b", "plan", "colour"])
def test_a_weight_of_1_changes_nothing(mixed, name):
    table = mixed.assign(b_again=2 * mixed.b)
    pd.testing.assert_frame_equal(coordinates(table, weights={name: 1}), coordinates(table))


def test_neither_row_nor_column_order_changes_anything(subscribers):
    table = subscribers.assign(yearly=12 * subscribers.bill, line=subscribers.internet.str.upper() + " line")
    shuffled = table.sample(frac=1, random_state=1)[table.columns[::-1]]
    assert says(shuffled).to_dict() == pytest.approx(says(table).to_dict())
    first, second = (cl.Study(own).segment(4, "kmeans", view="main").labels for own in (table, shuffled))
    assert first.equals(second.sort_index())


ODD = {
    "all missing": (lambda t: t.assign(blank=np.nan, none=pd.Categorical([None] * N, ["x", "y"])), "a b c plan"),
    "never together": (lambda t: t.assign(b=t.b.where(t.index < 330), c=t.c.where(t.index >= 330 - 40)), "a b c plan"),
    "two numbers": (lambda t: t[["a"]].assign(twice=2 * t.a), "a twice"),
    "two categories": (lambda t: t[["plan", "colour"]], "plan colour"),
    "a number and a category": (lambda t: t[["a", "plan"]], "a plan"),
    "five rows": (lambda t: t[["a", "b", "plan"]].head(5).assign(plan=list("xxyyx")), "a b plan"),
    "twenty rows": (lambda t: t[["a", "b", "c"]].head(20).assign(alone=["x"] * 19 + ["y"]), "a b c"),
    "constant after skips": (
        lambda t: t.assign(
            extra=np.where(t.plan == "gold", "No", "No gold plan"),
            bonus=np.where(t.plan == "gold", np.where(t.b > 50, "No", "no"), "No gold plan"),
        ),
        "a b c plan extra bonus",
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_tables_neither_raise_nor_warn(mixed, name):
    make, building = ODD[name]
    study = cl.Study(make(mixed))
    assert study.context.dataset.names(use="builds") == building.split()
    assert np.isfinite(study.context.view.points.X).all()
    assert [study.segment(2, algorithm).k for algorithm in ("kmeans", "lca")] == [2, 2]


def test_a_duplicate_is_found_among_5000_columns(rng):
    table = pd.DataFrame(rng.normal(size=(100, 4999))).add_prefix("x")
    found = votes(table.assign(again=-table.x7), prepare={"fill": "median"})
    assert len(found) == 5000 and {name: vote for name, vote in found.items() if vote < 1} == {"x7": 0.5, "again": 0.5}
