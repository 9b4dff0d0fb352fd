import io
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from hannan import bwk
from hannan.errors import InvalidInput, TooLarge
from hannan.formats.files import Source
from hannan.formats.tables import finding, read_column, read_sheet
from hannan.formats.tables.columnar import factorised


def sheet_of(text, name="table.csv"):
    return read_sheet(Source(name, text.encode()))


def workbook(*sheets, at=(0, 0)):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for i, row in enumerate(rows):
                sheet.write_row(at[0] + i, at[1], row)
    return Source("table.xlsx", output.getvalue())


@pytest.mark.parametrize(
    "text",
    [
        ",NA,Zoë\n007,0.5,-1234.5\nb,2,0.25\n",
        "\ufeff;NA;Zoë\r\n007;0,500;-1.234,5\r\nb;2;0,25\r\n;;\r\n",
        "Results, 2024;;\n;;\n;NA;Zoë\n007;50 %;−1\u00a0234,5\n\nb;2;25%\n\nSource: us\n",
        'Exported,today\nBy,me\n\n, NA, Zoë,\n007, 1/2, "-1,234.5",\n# checked\nb, $2, 2.5E-1,',
        "\tNA\tZoe\u0308\r007\t.5\t-1234.5\rb\t2.\t0.25",
        'A title of many words\n""  NA  Zoë\n007 0.5±0.1 -1,234.5\nb   2       0.25\n',
        "```csv\n,NA,Zoë\n007,0.5,-1234.5\nb,2,0.25\n```",
        "sep=|\n|NA|Zoë\n007|0.5|-1234.5\nb|2|0.25\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    sheet = sheet_of(text)
    assert sheet.rows[0] == ["", "NA", "Zoë"]
    assert [row[0] for row in sheet.rows[1:]] == ["007", "b"]
    assert sheet.numbers([1, 2], [1, 2]).tolist() == [[0.5, -1234.5], [2, 0.25]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,234;2\n3;0,500", 1.234),
        ('"1,234",2\n3,4', 1234),
        ("1.234,2\n3,4", 1.234),
        ("1.234;2\n3;4,5", 1234),
        ("1.234;2\n3;4.5", 1.234),
        ("1,234\t2\n3\t4.5", 1234),
        ("1,234\t2\n3\t4,5", 1.234),
        ("5.7%,2\n3,4", 0.057),
    ],
)
def test_the_whole_table_settles_the_decimal_mark(text, expected):
    assert sheet_of(text).numbers([0, 1], [0, 1])[0, 0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.234;2\n3;4", "row 1, column 1: '1.234' may be 1.234 or 1234"),
        ("800;1,250\n900;4", "row 1, column 2: '1,250' may be 1250 or 1.25"),
        ("1\t2\n3\t4,567", "row 2, column 2: '4,567' may be 4567 or 4.567"),
        ("1,5;2\n3;4.5", "row 2, column 2: .* different decimal marks"),
        ("Title\n\n1,2\n\n3,x", "row 5, column 2: must be a number, not 'x'"),
        ("1,2\n3", "row 2, column 2: must be a number, not empty"),
        ("1\n\n3,4\n5,6", "row 1, column 2: must be a number, not empty"),
        ("1,nan\n3,4", "not 'nan'"),
        ("1,1_0\n3,4", "not '1_0'"),
        ("1,1e200\n3,4", "row 1, column 2: must be within"),
        ('1,2\n3,"4', "row 2: has a stray or unclosed quotation mark"),
        ("a,1\nb,2\nTotal,3", "row 3: 'Total' looks like a row of totals"),
        ("# nothing\n,,\n", "holds no table"),
    ],
)
def test_doubt_and_faults_name_their_row(text, message):
    with pytest.raises(InvalidInput, match=message):
        sheet_of(text).numbers([0, 1], [0, 1])


def test_the_user_can_give_the_decimal_mark():
    source = Source("table.csv", b"1.234;2")
    assert [read_sheet(source, decimal=mark).numbers([0], [0]).item() for mark in ".,"] == [1.234, 1234]
    with pytest.raises(InvalidInput, match="row 1, column 1: '0,5' is not a number if the decimal mark is"):
        read_sheet(Source("table.csv", b"0,5;2"), decimal=".").numbers([0], [0])


def test_missing_cells_are_nan_where_allowed():
    values = sheet_of("1,NA\n,4").numbers([0, 1], [0, 1], missing=True)
    np.testing.assert_array_equal(values, [[1, np.nan], [np.nan, 4]])


def test_headers_in_a_comment_or_without_a_corner():
    assert sheet_of("# from a paper\n# game a b\npong 1 2\n", "t.txt").rows[0] == ["game", "a", "b"]
    assert sheet_of("a b\nx 1 2\ny 3 4\n", "t.txt").rows[0] == ["", "a", "b"]
    assert sheet_of(",a\n#1,2\n#2,3\n").height == 3
    assert sheet_of("x a b\n#1 2 3\n#top 3 4\n# 5 6\nlast 4 5\n", "t.txt").height == 4
    assert sheet_of("price\n1\n#DIV/0!\n2\n").height == 4


def test_a_formula_needs_its_value():
    with pytest.raises(InvalidInput, match="cell B2: has a formula that was never calculated"):
        read_sheet(workbook([[1, 2], [3, "=A1+A2"]]))
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet().write_formula(0, 0, "=2+2", None, 4)
    assert read_sheet(Source("table.xlsx", output.getvalue())).rows == [["4"]]


def test_memory_follows_the_cells_that_hold_something():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        for cell, value in {"B2": 1, "C2": 2, "B3": 3, "C3": 4, "XFD1048576": 5}.items():
            sheet.write(cell, value)
    tracemalloc.start()
    far = read_sheet(Source("table.xlsx", output.getvalue()))
    wide = sheet_of("1,2" + "," * 30_000 + "\n" + "3,4\n" * 30_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e7
    assert (far.rows[1], far.place(1, 1), far.place(2, 2)) == (
        ["3", "4", ""],
        "row 3, column 3",
        "row 1048576, column 16384",
    )
    assert (wide.height, wide.width) == (30_001, 2)
    with pytest.raises(TooLarge, match="scattered over 30,001 rows and 30,001 columns"):
        sheet_of("1," * 30_000 + "2\n" + "3,4\n" * 30_000)


def test_a_workbook_is_not_taken_for_text_in_another_encoding():
    with pytest.raises(InvalidInput, match=r"is \.xlsx, which is not a format for this"):
        bwk.read(workbook([[1, 2]]))


def test_a_cell_may_be_long():
    assert len(sheet_of(f"a,b\n1,{'x' * 200_000}\n").rows[1][1]) == 200_000


def test_a_workbook_keeps_text_as_text_and_real_row_numbers():
    sheet = read_sheet(workbook([["Title"], [], ["", "NA", 7], ["007", 1.234, "0,5"]], [], [["Read me"]], at=(1, 2)))
    assert sheet.rows[0] == ["", "NA", "7"]
    assert (sheet.rows[1][0], sheet.notes, sheet.place(1, 2)) == ("007", ["Title"], "row 5, column 5")
    assert sheet.numbers([1], [1, 2]).tolist() == [[1.234, 0.5]]


def test_a_workbook_with_several_sheets_asks_which():
    source = workbook([[1]], [[2]])
    with pytest.raises(InvalidInput, match=r"'Sheet1', 'Sheet2'.*sheet="):
        read_sheet(source)
    assert read_sheet(source, "Sheet2").rows == [["2"]]


def test_a_damaged_or_vast_workbook_is_refused():
    with pytest.raises(InvalidInput, match="is damaged"):
        read_sheet(Source("table.xlsx", b"1,2\n3,4\n"))
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.infolist()[0].file_size = 2**40
    with pytest.raises(TooLarge, match="unpacks to"):
        read_sheet(Source("table.xlsx", output.getvalue()))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Sale date,Price,units\nJan 5,12.5,1\nJan 6,,1\nJan 7,1300,2\n", "price"),
        ("day,price\nmon,12.5\ntue,1300\n", None),
        ("Past sales\n\nsale price\n12.5\n1300\n", "sale price"),
        ("price\n12,5\n1300\n", None),
        ("price\n12,5\n1.300,0\n", "price"),
        ("12.5\n1300", None),
    ],
)
def test_one_column(text, name):
    assert read_column(Source("sales.csv", text.encode()), name).tolist() == [12.5, 1300]


def test_an_unknown_column_gets_a_suggestion():
    with pytest.raises(InvalidInput, match=r"sales\.csv: row 1: has no column 'prise'; did you mean 'price'"):
        read_column(Source("sales.csv", b"units,price\n1,2\n"), "prise")


@pytest.mark.parametrize(
    ("name", "shape", "corner", "last"),
    [
        ("open_spiel/atari_rainbow_table5.txt", (55, 9), "game", 19658),
        ("open_spiel/atari_agent57_table.txt", (58, 9), "game", 366028.59),
        ("open_spiel/soccer.txt", (10, 10), "5.000000000000000000e-01", 0.5),
    ],
)
def test_published_tables(public_data, name, shape, corner, last):
    sheet = read_sheet(Source(name, (public_data / name).read_bytes()))
    assert ((sheet.height, sheet.width), sheet.rows[0][0]) == (shape, corner)
    assert sheet.numbers(range(1, sheet.height), range(1, sheet.width))[-1, -1] == last


@pytest.mark.parametrize("distinct", [1, 7, 900, 20_000])
def test_polars_codes_a_column_as_a_dict_does(distinct):
    cells = [f"name {k}" if k else None for k in np.random.default_rng(0).integers(distinct, size=30_000).tolist()]
    values, codes = factorised(pl.Series(cells, dtype=pl.String))
    assert values == list(dict.fromkeys(cells))
    assert [values[code] for code in codes] == cells


@pytest.mark.parametrize("form", ["csv", "parquet", "polars", "pandas"])
@pytest.mark.parametrize("flaw", [None, "gap", "infinity"])
def test_a_long_table_of_measurements_reads_as_its_numbers(tmp_path, monkeypatch, form, flaw):
    monkeypatch.setattr(finding, "LONG_TEXT", 0)
    rewards, costs, sizes = np.random.default_rng(0).random((3, 7000))
    costs = costs.astype(np.float32).astype(float)
    rewards[5000] = {None: 1, "gap": np.nan, "infinity": np.inf}[flaw]
    columns = {"reward_a": rewards, "cost_a": costs, "size": sizes, "topic": ["a", " a", "b c", "=1"] * 1750}
    frame, table = pl.DataFrame(columns).fill_nan(None), tmp_path / f"table.{form}"
    if form in ("csv", "parquet"):
        getattr(frame, f"write_{form}")(table)
    else:
        table = frame.cast({"cost_a": pl.Float32}) if form == "polars" else pd.DataFrame(columns)
    if flaw:
        with pytest.raises(InvalidInput, match=f"row {5001 + (form == 'csv')}, column 1"):
            bwk.read_rows(table, 10)
        return
    rows = bwk.read_rows(table, 10).rows
    assert np.array_equal(np.c_[rows.rewards, rows.consumption[:, 0]], np.c_[rewards, costs])
    assert np.array_equal(rows.features.values, np.c_[sizes, [0, 0, 1, 2] * 1750])
