"""A model's own segments as a fit to a study's rows, with any groups that have since appeared or gone."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from clusterlab.algorithms.rules import CentroidRule, ExamplesRule, PrototypeRule, renumbered
from clusterlab.analysis.fits import Fits, Spec
from clusterlab.core.geometry import nearest
from clusterlab.core.types import NO_SEGMENT, Fit, Labels, Mask, Points, Rule
from clusterlab.data import Dataset, Preparation, View
from clusterlab.data.privacy import FEWEST
from clusterlab.data.view import Gower
from clusterlab.data.views import MAIN_VIEW, STORED, Views
from clusterlab.io.casting import as_levels, as_numbers, as_text, fold
from clusterlab.model import Model

AS_STORED = "The columns were prepared, and the segments drawn, as recorded when the study was first reported."
STRANGE = 0.8  # a group with this share of unusual rows is new, whichever segment lies nearest
SMALLEST = 0.02  # of the rows, for a new group
CLOSED = 0.9  # the share of its rows' nearest neighbours that lie inside it
NEIGHBOURS, MOST_ROWS = 10, 5_000
DISTURBED = 0.05  # of a new group's size: the other rows that a centroid for it may draw in


def as_modelled(dataset: Dataset, preparation: Preparation) -> Dataset:
    """The dataset with a model's columns in their roles, though one may no longer vary or, if never ticked, exist."""
    table, columns = dataset.table.copy(deep=False), {column.name: column for column in dataset.columns}
    for encoder in preparation.encoders.values():
        for step in encoder:
            name, levels = step.column, list(getattr(step, "levels", ()))
            box = set(levels) == {"True", "False"}
            beside = (own for own in columns if "[" in name and own.startswith(name.rpartition("[")[0] + "["))
            if name not in columns and box and (sibling := next(beside, None)):
                table[name], columns[name] = np.nan, replace(columns[sibling], name=name, role="constant")
            if name not in columns or columns[name].role in encoder.roles:
                continue
            role, values = "date" if getattr(step, "date", False) else encoder.roles[0], table[name]
            if role == "category":
                values = as_levels(pd.Series(False, table.index) if box and values.isna().all() else values)
                seen = set(map(fold, values.cat.categories))
                table[name] = values.cat.add_categories([level for level in levels if fold(level) not in seen])
            elif role != "date":
                table[name] = as_numbers(values) if role == "number" else as_text(values)
            columns[name] = replace(columns[name], role=role)
    preparation.require(table)
    return replace(dataset, table=table, columns=tuple(columns.values()))


def stored_view(views: Views, preparation: Preparation) -> View:
    """The dataset as a stored preparation sees it."""
    dataset, names = as_modelled(views.dataset, preparation), preparation.columns
    codes = {step.column: step.codes for step in preparation.numbers}
    columns = [
        replace(c, use="builds", reason="as in the stored model", codes=codes.get(c.name, ()), outcome=False)
        if c.name in names
        else replace(c, use="describes", reason="not in the stored model")
        for c in dataset.columns
        if c.name in names or c.use == "builds"
    ]
    dataset = replace(dataset.with_columns(columns), canonical=names)
    gower = Gower.of(dataset, names) if views.distance == "gower" else None
    return View(dataset, preparation, Points(preparation.transform(dataset.table), gower), (AS_STORED,))


def fresh_view(views: Views, model: Model, name: str) -> str:
    """A view of the model's own columns, prepared today. Which columns build by default depends on the data."""
    columns = model.preparation.columns
    uses = [
        replace(c, use="builds", asked=True, outcome=False) if c.name in columns else replace(c, use="describes")
        for c in views.dataset.columns
        if c.use == "builds" or (c.name in columns and c.use == "describes")
    ]
    if set(views.voted().names(use="builds")) == set(columns):
        return name
    dataset = replace(views.dataset.with_columns(uses), canonical=columns)
    return _given(views, name, Views(dataset, views.options, views.distance)[name])


def new_groups(fits: Fits, model: Model, strange: Mask) -> Labels:
    """By row, from 0, the groups of `strange` rows that lie apart from all the others; -1 for those others."""
    view = fits.views[fresh_view(fits.views, model, MAIN_VIEW)]
    X, weights = view.points.X[:MOST_ROWS], view.dataset.weights[:MOST_ROWS]
    near, inside = nearest(X, X, min(NEIGHBOURS, max(FEWEST, len(X) // 20)))[0], strange[:MOST_ROWS]
    for _ in range(3):  # a vote of neighbours drops lone outliers, and fills a group's edges in
        inside = inside[near].mean(axis=1) > 0.5
    rows, places = np.nonzero(inside[:, None] & inside[near])
    graph = coo_array((np.ones(len(rows)), (rows, near[rows, places])), (len(X), len(X)))
    parts = connected_components(graph, directed=False)[1]
    closed = (parts[near] == parts[:, None]).mean(axis=1)
    found = pd.DataFrame({"closed": closed, "strange": strange[:MOST_ROWS], "share": weights / weights.sum()})
    found = found.groupby(parts).agg({"closed": ["mean", "size"], "strange": "mean", "share": "sum"})
    least = [CLOSED, FEWEST, STRANGE, SMALLEST + min(model.baseline.unusual, SMALLEST)]
    groups = renumbered(parts, np.flatnonzero((found >= least).all(axis=1)))
    return np.r_[groups, groups[nearest(view.points.X[MOST_ROWS:], X)[0][:, 0]]] if len(view) > len(X) else groups


def carry(fits: Fits, model: Model, view: View, old: Labels, kept: Labels, new: Labels) -> Spec:
    """Make a fit of the `kept` ones among the model's clusters, which `old` gives, followed by the `new` groups."""
    X, rule = view.points.X, model.rule.take(kept)
    labels = renumbered(old, kept)
    if (stray := (labels == NO_SEGMENT) & (old != NO_SEGMENT)).any():
        labels[stray] = rule.distances(X[stray]).argmin(axis=1)
    labels, added = np.where(new >= 0, len(kept) + new, labels), range(new.max() + 1)
    extended = _extended(rule, X, labels, new, view.dataset.weights) if added else rule
    name = _given(fits.views, model.view, view) if extended else fresh_view(fits.views, model, model.view)
    if name == model.view:  # a name of its own, since the study's fit of this spec has other labels
        name = _given(fits.views, name, fits.views[name])
    algorithm = fits.algorithm(model.algorithm)
    spec = Spec.of(model.algorithm, len(kept) + len(added) if algorithm.takes_k else None, model.parameters, name)
    exact = None if isinstance(extended, ExamplesRule) else extended
    labels = exact.assign(X) if exact else labels
    fits.outcomes[spec] = Fit(
        labels if fits.rows is None else labels[fits.rows], algorithm.validate(model.parameters), rule=exact
    )
    # Prototypes stay, but not format 1's examples, which are rows. With no numbers, the rest of the model is made anew.
    if isinstance(extended, PrototypeRule):
        fits.stored[spec] = model.model_copy(update={"rule": extended, "numbers": ()})
    return spec


def _extended(rule: Rule, X: np.ndarray, labels: Labels, new: Labels, weights: np.ndarray) -> Rule | None:
    """The centroids with one more for each new group, if that leaves the other rows where they are."""
    if not isinstance(rule, CentroidRule):
        return None
    centres = [np.average(X[new == group], 0, weights[new == group]) for group in range(new.max() + 1)]
    longer = CentroidRule(centres=np.vstack([rule.centres, centres]))
    return longer if np.sum(longer.assign(X) != labels) <= DISTURBED * np.sum(new >= 0) else None


def _given(views: Views, name: str, view: View) -> str:
    """Keep a view under a name that no other has, since one study may be set against several models."""
    while (name := STORED + name) in views.given:
        pass
    views.given[name] = view
    return name
