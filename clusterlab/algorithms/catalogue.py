"""Every algorithm, one record each."""

from functools import partial

from clusterlab.algorithms import hierarchy
from clusterlab.algorithms.em import COVARIANCES
from clusterlab.algorithms.genie import genie
from clusterlab.algorithms.hdbscan import SELECTIONS, hdbscan
from clusterlab.algorithms.kmeans import kmeans
from clusterlab.algorithms.mixture import gmm
from clusterlab.algorithms.record import MATRIX_ROWS, Algorithm, Parameter

EXACT_ROWS = 20_000


def _starts(default: int) -> Parameter:
    return Parameter(default, "How many starting points to try.", low=1, high=1000, whole=True, usual=(1, 30))


def _min_samples(default: str) -> Parameter:
    text = f"Rows in a neighbourhood, itself included, that make a row dense. By default {default}."
    return Parameter(None, text, low=2, high=1000, whole=True, usual=(3, 50))


_NOISE = Parameter("keep", "Leave sparse rows unassigned, or give them to the nearest cluster.", ("keep", "nearest"))
_MIN_CLUSTER_SIZE = Parameter(
    None, "The fewest rows that make a cluster. By default 1% of them, at least 5.", low=2, whole=True, usual=(5, 200)
)
_linkage = partial(Algorithm, hierarchical=True, uses_dissimilarity=True)

_RECORDS = (
    Algorithm(
        "kmeans",
        "k-means",
        "Round groups of similar spread; the easiest to explain and to deploy.",
        kmeans,
        max_rows=200_000,
        centre_based=True,
        parameters={"starts": _starts(10)},
    ),
    _linkage("ward", "Ward linkage", "Round groups that nest inside larger ones.", hierarchy.ward, EXACT_ROWS),
    _linkage(
        "complete",
        "Complete linkage",
        "Compact groups of similar diameter, without outliers.",
        partial(hierarchy.linkage, method="complete"),
        MATRIX_ROWS,
    ),
    _linkage(
        "average",
        "Average linkage",
        "Compact groups of unequal size; sets outliers apart.",
        partial(hierarchy.linkage, method="average"),
        MATRIX_ROWS,
    ),
    _linkage(
        "single", "Single linkage", "Groups of any shape with empty space between them.", hierarchy.single, EXACT_ROWS
    ),
    Algorithm(
        "genie",
        "Genie",
        "Groups of any shape and comparable size, even with stray rows between them.",
        genie,
        EXACT_ROWS,
        hierarchical=True,
        parameters={
            "gini": Parameter(
                0.3, "How unequal the sizes may grow; 1 is single linkage.", low=0, high=1, usual=(0.1, 0.9)
            )
        },
    ),
    Algorithm(
        "gmm",
        "Gaussian mixture",
        "Oval groups of differing size, spread and direction, which may overlap.",
        gmm,
        EXACT_ROWS,
        parameters={
            "covariance": Parameter("full", "The shapes that components may take.", COVARIANCES),
            "starts": _starts(7),
            "shrinkage": Parameter(
                2.0, "Rows' worth of the typical shape blended into each component.", low=0, usual=(0.1, 50)
            ),
            "dimensions": Parameter(
                None,
                "Principal components in which the groups may differ. By default every column, up to 16.",
                low=1,
                high=50,
                whole=True,
                usual=(2, 20),
            ),
        },
    ),
    Algorithm(
        "hdbscan",
        "HDBSCAN",
        "Dense groups of any shape and differing density amid noise, in up to about 20 columns.",
        hdbscan,
        EXACT_ROWS,
        takes_k=False,
        parameters={
            "min_cluster_size": _MIN_CLUSTER_SIZE,
            "min_samples": _min_samples("min_cluster_size, at most 10"),
            "selection": Parameter(
                "eom", "Keep the clusters of most mass, the finest, or those that persist most.", tuple(SELECTIONS)
            ),
            "noise": _NOISE,
        },
    ),
)

ALGORITHMS = {algorithm.name: algorithm for algorithm in _RECORDS}
