"""The notebook owns the choice: the files hold the segments that the page shows, and no edit vanishes silently."""

import json
import re
import sys

import nbformat
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.report.templates import HIDDEN, copy_templates, find, tags

CHOOSE = "segments = study.segment()"
MASTHEAD = "display(study.masthead())"
OPEN = "import clusterlab as cl\nstudy = cl.Study.open(data)\n"


@pytest.fixture
def mine(tmp_path):
    """Edits a copy of the templates, and gives its folder."""
    copy_templates(tmp_path / "mine")

    def edit(name, old, new):
        notebook = nbformat.read(tmp_path / "mine" / f"{name}.ipynb", 4)
        cell = next(cell for cell in notebook.cells if cell.cell_type == "code" and old in cell.source)
        cell.source = cell.source.replace(old, new)
        nbformat.write(notebook, tmp_path / "mine" / f"{name}.ipynb")
        return tmp_path / "mine"

    return edit


def names_in_files(folder):
    """The segments' names, which every file must agree on."""
    rows = pd.read_csv(folder / "segments.csv")
    names = dict(sorted(zip(rows["segment"], rows["segment_name"], strict=True)))
    assert names == cl.load(folder).names
    assert names == {own["id"]: own["name"] for own in json.loads((folder / "summary.json").read_bytes())["segments"]}
    assert cl.Study.open(folder).segment().labels.tolist() == rows["segment"].tolist()
    assert cl.Study.open(folder).segment().names == names
    return names


def opening(folder, tag="setup"):
    return "\n".join(cell.source for cell in find(None, folder).notebook.cells if tag in tags(cell))


def test_a_choice_an_import_and_a_rename_in_three_templates_all_reach_the_page_and_the_files(study, mine, tmp_path):
    mine("summary", MASTHEAD, f"{MASTHEAD}\nsegments = segments.rename({{0: 'Regulars'}})")
    mine("tuning", CHOOSE, "segments = study.segment(k=3)")
    mine("consensus", "import clusterlab as cl", "import statistics\nimport clusterlab as cl")
    folder = mine("consensus", "consensus.crosstab().folded()", "print('Mean size', statistics.mean(segments.sizes))")
    assert study.segment().k != 3
    page = study.report(tmp_path / "out", templates=folder).read_text(encoding="utf-8")
    names = names_in_files(tmp_path / "out")
    assert (len(names), names[0]) == (3, "Regulars")
    assert re.findall(r"<h4>(.*?)</h4>", page) == list(names.values())
    assert "Mean size 100" in page and "<h1>Customer segments</h1>" in page
    assert not any(HIDDEN in tags(cell) for cell in nbformat.read(tmp_path / "out" / "report.ipynb", 4).cells)


def test_a_template_that_merges_runs_again_on_the_study_that_it_stored(study, mine, tmp_path):
    folder = mine("summary", CHOOSE, f"{CHOOSE}.merge([3, 4], 'Well off')")
    study.report(tmp_path / "out", template="summary", templates=folder)
    cl.Study.open(tmp_path / "out").report(tmp_path / "again", template="summary", templates=folder)
    assert names_in_files(tmp_path / "again") == names_in_files(tmp_path / "out")
    assert list(names_in_files(tmp_path / "again").items())[-1] == (3, "Well off")


def test_a_value_in_a_parameters_cell_holds_unless_the_study_sets_it(shoppers, mine, tmp_path):
    mine("summary", "k = None", "k = 3")
    mine("summary", "describe = None", "describe = ['visits']")
    folder = mine("summary", "algorithms = None", "algorithms = ['ward']")
    cl.Study(shoppers, algorithms="kmeans").report(tmp_path / "out", template="summary", templates=folder)
    summary = json.loads((tmp_path / "out" / "summary.json").read_bytes())
    assert (summary["k"], summary["algorithm"], "visits" in summary["features"]) == (3, "kmeans", False)
    assert len(names_in_files(tmp_path / "out")) == 3


def test_parameters_of_any_template_are_joined(mine):
    mine("tuning", "title = None", "title = 'Spring'\nregion = 'North'")
    folder = mine("consensus", "seed = None", "seed = 3")
    scope = {}
    exec(opening(folder, "parameters"), scope)
    assert (scope["title"], scope["region"], scope["seed"], scope["k"]) == ("Spring", "North", 3, None)
    assert "region" in find(None, folder).parameters


@pytest.mark.parametrize(
    ("old", "first", "second"),
    [
        (CHOOSE, "segments = study.segment(k=3)", "segments = study.segment(k=4)"),
        (CHOOSE, f"{CHOOSE}\nsegments = segments.merge([0, 1])", f"{CHOOSE}\nsegments = study.segment(k=4)"),
        ("k = None", "k = 3", "k = 4"),
    ],
)
def test_an_edit_that_another_would_overwrite_is_refused(mine, old, first, second):
    mine("summary", old, first)
    with pytest.raises(cl.ClusterlabError, match=r"summary and tuning templates both set `(segments|k)`"):
        find(None, mine("tuning", old, second))


def test_the_same_edit_in_several_templates_is_made_once(mine):
    merge = f"{CHOOSE}\nsegments = segments.merge([0, 1])"
    mine("summary", CHOOSE, merge)
    assert opening(mine("tuning", CHOOSE, f"%matplotlib inline\n{merge}")).count("merge") == 1


def test_a_statement_that_one_template_repeats_runs_as_often(mine):
    mine("summary", "seed = None", "seed = 1\nseed += 1\nseed += 1")
    scope = {}
    exec(opening(mine("tuning", "k = None", "k = 3"), "parameters"), scope)
    assert (scope["seed"], scope["k"]) == (3, 3)


def test_the_joined_notebook_says_once_how_to_run_it_and_keeps_an_edited_introduction(mine):
    folder = mine("tuning", CHOOSE, CHOOSE)
    notebook = nbformat.read(folder / "tuning.ipynb", 4)
    notebook.cells[0].source = "Ask Finance before changing k."
    nbformat.write(notebook, folder / "tuning.ipynb")
    text = "".join(cell.source for cell in find(None, folder).notebook.cells)
    assert (text.count("Set `data` below"), text.count("Ask Finance")) == (1, 1)


def test_cells_added_around_the_set_up_run_in_their_place(mine):
    folder = mine("tuning", CHOOSE, CHOOSE)
    notebook = nbformat.read(folder / "tuning.ipynb", 4)
    notebook.cells.insert(3, nbformat.v4.new_code_cell("after = 1", metadata={"tags": ["setup"]}))
    notebook.cells.insert(2, nbformat.v4.new_code_cell("between = 1"))
    notebook.cells.insert(0, nbformat.v4.new_code_cell("before = 1"))
    nbformat.write(notebook, folder / "tuning.ipynb")
    code = [cell.source.split()[0] for cell in find(None, folder).notebook.cells if cell.cell_type == "code"]
    assert code[:6] == ["before", "data", "between", "import", "after", "study.summary(segments)"]


@pytest.mark.parametrize(
    ("cells", "k"),
    [
        (["study.segment(k=3).profile().cards()"], 3),
        (["segments = study.segment(k=3)\nprint(segments.sizes)"], 3),
        (["segments = study.segment(k=3)\nsegments", "study.segment(k=6)"], 3),
        (["study.segment(k=3)", "study.segment()"], 5),
        (["segments = cl.Study.open(str(data)).segment(k=3)\nsegments"], 3),
    ],
    ids=["shown", "named", "named beside another", "the study's beside another", "read afresh"],
)
def test_your_own_notebook_decides_too(study, notebook, tmp_path, cells, k):
    study.report(tmp_path / "out", template=notebook(OPEN, *cells))
    assert len(names_in_files(tmp_path / "out")) == k


def test_a_notebook_that_studies_other_rows_gets_their_files(shoppers, notebook, tmp_path):
    shoppers.to_csv(tmp_path / "all.csv", index=False)
    own = notebook(OPEN, "segments = cl.Study(cl.datasets.shoppers(120), k=2, algorithms='kmeans').segment()\nsegments")
    cl.Study(tmp_path / "all.csv", k=4, algorithms="kmeans").report(tmp_path / "out", template=own)
    assert len(names_in_files(tmp_path / "out")) == 2
    assert len(pd.read_csv(tmp_path / "out" / "segments.csv")) == 120


def test_a_notebook_may_choose_with_a_clusterer_from_its_own_folder(study, notebook, tmp_path, monkeypatch):
    (tmp_path / "ours.py").write_text("from sklearn.cluster import Birch\nclass Ours(Birch): pass\n", "utf-8")
    monkeypatch.setattr(sys, "path", list(filter(None, sys.path)))
    monkeypatch.chdir(tmp_path)
    own = notebook(OPEN, "from ours import Ours\nsegments = study.changed(algorithms=[Ours()]).segment(k=3)")
    study.report("out", template=own)
    assert (cl.load("out").algorithm, len(cl.load("out").names)) == ("Ours", 3)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["segments = study.segment()\nsegments", "segments = segments.merge([0, 1])"], "after the page has shown"),
        (["segments = study.segment()\nsegments", "segments.rename({0: 'A'})"], "two sets of names"),
        (["study.segment(k=3)", "study.segment(k=4)"], "not clear which"),
        (["segments = study.segment()", "study.segment(k=3)"], "Show `segments` too"),
        (["study.summary()", "import sys; sys.exit()", "study.verdict()"], "stopped before its last cell"),
    ],
)
def test_a_page_that_the_files_could_not_match_is_not_published(study, notebook, tmp_path, cells, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        study.report(tmp_path / "out", template=notebook(OPEN, *cells))
    assert not (tmp_path / "out").exists()


def test_a_notebook_cannot_drop_the_analysts_names(study, notebook, tmp_path):
    with pytest.raises(cl.ClusterlabError, match="names and merges that it was given would be lost"):
        study.report(tmp_path / "out", study.segment().rename({0: "A"}), template=notebook(OPEN, "study.segment(k=3)"))


def test_the_look_changes_without_touching_the_package(study, mine, tmp_path):
    mine("interpretation", "profile.heatmap()", "profile.heatmap().changed(heading='Ours <1>', caption='Our key')")
    mine("interpretation", "profile.pairs().folded()", "import matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    folder = mine("interpretation", CHOOSE, f"{CHOOSE}\ncl.style(palette=['#123456', '#abcdef'])")
    parts = folder / "html" / "parts.j2"
    parts.write_text(parts.read_text("utf-8").replace("Worth asking", "For the team"), "utf-8")
    page = study.report(tmp_path / "out", template="interpretation", templates=folder).read_text(encoding="utf-8")
    assert all(text in page for text in ("Ours &lt;1&gt;", "Our key", "For the team", "--segment:#abcdef"))
    assert page.count("data:image/png") == 1, "a figure of your own still shows after an exhibit has been drawn"
    assert page.count(".cl-card {") == (folder / "html" / "parts.css").read_text("utf-8").count(".cl-card {")
