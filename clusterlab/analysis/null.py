"""Tables like the data that are known to hold no groups: one population, drawn from a Gaussian copula."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from clusterlab.core.types import Matrix, Rows, Vector
from clusterlab.data import View
from clusterlab.data.varclus import correlations

KNOTS = ndtr(np.linspace(-2.5, 2.5, 21))  # the quantiles that describe a column's shape
CALIBRATIONS, CALIBRATION_ROWS = 5, 4000


@dataclass(frozen=True, eq=False)
class Population:
    """For measurements: the table's rank correlations, and each column's skew and tails around a single peak."""

    mixing: Matrix
    quantiles: Matrix  # (columns, KNOTS)

    @classmethod
    def like(cls, X: Matrix) -> "Population":
        normal = ndtri((X.argsort(axis=0).argsort(axis=0) + 0.5) / len(X))
        mixing = _root(normal.T @ normal / (normal[:, 0] @ normal[:, 0]))
        return cls(mixing, np.array([_one_peak(column) for column in X.T]))

    def draw(self, rows: int, rng: np.random.Generator) -> Matrix:
        ranks = ndtr(rng.normal(size=(rows, len(self.mixing))) @ self.mixing) * (KNOTS[-1] - KNOTS[0]) + KNOTS[0]
        return np.column_stack([np.interp(u, KNOTS, knots) for u, knots in zip(ranks.T, self.quantiles, strict=True)])


@dataclass(frozen=True, eq=False)
class Respondents:
    """For categories: each answer is a threshold on a normal trait, as in an item response model.

    Correlated answers clump into patterns with no groups behind them, which smooth simulated columns would not.
    """

    view: View
    mixing: Matrix
    order: Rows  # (rows, columns): for each column, the rows from the low end of its trait to the high

    @classmethod
    def like(cls, view: View) -> "Respondents":
        """Levels are ordered along the first principal component. Correlations are raised until the answers' match."""
        X, table = view.points.X - view.points.X.mean(axis=0), view.dataset.table
        trait = pd.Series(X @ np.linalg.eigh(X.T @ X)[1][:, -1])
        places = {
            c.name: trait.groupby(table[c.name], dropna=False, observed=True).transform("mean")
            if c.role == "category" and not table[c.name].cat.ordered
            else pd.Series(c.ordered(table[c.name]))
            for c in view.dataset.building
        }
        ranks = pd.DataFrame(places).rank(na_option="top").to_numpy()
        wanted = latent = correlations(ranks.T)
        found, rng = cls(view, _root(latent), ranks.argsort(axis=0, kind="stable")), np.random.default_rng(0)
        for _ in range(CALIBRATIONS):
            drawn = np.take_along_axis(ranks, found.donors(CALIBRATION_ROWS, rng), axis=0)
            latent = (latent + wanted - correlations(drawn.T)).clip(-1, 1)
            found = replace(found, mixing=_root(latent))
        return found

    def draw(self, rows: int, rng: np.random.Generator) -> View:
        """Each cell is copied from a real row, so the levels and their shares are the table's."""
        view, donors = self.view, self.donors(rows, rng)
        names = [column.name for column in view.dataset.building]
        cells = {name: view.dataset.table[name].array.take(own) for name, own in zip(names, donors.T, strict=True)}
        behind = donors[:, [names.index(name or "") for name in view.preparation.sources]]
        points = replace(
            view.points.take(donors[:, 0]), X=np.take_along_axis(view.points.X, behind, axis=0), units=None
        )
        return replace(view, dataset=replace(view.dataset, table=pd.DataFrame(cells)), points=points)

    def donors(self, rows: int, rng: np.random.Generator) -> Rows:
        """For each simulated cell, the row whose value it takes."""
        shares = ndtr(rng.normal(size=(rows, len(self.mixing))) @ self.mixing)
        return np.take_along_axis(self.order, (shares * (len(self.order) - 1e-6)).astype(int), axis=0)


def is_categorical(view: View) -> bool:
    """Whether most columns are categories, and each has coordinates of its own."""
    roles, preparation = [column.role for column in view.dataset.building], view.preparation
    blended = preparation.within or preparation.projection or preparation.unit_length or preparation.texts
    return not (blended or view.points.dissimilarity) and roles.count("category") > len(roles) / 2


def _root(correlation: Matrix) -> Matrix:
    """The matrix that gives independent standard normals these correlations, or the nearest that they can have."""
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(values.clip(0))).T
    return root / np.linalg.norm(root, axis=0)


def _one_peak(column: Vector) -> Vector:
    """The column's quantiles, with the stretches between them reordered to thin out steadily from the densest."""
    shares = np.diff(KNOTS)
    sparseness = np.diff(np.quantile(column, KNOTS)) / shares
    peak = sparseness.argmin()
    steady = np.concatenate([np.sort(sparseness[:peak])[::-1], np.sort(sparseness[peak:])])
    return np.concatenate([[0], np.cumsum(steady * shares)])
