"""Whatever the report says of a segment must be true of the data, as a sceptic would recompute it."""

import re

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.text import personas

NUMBER = r"−?[\d,]+(?:\.\d+)?"
COLUMNS = ["income", "visits", "balance", "refunds", "rating", "age"]


def value(figure):
    return float(figure.replace(",", "").replace("−", "-"))


def awkward_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(40, 500))
    z = rng.normal(size=(rows, 7)) + 2 * rng.normal(size=(4, 7))[rng.integers(4, size=rows)]
    table = pd.DataFrame(
        {
            "income": np.exp(9 + 0.6 * z[:, 0]),
            "visits": rng.poisson(np.exp(1 + 0.4 * z[:, 1])),
            "balance": z[:, 2] * 10.0 ** rng.integers(-2, 5),
            "refunds": np.maximum(z[:, 3] - 0.5, 0) ** 2,
            "rating": np.clip(np.rint(3 + z[:, 4] / 2), 1, 5),
            "age": np.rint(45 + 5 * z[:, 5]),
            "plan": np.where(z[:, 6] > 0.5, "gold", np.where(z[:, 6] > -1, "silver", "basic")),
        }
    )
    table.loc[rng.random(rows) < 0.05, "balance"] = np.nan
    table.loc[0, "income"] *= 500
    return table, [*rng.choice(COLUMNS, rng.integers(2, 7), replace=False), *["plan"] * (seed % 2)]


def check_direction(word, own, everyone):
    sign = 1 if word in ("high", "higher", "older") else -1
    assert sign * own.mean() > sign * everyone.mean()
    assert sign * own.median() >= sign * everyone.median()


@pytest.mark.parametrize("seed", range(30))
def test_every_claim_about_a_segment_is_true(seed):
    table, features = awkward_table(seed)
    segments = cl.Study(table, features=features, value="income").segment(k=2 + seed % 8, algorithm="kmeans")
    profile, labels, names = segments.profile(), segments.labels, segments.names
    assert len({name.casefold() for name in names.values()}) == segments.k
    claims, cards = 0, profile.cards().blocks
    for number, name in names.items():
        own, sentence = table[labels == number], profile.sentences[number].lower()
        assert sentence.endswith(".") and sentence.count("(") == sentence.count(")")
        asked = " ".join(
            personas.questions(segments.solution.profile, segments.solution.vocabulary, number, names, "income")
        )
        ours = " ".join([name.lower(), sentence, re.sub("“.*?”", "", asked).lower()])
        for word, column in re.findall(r"\b(high|low|higher|lower) (\w+)", ours):
            if column in COLUMNS:
                check_direction(word, own[column], table[column])
                claims += 1
        for word in re.findall("younger|older", name.lower()):
            check_direction(word, own["age"], table["age"])
        for column in set(re.findall(r"\bno (\w+)", name.lower())) & set(COLUMNS):
            assert (own[column].dropna() == 0).all()
        for column, word, figure in re.findall(rf"(\w+) \((typically |averaging )?({NUMBER})\)", sentence):
            assert value(figure) == pytest.approx(
                own[column].agg("mean" if word == "averaging " else "median"),
                rel=0.05 if word == "averaging " else 0.006,
            )
            claims += 1
        for side, column in re.findall(r"(above|below)-median (\w+)", sentence):
            assert np.sign(own[column].median() - table[column].median()) == (1 if side == "above" else -1)
        for low, high in re.findall(r"mostly aged (\d+)–(\d+)", sentence):
            assert own["age"].between(int(low), int(high)).mean() >= 0.8
        for word, count in re.findall(r"(higher|lower) on (?:all )?(\d)", sentence):
            gaps = own[COLUMNS].mean() - table[COLUMNS].mean()
            assert (gaps > 0 if word == "higher" else gaps < 0).sum() >= int(count)
        for line in next(card for card in cards if card.segment == number).ranges:
            for rows, span in ((own, line.own), (table, line.everyone)):
                ends = [value(end) for end in re.findall(NUMBER, span)]
                values = rows[line.label.lower()].dropna().map("{:.12g}".format).astype(float)  # a lone value's digits
                assert values.between(ends[0], ends[-1]).mean() >= 0.8
        for level, share in re.findall(r"plan: (\w+) \((\d+)%", sentence):
            assert abs(100 * (own["plan"] == level).mean() - int(share)) <= 0.5 + 1e-9
            assert (own["plan"] == level).mean() > (table["plan"] == level).mean()
        for rows, worth in re.findall(r"These ([\d.]+)% of records bring ([\d.]+)% of income", asked):
            assert abs(100 * len(own) / len(table) - float(rows)) <= 0.5 + 1e-9
            total = table["income"][labels.map(segments.sizes) >= 5].sum()
            assert abs(100 * own["income"].sum() / total - float(worth)) <= 0.5 + 1e-9
        for column, here, overall in re.findall(rf"(\w+) averages ({NUMBER}) here against ({NUMBER})", asked):
            means = [own[column.lower()].mean(), table[column.lower()].mean()]
            assert [value(here), value(overall)] == pytest.approx(means, rel=0.006)
        for other, column, here, there in re.findall(
            rf"“([^“”]*)”, differs most in (\w+) \(typically ({NUMBER}) against ({NUMBER})", asked
        ):
            theirs = table[segments.table["segment_name"] == other]
            assert [value(here), value(there)] == pytest.approx(
                [own[column].median(), theirs[column].median()], rel=0.006
            )
    assert claims >= 2


def test_columns_unrelated_to_the_segments_get_no_traits(shoppers):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(shoppers), 30))).add_prefix("noise")
    segments = cl.Study(shoppers.join(noise), describe=list(noise)).segment(k=5, algorithm="kmeans")
    table = segments.profile().table
    assert (table[table["column"].isin(list(noise))]["direction"] != 0).mean() < 0.02


def test_profiles_use_the_untouched_values(study, shoppers):
    segments = study.segment()
    means = segments.profile().table.query("column == 'annual_income'").set_index("segment")["mean"]
    assert means.tolist() == pytest.approx(shoppers["annual_income"].groupby(segments.labels).mean().tolist())


GROUP = np.repeat([0, 1, 2], [90, 60, 50])
NOISE = np.random.default_rng(0).normal(size=(3, len(GROUP)))


def three(table, **options):
    return cl.Study(pd.DataFrame(table), **options).segment(k=3, algorithm="kmeans")


def test_an_answer_that_several_questions_share_is_named_with_its_question():
    answers = np.array(["Disagree", "Neutral", "Agree"])
    segments = three({"I like to shop online": answers[GROUP], "I look for low prices": answers[GROUP - 1]})
    assert all(re.match("I .*: (Disagree|Neutral|Agree)$", name) for name in segments.names.values())
    assert segments.profile().sentences[0] == (
        "I look for low prices: Agree (100%), I like to shop online: Disagree (100%)."
    )


def test_figures_have_the_digits_that_tell_segments_apart():
    sentences = three({"pressure": 101_300.3 + 10 * GROUP + NOISE[0] / 9}).profile().sentences
    assert [re.search(NUMBER, sentences[number])[0] for number in range(3)] == ["101,300", "101,310", "101,320"]


def test_years_are_earlier_and_later():
    names = three(
        {"year_built": 1920 + 40 * GROUP + np.rint(3 * NOISE[0]), "area": 90 + NOISE[1] / 9 + 9 * (GROUP == 1)}
    ).names
    assert "earlier year built" in names[0].lower() and "latest year built" in names[2].lower()


@pytest.mark.parametrize("use", ["features", "describe"])
def test_a_code_is_counted_apart_and_never_described_as_an_amount(use):
    days = np.where(GROUP == 0, 999, np.rint(20 * GROUP + 4 * NOISE[0]))
    table = {"days": days, "spend": 50 + 20 * GROUP + NOISE[1], "visits": 9 + 6 * GROUP + NOISE[2]}
    profile = three(table, **{use: list(table) if use == "features" else ["days"]}).profile()
    lines = profile.table.query("column == 'days'")
    assert lines["mean"].tolist() == pytest.approx([days[GROUP == 1].mean(), days[GROUP == 2].mean()])
    assert lines["direction"].tolist() == [-1, 1]
    assert "Days coded 999 (100% against 45% of all)" in profile.cards()._repr_html_()
    assert ("Days is coded 999, not measured, for 100%." in profile.sentences[0]) == (use == "features")
    assert "<img" in profile.heatmap()._repr_html_() + profile.against_total()._repr_html_()


def test_a_date_that_builds_the_segments_describes_them(tmp_path):
    joined = pd.Timestamp("2015") + pd.to_timedelta(1500 * GROUP + np.arange(len(GROUP)) % 3, "D")
    segments = three({"joined": joined, "spend": 99 + NOISE[0] + 50 * (GROUP == 1)}, features=["joined", "spend"])
    assert "Joined earlier" in segments.names[0] and "Joined latest" in segments.names[2]
    assert "Joined earlier (typically 2015-01-02)" in segments.profile().sentences[0]
    assert "2015-01-01 to 2015-01-03" in segments.profile().cards()._repr_html_()
    segments.to_excel(tmp_path / "book.xlsx")
    sheet = pd.read_excel(tmp_path / "book.xlsx", "Profiles", header=3, index_col=0, engine="openpyxl")
    assert sheet.loc["Joined"].iloc[0] == pd.Timestamp("2015-01-02")


def test_shares_of_a_total_that_losses_nearly_cancel_are_withheld():
    study = cl.Study(pd.DataFrame({"profit": np.array([100, -200, 80])[GROUP] + NOISE[0]}), value="profit", k=3)
    segments = study.segment(algorithm="kmeans")
    assert "of profit" not in segments.profile().cards()._repr_html_()
    assert "shares would mislead" in study.summary(segments).next_steps()._repr_html_()


def test_flags_are_yes_and_no():
    profile = three({"buys_milk": 1 * (GROUP == 0), "buys_beer": 1 * (GROUP == 1)}).profile()
    assert profile.sentences[0] == "Buys milk (100%), buys beer: no (100%)."
    assert not re.search(r"\([01]: ", profile.cards()._repr_html_())


def test_a_level_that_is_empty_text_is_not_taken_for_a_number():
    table = cl.datasets.shoppers(300)
    table["channel"] = pd.Categorical(table["channel"].replace("Online", ""))
    segments = cl.Study(table, features=["age", "visits", "channel"]).segment(k=4, algorithm="kmeans")
    assert segments.profile().table["segment"].nunique() == len(set(segments.names.values())) == 4
