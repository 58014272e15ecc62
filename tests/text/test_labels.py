import pytest

from clusterlab.text.vocabulary import label_and_unit

LABELS = {
    "CASH_ADVANCE_TRX": "Cash advance transactions",
    "BALANCE": "Balance",
    "CUST_ID": "Customer ID",
    "CustomerID": "Customer ID",
    "NPSScore": "NPS score",
    "NumWebPurchases": "Web purchases",
    "NumOfProducts": "Products",
    "MntGoldProds": "Gold products amount",
    "amt_per_order": "Amount per order",
    "avg_order_amt": "Average order amount",
    "Dt_Customer": "Customer date",
    "Year_Birth": "Year of birth",
    "AcceptedCmp3": "Accepted cmp 3",
    "Sepal.Length": "Sepal length",
    "7": "Column 7",
}


@pytest.mark.parametrize("name", LABELS)
def test_column_names_become_labels(name):
    assert label_and_unit(name) == (LABELS[name], "")


@pytest.mark.parametrize("name", ["BMI", "BRCA1", "HbA1c", "x0", "dt", "$5% - $6%", "年收入", "Teenhome"])
def test_codes_symbols_and_run_together_words_stay_as_they_are(name):
    assert label_and_unit(name) == (name, "")


def test_units_are_kept_apart():
    assert label_and_unit("Annual Income (k$)") == ("Annual income", "k$")
    assert label_and_unit("bill_length_mm") == ("Bill length", "mm")
