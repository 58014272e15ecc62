import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.fits import Choice, Spec
from clusterlab.analysis.stability import bootstrap, halves, robustness
from clusterlab.text.reasons import grade

SETS = ["iris", "ruspini", "usarrests_scaled"]


def fits_of(table, **options):
    return cl.Study(table, **options).context.fits


def three_blobs(rows=240):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [10, 0], [30, 0]])
    return pd.DataFrame(centres[np.arange(rows) % 3] + rng.normal(size=(rows, 2)), columns=["signal", "noise"])


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("algorithm", ["kmeans", "ward"])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_bootstrap_matches_fpc(shared, reference, name, algorithm, k):
    fits = fits_of(pd.read_csv(shared / "reference" / f"{name}.csv"), prepare=False)
    choice = fits.choice(Spec(algorithm, k))
    theirs = pd.read_csv(shared / "reference" / f"{name}_labels.csv")[f"{algorithm}_k{k}"].to_numpy()
    matches = pd.crosstab(fits.labels(choice), theirs[fits.view(choice.spec).dataset.order]).idxmax(axis=1)
    expected = reference["datasets"][name]["clusterboot"][algorithm]["duplicates_dropped"][str(k)]
    for segment, jaccard in bootstrap(fits, choice).jaccard.items():
        match = matches[segment]
        assert jaccard == pytest.approx(expected["mean_jaccard"][match], abs=expected["tolerance"][match])


@pytest.mark.parametrize("name", SETS)
def test_prediction_strength_matches_fpc(shared, reference, name):
    fits = fits_of(pd.read_csv(shared / "reference" / f"{name}.csv"), prepare=False)
    expected = reference["datasets"][name]["prediction_strength"]
    for k, mean, tolerance in zip(expected["k"], expected["mean"], expected["tolerance"], strict=True):
        assert halves(fits, fits.choice(Spec("kmeans", k))).prediction_strength == pytest.approx(mean, abs=tolerance)


def test_merging_the_pieces_of_one_group_makes_it_stable():
    rng = np.random.default_rng(1)
    fits = fits_of(np.vstack([rng.normal(size=(300, 2)), rng.normal(12, 0.3, (60, 2))]), prepare=False)
    split = fits.choice(Spec("kmeans", 4))
    merged = Choice(split.spec, (0, 0, 0, 3))  # the far group is the smallest
    assert min(bootstrap(fits, split).jaccard.values()) < 0.9
    assert bootstrap(fits, merged).jaccard == {0: 1, 3: 1}
    assert halves(fits, split).prediction_strength < 0.8
    assert halves(fits, merged).prediction_strength == 1


def test_noise_is_no_match_for_a_segment():
    fits = fits_of(three_blobs(), prepare=False)
    # The radius and count suit the whole table; a resample is too thin, and leaves nearly all of it as noise.
    choice = fits.choice(Spec.of("dbscan", None, {"eps": 1.5, "min_samples": 50}))
    assert max(bootstrap(fits, choice).jaccard.values()) < 0.2


def test_grades_change_at_hennigs_thresholds():
    assert [grade(j) for j in (0.85, 0.84, 0.75, 0.6, 0.59)] == [
        "highly stable",
        "stable",
        "stable",
        "doubtful",
        "unstable",
    ]


def test_robustness_names_the_feature_that_the_segments_rest_on():
    fits = fits_of(three_blobs(), prepare=False)
    ari = robustness(fits, fits.choice(Spec("kmeans", 3)))
    assert ari["feature", "noise"] == 1
    assert ari["feature", "signal"] < 0.1
    assert ari["scaling", "standard"] < 0.9  # the noise is stretched to equal weight
    assert [kind for kind, _ in ari] == ["scaling"] * 3 + ["feature"] * 2


def test_the_only_feature_is_not_dropped():
    fits = fits_of(three_blobs()[["signal"]])
    assert {kind for kind, _ in robustness(fits, fits.choice(Spec("kmeans", 3)))} == {"scaling"}
