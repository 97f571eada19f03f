"""Choosing rows, limits with units, error bars, and the results as frames."""

import datetime as dt
import math
import pickle
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
from exactile import describe

pytestmark = pytest.mark.usefixtures("flag_wording")

# No row at all at 09:02, and none for /b after it.
OUTAGE = """\
t,route,ms
2025-03-03T09:00:10Z,/a,10
2025-03-03T09:00:20Z,/a,12
2025-03-03T09:00:30Z,/b,20
2025-03-03T09:01:10Z,/a,11
2025-03-03T09:01:20Z,/b,900
2025-03-03T09:03:10Z,/a,13
"""
MINUTES = {"time": "t", "every": "1m"}


def brief(rows):
    return [
        (*(str(key).removeprefix("2025-03-03T09:")[:2] for key in row["group"].values()), row["count"])
        for row in rows
    ]


def test_keep_empty(rows):
    assert brief(rows(OUTAGE, **MINUTES, keep_empty=True)) == [("00", 3), ("01", 2), ("02", 0), ("03", 1)]
    found = rows(OUTAGE + ",/a,1\n", **MINUTES, by="route", keep_empty=True)
    assert brief(found)[4:] == [
        ("02", "/a", 0),
        ("02", "/b", 0),
        ("03", "/a", 1),
        ("03", "/b", 0),
        ("No", "/a", 1),
    ]
    assert (found[4]["missing"], found[4]["max"], found[4]["percentiles"]["50"]) == (0, None, None)


@pytest.mark.parametrize(("every", "count"), [("1d", 3), ("1h", 50), ("30m", 99)])
def test_keep_empty_when_the_clocks_go_back(save, every, count):
    path = save("t,v\n2025-10-25 12:00,1\n2025-10-27 12:00,2\n")
    options = {"time": "t", "every": every, "timezone": "Europe/Berlin", "check": "max<9"}
    assert len(describe(path, keep_empty=True, **options)) == count
    assert describe(path, **options).failures[0].startswith(f"check failed: {count - 2} interval")


def test_a_stray_time_is_refused_before_it_fills_memory(rows):
    with pytest.raises(ValueError, match="past the limit of 10,000,000"):
        rows("t,v\n1970-01-01T00:00Z,1\n2025-01-01T00:00Z,2\n", time="t", every="1s", keep_empty=True)


def test_an_outage_under_a_check(save):
    path = save(OUTAGE)
    assert describe(path, **MINUTES, check="p50<999").failures == [
        "check failed: 1 interval had no rows (see 2025-03-03T09:02:00Z); --allow-gaps allows that"
    ]
    for keep_empty in (False, True):
        assert not describe(path, **MINUTES, check="p50<999", allow_gaps=True, keep_empty=keep_empty).failures
    (failure,) = describe(path, **MINUTES, check="p50<999", keep_empty=True).failures
    assert failure.endswith("t=2025-03-03T09:02:00Z has no data")
    assert not describe(path, "ms", time="t", every="2m", check="p50<999").notes
    assert "09:02:00Z, route=/b" in describe(path, time="t", every="2m", by="route", check="p50<999").notes[0]


def test_top_series_keeps_whole_series_in_order(save):
    path = save(OUTAGE)
    options = {**MINUTES, "by": "route"}
    assert brief(describe(path, **options, top_series=1).rows) == [
        ("00", "/a", 2),
        ("01", "/a", 1),
        ("03", "/a", 1),
    ]
    slowest = describe(path, **options, top_series=1, sort="p99")
    assert (brief(slowest.rows), slowest.notes) == (
        [("00", "/b", 1), ("01", "/b", 1)],
        ["showing 1 of 2 series"],
    )
    assert "--top-series 2 keeps whole series" in describe(path, **options, top=2).notes[-1]
    assert describe(path, **options, top_series=1, check="max<100").failures


def test_min_count_drops_groups_for_checks_too(save):
    found = describe(save(OUTAGE), "ms", by="route", min_count=3, check="max<100")
    assert (brief(found.rows), found.failures) == ([("/a", 4)], [])
    assert found.notes == ["left out 1 group with fewer than 3 values"]
    assert describe(save(OUTAGE), "ms", by="route", min_count=9, check="max<100").failures


@pytest.mark.parametrize("ascending", [False, True])
def test_worst_rows_across_batches(save, ascending):
    values = np.random.default_rng(0).integers(0, 20_000, 150_000).tolist()
    path = save("id,kind,ms\n" + "".join(f"r{n},k{n % 3},{value}\n" for n, value in enumerate(values)))
    kept = [n for n in range(len(values)) if n % 3]
    expected = sorted(kept, key=lambda n: values[n] if ascending else -values[n])[:25]
    found = describe(path, "ms", where="kind!=k0", worst=25, ascending=ascending).rows
    assert found == [{"id": f"r{n}", "kind": f"k{n % 3}", "ms": values[n]} for n in expected]


def test_worst_rows_are_whole(save):
    path = save("path,version,took\n/u/1?a=b,1.10,1.5s\n/u/2,1.9,20ms\n/x,2,9s\n/u/3,2,\n")
    found = describe(path, "took", by="path", routes=True, where="path=/u/:id", worst=5, check="max<1s")
    assert list(found) == [("/u/1?a=b", "1.10", 1.5), ("/u/2", "1.9", 0.02)]
    assert found.failures
    frame = pl.DataFrame({"at": [dt.datetime(2025, 1, 1), None], "code": ["7", "8"], "v": [1.5, 2.5]})
    assert describe(frame, "v", worst=2).to_polars().equals(frame.reverse())


def test_digits(rows):
    (row,) = rows("v\n" + "12345\n" * 1234 + "0\n", p=50, under=5, digits=2)
    assert (row["count"], row["max"], row["mean"], row["under"]) == (1235, 12000, 12000, {"5": 0.081})
    assert rows("v\n0.125\n0.135\n", digits=2)[0]["min"] == 0.12


def test_limits_with_units(save):
    path = save("v\n0.1\n0.3\n0.5\n90\n")
    (row,) = describe(path, unit="s", under=["300ms", "1m30s", 0.1, dt.timedelta(seconds=1)]).rows
    assert (row["unit"], row["under"]) == ("s", {"300ms": 50, "1m30s": 100, "0.1": 25, "1s": 75})
    assert not describe(
        path, unit="s", check=["min=100 ms", "max<=1.5m", "under300ms>=50%", "p50<0.5"]
    ).failures
    assert describe(path, unit="s", check="p50<300ms").failures == [
        "check failed: p50<300ms: v has p50 = 400 ms"
    ]
    assert not describe(
        {"v": pa.array([1500], pa.duration("ms"))}, "v", check=["max=1.5", "max=1500ms"]
    ).failures
    assert not describe(path, unit="MB", check="max=90000kB").failures
    assert "unit" not in describe(path).rows[0]


@pytest.mark.parametrize("width", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("exact", [False, True])
def test_every_option_compares_a_float_alike(width, exact):
    checks = ["max<=0.1", "min>=0.1", "p95=0.1", "mean=0.1", "under0.1=100", "count=3"]
    assert not describe({"x": np.full(3, 0.1, width)}, where="x<=0.1", check=checks, exact=exact).failures


@pytest.mark.parametrize("memory", ["20KB", "1GB"])
def test_confidence(memory):
    rng = np.random.default_rng(1)
    table = {"v": rng.integers(0, 10**6, 9000), "k": rng.geometric(0.8, 9000), "w": rng.integers(1, 3, 9000)}
    for weights in (None, "w"):
        found = describe(table, "v", by="k", p=[50, 99], confidence=90, weights=weights, memory=memory)
        expected = ex.percentile_interval(
            table["v"],
            [50, 99],
            0.9,
            by=table["k"],
            weights=table.get(weights),
            weighting=weights and "counts",
        )
        assert found.header[-3:] == ["p99", "p99_low", "p99_high"]
        assert [row[-2:] for row in found] == list(zip(expected.low[:, 1], expected.high[:, 1], strict=True))
        assert found.rows[0]["intervals"]["50"] == [expected.low[0, 0], expected.high[0, 0]]
        assert found.rows[-1]["intervals"]["99"][1] == "inf"


def test_a_check_on_a_confidence_limit(save):
    path = save("".join(f"{n * n}\n" for n in range(1, 21)))
    assert describe(path, confidence=0.95, check=["p50_high<=225", "p95_high<999"]).failures == [
        "check failed: p95_high<999: value has p95_high = inf"
    ]


def test_many_small_columns_are_each_their_own():
    rng = np.random.default_rng(2)
    table = {
        f"c{n}": rng.integers(0, 99, 6) / (1 if n % 3 else 7) if n % 2 else rng.integers(0, 99, 6)
        for n in range(30)
    }
    options = {"by": "k", "sort": "p50", "under": 9, "weights": "w"}
    table |= {"k": list("aabbbc"), "w": [1, 2, 0, 1, 3, 1]}
    alone = [row for n in range(30) for row in describe(table, f"c{n}", **options).rows]
    assert describe(table, **options).rows == alone


@pytest.mark.parametrize(("zone", "every"), [("-08:00", "1d"), ("+05:30", "1h")])
def test_a_zoned_column_needs_a_zone_for_its_intervals(rows, zone, every):
    text = f"t,v\n2025-03-03T23:30:00{zone},1\n"
    with pytest.raises(ValueError, match=re.escape(f"--timezone {zone} or --timezone UTC")):
        rows(text, time="t", every=every)
    assert rows(text, time="t", every=every, timezone="UTC")[0]["count"] == 1
    assert rows(text, time="t", every="30m")[0]["count"] == 1


KEYS = {
    "wide": pa.array([2**60 + 1, 2**60 + 2, None]),
    "narrow": pa.array([1, 2, 3], pa.int8()),
    "zoned": pa.array([0, 10**9 + 1, None], pa.timestamp("ns", "America/New_York")),
    "naive": pa.array([0, 1, 2], pa.timestamp("ms")),
    "day": pa.array([dt.date(2025, 1, 1), dt.date(2025, 1, 2), None]),
    "lasting": pa.array([1, 1500, None], pa.duration("ms")),
    "digits": pa.array(["1", "2", "3"]),
    "truth": pa.array([False, True, None]),
    "price": pa.array([Decimal("1.50"), Decimal("2.00"), None], pa.decimal128(38, 2)),
    "float": pa.array([1.0, 2.0, 3.0]),
}


@pytest.mark.parametrize("name", KEYS)
def test_frames_keep_the_type_of_a_key(name):
    source = pl.DataFrame({"k": KEYS[name], "v": [1, 2, 3]})
    assert describe(source, "v", by="k").to_polars()["k"].equals(source["k"], check_dtypes=True)
    assert describe(source, "v", by="k").to_pandas()["k"][1] == source["k"].to_arrow()[1].as_py()


def test_frames_keep_categories_and_give_times_as_times():
    sizes = pd.Categorical(["small", "large"], ["small", "medium", "large"], ordered=True)
    source = pd.DataFrame({"k": sizes, "at": pd.to_datetime([0, 3600], unit="s", utc=True), "v": [1, 2]})
    assert describe(source, "v", by="k").to_pandas()["k"].dtype == sizes.dtype
    found = describe(source, "at", p=50, time="at", every="1d", timezone="Asia/Tokyo")
    for frame in (found.to_pandas(), found.to_polars()):
        assert frame["p50"][0].isoformat() == "1970-01-01T09:30:00+09:00"
        assert frame["at"][0].isoformat() == "1970-01-01T00:00:00+09:00"
    assert describe(source, ["at", "v"]).to_polars()["min"].to_list() == ["1970-01-01T00:00:00Z", "1"]
    assert pickle.loads(pickle.dumps(found)).rows == found.rows


def test_a_measure_with_no_values_is_still_numeric():
    frame = describe({"k": ["a", "b"], "v": [1.5, None]}, "v", by="k", method="excel.exc").to_pandas()
    assert (frame["p99"].dtype, math.isnan(frame["min"][1])) == (np.float64, True)


def test_a_missing_tmpdir_is_named(save, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(OSError, match=r"absent: No such file.*TMPDIR"):
        describe(save("1\n" * 9000), memory="16KB")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_empty": True}, "add --time and --every"),
        ({"worst": 0}, "--worst 0 is not a count"),
        ({"digits": 1.5}, "--digits 1.5 is not a count"),
        ({"worst": 1, "top": 1}, "give only one"),
        ({"worst": 1, "column": ["ms", "t"]}, "one column to rank by"),
        ({"confidence": 5}, "between 20% and 100%"),
        ({"check": "p95_low<3"}, "add --confidence 95"),
        ({"check": "p95<3MB", "unit": "ms"}, "can't be converted to ms"),
        ({"check": "count>3ms", "unit": "ms"}, "a number of rows"),
        ({"under": "fast"}, "not a finite number"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(ValueError, match=message):
        describe(save(OUTAGE), **{"column": "ms", **options})
