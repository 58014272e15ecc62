"""The usual ways of choosing a clustering. Each takes coordinates, the values of k to try and a seed."""

import importlib.util

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier


def kmeans_by_silhouette(X, ks, seed):
    fits = [KMeans(k, n_init=10, random_state=seed).fit_predict(X) for k in ks]
    return max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=min(len(X), 3000), random_state=seed))


def mixture_by_bic(X, ks, seed):
    fits = (GaussianMixture(k, random_state=seed).fit(X) for k in [1, *ks])
    return min(fits, key=lambda fit: fit.bic(X)).predict(X)


def hdbscan(X, ks, seed):
    return noise_to_nearest(X, HDBSCAN(max(5, len(X) // 100), copy=True).fit_predict(X))


def plscan(X, ks, seed):
    from fast_hdbscan import PLSCAN

    if X.shape[1] > 30:  # the most it takes without a further package
        X = np.ascontiguousarray(PCA(30, random_state=seed).fit_transform(X))
    return noise_to_nearest(X, PLSCAN().fit_predict(X))


def latent_classes_by_bic(X, ks, seed):
    """StepMix on `answers`. To be affordable it has two starts, and stops once BIC has twice failed to fall."""
    from stepmix import StepMix

    # Its categorical model pads every column to the most levels of any, so columns are modelled by number of levels.
    levels = np.nanmax(X, axis=0).astype(int) + 1
    X = X[:, np.argsort(levels, kind="stable")]
    counts = zip(*np.unique(levels, return_counts=True), strict=True)
    model = {f"of_{size}": {"model": "categorical_nan", "n_columns": int(count)} for size, count in counts}
    settings = {"n_init": 2, "max_iter": 200, "abs_tol": 1e-4, "random_state": seed, "progress_bar": 0}
    fits, bics = [], []
    for k in [1, *ks]:
        fits.append(StepMix(k, measurement=model, **settings).fit(X))
        bics.append(fits[-1].bic(X))
        if len(bics) - np.argmin(bics) > 2:
            break
    return fits[np.argmin(bics)].predict(X)


def answers(table):
    """Every column as codes from 0, with gaps kept: numbers in fifths, and categories of at most 60 levels."""
    coded = []
    for _, column in table.items():
        if column.dtype.kind in "ifu" and column.nunique() > 5:
            edges = column.quantile([0.2, 0.4, 0.6, 0.8]).to_numpy(float)
            column = pd.Series(np.searchsorted(edges, column.astype(float)), column.index).where(column.notna())
        codes, levels = pd.factorize(column, sort=True)
        if 1 < len(levels) <= 60:
            coded.append(np.where(codes < 0, np.nan, codes))
    return np.column_stack(coded)


def noise_to_nearest(X, labels):
    kept = labels >= 0
    return KNeighborsClassifier(1).fit(X[kept], labels[kept]).predict(X) if kept.any() else labels


def installed():
    """The peers that can run here, by name."""
    found = {"k-means, silhouette": kmeans_by_silhouette, "mixture, BIC": mixture_by_bic, "HDBSCAN": hdbscan}
    optional = {"fast_hdbscan": ("PLSCAN", plscan), "stepmix": ("latent classes, BIC", latent_classes_by_bic)}
    return found | dict(peer for package, peer in optional.items() if importlib.util.find_spec(package))
