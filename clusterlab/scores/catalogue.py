"""Every score, one record each. A variant is a record of its own, so that a study can ask for it by name."""

from functools import partial

from clusterlab.scores import scatter, separation
from clusterlab.scores.record import Case, Score, Undefined, one_by_one
from clusterlab.scores.scatter import gaps
from clusterlab.scores.silhouette import silhouettes


def _bic(case: Case) -> float:
    if case.partition.bic is None:
        raise Undefined("Only a Gaussian mixture with enough rows for its components has a likelihood.")
    return case.partition.bic


_RECORDS = (
    Score(
        "inertia",
        "inertia",
        "The squared distances from rows to their cluster's centre, summed; it falls with every added cluster.",
        "lower",
        one_by_one(scatter.inertia),
        picks_k=False,
        min_k=1,
    ),
    Score(
        "r2",
        "R²",
        "The share of all variation that lies between clusters; it rises with every added cluster.",
        "higher",
        one_by_one(scatter.r2),
        picks_k=False,
        min_k=1,
    ),
    Score(
        "silhouette",
        "silhouette",
        "How much closer rows are to their own cluster than to the next, from -1 to 1.",
        "higher",
        silhouettes,
    ),
    Score(
        "calinski_harabasz",
        "Calinski-Harabasz",
        "The spread between clusters against the spread within them, allowing for their number.",
        "higher",
        one_by_one(scatter.calinski_harabasz),
    ),
    Score(
        "davies_bouldin",
        "Davies-Bouldin",
        "How much each cluster overlaps the one most like it, on average.",
        "lower",
        one_by_one(scatter.davies_bouldin),
    ),
    Score(
        "dunn",
        "Dunn",
        "The narrowest gap between clusters against the width of the widest cluster.",
        "higher",
        one_by_one(separation.dunn),
        variants={"form": {"classic": "dunn", "centroid": "dunn_centroid"}},
    ),
    Score(
        "dunn_centroid",
        "Dunn (centroid form)",
        "The distance between the two closest centres against the average width of the widest cluster.",
        "higher",
        one_by_one(scatter.centroid_dunn),
    ),
    Score(
        "ccc",
        "cubic clustering criterion",
        "How far the clusters beat those cut from evenly spread data; above 2 or 3 suggests groups.",
        "higher",
        one_by_one(partial(scatter.ccc, rotate=True)),
        variants={"form": {"eigenvalue": "ccc", "fastclus": "ccc_fastclus"}},
    ),
    Score(
        "ccc_fastclus",
        "cubic clustering criterion (FASTCLUS form)",
        "How far the clusters beat those cut from evenly spread data, taking the columns to be uncorrelated.",
        "higher",
        one_by_one(partial(scatter.ccc, rotate=False)),
    ),
    Score(
        "dbcv",
        "DBCV",
        "How much denser clusters are inside than the space between them, whatever their shape, from -1 to 1.",
        "higher",
        one_by_one(partial(separation.dbcv, power=1)),
        counts_noise=True,
        variants={"metric": {"euclidean": "dbcv", "sqeuclidean": "dbcv_sqeuclidean"}},
    ),
    Score(
        "dbcv_sqeuclidean",
        "DBCV (squared distances)",
        "How much denser clusters are inside than the space between them, on squared distances, from -1 to 1.",
        "higher",
        one_by_one(partial(separation.dbcv, power=2)),
        counts_noise=True,
    ),
    Score(
        "gap",
        "gap statistic",
        "How much tighter the clusters are than those found in evenly spread data of the same extent.",
        "higher",
        partial(gaps, rotate=True),
        by_one_error=True,
        needs_fit=True,
        min_k=1,
    ),
    Score(
        "gap_unrotated",
        "gap statistic (unrotated box)",
        "How much tighter the clusters are than those found in data spread evenly over each column's range.",
        "higher",
        partial(gaps, rotate=False),
        by_one_error=True,
        needs_fit=True,
        min_k=1,
    ),
    Score(
        "bic",
        "BIC",
        "How badly a Gaussian mixture fits the rows, plus a charge for its complexity.",
        "lower",
        one_by_one(_bic),
        needs_fit=True,
        min_k=1,
    ),
)

SCORES = {score.name: score for score in _RECORDS}
