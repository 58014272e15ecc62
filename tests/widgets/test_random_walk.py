"""A seeded random walk over every control: no raw error, no lost name, and all that is shown agrees."""

import inspect
import random

import ipywidgets as w
import numpy as np
import pytest

import clusterlab as cl
from clusterlab.render import html
from clusterlab.steps.solution import Solution
from clusterlab.widgets import controls
from clusterlab.widgets.panel import headline

STEPS = 150
TEXTS = ["", "2", "0.5", "off", "-1", "inf", "a", "e", "ratings", "<i>x</i>", "No segment", " "]
SLOW = ("Build report", "ensemble", "affinity", "Other set-ups")  # each has tests of its own
CONTROLS = (w.Button, w.Tab, w.Checkbox, w.Text, w.Textarea, w.SelectMultiple, w.Dropdown, w.ToggleButtons)
SLIDERS = (w.SelectionSlider, w.IntSlider, w.FloatSlider, w.FloatLogSlider)


def touch(control, rng):
    """As the browser does it, by a message with the control's new state."""
    if isinstance(control, w.Button):
        return control.click()
    if isinstance(control, w.Tab):
        return control.set_state({"selected_index": rng.choice([0, 0, 1, 2, 2, 3, 4, 5, 5])})
    if isinstance(control, w.SelectMultiple):
        count = len(control.options)
        return control.set_state({"index": sorted(rng.sample(range(count), min(count, rng.choice([1, 1, 3]))))})
    if hasattr(control, "options"):
        places = [at for at, own in enumerate(control.options) if np.ravel(own)[-1] not in SLOW]
        return control.set_state({"index": rng.choice(places)})
    if isinstance(control, w.Checkbox):
        return control.set_state({"value": not control.value})
    if isinstance(control, w.Text | w.Textarea):
        return control.set_state({"value": rng.choice([*TEXTS, *[f"Mine {rng.random():.4f}"] * 6])})
    place = rng.uniform(control.min, control.max)
    return control.set_state(
        {"value": 10**place if isinstance(control, w.FloatLogSlider) else type(control.min)(place)}
    )


def usable(user):
    found = [own for own in user.all(CONTROLS + SLIDERS) if not getattr(own, "disabled", False)]
    found = [own for own in found if getattr(own, "description", "") not in SLOW and getattr(own, "options", True)]
    return found + [own for own in found if isinstance(own, w.Tab | w.SelectMultiple)] * 2


def words(solution):
    """By name, story or action: the rows that it was given to."""
    said = {number: [name] for number, name in solution.given.items()}
    for number, own in solution.annotations.items():
        said.setdefault(number, []).extend(own.model_dump().items())
    return {(solution.input_labels == number).to_numpy().tobytes(): own for number, own in said.items()}


def stamped(draw):
    """In place of the map, a stamp of what it would be drawn from."""
    if inspect.isfunction(draw):  # it has been resized
        draw = inspect.getclosurevars(draw).nonlocals["block"].draw
    if draw.func is not cl.plot.projection:
        return "another picture"
    return f"map-{hash((*draw.keywords['names'].items(), *draw.args[1]))}"


def check_agreement(user):
    bench, state = user.panel, user.panel.selection.state
    if state.solution is None:
        assert "Nothing is fitted yet" in user.text
        return
    solution = bench.segments.solution
    assert solution.fits is bench.study.context.fits and headline(solution) in user.text
    names = [box.value for box in user.all(w.Text) if "cl-name" in box._dom_classes]
    assert set(names) <= set(solution.names.values())
    if not any(box.description == "Algorithm" for box in user.all(w.Dropdown)):
        return
    spec = state.attempt.spec if state.attempt else solution.spec
    assert (user.control("Algorithm").value, user.control("View").value) == (spec.algorithm, spec.view)
    assert [slider.value for slider in user.all(w.SelectionSlider)] in ([], [spec.k])
    picture = user.all(controls.Screen)[0].value
    assert bool(picture) != bool(state.attempt) or user.problem
    if picture and "One flat map" in picture:
        assert stamped(bench.segments.profile().projection().draw) in picture


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk(use, shoppers, monkeypatch, seed):
    monkeypatch.setattr(html, "picture", stamped)
    study = cl.Study(shoppers.head(100), algorithms="kmeans", k=range(2, 5), value="yearly_spend")
    user, rng, named, trail = use(study.explore()), random.Random(seed), {}, []
    selection = user.panel.selection
    for _ in range(STEPS):
        control = rng.choice(usable(user))
        editing = user.all(w.Tab)[0].selected_index == 5 and not isinstance(control, w.Tab)
        touch(control, rng)
        label = getattr(control, "description", "")
        trail.append((type(control).__name__, label, getattr(control, "value", getattr(control, "selected_index", ""))))
        assert "That failed" not in user.problem and "Invalid option" not in user.problem, (trail[-8:], user.text)
        check_agreement(user)
        if label in ("Undo", "Redo"):
            named.clear()
        if solution := selection.state.solution:
            clusters = Solution.of(solution.context, solution.spec).input_labels.to_numpy().tobytes()
            if editing:
                named[clusters] = words(solution)
            assert named.get(clusters, words(solution)) == words(solution), trail[-8:]
    assert len({kind for kind, _, _ in trail}) > 5
