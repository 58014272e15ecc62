import gzip
import os
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from clusterlab import read
from clusterlab.core.errors import ClusterlabError
from clusterlab.io.frames import as_frame, findings

CLEAN = pd.DataFrame(
    {
        "id": [f"{n:04d}" for n in range(7, 19)],
        "town": ["Zürich", "Besançon", "New York"] * 4,
        "age": [23, 35, 41, 52, 29, 64, 38, 47, 31, 58, 26, 44],
        "spend": [1250.5, 80.25, 12000.75, 310.0, 45.1, 9800.0, 15.99, 720.3, 66.6, 2400.4, 130.0, 999.95],
        "joined": pd.date_range("2024-01-05", periods=12, freq="9D").as_unit("us"),
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines()
BODY = "\n".join(LINES) + "\n"


def written(**options):
    return CLEAN.to_csv(index=False, **options)


def spend_as(form, **options):
    return CLEAN.assign(spend=CLEAN.spend.map(form)).to_csv(index=False, **options)


def continental(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table, as_frame(expected))  # in pandas 2, the expected text is of type object


def messages(table):
    return " ".join(finding.message for finding in findings(table))


SAME = {
    "clean": CSV,
    "tabs": written(sep="\t"),
    "pipes": written(sep="|"),
    "semicolons and decimal commas": written(sep=";", decimal=","),
    "quoted decimal commas": written(decimal=","),
    "aligned": CLEAN.to_string(index=False),
    "single spaces": written(sep=" "),
    "gzipped": gzip.compress(CSV.encode()),
    "cp1252": CSV.encode("cp1252"),
    "utf-16": written(sep="\t").encode("utf-16"),
    "byte order mark": CSV.encode("utf-8-sig"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "space after separator": CSV.replace(",", ", "),
    "space before quotes": written(quoting=1).replace(",", ", "),
    "dollars": spend_as("${:,.2f}".format),
    "euros": spend_as(lambda value: f"{continental(value)} €", sep=";"),
    "french thousands": spend_as(lambda value: continental(value).replace(".", "\u202f"), sep=";"),
    "swiss thousands": spend_as(lambda value: f"CHF {value:,.2f}".replace(",", "'")),
    "per cent": spend_as("{}%".format),
    "a unit": spend_as("{} kg".format),
    "day first": written(date_format="%d/%m/%Y"),
    "month first": written(date_format="%m/%d/%y"),
    "dotted dates": written(date_format="%d.%m.%Y"),
    "compact dates": written(date_format="%Y%m%d"),
    "month names": written(date_format="%d %b %Y"),
    "month names first": written(date_format="%B %d, %Y"),
    "zones": written(date_format="%Y-%m-%dT%H:%M:%S+02:00"),
    "serial dates": CLEAN.assign(joined=(CLEAN.joined - pd.Timestamp("1899-12-30")).dt.days).to_csv(index=False),
    "rows ending in a comma": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "header ending in a comma": HEADER + ",\n" + BODY,
    "blank lines at the end": CSV + "\n\n,,,,\n",
}
SET_ASIDE = {
    "title": ("Customers, first quarter\n\n" + CSV, "1 line of titles"),
    "padded title": ("Customers,,,,\nExported,2024-06-01,,,\n,,,,\n" + CSV, "2 lines of titles"),
    "title of two lines in one cell": ('"Customers\r\nfirst quarter"\r\n\r\n' + CSV, "1 line of titles"),
    "comments": ("# from the shop, by hand, in June\n# version 2\n" + CSV, "2 lines of titles"),
    "separator line": ("sep=;\n" + written(sep=";"), "1 line of titles"),
    "group names": ("Who,,,What,\n" + CSV, "1 line of titles"),
    "units": (f"{HEADER}\n,,years,EUR,\n{BODY}", "1 line of titles or units"),
    "questions under the names": (
        f"{HEADER}\nWho is this one?,Where do you live?,How old are you?,,\n{BODY}",
        "1 line",
    ),
    "dashes for units": (f"{HEADER}\n-,,-,-,\n{BODY}", "1 line of titles or units"),
    "empty rows": (CSV.replace(LINES[4], f"\n,,,,\n   \n{LINES[4]}"), "3 empty rows"),
    "repeated header": (CSV.replace(LINES[6], f"{HEADER}\n{LINES[6]}"), "1 repeat of the column names"),
    "totals": (f"{CSV}Total,,,{CLEAN.spend.sum():.2f},\n", "1 line of totals"),
    "bare totals": (f"{CSV},,{CLEAN.age.sum()},{CLEAN.spend.sum():.2f},\n", "1 line of totals"),
    "summaries": (
        f"{CSV},Total,,{CLEAN.spend.sum()},\n,Average,,{CLEAN.spend.mean():.0f},\n\nSource: the till\n",
        "3 lines of totals",
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(save, form):
    assert_same(read(save(SAME[form])), CLEAN)


@pytest.mark.parametrize("form", SET_ASIDE)
def test_lines_that_are_not_data_are_set_aside_and_counted(save, form):
    content, expected = SET_ASIDE[form]
    table = read(save(content))
    assert_same(table, CLEAN)
    assert expected in messages(table)


def test_no_header(save):
    table = read(save(BODY))
    assert_same(table.set_axis(CLEAN.columns, axis=1), CLEAN)
    assert "no column names" in messages(table)
    assert len(read(save(BODY), header=1)) == len(CLEAN) - 1


@pytest.mark.parametrize("header", ["0,1,2", "2021,2022,2023", "shop,2022,2023", "x,y,z", "Q1,Q2,Q3", "1st,2nd,3rd"])
def test_names_that_look_like_numbers(save, header):
    table = read(save(header + "\n" + "".join(f"{n * 7 % 11},{n}.5,{n * n}\n" for n in range(9))))
    assert list(table.columns) == header.split(",") and len(table) == 9


def test_row_names_without_a_cell_above_them(save):
    table = read(save('"a" "b"\n' + "".join(f'"r{n}" {n}.5 {n * n}\n' for n in range(9))))
    assert table["a"].tolist() == [n + 0.5 for n in range(9)] and table.shape == (9, 3)


def test_first_rows_with_words_for_numbers_are_still_rows(save):
    table = read(save("a,b,kind\n" + "pending,pending,x\n" * 2 + "".join(f"{n}.5,{n},x\n" for n in range(20))))
    assert list(table.columns) == ["a", "b", "kind"] and len(table) == 22


def test_a_first_row_with_a_word_for_its_number_is_neither_names_nor_units(save):
    names = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy"]
    scores = ["absent", *(n * 7 % 11 for n in range(8))]
    numbered = pd.DataFrame({"pupil": [f"P{n}" for n in range(9)], "score": scores})
    assert read(save(numbered.to_csv(index=False))).pupil.tolist() == numbered.pupil.tolist()
    named = numbered.assign(pupil=names)
    assert read(save(named.assign(remark=None).to_csv(index=False))).pupil.tolist() == names
    with pytest.raises(ClusterlabError, match="header=1 or header=2"):
        read(save(named.to_csv(index=False)))


def test_durations_count_in_their_leading_unit(save):
    assert read(save("lap,n\n1:30:00,1\n45:00,2\n2:15:00,3\n")).lap.tolist() == pytest.approx([1.5, 0.75, 2.25])


def test_single_columns(save):
    commas = save("spend\n1,5\n20,25\n3,75\n4,5\n")  # or a title above two columns
    with pytest.raises(ClusterlabError, match="separator="):
        read(commas)
    assert read(commas, separator=";").spend.tolist() == [1.5, 20.25, 3.75, 4.5]
    sentences = ["where is my card", "it never came", "the app is too slow today", "please call me back"]
    assert read(save("\n".join(["text", *sentences]))).text.tolist() == sentences


def test_long_quoted_texts_do_not_hide_the_separator(save):
    table = pd.DataFrame({"n": range(8), "text": [f"Late again, {n}. " * 200 + "Why?" for n in range(8)]})
    assert_same(read(save(table.to_csv(index=False))), table)
    table.loc[3, "text"] = "a very long letter\n" * 10_000 + "Yours"
    assert_same(read(save(table.to_csv(index=False)), separator=","), table)


def test_spaces_part_words_and_times_as_their_writer_meant(save):
    times = pd.DataFrame({"seen": CLEAN.joined + pd.Timedelta("90min"), "spend": CLEAN.spend})
    assert_same(read(save(times.to_string(index=False))), times)
    words = pd.DataFrame({"town": CLEAN.town, "plan": ["gold", "no plan"] * 6})
    assert_same(read(save(words.to_csv(index=False, sep=" "))), words)


def test_aligned_names_may_hold_spaces_and_be_wider_than_their_values(save):
    table = CLEAN.rename(columns={"age": "age at last visit"})
    assert_same(read(save(table.to_string(index=False))), table)


@pytest.mark.parametrize("end", ["", "\n"])
def test_names_alone_are_a_table_with_no_rows(save, end):
    assert read(save(HEADER + end)).shape == (0, 5)


@pytest.mark.parametrize("separator", ",;\t|")
def test_spaces_inside_every_cell_are_never_taken_for_the_separator(save, separator):
    waits = [f"{n + 2} days 0{n}:00:00" for n in range(9)]
    table = pd.DataFrame({"id": [f"C{n}" for n in range(9)], "the plan": ["yes", "=1", "no"] * 3, "the wait": waits})
    try:
        assert_same(read(save(table.to_csv(index=False, sep=separator))), table)
    except ClusterlabError as error:
        assert "separator=" in str(error)


def test_a_title_with_as_many_cells_as_the_names(save):
    assert list(read(save("Customers, first quarter\n\nn,text\n" + "1,a\n2,b\n" * 4))) == ["n", "text"]
    only_text = save("Customers, first quarter\n\ntown,plan\n" + "Bath,gold\nYork,basic\n" * 4)
    with pytest.raises(ClusterlabError, match="header=1 or header=3"):
        read(only_text)
    assert read(only_text, header=3).shape == (8, 2)


@pytest.mark.parametrize("word", ["É", "ñ", "£"])
def test_one_byte_that_fits_many_code_pages_gets_a_note_and_is_settled_by_the_option(save, word):
    path = save(pd.DataFrame({"number": np.arange(30) + 0.5, "word": word}).to_csv(index=False).encode("cp1252"))
    assert "was read as cp125" in str(read(path).attrs)
    assert set(read(path, encoding="cp1252").word) == {word}


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        (word, encoding)
        for word in ["Zürich", "É", "ñ", "12 €x", "°C", "£", "m²", "“so”", "charset=windows-1252 é"]
        for encoding in ["utf-8", "utf-8-sig", "utf-16", *["cp1252"] * (len(word) > 1)]
    ],
)
def test_short_files_with_few_or_many_accents_are_not_garbled(save, encoding, word):
    for words in ([word, "a", "b"], [word] * 30):
        table = pd.DataFrame({"number": np.arange(len(words)) + 0.5, "word": words})
        assert read(save(table.to_csv(index=False).encode(encoding))).word.tolist() == words


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("later", ["plain", 'a 12" pizza', '"quoted" words'])
@pytest.mark.parametrize("stray", [3, 8, 350])
def test_a_stray_quote_never_swallows_rows(save, width, later, stray):
    cells = ["word"] * stray + ['"open', later, "last"]
    lines = ["\t".join([*[str(n * 7 % 11)] * (width - 1), cell]) for n, cell in enumerate(cells)]
    path = save("\n".join(["\t".join("abcde"[:width]), *lines]))
    with pytest.raises(ClusterlabError, match=f"quotation mark on line {stray + 2} "):
        read(path)


def test_ditto_marks_do_not_pair_up_and_real_line_breaks_stay(save):
    with pytest.raises(ClusterlabError, match="quotation mark on line 3 "):
        read(save(CSV.replace("Besançon", '"', 2)))
    table = CLEAN.replace("New York", 'New York,\n"NY"')
    assert_same(read(save(table.to_csv(index=False))), table)


@pytest.mark.parametrize("quoted", [False, True])
def test_a_nul_byte_never_costs_a_row(save, quoted):
    text = CSV.replace("New York", '"New York"') if quoted else CSV
    for end in (place for place, character in enumerate(text) if character == "\n"):
        for place in range(end - 8, end + 1):
            assert len(read(save(f"{text[:place]}\0{text[place:]}"))) == len(CLEAN)


def test_a_customer_called_total_is_kept(save):
    assert len(read(save(f"{CSV}0019,Total,40,5000.0,2024-06-01\n"))) == len(CLEAN) + 1


def test_a_last_row_with_only_its_id_is_kept(save):
    assert len(read(save(f"{CSV}0019,,,,\n"))) == len(CLEAN) + 1


def test_na_is_a_country_and_none_is_an_answer(save):
    table = read(save("country,sex,plan,age\nNA,male,None,NA\nZA,NA,Gold,31\nDE,female,None,45\n"))
    assert table.country.tolist() == ["NA", "ZA", "DE"] and table.plan.tolist() == ["None", "Gold", "None"]
    assert table.age.isna().tolist() == [True, False, False] and table.sex.isna().tolist() == [False, True, False]


def test_written_amounts(save):
    cells = ["(35)", "-$4.50", "$-3", "7-", "−2", "1.5k", "$2M", "3+", "1e3", "１２", "12,34,567", " ", "#DIV/0!"]
    table = read(save("a\tb\n" + "".join(f"{cell}\t1\n" for cell in cells)))
    np.testing.assert_array_equal(table.a, [-35, -4.5, -3, -7, -2, 1500, 2e6, 3, 1000, 12, 1234567, np.nan, np.nan])


def test_a_word_among_numbers_is_missing_and_counted(save):
    table = read(save(CSV.replace(",41,", ",about forty,")))
    assert table.age.count() == 11 and "1 in age" in messages(table)


def test_codes_keep_their_letters_and_digits(save):
    rows = [f"{'C' * (n == 3)}{536365 + n},{90071992547409930 + n},{n}" for n in range(20)]
    table = read(save("\n".join(["InvoiceNo,card,n", *rows])))
    assert table.InvoiceNo[3] == "C536368" and table.card.nunique() == 20


def test_further_missing_values(save):
    assert read(save(CSV), missing=["41", "Zürich"]).count().tolist() == [12, 8, 11, 12, 12]


def test_short_rows_stay_in_place_and_are_counted(save):
    table = read(save(CSV.replace(LINES[2], LINES[2].rpartition(",")[0])))
    assert table.id.tolist() == CLEAN.id.tolist() and table.joined.count() == 11
    assert "1 row with too few cells" in messages(table)


def test_an_ambiguous_number_names_its_option(save):
    path = save("a;b\n1,234;x\n12,500;y\n3,750;z\n")
    with pytest.raises(ClusterlabError, match=r"'a', 1,234 .* decimal="):
        read(path)
    assert read(path, decimal=",").a[0] == 1.234 and read(path, decimal=".").a[0] == 1234


def test_another_column_settles_the_decimal_mark(save):
    assert read(save("a;b\n1.234;0,5\n12.500;1,25\n3.750;2\n")).a.tolist() == [1234, 12500, 3750]
    assert read(save("a,b\n1.234,5\n12.500,1\n3.750,2\n")).a.tolist() == [1.234, 12.5, 3.75]


def test_thousands_in_one_column_settle_the_others(save):
    text = "born\tspend\n1,957\t635\n1,984\t1,060\n1,971\t88\n"
    assert read(save(text)).sum().tolist() == [5912, 1783]
    assert read(save(text.replace(",", ".").replace("\t", ";"))).sum().tolist() == [5912, 1783]
    with pytest.raises(ClusterlabError, match=r"'spend', 1\.060 .* decimal="):
        read(save(text.replace(",", ".")))


@pytest.mark.parametrize("never", [("%Y%m%d", "0"), ("%Y-%m-%d", "0000-00-00")])
def test_zero_among_dates_is_missing(save, never):
    joined = CLEAN.joined.where(CLEAN.index % 2 == 0)
    table = read(save(CLEAN.assign(joined=joined).to_csv(index=False, date_format=never[0], na_rep=never[1])))
    pd.testing.assert_series_equal(table.joined, joined)


def test_an_ambiguous_date_names_its_option(save):
    path = save("day,n\n01/02/2024,5\n03/04/2024,6\n")
    with pytest.raises(ClusterlabError, match="dayfirst=True"):
        read(path)
    assert read(path, dayfirst=True).day[0].month == 2 and read(path, dayfirst=False).day[0].month == 1


@pytest.mark.parametrize("form", ["%d/%m/%y", "%m-%d-%y", "%d.%m.%y %H:%M", "%d-%b-%y", "%d %B %y", "%d%b%y"])
def test_two_digit_years_run_from_1950_to_2049_but_no_birth_is_to_come(save, form):
    days = pd.to_datetime(["1950-01-31", "1958-07-14", "1968-02-29", "1999-12-01", "2000-02-29", "2049-03-04"])
    table = pd.DataFrame({"due": days.as_unit("us"), "spend": CLEAN.spend[:6]})
    table["born"] = table.due.mask(table.due.dt.year == 2049, pd.Timestamp("1949-03-04"))
    assert_same(read(save(table.to_csv(index=False, date_format=form))), table)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%f", "%Y/%m/%d %I:%M\u202f%p", "%d/%m/%Y %H:%M", "%a, %d %b %Y %X"]
)
@pytest.mark.parametrize("zone", ["", "Z", "-08:00", " +0530", " GMT+5:30", " UTC-3", " AEST", " GMT+0100 (Paris)"])
def test_times_stay_as_written_in_any_zone(save, form, zone):
    table = CLEAN.assign(joined=CLEAN.joined + pd.to_timedelta(CLEAN.index * 125, "min").as_unit("us"))
    assert_same(read(save(table.to_csv(index=False, date_format=form + zone))), table)


@pytest.mark.parametrize("cell", ["01/23/2024", "2024-23-01", "2024/23/01", "23/01/2024 25:00", "23/01/2024 9:15 pom."])
def test_a_date_that_does_not_fit_its_column_is_counted_and_not_swapped(save, cell):
    table = read(save(written(date_format="%d/%m/%Y").replace("23/01/2024", cell)))
    pd.testing.assert_series_equal(table.joined, CLEAN.joined.where(CLEAN.index != 2))
    assert "1 in joined" in messages(table)


def test_a_column_may_mix_ways_of_writing_dates(save):
    text = written(date_format="%d/%m/%Y").replace("05/01/2024", "2024-01-05").replace("01/02/2024", "Feb 1st 2024")
    assert_same(read(save(text)), CLEAN)


def test_another_encoding(save):
    assert read(save("город,n\nМосква,1\nТверь,2\n".encode("cp1251")), encoding="cp1251").iloc[0, 0] == "Москва"


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for position, row in enumerate(rows):
                sheet.write_row(position + 1, 1, row)
    return path


ROWS = [list(CLEAN.columns), *CLEAN.to_numpy().tolist()]


def test_a_workbook_with_notes_first_a_title_and_totals(tmp_path):
    sheets = {
        "Notes": [["Read me first"]] * 30,
        "Data": [["Customers"], [], *ROWS, ["Total", "", "", CLEAN.spend.sum()]],
    }
    table = read(workbook(tmp_path / "book.xlsx", sheets))
    assert_same(table, CLEAN)
    assert "1 other sheet" in messages(table)


def test_a_workbook_with_thousands_typed_as_text(tmp_path):
    rows = [["typed", "real"], ["1.957", 1.957], ["950", 12.125], ["12.000", 3.001]]
    table = read(workbook(tmp_path / "book.xlsx", {"Data": rows}), decimal=",")
    assert table.typed.tolist() == [1957, 950, 12000] and table.real.tolist() == [1.957, 12.125, 3.001]


def test_two_tables_in_a_workbook(tmp_path):
    path = workbook(tmp_path / "book.xlsx", {"2023": ROWS, "2024": ROWS[:-1]})
    with pytest.raises(ClusterlabError, match="sheet="):
        read(path)
    assert len(read(path, sheet=2024)) == 11
    with pytest.raises(ClusterlabError, match="Unknown sheet"):
        read(path, sheet="2025")


def test_parquet(tmp_path):
    CLEAN.to_parquet(tmp_path / "table.parquet")
    assert_same(read(tmp_path / "table.parquet"), CLEAN)


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a file's name be any bytes")
def test_a_name_that_the_locale_cannot_spell(save):
    for content in (CSV, CLEAN.to_parquet()):
        assert_same(read(save(content, os.fsdecode(b"caf\xe9"))), CLEAN)


def test_a_folder_of_parquet_files(tmp_path):
    for number, start in ((2, 0), (10, 5)):
        CLEAN[start : start + number + 3].to_parquet(tmp_path / f"part-{number}.parquet", index=False)
    assert_same(read(tmp_path), CLEAN)


REFUSED = {
    "names left unsplit": ("Customers, first quarter\n\ntown\nBath\nYork\nHull\nRye\n", "separator="),
    "cells missing between spaces": ("a b c\n" + "1.5 2 3\n10.25 4\n7 8 9\n" * 5, "do not line up"),
    "empty": (b"", "empty"),
    "blank": (b" \n\n", "empty"),
    "binary": (np.random.default_rng(0).bytes(4000), "text"),
    "zeros": (bytes(4000), "text"),
    "utf-16 with no byte order mark": (CSV.encode("utf-16-le"), "text"),
    "html": ("<html>" + CLEAN.to_html(), "HTML"),
    "runs of tabs in the header": ("a\t\tb\n" + "1.5\t2\n" * 9, "separator=' '"),
    "json": ('[{"a": 1}, {"a": 2}]', "JSON"),
    "long row": (CSV + "0019,Paris,30,1,250.5,2024-06-01\n", "Line 14 has 6 cells"),
    "long first row": (CSV.replace("1250.5", "1,250.5"), "Line 2 has 6 cells"),
    "open quote among the names": (CSV.replace("age", '"age'), "quotation mark on line 1 "),
    "open quote": (CSV.replace("0010,", '0010,"'), "line 5"),
    "open quote in the last column": (CSV.replace(",2024-02-01", ',"2024-02-01'), "line 5"),
    "cut gzip": (gzip.compress(CSV.encode())[:-30], "cut short"),
    "cut parquet": (b"PAR1" + bytes(50), "Export it again"),
    "cut workbook": (b"PK\x03\x04" + bytes(50), "cut short"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_gets_one_line(save, fault):
    content, expected = REFUSED[fault]
    with pytest.raises(ClusterlabError, match=expected) as caught:
        read(save(content))
    assert "\n" not in str(caught.value)


def test_no_file_a_folder_and_a_misspelt_option(tmp_path, save):
    with pytest.raises(ClusterlabError, match=r"Cannot read .*absent.csv"):
        read(tmp_path / "absent.csv")
    with pytest.raises(ClusterlabError, match="folder"):
        read(tmp_path)
    with pytest.raises(ClusterlabError, match="'decimal'"):
        read(save(CSV), decimals=",")


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", "1"))))
def test_any_damage_gives_a_table_or_a_clear_error(save, tmp_path, seed):
    rng, tables = np.random.default_rng(seed), 0
    texts = [*SAME.values(), *(content for content, _ in SET_ASIDE.values())]
    originals = [content.encode() if isinstance(content, str) else content for content in texts]
    originals += [CLEAN.to_parquet(), workbook(tmp_path / "book.xlsx", {"Data": ROWS}).read_bytes()] * 2
    pieces = [b",", b'"', b"\n", b"\r", b"\t", b";", b" ", b"9", b"\xff", b"-", b":", b"e", b"\0", b""]
    for _ in range(60):
        content = bytearray(originals[rng.integers(len(originals))])
        for _ in range(rng.integers(1, 8)):
            place, piece = rng.integers(len(content)), pieces[rng.integers(len(pieces))]
            content[place : place + rng.choice([len(piece), rng.integers(30)])] = piece
        try:
            tables += isinstance(read(save(bytes(content))), pd.DataFrame)
        except ClusterlabError as error:
            assert "\n" not in str(error)
    assert tables
