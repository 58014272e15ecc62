"""Every figure is worked out again from the raw table and `segments.labels`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import clusterlab as cl
from clusterlab.core.wording import percent
from clusterlab.render.blocks import Card, Chart, Gains

RNG = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 2], [300, 200, 100])
TABLE = pd.DataFrame(RNG.normal(size=(600, 3)) + 9 * np.eye(3)[GROUP]).add_prefix("x")
EVENT = RNG.random(600) < np.array([0.1, 0.25, 0.6])[GROUP]
REVENUE = RNG.gamma(4, 10 + 10 * GROUP).round(2)


def segmented(columns, **options):
    table = TABLE.assign(**columns)
    study = cl.Study(table, features=list(TABLE), k=3, algorithms="kmeans", **options)
    return study, study.segment().rename(dict(enumerate("ABC")))


def first_screen(study, segments):
    return study.summary(segments)._repr_html_()


def block(exhibit, kind):
    return [own for own in exhibit.blocks if isinstance(own, kind)]


def test_a_rate_has_wilsons_interval_its_index_and_the_value_at_stake():
    known = RNG.random(600) > 0.1
    churn = pd.Series(np.where(EVENT, "Yes", "No")).where(known)
    study, segments = segmented({"Churn": churn, "revenue": REVENUE}, outcome="Churn", value="revenue")
    table = segments.outcomes().table
    assert list(table) == ["segment", "outcome", "rows", "mean", "low", "high", "index", "value"]
    assert table["segment"].tolist() == [0, 1, 2]
    for line in table.to_dict("records"):
        own = known & (segments.labels == line["segment"]).to_numpy()
        low, high = stats.binomtest(int(EVENT[own].sum()), int(own.sum())).proportion_ci(method="wilson")
        mean = EVENT[own].mean()
        expected = [own.sum(), mean, low, high, 100 * mean / EVENT[known].mean(), REVENUE[own & EVENT].sum()]
        assert list(line.values())[2:] == pytest.approx(expected)
    assert f"leave out {(~known).sum()} records with no churn recorded" in first_screen(study, segments)
    assert segments.shares.to_dict() == pytest.approx(segments.labels.value_counts(normalize=True).to_dict())


@pytest.mark.parametrize("offset", [0, 1e10, -100])
def test_a_number_has_students_interval_however_large_its_mean(offset):
    values = pd.Series(REVENUE + offset).mask(np.arange(600) % 7 == 0)
    _, segments = segmented({"profit": values}, outcome="profit")
    for line in segments.outcomes().table.to_dict("records"):
        own = values[segments.labels == line["segment"]].dropna()
        half = stats.t.ppf(0.975, len(own) - 1) * own.sem()
        assert (line["rows"], line["mean"]) == pytest.approx((len(own), own.mean()))
        assert (line["mean"] - line["low"], line["high"] - line["mean"]) == pytest.approx((half, half), rel=1e-4)
        assert line["index"] == pytest.approx(100 * own.mean() / values.mean() if offset >= 0 else np.nan, nan_ok=True)


@pytest.mark.parametrize(
    ("event", "other"),
    [(1, 0), (True, False), ("Y", "N"), ("yes", "NO"), ("ja", "nein"), ("oui", "non"), ("bad", "good"),
     ("Attrited Customer", "Existing Customer"), ("Churned", "Not churned"), ("bought", "never bought")],
)  # fmt: skip
def test_the_event_is_found_in_any_spelling_even_if_it_is_the_commoner(event, other):
    _, segments = segmented({"result": [other if own else event for own in EVENT]}, outcome="result")
    assert segments.outcomes().table["mean"].tolist() == pytest.approx(pd.Series(~EVENT).groupby(GROUP).mean())


def test_where_the_words_do_not_say_the_rarer_level_is_the_event_and_is_named():
    study, segments = segmented({"income": np.where(EVENT, ">50K", "<=50K")}, outcome="income")
    assert segments.outcomes().events == {"income": ">50K"}
    assert "Rate of “Income: &gt;50K”" in first_screen(study, segments)


def test_an_outcome_of_several_levels_has_a_rate_for_each_and_rare_ones_stay_off_the_page():
    status = np.where(EVENT, "Churned", RNG.choice(["Stayed", "Joined"], 600)).astype(object)
    status[:2] = "Ms Smith"
    study, segments = segmented({"status": status}, outcome="status")
    rates = segments.outcomes().table.pivot_table("mean", "segment", "outcome")
    expected = pd.crosstab(segments.labels, status, normalize="index").add_prefix("status: ")
    assert rates.to_numpy() == pytest.approx(expected[rates.columns].to_numpy())
    assert study.summary(segments).answer().heading.endswith("of those who left")
    assert "Smith" not in first_screen(study, segments)


def test_the_first_screen_the_cards_and_the_gains_chart_give_the_same_true_shares():
    study, segments = segmented({"churned": EVENT, "revenue": REVENUE}, value="revenue")  # known by its name
    lost = pd.Series(REVENUE * EVENT).groupby(GROUP).sum() / REVENUE[EVENT].sum()
    answer = study.summary(segments).answer()
    assert answer.heading == f"“C” holds 17% of records and {percent(lost[2])} of lost revenue"
    bars, cards = block(answer, Chart)[0].bars, block(segments.profile().cards(), Card)
    assert [bar.segment for bar in bars] == [card.segment for card in cards] == [2, 1, 0]
    for bar, card in zip(bars, cards, strict=True):
        assert [bar.outcome] == card.outcomes
        assert "hurned" not in " ".join(card.questions)
        assert (bar.outcome.mean, bar.outcome.stake) == pytest.approx(
            (EVENT[bar.segment == GROUP].mean(), lost[bar.segment])
        )
    (gains,) = block(segments.outcomes().gains(), Gains)
    left = [EVENT[least <= GROUP].sum() / EVENT.sum() for least in (2, 1, 0)]
    assert gains.reach == pytest.approx([1 / 6, 1 / 2, 1])
    assert gains.curves == {"those who left": pytest.approx(left), "lost revenue": pytest.approx(lost[::-1].cumsum())}
    assert gains.draw().lines[1].get_ydata() == pytest.approx([0, *left])


@pytest.mark.parametrize(
    ("outcome", "value"), [("churned", "balance"), ("churned", "total_charges"), ("converted", "revenue")]
)
def test_only_the_income_of_those_who_left_is_called_lost(outcome, value):
    assert "lost" not in first_screen(*segmented({outcome: EVENT, value: REVENUE}, value=value))


def test_segments_that_do_not_differ_are_said_not_to_and_get_no_gains_chart():
    study, segments = segmented({"churned": np.arange(600) % 4 == 0})
    assert "do not differ in churn rate by more than chance" in first_screen(study, segments)
    assert not segments.outcomes().gains().blocks


@pytest.mark.parametrize(
    "leak",
    [
        np.where(EVENT, RNG.choice(["price", "moved"], 600), None),
        np.where(EVENT, RNG.normal(size=600), np.nan),
        np.where(EVENT, 0, REVENUE),
        RNG.normal(size=600) + 6 * EVENT,
    ],
)
def test_a_column_that_gives_the_outcome_away_is_warned_of(leak):
    study, segments = segmented({"churned": EVENT, "trace": leak, "revenue": REVENUE})
    assert [own.title for own in segments.outcomes().cautions()] == ["Trace all but gives away churned"]
    assert "all but gives away" in first_screen(study, segments)


def test_an_outcome_that_is_absent_or_cannot_be_compared_is_explained():
    with pytest.raises(cl.ClusterlabError, match="no outcome"):
        segmented({"height": REVENUE}, describe="height")[1].outcomes()
    study, segments = segmented({"churned": "No"}, outcome="churned")
    assert segments.outcomes().table.empty
    assert "cannot be compared on churned" in first_screen(study, segments)


def test_a_segment_whose_outcome_is_unknown_has_no_rate_and_is_warned_of():
    study, segments = segmented({"churned": pd.Series(1.0 * EVENT).mask(GROUP == 2)})
    assert segments.outcomes().table["mean"].isna().tolist() == [False, False, True]
    assert "known far less often in “C”" in first_screen(study, segments)


@pytest.mark.parametrize(("name", "least", "shared"), [("visits", 0, True), ("nps", 0, False), ("q7", 1, False)])
def test_counts_are_shared_out_and_ratings_are_not(name, least, shared):
    values = np.clip(np.random.default_rng(0).poisson(1 + 2 * GROUP), least, 10)
    study, segments = segmented({name: values}, outcome=name)
    share = f"{percent(values[GROUP == 2].sum() / values.sum())} of all {name}"
    assert (share in first_screen(study, segments)) == shared


def test_merged_segments_pool_their_rows():
    _, segments = segmented({"churned": EVENT})
    assert segments.merge([1, 2]).outcomes().table["mean"].tolist() == pytest.approx(
        [EVENT[GROUP == 0].mean(), EVENT[GROUP > 0].mean()]
    )
