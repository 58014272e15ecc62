"""Columns in order of time are grouped, drawn and named by shape."""

import calendar

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.data.series import Series

MONTHS = list(calendar.month_abbr)[1:]
HOURS = [f"h{hour:02}" for hour in range(24)]


def bump(length, at, width=1.5):
    return 1 + np.exp(-((((np.arange(length) - at + length / 2) % length - length / 2) / width) ** 2) / 2)


def table_of(curves, columns, rows=40):
    rng = np.random.default_rng(0)
    values = np.repeat(curves, rows, axis=0)
    return pd.DataFrame(
        values * rng.lognormal(5, 1, (len(values), 1)) * rng.normal(1, 0.04, values.shape), None, columns
    )


def names(table, k, **options):
    segments = cl.Study(table, **options).segment(k=k, algorithm="kmeans")
    return [segments.names[number] for number in segments.labels[:: len(table) // k]]


def test_sales_curves_need_no_options(shared):
    study = cl.Study(shared / "cases" / "sales_curves.csv")
    segments, truth = study.segment(), pd.read_csv(shared / "cases" / "sales_curves.truth.csv")["true_group"]
    assert set(segments.names.values()) == {"Peaks in winter", "Peaks in summer", "Rising"}
    assert adjusted_rand_score(truth, segments.labels) == 1
    assert [note.remedy for note in study.notes] == ["within={'months': 'none'}"]


@pytest.mark.parametrize(
    ("columns", "first", "last"),
    [
        ([f"W{n}" for n in range(12)], "week 0", "week 11"),
        ([f"sales_{month.lower()}" for month in MONTHS], "Jan", "Dec"),
        ([f"{month}-{year}" for year in (23, 24) for month in MONTHS], "Jan 2023", "Dec 2024"),
        ([f"{year} Q{n}" for year in (2023, 2024) for n in range(1, 5)], "2023 Q1", "2024 Q4"),
        ([f"1/{day}/20" for day in range(8, 20)], "08 Jan", "19 Jan"),
        ([f"{hour}:30" for hour in range(8, 18)], "08:30", "17:30"),
        ([str(year) for year in range(1998, 2008)], "1998", "2007"),
        (list(calendar.day_name), "Monday", "Sunday"),
    ],
)
def test_periods_are_put_in_order_whatever_the_tables(columns, first, last):
    series = Series.of(columns[::-1])
    assert series.columns == tuple(columns) and (series.labels[0], series.labels[-1]) == (first, last)


def test_a_year_may_start_in_april():
    assert Series.of(MONTHS[3:] + MONTHS[:3]).labels[-1] == "Mar"


@pytest.mark.parametrize(
    "columns",
    [
        [f"Q{n}" for n in range(1, 20)],
        [f"T{n}" for n in range(1, 8)],
        [f"Offer #: {n}" for n in range(1, 30)],
        [f"spend_{n}_days" for n in (7, 14, 30, 60, 90, 180)],
        [f"q1_{n}" for n in range(10, 20)],
        [str(n) for n in range(64)],
    ],
)
def test_other_numbered_columns_are_no_series(columns):
    assert Series.of(columns) is None


def test_shapes_are_named():
    year = [np.ones(12), np.linspace(2, 1, 12), bump(12, 3), 3 - bump(12, 7, 0.4)]
    assert names(table_of(year, MONTHS), 4) == ["Steady", "Falling", "Peaks in spring", "Dips in Aug"]
    day = [bump(24, 8), bump(24, 20), bump(24, 1)]
    assert names(table_of(day, HOURS), 3) == ["Peaks in the morning", "Peaks in the evening", "Peaks at night"]


def test_rows_with_no_common_shape_are_given_none():
    table = table_of([bump(12, 6), np.ones(12)], MONTHS, 150)
    table[150:] *= np.random.default_rng(1).lognormal(0, 0.3, (150, 12))
    segments = cl.Study(
        table.assign(**{f"again {n}": table[m] / table.max(axis=1) for n, m in enumerate(MONTHS)})
    ).segment(k=2)
    assert set(segments.names.values()) == {"Peaks in summer", "No clear pattern"}
    assert segments.profile().table.empty  # the rescaled copy neither builds nor describes


def test_under_five_rows_get_no_curve_and_are_not_in_the_overall_one():
    table = pd.concat([table_of([bump(12, 0), bump(12, 6)], MONTHS), table_of([bump(12, 3, 0.3) ** 3], MONTHS, 3)])
    (curves,) = (
        cl.Study(table.reset_index(drop=True), within={"months": "share"}).segment(3, "kmeans").profile().numbers.curves
    )
    assert list(curves.mean) == [0, 1]
    np.testing.assert_allclose(curves.overall, curves.mean.mean(axis=1))


def test_a_curve_that_all_share_names_none():
    day = [bump(24, 13, 4) ** 3 * bump(24, at) ** 0.4 for at in (8, 20)]
    assert names(table_of(day, HOURS), 2) == ["Higher in the morning", "Higher in the evening"]


def test_a_block_may_say_what_its_numbers_are():
    table = table_of([bump(24, 8), bump(24, 20)], [f"x{n}" for n in range(24)]).assign(size=np.arange(80) % 37 / 3)
    options = {"blocks": {"hours": "x0:x23"}, "within": {"hours": "zscore"}}
    assert names(table, 2, **options) == ["Peaks in the morning", "Peaks in the evening"]


def test_rows_that_differ_only_in_level_are_grouped_by_it():
    rng, level = np.random.default_rng(0), np.repeat([10, 50, 90], 50)
    segments = cl.Study(pd.DataFrame(rng.normal(level[:, None], 2, (150, 12)), columns=MONTHS)).segment()
    assert adjusted_rand_score(level, segments.labels) == 1


def test_a_series_among_many_other_columns_is_left_alone():
    table = table_of([bump(12, 0), bump(12, 6)], MONTHS)
    table[["age", "income", "visits", "tenure"]] = np.random.default_rng(0).normal(50, 9, (80, 4))
    assert not any(column.form or column.within for column in cl.Study(table).context.dataset.columns)


def test_the_curves_are_drawn_in_order_and_new_rows_are_scored_by_shape():
    table = table_of([bump(12, 0), bump(12, 6)], MONTHS)
    table.iloc[3, 4] = np.nan
    segments = cl.Study(table[sorted(MONTHS)]).segment(k=2, algorithm="kmeans")
    own = table[segments.labels == segments.labels.iloc[-1]]
    ax = segments.profile().curves().draw().axes[segments.labels.iloc[-1]]
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), 100 * own.div(own.mean(axis=1), axis=0).mean())
    assert ax.get_xticklabels()[0].get_text() == "Jan"
    rescaled = table.mul(np.resize([0.5, 2], len(table)), axis=0)
    assert segments.model.assign(rescaled.dropna())["segment"].equals(segments.labels.drop(3))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%y-%b", "%b-%y"])
def test_the_firsts_of_months_are_not_the_days_of_january(form):
    months = pd.date_range("2022-01-01", periods=24, freq="MS")
    series = Series.of(sorted(months.strftime(form)))
    assert series.columns == tuple(months.strftime(form)) and series.places == tuple(months.month)


@pytest.mark.parametrize(
    ("columns", "block"),
    [
        (pd.date_range("2024-01-10", periods=8, freq="7D").strftime("%b %d"), ""),
        (pd.date_range("2023-12-20", periods=20).strftime("%d-%b"), ""),
        ([f"week_{n}" for n in (*range(27, 53), *range(1, 27))], ""),
        ([f"{hour:02}:00:00" for hour in range(24)], ""),
        ([f"{(hour - 1) % 12 + 1}{'ap'[hour // 12]}m" for hour in range(24)], "hours"),
        (["Q1", "Q2", "Q3", "Q4"], "quarters"),
    ],
)
def test_these_are_in_order_already(columns, block):
    assert Series.of(list(columns), block).columns == tuple(columns)


def test_periods_that_count_backwards_are_not_taken_forwards():
    assert Series.of([f"months_before_{n}" for n in range(1, 13)]) is None


def test_a_row_with_one_sale_is_no_outlier_among_shares():
    rng = np.random.default_rng(0)
    sales = rng.poisson(8 * np.repeat([bump(24, 6), bump(24, 18)], 60, axis=0))
    table = pd.DataFrame([*sales, *np.eye(24, dtype=int)[rng.integers(0, 24, 20)]], columns=HOURS)
    segments = cl.Study(table, within={"hours": "share"}).segment(k=2, algorithm="kmeans")
    assert adjusted_rand_score(np.repeat([0, 1], 60), segments.labels[:120]) > 0.8
