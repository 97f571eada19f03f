"""Kinds of file that could give a wrong number in silence: each gives the right one or an error."""

import bz2
import datetime as dt
import lzma
import os
import signal
import subprocess
import sys

import pyarrow as pa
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


def test_stray_quotes(values):
    text = 'q\tms\nok\t1\n"big\t900\nplain\t800\ntv 55"\t2\n'
    with pytest.raises(ValueError, match=r"line 3: .*keep_quotes=True"):
        values(text)
    assert values(text, keep_quotes=True) == [1, 2, 800, 900]
    assert values('q\tms\n"two\nlines"\t1\nb\t2\n') == [1, 2]
    with pytest.raises(ValueError, match=r"line 3: .*separator=','"):
        values(text.replace("\t", ","))
    assert values(text.replace("\t", ","), separator=",") == [1, 2]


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
def test_measures_of_several_kinds_are_not_pooled(save, text, column, kind):
    path = save(text, "data")
    with pytest.raises(ValueError, match=f"by='{kind}'"):
        describe(path, column)
    assert describe(save(text.rsplit("\n", 2)[0], "one"), column).rows[0]["count"] == 1
    assert describe(path, column, by=kind).notes == []


@pytest.mark.parametrize("above", ["", '"Source","A bank",\n\n"Updated","2024-01-01",\n\n'])
def test_years_are_a_header(rows, above):
    text = above + "Country,Code,1960,1961,1962,\n" + "".join(f"c{n},k{n},{n},5,6,\n" for n in range(9))
    assert [(row["column"], row["max"]) for row in rows(text)] == [("1960", 8), ("1961", 5), ("1962", 6)]


@pytest.mark.parametrize(
    ("text", "options", "remedy", "expected"),
    [
        ("start,end\n18:00:00,07:00:00\n", {"column": "end-start"}, {"unit": "s"}, [-39600]),
        ("k,v\na,1\n#b,9\n", {}, {"comment": "#"}, [1]),
        ("k,v\na,1\n#b,9\n", {}, {"comment": "none"}, [9]),
        ("1,10\n2,20\n", {}, {"separator": ","}, [2, 20]),
        ("1,10\n2,20\n", {}, {"decimal": ","}, [2.2]),
        ("1 2 3\n", {}, {"header_line": 0}, [1, 2, 3]),
        ("v\n5m\n7m\n", {}, {"unit": "v=min"}, [420]),
        ("t,v\n0,1\n90,2\n", {"time": "t", "every": "1m"}, {"time_format": "s"}, [1, 2]),
        ("t,v\n20250303,1\n20250304,2\n", {"time": "t", "every": "1d"}, {"time_format": "%Y%m%d"}, [1, 2]),
        ("Site,Wait,\n,2023,2024\na,1,2\nb,3,4\n", {}, {"header_line": 2}, [3, 4]),
        ("k,v\nNa,1\nK,2\n", {"by": "k"}, {"keep_na": True}, [2, 1]),
        ("k,v\nNA,1\nEU,2\n", {"by": "k"}, {"missing": "NA"}, [2, 1]),
        ("k,v\n4.1,1\n4.10,2\n", {"column": "v", "where": "k=4.1"}, {"where": 'k="4.1"'}, [1]),
        ("#Fields: c-ip time-taken\na 0\nb 0.5\n", {"under": "1s"}, {"unit": "s"}, [0.5]),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(rows, text, options, remedy, expected):
    with pytest.raises(ValueError, match=f"{next(iter(remedy))}="):
        rows(text, **options)
    assert [row["max"] for row in rows(text, **options | remedy)] == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("start,end\n10:00:50,10:00:10\n", {"column": "end-start"}, [-40]),
        ("k,v\n#a,1\n#b,9\n", {}, [1, 9]),
        ("k,v\na,1\n#b,9\n", {"where": "k=a"}, [1]),
        ("k,v\n4.10,1\n5.00,2\n", {"column": "v", "where": "k=4.1"}, [1]),
        ('{"k": "4.1", "v": 1}\n{"k": "4.10", "v": 2}\n', {"column": "v", "where": "k=4.10"}, [2]),
        ('{"k": "4.1", "v": 1}\n{"k": "4.10", "v": 2}\n', {"column": "v", "where": "k!=4.10"}, [1]),
        ('{"r": [{"k": "007", "v": 1}, {"k": "7", "v": 2}]}', {"column": "r.v", "where": "r.k=007"}, [1]),
        ('{"k": 4.1, "v": 1}\n{"k": null, "v": 2}\n', {"column": "v", "where": "k=4.10"}, [1]),
        ('{"log": {"entries": [{"timings": {"dns": -1}}, {"timings": {"dns": 2}}]}}', {}, [2]),
        ("200 -\n200 5\n", {"log_format": "%>s %b", "column": "bytes"}, [0, 5]),
        ('#Fields: ua v\n"a ""b"" c" 1\n"a b" 2\n', {"column": "v", "where": 'ua=a "b" c'}, [1]),
        (
            "502, 200 1\n502, 504 2\n200 3\n",
            {"log_format": "$upstream_status $v", "column": "v", "where": "upstream_status<500"},
            [1, 3],
        ),
    ],
)
def test_what_is_not_in_doubt(values, text, options, expected):
    assert values(text, **options) == expected


def test_a_frames_text_is_compared_as_text():
    assert describe({"k": ["4.1", "4.10"], "v": [1, 2]}, "v", where="k=4.10").rows[0]["min"] == 2


def test_a_layout_of_times_applies_to_numbers():
    (row,) = describe({"t": [20250303], "v": [1]}, "v", time="t", every="1d", time_format="%Y%m%d").rows
    assert row["group"] == {"t": "2025-03-03T00:00:00Z"}


def test_only_nginxs_own_timers_are_seconds(rows):
    name = "upstream_http_x_envoy_upstream_service_time"
    assert "unit" not in rows("200 35\n", name, log_format=f"$status ${name}")[0]


def test_a_network_load_balancers_log_is_not_read_as_an_albs(rows):
    line = "tls 2.0 2025-03-03T09:00:00 net/a/1 1 192.0.2.1:5000 10.0.0.5:443 5 2 98 246 - a - b c - d h2\n"
    with pytest.raises(ValueError, match="Network Load Balancer"):
        rows(line, log_format="alb")


@pytest.mark.parametrize("module", [lzma, bz2])
def test_every_compressed_stream_is_read(values, module):
    first, second = module.compress(b"1\n2\n"), module.compress(b"3\n")
    assert values(first + bytes(8) + second + bytes(4)) == [1, 2, 3]
    for damaged in (first + b"xx" + second[2:], first + second[:-9]):
        with pytest.raises(ValueError, match="damaged"):
            values(damaged)


def test_a_file_that_shrinks_is_noticed(save):
    path = save("1\n" * 3_000_000)
    with pytest.raises(ValueError, match="shrank"):
        describe(path, progress=lambda *_: os.truncate(path, 2_000_000))


def test_empty_intervals_span_centuries(rows):
    found = rows("t,v\n1700-01-04,1\n2025-01-06,1\n", time="t", every="1w", keep_empty=True)
    assert len(found) == (dt.date(2025, 1, 6) - dt.date(1700, 1, 4)).days // 7 + 1


def test_a_stream_that_holds_nothing_may_come_first(save):
    text, skipped = b"v\n1\n2\n", b"\x50\x2a\x4d\x18\4\0\0\0size"
    for packed in (bz2.compress(b"") + bz2.compress(text), skipped + pa.compress(text, "zstd", asbytes=True)):
        assert describe(save(packed)).rows[0]["count"] == 2
