"""Several views of one dataset share their rows, and compete in one sweep."""

import numpy as np
import pandas as pd

from clusterlab.analysis import fits as store
from clusterlab.analysis.assignment import by_size, clusters, model
from clusterlab.analysis.fits import Fits
from clusterlab.analysis.recommend import recommend
from clusterlab.analysis.sweep import plan
from clusterlab.analysis.verdict import judge
from clusterlab.core.settings import PrepareOptions, Settings
from clusterlab.core.types import adjusted_rand
from clusterlab.data import load
from clusterlab.data.views import Views


def test_the_view_that_shows_the_groups_wins(monkeypatch):
    monkeypatch.setattr(store, "STUDY_ROWS", 300)
    rng, group = np.random.default_rng(0), np.arange(450) % 3
    table = pd.DataFrame(6 * np.eye(3)[group] + rng.normal(size=(450, 3)))
    taste = rng.normal(size=450)
    for at in range(12):  # related to one another, so they build, and not to the groups
        table[f"p{at}"] = np.where(taste + rng.normal(0, 0.8, 450) > 0, "tea", "coffee")
    settings = Settings(algorithms="kmeans", k="2-5")
    dataset = load(table, settings)
    fits = Fits(Views(dataset, PrepareOptions()), 0)
    assert fits.sample_of().dataset.order.tolist() == fits.sample_of("numbers").dataset.order.tolist()

    spec = recommend(fits, plan(fits, settings)).spec
    assert (spec.view, spec.k) == ("numbers", 3)
    assert adjusted_rand(clusters(fits, spec), group[dataset.order]) > 0.95
    assert judge(fits, by_size(fits, spec)).kind == "natural"
    assert adjusted_rand(model(fits, by_size(fits, spec)).assign(table)["segment"].to_numpy(), group) > 0.95


def test_a_sample_can_be_made_to_hold_given_rows(monkeypatch, shoppers):
    monkeypatch.setattr(store, "STUDY_ROWS", 100)
    monkeypatch.setattr(store, "WIDE_ROWS", 100)
    dataset = load(shoppers, Settings())
    fits = Fits(Views(dataset, PrepareOptions()), 0)
    before, after = (set(own.sample_of().dataset.order) for own in (fits, fits.including(np.arange(20))))
    assert before < after == before | set(dataset.order[:20])
