import copy
import json
import os
import random
from pathlib import Path

import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.core.dtypes import TEXT

FORMAT_1 = Path(__file__).parent / "format_1"
MODELS = ["centres", "mixture", "examples", "text", "rfm"]
JUNK = [
    None,
    True,
    -1,
    0,
    3,
    2**70,
    1e308,
    -1e308,
    1e-320,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"x": 1},
]


def rows_for(name):
    return FORMAT_1 / {"text": "messages.csv", "rfm": "transactions.csv"}.get(name, "shoppers.csv")


@pytest.mark.parametrize("name", MODELS)
def test_a_format_1_model_assigns_as_it_did_when_it_was_made(name):
    expected = pd.read_csv(FORMAT_1 / "assigned.csv").query("model == @name").drop(columns="model")
    expected = expected.astype({"segment_name": TEXT})
    assigned = cl.load(FORMAT_1 / f"{name}.json").assign(rows_for(name)).reset_index(drop=True)
    pd.testing.assert_frame_equal(assigned.head(len(expected)), expected.reset_index(drop=True), atol=1.01e-4)


def test_a_format_1_study_opens_with_its_choice():
    segments = cl.Study.open(FORMAT_1 / "study.yaml").segment()
    model = cl.load(FORMAT_1 / "centres.json")
    assert segments.names[0] == model.names[0] == "Regulars"
    assert segments.labels.equals(model.assign(FORMAT_1 / "shoppers.csv")["segment"])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[1]", "no format number"),
        (lambda text: text.replace('"format":1', '"format":99,"novelty":1'), "newer.*Upgrade"),
        (lambda text: text.replace('"numbers":[0', '"numbers":[77'), "different segments"),
    ],
)
def test_a_damaged_or_newer_file_gets_one_line(edit, message, tmp_path):
    (tmp_path / "model.json").write_text(edit((FORMAT_1 / "centres.json").read_text("utf-8")), "utf-8")
    with pytest.raises(cl.ClusterlabError, match=message) as error:
        cl.load(tmp_path / "model.json")
    assert "\n" not in str(error.value)


def mutated(content, rng):
    """Walks down at random, then drops, repeats or replaces what it finds."""
    content = copy.deepcopy(content)
    holder = content
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or rng.random() < 0.12:
            break
        holder = holder[key]
    action = rng.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.3 and isinstance(holder, list):
        holder.append(holder[key])
    elif action < 0.3:
        holder[rng.choice(["", "-1", "99", "age", "a\nb"])] = holder.pop(key)
    else:
        holder[key] = rng.choice(JUNK)
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_any_mutation_gives_a_working_model_or_one_line(name, tmp_path, trials=80):
    content, rng = json.loads((FORMAT_1 / f"{name}.json").read_text("utf-8")), random.Random(0)
    rows, working = cl.read(rows_for(name)).head(30), 0
    for _ in range(trials):
        (tmp_path / "model.json").write_text(json.dumps(mutated(content, rng)))
        try:
            model = cl.load(tmp_path / "model.json")
            assigned = model.assign(rows)
            assert model.preparation.texts or model.to_sql()
            model.save(tmp_path / "again.json")
        except cl.ClusterlabError as error:
            assert "\n" not in str(error)
        else:
            working += 1
            assert assigned["segment"].isin([*model.names, -1]).all()
            assert assigned["confidence"].between(0, 1).all()
    assert 0 < working < trials


def test_only_a_path_can_be_loaded():
    with pytest.raises(cl.ClusterlabError, match="Expected the path"):
        cl.load(None)


@pytest.mark.parametrize(
    "settings",
    [
        "{title: !!bool perhaps}",
        "{title: !!timestamp soon}",
        "{title: !!int ''}",
        r'{read: {missing: ["\ud800"]}}',
        "{title: !!python/name:os.getcwd }",
        "{notes: &a [x, x], ignore: &b [*a, *a], features: [*b, *b]}",
    ],
)
def test_a_study_file_holds_plain_values_only(settings, tmp_path):
    (tmp_path / "study.yaml").write_text(f"format: 1\ndata: {{path: a.csv, sha256: x}}\nsettings: {settings}\n")
    with pytest.raises(cl.ClusterlabError, match=r"is damaged[^\n]*$"):
        cl.Study.open(tmp_path / "study.yaml")


@pytest.mark.skipif(os.name == "nt", reason="Windows has neither these modes nor links for every user")
def test_saving_again_keeps_a_files_permissions_and_its_links(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model, kept, link = cl.load(FORMAT_1 / "centres.json"), tmp_path / "kept.json", tmp_path / "latest.json"
    kept.touch(0o600)
    link.symlink_to(kept)
    model.save("~/latest.json")
    assert (link.is_symlink(), kept.stat().st_mode & 0o777, cl.load("~/kept.json")) == (True, 0o600, model)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(cl.ClusterlabError, match="folder or a device"):
        model.save(tmp_path / "pipe")
