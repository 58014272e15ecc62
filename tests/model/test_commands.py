import json

import duckdb
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.core.files import checksum
from clusterlab.io import frames
from clusterlab.report.folder import write_results
from clusterlab.report.study_file import DataFile, StoredChoice, StudyFile


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Last quarter's data and report, and this quarter's data, in which one segment has given way to another."""
    folder = tmp_path_factory.mktemp("quarters")
    first = cl.datasets.shoppers(300).assign(customer_id=[f"{row:05}" for row in range(300)])
    first.to_csv(folder / "q1.csv", index=False)
    study = cl.Study(folder / "q1.csv", algorithms="kmeans", k="4-6", title="Shoppers")
    segments = study.segment(k=5).rename({0: "Regulars"})
    (folder / "q1").mkdir()
    write_results(segments.solution, folder / "q1")
    data = DataFile(path="../q1.csv", sha256=checksum(folder / "q1.csv"))
    record = StudyFile(data=data, settings=study.settings, choice=StoredChoice.of(segments.solution))
    (folder / "q1/study.yaml").write_text(record.text(), "utf-8")
    second, gone = first.copy(), segments.labels == 3
    second.loc[gone, ["age", "yearly_spend"]] += [45, 9000]
    second.loc[gone, ["visits", "discount_share"]] += [90, 0.7]
    second.to_csv(folder / "q2.csv", index=False)
    return folder


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_assign_agrees_with_the_reports_list(folder, command, suffix, tmp_path):
    out = tmp_path / f"out.{suffix}"
    assert command("assign", folder / "q1/model.json", folder / "q1.csv", "--out", out)[0] == 0
    listed = cl.read(folder / "q1/segments.csv")
    assert listed["customer_id"][7] == "00007"
    pd.testing.assert_frame_equal(cl.read(out)[listed.columns], listed, check_dtype=False)


def test_sql_is_printed_or_written(folder, command, tmp_path):
    arguments = ("sql", folder / "q1/model.json", "--table", "rows")
    _, query, _ = command(*arguments)
    command(*arguments, "--out", tmp_path / "score.sql")
    assert (tmp_path / "score.sql").read_text("utf-8") == query
    with duckdb.connect() as database:
        database.register("rows", pd.read_csv(folder / "q1.csv"))
        assert database.sql(query).df()["segment"].tolist() == cl.read(folder / "q1/segments.csv")["segment"].tolist()


def test_excel_holds_the_stored_choice(folder, command, tmp_path):
    assert command("excel", folder / "q1/study.yaml", "--out", tmp_path / "book.xlsx")[0] == 0
    assert "Regulars" in set(cl.read(tmp_path / "book.xlsx", sheet="Assignments")["segment_name"])


def test_refresh_reports_under_the_old_names_and_its_study_keeps_them(folder, command, tmp_path):
    previous = ("--previous", folder / "q1/segments.csv", "--accent", "#7a1f5c")
    status, said, _ = command("refresh", folder / "q1", folder / "q2.csv", "--out", tmp_path, *previous)
    assert status == 0
    assert "4 of the 5 segments are still there, and 1 is new." in said
    old, new = (cl.load(place / "model.json").names for place in (folder / "q1", tmp_path))
    assert new == {number: old[number] for number in (0, 1, 2, 4)} | {5: new[5]}
    assert cl.Study.open(tmp_path / "study.yaml").segment().names == new
    assert [own["id"] for own in json.loads((tmp_path / "summary.json").read_text("utf-8"))["segments"]] == list(new)
    assert StudyFile.read(tmp_path / "study.yaml").settings.title == "Shoppers"
    changes, report = ((tmp_path / name).read_text("utf-8") for name in ("changes.html", "report.html"))
    assert all(words in changes for words in ("Regulars", "Shoppers", "q1.csv", "q2.csv", "#7a1f5c", '"report.html"'))
    assert 'href="changes.html"' in report and "analyst chose" not in report + changes
    assert set(cl.read(tmp_path / "moves.csv").query("before == 3")["after"]) == {5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("refresh q1 q2.csv --out q1", "would overwrite an input"),
        ("refresh q2.csv q2.csv --out x", "not a clusterlab model"),
        ("refresh . q2.csv --out x", "Cannot read model.json"),
        ("sql q1/model.json --table t --dialect oracle", "Unknown SQL dialect"),
        ("sql q1/model.json --table t --out q1/model.json", "would overwrite an input"),
        ("excel q1/model.json --out x.xlsx", "or its study.yaml"),
        ("sql q1 --table t --out q1/model.json", "would overwrite an input"),
        ("assign q1 q2.csv --out x.xls", "End the name in .csv"),
    ],
)
def test_a_mistake_is_one_line(folder, command, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    status, _, error = command(*arguments.split())
    assert (status, error.count("\n")) == (1, 1)
    assert message in error


def test_columns_to_keep_may_be_repeated_or_joined_by_commas(folder, command):
    arguments = ("sql", folder / "q1/model.json", "--table", "rows", "--keep")
    assert command(*arguments, "age,region", "--keep", "gender") == command(*arguments, "age", "region", "gender")


def test_a_refresh_can_drop_a_column(folder, command, tmp_path):
    assert command("refresh", folder / "q1", "--out", tmp_path, "--ignore", "visits")[0] == 0
    assert "visits" not in cl.load(tmp_path / "model.json").preparation.columns


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_parquet_folder_of_any_size_is_assigned_like_one_file(folder, command, suffix, tmp_path, monkeypatch):
    rows, (whole, parted) = cl.read(folder / "q1.csv"), (tmp_path / f"{name}.{suffix}" for name in "ab")
    (tmp_path / "rows").mkdir()
    for part in range(12):
        rows.iloc[25 * part : 25 * (part + 1)].to_parquet(tmp_path / f"rows/part-{part}.parquet")
    (tmp_path / "rows/late.csv").write_text("age\n30\n")
    command("assign", folder / "q1", folder / "q1.csv", "--out", whole)
    monkeypatch.setattr(frames, "MAX_ROWS", 100)
    status, said, note = command("assign", folder / "q1", tmp_path / "rows", "--out", parted)
    monkeypatch.undo()
    assert (status, "300 rows" in said, "1 other" in note) == (0, True, True)
    pd.testing.assert_frame_equal(cl.read(parted), cl.read(whole))
    assert (
        "part of the data" in command("assign", folder / "q1", tmp_path / "rows", "--out", tmp_path / "rows/x.csv")[2]
    )
