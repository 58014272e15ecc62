"""The calculator is filled in as an agency would fill it, recalculated by LibreOffice and compared with `assign`."""

import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clusterlab as cl

HEADS, FIRST = 4, 5  # the row of the questions, and the column of the first
AWKWARD = ["=1+1", "1-2", 'Say "when", then', "*", "Où ça?", "007"]


@pytest.fixture
def recalculated(soffice, tmp_path):
    """The results for a frame of answers."""

    def run(tool, answers):
        tool.to_excel(path := tmp_path / "tool.xlsx", rows=len(answers))
        book = openpyxl.load_workbook(path)
        for row, values in enumerate(answers[tool.columns].astype(object).to_numpy(), HEADS + 1):
            for column, value in enumerate(values, FIRST):
                cell = book["Calculator"].cell(row, column, None if pd.isna(value) else value)
                cell.data_type = "s" if isinstance(value, str) and value != "#N/A" else cell.data_type
        book.save(path)
        profile = f"-env:UserInstallation={(tmp_path.parent / 'office').as_uri()}"
        command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out", path]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        sheet = openpyxl.load_workbook(tmp_path / "out" / path.name, data_only=True)["Calculator"]
        cells = sheet.iter_rows(HEADS + 1, HEADS + len(answers), 2, 4, values_only=True)
        return pd.DataFrame(cells, answers.index, ["segment", "segment_name", "check"]).replace("", None)

    return run


def mixed(rows, seed):
    rng = np.random.default_rng(seed)
    table = cl.datasets.shoppers(rows, seed).drop(columns=["customer_id", "gender", "discount_share"])
    return table.assign(
        region=np.array(AWKWARD)[(table["age"] // 12 + rng.integers(2, size=rows)) % len(AWKWARD)],
        channel=np.where(table["channel"] == "Online", "Yes", "No"),
        hour=(table["visits"] / 2 + rng.normal(18, 2, rows)).round() % 24,
        joined=pd.Timestamp("2024-01-01") - pd.to_timedelta(table["age"] * 30 + rng.integers(600, size=rows), "D"),
        left=np.where(rng.random(rows) < 1 / (1 + table["visits"] / 10), "Yes", "No"),
    )


def ratings(rows, seed):
    return cl.datasets.survey(rows, seed).filter(like="important")


def worded(rows, seed):
    words = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    return ratings(rows, seed).apply(lambda item: item.map(dict(enumerate(words, 1))))


FEATURES = {"features": list(mixed(9, 0).columns[:-1])}
CASES = {
    "merged": (mixed, FEATURES, "kmeans"),
    "ranks": (mixed, FEATURES | {"prepare": {"scale": "rank"}}, "kmeans"),
    "latent classes": (mixed, FEATURES, "lca"),
    "guided": (mixed, FEATURES | {"outcome": "left", "guided": True}, "kmeans"),
    "centred words": (worded, {"within": {"ratings": "center"}}, "kmeans"),
    "z-scores": (ratings, {"within": {"ratings": "zscore"}}, "kmeans"),
    "shares": (ratings, {"within": {"ratings": "share"}}, "kmeans"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_segments_of_its_model_whatever_is_left_blank(case, recalculated):
    draw, options, algorithm = CASES[case]
    segments = cl.Study(draw(400, 0), algorithms=algorithm, **options).segment(k=5, algorithm=algorithm)
    segments = segments.merge([1, 3], '=HYPERLINK("x")') if case == "merged" else segments
    tool = segments.typing_tool(8)
    fresh = draw(150, 1)[tool.columns]
    fresh = fresh.mask(np.random.default_rng(0).random(fresh.shape) < 0.1)
    found, expected = recalculated(tool, fresh), tool.assign(fresh)
    assert expected["segment"].nunique() == segments.k
    assert found["segment"].tolist() == expected["segment"].tolist()
    assert found["segment_name"].tolist() == expected["segment_name"].tolist()


@pytest.fixture(scope="module")
def tool():
    table = mixed(400, 0)
    table.loc[::9, "visits"] = 999
    labels = {"age": "=How old are you?", "channel: Yes": "On the web"}
    study = cl.Study(table, features=["age", "visits", "region", "channel"], labels=labels, algorithms="kmeans")
    return study.segment(k=4, algorithm="kmeans").typing_tool(4)


def test_a_bad_answer_is_flagged_and_another_spelling_is_not(tool, recalculated):
    good = {"age": 30, "visits": 12, "region": "1-2", "channel": "Yes"}
    bad = [{"age": "thirty"}, {"age": "#N/A"}, {"region": "1-?"}, {"region": "Say*"}, {"channel": 2}]
    same = [{}, {"channel": " yES "}, {"channel": True}, {"channel": "On the web"}]
    blank = [{"visits": 999}, {"visits": "Don't know"}, {"visits": " "}]
    rows = [good | change for change in (*bad, *same, *blank, {"age": 300}, dict.fromkeys(good))]
    found = recalculated(tool, pd.DataFrame(rows))
    number = {name: at for at, name in enumerate(tool.columns, 1)}
    assert found["check"].fillna("").tolist() == [
        *(f"Invalid answer to question {number[name]}" for (name,) in bad),
        *["OK"] * 4,
        *["1 unanswered"] * 3,
        f"Unusual answer to question {number['age']}",
        "",
    ]
    expected = tool.assign(pd.DataFrame([good] * 4 + [good | {"visits": None}] * 3 + [good | {"age": 300}]))
    assert found["segment"].fillna(-1).tolist() == [-1] * 5 + expected["segment"].tolist() + [-1]


def test_questions_have_their_wording_and_lists_and_no_formula_holds_a_users_text(tool, tmp_path):
    tool.to_excel(tmp_path / "tool.xlsx", rows=3)
    book = openpyxl.load_workbook(tmp_path / "tool.xlsx")
    sheet = book["Calculator"]
    lists = {
        sheet.cell(HEADS, own.sqref.ranges.pop().min_col).value: {
            cell.value for (cell,) in book["Model"][own.formula1.removeprefix("Model!")]
        }
        for own in sheet.data_validations.dataValidation
        if own.type == "list"
    }
    assert lists == {"Region": set(AWKWARD), "Channel": {"No", "On the web"}}
    assert sheet.cell(HEADS, FIRST + tool.columns.index("age")).value == "=How old are you?"
    formulas = [cell for page in book for row in page.iter_rows() for cell in row if cell.data_type == "f"]
    assert {(cell.parent.title, cell.row) for cell in formulas} == {("Calculator", HEADS + row) for row in (1, 2, 3)}
    words = ["How old", "Où", "=1+1", *tool.model.names.values()]
    assert not [cell.value for cell in formulas if any(word in cell.value for word in words)]


def test_stored_examples_are_refused_and_a_formula_is_offered(tmp_path):
    turn = np.random.default_rng(0).uniform(1, 10, 1500)
    spirals = turn * np.exp(1j * turn) * np.resize([1, -1], len(turn))
    segments = cl.Study(pd.DataFrame({"x": spirals.real, "y": spirals.imag})).segment(algorithm="dbscan", eps=0.25)
    with pytest.raises(cl.ClusterlabError, match="formula=True"):
        segments.typing_tool().to_excel(tmp_path / "tool.xlsx")
    plain = segments.typing_tool(formula=True)
    plain.to_excel(tmp_path / "tool.xlsx", rows=1)
    assert plain.accuracy < 0.8 < segments.typing_tool().accuracy


@pytest.mark.parametrize(
    ("name", "rows", "message"), [("a.csv", 5, "xlsx"), ("a.xlsx", 0, "rows"), ("a.xlsx", "9", "rows")]
)
def test_a_bad_request_is_explained(tool, tmp_path, name, rows, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        tool.to_excel(tmp_path / name, rows=rows)
