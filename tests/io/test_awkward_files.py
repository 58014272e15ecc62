"""Files that other readers get wrong, taken through a study and the command."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.io.frames import as_frame

ROWS = 400  # more than are looked at to find the layout
GROUP = np.arange(ROWS) % 2
TABLE = pd.DataFrame(
    {
        "customer_id": [f"{number:03}" for number in range(ROWS)],
        "country": np.array(["NA", "ZA"])[GROUP],
        "plan": np.array(["None", "Crème"])[GROUP],
        "spend": np.random.default_rng(0).normal(50 + 30 * GROUP).round(2),
    }
)
HEADER, *LINES = TABLE.to_csv(index=False).splitlines()
FILES = {
    "plain": "\n".join([HEADER, *LINES]).encode(),
    "cp1252": "\r\n".join([HEADER, *LINES]).encode("cp1252"),
    "rows ending in a comma": ",\n".join([f"{HEADER}\n{LINES[0]}", *LINES[1:], ""]).encode(),
    "some rows ending in commas": "\n".join([HEADER, *LINES[:250], *(f"{line},," for line in LINES[250:])]).encode(),
}


def segmented(source):
    return cl.Study(source, features=["country", "plan", "spend"]).segment(k=2, algorithm="kmeans")


@pytest.fixture(scope="module")
def clean():
    return segmented(TABLE)


@pytest.fixture
def assign(tmp_path, clean, command):
    clean.save(tmp_path / "model.json")
    return lambda path: command("assign", tmp_path / "model.json", path, "--out", tmp_path / "out.csv")


@pytest.mark.parametrize("form", FILES)
def test_namibia_none_and_padded_ids_survive_and_no_column_shifts(tmp_path, clean, assign, form):
    path = tmp_path / "table.csv"
    path.write_bytes(FILES[form])
    pd.testing.assert_frame_equal(cl.read(path), as_frame(TABLE))
    pd.testing.assert_frame_equal(segmented(path).table, clean.table)
    assert assign(path)[0] == 0
    assigned = pd.read_csv(tmp_path / "out.csv", dtype={"customer_id": "str"})
    assert assigned.customer_id.tolist() == TABLE.customer_id.tolist()
    assert assigned.segment.tolist() == clean.labels.tolist()


@pytest.mark.parametrize("position", [0, 1, 200, ROWS - 1])
def test_one_long_row_is_named_wherever_it_is(tmp_path, assign, position):
    lines = [line + ",1,2" if number == position else line for number, line in enumerate(LINES)]
    path, expected = tmp_path / "table.csv", f"Line {position + 2} has 6 cells"
    path.write_text("\n".join([HEADER, *lines]), encoding="utf-8")
    for entrance in (cl.read, segmented):
        with pytest.raises(cl.ClusterlabError, match=expected):
            entrance(path)
    status, _, errors = assign(path)
    assert status == 1 and expected in errors


@pytest.mark.parametrize("text", [object, "str", "string", "category"])
def test_any_type_of_text_and_read_only_numbers(clean, text):
    spend = TABLE.spend.to_numpy().copy()
    spend.flags.writeable = False
    table = pd.DataFrame({**TABLE.astype(text), "spend": spend}, copy=False)
    pd.testing.assert_frame_equal(segmented(table).table, clean.table)
    assert cl.Study(spend[:, None], prepare=False).segment(k=2, algorithm="kmeans").sizes.tolist() == [200, 200]
