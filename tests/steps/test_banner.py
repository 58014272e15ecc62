import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import clusterlab as cl

PRICES = "How important is this to you? Low prices"
WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def four(table, **options):
    return cl.Study(table, algorithms="kmeans", **options).segment(k=4, algorithm="kmeans")


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    table = cl.datasets.survey(700)
    table["town"] = [*rng.choice(["=Leeds", "York"], 692), *["Ely", "Rye"] * 4]
    table["distance"] = rng.normal(30 + 4 * (table["children"] == "Yes"), 6)
    return table


@pytest.fixture(scope="module")
def segments(survey):
    labels = {"children: Yes": "Has children", "distance": "How far is the shop?"}
    return four(survey, row_weight="weight", within={"ratings": "center"}, labels=labels)


def test_every_figure_is_weighted_and_of_those_who_answered(survey, segments):
    table = segments.banner().table
    assert set(table["column"]) == set(survey) - {"respondent_id", "weight"}
    for line in table.itertuples():
        rows = survey.dropna(subset=line.column)
        answers, own = rows[line.column], segments.labels[rows.index] == line.segment
        if line.measure == "share":
            answers = answers == (float(line.level) if answers.dtype == float else line.level)
        elif line.measure != "mean":
            answers = answers >= 4 if line.measure == "top two" else answers.isin(["Ely", "Rye"])
        weights = rows["weight"][own]
        value, overall = np.average(answers[own], weights=weights), np.average(answers, weights=rows["weight"])
        assert (line.value, line.overall, line.index) == pytest.approx((value, overall, 100 * value / overall))
        assert (line.rows, line.effective) == pytest.approx((own.sum(), weights.sum() ** 2 / (weights**2).sum()))
    assert set(table.query("column == 'town'")["answer"]) == {"=Leeds", "York", "Rarer answers"}


def test_letters_agree_with_scipy_and_spare_the_columns_that_built(survey):
    segments = four(survey.drop(columns="weight"), within={"ratings": "center"})
    table = segments.banner().table
    assert not table[table["builds"]]["letters"].any() and table["builds"].any()
    groups = dict(zip("ABCD", (own for _, own in survey.groupby(segments.labels)), strict=True))

    def exceeds(a, b, column):
        if column == "distance":
            return a[column].mean() > b[column].mean() and stats.ttest_ind(a[column], b[column], equal_var=False)[1]
        counts = [[(own[column] == answer).sum() for answer in ("Yes", "No")] for own in (a, b)]
        return counts[0][0] / len(a) > counts[1][0] / len(b) and stats.chi2_contingency(counts, correction=False)[1]

    lines = table.query("column == 'distance' or level == 'Yes'")
    for line in lines.itertuples():
        chances = {letter: exceeds(groups[line.letter], other, line.column) for letter, other in groups.items()}
        assert line.letters.split() == [letter for letter, p in chances.items() if p and p < 0.05 / 6]
    assert lines.groupby("column")["letters"].any().all()


def test_uneven_weights_lose_letters_and_their_unit_does_not_matter(survey):
    def letters(weights):
        table = four(survey.assign(weight=weights), row_weight="weight", within={"ratings": "center"}).banner().table
        return table["letters"].str.split().str.len().sum()

    uneven = np.random.default_rng(0).lognormal(0, 1, len(survey))
    assert letters(1024 * uneven) == letters(uneven) < letters(1000.0)


def test_an_outcome_that_guided_the_segments_gets_no_letters(survey):
    table = four(survey.drop(columns="weight"), outcome="would_switch", guided=True).banner().table
    assert not table.query("column == 'would_switch'")["letters"].any()


def test_no_figure_rests_on_under_five_rows(survey, segments):
    asked = (segments.labels > 0) | (survey.groupby(segments.labels).cumcount() < 4)
    table = four(
        survey.assign(distance=survey["distance"].where(asked)), row_weight="weight", within={"ratings": "center"}
    )
    lines = table.banner().table.query("column == 'distance'")
    assert lines["value"].isna().tolist() == lines["index"].isna().tolist() == (lines["rows"] < 5).tolist()
    assert lines["value"].isna().sum() == 1


def test_a_scale_in_words_names_its_top_two_in_the_banner_and_the_sentences(survey):
    table = survey.filter(like="important").apply(lambda item: item.map(dict(enumerate(WORDS, 1))))
    segments = four(table, within={"ratings": "center"})
    lines = segments.banner().table.query("column == @PRICES and segment == 0")
    assert lines["answer"].tolist() == [
        "Mean, from 1 (Strongly disagree) to 5",
        "Top two: Agree or Strongly agree",
        *WORDS,
    ]
    assert lines["overall"].iloc[0] == pytest.approx(survey[PRICES].mean())
    top = segments.banner().table.query("measure == 'top two'")
    for number, sentence in segments.profile().sentences.items():
        true = [
            f"{line.value:.0%} say Agree or Strongly agree on {line.column.partition('? ')[2].lower()}"
            for line in top[top["segment"] == number].itertuples()
        ]
        assert sum(claim in sentence for claim in true) == sentence.count("% say") > 0


def test_the_page_and_the_workbook_show_the_table_in_the_readers_words(survey, segments, tmp_path):
    banner = segments.banner()
    assert all(words in banner._repr_html_() for words in (PRICES, "Has children", "How far is the shop?"))
    segments.to_excel(tmp_path / "book.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx")["Banner"]
    assert not [cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"]
    shares = pd.read_excel(tmp_path / "book.xlsx", header=3, engine="openpyxl")["Weighted share"]
    assert shares.tolist() == pytest.approx(survey["weight"].groupby(segments.labels).sum() / survey["weight"].sum())
    assert segments.shares.tolist() == pytest.approx(shares.tolist())
    rows = pd.DataFrame(sheet.values).set_index(0)
    at, lines = rows.index.get_loc("Has children"), banner.table.query("answer == 'Has children'")
    assert rows.iloc[at].tolist() == pytest.approx([lines["overall"].iloc[0], *lines["value"], *lines["index"]])
    assert rows.index[at + 1 : at + 4].tolist() == ["Higher than", "Base", "Effective base"]
    assert rows.iloc[at + 1, 1:5].fillna("").tolist() == lines["letters"].tolist()
    assert rows.iloc[at + 3, 1:5].tolist() == pytest.approx(lines["effective"].tolist())
