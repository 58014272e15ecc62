"""The workbench in a real JupyterLab, on loopback, driven through Chromium. The tests share one server and kernel."""

import ast
import json
import math
import os
import random
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pptx
import pytest
from playwright.sync_api import expect

PATIENCE = 300  # seconds; the first run on a machine compiles the algorithms
SOON = {"timeout": 1000 * PATIENCE}
SHOPPERS = 'bench = cl.Study(cl.datasets.shoppers(300), algorithms=["kmeans"], k=range(2, 8)).explore()'
NAME = "<b>Big</b> $pender$ & co"

# Notes each message that a widget sends until the kernel has dealt with it, and each value that one reports.
LISTEN = """() => {
    window.kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    [window.unanswered, window.reported] = [new Set(), []];
    kernel.anyMessage.connect((_, {msg, direction}) => {
        if (direction === "send" && msg.header.msg_type === "comm_msg") {
            unanswered.add(msg.header.msg_id);
            const state = msg.content.data.state ?? {};
            if ("value" in state || "index" in state) reported.push(state);
        }
    });
    kernel.iopubMessage.connect((_, msg) => {
        if (msg.content.execution_state === "idle") unanswered.delete(msg.parent_header.msg_id);
    });
}"""
# Twice, since what the kernel has drawn may set off further messages.
SETTLED = """async () => {
    for (let calm = 0; calm < 2; calm = unanswered.size ? 0 : calm + 1) {
        await kernel.requestKernelInfo();
        await new Promise(requestAnimationFrame);
    }
}"""
ASK = """async code => (await kernel.requestExecute({code: "", silent: true, user_expressions: {code}}).done)
    .content.user_expressions.code"""
RUN = """async code => {
    jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel.setSource(code);
    await jupyterapp.commands.execute("notebook:run-all-cells");
}"""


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


class Lab:
    """A notebook of one cell, and a mouse. Every action waits until the kernel and the page have come to rest."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.choice, self.picture = page.locator(".cl-choice"), page.locator(".cl-pair img").first
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
        page.evaluate(LISTEN)

    def wait(self, function, argument=None):
        """For a script's result. Playwright itself would wait for ever."""
        limit = f"new Promise((_, fail) => setTimeout(fail, {1000 * PATIENCE}, 'The kernel did not answer'))"
        return self.page.evaluate(f"argument => Promise.race([({function})(argument), {limit}])", argument)

    def run(self, code):
        self.wait(RUN, code)
        assert self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']:has-text('Error')").count() == 0

    def show(self, code):
        self.run(f"import clusterlab as cl\n{code}\nbench")
        expect(self.choice).to_be_visible(**SOON)
        self.settle()

    def restart(self):
        self.wait("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def ask(self, expression):
        """Its value in the kernel, which must be a literal."""
        answer = self.wait(ASK, f"repr({expression})")
        assert answer["status"] == "ok", answer
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))

    def settle(self):
        """Gives the values that the browser has reported since the last action."""
        self.wait(SETTLED)
        return self.page.evaluate("reported.splice(0)")

    def visible(self, selector):
        return self.page.locator(f".cl-panel {selector}").filter(visible=True)

    @property
    def problem(self):
        return " ".join(self.visible(".cl-problem").all_inner_texts())

    def button(self, text):
        return self.visible(f"button:has-text('{text}')").first

    def control(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def click(self, target, **how):
        (self.button(target) if isinstance(target, str) else target).click(**how)
        return self.settle()

    def tab(self, title):
        return self.click(self.visible(f".lm-TabBar-tab:has-text('{title}')"))

    def pick(self, label, option):
        self.control(label).select_option(label=option.replace(" ", "\xa0"))
        return self.settle()

    def type(self, box, text):
        box.fill(text)
        box.blur()
        return self.settle()

    def column(self, name):
        return self.visible(f".cl-columns option[data-value*='{name}']").first

    def slider(self, label):
        return self.visible(f".widget-slider:has(label:text-is('{label}'))").first

    def drag(self, label, part):
        """To that part of the way along."""
        self.slider(label).locator(".noUi-handle").hover()
        track = self.slider(label).locator(".noUi-base").bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + part * track["width"], track["y"], steps=3)
        self.page.mouse.up()
        return self.settle()


@contextmanager
def notebook(browser, home):
    folder = home / "root" / "a project"
    folder.mkdir(parents=True, exist_ok=True)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel), folder / "one.ipynb")
    with jupyterlab(home, folder.parent) as (address, token), browser.new_context() as context:
        outside = []
        context.route(
            lambda url: url.startswith("http") and not url.startswith(address),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.set_viewport_size({"width": 1100, "height": 1500})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(f"{address}lab/tree/a project/one.ipynb?token={token}&reset")
        yield Lab(page, folder)
        assert outside == []


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with notebook(browser, tmp_path_factory.mktemp("lab")) as opened:
        yield opened


def test_eps_can_go_too_far_and_come_back(lab):
    """Small, it finds more clusters than the study has values of k. A browser used to clamp k and report that."""
    lab.show(
        'study = cl.Study(cl.datasets.shapes(), features=["x", "y"], prepare=False, algorithms="kmeans")\n'
        'bench = cl.widgets.TuningPanel(study, study.segment(algorithm="dbscan"))'
    )
    slider, ks = "bench._parameters.children[0]._input", []
    low, high = lab.ask(f"({slider}.min, {slider}.max)")
    for eps in (0.075, 0.14):
        [moved] = lab.drag("eps", (math.log10(eps) - low) / (high - low))
        assert lab.ask("bench.segments.parameters['eps']") == pytest.approx(moved["value"], rel=0.01)
        expect(lab.picture).to_be_visible(**SOON)
        assert not lab.problem
        ks.append(lab.ask("bench.segments.k"))
    assert ks[0] > 12 and ks[1] == 4
    expect(lab.choice).to_contain_text("4 segments", **SOON)


def test_recommended_takes_one_press_after_dbscan(lab, shared):
    path = str(shared / "data" / "marketing_campaign.csv")
    lab.show(f'study = cl.Study({path!r}, algorithms="kmeans", k=range(3, 7))\nbench = cl.widgets.TuningPanel(study)')
    recommended = lab.choice.inner_text()
    assert len(lab.pick("Algorithm", "DBSCAN")) == 1
    assert lab.click("Recommended") == []
    assert lab.choice.inner_text() == recommended and lab.ask("bench.segments.solution.is_recommendation")


def test_a_slider_can_change_its_range_without_a_move(lab):
    lab.show(
        "study = cl.Study(cl.datasets.shapes(400)[['x', 'y']], algorithms='kmeans', k=[2, 3])\n"
        "bench = cl.widgets.TuningPanel(study)"
    )
    for choice in ("20, 'kmeans'", "2, 'kmeans', starts=200", "3, 'kmeans', starts=1"):
        assert lab.ask(f"setattr(bench, 'segments', wanted := study.segment({choice}))") is None
        assert lab.settle() == [] and lab.ask("bench.segments is wanted")


def test_a_double_click_merges_once(lab):
    lab.show(SHOPPERS)
    lab.tab("Segments")
    for place in (1, 3):
        lab.click(lab.visible(".cl-segment-line input[type=checkbox]").nth(place))
    lab.button("Merge ticked").evaluate("button => { button.click(); button.click(); }")
    lab.settle()
    assert not lab.problem and lab.ask("bench.segments.k") == 4


def test_a_short_random_walk(lab):
    """One action reports one value at most, but for a drag of k; so nothing that the kernel draws comes back."""
    lab.show(SHOPPERS)
    lab.tab("Segments")
    lab.type(lab.visible(".cl-name input").first, NAME)
    rng = random.Random(0)
    for step in range(18):
        if step % 6 == 0:
            assert lab.tab(["Tuning", "Candidates", "Tuning"][step // 6]) == []
        found = lab.visible(":is(select, input[type=checkbox], .widget-button, .widget-slider):not(.cl-leave *)")
        control = rng.choice([own for own in found.all() if own.is_enabled() and own.inner_text().strip() != "Undo"])
        kind = control.evaluate("own => own.tagName")
        if kind == "SELECT":
            labels = [own for own in control.locator("option").all_inner_texts() if "nsemble" not in own]
            control.select_option(label=rng.choice(labels))
            assert len(lab.settle()) <= 1
        elif kind == "DIV":
            label = control.locator("label").inner_text()
            assert len(lab.drag(label, rng.random())) <= (4 if label == "k" else 1)
        else:
            assert len(lab.click(control)) == (kind == "INPUT")
        assert "That failed" not in lab.problem
        assert lab.choice.inner_text() == lab.ask("cl.widgets.panel.headline(bench.segments.solution)")
        if lab.slider("k").count() and not lab.problem:
            assert int(lab.slider("k").locator(".widget-readout").inner_text()) == lab.ask("bench.segments.k")
    lab.tab("Candidates")
    lab.click(lab.visible(".cl-candidate").first)
    assert lab.ask("bench.segments.names[0]") == NAME


def test_the_telco_job_by_mouse_and_its_code_after_a_restart(lab, shared):
    path = str(shared / "data" / "real" / "business" / "telco.csv")
    lab.show(f'bench = cl.Study({path!r}, algorithms="kmeans", k=range(3, 7)).explore()')
    lab.tab("Data")
    lab.click(lab.column("Churn"))
    lab.pick("Use", "Outcome")
    lab.pick("Value, such as revenue", "MonthlyCharges")
    lab.click(lab.column("StreamingTV"))
    lab.click(lab.column("StreamingMovies"), modifiers=["Shift"])
    lab.type(lab.control("Block"), "streaming")
    assert lab.ask("bench.study.settings.blocks") == {"streaming": ("StreamingTV", "StreamingMovies")}

    lab.tab("Candidates")
    card = lab.visible(".cl-candidate").nth(1)
    expect(card).to_contain_text("Churn rate", **SOON)
    lab.click(card)
    assert lab.ask("bench.segments.labels.equals(bench.study.candidates()[1].labels)")

    lab.tab("Segments")
    names, notes = lab.visible(".cl-name input"), lab.visible(".cl-segment-line textarea")
    assert names.evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")  # at 1,100 pixels
    lab.type(notes.nth(0), "They came for the price.")
    lab.type(notes.nth(1), "Offer a year at today's rate.")
    lab.type(lab.control("Folder"), str(out := lab.folder.parents[1] / "outside the root"))
    lab.click(lab.control("With a deck"))
    for name in ("At first", NAME):
        names.first.fill(name)
        lab.click("Build report")  # leaving the box is enough to set the name
        assert not lab.problem
        expect(lab.page.frame_locator(".cl-page").locator(".cl-overview")).to_contain_text(name, **SOON)
    with lab.page.expect_download() as download:
        lab.page.get_by_role("link", name="report.pptx").click()
    assert download.value.path().read_bytes() == (out / "report.pptx").read_bytes()

    def words():
        slides = pptx.Presentation(out / "report.pptx").slides
        return [shape.text for slide in slides for shape in slide.shapes if shape.has_text_frame]

    deck, rows = words(), (out / "segments.csv").read_bytes()
    assert all(own in " ".join(deck) for own in (NAME, "They came for the price.", "Offer a year at today's rate."))
    lab.click("Show code")
    code = lab.visible(".cl-python").inner_text()
    shutil.rmtree(out)
    lab.restart()
    lab.run(code)
    assert lab.ask("'bench' in dir()") is False
    assert (words(), (out / "segments.csv").read_bytes()) == (deck, rows)
