"""Dask frames and Parquet folders, on this process's own threads."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import clusterlab as cl
from clusterlab.io import reading
from clusterlab.large import chunks
from clusterlab.large.chunks import DaskChunks
from clusterlab.report.study_file import StudyFile

HELD = 1_000


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    """Stands in for a table of millions of rows."""
    monkeypatch.setattr(chunks, "HELD_ROWS", HELD)
    monkeypatch.setattr(chunks, "FEWEST_HELD", HELD)
    monkeypatch.setattr(chunks, "COUNTED_ROWS", 3_000)


def save(table, path, parts=12):
    path.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(table)), parts)):
        table.iloc[rows].to_parquet(path / f"part-{number}.parquet")
    return path


def test_a_small_frame_or_folder_gives_what_pandas_gives(shoppers, study, tmp_path):
    for source in (dd.from_pandas(shoppers, 4), save(shoppers, tmp_path / "rows")):
        same = cl.Study(source, **dict(study.settings))
        assert_frame_equal(same.columns, study.columns)
        assert_frame_equal(same.segment().table, study.segment().table)
        assert same.notes == study.notes


def test_the_sample_depends_on_the_values_alone(customers, tmp_path):
    table = customers(10_000)
    mixed = table.sample(frac=1, random_state=1)[table.columns[::-1]].reset_index(drop=True)
    mixed = mixed.astype({"customer_id": float, "region": "category"})
    first, *others = map(DaskChunks, [dd.from_pandas(table, 3), dd.from_pandas(mixed, 7), save(mixed, tmp_path / "f")])
    assert len(first.sample) == pytest.approx(HELD, rel=0.1)
    assert first.sample["customer_id"].is_unique
    assert first.sample["customer_id"].mean() == pytest.approx(5_000, rel=0.06)
    for other in others:
        assert other.sample["customer_id"].tolist() == first.sample["customer_id"].tolist()
        assert other.checksum == first.checksum
    assert DaskChunks(dd.from_pandas(table.assign(x=table["x"].shift()), 3)).checksum != first.checksum


def test_identical_rows_are_sampled_in_proportion():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (30_000, 3)) * (rng.random((30_000, 1)) < 0.4), columns=list("abc"))
    sample = DaskChunks(dd.from_pandas(table, 9)).sample
    gap = sample.value_counts(normalize=True).sub(table.value_counts(normalize=True), fill_value=0)
    assert gap.abs().max() < 0.01
    assert len(sample.value_counts()) == 126
    in_order = table.sort_values(list("abc"), ignore_index=True)
    assert_frame_equal(DaskChunks(dd.from_pandas(in_order, 4)).sample, sample)


def test_sizes_means_and_shares_cover_every_row(customers, options):
    table = customers(10_000)
    table.loc[9_000:, "region"] = table["region"].str.upper()
    table.loc[:999, "spend"] = np.nan  # a whole partition
    frame = dd.from_pandas(table, 10)
    study = cl.Study(frame[frame["customer_id"] // 1_000 != 4], **options)  # and one with no rows
    table = table[table["customer_id"] // 1_000 != 4]
    for segments in (study.segment(), study.segment().merge([0, 2])):
        labels = segments.labels.compute()
        assert_series_equal(labels, segments.assign(table)["segment"])
        assert segments.sizes.to_dict() == labels.value_counts().to_dict()
        profile = segments.profile().table
        spend = profile[profile["column"] == "spend"]
        assert spend["mean"].tolist() == pytest.approx(table["spend"].groupby(labels).mean().tolist())
        assert spend["rows"].tolist() == table["spend"].groupby(labels).count().tolist()
        north = (table["region"].str.lower() == "north").groupby(labels).mean()
        assert profile[profile["level"] == "north"]["share"].tolist() == pytest.approx(north.tolist())
        shares = table["spend"].groupby(labels).sum() / table["spend"].sum()
        assert segments.solution.profile.value_shares.tolist() == pytest.approx(shares.tolist())
        assert study.summary(segments).table["share"].sum() == pytest.approx(1)
        bars = segments.profile().sizes().draw().patches
        assert [bar.get_width() for bar in bars] == segments.sizes.tolist()
    assert "of the 9,000 rows" in study.notes[-1].message
    assert "Medians" in study.notes[-1].message


def test_labels_line_up_with_the_frame_and_the_rest_is_refused(customers, options, tmp_path):
    frame = dd.from_pandas(customers(5_000).set_index("customer_id"), 4)
    study = cl.Study(frame, **options)
    segments = study.segment()
    both = frame.assign(segment=segments.labels).compute()
    assert (both["segment"] == both["group"]).mean() > 0.999
    for refused in (
        lambda: segments.compare(both["group"]),
        lambda: segments.to_excel(tmp_path / "segments.xlsx"),
        lambda: study.refresh(segments.model),
    ):
        with pytest.raises(cl.ClusterlabError, match="needs every row in memory"):
            refused()


def test_a_folder_from_the_command_line_and_again_from_its_study(customers, command, tmp_path):
    table, out = customers(6_000), tmp_path / "out"
    rows = save(table, tmp_path / "rows")
    flags = "--features", "x", "y", "--k", "3", "--algorithms", "kmeans", "--template", "summary"
    assert command("report", rows, "--out", out, *flags)[0] == 0
    written = pd.read_csv(out / "segments.csv")
    assert written["row"].tolist() == written["customer_id"].tolist() == list(range(6_000))
    assert written["confidence"].tolist() == cl.load(out / "model.json").assign(table)["confidence"].tolist()
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    assert summary["rows"] == 6_000
    assert [segment["size"] for segment in summary["segments"]] == written["segment"].value_counts().tolist()
    assert "6,000 customers" in (out / "summary.html").read_text(encoding="utf-8")

    assert cl.Study.open(out / "study.yaml").segment().labels.compute().tolist() == written["segment"].tolist()
    (rows / "part-3.parquet").unlink()
    with pytest.warns(UserWarning, match="data has changed"):
        cl.Study.open(out / "study.yaml")


def test_a_study_of_a_frame_opens_with_the_frame(customers, options, tmp_path):
    frame = dd.from_pandas(customers(3_000), 3)
    study = cl.Study(frame, **options)
    record = StudyFile.recording(study.segment().rename({1: "Eastern"}).solution, tmp_path)
    (tmp_path / "study.yaml").write_text(record.text(), "utf-8")
    again = cl.Study.open(tmp_path / "study.yaml", data=frame.repartition(npartitions=5))
    assert again.segment().names[1] == "Eastern"
    assert again.notes == study.notes


def test_files_that_differ_as_exports_do(tmp_path):
    files = {
        "year=2024/part-2.parquet": {"x": [1, 2], "note": [None, None]},
        "year=2024/part-10": {"note": ["a", "b"], "x": [2.5, None], "later": [7, 8]},
        "year=2025/empty.parquet": {"x": np.empty(0)},
        "year=2025/part-0.parquet": {"x": [4.0]},
        "_temporary/part-0.parquet": {"x": [99.0]},
    }
    for name, columns in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pd.DataFrame(columns).to_parquet(tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "extra.csv").write_text("x\n5\n")
    table = DaskChunks(tmp_path).sample
    assert table["x"].fillna(0).tolist() == [1, 2, 2.5, 0, 4]
    assert table["year"].tolist() == [2024] * 4 + [2025]
    assert table["later"].count() == table["note"].count() == 2
    assert any(note.code == "other_files" for note in cl.Study(tmp_path, features=["x"], k=2).notes)


def test_a_long_file_is_read_in_pieces_and_keeps_its_index(customers, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_CELLS", 1_200)
    table = customers(900).set_index("customer_id").sample(frac=1, random_state=0)
    table.to_parquet(tmp_path / "all.parquet", row_group_size=100)
    found = DaskChunks(tmp_path)
    assert found.sizes == [200, 200, 200, 200, 100]
    assert_frame_equal(found.sample, table)


def test_transactions_are_never_sampled(tmp_path):
    log = cl.datasets.transactions()
    assert len(log) > HELD
    rfm = {"customer": "customer_id", "date": "date", "quantity": "quantity", "price": "price"}
    whole, parted = (cl.Study(source, rfm=rfm, algorithms="kmeans", k=3) for source in (log, save(log, tmp_path / "f")))
    assert_series_equal(parted.segment().labels, whole.segment().labels)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: [file.unlink() for file in path.iterdir()], "no Parquet files"),
        (lambda path: (path / "part-1.parquet").write_bytes(b""), "Export it again"),
        (lambda path: pd.DataFrame({"x": ["text"]}).to_parquet(path / "part-1.parquet"), "as one table"),
        (lambda path: (path / "_delta_log").mkdir(), "Delta table"),
        (lambda path: (path / ".hoodie").mkdir(), "Hudi table"),
    ],
)
def test_a_faulty_folder_is_refused(customers, tmp_path, spoil, message):
    spoil(save(customers(100), tmp_path, 3))
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(tmp_path)


def test_a_frame_that_changes_between_passes_is_refused():
    frame = dd.from_map(lambda _: pd.DataFrame(np.random.default_rng().random((900, 2)), columns=["x", "y"]), range(3))
    with pytest.raises(cl.ClusterlabError, match="changed between"):
        cl.Study(frame)


def test_only_a_large_folder_needs_dask(customers, options, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "find_spec", lambda name: None)
    assert cl.Study(save(customers(500), tmp_path / "small"), **options).segment().k == 3
    with pytest.raises(cl.ClusterlabError, match=r"needs Dask.*pip install"):
        cl.Study(save(customers(2_000), tmp_path / "large"))


def test_a_few_columns_of_a_parquet_table_whose_partitions_dask_fuses(customers, tmp_path):
    table = customers(3_000).assign(**{f"extra{number}": 0.5 for number in range(20)})
    frame = dd.read_parquet(save(table, tmp_path))[["x", "y"]]
    assert cl.Study(frame, algorithms="kmeans", k=3).segment().sizes.sum() == 3_000


def test_labels_line_up_with_a_merged_frame_whichever_columns_are_kept(customers, options):
    table = customers(4_000)
    frame = dd.from_pandas(table.drop(columns="spend"), 6).merge(dd.from_pandas(table[["customer_id", "spend"]], 4))
    segments = cl.Study(frame, **options).segment()
    for labels in (segments.labels, segments.assign(frame)["segment"]):
        both = frame.assign(segment=labels)[["group", "segment"]].compute()
        assert (both["segment"] == both["group"]).mean() > 0.999


def test_a_dask_frame_is_assigned_lazily_and_a_log_of_transactions_whole(study, shoppers):
    model, rows = study.segment(k=3, algorithm="kmeans").model, shoppers.set_axis(shoppers.index // 2)
    frame = dd.from_pandas(rows.assign(place=range(len(rows))), 5)
    late = frame["place"] >= 120  # which leaves partitions empty
    assert_frame_equal(model.assign(frame[late]).compute(), model.assign(rows.iloc[120:]))
    with pytest.raises(cl.ClusterlabError, match="lacks 'age'"):
        model.assign(frame.drop(columns="age"))

    log = cl.datasets.transactions()
    rfm = {"customer": "customer_id", "date": "date", "quantity": "quantity", "price": "price"}
    model = cl.Study(log, rfm=rfm, algorithms="kmeans", k=3).segment().model
    assert_frame_equal(model.assign(dd.from_pandas(log, 5)), model.assign(log))


def test_long_identifiers_keep_rows_apart():
    table = pd.DataFrame({"id": 2**62 + np.arange(5_000), "answer": np.arange(5_000) % 3})
    assert DaskChunks(dd.from_pandas(table, 3)).sample["id"].is_unique


def test_an_index_that_pandas_stores_as_a_range_is_kept(customers, tmp_path):
    table = customers(900).drop(columns="customer_id").set_axis(pd.RangeIndex(100, 1_000, name="customer_id"))
    table.iloc[:300].to_parquet(tmp_path / "part-0.parquet")
    table.iloc[300:].to_parquet(tmp_path / "part-1.parquet", index=True)
    assert_frame_equal(DaskChunks(tmp_path).sample, table)


def test_a_frame_that_dask_cannot_compute_is_one_line(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n" + "1,2\n" * 500 + "1.5,2\n")
    with pytest.raises(cl.ClusterlabError, match=r"Dask cannot compute the frame: Mismatched dtypes[^\n]*$"):
        cl.Study(dd.read_csv(tmp_path / "rows.csv"))
