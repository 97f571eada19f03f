"""Types, containers, defaults, Dask, bad arguments and interruption."""

import datetime as dt
import re
import signal
import time
from decimal import Decimal
from fractions import Fraction

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exactile as ex
import reference
from window_reference import assert_same, bounds, each, percentiles, shapes

nan = np.nan
NOISE = shapes(120)["noise"]
MINUTES = np.array([0, 1, 2, 10, 11], "M8[m]")


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", ">i8"])
@pytest.mark.parametrize("bits", [6, 53, 64])
def test_integers(dtype, bits):
    info, native = np.iinfo(dtype), np.dtype(dtype).newbyteorder("=")
    low, high = max(info.min, -(2**bits)), min(info.max, 2**bits)
    values = np.random.default_rng(1).integers(low, high, 80, native, endpoint=True).astype(dtype)
    values[[50, 60]] = low, high
    windows, spans = ex.rolling(values, 5, min_periods=2), bounds(80, 5)
    assert_same(windows.percentile(95), percentiles(values, spans, 95, least=2))
    if high <= 2**53:
        assert_same(windows.median(method="lower"), percentiles(values, spans, 50, "lower", least=2))
    lowest = each(values, spans, min, least=2, default=0)
    assert_same(windows.percentile(0, method="lower", default=0), np.array(lowest, native))
    spreads = each(
        values, spans, lambda held: reference.of_sorted(held, 75) - reference.of_sorted(held, 25), 2
    )
    assert_same(windows.iqr(), np.array(spreads, float))


def test_many_large_integers(threads):
    values = 2**62 + np.random.default_rng(2).integers(0, 2**20, 40_000)
    for window in (50, 5000):
        windows = ex.rolling(values, window, min_periods=1)
        small = ex.rolling(values - 2**62, window, min_periods=1)
        assert_same(
            windows.median(method="lower", default=0), small.median(method="lower", default=0) + 2**62
        )


def test_truth_values():
    assert_same(ex.rolling([True, False, True], 2).median(), np.array([nan, 0.5, 0.5]))


def test_a_default_widens_the_type_only_if_it_must():
    windows = ex.rolling(np.array([3, 1, 2], np.uint8), 2)
    assert_same(windows.median(method="lower", default=-1), np.array([-1, 1, 1]))
    assert_same(windows.median(default=-1), np.array([-1, 2, 1.5]))
    assert windows.median(default=None).tolist() == [None, 2, 1.5]
    assert windows.percentile([50, 101], default="?").tolist() == [["?", 2, 1.5], ["?"] * 3]
    assert ex.rolling([1, 2, 3, 4], 2, by=list("abab")).median(default="?").tolist() == ["?", "?", 2, 3]


def test_a_default_does_not_hide_a_nan():
    masked = ex.rolling([1, 2, nan, 4, 5], 2).median(default=np.ma.masked)
    assert masked.mask.tolist() == [True, False, False, False, False]
    assert_same(masked.data, np.array([nan, 1.5, nan, nan, 4.5]))
    assert_same(ex.rolling([1, 2, nan, 4, 5], 2).median(default=0), np.array([0, 1.5, nan, nan, 4.5]))


@pytest.mark.parametrize("unit", ["M8[ns]", "M8[D]", "m8[s]"])
@pytest.mark.parametrize("start", [0, 2**60])
def test_times_as_values(unit, start):
    values = (start + np.array([0, 1, 2, 0, 7, 20])).astype(unit)
    values[3] = "NaT"
    windows = ex.rolling(values, 2, nan_policy="omit")
    expected = (start + np.array([0, 0, 2, 0, 0, 14])).astype(unit)
    expected[[0, 3, 4]] = "NaT"
    assert_same(windows.median(), expected)
    assert_same(windows.iqr(), np.array(["NaT", 0, 0, "NaT", "NaT", 6], unit.lower()[:2] + unit[2:]))


def test_zoned_and_python_times_as_values():
    zoned = pd.Series(pd.date_range("2025-01-01", periods=3, freq="2h", tz="Asia/Tokyo"))
    assert ex.rolling(zoned, 2).median().tolist() == [pd.NaT, *(zoned[:2] + pd.Timedelta("1h"))]
    assert ex.rolling(zoned, 2).iqr()[1] == np.timedelta64(1, "h")
    days = ex.rolling([dt.date(2025, 1, day) for day in (1, 5, 9)], 2)
    assert days.median()[1:].tolist() == [dt.date(2025, 1, 3), dt.date(2025, 1, 7)]
    assert days.iqr()[1:].tolist() == [dt.timedelta(days=2)] * 2
    assert pd.isna(days.median()[0])


def test_exact_numbers():
    prices = [Decimal("0.10"), Decimal("0.30"), None, Decimal("0.3"), Decimal("0.15")]
    windows = ex.rolling(prices, 3, min_periods=2)
    assert windows.median()[1:].tolist() == [Decimal(text) for text in ("0.2", "0.2", "0.3", "0.225")]
    assert windows.median()[0].is_nan()
    assert_same(windows.rank("mean"), np.array([nan, 75, nan, 50, 25]))
    thirds = ex.rolling([Fraction(1, 3), 1, 2], 2, by=[0, 1, 0])
    assert thirds.median(default=0).tolist() == [0, 0, Fraction(7, 6)]
    huge = ex.rolling([10**30, 10**30 + 1], 2)
    assert huge.median(method="higher", default=0).tolist() == [0, 10**30 + 1]
    assert_same(huge.median(), np.array([nan, 1e30]))


def test_unrounded_results():
    windows, spans = ex.rolling(NOISE, 7, min_periods=1), bounds(120, 7)
    assert windows.percentile(33, exact=True).tolist() == each(
        NOISE, spans, lambda held: reference.of_sorted(held, 33)
    )
    assert (windows.iqr(exact=True) == np.diff(windows.percentile([25, 75], exact=True), axis=0)).all()
    assert ex.rolling([2, 3, 1], None).rank(exact=True).tolist() == [100, 100, Fraction(100, 3)]


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "midpoint", "normal_unbiased"])
@pytest.mark.parametrize("digits", [9, 17, 19, 40])
def test_a_quantile_with_many_digits(method, digits):
    for p in (50 + Fraction(100, 10**digits + 1), 50 - Fraction(100, 10**digits + 1)):
        expected = percentiles(NOISE[:40], bounds(40, 5), p, method)
        assert_same(ex.rolling(NOISE[:40], 5, min_periods=1).percentile(p, method=method), expected)


@pytest.mark.parametrize(
    "container", [list, iter, pd.Series, pl.Series, pa.array, lambda v: pd.array(v, "Float64")]
)
def test_containers(container):
    assert_same(
        ex.rolling(container([1.0, None, 4.0, 8.0]), 3, min_periods=2).median(), np.array([nan, nan, 2.5, 6])
    )


def test_nan_is_a_gap_in_pandas_only():
    frame = pd.DataFrame({"a": [1, nan, 3], "b": [2, 4, 8]})
    assert_same(ex.rolling(frame, None).median(), frame.expanding().median().to_numpy())
    assert_same(ex.rolling(frame.a.to_numpy(), None).median(), np.array([1, nan, nan]))


@pytest.mark.parametrize(
    "times",
    [
        MINUTES,
        MINUTES.astype(">M8[ns]"),
        MINUTES.tolist(),
        MINUTES - MINUTES[0],
        np.repeat(MINUTES, 2)[::2],
        pd.DatetimeIndex(MINUTES, tz="America/Lima"),
        pl.Series(MINUTES.astype("M8[ms]")),
    ],
)
@pytest.mark.parametrize(
    "window",
    [
        "2m",
        "61s",
        dt.timedelta(minutes=2),
        np.timedelta64(90, "s"),
        pd.Timedelta(60 * 10**9 + 1),
        pd.offsets.Minute(2),
    ],
)
def test_kinds_of_time_and_duration(times, window):
    assert ex.rolling([1, 3, 5, 7, 9], window, times=times).median().tolist() == [1, 2, 4, 7, 8]


def test_dates_and_months_as_times():
    months = np.array(["2025-01", "2025-02", "2025-03"], "M8[M]")
    for times in (months, months.tolist()):
        assert ex.rolling([1, 3, 5], "30d", times=times).median().tolist() == [1, 3, 4]


def test_nothing_gives_nothing():
    assert ex.rolling([], 3).percentile([1, 2]).shape == (2, 0)
    assert ex.rolling(np.empty((4, 0)), None).rank().shape == (4, 0)
    assert ex.rolling([], "1s", times=MINUTES[:0], by=[]).median().shape == (0,)
    assert ex.rolling([1, 2], 1).percentile([]).shape == (0, 2)


def refuse_to_compute(*_, **__):
    raise AssertionError("the result is not lazy")


@pytest.mark.parametrize("chunks", [120, 37, ((1, 60, 0, 2, 57),)])
@pytest.mark.parametrize(
    ("window", "options"), [(1, {}), (9, {"closed": "left"}), (50, {"center": True}), (200, {})]
)
def test_dask_arrays(chunks, window, options):
    values = np.stack([NOISE, -NOISE]).astype(np.float32)
    array = da.from_array(values, (1, chunks if isinstance(chunks, int) else chunks[0]))
    with dask.config.set(scheduler=refuse_to_compute):
        windows = ex.rolling(array, window, axis=1, min_periods=1, **options)
        lazy = windows.percentile([10, 50]), windows.rank()
    eager = ex.rolling(values, window, axis=1, min_periods=1, **options)
    for result, expected in zip(lazy, (eager.percentile([10, 50]), eager.rank()), strict=True):
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert_same(result.compute(scheduler="sync"), expected)


def test_a_masked_default_on_dask():
    lazy = ex.rolling(da.arange(5, chunks=2), 3).median(default=np.ma.masked)
    assert lazy.compute(scheduler="sync").tolist() == [None, None, 1, 2, 3]


@pytest.mark.parametrize("partitions", [1, 11])
@pytest.mark.parametrize("center", [False, True])
def test_dask_series(partitions, center):
    series = pd.Series(np.where(NOISE > 1.5, nan, NOISE), name="ms")
    kept = series.drop(range(30, 60))
    lazy = dd.from_pandas(series, npartitions=partitions).map_partitions(
        lambda part: part.drop(range(30, 60), errors="ignore")
    )
    with dask.config.set(scheduler=refuse_to_compute):
        windows = ex.rolling(lazy, 30, center=center, min_periods=5)
        one, several = windows.median(), windows.percentile([5, 95])
    eager = ex.rolling(kept, 30, center=center, min_periods=5)
    expected = pd.Series(eager.median(), kept.index, name="ms")
    pd.testing.assert_series_equal(one.compute(scheduler="sync"), expected, check_exact=True)
    expected = pd.DataFrame(eager.percentile([5, 95]).T, kept.index, [5, 95])
    pd.testing.assert_frame_equal(several.compute(scheduler="sync"), expected, check_exact=True)


@pytest.mark.parametrize(
    ("window", "options", "error", "says"),
    [
        (0, {}, ValueError, "window=0 holds no rows; give 1 or more"),
        (-2, {}, ValueError, "window=-2"),
        (2.5, {}, TypeError, "window=2.5 is not a whole number"),
        (True, {}, TypeError, "window=True"),
        ("5m", {}, ValueError, "'5m' is a duration, so it needs times="),
        (np.timedelta64(5, "s"), {}, ValueError, "needs times="),
        ("soon", {"times": MINUTES}, ValueError, "'soon' is not a duration"),
        ("0s", {"times": MINUTES}, ValueError, "'0s' holds no time"),
        (pd.offsets.MonthEnd(), {"times": MINUTES}, ValueError, "no fixed length"),
        (5, {"times": MINUTES}, TypeError, "window=5 has no unit"),
        ("5m", {"times": range(5)}, TypeError, "the times are numbers"),
        (nan, {"times": range(5)}, TypeError, "window=nan"),
        ("5m", {"times": MINUTES[:4]}, ValueError, "5 rows but 4 times"),
        ("5m", {"times": "time"}, TypeError, "pass the column itself"),
        ("5m", {"times": MINUTES.astype(str)}, TypeError, "to_datetime"),
        (2, {"times": [1, 2, 9, 4, 5]}, ValueError, "fall at row 3, to 4 from 9 at row 2; sort"),
        (
            2,
            {"times": [5, 0, 6, 1, 4], "by": list("ababa")},
            ValueError,
            "row 4, to 4 from 6 at row 2 of the same",
        ),
        (2, {"times": [1, 2, nan, 4, 5]}, ValueError, "row 2 is nan"),
        (2, {"times": [1, None, 3, 4, 5]}, ValueError, "row 1 is missing"),
        ("1s", {"times": np.array(["NaT", 1, 2, 3, 4], "m8[s]")}, ValueError, "row 0 is NaT"),
        (2, {"by": [1, 2]}, ValueError, "5 values don't match 2 keys"),
        (2, {"min_periods": 3}, ValueError, "min_periods=3 is more than the window of 2"),
        (2, {"min_periods": -1}, ValueError, "min_periods=-1"),
        (2, {"closed": "open"}, ValueError, "closed='open'"),
        (2, {"axis": 1}, ValueError, "axis 1 is out of bounds"),
        (2, {"axis": None}, TypeError, "axis=None"),
        (None, {"center": True}, ValueError, "center=True"),
        (2, {"nan_policy": "raise"}, ValueError, "NaN or NaT at [2]"),
        (2, {"nan_policy": "skip"}, ValueError, "nan_policy='skip'"),
    ],
)
def test_bad_arguments(window, options, error, says):
    with pytest.raises(error, match=re.escape(says)):
        ex.rolling([1, 2, nan, 4, 5], window, **options).median()


def test_bad_questions():
    windows = ex.rolling(NOISE, 30, min_periods=1)
    with pytest.raises(ValueError, match=r"undefined at p=90 for a window of 1 values; pass min_periods=9"):
        windows.percentile(90, method="excel.exc")
    assert np.isfinite(ex.rolling(NOISE, 30, min_periods=9).percentile(90, method="excel.exc")[8:]).all()
    with pytest.raises(ValueError, match=r"pass q=0\.95"):
        windows.quantile(95)
    with pytest.raises(ValueError, match="kind='dense'"):
        windows.rank("dense")
    with pytest.raises(OverflowError):
        ex.rolling(np.array([0, 1.7e308]), 2).percentile(100, method="weibull_extrapolated")
    with pytest.raises(TypeError, match="compute"):
        ex.rolling(da.ones(5), None)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer of processor time")
@pytest.mark.parametrize("window", [1000, None])
def test_ctrl_c_stops_a_long_call(window, threads):
    series = np.random.default_rng(0).integers(0, 256, 1_000_000, np.uint8)
    few, windows = (ex.rolling(np.broadcast_to(series, (n, len(series))), window, axis=1) for n in (4, 1000))
    start = time.process_time()
    few.median(method="lower", default=0)
    whole = 250 * (time.process_time() - start)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
    try:
        with pytest.raises(KeyboardInterrupt):
            windows.median(method="lower", default=0)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < whole / 2
