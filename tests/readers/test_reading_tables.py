import csv
import io
import random
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from reportgen.core.errors import InputError
from reportgen.readers.tables import FORMATS, open_table, read_table, typed
from reportgen.system.documents import read_json
from reportgen.system.text import decode_text, read_text
from tests.readers.examples import saved

CLEAN = "file_name,site,cover\n007,Café,0.5\n010,São Paulo,12.25\n"
ROWS = [("007", "Café", 0.5), ("010", "São Paulo", 12.25)]
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title rows": "Flights, spring\nExported:,today,\n,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " ,  "),
    "quotes": "".join('"' + line.replace(",", '" , "') + '"\n' for line in CLEAN.splitlines()),
    "a quoted separator in the title": '"Flights, ""spring"""\n' + CLEAN.replace("Café", '"Café" '),
    "other letter case": CLEAN.replace("file_name", "File Name"),
    "a closing total": CLEAN + "Total,,12.75\n",
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "a repeated header": CLEAN.replace("010", "file_name,site,cover\n010"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form, tmp_path):
    frame = typed(read_table(saved(tmp_path / "t.csv", SAVED[form]), expected=["file_name"]))
    assert (frame.columns, frame.rows()) == (["file_name", "site", "cover"], ROWS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_in_the_encodings_that_editors_write(encoding, tmp_path):
    (tmp_path / "t").write_bytes(CLEAN.encode(encoding))
    assert read_text(tmp_path / "t") == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_that_looks_odd_is_never_taken_for_another_encoding(encoding, tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("ab,\néüÅß°€µ²×Ø", k=rng.randint(0, 30))) + "é."
        assert decode_text(text.encode(encoding), tmp_path / "t").text == text


def test_other_formats_and_python_values_give_the_same_table(tmp_path):
    frame = pl.DataFrame(ROWS, ["file_name", "site", "cover"], orient="row")
    frame.write_parquet(tmp_path / "t[1].parquet")
    frame.write_ndjson(tmp_path / "t.jsonl")
    frame.write_json(tmp_path / "t.json")
    frame.write_excel(tmp_path / "t.xlsx", position="B3")
    indexed = pd.DataFrame(frame.to_dicts()).set_index("file_name")
    for source in (*tmp_path.iterdir(), frame, frame.lazy(), frame.to_dicts(), indexed):
        assert typed(read_table(source)).equals(frame), source


def test_a_workbook_keeps_every_digit_and_its_dates_and_row_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write(0, 0, "Read me first")
        frame = pl.DataFrame({"score": [0.123456789012345], "day": [date(2024, 2, 1)]})
        frame.write_excel(book, position="A3")
    table = open_table(tmp_path / "t.xlsx", expected=["score"])
    assert typed(table.frame).equals(frame)
    assert table.where(0) == "line 4"


def test_a_workbooks_date_and_time_cells_read_as_they_are_shown(tmp_path):
    cells = {"day": date(2024, 2, 1), "at": datetime(2024, 2, 1, 14, 30, 7), "clock": time(8, 1)}
    pl.DataFrame([cells]).write_excel(tmp_path / "t.xlsx")
    frame = read_table(tmp_path / "t.xlsx")
    assert frame.row(0) == ("2024-02-01", "2024-02-01 14:30:07", "08:01:00")
    assert typed(frame).row(0)[:2] == (cells["day"], cells["at"])


def test_typed_timestamps_and_day_numbers_keep_their_time_of_day():
    noon = datetime(2024, 3, 9, 12)
    zoned = pl.Series([noon]).dt.replace_time_zone("Asia/Tokyo")
    assert typed(pl.DataFrame({"at": [noon], "zoned": zoned, "date": ["45360.5"]})).row(0) == (noon,) * 3


@pytest.mark.parametrize("seed", range(40))
def test_cells_and_line_numbers_agree_with_the_csv_module(seed, tmp_path):
    rng = random.Random(seed)
    separator, quoting = rng.choice(",;\t|"), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([["A title"], [], ["name", "a", "b"]])
    rows, places = [], []
    for number in range(rng.randint(1, 90)):
        file.write("\n" * rng.randint(0, 1))
        places.append(f"line {len(file.getvalue().splitlines()) + 1}")
        rows.append((f"n{number}", *("".join(rng.choices(f'xé "\n{separator}', k=rng.randint(1, 5))) for _ in "ab")))
        writer.writerow(rows[-1])
    table = open_table(saved(tmp_path / "t.csv", file.getvalue()), expected=["name"])
    assert list(zip(*map(table.as_written, ["name", "a", "b"]), strict=True)) == rows
    assert [table.where(row) for row in range(len(rows))] == places


def test_a_quote_inside_a_cell_joins_no_rows(tmp_path):
    frame = read_table(saved(tmp_path / "t.csv", 'name,a\n5" nail,1\n3" screw,2\n "x,y" ,3\nshort\n'))
    assert frame.rows() == [('5" nail', "1"), ('3" screw', "2"), ("x,y", "3"), ("short", None)]


def test_a_total_row_is_left_out_aloud_and_only_if_it_sums(tmp_path, capsys):
    assert read_table(saved(tmp_path / "a.csv", "name,a\nx,1\ny,2\nTotal,3\n")).height == 2
    assert 'line 4: "Total" sums the rows above it' in capsys.readouterr().err
    assert read_table(saved(tmp_path / "b.csv", "name,a\nx,1\ny,2\nTotal,4\n")).height == 3


@pytest.mark.parametrize(
    ("closing", "rows"),
    [
        ("TOTAL (12 homes),78,650", 12),
        ("Gesamt,,650", 12),
        (",78,650", 12),
        ("Average,6.5,54.17", 12),
        ("Total,78,650\nMean,6.5,54.17", 12),
        ("Mean Street,3,9", 13),
        (",78,1", 13),
    ],
)
def test_closing_rows_that_summarise_the_others_are_left_out(closing, rows, tmp_path):
    homes = "".join(f"h{number},{number},{number**2}\n" for number in range(1, 13))
    assert read_table(saved(tmp_path / "a.csv", f"name,a,b\n{homes}{closing}\n")).height == rows


def test_a_table_may_have_more_than_a_thousand_columns(tmp_path):
    frame = pl.DataFrame({f"d{number}": [str(number)] for number in range(1100)})
    frame.write_csv(tmp_path / "t.csv")
    frame.write_excel(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.csv").equals(frame)
    assert read_table(tmp_path / "t.xlsx").equals(frame)


def test_a_column_can_be_had_as_written(tmp_path):
    file = saved(tmp_path / "t.csv", "Title\nName,Work Class\na, Private\n\nb,NA\nc,Yes\nd,\n")
    table = open_table(file, expected=["work_class"])
    assert table.as_written("work_class").to_list() == [" Private", "NA", "Yes", None]
    assert table.text("work_class", required=False)[0] == "Private"
    assert table.filter(table.frame["Name"] != "b").as_written("work_class").to_list() == [" Private", "Yes", None]


def test_a_missing_column_names_a_guessed_encoding(tmp_path):
    (tmp_path / "t.csv").write_bytes("имя,a\nx,1\n".encode("cp1251"))
    with pytest.raises(InputError, match="read as Windows-1252"):
        open_table(tmp_path / "t.csv").require("имя")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_git_lfs_pointer_is_named(suffix, tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    with pytest.raises(InputError, match="Git LFS pointer"):
        open_table(saved(tmp_path / f"t{suffix}", pointer))


def test_numbers_without_a_header_lose_no_row(shared):
    frame = typed(read_table(shared / "casp/CASP.csv"))
    assert frame.columns[-1] == "column_10"
    assert np.array_equal(frame.to_numpy(), np.loadtxt(shared / "casp/CASP.csv", delimiter=","))


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["1 234,5", "−2"], [1234.5, -2]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "2"], [1.234, 2]),
        (["12.5%", "N/A"], [0.125, None]),
        (["120 m", "80 m", "#DIV/0!"], [120, 80, None]),
        (["TRUE", "no"], [True, False]),
        (["20210116"], [date(2021, 1, 16)]),
        (["2021-01-16T00:00:00Z", "16 Jan 2021", "January 16, 2021", "2021/1/16"], [date(2021, 1, 16)] * 4),
        (["2021-01-16T08:30:05.25+02:00", "NA"], [datetime(2021, 1, 16, 8, 30, 5, 250_000), None]),
        (["1/16/21 12:05 AM", "1/16/21 12:05 PM"], [datetime(2021, 1, 16, 0, 5), datetime(2021, 1, 16, 12, 5)]),
        (["16 Jan 2021, 2:30 pm", "17 Jan 2021"], [datetime(2021, 1, 16, 14, 30), datetime(2021, 1, 17)]),
        (["16.01.2021", "02.01.2021"], [date(2021, 1, 16), date(2021, 1, 2)]),
        (["1/16/21", "1/2/21"], [date(2021, 1, 16), date(2021, 1, 2)]),
    ],
)
def test_values_are_inferred_from_their_spelling(texts, values):
    assert typed(pl.DataFrame({"a": texts}))["a"].to_list() == values


@pytest.mark.parametrize(
    "texts", [["1,234", "2"], ["01/02/2024"], ["007", "8"], ["1,5", "2.5"], ["NA", "DE"], ["1", "x"]]
)
def test_what_is_ambiguous_stays_text(texts):
    assert typed(pl.DataFrame({"a": texts}))["a"].to_list() == texts


def test_a_spreadsheets_day_numbers_are_dates_only_in_a_column_of_dates():
    assert typed(pl.DataFrame({"flight_date": ["45360"], "price": ["45360"]})).row(0) == (date(2024, 3, 9), 45360)


def test_other_columns_settle_a_decimal_mark():
    assert typed(pl.DataFrame({"a": ["1,234"], "b": ["1.234"], "c": ["0,5"]})).row(0) == (1.234, 1234, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Title\n\nname,a\n"two\nlines",1\n\nx,oops\n', 'line 7, column "a": "oops" is not a number'),
        ("name;a\nx;1,234\n", "line 2.*decimals or thousands"),
        ("name,a\nx,1\ny,\n", "line 3.*missing"),
        ("name,a\nx,1\ny,1,5\nz,2\n", "line 3: This row has 3 values"),
        ("name,a\nx,1\ny,1,5\n", "line 3: This row has 3 values"),
        ("name,a\nx,1,5\ny,1,5\n", "line 2: This row has 3 values"),
        ('name,a\nx,1\n"y,2\n', "line 3: A quotation mark"),
        ('name,a\n"x"y",1\n"z"y",2\n', "line 2: A quotation mark"),
        pytest.param("name,a\n" + "x,1\n" * 99 + "y,1,5\n", "line 101: This row has 3 values", id="late wide row"),
        pytest.param('name,a\n"\n",1\n' + "x,1\n" * 999 + "," * 9999, "line 1003: .*10,000 values", id="huge row"),
        ("name,a,a\nx,1,2\n", 'Two columns are named "a"'),
        ("\n\n", "empty"),
    ],
)
def test_errors_give_the_files_own_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        open_table(saved(tmp_path / "t.csv", text), expected=["name"]).numbers("a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["é",\n 1 2]', "line 2, column 4"),
        ("[NaN,\n1 2]", "line 2, column 3"),
        ('[NaN, "NaN', "stops before its end"),
        ("[" * 65 + "]" * 65, "nested more than 64"),
        ("[1, 2", "stops before its end"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_json_errors_name_the_place(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_json(saved(tmp_path / "t.json", text))


def test_missing_binary_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(InputError, match="not a text file"):
        read_text(saved(tmp_path / "binary", "PK\3\4\0\0"))
    with pytest.raises(InputError, match="the limit is 1 kB"):
        read_text(saved(tmp_path / "large", "x" * 2000), limit=1000)
