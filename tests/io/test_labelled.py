"""SPSS, Stata and SAS files."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import clusterlab as cl
from clusterlab.core.errors import ClusterlabError
from clusterlab.io.frames import findings, recall

RNG, ROWS = np.random.default_rng(0), 120
GROUP = np.arange(ROWS) % 2
AGREE = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]
CODES = pd.DataFrame(
    {
        "TRUST": np.r_[8, 9, (RNG.integers(1, 4, ROWS) + 2 * GROUP)[2:]],
        "VALUE": np.r_[5, 1, (RNG.integers(1, 4, ROWS) + 2 * GROUP)[2:]],
        "AREA": GROUP + RNG.integers(1, 3, ROWS),
        "AGE": np.r_[999, RNG.integers(18, 80, ROWS - 1)],
    }
).astype(float)
LABELS = {
    "TRUST": {**dict(enumerate(AGREE, 1)), 8: "Don't know", 9: "Refused"},
    "VALUE": {1: "Very poor", 5: "Very good"},
    "AREA": {1: "North", 2: "East", 3: "South"},
    "AGE": {999: "Refused"},
}
WORDING = {"TRUST": "How do you see us? - <b>Trust</b>", "VALUE": "How do you see us? - Value", "AREA": "Home region"}
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda *given, **more: pyreadstat.write_sav(*given, compress=True, **more),
    "dta": pyreadstat.write_dta,
    "old.dta": lambda *given, **more: pyreadstat.write_dta(*given, version=10, **more),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture
def save(tmp_path):
    def save(table, form="sav", **options):
        WRITERS[form](table, tmp_path / f"survey.{form}", **options)
        return tmp_path / f"survey.{form}"

    return save


@pytest.mark.parametrize("form", ["sav", "zsav", "dta", "old.dta"])
def test_value_labels_become_levels_and_refusals_are_missing(save, form):
    table = cl.read(save(CODES, form, variable_value_labels=LABELS))
    assert list(table.TRUST.cat.categories) == AGREE
    assert table.TRUST.cat.ordered
    assert table.TRUST.isna().tolist() == (CODES.TRUST > 5).tolist()
    assert list(table.AREA.cat.categories) == ["North", "East", "South"]
    assert not table.AREA.cat.ordered
    assert table.VALUE.tolist() == CODES.VALUE.tolist()
    pd.testing.assert_series_equal(table.AGE, CODES.AGE.where(CODES.AGE < 999))
    assert "2 in TRUST and 1 in AGE" in findings(table)[0].message


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_its_values_dates_and_captions_under_any_name(save, form):
    days = pd.date_range("2024-01-30", periods=ROWS)
    path = save(CODES.assign(DAY=days.date), form, column_labels=WORDING)
    table = cl.read(path.rename(path.with_name("download")))
    pd.testing.assert_frame_equal(table[list(CODES)], CODES)
    assert table.DAY.tolist() == days.tolist()
    assert recall(table, "captions") == {"TRUST": "Trust", "VALUE": "Value", "AREA": "Home region"}


def test_declared_missing_values_are_neither_values_nor_levels(save):
    labels = {"AREA": LABELS["AREA"] | {3: "Abroad"}}
    table = cl.read(
        save(CODES, variable_value_labels=labels, missing_ranges={"AREA": [3], "AGE": [{"lo": 70, "hi": 999}]})
    )
    assert list(table.AREA.cat.categories) == ["North", "East"]
    assert table.AGE.isna().tolist() == (CODES.AGE >= 70).tolist()


def test_statas_lettered_missing_values(save):
    table = pd.DataFrame({"q": [1, 2, "a", 1]}, dtype=object)
    path = save(
        table, "dta", variable_value_labels={"q": {1: "Yes", 2: "No", "a": "Skipped"}}, missing_user_values={"q": ["a"]}
    )
    assert cl.read(path).q.astype(object).fillna("").tolist() == ["Yes", "No", "", "Yes"]


@pytest.mark.parametrize(
    ("labels", "ordered"),
    [
        (["18-29", "30-44", "45-59", "60+"], True),
        (["Less than high school", "High school", "Some college", "Degree"], True),
        (["Disagree strongly", "Disagree", "No opinion", "Agree", "Agree strongly"], True),
        (["1 Not at all", "2", "3", "4 Very much"], True),
        (["1. Married", "2. Divorced", "3. Never married"], False),
        (["Brand 1", "Brand 2", "Brand 3"], False),
        (["Low prices", "Good service", "Very near", "Other"], False),
    ],
)
def test_labels_are_ordered_where_they_form_a_scale(save, labels, ordered):
    table = pd.DataFrame({"q": np.arange(1.0, len(labels) + 1)})
    found = cl.read(save(table, variable_value_labels={"q": dict(enumerate(labels, 1))})).q
    assert (found.tolist(), found.cat.ordered) == (labels, ordered)


def test_the_files_own_word_for_a_scale_a_stray_code_and_a_tick_box(save):
    table = pd.DataFrame({"tier": [3, 1, 2], "area": [1, 7, 4], "tea": [1, None, 1], "nps": [1, 2, 3]}, dtype=float)
    labels = {"tier": ["Bronze", "Silver", "Gold"], "area": "NESW", "tea": ["Tea"], "nps": "012"}
    labels = {name: dict(enumerate(own, 1)) for name, own in labels.items()}
    found = cl.read(save(table, variable_value_labels=labels, variable_measure={"tier": "ordinal"}))
    assert found.tier.max() == "Gold"
    assert found.area.tolist() == ["N", "7", "W"]
    assert found.tea.tolist() == [True, False, True]
    assert found.nps.tolist() == [0, 1, 2]


def test_a_few_new_rows_score_as_they_did_among_the_rest(save, tmp_path, command):
    segments = cl.Study(save(CODES, variable_value_labels=LABELS)).segment(k=2, algorithm="kmeans")
    expected = segments.model.assign(tmp_path / "survey.sav")
    for row in (0, 1, 7):
        found = segments.model.assign(save(CODES.iloc[[row]], variable_value_labels=LABELS))
        assert found.confidence[0] == pytest.approx(expected.confidence[row])
    segments.save(tmp_path / "model.json")
    path = save(CODES, "dta", variable_value_labels=LABELS)
    assert command("assign", tmp_path / "model.json", path, "--out", tmp_path / "out.csv")[0] == 0
    assert pd.read_csv(tmp_path / "out.csv").segment.tolist() == expected.segment.tolist()


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_file_cut_short_is_refused(save, form, share):
    path = save(CODES, form)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) | 1])
    with pytest.raises(ClusterlabError, match="damaged or cut short"):
        cl.read(path)


def test_a_variable_without_a_name_is_refused(save):
    path = save(CODES)
    path.write_bytes(path.read_bytes().replace(b"TRUST   ", bytes(8), 1))
    with pytest.raises(ClusterlabError, match="damaged"):
        cl.read(path)


def test_a_huge_file_is_refused_by_its_header(save):
    content = bytearray((path := save(CODES, "old.dta")).read_bytes())
    content[6:10] = struct.pack("<i", 2_000_000_000)  # the number of cases
    path.write_bytes(content)
    with pytest.raises(ClusterlabError, match="more than 20,000,000 rows"):
        cl.read(path)
