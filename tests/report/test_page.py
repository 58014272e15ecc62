"""The page on paper and on a phone, in any accent; its notebook in Jupyter; and sentences that must agree."""

import re

import numpy as np
import pandas as pd
import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager
from matplotlib.colors import to_rgb
from nbformat.sign import NotebookNotary
from seaborn.utils import relative_luminance

import clusterlab as cl
from clusterlab.core.style import readable
from clusterlab.plot.canvas import WIDTH
from clusterlab.plot.matrices import heat

A4_PIXELS, LETTER_TALL_PIXELS = 673, 935  # within the page's margins
CELLS = [
    "import clusterlab as cl, numpy as np, pandas as pd\nfrom clusterlab.steps.overview import masthead\n"
    "study = cl.Study.open(data)\nmasthead(study.context)",
    "study.segment().profile().heatmap()",
    "study.segment().profile().projection()",
    "study.tuning().fits()",
    "pd.DataFrame(np.full((2, 18), -0.123456)).add_prefix('a_long_column_name_')",
]


@pytest.fixture
def page(browser, notebook, tmp_path):
    """Many categories make a tall heat map, and many numbers of segments a wide table."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=240)
    answers = {f"question {n}": np.array(list("abc"))[(group + (rng.random(240) < 0.2)) % 3] for n in range(14)}
    study = cl.Study(pd.DataFrame(answers), algorithms=["kmeans", "single"], k=range(2, 15), accent="#ffe680")
    page = browser.new_page()
    page.goto(study.report(tmp_path / "out", template=notebook(*CELLS)).as_uri())
    return page


def contrast(shade):
    return 1.05 / (relative_luminance(shade) + 0.05)


def test_nothing_is_cut_off_or_too_faint_on_paper_or_on_a_phone(page):
    def boxes(selector):
        return [part.bounding_box() for part in page.locator(selector).all()]

    title = page.evaluate("getComputedStyle(document.querySelector('h1')).color")
    assert contrast([int(part) / 255 for part in re.findall(r"\d+", title)]) >= 4.5
    assert page.evaluate("getComputedStyle(document.body).borderTopColor") == "rgb(255, 230, 128)"

    page.set_viewport_size({"width": 390, "height": 800})
    assert [(box["x"], box["width"]) for box in boxes("figure img")] == [(0, 390)] * 2
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PIXELS, "height": 1000})
    assert len(boxes("table")) == 4
    assert max(box["x"] + box["width"] for box in boxes("table")) <= A4_PIXELS + 0.5
    tall = boxes("figure img")[0]
    shape = page.evaluate("document.images[0].naturalHeight / document.images[0].naturalWidth")
    assert 1 < shape == pytest.approx(tall["height"] / A4_PIXELS, abs=0.01), "it prints at the page's full width"
    assert boxes("section:has(figure)")[0]["height"] < LETTER_TALL_PIXELS


@pytest.mark.parametrize("rows", [3, 24, 25, 48, 80])
def test_a_heat_maps_labels_keep_clear_of_each_other(rows):
    values = pd.DataFrame(np.zeros((rows, 5)), [f"A long name for a question, and its answer {n}" for n in range(rows)])
    ax = heat(values, values.astype(str), "Greys", (0, 1), None)
    ax.figure.draw_without_rendering()
    labels = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(label.count_overlaps(labels) > 1 for label in labels)
    assert rows > 48 or ax.figure.get_figheight() / WIDTH * A4_PIXELS < LETTER_TALL_PIXELS - 140


@pytest.mark.parametrize("shade", ["#ffffff", "#ffff00", "#00ff00", "#ff0000", "#ffd1dc", "#777777", "#1f4e79"])
def test_an_accent_is_darkened_only_as_far_as_it_must_be(shade):
    if contrast(shade) >= 4.5:
        assert readable(shade) == shade
    else:
        assert 4.5 <= contrast(readable(shade)) < 5
        assert np.argmax(to_rgb(readable(shade))) == np.argmax(to_rgb(shade))


def test_jupyter_trusts_the_notebook_until_it_is_tampered_with(study, notebook, tmp_path, monkeypatch):
    def trusted():
        manager = FileContentsManager(root_dir=str(tmp_path), notary=NotebookNotary(data_dir=str(tmp_path / "jupyter")))
        return manager.get("out/mine.ipynb")["content"].cells[-1].metadata.trusted

    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    path = study.report(tmp_path / "out", template=notebook(CELLS[0])).with_suffix(".ipynb")
    assert trusted()
    path.write_bytes(path.read_bytes().replace(b"<h1>", b"<h1>Not ours "))
    assert not trusted()


def test_a_report_needs_no_store_of_signatures(study, notebook, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "file" / "jupyter"))
    assert study.report(tmp_path / "out", template=notebook("1")).with_suffix(".ipynb").exists()


def test_a_method_that_finds_the_same_segments_is_counted_as_agreeing():
    loosely = 0
    for seed in range(12):
        rows = np.random.default_rng(seed).normal(size=(150, 2)) + np.repeat([[0, 0], [2.5, 0], [1, 2.5]], 50, axis=0)
        study = cl.Study(rows, algorithms=["kmeans", "ward", "single"], k=3)
        consensus = study.consensus(study.segment(k=3, algorithm="kmeans"))
        if "the same" in (heading := consensus.crosstab().heading):
            assert not consensus.methods().heading.startswith("None")
            loosely += "much the same" in heading
    assert loosely, "some match one to one at a low ARI"


@pytest.mark.parametrize("algorithm", ["kmeans", "ward"])
def test_after_a_merge_the_fitted_number_is_never_given_as_the_one_used(study, algorithm):
    merged = study.segment(k=6, algorithm=algorithm).merge([4, 5])
    tuning, sensitivity = study.tuning(merged), study.sensitivity(merged)
    shown = [tuning.curves(), sensitivity.scores(), sensitivity.picks(), sensitivity.flow()]
    for exhibit in shown + [tuning.dendrogram()] * (algorithm == "ward"):
        words = " ".join([exhibit.heading, *exhibit.paragraphs, exhibit.caption])
        assert "merged into 5" in words
        assert "6 segments used here" not in words
    assert tuning.choice().heading.endswith("with 5 segments, merged from 6")
    assert "merged" not in study.tuning().curves().caption
