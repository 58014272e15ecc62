import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from pyarrow import csv as arrow_csv

import clusterlab as cl
from clusterlab.data import selection
from clusterlab.io import frames

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 6)), columns=list("abcdef"))
WRITERS = {
    "table.csv": lambda path: TABLE.to_csv(path, index=False),
    "table.csv.gz": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=","),
    "mac.csv": lambda path: TABLE.to_csv(path, index=False, lineterminator="\r"),
    "table.parquet": TABLE.to_parquet,
}


@pytest.fixture
def unread(monkeypatch):
    """Fails a test in which a file's rows are loaded."""
    for module, name in ((arrow_csv, "read_csv"), (pd, "read_parquet")):
        monkeypatch.setattr(module, name, lambda *_: pytest.fail("The file was loaded."))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("limit", "size"), [("rows", 40), ("columns", 6), ("cells", 240)])
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused_unread(tmp_path, monkeypatch, request, name, limit, size):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(frames, f"MAX_{limit.upper()}", size)
    assert cl.read(tmp_path / name).shape == TABLE.shape
    monkeypatch.setattr(frames, f"MAX_{limit.upper()}", size - 1)
    request.getfixturevalue("unread")
    with pytest.raises(cl.ClusterlabError, match=f"{limit}.* the limit"):
        cl.read(tmp_path / name)


def test_the_items_of_vectors_count_as_columns(tmp_path, unread):
    pd.DataFrame({"embedding": [np.zeros(5_001)] * 5}).to_parquet(tmp_path / "vectors.parquet")
    with pytest.raises(cl.ClusterlabError, match="5,001 columns"):
        cl.read(tmp_path / "vectors.parquet")


@pytest.mark.parametrize("columns", [5_001, 400_000])
def test_a_text_file_with_too_many_columns(tmp_path, unread, columns):
    lines = [",".join(f"{row}{place}" for place in range(columns)) for row in ("x", 1, 2)]
    (tmp_path / "wide.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(cl.ClusterlabError, match="columns and the limit is 5,000"):
        cl.read(tmp_path / "wide.csv")


def test_size_is_measured_unpacked(tmp_path, monkeypatch, unread):
    text = b"1,2\n" * 1_000
    monkeypatch.setattr(frames, "MAX_BYTES", 1_000)
    (tmp_path / "big.csv").write_bytes(text)
    (tmp_path / "big.gz").write_bytes(gzip.compress(text))
    (tmp_path / "one line.gz").write_bytes(gzip.compress(text.replace(b"\n", b" ")))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", text)
    for path in tmp_path.iterdir():
        with pytest.raises(cl.ClusterlabError, match="unpacked"):
            cl.read(path)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "age")
        sheet.write("XFD1048576", "x")
    with pytest.raises(cl.ClusterlabError, match="stray cell"):
        cl.read(tmp_path / "book.xlsx")


def test_too_many_categories_may_describe_but_not_build(monkeypatch):
    monkeypatch.setattr(selection, "MAX_CATEGORIES", 9)
    table = TABLE.assign(town=list("abcdefghij") * 4)
    assert cl.Study(table).columns.loc["town"].tolist() == ["category", "describes", "too many levels to build on"]
    assert cl.Study(table).segment(k=2, algorithm="kmeans").k == 2
    with pytest.raises(cl.ClusterlabError, match="10 categories and the limit is 9"):
        cl.Study(table, features=["a", "town"]).segment()
