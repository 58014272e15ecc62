"""Customers from logs, end to end: whether their segments last, what the page says, and assigning new logs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.steps.summary import Summary

RFM = {"customer": "customer", "date": "day", "amount": "amount", "mix": "aisle", "sums": "profit", "keep": "town"}
KINDS = np.arange(240) % 3


def shop(loyal=True, seed=0):
    """Each order is mostly from one aisle: the customer's own if they are `loyal`, and else one of the half-year's."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(len(KINDS)), rng.integers(20, 40, len(KINDS)))
    day = rng.integers(364, size=len(who))
    liked = KINDS[who] if loyal else rng.integers(3, size=(len(KINDS), 2))[who, day // 182]
    aisle = np.where(rng.random(len(who)) < 0.85, liked, rng.integers(4, size=len(who)))
    return pd.DataFrame(
        {
            "customer": [f"C{number:03}" for number in who],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "amount": rng.lognormal(3, 0.4, len(who)).round(2),
            "aisle": np.array(["Food", "Tools", "Toys", "Books"])[aisle],
            "profit": rng.normal(3, 2, len(who)).round(2),
            "town": np.array(["Ayr", "Ely"])[who % 2],
        }
    )


def three(data, **options):
    return cl.Study(data, algorithms="kmeans", k=3, **options).segment()


def first_screen(segments):
    return Summary(segments.solution).answer()._repr_html_()


@pytest.fixture(scope="module")
def lasting():
    return three(shop(), rfm=RFM)


def test_a_lasting_mix_builds_the_segments(lasting):
    verdict, uses = lasting.verdict(), {c.name: c.use for c in lasting.solution.dataset.columns}
    assert adjusted_rand_score(KINDS, lasting.labels) > 0.95 and verdict.kind == "natural"
    assert verdict.persistence.stay > 0.9 and verdict.persistence.chance == pytest.approx(1 / 3, abs=0.02)
    assert "stay in their segment" in first_screen(lasting)
    assert [uses[name] for name in ("town", "basket", "tenure", "profit")] == ["describes"] * 3 + ["builds"]


@pytest.mark.parametrize("summarised", [False, True])
def test_a_mix_that_changes_is_not_called_repeatable(summarised):
    log = shop(loyal=False)
    data, rfm = (cl.rfm(log, **RFM), None) if summarised else (log, RFM)
    segments = three(data, rfm=rfm, features="aisle")
    found, page = segments.verdict().persistence, first_screen(segments)
    assert segments.verdict().kind == "arbitrary" and abs(found.stay - found.chance) < 0.1
    assert "do not stay in them" in page and "repeatable" not in page


def test_a_stored_table_of_customers_gives_the_same_segments_and_says_what_it_cannot_test(lasting, tmp_path):
    cl.rfm(shop(), **RFM).to_parquet(tmp_path / "customers.parquet")
    segments = three(tmp_path / "customers.parquet")
    assert segments.labels.equals(lasting.labels) and "needs the log itself" in segments.verdict().reasons[1]


def test_lapsing_is_not_held_against_the_segments():
    log = shop()
    log = log[(log["town"] == "Ayr") | (log["day"] < "2024-09-01")]
    verdict = cl.Study(log, rfm=RFM, features="recency", algorithms="kmeans", k=2).segment().verdict()
    assert not verdict.persistence.lasts and verdict.kind == "natural" and "last bought" in verdict.reasons[1]


def test_a_log_taken_for_a_table_has_no_green_badge():
    log = shop().head(600)
    log["amount"] += 500 * (log.index % 3)
    assert three(log, features="amount", ignore="customer").verdict().kind == "natural"
    segments = three(log, features="amount")
    assert segments.verdict().kind == "arbitrary" and "lines of a log" in first_screen(segments)


def test_the_model_assigns_new_logs(lasting, tmp_path):
    lasting.model.save(tmp_path / "model.json")
    model, later = cl.load(tmp_path / "model.json"), shop(seed=1).drop(columns="town")
    assert model.assign(shop())["segment"].equals(lasting.labels)
    later["aisle"] = later["aisle"].replace({"Books": "Games"}).str.upper()
    later["day"] += pd.Timedelta(days=365)
    assert (model.assign(later)["segment"] == lasting.labels).mean() > 0.95
    one = later[(later["customer"] == "C001") & (later["aisle"] == "TOOLS")]
    assert model.assign(one)["segment"].item() == lasting.labels["C001"]
    games = shop().replace({"aisle": {"Books": "Games"}})
    assert model.assign(cl.rfm(games, **RFM)).equals(model.assign(games))
    with pytest.raises(cl.ClusterlabError, match="Write its values as before"):
        model.assign(later.assign(aisle=later["aisle"].str[:2]))
    with pytest.warns(UserWarning, match="91 days, much shorter than the 364"):
        model.assign(shop().query("day < '2024-04-01'"))


def test_a_log_is_summarised_even_if_it_has_every_building_column():
    segments = three(shop(), rfm=RFM, features="profit")
    assert segments.assign(shop())["segment"].equals(segments.labels)
    assert segments.assign(cl.rfm(shop(), **RFM))["segment"].equals(segments.labels)


def test_the_command_line_takes_the_same_options(lasting, tmp_path):
    shop().to_csv(tmp_path / "log.csv", index=False)
    flags = [word for name, value in RFM.items() for word in (f"--{name}", value)]
    out = ["--algorithms", "kmeans", "--k", "3", "--out", str(tmp_path / "out")]
    assert not main(["report", str(tmp_path / "log.csv"), *flags, *out])
    assert cl.Study.open(tmp_path / "out").segment().labels.equals(lasting.labels)


def test_superstore(shared):
    path = shared / "data" / "real" / "tables" / "superstore.csv"
    rfm = {"customer": "Customer ID", "date": "Order Date", "amount": "Sales", "invoice": "Order ID", "mix": "Category"}
    assert three(path, rfm=rfm, features="Category").verdict().kind == "arbitrary"
    segments = cl.Study(path, rfm=rfm | {"sums": "Profit", "means": "Discount"}).segment(k=5, algorithm="kmeans")
    lines = cl.read(path)
    profit, page = lines.groupby("Customer ID")["Profit"].sum(), first_screen(segments)
    discount = lines.groupby("Customer ID")["Discount"].mean()[profit < 0].mean()
    assert (
        f"{sum(profit < 0)} customers (20%) are unprofitable: a loss of {round(-profit[profit < 0].sum(), -2):,.0f}"
        in page
    )
    assert f"average discount is {discount:.1%}" in page
    assert f"of “{segments.names[profit.groupby(segments.labels).sum().idxmin()]}”, which as a whole loses" in page
    assert "Review the discounts" in Summary(segments.solution).next_steps()._repr_html_()
