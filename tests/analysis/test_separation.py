"""Each part of the separation score, against the formula in docs/verdict.md worked out by other means."""

from math import log, log10, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles

import clusterlab as cl
from clusterlab.analysis.borders import Border, Dequantised, NeighbourGraph, complete_rows, dequantise
from clusterlab.analysis.separation import Separation, Valley, dip_evidence, link_evidence, separation, weigh


def binomial_evidence(valley, crest, chance):
    p = min(stats.binom.cdf(v, v + c, 0.7 / 1.7) for v, c in zip(valley, crest, strict=True))
    return (stats.norm.isf(p) - chance) / 1.5


def border(pair, valley=100, crest=100, links=1.0):
    """The same counts at every width and in every neighbourhood, with so many links inside that 0.4 is the bar."""
    return Border(pair, np.full(3, valley), np.full(3, crest), np.full(3, links), np.full(3, 10_000), ())


def judged(borders, shares, *, sought=False, pooled=False):
    return weigh(borders, np.array(shares), sought, pooled)


def blobs(sizes, apart=30):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(labels), 2)) + np.outer(labels, [apart, 0]), labels


def separated(X, labels, *, sought=False):
    return separation(NeighbourGraph(Dequantised(X)), labels, sought=sought)


def view_of(table, **options):
    return cl.Study(pd.DataFrame(table), features=list(table), **options).context.view


def coordinate(view, X, name):
    return X[:, list(view.preparation.sources).index(name)]


@pytest.mark.parametrize("chance", [1.25, 3.0])
@pytest.mark.parametrize(
    ("valley", "crest"),
    [
        ([2, 30, 60], [25, 50, 70]),
        ([20, 10, 60], [25, 50, 70]),
        ([20, 40, 25], [25, 50, 70]),
        ([0, 0, 0], [1, 2, 3]),
        ([90, 90, 90], [80, 80, 80]),
    ],
)
def test_dip_evidence_is_a_binomial_test_at_the_most_telling_width(valley, crest, chance):
    found = dip_evidence(np.array(valley), np.array(crest), chance)
    assert found == pytest.approx(binomial_evidence(valley, crest, chance))


def test_dip_evidence_is_finite_at_both_extremes():
    found = dip_evidence(np.array([[0] * 3, [5000] * 3]), np.array([[5000] * 3, [0] * 3]), 0)
    assert found == pytest.approx(np.array([1, -1]) * stats.norm.isf(1e-12) / 1.5, rel=1e-4)


@pytest.mark.parametrize(
    ("links", "inside", "expected"),
    [
        ([10**-0.4] * 3, [10_000] * 3, 0),
        ([1, 10**-0.55, 1], [10_000] * 3, 1),
        ([1, 1, 1], [10_000] * 3, -0.4 / 0.15),
        ([0.01, 1, 1], [39, 10_000, 10_000], (2 - 35 / sqrt(40 * 10)) / 0.15),
        ([1, 1, 0.2], [0, 0, 39], (log10(5) - 35 / sqrt(40 * 40)) / 0.15),
    ],
)
def test_link_evidence_asks_for_a_larger_fall_where_links_are_few(links, inside, expected):
    assert link_evidence(np.array(links), np.array(inside)) == pytest.approx(expected, abs=1e-9)


def test_links_are_counted_between_mutual_neighbours():
    X, labels = blobs([120, 80], apart=3)
    distances = cdist(X, X)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    a, b = (np.flatnonzero(labels == own) for own in (0, 1))

    def mutual(n):
        return np.maximum(ranks, ranks.T) <= n

    def inside(rows, n):
        order = rows[np.argsort(np.linalg.svd(X[rows] - X[rows].mean(axis=0))[0][:, 0])]
        return mutual(n)[np.ix_(*np.split(order, 2))].sum()

    cuts = {n: min(inside(a, n), inside(b, n)) for n in (10, 20, 40)}
    ratios = []
    for n, cut in cuts.items():
        radius = max(np.quantile(np.sort(distances[rows])[:, n], 0.5, method="lower") for rows in (a, b))
        across = (mutual(n) & (distances <= 1.3 * radius))[np.ix_(a, b)].sum()
        expected = max(cut, mutual(40)[np.ix_(a, b)].sum() * min(cut / (cuts[40] + 1), n / 40))
        ratios.append((across + n / 40) / (expected + n / 40))

    [found] = NeighbourGraph(Dequantised(X)).borders(labels)
    assert found.inside == pytest.approx(list(cuts.values()), rel=0.01)
    assert found.links == pytest.approx(ratios, rel=0.02)


def test_bands_hold_what_the_density_of_two_normal_groups_puts_there():
    bell = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    X, labels = np.concatenate([bell - 2, bell + 2])[:, None], np.repeat([0, 1], 1000)

    def rows(place, width):
        return sum(1000 * np.ptp(stats.norm.cdf([place - width / 2, place + width / 2], mean)) for mean in (-2, 2))

    [found] = NeighbourGraph(Dequantised(X)).borders(labels)
    assert found.valley == pytest.approx([rows(0, width) for width in (0.5, 1, 1.5)], abs=3)
    assert found.crest == pytest.approx([rows(2, width) for width in (0.5, 1, 1.5)], abs=3)


def test_a_border_takes_the_stronger_evidence_between_minus_one_and_one():
    def evidence(**counts):
        return judged([border((0, 1), **counts)], [0.5, 0.5])[0].evidence

    assert evidence(valley=20, crest=48) == pytest.approx(binomial_evidence([20], [48], 1.25))
    assert evidence(links=10**-0.475) == pytest.approx(0.5)
    assert (evidence(), evidence(valley=0), evidence(links=0.001)) == (-1, 1, 1)


def test_an_algorithm_that_seeks_valleys_must_clear_a_higher_bar():
    [found] = judged([border((0, 1), 20, 48)], [0.5, 0.5], sought=True)
    assert found.evidence == pytest.approx(binomial_evidence([20], [48], 3))
    assert not found.real


@pytest.mark.parametrize(
    ("valley", "links", "expected"), [(4, 1, 4.5 / 100.5), (100, 0.1, 0.1), (100, 0.5, 1), (150, 1, 1)]
)
def test_fullness_follows_the_links_only_if_they_show_a_valley(valley, links, expected):
    assert judged([border((0, 1), valley, links=links)], [0.5, 0.5])[0].fullness == pytest.approx(expected)


def test_the_weakest_borders_that_connect_the_clusters_share_out_their_entropy():
    shares = [0.5, 0.3, 0.2]
    found = judged([border((0, 1), 0), border((0, 2), 20, 48), border((1, 2))], shares)
    assert [valley.pair for valley in found] == [(1, 2), (0, 2)]
    assert [valley.weight for valley in found] == pytest.approx([0.5 * stats.entropy([0.3, 0.2]), log(2)])
    assert sum(valley.weight for valley in found) == pytest.approx(stats.entropy(shares))


def test_of_equally_sure_borders_the_fuller_is_the_weaker():
    found = judged([border((0, 1), 0), border((0, 2), 5), border((1, 2), 10)], [1 / 3] * 3)
    assert [valley.pair for valley in found] == [(1, 2), (0, 2)]


@pytest.mark.parametrize(
    ("evidence", "fullness", "weight", "expected"),
    [
        (1, 0, 0.6, 0.6),
        (1, 0.25, 0.6, 0.45),
        (0.5, 0.25, 0.6, 0.2),
        (1, 0, 0.001, 0.05),
        (0, 0.25, 0.6, -0.05),
        (-1, 0.25, 0.6, -0.7),
        (-1, 1, 0.001, -0.101),
    ],
)
def test_a_valley_earns_its_weight_and_another_border_pays_it(evidence, fullness, weight, expected):
    assert Valley((0, 1), evidence, fullness, (), weight).worth == pytest.approx(expected)


def test_score_extent_and_share_add_up_the_borders():
    found = Separation(
        (Valley((0, 1), -1, 1, (), 0.2), Valley((1, 2), 0.5, 0.25, (), 0.6), Valley((2, 3), 1, 0, (), 0.2))
    )
    assert (found.score, found.real, found.extent, found.share) == pytest.approx((-0.3 + 0.2 + 0.2, 2, 0.8, 0.8))


def test_pooling_tests_doubtful_dips_together_and_leaves_the_other_borders_alone():
    borders = [border((0, 1), 3, 10, 0.45), border((1, 2), 2, 11, 0.45), border((2, 3), 5, 6, 0.45), border((3, 4), 0)]
    alone, pooled = (
        {valley.pair: valley.evidence for valley in judged(borders, [0.2] * 5, pooled=pool)} for pool in (False, True)
    )
    together = binomial_evidence([3 + 2 + 5], [10 + 11 + 6], 1.25)
    assert alone[0, 1] < together < alone[1, 2]
    assert pooled == pytest.approx(alone | {(0, 1): together})


@pytest.mark.parametrize(("links", "real"), [(0.45, True), (0.55, False)])
def test_dips_are_pooled_only_if_the_links_are_halved(links, real):
    borders = [border((own, own + 1), 3, 9, links) for own in range(3)]
    assert not any(valley.real for valley in judged(borders, [0.25] * 4))
    assert [valley.real for valley in judged(borders, [0.25] * 4, pooled=True)] == [real] * 3


@pytest.mark.parametrize("k", [2, 3, 5, 8])
def test_equal_and_well_separated_groups_score_about_log_k(k):
    found = separated(*blobs([200] * k))
    assert (found.real, found.extent, found.share) == pytest.approx((k - 1, log(k), 1))
    assert 0.95 * log(k) < found.score <= log(k)


def test_a_cut_through_one_blob_scores_below_zero():
    X, _ = blobs([1000])
    found = separated(X, (X[:, 0] > np.median(X[:, 0])).astype(int))
    assert (found.score, found.real, found.share) == pytest.approx((-log(2) - 0.1, 0, 0))


def test_the_finest_clustering_that_follows_the_valleys_scores_best():
    X, labels = blobs([300] * 3)
    coarser, finer = labels.clip(max=1), np.where((labels == 0) & (X[:, 1] > 0), 3, labels)
    assert separated(X, labels).score > max(separated(X, coarser).score, separated(X, finer).score)


def test_links_see_the_valley_between_two_rings():
    X, labels = make_circles(1000, noise=0.04, factor=0.4, random_state=0)
    [found] = NeighbourGraph(Dequantised(X)).borders(labels)
    assert (found.valley == found.crest).all()
    assert separated(X, labels, sought=True).valleys[0].evidence == 1


def test_noise_rows_do_not_pass_for_a_valley():
    X, _ = blobs([1000])
    labels = np.where(abs(X[:, 0]) < 0.4, -1, X[:, 0] > 0)
    assert separated(X[labels >= 0], labels[labels >= 0]).score > 0 > separated(X, labels).score


def test_noise_rows_add_no_weight_and_clusters_keep_their_numbers():
    X, labels = blobs([200, 200])
    [found] = separated(X, np.where(np.arange(400) % 4 == 0, -1, 3 + 4 * labels)).valleys
    assert found.pair == (3, 7)
    assert found.weight == pytest.approx(0.75 * log(2))


@pytest.mark.parametrize("labels", [[-1, -1], [0, 0], [0, -1]])
def test_fewer_than_two_clusters_score_nothing(labels):
    found = separated(blobs([50, 50])[0], np.repeat(labels, 50))
    assert (found.valleys, found.score, found.extent, found.share) == ((), 0, 0, 0)


def test_a_rating_is_spread_evenly_over_its_step_and_a_measurement_is_left_alone():
    rng = np.random.default_rng(1)
    view = view_of({"rating": np.tile([1, 2, 3, 4, 5], 200), "height": rng.normal(size=1000)}, prepare=False)
    found = dequantise(view)
    rating, height = (coordinate(view, found.X - view.points.X, name) for name in ("rating", "height"))
    assert stats.kstest(rating - rating.mean(), stats.uniform(-0.5, 1).cdf).pvalue > 0.01
    assert np.ptp(rating) <= 1
    assert np.ptp(height) == pytest.approx(0, abs=1e-9)
    assert [(column.name, column.pile) for column in found.discrete] == [("rating", False)]


def test_the_space_between_two_ratings_is_no_valley():
    rng = np.random.default_rng(1)
    view = view_of({"rating": np.tile(range(6), 200), "height": rng.normal(0, 0.3, 1200)}, prepare=False)
    labels = (view.dataset.table["rating"] > 2).to_numpy(int)
    assert separated(np.array(view.points.X, float), labels).score > 0
    assert separation(NeighbourGraph(dequantise(view)), labels, sought=False).score < 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pile_at_one_end_becomes_a_half_normal_tail(sign):
    rng = np.random.default_rng(1)
    rest = rng.normal(10, 1, 700)
    view = view_of({"spend": sign * np.append(np.zeros(300), rest), "age": rng.normal(size=1000)}, prepare=False)
    found = dequantise(view)
    before, after = (sign * coordinate(view, X, "spend") for X in (view.points.X, found.X))
    pile = before == 0
    tail = np.quantile(after[~pile], 0.25) - after[pile]
    assert tail.min() >= 0
    assert stats.kstest(tail, stats.halfnorm(scale=2 * rest.std() * 300 / 700).cdf).pvalue > 0.01
    [column] = found.discrete
    assert column.name == "spend"
    assert (column.levels.astype(bool) == pile).all()


@pytest.mark.parametrize(("shift", "real"), [(0, False), (12, True)])
def test_a_border_that_a_flag_draws_is_judged_on_the_other_columns(shift, real):
    rng, flag = np.random.default_rng(1), np.tile([0, 1], 300)
    view = view_of({"member": flag, "x": rng.normal(shift * flag), "y": rng.normal(size=600)})
    labels = pd.factorize(view.dataset.table["member"])[0]
    [found] = separation(NeighbourGraph(dequantise(view)), labels, sought=False).valleys
    assert (found.restated, found.real) == (("member",), real)


def test_a_wide_table_is_read_in_its_first_twenty_principal_components():
    X = np.random.default_rng(1).normal(size=(200, 30))
    found = dequantise(view_of({f"x{place}": column for place, column in enumerate(X.T)}, prepare=False))
    variances = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / len(X)
    assert np.sort(found.coordinates().var(axis=0))[::-1] == pytest.approx(variances[:20], rel=1e-4)


@pytest.mark.parametrize(("missing", "kept"), [(20, 60), (30, 100)])
def test_rows_with_imputed_values_are_left_out_unless_they_are_the_majority(missing, kept):
    x, y = np.random.default_rng(1).normal(size=(2, 100))
    x[:missing] = y[-missing:] = np.nan
    assert len(complete_rows(view_of({"x": x, "y": y}))) == kept
