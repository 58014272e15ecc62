import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.null import Population, Respondents
from clusterlab.analysis.verdict import judge, valleys_are_real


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


def test_valleys_stay_real_when_another_algorithm_misplaces_a_few_rows_but_natural_needs_stable_segments(shared):
    study = cl.Study(shared / "data" / "Mall_Customers.csv")
    segments = study.segment(k=6, algorithm="ward")
    verdict = study.verdict(segments)
    assert valleys_are_real(segments.solution.fits, segments.solution.choice)
    stable = sum(overlap >= 0.75 for overlap in segments.stability.values())
    assert (verdict.kind, verdict.segments["stable"].sum()) == ("reproducible", stable)
    assert f"{stable} of the 6 are stable" in verdict.reasons[0]
    assert verdict.reasons[1].startswith("k-means finds the same segments")
    assert study.verdict(study.segment(k=6, algorithm="single")).kind != "natural"


@pytest.mark.parametrize("copies", [3, 6])
def test_copies_of_rows_make_neither_valleys_nor_stability(copies):
    once = noise(100, 4)
    segments = cl.Study(pd.concat([once] * copies, ignore_index=True)).segment(k=8, algorithm="kmeans")
    assert segments.verdict().kind == "arbitrary"
    assert np.mean(list(segments.stability.values())) < 0.75


def test_groups_that_are_the_months_are_not_natural():
    table = groups()
    months = np.array(["January", "February", "March"])
    by_month = table.assign(month=months[np.arange(300) % 3])
    verdict = cl.Study(by_month, features=list(table)).segment(3, "kmeans").verdict()
    assert verdict.kind == "reproducible"
    assert "restate month" in verdict.reasons[1]
    assert verdict_of(table.assign(month=months[np.arange(300) // 100]), 3).kind == "natural"


def answers(trait, rng, columns=12):
    return pd.DataFrame(np.where(trait[:, None] + rng.normal(size=(len(trait), columns)) > 0, "yes", "no")).add_prefix(
        "q"
    )


@pytest.mark.parametrize("seed", range(3))
def test_answers_to_one_trait_are_not_groups_however_they_clump(seed):
    rng = np.random.default_rng(seed)
    assert verdict_of(answers(2.5 * rng.normal(size=600), rng), 2).kind == "reproducible"


def test_two_camps_of_answers_are_groups():
    rng = np.random.default_rng(0)
    assert verdict_of(answers(rng.choice([-0.9, 0.9], 600), rng), 2).kind == "natural"


def test_simulated_answers_keep_their_shares_and_associations():
    rng = np.random.default_rng(0)
    view = cl.Study(answers(2 * rng.normal(size=2000) - 1, rng, 5)).context.view
    real, drawn = (own.dataset.table == "yes" for own in (view, Respondents.like(view).draw(10_000, rng)))
    assert drawn.mean()[real.columns].tolist() == pytest.approx(real.mean().tolist(), abs=0.02)
    assert drawn[real.columns].corr().to_numpy() == pytest.approx(real.corr().to_numpy(), abs=0.05)


def test_a_deciding_column_is_on_the_first_screen_with_a_line_to_paste():
    table = noise().assign(spend=np.tile([0, 12], 200) + noise(seed=1)["x0"])
    answer = cl.Study(table).summary().answer()._repr_html_()
    assert "One thing all but decides these segments" in answer
    assert "study.changed(features=[" in answer
