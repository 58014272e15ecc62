import json
import os
import subprocess
import sys
from importlib.resources import files

import nbformat
import pandas as pd
import pytest
import yaml

import clusterlab as cl
from clusterlab.report import build
from clusterlab.report.templates import OPENING, SECTIONS, find, tags

QUICK = ("--algorithms", "kmeans", "--k", "3-5")


@pytest.fixture
def table(shoppers, tmp_path):
    shoppers.to_csv(tmp_path / "shoppers.csv", index=False)
    return tmp_path / "shoppers.csv"


def test_templates_share_their_opening_and_hold_no_output():
    notebooks = [find(name, None).notebook for name in SECTIONS]
    openings = {tuple(cell.source for cell in notebook.cells if tags(cell) & set(OPENING)) for notebook in notebooks}
    assert len(openings) == 1
    assert not any(cell.get("outputs") for notebook in notebooks for cell in notebook.cells)
    assert find(None, None).parameters == ["data", "features", "describe", "ignore", "k", "algorithms", "seed", "title"]


@pytest.mark.parametrize("name", SECTIONS)
def test_a_template_runs_by_plain_papermill(name, table, tmp_path):
    given = {"data": table, "k": "3-5", "algorithms": "kmeans", "seed": 3, "title": 'A "quoted" {title}'}
    flags = [str(word) for pair in given.items() for word in ("-p", *pair)]
    template = files("clusterlab_templates") / f"{name}.ipynb"
    subprocess.run(
        [sys.executable, "-m", "papermill", template, tmp_path / "out.ipynb", *flags], check=True, capture_output=True
    )
    outputs = [output for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr" or output.output_type == "error"]
    shown = [output.data for output in outputs if "data" in output]
    assert all(data.get("text/html") or data["image/png"] for data in shown), "an empty exhibit has no output"
    assert sum("image/png" in data for data in shown) == 1, "the seaborn figure"
    assert any('class="dataframe"' in data.get("text/html", "") for data in shown), "the tidy table"
    assert "A &#34;quoted&#34; {title}" in "".join(output.get("data", {}).get("text/html", "") for output in outputs)


def test_an_edited_template_is_used_and_never_overwritten(command, table, tmp_path):
    edited = tmp_path / "edited"
    assert command("templates", edited)[0] == 0
    notebook = nbformat.read(edited / "consensus.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("## Our own section"))
    notebook.cells.append(nbformat.v4.new_code_cell("print('aside')", metadata={"tags": ["analyst"]}))
    notebook.cells.append(nbformat.v4.new_markdown_cell("![Our mark](mark.png)"))
    (edited / "mark.png").write_bytes(b"mark")
    nbformat.write(notebook, edited / "consensus.ipynb")
    (edited / "html" / "page.css").write_bytes(b"body { color: teal; }")
    (edited / "html" / "index.html.j2").unlink()  # so ours is used
    assert "exists already" in command("templates", edited)[2]
    assert (
        command("report", table, "--out", tmp_path / "out", "--templates", edited, "--template", "consensus", *QUICK)[0]
        == 0
    )
    page = (tmp_path / "out" / "consensus.html").read_text(encoding="utf-8")
    assert ("color: teal" in page, page.count("Our own section") >= 2) == (True, True)
    assert "aside" not in page and "data:image/png;base64,bWFyaw==" in page
    assert not (tmp_path / "out" / "report.html").exists()


@pytest.fixture
def unusual_user(tmp_path, monkeypatch):
    """Settings and stray scripts, each of which would spoil a run that heeded it."""
    spoil = "import os; os._exit(1)"
    contents = {
        "jupyter/kernels/python3/kernel.json": json.dumps({"argv": ["false"], "display_name": "x", "language": "R"}),
        "ipython/profile_default/ipython_config.py": spoil,
        "ipython/profile_default/startup/first.py": spoil,
        "startup.py": spoil,
        "random.py": spoil,
        "seaborn.py": spoil,
        "beside.py": "WORD = 'near'",
        "library/afar.py": "WORD = 'far'",
    }
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    for variable, name in {"JUPYTER_PATH": "jupyter", "IPYTHONDIR": "ipython", "PYTHONSTARTUP": "startup.py"}.items():
        monkeypatch.setenv(variable, str(tmp_path / name))
    monkeypatch.setenv("MPLBACKEND", "module://absent")
    monkeypatch.setattr(sys, "path", [*filter(None, sys.path), str(tmp_path / "library")])
    monkeypatch.chdir(tmp_path)


def test_your_own_notebook_gets_its_parameters_this_interpreter_and_the_finished_fits(
    command, notebook, table, tmp_path, unusual_user
):
    mine = notebook(
        "import sys, warnings, clusterlab as cl, clusterlab.algorithms\nclusterlab.algorithms.fit = None",
        "print(sys.executable, repr(region), repr(top), k, cl.Study.open(data, k=k).summary().table['size'].sum())",
        "warnings.warn('mind the gap'); print('<b>')",
        "import afar, beside, matplotlib.pyplot as plt; plt.plot([1]); print(beside.WORD, afar.WORD)",
        parameters="data = None\nk = None\nregion = ''\ntop: int = max(1, 2, key=abs)  # >= 1",
    )
    arguments = ("--template", mine, "-p", "region", "NO", "-p", "top", "3", *QUICK)
    status, _, errors = command("report", table, "--out", tmp_path / "out", *arguments)
    page = (tmp_path / "out" / "mine.html").read_text(encoding="utf-8")
    assert status == 0
    assert f"{sys.executable} 'NO' 3 [3, 4, 5] 300" in page
    assert all(text in page for text in ("&lt;b&gt;", "near far", "data:image/png"))
    assert "mind the gap" in errors, "stderr, and so progress, is relayed while a cell runs"
    assert "mind the gap" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "nowhere.csv"),
        (["{table}", "--features", "age", "vists"], "Did you mean 'visits'"),
        (["{table}", "--value", "region"], "must hold numbers"),
        (["{tiny}"], "rows"),
        (["{table}", "--algorithms", "wards"], "Did you mean 'ward'"),
        (["{table}", "--scores", "silhuette"], "Did you mean 'silhouette'"),
        (["{table}", "--k", "many"], "such as 5 or 2-12"),
        (["{table}", "--feature", "age"], "Did you mean '--features'"),
        (["{table}", "-p", "sead", "1"], "Did you mean 'seed'"),
        (["{table}", "--template", "tunning"], "Did you mean 'tuning'"),
        (["{table}", "--template", "absent.ipynb"], "absent.ipynb"),
        (["{table}", "--parameters", "dbscan.eps=-1"], "eps"),
        (["{table}", "--logo", "{table}"], "PNG, JPEG or SVG"),
        (["{table}", "--out", "{table}/under"], "Cannot write"),
        ([], "DATA"),
    ],
)
def test_a_mistake_is_one_line_before_any_kernel_starts(command, table, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr(build, "Kernel", None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.csv").write_bytes(b"a,b\n1.5,2\n3,4.5\n")
    status, _, errors = command("report", *(word.format(table=table, tiny="tiny.csv") for word in arguments))
    assert (status, len(errors.splitlines())) == (1, 1)
    assert message in errors
    assert not (tmp_path / "reports").exists()


def test_a_frame_and_the_analysts_choice_carry_into_every_output(study, notebook, tmp_path, capsys):
    chosen = study.segment(k=6, algorithm="ward").rename({0: "=Regulars"}).merge([3, 5], "Both")
    mine = notebook("import clusterlab as cl\ncl.Study.open(data).summary()")
    page = study.report(tmp_path / "out", chosen, template=mine, title="Spring")
    assert "data.parquet" in capsys.readouterr().out
    assert (tmp_path / "out" / ".gitignore").read_bytes() == b"data.parquet\n"
    assert all(word in page.read_text(encoding="utf-8") for word in ("<title>Spring", "=Regulars", "Both"))
    rows = pd.read_csv(tmp_path / "out" / "segments.csv")
    assert rows["segment"].equals(chosen.labels)
    assert {"'=Regulars", "Both"} <= set(rows["segment_name"])
    assert study.segment().algorithm != "ward" or study.segment().k != 5, "reporting leaves the study as it was"

    moved = (tmp_path / "out").rename(tmp_path / "moved")
    again = cl.Study.open(moved / "study.yaml")
    assert (again.segment().names, again.settings.title) == (chosen.names, "Spring")
    assert again.segment().labels.equals(chosen.labels)
    assert cl.Study.open(moved / "study.yaml", k=3).segment().k == 3
    with pytest.raises(cl.ClusterlabError, match=r"Use Study\.open"):
        cl.Study(moved / "study.yaml")


def test_changed_data_is_announced_and_old_names_are_not_put_on_other_segments(command, notebook, table, tmp_path):
    study = cl.Study(table, algorithms=["kmeans"], k=4)
    mine = notebook("import clusterlab as cl\ncl.Study.open(data).masthead()")
    study.report(tmp_path / "out", study.segment().rename({0: "Regulars"}), template=mine)
    stored = tmp_path / "out" / "study.yaml"
    assert "Add --out" in command("report", stored, "--k", "3")[2], "in place, the names would be lost"
    cl.datasets.shoppers(300, seed=1).to_csv(table, index=False)
    status, _, errors = command("report", stored, "--out", tmp_path / "again", "--template", mine)
    assert status == 1
    assert "other segments" in errors

    stored.write_text(yaml.safe_dump(yaml.safe_load(stored.read_text(encoding="utf-8")) | {"choice": None}), "utf-8")
    status, _, errors = command("report", stored, "--out", tmp_path / "again", "--template", mine)
    assert status == 0
    assert "The data has changed" in errors
    assert "The data has changed" in (tmp_path / "again" / "mine.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 99", "newer"),
        ("- a list", "no format number"),
        ("format: 1\ndata: [", "damaged"),
        ('format: 1\ndata: {path: "a\\0.csv", sha256: x}', "data.path"),
        ("format: 1\ndata: {path: a.csv, sha256: x}\nchoice: {algorithm: ward, numbers: [0, 999999]}", "numbers"),
        ("format: 1", "data: Field required"),
        ("format: 1\ndata: !!python/object/apply:os.getcwd []", "damaged"),
        ("format: 1\ndata: {path: a.csv, sha256: x}\ntemplate: run_me.ipynb", "template"),
    ],
)
def test_a_bad_study_file_is_explained(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study.open(tmp_path / "study.yaml")


def test_the_command_prints_names_that_its_pipes_code_page_lacks(shoppers, tmp_path):
    cl.Study(shoppers, algorithms="kmeans", k=3).segment().rename({0: "収入"}).save(tmp_path / "model.json")
    command = [sys.executable, "-m", "clusterlab", "sql", tmp_path / "model.json", "--table", "rows"]
    assert "収入" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="utf-8")
