import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.verdict import Population, judge


def judged(segments):
    return judge(segments.solution.fits, segments.solution.choice)


def verdict_of(table, k, **options):
    return judged(cl.Study(table, **options).segment(k=k, algorithm="kmeans"))


def noise(rows=400, columns=3, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def groups():
    return noise(300) + 8 * np.eye(3)[np.arange(300) % 3]


def test_separate_groups_are_natural_and_beat_every_simulation():
    verdict = verdict_of(groups(), 3)
    assert verdict.kind == "natural"
    assert verdict.test.observed > max(1, verdict.test.null.max())
    assert verdict.test.p_value == 1 / 40


def test_a_long_cloud_cut_in_two_is_only_reproducible():
    assert verdict_of(noise() + 3 * noise(columns=1, seed=1).to_numpy(), 2).kind == "reproducible"


def test_a_round_cloud_cut_up_is_arbitrary():
    assert verdict_of(noise(columns=5), 4).kind == "arbitrary"


def test_groups_cut_too_fine_are_not_natural_until_merged():
    table = groups()
    segments = cl.Study(table).segment(k=6, algorithm="kmeans")
    verdict = judged(segments)
    assert verdict.kind != "natural"
    assert verdict.reasons[0].facts["divided"]
    for pieces in segments.labels.groupby(np.arange(300) % 3).unique():
        segments = segments.merge(sorted(pieces)) if len(pieces) > 1 else segments
    assert judged(segments).kind == "natural"


@pytest.mark.parametrize("kind", ["gaussian", "uniform", "lognormal", "heavy_tails", "ratings", "counts"])
def test_the_recommendation_for_one_population_is_not_natural(synthetic, kind):
    assert judged(cl.Study(synthetic.groupless(kind, 20, rows=300), k=range(2, 6)).segment()).kind != "natural"


@pytest.mark.parametrize(
    "column",
    [
        lambda rng: rng.integers(2, size=400),
        lambda rng: rng.choice([10, 20, 50], 400),
        lambda rng: rng.integers(1, 6, 400),
        lambda rng: rng.lognormal(3, 0.3, 400) * (rng.random(400) < 0.6),
    ],
    ids=["flag", "code", "rating", "zeros"],
)
def test_a_split_that_restates_one_stepped_column_is_not_natural(column):
    table = noise().assign(stepped=20.0 * column(np.random.default_rng(3)))
    segments = cl.Study(table, prepare=False).segment(k=2, algorithm="kmeans")
    assert (segments.labels.groupby(table["stepped"]).nunique() == 1).all()
    assert judged(segments).kind != "natural"


def test_the_restated_column_is_named():
    table = noise().assign(member=20 * (np.arange(400) % 2))
    verdict = cl.Study(table, prepare=False, labels={"member": "club card"}).segment(2, "kmeans").verdict()
    assert "only restates member" in " ".join(verdict.reasons)
    assert "only restates club card" in verdict.explanation()._repr_html_()
    assert "The column club card alone places 100%" in verdict.checklist()._repr_html_()


def test_groups_stay_natural_when_a_category_agrees_with_them():
    table = groups().assign(branch=np.array(list("abc"))[np.arange(300) % 3])
    assert verdict_of(table, 3, features=list(table)).kind == "natural"


def test_many_columns_do_not_conjure_a_gap():
    assert verdict_of(noise(60, 100), 2).kind == "arbitrary"


def test_the_null_keeps_correlation_and_skew_but_has_one_peak():
    rng = np.random.default_rng(0)
    z = rng.normal(size=3000)
    two_peaks = rng.normal(size=3000) + rng.choice([-4, 4], 3000)
    table = pd.DataFrame({"skewed": np.exp(z), "related": z + rng.normal(size=3000), "peaks": two_peaks})
    drawn = pd.DataFrame(Population.like(table.to_numpy()).draw(20_000, rng), columns=table.columns)
    assert drawn.corr("spearman").to_numpy() == pytest.approx(table.corr("spearman").to_numpy(), abs=0.05)
    assert drawn["skewed"].skew() > 1.5
    counts = np.histogram(drawn["peaks"], 12)[0]
    lower_crest = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    assert (counts > 0.8 * lower_crest).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_few_random_rows_are_arbitrary_however_often_resamples_repeat_them(seed):
    segments = cl.Study(noise(10, seed=seed)).segment(k=4, algorithm="kmeans")
    verdict = segments.verdict()
    assert min(segments.stability.values()) >= 0.75
    assert verdict.kind == "arbitrary"
    assert "Two halves that share none" in verdict.reasons[-1]


def test_natural_groups_stay_natural_when_another_algorithm_misplaces_a_few_rows(shared):
    study = cl.Study(shared / "data" / "Mall_Customers.csv")
    verdict = study.verdict(study.segment(k=6, algorithm="ward"))
    assert verdict.kind == "natural"
    assert verdict.reasons[1].startswith("k-means finds the same segments")
    assert study.verdict(study.segment(k=6, algorithm="single")).kind != "natural"
