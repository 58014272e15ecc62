"""A user's hands and eyes. Errors in callbacks do not propagate, so every action also looks at the screen."""

import html
import re

import ipywidgets as w
import pytest

import clusterlab as cl
from clusterlab import algorithms
from clusterlab.render import html as renderer


class User:
    def __init__(self, panel):
        self.panel = panel

    def visible(self, widget=None):
        widget = widget or self.panel
        if widget.layout.display == "none":
            return []
        children = getattr(widget, "children", ())
        children = [children[widget.selected_index]] if isinstance(widget, w.Tab) else children
        return [widget, *(own for child in children for own in self.visible(child))]

    def all(self, kind):
        return [widget for widget in self.visible() if isinstance(widget, kind)]

    def control(self, description):
        return next(widget for widget in self.visible() if getattr(widget, "description", "") == description)

    def line(self, text):
        """The controls of the segment with that number."""
        rows = [row for row in self.all(w.HBox) if "cl-segment-line" in row._dom_classes]
        row = next(row for row in rows if plain(next(c for c in row.children if isinstance(c, w.HTML)).value) == text)
        return [child for child in row.children if not isinstance(child, w.HTML)]

    @property
    def html(self):
        return "".join(widget.value for widget in self.all(w.HTML))

    @property
    def text(self):
        return plain(self.html)

    @property
    def problem(self):
        return plain(" ".join(widget.value for widget in self.all(w.HTML) if 'class="cl-problem"' in widget.value))

    def code(self, kind):
        return html.unescape(re.search(f'cl-{kind}">(.*?)</pre>', self.html, re.DOTALL)[1])

    def set(self, control, value, problem=""):
        control = self.control(control) if isinstance(control, str) else control
        assert not control.disabled
        control.value = value
        self.expect(problem)

    def change(self, columns, control, value, problem=""):
        """Select a column, or several, in the Data tab, and set one of their controls."""
        self.set(self.all(w.SelectMultiple)[0], (columns,) if isinstance(columns, str) else tuple(columns))
        self.set(control, value, problem)

    def prepare(self, control, value, problem=""):
        self.view("Preparation")
        self.set(control, value, problem)

    def press(self, description, problem=""):
        assert not self.control(description).disabled
        self.control(description).click()
        self.expect(problem)

    def view(self, name):
        self.set(self.all(w.ToggleButtons)[0], name)

    def tab(self, title):
        [tabs] = self.all(w.Tab)
        tabs.selected_index = [tabs.get_title(place) for place in range(len(tabs.children))].index(title)
        self.expect("")

    def expect(self, problem):
        assert problem in self.problem if problem else not self.problem, self.problem


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.DOTALL)).split())


@pytest.fixture
def use():
    """Puts a user in front of a panel, or one tab of a workbench, and closes it afterwards."""
    panels = []

    def start(panel, problem="", tab=None):
        panels.append(panel)
        user = User(panel)
        user.expect(problem)
        if tab:
            user.tab(tab)
        return user

    yield start
    for panel in panels:
        panel.close()


@pytest.fixture(scope="session")
def small(shoppers):
    return cl.Study(shoppers, algorithms=["kmeans"], k=range(2, 8))


@pytest.fixture
def open_widgets(monkeypatch):
    """Counts the widgets that were made from here on, and have not been closed."""
    made, start = [], w.Widget.open
    monkeypatch.setattr(w.Widget, "open", lambda widget: (made.append(widget), start(widget)))
    return lambda: sum(widget.comm is not None for widget in made)


@pytest.fixture
def fitted(monkeypatch):
    """The algorithm and k of every fit from here on."""
    calls, fit = [], algorithms.fit

    def counted(algorithm, points, k, *rest):
        calls.append((algorithm.name, k))
        return fit(algorithm, points, k, *rest)

    monkeypatch.setattr(algorithms, "fit", counted)
    return calls


@pytest.fixture
def drawings(monkeypatch):
    """Counts figures without the cost of drawing them."""
    made = []
    monkeypatch.setattr(renderer, "picture", lambda draw: made.append(draw) or f"picture-{len(made)}")
    return made
