"""Exports from survey platforms, tick boxes, select-all answers and captions."""

import json

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.core.errors import ClusterlabError
from clusterlab.io.captions import caption
from clusterlab.io.frames import findings, recall

RNG, ROWS = np.random.default_rng(0), 90
GROUP = np.arange(ROWS) % 2
RATINGS = RNG.integers(1, 4, (2, ROWS)) + 2 * GROUP
DRINKS = ["Tea", "Coffee, black", "Juice", "Water"]
TICKED = RNG.random((4, ROWS)) < np.where(np.arange(4)[:, None] % 2 == GROUP, 0.7, 0.25)
TIMES = pd.date_range("2024-03-14", periods=ROWS, freq="37min").astype("str")
SECONDS = RNG.lognormal(3, 1, (3, ROWS)).round(3)


def listing(separator, options=DRINKS):
    return [separator.join(np.array(options)[row]) for row in TICKED.T]


def boxes(marks):
    return [np.where(row, mark, "") for row, mark in zip(TICKED, marks, strict=True)]


def qualtrics(drinks, height=3):
    columns = [
        ("StartDate", "Start Date", TIMES),
        ("Status", "Response Type", GROUP),
        ("Progress", "Progress", RNG.integers(50, 101, ROWS)),
        ("Duration (in seconds)", "Duration (in seconds)", RNG.integers(60, 900, ROWS)),
        ("ResponseId", "Response ID", [f"R_{row}x" for row in range(ROWS)]),
        ("LocationLatitude", "Location Latitude", SECONDS[0]),
        ("UserLanguage", "User Language", np.array(["EN", "DE"])[GROUP]),
        ("Q1_1", "How do you rate ${e://Field/shop}?\nBe frank. - Price", RATINGS[0]),
        ("Q1_2", "How do you rate ${e://Field/shop}?\nBe frank. - <b>Range</b>&nbsp;", RATINGS[1]),
        ("Q1_DO", "Display Order", RNG.choice(["1|2", "2|1", "1"], ROWS)),
        ("Q2_First Click", "Timing - First Click", SECONDS[1]),
        ("Q2_3", "Timing - Page Submit", SECONDS[2]),
        ("Q9_Browser", "Meta Info - Browser", np.array(["Chrome", "Safari"])[GROUP]),
        ("Q9_Resolution", "Meta Info - Resolution", np.array(["1280x800", "390x844"])[GROUP]),
    ]
    if len(drinks) == ROWS:
        columns.append(("Q3", "What do you drink? - Selected Choice", drinks))
    else:
        columns += [(f"Q3_{n}", f"What do you drink? - Selected Choice - {DRINKS[n]}", drinks[n]) for n in range(4)]
    rows = [[*[name, text, json.dumps({"ImportId": name})][:height], *cells] for name, text, cells in columns]
    return pd.DataFrame(rows).T, height


def surveymonkey(drinks):
    columns = [
        ("Respondent ID", "", 11_000_000_000 + np.cumsum(RNG.integers(1, 999, ROWS))),
        ("Collector ID", "", 400_100 + GROUP),
        ("Start Date", "", TIMES),
        ("Rate our shop", "Price", RATINGS[0]),
        ("", "Range", RATINGS[1]),
        *(("" if n else "What do you drink?", DRINKS[n], drinks[n]) for n in range(4)),
    ]
    return pd.DataFrame([[question, item, *cells] for question, item, cells in columns]).T, 2


def form(drinks):
    names = ["Timestamp", "Rate our shop [Price]", "Rate our shop [Range]", "What do you drink?"]
    return pd.DataFrame([[name, *cells] for name, cells in zip(names, [TIMES, *RATINGS, drinks], strict=True)]).T, 1


EXPORTS = {
    "qualtrics, words": qualtrics(listing(",")),
    "qualtrics, codes": qualtrics(listing(",", list("1246"))),
    "qualtrics, two rows": qualtrics(listing(","), height=2),
    "qualtrics, split words": qualtrics(boxes(DRINKS)),
    "qualtrics, split codes": qualtrics(boxes("1111"), height=2),
    "surveymonkey, words": surveymonkey(boxes(DRINKS)),
    "surveymonkey, codes": surveymonkey(boxes("1234")),
    "forms": form(listing(";")),
    "forms, by way of sheets": form(listing(", ")),
}


@pytest.fixture
def save(tmp_path):
    def save(cells, kind="csv"):
        path, cells = tmp_path / f"export.{kind}", pd.DataFrame(cells)
        if kind == "xlsx":
            cells.to_excel(path, header=False, index=False)
        else:
            dialect = {"sep": "\t", "encoding": "utf-16"} if kind == "tsv" else {}
            cells.to_csv(path, header=False, index=False, **dialect)
        return path

    return save


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_answers_and_captions(save, export, kind):
    table = cl.read(save(EXPORTS[export][0], kind))
    captioned = {text: table[name].tolist() for name, text in recall(table, "captions").items()}
    drinks = [f"What do you drink?: {code}" for code in "1246"] if export == "qualtrics, codes" else DRINKS
    assert [captioned[text] for text in ("Price", "Range", *drinks)] == [*RATINGS.tolist(), *TICKED.tolist()]


@pytest.mark.parametrize("export", EXPORTS)
def test_only_answers_build_and_any_one_new_row_scores_as_it_did(save, export):
    cells, height = EXPORTS[export]
    study = cl.Study(save(cells))
    dataset, model = study.context.dataset, study.segment(k=2, algorithm="kmeans").model
    assert len(dataset.names(use="builds")) == 6
    assert set(dataset.names(use="describes")) <= {"Timestamp"}
    expected = model.assign(save(cells)).confidence
    for row in {TICKED.sum(axis=0).tolist().index(count) for count in range(4)}:
        path = save(cells.iloc[[*range(height), height + row]])
        assert model.assign(path).confidence.tolist() == pytest.approx([expected[row]])
    dry = np.flatnonzero(~TICKED[0])
    path = save(cells.iloc[[*range(height), *height + dry]])
    for rows in (path, cl.read(path)):
        assert model.assign(rows).confidence.tolist() == pytest.approx(expected[dry].tolist())


def test_metadata_is_used_only_on_request_and_only_exports_have_it(save):
    table = cl.read(save(EXPORTS["qualtrics, words"][0]))
    dataset = cl.Study(table, weights={"Progress": 1}, describe=["UserLanguage"]).context.dataset
    assert "Progress" in dataset.names(use="builds")
    assert (dataset.names(use="describes"), dataset.id_column) == (["UserLanguage"], "ResponseId")
    calls = pd.DataFrame(SECONDS.T, columns=["Duration (in seconds)", "latitude", "first_click"])
    assert cl.Study(calls).context.dataset.names(use="builds") == list(calls)


def test_questions_that_fill_the_first_pages_do_not_hide_the_separator(save):
    wording = 'How much; if at all, do you agree (it is "fine")?\n\nPick one, please - Item number {}'
    items = pd.DataFrame([[f"Q7_{n}", wording.format(n), '{"ImportId":"QID7"}', *RATINGS[0]] for n in range(99)]).T
    for kind in ("csv", "tsv"):
        table = cl.read(save(pd.concat([EXPORTS["qualtrics, words"][0], items], axis=1), kind))
        assert (len(table), recall(table, "captions")["Q7_98"]) == (ROWS, "Item number 98")


def test_an_old_qualtrics_export_gets_the_names_of_its_second_row(save):
    head = [["V1", "V2", "Q1_1", "Q1_2"], ["ResponseID", "IPAddress", "How good is...-Price", "How good is...-Range"]]
    table = cl.read(save([*head, ["R_1", "10.0.0.1", "Good", "Poor"]]))
    assert table.to_dict("records") == [{"ResponseID": "R_1", "IPAddress": "10.0.0.1", "Q1_1": "Good", "Q1_2": "Poor"}]
    assert recall(table, "captions") == {"Q1_1": "Price", "Q1_2": "Range"}


def test_questions_below_bare_question_numbers_are_no_respondent(save):
    table = cl.read(save([["Q1", "Q2"], ["Is it cheap?", "Is it near?"], *[["Yes", "No"]] * 5]))
    assert (len(table), recall(table, "captions")) == (5, {"Q1": "Is it cheap?", "Q2": "Is it near?"})


def test_an_export_without_its_further_header_rows_or_pasted_below_another_loses_no_row(save):
    cells, _ = EXPORTS["qualtrics, words"]
    assert len(cl.read(save(cells.drop([1, 2])))) == ROWS
    assert len(cl.read(save(pd.concat([cells, cells])))) == 2 * ROWS


def test_a_header_past_reading_is_refused(save):
    cells, _ = EXPORTS["qualtrics, words"]
    with pytest.raises(ClusterlabError, match=r"cl\.read"):
        cl.Study(pd.read_csv(save(cells)))
    assert len(cl.read(save(pd.concat([pd.DataFrame([["Exported", "today"]]), cells])))) == ROWS
    title = pd.DataFrame([["Exported", "today", "by", "me"]])
    path = save(pd.concat([title] * 5 + [cells]))
    with pytest.raises(ClusterlabError, match="header="):
        cl.read(path)
    assert len(cl.read(path, header=6)) == ROWS


def test_repeated_names_are_numbered(save):
    table = cl.read(save([["Why?", "Why? (2)", "Why? ", "Why?"], *np.arange(40).reshape(10, 4) ** 2]))
    assert list(table) == ["Why?", "Why? (2)", "Why? (3)", "Why? (4)"]
    assert "'Why? (3)' and 'Why? (4)'" in findings(table)[0].message


NOT_LISTS = {
    "half steps": ["1", "1,5", "2", "2,5", "3", "3,5", "4,5", "5"],
    "engines": ["1", "1,2", "1,4", "1,6", "1,8", "2", "2,5", "3"],
    "tenths": [f"{whole},{tenth}" for whole in range(1, 6) for tenth in range(1, 6)],
    "weights": [f"{whole},{tenth} kg" for whole in range(1, 6) for tenth in range(1, 6)] + ["1 kg", "2 kg"],
    "thousands": ["1,234", "12,345", "1,234,567", "234"],
    "places": ["Paris, France", "Lyon, France", "France", "Bath, UK", "York, UK", "UK"],
    "addresses": ["Soho, London, UK", "London, UK", "UK", "Bath, UK", "Paris, France"],
    "answers": ["Yes, often", "Yes, once", "No, never", "No"],
    "a slip": ["Cash", "Card"] * 20 + ["Cash;Card"],
    "bands": ["$0 - $24,999", "$25,000 - $49,999", "$50,000+"],
    "sentences": [f"Well, it took {n} days, and cost {n + 1}" for n in range(40)],
}


@pytest.mark.parametrize("kind", NOT_LISTS)
def test_decimals_and_ordinary_text_stay_one_column(save, kind):
    assert list(cl.read(save([["n", "x"], *enumerate(NOT_LISTS[kind] * 3, 50)]))) == ["n", "x"]


def test_pairs_of_codes_are_options_unless_the_comma_is_said_to_be_decimal(save):
    path = save([["n", "x"], *enumerate(["1,2", "1,3", "2,3", "3", "2"] * 3)])
    assert cl.read(path).iloc[0].tolist() == [0, True, True, False]
    assert cl.read(path, decimal=",").x[0] == 1.2
    invited = cl.read(save([["n", "Tick all that apply"], *enumerate(["7,2", "7"] * 3)]))
    assert invited.iloc[1].tolist() == [1, False, True]


def test_two_options_are_enough_if_each_stands_alone_and_case_does_not_matter(save):
    table = cl.read(save([["n", "x"], *enumerate(["late", *["Early;Late", "Early", "Late"] * 3], 50)]))
    assert table[["x[Early]", "x[Late]"]].head(3).to_numpy().tolist() == [[False, True], [True, True], [True, False]]


def test_an_answer_typed_under_other_gets_no_column_and_a_role_keeps_the_question_whole():
    table = pd.DataFrame({"drinks": ["Tea;kvass", *listing(";")[1:]], "price": RATINGS[0]})
    dataset = cl.Study(table, features=["drinks"]).context.dataset
    assert dataset.names(use="builds") == [f"drinks[{drink}]" for drink in sorted(DRINKS)]
    assert any("(1 cell)" in note.message for note in dataset.notes)
    assert cl.Study(table, roles={"drinks": "category"}).context.dataset.names() == ["drinks", "price"]


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        (["Q4. How good is our: price", "Q4. How good is our: range", "Age"], ["price", "range", "Age"]),
        (["Price - How do you rate it?", "Range - How do you rate it?"], ["Price", "Range"]),
        (["Rate - A - Price", "Rate - A - Range", "Rate - B - Price"], ["A - Price", "Range", "B - Price"]),
        (
            ["Need - Price", "Need - Staff", "Got - Price", "Got - Range"],
            ["Need - Price", "Staff", "Got - Price", "Range"],
        ),
        (["<p>Is {{ Q1 }} &lt; 5?</p><style>p {}</style>", "Under <5 or >9"], ["Is … < 5?", "Under <5 or >9"]),
        (["No. of cars", "No. of children"], ["No. of cars", "No. of children"]),
    ],
)
def test_captions_are_plain_short_and_distinct(wording, expected):
    table = pd.DataFrame(columns=[f"q{n}" for n in range(len(wording))])
    caption(table, dict(zip(table, wording, strict=True)))
    assert list(recall(table, "captions").values()) == expected
