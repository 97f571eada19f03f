"""A file as people save it gives the clean file's result, or a message that names the cause."""

import bz2
import datetime as dt
import gzip
import lzma
import random
import re

import openpyxl
import pyarrow as pa
import pytest

from exactile import _kernel, describe
from exactile.tables.one_column import read_column
from exactile.tables.text_table import read_rows

pytestmark = pytest.mark.usefixtures("flag_wording")

CLEAN = "route,ms\n/a,1234.5\n/b,2.25\n/a,7\n/b,1000\n"
SAME = {
    "semicolons": "route;ms\n/a;1234,5\n/b;2,25\n/a;7\n/b;1000\n",
    "semicolons, thousands": "route;ms\n/a;1.234,5\n/b;2,25\n/a;7\n/b;1.000\n",
    "semicolons, points": CLEAN.replace(",", ";"),
    "spaces in thousands": "route;ms\n/a;1\u00a0234,5\n/b;2,25\n/a;7\n/b;1 000\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "title": "Latency report\n" + CLEAN,
    "title and blank": "Latency report\n\n" + CLEAN,
    "title with a comma": "Latency, May\n\n" + CLEAN,
    "padded title": "Latency report,\n,\n" + CLEAN,
    "title is a year": "2025\n" + CLEAN,
    "export details": "Exported by,Ann\nRows,4\n\n" + CLEAN,
    "comments": "# one, two\n# three\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "odd sep line": "\ufeffsep=^\r\n" + CLEAN.replace(",", "^"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + " \n,\n",
    "padded": CLEAN.replace(",", " ,  ").replace("\n", " \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "quoted thousands": 'route,ms\n"/a", "1,234.5"\n/b,"2.25"\n/a,7\n/b,"1,000"\n',
    "quoted decimal commas": 'route,ms\n/a,"1234,5"\n/b,"2,25"\n/a,7\n/b,1000\n',
    "exponents": "route,ms\n/a,1.2345E+3\n/b,225e-2\n/a,+7.0\n/b,1e3\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2, fast": bz2.compress(CLEAN.encode(), 1),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("column", [None, "MS"])
@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(rows, name, column):
    expected = rows(CLEAN, by="route")
    assert [row["percentiles"]["50"] for row in expected] == [620.75, 501.125]
    assert rows(SAME[name], column, by="route") == expected


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1\n2\n3\n", [1, 2, 3]),
        ("7", [7]),
        ("1,5\n2,5\n3\n", [1.5, 2.5, 3]),
        ("ms\n1,5\n2,5\n", [1.5, 2.5]),
        ("Report\n\nms\n1\n\n2\n", [1, 2]),
        ("NA\n1\n2\n", [1, 2]),
        ("v\n1,234\n2,5\n", [1.234, 2.5]),
        ("1,234\n1,234,567\n", [1234, 1234567]),
        ("1 234\n5\n", [1234, 5]),
        ("ms\n1 234\n2 345\n", [1234, 2345]),
        ("1.234\n2.345\n", [1.234, 2.345]),
        ("\u22121\n.5\n-inf\n", [-1, 0.5, float("-inf")]),
        ("9223372036854775807\n-9223372036854775808\n", [2**63 - 1, -(2**63)]),
        ('name,ms\n5" disk,1\n"a\nb",2\n"Big" box,3\n', [1, 2, 3]),
    ],
)
def test_one_column(save, text, values):
    assert read_column(save(text)).values.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,234\n", r"line 1: '1,234'.*ambiguous.*--decimal"),
        ('a,b\nx,5\ny,"1,234"\n', r"line 3: '1,234'.*ambiguous.*--decimal"),
        ("a;b\nx;1.234\n", r"line 2: '1.234'.*ambiguous"),
        ('a,b\nx,1.234\ny,2.345\nz,"1,5"\n', r"--decimal"),
        ('a,b\nx,1.5\ny,2.5\nz,"1,5"\n', r"line 4: '1,5'.*--decimal"),
        ("a,b\n1,2\n3,4,5\n6,7\n", r"line 3: '3,4,5' has 3 cells, not 2.*--skip-bad-lines"),
        ("a,b\n1,2\n3\n6,7\n", r"line 3: '3' has 1 cell, not 2"),
        ("a,b\n3\n1,2\n6,7\n", r"line 2: '3' has 1 cell"),
        ("a,b\n1,2,3\n4,5,6\n", r"line 2: '1,2,3' has 3 cells"),
        ("a,b\nx,1,3\ny,5,6\n", r"line 2: 'x,1,3' has 3 cells"),
        ("a,b\nx,oops\ny,2\nz,3\n", r"line 2: 'oops' in column 'b' is not a number.*--missing"),
        ("a,b\nx,1\n\ny,oops\nz,3\n", r"line 4: 'oops'"),
        ("1\n2\n3\n\noops\n4\n5\n", r"line 5: 'oops'"),
        ("k,v\na,\nb,\n\nb,oops\nb,2\nc,3\nc,4\n", r"line 5: 'oops'"),
        ("200 512\n404 123\n", r"line 1: '200 512' could be one number or several.*--separator"),
        ("status ms\n200 512.5\n404 123\n", r"line 2: '200 512.5' could be one number or several"),
        ("net weight\n12 kg\n1.5 t\n", r"no column is numeric.*line 2: '12 kg'"),
        ('{"v": 1.234}\n{"v": "2,5"}\n', r"line 1: '1.234'.*--decimal"),
        ("ms\noops\n2\n3\n", r"line 2: 'oops'"),
        ("By,Ann\nRows,2\n\na,b\nx,1\ny,2\n", r"line 4: 'b'.*--header-line"),
        ('a,b\n"x\ny",1\nz,12 ms\nw,3\n', r"line 4: '12 ms'"),
        ('a,b\nx,1\n"y,2\nz,3\n', r"line 3: .*quote that does not close"),
        ("v\n1\n1e999\n", r"'1e999'"),
        ("v\n0.5\n9007199254740993\n", r"line 3: '9007199254740993'.*2\*\*53"),
        ("country,2023\nFrance,5\nPeru,6\n", r"line 1: .*--header-line"),
        ("a,b\nx,y\n", r"no column is numeric"),
        ("a,b\n\xe9,1\n".encode("cp1252"), r"line 2: byte 0xe9 .*--encoding"),
        ("a,b\nx,1\n".encode("utf-16"), r"--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], r"damaged"),
        (pa.compress(CLEAN.encode(), "zstd", asbytes=True)[:-9], r"damaged"),
        (b"PAR1 and no more", r"not a Parquet file"),
        (b"PK\x03\x04 and no more", r"not a workbook"),
        ("", r"no data"),
    ],
)
def test_refusals(rows, text, message):
    with pytest.raises(ValueError, match=message):
        rows(text, name="data")


@pytest.mark.parametrize(
    ("text", "options", "largest"),
    [
        ("1,234\n", {"decimal": ","}, 1.234),
        ("1,234\n", {"decimal": "."}, 1234),
        ("1,234\n", {"separator": ",", "column": "2"}, 234),
        ("a;b\n1.234;2,5\n", {"column": "a", "decimal": ","}, 1234),
        ("a  b\n 1   2\n", {"separator": "space", "column": "b"}, 2),
        ("a  b\n 1   2.5\n30 4 \n", {"column": "b"}, 4),
        ("200 512\n404 123\n", {"separator": "space", "column": "2"}, 512),
        ("200 512\n404 123\n", {"separator": "none"}, 404123),
        ("v\n1\n999.0\n", {"missing": 999}, 1),
        ("Title\ncountry,2023\nFrance,5\nPeru,6\n", {"column": "2023"}, 6),
        ("v\n1\n?\n", {"missing": "?"}, 1),
        ("v\n1\n999\n", {"missing": ["999"]}, 1),
        ("country,2023\nFrance,5\nPeru,6\n", {"header_line": 1}, 6),
        ("country,2023\nFrance,5\nPeru,6\n", {"column": "2023"}, 6),
        ("country,2023\nFrance,5\nPeru,6\n", {"header_line": 0}, 2023),
        ("a,b\n\xe9,1\n".encode("cp1252"), {"encoding": "cp1252"}, 1),
        ("a,b\nx,1\n".encode("utf-16"), {"encoding": "utf-16"}, 1),
    ],
)
def test_the_flag_settles_it(rows, text, options, largest):
    assert [row["max"] for row in rows(text, **options)] == [largest]


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("k,v\na,1\nb,2\n", {"where": "k!=a,b"}, "left nothing out"),
        ("1\n2\n", {"p": "0.5,0.95"}, "run from 0 to 100"),
    ],
)
def test_what_may_be_a_slip_gets_a_note(save, text, options, note):
    assert any(note in line for line in describe(save(text), **options).notes)


def test_a_plain_file_gets_no_note(save):
    assert describe(save(CLEAN), "ms", where="route!=/a", p="0.1,1").notes == []


@pytest.mark.parametrize("options", [{"column": "2"}, {"by": "b"}])
def test_a_row_of_data_is_no_header_for_spelling_a_name(rows, options):
    with pytest.raises(ValueError, match="its columns are 'k', 'v'"):
        rows("k,v\na,1\nb,2\nc,3\n", **options)


def test_missing_values_are_counted(rows):
    (row,) = rows("k,v\na,1\na,\na,NA\na,N/A\na,null\na,NaN\na, nan \na,3\n")
    assert (row["count"], row["missing"], row["mean"]) == (2, 6, 2)


def test_skipped_lines_and_columns_are_reported(save):
    result = describe(save("k,v,w\na,1,1\nb,2\nc,x,5\nd,3,3\n"), skip_bad_lines=True)
    assert [(row["count"], row["max"]) for row in result.rows] == [(2, 3), (2, 3)]
    assert re.match(r"skipped 2 bad lines; the first is .*line 3", result.notes[0])
    assert result.notes[1] == "left out as not numeric: 'k'"


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("a,oops", "line 600002: 'oops'"),
        ("a,1,2", "line 600002: 'a,1,2'"),
        ("a,9007199254740993", "2\\*\\*53"),
    ],
)
def test_an_odd_row_far_down(rows, threads, last, message):
    with pytest.raises(ValueError, match=message):
        rows("k,v\n" + "a,1.5\n" * 600_000 + last)


def test_a_column_changes_far_down(rows):
    first, second = rows("v,late\n" + "1,\n" * 900_000 + "2.5,7\n")
    assert (first["max"], first["count"]) == (2.5, 900_001)
    assert (second["count"], second["missing"]) == (1, 900_000)
    with pytest.raises(ValueError, match="--decimal"):
        rows("k;v\n" + "a;1.5\n" * 300_000 + "a;7\n" * 600_000 + "a;1,5\n")


def test_quoted_line_breaks_across_chunks(rows, threads):
    (row,) = rows("note,v\n" + '"one\n""two"",\n3",1\n' * 200_000)
    assert row["count"] == 200_000


def test_limits(rows):
    with pytest.raises(ValueError, match="16 MiB"):
        rows("v\n1\n2\n3\n" + "9" * (20 << 20))
    with pytest.raises(ValueError, match="limit of 20,000"):
        rows(",".join(f"c{i}" for i in range(20_001)) + "\n" + "1," * 20_000 + "1\n")


def test_repeated_names_stay_apart(rows):
    assert [(row["column"], row["max"]) for row in rows("v,v\n1,2\n")] == [("v #1", 1), ("v #2", 2)]
    with pytest.raises(ValueError, match="did you mean 'v #1' or 'v #2'"):
        rows("v,v\n1,2\n", "v")


def test_workbook(tmp_path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    table = [["Latency"], [], ["route", "ms", "at"]]
    table += [
        [route, ms, dt.datetime(2025, 1, day)]
        for day, (route, ms) in enumerate([("/a", "1,234.5"), ("/b", 2.25), ("/a", 7), ("/b", 1000)], 1)
    ]
    for number, row in enumerate(table, 2):
        for position, cell in enumerate(row, 2):
            sheet.cell(number, position, cell)
    book.save(path := tmp_path / "book.xlsx")
    assert describe(path, by="route").rows == rows(CLEAN, by="route")
    assert describe(path, "at", p=50).rows[0]["percentiles"] == {"50": "2025-01-02T12:00:00Z"}
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        describe(path, sheet="Other")
    for odd in ("oops", "#DIV/0!"):
        sheet.cell(7, 3, odd)
        book.save(path)
        if odd == "oops":
            with pytest.raises(ValueError, match="row 7: 'oops'"):
                describe(path)
        else:
            assert describe(path).rows[0]["missing"] == 1


def test_a_number_in_a_workbook_keeps_its_point(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("v", 1.234, "2,5"):
        book.active.append([cell])
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match=r"row 2: '1\.234'.*--decimal"):
        describe(path)
    assert read_column(path, decimal=",").values.tolist() == [1.234, 2.5]


def test_read_rows(save):
    table = read_rows(save("Knots;\n\nstep;rate\n0;1,5\n1.000;3e-4\n1.000.000;1/3\n"))
    assert table.header == ["step", "rate"]
    assert table.rows == [["0", "1.5"], ["1000", "3e-4"], ["1000000", "1/3"]]
    assert table.lines == [4, 5, 6]
    assert read_rows(save("0,0\n1000,0.1\n")).rows == [["0", "0"], ["1000", "0.1"]]
    assert read_rows(save("0,0\n1000,3e-4\n")).rows == [["0", "0"], ["1000", "3e-4"]]
    assert read_rows(save("0,0\n10,1\n")).rows == [["0", "0"], ["10", "1"]]


def test_each_of_several_files_keeps_its_own_layout(save):
    texts = ["k,ms\na,1\n", "k,ms\r\na,2\r\n", "Export\n\nk,ms\na,3\n", "ms;k\n4;a\n", "ms;k\n5;a\rbad\n"]
    paths = [save(text, f"{index}.csv") for index, text in enumerate(texts)]
    assert describe(paths[:4], "ms", p=50).rows[0]["percentiles"] == {"50": 2.5}
    with pytest.raises(ValueError, match=r"4\.csv, line 2"):
        describe(paths, "ms")


def test_batches_end_where_a_record_does_whatever_the_quotes():
    rng, dialect = random.Random(3), _kernel.Dialect(",", True, "")
    for _ in range(3000):
        text = "".join(rng.choices('ab"""\n, ', k=rng.randrange(30)))
        # A quote opens a cell only at its start, and then it takes a lone one to close it.
        cell = r' *+(?:"(?:[^"]|"")*+"[^,\n]*+|(?!")[^,\n]*+)'
        expected = re.match(rf"(?:{cell}(?:,{cell})*+\n)*+", text).end()
        assert _kernel.whole_records(text.encode(), dialect) == expected, text
