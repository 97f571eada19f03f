"""Cells with units, differences of columns, and conditions that use them."""

import datetime as dt
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from exactile import describe
from exactile._kernel import Cells
from exactile.tables.read.cells import parse_durations, parse_numbers

DURATIONS = {
    "12.5ms": 0.0125,
    "850µs": 0.00085,
    "850μs": 0.00085,
    "3 us": 3e-6,
    "7ns": 7e-9,
    "0": 0,
    "1.5e-3s": 0.0015,
    "1m30s": 90,
    "1h 2m 3.5s": 3723.5,
    "2 Hours": 7200,
    "1 week, 1 day": 691200,
    "-1m30s": -90,
    "12\xa0ms": 0.012,
    "0:01:30": 90,
    "100:00:00.25": 360000.25,
    "01:30.5": 90.5,
    "1.02:03:04": 93784,
    "2-00:00:01": 172801,
    "1 day, 0:00:01": 86401,
    "-1 days +23:59:59.5": -0.5,
    "0 days 00:00:01.500000": 1.5,
    "PT1.5S": 1.5,
    "P1DT1H1M": 90060,
    "-PT0,5S": -0.5,
    "PT-1M-30S": -90,
    "1,234.5 ms": 1.2345,
    "0.30000000000000004ms": 0.00030000000000000004,
}


@pytest.mark.parametrize(("cell", "seconds"), DURATIONS.items())
def test_a_duration(values, cell, seconds):
    assert values(f'took\n"{cell}"\n999h\n') == [seconds, 999 * 3600]


@pytest.mark.parametrize(
    "cell", ["5M", "P1M", "P1Y", "1s2m", "1s1s", "0:61:00", "1:30", "ms", "12", "1m30", "PT"]
)
def test_what_is_no_duration(values, cell):
    with pytest.raises(ValueError, match=f"line 3: '{cell}' in column 'took' is not a duration"):
        values(f"took\n1s\n{cell}\n2s\n", "took")


def test_durations_are_summed_exactly_and_rounded_once():
    rng = random.Random(0)
    units = {"h": 3600, "m": 60, "s": 1, "ms": Fraction(1, 1000), "ns": Fraction(1, 10**9)}
    terms = [
        [(f"{rng.randrange(1000)}.{rng.randrange(10**9)}", unit) for unit in units if rng.random() < 0.5]
        or [("1", "s")]
        for _ in range(2000)
    ]
    found = parse_durations(Cells.of_texts(["".join(map("".join, own)) for own in terms]), ".", ())
    assert found.array.tolist() == [float(sum(Fraction(n) * units[unit] for n, unit in own)) for own in terms]


def test_every_spelling_of_a_float_is_read_as_python_reads_it():
    rng = random.Random(1)
    exponents = [*range(-30, 0), -345, -330, -310, 30, 280]
    texts = [f"{rng.randrange(10 ** rng.randint(1, 25))}.5e{rng.choice(exponents)}" for _ in range(5000)]
    texts += ["4.9e-324", "2.4703282292062327e-324", "1.7976931348623157e308", "9007199254740993.0000000001"]
    assert parse_numbers(Cells.of_texts(texts), ".", ()).array.tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        ('v\n"$1,200"\n-$5\n($2.50)\n7\n', [-5, -2.5, 7, 1200], "$"),
        ("k;v\na;1.200,50 €\nb;3 €\n", [3, 1200.5], "€"),
        ("v\n12 EUR\neur 3.5\n", [3.5, 12], "EUR"),
        ("k,v\na,1.250%\nb,0\nc,45 %\n", [0, 1.25, 45], "%"),
        ("k;v\na;12,5 ms\nb;1.000 ms\n", [0.0125, 1], "s"),
        ("12ms\n15ms\n", [0.012, 0.015], "s"),
        ("$5\n$7\n", [5, 7], "$"),
    ],
)
def test_a_column_with_a_unit(values, rows, text, expected, unit):
    assert values(text) == expected
    assert rows(text)[0]["unit"] == unit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v\n$1\n€2\n", "line 3: '€2' .* is in €, and others are in \\$"),
        ("v\n45%\n0.45\n", "line 3: '0.45' .* has no %"),
        ("v\n$1\n$2\nv3\n", "line 4: 'v3'"),
        ("v\n1\n2\n3ms\n", "line 4: '3ms'.*unit='ms'"),
        ("v\n1:30\n2:45\n", "minutes and seconds pass unit='s'"),
        ('v\n"1,250 ms"\n', "ambiguous"),
    ],
)
def test_units_that_leave_a_doubt(values, text, message):
    with pytest.raises(ValueError, match=message):
        values(text, "v")


def test_cells_with_units_are_described_when_named_or_alone(rows):
    assert [row["column"] for row in rows("n,took,1m\n1,5ms,2\n")] == ["n", "1m"]
    assert [row["column"] for row in rows("k,took,price\na,5ms,$2\n")] == ["took", "price"]
    for took in (dt.timedelta(seconds=2), "2000ms"):
        (row,) = describe({"k": ["a"], "took": [took]}).rows
        assert (row["column"], row["max"]) == ("took", 2)


def test_unit_says_what_bare_numbers_are(values, rows):
    assert values("v\n30\n1.5s\n", "v", unit="ms") == [0.03, 1.5]
    assert (values("v\n1:30\n", unit="s"), values("v\n1:30\n", unit="minutes")) == ([90], [5400])
    found = rows("a,b\n1,2\n", unit=["s", "B=bytes"])
    assert [(row["max"], row["unit"]) for row in found] == [(1, "s"), (2, "B")]


def test_a_unit_far_down(rows):
    bare, spelled = "7\n" * 600_000, "2s\n" * 400_000
    for text, low, high in ((f"v\n{bare}2s\n", 7, 2000), (f"v\n{spelled}{bare}", 0.007, 2)):
        (row,) = rows(text, "v", unit="ms")
        assert (row["min"], row["max"]) == (low, high)


def test_bare_numbers_do_not_pool_with_durations(save):
    with pytest.raises(ValueError, match="both bare numbers and cells with a unit"):
        describe([save("v\n300\n"), save("v\n12ms\n", "b.csv")], "v")


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("a,b\n0.3,0.1\n1741000001.123456,1741000000.1\n,5\n", "a-b", [0.2, 1.023456]),
        ("a,b\n0.30000000000000004,0.1\n", "a - b", [0.20000000000000004]),
        ("a,b\n9007199254740995,9007199254740992\n", "A-b", [3]),
        ("t-end,t-start\n5,2\n", "t-end-t-start", [3]),
        ("a,b,a-b\n5,2,9\n", "a-b", [9]),
        ("a,b\n1.5s,200ms\n", "a-b", [1.3]),
        ('{"s": {"a": 5, "b": 2}}\n{"s": {"a": 1}}\n', "s.a-s.b", [3]),
    ],
)
def test_a_difference(values, text, column, expected):
    assert values(text, column) == expected


def test_a_difference_of_times_is_a_duration(rows):
    text = (
        "start,end\n2025-03-30T01:00+01:00,2025-03-30T03:00+02:00\n2025-03-30T00:00Z,2025-03-30T00:00:01Z\n"
    )
    (row,) = rows(text, "end-start", where="end-start>2s")
    assert (row["count"], row["max"], row["unit"]) == (1, 3600, "s")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n2025-01-01,5\n", "would take numbers from times"),
        ("a,b\n5s,5\n", "would take numbers from numbers in s"),
        ("a,b\n9223372036854775807,-5\n", "past the range"),
        ("a,b\n1,2\n3,x\n5,6\n", "line 3: 'x' in column 'b'"),
        ("a,c\n1,2\n", "no column 'a-b'"),
    ],
)
def test_a_difference_that_is_refused(rows, text, message):
    with pytest.raises(ValueError, match=message):
        rows(text, "a-b")


TABLE = (
    "n,took,price,path,id\n"
    "1,250ms,$5,/search?q=a,18446744073709551617\n"
    "2,1.5s,$20,/search,18446744073709551618\n"
    "3,5m,,/users/7,9007199254740993\n"
    "4,,$7,,9007199254740992\n"
)


@pytest.mark.parametrize(
    ("where", "options", "kept"),
    [
        ("took>300ms", {}, [2, 3]),
        ("took<=0.25", {}, [1]),
        ("took=5m", {}, [3]),
        ("price>=$7", {}, [2, 4]),
        ("n>2500ms", {"unit": "s"}, [3, 4]),
        ("path~^/s", {}, [1, 2]),
        ("path!~q=", {}, [2, 3, 4]),
        ("path=/search", {}, [2]),
        ("path=/search", {"routes": True}, [1, 2]),
        ("path!=/search", {"routes": True}, [3, 4]),
        ("path=/search?q=a", {"routes": True}, [1]),
        ("path~:id$", {"routes": True}, [3]),
        ("path=/users/:name", {"route": "/users/:name"}, [3]),
        ("id=18446744073709551617", {}, [1]),
        ("id>18446744073709551617", {}, [2]),
        ("id!=9007199254740992", {}, [1, 2, 3]),
    ],
)
def test_conditions(rows, where, options, kept):
    assert [row["group"]["n"] for row in rows(TABLE, "n", by="n", where=where, **options)] == kept


def test_conditions_on_typed_columns():
    ids = pa.array([Decimal(10**25), Decimal(10**25 + 1)], pa.decimal128(38, 0))
    table = pa.table({"id": ids, "status": [200, 503], "v": [1, 2]})
    for where in (f"id={10**25 + 1}", "status~^5"):
        assert [(row["count"], row["max"]) for row in describe(table, "v", where=where).rows] == [(1, 2)]


@pytest.mark.parametrize(
    ("where", "message"),
    [("n>300ms", "has no known unit"), ("took>$5", "is in s"), ("path~(", "not a regular expression")],
)
def test_conditions_that_are_refused(values, where, message):
    with pytest.raises(ValueError, match=message):
        values(TABLE, "n", where=where)
