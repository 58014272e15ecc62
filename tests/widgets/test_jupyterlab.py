"""The workbench in a real JupyterLab, on loopback, driven through Chromium."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect

PATIENCE = 240  # seconds; the first run on a machine compiles the algorithms
CELL = """import clusterlab as cl
cl.datasets.shoppers(300).to_csv("shoppers.csv", index=False)
bench = cl.Study("shoppers.csv", algorithms=["kmeans"], k=range(2, 8)).explore()
bench"""
NAME = "<b>Big</b> $pender$ & co"


@contextmanager
def jupyterlab(home, root):
    """A server with none of the user's settings, which asks nothing of the internet. Gives its address and token."""
    token = secrets.token_hex(16)
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(home / name) for name in places} | {"JUPYTER_TOKEN": token}
    settings = home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_bytes(b'{"fetchNews": "false", "checkForUpdates": false}')
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--ServerApp.root_dir={root}",
        "--ServerApp.terminals_enabled=False",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LabApp.expose_app_in_browser=True",
    ]
    with (home / "log").open("wb") as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while b"is running at" not in (home / "log").read_bytes():
                assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_bytes()
                time.sleep(0.2)
            [record] = (home / "JUPYTER_RUNTIME_DIR").glob(f"jpserver-{server.pid}.json")
            yield json.loads(record.read_bytes())["url"], token
        finally:
            server.terminate()


def run_notebook(page, address, token, path):
    page.set_default_timeout(1000 * PATIENCE)
    page.goto(f"{address}lab/tree/{path}?token={token}&reset")
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")


def test_move_the_slider_rename_a_segment_and_build_the_report(browser, tmp_path):
    folder = tmp_path / "root" / "a project"
    folder.mkdir(parents=True)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, folder / "explore.ipynb")
    soon = {"timeout": 1000 * PATIENCE}

    with jupyterlab(tmp_path, folder.parent) as (address, token), browser.new_context() as context:
        outside = []
        context.route(
            lambda url: url.startswith("http") and not url.startswith(address),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.set_viewport_size({"width": 1500, "height": 1300})
        run_notebook(page, address, token, "a project/explore.ipynb")
        choice = page.locator(".cl-choice")
        expect(choice).to_have_text("5 segments of 300 customers, by k-means", **soon)

        picture = page.locator(".cl-pair img").first
        before = picture.get_attribute("src")
        track = page.locator(".cl-k .noUi-base").bounding_box()
        page.locator(".cl-k .noUi-handle").hover()
        page.mouse.down()
        page.mouse.move(track["x"] + track["width"] / 5, track["y"], steps=5)
        page.mouse.up()
        expect(choice).to_contain_text("3 segments", **soon)
        expect(picture).not_to_have_attribute("src", before, **soon)

        page.locator(".cl-panel .lm-TabBar-tab", has_text="Segments").click()
        page.locator(".cl-name input").nth(1).fill(NAME)
        page.get_by_role("button", name="Build report").click()  # leaving the box is enough to set the name
        link = page.get_by_role("link", name="Open the report")
        expect(link.or_(page.locator(".cl-problem"))).to_be_visible(**soon)
        assert page.locator(".cl-problem").all_inner_texts() == []

        link.click()
        report = page.frame_locator(".jp-HTMLViewer iframe")
        expect(report.locator(".cl-overview tbody tr")).to_have_count(3, **soon)
        expect(report.locator(".cl-overview")).to_contain_text(NAME)
        assert outside == []

    html = (folder / "reports/shoppers/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Big&lt;/b&gt; $pender$ &amp; co" in html
    assert "The analyst chose k-means on the numbers alone with 3 segments" in html
