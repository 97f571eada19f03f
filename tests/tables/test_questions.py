"""Filters, groups, times, order and checks."""

import pytest

from exactile import describe

TABLE = """\
at,route,status,ms
2025-03-30T00:00:10Z,/a,200,0.1
2025-03-30T00:00:59.999Z,/a,500,0.2
2025-03-30T02:01:00+02:00,/b,503,0.3
2025-03-30 00:01:30,/b,,0.4
,,200,0.5
"""

pytestmark = pytest.mark.usefixtures("flag_wording")


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("status=200", 2),
        ("status == 200.0", 2),
        ("status!=200", 3),
        ("status<500", 2),
        ("status<=500", 3),
        ("status>499.5", 2),
        ("STATUS>=503", 1),
        ("status<1e400", 4),
        ("status=", 1),
        ("status!=", 4),
        ("ms<=0.3", 3),
        ("ms<0.3", 2),
        ("ms=0.3", 1),
        ("ms<0.30000000000000000001", 3),
        ("route=/a", 2),
        ("route='/b'", 2),
        ("route=7", 0),
        ("at>=2025-03-30T00:01", 2),
        (["route=/a", "status>=500"], 1),
    ],
)
def test_where(rows, where, count):
    assert rows(TABLE, "ms", where=where)[0]["count"] == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "status"}, "not a condition"),
        ({"where": "status=>5"}, "not a condition"),
        ({"where": "status>5xx"}, "needs a number or a time"),
        ({"where": "route>5"}, "line 2: '/a' in column 'route' is not a number"),
        ({"where": "stats=5"}, "no column 'stats' \\(did you mean 'status'"),
        ({"time": "at"}, "go together"),
        ({"time": "at", "every": "1M"}, "not a duration|not an interval"),
        ({"time": "route", "every": "1m"}, "line 2: '/a' .*--time-format"),
        ({"timezone": "Mars/Base"}, "unknown --timezone"),
        ({"p": 101}, "101"),
        ({"p": "abc"}, "abc"),
        ({"p": float("nan")}, "(?i)nan"),
        ({"method": "linar"}, "linear"),
        ({"sort": "speed"}, "does not know 'speed'"),
        ({"check": "p95<300ms"}, "that of column 'ms' is not known"),
        ({"check": "other:p95<3"}, "'other'"),
        ({"memory": "lots"}, "not a size"),
        ({"top": 0}, "1 or more"),
    ],
)
def test_bad_options(rows, options, message):
    with pytest.raises(ValueError, match=message):
        rows(TABLE, "ms", **options)


def test_a_word_for_no_value_matches_every_missing_cell(rows):
    text = "k,v\na,1\n,2\nNA,3\n"
    assert rows(text, "v", where="k!=null")[0]["count"] == 1
    assert rows(text, "v", where="k=NA", keep_na=True)[0]["count"] == 1


def test_a_thousands_separator_in_a_limit_is_refused(rows):
    with pytest.raises(ValueError, match="write a thousand as 1000"):
        rows("1\n", under="1,000")


def test_rows_that_are_filtered_out_need_not_be_numbers(rows):
    assert rows("k,v\na,1\nb,oops\nb,oops\na,3\n", where="k=a")[0]["mean"] == 2


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        (["10", "9", "", "NA"], [9, 10, None]),
        (["007", "7", "10"], ["007", "7", "10"]),
        (["1.10", "1.1", "1.9"], ["1.1", "1.10", "1.9"]),
        (["0.5", "10", "2"], [0.5, 2, 10]),
        (["true", "false"], [False, True]),
        (["b", "e\u0301", "\xe9", "a"], ["a", "b", "\xe9"]),
    ],
)
def test_keys(rows, labels, keys):
    found = rows("k,v\n" + "".join(f"{label},1\n" for label in labels), by="K")
    assert [row["group"]["k"] for row in found] == keys


def test_namibia(save):
    path = save("country,v\nNA,1\nZA,2\n")
    with pytest.raises(ValueError, match="--keep-na or --missing NA"):
        describe(path, by="country")
    assert describe(path, by="country", keep_na=True).rows[0]["group"] == {"country": "NA"}


def intervals(found):
    return [(*row["group"].values(), row["count"]) for row in found]


def test_every(rows):
    assert intervals(rows(TABLE, "ms", time="at", every="1m", by="route")) == [
        ("2025-03-30T00:00:00Z", "/a", 2),
        ("2025-03-30T00:01:00Z", "/b", 2),
        (None, None, 1),
    ]
    assert intervals(rows(TABLE, "ms", time="at", every="1w"))[0] == ("2025-03-24T00:00:00Z", 4)


@pytest.mark.parametrize(
    ("cell", "layout"),
    [
        ("1743292859", None),
        ("1743292859.75", None),
        ("1743292859750", None),
        ("1743292859750000", None),
        ("1743292859750000000", None),
        ("30/Mar/2025:05:30:59 +0530", None),
        ("2025/03/30 00:00:59.750", None),
        ("2025-03-29T19:00:59-0500", None),
        ("1743292859750", "ms"),
        ("30.03.2025 00:00:59", "%d.%m.%Y %H:%M:%S"),
    ],
)
def test_spellings_of_a_time(rows, cell, layout):
    found = rows(f"at,v\n{cell},1\n", time="at", every="30s", time_format=layout)
    assert intervals(found) == [("2025-03-30T00:00:30Z", 1)]


def test_days_and_hours_when_the_clocks_change(rows):
    text = "at,v\n2025-10-26T00:30Z,1\n2025-10-26T01:30Z,1\n2025-10-26 23:30,1\n2025-10-26T23:30Z,1\n"
    berlin = {"time": "at", "timezone": "Europe/Berlin"}
    assert intervals(rows(text, every="1d", **berlin)) == [
        ("2025-10-26T00:00:00+02:00", 3),
        ("2025-10-27T00:00:00+01:00", 1),
    ]
    assert intervals(rows(text, every="1h", **berlin))[:2] == [
        ("2025-10-26T02:00:00+02:00", 1),
        ("2025-10-26T02:00:00+01:00", 1),
    ]


def test_a_column_of_times_when_named(rows):
    assert [row["column"] for row in rows(TABLE)] == ["status", "ms"]
    (row,) = rows(TABLE, "at", p=50)
    assert (row["min"], row["missing"]) == ("2025-03-30T00:00:10Z", 1)
    assert (row["mean"], row["percentiles"]["50"]) == (
        "2025-03-30T00:00:54.999750Z",
        "2025-03-30T00:00:59.999500Z",
    )


def test_under_counts_the_threshold_itself(rows):
    assert rows(TABLE, "ms", under=[0.3, "0.05,1"])[0]["under"] == {"0.3": 60, "0.05": 0, "1": 100}


def test_sort_and_top(rows):
    def order(**options):
        return [row["group"]["k"] for row in rows("k,v\na,1\na,2\nb,9\nc,\nd,9\n", by="k", **options)]

    assert order(sort="p99") == ["b", "d", "a", "c"]
    assert order(sort="p75", ascending=True) == ["a", "b", "d", "c"]
    assert order(sort="mean", top=1, exact=True) == ["b"]
    assert order(top=1) == ["a"]


@pytest.mark.parametrize(
    ("options", "failures"),
    [
        ({"check": ["p50<=0.3", "median=0.3", "count>=5", "p(90)<1", "under0.3>=60"]}, []),
        ({"check": "p50<0.3"}, ["check failed: p50<0.3: ms has p50 = 0.3"]),
        ({"check": "p50<0.3", "exact": True}, ["check failed: p50<0.3: ms has p50 = 3/10"]),
        (
            {"check": "ms:max<0.5", "by": "status", "top": 1, "sort": "min"},
            ["check failed: ms:max<0.5: ms, status=200 has max = 0.5"],
        ),
        ({"check": "count<9", "where": "status=404"}, ["check failed: count<9: ms has no data"]),
        ({"check": "p95<9", "where": "status=404", "by": "route"}, ["check failed: p95<9: ms has no data"]),
        ({"check": "p1!=9", "method": "excel.exc"}, ["check failed: p1!=9: ms has no p1"]),
    ],
)
def test_checks(save, options, failures):
    assert describe(save(TABLE), "ms", **options).failures == failures


def test_more_groups_than_the_limit(rows, monkeypatch):
    monkeypatch.setattr("exactile.tables.scan.keys.MAX_GROUPS", 2)
    with pytest.raises(ValueError, match="limit of 2"):
        rows(TABLE, "ms", by="route")
