"""The main job, end to end, on a real table with default settings."""

import json
import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import clusterlab as cl

NUMBERS = ["Age", "Annual Income (k$)", "Spending Score (1-100)"]


@pytest.fixture(scope="module")
def mall(shared):
    return shared / "data" / "Mall_Customers.csv"


@pytest.fixture(scope="module")
def folder(mall, tmp_path_factory):
    out = tmp_path_factory.mktemp("reports") / "mall {x}"
    run = subprocess.run(
        [sys.executable, "-m", "clusterlab", "report", mall, "--out", out], capture_output=True, encoding="utf-8"
    )
    assert run.returncode == 0, run.stderr
    assert "Warning" not in run.stderr
    return out


@pytest.fixture(scope="module")
def study(mall):
    return cl.Study(mall)


def test_the_outputs(folder, mall):
    names = {"report.html", "report.ipynb", "segments.csv", "summary.json", "study.yaml", "model.json"}
    assert names <= {path.name for path in folder.iterdir()}
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    assert (summary["rows"], summary["features"], summary["algorithm"], summary["k"]) == (200, NUMBERS, "kmeans", 6)
    assert (summary["columns"]["CustomerID"], summary["columns"]["Gender"]) == ("identifier", "category")
    rows = pd.read_csv(folder / "segments.csv")
    assert list(rows) == ["row", "CustomerID", "segment", "segment_name", "confidence"]
    assert rows["CustomerID"].tolist() == list(range(1, 201))
    assigned = cl.load(folder / "model.json").assign(mall)
    pd.testing.assert_frame_equal(rows.iloc[:, 2:], assigned.iloc[:, :3], check_dtype=False)


def test_the_notebook_is_one_run_that_names_no_local_path(folder, mall):
    notebook = nbformat.read(folder / "report.ipynb", 4)
    nbformat.validate(notebook)
    tags = [tag for cell in notebook.cells for tag in cell.metadata.get("tags", [])]
    assert [tags.count(tag) for tag in ("parameters", "injected-parameters", "setup")] == [1, 1, 1]
    for name in ("report.ipynb", "report.html"):
        text = (folder / name).read_text(encoding="utf-8")
        assert not any(place in text for place in (str(mall.parent), str(folder.parent), "clusterlab-"))


def test_the_scores_and_the_consensus(study):
    table = study.tuning().table.set_index(["algorithm", "k"])
    assert table.loc[("kmeans", 6), "silhouette"] == pytest.approx(0.43, abs=0.005)
    picks = study.sensitivity().table.set_index(["algorithm", "score"])
    assert {6, 11} <= set(picks.loc[("kmeans", "calinski_harabasz"), "peaks"])
    assert picks.loc[("ward", "davies_bouldin"), "k"] == 8
    consensus = study.consensus()
    pair = consensus.table.query("algorithm == 'kmeans' and other == 'ward'").iloc[0]
    assert pair["one_to_one"]
    assert pair["ari"] == pytest.approx(0.89, abs=0.02)
    (rival,) = consensus.rivals().exhibits()
    assert rival.table.shape == (6, 8)
    assert "splits into" in rival.paragraphs[0]


def test_the_runaway_maximum_of_calinski_harabasz_is_not_chosen(mall):
    study = cl.Study(mall, k=range(2, 201), algorithms=["kmeans"])
    assert study.tuning().table.set_index("k")["calinski_harabasz"].idxmax() > 100
    assert study.sensitivity().table.set_index("score").loc["calinski_harabasz", "k"] in (6, 11)
    assert study.segment().k == 6


def test_profiles_are_plain_sentences(study):
    pattern = r"Lower annual income .*, higher spending score .*, mostly aged 20–35\."
    assert any(re.fullmatch(pattern, sentence) for sentence in study.segment().profile().sentences.values())


def test_a_rerun_gives_an_identical_list(folder, command, notebook, tmp_path):
    status, _, errors = command("report", folder / "study.yaml", "--out", tmp_path / "again", "--template", notebook())
    assert (status, "changed" in errors) == (0, False)
    assert (tmp_path / "again" / "segments.csv").read_bytes() == (folder / "segments.csv").read_bytes()


def test_shuffling_the_rows_changes_no_ones_segment(study, mall):
    shuffled = pd.read_csv(mall).sample(frac=1, random_state=3)
    assert cl.Study(shuffled).segment().labels.sort_index().equals(study.segment().labels)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_stands_alone(folder, browser, width):
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto((folder / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not errors
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("document.images.length") >= 15
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt.length > 40)")
    assert page.locator("nav a").all_inner_texts() == [
        text.rstrip("¶") for text in page.locator("h2").all_text_contents()
    ]
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))")
    assert not re.search(r"import clusterlab|Warning|Traceback", page.inner_text("main"))
    if width > 1000:
        box = page.locator(".cl-overview").bounding_box()
        assert box["y"] + box["height"] < 800, "the answer fits the first screen"
