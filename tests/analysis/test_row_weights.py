"""Row weights, from preparation to the exports."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.segment_rules import segment_rules
from clusterlab.core.types import adjusted_rand, effective_size
from clusterlab.large import chunks

FEATURES = ["x", "y", "z"]


def survey(rows: int = 300, seed: int = 0) -> pd.DataFrame:
    """Three groups, of which the commonest in the sample is the rarest by weight."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, rows, p=[0.55, 0.25, 0.2])
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) + 6 * np.eye(3)[group], columns=FEATURES)
    return frame.assign(
        y=frame["y"].mask(rng.random(rows) < 0.05),
        region=rng.choice(["north", "south", "west"], rows),
        spend=rng.lognormal(3 + group / 2).round(2),
        left=np.where(rng.random(rows) < 0.15 + group / 5, "yes", "no"),
        w=(1 + 2 * group + rng.integers(0, 2, rows)).astype(float),
    )


def study(frame, **options):
    return cl.Study(frame, features=FEATURES, outcome=["left", "spend"], value="spend", **options)


def noise(weights, width: int, seed: int) -> pd.DataFrame:
    values = np.random.default_rng(seed).normal(size=(len(weights), width))
    return pd.DataFrame(values).add_prefix("v").assign(w=weights)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("kmeans", {}), ("ward", {}), ("kmeans", {"prepare": {"scale": "rank"}}), ("kmedoids", {"distance": "gower"})],
)
def test_whole_weights_give_the_estimates_of_repeated_rows(algorithm, options):
    frame = survey()
    frame.loc[:9, ["w", "x"]] = 0, 40  # far out, and of no weight
    frame["respondent_id"] = frame.index  # or five copies would pass for five people
    repeated = frame.loc[frame.index.repeat(frame["w"].astype(int))].drop(columns="w")
    ours = study(frame, row_weight="w", **options).segment(5, algorithm)
    theirs = study(repeated, **options).segment(5, algorithm)

    assert ours.model.preparation == theirs.model.preparation
    assert ours.labels[repeated.index].tolist() == theirs.labels.tolist()
    assert ours.sizes.sum() == len(frame)
    own, other = ours.solution.profile, theirs.solution.profile
    pd.testing.assert_series_equal(own.shares, other.shares)
    pd.testing.assert_series_equal(own.value_shares, other.value_shares)
    pd.testing.assert_series_equal(own.drivers, other.drivers)
    estimates = own.table.columns.difference(["rows", "direction"])
    pd.testing.assert_frame_equal(own.table[estimates], other.table[estimates])
    own, other = ours.outcomes().table, theirs.outcomes().table
    pd.testing.assert_frame_equal(own[["mean", "index", "value"]], other[["mean", "index", "value"]])
    assert (own["high"] - own["low"] > other["high"] - other["low"]).all()


def test_equal_weights_change_nothing_and_nor_does_their_scale_or_the_row_order():
    frame = survey()
    plain, equal = study(frame.drop(columns="w")).segment(), study(frame.assign(w=2.5), row_weight="w").segment()
    assert equal.labels.equals(plain.labels)
    assert (equal.names, equal.solution.stability) == (plain.names, plain.solution.stability)
    pd.testing.assert_frame_equal(equal.profile().table, plain.profile().table)
    pd.testing.assert_frame_equal(*(own.outcomes().table.drop(columns="value") for own in (equal, plain)))

    frame["w"] **= 0.7
    first, second = (
        study(own, row_weight="w").segment(5, "kmeans") for own in (frame, frame.assign(w=frame["w"] * 1e3)[::-1])
    )
    assert first.labels.equals(second.labels.sort_index())


def test_intervals_are_those_of_the_effective_sample():
    from scipy import stats

    frame = survey().assign(w=np.random.default_rng(1).lognormal(size=300))
    segments = study(frame, row_weight="w").segment(3, "kmeans")
    table, own = segments.outcomes().table.set_index(["outcome", "segment"]), frame[segments.labels == 0]
    size, mean = effective_size(own["w"].to_numpy()), np.average(own["spend"], weights=own["w"])
    error = np.sqrt(np.average((own["spend"] - mean) ** 2, weights=own["w"]) / (size - 1))
    assert table.loc["spend", 0][["low", "high"]].tolist() == pytest.approx(
        stats.t.interval(0.95, size - 1, mean, error)
    )
    rate = np.average(own["left"] == "yes", weights=own["w"])
    for end in table.loc["left", 0][["low", "high"]]:  # Wilson's ends are where the score test just rejects
        assert abs(rate - end) / np.sqrt(end * (1 - end) / size) == pytest.approx(1.96, abs=1e-3)
    assert table.loc["left", 0]["rows"] == len(own)


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("heavy", [[200], [100] * 5, [60] * 20])
def test_heavy_rows_make_no_groups_of_noise(heavy, width):
    found = cl.Study(noise(np.r_[heavy, np.ones(300)], width, seed=1), row_weight="w", k="2-5")
    assert found.verdict().kind == "arbitrary" and "two halves" not in found.verdict().reasons[0]
    assert "uneven_weights" in [note.code for note in found.notes]


def test_a_segment_of_one_heavy_row_is_not_stable():
    frame = noise(np.r_[100, np.ones(300)], 2, seed=0)
    frame.loc[0, ["v0", "v1"]] = 4
    segments = cl.Study(frame, row_weight="w").segment(3, "kmeans")
    assert segments.solution.stability[segments.labels[0]] < 0.6


def test_a_valley_that_the_sampling_made_is_not_natural():
    frame = noise(np.ones(3000), 2, seed=0)
    frame["w"] = np.where(frame["v0"].abs() < 0.6, 8.0, 1.0)
    frame = frame[np.random.default_rng(1).random(len(frame)) < 1 / frame["w"]]
    unweighted, weighted = (
        cl.Study(frame, **own).segment(2, "kmeans") for own in ({"ignore": "w"}, {"row_weight": "w"})
    )
    assert (unweighted.verdict().kind, weighted.verdict().kind != "natural") == ("natural", True)


def test_copies_earn_no_vote_and_no_class_and_test_no_rule():
    rng = np.random.default_rng(0)
    frame = survey().drop(columns=["spend", "left"]).assign(w=rng.integers(5, 11, 300))
    solution = cl.Study(frame, row_weight="w").segment(3, "kmeans").solution
    assert solution.dataset.names(use="describes") == ["region"]
    assert sum(rule.members for rule in segment_rules(solution.fits, solution.choice).values()) < len(frame) / 2
    answers = pd.DataFrame(rng.choice(["a", "b", "c"], (300, 5))).add_prefix("q").assign(w=frame["w"])
    classes = cl.Study(answers, row_weight="w", algorithms="lca", k="1-3", scores="bic").tuning().table
    assert classes.loc[classes["bic"].idxmin(), "k"] == 1


@pytest.mark.parametrize("algorithm", ["hdbscan", "spectral", "gmm", "lca"])
def test_other_algorithms_find_the_groups_and_not_the_copies(algorithm):
    frame = survey().dropna()
    frame["w"] *= 1.37 + np.random.default_rng(0).random(len(frame))
    segments = study(frame, row_weight="w").segment(None if algorithm == "hdbscan" else 3, algorithm)
    assert adjusted_rand(segments.labels, frame[FEATURES].to_numpy().argmax(axis=1)) > 0.75


def test_the_guide_learns_from_the_rows_that_count():
    frame = noise(np.tile([1, 0.01], 400), 4, seed=0)
    frame["gain"] = np.where(frame["w"] == 1, frame["v0"], frame["v1"]) * 10
    segments = cl.Study(frame, row_weight="w", outcome="gain", guided=True).segment(4, "kmeans")
    guide = segments.model.preparation.transform(frame)[:, -1]
    assert np.corrcoef(guide, frame["v0"])[0, 1] > 0.9


def test_a_folder_in_chunks_has_exact_weighted_figures(tmp_path, monkeypatch):
    for name in ("HELD_ROWS", "FEWEST_HELD"):
        monkeypatch.setattr(chunks, name, 500)
    frame = survey(2000).assign(w=lambda own: own["w"] ** 0.7)
    for part in range(2):
        frame[part::2].to_parquet(tmp_path / f"{part}.parquet")
    segments = study(tmp_path, row_weight="w").segment(3, "kmeans")
    assert segments.solution.dataset.chunks
    labels = segments.model.assign(frame)["segment"]
    totals = frame["w"].groupby(labels).sum()
    assert segments.solution.profile.shares.tolist() == pytest.approx((totals / totals.sum()).tolist())
    assert totals.is_monotonic_decreasing
    means = (frame["w"] * frame["spend"]).groupby(labels).sum() / totals
    assert segments.outcomes().table.query("outcome == 'spend'")["mean"].tolist() == pytest.approx(means.tolist())


def test_a_refresh_compares_weighted_shares():
    earlier = study(survey(600), row_weight="w").segment(3, "kmeans")
    later = survey(600)
    lighter = later["w"] < 3  # sampled half as often as before, and weighted to match
    later = later.assign(w=later["w"].mask(lighter, 2 * later["w"]))[~lighter | (later.index % 2 == 0)]
    refresh = study(later, row_weight="w").refresh(earlier)
    assert refresh.table["before"].tolist() == pytest.approx(earlier.solution.profile.shares.tolist())
    assert refresh.table["after"].tolist() == pytest.approx(refresh.table["before"].tolist(), abs=0.03)
    assert not refresh.sizes().table["changed"].any()
    assert set(refresh.drift().table["drift"]) == {"none"}
    with pytest.raises(cl.ClusterlabError, match="row_weight='w'"):
        study(later).refresh(earlier)


@pytest.mark.parametrize("algorithm", ["kmeans", "ward"])
def test_a_report_says_that_it_is_weighted_and_reopens(tmp_path, algorithm):
    frame = survey().assign(w=lambda own: own["w"] ** 2.1)
    first = study(frame, row_weight="w")
    segments = first.segment(5, algorithm)
    page = first.report(tmp_path, segments, template="summary").read_text(encoding="utf-8")
    size = effective_size(frame["w"].to_numpy())
    assert f"effective sample size {size:.0f}" in page
    summary = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))
    shares = frame["w"].groupby(segments.labels).sum() / frame["w"].sum()
    assert [own["share"] for own in summary["segments"]] == pytest.approx(shares.tolist(), abs=1e-6)
    assert (summary["row_weight"], summary["effective_rows"]) == ("w", round(size, 1))

    again = cl.Study.open(tmp_path)
    assert again.context.reopened
    assert again.segment().labels.equals(segments.labels)
    if algorithm == "kmeans":
        database = sqlite3.connect(":memory:")
        frame[FEATURES].to_sql("customers", database, index=False)
        assigned = pd.read_sql(cl.load(tmp_path).to_sql(dialect="sqlite"), database)
        database.close()
        assert assigned["segment"].tolist() == segments.labels.tolist()


def test_the_stratified_schools_stand_for_all_schools(shared):
    folder = shared / "data" / "real" / "surveys"
    sample, population = (cl.read(folder / f"api_{name}.csv.gz") for name in ("strat", "population"))
    features = ["api00", "meals", "ell", "enroll"]
    segments = cl.Study(sample, features=features, row_weight="pw").segment(3, "kmeans")
    truth = segments.model.assign(population)["segment"].value_counts(normalize=True).sort_index()
    weighted, counted = ((own - truth).abs().max() for own in (segments.solution.profile.shares, segments.sizes / 200))
    assert weighted < 0.05 < 0.1 < counted


def test_a_survey_weight_gives_the_planted_shares(shared):
    segments = cl.Study(shared / "cases" / "survey_weight.csv", row_weight="survey_weight").segment()
    assert segments.solution.profile.shares.round(2).tolist() == [0.62, 0.26, 0.12]
    assert segments.verdict().kind == "natural"
