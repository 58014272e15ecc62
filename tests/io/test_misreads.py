"""Inputs that a careless reader turns into a plausible but wrong table."""

import bz2
import csv
import io
import json
import lzma
import pickle
import sqlite3
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import clusterlab as cl
from clusterlab.io.frames import as_frame, findings

ROWS = 40
RNG = np.random.default_rng(0)
SHOPS = pd.DataFrame(
    {
        "region": np.repeat(["North", "South", "East", "West"], ROWS // 4),
        "shop": [f"S{number}" for number in range(ROWS)],
        "sales": RNG.integers(100, 900, ROWS),
        "staff": RNG.integers(5, 60, ROWS) + 30 * (np.arange(ROWS) % 2),
    }
)
NAMES, *LINES = SHOPS.to_csv(index=False).splitlines()


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        content = "\n".join(content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def column(save):
    """Reads cells as a file's column, and gives the table."""
    return lambda name, cells: cl.read(save(pd.DataFrame({name: cells, "n": 2.5}).to_csv(index=False)))


def workbook(path, rows, **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter, form in formats.items():
        for cell in book.active[letter]:
            cell.number_format = form
    book.save(path)
    return path


def messages(table):
    return " ".join(finding.message for finding in findings(table))


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table, as_frame(expected))


def segmented(source, **options):
    return cl.Study(source, algorithms="kmeans", k=2, **options).segment(k=2)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("a", ["$1.2m", "$850k", "$3bn", "$40"], [1.2e6, 850e3, 3e9, 40]),
        ("a", ["1.5m", "900k", "2m"], [1.5e6, 900e3, 2e6]),
        ("a", ["£2MM", "£3.5mn", "£1b"], [2e6, 3.5e6, 1e9]),
        ("a", ["1.5m", "2.5m", "850,000"], [1.5e6, 2.5e6, 850e3]),
        ("a", ["1.2M", "30M"], [1.2e6, 30e6]),
        ("revenue", ["12M", "3M"], [12e6, 3e6]),
        ("a", ["1.75m", "1.8m"], [1.75, 1.8]),
        ("a", ["$12", "USD 13", "US$14", "15 USD"], [12, 13, 14, 15]),
        ("money", ["$1,234.50", "-$5.00", "($7.25)", "$0.00"], [1234.5, -5, -7.25, 0]),
    ],
)
def test_multiples_and_money(column, name, cells, expected):
    assert column(name, cells)[name].tolist() == pytest.approx(expected)


def test_postgresql_money_in_a_frame_builds_as_its_numbers_do():
    amounts = SHOPS.sales * 7.25 - 2000
    money = amounts.map(lambda value: f"{'-' * (value < 0)}${abs(value):,.2f}")
    segments = segmented(SHOPS.assign(sales=money))
    pd.testing.assert_frame_equal(
        segments.model.assign(SHOPS.assign(sales=amounts)), segments.model.assign(SHOPS.assign(sales=money))
    )
    assert segments.labels.tolist() == segmented(SHOPS.assign(sales=amounts)).labels.tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a", ["12M", "24M", "6M"]),
        ("tenure", ["1.5M", "24M", "6M"]),
        ("a", ["6M", "1Y", "2Y"]),
        ("distance", ["800m", "5k", "10k"]),
        ("a", ["5m", "300ms", "7m"]),
    ],
)
def test_months_and_metres_are_not_millions(column, name, cells):
    assert column(name, cells)[name].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["$12", "€30"],
        ["12 EUR", "30 GBP"],
        ["A$12", "C$30"],
        ["$12", "30 SEK"],
        ["SEK 5", "NOK 7"],
        ["$5", "10%"],
        ["5%", "0.12"],
    ],
)
def test_currencies_are_never_merged(column, save, cells):
    table = column("spend", cells[:1] * 30 + cells[1:])
    assert table.spend.iloc[-1] == cells[1] and "mixes amounts in" in messages(table)
    with pytest.raises(cl.ClusterlabError, match="'spend' mixes amounts in"):
        cl.Study(table, roles={"spend": "number"})


IDS = {
    "contact": "+4477009000{:02}",
    "phone": "+1 (555) 010-00{:02}",
    "customer_id": "1{}e3",
    "token": "1{}E2",
    "sku": "7.{}0",
    "Account No": "1,2{:02}",
    "member": "+{}",
    "id": "{}.0",
    "order_id": "19{:02}-01-05",
    "card": "4000123412341234{:02}",
    "ref": "{:05}",
}


@pytest.mark.parametrize("name", IDS)
def test_ids_come_out_as_they_went_in(save, tmp_path, command, name):
    ids = [IDS[name].format(number) for number in range(ROWS)]
    path = save(SHOPS[["sales", "staff"]].assign(**{name: ids}).to_csv(index=False))
    assert cl.read(path)[name].tolist() == ids
    segmented(path).save(tmp_path / "model.json")
    few = save(path.read_text().splitlines()[:2], "few.csv")
    readers = {"csv": lambda out: pd.read_csv(out, dtype=str), "parquet": pd.read_parquet}
    for suffix, reader in (readers | {"xlsx": lambda out: pd.read_excel(out, dtype=object)}).items():
        for source, expected in ((path, ids), (few, ids[:1])):
            assert command("assign", tmp_path / "model.json", source, "--out", tmp_path / f"out.{suffix}")[0] == 0
            assert reader(tmp_path / f"out.{suffix}")[name].tolist() == expected


def test_a_column_given_as_the_id_is_kept_as_written(save):
    ids = [f"{number // 10}.{number % 10}0" for number in range(ROWS)]
    path = save(SHOPS[["sales", "staff"]].assign(clause=ids).to_csv(index=False))
    assert sorted(cl.Study(path, roles={"clause": "identifier"}).context.dataset.table.clause) == ids


def test_measures_and_codes_named_like_ids_stay_numbers(column):
    assert column("account", [f"{number}.50" for number in range(ROWS)]).account.sum() == sum(range(ROWS)) + ROWS / 2
    assert column("region_id", ["1.0", "2.0"] * 20).region_id.tolist() == [1, 2] * 20


def test_long_ids_with_a_missing_one_keep_every_digit(tmp_path):
    table = pa.table({"id": [2**60 + 1, None, 2**60 + 3], "n": [1, None, 3], "m": [1, 2, 3]})
    parquet.write_table(table, tmp_path / "ids.parquet")
    for found in (cl.read(tmp_path / "ids.parquet"), cl.read(tmp_path), as_frame(pl.from_arrow(table).lazy())):
        assert found.id.dropna().tolist() == [str(2**60 + 1), str(2**60 + 3)]
        assert found.dtypes[["n", "m"]].tolist() == [float, np.int64]


def test_a_sheets_percentages_padding_and_long_durations(tmp_path):
    rows = [["share", "quoted", "zip", "time", "shift"], *([n / 100, n, 500 + n, n / 8, n / 8] for n in range(1, 30))]
    path = workbook(tmp_path / "book.xlsx", rows, A="0.0%", B='0"%"', C="00000", D="[h]:mm:ss", E="h:mm")
    table = cl.read(path)
    assert table.share.tolist() == table.quoted.tolist() == list(range(1, 30))
    assert table.time.tolist() == table["shift"].tolist() == list(range(3, 90, 3))
    assert table.zip[0] == "00501"
    assert cl.read(path, fractions=True).share[11] == 0.12


def test_percentages_score_alike_from_text_and_sheet_and_as_they_did_in_format_1(save, tmp_path):
    rows = SHOPS[["staff", "sales"]]
    text = save(rows.assign(staff=rows.staff.map("{}%".format)).to_csv(index=False))
    sheet = workbook(tmp_path / "book.xlsx", [list(rows), *(rows / [100, 1]).to_numpy().tolist()], A="0%")
    model = segmented(text).model
    pd.testing.assert_frame_equal(model.assign(sheet), model.assign(text))
    for source, options in ((text, {}), (sheet, {"fractions": True})):  # as format 1 read them
        segments = segmented(source, read=options)
        assert segments.model.assign(source).segment.tolist() == segments.labels.tolist()
        content = segments.model.model_dump(mode="json") | {"format": 1}
        del content["preparation"]["fractions"]
        old = cl.load(save(json.dumps(content), "model.json"))
        assert old.assign(source).segment.tolist() == segments.labels.tolist()


def with_subtotals(label, *, above=False, measure="sum"):
    lines = []
    for region, own in SHOPS.groupby("region", sort=False):
        figures = own[["sales", "staff"]].agg(measure)
        total, body = f"{label.format(region)},{figures.sales},{figures.staff}", [LINES[at] for at in own.index]
        lines += [total, *body] if above else [*body, total]
    return [NAMES, *lines]


GRAND = f"Grand Total,,{SHOPS.sales.sum()},{SHOPS.staff.sum()}"
TOTALS = {
    "named": (with_subtotals("{} Total,"), 4),
    "with a grand total and a note": ([*with_subtotals("Total for {},"), GRAND, "Source: the tills"], 6),
    "in the second column": (with_subtotals("{},Subtotal"), 4),
    "above their rows": (with_subtotals("{} Total,", above=True), 4),
    "averages": (with_subtotals("{} Average,", measure="mean"), 4),
    "a total first": ([NAMES, GRAND, *LINES], 1),
    "many footnotes": (
        [NAMES, *LINES, "", "Notes", *(f"{mark},Counted in a different way" for mark in "abcdefghijklmno")],
        16,
    ),
}


@pytest.mark.parametrize("form", TOTALS)
def test_totals_are_set_aside_wherever_they_are(save, form):
    lines, count = TOTALS[form]
    table = cl.read(save(lines))
    assert_same(table, SHOPS)
    assert f"{count} line{'s' * (count > 1)} of totals" in messages(table)


@pytest.mark.parametrize("name", ["Total", "Colgate Total", "Average", "Above Average", "Mean Girls"])
@pytest.mark.parametrize("step", [1, 3, 25])
def test_records_named_like_totals_are_kept(save, name, step):
    table = pd.DataFrame({"name": [name if at % step == step - 1 else "Other" for at in range(ROWS)]})
    table = table.assign(year=2020 + np.arange(ROWS) % 3, units=1 + np.arange(ROWS) % 2, remark=None)
    assert len(cl.read(save(table.to_csv(index=False)))) == ROWS


@pytest.mark.parametrize("seed", range(5))
def test_reviews_that_mention_a_total_are_kept(save, seed):
    rng = np.random.default_rng(seed)
    texts = [f"{rng.choice(['a total waste', 'fine', 'good'])} no {at}" for at in range(ROWS - 1)]
    table = pd.DataFrame({"review": [*texts, "fine"], "stars": rng.integers(1, 4, ROWS)})
    assert len(cl.read(save(table.to_csv(index=False)))) == ROWS


def test_one_wrong_subtotal_does_not_hide_the_others(save):
    lines = with_subtotals("{} Total,")
    lines[11] = "North Total,,1,1"
    assert cl.read(save(lines)).region.str.contains("Total").sum() == 1


@pytest.mark.parametrize("numbers", ["0,1,2,3", "1,2,3,4", "A,B,C,D", "V1,V2,V3,V4", "Column1,Column2,Column3,Column4"])
@pytest.mark.parametrize("body", [LINES, ["red,big,yes,Bath", "blue,small,no,York"] * 9])
def test_column_numbers_above_the_names_are_not_the_names(save, numbers, body):
    path = save([numbers, "region,shop,count,count", *body])
    with pytest.raises(cl.ClusterlabError, match="header=2"):
        cl.read(path)
    assert cl.read(path, header=2).shape == cl.read(save([numbers, *body], "bare.csv"), header=1).shape


@pytest.mark.parametrize(
    "under", [["1,2,3,4"], ["(1),(2),(3),(4)"], [",,2021,2021"], [",,(EUR),(people)", ",,2019,2010-2020"]]
)
@pytest.mark.parametrize("header", [None, 1])
def test_column_numbers_and_years_below_the_names_are_not_data(save, under, header):
    assert_same(cl.read(save([NAMES, *under, *LINES]), header=header), SHOPS)


def test_a_sheet_with_three_header_rows_and_footnotes(tmp_path):
    head = [["Table 1. Shops"], [], [None, None, "Trade", "People"], list(SHOPS), [None, None, 2019, 2021]]
    foot = [[], ["Notes"], ["a. Estimated."], ["Definitions"], ["Sales: what the tills took."]]
    assert_same(cl.read(workbook(tmp_path / "book.xlsx", [*head, *SHOPS.to_numpy().tolist(), *foot])), SHOPS)


def test_a_year_row_with_footnote_marks_above_values_like_years(save):
    table = SHOPS.assign(sales=SHOPS.sales + 1500, mark=["a", None] * (ROWS // 2))
    names, *lines = table.to_csv(index=False).splitlines()
    assert_same(cl.read(save([names, ",,2021,2021,a", *lines, "a Provisional", "Source,Tills"])), table)


@pytest.mark.parametrize(("above", "below"), [(["About,,Ratings,,You"], []), ([], [",,(1-5),(1-5),years"])])
def test_a_further_row_in_surveymonkeys_header(save, above, below):
    names = ["Respondent ID,Collector ID,Rate,,Age", ",,Price,Range,Open-Ended Response"]
    lines = [f"{1100000 + 7 * at},44,{at % 5 + 1},{3 * at % 5 + 1},{20 + at}" for at in range(ROWS)]
    table = cl.read(save([*above, *names, *below, *lines]))
    assert table.shape == (ROWS, 5) and list(table)[2:] == ["Rate Price", "Rate Range", "Age"]


def test_polars_categories():
    frame = pl.DataFrame({"size": pl.Series(["S", "L"], dtype=pl.Enum(["S", "M", "L"]))})
    assert as_frame(frame)["size"].tolist() == ["S", "L"]


def test_uneven_years_are_names(save):
    assert list(cl.read(save(["region,shop,1990,2005", *LINES]))) == ["region", "shop", "1990", "2005"]


def test_a_second_row_of_names_is_a_question(save):
    with pytest.raises(cl.ClusterlabError, match="header=1 or header=2"):
        cl.read(save([NAMES, "Where,Where,Takings,Heads", *LINES]))


@pytest.mark.parametrize("seed", range(4))
def test_the_first_basket_is_not_the_names(save, seed):
    rng, goods = np.random.default_rng(seed), ["tea", "jam", "soap", "rice", "eggs", "ham", "figs", "oil"]
    path = save([",".join(rng.permutation(goods)[: rng.integers(2, 7)]) for _ in range(50)])
    with pytest.raises(cl.ClusterlabError, match="header=0"):
        cl.read(path)
    assert cl.read(path, header=0).shape == (50, 6)


def test_a_mostly_blank_header_is_offered(save):
    path = save(["id,Rate these,,,,,", *(f"{number},Good,Poor,Fair,Good,Fair,Poor" for number in range(20))])
    with pytest.raises(cl.ClusterlabError, match="header=1"):
        cl.read(path)
    assert cl.read(path, header=1).shape == (20, 7)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("text", ['say "hi", then go', '12", thin', '"so"', 'a "b"\nc', "C:\\shop, 2\\", 'x\\"y, z'])
def test_quotes_escaped_either_way(save, quoting, doubled, text):
    table = SHOPS.assign(shop=SHOPS.shop.mask(SHOPS.index % 9 == 1, text))
    dialect = {} if doubled else {"doublequote": False, "escapechar": "\\"}
    content = table.to_csv(index=False, quoting=quoting, **dialect)
    if doubled or '"' in text:  # with no quote, nothing shows that the backslashes were doubled
        assert_same(cl.read(save(content)), table)
    else:
        assert_same(cl.read(save(content)).drop(columns="shop"), table.drop(columns="shop"))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Liège Nîmes Évry"),
        ("cp1251", "Самара Пермь Воронеж"),
        ("cp1250", "Białystok Częstochowa Świnoujście"),
        ("cp1253", "Θεσσαλονίκη Λάρισα"),
        ("gb18030", "天津 重庆 南京 武汉"),
        ("cp932", "横浜 名古屋 つくば"),
    ],
)
def test_code_pages_are_read_and_named(save, encoding, words):
    table = SHOPS.assign(region=np.resize(words.split(), ROWS)).rename(columns={"region": words})
    found = cl.read(save(table.to_csv(index=False, sep=";").encode(encoding)))
    assert_same(found, table)
    assert f"read as {encoding}" in messages(found)
    assert not messages(cl.read(save(table.to_csv(index=False))))


def test_a_degree_sign_at_the_start(save):
    table = SHOPS[["sales", "region", "staff"]].set_axis(["N°", "Nom", "Effectif"], axis=1)
    assert_same(cl.read(save(table.to_csv(index=False, sep=";").encode("cp1252"))), table)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file(save, encoding):
    text = "\n".join([NAMES, *LINES * 500, "Zürich,S1,5,6"])
    assert cl.read(save(text.encode(encoding))).region.iloc[-1] == "Zürich"


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zipped_file(save):
    text = SHOPS.to_csv(index=False)
    assert_same(cl.read(save(zipped({"out/": "", "out/shops.csv": text, "__MACOSX/out/._shops.csv": "x"}))), SHOPS)
    with pytest.raises(cl.ClusterlabError, match="holds 2 files"):
        cl.read(save(zipped({"a.csv": text, "b.csv": text})))


def database():
    with sqlite3.connect(":memory:") as connection:
        SHOPS.to_sql("shops", connection)
        return connection.serialize()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("JSON", lambda: SHOPS.to_json(orient="records", indent=2)),
        ("JSON", lambda: SHOPS.to_json(orient="records", lines=True).encode("utf-16")),
        ("JSON", lambda: SHOPS.to_json(orient="values")),
        ("XML", lambda: SHOPS.to_xml(parser="etree", xml_declaration=False)),
        ("HTML", SHOPS.to_html),
        ("SQLite", database),
        ("Feather", lambda: pl.from_pandas(SHOPS).write_ipc(None).getvalue()),
        ("pickle", lambda: pickle.dumps(SHOPS)),
        ("bzip2", lambda: bz2.compress(NAMES.encode())),
        ("xz", lambda: lzma.compress(NAMES.encode())),
        ("inside an archive", lambda: zipped({"shops.parquet": SHOPS.to_parquet()})),
    ],
)
def test_formats_that_are_not_read_are_named(save, name, content):
    with pytest.raises(cl.ClusterlabError, match=f"{name}.*not read"):
        cl.read(save(content()))


@pytest.mark.parametrize("names", ["[a],[b],[c],[d]", "<A>,<B>,<C>,<D>", "ORC,PAR,BZ,DUCK", "{a},b,c,d"])
def test_names_that_start_like_another_format(save, names):
    assert list(cl.read(save([names, *LINES]))) == names.split(",")


def test_parquet_from_spark_and_bigquery(tmp_path):
    ends = [datetime(9999, 12, 31), datetime(2024, 1, 5, 9, 30), datetime(1, 1, 1)]
    days = [date(2024, 1, 5), None, date(9999, 12, 31)]
    table = pa.Table.from_pandas(pd.DataFrame({"day": days}), preserve_index=False)
    about = table.schema.pandas_metadata
    about["columns"][0]["numpy_type"] = "dbdate"
    table = table.append_column("ends", pa.array(ends)).replace_schema_metadata({"pandas": json.dumps(about)})
    parquet.write_table(table, tmp_path / "part.parquet", use_deprecated_int96_timestamps=True)
    for found in (cl.read(tmp_path / "part.parquet"), cl.read(tmp_path)):
        assert found.ends.tolist() == ends and found.day.dt.year.fillna(0).tolist() == [2024, 0, 9999]


@pytest.mark.parametrize("keys", [["year"], ["year", "region"]])
@pytest.mark.parametrize("writer", ["polars", "pandas"])
def test_a_partitioned_folder(tmp_path, keys, writer):
    table = SHOPS.assign(year=2023 + SHOPS.index % 2)
    if writer == "polars":
        pl.from_pandas(table).write_parquet(tmp_path / "out", partition_by=keys)
    else:
        table.to_parquet(tmp_path / "out", partition_cols=keys)
    found = cl.read(tmp_path / "out").set_index("shop").loc[table.shop].reset_index()[list(table)]
    assert found.to_numpy().tolist() == table.to_numpy().tolist()


def test_half_an_emoji(save):
    towns = pd.Series(["Bath \ud83d", "York"] * (ROWS // 2), dtype=object)
    table = SHOPS.assign(region=towns)
    for source in (
        table,
        table.assign(region=pd.Categorical.from_codes(SHOPS.index % 2, pd.Index(towns[:2], dtype=object))),
    ):
        assert set(cl.Study(source).context.dataset.table.region) == {"Bath \\ud83d", "York"}
    named = SHOPS.set_axis(pd.Index([f"\ud83d{at}" for at in range(ROWS)], dtype=object, name="who"))
    assert "\\ud83d0" in set(cl.Study(named).context.dataset.table.who)
    text = "\n".join([NAMES, "Bath \ud83d,S,1,2", *LINES])
    assert cl.read(save(text.encode("utf-16", "surrogatepass")), encoding="utf-16").region[0] == "Bath \\ud83d"


def test_a_spark_frame_is_refused_and_not_collected():
    class DataFrame:
        columns = ("sales", "staff")

        def collect(self):
            pytest.fail("The frame was collected.")

        toPandas = collect

    for entrance in (cl.Study, segmented(SHOPS).model.assign):
        with pytest.raises(cl.ClusterlabError, match=r"Spark.*toPandas"):
            entrance(DataFrame())


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%d %b %Y"])
def test_the_end_of_time_as_text(column, form):
    days = [datetime(2024, 1, 25), datetime(9999, 12, 31)] * 3
    assert column("valid_to", [format(day, form) for day in days]).valid_to.tolist() == days


def test_words_beside_money_are_multiples_or_no_number(column):
    cells = ["$1.2 Million", "$3 mil", "$2T", "$4 thousand", "$850"]
    assert column("x", cells).x.tolist() == [1.2e6, 3e6, 2e12, 4e3, 850]
    assert column("x", cells := ["₹1.2 Cr", "₹3 Cr", "₹2 Cr", "₹85,000"]).x.tolist() == cells
    assert column("payment_plan", cells := ["12M", "24M", "36M"] * 2).payment_plan.tolist() == cells


def test_a_duration_shown_in_days_and_hours(tmp_path):
    path = workbook(tmp_path / "book.xlsx", [["n", "open"], *([n, n / 8] for n in range(1, 30))], B='d "days" hh:mm')
    assert cl.read(path).open.tolist() == list(range(3, 90, 3))


@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("text", ["Bath, Avon", 'a 5" nail, C:\\x, y'])
def test_escaped_separators(save, step, text):
    table = SHOPS.assign(region=SHOPS.region.mask(SHOPS.index % step == 0, text))
    assert_same(cl.read(save(table.to_csv(index=False, quoting=csv.QUOTE_NONE, escapechar="\\"))), table)


def test_a_cell_may_end_in_a_backslash(save):
    table = SHOPS.assign(region="C:\\" + SHOPS.region + "\\")
    assert_same(cl.read(save(table.to_csv(index=False))), table)


def test_more_cells_than_names_is_a_question(save):
    path = save([NAMES, *("'Bath, " + line.replace(",", "',", 1) for line in LINES)])
    with pytest.raises(cl.ClusterlabError, match=r"fewer names.*header=1"):
        cl.read(path)
    assert cl.read(path, header=1).shape == (ROWS, 5)


def test_section_headings_are_set_aside_and_blank_records_are_not(tmp_path):
    shops = SHOPS.drop(columns="region")
    for titles, rows in ((["North", "South"], ROWS), (["S90", "S91"], ROWS + 2)):
        body = shops.to_numpy().tolist()
        path = workbook(tmp_path / "book.xlsx", [list(shops), titles[:1], *body[:20], titles[1:], *body[20:]])
        assert len(cl.read(path)) == rows


def test_column_numbers_below_the_names_of_numbers(save):
    amounts = SHOPS[["sales", "staff"]].assign(rate=RNG.random(ROWS).round(2))
    names, *lines = amounts.to_csv(index=False).splitlines()
    assert_same(cl.read(save([names, "1,2,3", *lines])), amounts)
    ratings = [",".join(map(str, row)) for row in RNG.integers(1, 6, (ROWS, 3))]
    assert len(cl.read(save(["a,b,c", "1,2,3", *ratings]))) == ROWS + 1


@pytest.mark.parametrize("label", ["Overall,,", "All shops,,", ",All regions,"])
def test_a_total_by_another_name(save, label):
    assert_same(cl.read(save([NAMES, *LINES, GRAND.replace("Grand Total,,", label)])), SHOPS)


def test_a_partitions_name_keeps_its_zeros(tmp_path):
    SHOPS.assign(store=["007", "120"] * (ROWS // 2)).to_parquet(tmp_path / "out", partition_cols=["store"])
    assert set(cl.read(tmp_path / "out").store) == {"007", "120"}


def test_a_total_below_many_titles_that_mention_one(save):
    lines = [f"a total waste no {at},{at % 7 + 1}" for at in range(700)]
    assert len(cl.read(save(["title,stars", *lines, "Total,2800"]))) == 700
    groups = [line for at in range(700) for line in (f"C{at},{at + 20}", f"C{at},5", f"C{at} Total,{at + 25}")]
    assert len(cl.read(save(["customer,paid", *groups]))) == 1400
