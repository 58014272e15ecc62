"""Every algorithm, one record each. A parameter's meaning, default and range are given here."""

from dataclasses import replace
from functools import partial

from clusterlab.algorithms import composite, density, hierarchy, kmeans, latent, mixture, pairwise
from clusterlab.algorithms.fitting import MATRIX_ROWS, USUAL_ROWS, Algorithm, Parameter
from clusterlab.core.geometry import EXTREME


def _starts(default: int) -> Parameter:
    return Parameter(default, "How many initialisations to try.", low=1, high=1000, whole=True, usual=(1, 30))


def _min_samples(default: str) -> Parameter:
    text = f"Rows in a neighbourhood, itself included, that make a core row. By default {default}."
    return Parameter(None, text, low=2, high=density.MOST_SAMPLES, whole=True, usual=(3, 50))


def _min_cluster_size(default: str) -> Parameter:
    text = f"The fewest rows that make a cluster. By default {default}."
    return Parameter(None, text, low=2, whole=True, usual=(5, 200))


_NOISE = Parameter("keep", "Leave noise rows unassigned, or give them to the nearest cluster.", ("keep", "nearest"))


def _linkage(name: str, title: str, suits: str, max_rows: int) -> Algorithm:
    run = partial(hierarchy.agglomerative, method=name)
    return Algorithm(name, title, suits, run, max_rows, hierarchical=True, uses_dissimilarity=True)


_RECORDS = (
    Algorithm(
        "kmeans",
        "k-means",
        "Round groups of similar spread; the easiest to explain and to deploy.",
        kmeans.kmeans,
        max_rows=200_000,
        centre_based=True,
        parameters={"starts": _starts(20)},
    ),
    Algorithm(
        "kmedoids",
        "k-medoids",
        "Round groups with outliers or mixed column types, each represented by a real row.",
        pairwise.kmedoids,
        max_rows=2_000,
        slow=True,
        centre_based=True,
        uses_dissimilarity=True,
        parameters={"starts": _starts(10)},
    ),
    _linkage("ward", "Ward linkage", "Round groups that nest inside larger ones.", USUAL_ROWS),
    _linkage("complete", "complete linkage", "Compact groups of similar diameter, without outliers.", MATRIX_ROWS),
    _linkage("average", "average linkage", "Compact groups of unequal size; sets outliers apart.", MATRIX_ROWS),
    _linkage("single", "single linkage", "Groups of any shape with empty space between them.", USUAL_ROWS),
    Algorithm(
        "divisive",
        "divisive clustering",
        "A few broad, compact groups, found from the top down.",
        hierarchy.divisive,
        max_rows=2_000,
        slow=True,
        hierarchical=True,
        uses_dissimilarity=True,
    ),
    Algorithm(
        "genie",
        "Genie",
        "Groups of any shape and comparable size, even with stray rows between them.",
        hierarchy.genie,
        hierarchical=True,
        parameters={
            "gini": Parameter(
                0.3, "The limit on the Gini index of sizes; 1 is single linkage.", low=0, high=1, usual=(0.1, 0.9)
            )
        },
    ),
    Algorithm(
        "gmm",
        "Gaussian mixture",
        "Oval groups of differing size, spread and direction, which may overlap.",
        mixture.gmm,
        max_columns=400,  # each component holds a covariance of every two columns
        parameters={
            "covariance": Parameter(
                "full",
                "The components' covariance type; auto chooses by BIC.",
                (*mixture.COVARIANCES, mixture.AUTOMATIC),
            ),
            "starts": _starts(7),
            "shrinkage": Parameter(
                2.0, "Rows' worth of the typical covariance blended into each component.", low=0, usual=(0.1, 50)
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
        "lca",
        "latent class analysis",
        "Groups that answer differently, in categories, ratings or mixed columns with missing values.",
        latent.lca,
        slow=True,
        view="levels",
        parameters={
            "starts": replace(_starts(1), default=None, help="New starts in each round. By default 8 to 24, by size.")
        },
    ),
    Algorithm(
        "spectral",
        "spectral clustering",
        "Connected groups of any shape and comparable size, which may touch.",
        pairwise.spectral,
        by_neighbours=True,
        max_rows=3_000,
        slow=True,
        parameters={
            "neighbours": Parameter(
                10, "Nearest neighbours of a row in the graph.", low=2, high=500, whole=True, usual=(5, 50)
            )
        },
    ),
    Algorithm(
        "dbscan",
        "DBSCAN",
        "Dense groups of any shape and similar density amid noise, in up to about 10 columns.",
        density.dbscan,
        takes_k=False,
        parameters={
            "eps": Parameter(
                None,
                "The radius of a neighbourhood. By default the knee of the k-distance graph.",
                low=0,
                usual=(0.05, 3),
            ),
            "min_samples": _min_samples("twice the columns, at least 3"),
            "noise": _NOISE,
        },
    ),
    Algorithm(
        "hdbscan",
        "HDBSCAN",
        "Dense groups of any shape and differing density amid noise, in up to about 20 columns.",
        density.hdbscan,
        takes_k=False,
        parameters={
            "min_cluster_size": _min_cluster_size("the square root of half of them, at least 5"),
            "min_samples": _min_samples("min_cluster_size, at most 10 (5 with clusters)"),
            "selection": Parameter(
                "eom",
                "Select clusters by excess of mass, as the leaves, or by persistence.",
                tuple(density.SELECTIONS),
            ),
            "clusters": Parameter(
                None,
                "Instead of selecting, keep up to this many of the strongest peaks.",
                low=1,
                whole=True,
                usual=(2, 12),
            ),
            "noise": _NOISE,
        },
    ),
    Algorithm(
        "optics",
        "OPTICS",
        "Dense groups with sharp edges and differing density, in up to about 10 columns.",
        density.optics,
        max_rows=5_000,
        slow=True,
        takes_k=False,
        parameters={
            "min_samples": _min_samples("a tenth of the rows up to 20, at least twice the columns"),
            "min_cluster_size": _min_cluster_size("5% of them, at least min_samples"),
            "xi": Parameter(
                0.05, "The relative drop in density that marks an edge.", low=0, high=0.99, usual=(0.01, 0.3)
            ),
            "noise": _NOISE,
        },
    ),
    Algorithm(
        "meanshift",
        "mean shift",
        "Round peaks of similar width, in up to about 10 columns.",
        density.meanshift,
        max_rows=5_000,
        slow=True,
        takes_k=False,
        centre_based=True,
        parameters={
            "bandwidth": Parameter(
                None, "The flat kernel's radius. By default it holds 15% of the rows.", low=1 / EXTREME, usual=(0.3, 4)
            )
        },
    ),
    Algorithm(
        "affinity",
        "affinity propagation",
        "Many small round groups in a small table, each represented by a real row.",
        pairwise.affinity,
        max_rows=1_000,
        slow=True,
        takes_k=False,
        centre_based=True,
        parameters={
            "penalty": Parameter(
                None,
                "The cost of each cluster, in median squared distances. By default rows / 50, at least 1.",
                low=0,
                usual=(1, 50),
            ),
            "damping": Parameter(0.9, "How slowly the messages change.", low=0.5, high=0.99, usual=(0.5, 0.95)),
        },
    ),
    Algorithm(
        "two_stage",
        "two-stage clustering",
        "One large mass with small outlying groups, where every segment must be of a workable size.",
        composite.two_stage,
        max_rows=200_000,
        parameters={
            "min_share": Parameter(
                None, "The least share of the rows in a segment. By default 0.05.", low=0, high=1, usual=(0.01, 0.15)
            ),
            "max_share": Parameter(
                None, "The most. By default 0.35, or 0.65 for two segments.", low=0, high=1, usual=(0.25, 0.7)
            ),
            "pieces": Parameter(4, "Small clusters made for each segment.", low=2, high=20, whole=True, usual=(3, 8)),
        },
    ),
)

ALGORITHMS = {algorithm.name: algorithm for algorithm in _RECORDS}
ALGORITHMS["ensemble"] = Algorithm(
    "ensemble",
    "ensemble clustering",
    "Compact groups on which single runs disagree; it shows which rows are in doubt.",
    partial(composite.ensemble, members=tuple(ALGORITHMS[name] for name in ("kmeans", "gmm", "ward"))),
    slow=True,
    parameters={"runs": Parameter(30, "How many runs to reconcile.", low=2, high=1000, whole=True, usual=(10, 100))},
)
