"""Kinds of file that could give a wrong number in silence: each gives the right one, a note or an error."""

import datetime as dt
import signal
import subprocess
import sys

import openpyxl
import pytest

from exactile import describe
from exactile.notation.options import as_flags


@pytest.mark.parametrize("name", ["a", "version", "firmware", "monat"])
@pytest.mark.parametrize(
    "text",
    [
        "{};s\n10.0.0.1;1.250\n10.0.0.2;2.500\n",
        "{};s\n1,5;1.250\n2,5;2.500\n",
        "{};s\n1.5;1.250\n2.5;2.500\n",
        "{}\ts\n1,5\t1.250\n2,5\t2.500\n",
        "{}\ts\n1.100.200\t1.250\n2.100.300\t2.500\n",
        '{},s\n1.10,"1,250"\n2.5,"2,500"\n',
    ],
)
def test_other_columns_do_not_set_the_decimal_mark(values, text, name):
    with pytest.raises(ValueError, match=r"ambiguous.*decimal"):
        values(text.format(name), "s")


@pytest.mark.parametrize("separator", ",\t|")
def test_a_point_is_a_decimal_mark_where_nothing_speaks_against_it(values, separator):
    text = "from,s\n192.168.100.101,1.250\n172.116.200.201,2.500\n"
    assert values(text.replace(",", separator), "s") == [1.25, 2.5]


def test_a_column_sets_its_own_mark(values):
    assert values("k;v\na;1.100.200.100\na;2.300\na;950\n") == [950, 2300, 1100200100]
    assert values("k;v\na;2,5\nb;1.250\n", "v", where="k=b") == [1250]


@pytest.mark.parametrize("lines", [3, 300])
@pytest.mark.parametrize("inner", ["\tat a.b(C.java:1)", "x = 1; y = 2;", "| a | b |"])
def test_text_in_quotes_does_not_choose_the_separator(values, inner, lines):
    trace = "\n".join(["Error", *[inner] * lines])
    assert values(f'k,ms,error\na,10,"{trace}"\nb,20,\n', "ms") == [10, 20]


def test_stray_quotes(values, save):
    text = 'q\tms\nok\t1\n"big\t900\nplain\t800\ntv 55"\t2\n'
    with pytest.raises(ValueError, match=r"line 3: .*keep_quotes=True"):
        values(text)
    assert values(text, keep_quotes=True) == [1, 2, 800, 900]
    assert values('q\tms\n"two\nlines"\t1\nb\t2\n') == [1, 2]
    assert "line 3" in describe(save(text.replace("\t", ",")), "ms").notes[0]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,v\n1,2,3\n4,5,6\n7,8\n", {}),
        ("k,v\na,x\na,y\nb,1\nb,2\nb,3\n", {"where": "k=a"}),
        ("1\nx\ny\n", {"pattern": r"(?P<v>\d)"}),
        ('{"v": 1}\n{"v"\n{"v"\n', {}),
    ],
)
def test_most_of_a_file_is_not_skipped(values, text, options):
    with pytest.raises(ValueError, match="line") as refusal:
        values(text, "v", **options)
    assert "skip_bad_lines" not in str(refusal.value)
    with pytest.raises(ValueError, match="skip_bad_lines=True would leave out 2 of"):
        values(text, "v", skip_bad_lines=True, **options)


def test_advice_is_in_the_words_of_its_reader(values):
    text = "v\n" + "1\n" * 1_100_000 + "x\n"
    with pytest.raises(ValueError, match=r"missing='TEXT', or leave such rows out with skip_bad_lines=True$"):
        values(text)
    with (
        as_flags(),
        pytest.raises(ValueError, match=r"--missing TEXT, or leave such rows out with --skip-bad-lines$"),
    ):
        values(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('# a "quote\n\n  # b,c\nk,v\na,1\n# 12" rack, "x\n"b\n# text",2\n#,9\n', {"comment": "#"}),
        ("// one\n" * 20_000 + "v\r\n1\r\n// x\r\n2\r\n", {"comment": "//"}),
        ("# k v\na 1\nb 2\n", {"comment": "#", "header_line": 1, "separator": "space"}),
        ('# one\n{"v": 1}\n# two\n{"v": 2}\n', {"comment": "#"}),
        ("# one\n1 x\n2 y\n", {"comment": "#", "log_format": "$v $k"}),
        (b'caf\xe9 "\n5,6\nv\n1\n2\n', {"skip_lines": 2}),
        ("9\n" * 600_000 + "v\n1\n2", {"skip_lines": 600_000}),
        ("x\ny\nk,v\na,1\nb,2\n", {"skip_lines": 2, "header_line": 1}),
        ("x\ny\nk,v\na,1\nb,2\n", {"skip_lines": 2, "header_line": 3}),
        ('junk\n{"v": 1}\n{"v": 2}\n', {"skip_lines": 1}),
    ],
    ids=range(10),
)
def test_comments_and_skipped_lines(values, text, options):
    assert values(text, "v", **options) == [1, 2]


def test_lines_keep_their_numbers(values):
    with pytest.raises(ValueError, match="line 6: 'x'"):
        values("junk\n# a\nv\n1\n# b\nx\n2\n", comment="#", skip_lines=1)


def test_a_comment_with_a_quote_between_batches(rows):
    (row,) = rows("k,v\n" + 'a,1\n# x,"y\n' * 200_000, "v", comment="#")
    assert row["count"] == 200_000


@pytest.mark.parametrize(
    "body", ["1,a,1\n1,b,2\n,Aggregated,3\n", "1,TOTAL,3\n1,a,1\n1,b,2\n", "1,a,1\n1,b,2\n1,Sum,3"]
)
def test_a_totals_row_gets_a_note_until_it_is_left_out(save, body):
    path = save("t,name,v\n" + body)
    (note,) = describe(path, "v").notes
    advice = note.split("where='")[1].split("'")[0]
    result = describe(path, "v", where=advice)
    assert (result.rows[0]["max"], result.notes) == (2, [])


@pytest.fixture
def workbook(tmp_path):
    def write(*rows, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, cell in cells.items():
            book.active[place] = cell
        for cell in book.active["A"][: len(rows)] if not cells else ():
            cell.number_format = "mm:ss.0" if isinstance(cell.value, dt.time) else cell.number_format
        book.save(path := tmp_path / "book.xlsx")
        return path

    return write


def test_numbers_stored_as_text_get_a_note(workbook):
    path = workbook(["v", "w"], [1, 1], ["2", 2])
    assert "'v' has 1 number stored as text" in describe(path, "v").notes[0]
    assert describe(path, "w").notes == []


@pytest.mark.parametrize(
    "cells",
    [(dt.time(0, 1, 30, 500_000), dt.time(0, 0, 2)), (dt.timedelta(seconds=90.5), dt.timedelta(seconds=2))],
)
def test_durations_in_a_workbook(workbook, cells):
    (row,) = describe(workbook(["took"], *([cell] for cell in cells))).rows
    assert (row["min"], row["max"], row["unit"]) == (2, 90.5, "s")


def test_a_stray_cell_costs_nothing(workbook):
    # As a full rectangle this sheet would take 550 GB.
    path = workbook(["k", "v"], ["a", 1], ["b", 2], XFD1048576="x", B900000="oops")
    with pytest.raises(ValueError, match="row 900000: 'oops'"):
        describe(path, "v")
    assert describe(path, "v", missing="oops").rows[0]["count"] == 2


@pytest.mark.skipif(sys.platform == "win32", reason="a test can't press Ctrl-C there")
@pytest.mark.parametrize("options", [{"pattern": "^(?P<v>1)|(a+)+$"}, {"column": "v", "where": "k~(a+)+$"}])
def test_ctrl_c_ends_a_pattern_that_backtracks(save, options):
    path = save("v,k\n" * ("column" in options) + f"1,{'b' * 1000}\n" * 3000 + "2," + "a" * 60 + "!\n")
    # The timer stands for Ctrl-C, and counts only time on the processor.
    code = (
        "import signal; from exactile import describe; "
        "signal.signal(signal.SIGPROF, signal.default_int_handler); "
        f"signal.setitimer(signal.ITIMER_PROF, 0.3); describe({str(path)!r}, **{options})"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=100).returncode
        == -signal.SIGINT
    )


@pytest.mark.parametrize(
    ("text", "column", "kind"),
    [
        ("metric_name,metric_value\nhttp_reqs,1\nhttp_req_duration,400\n", "metric_value", "metric_name"),
        (
            '{"metric": "a", "data": {"value": 1}}\n{"metric": "b", "data": {"value": 9}}\n',
            "data.value",
            "metric",
        ),
        ("name,real_time,time_unit\na,15,ns\nb,1,ms\n", "real_time", "time_unit"),
    ],
)
def test_pooling_measures_of_several_kinds_gets_a_note(save, text, column, kind):
    path = save(text, "data")
    assert f"pools rows of every '{kind}'" in describe(path, column).notes[0]
    assert describe(path, column, by=kind).notes == []


def test_a_table_of_nothing_but_totals_is_not_told_to_leave_them_out(save):
    assert describe(save("Name,ms\nAggregated,1\nAggregated,2\n"), "ms").notes == []


@pytest.mark.parametrize("above", ["", '"Source","A bank",\n\n"Updated","2024-01-01",\n\n'])
def test_years_are_a_header(rows, above):
    text = above + "Country,Code,1960,1961,1962,\n" + "".join(f"c{n},k{n},{n},5,6,\n" for n in range(9))
    assert [(row["column"], row["max"]) for row in rows(text)] == [("1960", 8), ("1961", 5), ("1962", 6)]


def test_times_of_day_across_midnight_get_a_note(save):
    assert "span midnight" in describe(save("start,end\n23:59:50,00:00:10\n"), "end-start").notes[0]
    assert describe(save("start,end\n10:00:50,10:00:10\n"), "end-start").notes == []
