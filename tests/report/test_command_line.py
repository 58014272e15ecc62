"""An analyst's job without Python."""

import json

import pandas as pd
import pytest

import clusterlab as cl


@pytest.fixture
def folder(shoppers, command, notebook, tmp_path):
    shoppers.to_csv(tmp_path / "shoppers.csv", index=False)
    flags = ["--k", 3, "--algorithms", "kmeans", "--names", "0=Deal seekers", "--template", notebook("1")]
    assert command("report", tmp_path / "shoppers.csv", "--out", tmp_path / "q1", *flags)[0] == 0
    return tmp_path / "q1"


def test_a_reports_folder_is_renamed_in_place_and_scores_new_rows(folder, shoppers, command, notebook, tmp_path):
    assert command("report", folder, "--names", "2=Well off", "--template", notebook("1"))[0] == 0
    names = [segment["name"] for segment in json.loads((folder / "summary.json").read_bytes())["segments"]]
    assert (names[0], names[2]) == ("Deal seekers", "Well off")
    assert list(cl.Study.open(folder).segment().names.values()) == names

    shoppers.head(1).rename(columns=str.upper).to_csv(tmp_path / "new.csv", index=False)
    assert (
        "record of its own rows" in command("assign", folder, tmp_path / "new.csv", "--out", folder / "segments.csv")[2]
    )
    assert ": 1 row, " in command("assign", folder, tmp_path / "new.csv", "--out", tmp_path / "scored.csv")[1]
    assert pd.read_csv(tmp_path / "scored.csv")["customer_id"].tolist() == ["C00001"]


def test_help_lists_the_words_that_a_flag_takes(command):
    shown = " ".join(command("report", "--help")[1].split())
    assert "standard robust range rank none" in shown
    assert "euclidean gower cosine" in shown


def test_segments_in_place_of_the_folder_are_explained(study):
    with pytest.raises(cl.ClusterlabError, match="Name the folder first"):
        study.report(study.segment())
