"""Fixtures for what a stranger's machine may lack. In CI a missing one fails instead of skipping."""

import importlib.util
import json
import os
import shutil
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.cli import main

matplotlib.use("Agg")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", name="require")
def require_for_other_fixtures():
    return require


@pytest.fixture(autouse=True)
def no_figure_left_for_the_next_test():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def shared():
    require((SHARED / "data").is_dir(), "needs the public data sets in a folder 'shared' beside the project")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    """Values from R and SAS."""
    return json.loads((shared / "reference" / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def synthetic(shared):
    """The module that draws tables with planted groups, and with none."""
    spec = importlib.util.spec_from_file_location("synthetic", shared / "synthetic.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def soffice():
    require(path := shutil.which("soffice"), "needs LibreOffice Calc on PATH, to recalculate the formulas")
    return path


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(path, "needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def shoppers():
    return cl.datasets.shoppers(300)


@pytest.fixture(scope="session")
def subscribers():
    """Four extras that each say "No internet service" for the same rows."""
    rng = np.random.default_rng(0)
    internet, keen = rng.choice(["Fibre", "DSL", "No"], 500, p=[0.45, 0.35, 0.2]), rng.random(500)
    extras = {
        name: np.where(internet == "No", "No internet service", np.where(rng.random(500) < keen, "Yes", "No"))
        for name in ("backup", "security", "support", "streaming")
    }
    bill = rng.normal(50, 10, 500) + 20 * (internet == "Fibre")
    return pd.DataFrame({"internet": internet, **extras, "bill": bill, "tenure": rng.normal(20 + 20 * keen, 5)})


@pytest.fixture(scope="session")
def study(shoppers):
    """A small study whose fits many tests share."""
    return cl.Study(shoppers, algorithms=["kmeans", "ward"], k=range(2, 8), value="yearly_spend")


@pytest.fixture
def notebook(tmp_path):
    """Writes a user's own template, whose first cell holds the parameters."""

    def write(*cells, name="mine.ipynb", parameters="data = None"):
        first = nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})
        nbformat.write(nbformat.v4.new_notebook(cells=[first, *map(nbformat.v4.new_code_cell, cells)]), tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
