"""Other answers than the recommended one: candidates, views, size limits and more than twelve groups."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl


def blobs(sizes, centres):
    group = np.repeat(range(len(sizes)), sizes)
    return pd.DataFrame(np.random.default_rng(0).normal(np.array(centres)[group]), columns=["x", "y"]), group


def shares(segments):
    return segments.sizes / segments.sizes.sum()


@pytest.fixture(scope="module")
def uneven():
    return blobs([300, 80, 20], [(0, 0), (12, 0), (0, 12)])[0]


@pytest.fixture(scope="module", params=["shoppers", "subscribers", "uneven"])
def default(request):
    return cl.Study(request.getfixturevalue(request.param), k="2-6")


def test_the_table_describes_each_candidate_and_the_first_is_the_recommendation(default):
    found = default.candidates()
    table, first = found.table, default.segment()
    assert len(found) == len(table) == 3 and found[0].table.equals(first.table)
    assert found[-1].labels.equals(found[2].labels)
    assert table["why_not"].astype(bool).tolist() == [False, True, True]
    assert (table["agreement"][1:] < 0.95).all()
    for row, segments in zip(table.itertuples(), found, strict=True):
        stability = np.array(list(segments.stability.values()))
        assert (row.algorithm, row.k, row.stable) == (segments.algorithm, segments.k, (stability >= 0.75).sum())
        assert (row.smallest, row.largest) == pytest.approx((shares(segments).min(), shares(segments).max()))
        assert row.stability == stability.min()
        assert row.agreement == pytest.approx(adjusted_rand_score(first.labels, segments.labels))


def test_each_code_gives_those_very_segments_in_a_new_study(default):
    found, fresh = default.candidates(), cl.Study(default.context.source.rows, k="2-6")
    for code, segments in zip(found.table["code"], found, strict=True):
        assert eval(code, {"study": fresh}).table.equals(segments.table)


def test_a_candidate_is_renamed_reported_and_reopened(study, tmp_path):
    rival = study.candidates()[1].rename({0: "Ours"})
    page = study.report(tmp_path / "out", rival, template="summary")
    summary = json.loads(page.with_name("summary.json").read_text("utf-8"))
    assert (summary["k"], summary["segments"][0]["name"]) == (rival.k, "Ours")
    assert cl.Study.open(page.parent).segment().table.equals(rival.table)
    assert study.candidates()[1].names[0] != "Ours"


@pytest.mark.parametrize(
    ("view", "options"),
    [("main", {"prepare": {"scale": "standard"}}), ("ranks", {"prepare": {"scale": "rank"}}), ("numbers", {})],
)
def test_a_view_is_what_the_settings_would_give(subscribers, view, options):
    segments = cl.Study(subscribers).segment(4, "kmeans", view=view)
    table = subscribers.select_dtypes("number") if view == "numbers" else subscribers
    same = cl.Study(table, **options).segment(4, "kmeans", view="main")
    assert segments.model.view == view and adjusted_rand_score(segments.labels, same.labels) == 1


@pytest.mark.parametrize("view", ["main", "numbers", "ranks", "levels"])
def test_a_view_alone_is_kept_to(study, view):
    segments = study.segment(view=view)
    assert segments.model.view == view and (segments.algorithm == "lca") == (view == "levels")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "rank"}, "Did you mean 'ranks'"),
        ({"view": ["ranks"]}, "Name one view"),
        ({"view": "numbers"}, "No number builds"),
        ({"view": "levels", "algorithm": "ward"}, "Ward linkage cannot be fitted to the view 'levels'"),
        ({"view": "ranks", "algorithm": "lca"}, "cannot be fitted to the view 'ranks'"),
    ],
)
def test_a_view_that_cannot_be_had_is_explained(subscribers, options, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        cl.Study(subscribers.select_dtypes(exclude="number")).segment(**options)


def test_the_users_size_limits_overrule_natural_groups(uneven):
    assert cl.Study(uneven, k="2-8").segment().sizes.tolist() == [300, 80, 20]
    assert shares(cl.Study(uneven, k="2-8", min_share=0.1).segment()).min() >= 0.1
    assert shares(cl.Study(uneven, k="2-8", max_share=0.3).segment()).max() <= 0.3


def test_the_checks_share_the_size_limits(uneven):
    def statuses(**limits):
        found = {own.code: own.status for own in cl.Study(uneven, **limits).segment(3, "ward").verdict().checks}
        return found["segment_too_small"], found["segment_too_large"]

    assert statuses() == ("passed", "advice")
    assert statuses(min_share=0.06, max_share=0.8) == ("advice", "passed")


def test_two_stage_shares_the_size_limits_unless_it_is_given_its_own(uneven):
    study = cl.Study(uneven, min_share=0.02, max_share=0.3)
    segments = study.segment(6, "two_stage")
    assert (segments.parameters["min_share"], segments.parameters["max_share"]) == (0.02, 0.3)
    assert shares(segments).between(0.02, 0.3).all()
    assert study.segment(6, "two_stage", max_share=0.5).parameters["max_share"] == 0.5


def test_size_limits_that_contradict_each_other_are_refused(uneven):
    with pytest.raises(cl.ClusterlabError, match="must be above min_share"):
        cl.Study(uneven, min_share=0.3, max_share=0.2)


def test_more_than_twelve_groups_are_sought_only_if_k_was_not_given():
    table, group = blobs([30] * 15, [(14 * x, 14 * y) for x in range(5) for y in range(3)])
    study = cl.Study(table)
    assert adjusted_rand_score(group, study.segment().labels) == 1
    assert study.segment(k="2-12").k <= 12 and cl.Study(table, k="2-12").segment().k <= 12
