import re
import sys
import tempfile
import zipfile

import openpyxl
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.core.style import colour
from clusterlab.io import writing

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

IDS = [
    "=1+1",
    "@SUM(A1)",
    "-2+3",
    "+44",
    "007",
    "a\r=2",
    'say "x", y',
    "{=A1}",
    "http://example.com",
    "<r>&</r>",
    "東京",
]


@pytest.fixture(scope="module")
def table(shoppers):
    ids = [*IDS, *shoppers["customer_id"][len(IDS) :]]
    return shoppers.assign(customer_id=ids, region="=" + shoppers["region"]).rename(columns={"age": "=age"})


@pytest.fixture(scope="module")
def segments(table, awkward):
    study = cl.Study(table, value="yearly_spend", title="=title", algorithms="kmeans", k=4)
    return study.segment().rename(dict(enumerate(awkward)))


def test_the_workbook_holds_the_segments_their_profiles_and_every_row(segments, table, tmp_path):
    segments.to_excel(tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert book.sheetnames == ["Segments", "Profiles", "Banner", "Details", "Assignments"]
    for number, (swatch, name, size, *_) in enumerate(book["Segments"].iter_rows(min_row=5)):
        assert (name.value, size.value) == (segments.names[number], segments.sizes[number])
        assert swatch.fill.fgColor.rgb[2:].lower() == colour(number)[1:]
    profiles = {label: values for label, *values in book["Profiles"].iter_rows(min_row=5, values_only=True)}
    assert profiles["Visits"] == [*table["visits"].groupby(segments.labels).median(), table["visits"].median()]
    listed = pd.read_excel(tmp_path / "book.xlsx", "Assignments", engine="calamine", dtype={"customer_id": "str"})
    assert listed["customer_id"].tolist() == table["customer_id"].tolist()
    pd.testing.assert_frame_equal(listed[segments.table.columns], segments.table, check_dtype=False)
    with zipfile.ZipFile(tmp_path / "book.xlsx") as parts:
        sheets = b"".join(parts.read(name) for name in parts.namelist() if "worksheets" in name)
    assert not re.search(rb"<f[ >]|<hyperlink", sheets)


def test_rows_past_a_sheets_limit_continue_on_the_next(segments, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 140)
    segments.to_excel(tmp_path / "book.xlsx")
    sheets = pd.read_excel(tmp_path / "book.xlsx", ["Assignments", "Assignments 2", "Assignments 3"], engine="calamine")
    assert pd.concat(sheets)["row"].tolist() == list(range(300))


def test_a_workbook_that_cannot_be_written_is_explained(segments, tmp_path):
    (tmp_path / "taken.xlsx").mkdir()
    for name, message in (("book.xls", r"End the name in \.xlsx"), ("taken.xlsx", "Cannot write")):
        with pytest.raises(cl.ClusterlabError, match=message):
            segments.to_excel(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["taken.xlsx"]


def test_csv_text_is_never_a_formula_and_can_be_restored(segments, table, tmp_path):
    writing.write([writing.by_row(segments.table, table["customer_id"].rename("=id, x"))], tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype="str")
    ids = written["'=id, x"]
    assert ids.tolist()[:5] == ["'=1+1", "'@SUM(A1)", "'-2+3", "+44", "007"]
    assert writing.restored(ids).tolist() == table["customer_id"].tolist()
    assert "'=1+1" in set(written["segment_name"])


def test_dates_are_dates_on_every_sheet_and_a_flag_takes_one_line(mixed, tmp_path):
    table = mixed(200, 0).assign(founded=lambda rows: rows["joined"] - pd.DateOffset(years=200))
    segments = cl.Study(table, features=["joined", "founded", "visits"]).segment(k=2, algorithm="kmeans")
    segments.to_excel(tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    details = {(row[0], row[2]): row[6] for row in book["Details"].values}
    profiles = {label: first for label, first, *_ in book["Profiles"].values}
    medians = table[segments.labels == 0][["joined", "founded"]].median().dt.floor("D")
    assert details[0, "joined"] == profiles["Joined"] == medians["joined"]
    assert details[0, "founded"] == profiles["Founded"] == f"{medians['founded']:%Y-%m-%d}"
    assert [label for label in profiles if str(label).startswith("Member")] == ["Member: yes"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot remove a file that XlsxWriter still has open")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_an_interrupted_workbook_leaves_no_rows_behind(segments, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), writing.workbook(tmp_path / "book.xlsx") as book:
        book.data("Assignments", segments.table)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
