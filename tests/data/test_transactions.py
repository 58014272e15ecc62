import numpy as np
import pandas as pd
import pytest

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
    assert advice.status == "advice" and "'customer': 'customer_id', 'date': 'when', 'quantity'" in advice.remedy
    assert all(note.status == "note" for note in viewed(LOG.drop_duplicates("customer"), DataSettings()).dataset.notes)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"customer": "custmer"}, "Did you mean 'customer'"),
        ({"date": "item"}, "cannot be read as dates"),
        ({"price": "item"}, "few numbers"),
        ({"price": None}, "both the quantity and the price"),
        ({"as_of": "01/02/2024"}, "as_of"),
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
