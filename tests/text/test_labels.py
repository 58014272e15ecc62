import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.text.vocabulary import Vocabulary, label_and_unit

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


GROUP = np.repeat([0, 1, 2], [90, 60, 50])
NOISE = np.random.default_rng(0).normal(size=(4, len(GROUP)))
TABLE = pd.DataFrame(
    {
        "term": np.array(["M2M", "1: year", "<=2y"])[GROUP],
        "fee": np.array([20, 50, 80])[GROUP] + NOISE[0],
        "Year_Birth": np.rint(np.array([1990, 1950, 1970])[GROUP] + NOISE[1]),
        "paper": 1 * (GROUP == 1),
        "margin": np.array([5, 9, 30])[GROUP] + NOISE[2],
    }
)


def three(table=TABLE, **options):
    return cl.Study(table, **options).segment(k=3, algorithm="kmeans")


def page(segments):
    return html.unescape(segments.profile().cards()._repr_html_())


def test_a_level_is_called_by_its_label_in_names_cards_and_rules():
    labels = {"term: m2m": "Rolling", "term: 1: year": "Annual", "term:<=2y": "Long", "paper: yes": "By post"}
    segments = three(TABLE[["term", "paper"]], features="term", labels=labels)
    assert list(segments.names.values()) == ["Rolling", "Annual", "Long"]
    assert "By post" in page(segments) and not re.search("M2M|1: year|<=2y", page(segments))


def test_a_label_for_a_level_comes_from_the_command_line_and_is_stored(command, tmp_path):
    TABLE[["term", "paper"]].to_csv(tmp_path / "table.csv", index=False)
    options = ["--k", 3, "--algorithms", "kmeans", "--template", "summary", "--labels", "term: M2M=Rolling"]
    assert command("report", tmp_path / "table.csv", "--out", tmp_path / "out", *options)[0] == 0
    assert "Rolling" in cl.load(tmp_path / "out").names[0]
    assert cl.Study.open(tmp_path / "out").settings.labels == {"term: M2M": "Rolling"}


@pytest.mark.parametrize(
    ("key", "message"),
    [("term: M2N", "Did you mean 'M2M'"), ("tern: M2M", "Did you mean 'term'"), ("fee: 20", "not read as a category")],
)
def test_a_label_for_nothing_is_refused(key, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(TABLE, labels={key: "Anything"})


@pytest.mark.parametrize("label", ["Age", "Year", "Income", "Zz" * 30])
def test_a_label_changes_the_words_and_not_what_is_said(label):
    table = TABLE[["fee", "Year_Birth"]].assign(visits=NOISE[3] + 9 * (GROUP == 2))
    plain, labelled = three(table), three(table, labels={"fee": label, "Year_Birth": "Cohort"})
    for before, after in ((plain.names, labelled.names), (plain.profile().sentences, labelled.profile().sentences)):
        assert [own.lower().replace("fee", label.lower()) for own in before.values()] == [
            *map(str.lower, after.values())
        ]
    assert re.search(r"19\d\d", page(labelled)) and not re.search(r"1,9\d\d", page(labelled))


def test_units_reach_every_sentence():
    segments = three(TABLE[["fee", "margin"]], describe="margin", units={"fee": "£", "margin": "€"})
    said = page(segments)
    assert all("£" in sentence for sentence in segments.profile().sentences.values())
    assert re.search(r"averages €[\d.]+ here against €", said) and re.search(r"typically £[\d.]+ against £", said)


def test_a_share_is_a_percentage_unless_it_has_a_unit():
    table = pd.DataFrame({"online_share": np.array([0.2, 0.5, 0.8])[GROUP] + NOISE[0] / 1e4})
    assert "(typically 20%)" in three(table).profile().sentences[0]
    assert not re.search(r"\b0\.\d+–", page(three(table)))
    assert "(typically 0.2%)" in three(table, units={"online_share": "%"}).profile().sentences[0]


@pytest.mark.parametrize(
    ("form", "label"),
    [
        ("Thinking of your last visit, how would you rate these? {}", "Price rating"),
        ("How important is each of these to you? [{}]", "Price importance"),
        ("{} - How often do you check each of these?", "Price frequency"),
        ("How satisfied are you with the {}?", "Price satisfaction"),
        ("Which of these do you not care about? {}", "Which of these do you not care about? Price"),
        ("Days since the last complaint about {}", "Days since the last complaint about price"),
    ],
)
def test_a_shared_question_is_dropped_unless_that_would_change_the_meaning(form, label):
    table = pd.DataFrame(NOISE.T, columns=[form.format(item) for item in ("Price", "Range", "Staff", "Hours")])
    assert three(table).profile().vocabulary.bare[form.format("Price")] == label


@pytest.mark.parametrize(("column", "written"), [("yob", "1990"), ("joined_year", "1990"), ("fee", "1,990")])
def test_a_year_is_known_by_its_column_and_not_by_its_label(column, written):
    table = TABLE[["Year_Birth"]].set_axis([column], axis=1)
    assert three(table, features=column, labels={column: "Year"}).profile().vocabulary.amount(column, 1990) == written


def test_a_caption_stands_for_its_column_until_that_is_labelled():
    context = cl.Study(TABLE, labels={"margin": "Profit"}).context
    dataset = replace(context.dataset, captions={"fee": "Monthly fee (£)", "margin": "Gross margin"})
    labels = Vocabulary(dataset, context.settings).labels
    assert (labels["fee"], labels["margin"]) == ("Monthly fee (£)", "Profit")
