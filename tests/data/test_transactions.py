import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab import rfm
from clusterlab.core.errors import ClusterlabError
from clusterlab.core.settings import DataSettings
from clusterlab.data import load, to_table
from clusterlab.data.views import MAIN_VIEW, Views
from clusterlab.io.frames import findings

LOG = pd.DataFrame(
    [
        ("007", "2024-03-01 09:00", "A1", "tea", 2, 5.0),
        ("007", "2024-03-01 09:00", "A1", "pot", 1, 20.0),
        ("007", "2024-03-01 23:00", "A2", "tea", 1, 5.0),
        ("007", "2024-03-20 10:00", "C1", "pot", -1, 20.0),
        ("008", "2024-03-31 08:00", "A3", "cup", 4, 2.5),
        ("009", "2024-03-10 12:00", "C2", "cup", -1, -2.5),
        (None, "2024-03-11 12:00", "A4", "tea", 9, 5.0),
        *(
            (f"1{n:02d}", f"2024-02-{n + 1:02d} 12:00", f"B{n // 2}", "tea", n + 1, 5.0)
            for n in range(4)
            for _ in range(3)
        ),
    ],
    columns=["customer", "when", "invoice", "item", "quantity", "price"],
)
COLUMNS = {"customer": "customer", "date": "when", "quantity": "quantity", "price": "price"}


def viewed(source, settings):
    return Views(load(source, settings), settings.preparation, settings.distance)[MAIN_VIEW]


def test_recency_frequency_and_monetary():
    table = rfm(LOG, **COLUMNS, invoice="invoice")
    np.testing.assert_array_equal(table.loc[["007", "008", "009"]], [[30, 2, 15], [0, 1, 10], [np.nan, 0, -2.5]])
    assert {note.code for note in findings(table)} == {"rfm", "rfm_no_customer", "rfm_returns_only"}


def test_without_invoices_days_are_counted():
    log = LOG.assign(total=LOG.quantity * LOG.price.abs())
    assert rfm(log, customer="customer", date="when", amount="total").loc["007"].tolist() == [30, 1, 15]


def test_as_of_sets_later_lines_aside():
    table = rfm(LOG, **COLUMNS, as_of=pd.Timestamp("2024-03-11"))
    assert table.loc["007"].tolist() == [10, 1, 35] and "008" not in table.index
    assert "2 lines" in next(note.message for note in findings(table) if note.code == "rfm_after_as_of")


def test_a_study_of_a_log_has_customers_notes_and_purchases():
    settings = DataSettings(rfm={**COLUMNS, "invoice": "invoice", "product": "item"})
    view = viewed(LOG, settings)
    preparation = view.preparation
    assert view.dataset.id_column == "customer" and view.dataset.names(use="builds") == [
        "recency",
        "frequency",
        "monetary",
    ]
    assert "rfm_no_customer" in [note.code for note in view.dataset.notes]
    assert set(view.dataset.purchases.query("row == 0")["product"]) == {"tea", "pot"}
    for new in (LOG, rfm(LOG, **COLUMNS, invoice="invoice")):
        table = to_table(new, settings, preparation)
        np.testing.assert_array_equal(preparation.transform(table)[view.dataset.order], view.points.X)
        assert table["customer"].tolist() == list(view.dataset.index)
    assert to_table(LOG.head(0), settings, preparation).empty


def test_a_log_taken_for_customers_runs_with_advice():
    advice = viewed(LOG.rename(columns={"customer": "customer_id"}), DataSettings()).dataset.notes[0]
    assert advice.status == "advice" and "'customer': 'customer_id', 'date': 'when', 'invoice'" in advice.remedy
    assert all(note.status == "note" for note in viewed(LOG.drop_duplicates("customer"), DataSettings()).dataset.notes)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"customer": "custmer"}, "Did you mean 'customer'"),
        ({"date": "item"}, "cannot be read as dates"),
        ({"price": "item"}, "few numbers"),
        ({"price": None}, "both the quantity and the price"),
        ({"as_of": "01/02/2024"}, "as_of"),
        ({"as_of": "2024-03-01", "date": None}, "needs the date"),
        ({"mix": "itme"}, "Did you mean 'item'"),
        ({"sums": "item"}, "few numbers"),
        ({"means": "when"}, "few numbers"),
        ({"keep": "customer"}, "two columns named 'customer'"),
        ({"mix_levels": {"item": ["tea"]}}, "not in mix"),
        ({"per_order": True}, "per_order needs"),
        ({"as_of": "2001-01-01"}, "No line"),
    ],
)
def test_refusals(change, expected):
    with pytest.raises(ClusterlabError, match=expected):
        rfm(LOG, **{**COLUMNS, **change})


def test_online_retail(shared):
    path = shared / "data" / "online_retail.csv.gz"
    table = rfm(
        path, customer="CustomerID", date="InvoiceDate", quantity="Quantity", price="UnitPrice", invoice="InvoiceNo"
    )
    assert (len(table), (table.frequency == 0).sum(), round(table.monetary.sum(), 2)) == (4372, 33, 8_300_065.81)
    assert any("135,080 lines" in note.message for note in findings(table))


def test_new_logs_count_recency_from_the_right_day():
    settings = DataSettings(rfm={**COLUMNS, "invoice": "invoice"})
    preparation, one = viewed(LOG, settings).preparation, LOG[LOG.customer == "007"]
    assert to_table(one, settings, preparation).recency.tolist() == [30]
    later = one.assign(when=one.when.str.replace("2024-03", "2024-06"))
    assert to_table(later, settings, preparation).recency.tolist() == [19]


def test_mix_sums_means_and_keep():
    log = LOG.assign(shop=["north", "south", "south", *["west"] * 16])
    table = rfm(
        log, **COLUMNS, invoice="invoice", mix="item", sums="quantity", means=["quantity", "price"], keep="shop"
    )
    assert table.loc["007"].to_dict() == pytest.approx(
        {"recency": 30, "frequency": 2, "monetary": 15, "basket": 7.5, "tenure": 30, "quantity": 3}
        | {"quantity mean": 4 / 3, "price": 10, "item: cup": 0, "item: pot": 20 / 35, "item: tea": 15 / 35}
        | {"shop": "south"}
    )
    assert table.loc["009", ["basket", "tenure", "price", "item: tea"]].isna().all()
    options = {"mix": "item", "sums": "quantity", "keep": "shop"}
    pd.testing.assert_frame_equal(rfm(log[::-1], **COLUMNS, **options), rfm(log, **COLUMNS, **options))


def test_pairs_need_no_date_or_amount():
    table = rfm(LOG, customer="customer", mix="item", mix_levels={"item": ["TEA"]})
    assert table.loc["007"].to_dict() == {"frequency": 4, "item: TEA": 0.5, "item: (other)": 0.5}


def test_rare_and_surplus_levels_are_pooled():
    pairs = pd.DataFrame({"user": np.arange(6000) % 200, "item": np.random.default_rng(0).integers(80, size=6000)})
    shares = rfm(pairs, customer="user", mix="item").drop(columns="frequency")
    assert shares.shape[1] == 51 and np.allclose(shares.sum(axis=1), 1)
    skewed = pairs.assign(item=np.where(pairs["item"] < 20, pairs["item"], pairs["item"] % 2))
    assert list(rfm(skewed.eval("paid = 1 + 9 * (item < 2)"), customer="user", amount="paid", mix="item"))[3:] == [
        "item: 0",
        "item: 1",
        "item: (other)",
    ]
    private = pairs.assign(item=["a gift for Ann", *["tea", "cup"] * 2999, None])
    assert list(rfm(private, customer="user", mix="item"))[1:] == ["item: cup", "item: tea", "item: (other)"]


ORDERS = pd.DataFrame(
    {
        "order": [1, 1, 1, 2, 2, 3],
        "email": ["Ann@x.com", "Ann@x.com", "Ann@x.com", " ann@X.com", " ann@X.com", "bo@x.com"],
        "paid": ["2024-01-05"] * 3 + ["2024-01-09"] * 3,
        "total": [30.0, 30, 30, 10, 10, 7],
        "item": ["tea", "cup", "cup", "tea", "tea", "cup"],
    }
)
BY_ORDER = {"customer": "email", "date": "paid", "amount": "total", "invoice": "order", "mix": "item"}


@pytest.mark.parametrize("blank", [[], ["total"], ["total", "paid"], ["total", "paid", "email"]])
def test_an_order_total_counts_once(blank):
    log = ORDERS.copy()
    log.loc[log.duplicated("order"), blank] = None
    table = rfm(log, **BY_ORDER).rename(index=str.lower)
    assert table.loc["ann@x.com", ["recency", "frequency", "monetary", "item: tea"]].tolist() == [0, 2, 40, 0.5]
    assert len(table) == 2 and not {"rfm_incomplete", "rfm_no_customer"} & {note.code for note in findings(table)}
    if blank:
        assert rfm(log, **BY_ORDER | {"invoice": None})[["frequency", "monetary"]].sum().tolist() == [3, 47]


def test_equal_line_amounts_are_not_taken_for_an_order_total():
    assert rfm(ORDERS, **BY_ORDER, per_order=False)["monetary"].sum() == 117
    assert rfm(ORDERS.rename(columns={"total": "fare"}), **BY_ORDER | {"amount": "fare"})["monetary"].sum() == 117


def test_addresses_and_names_ignore_case_and_codes_do_not():
    keys = ["Ann@x.com", "Ann@x.com", "ann@x.com ", "Bo  Li", "bo li", "bo li", "0031aB", "0031Ab", "+4477", "1.10"]
    found = rfm(pd.DataFrame({"customer": keys}), customer="customer")["frequency"].to_dict()
    assert found == {"Ann@x.com": 3, "bo li": 3, "0031aB": 1, "0031Ab": 1, "+4477": 1, "1.10": 1}


def pasted(data):
    """The study that the advice on a log gives."""
    (advice,) = (note for note in cl.Study(data).notes if note.code == "transaction_log")
    return eval(advice.remedy, {"cl": cl, "data": data})


def test_shop_orders(shared):
    path = shared / "cases" / "shop_orders.csv"
    dataset = pasted(path).context.dataset
    assert dataset.id_column == "Email" and [note.code for note in dataset.notes] == ["rfm"]
    assert dataset.table[["frequency", "monetary"]].sum().tolist() == [150, pd.read_csv(path)["Total"].sum()]


def test_customer_item_pairs(shared):
    labels = pasted(shared / "cases" / "customer_item_pairs.csv").segment().labels
    truth = pd.read_csv(shared / "cases" / "customer_item_pairs.truth.csv", index_col="customer")["true_group"]
    assert adjusted_rand_score(truth, labels[truth.index]) == 1


def test_advice_works_when_pasted():
    orders = pd.concat(
        [
            ORDERS.assign(order=ORDERS.order + 3 * n, email=str(n) + ORDERS.email.str.strip().str.lower())
            for n in range(9)
        ]
    )
    assert pasted(orders.assign(born="1980-01-01").iloc[:, ::-1]).context.dataset.table["monetary"].sum() == 9 * 47
    assert len(pasted(orders[["email", "item"]]).context.dataset) == 18
    visits = orders.rename(columns={"total": "pulse"})[["email", "paid", "pulse"]]
    assert "pulse" in pasted(visits).context.dataset.names(use="builds")


def test_a_log_that_nothing_can_build_on_is_refused_with_the_advice():
    pairs = pd.DataFrame({"user_id": np.arange(900) // 9, "product_id": np.arange(900) % 70})
    with pytest.raises(ClusterlabError, match="'customer': 'user_id', 'mix': 'product_id'"):
        cl.Study(pairs)


def test_repeated_measures_are_no_log():
    trials = pd.DataFrame({"subject": np.arange(60) // 3, "condition": list("abc") * 20, "score": np.arange(60) ** 0.5})
    assert "transaction_log" not in [note.code for note in cl.Study(trials).notes]


def log_of(lines, columns="who,day,order,Total"):
    return pd.DataFrame([line.split(",") for line in lines], columns=columns.split(","))


TOTALS = {"customer": "who", "date": "day", "invoice": "order", "amount": "Total"}


def test_spellings_of_one_id_are_one_customer_and_placeholders_none():
    uuid = "550e8400-e29b-41d4-a716-446655440000"
    ids = ["17850.0", "17850.0", "17850", uuid, uuid, uuid.upper(), "007", "7", "7.10", "7.1", "Guest", "-"]
    table = rfm(log_of(f"{who},2024-01-05,{'5.0' if at % 2 else '5'},{at}" for at, who in enumerate(ids)), **TOTALS)
    assert table.monetary.to_dict() == {"17850.0": 3, uuid: 12, "007": 6, "7": 7, "7.10": 8, "7.1": 9}
    assert set(table.frequency) == {1}


def test_a_placeholder_date_is_no_purchase_day():
    days = ["A,2024-01-01", "A,9999-12-31", "B,2024-01-06", "B,1900-01-01"]
    table = rfm(log_of(f"{own},{at},5" for at, own in enumerate(days)), **TOTALS, sums="Total")
    assert table[["recency", "tenure", "monetary"]].to_numpy().tolist() == [[5, 5, 10], [0, 0, 10]]


def test_repeated_totals_and_shipping_count_once_despite_a_refund_and_an_edit():
    lines = [f"C{n},2024-01-05,{n},{50 + n},4,1" for n in range(30) for _ in range(2)]
    lines += ["C0,2024-01-09,0,-50,4,1", "C1,2024-01-05,1,7,4,1"]
    table = rfm(log_of(lines, "who,day,order,Total,Shipping,Units"), **TOTALS, sums=["Shipping", "Units"])
    assert table.loc[["C0", "C2"], ["monetary", "Shipping", "Units"]].to_numpy().tolist() == [[0, 4, 3], [52, 4, 2]]


@pytest.mark.parametrize("algorithm", ["kmeans", "lca"])
def test_customers_of_many_items_are_named_by_several(algorithm):
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(
        [(f"u{n}", 10 * (n % 3 + 1) + item) for n in range(90) for item in rng.choice(8, 4, replace=False)],
        columns=["user", "offer"],
    )
    segments = cl.Study(pairs, rfm={"customer": "user", "mix": "offer"}).segment(k=3, algorithm=algorithm)
    assert np.bincount(segments.labels).tolist() == [30, 30, 30]
    for name in segments.names.values():
        assert re.fullmatch(r"Offer (\d)\d, \1\d, \1\d and \d more", name)


def visits(name="who"):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, len(who)), "D")
    spent = rng.lognormal(3, 0.3, len(who)).round(2)
    return pd.DataFrame(
        {name: [f"u{n}" for n in who], "day": days, "amount": spent, "dept": np.where(who % 2, "01", "20")}
    )


def test_a_new_log_may_be_empty_or_have_lost_the_zeros_of_its_codes(tmp_path):
    log, options = visits(), {"customer": "who", "date": "day", "amount": "amount", "mix": "dept"}
    model = cl.Study(log, rfm=options).segment(k=2, algorithm="kmeans").model
    pd.testing.assert_frame_equal(model.assign(log.astype({"dept": int})), model.assign(log))
    log[:0].to_csv(tmp_path / "none.csv", index=False)
    assert model.assign(tmp_path / "none.csv").empty


@pytest.mark.parametrize("name", ["Billing Email", "buyer_username", "loyalty_card_id", "playerId"])
def test_a_log_is_noticed_under_other_names_but_not_by_a_flag(name):
    assert "transaction_log" in {note.code for note in cl.Study(visits(name)).notes}
    people = visits().drop(columns="who").assign(student=["Yes", "No"] * 100)
    assert "transaction_log" not in {note.code for note in cl.Study(people).notes}


def test_a_refresh_follows_an_id_that_gained_a_decimal():
    table = cl.datasets.shoppers(200).assign(customer_id=10_000 + 37 * np.arange(200))
    earlier = cl.Study(table).segment(k=3, algorithm="kmeans")
    later = table.assign(customer_id=table.customer_id.map("{}.0".format))[::-1]
    rows = cl.Study(later).refresh(earlier).rows
    assert rows["moved"].tolist() == [False] * 200
