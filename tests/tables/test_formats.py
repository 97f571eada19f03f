"""Parquet, JSON, data frames, and pooling them."""

import datetime as dt
import gzip
import json
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from exactile import describe

ODD_NAME = "it's [a] file.parquet" if sys.platform == "win32" else 'it\'s [a] "file"*.parquet'
TABLE = {"k": ["a", "b", None, "a", "b"], "n": [1, None, 3, 4, 5], "x": [0.5, 1.5, 2.5, None, 8.0]}
CSV = "k,n,x\na,1,0.5\nb,,1.5\n,3,2.5\na,4,\nb,5,8\n"
RECORDS = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]


@pytest.fixture
def parquet(tmp_path):
    def write(table, **options):
        pq.write_table(pa.table(table), path := tmp_path / ODD_NAME, **options)
        return path

    return write


@pytest.mark.parametrize(
    "frame",
    [
        pa.table(TABLE),
        pa.concat_tables([pa.table(TABLE)] * 2).slice(0, 8).take([5, 6, 7, 3, 4]),
        pa.concat_tables([pa.table(TABLE)] * 3).combine_chunks().slice(10),
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).astype({"k": "category", "n": "Int8", "x": "float32"}),
        pd.DataFrame(TABLE).set_index("k"),
        pl.DataFrame(TABLE),
        pl.LazyFrame(TABLE).cast({"k": pl.Categorical, "n": pl.UInt64}),
    ],
    ids=lambda frame: type(frame).__module__,
)
def test_frames(rows, frame):
    assert describe(frame, by="k").rows == rows(CSV, by="k")


def test_parquet(rows, parquet, save):
    expected = rows(CSV, by="k")
    assert describe(path := parquet(TABLE, row_group_size=2), by="k").rows == expected
    assert describe(save(gzip.compress(path.read_bytes()), "data"), by="k").rows == expected
    assert describe(parquet(pa.table(TABLE).slice(0, 0)), "x").rows[0]["count"] == 0


def test_a_huge_row_group_is_streamed(parquet):
    path = parquet({"v": np.arange(2_500_001, dtype=np.int32)}, row_group_size=10**7, use_dictionary=False)
    assert describe(path, p=50).rows[0]["percentiles"] == {"50": 1_250_000}


def test_parquet_types(parquet):
    path = parquet(
        {
            "binary": [0.1, 0.2, float("nan")],
            "narrow": np.float32([0.1, 0.2, 0.3]),
            "money": [Decimal("0.10"), Decimal("0.20"), None],
            "long": [Decimal("0.12345678901234567891"), None, None],
            "huge": np.uint64([2**64 - 1, 2**64 - 3, 2**64 - 2]),
            "at": pa.array([0, 1, None], pa.timestamp("ms", "Europe/Paris")),
            "took": [dt.timedelta(seconds=1), dt.timedelta(seconds=2), None],
            "ok": [True, False, True],
            "list": [[1], [2], []],
            "data": [{"v": 1, "w": 5}, {"v": 2, "w": 7}, None],
            "data.v": [10, 20, 30],
        }
    )

    def median(column, **options):
        return describe(path, column, p=50, **options).rows[0]["percentiles"]["50"]

    assert median("binary", exact=True) == str((Fraction(0.1) + Fraction(0.2)) / 2)
    assert median("money") == 0.15
    assert median("huge", method="lower") == 2**64 - 2
    assert median("at") == "1970-01-01T00:00:00.000500Z"
    assert median("took") == 1.5
    assert (median("data.v"), median("data.w")) == (20, 6)
    assert median("data.v", where=["ok=true", "narrow<=0.1"]) == 10
    assert describe(path, "narrow", under=0.3).rows[0]["under"] == {"0.3": 100}
    assert not describe(path, "took", where="took>=0", check="max<=2").failures
    for column, message in [
        ("long", "more digits"),
        ("list", "neither numbers nor labels"),
        ("ok", "'true'"),
    ]:
        with pytest.raises(ValueError, match=message):
            median(column)


@pytest.mark.parametrize(
    "text",
    [
        "".join(json.dumps(record) + "\r\n\n" for record in RECORDS),
        "\n".join(json.dumps({k: v for k, v in record.items() if v is not None}) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    ],
)
def test_json(rows, text):
    assert rows(text, by="k", name="data") == rows(CSV, by="k")


def test_json_names(rows):
    text = '{"a.b": 1, "a": {"b": 50, "c": 2}}\n{"a": {"b": 60}, "a.b": 3}\n'
    assert [(row["column"], row["max"], row["missing"]) for row in rows(text, name="x.jsonl")] == [
        ("a.b", 3, 0),
        ("a.c", 2, 1),
    ]
    with pytest.raises(ValueError, match=r"no column 'a.d'"):
        rows(text, "a.d", name="x.jsonl")


def test_a_json_field_that_appears_late(rows):
    first, late = rows('{"v": 1}\n' * 300_000 + '{"late": 2}\n', name="x.jsonl")
    assert (first["missing"], late["count"], late["missing"]) == (1, 1, 300_000)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"v": 2', "is not a JSON object"),
        ('{"v": "slow"}', "'slow'"),
        ('{"v":' * 100 + "1" + "}" * 100, "64 levels"),
    ],
)
def test_bad_json_lines(rows, line, message):
    text = f'{{"v": 1}}\n{line}\n{{"v": 3}}\n'
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        rows(text, name="x.jsonl")
    assert rows(text, name="x.jsonl", skip_bad_lines=True)[0]["count"] == 2


def test_files_are_pooled_by_name(save, parquet):
    files = [
        save("code,v\n200,0.1\n"),
        save("V;Code\n0,3;200\n", "b.csv"),
        save("", "empty.csv"),
        parquet({"v": [0.2], "code": [200]}),
    ]
    (row,) = describe(files, by="code").rows
    assert (row["group"], row["count"], row["mean"]) == ({"code": 200}, 3, 0.2)
    with pytest.raises(ValueError, match=r"c.csv has no column 'v'"):
        describe([files[0], save("w\n1\n", "c.csv")], "v")


def test_results_as_frames():
    result = describe({"count": ["a", "a"], "v": [1, 2]}, by="count", p=50, exact=True)
    expected = {"column": "v", "count (key)": "a", "count": 2, "missing": 0, "min": 1, "max": 2, "mean": 1.5}
    assert result.to_pandas().to_dict("records") == [{**expected, "p50": Fraction(3, 2)}]
    assert result.to_polars().to_dicts() == [{**expected, "p50": "3/2"}]


def test_what_is_not_a_table():
    with pytest.raises(TypeError, match=r"exactile.summary"):
        describe([1, 2, 3])
    with pytest.raises(TypeError, match="'colour'"):
        describe(TABLE, colour="red")


def test_pandas_labels_and_types():
    frame = pd.DataFrame({0: pd.cut([1, 2, 4], [0, 2, 4]), 1: pd.arrays.SparseArray([0.5, 1.5, 3.0])})
    found = describe(frame, 1, by=0).rows
    assert [(row["group"], row["mean"]) for row in found] == [({"0": "(0, 2]"}, 1), ({"0": "(2, 4]"}, 3)]


@pytest.mark.parametrize("column", [None, "v"])
def test_a_number_that_stands_for_no_value(column):
    (row,) = describe({"v": [1.0, -999.0, None]}, column, missing=-999).rows
    assert (row["count"], row["missing"], row["min"]) == (1, 2, 1)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "+05:00"])
def test_intervals_are_times_in_a_frame(zone):
    table = {"t": ["2025-03-30T00:30Z", "2025-03-30T02:30Z", None], "v": [1, 2, 3]}
    result = describe(table, time="t", every=dt.timedelta(hours=1), timezone=zone)
    starts = [dt.datetime(2025, 3, 30, hour, tzinfo=dt.UTC) for hour in (0, 2)]
    assert result.to_pandas()["t"].dropna().tolist() == starts
    assert result.to_polars()["t"].to_list() == [*starts, None]
